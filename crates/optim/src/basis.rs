//! Columns centred at their medians and scaled by their median deviations.
//!
//! One outlying row squeezes the others of a standardised column into its last digits. Here they
//! keep their precision.

use rayon::prelude::*;

use crate::design::Gathered;
use crate::kernels::{self, TASK_SIZE};
use crate::{Column, Sample};

/// Up to this many entries in all, sparse columns are filled in, which allows the surer QR
/// factorisation.
const MOST_FILLED: usize = 1 << 21;

/// Some rows of some columns of a sample. The intercept, if the sample has one, is among them.
pub(crate) struct RobustBasis {
    pub values: Gathered<'static>,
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
            let stored = sample.design.stored_column(column).select(rows);
            let mut values = stored.map(|_, value| if inverse_scale > 0.0 { value } else { 0.0 });
            let stays_sparse =
                rows.len() * columns.len() > MOST_FILLED && 2 * values.values().len() < rows.len();
            let mut centre = 0.0;
            if !stays_sparse {
                let mut filled = vec![0.0; rows.len()];
                values.add_to(&mut filled, 1.0);
                let centred = intercept.is_some_and(|k| columns[k] != column);
                centre = if centred { rough_median(&filled) } else { sample.centres[column] };
                filled.iter_mut().for_each(|value| *value -= centre);
                values = Column::Dense(filled.into());
            }
            let deviations =
                values.values().iter().map(|x| x.abs()).filter(|size| size.is_normal());
            let spread = Some(rough_median(&Vec::from_iter(deviations)));
            let spread = spread.filter(|&spread| spread > 0.0).unwrap_or(1.0);
            let shift = inverse_scale * (centre - sample.centres[column]);
            (values.map(|_, value| value / spread), (inverse_scale * spread, shift))
        };
        let per_task = TASK_SIZE.div_ceil(sample.design.rows());
        let (values, (scales, shifts)) =
            columns.par_iter().with_min_len(per_task).map(build).unzip();
        Self { values: Gathered::new(rows.len(), values), scales, shifts, intercept }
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
