//! Prediction for rows with blanks, from a model that is small enough to save.

use faer::{Mat, Side};
use glm_loss::Loss;
use optim::InputError;
use serde::{Deserialize, Serialize};

use crate::algebra::{Cholesky, add_scaled, dot};
use crate::error::check_length;
use crate::quadrature::RULES;
use crate::{Error, Result};

/// The most factors that are kept. One more predictor than this is still described exactly.
const FACTOR_LIMIT: usize = 32;
/// The least share of its variance that a predictor keeps to itself, so that values which break an
/// exact dependency of the training rows do no harm.
const LEAST_OWN_SHARE: f64 = 1e-4;

/// The distribution of a model's predictors, as a normal factor model: at most 35 numbers each.
///
/// It comes from [`Fit::predictor`](crate::Fit::predictor) or
/// [`Calibrated::predictor`](crate::Calibrated::predictor), and holds no coefficients. It leaves out
/// products: add each one's coefficient, times the row's multiplier, to that of its column.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Predictor {
    pub(crate) columns: Vec<Component>,
}

/// One predictor: `mean + loadings·factors + √variance·noise`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Component {
    pub mean: f64,
    pub variance: f64,
    pub loadings: Vec<f64>,
}

impl Predictor {
    /// From the predictors' means and covariances. It keeps the leading principal components of
    /// their correlations, as in probabilistic PCA.
    pub fn from_moments(means: &[f64], covariance: impl Fn(usize, usize) -> f64) -> Self {
        let size = means.len();
        let sd = Vec::from_iter((0..size).map(|j| covariance(j, j).max(0.0).sqrt()));
        let correlation = Mat::from_fn(size, size, |i, k| match sd[i] * sd[k] {
            0.0 => f64::from(i == k),
            scale => covariance(i, k) / scale,
        });
        let mut loadings = Mat::zeros(size, 0);
        if size > 1
            && let Ok(eigen) = correlation.self_adjoint_eigen(Side::Lower)
        {
            let (values, dropped) = (eigen.S().column_vector(), size - FACTOR_LIMIT.min(size - 1));
            let rest = values.subrows(0, dropped).sum() / dropped as f64;
            loadings = Mat::from_fn(size, size - dropped, |j, k| {
                eigen.U()[(j, dropped + k)] * (values[dropped + k] - rest).max(0.0).sqrt()
            });
        }
        let component = |j: usize| Component {
            mean: means[j],
            variance: sd[j]
                * sd[j]
                * (1.0 - loadings.row(j).squared_norm_l2()).max(LEAST_OWN_SHARE),
            loadings: loadings.row(j).iter().map(|loading| sd[j] * loading).collect(),
        };
        Self { columns: (0..size).map(component).collect() }
    }

    /// The mean and variance of `coefficients·x`, given the `values` of x that are not NaN. Both
    /// slices are in the order in which the predictors were given.
    pub fn linear(&self, coefficients: &[f64], values: &[f64]) -> Result<(f64, f64)> {
        check_length("the coefficients", coefficients.len(), self.columns.len())?;
        check_length("the row", values.len(), self.columns.len())?;
        if let Some(column) = values.iter().position(|value| value.is_infinite()) {
            return Err(InputError::NotFinite { column, row: 0, value: values[column] }.into());
        }
        if !values.iter().any(|value| value.is_nan()) {
            return Ok((dot(coefficients, values), 0.0));
        }

        let factors = self.columns[0].loadings.len();
        let (mut mean, mut variance) = (0.0, 0.0);
        let (mut exposure, mut evidence) = (vec![0.0; factors], vec![0.0; factors]);
        let mut precision = vec![0.0; factors * factors];
        for ((column, &beta), &value) in self.columns.iter().zip(coefficients).zip(values) {
            check_length("a predictor's loadings", column.loadings.len(), factors)?;
            if value.is_nan() {
                mean += beta * column.mean;
                variance += beta * beta * column.variance.max(0.0);
                add_scaled(&mut exposure, beta, &column.loadings);
                continue;
            }
            mean += beta * value;
            if column.variance > 0.0 {
                add_scaled(
                    &mut evidence,
                    (value - column.mean) / column.variance,
                    &column.loadings,
                );
                for (row, loading) in precision.chunks_mut(factors.max(1)).zip(&column.loadings) {
                    add_scaled(row, loading / column.variance, &column.loadings);
                }
            }
        }
        let factor = Cholesky::new(factors, |i, k| precision[i * factors + k] + f64::from(i == k));
        let mut solved = exposure.clone();
        factor.map_err(|_| Error::NotIdentified)?.solve(&mut solved);
        Ok((mean + dot(&solved, &evidence), variance + dot(&solved, &exposure)))
    }

    /// The mean response, averaged over the blanks. `base` is the intercept plus the row's offset.
    pub fn mean(
        &self,
        loss: &dyn Loss,
        base: f64,
        coefficients: &[f64],
        values: &[f64],
    ) -> Result<f64> {
        let (mean, variance) = self.linear(coefficients, values)?;
        if variance == 0.0 || loss.is_least_squares() {
            return Ok(loss.mean(base + mean));
        }
        let at = |&(z, weight): &(f64, f64)| weight * loss.mean(base + mean + z * variance.sqrt());
        Ok(RULES[3].0.iter().map(at).sum())
    }
}
