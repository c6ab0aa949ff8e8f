//! Calibrated columns, on which penalised paths are traced and judged.

mod anchor;
mod factors;
mod full;
mod marginal;
mod objective;
mod products;
mod profile;
mod residual;
mod wide;

use optim::{Coefficients, Design, Rows, Sample};

use crate::algebra::add_scaled;
use crate::dispersion::Density;
use crate::error::check_length;
use crate::hazard::Steps;
use crate::joint::Moments;
use crate::model::Outcome;
use crate::{Covariates, Error, Model, Predictor, Result};
use factors::Factors;
use marginal::Responses;
pub use objective::Integrated;
use profile::Profile;
use residual::Residual;

/// The predictors' expected values given each row's readings, and their covariance about those.
///
/// Its columns are numbered by their place among the model's predictors.
pub struct Calibrated<'a> {
    design: Design<'a>,
    residual: Residual<'a>,
    source: Source<'a>,
    outcome: Outcome<'a>,
    /// The weights of the rows with a response, as shares of their sum, and the steps that those
    /// give Cox's baseline hazard.
    shares: Vec<f64>,
    steps: Option<Steps<'a>>,
    are_products: Vec<bool>,
    density: Density<'a>,
    intercept: bool,
    /// For least squares with an intercept, the mean response; and the responses less that.
    centre: f64,
    centred: Vec<f64>,
}

/// What is kept of the covariate model.
enum Source<'a> {
    Full(Moments),
    Factors(Box<Factors<'a>>),
}

/// Fits the covariate model to the rows that have weight, and applies it to every row.
///
/// Give the held-out rows of a fold a weight of zero: then nothing of theirs enters the model. A
/// row whose response is NaN informs only the covariate model. See the crate's front page for an
/// example.
pub fn calibrate<'a>(
    covariates: &'a Covariates,
    rows: Rows,
    model: &Model<'a>,
) -> Result<Calibrated<'a>> {
    model.check(covariates)?;
    let outcome = Outcome::of(covariates, rows, model)?;
    let density = Density::new(model.loss, &outcome);
    let (columns, residual, source) = if full::suits(covariates, model) {
        let (columns, residual, moments) = full::calibrate(covariates, &outcome, model, density)?;
        (columns, residual, Source::Full(moments))
    } else {
        let factors = Factors::new(covariates, &outcome, model, &density)?;
        let (columns, residual) = wide::calibrate(&factors);
        (columns, residual, Source::Factors(Box::new(factors)))
    };
    let design = Design::new(covariates.rows, columns)?.with_sketch();
    let intercept = model.intercept || model.risk_sets.is_some();
    let centre =
        if intercept && model.loss.is_least_squares() { density.null_intercept } else { 0.0 };
    let centred = outcome.response.iter().map(|y| y - centre).collect();
    let shares = shares(outcome.answer_weights.clone());
    let steps =
        model.risk_sets.map(|sets| Steps::new(sets, &outcome.response, &shares)).transpose()?;
    let are_products = covariates.are_products(model.predictors);
    Ok(Calibrated {
        design,
        residual,
        source,
        outcome,
        shares,
        steps,
        are_products,
        density,
        intercept,
        centre,
        centred,
    })
}

fn shares(mut weights: Vec<f64>) -> Vec<f64> {
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
    weights
}

