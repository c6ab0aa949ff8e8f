//! Drawing the prior's own parameters, given the effects.

use rand::RngExt;

use super::{Chain, choose};
use crate::candidates::Candidates;
use crate::inclusion::{CLUSTERING, Rate};
use crate::prior::{SHAPES, Slab};

impl Chain<'_> {
    /// The leads of the free terms that are in.
    fn leads(&self) -> impl Iterator<Item = usize> {
        let all = self.state.terms.iter().map(|term| term.0);
        all.filter(|&candidate| self.model.candidates.is_free_lead(candidate))
    }

    /// A slab of any shape, whose scale is near the present one.
    pub fn nearby_slab(&mut self) -> Slab {
        /// About what an effect says of the scale's logarithm, over the three shapes.
        const PRECISION: f64 = 8.0;
        let effects = self.leads().count() as f64;
        let scale = self.state.slab.scale * self.random_step(PRECISION * (1.0 + effects)).exp();
        Slab { scale, shape: SHAPES[self.rng.random_range(0..SHAPES.len())] }
    }

    pub fn update_slab(&mut self) {
        const TRIES: usize = 3;
        let mut current = self.slab_log_density(&self.state.slab, &self.state.terms);
        for _ in 0..TRIES {
            let slab = self.nearby_slab();
            let proposed = self.slab_log_density(&slab, &self.state.terms);
            if self.accepts(proposed - current) {
                (self.state.slab, current) = (slab, proposed);
            }
        }
    }

    /// Draws the rule of clustering given the rate, and then the rate.
    pub fn update_rates(&mut self) {
        const TRIES: usize = 3;
        let Candidates { forest, factors, parents, dependants, .. } = &self.model.candidates;
        // The factors of the effects whose parent is out, and of the children of effects.
        let (mut alone, mut children) = (Vec::new(), Vec::new());
        // Those of the interactions whose lower-order terms are all in.
        let mut possible = Vec::new();
        let is_in = |candidate: usize| self.state.terms.iter().any(|term| term.0 == candidate);
        for candidate in self.leads() {
            let is_possible =
                |&&j: &&usize| parents[j][0] == candidate && parents[j].iter().copied().all(is_in);
            let own = dependants[candidate].iter().filter(is_possible);
            possible.extend(own.map(|&j| (factors[j], is_in(j))));
            children.extend(forest.children[candidate].iter().map(|&j| (factors[j], is_in(j))));
            if !forest.parent[candidate].is_some_and(is_in) && parents[candidate].is_empty() {
                alone.push(factors[candidate]);
            }
        }
        let log_chance = |terms: &[(f64, bool)], rate: Rate| -> f64 {
            terms.iter().map(|&(factor, is_in)| rate.log_chance(factor, is_in)).sum()
        };
        let of_children = |rate: Rate| log_chance(&children, rate);
        let rules = CLUSTERING.map(|(chance, weight)| {
            let rule = chance.map(Rate::new);
            (rule, weight.ln() + of_children(rule.unwrap_or(self.state.rate)))
        });
        let top = rules.iter().map(|rule| rule.1).fold(f64::NEG_INFINITY, f64::max);
        let clustering = rules[choose(&rules.map(|rule| (rule.1 - top).exp()), &mut self.rng)].0;
        let inclusion = &self.problem.inclusion;
        let log_posterior = |rate: Rate| {
            let effects: f64 = alone.iter().map(|&factor| rate.log_odds(factor)).sum();
            let as_out: f64 = children.iter().map(|child| rate.log_chance(child.0, false)).sum();
            let interactions = log_chance(&possible, inclusion.of_interactions(rate));
            inclusion.log_empty(rate)
                + interactions
                + effects
                + of_children(clustering.unwrap_or(rate))
                - as_out
        };
        self.state.clustering = clustering;
        let mut current = log_posterior(self.state.rate);
        for _ in 0..TRIES {
            let step = self.random_step(1.0 + alone.len() as f64);
            let rate = Rate::from_logit(self.state.rate.logit + step);
            let proposed = log_posterior(rate);
            if self.accepts(proposed - current) {
                (self.state.rate, current) = (rate, proposed);
            }
        }
    }
}
