//! The likelihood of the variance ratio D, with σ² and the given fixed effects profiled out.
//!
//! Let A be the products under V⁻¹ of the fixed columns and then the response, and L its Cholesky
//! factor. Up to a constant the deviance is `log|V| + Σⱼ wⱼ·log Lⱼⱼ²`, where the response's weight
//! is the residual degrees of freedom, and a column's is 1 for REML and 0 for ML.

use std::f64::consts::TAU;

use super::groups::Groups;
use super::matrix::{Matrix, dot};
use super::ratio::Ratio;
use super::{Criterion, MixedError, MixedModel};

/// A vector with less than this share of its sum of squares left is taken to be explained.
const EXPLAINED: f64 = 1e-12;
/// The same for a column before any weighting, with room for V⁻¹ to shrink the share further.
const COLLINEAR: f64 = 1e-10;

/// The sums through which the rows enter the likelihood.
pub(super) struct Likelihood<'a> {
    pub groups: &'a Groups,
    columns: Vec<usize>,
    weights: Vec<f64>,
    /// What REML's deviance gains when the columns are put back in the caller's units.
    unit_term: f64,
    /// Each column's part within groups, kept for the next response.
    within: Matrix,
    within_products: Matrix,
    /// A row for each column and then one for the response.
    coordinates: Matrix,
}

/// The likelihood at one ratio.
pub(super) struct Profile {
    pub ratio: Ratio,
    /// −2 times the log-likelihood.
    pub deviance: f64,
    pub residual_variance: f64,
    /// L⁻¹.
    pub whitener: Matrix,
    /// M⁻¹ for each pattern.
    pub precisions: Vec<Matrix>,
    /// The relative rounding error to expect.
    pub rounding: f64,
}

/// Derivatives of the deviance in the entries of D, taken row by row.
pub(super) struct Derivatives {
    pub gradient: Matrix,
    pub hessian: Matrix,
    /// The Hessian's expectation if σ² and the fixed effects were known, which is never indefinite.
    pub information: Matrix,
}

impl<'a> Likelihood<'a> {
    /// Sums over the given columns of the design. The response is zero until it is set.
    pub fn new(
        model: &'a MixedModel,
        columns: &[usize],
        criterion: Criterion,
    ) -> Result<Self, MixedError> {
        let (sample, groups, count) = (model.sample, &model.groups, columns.len());
        if count >= groups.rows {
            return Err(MixedError::PerfectFit);
        }
        let mut within = Matrix::zeros(count, sample.design.rows());
        let mut coordinates = Matrix::zeros(count + 1, groups.effects() * groups.count());
        for (i, &column) in columns.iter().enumerate() {
            within.row_mut(i).copy_from_slice(&sample.column(column));
            coordinates.row_mut(i).copy_from_slice(&groups.split(within.row_mut(i)).values);
        }
        let products = within.times_transposed(&within);
        let padded = |i: usize, j: usize| if i.max(j) < count { products[(i, j)] } else { 0.0 };
        let within_products = Matrix::from_fn(count + 1, count + 1, padded);

        let between = coordinates.times_transposed(&coordinates);
        let whitener = (Matrix::from_fn(count, count, |i, j| products[(i, j)] + between[(i, j)]))
            .whitener(COLLINEAR)
            .map_err(|i| MixedError::Collinear { column: columns[i] })?;
        let (mut weights, mut unit_term) = (vec![0.0; count], 0.0);
        if criterion == Criterion::Reml {
            // The columns' leverage on the groups' means is at most one for each group.
            let means =
                whitener.times(&Matrix::from_fn(count, groups.count(), |i, g| coordinates[(i, g)]));
            if dot(&means.values, &means.values) > (1.0 - 1e-9) * groups.count() as f64 {
                return Err(MixedError::GroupsConfounded);
            }
            weights.fill(1.0);
            unit_term = columns.iter().map(|&j| -2.0 * sample.inverse_scale(j).ln()).sum();
        }
        weights.push(groups.rows as f64 - weights.iter().sum::<f64>());
        let columns = columns.to_vec();
        Ok(Self { groups, columns, weights, unit_term, within, within_products, coordinates })
    }

