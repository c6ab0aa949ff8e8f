//! Moves of lone columns that are reversible for the posterior under the quadratic.

use glm_loss::exp;
use pulp::{Simd, WithSimd};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::active::{Active, Evidence};
use super::{Generator, Model};
use crate::candidates::Candidates;
use crate::inclusion::Rate;
use crate::prior::Normal;

/// The shares of moves that propose the birth of one effect, and of a column with its parent. As
/// many propose each kind of death, and the rest a swap.
const BIRTH_SHARE: f64 = 0.3;
const PAIR_SHARE: f64 = 0.11;

/// An index drawn in proportion to its weight.
#[inline]
pub(super) fn choose(weights: &[f64], rng: &mut Generator) -> usize {
    let mut point = rng.random::<f64>() * weights.iter().sum::<f64>();
    let passes = |weight: &f64| {
        point -= weight;
        point < 0.0
    };
    weights.iter().position(passes).unwrap_or(0)
}

/// The conditional odds that a candidate is in with each component, over `exp(exponent)`.
pub(super) struct Odds {
    evidence: Evidence,
    components: [f64; 4],
    exponent: f64,
}

impl Odds {
    fn total(&self) -> f64 {
        self.components.iter().sum()
    }

    pub fn ln(&self) -> f64 {
        self.total().ln() + self.exponent
    }

    /// The odds of both, the second being conditional on the first.
    fn times(&self, second: &Self) -> f64 {
        self.total() * second.total() * exp(self.exponent + second.exponent)
    }
}

/// A run of moves, at fixed values of the prior's parameters.
pub(super) struct Moves<'a> {
    pub model: &'a Model,
    pub active: &'a mut Active,
    pub rng: &'a mut Generator,
    pub slab: [Normal; 3],
    pub group_slab: [Normal; 3],
    pub forced: Normal,
    /// The chance of being in when the parent is out or absent, and when it is in.
    pub rates: [Rate; 2],
    pub interaction_rate: Rate,
    pub most_terms: usize,
    pub count: usize,
}

impl WithSimd for Moves<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, _: S) {
        for _ in 0..self.count {
            self.step();
        }
    }
}

