//! The built-in families. Scalar methods are inlined so that [`Loss::evaluate`] vectorises them.

use crate::math::{exp, ln_1p_unit};
use crate::{Loss, Terms};

fn require(holds: bool, what: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(what) }
}

/// Least squares: ½(y − η)².
#[derive(Debug, Clone, Copy, Default)]
pub struct Gaussian;

impl Loss for Gaussian {
    fn name(&self) -> &str {
        "gaussian"
    }

    #[inline(always)]
    fn at(&self, y: f64, eta: f64) -> Terms {
        Terms { value: 0.5 * (eta - y) * (eta - y), slope: eta - y, curvature: 1.0 }
    }

    fn mean(&self, eta: f64) -> f64 {
        eta
    }

    #[inline(always)]
    fn corrected(&self, y: f64, eta: f64, q: f64) -> Option<Terms> {
        let plain = self.at(y, eta);
        Some(Terms { value: plain.value - 0.5 * q, ..plain })
    }

    fn has_dispersion(&self) -> bool {
        true
    }

    fn is_least_squares(&self) -> bool {
        true
    }
}

/// The logistic likelihood of a 0/1 response. It has no corrected form: see [`WeightedScore`].
#[derive(Debug, Clone, Copy, Default)]
pub struct Logistic;

impl Loss for Logistic {
    fn name(&self) -> &str {
        "binomial"
    }

    #[inline(always)]
    fn at(&self, y: f64, eta: f64) -> Terms {
        // Working with the less likely class keeps full precision where a row is fitted well.
        let odds = exp(-eta.abs());
        let likely = 1.0 / (1.0 + odds);
        let unlikely = odds * likely;
        let (predicted, excess) = if eta > 0.0 { (1.0, -unlikely) } else { (0.0, unlikely) };
        Terms {
            value: (predicted - y) * eta + ln_1p_unit(odds),
            slope: (predicted - y) + excess,
            curvature: likely * unlikely,
        }
    }

    fn mean(&self, eta: f64) -> f64 {
        1.0 / (1.0 + exp(-eta))
    }

    fn check(&self, y: f64) -> Result<(), &'static str> {
        require(y == 0.0 || y == 1.0, "0 or 1")
    }
}

/// The loss exp(−sη/2), s = 2y − 1, whose gradient is the logistic score weighted by cosh(η/2).
///
/// It estimates the same coefficients as [`Logistic`], and unlike it can be corrected.
#[derive(Debug, Clone, Copy, Default)]
pub struct WeightedScore;

impl Loss for WeightedScore {
    fn name(&self) -> &str {
        "weighted-score"
    }

    #[inline(always)]
    fn at(&self, y: f64, eta: f64) -> Terms {
        exponential(1.0, 0.5 - y, 0.0, eta, 0.0)
    }

    fn mean(&self, eta: f64) -> f64 {
        Logistic.mean(eta)
    }

    #[inline(always)]
    fn corrected(&self, y: f64, eta: f64, q: f64) -> Option<Terms> {
        Some(exponential(1.0, 0.5 - y, 0.0, eta, q))
    }

    fn check(&self, y: f64) -> Result<(), &'static str> {
        Logistic.check(y)
    }
}

/// Counts with a log link: e^η − yη.
#[derive(Debug, Clone, Copy, Default)]
pub struct Poisson;

impl Loss for Poisson {
    fn name(&self) -> &str {
        "poisson"
    }

    #[inline(always)]
    fn at(&self, y: f64, eta: f64) -> Terms {
        exponential(1.0, 1.0, -y, eta, 0.0)
    }

    fn mean(&self, eta: f64) -> f64 {
        exp(eta)
    }

    #[inline(always)]
    fn corrected(&self, y: f64, eta: f64, q: f64) -> Option<Terms> {
        Some(exponential(1.0, 1.0, -y, eta, q))
    }

    fn check(&self, y: f64) -> Result<(), &'static str> {
        require(y >= 0.0, "zero or more")
    }

    fn least(&self, y: f64) -> f64 {
        if y > 0.0 { y - y * y.ln() } else { 0.0 }
    }
}

/// A positive response with a log link and a constant coefficient of variation: y·e^−η + η.
#[derive(Debug, Clone, Copy, Default)]
pub struct Gamma;

impl Loss for Gamma {
    fn name(&self) -> &str {
        "gamma"
    }

    #[inline(always)]
    fn at(&self, y: f64, eta: f64) -> Terms {
        exponential(y, -1.0, 1.0, eta, 0.0)
    }

    fn mean(&self, eta: f64) -> f64 {
        exp(eta)
    }

    #[inline(always)]
    fn corrected(&self, y: f64, eta: f64, q: f64) -> Option<Terms> {
        Some(exponential(y, -1.0, 1.0, eta, q))
    }

    fn check(&self, y: f64) -> Result<(), &'static str> {
        require(y > 0.0, "greater than zero")
    }

    fn least(&self, y: f64) -> f64 {
        1.0 + y.ln()
    }

    fn has_dispersion(&self) -> bool {
        true
    }
}

/// `size·exp(rate·η) + linear·η`, less the factor `exp(rate²·q/2)` by which noise inflates it.
#[inline(always)]
fn exponential(size: f64, rate: f64, linear: f64, eta: f64, q: f64) -> Terms {
    let curve = size * exp(rate * (eta - 0.5 * rate * q));
    Terms {
        value: curve + linear * eta,
        slope: rate * curve + linear,
        curvature: rate * rate * curve,
    }
}
