//! BIC and the extended BIC.

use super::{position_of_least, support};
use crate::fit::{Problem, Trace};
use crate::{Error, Result};

/// The search ends once the criterion has risen by the price of this many columns.
const PATIENCE: f64 = 12.0;

/// Turns a mean loss into −2 times the log-likelihood, up to a constant.
pub(crate) struct Judge {
    rows: f64,
    least_loss: f64,
    /// For a family with a dispersion, the deviance below which a fit is perfect.
    perfect: Option<f64>,
}

impl Judge {
    pub fn new(problem: &Problem, has_dispersion: bool) -> Self {
        let (sample, loss) = (problem.sample, problem.plan.family.likelihood());
        let least_loss =
            sample.response().iter().zip(sample.weights()).map(|(&y, w)| w * loss.least(y)).sum();
        let unit = problem.unit();
        Self {
            rows: sample.size() as f64,
            least_loss,
            perfect: has_dispersion.then_some(1e-14 * unit * unit),
        }
    }

    pub fn misfit(&self, mean_loss: f64) -> f64 {
        let deviance = 2.0 * (mean_loss - self.least_loss);
        self.rows * self.perfect.map_or(deviance, |perfect| deviance.max(perfect).ln())
    }
}

/// What BIC, or the `extended` BIC, charges for a column.
pub(crate) fn price(problem: &Problem, extended: bool) -> f64 {
    let (log_rows, log_candidates) =
        ((problem.sample.size() as f64).ln(), (problem.candidates() as f64).ln());
    // Chen and Chen's condition for consistency, but never below the customary one half.
    // A mixed model's rows overstate its information, so it takes the strictest value.
    let least = if problem.data.subjects.is_some() { 1.0 } else { 0.5 };
    let gamma = (1.0 - 0.5 * log_rows / log_candidates).max(least);
    log_rows + if extended { 2.0 * gamma * log_candidates } else { 0.0 }
}

/// Scores the points by `misfit` and their size, and returns the best. A point that has no misfit
/// is passed over. If `by_set`, the misfit depends only on which columns a point has.
pub(crate) fn by_criterion(
    problem: &Problem,
    trace: &mut Trace,
    by_set: bool,
    mut misfit: impl FnMut(&Trace, usize) -> Result<Option<f64>>,
) -> Result<usize> {
    let price = price(problem, problem.plan.is_extended());
    let (mut best, mut last) = (f64::INFINITY, None);
    for index in 0..trace.points.len() {
        let set = support(&trace.points[index].coefficients);
        let size = set.iter().filter(|&&column| problem.is_penalised(column)).count();
        if size > problem.largest_judged() && best.is_finite() {
            break;
        }
        let value = match last {
            Some((ref before, value)) if by_set && *before == set => value,
            _ => misfit(trace, index)?.map(|misfit| misfit + price * size as f64),
        };
        (trace.points[index].criterion, last) = (value, Some((set, value)));
        best = best.min(value.unwrap_or(best));
        if by_set && value.is_some_and(|value| value > best + PATIENCE * price) {
            break;
        }
    }
    let values = trace.points.iter().map(|point| point.criterion.unwrap_or(f64::INFINITY));
    position_of_least(values).filter(|_| best.is_finite()).ok_or(Error::Separation)
}
