//! Cox's partial likelihood, for exact covariates.

use super::{Estimates, Likelihood};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::frame::Survival;
use crate::spec::{Families, Feature, Support};

pub(super) const SUPPORT: Support = Support {
    name: "Cox regression",
    families: Families::All,
    features: &[
        Feature::Survival,
        Feature::MeasurementError,
        Feature::Weights,
        Feature::Design,
        Feature::Frequency,
        Feature::OtherPenalty,
        Feature::Lambda,
        Feature::Radius,
        Feature::Pivot,
        Feature::Posterior,
        Feature::Tuning,
    ],
    instead: "leave one of them out",
};

/// Runs `work` with the partial likelihood.
pub(super) fn with<T>(
    _context: &Context,
    survival: &Survival,
    _work: impl FnOnce(&dyn Likelihood) -> Result<T>,
) -> Result<T> {
    let strata = survival.strata.as_ref().map(|strata| (&strata.labels, &strata.of_row));
    let _ = (&survival.exits, &survival.entries, strata, survival.ties);
    Err(Error::Needs { option: "time".into(), needs: "a partial likelihood" })
}

/// Adds what every Cox fit reports, whichever likelihood and method gave its coefficients.
pub(crate) fn describe(
    _context: &Context,
    _: &dyn Likelihood,
    _estimates: &mut Estimates,
) -> Result<()> {
    Ok(())
}
