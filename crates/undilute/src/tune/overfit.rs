//! Ending a cross-validated path once it plainly overfits.
//!
//! The last points, with nearly a column for each row, take most of the time and are never chosen.
//! One fold scouts for where to end, and the curve of all folds must bear it out.

use std::slice;

use super::{cross_validate, least_error};
use crate::context::Training;
use crate::error::{Error, Result};
use crate::output::PathPoint;
use crate::path::{Grid, Recipe, Trace};
use crate::spec::{Sampling, Solver};

/// With fewer rows a fold is too noisy a scout, and the whole path is quick.
const FEWEST_ROWS: usize = 400;
/// The scout stops at this multiple of its least deviance. A full model's is about `1 + p/n` times
/// the true one's, so there is no such rise with under a column for every four rows.
const RISE: f64 = 1.25;
/// It looks at one point in this many.
const STRIDE: usize = 3;
/// The curve must end this many standard errors above its least.
const CLEAR_RISE: f64 = 2.0;

/// The cross-validated start of the recipe's grid, unless that may not hold the best point.
pub(super) fn until_overfitted(outer: &Training, recipe: &Recipe) -> Result<Option<Trace>> {
    let (Recipe { context, likelihood, .. }, rows) = (recipe, outer.sample.size());
    let Grid::Given(levels) = &recipe.grid else { return Ok(None) };
    let may_overfit = context.frame.predictors as f64 >= (RISE - 1.0) * rows as f64;
    let is_plain = context.plan.sampling == Sampling::Independent
        && recipe.solver == Solver::Descent
        && outer.held_out.is_empty();
    if rows < FEWEST_ROWS || !may_overfit || !is_plain {
        return Ok(None);
    }
    let (training, mut least, mut count) = (context.without(outer, 0)?, f64::INFINITY, 0);
    let has_not_risen = |point: &PathPoint| {
        count += 1;
        if count % STRIDE > 0 {
            return true;
        }
        let deviances = likelihood.held_out_deviances(&training, &[slice::from_ref(point)]);
        let Some(&deviance) = deviances.iter().flatten().flatten().next() else { return true };
        least = least.min(deviance);
        deviance <= RISE * least
    };
    let scouted = match recipe.trace_while(&training, has_not_risen) {
        Err(Error::Stopped(_)) => return Ok(None),
        scouted => scouted?,
    };
    let reach = if scouted.stopped.is_some() { levels.len() } else { scouted.points.len() };
    context.tally.expect(levels.len() - reach);

    let short = Recipe { grid: Grid::Given(levels[..reach].to_vec()), ..recipe.clone() };
    let path = |own: &Training| {
        Ok(vec![if own.held_out == training.held_out {
            scouted.clone()
        } else {
            short.trace(own)?
        }])
    };
    let trace = cross_validate(context, outer, *likelihood, reach, path)?.swap_remove(0);
    let last = trace.points.iter().rev().find_map(|point| point.cv);
    let has_risen =
        last.zip(least_error(&trace.points, false)).is_some_and(|(last, (_, least))| {
            last.value > least.value + CLEAR_RISE * least.standard_error
        });
    Ok((has_risen || reach == levels.len()).then_some(trace))
}
