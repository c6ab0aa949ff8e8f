//! The likelihood where each row's η is known only up to normal noise.
//!
//! Given the baseline hazard H, a row's likelihood is the mean of `exp(δ·η − H·exp(η))` over the
//! noise in its η. H alternates with each row's posterior mean of exp(η). The factor that
//! undoes the flattening of a fit to expected covariates is the root of the profile's derivative.

use glm_loss::{JointLoss, exp};

use super::PartialLikelihood;
use crate::kernels::vectorised;

/// The factor is kept within this multiple of one. Beyond it, the fit is steeper than covariates
/// with so much noise allow.
const LARGEST: f64 = 2.5;
/// The trapezoid rule on a normal density, out to six standard deviations. Its error is near
/// exp(−π²/(SPACING·σ)), which is 10⁻⁴ where the noise in η has a σ of 2.
const NODES: usize = 24;
const SPACING: f64 = 0.5;
/// Far below any sampling error in the factor.
const TOLERANCE: f64 = 1e-4;
const MOST_STEPS: usize = 100;

struct Profile<'a> {
    likelihood: PartialLikelihood<'a>,
    /// Each row's η at a factor of one.
    eta: &'a [f64],
    effect: &'a [f64],
    noise: &'a [f64],
    /// The logarithm of each row's posterior mean of exp(noise).
    frailties: Vec<f64>,
}

impl<'a> Profile<'a> {
    fn new(likelihood: &'a PartialLikelihood, effect: &'a [f64], noise: &'a [f64]) -> Self {
        let (eta, frailties) = (&likelihood.eta, vec![0.0; effect.len()]);
        Self { likelihood: likelihood.clone(), eta, effect, noise, frailties }
    }

    /// The derivative of the log-likelihood in the factor, with the baseline at its best.
    fn derivative(&mut self, factor: f64) -> f64 {
        let mut derivative = 0.0;
        for _ in 0..MOST_STEPS {
            let rows = self.eta.iter().zip(self.effect).zip(&self.frailties);
            let eta = rows.map(|((eta, effect), frailty)| eta + (factor - 1.0) * effect + frailty);
            self.likelihood.move_to(&Vec::from_iter(eta));
            let change;
            (derivative, change) = vectorised(
                #[inline(always)]
                || self.update_frailties(factor),
            );
            if change < 0.1 * TOLERANCE {
                break;
            }
        }
        derivative
    }

    /// Returns the derivative under the current baseline, and the mean change in the frailties.
    #[inline(always)]
    fn update_frailties(&mut self, factor: f64) -> (f64, f64) {
        let nodes: [f64; NODES] =
            std::array::from_fn(|k| SPACING * (k as f64 - 0.5 * (NODES - 1) as f64));
        let (events, mut derivative, mut change) = (&self.likelihood.events, 0.0, 0.0);
        for (row, &weight) in events.row_weights.iter().enumerate().filter(|row| *row.1 > 0.0) {
            let (event, sd) = (events.event_weights[row] / weight, self.noise[row].max(0.0).sqrt());
            let hazard = self.likelihood.expected[row] / weight * exp(-self.frailties[row]);
            let (mut risks, mut densities) = ([0.0; NODES], [0.0; NODES]);
            for k in 0..NODES {
                let noise = factor * sd * nodes[k];
                risks[k] = exp(noise);
                densities[k] = exp(event * noise - hazard * risks[k] - 0.5 * nodes[k] * nodes[k]);
            }
            let (mut total, mut risk, mut slope) = (0.0, 0.0, 0.0);
            for k in 0..NODES {
                total += densities[k];
                risk += densities[k] * risks[k];
                slope +=
                    densities[k] * (event - hazard * risks[k]) * (self.effect[row] + sd * nodes[k]);
            }
            let frailty = (risk / total).ln();
            derivative += weight * slope / total;
            change += weight * (frailty - self.frailties[row]).abs();
            self.frailties[row] = frailty;
        }
        (derivative, change)
    }
}

impl PartialLikelihood<'_> {
    /// Takes the current point as the mean of each row's true η, which has the variance `noise`,
    /// and moves to the logarithm of the mean of exp(η) given the row's follow-up. The baseline
    /// hazard there is that of a row whose true η is zero.
    pub fn allow_for_noise(&mut self, noise: &[f64]) {
        let mut profile = Profile::new(self, &self.eta, noise);
        profile.derivative(1.0);
        let eta = profile.likelihood.eta;
        self.move_to(&eta);
    }
}

pub(super) fn stretch(likelihood: &PartialLikelihood, effect: &[f64], noise: &[f64]) -> f64 {
    /// The ratio between the factors that are tried until two enclose the root.
    const STRIDE: f64 = 1.2;
    /// Estimating a baseline from m rows weakens the factor by about 10/m times the noise's
    /// variance, and ignoring the noise by about 0.4 times. Below this m, the second is the better.
    const LEAST_STRATUM: usize = 25;
    let (sets, none) = (likelihood.sets, vec![0.0; noise.len()]);
    let subjects: f64 = (0..sets.rows()).map(|row| sets.frequency(row)).sum();
    let are_small = subjects < (LEAST_STRATUM * sets.strata().len()) as f64;
    let mut profile = Profile::new(likelihood, effect, if are_small { &none } else { noise });
    let (mut factor, mut derivative) = (1.0, profile.derivative(1.0));
    // The last point on the other side of the root.
    let mut across: Option<(f64, f64)> = None;
    for _ in 0..MOST_STEPS {
        if !derivative.is_normal() {
            break;
        }
        let next = match across {
            Some((other, there)) => factor + (other - factor) * derivative / (derivative - there),
            None => (factor * STRIDE.powf(derivative.signum())).clamp(1.0 / LARGEST, LARGEST),
        };
        if (next - factor).abs() < TOLERANCE {
            return next;
        }
        let there = profile.derivative(next);
        // The Illinois rule: an end that stays has its value halved.
        across = match there * derivative < 0.0 {
            true => Some((factor, derivative)),
            false => across.map(|(other, there)| (other, 0.5 * there)),
        };
        (factor, derivative) = (next, there);
    }
    factor
}