impl<'a> Calibrated<'a> {
    /// The calibrated columns. Complete exact ones are borrowed.
    pub fn design(&self) -> &Design<'a> {
        &self.design
    }

    /// The weights of the [`sample`](Self::sample), which sum to one.
    pub fn weights(&self) -> &[f64] {
        &self.shares
    }

    /// Whether the data were too wide for a full covariance, so that a factor model was used.
    pub fn uses_factors(&self) -> bool {
        matches!(self.source, Source::Factors(_))
    }

    /// The design over the rows that have weight and a response.
    pub fn sample(&self) -> Result<Sample<'_>> {
        let Outcome { response, answer_weights, offset, .. } = &self.outcome;
        let rows = Rows { response, weights: Some(answer_weights), offset: Some(offset) };
        Ok(Sample::new(&self.design, rows, self.intercept)?)
    }

    /// What a path minimises over that [`sample`](Self::sample).
    pub fn objective<'s>(&'s self, sample: &'s Sample) -> Integrated<'s> {
        Integrated::new(sample, self)
    }

    /// `βᵀVᵢβ`: the variance of each row's linear predictor, given the non-zero coefficients.
    ///
    /// # Panics
    /// If a term's column is not one of the design's.
    pub fn row_variances(&self, terms: &[(usize, f64)]) -> Vec<f64> {
        self.residual.row_variances(terms, self.design.rows(), &mut Vec::new())
    }

    /// The mean deviance of each of `points`, over the rows that have a response and a weight in
    /// `weights`: a fold's held-out rows, or for a criterion the training rows.
    ///
    /// If the loss has a dispersion, this is the deviance that complete rows with the same
    /// likelihood would have. So without blanks or error it is always the usual one.
    ///
    /// In Cox's model those rows make the risk sets, and have their own best baseline hazard.
    pub fn deviances<'p>(
        &self,
        weights: &[f64],
        points: impl IntoIterator<Item = &'p Coefficients>,
    ) -> Result<Vec<f64>> {
        let (outcome, density) = (&self.outcome, &self.density);
        check_length("the weight", weights.len(), self.design.rows())?;
        if let Some(steps) = &self.steps {
            let answered =
                weights.iter().zip(&outcome.answered).map(|(w, &own)| w * f64::from(own));
            let weights = shares(answered.collect());
            let steps = Steps::new(steps.sets, &outcome.response, &weights)?;
            let mut profile = Profile::new(&steps, &outcome.response, &weights);
            let deviance = |point| self.profiled(&mut profile, &weights, point);
            return points.into_iter().map(deviance).collect();
        }
        let rows = (0..weights.len()).filter(|&row| weights[row] > 0.0 && outcome.answered[row]);
        let rows = Vec::from_iter(rows);
        if rows.is_empty() {
            return Err(Error::NoResponse);
        }
        let pick = |all: &[f64]| Vec::from_iter(rows.iter().map(|&row| all[row]));
        let (y, offset, weights) = (pick(&outcome.response), pick(&outcome.offset), pick(weights));
        let weights = shares(weights);
        let responses = Responses::new(density, &y, &weights);

        let mut gathered = vec![Vec::new(); self.design.covariates()];
        let deviance = |point: &Coefficients| {
            let mut eta = Vec::from_iter(offset.iter().map(|offset| offset + point.intercept));
            for &(column, beta) in &point.terms {
                let values = gathered.get_mut(column).ok_or(Error::NoSuchColumn { column })?;
                if values.is_empty() {
                    values.extend(rows.iter().map(|&row| self.design.get(row, column)));
                }
                add_scaled(&mut eta, beta, values);
            }
            let mut variances = pick(&self.row_variances(&point.terms));
            responses.temper(&mut variances);
            Ok(responses.deviance(&eta, &variances))
        };
        points.into_iter().map(deviance).collect()
    }

    /// Moves the profile to a point. Returns the mean deviance there.
    fn profiled(
        &self,
        profile: &mut Profile,
        weights: &[f64],
        point: &Coefficients,
    ) -> Result<f64> {
        let mut eta = self.outcome.offset.clone();
        for &(column, beta) in &point.terms {
            if column >= self.design.covariates() {
                return Err(Error::NoSuchColumn { column });
            }
            eta.iter_mut()
                .enumerate()
                .for_each(|(row, eta)| *eta += beta * self.design.get(row, column));
        }
        let responses = Responses::new(&self.density, &self.outcome.response, weights);
        let mut variances = self.row_variances(&point.terms);
        responses.temper(&mut variances);
        let integrals = profile.integrate(&eta, |eta| {
            responses.integrate(eta, &variances, 1.0, &responses.plan(eta, &variances, 1.0, 1.0))
        });
        Ok(responses.weigh(integrals.value, 2.0).iter().sum())
    }

    /// What is needed to predict from the `chosen` columns but the products, when some are blank.
    pub fn predictor(&self, chosen: &[usize]) -> Result<Predictor> {
        if let Some(&column) = chosen.iter().find(|&&column| column >= self.design.covariates()) {
            return Err(Error::NoSuchColumn { column });
        }
        let chosen = Vec::from_iter(chosen.iter().copied().filter(|&at| !self.are_products[at]));
        Ok(match &self.source {
            Source::Full(moments) => moments.predictor(&chosen),
            Source::Factors(factors) => wide::predictor(factors, &chosen),
        })
    }
}
