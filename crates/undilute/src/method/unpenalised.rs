//! Every predictor, with standard errors.

use super::{Outcome, Selection};
use crate::context::Context;
use crate::error::Result;
use crate::likelihood::{Likelihood, add_tests};
use crate::note::Note;
use crate::spec::{Families, Feature, Support};

pub(super) const SUPPORT: Support = Support {
    name: "penalty none",
    families: Families::All,
    features: &[
        Feature::MeasurementError,
        Feature::Group,
        Feature::Survival,
        Feature::Weights,
        Feature::Design,
        Feature::Frequency,
        Feature::WeightedScore,
    ],
    instead: "use --penalty lasso for a path",
};

pub(super) fn estimate(context: &Context, likelihood: &dyn Likelihood) -> Result<Outcome> {
    let mut estimates = likelihood.unpenalised(&context.unpenalised_columns()?)?;
    if context.frame.survivors.is_some() {
        estimates.inference = None;
        estimates
            .notes
            .retain(|note| !matches!(note, Note::NoIntervals { .. } | Note::Overdispersion { .. }));
        estimates
            .notes
            .push(Note::NoStandardErrors { why: "the columns were chosen on these rows" });
    }
    if let Some(inference) = &mut estimates.inference {
        add_tests(context, &estimates.coefficients, inference);
    }
    Ok(Outcome { estimates, selection: Selection::default() })
}
