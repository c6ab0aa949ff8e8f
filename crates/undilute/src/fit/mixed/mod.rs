//! What differs when rows are grouped: the likelihood, and the random effects.

mod stepwise;

use std::sync::Arc;

use optim::{
    Coefficients, CrossProducts, MixedError, MixedFit, MixedModel, MixedSummary, Point,
    RandomEffects, Sample, VarianceMethod,
};

use super::{Findings, Inference, Problem};
use crate::data::Data;
use crate::error::list;
use crate::normal::interval_multiplier;
use crate::{Error, Result, Tune};

/// How many columns are tried, one by one, as the cause of a perfect fit.
const MOST_SUSPECTS: usize = 100;

/// The random part of a linear mixed model.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct RandomPart {
    /// The column that names the subjects.
    pub group: String,
    /// The subjects, in the order of the summary's effects.
    pub subjects: Arc<[String]>,
    /// The columns with a random slope.
    pub slopes: Vec<String>,
    /// Whether the variances were estimated by REML.
    pub reml: bool,
    /// The variance components, and each subject's predicted effects.
    pub summary: MixedSummary,
}

impl Problem<'_> {
    /// The likelihood that a mixed model's variances maximise.
    pub fn criterion(&self) -> VarianceMethod {
        if self.plan.options.reml { VarianceMethod::Reml } else { VarianceMethod::Ml }
    }

    /// Puts names in place of the solver's indices.
    pub fn explain(&self, error: MixedError) -> Error {
        let options = self.plan.options;
        match error {
            MixedError::Collinear { column } => self.no_root(optim::NoRoot::Collinear(column)),
            MixedError::RedundantSlope { slope } => {
                let problem = "is constant within every group, or follows the other slopes, so it cannot have a random slope";
                Error::column(&options.random_slopes[slope], problem)
            }
            error => Error::Grouping { column: options.group.clone().unwrap_or_default(), error },
        }
    }
}

/// The mixed model on the rows of `sample`, or `None` if they are not grouped.
pub(super) fn model<'a>(
    data: &'a Data,
    sample: &'a Sample,
    products: Option<&CrossProducts>,
) -> Result<Option<MixedModel<'a>>, MixedError> {
    let Some(subjects) = &data.subjects else { return Ok(None) };
    let slopes = Vec::from_iter(subjects.slopes.iter().map(Vec::as_slice));
    let model = MixedModel::new(sample, &RandomEffects::new(&subjects.of_row, &slopes)?)?;
    Ok(Some(match products {
        Some(products) => model.with_products(products),
        None => model,
    }))
}

/// A problem's mixed model on all of its rows.
pub(super) struct Grouped<'a> {
    problem: &'a Problem<'a>,
    model: &'a MixedModel<'a>,
}

impl<'a> Grouped<'a> {
    /// `None` if the rows are not grouped.
    pub fn new(problem: &'a Problem) -> Option<Self> {
        problem.mixed.as_ref().map(|model| Self { problem, model })
    }

    fn checked<T>(&self, result: Result<T, MixedError>) -> Result<T> {
        result.map_err(|error| self.problem.explain(error))
    }

    /// −2 times the log-likelihood of a path's point, or of its set refitted.
    pub fn misfit(&self, point: &Point, set: &[usize]) -> Result<Option<f64>> {
        if self.problem.plan.refit {
            return self.refitted_misfit(set, &point.nuisance);
        }
        Ok(Some(-2.0 * self.checked(self.model.log_likelihood(point))?))
    }

    /// `None` if the set cannot be fitted. Sets are compared by maximum likelihood even under REML,
    /// whose value depends on the fixed effects' units.
    fn refitted_misfit(&self, set: &[usize], start: &[f64]) -> Result<Option<f64>> {
        match self.model.fitted_log_likelihood(set, Some(start)) {
            Err(MixedError::PerfectFit) => Err(self.perfect_fit(set)),
            fitted => Ok(fitted.ok().map(|log_likelihood| -2.0 * log_likelihood)),
        }
    }

    fn fit(&self, set: &[usize], start: Option<&[f64]>) -> Result<MixedFit> {
        match self.model.fit(set, self.problem.criterion(), start) {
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
        let (data, options) = (self.problem.data, self.problem.plan.options);
        let cause = match &data.features.named(needed)[..] {
            [] if options.random_slopes.is_empty() => "is all but constant".to_owned(),
            [] => "all but follows the random slopes".to_owned(),
            names => format!("is fitted all but exactly by {}", list(names)),
        };
        let group = options.group.as_deref().unwrap_or_default();
        let problem = format!("{cause} within each '{group}', which leaves no residual variance");
        Error::column(&data.response.name, problem)
    }

    /// Says why the unpenalised columns cannot be fitted, if that is why a path could not start.
    pub fn check_start(&self) -> Result<()> {
        let mut free = self.problem.columns(&self.problem.whole());
        free.retain(|&column| !self.problem.is_penalised(column));
        self.fit(&free, None).map(drop)
    }

    /// Reports a path's point, or else refits its set, after any steps that a criterion calls for.
    pub fn report(
        &self,
        point: &Point,
        mut set: Vec<usize>,
        findings: &mut Findings,
    ) -> Result<()> {
        let plan = self.problem.plan;
        if !plan.refit {
            self.add_random_part(self.checked(self.model.summary(point))?, findings);
            return Ok(());
        }
        if matches!(plan.tune, Tune::Bic | Tune::Ebic) {
            set = self.improve(set, &point.nuisance)?;
        }
        let fit = self.fit(&set, Some(&point.nuisance))?;
        findings.coefficients = fit.coefficients;
        self.add_random_part(fit.summary, findings);
        Ok(())
    }

    pub fn unpenalised(&self) -> Result<Findings> {
        let (columns, mut findings) = (self.problem.unpenalised_columns()?, Findings::default());
        let fit = self.fit(&columns, None)?;
        if self.problem.data.survivors.is_none() {
            // With few groups, the intervals of maximum likelihood are too narrow.
            let margins = match self.problem.criterion() {
                VarianceMethod::Reml => Ok(margins(&fit)),
                VarianceMethod::Ml => self
                    .model
                    .fit(&columns, VarianceMethod::Reml, Some(&fit.nuisance))
                    .map(|restricted| margins(&restricted)),
            };
            let note = |why| findings.notes.push(format!("there are no intervals, because {why}"));
            let margins = margins.map_err(note).ok();
            findings.inference = Some(Inference {
                standard_errors: fit.standard_errors,
                margins,
                sandwich: false,
                log_likelihood: Some(fit.summary.log_likelihood),
                dilution: None,
            });
        }
        findings.coefficients = fit.coefficients;
        self.add_random_part(fit.summary, &mut findings);
        Ok(findings)
    }

    fn add_random_part(&self, summary: MixedSummary, findings: &mut Findings) {
        let options = self.problem.plan.options;
        if summary.singular {
            findings.notes.push(
                "the random effects are on the boundary: a variance is 0, or a correlation is ±1"
                    .to_owned(),
            );
        }
        findings.random = self.problem.data.subjects.as_ref().map(|subjects| RandomPart {
            group: options.group.clone().unwrap_or_default(),
            subjects: subjects.labels.clone(),
            slopes: options.random_slopes.clone(),
            reml: options.reml,
            summary,
        });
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
