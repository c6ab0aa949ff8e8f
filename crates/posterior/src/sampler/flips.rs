//! Moves of whole groups, which are reversible under the quadratic like those of lone columns.
//!
//! A few terms are picked without a look at the state, and each changes sides. Picking them again
//! would undo that, so the move is accepted by the odds of the two models alone.

use rand::RngExt;
use rand_distr::weighted::WeightedAliasIndex;

use super::Generator;
use super::moves::{Moves, choose};
use super::proposals::{affinity, doubt};
use crate::candidates::Candidates;
use crate::prior::Normal;

/// A toss-up is tried six times a draw, as one flip in three or more is of the group alone.
const TRIES_PER_DOUBT: f64 = 24.0;
/// No group waits long for its first try, though the warm-up has never seen it in.
const LEAST_TRIES: f64 = 0.5;

/// How often each free group is picked, and with what.
pub(super) struct Flips {
    /// The flips in a draw, on average.
    pub count: f64,
    leads: Vec<usize>,
    picks: Option<WeightedAliasIndex<f64>>,
    /// For each group, its rivals among all the candidates.
    rivals: Vec<Option<WeightedAliasIndex<f64>>>,
}

impl Flips {
    pub fn new(candidates: &Candidates, probabilities: &[f64]) -> Self {
        let leads = Vec::from_iter(candidates.leads(candidates.grouped));
        let tries = |&lead: &usize| (TRIES_PER_DOUBT * doubt(probabilities[lead])).max(LEAST_TRIES);
        let rivals = |&lead: &usize| {
            let mut weights = vec![0.0; candidates.len()];
            for j in candidates.leads(0).filter(|&j| j != lead) {
                weights[j] = affinity(candidates.correlation[(j, lead)]) * doubt(probabilities[j]);
            }
            WeightedAliasIndex::new(weights).ok()
        };
        let tries = Vec::from_iter(leads.iter().map(tries));
        let (count, rivals) = (tries.iter().sum(), leads.iter().map(rivals).collect());
        Self { count, leads, picks: WeightedAliasIndex::new(tries).ok(), rivals }
    }

    /// The increasing leads of a group alone, with a rival, or with some of its parents.
    fn pick(&self, candidates: &Candidates, rng: &mut Generator) -> Vec<usize> {
        let Some(at) = self.picks.as_ref().map(|picks| rng.sample(picks)) else {
            return Vec::new();
        };
        let (mut leads, parents) = (vec![self.leads[at]], &candidates.parents[self.leads[at]]);
        match rng.random_range(0..6) {
            0 | 1 => leads.extend(self.rivals[at].as_ref().map(|rivals| rng.sample(rivals))),
            2 => leads.extend(parents),
            3 => leads.extend(parents.iter().filter(|_| rng.random::<bool>())),
            _ => {}
        }
        leads.sort_unstable();
        leads
    }
}

impl Moves<'_> {
    /// Kept out of line, so that the loop over lone columns stays small.
    #[inline(never)]
    pub fn flip(&mut self) {
        let candidates = &self.model.candidates;
        let leads = self.model.flips.pick(candidates, self.rng);
        let is_in = &self.active.is_in;
        let will_be_in = |&lead: &usize| is_in[lead] != leads.contains(&lead);
        let (entering, leaving): (Vec<usize>, Vec<usize>) =
            leads.iter().partition(|&lead| will_be_in(lead));
        let width =
            |leads: &[usize]| leads.iter().map(|&j| candidates.spans[j].len()).sum::<usize>();
        if self.active.effects.len() + width(&entering) - width(&leaving) > self.most_terms
            || !entering.iter().all(|&lead| candidates.parents[lead].iter().all(will_be_in))
            || leaving.iter().any(|&lead| candidates.dependants[lead].iter().any(will_be_in))
        {
            return;
        }
        let (before, mut log_odds) = (self.active.clone(), 0.0);
        for &lead in leaving.iter().rev() {
            log_odds -= self.take_out(lead) + self.opened_by(lead);
        }
        for &lead in &entering {
            log_odds += self.bring_in(lead, None) + self.opened_by(lead);
        }
        let is_accepted = self.rng.random::<f64>().ln() < log_odds;
        if !is_accepted {
            *self.active = before;
        }
    }

    /// The log prior chance that the interactions which a term would make possible are all out.
    fn opened_by(&self, lead: usize) -> f64 {
        let Candidates { parents, dependants, factors, .. } = &self.model.candidates;
        let is_opened =
            |&&own: &&usize| parents[own].iter().all(|&j| j == lead || self.active.is_in[j]);
        let opened = dependants[lead].iter().filter(is_opened);
        opened.map(|&own| self.interaction_rate.log_chance(factors[own], false)).sum()
    }

    /// Brings in a term, with the component given or else one that is drawn, and returns its log odds.
    #[inline(never)]
    pub fn bring_in(&mut self, lead: usize, prior: Option<Normal>) -> f64 {
        let span = self.model.candidates.spans[lead].clone();
        if span.len() == 1 {
            return self.bring_in_one(lead, prior);
        }
        // The component is drawn from its prior, so its weight drops out of the odds.
        let parts = self.group_slab.map(|part| part.shared_by(span.len()));
        let prior =
            prior.unwrap_or_else(|| parts[choose(&parts.map(|part| part.weight), self.rng)]);
        let mut log_odds = self.prior_log_odds(lead);
        for candidate in span {
            let evidence = self.active.examine(&self.model.quadratic, candidate);
            log_odds += evidence.log_bayes_factor(prior.precision);
            let value = self.draw(evidence, prior);
            self.active.insert(candidate, evidence, prior, value);
        }
        log_odds
    }

    /// Takes out a term, and returns the log odds with which it would have been brought in.
    fn take_out(&mut self, lead: usize) -> f64 {
        let span = self.model.candidates.spans[lead].clone();
        let mut log_odds = self.prior_log_odds(lead);
        for candidate in span.clone().rev() {
            let position = self.active.position(candidate);
            let evidence = self.active.evidence(position);
            let (prior, _) = self.active.remove(position);
            if span.len() == 1 {
                return self.odds(lead, evidence).ln();
            }
            log_odds += evidence.log_bayes_factor(prior.precision);
        }
        log_odds
    }
}
