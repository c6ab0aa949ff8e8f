//! The one cross-validation routine, and the rules that read its curve.

use rayon::prelude::*;

use super::overfit::until_overfitted;
use super::position_of_least;
use crate::context::{Context, Training};
use crate::error::{Error, Result, at_least};
use crate::likelihood::Likelihood;
use crate::note::Note;
use crate::output::{Estimate, PathPoint};
use crate::path::{Grid, Recipe, Trace};
use crate::spec::Tune;

/// Traces the paths that `paths` makes on `outer`, and on `outer` less each further fold, and
/// gives each point of the former its held-out deviance under `likelihood`.
pub(crate) fn cross_validate(
    context: &Context,
    outer: &Training,
    likelihood: &dyn Likelihood,
    steps: usize,
    paths: impl Fn(&Training) -> Result<Vec<Trace>> + Sync,
) -> Result<Vec<Trace>> {
    let weight = |fold: usize| {
        context.frame.folds[fold].iter().map(|&row| context.sample.weights()[row]).sum::<f64>()
    };
    let usable = |fold: &usize| !outer.held_out.contains(fold);
    let folds = Vec::from_iter((0..context.frame.folds.len()).filter(usable));
    at_least("cross-validation", 2, "folds to work with", folds.len())?;
    context.tally.expect(steps * (folds.len() + 1));

    let held_out_deviances = |&fold: &usize| {
        let training = context.without(outer, fold)?;
        let traces = paths(&training)?;
        likelihood
            .held_out_deviances(&training, &Vec::from_iter(traces.iter().map(|t| &t.points[..])))
    };
    let by_fold =
        || folds.par_iter().with_max_len(1).map(held_out_deviances).collect::<Vec<Result<_>>>();
    let (traces, by_fold) = rayon::join(|| paths(outer), by_fold);
    let mut traces = traces?;
    let by_fold = unless_most_failed(by_fold)?;

    for (path, trace) in traces.iter_mut().enumerate() {
        let curve = |(&fold, own): (&usize, &'_ Vec<Vec<f64>>)| {
            (weight(fold), own.get(path).cloned().unwrap_or_default())
        };
        let mut curves = Vec::from_iter(folds.iter().zip(&by_fold).map(curve));
        leave_out_short(&mut curves);
        if curves.len() < folds.len() {
            trace
                .notes
                .push(Note::FoldsLeftOut { folds: folds.len() - curves.len(), of: folds.len() });
        }
        let weights = Vec::from_iter(curves.iter().map(|curve| curve.0));
        for (index, point) in trace.points.iter_mut().enumerate() {
            let values: Option<Vec<f64>> =
                curves.iter().map(|own| own.1.get(index).copied()).collect();
            point.cv = values.map(|values| summarise(&values, &weights));
        }
        let (points, validated) =
            (trace.points.len(), trace.points.iter().filter(|point| point.cv.is_some()).count());
        trace
            .notes
            .extend((validated < points).then_some(Note::PartlyValidated { validated, points }));
    }
    Ok(traces)
}

/// Each fold's curves, and none for a fold whose path could not start, if those are a minority.
fn unless_most_failed(by_fold: Vec<Result<Vec<Vec<f64>>>>) -> Result<Vec<Vec<Vec<f64>>>> {
    let are_few = 2 * by_fold.iter().filter(|fold| fold.is_err()).count() < by_fold.len();
    let excuse = |error| match error {
        Error::Stopped(_) | Error::Latent(_) | Error::Column { .. } if are_few => Ok(Vec::new()),
        Error::Cancelled => Err(error),
        _ => Err(Error::Fold(Box::new(error))),
    };
    by_fold.into_iter().map(|fold| fold.or_else(excuse)).collect()
}

/// Drops the weighted curves that are under half as long as the median one. Without one fold's
/// rows the outcomes may separate, and that fold must not confine the choice to the empty model.
fn leave_out_short(curves: &mut Vec<(f64, Vec<f64>)>) {
    let mut lengths = Vec::from_iter(curves.iter().map(|curve| curve.1.len()));
    lengths.sort_unstable();
    let median = lengths[(lengths.len() - 1) / 2];
    curves.retain(|curve| 2 * curve.1.len() >= median);
}

/// [`cross_validate`] for a single recipe.
pub(crate) fn cross_validate_one(outer: &Training, recipe: &Recipe) -> Result<Trace> {
    let is_default = matches!(recipe.grid, Grid::Falling { .. });
    let recipe = Recipe { grid: recipe.fixed_grid(outer)?, ..recipe.clone() };
    if is_default && let Some(trace) = until_overfitted(outer, &recipe)? {
        return Ok(trace);
    }
    let path = |training: &Training| Ok(vec![recipe.trace(training)?]);
    Ok(cross_validate(recipe.context, outer, recipe.likelihood, recipe.grid.len(), path)?
        .swap_remove(0))
}

fn summarise(values: &[f64], weights: &[f64]) -> Estimate {
    let mean_of = |f: &dyn Fn(f64) -> f64| {
        values.iter().zip(weights).map(|(&value, weight)| weight * f(value)).sum::<f64>()
            / weights.iter().sum::<f64>()
    };
    let value = mean_of(&|value| value);
    let variance = mean_of(&|other| (other - value).powi(2)) / (values.len() - 1) as f64;
    Estimate { value, standard_error: variance.sqrt() }
}

/// The position and size of the least cross-validated error.
///
/// A corrected loss falls again, without meaning, once the ball is far too wide, so there the
/// search ends at the first minimum that the next few points do not undercut.
pub(crate) fn least_error(points: &[PathPoint], corrected: bool) -> Option<(usize, Estimate)> {
    let curve = Vec::from_iter(points.iter().map_while(|point| point.cv));
    let window = if corrected { (points.len() / 6).max(2) } else { curve.len() };
    let holds = |&at: &usize| {
        curve[at..].iter().take(window + 1).all(|later| later.value >= curve[at].value)
    };
    let end = (0..curve.len()).find(holds)?;
    position_of_least(curve[..=end].iter().map(|error| error.value)).map(|at| (at, curve[at]))
}

/// The point that a cross-validation rule chooses.
pub(crate) fn by_cv(points: &[PathPoint], corrected: bool, rule: Tune) -> Result<usize> {
    let nothing = || Error::Fold(Box::new(optim::Stop::Diverged.into()));
    let (best, least) = least_error(points, corrected).ok_or_else(nothing)?;
    let bound = least.value + least.standard_error;
    let within = points.iter().position(|point| point.cv.is_some_and(|error| error.value <= bound));
    Ok(within.filter(|_| rule == Tune::Cv1se).unwrap_or(best))
}
