//! Moves that are reversible for the posterior under the quadratic.

use glm_loss::exp;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::Model;
use super::active::{Active, Evidence};
use crate::candidates::Candidates;
use crate::inclusion::Rate;
use crate::prior::Normal;

/// The shares of moves that propose the birth of one effect, and of a column with its parent. As
/// many propose each kind of death, and the rest a swap.
const BIRTH_SHARE: f64 = 0.3;
const PAIR_SHARE: f64 = 0.11;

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

    /// The odds of both, the second being conditional on the first.
    fn times(&self, second: &Self) -> f64 {
        self.total() * second.total() * exp(self.exponent + second.exponent)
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
    pub rates: [Rate; 2],
    pub most_terms: usize,
}

impl Moves<'_> {
    /// One move, picked at random so that any number of them in a row is reversible too.
    pub fn step(&mut self) {
        let kind = self.rng.random::<f64>();
        if kind < BIRTH_SHARE {
            return self.birth();
        }
        if kind >= 1.0 - PAIR_SHARE {
            return self.pair_birth();
        }
        if self.active.terms.is_empty() {
            return;
        }
        let position = self.rng.random_range(0..self.active.terms.len());
        let own = self.active.terms[position].0;
        if kind >= 1.0 - 2.0 * PAIR_SHARE {
            return self.pair_death(own);
        }
        self.active.remove(position);
        if own < self.model.candidates.fixed {
            let evidence = self.active.examine(&self.model.quadratic, own);
            self.insert_with(own, evidence, self.forced);
        } else if kind < 2.0 * BIRTH_SHARE {
            self.death(own);
        } else {
            self.swap(own);
        }
    }

    /// The odds of proposing the birth of a candidate that is out, against its death once in.
    fn birth_odds(&self, candidate: usize) -> f64 {
        self.model.proposals.chance(candidate) * (self.active.terms.len() + 1) as f64
    }

    fn birth(&mut self) {
        let Some(candidate) = self.model.proposals.birth(self.rng) else { return };
        if !self.active.is_in[candidate] && self.active.terms.len() < self.most_terms {
            let odds = self.odds(candidate);
            if self.rng.random::<f64>() * self.birth_odds(candidate)
                < odds.total() * exp(odds.exponent)
            {
                self.insert(candidate, &odds);
            }
        }
    }

    /// Leaves out an effect that was just removed, or puts it back with a new coefficient.
    fn death(&mut self, own: usize) {
        let odds = self.odds(own);
        if self.rng.random::<f64>() * odds.total() >= self.birth_odds(own) * exp(-odds.exponent) {
            self.insert(own, &odds);
        }
    }

    /// Correlated columns with opposite effects may fit well together, though neither does alone.
    fn pair_birth(&mut self) {
        let Some(child) = self.model.proposals.birth(self.rng) else { return };
        let Some(parent) = self.model.candidates.forest.parent[child] else { return };
        let Active { is_in, terms, .. } = &*self.active;
        if is_in[child] || is_in[parent] || terms.len() + 2 > self.most_terms {
            return;
        }
        let first = self.odds(child);
        self.insert(child, &first);
        let second = self.odds(parent);
        if self.rng.random::<f64>() * self.birth_odds(child) < first.times(&second) {
            self.insert(parent, &second);
        } else {
            self.active.remove(self.active.terms.len() - 1);
        }
    }

    fn pair_death(&mut self, child: usize) {
        let parent = self.model.candidates.forest.parent[child];
        let Some(parent) = parent.filter(|&parent| self.active.is_in[parent]) else { return };
        self.active.remove(self.active.position(parent));
        let (second, birth_odds) = (self.odds(parent), self.birth_odds(child));
        let (mean, precision, value) = self.active.remove(self.active.position(child));
        let first = self.odds(child);
        if self.rng.random::<f64>() * first.times(&second) >= birth_odds {
            self.active.insert(child, mean, precision, value);
            self.active.examine(&self.model.quadratic, parent);
            self.insert(parent, &second);
        }
    }

    /// Puts back either an effect that was just removed, or a rival.
    fn swap(&mut self, own: usize) {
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
        let (mut components, mut exponents) = ([0.0; 3], [0.0; 3]);
        for (k, prior) in self.slab.iter().enumerate() {
            let (mean, precision) = evidence.posterior(prior);
            exponents[k] =
                0.5 * (mean * mean * precision - prior.mean * prior.mean * prior.precision);
            components[k] = prior.weight * (prior.precision / precision).sqrt();
        }
        let exponent = exponents[0].max(exponents[1]).max(exponents[2]);
        components.iter_mut().zip(exponents).for_each(|(odds, own)| *odds *= exp(own - exponent));
        Odds { evidence, components, exponent: exponent + self.prior_log_odds(candidate) }
    }

    fn prior_log_odds(&self, candidate: usize) -> f64 {
        let Candidates { forest, factors, .. } = &self.model.candidates;
        let (is_in, [alone, beside]) = (&self.active.is_in, self.rates);
        if beside == alone {
            return alone.log_odds(factors[candidate]);
        }
        let parent_is_in = forest.parent[candidate].is_some_and(|parent| is_in[parent]);
        let change = |&child: &usize| {
            beside.log_chance(factors[child], is_in[child])
                - alone.log_chance(factors[child], is_in[child])
        };
        self.rates[usize::from(parent_is_in)].log_odds(factors[candidate])
            + forest.children[candidate].iter().map(change).sum::<f64>()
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
