//! The mixed model of noisy or blank predictors.
//!
//! Columns are chosen by their expected values given each subject's readings, with the unknown part
//! left to the model's variances. The chosen ones are fitted with that part integrated out.

use std::borrow::Cow;

use glm_loss::JointLoss;
use glmm::{Covariates, Fit, Readings, Wanted};
use optim::{Coefficients, ErrorCovariance, MixedError, Product, RowScale};

use super::explain;
use super::general::General;
use crate::context::{Context, Training};
use crate::error::{Error, Result};
use crate::frame::Grouping;
use crate::likelihood::{Estimates, Likelihood, SetDeviance, Solve};
use crate::measure::reliability;
use crate::output::{Correction, PathPoint};
use crate::spec::Family;

/// Nodes for a subject's effect where each row has one too. Counts are near enough to normal.
const NODES_FOR_COUNTS: usize = 5;

struct Uncertain<'a> {
    context: &'a Context<'a>,
    covariates: &'a Covariates<'a>,
    /// On the expected values.
    fitting: &'a General<'a>,
    /// The same, but for counts with a variance to take up the noise in each row.
    choosing: &'a General<'a>,
}

pub(super) fn with<T>(
    context: &Context,
    grouping: &Grouping,
    work: impl FnOnce(&dyn Likelihood) -> Result<T>,
) -> Result<T> {
    check(context)?;
    let error = context.noise.as_ref().map(|noise| &noise.whole);
    let covariates =
        Covariates::new(readings(context, grouping, error)).map_err(|why| explain(context, why))?;
    let sample = context.frame.sample(covariates.expected(), context.sample.has_intercept())?;
    let fitting = General::new(context, grouping, &sample)?;
    let nodes = if grouping.slopes.is_empty() { NODES_FOR_COUNTS } else { 1 };
    let is_count = matches!(context.plan.family, Family::Poisson);
    let overdispersed = is_count.then(|| fitting.overdispersed(nodes)).transpose()?;
    let choosing = overdispersed.as_ref().unwrap_or(&fitting);
    work(&Uncertain { context, covariates: &covariates, fitting: &fitting, choosing })
}

fn check(context: &Context) -> Result<()> {
    let (frame, options) = (context.frame, context.plan.options);
    let refused = [
        (!options.error.misclassified.is_empty(), "misclassified predictors"),
        (frame.weights.is_some(), "measurement error together with frequencies or trials"),
        (frame.answered.len() < frame.rows.len(), "validation rows that have no response"),
    ];
    if let Some((_, feature)) = refused.into_iter().find(|own| own.0) {
        return Err(Error::Unsupported {
            method: "--group",
            feature: feature.into(),
            instead: super::SUPPORT.instead,
        });
    }
    let noise = &context.noise;
    for name in &options.random_slopes {
        let is_noisy = |j: usize| {
            noise.iter().any(|own| own.whole.mean_variance(j, context.sample.weights()) > 0.0)
        };
        if frame.features_of(name)?.any(is_noisy) {
            return Err(Error::column(
                name,
                "has a random slope, so it must be exact; name it in --error-free",
            ));
        }
    }
    Ok(())
}

fn readings<'a>(
    context: &'a Context,
    grouping: &'a Grouping,
    error: Option<&'a ErrorCovariance>,
) -> Readings<'a> {
    let (frame, design) = (context.frame, context.sample.design());
    let column = |j: usize| match &frame.observed {
        Some(observed) => Cow::Borrowed(&observed.columns[j][..]),
        None => (0..design.rows()).map(|row| design.get(row, j)).collect(),
    };
    let columns = (0..design.covariates()).map(column).collect();
    // A predictor is about linear in the logarithm of a count or an amount.
    let responses = frame.response.values.iter();
    let response = Some(match context.plan.family {
        Family::Poisson => responses.map(|count| count.ln_1p()).collect(),
        Family::Gamma => responses.map(|amount| amount.ln()).collect(),
        _ => responses.copied().collect(),
    });
    Readings {
        columns,
        subject_of_row: &grouping.of_row,
        error,
        products: &frame.products,
        response,
    }
}

