//! The likelihoods of rows that belong to subjects, and what they share.

mod general;
mod intervals;
mod linear;
mod uncertain;

use optim::{Coefficients, MixedError, MixedSummary, Point, RandomEffects};

use super::{Estimates, Likelihood};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::frame::Grouping;
use crate::note::Note;
use crate::output::{PathPoint, RandomPart};
use crate::spec::{Families, Feature, Method, Support};

pub(super) const SUPPORT: Support = Support {
    name: "--group",
    families: Families::All,
    features: &[
        Feature::Group,
        Feature::MeasurementError,
        Feature::Frequency,
        Feature::OtherPenalty,
        Feature::Lambda,
        Feature::Posterior,
        Feature::Tuning,
    ],
    instead: "leave one of them out, or fit one row for each subject",
};

pub(super) const SUPPORT_OF_BLANKS: Support = Support {
    name: "a model of blank or validated predictors with --group",
    families: Families::All,
    features: &[
        Feature::Group,
        Feature::MeasurementError,
        Feature::OtherPenalty,
        Feature::Lambda,
        Feature::Posterior,
        Feature::Tuning,
    ],
    instead: "leave one of them out; --missing drop fits the complete rows",
};

/// Runs `work` with the likelihood of these subjects.
pub(super) fn with<T>(
    context: &Context,
    grouping: &Grouping,
    work: impl FnOnce(&dyn Likelihood) -> Result<T>,
) -> Result<T> {
    let (frame, plan) = (context.frame, context.plan);
    let is_uncertain = context.noise.is_some() || frame.observed.is_some();
    let beyond_linear = [
        (!plan.loss.is_least_squares(), format!("the {} family", plan.family)),
        (is_uncertain, "noisy or blank predictors".into()),
        (frame.weights.is_some(), "frequencies".into()),
        (plan.method == Method::Posterior, "tuning by posterior".into()),
    ];
    match beyond_linear.into_iter().find(|reason| reason.0) {
        None => work(&linear::Linear::new(context, grouping)?),
        Some((_, feature)) if plan.options.reml => {
            let instead = "leave it out, to estimate the variances by maximum likelihood";
            Err(Error::Unsupported { method: "--reml", feature, instead })
        }
        Some(_) if is_uncertain => uncertain::with(context, grouping, work),
        Some(_) => work(&general::General::new(context, grouping, context.sample)?),
    }
}

fn effects<'a>(context: &Context, grouping: &'a Grouping) -> Result<RandomEffects<'a>> {
    let slopes = Vec::from_iter(grouping.slopes.iter().map(Vec::as_slice));
    RandomEffects::new(&grouping.of_row, &slopes).map_err(|error| explain(context, error))
}

fn estimates(
    context: &Context,
    grouping: &Grouping,
    coefficients: Coefficients,
    summary: MixedSummary,
) -> Estimates {
    let options = context.plan.options;
    let notes = Vec::from_iter(summary.singular.then_some(Note::SingularRandomEffects));
    let random = RandomPart {
        group: options.group.clone().unwrap_or_default(),
        subjects: grouping.labels.clone(),
        slopes: options.random_slopes.clone(),
        reml: options.reml,
        summary,
        for_noisy_rows: None,
    };
    Estimates { random: Some(random), notes, ..Estimates::of(coefficients) }
}

fn solved(point: &PathPoint) -> &Point {
    point.solved.as_ref().expect("a mixed path keeps the variances of each point")
}

/// Puts names in place of the solver's indices.
fn explain(context: &Context, error: impl Into<glmm::Error>) -> Error {
    use glmm::Error as Why;
    let (frame, options) = (context.frame, context.plan.options);
    let group = options.group.clone().unwrap_or_default();
    let name =
        |column: usize| frame.features.names.get(column).map_or("the intercept", String::as_str);
    let (column, problem) = match error.into() {
        Why::Mixed(MixedError::Collinear { column }) => return super::collinear(context, column),
        Why::Mixed(MixedError::RedundantSlope { slope }) => (
            options.random_slopes[slope].as_str(),
            "is constant within every group, or follows the other slopes, so it cannot have a random slope".into(),
        ),
        Why::Mixed(error) => return Error::Grouping { column: group, error },
        Why::Separated { columns } => return Error::Separation { columns: context.named(columns) },
        Why::ConstantWithinSubjects => (
            frame.response.name.as_str(),
            format!("never varies within a '{group}', so the variance between them has no estimate; fit one row for each"),
        ),
        Why::SeparatedWithinSubjects => (
            frame.response.name.as_str(),
            format!(
                "is separated within each '{group}': it hardly varies there, or the predictors order it perfectly, \
                 so the variance between them has no finite estimate; fit one row for each, or fewer predictors"
            ),
        ),
        Why::Undetermined { column } => (name(column), "has a coefficient that the data do not determine".into()),
        Why::WhollyBlank { column } => (name(column), "is blank in every row".into()),
        Why::ErrorExceedsChange { column, variance, error } => (
            name(column),
            format!(
                "has a variance of {variance:.3e} within each '{group}', given the exact predictors, so its readings cannot have \
                 independent errors of variance {error:.3e}; state a smaller error, or name it in --error-free"
            ),
        ),
        Why::TooManyUncertain { columns } => {
            let feature = format!("{columns} noisy or incomplete predictors in one fit of so many rows");
            return Error::Unsupported { method: "--group", feature, instead: "fit fewer, or give --missing drop" };
        }
        other => (group.as_str(), other.to_string()),
    };
    Error::column(column, problem)
}
