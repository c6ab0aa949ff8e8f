//! Soft-thresholding, and the projection that is built on it.

/// Moves `value` towards zero by `threshold`, stopping at zero.
///
/// ```
/// assert_eq!(prox::soft_threshold(0.5, 2.0), 0.0);
/// ```
#[inline]
pub fn soft_threshold(value: f64, threshold: f64) -> f64 {
    value - value.min(threshold).max(-threshold)
}

/// Replaces `point` with the nearest one for which `Σ weightⱼ·|pointⱼ| ≤ radius`.
///
/// Coordinates of weight zero are free, and a negative radius counts as zero. Returns the
/// multiplier θ: each coordinate was soft-thresholded by θ times its weight. Takes linear time.
///
/// ```
/// let mut point = [4.0, 4.0];
/// assert_eq!(prox::project_l1_ball(&mut point, &[0.0, 2.0], 2.0), 1.5);
/// assert_eq!(point, [4.0, 1.0]);
/// ```
///
/// # Panics
/// If the slices differ in length.
pub fn project_l1_ball(point: &mut [f64], weights: &[f64], radius: f64) -> f64 {
    assert_eq!(point.len(), weights.len(), "each coordinate needs a weight");
    let constrained =
        || point.iter().zip(weights).filter(|&(&x, &weight)| weight > 0.0 && x != 0.0);
    if constrained().map(|(x, weight)| weight * x.abs()).sum::<f64>() <= radius {
        return 0.0;
    }
    let mut breaks: Vec<Break> = constrained()
        .map(|(x, weight)| Break { at: x.abs() / weight, slope: weight * weight })
        .collect();
    let multiplier = if radius > 0.0 {
        multiplier(&mut breaks, radius)
    } else {
        breaks.iter().fold(0.0, |largest, b| b.at.max(largest))
    };
    for (x, &weight) in point.iter_mut().zip(weights).filter(|(_, weight)| **weight > 0.0) {
        let survives = x.abs() / weight > multiplier;
        *x = if survives { soft_threshold(*x, multiplier * weight) } else { 0.0 };
    }
    multiplier
}

/// A coordinate adds `slope·(at − θ)` to the norm while θ is below `at`.
struct Break {
    at: f64,
    slope: f64,
}

/// Finds the θ at which the norm falls to `radius`, by halving the undecided breaks at their median.
fn multiplier(mut undecided: &mut [Break], radius: f64) -> f64 {
    let (mut mass, mut slope, mut lower_bound) = (0.0, 0.0, 0.0);
    while !undecided.is_empty() {
        let middle = undecided.len() / 2;
        let (smaller, median, larger) =
            undecided.select_nth_unstable_by(middle, |a, b| a.at.total_cmp(&b.at));
        let (mass_above, slope_above) =
            larger.iter().fold((mass, slope), |sum, b| (sum.0 + b.slope * b.at, sum.1 + b.slope));
        if mass_above - slope_above * median.at < radius {
            (mass, slope) = (mass_above + median.slope * median.at, slope_above + median.slope);
            undecided = smaller;
        } else {
            lower_bound = median.at;
            undecided = larger;
        }
    }
    ((mass - radius) / slope).max(lower_bound)
}
