//! Estimating functions that stay unbiased under measurement error.

use crate::{Evaluation, Logistic, Loss};

/// The factors of the estimating function `ψᵢ = aᵢ·wᵢ + bᵢ·Σᵢβ`, for observed covariates `wᵢ`
/// with error covariance `Σᵢ`.
#[derive(Debug, Clone, PartialEq)]
pub struct ScoreFactors {
    /// `a` for each row.
    pub covariate: Vec<f64>,
    /// `∂a/∂η` for each row.
    pub covariate_slope: Vec<f64>,
    /// `b` for each row.
    pub shift: Vec<f64>,
}

/// An estimating function, signed like the gradient of a loss.
///
/// ```
/// use glm_loss::{ConditionalScore, Score};
///
/// // Without noise the conditional score is the logistic one.
/// assert_eq!(ConditionalScore.factors(&[1.0], &[0.0], &[0.0]).covariate, [-0.5]);
/// ```
pub trait Score: Send + Sync {
    /// The factors at `eta = wᵀβ` and `q = βᵀΣβ`, for each row.
    fn factors(&self, y: &[f64], eta: &[f64], q: &[f64]) -> ScoreFactors;

    /// Whether the function is linear in β, so that one Newton step finds its root.
    fn is_linear(&self) -> bool {
        false
    }

    /// The convex loss of which the function is the gradient when there is no measurement error.
    /// With it a solver can reach the root from any start, or prove that there is none.
    fn loss(&self) -> Option<&dyn Loss> {
        None
    }
}

/// The gradient of a loss, corrected where `q` is not zero.
#[derive(Clone, Copy)]
pub struct LossGradient<'a>(pub &'a dyn Loss);

impl Score for LossGradient<'_> {
    fn factors(&self, y: &[f64], eta: &[f64], q: &[f64]) -> ScoreFactors {
        let mut rows = Evaluation::default();
        self.0.evaluate(y, eta, self.0.has_correction().then_some(q), &mut rows);
        // Every corrected loss obeys ∂ℓ*/∂q = −½·∂²ℓ*/∂η².
        let shift = rows.curvature.iter().map(|curvature| -curvature).collect();
        ScoreFactors { covariate: rows.slope, covariate_slope: rows.curvature, shift }
    }

    fn is_linear(&self) -> bool {
        self.0.is_least_squares()
    }

    fn loss(&self) -> Option<&dyn Loss> {
        Some(self.0)
    }
}

/// Stefanski and Carroll's conditional score for logistic regression: the logistic score with
/// `w + (y − ½)·Σβ` in place of the covariates.
#[derive(Debug, Clone, Copy, Default)]
pub struct ConditionalScore;

impl Score for ConditionalScore {
    fn factors(&self, y: &[f64], eta: &[f64], q: &[f64]) -> ScoreFactors {
        let shifted: Vec<f64> =
            y.iter().zip(eta).zip(q).map(|((y, eta), q)| eta + (y - 0.5) * q).collect();
        let mut rows = Evaluation::default();
        Logistic.evaluate(y, &shifted, None, &mut rows);
        let shift = rows.slope.iter().zip(y).map(|(slope, y)| slope * (y - 0.5)).collect();
        ScoreFactors { covariate: rows.slope, covariate_slope: rows.curvature, shift }
    }

    fn loss(&self) -> Option<&dyn Loss> {
        Some(&Logistic)
    }
}
