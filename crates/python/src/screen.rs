//! Screening.

use numpy::PyArray1;
use pyo3::prelude::*;
use undilute::ScreenOptions;
use undilute::screening::Ranking;

use crate::table::Data;
use crate::{Record, dict, options, work};

/// Ranks the columns of X, and returns the attributes of a fitted `Screener`.
#[pyfunction]
pub fn screen<'py>(data: Data<'py>, response: &str, options: &Bound<'py, PyAny>) -> Record<'py> {
    let (py, table, options) = (options.py(), data.table()?, options::read(options)?);
    let found = work::run(py, |monitor| {
        undilute::screen(&table, response, &ScreenOptions { monitor, ..options })
    })?
    .screening;
    let kept =
        |ranking: &Ranking| PyArray1::from_iter(py, ranking.kept().iter().map(|&j| j as isize));
    let explanation = found.explanation.as_ref();
    dict!(py, {
        "scores_": PyArray1::from_slice(py, found.ranking.scores()),
        "kept_": kept(&found.ranking),
        "kept_for_missingness_": explanation.and_then(|why| why.missingness.as_ref()).map(kept),
        "kept_on_complete_rows_": explanation.map(|why| kept(&why.complete_rows)),
        "rows_used_": found.rows_used,
        "missing_": found.missing,
    })
}
