//! Cox's partial likelihood, for exact covariates.

mod description;

use glm_loss::JointLoss;
use optim::{Coefficients, Sample};
use survival::{Cox, CoxFit, FollowUp, FollowUpError, NoEstimate, PartialLikelihood, RiskSets};

use super::{Estimates, Likelihood, SetDeviance, Solve, collinear};
use crate::context::{Context, Training};
use crate::error::{Error, Result};
use crate::note::Note;
use crate::output::{Inference, PathPoint};
use crate::spec::{Families, Feature, Support, Ties};
pub(crate) use description::describe;

pub(super) const SUPPORT: Support = Support {
    name: "Cox regression",
    families: Families::All,
    features: &[
        Feature::Survival,
        Feature::MeasurementError,
        Feature::Weights,
        Feature::Design,
        Feature::Frequency,
        Feature::OtherPenalty,
        Feature::Lambda,
        Feature::Radius,
        Feature::Pivot,
        Feature::Posterior,
        Feature::Tuning,
    ],
    instead: "leave one of them out",
};

/// A monotone likelihood among all the columns is sought only up to this many, as the search is
/// cubic in them.
const MOST_DIAGNOSED: usize = 300;

struct Partial<'a> {
    context: &'a Context<'a>,
    sets: &'a RiskSets,
    /// The model of all rows.
    whole: Cox<'a>,
}

/// Runs `work` with the partial likelihood.
pub(super) fn with<T>(
    context: &Context,
    work: impl FnOnce(&dyn Likelihood) -> Result<T>,
) -> Result<T> {
    let sets = risk_sets(context)?;
    work(&Partial { context, sets: &sets, whole: model(context, context.sample, &sets)? })
}

fn follow_up<'a>(context: &'a Context) -> FollowUp<'a> {
    let survival = context.frame.survival.as_ref().expect("a Cox fit has times");
    FollowUp {
        exit: &survival.exits,
        event: context.sample.response(),
        entry: survival.entries.as_deref(),
        strata: survival.strata.as_ref().map(|strata| &strata.of_row[..]),
        frequencies: context.frame.survey.frequencies.as_deref(),
    }
}

/// The risk sets of all the frame's rows.
pub(super) fn risk_sets(context: &Context) -> Result<RiskSets> {
    let ties = match context.frame.survival.as_ref().map(|survival| survival.ties) {
        Some(Ties::Breslow) => survival::Ties::Breslow,
        Some(Ties::Efron) | None => survival::Ties::Efron,
    };
    RiskSets::new(follow_up(context), ties).map_err(|error| explain(context, error))
}

fn model<'a>(context: &Context, sample: &'a Sample, sets: &'a RiskSets) -> Result<Cox<'a>> {
    Cox::new(sample, sets).map_err(|error| explain(context, error))
}

/// The frame has refused most bad follow-up already. This names the column for the rest.
fn explain(context: &Context, error: FollowUpError) -> Error {
    let (frame, time) = (context.frame, context.plan.options.time.as_deref().unwrap_or_default());
    match error {
        FollowUpError::NoEvents => {
            Error::column(&frame.response.name, "has no events among the rows that are fitted")
        }
        FollowUpError::ExitNotAfterEntry { row, exit, .. } => Error::value(
            time,
            frame.rows.indices[row],
            exit,
            "after that row's entry by more than rounding",
        ),
        other => Error::column(time, format!("cannot be fitted: {other}")),
    }
}

impl<'a> Partial<'a> {
    fn likelihood(&self, weights: &[f64]) -> Result<PartialLikelihood<'a>> {
        PartialLikelihood::new(self.sets, weights).map_err(|error| explain(self.context, error))
    }

    fn refusal(&self, why: NoEstimate) -> Error {
        let context = self.context;
        match why {
            NoEstimate::Monotone(columns) => Error::Separation { columns: context.named(columns) },
            NoEstimate::Collinear(column) if self.whole.infimum(&[column], None).is_none() => {
                Error::column(
                    &context.frame.features.names[column],
                    "is the same in all the rows at risk at each event, as a column is that the strata \
                 determine, so it has no hazard ratio; leave it out",
                )
            }
            NoEstimate::Collinear(column) => collinear(context, column),
            _ => Error::NoConvergence,
        }
    }

    fn deviance_of(&self, loss: f64) -> Option<f64> {
        loss.is_finite().then(|| 2.0 * self.context.effective_rows() * loss)
    }

    fn estimates(&self, fit: &CoxFit) -> Result<Estimates> {
        let mut estimates = Estimates::of(fit.coefficients().clone());
        description::describe_fit(self.context, fit, &mut estimates)?;
        Ok(estimates)
    }
}

