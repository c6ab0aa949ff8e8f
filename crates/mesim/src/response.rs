//! Responses, drawn from a linear predictor.

use rand_distr::{Gamma, Poisson};

use crate::error::{Domain, check_column, check_length, check_overflow};
use crate::{Error, Matrix, Result, Stream};

/// A vector of `cols` coefficients that is zero but for the given `(column, value)` pairs.
///
/// ```
/// assert_eq!(mesim::coefficients(4, [(2, -1.0)])?, [0.0, 0.0, -1.0, 0.0]);
/// # Ok::<(), mesim::Error>(())
/// ```
pub fn coefficients(
    cols: usize,
    non_zero: impl IntoIterator<Item = (usize, f64)>,
) -> Result<Vec<f64>> {
    let mut beta = Matrix::from_fn(1, cols, |_, _| 0.0)?.into_vec();
    for (column, value) in non_zero {
        check_column(column, cols)?;
        beta[column] = Domain::Finite.check("a coefficient", value)?;
    }
    Ok(beta)
}

/// The distribution of a response, given its linear predictor η.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Family {
    /// Normal with mean η.
    Gaussian {
        /// The standard deviation of the noise.
        sd: f64,
    },
    /// 1 with probability `1 / (1 + exp(−η))`, else 0.
    Binomial,
    /// A count with mean `exp(η)`.
    Poisson,
    /// Positive, with mean `exp(η)`.
    Gamma {
        /// The squared mean over the variance.
        shape: f64,
    },
}

impl Family {
    /// Draws one response for each value of the linear predictor.
    pub fn sample(self, eta: &[f64], rng: &mut Stream) -> Result<Vec<f64>> {
        Domain::Finite.check_all("the linear predictor", eta)?;
        let y = match self {
            Self::Gaussian { sd } => {
                Domain::NonNegative.check("the noise's standard deviation", sd)?;
                eta.iter().map(|eta| eta + sd * rng.normal()).collect()
            }
            Self::Binomial => eta.iter().map(|&eta| f64::from(rng.chance(logistic(eta)))).collect(),
            Self::Poisson => {
                eta.iter().map(|eta| poisson(eta.exp(), rng)).collect::<Result<_>>()?
            }
            Self::Gamma { shape } => {
                Domain::Positive.check("the Gamma shape", shape)?;
                let unit_mean = Gamma::new(shape, shape.recip())
                    .map_err(|_| Error::Overflow { name: "the Gamma scale" })?;
                // A small shape or mean can round a draw to 0, which no Gamma likelihood accepts.
                eta.iter().map(|eta| eta.exp() * rng.draw(unit_mean) + f64::MIN_POSITIVE).collect()
            }
        };
        check_overflow("the response", y)
    }
}

fn poisson(mean: f64, rng: &mut Stream) -> Result<f64> {
    let counts = Poisson::new(mean.max(f64::MIN_POSITIVE))
        .map_err(|_| Error::Overflow { name: "the Poisson mean" })?;
    Ok(rng.draw(counts))
}

pub(crate) fn logistic(eta: f64) -> f64 {
    1.0 / (1.0 + (-eta).exp())
}

/// Returns `eta` plus `coefficient` times the product of two columns of `x`.
///
/// ```
/// let x = mesim::Matrix::from_column_major(2, 2, vec![1.0, 2.0, 3.0, 4.0])?;
/// assert_eq!(mesim::add_interaction(&[0.0, 1.0], &x, (0, 1), 2.0)?, [6.0, 17.0]);
/// # Ok::<(), mesim::Error>(())
/// ```
pub fn add_interaction(
    eta: &[f64],
    x: &Matrix,
    (first, second): (usize, usize),
    coefficient: f64,
) -> Result<Vec<f64>> {
    check_length("the linear predictor", eta.len(), x.rows())?;
    Domain::Finite.check_all("the linear predictor", eta)?;
    Domain::Finite.check("the interaction's coefficient", coefficient)?;
    let pairs = x.checked_column(first)?.iter().zip(x.checked_column(second)?);
    let sums = eta.iter().zip(pairs).map(|(eta, (a, b))| eta + coefficient * a * b);
    check_overflow("the linear predictor", sums.collect())
}

/// Draws a normal response with this mean and the standard deviation `exp(log_sd)`, row by row.
///
/// ```
/// use mesim::{Covariates, Stream};
///
/// // Column 0 sets the mean, and column 1 only the spread.
/// let rng = &mut Stream::new(1, 0);
/// let x = Covariates::Independent.sample(100, 2, rng)?;
/// assert_eq!(mesim::heteroscedastic(x.column(0), x.column(1), rng)?.len(), 100);
/// # Ok::<(), mesim::Error>(())
/// ```
pub fn heteroscedastic(mean: &[f64], log_sd: &[f64], rng: &mut Stream) -> Result<Vec<f64>> {
    check_length("the log standard deviation", log_sd.len(), mean.len())?;
    Domain::Finite.check_all("the mean", mean)?;
    Domain::Finite.check_all("the log standard deviation", log_sd)?;
    let y = mean.iter().zip(log_sd).map(|(mean, log_sd)| mean + log_sd.exp() * rng.normal());
    check_overflow("the response", y.collect())
}
