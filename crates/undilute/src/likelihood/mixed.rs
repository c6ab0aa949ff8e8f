//! The likelihood of a linear mixed model, for rows that are grouped.

use optim::{
    Coefficients, Mixed, MixedError, MixedFit, MixedModel, MixedSummary, Point, RandomEffects,
    Sample, VarianceMethod,
};

use super::held_out::HeldOut;
use super::{Estimates, Likelihood, SetDeviance, Solve};
use crate::context::{Context, Training};
use crate::error::{Error, Result, list};
use crate::frame::Grouping;
use crate::note::Note;
use crate::output::{Inference, PathPoint, RandomPart};
use crate::quantiles::interval_multiplier;
use crate::spec::{Families, Feature, Support};

pub(super) const SUPPORT: Support = Support {
    name: "--group",
    families: Families::Gaussian,
    features: &[Feature::Group, Feature::OtherPenalty, Feature::Lambda, Feature::Tuning],
    instead: "leave one of them out, or fit one row for each subject",
};

pub(super) const SUPPORT_OF_BLANKS: Support = super::integrated::SUPPORT;

/// Runs `work` with the likelihood of these subjects.
pub(super) fn with<T>(
    context: &Context,
    grouping: &Grouping,
    work: impl FnOnce(&dyn Likelihood) -> Result<T>,
) -> Result<T> {
    work(&Grouped::new(context, grouping)?)
}

/// How many columns are tried, one by one, as the cause of a perfect fit.
const MOST_SUSPECTS: usize = 100;

pub(super) struct Grouped<'a> {
    context: &'a Context<'a>,
    grouping: &'a Grouping,
    /// On all the rows.
    model: MixedModel<'a>,
}

impl Likelihood for Grouped<'_> {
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
        Ok(self.estimates(point.coefficients.clone(), summary))
    }

    fn refit(&self, set: &[usize], near: Option<&PathPoint>) -> Result<Estimates> {
        let fit = self.fit(set, near.map(|near| &solved(near).nuisance[..]))?;
        Ok(self.estimates(fit.coefficients, fit.summary))
    }

    fn unpenalised(&self, columns: &[usize]) -> Result<Estimates> {
        let fit = self.fit(columns, None)?;
        // With few groups, the intervals of maximum likelihood are too narrow.
        let margins = if self.context.plan.options.reml {
            Ok((margins(&fit), fit.degrees_of_freedom.clone()))
        } else {
            self.model
                .fit(columns, VarianceMethod::Reml, Some(&fit.nuisance))
                .map(|fit| (margins(&fit), fit.degrees_of_freedom))
        };
        let log_likelihood = Some(fit.summary.log_likelihood);
        let mut estimates = self.estimates(fit.coefficients, fit.summary);
        let note =
            |why: MixedError| estimates.notes.push(Note::NoIntervals { why: why.to_string() });
        let (margins, freedom) = margins.map_err(note).ok().unzip();
        estimates.inference = Some(Inference {
            standard_errors: fit.standard_errors,
            margins,
            freedom,
            log_likelihood,
            ..Inference::default()
        });
        Ok(estimates)
    }

    fn diagnose(&self) -> Result<()> {
        self.fit(&self.context.forced_columns(), None).map(drop)
    }
}

impl<'a> Grouped<'a> {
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

    fn estimates(&self, coefficients: Coefficients, summary: MixedSummary) -> Estimates {
        let options = self.context.plan.options;
        let notes = Vec::from_iter(summary.singular.then_some(Note::SingularRandomEffects));
        let random = RandomPart {
            group: options.group.clone().unwrap_or_default(),
            subjects: self.grouping.labels.clone(),
            slopes: options.random_slopes.clone(),
            reml: options.reml,
            summary,
            for_noisy_rows: None,
        };
        Estimates { random: Some(random), notes, ..Estimates::of(coefficients) }
    }
}

fn model<'a>(
    context: &Context,
    grouping: &'a Grouping,
    sample: &'a Sample,
) -> Result<MixedModel<'a>> {
    let slopes = Vec::from_iter(grouping.slopes.iter().map(Vec::as_slice));
    let model = RandomEffects::new(&grouping.of_row, &slopes)
        .and_then(|effects| MixedModel::new(sample, &effects))
        .map_err(|error| explain(context, error))?;
    Ok(match &context.products {
        Some(products) => model.with_products(products),
        None => model,
    })
}

fn solved(point: &PathPoint) -> &Point {
    point.solved.as_ref().expect("a mixed path keeps the variances of each point")
}

/// Puts names in place of the solver's indices.
fn explain(context: &Context, error: MixedError) -> Error {
    let options = context.plan.options;
    match error {
        MixedError::Collinear { column } => super::collinear(context, column),
        MixedError::RedundantSlope { slope } => {
            let problem = "is constant within every group, or follows the other slopes, so it \
                           cannot have a random slope";
            Error::column(&options.random_slopes[slope], problem)
        }
        error => Error::Grouping { column: options.group.clone().unwrap_or_default(), error },
    }
}

fn margins(fit: &MixedFit) -> Coefficients {
    let (errors, freedom) = (&fit.standard_errors, &fit.degrees_of_freedom);
    let margin = |error: f64, freedom: f64| error * interval_multiplier(Some(freedom));
    Coefficients {
        intercept: margin(errors.intercept, freedom.intercept),
        terms: errors.terms.iter().map(|&(j, error)| (j, margin(error, freedom.get(j)))).collect(),
    }
}
