//! What differs when rows are grouped: the likelihood, and the random effects.

use optim::{
    Criterion, CrossProducts, MixedError, MixedFit, MixedModel, MixedSummary, Point, RandomEffects,
    Sample,
};

use super::{Findings, Inference, Problem};
use crate::data::Data;
use crate::normal::interval_multiplier;
use crate::{Error, Result};

/// The random part of a linear mixed model.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct RandomPart {
    /// The column that names the subjects.
    pub group: String,
    /// The subjects, in the order of the summary's effects.
    pub subjects: Vec<String>,
    /// The columns with a random slope.
    pub slopes: Vec<String>,
    /// Whether the variances were estimated by REML.
    pub reml: bool,
    /// The variance components, and each subject's predicted effects.
    pub summary: MixedSummary,
}

impl Problem<'_> {
    /// The likelihood that a mixed model's variances maximise.
    pub fn criterion(&self) -> Criterion {
        if self.plan.options.reml { Criterion::Reml } else { Criterion::Ml }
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

    /// −2 times the log-likelihood of a path's point, or of its set refitted. Sets are compared by
    /// maximum likelihood even under REML, whose value depends on the fixed effects' units.
    pub fn misfit(&self, point: &Point, set: &[usize]) -> Option<f64> {
        let log_likelihood = match self.problem.plan.refit {
            true => self.model.fitted_log_likelihood(set, Criterion::Ml, Some(&point.nuisance)),
            false => self.model.log_likelihood(point),
        };
        Some(-2.0 * log_likelihood.ok()?)
    }

    /// Reports a path's point, or the refit of its set.
    pub fn report(&self, point: &Point, set: &[usize], findings: &mut Findings) -> Result<()> {
        let summary = if self.problem.plan.refit {
            let fit =
                self.checked(self.model.fit(set, self.problem.criterion(), Some(&point.nuisance)))?;
            findings.coefficients = fit.coefficients;
            fit.summary
        } else {
            self.checked(self.model.summary(point))?
        };
        self.add_random_part(summary, findings);
        Ok(())
    }

    pub fn unpenalised(&self) -> Result<Findings> {
        let fit =
            self.model.fit(&self.problem.unpenalised_columns()?, self.problem.criterion(), None);
        let MixedFit { coefficients, standard_errors, summary, .. } = self.checked(fit)?;
        let inference = self.problem.data.survivors.is_none().then(|| Inference {
            standard_errors,
            // A between-subject effect has no more degrees of freedom than there are subjects.
            interval_multiplier: interval_multiplier(Some(summary.effects.len() - 1)),
            sandwich: false,
            log_likelihood: Some(summary.log_likelihood),
            dilution: None,
        });
        let mut findings = Findings { coefficients, inference, ..Findings::default() };
        self.add_random_part(summary, &mut findings);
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
