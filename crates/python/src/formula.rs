//! What a formula says of the columns, which must be known before they are read.

use pyo3::prelude::*;
use undilute::Options;

use crate::value_error;

/// The roles that a formula gives to columns.
#[pyclass(frozen, get_all, module = "undilute._undilute")]
pub struct Formula {
    /// The response's column, unless the formula starts with `~`.
    response: Option<String>,
    /// Whether the response counts successes out of trials.
    has_trials: bool,
    /// The column that names the subjects.
    group: Option<String>,
    /// That, and the other columns that only label rows.
    labels: Vec<String>,
    /// The columns that it names.
    columns: Vec<String>,
    /// Whether a `.` stands for the others.
    has_dot: bool,
}

#[pymethods]
impl Formula {
    #[new]
    fn new(text: &str) -> PyResult<Self> {
        let (options, response) = Options::new().formula(text).resolved("").map_err(value_error)?;
        let parsed = options.parsed_formula().map_err(value_error)?;
        let Options { group, cluster, strata, trials, .. } = options;
        Ok(Self {
            response: (!text.trim_start().starts_with('~')).then_some(response),
            has_trials: trials.is_some(),
            labels: group.clone().into_iter().chain(cluster).chain(strata).collect(),
            group,
            columns: parsed.iter().flat_map(|own| own.columns()).map(str::to_owned).collect(),
            has_dot: parsed.is_some_and(|own| own.has_dot()),
        })
    }
}
