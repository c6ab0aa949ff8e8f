//! The deviance of independent rows, on the scale on which criteria compare it.

use glm_loss::{Evaluation, LossGradient};
use optim::Equations;

use crate::context::Context;

/// Turns a mean loss into −2 times the log-likelihood, up to a constant.
pub(super) struct Deviance {
    rows: f64,
    least_loss: f64,
    /// For a family with a dispersion, the deviance below which a fit is perfect.
    perfect: Option<f64>,
}

impl Deviance {
    pub fn new(context: &Context) -> Self {
        let (loss, unit) = (context.plan.family.likelihood(), context.unit());
        Self {
            rows: effective_rows(context),
            least_loss: context.mean(context.sample.response().iter().map(|&y| loss.least(y))),
            perfect: loss.has_dispersion().then_some(1e-14 * unit * unit),
        }
    }

    pub fn of(&self, mean_loss: f64) -> f64 {
        self.of_mean_deviance(2.0 * (mean_loss - self.least_loss))
    }

    pub fn of_mean_deviance(&self, deviance: f64) -> f64 {
        self.rows * self.perfect.map_or(deviance, |perfect| deviance.max(perfect).ln())
    }
}

/// The rows over the design effect of their weights: Rao and Scott's first-order correction, for
/// a column that is unrelated to the rest. Sampling weights give about Kish's effective size, and
/// inverse variances about the number of rows.
fn effective_rows(context: &Context) -> f64 {
    let (sample, rows) = (context.sample, context.frame.answered.len() as f64);
    if context.frame.weights.is_none() {
        return rows;
    }
    let (null, score) =
        (Equations::new(sample, &[]), LossGradient(context.plan.family.likelihood()));
    let Ok(root) = null.solve(&score, None, None) else { return rows };
    let slopes = row_losses(context, root.eta()).slope;
    let squares = || slopes.iter().map(|slope| slope * slope);
    let weighted = squares().zip(sample.weights()).map(|(square, weight)| square * weight);
    (context.mean(squares()) / context.mean(weighted)).min(rows)
}

/// Each row's negative log-likelihood, with its derivatives.
pub(super) fn row_losses(context: &Context, eta: &[f64]) -> Evaluation {
    let mut rows = Evaluation::default();
    context.plan.family.likelihood().evaluate(context.sample.response(), eta, None, &mut rows);
    rows
}

pub(super) fn mean_loss(context: &Context, eta: &[f64]) -> f64 {
    context.mean(row_losses(context, eta).value)
}
