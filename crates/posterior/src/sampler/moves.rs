//! Moves that are reversible for the posterior under the quadratic.

use glm_loss::exp;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::Model;
use super::active::{Active, Evidence};
use crate::prior::Normal;

/// The share of moves that start from an effect that is in, to redraw or replace it.
const SWAP_SHARE: f64 = 0.25;

/// An index drawn in proportion to its weight.
pub(super) fn choose(weights: &[f64], rng: &mut ChaCha8Rng) -> usize {
    let mut point = rng.random::<f64>() * weights.iter().sum::<f64>();
    let passes = |weight: &f64| {
        point -= weight;
        point < 0.0
    };
    weights.iter().position(passes).unwrap_or(0)
}

/// The conditional odds that a candidate is in with each component, over `exp(exponent)`.
struct Odds {
    evidence: Evidence,
    components: [f64; 3],
    exponent: f64,
}

impl Odds {
    fn total(&self) -> f64 {
        self.components.iter().sum()
    }
}

/// The moves, at fixed values of the prior's parameters.
pub(super) struct Moves<'a> {
    pub model: &'a Model,
    pub active: &'a mut Active,
    pub rng: &'a mut ChaCha8Rng,
    pub slab: [Normal; 3],
    pub forced: Normal,
    /// The chance of being in when the parent is out or absent, and when it is in.
    pub rates: [f64; 2],
    pub most_terms: usize,
}

impl Moves<'_> {
    /// One move, picked at random so that any number of them in a row is reversible too.
    pub fn step(&mut self) {
        if self.rng.random::<f64>() < SWAP_SHARE {
            self.swap();
        } else if let Some(candidate) = self.model.proposals.visit(self.rng) {
            self.redraw(candidate);
        }
    }

    /// Draws whether a candidate is in, and its coefficient.
    fn redraw(&mut self, candidate: usize) {
        if self.active.is_in[candidate] {
            let position = self.active.terms.iter().position(|term| term.0 == candidate);
            self.active.remove(position.expect("a candidate that is in has a term"));
        }
        if self.active.terms.len() < self.most_terms {
            let odds = self.odds(candidate);
            let uniform = self.rng.random::<f64>();
            if uniform * exp(-odds.exponent) < (1.0 - uniform) * odds.total() {
                self.insert(candidate, &odds);
            }
        }
    }

    /// Takes out an effect, and puts either it or a rival back.
    fn swap(&mut self) {
        if self.active.terms.is_empty() {
            return;
        }
        let position = self.rng.random_range(0..self.active.terms.len());
        let own = self.active.terms[position].0;
        self.active.remove(position);
        if own < self.model.candidates.fixed {
            let evidence = self.active.examine(&self.model.quadratic, own);
            return self.insert_with(own, evidence, self.forced);
        }
        let (rival, reverse) = self.model.proposals.rival(own, self.rng);
        let challenge = (rival != own && !self.active.is_in[rival]).then(|| self.odds(rival));
        let odds = self.odds(own);
        if let Some(challenge) = challenge
            && self.rng.random::<f64>() * odds.total()
                < reverse * challenge.total() * exp(challenge.exponent - odds.exponent)
        {
            self.active.examine(&self.model.quadratic, rival);
            self.insert(rival, &challenge);
        } else {
            self.insert(own, &odds);
        }
    }

    fn odds(&mut self, candidate: usize) -> Odds {
        let evidence = self.active.examine(&self.model.quadratic, candidate);
        let prior_odds = self.prior_odds(candidate);
        let parts = self.slab.map(|prior| {
            let (mean, precision) = evidence.posterior(&prior);
            let exponent = 0.5 * (mean * mean * precision - prior.mean * prior.mean * prior.precision);
            (prior_odds * prior.weight * (prior.precision / precision).sqrt(), exponent)
        });
        let exponent = parts[0].1.max(parts[1].1).max(parts[2].1);
        Odds { evidence, components: parts.map(|(size, own)| size * exp(own - exponent)), exponent }
    }

    fn prior_odds(&self, candidate: usize) -> f64 {
        let (forest, is_in, [alone, beside]) = (&self.model.candidates.forest, &self.active.is_in, self.rates);
        let rate = if forest.parent[candidate].is_some_and(|parent| is_in[parent]) { beside } else { alone };
        let mut odds = self.model.candidates.odds[candidate] * rate / (1.0 - rate);
        for &child in forest.children[candidate].iter().filter(|_| beside != alone) {
            odds *= if is_in[child] { beside / alone } else { (1.0 - beside) / (1.0 - alone) };
        }
        odds
    }

    fn insert(&mut self, candidate: usize, odds: &Odds) {
        let prior = self.slab[choose(&odds.components, self.rng)];
        self.insert_with(candidate, odds.evidence, prior);
    }

    fn insert_with(&mut self, candidate: usize, evidence: Evidence, prior: Normal) {
        let (mean, precision) = evidence.posterior(&prior);
        let value = mean + self.rng.sample::<f64, _>(StandardNormal) / precision.sqrt();
        self.active.insert(candidate, mean, precision, value);
    }
}
