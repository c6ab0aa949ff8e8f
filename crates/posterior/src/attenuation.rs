//! Undoing what the unknown part of the covariates does to the mean.
//!
//! Noise of variance q in η flattens a logistic curve, raises a log-linear one and leaves a line
//! alone. For any link, this finds the intercept and the stretch of the slopes with which the
//! noisy mean has the fitted one's level and trend, taking η over the rows as normal.

use glm_loss::{JointLoss, Loss};

use crate::likelihood::Likelihood;

/// A larger stretch would come from a fit that is steeper than such noisy covariates allow.
const LARGEST_STRETCH: f64 = 2.5;
const STEPS: usize = 24;

/// The correction for slopes that, as fitted, give the noise this variance.
#[derive(Debug, Clone, Copy)]
struct Knot {
    variance: f64,
    stretch: f64,
    shift: f64,
}

pub(crate) struct Attenuation(Vec<Knot>);

impl Attenuation {
    /// Tabulates the correction up to the variance `largest`, for a fitted η with the given mean
    /// and variance, which was fitted with a random effect of variance `fitted_noise`.
    pub fn new(loss: &dyn Loss, mean: f64, variance: f64, fitted_noise: f64, largest: f64) -> Self {
        /// A random effect moves the level even of exact covariates, so it needs a short table.
        const SHORTEST: f64 = 1e-3;
        let largest = if fitted_noise > 0.0 { largest.max(SHORTEST) } else { largest };
        let mut knots = Vec::new();
        if largest > 0.0 && !loss.is_least_squares() {
            let (level, trend) = smooth(loss, mean, (variance + fitted_noise).sqrt());
            let (mut total, mut centre) = (variance, mean);
            // The steps grow, because a flattened curve needs ever more noise.
            for step in 0..4 * STEPS {
                let Some(slope) = match_level(loss, level, &mut centre, total.sqrt()) else {
                    break;
                };
                let stretch = trend / slope;
                let noise = total / (stretch * stretch) - variance;
                knots.push(Knot { variance: noise, stretch, shift: centre - mean });
                if noise >= largest || stretch >= LARGEST_STRETCH {
                    break;
                }
                total +=
                    (largest + total - variance) * (1 + step) as f64 / (STEPS * STEPS) as f64 * 4.0;
            }
        }
        Self(knots)
    }

    /// Tabulates a joint loss's stretch at some increasing variances. The loss is at a fit whose
    /// covariates give `effect`, and `shape` is each row's share of the noise, with a mean of one.
    pub fn of_joint(
        loss: &dyn JointLoss,
        effect: &[f64],
        shape: &[f64],
        variances: &[f64],
    ) -> Self {
        let stretch_at = |variance: f64| {
            loss.stretch(effect, &Vec::from_iter(shape.iter().map(|share| share * variance)))
        };
        // Without noise the stretch would only undo the prior's shrinkage, which is to be kept.
        let plain = stretch_at(0.0);
        let knot = |&variance: &f64| {
            let ratio = Some(stretch_at(variance) / plain).filter(|ratio| *ratio > 0.0);
            let stretch = ratio.unwrap_or(1.0).clamp(LARGEST_STRETCH.recip(), LARGEST_STRETCH);
            Knot { variance, stretch, shift: 0.0 }
        };
        let none = Knot { variance: 0.0, stretch: 1.0, shift: 0.0 };
        Self([none].into_iter().chain(variances.iter().map(knot)).collect())
    }

    /// The greatest `bᵀVb` that true coefficients of any size could show as. It is infinite unless
    /// noise flattens the mean.
    pub fn limit(likelihood: &Likelihood, mean: f64) -> f64 {
        /// A logistic curve's limit is about 2.4.
        const SEARCHED: f64 = 8.0;
        let (Some(loss), None) = (likelihood.family(), likelihood.joint()) else {
            return f64::INFINITY;
        };
        let (variance, (held, felt_share)) = (likelihood.unit.powi(2), likelihood.felt_noise());
        let knots = Self::new(loss, mean, variance, held, SEARCHED * (variance + held)).0;
        knots
            .iter()
            .find(|knot| knot.stretch >= LARGEST_STRETCH)
            .map_or(f64::INFINITY, |knot| knot.variance / felt_share)
    }

    /// The stretch of the slopes and the shift of the intercept, at `bᵀVb` for the fitted b.
    pub fn at(&self, variance: f64) -> (f64, f64) {
        let above = self.0.partition_point(|knot| knot.variance < variance);
        match (self.0[..above].last(), self.0.get(above)) {
            (Some(low), Some(high)) => {
                let share = (variance - low.variance) / (high.variance - low.variance);
                let between = |low: f64, high: f64| low + share * (high - low);
                (between(low.stretch, high.stretch), between(low.shift, high.shift))
            }
            (Some(end), None) | (None, Some(end)) => (end.stretch, end.shift),
            (None, None) => (1.0, 0.0),
        }
    }
}

/// Moves the centre until the smoothed mean is `level`, and returns its derivative there.
fn match_level(loss: &dyn Loss, level: f64, centre: &mut f64, sd: f64) -> Option<f64> {
    const MOST_STEPS: usize = 50;
    const TOLERANCE: f64 = 1e-6;
    for _ in 0..MOST_STEPS {
        let (value, slope) = smooth(loss, *centre, sd);
        let step = (value - level) / slope;
        if step.abs() <= TOLERANCE * sd {
            return Some(slope);
        }
        *centre -= step.clamp(-sd, sd);
    }
    None
}

/// The mean response and its derivative, averaged over a normal η by the trapezoid rule.
fn smooth(loss: &dyn Loss, centre: f64, sd: f64) -> (f64, f64) {
    const SPACING: f64 = 0.25;
    const NODES: i32 = 36;
    let (mut mass, mut value, mut trend) = (0.0, 0.0, 0.0);
    for z in (-NODES..=NODES).map(|node| f64::from(node) * SPACING) {
        let (weight, mean) = (glm_loss::exp(-0.5 * z * z), loss.mean(centre + sd * z));
        mass += weight;
        value += weight * mean;
        trend += weight * mean * z;
    }
    (value / mass, trend / (mass * sd))
}

#[cfg(test)]
mod tests {
    use glm_loss::{Logistic, Poisson};

    use super::*;

    #[test]
    fn a_log_link_only_shifts_the_intercept() {
        let (stretch, shift) = Attenuation::new(&Poisson, 1.0, 0.8, 0.2, 1.0).at(0.7);
        assert!((stretch - 1.0).abs() < 1e-4 && (shift + 0.25).abs() < 1e-4, "{stretch} {shift}");
    }

    #[test]
    fn a_stretched_logistic_curve_looks_like_the_fitted_one_through_the_noise() {
        let (stretch, shift) = Attenuation::new(&Logistic, -1.0, 2.0, 0.0, 2.0).at(1.0);
        for fitted in [-2.0, -1.0, 0.0, 1.0, 2.0] {
            let (seen, _) = smooth(&Logistic, -1.0 + shift + stretch * fitted, stretch);
            assert!((seen - Logistic.mean(fitted - 1.0)).abs() < 0.01, "{seen} at {fitted}");
        }
    }
}
