//! A root of estimating equations, and its covariance.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};

use super::system::{Partials, State, System};
use super::{Equations, cross, times};
use crate::design::Gathered;
use crate::kernels::{self, dot, product};
use crate::{Coefficients, Column};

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

    /// For each equation, every row's term in it. Sparse columns are filled in.
    pub fn contributions(&self) -> Vec<Vec<f64>> {
        let Gathered { columns, levels, .. } = self.system.contributions(&self.state);
        let fill = |(column, level): (Column, f64)| {
            let mut terms = Vec::from_iter(self.state.factors.covariate.iter().map(|a| -level * a));
            column.add_to(&mut terms, 1.0);
            terms
        };
        columns.into_iter().zip(levels).map(fill).collect()
    }

    /// For each `(position, change)`, a column of how the equations change when the element of `Σᵢβ`
    /// at that position rises by `change[i]`, in the design's units. This carries the uncertainty
    /// of an estimated Σ into the sandwich.
    ///
    /// # Panics
    /// If the root was found without measurement error.
    pub fn sensitivities(&self, changes: &[(usize, Vec<f64>)]) -> Mat<f64> {
        let (Equations { sample, columns, values, .. }, shifts) =
            (self.system.equations, &self.state.shifts);
        let times =
            |partial: &[f64]| Vec::from_iter(changes.iter().map(|own| product(&own.1, partial)));
        let mut result = values.correlate_all(&times(&self.partials.a_by_q));
        let through_shifts = kernels::all_products(
            shifts.iter().map(|own| &own.1[..]),
            &times(&self.partials.b_by_q),
        );
        for (at, &(position, ref change)) in changes.iter().enumerate() {
            let own = result.col_as_slice_mut(at);
            shifts
                .iter()
                .zip(through_shifts.col_as_slice(at))
                .for_each(|((k, _), product)| own[*k] += product);
            own.iter_mut().for_each(|value| *value *= self.beta()[position]);
            own[position] += dot(change, &self.state.factors.shift);
            own.iter_mut().for_each(|value| *value *= sample.inverse_scale(columns[position]));
        }
        result
    }

    /// The sandwich covariance of the standardised coefficients, from the rows' contributions.
    pub fn sandwich(&self, contributions: &[Vec<f64>]) -> Mat<f64> {
        self.around(cross(contributions, contributions))
    }

    /// The sandwich `Σ m·u·uᵀ`, where u is the summed influence of a cluster's rows on the
    /// standardised coefficients, and m is its multiplier. Sparse columns are not filled in.
    ///
    /// `clusters` numbers each row's from zero; without it every row is a cluster. Without
    /// `multipliers` each is one.
    ///
    /// # Panics
    /// If a row has no cluster, or a cluster no multiplier.
    pub fn robust_covariance(
        &self,
        clusters: Option<&[usize]>,
        multipliers: Option<&[f64]>,
    ) -> Mat<f64> {
        let mut terms = self.system.contributions(&self.state);
        let mut base = Column::Dense(self.state.factors.covariate[..].into());
        if let Some(clusters) = clusters {
            let count = clusters.iter().max().map_or(0, |last| last + 1);
            terms.columns.iter_mut().for_each(|column| *column = column.sums(clusters, count));
            (terms.rows, base) = (count, base.sums(clusters, count));
        }
        let ones = vec![1.0; terms.rows];
        self.around(
            terms.products_about(base.values(), &multipliers.unwrap_or(&ones)[..terms.rows]),
        )
    }

    fn around(&self, mut filling: Mat<f64>) -> Mat<f64> {
        let mut half = self.inverse.clone();
        matmul(&mut half, Accum::Replace, &self.inverse, &filling, 1.0, Par::Seq);
        matmul(&mut filling, Accum::Replace, &half, self.inverse.transpose(), 1.0, Par::Seq);
        filling
    }

    /// A covariance of the standardised coefficients, in the design's units and the same order.
    pub fn unscale_covariance(&self, covariance: &Mat<f64>) -> Mat<f64> {
        let Equations { sample, columns, .. } = self.system.equations;
        let scales = Vec::from_iter(columns.iter().map(|&column| sample.inverse_scale(column)));
        let size = columns.len();
        let mut result =
            Mat::from_fn(size, size, |i, k| scales[i] * scales[k] * covariance[(i, k)]);
        if sample.has_intercept() {
            let loadings = self.loadings();
            let with_intercept = times(covariance, &loadings);
            for (k, entry) in product(&with_intercept, &scales).into_iter().enumerate() {
                (result[(k, size - 1)], result[(size - 1, k)]) = (entry, entry);
            }
            result[(size - 1, size - 1)] = dot(&loadings, &with_intercept);
        }
        result
    }

    /// What each standardised coefficient adds to the intercept in the design's units.
    fn loadings(&self) -> Vec<f64> {
        let Equations { sample, columns, .. } = self.system.equations;
        columns.iter().map(|&column| sample.unscale(&[column], &[1.0]).intercept).collect()
    }

    /// The standard errors in the design's units, from a covariance in standardised ones.
    pub fn standard_errors(&self, covariance: &Mat<f64>) -> Coefficients {
        let Equations { sample, columns, .. } = self.system.equations;
        let loadings = self.loadings();
        let sds = Vec::from_iter((0..columns.len()).map(|k| covariance[(k, k)].max(0.0).sqrt()));
        let intercept = dot(&loadings, &times(covariance, &loadings)).max(0.0).sqrt();
        Coefficients { intercept, ..sample.unscale(columns, &sds) }
    }
}
