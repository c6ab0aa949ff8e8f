//! What every Cox fit reports: events, concordance, baseline hazards and any clear drift in time.

use glm_loss::JointLoss;
use optim::{Coefficients, Sample};
use survival::{CoxFit, PartialLikelihood};

use super::{explain, follow_up, model, risk_sets};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::likelihood::{Estimates, Likelihood};
use crate::note::{Note, about};
use crate::output::{Baseline, SurvivalPart};
use crate::quantiles::wald_p_value;

/// The test of proportional hazards needs an unpenalised fit, which is made for up to this many columns.
const MOST_REFITTED: usize = 50;
/// The chance of a note about any term, if all hazards are proportional.
const FALSE_ALARMS: f64 = 0.001;
/// A large study detects drifts that do not matter. This one changes the hazard ratio for a
/// standard deviation by a tenth over the whole follow-up.
const LEAST_DRIFT: f64 = 0.1;

/// Adds what every Cox fit reports, whichever likelihood and method gave its coefficients.
pub(crate) fn describe(
    context: &Context,
    likelihood: &dyn Likelihood,
    estimates: &mut Estimates,
) -> Result<()> {
    if estimates.survival.is_some() {
        return Ok(());
    }
    let (frame, sets) = (context.frame, risk_sets(context)?);
    let is_external = |row: &usize| frame.answered.binary_search(row).is_err();
    let answered = (frame.answered.len() < frame.rows.len())
        .then(|| context.sample.without(&Vec::from_iter((0..frame.rows.len()).filter(is_external))))
        .transpose()?;
    let cox = model(context, answered.as_ref().unwrap_or(context.sample), &sets)?;
    let at = |eta: &[f64]| {
        let mut moved = cox.likelihood().clone();
        moved.move_to(eta);
        moved
    };

    let (coefficients, terms) = (&estimates.coefficients, &estimates.coefficients.terms);
    let (eta, variances) = match (likelihood.calibrated()?, &context.noise) {
        (Some(calibrated), _) => {
            let sample = calibrated.sample().map_err(Error::Latent)?;
            (centred(context, &sample, coefficients), Some(calibrated.row_variances(terms)))
        }
        (None, Some(noise)) => {
            let mut variances = noise.whole.row_variances(terms, frame.rows.len());
            let mut eta = centred(context, context.sample, coefficients);
            calibrate(context, &mut eta, &mut variances);
            (eta, Some(variances))
        }
        (None, None) => (centred(context, context.sample, coefficients), None),
    };
    let naive = estimates.correction.as_ref().and_then(|correction| correction.naive.as_ref());
    let noisy = estimates.for_noisy_rows.as_ref().or(naive);
    let noisy = noisy.map(|noisy| at(&centred(context, context.sample, noisy)));
    let mut exact = at(&eta);
    // Rows are ranked by what was known of them beforehand.
    let concordance = sets.concordance(answered.as_ref().unwrap_or(context.sample).weights(), &eta);
    let log_likelihood = variances.is_none().then(|| exact.log_likelihood());
    if let Some(variances) = &variances {
        exact.allow_for_noise(variances);
    }
    estimates.survival = Some(part(context, &exact, noisy.as_ref(), concordance, log_likelihood));

    let columns = Vec::from_iter(terms.iter().map(|term| term.0));
    if (1..=MOST_REFITTED).contains(&columns.len())
        && let Ok(fit) = cox.fit(&columns, Some(coefficients))
    {
        estimates.notes.extend(drift(context, &fit, variances.is_some())?);
    }
    Ok(())
}

/// The same for estimates that are the maximum of the partial likelihood.
pub(super) fn describe_fit(
    context: &Context,
    fit: &CoxFit,
    estimates: &mut Estimates,
) -> Result<()> {
    let likelihood = fit.likelihood();
    let concordance =
        likelihood.risk_sets().concordance(context.sample.weights(), likelihood.eta());
    estimates.survival =
        Some(part(context, likelihood, None, concordance, Some(likelihood.log_likelihood())));
    estimates.notes.extend(drift(context, fit, false)?);
    Ok(())
}

fn part(
    context: &Context,
    exact: &PartialLikelihood,
    noisy: Option<&PartialLikelihood>,
    concordance: Option<f64>,
    log_likelihood: Option<f64>,
) -> SurvivalPart {
    let frame = context.frame;
    SurvivalPart {
        events: frame.response.classes.as_ref().map_or(0, |classes| classes.events),
        concordance,
        log_likelihood: log_likelihood.filter(|value| value.is_finite()),
        ties: context.plan.options.ties.unwrap_or_default(),
        baseline: Baseline::new(frame, &context.plan.options.strata, exact, noisy),
    }
}

/// The linear predictor of a sample's rows, centred as the saved model's is.
fn centred(context: &Context, sample: &Sample, coefficients: &Coefficients) -> Vec<f64> {
    let level: f64 =
        coefficients.terms.iter().map(|&(j, beta)| beta * context.sample.moments(j).mean).sum();
    let (columns, beta) = sample.rescale(&Coefficients { intercept: 0.0, ..coefficients.clone() });
    let mut eta = vec![0.0; sample.design().rows()];
    sample.predict(&columns, &beta, &mut eta);
    eta.iter_mut().for_each(|eta| *eta -= level);
    eta
}

/// Turns each row's observed η, and the variance of its error, into the mean and variance of the true one.
fn calibrate(context: &Context, eta: &mut [f64], variances: &mut [f64]) {
    let offset = |row: usize| context.sample.offset().map_or(0.0, |offset| offset[row]);
    let excess = (0..eta.len()).map(|row| (eta[row] - offset(row)).powi(2) - variances[row]);
    let signal = context.mean(excess).max(f64::MIN_POSITIVE);
    for (row, (eta, variance)) in eta.iter_mut().zip(variances).enumerate() {
        let reliability = signal / (signal + *variance);
        *eta = offset(row) + reliability * (*eta - offset(row));
        *variance *= reliability;
    }
}

/// The note about any terms whose hazards are clearly not proportional.
///
/// Error in a predictor, or a blank, itself makes its observed effect fade with time. So if the
/// predictors are `imperfect`, only a drift that exceeds the effect counts.
fn drift(context: &Context, fit: &CoxFit, imperfect: bool) -> Result<Option<Note>> {
    let test = fit.proportionality(follow_up(context)).map_err(|error| explain(context, error))?;
    let (fitted, frame) = (fit.columns(), context.frame);
    let terms = frame.features.spans().filter_map(|(term, columns)| {
        let [start, end] =
            [columns.start, columns.end].map(|end| fitted.partition_point(|&j| j < end));
        (start < end).then(|| (&term.name, Vec::from_iter(start..end)))
    });
    let terms = Vec::from_iter(terms);
    let matters = |(&position, drift): (&usize, f64)| {
        let column = fitted[position];
        let effect = fit.coefficients().get(column) * context.sample.moments(column).sd;
        drift.abs() > LEAST_DRIFT + if imperfect { effect.abs() } else { 0.0 }
    };
    let fails = |positions: &[usize]| {
        let statistic =
            test.statistic(positions)? * context.effective_rows() / frame.observations();
        let is_clear =
            wald_p_value(statistic, positions.len(), None) * (terms.len() as f64) < FALSE_ALARMS;
        Some(is_clear && positions.iter().zip(test.drifts(positions)?).any(matters))
    };
    let failing = terms.iter().filter(|term| fails(&term.1) == Some(true));
    Ok(about(failing.map(|term| term.0.clone()).collect(), |columns| Note::NotProportional {
        columns,
    }))
}
