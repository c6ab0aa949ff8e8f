//! The unpenalised fit on a few columns.

use super::likelihood::{Likelihood, Profile};
use super::ratio::Ratio;
use super::search::maximise;
use super::sums::Sums;
use super::{Criterion, MixedError, MixedModel, MixedSummary, summary};
use crate::Coefficients;

/// The relative precision of the variances.
const TOLERANCE: f64 = 1e-9;

/// A linear mixed model fitted without a penalty.
#[derive(Debug, Clone, PartialEq)]
pub struct MixedFit {
    /// The fixed effects.
    pub coefficients: Coefficients,
    /// Their standard errors, which take the variances as known.
    pub standard_errors: Coefficients,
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
        criterion: Criterion,
        start: Option<&[f64]>,
    ) -> Result<MixedFit, MixedError> {
        let (sample, columns) = (self.sample, self.with_intercept(covariates)?);
        let (sums, origin) = self.read_rows(&columns);
        let best = self.maximum(&columns, sums, criterion, start)?;

        // The whitened response is a multiple of the residual y − Xβ.
        let (last, residual) = (columns.len(), best.whitener.row(columns.len()));
        let mut beta = Vec::from_iter(residual[..last].iter().map(|part| -part / residual[last]));
        if sample.has_intercept() {
            beta[0] += origin;
        }
        let nuisance = summary::pack(&best);
        Ok(MixedFit {
            coefficients: sample.unscale(&columns, &beta),
            standard_errors: self.standard_errors(&columns, &best),
            summary: self.summarise(&columns, &beta, &nuisance)?,
            nuisance,
        })
    }

    /// The log-likelihood of [`fit`](Self::fit), which a model [with products](Self::with_products)
    /// finds without reading the rows.
    pub fn fitted_log_likelihood(
        &self,
        covariates: &[usize],
        criterion: Criterion,
        start: Option<&[f64]>,
    ) -> Result<f64, MixedError> {
        let columns = self.with_intercept(covariates)?;
        let sums = match &self.condensed {
            Some(condensed) => Sums::from_condensed(condensed, &columns),
            None => self.read_rows(&columns).0,
        };
        Ok(-0.5 * self.maximum(&columns, sums, criterion, start)?.deviance)
    }

    fn with_intercept(&self, covariates: &[usize]) -> Result<Vec<usize>, MixedError> {
        let ones = self.sample.design.covariates();
        self.check_columns(covariates, ones)?;
        let intercept = self.sample.has_intercept().then_some(ones);
        Ok(intercept.into_iter().chain(covariates.iter().copied()).collect())
    }

    /// The sums, and the origin from which they measure the response. The intercept absorbs any
    /// origin, and one within the data saves digits.
    fn read_rows(&self, columns: &[usize]) -> (Sums<'_>, f64) {
        let mut response = self.sample.response_less_offset();
        let first = self.sample.weights.iter().position(|&weight| weight > 0.0);
        let origin = first.filter(|_| self.sample.has_intercept()).map_or(0.0, |row| response[row]);
        response.iter_mut().for_each(|value| *value -= origin);
        (Sums::from_rows(self, columns, &response), origin)
    }

    fn maximum(
        &self,
        columns: &[usize],
        sums: Sums,
        criterion: Criterion,
        start: Option<&[f64]>,
    ) -> Result<Profile, MixedError> {
        let start = sums.blocks.covariance(match start {
            Some(nuisance) => self.unpack_ratio(nuisance)?,
            None => Ratio::identity(sums.blocks.effects()),
        })?;
        let likelihood = Likelihood::new(self.sample, columns, sums, criterion)?;
        Ok(maximise(&likelihood, start, TOLERANCE)?.profile)
    }

    /// The coefficients' covariance is σ²·WᵀW, where W is their block of the whitener.
    fn standard_errors(&self, columns: &[usize], profile: &Profile) -> Coefficients {
        let rows = || profile.whitener.rows().take(columns.len());
        let error = |squares: f64| (profile.residual_variance * squares).sqrt();
        let standardised = Vec::from_iter(
            (0..columns.len()).map(|j| error(rows().map(|row| row[j].powi(2)).sum())),
        );
        let intercept = rows().map(|row| self.sample.unscale(columns, row).intercept.powi(2)).sum();
        Coefficients { intercept: error(intercept), ..self.sample.unscale(columns, &standardised) }
    }
}
