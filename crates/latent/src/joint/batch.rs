//! Rows arranged for passes of the likelihood: sorted by what is unknown in them, and repeated for
//! each state of their discrete covariates.

use std::f64::consts::TAU;
use std::ops::Range;

use glm_loss::Loss;
use rayon::prelude::*;

use super::layout::{Discrete, Layout};
use crate::algebra::Cholesky;
use crate::model::Outcome;
use crate::reading::{ByRow, Noise};
use crate::{Covariates, Error, Result};

/// Rows that are worked on together. It is fixed, so that sums do not depend on the threads.
const BATCH_ROWS: usize = 256;

/// Consecutive cases whose normal slots have the same blanks, errors and multipliers.
#[derive(Debug)]
pub(crate) struct Pattern {
    /// The slots whose values are not known: first those with stated errors, then the replicated
    /// ones, then the blank ones, and last the products of any of those.
    pub latent: Vec<usize>,
    /// For each of those products, the position there of what it multiplies, and how far it moves
    /// with that.
    pub products: Vec<(usize, f64)>,
    /// The inverse of the stated errors' covariance, its size, and the covariance's log-determinant.
    pub precision: Vec<f64>,
    pub stated: usize,
    pub ln_determinant: f64,
    /// For each replicated slot, its place in the layout's list and its number of readings.
    pub replicated: Vec<(usize, f64)>,
    pub cases: Range<usize>,
}

#[derive(Debug)]
pub(crate) struct Row {
    pub index: usize,
    pub weight: f64,
    pub answered: bool,
    /// Whether every predictor is read.
    pub whole: bool,
    pub least: f64,
    /// What its log-likelihood has besides, whatever the parameters.
    pub constant: f64,
    pub cases: Range<usize>,
}

/// A *case* is a row in one state.
#[derive(Debug, Default)]
pub(crate) struct Batch {
    pub rows: Vec<Row>,
    pub patterns: Vec<Pattern>,
    /// Each case's standardised slots, with zero for a blank.
    pub values: Vec<f64>,
    /// Each case's level of each discrete covariate.
    pub levels: Vec<usize>,
    /// The log-probability of each case's misclassified readings.
    pub ln_reading: Vec<f64>,
    pub response: Vec<f64>,
    pub offset: Vec<f64>,
    /// Each row's degrees of freedom and sum of squares within each replicated slot.
    pub within: Vec<(f64, f64)>,
}

/// Makes batches.
pub(crate) struct Arranger<'a> {
    covariates: &'a Covariates<'a>,
    outcome: &'a Outcome<'a>,
    layout: &'a Layout,
    loss: &'a dyn Loss,
    /// The error covariances of pairs of slots, the later first.
    cross: Vec<(usize, usize, ByRow)>,
    /// What each reading of a slot takes from the log-density, in the data's units.
    ln_units: Vec<f64>,
}

impl<'a> Arranger<'a> {
    pub fn new(
        covariates: &'a Covariates,
        outcome: &'a Outcome,
        layout: &'a Layout,
        loss: &'a dyn Loss,
    ) -> Self {
        let column = |slot: usize| layout.slots[slot].column;
        let correlated =
            layout.normal().filter(|&slot| covariates.has_correlated_error(column(slot)));
        let correlated = Vec::from_iter(correlated);
        let mut cross = Vec::new();
        for (position, &a) in correlated.iter().enumerate() {
            let with = |&b: &usize| (a, b, covariates.error_covariance(column(a), column(b)));
            cross.extend(correlated[..position].iter().map(with));
        }
        let ln_units = layout.slots.iter().map(|slot| (TAU.sqrt() * slot.scale).ln()).collect();
        Self { covariates, outcome, layout, loss, cross, ln_units }
    }

    /// For each normal slot, a number that is the same in rows of one pattern: NaN for a blank, or
    /// else the error's variance or the number of replicates.
    fn errors(&self, row: usize) -> impl Iterator<Item = f64> {
        self.layout.normal().map(move |slot| self.error(slot, row))
    }

    fn error(&self, slot: usize, row: usize) -> f64 {
        let reading = &self.covariates.columns[self.layout.slots[slot].column];
        match &reading.noise {
            _ if reading.values[row].is_nan() => f64::NAN,
            Noise::Known(variances) => variances.get(row),
            Noise::Replicated { counts, .. } => counts[row],
            _ => 0.0,
        }
    }

    /// The slot of each product, the slot that it multiplies, and this row's multiplier.
    fn products(&self, row: usize) -> impl Iterator<Item = (usize, usize, f64)> {
        self.layout.products.iter().filter_map(move |&(slot, of)| {
            let product = self.covariates.columns[self.layout.slots[slot].column].product?;
            Some((slot, of, product.times[row]))
        })
    }

    pub fn batches(&self, rows: &[usize]) -> Result<Vec<Batch>> {
        let key = |&row: &usize| {
            let varying = self.cross.iter().filter(|pair| matches!(pair.2, ByRow::Each(_)));
            let numbers = self.errors(row).chain(varying.map(|pair| pair.2.get(row)));
            let is_latent =
                |of: usize| self.layout.normal().contains(&of) && self.error(of, row) != 0.0;
            let numbers = numbers.chain(self.products(row).filter(|p| is_latent(p.1)).map(|p| p.2));
            (Vec::from_iter(numbers.map(f64::to_bits)), row)
        };
        let mut keyed = Vec::from_iter(rows.iter().map(key));
        keyed.sort_unstable();
        let batch = |rows: &[(Vec<u64>, usize)]| {
            let mut batch = Batch::default();
            for alike in rows.chunk_by(|a, b| a.0 == b.0) {
                let start = batch.response.len();
                alike.iter().for_each(|row| self.add_row(&mut batch, row.1));
                batch.patterns.push(self.pattern(alike[0].1, start..batch.response.len())?);
            }
            Ok(batch)
        };
        let batches: Vec<Result<Batch>> = keyed.par_chunks(BATCH_ROWS).map(batch).collect();
        batches.into_iter().collect()
    }

