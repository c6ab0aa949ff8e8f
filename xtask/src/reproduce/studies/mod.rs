//! The studies, and the steps that several of them take.

mod adaptive_lasso;
mod corrected_score;
mod corrected_score_claims;
mod dilution;
mod longitudinal;
mod posterior;
mod screening;

use anyhow::Result;
use undilute::mesim::Matrix;
use undilute::mesim::metrics::{Score, score};
use undilute::{ByColumn, Fit, MeasurementError, Table};
use undilute_io::{ReadOptions, read_table};

use super::{Report, Runner};

pub struct Study {
    /// Its name on the command line, and its folder.
    pub name: &'static str,
    pub title: &'static str,
    pub question: &'static str,
    pub run: fn(Runner, &mut Report) -> Result<()>,
}

pub const STUDIES: [Study; 6] = [
    posterior::STUDY,
    corrected_score::STUDY,
    dilution::STUDY,
    adaptive_lasso::STUDY,
    screening::STUDY,
    longitudinal::STUDY,
];

/// The response's name in every simulated table.
const Y: &str = "y";

/// A table of covariates named `0`, `1`, …, and the response.
fn simulated_table(x: &Matrix, y: Vec<f64>) -> Result<Table<'static>> {
    Ok(Table::numbered(x.columns().map(|column| column.to_vec().into()))?.with(Y, y)?)
}

/// The error variance of each covariate of a [`simulated_table`].
fn known_error(table: &Table, variances: &[f64]) -> MeasurementError {
    let named = table.names().iter().cloned().zip(variances.iter().copied()).collect();
    MeasurementError { variance: ByColumn { all: None, named }, ..Default::default() }
}

/// Scores a fit to a [`simulated_table`] against the true coefficients.
fn score_fit(fit: &Fit, truth: &[f64]) -> Result<Score> {
    let estimate = (0..truth.len()).map(|column| fit.coefficient(&column.to_string()));
    Ok(score(&Vec::from_iter(estimate), truth)?)
}

/// One of the files in `docs/data`.
fn sample_data(file: &str) -> Result<Table<'static>> {
    Ok(read_table(&crate::in_workspace("docs/data").join(file), &ReadOptions::default())?.table)
}
