//! Which lone columns the sampler tries. These rates change its speed, but not its posterior.

use std::sync::OnceLock;

use rand::RngExt;
use rand_distr::weighted::WeightedAliasIndex;

use super::Generator;
use crate::candidates::Candidates;

/// The warm-up is too short to tell a chance smaller than this from none.
const LEAST_DOUBT: f64 = 0.01;
/// Lets uncorrelated candidates change places now and then.
const LEAST_AFFINITY: f64 = 0.0002;

/// The variance of being in, by which a term is worth trying.
pub(super) fn doubt(probability: f64) -> f64 {
    probability * (1.0 - probability) + LEAST_DOUBT
}

/// How well one term might replace another.
pub(super) fn affinity(correlation: f64) -> f64 {
    correlation.powi(4) + LEAST_AFFINITY
}

pub(super) struct Proposals {
    fixed: usize,
    births: Option<WeightedAliasIndex<f64>>,
    weights: Vec<f64>,
    /// Each one's rivals, tabulated when first wanted.
    rivals: Vec<OnceLock<Option<WeightedAliasIndex<f64>>>>,
    /// The total of their weights, times its own.
    flows: Vec<f64>,
}

impl Proposals {
    /// Proposes each free lone column in proportion to its doubt.
    pub fn new(candidates: &Candidates, probabilities: &[f64]) -> Self {
        let (fixed, lone) =
            (candidates.fixed, &probabilities[candidates.fixed..candidates.grouped]);
        let total: f64 = lone.iter().map(|&p| doubt(p)).sum();
        let weights = Vec::from_iter(lone.iter().map(|&p| doubt(p) / total));
        let births = WeightedAliasIndex::new(weights.clone()).ok();
        let rivals = vec![OnceLock::new(); weights.len()];
        let mut result = Self { fixed, births, weights, rivals, flows: Vec::new() };
        let flow = |own| result.weights[own] * result.rival_weights(candidates, own).sum::<f64>();
        result.flows = (0..lone.len()).map(flow).collect();
        result
    }

    fn rival_weights(&self, candidates: &Candidates, own: usize) -> impl Iterator<Item = f64> {
        let correlations = &candidates.correlation.col_as_slice(self.fixed + own)[self.fixed..];
        let rivals = correlations.iter().zip(&self.weights).enumerate();
        rivals.map(move |(k, (&r, weight))| if k == own { 0.0 } else { affinity(r) * weight })
    }

    /// A free candidate, if there are any.
    #[inline(always)]
    pub fn birth(&self, rng: &mut Generator) -> Option<usize> {
        self.births.as_ref().map(|births| self.fixed + rng.sample(births))
    }

    /// The chance that a birth is this free candidate's.
    pub fn chance(&self, candidate: usize) -> f64 {
        self.weights[candidate - self.fixed]
    }

    /// A rival for a free candidate, and the odds of proposing the reverse swap.
    #[inline(always)]
    pub fn rival(
        &self,
        candidates: &Candidates,
        candidate: usize,
        rng: &mut Generator,
    ) -> (usize, f64) {
        let own = candidate - self.fixed;
        let table = || WeightedAliasIndex::new(self.rival_weights(candidates, own).collect()).ok();
        let rival = self.rivals[own].get_or_init(table).as_ref().map_or(own, |all| rng.sample(all));
        (rival + self.fixed, self.flows[own] / self.flows[rival])
    }
}
