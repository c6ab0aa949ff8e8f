//! Finding the candidates, and a quadratic that fits the posterior.
//!
//! The warm-up has a seed of its own, so every seed of the user's samples the same posterior.

use std::collections::BTreeSet;

use super::chain::{Chain, State};
use super::flips::Flips;
use super::proposals::Proposals;
use super::quadratic::Quadratic;
use super::{CHAINS, FIRST_DRAWS, Model};
use crate::Error;
use crate::algebra::{add_scaled, combine, dot};
use crate::attenuation::Attenuation;
use crate::candidates::Candidates;
use crate::expansion::Expansion;
use crate::likelihood::Workspace;
use crate::screen::Screen;
use crate::select::Problem;
use crate::uneven::{hold_noise, share_for_joint, uncertain};

const SEED: u64 = 0;
/// The candidates while the fit is still moving, and then for good. There are more if the effects
/// need room.
const CANDIDATES: [usize; 2] = [64, 256];
const CANDIDATES_PER_EFFECT: usize = 5;
const MOST_ROUNDS: usize = 30;
/// The draws of a round under the quadratic, and of one under the likelihood.
const ROUGH_DRAWS: usize = 40;
const EXACT_DRAWS: usize = 64;
/// The moves between draws: enough to try each effect's removal about twice.
const LEAST_MOVES: usize = 80;
const MOVES_PER_EFFECT: usize = 6;
/// A move costs about as much as this many rows of a check, so many rows call for more moves.
const ROWS_PER_MOVE: usize = 20;
/// Runs of moves are halved until this share is accepted, or they are this short.
const LEAST_ACCEPTANCE: f64 = 0.5;
const SHORTEST_RUN: usize = 5;
/// A quadratic that is accepted this often needs no second round.
const GOOD_ACCEPTANCE: f64 = 0.8;
/// An effect this likely has its rivals sought.
const PLAUSIBLE: f64 = 0.2;

/// Averages over a short run, for each candidate.
struct Means {
    probabilities: Vec<f64>,
    coefficients: Vec<f64>,
}

impl Means {
    fn new(candidates: usize) -> Self {
        Self { probabilities: vec![0.0; candidates], coefficients: vec![0.0; candidates] }
    }

    fn add(&mut self, state: &State, share: f64) {
        for &(candidate, value) in &state.terms {
            self.probabilities[candidate] += share;
            self.coefficients[candidate] += share * value;
        }
    }

    /// The mean coefficients of the plausible candidates.
    fn plausible(&self) -> Vec<(usize, f64)> {
        let all = self.coefficients.iter().copied().enumerate();
        all.filter(|term| self.probabilities[term.0] >= PLAUSIBLE).collect()
    }

    fn terms(&self) -> f64 {
        self.probabilities.iter().sum()
    }
}

impl Model {
    /// With no checks, it is for sampling under the quadratic alone.
    fn new(
        problem: &Problem,
        candidates: Candidates,
        expansion: &Expansion,
        means: &Means,
        checks: usize,
    ) -> Self {
        let affordable = problem.likelihood.weights.len() / ROWS_PER_MOVE;
        let of_columns = (MOVES_PER_EFFECT * means.terms() as usize)
            .max(affordable.clamp(LEAST_MOVES, 4 * LEAST_MOVES));
        let flips = Flips::new(&candidates, &means.probabilities);
        let moves = of_columns + flips.count.ceil() as usize;
        Self {
            steepest: f64::INFINITY,
            quadratic: Quadratic::new(&problem.likelihood, &candidates, expansion, checks > 0),
            proposals: Proposals::new(&candidates, &means.probabilities),
            dispersion_shape: expansion.dispersion_shape.max(1.0),
            flip_share: flips.count / moves as f64,
            flips,
            moves,
            checks,
            candidates,
        }
    }
}

