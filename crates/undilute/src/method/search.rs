//! The default under measurement error: a search among the sets that two paths suggest.

use super::corrected_path::{NaiveLasso, recipe};
use super::{Outcome, Selection};
use crate::context::Context;
use crate::error::Result;
use crate::likelihood::Likelihood;
use crate::select::select_then_correct;
use crate::spec::{Families, Feature, Support};
use crate::tune::largest_judged;

pub(super) const SUPPORT: Support = Support {
    name: "the search under measurement error",
    families: Families::Correctable,
    features: &[
        Feature::MeasurementError,
        Feature::Weights,
        Feature::OtherPenalty,
        Feature::Lambda,
        Feature::Radius,
        Feature::Tuning,
    ],
    instead: "use --tune cv-min",
};

pub(super) fn estimate(context: &Context, likelihood: &dyn Likelihood) -> Result<Outcome> {
    let lasso = NaiveLasso::new(context)?;
    let mut recipe = recipe(context, likelihood, Some(&lasso));
    if context.plan.grid.is_empty() {
        recipe.largest = largest_judged(context);
    }
    let trace = recipe.trace_whole()?;
    let estimates = select_then_correct(context, [&lasso.trace, &trace])?;
    Ok(Outcome { estimates, selection: Selection::along(trace, None) })
}
