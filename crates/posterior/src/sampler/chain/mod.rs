//! One Markov chain.
//!
//! A run of moves under the quadratic is a proposal, which is accepted by the ratio of the
//! likelihood to its approximation. So the chain has the exact posterior, and most of its moves
//! never look at the rows.

mod hyperparameters;
mod stretches;

use std::collections::BTreeMap;

use pulp::Arch;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Gamma, StandardNormal};

use super::active::Active;
use super::moves::{Moves, choose};
use super::{FIRST_DRAWS, Generator, Model};
use crate::algebra::quadratic_form;
use crate::inclusion::Rate;
use crate::likelihood::{Noise, Nuisance, Workspace};
use crate::prior::{Normal, Slab};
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

/// The parts of the log posterior at some coefficients, apart from their prior.
#[derive(Debug, Clone, Copy, Default)]
struct Height {
    /// Half the deviance.
    loss: f64,
    /// The quadratic's `½βᵀHβ` and `gᵀβ`.
    form: f64,
    linear: f64,
    /// The tilts, less the bar on steep fits.
    rest: f64,
}

pub(super) struct Chain<'a> {
    problem: &'a Problem<'a>,
    model: &'a Model,
    pub state: State,
    rng: Generator,
    active: Active,
    workspace: Workspace<'a>,
    eta: Vec<f64>,
    height: Height,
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
        let mut seeds = ChaCha8Rng::seed_from_u64(seed);
        seeds.set_stream(stream);
        let rng = Generator::from_rng(&mut seeds);
        let (terms, spread) = (state.terms.clone(), state.noise.spread);
        let mut chain = Self {
            problem,
            model,
            state,
            rng,
            active: Active::new(model.candidates.len()),
            workspace: Workspace::default(),
            eta: Vec::new(),
            height: Height::default(),
            draws: 0,
            accepted: 0,
        };
        chain.height = chain.height_at(&terms, spread);
        chain
    }

    pub fn finish(self) -> State {
        self.state
    }

    /// Moves on under the quadratic alone, at a fixed noise. Only the warm-up does this.
    pub fn advance_approximately(&mut self) {
        // The last quadratic's coefficients may be a million standard errors from this one's.
        let effects = self.effects();
        self.redraw(self.state.slab, 1.0, &effects);
        self.state.terms = self.run(self.model.moves);
        self.update_slab();
        self.update_rates();
    }

    /// Moves on to the next draw.
    pub fn advance(&mut self) {
        /// With fewer rows the quadratic is poor in the tails, and a look at them is cheap. With
        /// more, the moves that need such a look take turns.
        const FEW_ROWS: usize = 400;
        const TURNS: usize = 4;
        let Model { moves, checks, .. } = *self.model;
        let run = moves.div_ceil(checks);
        let scale = self.model.quadratic.draw_scale(self.height.form, &mut self.rng);
        self.restart(scale);
        for check in 1..=checks {
            let before = (check < checks).then(|| self.active.clone());
            let terms = self.run(run);
            if self.try_proposal(terms) {
                self.accepted += 1;
            } else if let Some(before) = before {
                self.active = before;
            }
        }
        let (turn, is_cheap) = (self.draws % TURNS, self.eta.len() < FEW_ROWS);
        if is_cheap || turn.is_multiple_of(2) {
            self.change_slab();
        }
        if is_cheap || turn == 1 {
            self.rescale();
        }
        // A chain that is slow to settle is usually caught in one coefficient's tail.
        if turn == 3 || self.draws > 2 * FIRST_DRAWS {
            self.leap();
        }
        self.update_slab();
        self.update_rates();
        self.update_noise();
        self.draws += 1;
    }

    /// Corrects a proposal that is reversible under the quadratic, and says if it was accepted.
    fn try_proposal(&mut self, terms: Vec<(usize, f64)>) -> bool {
        let (new, old) = (self.height_at(&terms, self.state.noise.spread), self.height);
        let gain = |at: Height| at.linear - self.model.quadratic.bent(at.form);
        let foreseen = gain(new) - gain(old);
        self.try_terms(terms, new, -foreseen / self.state.noise.dispersion)
    }

    /// Accepts new coefficients by their gain in height, plus the rest of the log ratio.
    fn try_terms(&mut self, terms: Vec<(usize, f64)>, new: Height, log_ratio: f64) -> bool {
        let gain = (self.height.loss - new.loss) / self.state.noise.dispersion;
        let is_accepted = self.accepts(gain + new.rest - self.height.rest + log_ratio);
        if is_accepted {
            (self.state.terms, self.height) = (terms, new);
        }
        is_accepted
    }

    fn accepts(&mut self, log_ratio: f64) -> bool {
        log_ratio >= 0.0 || self.rng.random::<f64>().ln() < log_ratio
    }

    /// A random step that suits a posterior of the given precision.
    fn random_step(&mut self, precision: f64) -> f64 {
        STEP * self.rng.sample::<f64, _>(StandardNormal) / precision.sqrt()
    }

    fn height_at(&mut self, terms: &[(usize, f64)], spread: f64) -> Height {
        /// Fits are barred that are steeper than any true coefficients would look through this much
        /// noise. The bar is a slope rather than a wall, so that a chain can start beyond it.
        const BAR: f64 = 100.0;
        let Model { candidates, quadratic, steepest, .. } = self.model;
        self.eta.clone_from(&self.problem.likelihood.null_eta);
        candidates.add_to(&mut self.eta, terms.iter().copied());
        let along = |slopes: &[f64]| terms.iter().map(|&(j, value)| slopes[j] * value).sum::<f64>();
        let excess = quadratic_form(&candidates.residual, terms) / steepest - 1.0;
        Height {
            loss: self.problem.likelihood.value(&self.eta, spread, &mut self.workspace),
            form: 0.5 * quadratic_form(&quadratic.hessian, terms),
            linear: along(&quadratic.linear),
            rest: along(&candidates.tilts) - BAR * excess.max(0.0),
        }
    }

    /// The sum of the squares of the effects of each free group that has several, by its lead.
    fn group_squares(&self, terms: &[(usize, f64)]) -> BTreeMap<usize, f64> {
        let (candidates, mut squares) = (&self.model.candidates, BTreeMap::new());
        for &(j, value) in terms.iter().filter(|term| candidates.is_shared(term.0)) {
            *squares.entry(candidates.spans[j].start).or_default() += value * value;
        }
        squares
    }

    /// The log prior density of a slab and of the free effects, without its constant.
    fn slab_log_density(&self, slab: &Slab, terms: &[(usize, f64)]) -> f64 {
        let (candidates, unit) = (&self.model.candidates, self.problem.likelihood.unit);
        let is_lone = |j: usize| j >= candidates.fixed && !candidates.is_shared(j);
        let lone = terms.iter().filter(|term| is_lone(term.0)).map(|term| term.1);
        let of_group = |(lead, squares): (usize, f64)| {
            slab.given_group(unit, candidates.spans[lead].len(), squares).0
        };
        let groups: f64 = self.group_squares(terms).into_iter().map(of_group).sum();
        slab.log_prior() + slab.log_density(unit, lone) + groups
    }

    /// Draws each effect's component of the prior, given its term's coefficients.
    fn components(&mut self) -> Vec<Normal> {
        let (candidates, unit) = (&self.model.candidates, self.problem.likelihood.unit);
        let (slab, forced) = (self.state.slab.components(unit), Normal::forced(unit));
        let mut of_groups = BTreeMap::new();
        for (lead, squares) in self.group_squares(&self.state.terms) {
            let (_, parts) =
                self.state.slab.given_group(unit, candidates.spans[lead].len(), squares);
            of_groups.insert(lead, parts[choose(&parts.map(|part| part.weight), &mut self.rng)]);
        }
        let component = |&(candidate, value): &(usize, f64)| {
            if candidates.is_shared(candidate) {
                of_groups[&candidates.spans[candidate].start]
            } else if candidate < candidates.fixed {
                forced
            } else {
                slab[choose(&slab.map(|part| part.density(value)), &mut self.rng)]
            }
        };
        self.state.terms.iter().map(component).collect()
    }

    /// The effects in order of candidate, each with a component.
    fn effects(&mut self) -> Vec<(usize, Option<Normal>)> {
        let priors = self.components();
        let effects =
            self.state.terms.iter().zip(priors).map(|(term, prior)| (term.0, Some(prior)));
        let mut effects = Vec::from_iter(effects);
        effects.sort_unstable_by_key(|effect| effect.0);
        effects
    }

    /// Sets `active` to some effects with new coefficients, and returns their log importance weight.
    fn redraw(&mut self, slab: Slab, scale: f64, effects: &[(usize, Option<Normal>)]) -> f64 {
        self.active.reset(&self.model.quadratic, self.state.noise.dispersion, scale, &[], &[]);
        let mut moves = self.moves(slab, 0);
        slab.log_prior()
            + Arch::new().dispatch(
                #[inline(always)]
                || moves.fill(effects),
            )
    }

    /// Sets `active` to the state.
    fn restart(&mut self, scale: f64) {
        let priors = self.components();
        let Self { model, state, active, .. } = self;
        Arch::new().dispatch(
            #[inline(always)]
            || active.reset(&model.quadratic, state.noise.dispersion, scale, &state.terms, &priors),
        );
    }

    fn moves(&mut self, slab: Slab, count: usize) -> Moves<'_> {
        let Self { problem, model, state, active, rng, .. } = self;
        let unit = problem.likelihood.unit;
        let group_slab = slab.group_components(unit);
        let (slab, forced) = (slab.components(unit), Normal::forced(unit));
        let rates = [state.rate, state.clustering.unwrap_or(state.rate)];
        let interaction_rate = problem.inclusion.of_interactions(state.rate);
        let most_terms = model.candidates.fixed + problem.most_effects;
        Moves {
            model,
            active,
            rng,
            slab,
            group_slab,
            forced,
            rates,
            interaction_rate,
            most_terms,
            count,
        }
    }

    /// The end of a run of moves from `active`.
    fn run(&mut self, count: usize) -> Vec<(usize, f64)> {
        Arch::new().dispatch(self.moves(self.state.slab, count));
        self.active.terms()
    }

    fn update_noise(&mut self) {
        let likelihood = &self.problem.likelihood;
        match likelihood.nuisance {
            Nuisance::None => {}
            Nuisance::Dispersion => {
                let shape =
                    Gamma::new(self.model.dispersion_shape, 1.0).expect("the shape is positive");
                let dispersion = self.height.loss / self.rng.sample::<f64, _>(shape);
                self.state.noise.dispersion = dispersion.max(likelihood.least_dispersion);
            }
            Nuisance::RandomEffect => {
                // The spread's prior is a standard half-normal. It is known to about 1/√n.
                let (terms, old) = (self.state.terms.clone(), self.state.noise.spread);
                let spread = (old + self.random_step(likelihood.size)).abs();
                let height = self.height_at(&terms, spread);
                if self.try_terms(terms, height, 0.5 * (old * old - spread * spread)) {
                    self.state.noise.spread = spread;
                }
            }
        }
    }
}
