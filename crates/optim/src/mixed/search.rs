//! Projected Newton steps for the variance ratio, over the positive semidefinite matrices.
//!
//! Steps are taken in D itself. In a square root of D the gradient vanishes all along the boundary,
//! where a search can then neither arrive exactly nor tell whether to leave.

use super::MixedError;
use super::blocks::Covariance;
use super::likelihood::{Derivatives, Likelihood, Profile};
use super::matrix::{Matrix, dot};
use super::ratio::Ratio;

/// Beyond this ratio the noise is taken to be nothing.
pub(super) const LARGEST_RATIO: f64 = 1e10;

/// Where a search ended.
pub(super) struct Maximum {
    pub profile: Profile,
    /// D after one more step, which was not tried. Its error is about the square of the profile's.
    pub closer: Matrix,
    /// How far the start was from the maximum: zero if rounding hides the difference, and infinite
    /// if it was beyond the tolerance.
    pub shortfall: f64,
}

/// The maximum that is reached from `start`, to within a relative `tolerance` in the variances.
pub(super) fn maximise(
    likelihood: &Likelihood,
    start: Covariance,
    tolerance: f64,
) -> Result<Maximum, MixedError> {
    const STEP_LIMIT: usize = 300;
    let mut profile = likelihood.profile(start)?;
    let mut distance = f64::INFINITY;
    for taken in 0..STEP_LIMIT {
        let ratio = &profile.covariance.ratio;
        if ratio.largest() > LARGEST_RATIO {
            return Err(MixedError::PerfectFit);
        }
        let Some(step) = Step::new(ratio, &likelihood.derivatives(&profile)) else {
            break;
        };
        distance = (step.slope_along.abs() / likelihood.sums.blocks.groups as f64).sqrt();
        if distance <= 10.0 * profile.rounding {
            distance = 0.0;
        }
        if distance <= tolerance && !step.meets_boundary {
            let closer = ratio.matrix().plus(1.0, &step.change);
            let shortfall = if taken == 0 { distance } else { f64::INFINITY };
            return Ok(Maximum { profile, closer, shortfall });
        }
        match backtrack(likelihood, &profile, &step)? {
            Some(better) => profile = better,
            None => break,
        }
    }
    Err(MixedError::NoProgress { distance })
}

/// Shortens a step until it meets the Armijo condition.
fn backtrack(
    likelihood: &Likelihood,
    from: &Profile,
    step: &Step,
) -> Result<Option<Profile>, MixedError> {
    let (blocks, ratio) = (likelihood.sums.blocks, &from.covariance.ratio);
    let rounding = from.rounding * (blocks.rows as f64 + from.deviance.abs());
    // Where the deviance is nearly straight, a full step could pass for a perfect fit.
    let size = dot(&step.change.values, &step.change.values).sqrt();
    let mut length = (100.0 * (1.0 + ratio.largest()) / size).min(1.0);
    for _ in 0..50 {
        let moved = Ratio::nearest(ratio.matrix().plus(length, &step.change));
        let trial = likelihood.profile(blocks.covariance(moved)?)?;
        if trial.deviance <= from.deviance + 1e-4 * length * step.slope_along + rounding {
            return Ok(Some(trial));
        }
        length *= 0.5;
    }
    Ok(None)
}

pub(super) struct Step {
    /// The directions in which D is free, as rows whose outer products sum to the inverse Hessian.
    pub conjugates: Matrix,
    change: Matrix,
    /// The change in the deviance that the gradient predicts.
    slope_along: f64,
    /// Whether it takes a positive variance to zero.
    meets_boundary: bool,
}

impl Step {
    /// Sends to zero the variances whose bound is active, and takes a Newton step in the
    /// other directions, or a scoring step where the deviance is not convex.
    pub fn new(ratio: &Ratio, derivatives: &Derivatives) -> Option<Self> {
        let Derivatives { gradient, hessian, information, .. } = derivatives;
        let (variances, size) = (&ratio.variances, ratio.variances.len());
        let axes = aligned_axes(ratio, gradient);
        // The symmetric matrix that joins two axes, as a single row.
        let direction = |i: usize, j: usize| {
            Matrix::from_fn(1, size * size, |_, entry| {
                let (r, c) = (entry / size, entry % size);
                0.5 * (axes[(i, r)] * axes[(j, c)] + axes[(j, r)] * axes[(i, c)])
            })
        };

        let mut change = Matrix::zeros(size, size);
        let mut multipliers = vec![0.0; size];
        for i in 0..size {
            let along = direction(i, i);
            let slope = dot(&along.values, &gradient.values);
            if slope > 0.0 && slope >= variances[i] * along.sandwich(information).values[0] {
                multipliers[i] = slope;
                change = change.plus(-variances[i], &along);
            }
        }
        let meets_boundary = change.values.iter().any(|value| *value != 0.0);

        let mut free = Matrix::zeros(0, size * size);
        let mut curvature_terms = Vec::new();
        for (i, j) in (0..size).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let (bound, other) = if multipliers[i] > 0.0 { (i, j) } else { (j, i) };
            if multipliers[bound] == 0.0 {
                curvature_terms.push(0.0);
            } else if multipliers[other] == 0.0 && variances[other] > 0.0 {
                // Turning an axis towards one at its bound follows the curved surface of the cone.
                curvature_terms.push(0.5 * multipliers[bound] / variances[other]);
            } else {
                continue;
            }
            free.values.extend(direction(i, j).values);
            free.height += 1;
        }
        let expected = free.sandwich(information);
        let whitener = |mut curvature: Matrix| {
            for (a, term) in curvature_terms.iter().enumerate() {
                curvature[(a, a)] += term + 1e-9 * expected[(a, a)];
            }
            curvature.whitener(0.0).ok()
        };
        let whitener = whitener(free.sandwich(hessian)).or_else(|| whitener(expected.clone()))?;
        let conjugates = whitener.times(&free);
        for conjugate in conjugates.rows() {
            let slope = dot(conjugate, &gradient.values);
            change.values.iter_mut().zip(conjugate).for_each(|(sum, part)| *sum -= slope * part);
        }
        let slope_along = dot(&change.values, &gradient.values);
        slope_along.is_finite().then_some(Self { conjugates, change, slope_along, meets_boundary })
    }
}

/// The axes of `ratio`, with those of no variance, which are arbitrary, turned to make the
/// gradient among them diagonal. If any direction leads off the boundary, one of these then does.
fn aligned_axes(ratio: &Ratio, gradient: &Matrix) -> Matrix {
    let mut axes = ratio.axes.clone();
    let empty = Vec::from_iter((0..axes.height).filter(|&i| ratio.variances[i] == 0.0));
    if empty.len() > 1 {
        let null = Matrix::from_fn(empty.len(), axes.width, |i, j| axes[(empty[i], j)]);
        let turned = null.sandwich(gradient).eigen().1.times(&null);
        empty
            .iter()
            .zip(turned.rows())
            .for_each(|(&i, axis)| axes.row_mut(i).copy_from_slice(axis));
    }
    axes
}
