//! The integrated likelihood, as a function of the coefficients alone.

use optim::{Objective, Sample, Shape, Stop};

use super::Judged;
use super::residual::Residual;
use crate::dispersion::Density;

/// The dispersion is estimated again once it is out by this share of the scale.
const STALE: f64 = 0.02;
/// How often that may happen at one level.
const UPDATE_LIMIT: usize = 5;

/// The mean negative log-likelihood of the responses, with each row's unknown predictors
/// integrated out. Without blanks or error it is the mean loss, as in [`optim::Glm`].
///
/// It need not be convex, so a path's certificate shows a stationary point. If the loss has a
/// dispersion, that and the scale by which the function is multiplied, to keep λ in the units of
/// the loss, are re-estimated along the path. They are each point's `nuisance`.
pub struct Integrated<'a> {
    sample: &'a Sample<'a>,
    residual: &'a Residual<'a>,
    judged: Judged<'a>,
    unit: f64,
    dispersion: f64,
    scale: f64,
    rule: usize,
    updates: usize,
    /// The non-zero coefficients, in the design's units.
    terms: Vec<(usize, f64)>,
    eta: Vec<f64>,
    variances: Vec<f64>,
    rows: Derivatives,
    frozen: Derivatives,
    /// What the variances add to the gradient, and the columns where they may.
    pulls: Vec<f64>,
    pulled: Vec<usize>,
    curvature: f64,
}

/// Each row's weighted derivatives.
#[derive(Debug, Clone, Default)]
struct Derivatives {
    /// The first and second in the mean of η.
    slope: Vec<f64>,
    curvature: Vec<f64>,
    /// Twice the first in its variance.
    spread: Vec<f64>,
}

impl<'a> Integrated<'a> {
    pub(super) fn new(sample: &'a Sample, residual: &'a Residual, density: Density<'a>) -> Self {
        let rows = sample.design().rows();
        let mut this = Self {
            sample,
            residual,
            judged: Judged::new(&density, sample.response(), sample.weights()),
            unit: if density.loss.is_least_squares() { sample.response_scale() } else { 1.0 },
            dispersion: density.null_dispersion,
            scale: density.null_dispersion,
            rule: 0,
            updates: 0,
            terms: Vec::new(),
            eta: vec![0.0; rows],
            variances: vec![0.0; rows],
            rows: Derivatives::default(),
            frozen: Derivatives::default(),
            pulls: vec![0.0; sample.design().covariates() + 1],
            pulled: Vec::new(),
            curvature: 0.0,
        };
        this.move_to(&[], &[]);
        this.freeze_hessian();
        this
    }

    fn evaluate(&mut self) -> f64 {
        let integrals =
            self.judged.integrate(&self.eta, &self.variances, self.dispersion, self.rule);
        let (weights, scale) = (self.sample.weights(), self.scale);
        // A held-out row may be so far out that its terms are not finite.
        let weigh = |of_row: &dyn Fn(usize) -> f64| -> Vec<f64> {
            let rows = weights.iter().enumerate();
            rows.map(|(row, &w)| if w > 0.0 { scale * w * of_row(row) } else { 0.0 }).collect()
        };
        self.rows = Derivatives {
            slope: weigh(&|row| -integrals.first[row]),
            curvature: weigh(&|row| integrals.curvature(row)),
            spread: weigh(&|row| -integrals.second[row]),
        };
        self.curvature = self.rows.curvature.iter().sum();
        self.pulled.drain(..).for_each(|column| self.pulls[column] = 0.0);
        for (column, pull) in self.residual.weighted_shift(&self.terms, &self.rows.spread) {
            self.pulls[column] = pull * self.sample.inverse_scale(column);
            self.pulled.push(column);
        }
        weigh(&|row| integrals.value[row]).iter().sum()
    }

