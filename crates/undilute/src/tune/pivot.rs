//! The λ that the scores of unrelated columns are unlikely to exceed.

use optim::Level;

use crate::error::Result;
use crate::path::{Grid, Recipe, Trace};
use crate::quantiles::upper_quantile;

/// Solves at `λ = c·σ·Φ⁻¹(1 − α/2p)/√n`, where σ is the spread of a row's score.
///
/// The weighted score has σ = ½ whatever the coefficients are. Other losses alternate between λ
/// and the σ of its fit, as the scaled lasso does.
pub(super) fn trace_at_pivot(recipe: &Recipe) -> Result<Trace> {
    let (context, radius) = (recipe.context, recipe.grid.widest());
    let (options, sample) = (context.plan.options, context.sample);
    let tail = 0.5 * options.pivot_alpha / context.candidates() as f64;
    let inverse_rows = match context.frame.survey.units {
        Some(_) => 1.0 / context.effective_rows(),
        None => context.mean(context.weights_of_one()),
    };
    let per_spread = options.pivot_c * upper_quantile(tail) * inverse_rows.sqrt();
    // The threshold is for a column of mean square one, whatever the other columns' factors are.
    let factor = |j: usize| match sample.inverse_scale(j) * sample.moments(j).sd {
        0.0 => context.factors[j],
        unit => (context.relative_factor(j) * context.evidence_factor(j)).sqrt() / unit,
    };
    let factors = Vec::from_iter((0..context.factors.len()).map(factor));
    let at = |lambda| {
        let grid = Grid::Given(vec![Level { lambda, radius }]);
        Recipe { grid, factors: factors[..].into(), ..recipe.clone() }.trace_whole()
    };
    if context.plan.weighted_score {
        return at(0.5 * per_spread);
    }
    let mut joint = recipe.likelihood.joint(&context.whole())?;
    let mut trace = at(f64::MAX.sqrt())?;
    for _ in 0..50 {
        let point = &trace.points[0];
        let eta = context.linear_predictor(&point.coefficients);
        let slopes = match &mut joint {
            Some(joint) => {
                joint.move_to(&eta);
                Vec::from_iter(
                    joint
                        .slopes()
                        .iter()
                        .zip(sample.weights())
                        .map(|(slope, weight)| slope / weight),
                )
            }
            None => sample
                .response()
                .iter()
                .zip(eta)
                .map(|(&y, eta)| context.plan.loss.at(y, eta).slope)
                .collect(),
        };
        let variance = context.mean(slopes.iter().map(|slope| slope * slope));
        let lambda = per_spread * variance.sqrt();
        if (lambda - point.level.lambda).abs() <= 1e-3 * lambda {
            break;
        }
        trace = at(lambda)?;
    }
    Ok(trace)
}
