//! Responses that go missing.

use crate::error::{Domain, check_length, check_overflow};
use crate::response::logistic;
use crate::{Matrix, Result, Stream, coefficients};

/// A logistic model for the chance that a response is missing:
/// `logit P(missing) = a + on_response·y + Σ slope·x[column]`.
///
/// The intercept `a` is solved so that the chances average `rate` over the rows at hand. So the
/// rate holds wherever the response is centred.
///
/// ```
/// use mesim::{Covariates, Missingness, Stream};
///
/// let rng = &mut Stream::new(1, 0);
/// let x = Covariates::Independent.sample(1_000, 3, rng)?;
/// let model = Missingness { rate: 0.35, on_response: 1.0, on_covariates: vec![(2, -0.5)] };
/// let y = model.blank(x.column(0), &x, rng)?;
/// assert!((300..400).contains(&y.iter().filter(|y| y.is_nan()).count()));
/// # Ok::<(), mesim::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Missingness {
    /// The expected share of missing responses, from 0 to 1.
    pub rate: f64,
    /// The slope on the response itself. Unless it is 0, responses are missing not at random.
    pub on_response: f64,
    /// The `(column, slope)` of each covariate that matters.
    pub on_covariates: Vec<(usize, f64)>,
}

impl Missingness {
    /// Returns `y` with NaN for each response that goes missing.
    pub fn blank(&self, y: &[f64], x: &Matrix, rng: &mut Stream) -> Result<Vec<f64>> {
        let chances = self.probabilities(y, x)?;
        Ok(y.iter().zip(chances).map(|(&y, p)| if rng.chance(p) { f64::NAN } else { y }).collect())
    }

    /// Each row's chance of a missing response.
    pub fn probabilities(&self, y: &[f64], x: &Matrix) -> Result<Vec<f64>> {
        Domain::UnitInterval.check("the missing rate", self.rate)?;
        Domain::Finite.check("the slope on the response", self.on_response)?;
        Domain::Finite.check_all("the response", y)?;
        check_length("the response", y.len(), x.rows())?;
        let slopes = coefficients(x.cols(), self.on_covariates.iter().copied())?;
        let mut logits = x.linear_predictor(0.0, &slopes)?;
        logits.iter_mut().zip(y).for_each(|(logit, y)| *logit += self.on_response * y);
        let logits = check_overflow("the log-odds of a missing response", logits)?;
        let intercept = intercept_for_rate(&logits, self.rate);
        Ok(logits.iter().map(|logit| logistic(intercept + logit)).collect())
    }
}

/// Bisects between the intercepts that would give this rate to the likeliest and the unlikeliest
/// row. A rate of 0 or 1 makes both infinite, which is the answer.
fn intercept_for_rate(logits: &[f64], rate: f64) -> f64 {
    let target = (rate / (1.0 - rate)).ln();
    let mut low = target - logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let mut high = target - logits.iter().copied().fold(f64::INFINITY, f64::min);
    for _ in 0..f64::MANTISSA_DIGITS {
        let middle = low.midpoint(high);
        let expected_missing: f64 = logits.iter().map(|logit| logistic(middle + logit)).sum();
        if expected_missing < rate * logits.len() as f64 {
            low = middle;
        } else {
            high = middle;
        }
    }
    low.midpoint(high)
}
