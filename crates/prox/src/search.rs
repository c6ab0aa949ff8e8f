//! The proximal operator of a penalty that has no closed form for it.

use crate::Penalty;

/// The size in `[0, target]` that minimises `½(size − target)² + step·penalty(size)`.
pub(crate) fn minimise<P: Penalty + ?Sized>(
    penalty: &P,
    target: f64,
    lambda: f64,
    step: f64,
) -> f64 {
    /// How many intervals are searched for a local minimum each, unless there is only one minimum.
    const INTERVALS: u32 = 256;
    let falls = |size: f64| {
        size + step * (penalty.l1_share() * lambda + penalty.remainder(size, lambda).slope) < target
    };
    let bisect = |(mut low, mut high): (f64, f64)| {
        for _ in 0..f64::MANTISSA_DIGITS {
            let middle = low.midpoint(high);
            if falls(middle) { low = middle } else { high = middle }
        }
        high
    };
    let intervals = if penalty.is_convex() { 1 } else { INTERVALS };
    let node = |k: u32| target * f64::from(k) / f64::from(intervals);
    let brackets = (0..intervals).map(|k| (node(k), node(k + 1)));
    let minima = brackets.filter(|&(low, high)| falls(low) && !falls(high)).map(bisect);
    best_of(penalty, (!falls(0.0)).then_some(0.0).into_iter().chain(minima), target, lambda, step)
}

/// The first of `sizes` at which that function is least.
pub(crate) fn best_of<P: Penalty + ?Sized>(
    penalty: &P,
    sizes: impl IntoIterator<Item = f64>,
    target: f64,
    lambda: f64,
    step: f64,
) -> f64 {
    let value = |size: &f64| 0.5 * (size - target).powi(2) + step * penalty.value(*size, lambda);
    sizes.into_iter().min_by(|a, b| value(a).total_cmp(&value(b))).unwrap_or(target)
}
