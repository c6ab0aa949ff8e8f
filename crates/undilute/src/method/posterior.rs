//! Selection by spike-and-slab posterior probability: the default under measurement error.

use std::ops::ControlFlow;

use latent::Calibrated;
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
        |j: usize| if usable[j].is_finite() { context.relative_factor(j) } else { usable[j] };
    let factors = Vec::from_iter((0..context.frame.predictors).map(factor));
    let monitor =
        |progress: posterior::Progress| match context.tally.reach(progress.draws, progress.planned)
        {
            Ok(()) => ControlFlow::Continue(()),
            Err(_) => ControlFlow::Break(()),
        };
    let options = posterior::Options {
        prior_factors: Some(&factors),
        screened_out: context
            .frame
            .survivors
            .as_ref()
            .map_or(0, |all| all.candidates.saturating_sub(all.kept())),
        seed: context.plan.options.seed,
        monitor: Some(&monitor),
        ..Default::default()
    };
    let (loss, calibrated) = (context.plan.family.likelihood(), likelihood.calibrated()?);
    let selection = match &calibrated {
        Some(own) => posterior::select_with(
            &own.sample().map_err(Error::Latent)?,
            loss,
            &Imputed(own),
            &options,
        ),
        None => posterior::select(
            context.sample,
            loss,
            context.noise.as_ref().map(|noise| &noise.whole),
            &options,
        ),
    };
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
        (Equations::new(context.sample, &chosen).separating_columns(loss))
            .map(|columns| Note::SeparationInPosterior { columns: context.named(columns) }),
    ];
    let unseparated =
        if calibrated.is_none() { inseparable(context, &chosen)? } else { Vec::new() };
    let estimates = Estimates {
        correction: noisy.then(|| Correction {
            naive: likelihood.naive(&chosen),
            unseparated,
            ..Correction::default()
        }),
        posterior: Some(summarise(&selection)),
        for_noisy_rows: (noisy && calibrated.is_none())
            .then(|| among(&selection.prediction, &chosen)),
        imputation: calibrated
            .map(|own| own.predictor(&chosen))
            .transpose()
            .map_err(Error::Latent)?,
        notes: notes.into_iter().flatten().collect(),
        ..Estimates::of(coefficients)
    };
    Ok(Outcome { estimates, selection: Selection::default() })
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
    let unchosen = selection.probabilities.iter().filter(|chance| **chance <= 0.5);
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
        expected_missed: unchosen.fold(0.0, |sum, chance| sum + chance),
        monte_carlo_error: selection.monte_carlo.standard_error,
    }
}

fn explain(context: &Context, error: posterior::Error) -> Error {
    match error {
        posterior::Error::Cancelled => Error::Cancelled,
        posterior::Error::AllError { column, .. } | posterior::Error::Covariate { column } => {
            Error::TooLittleSignal { columns: context.named([column]) }
        }
        other => Error::Posterior(other),
    }
}

/// The model of blank predictors, as the sampler sees it.
struct Imputed<'a>(&'a Calibrated<'a>);

impl posterior::Covariates for Imputed<'_> {
    fn expected(&self, columns: &[usize]) -> Result<Vec<Vec<f64>>, posterior::Error> {
        let design = self.0.design();
        Ok(columns
            .iter()
            .map(|&j| (0..design.rows()).map(|row| design.get(row, j)).collect())
            .collect())
    }

    fn residual_covariance(&self, columns: &[usize]) -> Result<Vec<Vec<f64>>, posterior::Error> {
        let mean_variance = |terms: &[(usize, f64)]| {
            let rows = self.0.row_variances(terms);
            rows.iter().sum::<f64>() / rows.len() as f64
        };
        let sds = Vec::from_iter(columns.iter().map(|&j| mean_variance(&[(j, 1.0)]).sqrt()));
        let mut matrix = vec![vec![0.0; columns.len()]; columns.len()];
        for a in (0..columns.len()).filter(|&a| sds[a] > 0.0) {
            matrix[a][a] = sds[a] * sds[a];
            // The variance of a sum of two standardised columns is 2 + 2r.
            for b in (0..a).filter(|&b| sds[b] > 0.0 && !self.0.uses_factors()) {
                let of_sum =
                    mean_variance(&[(columns[b], 1.0 / sds[b]), (columns[a], 1.0 / sds[a])]);
                matrix[a][b] = (0.5 * of_sum - 1.0) * sds[a] * sds[b];
                matrix[b][a] = matrix[a][b];
            }
        }
        Ok(matrix)
    }

    fn row_variances(&self, terms: &[(usize, f64)]) -> Option<Vec<f64>> {
        Some(self.0.row_variances(terms))
    }
}
