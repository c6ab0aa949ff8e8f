//! Penalties as an ℓ1 term plus a smooth remainder.

use crate::search::{best_of, minimise};
use crate::soft_threshold;

/// A parameter outside its range.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[error("{parameter} must be {range}, not {value}")]
#[non_exhaustive]
pub struct PenaltyError {
    /// Which parameter.
    pub parameter: &'static str,
    /// The values that it may take.
    pub range: &'static str,
    /// The value given.
    pub value: f64,
}

fn checked(
    parameter: &'static str,
    range: &'static str,
    value: f64,
    holds: bool,
) -> Result<f64, PenaltyError> {
    (holds && value.is_finite()).then_some(value).ok_or(PenaltyError { parameter, range, value })
}

/// What is left of a penalty after its ℓ1 term, with derivatives in the coefficient's size.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Remainder {
    /// Its value.
    pub value: f64,
    /// Its first derivative, which must be continuous and zero at zero.
    pub slope: f64,
    /// Its second derivative.
    pub curvature: f64,
}

/// A penalty `l1_share·λ·|β| + remainder(|β|, λ)` on one coefficient.
///
/// ```
/// use prox::{Lasso, Penalty};
///
/// assert_eq!(Lasso.value(-2.0, 0.5), 1.0);
/// ```
pub trait Penalty: Send + Sync {
    /// The smooth part, for a coefficient of absolute value `size`.
    fn remainder(&self, size: f64, lambda: f64) -> Remainder;

    /// The slope at zero, as a share of λ.
    fn l1_share(&self) -> f64 {
        1.0
    }

    /// Whether the remainder is ever not zero. A solver skips it otherwise.
    fn has_remainder(&self) -> bool {
        true
    }

    /// Whether the penalty is convex. One that is not may let a coefficient grow without cost.
    fn is_convex(&self) -> bool {
        true
    }

    /// The whole penalty on `coefficient`.
    fn value(&self, coefficient: f64, lambda: f64) -> f64 {
        let size = coefficient.abs();
        self.l1_share() * lambda * size + self.remainder(size, lambda).value
    }

    /// The proximal operator: the β that minimises `½(β − point)² + step·penalty(β)`, for any
    /// `step` and `lambda` of zero or more. Of two that tie, it is the one nearer zero.
    ///
    /// The built-in penalties have closed forms. The default serves any penalty that never falls as
    /// `|β|` grows. It is exact to rounding, but if the penalty is not convex it can miss a minimum
    /// whose basin is narrower than `|point|/256`.
    ///
    /// ```
    /// use prox::{Lasso, Mcp, Penalty};
    ///
    /// assert_eq!(Lasso.prox(-5.0, 1.0, 0.5), -4.5);
    /// assert_eq!(Mcp::default().prox(-5.0, 1.0, 0.5), -5.0);
    /// ```
    fn prox(&self, point: f64, lambda: f64, step: f64) -> f64 {
        minimise(self, point.abs(), lambda, step).copysign(point)
    }
}

/// `λ·|β|`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Lasso;

impl Penalty for Lasso {
    fn remainder(&self, _size: f64, _lambda: f64) -> Remainder {
        Remainder::default()
    }

    fn has_remainder(&self) -> bool {
        false
    }

    fn prox(&self, point: f64, lambda: f64, step: f64) -> f64 {
        soft_threshold(point, step * lambda)
    }
}

/// `λ·(α·|β| + (1 − α)·β²/2)`: ridge at α = 0 and the lasso at α = 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ElasticNet {
    alpha: f64,
    ridge: f64,
}

impl ElasticNet {
    /// The elastic net with mixing parameter `alpha` in [0, 1].
    pub fn new(alpha: f64) -> Result<Self, PenaltyError> {
        let alpha = checked("alpha", "between 0 and 1", alpha, (0.0..=1.0).contains(&alpha))?;
        Ok(Self { alpha, ridge: 1.0 - alpha })
    }