impl Uncertain<'_> {
    fn fit(&self, columns: &[usize], wanted: Wanted) -> Result<Estimates> {
        let (context, General { model, sample, .. }) = (self.context, self.fitting);
        context.tally.advance(0)?;
        let fit =
            self.covariates.fit(model, sample, columns, wanted).map_err(|error| match error {
                // If the readings have a fit, it is the error that leaves the column nothing of its own.
                glmm::Error::Mixed(MixedError::Collinear { column })
                | glmm::Error::Undetermined { column }
                    if column < context.frame.predictors && self.naive_fit(columns).is_some() =>
                {
                    let noisy =
                        columns.iter().copied().filter(|&j| self.covariates.is_uncertain(j));
                    Error::TooLittleSignal { columns: context.named(noisy) }
                }
                error => explain(context, error),
            })?;
        let mut estimates = self.fitting.estimates(columns, fit);
        let chosen = Vec::from_iter(estimates.coefficients.terms.iter().map(|term| term.0));
        let (naive, summary) =
            self.naive_fit(&chosen).map(|fit| (fit.coefficients, fit.summary)).unzip();
        estimates.correction =
            context.noise.as_ref().map(|_| Correction { naive, ..Correction::default() });
        if let Some(random) = &mut estimates.random {
            random.for_noisy_rows = summary;
        }
        estimates.imputation = context.frame.observed.as_ref().map(|_| self.imputation(&chosen));
        // That of the responses given the readings does not compare with another model's.
        estimates.inference.iter_mut().for_each(|own| own.log_likelihood = None);
        Ok(estimates)
    }

    fn naive_fit(&self, columns: &[usize]) -> Option<Fit> {
        let (context, General { model, sample, grouping, .. }) = (self.context, self.fitting);
        context.noise.as_ref()?;
        if context.frame.observed.is_none() {
            return model.fit(context.sample, columns, None).ok();
        }
        let covariates = Covariates::new(readings(context, grouping, None)).ok()?;
        covariates.fit(model, sample, columns, Wanted::Estimates).ok()
    }

    /// The error as it would have been found from some of the rows. A stated reliability fixes not
    /// the error's variance, but its share of the readings'.
    fn error_among(&self, counted: &[bool]) -> Option<ErrorCovariance> {
        let (Context { frame, sample, .. }, noise) = (self.context, self.context.noise.as_ref()?);
        let (stated, mut error) =
            (&self.context.plan.options.error.reliability, noise.among(counted).into_owned());
        let shares = || stated.named.iter().map(|own| own.1).chain(stated.all);
        for column in
            (0..frame.predictors).filter(|&j| frame.products.iter().all(|own| own.column != j))
        {
            let own = reliability(frame, &noise.stated, sample, column);
            if own < 1.0 && shares().any(|share| (share - own).abs() < 1e-9) {
                let observed = frame.observed.as_ref().map(|observed| &observed.columns[column]);
                let rows = (0..counted.len())
                    .filter(|&row| counted[row] && observed.is_none_or(|all| !all[row].is_nan()));
                let values = rows.map(|row| sample.design().get(row, column));
                let variance = statrs::statistics::Statistics::population_variance(values);
                error.set_variance(column, (1.0 - own) * variance.max(0.0), RowScale::ONE);
            }
        }
        Some(error)
    }

    /// The distribution of the chosen columns among all rows, for a new row's blanks.
    fn imputation(&self, chosen: &[usize]) -> latent::Predictor {
        let (frame, sample) = (self.context.frame, self.fitting.sample);
        let is_plain = |j: &usize| frame.products.iter().all(|product| product.column != *j);
        let columns = Vec::from_iter(chosen.iter().copied().filter(is_plain));
        let centred = |&j: &usize| {
            let mean = sample.moments(j).mean;
            Vec::from_iter((0..frame.rows.len()).map(|row| sample.design().get(row, j) - mean))
        };
        let values = Vec::from_iter(columns.iter().map(centred));
        let covariance = |i: usize, k: usize| {
            self.context.mean(values[i].iter().zip(&values[k]).map(|(a, b)| a * b))
                + self.covariates.residual_covariance(columns[i], columns[k]).iter().sum::<f64>()
        };
        let means = Vec::from_iter(columns.iter().map(|&j| sample.moments(j).mean));
        latent::Predictor::from_moments(&means, covariance)
    }
}

