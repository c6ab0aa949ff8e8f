//! Choosing one point of a path.

mod criterion;
mod cross_validation;
mod overfit;
mod pivot;
mod ridge;

use optim::Level;

use crate::error::Result;
use crate::output::PathPoint;
use crate::path::{Recipe, Trace};
use crate::spec::Tune;
pub(crate) use criterion::{largest_judged, penalty_of};
pub(crate) use cross_validation::{by_cv, cross_validate, cross_validate_one, least_error};
pub(crate) use ridge::tuned_ridge;

/// Traces the path as the plan's rule requires, and returns it with the point that the rule chooses.
pub(crate) fn trace_and_choose(recipe: &Recipe) -> Result<(Trace, usize)> {
    let plan = recipe.context.plan;
    let then = |mut trace: Trace, choose: &dyn Fn(&mut [PathPoint]) -> Result<usize>| {
        choose(&mut trace.points).map(|chosen| (trace, chosen))
    };
    match plan.tune {
        Tune::CvMin | Tune::Cv1se => {
            then(cross_validate_one(&recipe.context.whole(), recipe)?, &|points| {
                by_cv(points, recipe.likelihood.is_corrected(), plan.tune)
            })
        }
        Tune::Bic | Tune::Ebic => criterion::by_criterion(recipe),
        Tune::Elbow => then(recipe.trace_whole()?, &|points| Ok(elbow(points))),
        Tune::Pivot => Ok((pivot::trace_at_pivot(recipe)?, 0)),
        Tune::Posterior => unreachable!("the posterior is a method of its own, with no path"),
        Tune::None => then(recipe.trace_whole()?, &|points| Ok(restore_order(&plan.grid, points))),
    }
}

/// Puts a finished path back in the order in which its grid was given, and returns its last point.
fn restore_order(grid: &[Level], points: &mut [PathPoint]) -> usize {
    if points.len() == grid.len() {
        let matches = |given: &Level, point: &Level| {
            given.lambda == point.lambda
                && (given.radius == point.radius || given.radius.is_infinite())
        };
        points.sort_by_cached_key(|point| {
            grid.iter().rposition(|given| matches(given, &point.level))
        });
    }
    points.len() - 1
}

/// The point at which the count of non-zero coefficients lies farthest above its chord.
fn elbow(points: &[PathPoint]) -> usize {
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