impl Likelihood for Partial<'_> {
    fn with_objective(&self, training: &Training, factors: &[f64], solve: Solve) -> Result<()> {
        let (sample, weights) =
            (&training.sample, self.context.penalty_weights(training, factors)?);
        solve(sample, &mut model(self.context, sample, self.sets)?.objective(), &weights)
    }

    /// By Verweij and van Houwelingen's method: what a fold's rows add to the deviance of the
    /// others. A fold's own risk sets would be too small to judge by.
    fn held_out_deviances(
        &self,
        training: &Training,
        paths: &[&[PathPoint]],
    ) -> Result<Vec<Vec<f64>>> {
        let (context, all) = (self.context, self.context.sample.weights());
        let kept = all.iter().zip(training.sample.weights());
        let mut weights =
            Vec::from_iter(kept.map(|(&all, &own)| if own > 0.0 { all } else { 0.0 }));
        let without = self.likelihood(&weights)?;
        let fold = &context.frame.folds[training.fold()];
        fold.iter().for_each(|&row| weights[row] = all[row]);
        let (with, share) =
            (self.likelihood(&weights)?, fold.iter().map(|&row| all[row]).sum::<f64>());
        let deviance = |point: &PathPoint| {
            let eta = context.linear_predictor(&point.coefficients);
            let [with, without] =
                [&with, &without].map(|own| own.total_weight() * own.value_at(&eta));
            2.0 * (with - without) / share
        };
        let along = |points: &&[PathPoint]| {
            points.iter().map(deviance).take_while(|value| value.is_finite()).collect()
        };
        Ok(paths.iter().map(along).collect())
    }

    fn deviance(&self, point: &PathPoint) -> Result<Option<f64>> {
        let eta = self.context.linear_predictor(&point.coefficients);
        Ok(self.deviance_of(self.whole.likelihood().value_at(&eta)))
    }

    fn refitted_deviance(&self) -> SetDeviance<'_> {
        /// A standardised coefficient beyond this is on its way to infinity, and is a poor start.
        const LARGE: f64 = 10.0;
        let mut last: Option<Coefficients> = None;
        Box::new(move |set, near| {
            let fit = self.whole.infimum(set, Some(last.as_ref().unwrap_or(&near.coefficients)));
            let Some((loss, coefficients)) = fit else { return Ok(None) };
            let is_modest = self
                .context
                .sample
                .rescale(&coefficients)
                .1
                .iter()
                .rev()
                .skip(1)
                .all(|beta| beta.abs() < LARGE);
            last = is_modest.then_some(coefficients);
            Ok(self.deviance_of(loss))
        })
    }

    fn refit(&self, set: &[usize], near: Option<&PathPoint>) -> Result<Estimates> {
        match self.whole.fit(set, near.map(|point| &point.coefficients)) {
            Ok(fit) => self.estimates(&fit),
            Err(NoEstimate::Monotone(columns)) => {
                let columns = self.context.named(columns);
                let firth = self
                    .whole
                    .firth(set)
                    .map_err(|_| Error::Separation { columns: columns.clone() })?;
                Ok(Estimates { notes: vec![Note::Firth { columns }], ..Estimates::of(firth) })
            }
            Err(why) => Err(self.refusal(why)),
        }
    }

    fn naive(&self, set: &[usize]) -> Option<Coefficients> {
        self.context.noise.as_ref()?;
        Some(self.whole.fit(set, None).ok()?.coefficients().clone())
    }

    fn joint(&self, training: &Training) -> Result<Option<Box<dyn JointLoss + '_>>> {
        Ok(Some(Box::new(self.likelihood(training.sample.weights())?)))
    }

    fn unpenalised(&self, columns: &[usize]) -> Result<Estimates> {
        let fit = self.whole.fit(columns, None).map_err(|why| self.refusal(why))?;
        let survey = &self.context.frame.survey;
        let sandwich = !survey.is_model_based();
        let covariance =
            if sandwich { survey.covariance(&fit.influences()) } else { fit.covariance() };
        let covariance = covariance.col_iter().map(|own| own.iter().copied().collect()).collect();
        let inference = Inference {
            sandwich,
            log_likelihood: Some(fit.likelihood().log_likelihood()),
            ..Inference::of_covariance(columns, covariance, survey.freedom())
        };
        Ok(Estimates { inference: Some(inference), ..self.estimates(&fit)? })
    }

    fn diagnose(&self) -> Result<()> {
        let context = self.context;
        let sets = [context.forced_columns(), context.columns(&context.whole())];
        let mut small = sets.iter().filter(|set| set.len() <= MOST_DIAGNOSED);
        match small.find_map(|set| self.whole.monotone_columns(set)) {
            Some(columns) => Err(self.refusal(NoEstimate::Monotone(columns))),
            None => Ok(()),
        }
    }
}
