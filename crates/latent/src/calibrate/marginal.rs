//! The likelihood of responses whose linear predictors are normal, with each row on its own rule.

use glm_loss::Evaluation;

use crate::algebra::dot;
use crate::dispersion::{Density, solve_dispersion};
use crate::quadrature::{FIXED_RULES, Integrals, Quadrature, RULES};

/// Each fixed rule serves while the variance of the log-likelihood over η, and 0.6 of the variance
/// of η, are below this. It is then good to about four digits, and most rows need no more.
const FIXED_LIMITS: [f64; 2] = [0.1, 0.6];
/// Up to these variances of η, each centred rule is good to about seven digits, which a line search
/// needs of them. The built-in losses change shape over a distance of about one.
const RULE_LIMITS: [f64; 4] = [0.2, 1.0, 3.0, 8.0];
/// A row is ready for this variance of η even if it has none yet, since a path may reach it in one
/// step. It matters only where the loss is steep, as for large counts.
const IMMINENT_VARIANCE: f64 = 0.01;
/// The finest rule fails beyond twice this variance of η, which only a nearly separated fit reaches.
const LARGEST_VARIANCE: f64 = 64.0;

/// Responses, with weights that sum to one.
#[derive(Clone, Copy)]
pub(super) struct Responses<'a> {
    pub density: Density<'a>,
    response: &'a [f64],
    weights: &'a [f64],
    /// The mean of the least loss.
    least: f64,
}

/// The rule that each row needs, counting the fixed ones and then the centred ones.
#[derive(Debug, Clone, Default)]
pub(super) struct Plan {
    rules: Vec<usize>,
    /// The rows of each rule but the first.
    rows: [Vec<usize>; FIXED_LIMITS.len() + RULE_LIMITS.len()],
}

impl Plan {
    /// Whether every row has a rule at least as fine as it has in `needed`.
    pub fn meets(&self, needed: &Self) -> bool {
        let has = self.rules.iter().chain(std::iter::repeat(&0));
        needed.rules.iter().zip(has).all(|(needs, has)| needs <= has)
    }
}

impl<'a> Responses<'a> {
    pub fn new(density: &Density<'a>, response: &'a [f64], weights: &'a [f64]) -> Self {
        let least = response.iter().zip(weights).map(|(&y, w)| w * density.loss.least(y)).sum();
        Self { density: *density, response, weights, least }
    }

    /// Bends variances that are too large to integrate smoothly towards twice the largest. Returns
    /// the rows that it changed, each with the derivative of the change.
    pub fn temper(&self, variances: &mut [f64]) -> Vec<(usize, f64)> {
        let Density { null_dispersion, curvature, .. } = self.density;
        let largest = LARGEST_VARIANCE * (null_dispersion / curvature).max(1.0);
        let bend = |(row, variance): (usize, &mut f64)| {
            let share = largest / *variance;
            *variance = largest * (2.0 - share);
            (row, share * share)
        };
        variances.iter_mut().enumerate().filter(|row| *row.1 > largest).map(bend).collect()
    }

    /// Gives each row a rule, whose limit it may exceed by the factor `slack`.
    pub fn plan(&self, eta: &[f64], variances: &[f64], dispersion: f64, slack: f64) -> Plan {
        let (mut plan, mut terms) = (Plan::default(), Evaluation::default());
        if self.density.loss.is_least_squares() {
            return plan;
        }
        self.density.loss.evaluate(self.response, eta, None, &mut terms);
        plan.rules.resize(eta.len(), 0);
        for row in (0..eta.len()).filter(|&row| self.weights[row] > 0.0) {
            let (slope, variance) = (terms.slope[row] / dispersion, variances[row] / slack);
            let steepness = slope * slope + 2.0 * terms.curvature[row] / dispersion;
            let change = variance.max(IMMINENT_VARIANCE) * steepness.max(FIXED_LIMITS[1]);
            let mut rule = FIXED_LIMITS.partition_point(|&limit| limit < change);
            if rule == FIXED_LIMITS.len() {
                rule += RULE_LIMITS.partition_point(|&limit| limit < variance);
            }
            if rule > 0 {
                plan.rules[row] = rule;
                plan.rows[rule - 1].push(row);
            }
        }
        plan
    }

    pub fn integrate(
        &self,
        eta: &[f64],
        variances: &[f64],
        dispersion: f64,
        plan: &Plan,
    ) -> Integrals {
        let with =
            |rule, centred| Quadrature { loss: self.density.loss, dispersion, rule, centred };
        let mut integrals = with(&FIXED_RULES[0], false).integrate(self.response, eta, variances);
        let centred = RULES.iter().map(|rule| with(rule, true));
        for (rows, finer) in
            plan.rows.iter().zip([with(&FIXED_RULES[1], false)].into_iter().chain(centred))
        {
            let [y, eta, variances] = [self.response, eta, variances]
                .map(|all| Vec::from_iter(rows.iter().map(|&row| all[row])));
            integrals.set(rows, &finer.integrate(&y, &eta, &variances));
        }
        integrals
    }

    /// Each value times its row's weight and `factor`. A row without weight may be so far out that
    /// its value is not finite.
    pub fn weigh(&self, mut values: Vec<f64>, factor: f64) -> Vec<f64> {
        for (value, &weight) in values.iter_mut().zip(self.weights) {
            *value = if weight > 0.0 { *value * weight * factor } else { 0.0 };
        }
        values
    }

    /// The most likely dispersion, but no less than a small share of what the unknown predictors
    /// add to it: as a path saturates it would fall to zero, and give a few rows all the weight.
    pub fn dispersion(&self, eta: &[f64], variances: &[f64], start: f64) -> f64 {
        const LEAST_SHARE: f64 = 0.05;
        const TOLERANCE: f64 = 2e-3;
        let floor = (LEAST_SHARE * self.added_dispersion(variances))
            .max(f64::EPSILON * self.density.null_dispersion);
        solve_dispersion(start, floor, TOLERANCE, |dispersion| {
            let plan = self.plan(eta, variances, dispersion, 1.0);
            let losses = self.weigh(self.integrate(eta, variances, dispersion, &plan).loss, 1.0);
            let excess = (losses.iter().sum::<f64>() - self.least).max(f64::MIN_POSITIVE);
            (excess / self.density.normaliser(dispersion).excess).ln()
        })
    }

    pub fn added_dispersion(&self, variances: &[f64]) -> f64 {
        self.density.curvature * dot(variances, self.weights)
    }

    pub fn deviance(&self, eta: &[f64], variances: &[f64]) -> f64 {
        let density = &self.density;
        let value = |dispersion: f64| {
            let plan = self.plan(eta, variances, dispersion, 1.0);
            let values = self.integrate(eta, variances, dispersion, &plan).value;
            dot(&values, self.weights) - self.least / dispersion
        };
        if !density.loss.has_dispersion() || self.added_dispersion(variances) == 0.0 {
            return 2.0 * value(1.0);
        }
        let dispersion = self.dispersion(eta, variances, density.null_dispersion);
        density.deviance_of(value(dispersion) + density.normaliser(dispersion).ln_mass, dispersion)
    }
}
