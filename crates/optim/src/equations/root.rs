//! A root of estimating equations, and its covariance.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};

use super::system::{Partials, State, System};
use super::{Equations, cross, times};
use crate::Coefficients;
use crate::kernels::{self, dot, product};

/// A stable root of some [`Equations`].
pub struct Root<'a> {
    pub(super) system: System<'a>,
    pub(super) state: State,
    pub(super) inverse: Mat<f64>,
    pub(super) partials: Partials,
}

impl Root<'_> {
    /// Whether the rows determine every direction well enough that rounding cannot have ended
    /// Newton's method, as it can once separated rows add nothing to the sums.
    pub(super) fn is_well_conditioned(&self) -> bool {
        const MOST_INFLATION: f64 = 1e8;
        let curvature = kernels::sum(&self.state.factors.covariate_slope);
        (0..self.beta().len()).all(|k| self.inverse[(k, k)].abs() * curvature < MOST_INFLATION)
    }

    /// The standardised coefficients.
    pub fn beta(&self) -> &[f64] {
        &self.state.beta
    }

    /// The coefficients in the design's units.
    pub fn coefficients(&self) -> Coefficients {
        self.system.equations.sample.unscale(&self.system.equations.columns, self.beta())
    }

    /// The linear predictor.
    pub fn eta(&self) -> &[f64] {
        &self.state.eta
    }

    /// The inverse of the equations' derivative. For a likelihood it is n times the covariance.
    pub fn inverse_jacobian(&self) -> &Mat<f64> {
        &self.inverse
    }

    /// For each equation, every row's term in it.
    pub fn contributions(&self) -> Vec<Vec<f64>> {
        self.system.contributions(&self.state)
    }

    /// How the equations change when the element of `Σᵢβ` at `position` rises by `change[i]`, in
    /// the design's units. This carries the uncertainty of an estimated Σ into the sandwich.
    ///
    /// # Panics
    /// If the root was found without measurement error.
    pub fn sensitivity(&self, position: usize, change: &[f64]) -> Vec<f64> {
        let Equations { sample, columns, values, .. } = self.system.equations;
        let (a, b) =
            (product(change, &self.partials.a_by_q), product(change, &self.partials.b_by_q));
        let through_q =
            |(z, v): (&Vec<f64>, &Vec<f64>)| self.beta()[position] * (dot(z, &a) + dot(v, &b));
        let mut result = Vec::from_iter(values.iter().zip(&self.state.shifts).map(through_q));
        result[position] += dot(change, &self.state.factors.shift);
        result.iter_mut().for_each(|value| *value *= sample.inverse_scale(columns[position]));
        result
    }

    /// The sandwich covariance of the standardised coefficients, from the rows' contributions.
    pub fn sandwich(&self, contributions: &[Vec<f64>]) -> Mat<f64> {
        let (filling, mut half) = (cross(contributions, contributions), self.inverse.clone());
        matmul(&mut half, Accum::Replace, &self.inverse, &filling, 1.0, Par::Seq);
        let mut covariance = filling;
        matmul(&mut covariance, Accum::Replace, &half, self.inverse.transpose(), 1.0, Par::Seq);
        covariance
    }

    /// The standard errors in the design's units, from a covariance in standardised ones.
    pub fn standard_errors(&self, covariance: &Mat<f64>) -> Coefficients {
        let Equations { sample, columns, .. } = self.system.equations;
        let in_intercept = |column: &usize| sample.unscale(&[*column], &[1.0]).intercept;
        let loadings = Vec::from_iter(columns.iter().map(in_intercept));
        let sds = Vec::from_iter((0..columns.len()).map(|k| covariance[(k, k)].max(0.0).sqrt()));
        let intercept = dot(&loadings, &times(covariance, &loadings)).max(0.0).sqrt();
        Coefficients { intercept, ..sample.unscale(columns, &sds) }
    }
}
