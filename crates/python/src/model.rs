//! The part of a fit that predicts and is saved.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use undilute::NewRows;

use crate::table::Data;
use crate::{value_error, work};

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
        Ok((self.to_json()?,))
    }

    fn to_json(&self) -> PyResult<String> {
        self.0.to_json().map_err(value_error)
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

    /// The columns that predictions read as numbers, and those that they read as labels.
    fn columns(&self) -> (Vec<String>, Vec<String>) {
        self.0.columns()
    }

    fn coefficients(&self) -> (f64, Vec<(String, f64)>) {
        self.0.coefficients(NewRows::Exact)
    }

    /// Each row's mean response or linear predictor; NaN where a value that it needs is missing.
    #[pyo3(signature = (data, *, exact, linear))]
    fn predict<'py>(
        &self,
        py: Python<'py>,
        data: Data<'py>,
        exact: bool,
        linear: bool,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (table, rows) = (data.table()?, if exact { NewRows::Exact } else { NewRows::Noisy });
        let predictions = work::run(py, |_| {
            if linear {
                return self.0.linear_predictor(&table, rows);
            }
            let means = self.0.predict(&table, rows)?;
            Ok(means.into_iter().map(|mean| mean.unwrap_or(f64::NAN)).collect())
        })?;
        Ok(predictions.into_pyarray(py))
    }
}
