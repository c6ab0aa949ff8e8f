//! How well coefficients fit the rows. A method asks through one trait, and so works with each
//! likelihood without knowing which it has.

mod corrected;
mod corrected_refit;
mod covariates;
mod cox;
mod deviance;
mod held_out;
mod independent;
mod inference;
mod integrated;
mod mixed;
mod naive;
mod wald;

use std::sync::Arc;

use glm_loss::JointLoss;
use optim::{Coefficients, Equations, NoRoot, Objective, PenaltyWeights, Root, Sample};

use crate::context::{Context, Training};
use crate::error::{Error, Result};
use crate::note::Note;
use crate::output::{Correction, Inference, PathPoint, Posterior, RandomPart, SurvivalPart};
use crate::spec::{Options, Sampling, Support};
pub(crate) use cox::describe as describe_survival;
pub(crate) use independent::Independent;
pub(crate) use wald::add_tests;

/// Receives the rows as the solver sees them, the smooth part of the problem, and the penalty's weights.
pub(crate) type Solve<'s> =
    &'s mut dyn FnMut(&Sample, &mut dyn Objective, &PenaltyWeights) -> Result<()>;

/// The deviance of a set refitted without the penalty, given a point near it; `None` if it has no fit.
pub(crate) type SetDeviance<'s> = Box<dyn FnMut(&[usize], &PathPoint) -> Result<Option<f64>> + 's>;

/// Deviances here are −2 times the log-likelihood, up to a constant.
pub(crate) trait Likelihood: Sync {
    /// Hands `solve` what a path on these rows minimises.
    fn with_objective(&self, training: &Training, factors: &[f64], solve: Solve) -> Result<()>;

    /// Each path's mean deviance on the rows last held out, at as many points as have one.
    fn held_out_deviances(
        &self,
        training: &Training,
        paths: &[&[PathPoint]],
    ) -> Result<Vec<Vec<f64>>>;

    /// The deviance of a point as it is.
    fn deviance(&self, point: &PathPoint) -> Result<Option<f64>>;

    /// A function that may start each set's fit from the last one's.
    fn refitted_deviance(&self) -> SetDeviance<'_>;

    /// The estimates at a point, still shrunken.
    fn at_point(&self, point: &PathPoint) -> Result<Estimates> {
        Ok(Estimates::of(point.coefficients.clone()))
    }

    /// The estimates of a chosen set, without the penalty.
    fn refit(&self, set: &[usize], near: Option<&PathPoint>) -> Result<Estimates>;

    /// The unpenalised fit of a set with the error ignored, if there is any error.
    fn naive(&self, _set: &[usize]) -> Option<Coefficients> {
        None
    }

    /// The model of the predictors on all rows, if there is one.
    fn calibrated(&self) -> Result<Option<Arc<latent::Calibrated<'_>>>> {
        Ok(None)
    }

    /// The likelihood of the whole linear predictor on these rows, if it is no sum over them.
    fn joint(&self, _training: &Training) -> Result<Option<Box<dyn JointLoss + '_>>> {
        Ok(None)
    }

    /// What is known of the true predictors, if this likelihood has a model of them.
    fn true_covariates(&self) -> Result<Option<Box<dyn posterior::Covariates + '_>>> {
        Ok(None)
    }

    /// Adds the likelihood's own results, such as variances, to coefficients that were found elsewhere.
    fn complete(&self, _estimates: &mut Estimates) -> Result<()> {
        Ok(())
    }

    /// The estimates of columns that were not chosen from the data, with standard errors.
    fn unpenalised(&self, columns: &[usize]) -> Result<Estimates>;

    /// Each column's squared z statistic beside a set, if the path may bring columns in out of turn.
    fn squared_statistics(&self, _set: &[usize], _near: &PathPoint) -> Result<Option<Vec<f64>>> {
        Ok(None)
    }

    /// Whether the path's loss is corrected for error, and so falls without bound.
    fn is_corrected(&self) -> bool {
        false
    }

    /// Names the cause, if it can be found, after a path could not start.
    fn diagnose(&self) -> Result<()> {
        Ok(())
    }
}

/// Coefficients, with whatever their likelihood adds.
pub(crate) struct Estimates {
    pub coefficients: Coefficients,
    pub correction: Option<Correction>,
    pub inference: Option<Inference>,
    pub random: Option<RandomPart>,
    pub survival: Option<SurvivalPart>,
    pub posterior: Option<Posterior>,
    /// The coefficients for new rows as noisy as these, if there are better ones than the naive.
    pub for_noisy_rows: Option<Coefficients>,
    /// The distribution of the columns that have a coefficient, if some had blanks.
    pub imputation: Option<latent::Predictor>,
    pub notes: Vec<Note>,
}

impl Estimates {
    pub fn of(coefficients: Coefficients) -> Self {
        Self {
            coefficients,
            correction: None,
            inference: None,
            random: None,
            survival: None,
            posterior: None,
            for_noisy_rows: None,
            imputation: None,
            notes: Vec::new(),
        }
    }
}

/// Runs `work` with the likelihood that the plan calls for.
pub(crate) fn with<T>(
    context: &Context,
    work: impl FnOnce(&dyn Likelihood) -> Result<T>,
) -> Result<T> {
    let (frame, absent) = (context.frame, "the plan follows the frame");
    match context.plan.sampling {
        Sampling::Independent => work(&Independent::new(context)),
        Sampling::Noisy => {
            work(&corrected::Corrected::new(context, context.noise.as_ref().expect(absent)))
        }
        Sampling::Grouped => mixed::with(context, frame.grouping.as_ref().expect(absent), work),
        Sampling::Survival => cox::with(context, work),
        Sampling::Latent => {
            let readings =
                covariates::Readings::new(context, frame.observed.as_ref().expect(absent))?;
            work(&integrated::Integrated::new(context, &readings, &readings.covariates(true)?))
        }
    }
}

/// What a likelihood declares, unless it takes everything.
pub(crate) fn support(sampling: Sampling) -> Option<&'static Support> {
    match sampling {
        Sampling::Independent => None,
        Sampling::Noisy => Some(&corrected::SUPPORT),
        Sampling::Grouped => Some(&mixed::SUPPORT),
        Sampling::Survival => Some(&cox::SUPPORT),
        Sampling::Latent => Some(&integrated::SUPPORT),
    }
}

/// What the likelihood that would model blanks declares.
pub(crate) fn support_of_blanks(options: &Options) -> &'static Support {
    if options.group.is_some() { &mixed::SUPPORT_OF_BLANKS } else { &integrated::SUPPORT }
}

/// The root of the equations with any error ignored, or else the reason that there is none.
pub(crate) fn solve<'e>(context: &'e Context, equations: &'e Equations) -> Result<Root<'e>> {
    equations.solve(context.plan.score(), None, None).map_err(|why| match why {
        NoRoot::Collinear(column) => collinear(context, column),
        _ => separation(context, equations).unwrap_or(Error::NoConvergence),
    })
}

/// The error that names the separating columns, if there are any.
fn separation(context: &Context, equations: &Equations) -> Option<Error> {
    let columns = equations.separating_columns(context.plan.family.likelihood())?;
    Some(Error::Separation { columns: context.named(columns) })
}

pub(crate) fn collinear(context: &Context, column: usize) -> Error {
    let name = context.frame.features.names.get(column).map_or("the intercept", String::as_str);
    Error::Collinear { column: name.to_owned() }
}
