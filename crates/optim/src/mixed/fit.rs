//! The unpenalised fit on a few columns.

use super::likelihood::{Likelihood, Profile};
use super::ratio::Ratio;
use super::search::maximise;
use super::sums::Sums;
use super::uncertainty::uncertainty;
use super::{MixedError, MixedModel, MixedSummary, VarianceMethod, summary};
use crate::Coefficients;

/// The relative precision of the variances.
const TOLERANCE: f64 = 1e-9;

/// A linear mixed model fitted without a penalty.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct MixedFit {
    /// The fixed effects.
    pub coefficients: Coefficients,
    /// Their standard errors, which take the variances as known.
    pub standard_errors: Coefficients,
    /// Satterthwaite's degrees of freedom for each standard error, which allow for that.
    pub degrees_of_freedom: Coefficients,
    /// Their covariance, by increasing column and with any intercept last.
    pub covariance: Vec<Vec<f64>>,
    /// The variances, log-likelihood and predicted random effects.
    pub summary: MixedSummary,
    /// The variance parameters, from which a similar fit can start.
    pub nuisance: Vec<f64>,
}

impl MixedModel<'_> {
    /// Fits the given covariates without a penalty, and the intercept if the sample has one.
    ///
    /// `start` is the `nuisance` of an earlier fit or of a path's point. The rows are summed once,
    /// and iterations read only each group's sums. Where the likelihood has several maxima, as it
    /// can with very few groups, the result is the one that is reached from the start.
    pub fn fit(
        &self,
        covariates: &[usize],
        method: VarianceMethod,
        start: Option<&[f64]>,
    ) -> Result<MixedFit, MixedError> {
        let (sample, columns) = (self.sample, self.with_intercept(covariates)?);
        let (sums, origin) = self.read_rows(&columns);
        let (likelihood, best) = self.maximum(&columns, sums, method, start)?;
        let (beta, nuisance) = (coefficients(&best, origin), summary::pack(&best));
        let (standard_errors, degrees_of_freedom, covariance) =
            uncertainty(sample, &likelihood, &best);
        Ok(MixedFit {
            coefficients: sample.unscale(&columns, &beta),
            standard_errors,
            degrees_of_freedom,
            covariance,
            summary: self.summarise(&columns, &beta, &nuisance)?,
            nuisance,
        })
    }

    pub(super) fn with_intercept(&self, covariates: &[usize]) -> Result<Vec<usize>, MixedError> {
        let ones = self.sample.design.covariates();
        self.check_columns(covariates, ones)?;
        let intercept = self.sample.has_intercept().then_some(ones);
        Ok(intercept.into_iter().chain(covariates.iter().copied()).collect())
    }

    /// The sums, and the origin from which they measure the response. The intercept absorbs any
    /// origin, and one within the data saves digits.
    pub(super) fn read_rows(&self, columns: &[usize]) -> (Sums<'_>, f64) {
        let mut response = self.sample.response_less_offset();
        let first = self.sample.weights.iter().position(|&weight| weight > 0.0);
        let origin = first.filter(|_| self.sample.has_intercept()).map_or(0.0, |row| response[row]);
        response.iter_mut().for_each(|value| *value -= origin);
        (Sums::from_rows(self, columns, &response), origin)
    }

    pub(super) fn maximum<'s>(
        &self,
        columns: &[usize],
        sums: Sums<'s>,
        method: VarianceMethod,
        start: Option<&[f64]>,
    ) -> Result<(Likelihood<'s>, Profile), MixedError> {
        let start = sums.blocks.covariance(match start {
            Some(nuisance) => self.unpack_ratio(nuisance)?,
            None => Ratio::identity(sums.blocks.effects()),
        })?;
        let likelihood = Likelihood::new(self.sample, columns, sums, method)?;
        let covariates = columns.len() - usize::from(self.sample.has_intercept());
        let best = maximise(&likelihood, start, TOLERANCE).map_err(|error| match error {
            MixedError::PerfectFit if 2 * covariates >= self.groups.within_dimensions => {
                MixedError::TooManyColumns
            }
            error => error,
        })?;
        Ok((likelihood, best.profile))
    }
}

/// The standardised coefficients at a ratio. The intercept is first, if the `origin` is not zero.
pub(super) fn coefficients(profile: &Profile, origin: f64) -> Vec<f64> {
    // The whitened response is a multiple of the residual y − Xβ.
    let last = profile.whitener.height - 1;
    let residual = profile.whitener.row(last);
    let mut beta = Vec::from_iter(residual[..last].iter().map(|part| -part / residual[last]));
    beta.iter_mut().take(1).for_each(|first| *first += origin);
    beta
}
