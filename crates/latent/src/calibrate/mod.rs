//! Calibrated columns, on which penalised paths are traced and judged.

mod anchor;
mod factors;
mod full;
mod marginal;
mod objective;
mod residual;
mod wide;

use optim::{Coefficients, Design, Rows, Sample};

use crate::algebra::add_scaled;
use crate::dispersion::Density;
use crate::error::check_length;
use crate::joint::Moments;
use crate::model::Outcome;
use crate::{Covariates, Error, Model, Predictor, Result};
use factors::Factors;
use marginal::Responses;
pub use objective::Integrated;
use residual::Residual;

/// The predictors' expected values given each row's readings, and their covariance about those.
///
/// Its columns are numbered by their place among the model's predictors.
pub struct Calibrated<'a> {
    design: Design<'a>,
    residual: Residual<'a>,
    source: Source<'a>,
    outcome: Outcome,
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
    let outcome = Outcome::new(rows, covariates.rows, model.loss)?;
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
    let intercept = model.intercept;
    let centre =
        if intercept && model.loss.is_least_squares() { density.null_intercept } else { 0.0 };
    let centred = outcome.response.iter().map(|y| y - centre).collect();
    Ok(Calibrated { design, residual, source, outcome, density, intercept, centre, centred })
}

impl<'a> Calibrated<'a> {
    /// The calibrated columns. Complete exact ones are borrowed.
    pub fn design(&self) -> &Design<'a> {
        &self.design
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
    pub fn deviances<'p>(
        &self,
        weights: &[f64],
        points: impl IntoIterator<Item = &'p Coefficients>,
    ) -> Result<Vec<f64>> {
        let (outcome, density) = (&self.outcome, &self.density);
        check_length("the weight", weights.len(), self.design.rows())?;
        let rows = (0..weights.len()).filter(|&row| weights[row] > 0.0 && outcome.answered[row]);
        let rows = Vec::from_iter(rows);
        if rows.is_empty() {
            return Err(Error::NoResponse);
        }
        let pick = |all: &[f64]| Vec::from_iter(rows.iter().map(|&row| all[row]));
        let (y, offset, weights) = (pick(&outcome.response), pick(&outcome.offset), pick(weights));
        let total: f64 = weights.iter().sum();
        let weights = Vec::from_iter(weights.iter().map(|weight| weight / total));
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

    /// What is needed to predict from the `chosen` columns alone, when some are blank.
    pub fn predictor(&self, chosen: &[usize]) -> Result<Predictor> {
        if let Some(&column) = chosen.iter().find(|&&column| column >= self.design.covariates()) {
            return Err(Error::NoSuchColumn { column });
        }
        Ok(match &self.source {
            Source::Full(moments) => moments.predictor(chosen),
            Source::Factors(factors) => wide::predictor(factors, chosen),
        })
    }
}
