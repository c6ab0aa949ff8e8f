//! Screening.

use numpy::PyArray1;
use pyo3::prelude::*;
use undilute::screening::Ranking;
use undilute::{ScreenOptions, Screened};

use crate::table::Data;
use crate::{Record, dict, options, sentences, work};

/// Ranks the columns of X, and returns the attributes of a fitted `Screener` and the notes.
#[pyfunction]
pub fn screen<'py>(data: Data<'py>, response: &str, options: &Bound<'py, PyAny>) -> Record<'py> {
    let (py, table, options) = (options.py(), data.table()?, options::read(options)?);
    let Screened { names, screening, notes, .. } = work::run(py, |monitor| {
        undilute::screen(&table, response, &ScreenOptions { monitor, ..options })
    })?;
    let layout = data.layout(&table, &names);
    let scores = layout.spread(screening.ranking.scores().iter().copied().enumerate(), 0.0);
    let kept = |ranking: &Ranking| {
        PyArray1::from_iter(py, ranking.kept().iter().map(|&at| layout.position(at) as isize))
    };
    let explanation = screening.explanation.as_ref();
    dict!(py, {
        "scores_": PyArray1::from_vec(py, scores),
        "kept_": kept(&screening.ranking),
        "kept_for_missingness_": explanation.and_then(|why| why.missingness.as_ref()).map(kept),
        "kept_on_complete_rows_": explanation.map(|why| kept(&why.complete_rows)),
        "rows_used_": screening.rows_used,
        "missing_": screening.missing,
        "notes": sentences(&notes),
    })
}
