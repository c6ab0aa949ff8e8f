//! Each column's weight in the penalty.

use crate::error::{check_length, check_values, not_negative};
use crate::{InputError, Sample};

/// Each column's penalty factor, and the units in which its coefficient is penalised.
///
/// Column j pays `penalty(β; λ·factorⱼ)` and takes up `factorⱼ·|β|` of the ball. A factor of zero
/// frees it from both, and an infinite one excludes it.
#[derive(Debug, Clone, PartialEq)]
pub struct PenaltyWeights {
    /// A factor, and what a standardised coefficient is multiplied by before it is penalised.
    columns: Vec<(f64, f64)>,
}

impl PenaltyWeights {
    /// A factor of one on every standardised covariate.
    pub fn equal(sample: &Sample) -> Self {
        Self::build(sample, |_| 1.0, true)
    }

    /// The given factor for each covariate, on standardised coefficients or on the design's own.
    pub fn new(sample: &Sample, factors: &[f64], standardize: bool) -> Result<Self, InputError> {
        check_length("the penalty factors", factors.len(), sample.design.covariates())?;
        let finite =
            Vec::from_iter(factors.iter().map(|&f| if f == f64::INFINITY { 0.0 } else { f }));
        check_values("a penalty factor", &finite, not_negative)?;
        Ok(Self::build(sample, |column| factors[column], standardize))
    }

    fn build(sample: &Sample, factor: impl Fn(usize) -> f64, standardize: bool) -> Self {
        let covariates = sample.design.covariates();
        let weigh = |column: usize| {
            let factor = if column < covariates { factor(column) } else { 0.0 };
            let unit = match sample.inverse_scale(column) {
                scale if !standardize || scale == 0.0 => scale,
                _ if factor == 0.0 => 1.0,
                scale => scale * sample.moments(column).sd,
            };
            if unit > 0.0 { (factor, unit) } else { (f64::INFINITY, 1.0) }
        };
        Self { columns: (0..=covariates).map(weigh).collect() }
    }

    /// The weighted ℓ1 norm that the ball bounds, of standardised coefficients.
    pub fn norm(&self, columns: &[usize], beta: &[f64]) -> f64 {
        columns.iter().zip(beta).map(|(&column, beta)| self.l1_weight(column) * beta.abs()).sum()
    }

    /// A standardised coefficient's weight in the ℓ1 norm; infinite if its column is excluded.
    pub fn l1_weight(&self, column: usize) -> f64 {
        self.columns[column].0 * self.columns[column].1
    }

    pub(crate) fn l1_weights(&self) -> Vec<f64> {
        (0..self.len()).map(|column| self.l1_weight(column)).collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.columns.len()
    }

    pub(super) fn factor_and_unit(&self, column: usize) -> (f64, f64) {
        self.columns[column]
    }
}
