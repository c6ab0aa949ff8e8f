//! The part of a fit that predicts and is saved.

use std::io;
use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use undilute::NewRows;

use crate::table::Data;
use crate::{sentences, value_error, work};

/// A fitted model, made from the text of a model file.
#[pyclass(frozen, module = "undilute._undilute")]
pub struct Model(pub undilute::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(text: &str) -> PyResult<Self> {
        undilute::Model::from_json(text).map(Self).map_err(value_error)
    }

    fn __getnewargs__(&self) -> PyResult<(String,)> {
        Ok((self.0.to_json().map_err(value_error)?,))
    }

    fn save(&self, py: Python, file: PathBuf) -> PyResult<()> {
        let text = self.0.to_json().map_err(value_error)?;
        // A named pipe waits for its reader, which may be another of Python's threads.
        py.detach(|| undilute_io::write_file(&file, text)).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot write '{}': {error}", file.display()))
                .into()
        })
    }

    #[getter]
    fn response(&self) -> &str {
        self.0.response()
    }

    #[getter]
    fn family(&self) -> String {
        self.0.family().to_string()
    }

    #[getter]
    fn event(&self) -> Option<&str> {
        self.0.event()
    }

    #[getter]
    fn offset(&self) -> Option<&str> {
        self.0.offset()
    }

    #[getter]
    fn group(&self) -> Option<&str> {
        self.0.group()
    }

    #[getter]
    fn time(&self) -> Option<&str> {
        self.0.outcome().time.as_deref()
    }

    /// Whether it predicts a function of the response, such as its logarithm.
    #[getter]
    fn transforms_response(&self) -> bool {
        self.0.outcome().transform.is_some()
    }

    /// The columns that predictions read as numbers, and those that they read as labels.
    fn columns(&self) -> (Vec<String>, Vec<String>) {
        self.0.columns()
    }

    fn coefficients(&self) -> (f64, Vec<(String, f64)>) {
        self.0.coefficients(NewRows::Exact)
    }

    /// Each row's mean response, linear predictor or risk by the time `at`; NaN where a value that
    /// it needs is missing. The notes on the rows follow.
    #[pyo3(signature = (data, *, exact, linear, at))]
    fn predict<'py>(
        &self,
        py: Python<'py>,
        data: Data<'py>,
        exact: bool,
        linear: bool,
        at: Option<f64>,
    ) -> PyResult<(Bound<'py, PyArray1<f64>>, Vec<String>)> {
        let (table, rows) = (data.table()?, new_rows(exact));
        let (predictions, notes) = work::run(py, |_| {
            let notes = self.0.review(&table, rows)?;
            if linear {
                return Ok((self.0.linear_predictor(&table, rows)?, notes));
            }
            let means = match at {
                Some(time) => self.0.risk(&table, rows, time)?,
                None => self.0.predict(&table, rows)?,
            };
            Ok((means.into_iter().map(|mean| mean.unwrap_or(f64::NAN)).collect(), notes))
        })?;
        Ok((predictions.into_pyarray(py), sentences(&notes)))
    }

    #[pyo3(signature = (data, *, exact, weights))]
    fn performance<'py>(
        &self,
        py: Python<'py>,
        data: Data<'py>,
        exact: bool,
        weights: Option<&str>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let table = data.table()?;
        let performance = work::run(py, |_| self.0.performance(&table, new_rows(exact), weights))?;
        Ok(pythonize::pythonize(py, &performance)?)
    }
}

fn new_rows(exact: bool) -> NewRows {
    if exact { NewRows::Exact } else { NewRows::Noisy }
}
