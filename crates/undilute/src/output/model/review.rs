//! Whether new rows are like those that a model was fitted on.

use std::collections::HashSet;

use super::{Model, NewRows};
use crate::error::Result;
use crate::frame::check_codes;
use crate::note::{Note, rounded};
use crate::table::{Lookup, Table, UsedRows};
use crate::terms::{Kind, Term, read_numbers, untransformed};

/// Any row this many training ranges outside is far. Another unit usually puts every row outside,
/// so a tenth of that is enough if it holds for most.
const FAR: f64 = 1.0;
const FAR_FOR_MOST: f64 = 0.1;

impl Model {
    /// What to know before trusting predictions for `table`. As in a fit, a repeated code for
    /// "missing" is an error.
    ///
    /// ```
    /// use undilute::{NewRows, Note, Options, Penalty, Table};
    ///
    /// let heights = |all: [f64; 3]| Table::new([("height", all.to_vec().into())]);
    /// let table = heights([160.0, 170.0, 185.0])?.with("weight", vec![55.0, 70.0, 80.0])?;
    /// let model = Options::new().penalty(Penalty::None).fit(&table, "weight")?.model;
    /// let notes = model.review(&heights([1.6, 1.7, 1.8])?, NewRows::Noisy)?;
    /// assert!(matches!(notes[..], [Note::OutsideRange { rows: 3, .. }]));
    /// # Ok::<(), undilute::Error>(())
    /// ```
    pub fn review(&self, table: &Table, rows: NewRows) -> Result<Vec<Note>> {
        let (lookup, all) = (Lookup::new(table.names()), UsedRows::all(table.rows()));
        let mut notes = Vec::new();
        let (mut sources, mut seen) = (Vec::new(), HashSet::new());
        for input in self.inputs.iter().filter(|input| input.coefficients(rows).is_some()) {
            let parts = input.term.parts().into_owned().into_iter();
            sources.extend(parts.map(|part| (part.source, part.range.or(input.range))));
        }
        sources.retain(|(term, _)| seen.insert(term.name.clone()));
        for (term, fitted) in &sources {
            let Kind::Number { readings, transform } = &term.kind else { continue };
            let columns = term.locate(&lookup)?;
            let range = fitted.map(|range| range.map(|end| untransformed(end, *transform)));
            let was_seen =
                |value: f64| range.is_some_and(|[low, high]| low <= value && value <= high);
            for &column in &columns {
                notes.extend(check_codes(table, column, &all, was_seen)?);
            }
            let absent =
                Vec::from_iter(readings.iter().filter(|own| lookup.get(own).is_none()).cloned());
            // Exact rows need one reading only, and a column under the group's name is the mean.
            if rows == NewRows::Noisy && (1..readings.len()).contains(&absent.len()) {
                notes.push(Note::AbsentReadings { column: term.name.clone(), absent });
            }
            notes.extend(outside_range(term, *fitted, &read_numbers(table, &columns, *transform)?));
        }
        if let (Some(group), Some(new @ 1..)) = (self.group(), self.rows_of_new_subjects(table)) {
            notes.push(Note::NewSubjects { group: group.to_owned(), rows: new, of: table.rows() });
        }
        Ok(notes)
    }
}

fn outside_range(term: &Term, range: Option<[f64; 2]>, values: &[f64]) -> Option<Note> {
    let [low, high] = range?;
    let beyond = |ranges: f64| {
        let is_beyond =
            |&row: &usize| (low - values[row]).max(values[row] - high) > ranges * (high - low);
        Vec::from_iter((0..values.len()).filter(is_beyond))
    };
    let present = values.iter().filter(|value| !value.is_nan()).count();
    let rows = Some(beyond(FAR_FOR_MOST))
        .filter(|rows| 2 * rows.len() > present)
        .unwrap_or_else(|| beyond(FAR));
    let shown = |value: f64| rounded(untransformed(value, term.transform()));
    rows.first().map(|&row| Note::OutsideRange {
        column: term.name.clone(),
        range: [low, high].map(shown),
        rows: rows.len(),
        row: row + 1,
        value: shown(values[row]),
    })
}
