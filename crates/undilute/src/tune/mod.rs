//! Choosing one point of a path.

mod criterion;
mod cross_validation;
mod pivot;

use optim::Coefficients;

use crate::PathPoint;
pub(crate) use criterion::{Choice, Judge, by_criterion, price};
pub(crate) use cross_validation::{by_cv, cross_validate, cross_validate_one, least_error};
pub(crate) use pivot::trace_at_pivot;

/// The point at which the count of non-zero coefficients lies farthest above its chord.
pub(crate) fn elbow(points: &[PathPoint]) -> usize {
    let place = |point: &PathPoint| (point.level.radius, point.coefficients.terms.len() as f64);
    let (first, last) = (place(&points[0]), place(&points[points.len() - 1]));
    let depth = |point: &PathPoint| {
        let (radius, count) = place(point);
        (radius - first.0) * (last.1 - first.1) - (count - first.1) * (last.0 - first.0)
    };
    position_of_least(points.iter().map(depth)).unwrap_or(0)
}

/// The position of the first of the least values.
pub(crate) fn position_of_least(values: impl IntoIterator<Item = f64>) -> Option<usize> {
    values
        .into_iter()
        .enumerate()
        .min_by(|a, b| (a.1 + 0.0).total_cmp(&(b.1 + 0.0)))
        .map(|least| least.0)
}

/// The columns whose coefficients are not zero.
pub(crate) fn support(coefficients: &Coefficients) -> Vec<usize> {
    coefficients.terms.iter().map(|term| term.0).collect()
}
