//! The mixed model of any family, with its random effects integrated out.

use std::borrow::Cow;

use glm_loss::JointLoss;
use glmm::{Fit, Marginal, Model, Penalised, Start};
use optim::{Coefficients, MixedSummary, Rows, Sample};
use statrs::function::gamma::ln_gamma;

use super::{effects, estimates, explain, intervals, solved};
use crate::context::{Context, Training};
use crate::error::Result;
use crate::frame::Grouping;
use crate::likelihood::{Estimates, Likelihood, SetDeviance, Solve};
use crate::note::Note;
use crate::output::PathPoint;
use crate::spec::{Family, Method};

/// With fewer subjects than this, their variance may well be a fifth of its estimate, or five times.
const FEW_SUBJECTS: usize = 5;
/// Past this variance on the scale of log odds, most subjects have one outcome throughout, and the
/// rest are too sharp a shape for the quadrature.
const WIDE_VARIANCE: f64 = 25.0;
/// The nodes for each effect where Laplace's approximation fails.
const NODES_FOR_SLOPES: usize = 15;

pub(super) struct General<'a> {
    pub context: &'a Context<'a>,
    pub grouping: &'a Grouping,
    /// All the rows: the context's own, or with expected values for its columns.
    pub sample: &'a Sample<'a>,
    pub model: Model<'a>,
    slopes_by_quadrature: bool,
}

impl<'a> General<'a> {
    pub fn new(context: &'a Context, grouping: &'a Grouping, sample: &'a Sample) -> Result<Self> {
        let weights = context.frame.weights.as_deref();
        let rows = Rows { response: sample.response(), weights, offset: sample.offset() };
        let model =
            Model::new(context.plan.family.likelihood(), rows, &effects(context, grouping)?);
        let model = model.map_err(|error| explain(context, error))?;
        let slopes_by_quadrature = !grouping.slopes.is_empty() && {
            let certain = match context.plan.method {
                Method::Unpenalised => context.unpenalised_columns()?,
                _ => context.forced_columns(),
            };
            model.needs_quadrature(sample, &certain)
        };
        let model = if slopes_by_quadrature { model.with_nodes(NODES_FOR_SLOPES) } else { model };
        Ok(Self { context, grouping, sample, model, slopes_by_quadrature })
    }

    /// The same rows, with a variance for each that takes up its noise, and this many nodes.
    pub fn overdispersed(&self, nodes: usize) -> Result<Self> {
        let model = self.checked(self.model.among(&vec![true; self.grouping.of_row.len()]))?;
        Ok(Self { model: model.with_overdispersion().with_nodes(nodes), ..*self })
    }

    fn checked<T>(&self, result: glmm::Result<T>) -> Result<T> {
        result.map_err(|error| explain(self.context, error))
    }

    fn eta(&self, coefficients: &Coefficients) -> Vec<f64> {
        let ((columns, beta), mut eta) =
            (self.sample.rescale(coefficients), vec![0.0; self.grouping.of_row.len()]);
        self.sample.predict(&columns, &beta, &mut eta);
        eta
    }

    fn marginal<'m>(&self, model: &'m Model, point: &PathPoint) -> Result<Marginal<'m>> {
        self.checked(Marginal::at(model, &self.eta(&point.coefficients), &solved(point).nuisance))
    }

    /// What the responses alone add to the log-likelihood, if the family says.
    fn constant(&self) -> Option<f64> {
        let family = self.context.plan.family;
        let of_row: &dyn Fn(f64) -> f64 = match family {
            Family::Poisson => &|y| -family.likelihood().least(y) - ln_gamma(y + 1.0),
            Family::Gamma => &|y| -y.ln(),
            Family::Gaussian | Family::Binomial => &|_| 0.0,
            _ => return None,
        };
        let mean = self.context.mean(self.sample.response().iter().map(|&y| of_row(y)));
        Some(self.model.total_weight() * mean + self.context.frame.response.log_combinations)
    }

    fn summarised(&self, coefficients: Coefficients, mut summary: MixedSummary) -> Estimates {
        summary.log_likelihood += self.constant().unwrap_or(0.0);
        let (subjects, alone) = (self.model.subjects(), summary.covariance.len() == 1);
        let is_wide = self.context.plan.family.is_binomial()
            && alone
            && summary.covariance[0][0] > WIDE_VARIANCE;
        let doubts = [
            (subjects < FEW_SUBJECTS).then(|| format!("there are only {subjects} of them")),
            is_wide.then(|| "the outcome varies within few of them".to_owned()),
        ];
        let mut estimates = estimates(self.context, self.grouping, coefficients, summary);
        estimates
            .notes
            .extend(doubts.into_iter().flatten().map(|why| Note::DoubtfulVariance { why }));
        estimates.notes.extend(self.slopes_by_quadrature.then_some(Note::SlopesByQuadrature));
        estimates
    }

    /// With intervals, if the fit has a covariance.
    pub fn estimates(&self, columns: &[usize], fit: Fit) -> Estimates {
        let mut estimates = self.summarised(fit.coefficients, fit.summary);
        if let Some(covariance) = fit.covariance {
            let mut inference = intervals::inference(self, columns, &covariance);
            let summary = estimates.random.as_ref().map(|random| &random.summary);
            inference.log_likelihood = self.constant().and(summary).map(|own| own.log_likelihood);
            estimates.inference = Some(inference);
        }
        estimates
    }
}

