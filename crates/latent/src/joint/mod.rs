//! The joint maximum-likelihood fit of the response and the covariates.

pub(crate) mod batch;
pub(crate) mod conditional;
mod covariance;
mod information;
pub(crate) mod layout;
pub(crate) mod likelihood;
mod result;
mod search;

use optim::Rows;

use crate::algebra::Cholesky;
use crate::covariates::Noise;
use crate::dispersion::Density;
use crate::model::Outcome;
use crate::{Covariates, Error, Model, Result};
use batch::Arranger;
use layout::Layout;
use likelihood::Likelihood;
pub(crate) use result::Moments;
pub use result::{Fit, Regression};
use search::Found;

/// The squared distance from the maximum, in standard errors, at which the search ends.
const TOLERANCE: f64 = 1e-7;
/// A coefficient whose variance has grown by this factor since the start is held by no row.
const RUNAWAY: f64 = 1e4;

/// Fits the model by maximum likelihood, with no penalty.
///
/// A row whose response is NaN informs only the covariate model, and one whose weight is zero is
/// left out. See the crate's front page for an example.
pub fn fit(covariates: &Covariates, rows: Rows, model: &Model) -> Result<Fit> {
    model.check(covariates)?;
    let outcome = Outcome::new(rows, covariates.rows, model.loss)?;
    // Other columns can tell nothing about predictors that are known.
    let known = model.predictors.iter().all(|&column| covariates.columns[column].is_perfect());
    let model = &if known { model.with_auxiliary(&[]).with_unchosen(&[]) } else { *model };
    let layout = Layout::new(covariates, &outcome, model, 0.0)?;
    check_identified(covariates, &outcome.weights, model, &layout)?;

    let counted = outcome.counted();
    let batches = Arranger::new(covariates, &outcome, &layout, model.loss).batches(&counted)?;
    let density = Density::new(model.loss, &outcome);
    let mut likelihood = Likelihood { layout: &layout, batches, density, ridge: 0.0, rule: 0 };
    let start = likelihood.start(covariates, &outcome)?;
    if let Some(term) = start.information.first_collinear() {
        return Err(collinear(&layout, term));
    }
    let first_variances = start.information.variances();
    let found = likelihood.maximise(start, TOLERANCE)?;
    check_maximum(&found, &layout, &first_variances)?;

    let unequal = counted.iter().any(|&row| outcome.weights[row] != outcome.weights[counted[0]]);
    let robust = model.robust || unequal;
    let mut covariance = likelihood.covariance(&found, robust)?;
    if model.loss.has_dispersion() {
        // As in least squares, the fitted dispersion has lost a degree of freedom to each term.
        let answers = outcome.answer_weights.iter().filter(|weight| **weight > 0.0).count();
        let freedom = answers.checked_sub(layout.terms.len()).filter(|freedom| *freedom > 0);
        covariance *= answers as f64 / freedom.ok_or(Error::NotIdentified)? as f64;
    }
    let all_rows = likelihood.batches.iter_mut().flat_map(|batch| &mut batch.rows);
    all_rows.for_each(|row| row.answered = false);
    let unanswered = likelihood.at(found.point.parameters.clone(), false);
    let of_covariates = unanswered.ok_or(Error::NoConvergence)?.sums.ln_likelihood;
    Ok(Fit::new(&likelihood, &found.point, &covariance, robust, of_covariates))
}

/// Refuses what can be seen to have no answer without fitting.
fn check_identified(
    covariates: &Covariates,
    weights: &[f64],
    model: &Model,
    layout: &Layout,
) -> Result<()> {
    if let Some(slot) = layout.constant.iter().find(|slot| model.predictors.contains(&slot.column))
    {
        let column = slot.column;
        return Err(if slot.share > 0.0 {
            Error::Constant { column }
        } else {
            Error::WhollyBlank { column }
        });
    }
    for (position, &column) in model.predictors.iter().enumerate() {
        let apart = |&&other: &&usize| !covariates.seen_together(other, column, Some(weights));
        if let Some(&first) = model.predictors[..position].iter().find(apart) {
            return Err(Error::NeverTogether { first, second: column });
        }
        let (reading, slot) = (&covariates.columns[column], layout.slots[layout.terms[position]]);
        let errors = reading.error_variances(weights);
        if reading.seen(weights).all(|(row, _)| errors.get(row) >= slot.scale * slot.scale) {
            return Err(Error::TooNoisy { column });
        }
        if let Noise::Misclassified { sensitivity, specificity } = reading.noise {
            let share =
                reading.mean_of(weights, |row| f64::from(reading.values[row] > slot.centre));
            if share <= 1.0 - specificity || share >= sensitivity {
                return Err(Error::ImpossibleShare { column, share });
            }
        }
    }
    Ok(())
}

/// Names a coefficient's column, or for the intercept the last predictor's.
fn collinear(layout: &Layout, term: usize) -> Error {
    let slot = layout.terms[..=term].iter().rfind(|slot| **slot != 0);
    slot.map_or(Error::NotIdentified, |&slot| Error::Collinear {
        column: layout.slots[slot].column,
    })
}

fn check_maximum(found: &Found, layout: &Layout, first_variances: &[f64]) -> Result<()> {
    let Found { point, information, converged } = found;
    let (terms, variances) = (&layout.terms, information.variances());
    let grown = |&term: &usize| variances[term] > RUNAWAY * first_variances[term];
    let size = |term: &usize| if terms[*term] == 0 { 0.0 } else { point.parameters[*term].abs() };
    let runaway = (0..terms.len()).filter(grown).max_by(|a, b| size(a).total_cmp(&size(b)));
    let Some(term) = runaway.or(information.first_collinear()) else {
        return if *converged { Ok(()) } else { Err(Error::NoConvergence) };
    };
    // Information also vanishes when a column with blanks turns out to copy others. Then it has
    // less than one row's worth of variation to itself.
    let products = Cholesky::new(terms.len(), |i, k| point.sums.products[(terms[i], terms[k])]);
    let copy =
        products.map_or_else(Some, |factor| (0..terms.len()).find(|&i| factor.pivot(i) < 1.0));
    Err(match (copy, runaway) {
        (None, Some(_)) if terms[term] == 0 => Error::NotIdentified,
        (None, Some(_)) => Error::Unbounded { column: layout.slots[terms[term]].column },
        _ => collinear(layout, copy.unwrap_or(term)),
    })
}