impl Likelihood for Uncertain<'_> {
    fn with_objective(&self, training: &Training, factors: &[f64], solve: Solve) -> Result<()> {
        self.choosing.with_objective(training, factors, solve)
    }

    fn held_out_deviances(
        &self,
        training: &Training,
        paths: &[&[PathPoint]],
    ) -> Result<Vec<Vec<f64>>> {
        self.choosing.held_out_deviances(training, paths)
    }

    fn deviance(&self, point: &PathPoint) -> Result<Option<f64>> {
        self.choosing.deviance(point)
    }

    fn refitted_deviance(&self) -> SetDeviance<'_> {
        self.choosing.refitted_deviance()
    }

    fn squared_statistics(&self, set: &[usize], near: &PathPoint) -> Result<Option<Vec<f64>>> {
        self.choosing.squared_statistics(set, near)
    }

    fn at_point(&self, point: &PathPoint) -> Result<Estimates> {
        self.fit(&point.support(), Wanted::Variances(&point.coefficients))
    }

    fn refit(&self, set: &[usize], _: Option<&PathPoint>) -> Result<Estimates> {
        self.fit(set, Wanted::Estimates)
    }

    fn naive(&self, set: &[usize]) -> Option<Coefficients> {
        self.naive_fit(set).map(|fit| fit.coefficients)
    }

    fn joint(&self, training: &Training) -> Result<Option<Box<dyn JointLoss + '_>>> {
        self.choosing.joint(training)
    }

    fn true_covariates(&self) -> Result<Option<Box<dyn posterior::Covariates + '_>>> {
        Ok(Some(Box::new(ForSampler(self.covariates, &self.context.frame.products))))
    }

    fn complete(&self, estimates: &mut Estimates) -> Result<()> {
        let chosen = Vec::from_iter(estimates.coefficients.terms.iter().map(|term| term.0));
        let own = self.fit(&chosen, Wanted::Variances(&estimates.coefficients))?;
        // The subjects' effects for noisy rows go with the naive coefficients.
        (estimates.random, estimates.imputation, estimates.for_noisy_rows) =
            (own.random, own.imputation, None);
        estimates.notes.extend(own.notes);
        Ok(())
    }

    fn unpenalised(&self, columns: &[usize]) -> Result<Estimates> {
        self.fit(columns, Wanted::Covariance(&|counted| self.error_among(counted)))
    }

    fn diagnose(&self) -> Result<()> {
        self.fitting.diagnose()
    }
}

struct ForSampler<'a>(&'a Covariates<'a>, &'a [Product]);

impl posterior::Covariates for ForSampler<'_> {
    fn expected(&self, columns: &[usize]) -> Result<Vec<Vec<f64>>, posterior::Error> {
        let design = self.0.expected();
        let column = |&j: &usize| (0..design.rows()).map(|row| design.get(row, j)).collect();
        Ok(columns.iter().map(column).collect())
    }

    /// Only the visit's part flattens a fit. The subject's acts as a random intercept.
    fn residual_covariance(&self, columns: &[usize]) -> Result<Vec<Vec<f64>>, posterior::Error> {
        let row =
            |&j: &usize| columns.iter().map(|&k| self.0.residual_covariance(j, k)[1]).collect();
        Ok(columns.iter().map(row).collect())
    }

    fn multiplied(&self, column: usize) -> Option<usize> {
        self.1.iter().find(|product| product.column == column).map(|product| product.of)
    }
}