/// The model to sample, and a state for each chain to start from.
pub(crate) fn warm_up(problem: &mut Problem) -> Result<(Model, Vec<State>), Error> {
    problem.report(0, CHAINS * FIRST_DRAWS)?;
    let screen = Screen::new(problem);
    let (mut candidates, mut expansion, mut means, mut state) = search(problem, &screen)?;
    // The first search ignored the rows' own noise, so it may have missed effects.
    let is_joint = problem.likelihood.joint().is_some();
    for is_last in [false, true].into_iter().skip(usize::from(is_joint)) {
        let terms = means.plausible();
        let share = if is_joint {
            share_for_joint(problem, &candidates, &terms, &expansion)?
        } else {
            hold_noise(problem, &candidates, terms, expansion.noise)?
        };
        let Some(share) = share else { break };
        if is_last {
            problem.likelihood.discount(share);
        }
        (candidates, expansion, means, state) = search(problem, &screen)?;
    }
    let (likelihood, noise) = (&mut problem.likelihood, expansion.noise);
    likelihood.update_joint(&expansion.eta);
    let variance =
        problem.covariates.estimation_variance(&uncertain(&candidates, &means.plausible()));
    let curvature = expansion.curvature.iter().sum::<f64>() / likelihood.size;
    likelihood.allow_for_estimation(variance, curvature / noise.dispersion);

    let (likelihood, mut workspace) = (&problem.likelihood, Workspace::default());
    expansion = Expansion::at(likelihood, expansion.eta, noise, &mut workspace);
    let mean = dot(&expansion.eta, problem.sample.weights());
    let steepest = Attenuation::limit(likelihood, mean);
    let mut checks = 1;
    for round in 0.. {
        problem.report(0, CHAINS * FIRST_DRAWS)?;
        let model =
            Model { steepest, ..Model::new(problem, candidates, &expansion, &means, checks) };
        let mut chain = Chain::new(problem, &model, state, SEED, (MOST_ROUNDS + round) as u64);
        let mut states = Vec::new();
        means.probabilities.iter_mut().for_each(|probability| *probability *= 0.5);
        for draw in 0..EXACT_DRAWS {
            chain.advance();
            let mut eta = likelihood.null_eta.clone();
            model.candidates.add_to(&mut eta, chain.state.terms.iter().copied());
            // Averaging over the posterior fits it better than expanding at its centre does.
            let here = Expansion::at(likelihood, eta, chain.state.noise, &mut workspace);
            expansion.blend(&here, 1.0 / (1 + draw + round * EXACT_DRAWS / 2) as f64);
            means.add(&chain.state, 0.5 / EXACT_DRAWS as f64);
            states.push(chain.state.clone());
        }
        let acceptance = chain.accepted as f64 / (EXACT_DRAWS * checks) as f64;
        let can_shorten = model.moves / (2 * checks) >= SHORTEST_RUN;
        (state, candidates) = (chain.finish(), model.candidates);
        if round > 0 && acceptance < LEAST_ACCEPTANCE && can_shorten {
            checks *= 2;
        } else if round > 0 || acceptance > GOOD_ACCEPTANCE {
            let starts = states.into_iter().rev().step_by(EXACT_DRAWS / CHAINS).collect();
            return Ok((
                Model { steepest, ..Model::new(problem, candidates, &expansion, &means, checks) },
                starts,
            ));
        }
    }
    unreachable!("runs cannot be halved for ever")
}

/// Alternates screening, sampling under the quadratic, and expanding about the mean of the draws.
fn search(
    problem: &mut Problem,
    screen: &Screen,
) -> Result<(Candidates, Expansion, Means, State), Error> {
    let eta = problem.likelihood.null_eta.clone();
    problem.likelihood.update_joint(&eta);
    let mut expansion = {
        let workspace = &mut Workspace::default();
        let noise = problem.likelihood.estimate_noise(&eta, 1.0, workspace);
        Expansion::at(&problem.likelihood, eta, noise, workspace)
    };
    let first = screen.choose(problem, &expansion, &[], BTreeSet::new(), CANDIDATES[0]);
    let mut candidates = Candidates::new(problem, &first)?;
    let mut means = Means::new(candidates.len());
    let mut state = State::null(problem, candidates.fixed, expansion.noise);
    let (mut is_wide, mut is_complete) = (false, first.len() == problem.terms.free.len());
    problem.likelihood.allow_for_overdispersion();
    for round in 0..MOST_ROUNDS {
        problem.report(0, CHAINS * FIRST_DRAWS)?;
        if round > 0 {
            problem.likelihood.update_joint(&expansion.eta);
        }
        let (problem, likelihood) = (&*problem, &problem.likelihood);
        let mut workspace = Workspace::default();
        state.noise = likelihood.estimate_noise(&expansion.eta, means.terms(), &mut workspace);
        expansion = Expansion::at(likelihood, expansion.eta, state.noise, &mut workspace);
        let model = Model::new(problem, candidates, &expansion, &means, 0);
        let mut chain = Chain::new(problem, &model, state, SEED, round as u64);
        (0..ROUGH_DRAWS / 2).for_each(|_| chain.advance_approximately());
        means = Means::new(model.candidates.len());
        for _ in 0..ROUGH_DRAWS {
            chain.advance_approximately();
            means.add(&chain.state, 1.0 / ROUGH_DRAWS as f64);
        }
        (state, candidates) = (chain.finish(), model.candidates);
        let gain = step_towards(problem, &candidates, &means, &mut expansion, &mut workspace);
        // Each effect adds about a half to a draw's loss, so a smaller gain is only chance.
        let is_still = gain < 2.0 + 0.5 * means.terms();
        if (is_still && (is_wide || is_complete)) || round + 1 == MOST_ROUNDS {
            break;
        }
        is_wide |= is_still || round + 2 == MOST_ROUNDS;
        if !is_complete {
            let count = CANDIDATES[usize::from(is_wide)];
            let free = rescreen(problem, screen, &candidates, &expansion, count, &means, &state);
            let new = Candidates::new(problem, &free)?;
            renumber(&candidates, &new, &mut means, &mut state);
            (candidates, is_complete) = (new, free.len() == problem.terms.free.len());
        }
    }
    Ok((candidates, expansion, means, state))
}

