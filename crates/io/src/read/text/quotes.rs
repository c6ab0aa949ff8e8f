//! Tells a cell of several lines from two stray quotes with rows between them.

use super::records::Record;
use crate::read::Separator;
use crate::read::cell::Notation;

/// Whether a quoted cell begins with the end of a row and ends with the start of one.
pub fn swallows_rows(record: &Record, separator: Separator, notation: Notation) -> bool {
    let is_number = |cell: &str| notation.parse(cell.trim()).is_some_and(|value| !value.is_nan());
    // Prose may have the right number of commas, but not numbers where the record has them.
    let matches = |fields: &[&str], first: usize| {
        let agrees = |(field, at): (&&str, usize)| {
            !is_number(record.cell(at)) || notation.parse(field.trim()).is_some()
        };
        fields.iter().zip(first..).all(agrees)
    };
    (0..record.len()).any(|at| {
        let mut lines = record.padded_cell(at).split(['\r', '\n']);
        let (Some(first), Some(last)) = (lines.next(), lines.next_back()) else { return false };
        let (first, last) = (format!("\"{first}"), format!("{last}\""));
        let (row_end, row_start) = (fields(&first, separator), fields(&last, separator));
        row_end.len() == record.len() - at
            && row_start.len() == at + 1
            && matches(&row_end, at)
            && matches(&row_start, 0)
    })
}

fn fields(line: &str, separator: Separator) -> Vec<&str> {
    match separator {
        Separator::Space => line.split_whitespace().collect(),
        _ => line.split(char::from(separator as u8)).collect(),
    }
}
