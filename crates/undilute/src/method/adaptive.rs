//! The adaptive lasso, tuned over its initial fit, its exponent and λ.

use optim::{Coefficients, Equations, Level};

use super::{Outcome, Selection, conclude};
use crate::context::{Context, Training, finite_mean};
use crate::error::{Error, Result, at_least};
use crate::likelihood::{Independent, Likelihood, collinear, solve};
use crate::note::Note;
use crate::output::{Adaptive, AdaptiveCurve};
use crate::path::{Grid, Recipe, Trace};
use crate::spec::{Families, Feature, Initial, Support, Tune};
use crate::tune::{
    by_cv, cross_validate, cross_validate_one, least_error, position_of_least, trace_and_choose,
    tuned_ridge,
};

pub(super) const SUPPORT: Support = Support {
    name: "penalty adaptive",
    families: Families::All,
    features: &[
        Feature::Group,
        Feature::Survival,
        Feature::Weights,
        Feature::Design,
        Feature::Frequency,
        Feature::WeightedScore,
        Feature::Lars,
        Feature::Lambda,
        Feature::Radius,
        Feature::Tuning,
    ],
    instead: "use --penalty scad or mcp, which also spare large coefficients",
};

/// Least squares makes poor weights once a coefficient's variance is inflated this many times.
const ILL_CONDITIONED: f64 = 1e6;

/// The penalty factors `1/|β|^γ` of the adaptive lasso, from standardised initial coefficients.
///
/// A coefficient of zero gives an infinite factor, which excludes its column.
///
/// ```
/// assert_eq!(undilute::adaptive_weights(&[-2.0, 0.0], 2.0), [0.25, f64::INFINITY]);
/// ```
pub fn adaptive_weights(initial: &[f64], gamma: f64) -> Vec<f64> {
    initial.iter().map(|beta| 1.0 / beta.abs().powf(gamma)).collect()
}

/// One initial fit and exponent.
struct Variant<'a> {
    /// Its position among the initial fits.
    initial: usize,
    gamma: f64,
    /// What the factors are divided by. Folds share it, or one λ would mean something else in each.
    mean_factor: f64,
    recipe: Recipe<'a>,
}

pub(super) fn estimate(context: &Context, likelihood: &dyn Likelihood) -> Result<Outcome> {
    let (base, mut notes) = (Recipe::planned(context, likelihood), Vec::new());
    let (options, whole) = (context.plan.options, context.whole());
    let (mut kinds, mut initials) = (Vec::new(), Vec::new());
    for &kind in &options.initial {
        match initial_fit(&base, &whole, kind) {
            Err(error) if options.initial.len() > 1 && error != Error::Cancelled => {
                notes.push(Note::InitialFitFailed {
                    initial: kind.to_string(),
                    why: error.to_string(),
                });
            }
            fitted => {
                initials.push(fitted?);
                kinds.push(kind);
            }
        }
    }
    if kinds.is_empty() {
        let (kind, initial) = least_squares_or_ridge(&base, &whole)?;
        (kinds, initials) = (vec![kind], vec![initial]);
    }

    let mut variants = Vec::new();
    for (initial, beta) in initials.iter().enumerate() {
        for &gamma in if options.gamma.is_empty() { &[1.0] } else { &options.gamma[..] } {
            let mean_factor = finite_mean(&factors(context, beta, gamma, 1.0));
            let mut recipe = Recipe {
                factors: factors(context, beta, gamma, mean_factor).into(),
                ..base.clone()
            };
            if let Grid::Falling { ratio, .. } = &mut recipe.grid {
                // A column enters at a λ that goes as its coefficient to the power 1 + γ.
                *ratio = ratio.powf(0.5 * (1.0 + gamma.max(1.0)));
            }
            if context.plan.tune.cross_validates() {
                recipe.grid = recipe.fixed_grid(&whole)?;
            }
            variants.push(Variant { initial, gamma, mean_factor, recipe });
        }
    }

    let paths = |training: &Training| {
        let refit = |&kind: &Initial| match kind {
            Initial::Ols => Ok(least_squares_or_ridge(&base, training)?.1),
            _ => initial_fit(&base, training, kind),
        };
        let is_whole = training.held_out.is_empty();
        let own: Vec<_> = if is_whole {
            initials.clone()
        } else {
            kinds.iter().map(refit).collect::<Result<_>>()?
        };
        let path = |variant: &Variant| {
            let factors =
                factors(context, &own[variant.initial], variant.gamma, variant.mean_factor);
            Recipe { factors: factors.into(), ..variant.recipe.clone() }.trace(training)
        };
        variants.iter().map(path).collect()
    };
    let (mut traces, chosen) = if context.plan.tune.cross_validates() {
        (
            cross_validate(context, &whole, likelihood, base.grid.len() * variants.len(), paths)?,
            None,
        )
    } else {
        trace_and_choose(&variants[0].recipe).map(|(trace, chosen)| (vec![trace], Some(chosen)))?
    };

    let least = |trace: &Trace| {
        least_error(&trace.points, false).map_or(f64::INFINITY, |least| least.1.value)
    };
    let best = position_of_least(traces.iter().map(least)).unwrap_or(0);
    let curve = |(variant, trace): (&Variant, &Trace)| AdaptiveCurve {
        initial: kinds[variant.initial],
        gamma: variant.gamma,
        errors: trace
            .points
            .iter()
            .filter_map(|point| Some((point.level.lambda, point.cv?)))
            .collect(),
    };
    let adaptive = Some(Adaptive {
        initial: kinds[variants[best].initial],
        gamma: variants[best].gamma,
        penalty_factors: variants[best].recipe.factors[..context.frame.predictors].to_vec(),
        cv_grid: variants
            .iter()
            .zip(&traces)
            .map(curve)
            .filter(|curve| !curve.errors.is_empty())
            .collect(),
    });
    let mut trace = traces.swap_remove(best);
    let chosen = chosen.map_or_else(|| by_cv(&trace.points, false, context.plan.tune), Ok)?;
    trace.notes.splice(..0, notes);
    let Outcome { estimates, selection } = conclude(&base, trace, chosen)?;
    Ok(Outcome { estimates, selection: Selection { adaptive, ..selection } })
}

