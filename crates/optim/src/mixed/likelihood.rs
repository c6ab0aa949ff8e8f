//! The likelihood of the variance ratio D, with σ² and the given fixed effects profiled out.
//!
//! Let A be the products under V⁻¹ of the fixed columns and then the response, and L its Cholesky
//! factor. Up to a constant the deviance is `log|V| + Σⱼ wⱼ·log Lⱼⱼ²`, where the response's weight
//! is the residual degrees of freedom, and a column's is 1 for REML and 0 for ML.

use std::f64::consts::TAU;
use std::ops::Range;

use super::blocks::Covariance;
use super::matrix::{Matrix, dot};
use super::stack::{Stack, in_parts, pairs};
use super::sums::Sums;
use super::{MixedError, VarianceMethod};
use crate::{Sample, kernels};

/// A vector with less than this share of its sum of squares left is taken to be explained.
const EXPLAINED: f64 = 1e-12;
/// The same for a column before any weighting, with room for V⁻¹ to shrink the share further.
const COLLINEAR: f64 = 1e-10;

/// The deviance as a function of D.
pub(super) struct Likelihood<'a> {
    pub sums: Sums<'a>,
    columns: Vec<usize>,
    weights: Vec<f64>,
    /// What REML's deviance gains when the columns are put back in the caller's units.
    unit_term: f64,
}

/// The likelihood at one ratio.
pub(super) struct Profile {
    pub covariance: Covariance,
    /// −2 times the log-likelihood.
    pub deviance: f64,
    pub residual_variance: f64,
    /// L⁻¹.
    pub whitener: Matrix,
    /// The relative rounding error to expect.
    pub rounding: f64,
}

/// Derivatives of the deviance in the entries of D, taken row by row.
pub(super) struct Derivatives {
    pub gradient: Matrix,
    pub hessian: Matrix,
    /// The Hessian's expectation if σ² and the fixed effects were known, which is never indefinite.
    pub information: Matrix,
    /// Summed over groups, the products of the *scores*: ZᵀV⁻¹ times each whitened column in turn,
    /// and then times the whitened response.
    pub score_products: Matrix,
}

impl<'a> Likelihood<'a> {
    /// `sums` are those of the given columns of `sample`.
    pub fn new(
        sample: &Sample,
        columns: &[usize],
        sums: Sums<'a>,
        method: VarianceMethod,
    ) -> Result<Self, MixedError> {
        let (Sums { blocks, within, coordinates, .. }, count) = (&sums, columns.len());
        if count >= blocks.rows {
            return Err(MixedError::TooManyColumns);
        }
        let between = coordinates.total(coordinates);
        let whitener = (Matrix::from_fn(count, count, |i, j| within[(i, j)] + between[(i, j)]))
            .whitener(COLLINEAR)
            .map_err(|i| MixedError::Collinear { column: columns[i] })?;
        let (mut weights, mut unit_term) = (vec![0.0; count], 0.0);
        if method == VarianceMethod::Reml {
            // The columns' leverage on the groups' means is at most one for each group.
            let means = || (0..count).map(|j| coordinates.entry(0, j));
            let leverages = whitener.sandwich(&Matrix::products(means(), means()));
            let leverage: f64 = (0..count).map(|j| leverages[(j, j)]).sum();
            if leverage > (1.0 - 1e-9) * blocks.groups as f64 {
                return Err(MixedError::GroupsConfounded);
            }
            weights.fill(1.0);
            unit_term = columns.iter().map(|&j| -2.0 * sample.inverse_scale(j).ln()).sum();
        }
        weights.push(blocks.rows as f64 - weights.iter().sum::<f64>());
        Ok(Self { sums, columns: columns.to_vec(), weights, unit_term })
    }

    /// The fixed columns.
    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    pub fn residual_degrees(&self) -> f64 {
        self.weights[self.columns.len()]
    }

