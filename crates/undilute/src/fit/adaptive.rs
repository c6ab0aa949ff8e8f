//! The adaptive lasso, tuned over its initial fit, its exponent and λ.

use optim::{Coefficients, Equations, NoRoot};

use super::problem::finite_mean;
use super::{Adaptive, AdaptiveCurve, Findings, Grid, Problem, Recipe, Trace, Training, ridge};
use crate::tune::{by_cv, cross_validate, cross_validate_one, least_error, position_of_least};
use crate::{Error, Initial, Result, Tune};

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

/// The path of the best variant, cross-validated if the plan asks for that.
pub(super) fn trace(problem: &Problem, base: &Recipe, findings: &mut Findings) -> Result<Trace> {
    let (options, whole) = (problem.plan.options, problem.whole());
    let (mut kinds, mut initials) = (Vec::new(), Vec::new());
    for &kind in &options.initial {
        match initial_fit(problem, &whole, kind) {
            Err(error) if options.initial.len() > 1 && error != Error::Cancelled => {
                findings.notes.push(format!("the {kind} initial fit was passed over: {error}"));
            }
            fitted => {
                initials.push(fitted?);
                kinds.push(kind);
            }
        }
    }
    if kinds.is_empty() {
        let (kind, initial) = least_squares_or_ridge(problem, &whole)?;
        (kinds, initials) = (vec![kind], vec![initial]);
    }

    let mut variants = Vec::new();
    for (initial, beta) in initials.iter().enumerate() {
        for &gamma in if options.gamma.is_empty() { &[1.0] } else { &options.gamma[..] } {
            let mean_factor = finite_mean(&factors(problem, beta, gamma, 1.0));
            let mut recipe = Recipe {
                factors: factors(problem, beta, gamma, mean_factor).into(),
                ..base.clone()
            };
            if let Grid::Falling { ratio, .. } = &mut recipe.grid {
                // A column enters at a λ that goes as its coefficient to the power 1 + γ.
                *ratio = ratio.powf(0.5 * (1.0 + gamma.max(1.0)));
            }
            if problem.plan.tune.cross_validates() {
                recipe.grid = problem.fixed_grid(&whole, &recipe)?;
            }
            variants.push(Variant { initial, gamma, mean_factor, recipe });
        }
    }

    let paths = |training: &Training| {
        let refit = |&kind: &Initial| match kind {
            Initial::Ols => Ok(least_squares_or_ridge(problem, training)?.1),
            _ => initial_fit(problem, training, kind),
        };
        let is_whole = training.held_out.is_empty();
        let own: Vec<_> = if is_whole {
            initials.clone()
        } else {
            kinds.iter().map(refit).collect::<Result<_>>()?
        };
        let path = |variant: &Variant| {
            let factors =
                factors(problem, &own[variant.initial], variant.gamma, variant.mean_factor);
            problem.trace(training, &Recipe { factors: factors.into(), ..variant.recipe.clone() })
        };
        variants.iter().map(path).collect()
    };
    let mut traces = if problem.plan.tune.cross_validates() {
        cross_validate(problem, &whole, base, base.grid.len() * variants.len(), paths)?
    } else {
        vec![problem.trace_whole(&variants[0].recipe)?]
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
    findings.adaptive = Some(Adaptive {
        initial: kinds[variants[best].initial],
        gamma: variants[best].gamma,
        penalty_factors: variants[best].recipe.factors.to_vec(),
        cv_grid: variants
            .iter()
            .zip(&traces)
            .map(curve)
            .filter(|curve| !curve.errors.is_empty())
            .collect(),
    });
    Ok(traces.swap_remove(best))
}

fn factors(problem: &Problem, initial: &[f64], gamma: f64, mean: f64) -> Vec<f64> {
    let weights = adaptive_weights(initial, gamma).into_iter().zip(&problem.factors);
    weights
        .map(
            |(weight, &own)| {
                if own == 0.0 || own.is_infinite() { own } else { own * weight / mean }
            },
        )
        .collect()
}

fn least_squares_or_ridge(problem: &Problem, training: &Training) -> Result<(Initial, Vec<f64>)> {
    let ridge = |_| Ok((Initial::Ridge, initial_fit(problem, training, Initial::Ridge)?));
    initial_fit(problem, training, Initial::Ols).map(|beta| (Initial::Ols, beta)).or_else(ridge)
}

/// A coefficient for every column, in the units in which the penalty measures it.
fn initial_fit(problem: &Problem, training: &Training, kind: Initial) -> Result<Vec<f64>> {
    let coefficients = match kind {
        Initial::Ols => unpenalised(problem, training)?,
        Initial::Ridge => ridge::cross_validated(problem, training)?,
        Initial::Lasso => {
            let mut points = cross_validate_one(problem, training, &problem.plain_lasso())?.points;
            points.swap_remove(by_cv(&points, false, Tune::CvMin)?).coefficients
        }
    };
    let mut beta = vec![0.0; problem.factors.len()];
    for (column, value) in coefficients.terms {
        let scale =
            if problem.plan.options.standardize { training.sample.moments(column).sd } else { 1.0 };
        beta[column] = value * scale;
    }
    Ok(beta)
}

fn unpenalised(problem: &Problem, training: &Training) -> Result<Coefficients> {
    let columns = problem.columns(training);
    crate::error::at_least(
        "an unpenalised initial fit",
        columns.len() + 2,
        "rows",
        training.sample.size(),
    )?;
    if let Some(beta) =
        problem.gram(training).and_then(|gram| gram.solve(&columns, ILL_CONDITIONED))
    {
        return Ok(training.sample.unscale(&columns, &beta));
    }
    let equations = Equations::new(&training.sample, &columns);
    let root =
        equations.solve(problem.plan.score(), None, None).map_err(|why| problem.no_root(why))?;
    let inflated = (0..columns.len()).find(|&k| root.inverse_jacobian()[(k, k)] > ILL_CONDITIONED);
    inflated.map_or_else(
        || Ok(root.coefficients()),
        |k| Err(problem.no_root(NoRoot::Collinear(columns[k]))),
    )
}
