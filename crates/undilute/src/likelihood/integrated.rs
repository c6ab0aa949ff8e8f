//! The likelihood with each row's unknown predictors integrated out: blanks, validation studies
//! and misclassification, with any measurement error beside them.

mod cohort;
mod imputed;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use glm_loss::JointLoss;
use latent::{Calibrated, Covariates, Model};
use optim::{Coefficients, Level, Path, PenaltyWeights, Rows, Sample};
use survival::PartialLikelihood;

use super::covariates::{Readings, explain};
use super::deviance::Deviance;
use super::{Estimates, Likelihood, SetDeviance, Solve};
use crate::context::{Context, Training};
use crate::error::{Error, Result};
use crate::output::{Correction, Inference, PathPoint};
use crate::spec::{Families, Feature, Support};
pub(super) use cohort::conditions;
use imputed::Imputed;

pub(super) const SUPPORT: Support = Support {
    name: "a model of blank, validated or misclassified predictors",
    families: Families::All,
    features: &[
        Feature::MeasurementError,
        Feature::Survival,
        Feature::Weights,
        Feature::Design,
        Feature::Frequency,
        Feature::OtherPenalty,
        Feature::Lambda,
        Feature::Posterior,
        Feature::Tuning,
    ],
    instead: "leave one of them out; --missing drop fits the complete rows",
};

/// Columns that were not chosen inform on a refit's blanks if there are at most this many in all.
const MOST_INFORMANTS: usize = 100;

pub(super) struct Integrated<'a> {
    context: &'a Context<'a>,
    readings: &'a Readings<'a>,
    covariates: &'a Covariates<'a>,
    /// With NaN where a row has none.
    response: Vec<f64>,
    /// The positions of the predictors, and of the columns that only inform on them.
    columns: (&'a [usize], &'a [usize]),
    /// The model of the predictors without some folds, until those have been predicted.
    calibrations: Mutex<HashMap<Vec<usize>, Arc<Calibrated<'a>>>>,
}

impl<'a> Integrated<'a> {
    pub fn new(context: &'a Context, readings: &'a Readings, covariates: &'a Covariates) -> Self {
        let (frame, mut response) = (context.frame, vec![f64::NAN; context.frame.rows.len()]);
        frame.answered.iter().for_each(|&row| response[row] = frame.response.values[row]);
        let columns = readings.positions.split_at(frame.predictors);
        Self { context, readings, covariates, response, columns, calibrations: Mutex::default() }
    }

    fn checked<T>(&self, result: latent::Result<T>) -> Result<T> {
        result.map_err(|error| explain(self.context, error))
    }

