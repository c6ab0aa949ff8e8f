//! The deviance of a path's points on the rows of one fold.

use glm_loss::{Evaluation, Loss};
use optim::{Column, ErrorCovariance};

use crate::context::Context;
use crate::output::PathPoint;

/// One fold's own rows, gathered a column at a time as the paths come to need them.
pub(super) struct HeldOut<'a> {
    context: &'a Context<'a>,
    rows: &'a [usize],
    loss: &'a dyn Loss,
    error: Option<&'a ErrorCovariance>,
    columns: Vec<Option<Column<'static>>>,
}

impl<'a> HeldOut<'a> {
    /// With `error`, the loss is the corrected one.
    pub fn new(
        context: &'a Context,
        fold: usize,
        loss: &'a dyn Loss,
        error: Option<&'a ErrorCovariance>,
    ) -> Self {
        let (rows, columns) = (&context.frame.folds[fold], vec![None; context.factors.len()]);
        Self { context, rows, loss, error, columns }
    }

    pub fn deviances(mut self, paths: &[&[PathPoint]]) -> Vec<Vec<f64>> {
        paths.iter().map(|points| self.along(points)).collect()
    }

    /// The mean deviance at each point, for as long as it is of a size that can be squared.
    fn along(&mut self, points: &[PathPoint]) -> Vec<f64> {
        let (sample, rows) = (self.context.sample, self.rows);
        let pick = |all: &[f64]| Vec::from_iter(rows.iter().map(|&row| all[row]));
        let (y, weights) = (pick(sample.response()), pick(sample.weights()));
        let offset = sample.offset().map_or_else(|| vec![0.0; rows.len()], pick);
        let least = Vec::from_iter(y.iter().map(|&y| self.loss.least(y)));
        let mut losses = Evaluation::default();
        let deviance = |PathPoint { coefficients, .. }: &PathPoint| {
            let mut eta =
                Vec::from_iter(offset.iter().map(|offset| offset + coefficients.intercept));
            for &(column, beta) in &coefficients.terms {
                let select = || sample.design().select(rows, column);
                self.columns[column].get_or_insert_with(select).add_to(&mut eta, beta);
            }
            let all_rows = sample.design().rows();
            let q =
                self.error.map(|error| pick(&error.row_variances(&coefficients.terms, all_rows)));
            self.loss.evaluate(&y, &eta, q.as_deref(), &mut losses);
            let counted = losses.value.iter().zip(&least).zip(&weights);
            2.0 * counted.map(|((value, least), weight)| weight * (value - least)).sum::<f64>()
                / weights.iter().sum::<f64>()
        };
        points.iter().map(deviance).take_while(|value| (value * value).is_finite()).collect()
    }
}
