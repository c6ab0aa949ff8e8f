//! The native half of the Python package: arrays and dictionaries in, arrays and dictionaries out.
//!
//! `python/undilute/_undilute.pyi` gives each item's Python type.

mod deming;
mod fit;
mod formula;
mod model;
mod options;
mod screen;
mod table;
mod transpose;
mod work;

use pyo3::prelude::*;

/// Undilute's engine. The `undilute` package is its public face.
#[pymodule]
fn _undilute(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("DEFAULTS", options::defaults(module.py())?)?;
    module.add_class::<formula::Formula>()?;
    module.add_class::<model::Model>()?;
    module.add_function(wrap_pyfunction!(transpose::column_major, module)?)?;
    module.add_function(wrap_pyfunction!(table::missing_rows, module)?)?;
    module.add_function(wrap_pyfunction!(deming::deming, module)?)?;
    module.add_function(wrap_pyfunction!(fit::fit, module)?)?;
    module.add_function(wrap_pyfunction!(fit::path, module)?)?;
    module.add_function(wrap_pyfunction!(screen::screen, module)?)
}

/// A `PyResult` of a dictionary whose values differ in type.
macro_rules! dict {
    ($py:expr, { $($key:literal: $value:expr),* $(,)? }) => {{
        let dict = pyo3::types::PyDict::new($py);
        $(dict.set_item(pyo3::intern!($py, $key), $value)?;)*
        PyResult::Ok(dict)
    }};
}
use dict;

/// The result of a call that returns a dictionary.
type Record<'py> = PyResult<Bound<'py, pyo3::types::PyDict>>;

fn sentences(notes: &[undilute::Note]) -> Vec<String> {
    notes.iter().map(ToString::to_string).collect()
}

fn value_error(error: impl ToString) -> PyErr {
    pyo3::exceptions::PyValueError::new_err(error.to_string())
}