    fn model<'m>(&self, predictors: &'m [usize]) -> Model<'m>
    where
        'a: 'm,
    {
        let model = match &self.readings.risk_sets {
            Some(sets) => Model::cox(sets, predictors),
            None => Model::new(self.context.plan.family.likelihood(), predictors),
        };
        model.with_auxiliary(self.columns.1).with_intercept(self.context.sample.has_intercept())
    }

    /// Hands `work` the rows of a sample, with the weight of one subject in each.
    fn with_rows<T>(
        &self,
        sample: &Sample,
        work: impl FnOnce(Rows) -> latent::Result<T>,
    ) -> Result<T> {
        let survey = &self.context.frame.survey;
        let weights = Vec::from_iter(
            sample.weights().iter().zip(0..).map(|(w, row)| w / survey.frequency(row)),
        );
        self.checked(work(Rows {
            response: &self.response,
            weights: Some(&weights),
            offset: sample.offset(),
        }))
    }

    fn calibration(&self, training: &Training) -> Result<Arc<Calibrated<'a>>> {
        let all = || self.calibrations.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = all().get(&training.held_out) {
            return Ok(known.clone());
        }
        let model = self.model(self.columns.0);
        let calibrate = |rows: Rows| latent::calibrate(self.covariates, rows, &model);
        let calibrated = Arc::new(self.with_rows(&training.sample, calibrate)?);
        all().insert(training.held_out.clone(), calibrated.clone());
        Ok(calibrated)
    }

    /// The set's coefficients under the model of the predictors that all columns gave.
    fn quick_refit(&self, set: &[usize]) -> Result<Coefficients> {
        let whole = self.calibration(&self.context.whole())?;
        let (sample, mut factors) =
            (self.checked(whole.sample())?, vec![f64::INFINITY; self.context.frame.predictors]);
        set.iter().for_each(|&column| factors[column] = 0.0);
        let (mut objective, weights) =
            (whole.objective(&sample), PenaltyWeights::new(&sample, &factors, true)?);
        let point =
            Path::new(&mut objective, &prox::Lasso, &weights, 1e-4)?.advance(Level::lambda(1.0))?;
        Ok(sample.unscale(&point.columns, &point.beta))
    }

    fn deviance_of(&self, coefficients: &Coefficients, scale: &Deviance) -> Result<f64> {
        let whole = self.calibration(&self.context.whole())?;
        Ok(scale.of_mean_deviance(
            self.checked(whole.deviances(self.context.sample.weights(), [coefficients]))?[0],
        ))
    }

    /// A column that is in the model only through its products informs on those.
    fn fit(&self, covariates: &Covariates, model: Model) -> Result<latent::Fit> {
        self.context.tally.advance(0)?;
        let (mut auxiliary, predictors) = (model.auxiliary.to_vec(), model.predictors);
        for product in
            self.context.frame.products.iter().filter(|own| predictors.contains(&own.column))
        {
            if !predictors.contains(&product.of) && !auxiliary.contains(&product.of) {
                auxiliary.push(product.of);
            }
        }
        let unchosen =
            Vec::from_iter(model.unchosen.iter().copied().filter(|j| !auxiliary.contains(j)));
        let model = model.with_auxiliary(&auxiliary).with_unchosen(&unchosen);
        self.with_rows(self.context.sample, |rows| latent::fit(covariates, rows, &model))
    }

    fn estimates(
        &self,
        coefficients: Coefficients,
        imputation: latent::Predictor,
    ) -> Result<Estimates> {
        let mut estimates =
            Estimates { imputation: Some(imputation), ..Estimates::of(coefficients) };
        self.complete(&mut estimates)?;
        let naive =
            self.naive(&Vec::from_iter(estimates.coefficients.terms.iter().map(|term| term.0)));
        let correction =
            self.context.noise.as_ref().map(|_| Correction { naive, ..Correction::default() });
        Ok(Estimates { correction, ..estimates })
    }
}

/// The values for a set, and after them the intercept's if there is one.
fn by_column(set: &[usize], values: &[f64]) -> Coefficients {
    let terms = set.iter().copied().zip(values.iter().copied()).collect();
    Coefficients { intercept: values.get(set.len()).copied().unwrap_or(0.0), terms }
}