    /// Brings the rule and the dispersion up to date. If either was stale, returns the new value.
    fn refresh(&mut self) -> Option<f64> {
        let density = self.judged.density;
        let needed = self.judged.rule(&self.variances);
        let mut stale = needed > self.rule && !density.loss.is_least_squares();
        self.rule = self.rule.max(needed);
        let added = self.judged.added_dispersion(&self.variances);
        if density.loss.has_dispersion() && added > 0.0 {
            let dispersion = self.judged.dispersion(&self.eta, &self.variances, self.dispersion);
            let scale = dispersion + added;
            let change = (dispersion - self.dispersion).abs().max((scale - self.scale).abs());
            if self.updates == 0 || change > STALE * self.scale {
                (self.dispersion, self.scale, stale) = (dispersion, scale, true);
            }
        }
        self.updates += 1;
        stale.then(|| self.evaluate())
    }
}

impl Objective for Integrated<'_> {
    fn dimension(&self) -> usize {
        self.pulls.len()
    }

    /// Newton steps suit it: they use the convex part of its Hessian, and check their descent.
    fn shape(&self) -> Shape {
        Shape::Convex
    }

    fn unit(&self) -> f64 {
        self.unit
    }

    fn cost_per_column(&self) -> usize {
        self.eta.len()
    }

    fn move_to(&mut self, columns: &[usize], beta: &[f64]) -> f64 {
        self.sample.predict(columns, beta, &mut self.eta);
        self.terms = self.sample.unscale(columns, beta).terms;
        self.variances = self.residual.row_variances(&self.terms, self.eta.len());
        self.evaluate()
    }

    fn gradient(&self, columns: &[usize], out: &mut [f64]) {
        self.sample.correlate(columns, &[&self.rows.slope], out);
        out.iter_mut().zip(columns).for_each(|(out, &column)| *out += self.pulls[column]);
    }

    fn suspects(&self, level: f64, weights: &[f64]) -> Vec<usize> {
        let mut suspects = self.sample.suspects(&self.rows.slope, level, weights);
        suspects.extend(self.pulled.iter().filter(|&&column| weights[column].is_finite()));
        suspects.sort_unstable();
        suspects.dedup();
        suspects
    }

    fn curvature(&self) -> f64 {
        self.curvature
    }

    fn has_flat_rows(&self) -> bool {
        let mut rows = self.rows.curvature.iter().zip(self.sample.weights());
        rows.any(|(curvature, weight)| *curvature < 0.01 * weight * self.curvature)
    }

    fn update_nuisance(&mut self, _tolerance: f64, _spent: f64) -> Result<Option<f64>, Stop> {
        Ok(if self.updates <= UPDATE_LIMIT { self.refresh() } else { None })
    }

    fn predict_nuisance(&mut self, _ahead: f64) -> Option<f64> {
        self.updates = 0;
        self.refresh()
    }

    fn nuisance(&self) -> Vec<f64> {
        let has_dispersion = self.judged.density.loss.has_dispersion();
        if has_dispersion { vec![self.dispersion, self.scale] } else { Vec::new() }
    }

    fn freeze_hessian(&mut self) {
        self.frozen.clone_from(&self.rows);
    }

    fn hessian(&self, left: &[usize], right: &[usize], out: &mut [f64]) {
        let weighted = |&column: &usize| {
            let mut values = self.sample.column(column);
            values.iter_mut().zip(&self.frozen.curvature).for_each(|(value, h)| *value *= h);
            values
        };
        let vectors = Vec::from_iter(right.iter().map(weighted));
        self.sample.correlate(left, &Vec::from_iter(vectors.iter().map(Vec::as_slice)), out);
        let diagonal = self.residual.weighted_diagonal(right, &self.frozen.spread);
        for (k, (&column, added)) in right.iter().zip(diagonal).enumerate() {
            if let Some(i) = left.iter().rposition(|&other| other == column) {
                out[i * right.len() + k] +=
                    added.max(0.0) * self.sample.inverse_scale(column).powi(2);
            }
        }
    }
}
