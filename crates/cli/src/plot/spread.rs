//! Quantiles, and the summary that a box plot draws.

/// The quantile of the finite values, interpolated as R does by default. `None` if there are none.
///
/// ```
/// assert_eq!(undilute_cli::plot::quantile(&[4.0, 1.0, 2.0, 3.0], 0.5), Some(2.5));
/// ```
pub fn quantile(values: &[f64], share: f64) -> Option<f64> {
    let mut sorted = Vec::from_iter(values.iter().copied().filter(|value| value.is_finite()));
    sorted.sort_by(f64::total_cmp);
    let place = share.clamp(0.0, 1.0) * sorted.len().checked_sub(1)? as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    Some(below + place.fract() * (above - below))
}

/// Tukey's summary of a sample.
///
/// ```
/// let summary = undilute_cli::plot::BoxPlot::of(&[1.0, 2.0, 3.0, 4.0, 50.0]).unwrap();
/// assert_eq!((summary.whiskers, summary.outliers), ([1.0, 4.0], vec![50.0]));
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct BoxPlot {
    /// The lower quartile, the median and the upper quartile.
    pub quartiles: [f64; 3],
    /// The farthest values that are within 1.5 times the box's height of the box.
    pub whiskers: [f64; 2],
    /// The values beyond the whiskers.
    pub outliers: Vec<f64>,
}

impl BoxPlot {
    /// Summarises the finite values, if there are any.
    pub fn of(values: &[f64]) -> Option<Self> {
        let [low, median, high] = [0.25, 0.5, 0.75].map(|share| quantile(values, share));
        let (low, median, high) = (low?, median?, high?);
        let fences = low - 1.5 * (high - low)..=high + 1.5 * (high - low);
        let finite = values.iter().filter(|value| value.is_finite());
        let (inside, outliers): (Vec<f64>, _) = finite.partition(|value| fences.contains(value));
        let whiskers = [quantile(&inside, 0.0)?, quantile(&inside, 1.0)?];
        Some(Self { quartiles: [low, median, high], whiskers, outliers })
    }
}
