//! The linear mixed model of exact covariates, which needs only sums over each subject's rows.

use optim::{Mixed, MixedError, MixedFit, MixedModel, Sample, VarianceMethod};

use super::intervals::margins;
use super::{effects, estimates, explain, solved};
use crate::context::{Context, Training};
use crate::error::{Error, Result, list};
use crate::frame::Grouping;
use crate::likelihood::held_out::HeldOut;
use crate::likelihood::{Estimates, Likelihood, SetDeviance, Solve};
use crate::note::Note;
use crate::output::{Inference, PathPoint};

/// How many columns are tried, one by one, as the cause of a perfect fit.
const MOST_SUSPECTS: usize = 100;

pub(super) struct Linear<'a> {
    context: &'a Context<'a>,
    grouping: &'a Grouping,
    /// On all the rows.
    model: MixedModel<'a>,
}

impl Likelihood for Linear<'_> {
    fn with_objective(&self, training: &Training, factors: &[f64], solve: Solve) -> Result<()> {
        let is_fold = !training.held_out.is_empty();
        let of_fold =
            is_fold.then(|| model(self.context, self.grouping, &training.sample)).transpose()?;
        let weights = self.context.penalty_weights(training, factors)?;
        let objective =
            Mixed::new(of_fold.as_ref().unwrap_or(&self.model), &weights, self.variance_method());
        solve(&training.sample, &mut self.checked(objective)?, &weights)
    }

    fn held_out_deviances(
        &self,
        training: &Training,
        paths: &[&[PathPoint]],
    ) -> Result<Vec<Vec<f64>>> {
        Ok(HeldOut::new(self.context, training.fold(), self.context.plan.loss, None)
            .deviances(paths))
    }

    fn deviance(&self, point: &PathPoint) -> Result<Option<f64>> {
        Ok(Some(-2.0 * self.checked(self.model.log_likelihood(solved(point)))?))
    }

    /// Sets are compared by maximum likelihood even under REML, whose value depends on the fixed
    /// effects' units.
    fn refitted_deviance(&self) -> SetDeviance<'_> {
        Box::new(|set, near| {
            match self.model.fitted_log_likelihood(set, Some(&solved(near).nuisance)) {
                Err(MixedError::PerfectFit) => Err(self.perfect_fit(set)),
                fitted => Ok(fitted.ok().map(|log_likelihood| -2.0 * log_likelihood)),
            }
        })
    }

    fn squared_statistics(&self, set: &[usize], near: &PathPoint) -> Result<Option<Vec<f64>>> {
        self.checked(self.model.squared_statistics(set, Some(&solved(near).nuisance))).map(Some)
    }

    fn at_point(&self, point: &PathPoint) -> Result<Estimates> {
        let summary = self.checked(self.model.summary(solved(point)))?;
        Ok(estimates(self.context, self.grouping, point.coefficients.clone(), summary))
    }

    fn refit(&self, set: &[usize], near: Option<&PathPoint>) -> Result<Estimates> {
        let fit = self.fit(set, near.map(|near| &solved(near).nuisance[..]))?;
        Ok(estimates(self.context, self.grouping, fit.coefficients, fit.summary))
    }

    fn unpenalised(&self, columns: &[usize]) -> Result<Estimates> {
        let fit = self.fit(columns, None)?;
        // With few groups, the intervals of maximum likelihood are too narrow.
        let margins = if self.context.plan.options.reml {
            Ok((
                margins(&fit.standard_errors, &fit.degrees_of_freedom),
                fit.degrees_of_freedom.clone(),
            ))
        } else {
            self.model.fit(columns, VarianceMethod::Reml, Some(&fit.nuisance)).map(|fit| {
                (margins(&fit.standard_errors, &fit.degrees_of_freedom), fit.degrees_of_freedom)
            })
        };
        let log_likelihood = Some(fit.summary.log_likelihood);
        let mut estimates = estimates(self.context, self.grouping, fit.coefficients, fit.summary);
        let note =
            |why: MixedError| estimates.notes.push(Note::NoIntervals { why: why.to_string() });
        let (margins, freedom) = margins.map_err(note).ok().unzip();
        estimates.inference = Some(Inference {
            standard_errors: fit.standard_errors,
            margins,
            freedom,
            covariance: fit.covariance,
            log_likelihood,
            ..Inference::default()
        });
        Ok(estimates)
    }

    fn diagnose(&self) -> Result<()> {
        self.fit(&self.context.forced_columns(), None).map(drop)
    }
}

impl<'a> Linear<'a> {
    pub fn new(context: &'a Context, grouping: &'a Grouping) -> Result<Self> {
        Ok(Self { context, grouping, model: model(context, grouping, context.sample)? })
    }

    fn variance_method(&self) -> VarianceMethod {
        if self.context.plan.options.reml { VarianceMethod::Reml } else { VarianceMethod::Ml }
    }

    fn checked<T>(&self, result: Result<T, MixedError>) -> Result<T> {
        result.map_err(|error| explain(self.context, error))
    }

    fn fit(&self, set: &[usize], start: Option<&[f64]>) -> Result<MixedFit> {
        match self.model.fit(set, self.variance_method(), start) {
            Err(MixedError::PerfectFit) => Err(self.perfect_fit(set)),
            fitted => self.checked(fitted),
        }
    }

    /// The error for a set that leaves no residual variance, which names the columns to blame.
    fn perfect_fit(&self, set: &[usize]) -> Error {
        let mut needed = set.to_vec();
        for column in set.iter().take(MOST_SUSPECTS) {
            let rest = Vec::from_iter(needed.iter().copied().filter(|other| other != column));
            if self.model.fitted_log_likelihood(&rest, None) == Err(MixedError::PerfectFit) {
                needed = rest;
            }
        }
        let (frame, options) = (self.context.frame, self.context.plan.options);
        let cause = match &frame.features.named(needed)[..] {
            [] if options.random_slopes.is_empty() => "is all but constant".to_owned(),
            [] => "all but follows the random slopes".to_owned(),
            names => format!("is fitted all but exactly by {}", list(names)),
        };
        let group = options.group.as_deref().unwrap_or_default();
        let problem = format!("{cause} within each '{group}', which leaves no residual variance");
        Error::column(&frame.response.name, problem)
    }
}

fn model<'a>(
    context: &Context,
    grouping: &'a Grouping,
    sample: &'a Sample,
) -> Result<MixedModel<'a>> {
    let model = MixedModel::new(sample, &effects(context, grouping)?);
    let model = model.map_err(|error| explain(context, error))?;
    Ok(match &context.products {
        Some(products) => model.with_products(products),
        None => model,
    })
}