impl Moves<'_> {
    /// Brings in some candidates in turn, each with the component given or else one that is drawn.
    /// Returns the logarithm of their importance weight, without a constant.
    #[inline(always)]
    pub fn fill(&mut self, effects: &[(usize, Option<Normal>)]) -> f64 {
        let (candidates, mut log_weight) = (&self.model.candidates, 0.0);
        for &(candidate, prior) in effects {
            if !candidates.is_shared(candidate) {
                let log_odds = self.bring_in_one(candidate, prior);
                log_weight += if candidate < candidates.fixed { 0.0 } else { log_odds };
            } else if candidates.is_free_lead(candidate) {
                log_weight += self.bring_in(candidate, prior);
            }
        }
        log_weight
    }

    /// Brings in a term of one candidate, and returns its log odds.
    #[inline(always)]
    pub fn bring_in_one(&mut self, candidate: usize, prior: Option<Normal>) -> f64 {
        let odds = self.examine(candidate);
        let prior = prior.unwrap_or_else(|| self.slab[choose(&odds.components, self.rng)]);
        let value = self.draw(odds.evidence, prior);
        self.active.insert(candidate, odds.evidence, prior, value);
        odds.ln()
    }

    /// One move, picked at random so that any number of them in a row is reversible too.
    #[inline(always)]
    fn step(&mut self) {
        if self.model.flip_share > 0.0 && self.rng.random::<f64>() < self.model.flip_share {
            return self.flip();
        }
        let kind = self.rng.random::<f64>();
        if kind < BIRTH_SHARE {
            return self.birth();
        }
        if kind >= 1.0 - PAIR_SHARE {
            return self.pair_birth();
        }
        if self.active.effects.is_empty() {
            return;
        }
        let position = self.rng.random_range(0..self.active.effects.len());
        let own = self.active.effects[position].0;
        if kind >= 1.0 - 2.0 * PAIR_SHARE {
            return self.pair_death(own);
        }
        let evidence = self.active.evidence(position);
        let prior = if own < self.model.candidates.fixed {
            self.forced
        } else if own >= self.model.candidates.grouped {
            self.active.effects[position].1
        } else {
            let odds = self.odds(own, evidence);
            let is_gone = if kind < 2.0 * BIRTH_SHARE {
                self.death(position, &odds)
            } else {
                self.swap(position, &odds)
            };
            if is_gone {
                return;
            }
            self.slab[choose(&odds.components, self.rng)]
        };
        let value = self.draw(evidence, prior);
        self.active.renew(position, prior, value);
    }

    /// The odds of proposing the birth of a candidate, against its death once there are `effects`.
    #[inline(always)]
    fn birth_odds(&self, candidate: usize, effects: usize) -> f64 {
        self.model.proposals.chance(candidate) * effects as f64
    }

    #[inline(always)]
    fn birth(&mut self) {
        let Some(candidate) = self.model.proposals.birth(self.rng) else { return };
        let effects = self.active.effects.len() + 1;
        if !self.active.is_in[candidate] && effects <= self.most_terms {
            let odds = self.examine(candidate);
            if self.rng.random::<f64>() * self.birth_odds(candidate, effects)
                < odds.total() * exp(odds.exponent)
            {
                self.insert(candidate, &odds);
            }
        }
    }

    /// Says whether an effect was taken out.
    #[inline(always)]
    fn death(&mut self, position: usize, odds: &Odds) -> bool {
        let birth_odds =
            self.birth_odds(self.active.effects[position].0, self.active.effects.len());
        let is_gone = self.rng.random::<f64>() * odds.total() < birth_odds * exp(-odds.exponent);
        if is_gone {
            self.active.remove(position);
        }
        is_gone
    }

    /// Correlated columns with opposite effects may fit well together, though neither does alone.
    #[inline(always)]
    fn pair_birth(&mut self) {
        let Some(child) = self.model.proposals.birth(self.rng) else { return };
        let Some(parent) = self.model.candidates.forest.parent[child] else { return };
        let (is_in, effects) = (&self.active.is_in, self.active.effects.len() + 2);
        if is_in[child] || is_in[parent] || effects > self.most_terms {
            return;
        }
        let first = self.examine(child);
        self.insert(child, &first);
        let second = self.examine(parent);
        if self.rng.random::<f64>() * self.birth_odds(child, effects) < first.times(&second) {
            self.insert(parent, &second);
        } else {
            self.active.remove(effects - 2);
        }
    }

    #[inline(always)]
    fn pair_death(&mut self, child: usize) {
        let parent = self.model.candidates.forest.parent[child];
        let Some(parent) = parent.filter(|&parent| self.active.is_in[parent]) else { return };
        let (position, birth_odds) =
            (self.active.position(parent), self.birth_odds(child, self.active.effects.len()));
        let second = self.odds(parent, self.active.evidence(position));
        self.active.remove(position);
        let position = self.active.position(child);
        let first = self.odds(child, self.active.evidence(position));
        if self.rng.random::<f64>() * first.times(&second) < birth_odds {
            self.active.remove(position);
        } else {
            self.active.examine(&self.model.quadratic, parent);
            self.insert(parent, &second);
        }
    }

    /// Says whether a rival took an effect's place.
    #[inline(always)]
    fn swap(&mut self, position: usize, odds: &Odds) -> bool {
        let (own, quadratic) = (self.active.effects[position].0, &self.model.quadratic);
        let (rival, reverse) = self.model.proposals.rival(&self.model.candidates, own, self.rng);
        if self.active.is_in[rival] {
            return false;
        }
        let evidence = self.active.examine_instead(quadratic, rival, position);
        self.active.is_in[own] = false;
        let challenge = self.odds(rival, evidence);
        self.active.is_in[own] = true;
        let is_gone = self.rng.random::<f64>() * odds.total()
            < reverse * challenge.total() * exp(challenge.exponent - odds.exponent);
        if is_gone {
            self.active.remove(position);
            self.active.examine(quadratic, rival);
            self.insert(rival, &challenge);
        }
        is_gone
    }

    #[inline(always)]
    fn examine(&mut self, candidate: usize) -> Odds {
        let evidence = self.active.examine(&self.model.quadratic, candidate);
        self.odds(candidate, evidence)
    }

    #[inline(always)]
    pub fn odds(&self, candidate: usize, evidence: Evidence) -> Odds {
        // A fourth lane, of no weight, fills a vector register.
        let [first, second, third] = self.slab;
        let priors = [first, second, third, Normal { weight: 0.0, ..third }];
        let (mut components, mut exponents) = ([0.0; 4], [0.0; 4]);
        for (k, prior) in priors.iter().enumerate() {
            let (variance, pull) =
                (1.0 / (evidence.information + prior.precision), prior.mean * prior.precision);
            exponents[k] = 0.5
                * ((evidence.score + pull) * (evidence.score + pull) * variance
                    - prior.mean * pull);
            components[k] = prior.weight * (prior.precision * variance).sqrt();
        }
        let exponent = exponents[0].max(exponents[1]).max(exponents[2]);
        for k in 0..4 {
            components[k] *= exp(exponents[k] - exponent);
        }
        Odds { evidence, components, exponent: exponent + self.prior_log_odds(candidate) }
    }

    #[inline(always)]
    pub fn prior_log_odds(&self, candidate: usize) -> f64 {
        let Candidates { forest, factors, grouped, parents, .. } = &self.model.candidates;
        if candidate >= *grouped && !parents[candidate].is_empty() {
            return self.interaction_rate.log_odds(factors[candidate]);
        }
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

    #[inline(always)]
    fn insert(&mut self, candidate: usize, odds: &Odds) {
        let prior = self.slab[choose(&odds.components, self.rng)];
        let value = self.draw(odds.evidence, prior);
        self.active.insert(candidate, odds.evidence, prior, value);
    }

    #[inline(always)]
    pub fn draw(&mut self, evidence: Evidence, prior: Normal) -> f64 {
        let (mean, precision) = evidence.posterior(&prior);
        mean + self.rng.sample::<f64, _>(StandardNormal) / precision.sqrt()
    }
}
