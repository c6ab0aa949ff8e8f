//! The one cross-validation routine, and the rules that read its curve.

use glm_loss::{Evaluation, Loss};
use optim::ErrorCovariance;
use rayon::prelude::*;

use super::position_of_least;
use crate::fit::{Problem, Recipe, Trace, Training};
use crate::{Error, Estimate, PathPoint, Result, Tune};

/// Traces the paths that `paths` makes on `outer`, and on `outer` less each further fold, and
/// gives each point of the former its held-out deviance under `like`'s loss.
pub(crate) fn cross_validate(
    problem: &Problem,
    outer: &Training,
    like: &Recipe,
    steps: usize,
    paths: impl Fn(&Training) -> Result<Vec<Trace>> + Sync,
) -> Result<Vec<Trace>> {
    let weight = |fold: usize| {
        problem.data.folds[fold].iter().map(|&row| problem.sample.weights()[row]).sum::<f64>()
    };
    let usable = |&fold: &usize| !outer.held_out.contains(&fold) && weight(fold) > 0.0;
    let folds = Vec::from_iter((0..problem.data.folds.len()).filter(usable));
    crate::error::at_least("cross-validation", 2, "folds to work with", folds.len())?;
    problem.tally.expect(steps * (folds.len() + 1));

    let held_out_deviances = |&fold: &usize| {
        let traces = paths(&problem.without(outer, fold)?)?;
        let mut held_out = HeldOut::new(problem, fold, like);
        Ok(Vec::from_iter(traces.iter().map(|trace| held_out.deviances(&trace.points))))
    };
    let by_fold =
        || folds.par_iter().with_max_len(1).map(held_out_deviances).collect::<Vec<Result<_>>>();
    let (traces, by_fold) = rayon::join(|| paths(outer), by_fold);
    let mut traces = traces?;
    let by_fold: Vec<_> =
        by_fold.into_iter().collect::<Result<_>>().map_err(|error| match error {
            Error::Cancelled => error,
            _ => Error::Fold(Box::new(error)),
        })?;

    let weights = Vec::from_iter(folds.iter().map(|&fold| weight(fold)));
    for (path, trace) in traces.iter_mut().enumerate() {
        for (index, point) in trace.points.iter_mut().enumerate() {
            let values: Option<Vec<f64>> =
                by_fold.iter().map(|fold| fold[path].get(index).copied()).collect();
            point.cv = values.map(|values| summarise(&values, &weights));
        }
    }
    Ok(traces)
}

/// [`cross_validate`] for a single recipe.
pub(crate) fn cross_validate_one(
    problem: &Problem,
    outer: &Training,
    recipe: &Recipe,
) -> Result<Trace> {
    let recipe = Recipe { grid: problem.fixed_grid(outer, recipe)?, ..recipe.clone() };
    let path = |training: &Training| Ok(vec![problem.trace(training, &recipe)?]);
    Ok(cross_validate(problem, outer, &recipe, recipe.grid.len(), path)?.swap_remove(0))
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

/// One fold's own rows, gathered a column at a time as the paths come to need them.
struct HeldOut<'a> {
    problem: &'a Problem<'a>,
    rows: &'a [usize],
    loss: &'a dyn Loss,
    error: Option<std::borrow::Cow<'a, ErrorCovariance>>,
    /// Empty until gathered.
    columns: Vec<Vec<f64>>,
}

impl<'a> HeldOut<'a> {
    fn new(problem: &'a Problem, fold: usize, recipe: &Recipe<'a>) -> Self {
        let rows = &problem.data.folds[fold][..];
        let error = problem.noise.as_ref().filter(|_| recipe.corrected).map(|noise| {
            let mut counted = vec![false; problem.data.rows.len()];
            rows.iter().for_each(|&row| counted[row] = problem.sample.weights()[row] > 0.0);
            noise.among(&counted)
        });
        Self {
            problem,
            rows,
            loss: recipe.loss,
            error,
            columns: vec![Vec::new(); problem.factors.len()],
        }
    }

    /// The mean deviance at each point, for as long as it is of a size that can be squared.
    fn deviances(&mut self, points: &[PathPoint]) -> Vec<f64> {
        let (sample, rows) = (self.problem.sample, self.rows);
        let pick = |all: &[f64]| Vec::from_iter(rows.iter().map(|&row| all[row]));
        let (y, weights) = (pick(sample.response()), pick(sample.weights()));
        let offset = sample.offset().map_or_else(|| vec![0.0; rows.len()], pick);
        let least = Vec::from_iter(y.iter().map(|&y| self.loss.least(y)));
        let mut losses = Evaluation::default();
        let deviance = |PathPoint { coefficients, .. }: &PathPoint| {
            let mut eta =
                Vec::from_iter(offset.iter().map(|offset| offset + coefficients.intercept));
            for &(column, beta) in &coefficients.terms {
                let values = &mut self.columns[column];
                if values.is_empty() {
                    values.extend(rows.iter().map(|&row| sample.design().get(row, column)));
                }
                eta.iter_mut().zip(values).for_each(|(eta, value)| *eta += beta * *value);
            }
            let all_rows = sample.design().rows();
            let q = self
                .error
                .as_ref()
                .map(|error| pick(&error.row_variances(&coefficients.terms, all_rows)));
            self.loss.evaluate(&y, &eta, q.as_deref(), &mut losses);
            let counted = losses.value.iter().zip(&least).zip(&weights).filter(|row| *row.1 > 0.0);
            2.0 * counted.map(|((value, least), weight)| weight * (value - least)).sum::<f64>()
                / weights.iter().sum::<f64>()
        };
        points.iter().map(deviance).take_while(|value| (value * value).is_finite()).collect()
    }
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
