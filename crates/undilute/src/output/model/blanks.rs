//! Predictions for rows with a blank among the model's predictors.

use glm_loss::Loss;

use super::{Model, NewRows};
use crate::error::{Error, Result};
use crate::table::{Lookup, Table};

impl Model {
    /// Gives each row whose `eta` is NaN the linear predictor of its mean response, averaged over
    /// the values that its blanks may have.
    pub(super) fn impute(
        &self,
        table: &Table,
        lookup: &Lookup,
        rows: NewRows,
        eta: &mut [f64],
    ) -> Result<()> {
        let Some(imputation) =
            self.imputation.as_ref().filter(|_| eta.iter().any(|eta| eta.is_nan()))
        else {
            return Ok(());
        };
        let (mut columns, mut beta) = (Vec::new(), Vec::new());
        for input in &self.inputs {
            for (k, effect) in input.effects.iter().enumerate().filter(|own| own.1.exact != 0.0) {
                let unit =
                    Vec::from_iter((0..input.effects.len()).map(|other| f64::from(other == k)));
                columns.push(input.term.contribution(table, lookup, &unit)?);
                beta.push(effect.on(rows));
            }
        }
        let offset =
            self.offset.as_ref().map(|name| table.numbers(lookup.find(name)?)).transpose()?;
        let (loss, damaged) =
            (self.family.likelihood(), |error: latent::Error| Error::Model(error.to_string()));
        for (row, eta) in eta.iter_mut().enumerate().filter(|own| own.1.is_nan()) {
            let base = self.intercept.on(rows) + offset.as_ref().map_or(0.0, |offset| offset[row]);
            let values = Vec::from_iter(columns.iter().map(|column| column[row]));
            let (centre, variance) = imputation.linear(&beta, &values).map_err(damaged)?;
            let mean = imputation.mean(loss, base, &beta, &values).map_err(damaged)?;
            *eta = link(loss, mean, base + centre, variance.sqrt() + variance);
        }
        Ok(())
    }
}

/// The linear predictor within `reach` of `centre` at which the loss has this mean, by bisection.
pub(super) fn link(loss: &dyn Loss, mean: f64, centre: f64, reach: f64) -> f64 {
    if loss.is_least_squares() {
        return centre;
    }
    let (mut low, mut high) = (centre - reach, centre + reach);
    let rises = loss.mean(high) >= loss.mean(low);
    for _ in 0..50 {
        let middle = low.midpoint(high);
        *(if (loss.mean(middle) < mean) == rises { &mut low } else { &mut high }) = middle;
    }
    low.midpoint(high)
}