fn start(point: &PathPoint) -> Start<'_> {
    Some((&point.coefficients, &solved(point).nuisance))
}

impl Likelihood for General<'_> {
    fn with_objective(&self, training: &Training, factors: &[f64], solve: Solve) -> Result<()> {
        let (context, counted) = (self.context, training.sample.counted());
        let sample = if std::ptr::eq(self.sample, context.sample) {
            Cow::Borrowed(&*training.sample)
        } else {
            Cow::Owned(
                self.sample
                    .without(&Vec::from_iter((0..counted.len()).filter(|&row| !counted[row])))?,
            )
        };
        let factors = context.usable(training, factors);
        let weights = context.weigh_terms(&sample, &factors, context.plan.standardize)?;
        let model = self.checked(self.model.among(&counted))?;
        solve(&sample, &mut self.checked(Penalised::new(&model, &sample))?, &weights)
    }

    /// Held-out subjects are new ones, so they are judged by their marginal likelihood.
    fn held_out_deviances(
        &self,
        training: &Training,
        paths: &[&[PathPoint]],
    ) -> Result<Vec<Vec<f64>>> {
        let mut counted = vec![false; self.grouping.of_row.len()];
        self.context.frame.folds[training.fold()].iter().for_each(|&row| counted[row] = true);
        let model = self.checked(self.model.among(&counted))?;
        let deviance = |point: &PathPoint| {
            let value =
                -2.0 * self.marginal(&model, point).ok()?.log_likelihood() / model.total_weight();
            (value * value).is_finite().then_some(value)
        };
        Ok(paths.iter().map(|points| points.iter().map_while(deviance).collect()).collect())
    }

    fn deviance(&self, point: &PathPoint) -> Result<Option<f64>> {
        Ok(Some(-2.0 * self.marginal(&self.model, point)?.log_likelihood()))
    }

    fn refitted_deviance(&self) -> SetDeviance<'_> {
        Box::new(|set, near| {
            let fitted = self.model.fitted_log_likelihood(self.sample, set, start(near));
            Ok(fitted.ok().map(|log_likelihood| -2.0 * log_likelihood))
        })
    }

    fn squared_statistics(&self, set: &[usize], near: &PathPoint) -> Result<Option<Vec<f64>>> {
        Ok(self.model.squared_statistics(self.sample, set, start(near)).ok())
    }

    fn at_point(&self, point: &PathPoint) -> Result<Estimates> {
        Ok(self
            .summarised(point.coefficients.clone(), self.marginal(&self.model, point)?.summary()))
    }

    fn refit(&self, set: &[usize], near: Option<&PathPoint>) -> Result<Estimates> {
        Ok(self
            .estimates(set, self.checked(self.model.fit(self.sample, set, near.and_then(start)))?))
    }

    fn joint(&self, training: &Training) -> Result<Option<Box<dyn JointLoss + '_>>> {
        assert!(training.held_out.is_empty(), "the posterior takes all the rows");
        Ok(Some(Box::new(Marginal::new(&self.model))))
    }

    fn complete(&self, estimates: &mut Estimates) -> Result<()> {
        let fit = self.checked(self.model.fit_variances(self.sample, &estimates.coefficients))?;
        let Estimates { random, notes, .. } = self.estimates(&[], fit);
        estimates.random = random;
        estimates.notes.extend(notes);
        Ok(())
    }

    fn unpenalised(&self, columns: &[usize]) -> Result<Estimates> {
        let fit = self.checked(self.model.fit_with_covariance(self.sample, columns))?;
        let dispersion = intervals::overdispersion(self, self.eta(&fit.coefficients), &fit.summary);
        let mut estimates = self.estimates(columns, fit);
        if let Some(dispersion) = dispersion {
            // The subjects' variance has taken up what bears on a column that is constant within them.
            let variance = |column: Option<usize>, error: f64| match column {
                Some(column) if !intervals::is_baseline(self, column) => dispersion * error * error,
                _ => error * error,
            };
            estimates.inference = estimates.inference.map(|own| own.widened(variance));
            estimates.notes.push(Note::Overdispersion { dispersion });
        }
        Ok(estimates)
    }

    fn diagnose(&self) -> Result<()> {
        self.refit(&self.context.forced_columns(), None).map(drop)
    }
}
