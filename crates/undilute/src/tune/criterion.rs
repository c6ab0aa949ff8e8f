//! BIC and the extended BIC.

use super::{position_of_least, support};
use crate::fit::{Problem, Trace};
use crate::{Error, Result};

/// The search thins out, or ends, once the criterion has risen by the price of this many columns.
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

/// A rule's verdict on a path.
pub(crate) struct Choice {
    pub chosen: usize,
    /// Whether a point beyond the path's end might do better.
    pub still_open: bool,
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
) -> Result<Choice> {
    let (price, largest) = (price(problem, problem.plan.is_extended()), problem.largest_judged());
    let sizes = Vec::from_iter(trace.points.iter().map(|point| problem.size(&point.coefficients)));
    let mut last = None;
    let mut judge = |index: usize| {
        let set = support(&trace.points[index].coefficients);
        let value = match last {
            Some((ref before, value)) if by_set && *before == set => value,
            _ => misfit(trace, index)?.map(|misfit| misfit + price * sizes[index] as f64),
        };
        (trace.points[index].criterion, last) = (value, Some((set, value)));
        Ok::<_, Error>(value)
    };

    let (mut best, mut still_open) = (f64::INFINITY, true);
    // The points before `worth_reaching` are judged however high the criterion is.
    let (mut index, mut worth_reaching) = (0, 0);
    while index < sizes.len() && (sizes[index] <= largest || best.is_infinite()) {
        let (value, mut next) = (judge(index)?, index + 1);
        best = best.min(value.unwrap_or(best));
        if let Some(value) = value.filter(|_| by_set && index >= worth_reaching) {
            still_open = value <= best + PATIENCE * price || index == worth_reaching;
            // Where a fit can near saturation, a late fall means nothing.
            if !still_open && largest < usize::MAX {
                break;
            }
            // Many true columns of like size can each fail to pay until most are in.
            if !still_open && next < sizes.len() {
                let doubled = (next..sizes.len()).find(|&later| sizes[later] >= 2 * sizes[index]);
                let ahead = doubled.unwrap_or(sizes.len() - 1);
                match judge(ahead)? {
                    Some(later) if later < value => worth_reaching = ahead,
                    _ => next = ahead,
                }
            }
        }
        index = next;
    }
    let values = trace.points.iter().map(|point| point.criterion.unwrap_or(f64::INFINITY));
    let chosen = position_of_least(values).filter(|_| best.is_finite()).ok_or(Error::Separation)?;
    Ok(Choice { chosen, still_open })
}
