//! A block-diagonal guess at the information, which scales the search's steps.

use super::hazard::Hazard;
use super::layout::Layout;
use super::likelihood::{Likelihood, PRIOR_ROWS, Point};
use crate::algebra::Cholesky;

/// Added to the coefficients' diagonal, relatively, so that collinear predictors can be named at
/// the end instead of failing at the start.
const DAMPING: f64 = 1e-10;
/// A predictor with less than this share of its information to itself is collinear with others.
const COLLINEAR: f64 = 1e-7;

/// Each equation's information as if its covariates were known, times the share of rows in which
/// its column is read. With the shares at one, a step is that of the EM algorithm.
pub(crate) struct Information<'a> {
    layout: &'a Layout,
    coefficients: Cholesky,
    diagonal: Vec<f64>,
    logistic: Vec<Cholesky>,
    /// Its leading blocks serve every linear equation.
    pub products: Cholesky,
    components: Vec<Cholesky>,
    /// What each parameter is multiplied by after its block's solve.
    scales: Vec<f64>,
    hazard: Option<Hazard>,
}

impl<'a> Information<'a> {
    /// The point must have its curvatures.
    pub fn new(likelihood: &Likelihood<'a>, point: &Point) -> Option<Self> {
        let (layout, sums) = (likelihood.layout, &point.sums);
        let curvature = |a: usize, b: usize| sums.curvatures[0][(a.max(b), a.min(b))];
        let entry = |i: usize, k: usize| {
            let (a, b) = (layout.terms[i], layout.terms[k]);
            let (of_a, of_b) = (layout.constant_part(a), layout.constant_part(b));
            curvature(a, b)
                + of_a * curvature(0, b)
                + of_b * (curvature(a, 0) + of_a * curvature(0, 0))
                + if i == k && a != 0 { likelihood.ridge } else { 0.0 }
                - point.hazard.as_ref().map_or(0.0, |hazard| hazard.absorbed[(i, k)])
        };
        let diagonal =
            Vec::from_iter((0..layout.terms.len()).map(|i| entry(i, i).max(curvature(0, 0))));
        let damped = |i: usize, k: usize| entry(i, k) + f64::from(i == k) * DAMPING * diagonal[i];
        let coefficients = Cholesky::new(layout.terms.len(), damped).ok()?;

        let mut scales = vec![1.0; layout.parameters];
        let with_prior = |matrix: &faer::Mat<f64>, share: f64| {
            let entry = |i, k| share * matrix[(i, k)] + f64::from(i == k) * PRIOR_ROWS;
            Cholesky::new(matrix.nrows(), entry).ok()
        };
        let logistic = layout.logistic.iter().map(|equation| equation.slot);
        let slots = logistic.chain(layout.mixture.iter().map(|component| component.linear.slot));
        let logistic = slots
            .zip(&sums.curvatures[1..])
            .map(|(slot, matrix)| with_prior(matrix, layout.slots[slot].share));
        for (equation, component) in layout.all_linear() {
            let (range, share) = (equation.coefficients.clone(), layout.slots[equation.slot].share);
            scales[range.clone()].fill(point.parameters[range.end].exp() / share);
            scales[range.end] = 2.0 / (share * sums.products_of(component)[(0, 0)] + PRIOR_ROWS);
        }
        if let Some(at) = layout.dispersion {
            scales[at] = 2.0 / sums.answers;
        }
        for (&(_, at), &(_, freedom)) in layout.replicated.iter().zip(&sums.replicates) {
            scales[at] = 2.0 / freedom.max(1.0);
        }
        let diagonals = point.hazard.iter().flat_map(|hazard| &hazard.diagonal);
        layout.hazard.clone().zip(diagonals).for_each(|(at, own)| scales[at] = own.recip());
        Some(Self {
            hazard: point.hazard.clone(),
            layout,
            coefficients,
            diagonal,
            logistic: logistic.collect::<Option<_>>()?,
            products: with_prior(&sums.products, 1.0)?,
            components: sums
                .components
                .iter()
                .map(|own| with_prior(own, 1.0))
                .collect::<Option<_>>()?,
            scales,
        })
    }

    /// The inverse times `vector`.
    pub fn solve(&self, vector: &[f64]) -> Vec<f64> {
        let mut out = Vec::from_iter(vector.iter().zip(&self.scales).map(|(v, scale)| v * scale));
        let (terms, steps) = (0..self.layout.terms.len(), self.layout.hazard.clone());
        if let Some(hazard) = &self.hazard {
            hazard.eliminate(&vector[steps.clone()], &mut out[terms.clone()]);
        }
        self.coefficients.solve(&mut out[terms.clone()]);
        if let Some(hazard) = &self.hazard {
            let (before, after) = out.split_at_mut(steps.start);
            hazard.follow(&before[terms], after);
        }
        for (equation, factor) in
            self.layout.logistic.iter().chain(self.layout.gates()).zip(&self.logistic)
        {
            factor.solve(&mut out[equation.coefficients.clone()]);
        }
        for (equation, component) in self.layout.all_linear() {
            let products = component.map_or(&self.products, |k| &self.components[k]);
            products.solve(&mut out[equation.coefficients.clone()]);
        }
        out
    }

    /// The first coefficient about which the earlier ones leave no information.
    pub fn first_collinear(&self) -> Option<usize> {
        (0..self.diagonal.len())
            .find(|&i| self.coefficients.pivot(i) < COLLINEAR * self.diagonal[i])
    }

    /// Each coefficient's variance, if everything else were known.
    pub fn variances(&self) -> Vec<f64> {
        self.coefficients.inverse().into_iter().step_by(self.diagonal.len() + 1).collect()
    }
}
