//! Which candidates the sampler tries. These rates change its speed, but not its posterior.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::weighted::WeightedAliasIndex;

use crate::candidates::Candidates;

/// The warm-up is too short to tell a chance smaller than this from none.
const LEAST_DOUBT: f64 = 0.01;
/// Lets uncorrelated candidates change places now and then.
const LEAST_AFFINITY: f64 = 0.0002;

pub(super) struct Proposals {
    fixed: usize,
    births: Option<WeightedAliasIndex<f64>>,
    weights: Vec<f64>,
    /// For each free candidate, the running total of its free rivals' chances of replacing it.
    rivals: Vec<Vec<f64>>,
    /// Each one's weight times that total.
    flows: Vec<f64>,
}

impl Proposals {
    /// Proposes each free candidate in proportion to the variance of its being in.
    pub fn new(candidates: &Candidates, probabilities: &[f64]) -> Self {
        let fixed = candidates.fixed;
        let weight = |&p: &f64| p * (1.0 - p) + LEAST_DOUBT;
        let total: f64 = probabilities[fixed..].iter().map(weight).sum();
        let weights = Vec::from_iter(probabilities[fixed..].iter().map(|p| weight(p) / total));
        let rivals_of = |j: usize| {
            let mut total = 0.0;
            let rivals = candidates.correlation.col_as_slice(j)[fixed..].iter().zip(&weights);
            Vec::from_iter(rivals.enumerate().map(|(k, (correlation, weight))| {
                let affinity = correlation.powi(4) + LEAST_AFFINITY;
                total += if k + fixed == j { 0.0 } else { affinity * weight };
                total
            }))
        };
        let rivals = Vec::from_iter((fixed..candidates.len()).map(rivals_of));
        let flows = weights
            .iter()
            .zip(&rivals)
            .map(|(weight, totals)| weight * totals[totals.len() - 1])
            .collect();
        Self {
            fixed,
            births: WeightedAliasIndex::new(weights.clone()).ok(),
            weights,
            rivals,
            flows,
        }
    }

    /// A free candidate, if there are any.
    pub fn birth(&self, rng: &mut ChaCha8Rng) -> Option<usize> {
        self.births.as_ref().map(|births| self.fixed + rng.sample(births))
    }

    /// The chance that a birth is this free candidate's.
    pub fn chance(&self, candidate: usize) -> f64 {
        self.weights[candidate - self.fixed]
    }

    /// A rival for a free candidate, and the odds of proposing the reverse swap.
    pub fn rival(&self, candidate: usize, rng: &mut ChaCha8Rng) -> (usize, f64) {
        let (own, last) = (candidate - self.fixed, self.weights.len() - 1);
        let point = rng.random::<f64>() * self.rivals[own][last];
        let rival = self.rivals[own].partition_point(|&total| total <= point).min(last);
        (rival + self.fixed, self.flows[own] / self.flows[rival])
    }
}