fn factors(context: &Context, initial: &[f64], gamma: f64, mean: f64) -> Vec<f64> {
    let weights = adaptive_weights(initial, gamma).into_iter().zip(&context.factors);
    weights
        .map(
            |(weight, &own)| {
                if own == 0.0 || own.is_infinite() { own } else { own * weight / mean }
            },
        )
        .collect()
}

fn least_squares_or_ridge(base: &Recipe, training: &Training) -> Result<(Initial, Vec<f64>)> {
    let ridge = |_| Ok((Initial::Ridge, initial_fit(base, training, Initial::Ridge)?));
    initial_fit(base, training, Initial::Ols).map(|beta| (Initial::Ols, beta)).or_else(ridge)
}

/// The size of every column's term, in the units in which the penalty measures it.
fn initial_fit(base: &Recipe, training: &Training, kind: Initial) -> Result<Vec<f64>> {
    let context = base.context;
    let coefficients = match kind {
        Initial::Ols => unpenalised(base, training)?,
        Initial::Ridge => tuned_ridge(context, base.likelihood, training)?,
        Initial::Lasso => {
            // The weighted score, if it was asked for, is for the final path alone.
            let plain = Independent::ignoring_error(context);
            let likelihood = if context.plan.weighted_score { &plain } else { base.likelihood };
            let mut points =
                cross_validate_one(training, &Recipe::lasso(context, likelihood))?.points;
            points.swap_remove(by_cv(&points, false, Tune::CvMin)?).coefficients
        }
    };
    let (columns, standardised) = training.sample.rescale(&coefficients);
    let mut beta = vec![0.0; context.factors.len()];
    for (column, value) in coefficients.terms {
        let scale = if context.plan.standardize { training.sample.moments(column).sd } else { 1.0 };
        beta[column] = value * scale;
    }
    if !context.frame.groups.is_empty() {
        let sizes =
            context.penalty_weights(training, &context.factors)?.sizes(&columns, &standardised);
        let groups = context.frame.groups.iter();
        for &column in groups.flat_map(|group| group.columns.iter().chain(&group.brings)) {
            beta[column] = sizes[column];
        }
    }
    Ok(beta)
}

fn unpenalised(base: &Recipe, training: &Training) -> Result<Coefficients> {
    let (context, columns) = (base.context, base.context.columns(training));
    at_least("an unpenalised initial fit", columns.len() + 2, "rows", training.sample.size())?;
    if context.frame.survival.is_some() {
        let grid = Grid::Given(vec![Level::lambda(0.0)]);
        let mut trace =
            Recipe { grid, ..Recipe::lasso(context, base.likelihood) }.trace(training)?;
        return Ok(trace.points.swap_remove(0).coefficients);
    }
    if let Some(beta) =
        context.gram(training).and_then(|gram| gram.solve(&columns, ILL_CONDITIONED))
    {
        return Ok(training.sample.unscale(&columns, &beta));
    }
    let equations = Equations::new(&training.sample, &columns);
    let root = solve(context, &equations)?;
    let inflated = (0..columns.len()).find(|&k| root.inverse_jacobian()[(k, k)] > ILL_CONDITIONED);
    inflated.map_or_else(|| Ok(root.coefficients()), |k| Err(collinear(context, columns[k])))
}
