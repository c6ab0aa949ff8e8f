//! What Cox's model needs besides a response.

use latent::Calibrated;
use optim::Coefficients;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::frame::{Frame, Survival};
use crate::note::Note;

/// A stratum's mean costs the predictors' variance a degree of freedom. With this many subjects for
/// each, that moves a coefficient of reliability ½ by at most 4%.
const SUBJECTS_PER_STRATUM: f64 = 50.0;
/// More would leave too little of the joint model's room to the predictors.
const MOST_STRATA: usize = 50;
/// Each stratum's baseline hazard absorbs some of what is unknown of its rows. In simulations, from
/// pairs to a hundred rows, effects shrink by about this times the unknown variance of η over the rows.
const SHRINKAGE: f64 = 10.0;
/// Beyond the first share a fit gets a note, and beyond the second it would mislead.
const HARMLESS_SHRINKAGE: f64 = 0.03;
const MOST_SHRINKAGE: f64 = 0.1;

/// The entry time, and indicators of the largest strata. Rows are compared only with those at risk
/// beside them, so what is unknown of a row must be judged by its like: late entrants have survived.
pub fn conditions(frame: &Frame) -> Vec<Vec<f64>> {
    // The rows of an external study have neither.
    let survival = frame.survival.as_ref().filter(|_| frame.answered.len() == frame.rows.len());
    let Some(survival) = survival else { return Vec::new() };
    let mut columns = Vec::from_iter(survival.entries.clone());
    if let Some(strata) = &survival.strata {
        let mut sizes = Vec::from_iter(stratum_sizes(frame, survival).into_iter().enumerate());
        sizes.sort_by(|a, b| b.1.total_cmp(&a.1));
        let room = ((frame.observations() / SUBJECTS_PER_STRATUM) as usize).clamp(1, MOST_STRATA);
        let indicator = |&(stratum, _): &(usize, f64)| {
            strata.of_row.iter().map(|&own| f64::from(own == stratum)).collect()
        };
        columns.extend(sizes.iter().skip(1).take(room).map(indicator));
    }
    columns
}

/// The number of subjects in each stratum; none if there are no strata.
fn stratum_sizes(frame: &Frame, survival: &Survival) -> Vec<f64> {
    let Some(strata) = &survival.strata else { return Vec::new() };
    let mut sizes = vec![0.0; strata.labels.len()];
    frame.answered.iter().for_each(|&row| sizes[strata.of_row[row]] += frame.survey.frequency(row));
    sizes
}

/// Remarks on, or refuses, strata that are small for the `variances` that are left in the rows' η.
pub(super) fn check_strata(
    context: &Context,
    variances: impl FnOnce() -> Result<Vec<f64>>,
) -> Result<Option<Note>> {
    let frame = context.frame;
    let Some(survival @ Survival { strata: Some(strata), .. }) = &frame.survival else {
        return Ok(None);
    };
    let (sizes, weights) = (stratum_sizes(frame, survival), context.sample.weights());
    let mean = |of_row: &dyn Fn(usize) -> f64| {
        let rows = || frame.answered.iter().copied();
        rows().map(|row| weights[row] * of_row(row)).sum::<f64>()
            / rows().map(|row| weights[row]).sum::<f64>()
    };
    let (events, variances) = (&frame.response.values, variances()?);
    let size = mean(&|row| events[row]) / mean(&|row| events[row] / sizes[strata.of_row[row]]);
    // One baseline hazard is in every fit, and does no more harm than any other parameter.
    let shrinkage =
        SHRINKAGE * mean(&|row| variances[row]) * (1.0 / size - 1.0 / frame.observations());
    if shrinkage <= MOST_SHRINKAGE {
        return Ok(
            (shrinkage > HARMLESS_SHRINKAGE).then_some(Note::SmallStrata { share: shrinkage })
        );
    }
    let problem = format!(
        "makes strata of about {size:.0} rows, too few for a model of blank or noisy predictors, which \
         would shrink their effects by over a tenth; merge strata, or if there are only blanks give --missing drop"
    );
    Err(Error::column(&context.plan.options.strata.join(", "), problem))
}

/// Verweij and van Houwelingen's mean deviance of the rows with `held_out` weights: what they add
/// to that of the rows that were fitted. Their own risk sets would be too small.
pub(super) fn added_deviances(
    calibrated: &Calibrated,
    fitted: &[f64],
    held_out: &[f64],
    points: &[&Coefficients],
) -> latent::Result<Vec<f64>> {
    let both = Vec::from_iter(fitted.iter().zip(held_out).map(|(a, b)| a + b));
    let [of_fitted, of_both] =
        [fitted, &both].map(|weights| calibrated.deviances(weights, points.iter().copied()));
    let ratio = fitted.iter().sum::<f64>() / held_out.iter().sum::<f64>();
    Ok(of_both?
        .into_iter()
        .zip(of_fitted?)
        .map(|(both, fitted)| both + ratio * (both - fitted))
        .collect())
}