/// Moves the expansion to the mean of the draws, or as far as is safe, and returns the gain in
/// log-likelihood.
fn step_towards<'a>(
    problem: &'a Problem,
    candidates: &Candidates,
    means: &Means,
    expansion: &mut Expansion,
    workspace: &mut Workspace<'a>,
) -> f64 {
    const MOST_HALVINGS: i32 = 20;
    let mut step = problem.likelihood.null_eta.clone();
    candidates.add_to(
        &mut step,
        means.coefficients.iter().copied().enumerate().filter(|term| term.1 != 0.0),
    );
    add_scaled(&mut step, -1.0, &expansion.eta);
    for halvings in 0..MOST_HALVINGS {
        let mut eta = expansion.eta.clone();
        add_scaled(&mut eta, 0.5_f64.powi(halvings), &step);
        let trial = Expansion::at(&problem.likelihood, eta, expansion.noise, workspace);
        let gain = (expansion.loss - trial.loss) / expansion.noise.dispersion;
        // The prior may rightly give up a little of the fit.
        if gain > -2.0 - means.terms() {
            *expansion = trial;
            return if halvings == 0 { gain } else { f64::INFINITY };
        }
    }
    0.0
}

/// Screens again, keeping the terms that were used.
fn rescreen(
    problem: &Problem,
    screen: &Screen,
    old: &Candidates,
    expansion: &Expansion,
    count: usize,
    means: &Means,
    state: &State,
) -> Vec<usize> {
    let part = |lead: usize| {
        let sizes = old.spans[lead].clone().map(|j| means.coefficients[j] / means.probabilities[j]);
        combine(&old.values[old.spans[lead].clone()], sizes)
    };
    let plausible = old.leads(0).filter(|&j| means.probabilities[j] >= PLAUSIBLE);
    let effects = Vec::from_iter(plausible.map(part));
    let is_in = |j: usize| state.terms.iter().any(|term| term.0 == j);
    let used = old.leads(0).filter(|&j| means.probabilities[j] >= 0.25 * PLAUSIBLE || is_in(j));
    let with_parents = |j: usize| problem.terms.parents(old.terms[j]).iter().chain([&old.terms[j]]);
    let kept = BTreeSet::from_iter(used.flat_map(with_parents).copied());
    let in_now = old.fixed + old.leads(0).filter(|&j| is_in(j)).count();
    let count = count.max(CANDIDATES_PER_EFFECT * in_now).max(kept.len() + count / 2);
    screen.choose(problem, expansion, &effects, kept, count)
}

/// Carries the probabilities and the state over to new candidates.
fn renumber(old: &Candidates, new: &Candidates, means: &mut Means, state: &mut State) {
    let place = |j: usize| {
        let lead = new.terms.iter().position(|&term| term == old.terms[j])?;
        Some(lead + j - old.spans[j].start)
    };
    let mut renumbered = Means::new(new.len());
    for (j, at) in (0..old.len()).filter_map(|j| Some((j, place(j)?))) {
        renumbered.probabilities[at] = means.probabilities[j];
    }
    *means = renumbered;
    state.terms = state.terms.iter().filter_map(|&(j, value)| Some((place(j)?, value))).collect();
}
