//! What the draws say.

mod result;
mod sets;

use faer::Mat;
use optim::Coefficients;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::algebra::{dot, quadratic_form};
use crate::attenuation::Attenuation;
use crate::candidates::Candidates;
use crate::prior::Normal;
use crate::refit;
use crate::sampler::State;
use crate::select::Problem;
pub use result::{CredibleSet, Effect, Estimate, MonteCarlo, Selection};

/// The probability of an interval or of a set.
const LEVEL: f64 = 0.95;
/// A column is chosen when it is more likely in than out, which makes the fewest mistakes.
const CHOSEN: f64 = 0.5;
/// A stream of random numbers that no chain uses.
const SPARE_STREAM: u64 = 1 << 32;

pub(crate) fn summarise(
    mut problem: Problem,
    candidates: &Candidates,
    mut draws: Vec<State>,
    monte_carlo: MonteCarlo,
) -> Selection {
    let (sample, count) = (problem.sample, draws.len());
    undo_attenuation(&problem, candidates, &mut draws);
    // Predictions are for rows as they are read, so they keep their dilution.
    problem.likelihood.row_noise = None;
    let problem = &problem;
    allow_for_calibration(problem, candidates, &mut draws);
    let mut values = vec![Vec::new(); candidates.len()];
    for &(j, value) in draws.iter().flat_map(|draw| &draw.terms) {
        values[j].push(value / candidates.scales[j]);
    }
    let shares = Vec::from_iter(values.iter().map(|values| values.len() as f64 / count as f64));
    let covariates = usize::from(sample.has_intercept())..candidates.len();
    let mut probabilities = vec![0.0; sample.design().covariates()];
    covariates.clone().for_each(|j| probabilities[candidates.columns[j]] = shares[j]);

    let mut chosen = Vec::from_iter(covariates.filter(|&j| shares[j] > CHOSEN));
    chosen.sort_unstable_by_key(|&j| candidates.columns[j]);
    let effect = |&j: &usize| Effect {
        column: candidates.columns[j],
        forced: j < candidates.fixed,
        probability: shares[j],
        estimate: estimate(values[j].clone(), count),
        if_included: estimate(values[j].clone(), values[j].len()),
        true_sd: candidates.scales[j],
    };
    let effects = Vec::from_iter(chosen.iter().map(effect));
    let intercept = sample.has_intercept().then(|| {
        // The columns that were not chosen are held at their means.
        let null = problem.likelihood.null_intercept;
        let mut levels = Vec::from_iter(values[0].iter().map(|value| null + value));
        let mut median = estimate(levels.clone(), count).median;
        for (&j, effect) in chosen.iter().zip(&effects) {
            median -= effect.estimate.median * candidates.centres[j];
        }
        for (level, draw) in levels.iter_mut().zip(&draws) {
            for &(j, value) in draw.terms.iter().filter(|term| shares[term.0] > CHOSEN) {
                *level -= value / candidates.scales[j] * candidates.centres[j];
            }
        }
        Estimate { median, ..estimate(levels, count) }
    });
    Selection {
        expected_false_picks: effects
            .iter()
            .fold(0.0, |sum, effect| sum + 1.0 - effect.probability),
        sets: sets::credible_sets(candidates, &draws, &shares),
        prediction: prediction(problem, &effects, &draws),
        probabilities,
        effects,
        intercept,
        monte_carlo,
    }
}

/// The median and the central interval of `count` draws, of which those not given are zero.
fn estimate(mut values: Vec<f64>, count: usize) -> Estimate {
    values.resize(count, 0.0);
    let mut quantile = |share: f64| {
        *values.select_nth_unstable_by((share * count as f64) as usize, f64::total_cmp).1
    };
    let tail = 0.5 * (1.0 - LEVEL);
    Estimate { median: quantile(0.5), lower: quantile(tail), upper: quantile(1.0 - tail) }
}