    fn pattern(&self, row: usize, cases: Range<usize>) -> Result<Pattern> {
        let Layout { slots, first_normal, .. } = self.layout;
        let (mut stated, mut repeated, mut blank) = (Vec::new(), Vec::new(), Vec::new());
        let (mut variances, mut replicated) = (Vec::new(), Vec::new());
        for (slot, error) in (*first_normal..).zip(self.errors(row)) {
            if error.is_nan() {
                blank.push(slot);
            } else if let Some(at) = self.layout.replicated.iter().position(|r| r.0 == slot) {
                repeated.push(slot);
                replicated.push((at, error));
            } else if error > 0.0 {
                stated.push(slot);
                variances.push(error);
            }
        }
        let covariance = |i: usize, k: usize| {
            let pair = self.cross.binary_search_by_key(&(stated[i], stated[k]), |c| (c.0, c.1));
            let cross = pair.map_or(0.0, |at| self.cross[at].2.get(row));
            (if i == k { variances[i] } else { cross })
                / (slots[stated[i]].scale * slots[stated[k]].scale)
        };
        let singular = |i: usize| Error::SingularError { column: slots[stated[i]].column };
        let factor = Cholesky::new(stated.len(), covariance).map_err(singular)?;
        if let Some(i) = (0..stated.len()).find(|&i| factor.pivot(i) < 1e-9 * covariance(i, i)) {
            return Err(singular(i));
        }
        let (mut latent, mut products) = ([&stated[..], &repeated, &blank].concat(), Vec::new());
        for (slot, of, times) in self.products(row) {
            if let Some(position) = latent.iter().position(|&other| other == of) {
                latent.push(slot);
                products.push((position, times * slots[of].scale / slots[slot].scale));
            }
        }
        Ok(Pattern {
            precision: factor.inverse(),
            stated: stated.len(),
            ln_determinant: factor.ln_determinant(),
            latent,
            products,
            replicated,
            cases,
        })
    }

    /// The levels that a covariate may have in this row, with the chance of its reading at each.
    fn possible_levels(&self, discrete: &Discrete, row: usize) -> Vec<(usize, f64)> {
        let reading = |slot: usize| &self.covariates.columns[self.layout.slots[slot].column];
        let first = reading(discrete.slots.start);
        if first.values[row].is_nan() {
            return (0..discrete.shares.len()).map(|level| (level, 1.0)).collect();
        }
        let is_high = |slot: usize| reading(slot).values[row] == discrete.values[1];
        let level = discrete.slots.clone().position(is_high).map_or(0, |at| at + 1);
        let Noise::Misclassified { sensitivity, specificity } = first.noise else {
            return vec![(level, 1.0)];
        };
        let chances = [[specificity, 1.0 - sensitivity], [1.0 - specificity, sensitivity]];
        chances[level].into_iter().enumerate().filter(|level| level.1 > 0.0).collect()
    }

    fn add_row(&self, batch: &mut Batch, index: usize) {
        let (layout, outcome) = (self.layout, self.outcome);
        let (mut values, mut constant) = (vec![1.0; layout.width()], 0.0);
        for (at, slot) in layout.slots.iter().enumerate().skip(1) {
            let reading = &self.covariates.columns[slot.column];
            let value = reading.values[index];
            values[at] = if value.is_nan() { 0.0 } else { slot.standardise(value) };
            let mut count = f64::from(layout.normal().contains(&at) && !value.is_nan());
            if let Noise::Replicated { counts, squares } = &reading.noise {
                count = counts[index];
                constant -= 0.5 * count.max(1.0).ln();
                batch.within.push(((count - 1.0).max(0.0), squares[index] / slot.scale.powi(2)));
            }
            constant -= count * self.ln_units[at];
        }

        let possible =
            Vec::from_iter(layout.discrete.iter().map(|d| self.possible_levels(d, index)));
        let (start, y) = (batch.response.len(), outcome.response[index]);
        for mut state in 0..possible.iter().map(Vec::len).product() {
            let mut chance = 1.0;
            for (discrete, possible) in layout.discrete.iter().zip(&possible) {
                let (level, of_reading) = possible[state % possible.len()];
                state /= possible.len();
                chance *= of_reading;
                batch.levels.push(level);
                for (own, slot) in (1..).zip(discrete.slots.clone()) {
                    let value = discrete.values[usize::from(own == level)];
                    values[slot] = layout.slots[slot].standardise(value);
                }
            }
            for (slot, of, times) in self.products(index) {
                let value = layout.slots[of].centre + layout.slots[of].scale * values[of];
                values[slot] = layout.slots[slot].standardise(times * value);
            }
            batch.values.extend(&values);
            batch.ln_reading.push(f64::ln(chance));
            batch.response.push(y);
            batch.offset.push(outcome.offset[index]);
        }
        let is_read = |slot: usize| {
            !self.covariates.columns[layout.slots[slot].column].values[index].is_nan()
        };
        batch.rows.push(Row {
            index,
            weight: outcome.weights[index],
            answered: outcome.answered[index],
            whole: layout.terms.iter().all(|&slot| slot == 0 || is_read(slot)),
            least: self.loss.least(y),
            constant,
            cases: start..batch.response.len(),
        });
    }
}
