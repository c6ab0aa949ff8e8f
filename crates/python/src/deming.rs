//! Deming regression.

use numpy::PyArray1;
use pyo3::prelude::*;
use undilute::DemingErrors;

use crate::table::Data;
use crate::{Record, dict, sentences, value_error, work};

/// Fits a line, and returns the attributes of a fitted `DemingRegressor` and the notes.
#[pyfunction]
pub fn deming<'py>(
    py: Python<'py>,
    data: Data<'py>,
    x: &str,
    y: &str,
    ratio: Option<f64>,
    deviations: (Option<String>, Option<String>),
    scatter: bool,
) -> Record<'py> {
    let errors = match (ratio, deviations) {
        (ratio, (None, None)) => ratio.map_or_else(DemingErrors::default, DemingErrors::Ratio),
        (None, (Some(x), Some(y))) if scatter => DemingErrors::Deviations { x, y },
        (None, (Some(x), Some(y))) => DemingErrors::DeviationsWithoutScatter { x, y },
        _ => return Err(value_error("give either ratio, or both x_sd and y_sd")),
    };
    let table = data.table()?;
    let line = work::run(py, |_| undilute::deming(&table, x, y, &errors))?;
    let axis = |of: fn(&(f64, f64)) -> f64| PyArray1::from_iter(py, line.points.iter().map(of));
    dict!(py, {
        "intercept_": line.intercept.value,
        "coef_": PyArray1::from_slice(py, &[line.slope.value]),
        "intercept_standard_error_": line.intercept.standard_error,
        "standard_errors_": PyArray1::from_slice(py, &[line.slope.standard_error]),
        "scatter_": line.scatter,
        "interval_multiplier_": line.interval_multiplier,
        "rows_used_": line.points.len(),
        "points_": (axis(|point| point.0), axis(|point| point.1)),
        "notes": sentences(&line.notes),
    })
}
