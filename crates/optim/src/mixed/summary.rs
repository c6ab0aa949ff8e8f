//! Variances and predicted random effects in the caller's units.

use super::likelihood::Profile;
use super::matrix::Matrix;
use super::ratio::Ratio;
use super::search::LARGEST_RATIO;
use super::{MixedError, MixedModel};
use crate::Point;
use crate::error::{check_length, check_values};
use crate::kernels::add_scaled;

/// What a mixed model estimates besides its coefficients. Random effects are listed with the
/// intercept first and then the slopes, in the caller's units.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct MixedSummary {
    /// The variance σ² of the noise, or another family's dispersion.
    pub residual_variance: f64,
    /// Whether that was estimated. For binary and count responses it is 1 by definition.
    pub has_dispersion: bool,
    /// The covariance matrix of one group's random effects.
    pub covariance: Vec<Vec<f64>>,
    /// Whether that matrix is on the boundary: a variance is 0 or a correlation is ±1.
    pub singular: bool,
    /// The log-likelihood, restricted if the fit was by REML, without any penalty.
    pub log_likelihood: f64,
    /// Each group's conditional mean effects. They are zero for a group with no row in the sample.
    pub effects: Vec<Vec<f64>>,
}

impl MixedSummary {
    /// Gathers the fields. `dispersion` is `None` for a family that has none.
    pub fn new(
        dispersion: Option<f64>,
        covariance: Vec<Vec<f64>>,
        singular: bool,
        log_likelihood: f64,
        effects: Vec<Vec<f64>>,
    ) -> Self {
        let (residual_variance, has_dispersion) = (dispersion.unwrap_or(1.0), dispersion.is_some());
        Self { residual_variance, has_dispersion, covariance, singular, log_likelihood, effects }
    }
}

/// The nuisance vector: σ², the log-likelihood, and then D row by row.
pub(super) fn pack(profile: &Profile) -> Vec<f64> {
    let ratio = profile.covariance.ratio.matrix();
    [&[profile.residual_variance, -0.5 * profile.deviance], &ratio.values[..]].concat()
}

impl MixedModel<'_> {
    /// Describes a point of a path over a [`Mixed`](crate::Mixed) objective for this model.
    pub fn summary(&self, point: &Point) -> Result<MixedSummary, MixedError> {
        check_length("the coefficients", point.beta.len(), point.columns.len())?;
        self.check_columns(&point.columns, self.sample.design.covariates() + 1)?;
        self.summarise(&point.columns, &point.beta, &point.nuisance)
    }

    /// The log-likelihood in that description, at no cost.
    pub fn log_likelihood(&self, point: &Point) -> Result<f64, MixedError> {
        self.unpack_ratio(&point.nuisance).map(|_| point.nuisance[1])
    }

    pub(super) fn summarise(
        &self,
        columns: &[usize],
        beta: &[f64],
        nuisance: &[f64],
    ) -> Result<MixedSummary, MixedError> {
        let (groups, size) = (&self.groups, self.groups.blocks.effects());
        let ratio = self.unpack_ratio(nuisance)?;
        let (residual_variance, log_likelihood) = (nuisance[0], nuisance[1]);
        let mut excess = vec![0.0; self.sample.design.rows()];
        self.sample.predict(columns, beta, &mut excess);
        add_scaled(&mut excess, -1.0, self.sample.response);

        // The effects are D·ZᵀV⁻¹(y − Xβ).
        let precisions = groups.blocks.covariance(ratio.clone())?.precisions;
        let scores =
            groups.blocks.factors.transposed_times(&precisions.times(&groups.coordinates(&excess)));
        let scores = Matrix { height: size, width: scores.depth, ..scores.columns };
        let negated = groups.to_caller.times(&ratio.matrix()).times(&scores);
        let own = |group: usize| (0..size).map(|e| 0.0 - negated[(e, group)]).collect();
        let effects = (0..negated.width).map(own).collect();

        let root = groups.to_caller.times(&ratio.root());
        let scaled = |row: &[f64]| row.iter().map(|value| residual_variance * value).collect();
        let covariance = root.times_transposed(&root).rows().map(scaled).collect();
        let singular = ratio.rank() < size;
        Ok(MixedSummary::new(
            Some(residual_variance),
            covariance,
            singular,
            log_likelihood,
            effects,
        ))
    }

    pub(super) fn unpack_ratio(&self, nuisance: &[f64]) -> Result<Ratio, MixedError> {
        const WHAT: &str = "the nuisance vector";
        let size = self.groups.blocks.effects();
        check_length(WHAT, nuisance.len(), 2 + size * size)?;
        check_values(WHAT, nuisance, |_| Ok(()))?;
        let entry = |i: usize, j: usize| nuisance[2 + i.max(j) * size + i.min(j)];
        let bounded = |i, j| entry(i, j).clamp(-LARGEST_RATIO, LARGEST_RATIO);
        Ok(Ratio::nearest(Matrix::from_fn(size, size, bounded)))
    }
}
