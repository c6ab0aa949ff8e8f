//! The library's options, read from a dictionary, and its defaults.

use pyo3::prelude::*;
use pythonize::Depythonizer;
use serde::de::DeserializeOwned;
use undilute::{Options, ScreenOptions};

use crate::{Record, dict, value_error};

/// Reads options from a dictionary of the same shape. An error names the option at fault.
pub fn read<T: DeserializeOwned>(options: &Bound<PyAny>) -> PyResult<T> {
    serde_path_to_error::deserialize(&mut Depythonizer::from_object(options)).map_err(value_error)
}

/// The defaults that are plain values, for Python's signatures to show.
pub fn defaults(py: Python<'_>) -> Record<'_> {
    let (fit, screen) = (Options::default(), ScreenOptions::default());
    dict!(py, {
        "drop_incomplete": fit.drop_incomplete,
        "intercept": fit.intercept,
        "reml": fit.reml,
        "penalty": fit.penalty.to_string(),
        "standardize": fit.standardize,
        "solver": fit.solver.to_string(),
        "start": fit.start.to_string(),
        "tolerance": fit.tolerance,
        "pivot_c": fit.pivot_c,
        "pivot_alpha": fit.pivot_alpha,
        "seed": fit.seed,
        "statistic": screen.statistic.to_string(),
        "impute": screen.impute.to_string(),
        "explain": screen.explain,
    })
}
