//! The lasso, elastic net, SCAD or MCP: a path, and the choice of a point on it.

use super::{Outcome, conclude};
use crate::context::Context;
use crate::error::Result;
use crate::likelihood::Likelihood;
use crate::path::Recipe;
use crate::spec::{Families, Feature, Support};
use crate::tune::trace_and_choose;

pub(super) const SUPPORT: Support = Support {
    name: "a penalised path",
    families: Families::All,
    features: &[
        Feature::MeasurementError,
        Feature::Group,
        Feature::Survival,
        Feature::Weights,
        Feature::Design,
        Feature::Frequency,
        Feature::WeightedScore,
        Feature::Lars,
        Feature::OtherPenalty,
        Feature::Lambda,
        Feature::Radius,
        Feature::Pivot,
        Feature::Tuning,
    ],
    instead: "use --penalty none",
};

pub(super) fn estimate(context: &Context, likelihood: &dyn Likelihood) -> Result<Outcome> {
    let recipe = Recipe::planned(context, likelihood);
    let (trace, chosen) = trace_and_choose(&recipe)?;
    conclude(&recipe, trace, chosen)
}
