//! Predictions for rows with a blank among the model's predictors.

use glm_loss::Loss;

use super::{Input, Model, NewRows};
use crate::error::{Error, Result};
use crate::table::{Lookup, Table, UsedRows};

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
        let (mut names, mut columns, mut beta) = (Vec::new(), Vec::new(), Vec::new());
        let (all, mut products) = (UsedRows::all(table.rows()), Vec::new());
        for Input { term, effects, .. } in &self.inputs {
            let own = term.products(table, lookup, &all)?;
            if !own.is_empty() {
                products.extend(own.into_iter().zip(effects));
                continue;
            }
            let named =
                term.coefficient_names().into_iter().zip(term.columns(table, lookup, &all)?);
            for ((name, column), effect) in named.zip(effects).filter(|own| own.1.exact != 0.0) {
                names.push(name);
                columns.push(column);
                beta.push(effect.on(rows));
            }
        }
        // In any one row, a product only adds to the coefficient of the column that it multiplies.
        let located = products.iter().filter_map(|((name, times), effect)| {
            Some((names.iter().position(|own| own == name)?, times, effect.on(rows)))
        });
        let products = Vec::from_iter(located);
        let offset = self.offsets.sum(table, lookup)?;
        let (loss, damaged) =
            (self.family.likelihood(), |error: latent::Error| Error::Model(error.to_string()));
        for (row, eta) in eta.iter_mut().enumerate().filter(|own| own.1.is_nan()) {
            let base = self.intercept.on(rows) + offset.as_ref().map_or(0.0, |offset| offset[row]);
            let values = Vec::from_iter(columns.iter().map(|column| column.get(row)));
            let mut beta = beta.clone();
            products.iter().for_each(|&(of, times, effect)| beta[of] += effect * times[row]);
            if beta.iter().any(|beta| beta.is_nan()) {
                continue;
            }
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
