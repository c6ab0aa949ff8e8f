//! Which columns are worth the sampler's time.

use std::collections::BTreeSet;

use crate::algebra::{dot, largest};
use crate::sampler::Expansion;
use crate::select::Problem;

/// Adds free columns to `kept` until there are `count`, or no more.
///
/// Half are those that best explain the residual. The others are those that could best stand in
/// for one of the `effects`, each of which is a term of η, since they say nothing while it is in.
pub(crate) fn screen(
    problem: &Problem,
    expansion: &Expansion,
    effects: &[Vec<f64>],
    mut kept: BTreeSet<usize>,
    count: usize,
) -> Vec<usize> {
    let (free, weights) = (&problem.free, &problem.likelihood.weights);
    if free.len() <= count {
        return free.clone();
    }
    let unit = (dot(weights, &expansion.curvature) * expansion.noise.dispersion).sqrt();
    let scores_without = |effect: Option<&Vec<f64>>| {
        let slope = |i: usize| {
            expansion.slope[i] - effect.map_or(0.0, |term| term[i] * expansion.curvature[i])
        };
        Vec::from_iter((0..weights.len()).map(|i| weights[i] * slope(i) / unit))
    };
    let vectors =
        Vec::from_iter([None].into_iter().chain(effects.iter().map(Some)).map(scores_without));
    let mut z = vec![0.0; free.len() * vectors.len()];
    problem.sample.correlate(free, &Vec::from_iter(vectors.iter().map(Vec::as_slice)), &mut z);
    let rate = problem.inclusion.typical_rate();
    let priors = Vec::from_iter(free.iter().map(|&column| rate.log_odds(problem.factors[column])));
    let ranking = |k: usize| {
        let log_odds = |at: usize| 0.5 * z[at * vectors.len() + k].powi(2) + priors[at];
        largest((0..free.len()).map(|at| (free[at], log_odds(at))).collect(), count)
    };
    let rankings = Vec::from_iter((0..vectors.len()).map(ranking));
    for turn in 0..count {
        kept.insert(rankings[0][turn]);
        if !effects.is_empty() {
            kept.insert(rankings[1 + turn % effects.len()][turn / effects.len()]);
        }
        if kept.len() >= count {
            break;
        }
    }
    kept.into_iter().collect()
}
