//! Cox's likelihood as a function of η alone, with the baseline hazard at its best.
//!
//! Breslow's estimate alternates with each row's posterior mean of exp(η). That would take a
//! quadrature for each of many slow steps. So between quadratures the mean is taken to fall with the
//! hazard as a gamma frailty's does, at the rate that the last one found.

use glm_loss::exp;

use crate::algebra::dot;
use crate::hazard::{Baseline, Steps};
use crate::quadrature::Integrals;

/// The share of the expected events that may still be on the wrong rows. It bounds the gradient's error.
const TOLERANCE: f64 = 1e-7;
/// The gamma frailties are followed until they move by this share of their first move. They
/// resemble the true ones no better.
const FOLLOWED: f64 = 1e-2;
const STEP_LIMIT: usize = 50;
/// A logarithm of relative risk that is nothing, but whose reciprocal is far from overflow.
const NEGLIGIBLE: f64 = -300.0;
/// Fewer expected events than this are lost in the rounding of an event's 1.
const FEWEST_EVENTS: f64 = 1e-10;

/// A row's posterior mean of exp(η) over the exponential of its mean η.
#[derive(Debug, Clone, Copy)]
struct Frailty {
    mean: f64,
    /// Its reciprocal is about `level + slope·m`, where m events are expected at the mean η.
    level: f64,
    slope: f64,
}

/// The baseline hazard at the last η, from which that at the next is sought.
pub(super) struct Profile<'a> {
    steps: &'a Steps<'a>,
    weights: &'a [f64],
    response: &'a [f64],
    frailties: Vec<Frailty>,
    baseline: Baseline,
    /// The η of each row's Poisson likelihood.
    pub eta: Vec<f64>,
}

/// The part of the Hessian in η that the baseline hazard absorbs.
pub(super) struct Absorbed<'a> {
    steps: &'a Steps<'a>,
    weights: &'a [f64],
    risks: Vec<f64>,
    /// Each step's height over the weighted sum of those risks.
    shares: Vec<f64>,
}

impl<'a> Profile<'a> {
    /// The `weights` are those that made the steps, and sum to one.
    pub fn new(steps: &'a Steps, response: &'a [f64], weights: &'a [f64]) -> Self {
        let frailties = vec![Frailty { mean: 1.0, level: 1.0, slope: 0.0 }; weights.len()];
        Self { steps, weights, response, frailties, baseline: Baseline::default(), eta: Vec::new() }
    }

    /// The rows' integrals at the best baseline hazard, given `integrate` for Poisson counts. The
    /// weighted sum of their values is half the deviance.
    pub fn integrate(&mut self, eta: &[f64], integrate: impl Fn(&[f64]) -> Integrals) -> Integrals {
        let shift = self.greatest(eta);
        let relative =
            Vec::from_iter(eta.iter().map(|eta| exp((eta - shift).clamp(NEGLIGIBLE, 0.0))));
        let mut integrals = Integrals::default();
        for _ in 0..STEP_LIMIT {
            self.baseline = self.steps.baseline(self.heights(&relative));
            self.eta =
                eta.iter().zip(&self.baseline.offsets).map(|(eta, ln)| eta - shift + ln).collect();
            integrals = integrate(&self.eta);
            if !self.learn(&relative, &integrals).gt(&TOLERANCE) {
                break;
            }
        }
        for ((value, rest), event) in
            integrals.value.iter_mut().zip(&self.baseline.rest).zip(self.response)
        {
            // The Poisson loss of one event is at least 1.
            *value -= rest + event + self.steps.saturated;
        }
        integrals
    }

    fn greatest(&self, eta: &[f64]) -> f64 {
        let counted = eta.iter().zip(self.weights).filter(|row| *row.1 > 0.0);
        counted.fold(f64::NEG_INFINITY, |top, row| top.max(*row.0))
    }

    /// The steps' heights under the gamma frailties, whose means are left as those that gave them.
    fn heights(&mut self, relative: &[f64]) -> Vec<f64> {
        let (events, mut enough) = (self.steps.weights.iter().sum::<f64>(), None);
        let mut steps_left = STEP_LIMIT;
        loop {
            let rows = relative.iter().zip(&self.frailties);
            let risks = Vec::from_iter(rows.map(|(risk, frailty)| risk * frailty.mean));
            let heights = self.steps.heights(&risks);
            let (mut means, mut moved) = (self.steps.cumulate(&heights), 0.0);
            for (row, (mean, frailty)) in means.iter_mut().zip(&self.frailties).enumerate() {
                let at_mean = *mean * relative[row];
                *mean = (frailty.level + frailty.slope * at_mean).recip();
                moved += self.weights[row] * at_mean * (*mean - frailty.mean).abs();
            }
            let enough = *enough.get_or_insert((FOLLOWED * moved).max(0.1 * TOLERANCE * events));
            if !moved.gt(&enough) || steps_left == 0 {
                return heights;
            }
            self.frailties.iter_mut().zip(means).for_each(|(frailty, mean)| frailty.mean = mean);
            steps_left -= 1;
        }
    }

    /// Fits the frailties to a quadrature. Returns the share of the events that they had misplaced.
    fn learn(&mut self, relative: &[f64], integrals: &Integrals) -> f64 {
        /// A frailty that would fall faster than this is the quadrature's error.
        const LEAST_KEPT: f64 = 0.01;
        let mut misplaced = 0.0;
        for row in (0..relative.len()).filter(|&row| self.weights[row] > 0.0) {
            let at_mean = self.baseline.cumulative[row] * relative[row];
            let (expected, frailty) =
                (self.response[row] - integrals.first[row], &mut self.frailties[row]);
            let mean = expected / at_mean;
            if expected > FEWEST_EVENTS && mean.is_normal() {
                misplaced += self.weights[row] * (expected - at_mean * frailty.mean).abs();
                let kept = (integrals.curvature(row) / expected).clamp(LEAST_KEPT, 1.0);
                *frailty = Frailty { mean, level: kept / mean, slope: (1.0 - kept) / expected };
            }
        }
        misplaced / dot(self.weights, self.response)
    }

    /// At the last integration, whose weighted `curvatures` these are. It is that of a partial
    /// likelihood with the same curvatures, so what it leaves of the Hessian is never negative.
    pub fn absorbed(&self, curvatures: &[f64]) -> Absorbed<'a> {
        let unweighted = |(curvature, &weight): (&f64, &f64)| {
            if weight > 0.0 { curvature / weight } else { 0.0 }
        };
        let risks = self.baseline.per_unit(curvatures.iter().zip(self.weights).map(unweighted));
        let share = |(total, height): (f64, &f64)| if total > 0.0 { height / total } else { 0.0 };
        let shares = self.steps.at_risk(&risks).into_iter().zip(&self.baseline.heights).map(share);
        Absorbed { steps: self.steps, weights: self.weights, shares: shares.collect(), risks }
    }
}

impl Absorbed<'_> {
    pub fn times(&self, vector: &[f64]) -> Vec<f64> {
        let product = |a: &[f64], b: &[f64]| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a * b));
        let means = product(&self.steps.at_risk(&product(&self.risks, vector)), &self.shares);
        product(&product(&self.steps.cumulate(&means), &self.risks), self.weights)
    }
}
