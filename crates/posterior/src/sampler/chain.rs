//! One Markov chain.
//!
//! A run of moves under the quadratic is a proposal, which is accepted by the ratio of the
//! likelihood to its approximation. So the chain has the exact posterior, and most of its moves
//! never look at the rows.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Gamma, StandardNormal};

use super::Model;
use super::active::Active;
use super::moves::{Moves, choose};
use crate::algebra::quadratic_form;
use crate::candidates::Candidates;
use crate::inclusion::{CLUSTERING, Rate};
use crate::likelihood::{Noise, Nuisance, Workspace};
use crate::prior::{Normal, SHAPES, Slab};
use crate::select::Problem;

/// A random walk is fastest with steps of this many standard deviations.
const STEP: f64 = 2.4;

/// The value of every parameter.
#[derive(Debug, Clone)]
pub(crate) struct State {
    /// Each effect's candidate and standardised coefficient.
    pub terms: Vec<(usize, f64)>,
    pub noise: Noise,
    pub slab: Slab,
    /// The chance of being in, and the other chance beside a parent that is, if there is one.
    rate: Rate,
    clustering: Option<Rate>,
}

impl State {
    /// The null model, with the given number of terms that are always in.
    pub fn null(problem: &Problem, fixed: usize, noise: Noise) -> Self {
        let rate = problem.inclusion.typical_rate();
        let terms = (0..fixed).map(|candidate| (candidate, 0.0)).collect();
        Self { terms, noise, slab: Slab::TYPICAL, rate, clustering: None }
    }
}

pub(super) struct Chain<'a> {
    problem: &'a Problem<'a>,
    model: &'a Model,
    pub state: State,
    active: Active,
    rng: ChaCha8Rng,
    workspace: Workspace,
    eta: Vec<f64>,
    /// Half the state's deviance.
    loss: f64,
    draws: usize,
    /// The proposals accepted so far.
    pub accepted: usize,
}

