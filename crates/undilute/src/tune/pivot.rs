//! The λ that the scores of unrelated columns are unlikely to exceed.

use optim::Level;

use crate::Result;
use crate::fit::{Grid, Problem, Recipe, Trace};
use crate::normal::upper_quantile;

/// Solves at `λ = c·σ·Φ⁻¹(1 − α/2p)/√n`, where σ is the spread of a row's score.
///
/// The weighted score has σ = ½ whatever the coefficients are. Other losses alternate between λ
/// and the σ of its fit, as the scaled lasso does.
pub(crate) fn trace_at_pivot(problem: &Problem, recipe: &Recipe, radius: f64) -> Result<Trace> {
    let (options, sample) = (problem.plan.options, problem.sample);
    let tail = 0.5 * options.pivot_alpha / problem.candidates() as f64;
    let inverse_rows: f64 = sample.weights().iter().map(|weight| weight * weight).sum();
    let per_spread = options.pivot_c * upper_quantile(tail) * inverse_rows.sqrt();
    let at = |lambda| {
        problem.trace_whole(&Recipe {
            grid: Grid::Given(vec![Level { lambda, radius }]),
            ..recipe.clone()
        })
    };
    if problem.plan.weighted_score {
        return at(0.5 * per_spread);
    }
    let mut trace = at(f64::MAX.sqrt())?;
    for _ in 0..50 {
        let point = &trace.points[0];
        let eta = problem.linear_predictor(&point.coefficients);
        let rows =
            sample.response().iter().zip(eta).zip(sample.weights()).filter(|row| *row.1 > 0.0);
        let variance: f64 =
            rows.map(|((&y, eta), weight)| weight * recipe.loss.at(y, eta).slope.powi(2)).sum();
        let lambda = per_spread * variance.sqrt();
        if (lambda - point.level.lambda).abs() <= 1e-3 * lambda {
            break;
        }
        trace = at(lambda)?;
    }
    Ok(trace)
}
