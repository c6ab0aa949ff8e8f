//! Drawing from the posterior until the Monte Carlo error is small.

mod active;
mod chain;
mod flips;
mod moves;
mod proposals;
mod quadratic;
mod warm_up;

use rayon::prelude::*;

use crate::candidates::Candidates;
use crate::select::Problem;
use crate::{Error, MonteCarlo};
use chain::Chain;
pub(crate) use chain::State;
use flips::Flips;
use proposals::Proposals;
use quadratic::Quadratic;
pub(crate) use warm_up::warm_up;

/// A move takes several random numbers, so their cost shows.
type Generator = rand::rngs::Xoshiro256PlusPlus;

/// A fixed number, so that the draws do not depend on the threads.
const CHAINS: usize = 4;
/// Each chain's draws before any is kept, before the error is first judged, and at most.
const BURN_IN: usize = 32;
const FIRST_DRAWS: usize = 384;
const MOST_DRAWS: usize = 24_000;
/// The draws of each chain between calls of the monitor.
const STRETCH: usize = 384;
/// The arithmetic after which a chain gives up: a few seconds.
const MOST_OPERATIONS: f64 = 1e10;
/// The error is judged from the spread between this many parts of each chain.
const BATCHES: usize = 6;
/// The standard error aimed at, with which a probability's second decimal means something.
const AIM: f64 = 0.01;
/// With this standard error a probability is right to 0.05, nineteen times in twenty.
const TOLERANCE: f64 = 0.025;

/// What the chains share, as the warm-up left it.
pub(crate) struct Model {
    pub candidates: Candidates,
    quadratic: Quadratic,
    proposals: Proposals,
    flips: Flips,
    /// The share of moves that are of groups.
    flip_share: f64,
    dispersion_shape: f64,
    /// The greatest `bᵀVb` that the noise in the covariates allows.
    steepest: f64,
    /// The moves between draws, and how many times among them the likelihood is consulted.
    moves: usize,
    checks: usize,
}

/// The draws of all the chains, and how far they can be trusted.
pub(crate) fn sample(
    problem: &Problem,
    model: &Model,
    starts: &[State],
) -> Result<(Vec<State>, MonteCarlo), Error> {
    let start = |(index, state): (usize, &State)| {
        // The warm-up's streams count up from zero, and these count down.
        let mut chain =
            Chain::new(problem, model, state.clone(), problem.options.seed, !(index as u64));
        (0..BURN_IN).for_each(|_| chain.advance());
        (chain, Vec::new())
    };
    let mut chains: Vec<(Chain, Vec<State>)> = starts.par_iter().enumerate().map(start).collect();
    let most = most_draws(problem, model, starts[0].terms.len());
    let tolerated = problem.options.tolerance.unwrap_or(TOLERANCE);
    // After a draw for every row, or an eighth of their limit, the chains stop as soon as the error
    // is tolerable. With few rows a second decimal matters least, and with quadrature it costs most.
    let patience = if problem.likelihood.is_integrated() {
        0
    } else {
        (problem.likelihood.size as usize).min(most / 8)
    };
    let (mut done, mut planned) = (0, FIRST_DRAWS);
    let standard_error = loop {
        while done < planned {
            problem.report(CHAINS * done, CHAINS * planned)?;
            done = planned.min(done + STRETCH);
            chains.par_iter_mut().for_each(|(chain, draws)| {
                draws.resize_with(done, || {
                    chain.advance();
                    chain.state.clone()
                });
            });
        }
        let batches = chains.iter().flat_map(|chain| chain.1.chunks(done / BATCHES));
        let error = largest_error(&Vec::from_iter(batches), model.candidates.len());
        let (goal, most) = if done < patience {
            (AIM.min(tolerated), patience.min(most))
        } else {
            (tolerated, most)
        };
        if error <= goal || done >= most {
            break error;
        }
        let growth = (error / goal).powi(2).clamp(1.25, 2.5);
        planned = ((done as f64 * growth) as usize).min(most).next_multiple_of(BATCHES);
    };
    problem.report(CHAINS * done, CHAINS * done)?;
    let draws = Vec::from_iter(chains.into_iter().flat_map(|chain| chain.1));
    let is_full = |draw: &&State| draw.terms.len() == model.candidates.fixed + problem.most_effects;
    let full = draws.iter().filter(is_full).count() as f64 / draws.len() as f64;
    let monte_carlo = MonteCarlo {
        draws: draws.len(),
        standard_error,
        settled: standard_error <= tolerated,
        crowded: full > TOLERANCE
            && problem.most_effects < problem.terms.width(&problem.terms.free),
    };
    Ok((draws, monte_carlo))
}

/// A count of work rather than a clock, so that the result is repeatable.
fn most_draws(problem: &Problem, model: &Model, terms: usize) -> usize {
    /// What a row's loss or a move costs besides its terms.
    const OVERHEAD: f64 = 50.0;
    const MOVES_PER_FLIP: f64 = 8.0;
    const EVALUATIONS_PER_INTEGRAL: f64 = 8.0;
    let (rows, terms) = (problem.likelihood.weights.len() as f64, terms as f64);
    let is_costly = problem.likelihood.is_integrated() || problem.likelihood.joint().is_some();
    let evaluations = if is_costly { EVALUATIONS_PER_INTEGRAL } else { 1.0 };
    let check = rows * (terms + evaluations * OVERHEAD) + terms.powi(3);
    let moves = model.moves as f64 * (1.0 + MOVES_PER_FLIP * model.flip_share);
    let draw = model.checks as f64 * check + moves * (terms * terms + OVERHEAD);
    ((MOST_OPERATIONS / draw) as usize).clamp(FIRST_DRAWS, MOST_DRAWS)
}

/// The largest standard error, by batch means, of a probability, or of the mean of a likely
/// coefficient that is scaled to vary as much as a toss-up.
fn largest_error(batches: &[&[State]], candidates: usize) -> f64 {
    let means_of = |batch: &&[State]| {
        let (mut means, share) = (vec![[0.0; 3]; candidates], 1.0 / batch.len() as f64);
        for &(candidate, value) in batch.iter().flat_map(|draw| &draw.terms) {
            let [count, sum, squares] = &mut means[candidate];
            *count += share;
            *sum += share * value;
            *squares += share * value * value;
        }
        means
    };
    let (means, count) = (Vec::from_iter(batches.iter().map(means_of)), batches.len() as f64);
    let error_of = |candidate: usize| {
        let mean = |k: usize| means.iter().map(|batch| batch[candidate][k]).sum::<f64>() / count;
        let error = |k: usize| {
            let centre = mean(k);
            let squares = means.iter().map(|batch| (batch[candidate][k] - centre).powi(2));
            (squares.sum::<f64>() / (count * (count - 1.0))).sqrt()
        };
        if mean(0) < 0.5 {
            return error(0);
        }
        let sd = (mean(2) - mean(1).powi(2)).sqrt();
        // A coefficient that never moved has told nothing.
        error(0).max(if sd > 0.0 { 0.5 * error(1) / sd } else { 0.5 })
    };
    (0..candidates).map(error_of).fold(0.0, f64::max)
}