impl Likelihood for Integrated<'_> {
    fn with_objective(&self, training: &Training, factors: &[f64], solve: Solve) -> Result<()> {
        let calibrated = self.calibration(training)?;
        let (sample, factors) =
            (self.checked(calibrated.sample())?, self.context.usable(training, factors));
        let factors = &factors[..self.context.frame.predictors];
        let weights = self.context.weigh_terms(&sample, factors, self.context.plan.standardize)?;
        solve(&sample, &mut calibrated.objective(&sample), &weights)
    }

    fn held_out_deviances(
        &self,
        training: &Training,
        paths: &[&[PathPoint]],
    ) -> Result<Vec<Vec<f64>>> {
        let calibrated = self.calibration(training)?;
        self.calibrations.lock().unwrap_or_else(PoisonError::into_inner).remove(&training.held_out);
        let (all, mut weights) = (self.context.sample.weights(), vec![0.0; self.response.len()]);
        self.context.frame.folds[training.fold()].iter().for_each(|&row| weights[row] = all[row]);
        let fitted = Vec::from_iter(
            all.iter().zip(calibrated.weights()).map(|(all, &own)| all * f64::from(own > 0.0)),
        );
        let along = |points: &&[PathPoint]| {
            let points = Vec::from_iter(points.iter().map(|point| &point.coefficients));
            let deviances = match self.readings.risk_sets {
                Some(_) => cohort::added_deviances(&calibrated, &fitted, &weights, &points),
                None => calibrated.deviances(&weights, points),
            };
            Ok(self
                .checked(deviances)?
                .into_iter()
                .take_while(|value| (value * value).is_finite())
                .collect())
        };
        paths.iter().map(along).collect()
    }

    fn deviance(&self, point: &PathPoint) -> Result<Option<f64>> {
        self.deviance_of(&point.coefficients, &Deviance::new(self.context)).map(Some)
    }

    fn refitted_deviance(&self) -> SetDeviance<'_> {
        let scale = Deviance::new(self.context);
        Box::new(move |set, near| {
            // A set that has no fit of its own is at least as good as the point that has it.
            let refit = self.quick_refit(set).ok();
            self.deviance_of(refit.as_ref().unwrap_or(&near.coefficients), &scale).map(Some)
        })
    }

    fn at_point(&self, point: &PathPoint) -> Result<Estimates> {
        let imputation = self.calibration(&self.context.whole())?.predictor(&point.support());
        self.estimates(point.coefficients.clone(), self.checked(imputation)?)
    }

    fn refit(&self, set: &[usize], _: Option<&PathPoint>) -> Result<Estimates> {
        let (context, mut set) = (self.context, set.to_vec());
        let informants =
            Some(context.columns(&context.whole())).filter(|all| all.len() <= MOST_INFORMANTS);
        loop {
            let unchosen =
                Vec::from_iter(informants.iter().flatten().copied().filter(|j| !set.contains(j)));
            match self.fit(self.covariates, self.model(&set).with_unchosen(&unchosen)) {
                // A path can hold two copies of one column, which a refit cannot.
                Err(Error::Collinear { column })
                    if context.named(set.clone()).contains(&column) =>
                {
                    let copy =
                        set.iter().copied().find(|&j| context.frame.features.names[j] == column);
                    set = copy.map_or_default(|copy| context.without_term(&set, copy));
                }
                fit => {
                    let fit = fit?;
                    return self.estimates(by_column(&set, &fit.coefficients), fit.predictor());
                }
            }
        }
    }

    fn naive(&self, set: &[usize]) -> Option<Coefficients> {
        self.context.noise.as_ref()?;
        let fit =
            self.fit(&self.readings.covariates(false).ok()?, self.model(set).with_auxiliary(&[]));
        Some(by_column(set, &fit.ok()?.coefficients))
    }

    fn calibrated(&self) -> Result<Option<Arc<Calibrated<'_>>>> {
        self.calibration(&self.context.whole()).map(Some)
    }

    fn joint(&self, training: &Training) -> Result<Option<Box<dyn JointLoss + '_>>> {
        let Some(sets) = &self.readings.risk_sets else { return Ok(None) };
        let partial = PartialLikelihood::new(sets, self.calibration(training)?.weights());
        Ok(Some(Box::new(self.checked(partial.map_err(Into::into))?)))
    }

    fn true_covariates(&self) -> Result<Option<Box<dyn posterior::Covariates + '_>>> {
        let calibrated = self.calibration(&self.context.whole())?;
        Ok(Some(Box::new(Imputed { calibrated, products: &self.context.frame.products })))
    }

    fn complete(&self, estimates: &mut Estimates) -> Result<()> {
        let terms = &estimates.coefficients.terms;
        let variances = || Ok(self.calibration(&self.context.whole())?.row_variances(terms));
        let note = cohort::check_strata(self.context, variances)?;
        estimates.notes.extend(note);
        Ok(())
    }

    fn unpenalised(&self, columns: &[usize]) -> Result<Estimates> {
        let (frame, survey) = (self.context.frame, &self.context.frame.survey);
        let fit =
            self.fit(self.covariates, self.model(columns).with_robust(!survey.is_model_based()))?;
        let covariance = match survey.units {
            Some(_) => survey
                .covariance(&fit.influences)
                .col_iter()
                .map(|own| own.iter().copied().collect())
                .collect(),
            None => fit.covariance.clone(),
        };
        let residual = fit.dispersion.map(|_| frame.observations() - fit.coefficients.len() as f64);
        let inference = Inference {
            sandwich: fit.robust,
            ..Inference::of_covariance(columns, covariance, survey.freedom().or(residual))
        };
        let estimates = self.estimates(by_column(columns, &fit.coefficients), fit.predictor())?;
        Ok(Estimates { inference: Some(inference), ..estimates })
    }
}
