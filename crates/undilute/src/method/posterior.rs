//! Selection by spike-and-slab posterior probability: the default under measurement error.

use std::ops::ControlFlow;

use optim::{Coefficients, Equations};

use super::{Outcome, Selection};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::likelihood::{Estimates, Likelihood};
use crate::measure::{DOUBTFUL, least_reliable_contrast};
use crate::note::Note;
use crate::output::{Correction, CredibleSet, Posterior};
use crate::spec::{Families, Feature, Support};

pub(super) const SUPPORT: Support = Support {
    name: "tuning by posterior",
    families: Families::All,
    features: &[
        Feature::MeasurementError,
        Feature::Group,
        Feature::Survival,
        Feature::Weights,
        Feature::Design,
        Feature::Frequency,
        Feature::Posterior,
    ],
    instead: "use --tune ebic",
};

/// Smaller probabilities are within the Monte Carlo error of zero, and are not reported.
const LEAST_REPORTED: f64 = 0.01;

pub(super) fn estimate(context: &Context, likelihood: &dyn Likelihood) -> Result<Outcome> {
    let usable = context.usable(&context.whole(), &context.factors);
    let factor =
        |j: usize| if usable[j].is_finite() { context.evidence_factor(j) } else { usable[j] };
    let factors = Vec::from_iter((0..context.frame.predictors).map(factor));
    let monitor =
        |progress: posterior::Progress| match context.tally.reach(progress.draws, progress.planned)
        {
            Ok(()) => ControlFlow::Continue(()),
            Err(_) => ControlFlow::Break(()),
        };
    let options = posterior::Options {
        prior_factors: Some(&factors),
        groups: &context.frame.groups,
        effective_rows: Some(context.effective_rows()),
        screened_out: context
            .frame
            .survivors
            .as_ref()
            .map_or(0, |all| all.candidates.saturating_sub(all.kept())),
        seed: context.plan.options.seed,
        monitor: Some(&monitor),
        ..Default::default()
    };
    let calibrated = likelihood.calibrated()?;
    let filled = calibrated.as_ref().map(|own| own.sample()).transpose().map_err(Error::Latent)?;
    let sample = filled.as_ref().unwrap_or(context.sample);
    let own_model = likelihood.true_covariates()?;
    let is_calibrated_here = own_model.is_none();
    let covariates: Box<dyn posterior::Covariates> = match own_model {
        Some(own) => own,
        None => {
            let error = context.noise.as_ref().map(|noise| &noise.whole);
            let calibration = posterior::Calibration::with_options(sample, error, &options);
            Box::new(calibration.map_err(|error| explain(context, error))?)
        }
    };
    let family = context.plan.family.likelihood();
    let selection = match likelihood.joint(&context.whole())? {
        Some(loss) => {
            let family = context.frame.survival.is_none().then_some(family);
            let joint = posterior::Joint { loss, family };
            posterior::select_joint(sample, joint, &*covariates, &options)
        }
        None => posterior::select_with(sample, family, &*covariates, &options),
    };
    drop(covariates);
    let selection = match selection {
        Err(posterior::Error::ConstantResponse { .. }) => {
            let estimates = likelihood.refit(&[], None)?;
            return Ok(Outcome { estimates, selection: Selection::default() });
        }
        selection => selection.map_err(|error| explain(context, error))?,
    };

    // An effect of either sign can be likely and still have a median of zero.
    let estimate = |own: &posterior::Effect| match own.estimate.median {
        0.0 => (own.column, own.if_included.median),
        median => (own.column, median),
    };
    let terms = selection.effects.iter().map(estimate).collect();
    let coefficients = Coefficients { terms, ..selection.coefficients() };
    let chosen = Vec::from_iter(coefficients.terms.iter().map(|term| term.0));
    let (noisy, run) = (context.noise.is_some(), selection.monte_carlo);
    let notes = [
        (!run.settled).then_some(Note::Unsettled { error: run.standard_error }),
        run.crowded.then_some(Note::NotSparse),
        separating(context, likelihood, &chosen)?
            .map(|columns| Note::SeparationInPosterior { columns: context.named(columns) }),
    ];
    let unseparated = if is_calibrated_here { inseparable(context, &chosen)? } else { Vec::new() };
    let mut estimates = Estimates {
        correction: noisy.then(|| Correction {
            naive: likelihood.naive(&chosen),
            unseparated,
            ..Correction::default()
        }),
        posterior: Some(summarise(&selection)),
        for_noisy_rows: (noisy && calibrated.is_none())
            .then(|| among(&selection.prediction, &chosen)),
        imputation: (calibrated.as_ref())
            .map(|own| own.predictor(&chosen))
            .transpose()
            .map_err(Error::Latent)?,
        notes: notes.into_iter().flatten().collect(),
        ..Estimates::of(coefficients)
    };
    likelihood.complete(&mut estimates)?;
    Ok(Outcome { estimates, selection: Selection::default() })
}