fn mean_of(draws: &[State], value: impl Fn(&State) -> f64) -> f64 {
    draws.iter().map(value).sum::<f64>() / draws.len() as f64
}

/// Turns effects of the expected covariates into effects of the true ones.
fn undo_attenuation(problem: &Problem, candidates: &Candidates, draws: &mut [State]) {
    /// A null fit is given a little spread, in units of η, so that it has a trend to match.
    const LEAST_SD: f64 = 0.01;
    let likelihood = &problem.likelihood;
    let is_slope = |j: usize| j > 0 || !problem.sample.has_intercept();
    let variance_by =
        |matrix: &Mat<f64>, draw: &State| quadratic_form(matrix, &draw.terms).max(0.0);
    let (held, felt_share) = likelihood.felt_noise();
    let noises = Vec::from_iter(
        draws.iter().map(|draw| felt_share * variance_by(&candidates.residual, draw)),
    );
    let level =
        |draw: &State| draw.terms.iter().find(|term| !is_slope(term.0)).map_or(0.0, |term| term.1);
    let attenuation = Attenuation::new(
        likelihood.loss,
        dot(&likelihood.null_eta, problem.sample.weights()) + mean_of(draws, level),
        mean_of(draws, |draw| variance_by(&candidates.covariance, draw) - level(draw).powi(2))
            .max((LEAST_SD * likelihood.unit).powi(2)),
        held + mean_of(draws, |draw| draw.noise.spread.powi(2)),
        noises.iter().copied().fold(0.0, f64::max),
    );
    for (draw, noise) in draws.iter_mut().zip(noises) {
        let (stretch, shift) = attenuation.at(noise);
        for (j, value) in &mut draw.terms {
            *value = if is_slope(*j) { *value * stretch } else { *value + shift };
        }
    }
}

/// Spreads the draws by the sampling error of each reliability λ, whose relative standard error
/// is `√(2/n)·(1 − λ)/λ` because the readings' variance is estimated.
fn allow_for_calibration(problem: &Problem, candidates: &Candidates, draws: &mut [State]) {
    /// Past this the estimate of λ is mostly its floor, and the formula no longer holds.
    const LARGEST_ERROR: f64 = 0.5;
    let mut rng = ChaCha8Rng::seed_from_u64(problem.options.seed);
    rng.set_stream(SPARE_STREAM);
    for (j, value) in draws.iter_mut().flat_map(|draw| &mut draw.terms) {
        let odds = candidates.residual[(*j, *j)] / candidates.covariance[(*j, *j)];
        let error = ((2.0 / problem.likelihood.size).sqrt() * odds).min(LARGEST_ERROR);
        *value *= (error * rng.sample::<f64, _>(StandardNormal)).exp();
    }
}

/// The response regressed on the chosen columns' readings, with the slab's variance as a ridge.
fn prediction(problem: &Problem, effects: &[Effect], draws: &[State]) -> Coefficients {
    let (sample, unit) = (problem.sample, problem.likelihood.unit);
    let variance = mean_of(draws, |draw| {
        let parts = draw.slab.components(unit);
        parts.iter().map(|part| part.weight * (part.mean.powi(2) + part.precision.recip())).sum()
    });
    let dispersion = mean_of(draws, |draw| draw.noise.dispersion);
    let precision = |effect: &Effect| {
        if effect.forced { Normal::forced(unit).precision } else { 1.0 / variance }
    };
    let terms = effects.iter().map(|effect| (effect.column, dispersion * precision(effect)));
    let intercept = sample.has_intercept().then_some((sample.design().covariates(), 0.0));
    let (columns, ridge): (Vec<usize>, Vec<f64>) = terms.chain(intercept).unzip();
    let values = Vec::from_iter(columns.iter().map(|&column| sample.column(column)));
    let mut result = sample.unscale(&columns, &refit::ridge(&problem.likelihood, &values, &ridge));
    result.intercept += problem.likelihood.null_intercept;
    result
}
