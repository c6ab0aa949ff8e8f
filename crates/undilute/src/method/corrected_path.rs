//! A path of the corrected loss within an ℓ1 ball, as in CsLasso and WsLasso.

use optim::{Coefficients, Level};

use super::{Outcome, conclude};
use crate::context::{Context, is_optional};
use crate::error::Result;
use crate::likelihood::{Independent, Likelihood};
use crate::output::PathPoint;
use crate::path::{Grid, Recipe};
use crate::spec::{Families, Feature, Penalty, Start, Support, Tune};
use crate::tune::{by_cv, cross_validate_one, trace_and_choose};

pub(super) const SUPPORT: Support = Support {
    name: "a corrected path",
    families: Families::Correctable,
    features: &[
        Feature::MeasurementError,
        Feature::Weights,
        Feature::Design,
        Feature::Frequency,
        Feature::WeightedScore,
        Feature::OtherPenalty,
        Feature::Lambda,
        Feature::Radius,
        Feature::Pivot,
        Feature::Tuning,
    ],
    instead: "use --penalty none",
};

pub(super) fn estimate(context: &Context, likelihood: &dyn Likelihood) -> Result<Outcome> {
    let lasso =
        context.plan.options.needs_naive_lasso().then(|| NaiveLasso::new(context)).transpose()?;
    let recipe = recipe(context, likelihood, lasso.as_ref());
    let (trace, chosen) = trace_and_choose(&recipe)?;
    let naive = (!context.plan.refit).then(|| uncorrected_twin(&recipe, &trace.points[chosen]));
    let mut outcome = conclude(&recipe, trace, chosen)?;
    if let Some(naive) = naive {
        outcome.estimates.correction.get_or_insert_default().naive = naive;
    }
    Ok(outcome)
}

/// The planned path, in balls whose scale comes from `lasso` unless they are given.
fn recipe<'a>(
    context: &'a Context,
    likelihood: &'a dyn Likelihood,
    lasso: Option<&'a NaiveLasso>,
) -> Recipe<'a> {
    let (options, planned) = (context.plan.options, Recipe::planned(context, likelihood));
    let Some(lasso) = lasso else { return planned };
    let grid = match options.penalty {
        Penalty::Lasso if context.plan.grid.is_empty() => Grid::Given(
            (2..=40).map(|step| Level::radius(lasso.norm * f64::from(step) / 20.0)).collect(),
        ),
        // A ball would make ridge regression sparse. Its path ends where the ridge no longer holds it.
        _ if options.is_ridge() => planned.grid.clone(),
        _ => Grid::planned(context, 2.0 * lasso.norm),
    };
    let start = (options.start == Start::Lasso).then_some(&lasso.best);
    Recipe { grid, start, ..planned }
}

/// The best point of the cross-validated lasso that ignores the error.
struct NaiveLasso {
    best: Coefficients,
    /// The ℓ1 norm of that point.
    norm: f64,
}

impl NaiveLasso {
    fn new(context: &Context) -> Result<Self> {
        let (whole, sample) = (context.whole(), context.sample);
        let trace = cross_validate_one(
            &whole,
            &Recipe::lasso(context, &Independent::ignoring_error(context)),
        )?;
        let best = trace.points[by_cv(&trace.points, false, Tune::CvMin)?].coefficients.clone();
        // A criterion needs the small sets on the path, which one heavily penalised column's share
        // of the norm would skip.
        let mut factors = context.factors.clone();
        if context.plan.tune.is_criterion() {
            for (j, factor) in factors.iter_mut().enumerate().filter(|own| is_optional(*own.1)) {
                *factor /= context.relative_factor(j).max(1.0);
            }
        }
        let weights = context.penalty_weights(&whole, &factors)?;
        let (columns, beta) = sample.rescale(&best);
        // On noise that lasso is empty, so the scale has a floor of a few standard errors.
        let penalised =
            (0..context.factors.len()).map(|j| weights.l1_weight(j)).filter(|w| is_optional(*w));
        let least_weight = penalised.reduce(f64::min).unwrap_or(1.0);
        let floor = 5.0 * context.unit() * least_weight / (sample.size() as f64).sqrt();
        Ok(Self { norm: weights.norm(&columns, &beta).max(floor), best })
    }
}

/// The same penalty on the same columns at the same level, with the error ignored.
fn uncorrected_twin(recipe: &Recipe, point: &PathPoint) -> Option<Coefficients> {
    let context = recipe.context;
    let mut factors = vec![f64::INFINITY; context.factors.len()];
    point.support().into_iter().for_each(|column| factors[column] = context.factors[column]);
    let (likelihood, grid) = (&Independent::new(context), Grid::Given(vec![point.level]));
    let twin = Recipe { likelihood, factors: factors.into(), grid, start: None, ..recipe.clone() };
    Some(twin.trace_whole().ok()?.points.pop()?.coefficients)
}
