//! The joint maximum-likelihood fit of the response and the covariates.

pub(crate) mod batch;
mod checks;
pub(crate) mod conditional;
mod covariance;
mod hazard;
mod information;
pub(crate) mod layout;
pub(crate) mod likelihood;
mod mixture;
mod pass;
mod result;
mod search;
mod unchosen;

use optim::Rows;

use crate::dispersion::Density;
use crate::model::Outcome;
use crate::{Covariates, Error, Model, Result};
use batch::Arranger;
use checks::{blame, check_identified, check_maximum, collinear, variance_limits};
use layout::Layout;
use likelihood::{Counted, Likelihood};
pub(crate) use result::Moments;
pub use result::{Component, Fit, Regression};
use search::Found;

/// The squared distance from the maximum, in standard errors, at which the search ends.
const TOLERANCE: f64 = 1e-7;
const STEP_LIMIT: usize = 500;
/// The share of its null value that the dispersion keeps. It changes nothing but an exact fit, whose
/// likelihood would be lost in rounding.
const LEAST_DISPERSION: f64 = 1e-9;

/// Fits the model by maximum likelihood, with no penalty.
///
/// A row whose response is NaN informs only the covariate model, and one whose weight is zero is
/// left out. See the crate's front page for an example.
pub fn fit(covariates: &Covariates, rows: Rows, model: &Model) -> Result<Fit> {
    model.check(covariates)?;
    let outcome = Outcome::of(covariates, rows, model)?;
    // Other columns can tell nothing about predictors that are known.
    let known = model.predictors.iter().all(|&column| covariates.columns[column].is_perfect());
    let model = if known { model.with_auxiliary(&[]) } else { *model };
    let unchosen = unchosen::informative(covariates, &outcome, &model);
    let with = |unchosen| fit_all(covariates, &outcome, &model.with_unchosen(unchosen));
    let result = match with(&unchosen) {
        Err(Error::NotIdentified | Error::NoConvergence) if !unchosen.is_empty() => with(&[]),
        result => result,
    };
    result.map_err(|error| blame(error, covariates, &model))
}

/// Fits a checked model, with every one of its columns.
fn fit_all(covariates: &Covariates, outcome: &Outcome, model: &Model) -> Result<Fit> {
    let layout = Layout::new(covariates, outcome, model, 0.0, &[])?;
    check_identified(covariates, &outcome.weights, model, &layout)?;

    let batches =
        &Arranger::new(covariates, outcome, &layout, model.loss).batches(&outcome.counted())?;
    let density = Density::new(model.loss, outcome);
    let unfitted_rows = LEAST_DISPERSION * outcome.subjects();
    let mut likelihood = Likelihood {
        layout: &layout,
        batches,
        density,
        steps: outcome.steps.as_ref(),
        ridge: 0.0,
        unfitted_rows,
        counted: Counted::All,
        variance_limits: &[],
        rule: 0,
    };
    let start = likelihood.start(covariates, outcome)?;
    if let Some(term) = start.information.first_collinear() {
        return Err(collinear(&layout, term));
    }
    let start = likelihood.ease_in(start, outcome);
    let limits = variance_limits(covariates, &outcome.weights, &layout, &start);
    likelihood.variance_limits = &limits;
    let found = likelihood.maximise(start, TOLERANCE, STEP_LIMIT);
    check_maximum(&found, &layout, &limits)?;

    // Any rows that are no more than the coefficients can be fitted exactly, which proves nothing.
    let exact = likelihood.dispersion(&found.point.parameters)
        < 2.0 * unfitted_rows * density.null_dispersion;
    let whole =
        batches.iter().flat_map(|batch| &batch.rows).filter(|row| row.answered && row.whole);
    if exact && whole.count() <= layout.terms.len() {
        return Err(Error::NotIdentified);
    }

    let robust = model.robust || outcome.has_unequal_weights();
    let are_products = covariates.are_products(model.predictors);
    let report = |likelihood: &Likelihood, found: &Found| {
        Fit::new(likelihood, found, outcome, robust, &are_products)
    };
    // The richest mixture that has a clear maximum is taken.
    let mixed = |mixture::Candidate { layout, parameters, rule }| {
        let mut likelihood = Likelihood { layout: &layout, rule, ..likelihood };
        let start = likelihood.found_at(parameters).ok()?;
        let found = likelihood.maximise(start, TOLERANCE, STEP_LIMIT);
        check_maximum(&found, &layout, &limits).ok()?;
        report(&likelihood, &found).ok()
    };
    let candidates = mixture::candidates(&likelihood, &found, covariates, outcome);
    let richest = candidates.into_iter().rev().find_map(mixed);
    richest.map_or_else(|| report(&likelihood, &found), Ok)
}