    pub fn profile(&self, covariance: Covariance) -> Result<Profile, MixedError> {
        let Sums { blocks, within, coordinates, cancelled } = &self.sums;
        let [between] = in_parts(0..coordinates.depth, &|slots| {
            let coordinates = coordinates.slots(slots);
            [covariance.precisions.slots(slots).times(&coordinates).total(&coordinates)]
        });
        let products = between.plus(1.0, within);
        let whitener = products.whitener(EXPLAINED).map_err(|i| match self.columns.get(i) {
            Some(&column) => MixedError::Collinear { column },
            None => MixedError::PerfectFit,
        })?;

        let last = self.columns.len();
        let (degrees, pivot) = (self.residual_degrees(), |j: usize| whitener[(j, j)].powi(-2));
        if pivot(last) <= EXPLAINED * cancelled[last] {
            return Err(MixedError::PerfectFit);
        }
        let residual_variance = pivot(last) / degrees;
        let restricted = (0..last).filter(|&j| self.weights[j] > 0.0);
        let deviance = covariance.log_determinant
            + restricted.map(|j| pivot(j).ln()).sum::<f64>()
            + self.unit_term
            + degrees * (1.0 + (TAU * residual_variance).ln());
        let cancellation: f64 =
            (0..=last).map(|j| products[(j, j)].max(cancelled[j]) / pivot(j)).sum();
        let group_size = blocks.rows as f64 / blocks.groups as f64;
        let rounding = 1e-14 * (cancellation + group_size * covariance.ratio.spread());
        Ok(Profile { covariance, deviance, residual_variance, whitener, rounding })
    }

    /// The gradient; the products of the entries of ZᵀV⁻¹Z with themselves, and with those of what
    /// is observed in its place; and the products of the scores.
    fn derivative_sums(&self, profile: &Profile, slots: &Range<usize>) -> [Matrix; 4] {
        let Sums { blocks, coordinates, .. } = &self.sums;
        let (factors, counts) = (blocks.factors.slots(slots), &blocks.counts[slots.clone()]);
        let loadings = factors.transposed_times(&profile.covariance.precisions.slots(slots));
        let scores = loadings.times(&coordinates.slots(slots).times_transposed(&profile.whitener));
        // The products of one group's scores should come to its ZᵀV⁻¹Z.
        let (observed, expected) = (scores.outer(&self.weights), loadings.times(&factors));
        let counted = expected
            .entries()
            .map(|entry| entry.iter().zip(counts).map(|(entry, count)| entry * count));
        let counted = Stack::from_entries(factors.height, counted);
        let gradient = Matrix::from_fn(factors.height, factors.height, |i, j| {
            dot(expected.entry(i, j), counts) - kernels::sum(observed.entry(i, j))
        });
        [
            gradient,
            counted.entry_products(&expected),
            expected.entry_products(&observed),
            scores.entry_products(&scores),
        ]
    }

    pub fn derivatives(&self, profile: &Profile) -> Derivatives {
        let (size, vectors) = (self.sums.blocks.effects(), self.weights.len());
        let [gradient, known, seen, score_products] =
            in_parts(0..self.sums.coordinates.depth, &|slots| self.derivative_sums(profile, slots));
        let crossed = |products: Matrix| {
            Matrix::from_fn(size * size, size * size, |a, b| {
                let ((i, j), (k, l)) = ((a / size, a % size), (b / size, b % size));
                products[(j * size + k, l * size + i)]
            })
        };
        let (information, seen) = (crossed(known), crossed(seen));
        let mut hessian = seen.clone().plus(1.0, &seen).plus(-1.0, &information);

        // The profiled parameters follow D, which takes some curvature away.
        let entries = || pairs(size, size).enumerate();
        for (c, d) in pairs(vectors, vectors) {
            let weight = self.weights[c.max(d)];
            let change = |(i, j): (usize, usize)| score_products[(c * size + i, d * size + j)];
            for (a, first) in entries().filter(|_| weight > 0.0) {
                for (b, second) in entries() {
                    hessian[(a, b)] -= weight * change(first) * change(second);
                }
            }
        }
        Derivatives { gradient, hessian, information, score_products }
    }
}
