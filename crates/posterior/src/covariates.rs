//! The sampler's view of the true covariates.

use crate::Error;

/// What the observed data say of the true covariates, in the design's units.
///
/// Row i's true covariates have the mean `x̂ᵢ` and the covariance `Vᵢ`. Only a few hundred
/// candidate columns are ever asked for, some of them more than once.
/// [`Calibration`](crate::Calibration) implements this for measurement error.
pub trait Covariates: Sync {
    /// `x̂` for each of the columns, with a value for every row of the design.
    fn expected(&self, columns: &[usize]) -> Result<Vec<Vec<f64>>, Error>;

    /// The weighted mean of `Vᵢ` over the rows, among the columns: a symmetric matrix.
    fn residual_covariance(&self, columns: &[usize]) -> Result<Vec<Vec<f64>>, Error>;

    /// `βᵀVᵢβ` for each row, given the non-zero coefficients, if it differs much between rows, as
    /// it does where some have blanks. It must be exactly zero in a row where the columns are known,
    /// and is wanted for rows without weight too. No column is given twice.
    fn row_variances(&self, _terms: &[(usize, f64)]) -> Option<Vec<f64>> {
        None
    }

    /// The sampling error of `x̂ᵀβ`, which all rows share, as the variance of the noise in each
    /// row's η that would disturb the coefficients as much. It is asked for once, of a likely β.
    fn estimation_variance(&self, _terms: &[(usize, f64)]) -> f64 {
        0.0
    }

    /// The column that this one multiplies by an exact value in each row, if it is such a product.
    fn multiplied(&self, _column: usize) -> Option<usize> {
        None
    }
}
