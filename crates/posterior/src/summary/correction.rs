//! From effects of the expected covariates to effects of the true ones.

use faer::Mat;
use glm_loss::JointLoss;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::{level, mean_of, quantile};
use crate::Error;
use crate::algebra::{add_scaled, dot, quadratic_form};
use crate::attenuation::Attenuation;
use crate::candidates::Candidates;
use crate::sampler::State;
use crate::select::Problem;
use crate::uneven::{row_variances, uncertain};

/// A stream of random numbers that no chain uses.
const SPARE_STREAM: u64 = 1 << 32;

/// Stretches each draw's slopes and shifts its intercept, by the noise that it implies in η.
pub(super) fn undo_attenuation(
    problem: &Problem,
    candidates: &Candidates,
    draws: &mut [State],
) -> Result<(), Error> {
    /// A null fit is given a little spread, in units of η, so that it has a trend to match.
    const LEAST_SD: f64 = 0.01;
    let likelihood = &problem.likelihood;
    let variance_by =
        |matrix: &Mat<f64>, draw: &State| quadratic_form(matrix, &draw.terms).max(0.0);
    let (held, felt_share) = likelihood.felt_noise();
    let noises = Vec::from_iter(
        draws.iter().map(|draw| felt_share * variance_by(&candidates.residual, draw)),
    );
    let largest = noises.iter().copied().fold(0.0, f64::max);
    let level = |draw: &State| level(candidates, draw);
    let by_family = likelihood.family().map(|loss| {
        Attenuation::new(
            loss,
            dot(&likelihood.null_eta, problem.sample.weights()) + mean_of(draws, level),
            mean_of(draws, |draw| variance_by(&candidates.covariance, draw) - level(draw).powi(2))
                .max((LEAST_SD * likelihood.unit).powi(2)),
            held + mean_of(draws, |draw| draw.noise.spread.powi(2)),
            largest,
        )
    });
    let by_joint = (likelihood.joint().filter(|_| largest > 0.0))
        .map(|joint| of_joint(problem, joint, candidates, draws, noises.clone()))
        .transpose()?;
    for (draw, noise) in draws.iter_mut().zip(noises) {
        let (stretch, shift) = by_family.as_ref().map_or((1.0, 0.0), |table| table.at(noise));
        let stretch = by_joint.as_ref().map_or(stretch, |table| table.at(noise).0);
        for (j, value) in &mut draw.terms {
            *value = if candidates.is_intercept(*j) { *value + shift } else { *value * stretch };
        }
    }
    Ok(())
}

/// A joint loss's stretches at the posterior mean, over the range of the draws' noise. A larger
/// draw implies more noise and is stretched more, which widens the intervals as it should.
fn of_joint(
    problem: &Problem,
    joint: &dyn JointLoss,
    candidates: &Candidates,
    draws: &[State],
    mut noises: Vec<f64>,
) -> Result<Attenuation, Error> {
    /// Each is a small fit, so there are few: about the ends of an interval, and its middle.
    const KNOTS: [f64; 3] = [0.02, 0.5, 0.99];
    let mut means = vec![0.0; candidates.len()];
    for &(j, value) in draws.iter().flat_map(|draw| &draw.terms) {
        means[j] += value / draws.len() as f64;
    }
    let (intercept, slopes): (Vec<_>, Vec<_>) = (means.into_iter().enumerate())
        .filter(|term| term.1 != 0.0)
        .partition(|term| candidates.is_intercept(term.0));
    let mut eta = problem.likelihood.null_eta.clone();
    let mut effect = vec![0.0; eta.len()];
    candidates.add_to(&mut effect, slopes.iter().copied());
    candidates.add_to(&mut eta, intercept);
    add_scaled(&mut eta, 1.0, &effect);
    let mut loss = joint.duplicate();
    loss.move_to(&eta);

    let mut shape = row_variances(problem, &uncertain(candidates, &slopes))?;
    let mean = dot(&shape, problem.sample.weights());
    shape.iter_mut().for_each(|own| *own = if mean > 0.0 { *own / mean } else { 1.0 });
    let mut variances = KNOTS.map(|share| quantile(&mut noises, share)).to_vec();
    variances.retain(|&variance| variance > 0.0);
    Ok(Attenuation::of_joint(&*loss, &effect, &shape, &variances))
}

/// Spreads the draws by the sampling error of each reliability λ, whose relative standard error
/// is `√(2/n)·(1 − λ)/λ` because the readings' variance is estimated. Up to half of its square
/// is in the draws already, where the rows were discounted for the calibration's error.
pub(super) fn allow_for_calibration(
    problem: &Problem,
    candidates: &Candidates,
    draws: &mut [State],
) {
    /// Past this the estimate of λ is mostly its floor, and the formula no longer holds.
    const LARGEST_ERROR: f64 = 0.5;
    let mut rng = ChaCha8Rng::seed_from_u64(problem.options.seed);
    rng.set_stream(SPARE_STREAM);
    let (allowed_for, share) = problem.likelihood.estimation;
    let rows = problem.likelihood.size / share;
    for (j, value) in draws.iter_mut().flat_map(|draw| &mut draw.terms) {
        let signal = candidates.covariance[(*j, *j)];
        let square = (candidates.residual[(*j, *j)] / signal).powi(2);
        let counted = (allowed_for / (*value * *value * signal)).min(square);
        let error = ((2.0 * square - counted) / rows).sqrt().min(LARGEST_ERROR);
        *value *= (error * rng.sample::<f64, _>(StandardNormal)).exp();
    }
}