    /// Divides the ridge term by `scale`, the unit of the coefficients, so that both terms grow
    /// alike when that unit changes.
    pub fn in_units_of(self, scale: f64) -> Result<Self, PenaltyError> {
        let scale = checked("the scale", "positive", scale, scale > 0.0)?;
        Ok(Self { ridge: (1.0 - self.alpha) / scale, ..self })
    }
}

impl Penalty for ElasticNet {
    fn remainder(&self, size: f64, lambda: f64) -> Remainder {
        let curvature = self.ridge * lambda;
        Remainder { value: 0.5 * curvature * size * size, slope: curvature * size, curvature }
    }

    fn l1_share(&self) -> f64 {
        self.alpha
    }

    fn prox(&self, point: f64, lambda: f64, step: f64) -> f64 {
        soft_threshold(point, step * lambda * self.alpha) / (1.0 + step * lambda * self.ridge)
    }
}

/// Fan and Li's smoothly clipped absolute deviation: the lasso up to λ, flat from `concavity·λ`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Scad {
    concavity: f64,
}

impl Scad {
    /// SCAD with a concavity above 2. The default is 3.7.
    pub fn new(concavity: f64) -> Result<Self, PenaltyError> {
        Ok(Self { concavity: checked("SCAD's concavity", "above 2", concavity, concavity > 2.0)? })
    }
}

impl Default for Scad {
    fn default() -> Self {
        Self { concavity: 3.7 }
    }
}

impl Penalty for Scad {
    fn remainder(&self, size: f64, lambda: f64) -> Remainder {
        if size <= lambda {
            return Remainder::default();
        }
        level_off(size - lambda, lambda, self.concavity - 1.0)
    }

    fn prox(&self, point: f64, lambda: f64, step: f64) -> f64 {
        let (size, flat, width) = (point.abs(), self.concavity * lambda, self.concavity - 1.0);
        let as_lasso = soft_threshold(size, step * lambda);
        let shrunk = if step >= width {
            // The middle piece is then concave, so the minimum lies in one of the other two.
            best_of(self, [as_lasso.min(lambda), size.max(flat)], size, lambda, step)
        } else if as_lasso <= lambda {
            as_lasso
        } else {
            size.min((width * size - step * flat) / (width - step))
        };
        shrunk.copysign(point)
    }

    fn is_convex(&self) -> bool {
        false
    }
}

/// Zhang's minimax concave penalty, whose slope falls linearly to zero at `concavity·λ`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Mcp {
    concavity: f64,
}

impl Mcp {
    /// MCP with a concavity above 1. The default is 3.
    pub fn new(concavity: f64) -> Result<Self, PenaltyError> {
        Ok(Self { concavity: checked("MCP's concavity", "above 1", concavity, concavity > 1.0)? })
    }
}

impl Default for Mcp {
    fn default() -> Self {
        Self { concavity: 3.0 }
    }
}

impl Penalty for Mcp {
    fn remainder(&self, size: f64, lambda: f64) -> Remainder {
        level_off(size, lambda, self.concavity)
    }

    fn prox(&self, point: f64, lambda: f64, step: f64) -> f64 {
        let size = point.abs();
        // Firm thresholding, which becomes hard once the step makes the problem concave.
        let shrunk = if step < self.concavity {
            size.min(soft_threshold(size, step * lambda) / (1.0 - step / self.concavity))
        } else if size > lambda * (step * self.concavity).sqrt() {
            size
        } else {
            0.0
        };
        shrunk.copysign(point)
    }

    fn is_convex(&self) -> bool {
        false
    }
}

/// The remainder that cancels the slope λ gradually, over a distance of `width·λ`.
fn level_off(distance: f64, lambda: f64, width: f64) -> Remainder {
    if distance < width * lambda {
        let slope = -distance / width;
        Remainder { value: 0.5 * slope * distance, slope, curvature: -1.0 / width }
    } else {
        let value = lambda * (0.5 * width * lambda - distance);
        Remainder { value, slope: -lambda, curvature: 0.0 }
    }
}