    /// Replaces the response.
    pub fn set_response(&mut self, mut response: Vec<f64>) {
        let last = self.columns.len();
        self.coordinates.row_mut(last).copy_from_slice(&self.groups.split(&mut response).values);
        for (i, vector) in self.within.rows().chain([&response[..]]).enumerate() {
            let product = dot(vector, &response);
            (self.within_products[(i, last)], self.within_products[(last, i)]) = (product, product);
        }
    }

    pub fn profile(&self, ratio: Ratio) -> Result<Profile, MixedError> {
        let (precisions, log_determinant) = self.groups.precisions(&ratio.root())?;
        let between = self.groups.transform(&precisions, &self.coordinates);
        let products = between.times_transposed(&self.coordinates).plus(1.0, &self.within_products);
        let whitener = products.whitener(EXPLAINED).map_err(|i| match self.columns.get(i) {
            Some(&column) => MixedError::Collinear { column },
            None => MixedError::PerfectFit,
        })?;

        let last = self.columns.len();
        let (degrees, pivot) = (self.weights[last], |j: usize| whitener[(j, j)].powi(-2));
        let residual_variance = pivot(last) / degrees;
        let restricted = (0..last).filter(|&j| self.weights[j] > 0.0);
        let deviance = log_determinant
            + restricted.map(|j| pivot(j).ln()).sum::<f64>()
            + self.unit_term
            + degrees * (1.0 + (TAU * residual_variance).ln());
        let cancellation = (0..=last).map(|j| products[(j, j)] / pivot(j)).sum::<f64>();
        let group_size = self.groups.rows as f64 / self.groups.count() as f64;
        let rounding = 1e-14 * (cancellation + group_size * ratio.spread());
        Ok(Profile { ratio, deviance, residual_variance, whitener, precisions, rounding })
    }

    pub fn derivatives(&self, profile: &Profile) -> Derivatives {
        let (groups, size) = (self.groups, self.groups.effects());
        let loadings = groups.loadings(&profile.precisions);
        // ZᵀV⁻¹ times each whitened column, for each group.
        let scores = groups.transform(&loadings, &profile.whitener.times(&self.coordinates));

        let mut gradient = Matrix::zeros(size, size);
        let mut hessian = Matrix::zeros(size * size, size * size);
        let mut information = hessian.clone();
        let pairs = || (0..size).flat_map(|i| (0..size).map(move |j| (i, j))).enumerate();
        for (pattern, loading) in groups.patterns.iter().zip(&loadings) {
            // ZᵀV⁻¹Z is what the products of one group's scores should come to.
            let (expected, count) = (loading.times(&pattern.factor), pattern.slots.len() as f64);
            let observed = Matrix::from_fn(size, size, |i, j| {
                let (left, right) = (groups.span(pattern, i), groups.span(pattern, j));
                let product = |row: &[f64]| dot(&row[left.clone()], &row[right.clone()]);
                let rows = scores.rows().zip(&self.weights).filter(|term| *term.1 > 0.0);
                rows.map(|(row, weight)| weight * product(row)).sum()
            });
            gradient = gradient.plus(count, &expected).plus(-1.0, &observed);
            for (a, (i, j)) in pairs() {
                for (b, (k, l)) in pairs() {
                    let known = count * expected[(j, k)] * expected[(l, i)];
                    information[(a, b)] += known;
                    hessian[(a, b)] += 2.0 * expected[(j, k)] * observed[(l, i)] - known;
                }
            }
        }

        // The profiled parameters follow D, which takes some curvature away.
        let vectors = scores.height;
        let by_effect = Matrix { height: vectors * size, width: groups.count(), ..scores };
        let products = by_effect.times_transposed(&by_effect);
        for (c, d) in (0..vectors).flat_map(|c| (0..vectors).map(move |d| (c, d))) {
            let weight = self.weights[c.max(d)];
            let change = |(i, j): (usize, usize)| products[(c * size + i, d * size + j)];
            for (a, first) in pairs().filter(|_| weight > 0.0) {
                for (b, second) in pairs() {
                    hessian[(a, b)] -= weight * change(first) * change(second);
                }
            }
        }
        Derivatives { gradient, hessian, information }
    }
}
