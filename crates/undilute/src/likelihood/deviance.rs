//! The deviance of independent rows, on the scale on which criteria compare it.

use glm_loss::Evaluation;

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
            rows: context.effective_rows(),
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

/// Each row's negative log-likelihood, with its derivatives.
pub(super) fn row_losses(context: &Context, eta: &[f64]) -> Evaluation {
    let mut rows = Evaluation::default();
    context.plan.family.likelihood().evaluate(context.sample.response(), eta, None, &mut rows);
    rows
}

pub(super) fn mean_loss(context: &Context, eta: &[f64]) -> f64 {
    context.mean(row_losses(context, eta).value)
}
