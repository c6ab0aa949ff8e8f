//! A loss as a density: its dispersion, and the model with no predictors.

use std::f64::consts::TAU;

use glm_loss::{Evaluation, Loss, Terms};
use optim::Rows;

use crate::Result;
use crate::algebra::dot;
use crate::model::Outcome;

/// The density `exp(−(loss − least)/φ) / c(φ)`, up to a factor that depends on the response alone.
///
/// `c(φ)` is the integral of the numerator over η, at the mean response. That is exact if the loss
/// depends only on a residual on the scale of η, as the Gaussian and Gamma losses do. Otherwise it
/// agrees with the saddlepoint approximation as φ falls.
#[derive(Clone, Copy)]
pub struct Density<'a> {
    /// The negative log-likelihood, times the dispersion.
    pub loss: &'a dyn Loss,
    typical: f64,
    /// Where the loss of the typical response is least.
    mode: f64,
    /// The loss's curvature there, or one if it has no dispersion.
    pub curvature: f64,
    /// The intercept of the model with no predictors.
    pub null_intercept: f64,
    /// That model's dispersion.
    pub null_dispersion: f64,
}

/// What a dispersion φ makes of a [`Density`].
#[derive(Debug, Clone, Copy, Default)]
pub struct Normaliser {
    /// `ln c(φ)`.
    pub ln_mass: f64,
    /// The mean of `loss − least`.
    pub excess: f64,
}

impl<'a> Density<'a> {
    /// The density for these rows, which it checks.
    pub fn of(loss: &'a dyn Loss, rows: Rows) -> Result<Self> {
        Ok(Self::new(loss, &Outcome::new(rows, vec![1.0; rows.response.len()], loss)?))
    }

    pub(crate) fn new(loss: &'a dyn Loss, outcome: &Outcome) -> Self {
        let total: f64 = outcome.answer_weights.iter().sum();
        let mut terms = Evaluation::default();
        let null_intercept = minimise(|intercept| {
            let eta = Vec::from_iter(outcome.offset.iter().map(|offset| offset + intercept));
            loss.evaluate(&outcome.response, &eta, None, &mut terms);
            let mean = |values: &[f64]| dot(values, &outcome.answer_weights) / total;
            let Evaluation { value, slope, curvature } = &terms;
            Terms { value: mean(value), slope: mean(slope), curvature: mean(curvature) }
        });
        let mut this = Self {
            loss,
            typical: 0.0,
            mode: 0.0,
            curvature: 1.0,
            null_intercept,
            null_dispersion: 1.0,
        };
        if loss.has_dispersion() {
            this.typical = outcome.mean_of(|row| outcome.response[row]);
            this.mode = minimise(|eta| loss.at(this.typical, eta));
            this.curvature = loss.at(this.typical, this.mode).curvature.max(f64::MIN_POSITIVE);
            let excess = outcome.mean_of(|row| {
                let y = outcome.response[row];
                loss.at(y, outcome.offset[row] + null_intercept).value - loss.least(y)
            });
            this.null_dispersion = if excess > 0.0 { 2.0 * excess } else { 1.0 };
        }
        this
    }

    /// Zeros, if the loss has no dispersion.
    pub fn normaliser(&self, dispersion: f64) -> Normaliser {
        /// The trapezoid rule's step and reach in t, where η is sinh t widths from the mode.
        const STEP: f64 = 1.0 / 16.0;
        const REACH: i32 = 128;
        if !self.loss.has_dispersion() {
            return Normaliser::default();
        }
        if self.loss.is_least_squares() {
            return Normaliser { ln_mass: 0.5 * (TAU * dispersion).ln(), excess: 0.5 * dispersion };
        }
        let (width, least) = ((dispersion / self.curvature).sqrt(), self.loss.least(self.typical));
        let lowest = self.loss.at(self.typical, self.mode).value;
        let (mut mass, mut excess) = (0.0, 0.0);
        for t in (-REACH..=REACH).map(|step| f64::from(step) * STEP) {
            let value = self.loss.at(self.typical, self.mode + width * t.sinh()).value;
            let term = ((lowest - value) / dispersion).exp() * t.cosh();
            if term > 0.0 {
                mass += term;
                excess += term * (value - least);
            }
        }
        let ln_mass = (mass * width * STEP).ln() - (lowest - least) / dispersion;
        Normaliser { ln_mass, excess: excess / mass }
    }

    /// The mean deviance that complete rows would have if their mean negative log-likelihood, at
    /// its best dispersion, were `value`.
    pub fn deviance_of(&self, value: f64, near: f64) -> f64 {
        let entropy = |dispersion: f64| {
            let Normaliser { ln_mass, excess } = self.normaliser(dispersion);
            ln_mass + excess / dispersion
        };
        let dispersion = solve_dispersion(near, 0.0, 1e-10, |phi| 2.0 * (value - entropy(phi)));
        2.0 * self.normaliser(dispersion).excess
    }
}

/// The dispersion, at least `floor`, at which `step` is zero. That is a step in its logarithm which
/// points at the root, and which secants lengthen.
pub(crate) fn solve_dispersion(
    start: f64,
    floor: f64,
    tolerance: f64,
    mut step: impl FnMut(f64) -> f64,
) -> f64 {
    const LONGEST: f64 = 2.0;
    const STEP_LIMIT: usize = 40;
    let (mut at, mut before) = (start.max(floor).ln(), None);
    for _ in 0..STEP_LIMIT {
        let plain = step(at.exp());
        let stretch = before.map_or(1.0, |(then, was): (f64, f64)| (at - then) / (was - plain));
        let stretched = if stretch > 0.0 {
            stretch * plain
        } else {
            LONGEST * plain.signum() * f64::from(plain != 0.0)
        };
        let next = (at + stretched.clamp(-LONGEST, LONGEST)).max(floor.ln());
        if !next.is_finite() || (next - at).abs() < tolerance {
            return if next.is_finite() { next } else { at }.exp();
        }
        (before, at) = (Some((at, plain)), next);
    }
    at.exp()
}

/// Newton's method with step halving, on a convex function of one variable.
fn minimise(mut terms: impl FnMut(f64) -> Terms) -> f64 {
    const STEP_LIMIT: usize = 100;
    let (mut at, mut here) = (0.0, terms(0.0));
    for _ in 0..STEP_LIMIT {
        let step = -here.slope / here.curvature.max(1e-12 * here.slope.abs().min(1.0));
        if !step.is_finite() || step.abs() <= 1e-7 * f64::abs(at).clamp(1e-150, 1.0) {
            break;
        }
        let halved = std::iter::successors(Some(step), |step| Some(0.5 * step)).take(STEP_LIMIT);
        let mut tried = halved.map(|step| (at + step, terms(at + step)));
        match tried.find(|(_, there)| there.value <= here.value) {
            Some((next, there)) if there.value < here.value => (at, here) = (next, there),
            _ => break,
        }
    }
    at
}