/// The chosen columns whose effects only the prior keeps finite, if there are any.
fn separating(
    context: &Context,
    likelihood: &dyn Likelihood,
    chosen: &[usize],
) -> Result<Option<Vec<usize>>> {
    let joint = context.frame.survival.as_ref().map(|_| likelihood.joint(&context.whole()));
    let Some(loss) = joint.transpose()?.flatten() else {
        let equations = Equations::new(context.sample, chosen);
        return Ok(equations.separating_columns(context.plan.family.likelihood()));
    };
    let values = Vec::from_iter(chosen.iter().map(|&column| context.sample.column(column)));
    Ok(loss.separates(&values).then(|| {
        let alone = (0..chosen.len()).filter(|&at| loss.separates(&values[at..=at]));
        let alone = Vec::from_iter(alone.map(|at| chosen[at]));
        if alone.is_empty() { chosen.to_vec() } else { alone }
    }))
}

/// The chosen columns that the stated error leaves too little signal to tell apart. It is an error
/// if their data rule out so much noise.
fn inseparable(context: &Context, chosen: &[usize]) -> Result<Vec<usize>> {
    let Some(noise) = &context.noise else { return Ok(Vec::new()) };
    let (signal, involved) =
        least_reliable_contrast(&Equations::new(context.sample, chosen), &noise.whole);
    // By chance, the least eigenvalue of k columns falls short by about 2√(k/n). This is twice that.
    let by_chance = 4.0 * (chosen.len() as f64 / context.sample.size() as f64).sqrt();
    match signal {
        _ if signal < -by_chance => {
            Err(Error::TooLittleSignal { columns: context.named(involved) })
        }
        ..DOUBTFUL => Ok(involved),
        _ => Ok(Vec::new()),
    }
}

fn among(all: &Coefficients, columns: &[usize]) -> Coefficients {
    Coefficients {
        intercept: all.intercept,
        terms: columns.iter().map(|&j| (j, all.get(j))).collect(),
    }
}

fn summarise(selection: &posterior::Selection) -> Posterior {
    let bounds = |estimate: posterior::Estimate| [estimate.lower, estimate.upper];
    let probabilities = selection.probabilities.iter().copied().enumerate();
    let set = |set: &posterior::CredibleSet| CredibleSet {
        columns: set.columns.clone(),
        probability: set.probability,
    };
    Posterior {
        inclusion: probabilities.filter(|own| own.1 >= LEAST_REPORTED).collect(),
        intervals: selection.effects.iter().map(|own| (own.column, bounds(own.estimate))).collect(),
        intercept_interval: selection.intercept.map(bounds),
        standard_deviations: selection
            .effects
            .iter()
            .map(|own| (own.column, own.true_sd))
            .collect(),
        forced: selection.effects.iter().filter(|own| own.forced).map(|own| own.column).collect(),
        credible_sets: selection.sets.iter().map(set).collect(),
        expected_false_picks: selection.expected_false_picks.abs(),
        expected_missed: selection.expected_missed,
        monte_carlo_error: selection.monte_carlo.standard_error,
    }
}

fn explain(context: &Context, error: posterior::Error) -> Error {
    match error {
        posterior::Error::Cancelled => Error::Cancelled,
        posterior::Error::AllError { column, .. } | posterior::Error::Covariate { column } => {
            Error::TooLittleSignal { columns: context.named([column]) }
        }
        posterior::Error::TooWide { column, width, most } => {
            let frame = context.frame;
            Error::column(
                frame.variables.name(frame.features.variables[column]),
                format!(
                    "needs {width} coefficients, and the posterior takes at most {most} for one \
                     term; merge its labels, exclude it, or use --tune ebic"
                ),
            )
        }
        other => Error::Posterior(other),
    }
}