impl<'a> Chain<'a> {
    pub fn new(
        problem: &'a Problem,
        model: &'a Model,
        state: State,
        seed: u64,
        stream: u64,
    ) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(stream);
        let size = model.candidates.len();
        let most = size.min(model.candidates.fixed + problem.most_effects).max(1);
        let (active, workspace) = (Active::new(size, most), Workspace::default());
        let (terms, spread) = (state.terms.clone(), state.noise.spread);
        let eta = Vec::new();
        let mut chain = Self {
            problem,
            model,
            state,
            active,
            rng,
            workspace,
            eta,
            loss: 0.0,
            draws: 0,
            accepted: 0,
        };
        chain.loss = chain.loss_at(&terms, spread);
        chain
    }

    /// Moves on under the quadratic alone, at a fixed noise. Only the warm-up does this.
    pub fn advance_approximately(&mut self) {
        self.propose(self.model.moves, 1.0);
        self.state.terms.clone_from(&self.active.terms);
        self.update_slab();
        self.update_rates();
    }

    /// Moves on to the next draw.
    pub fn advance(&mut self) {
        /// Where the quadratic is good, the effects' common scale needs little help.
        const DRAWS_PER_RESCALING: usize = 4;
        /// The least and the most by which the quadratic is flattened.
        const FLATTENING: (f64, f64) = (1.2, 2.5);
        let Model { moves, checks, .. } = self.model;
        let run = moves.div_ceil(*checks);
        for _ in 0..*checks {
            self.accepted += usize::from(self.try_run(run, 1.0));
        }
        if *checks > 1 {
            let flattening = self.rng.random_range(FLATTENING.0..FLATTENING.1);
            self.try_run(run.div_ceil(2), flattening);
        }
        if *checks > 1 || self.draws.is_multiple_of(DRAWS_PER_RESCALING) {
            self.rescale();
        }
        self.update_slab();
        self.update_rates();
        self.update_noise();
        self.draws += 1;
    }

    /// Proposes a run of moves, and says whether it was accepted. A nearly separated fit has larger
    /// coefficients and less curvature than the quadratic, and only a flattened one can move it.
    fn try_run(&mut self, moves: usize, flattening: f64) -> bool {
        self.propose(moves, flattening);
        let (terms, quadratic) = (self.active.terms.clone(), &self.model.quadratic);
        let loss = self.loss_at(&terms, self.state.noise.spread);
        let foreseen =
            quadratic.value(&terms, flattening) - quadratic.value(&self.state.terms, flattening);
        let surprise = (foreseen - (loss - self.loss)) / self.state.noise.dispersion;
        let is_accepted = self.accepts(surprise + self.log_prior_ratio(&terms));
        if is_accepted {
            (self.state.terms, self.loss) = (terms, loss);
        }
        is_accepted
    }

    /// Bars fits that are steeper than any true coefficients would look through this much noise.
    /// The bar is a steep slope rather than a wall, so that a chain can start beyond it.
    fn log_prior_ratio(&self, terms: &[(usize, f64)]) -> f64 {
        const SLOPE: f64 = 100.0;
        let Model { candidates, steepest, .. } = self.model;
        let excess =
            |terms| (quadratic_form(&candidates.residual, terms) / steepest - 1.0).max(0.0);
        SLOPE * (excess(&self.state.terms) - excess(terms))
    }

    fn accepts(&mut self, log_ratio: f64) -> bool {
        self.rng.random::<f64>().ln() < log_ratio
    }

    /// A random step that suits a posterior of the given precision.
    fn random_step(&mut self, precision: f64) -> f64 {
        STEP * self.rng.sample::<f64, _>(StandardNormal) / precision.sqrt()
    }

    fn loss_at(&mut self, terms: &[(usize, f64)], spread: f64) -> f64 {
        self.eta.clone_from(&self.problem.likelihood.null_eta);
        self.model.candidates.add_to(&mut self.eta, terms.iter().copied());
        self.problem.likelihood.evaluate(&self.eta, spread, &mut self.workspace)
    }

    fn free_terms(&self) -> impl Iterator<Item = (usize, f64)> {
        self.state.terms.iter().copied().filter(|term| term.0 >= self.model.candidates.fixed)
    }

    /// Leaves the end of a run of moves from the state in `active`.
    fn propose(&mut self, count: usize, flattening: f64) {
        let Self { problem, model, state, active, rng, .. } = self;
        let (unit, fixed) = (problem.likelihood.unit, model.candidates.fixed);
        let (slab, forced) = (state.slab.components(unit), Normal::forced(unit));
        let component = |&(candidate, value): &(usize, f64)| {
            if candidate < fixed {
                forced
            } else {
                slab[choose(&slab.map(|part| part.density(value)), rng)]
            }
        };
        let priors = Vec::from_iter(state.terms.iter().map(component));
        active.reset(&model.quadratic, state.noise.dispersion, flattening, &state.terms, &priors);
        let rates = [state.rate, state.clustering.unwrap_or(state.rate)];
        let most_terms = fixed + problem.most_effects;
        let mut moves = Moves { model, active, rng, slab, forced, rates, most_terms };
        (0..count).for_each(|_| moves.step());
    }

    /// Stretches the free effects and the slab together. This reaches the long tail of a nearly
    /// separated fit, which the quadratic does not see.
    fn rescale(&mut self) {
        /// About what the prior alone says of the scale's logarithm.
        const PRIOR_PRECISION: f64 = 2.0;
        let factor = self.random_step(self.model.quadratic.signal + PRIOR_PRECISION).exp();
        let slab = Slab { scale: self.state.slab.scale * factor, ..self.state.slab };
        let mut terms = self.state.terms.clone();
        let free = terms.iter_mut().filter(|term| term.0 >= self.model.candidates.fixed);
        free.for_each(|term| term.1 *= factor);
        let loss = self.loss_at(&terms, self.state.noise.spread);
        let gain = (self.loss - loss) / self.state.noise.dispersion + self.log_prior_ratio(&terms);
        if self.accepts(gain + slab.log_prior() - self.state.slab.log_prior()) {
            (self.state.terms, self.state.slab, self.loss) = (terms, slab, loss);
        }
    }

    fn slab_log_posterior(&self, slab: &Slab) -> f64 {
        let parts = slab.components(self.problem.likelihood.unit);
        let density = |(_, value)| parts.iter().map(|part| part.density(value)).sum::<f64>().ln();
        slab.log_prior() + self.free_terms().map(density).sum::<f64>()
    }

    fn update_slab(&mut self) {
        const TRIES: usize = 3;
        let effects = self.free_terms().count() as f64;
        let mut current = self.slab_log_posterior(&self.state.slab);
        for _ in 0..TRIES {
            let scale = self.state.slab.scale * self.random_step(8.0 * (1.0 + effects)).exp();
            let slab = Slab { scale, shape: SHAPES[self.rng.random_range(0..SHAPES.len())] };
            let proposed = self.slab_log_posterior(&slab);
            if self.accepts(proposed - current) {
                (self.state.slab, current) = (slab, proposed);
            }
        }
    }

    /// Draws the rule of clustering given the rate, and then the rate.
    fn update_rates(&mut self) {
        const TRIES: usize = 3;
        let Candidates { forest, factors, .. } = &self.model.candidates;
        // The factors of the effects whose parent is out, and of the children of effects.
        let (mut alone, mut children) = (Vec::new(), Vec::new());
        let is_in = |candidate: usize| self.free_terms().any(|term| term.0 == candidate);
        for (candidate, _) in self.free_terms() {
            children.extend(forest.children[candidate].iter().map(|&j| (factors[j], is_in(j))));
            if !forest.parent[candidate].is_some_and(is_in) {
                alone.push(factors[candidate]);
            }
        }
        let of_children = |rate: Rate| -> f64 {
            children.iter().map(|&(factor, is_in)| rate.log_chance(factor, is_in)).sum()
        };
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
            inclusion.log_empty(rate) + effects + of_children(clustering.unwrap_or(rate)) - as_out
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

    fn update_noise(&mut self) {
        let likelihood = &self.problem.likelihood;
        match likelihood.nuisance {
            Nuisance::None => {}
            Nuisance::Dispersion => {
                let shape =
                    Gamma::new(self.model.dispersion_shape, 1.0).expect("the shape is positive");
                let dispersion = self.loss / self.rng.sample::<f64, _>(shape);
                self.state.noise.dispersion = dispersion.max(likelihood.least_dispersion);
            }
            Nuisance::RandomEffect => {
                // The spread's prior is a standard half-normal. It is known to about 1/√n.
                let (terms, old) = (self.state.terms.clone(), self.state.noise.spread);
                let spread = (old + self.random_step(likelihood.size)).abs();
                let loss = self.loss_at(&terms, spread);
                if self.accepts(self.loss - loss + 0.5 * (old * old - spread * spread)) {
                    (self.state.noise.spread, self.loss) = (spread, loss);
                }
            }
        }
    }
}
