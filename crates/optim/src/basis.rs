//! Columns centred at their medians and scaled by their median deviations.
//!
//! One outlying row squeezes the others of a standardised column into its last digits. Here they
//! keep their precision.

use rayon::prelude::*;

use crate::Sample;
use crate::kernels::{self, TASK_SIZE, add_products};

/// Some rows of some columns of a sample. The intercept, if the sample has one, is among them.
pub(crate) struct RobustBasis {
    pub values: Vec<Vec<f64>>,
    /// Each standardised column is its scale times the column here, plus its shift.
    pub scales: Vec<f64>,
    shifts: Vec<f64>,
    pub intercept: Option<usize>,
}

impl RobustBasis {
    pub fn new(sample: &Sample, columns: &[usize], rows: &[usize]) -> Self {
        let intercept = columns.iter().position(|&j| j == sample.design.covariates());
        let build = |&column: &usize| {
            let inverse_scale = sample.inverse_scales[column];
            let mut stored = vec![0.0; sample.design.rows()];
            if inverse_scale > 0.0 {
                sample.design.combine([(column, 1.0)].into_iter(), &sample.centres, &mut stored);
            }
            let mut values = gather(&stored, rows);
            let centred = intercept.is_some_and(|k| columns[k] != column);
            let centre = if centred { rough_median(&values) } else { sample.centres[column] };
            values.iter_mut().for_each(|value| *value -= centre);
            let deviations = values.iter().map(|value| value.abs()).filter(|size| size.is_normal());
            let spread = Some(rough_median(&Vec::from_iter(deviations)));
            let spread = spread.filter(|&spread| spread > 0.0).unwrap_or(1.0);
            values.iter_mut().for_each(|value| *value /= spread);
            (values, (inverse_scale * spread, inverse_scale * (centre - sample.centres[column])))
        };
        let per_task = TASK_SIZE.div_ceil(sample.design.rows());
        let (values, (scales, shifts)) =
            columns.par_iter().with_min_len(per_task).map(build).unzip();
        Self { values, scales, shifts, intercept }
    }

    /// The columns at the given positions.
    pub fn select(&self, positions: &[usize]) -> Vec<&[f64]> {
        positions.iter().map(|&k| &self.values[k][..]).collect()
    }

    /// The coefficients here that predict as standardised ones do.
    pub fn import(&self, standardised: &[f64]) -> Vec<f64> {
        let mut beta = kernels::product(standardised, &self.scales);
        if let Some(k) = self.intercept {
            beta[k] += kernels::dot(standardised, &self.shifts);
        }
        beta
    }

    /// The inverse of [`import`](Self::import).
    pub fn export(&self, beta: &[f64]) -> Vec<f64> {
        let unscaled = |(beta, &scale): (&f64, &f64)| if scale > 0.0 { beta / scale } else { 0.0 };
        let mut standardised = Vec::from_iter(beta.iter().zip(&self.scales).map(unscaled));
        if let Some(k) = self.intercept {
            standardised[k] -= kernels::dot(&standardised, &self.shifts);
        }
        standardised
    }
}

/// What gives each row a length of one; zero for a row of zeros.
pub(crate) fn inverse_row_norms(columns: &[&[f64]], rows: usize) -> Vec<f64> {
    let mut squares = vec![0.0; rows];
    columns.iter().for_each(|column| add_products(&mut squares, 1.0, column, column));
    squares.iter().map(|&square| if square > 0.0 { square.sqrt().recip() } else { 0.0 }).collect()
}

pub(crate) fn gather(values: &[f64], rows: &[usize]) -> Vec<f64> {
    rows.iter().map(|&row| values[row]).collect()
}

/// The median of evenly spaced values, or zero if there are none. Any typical value would serve.
fn rough_median(values: &[f64]) -> f64 {
    const MOST: usize = 101;
    if values.is_empty() {
        return 0.0;
    }
    let mut some = Vec::from_iter(values.iter().copied().step_by(values.len().div_ceil(MOST)));
    let middle = (some.len() - 1) / 2;
    *some.select_nth_unstable_by(middle, f64::total_cmp).1
}
