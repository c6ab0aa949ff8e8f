//! Coefficients for rows that are as noisy as these.

use optim::Coefficients;

use super::mean_of;
use crate::algebra::{add_scaled, dot, product};
use crate::candidates::Candidates;
use crate::prior::Normal;
use crate::refit;
use crate::sampler::State;
use crate::select::Problem;

/// The response regressed on the chosen candidates' readings, with the slab's variance as a ridge.
pub(super) fn fit(
    problem: &Problem,
    candidates: &Candidates,
    chosen: &[usize],
    draws: &[State],
) -> Coefficients {
    let (sample, likelihood) = (problem.sample, &problem.likelihood);
    let variance = mean_of(draws, |draw| {
        let parts = draw.slab.components(likelihood.unit);
        parts.iter().map(|part| part.weight * (part.mean.powi(2) + part.precision.recip())).sum()
    });
    let dispersion = mean_of(draws, |draw| draw.noise.dispersion);
    let ridge = |&j: &usize| match j {
        _ if candidates.is_intercept(j) => 0.0,
        _ if j < candidates.fixed => dispersion * Normal::forced(likelihood.unit).precision,
        _ => dispersion * candidates.spans[j].len() as f64 / variance,
    };
    let standardised_readings = |&j: &usize| {
        let mut values = vec![f64::from(candidates.is_intercept(j)); sample.weights().len()];
        for &(column, loading) in &candidates.loadings[j] {
            add_scaled(&mut values, loading / sample.inverse_scale(column), &sample.column(column));
        }
        let sd = dot(&product(&values, sample.weights()), &values).sqrt().max(f64::EPSILON);
        values.iter_mut().for_each(|value| *value /= sd);
        (values, sd)
    };
    let (values, sds): (Vec<_>, Vec<f64>) = chosen.iter().map(standardised_readings).unzip();
    let beta = refit::ridge(likelihood, &values, &Vec::from_iter(chosen.iter().map(ridge)));
    let slopes = chosen.iter().zip(beta.iter().zip(sds)).map(|(&j, (beta, sd))| (j, beta / sd));
    let standardise = |(column, value)| (column, value / sample.inverse_scale(column));
    let (columns, slopes): (Vec<usize>, Vec<f64>) =
        candidates.in_design_units(slopes).into_iter().map(standardise).unzip();
    let Coefficients { intercept, terms } = sample.unscale(&columns, &slopes);
    let level = || intercept + beta[0] + likelihood.null_intercept;
    Coefficients { intercept: if likelihood.has_intercept { level() } else { 0.0 }, terms }
}
