//! The values in a sheet's cells, as text.

use std::collections::HashSet;

use calamine::{Data, DataRef, DataType, XlsxError};
use chrono::{NaiveDate, NaiveTime};

use super::{Cell, Workbook, check_cells, invalid};
use crate::read::cell::UNCALCULATED;
use crate::read::{Decimal, ReadError, ReadOptions};

/// The day number, in the 1900 date system, of day 0 in the 1904 system.
const EPOCH_1904: f64 = 1462.0;
/// Day 0 of the 1900 system, for all dates after the 29 February 1900 that Excel believes in.
const DAY_ZERO: NaiveDate = NaiveDate::from_ymd_opt(1899, 12, 30).unwrap();
const SECONDS_IN_A_DAY: f64 = 86_400.0;

#[derive(Default)]
pub struct Content {
    /// Those that are not empty.
    pub cells: Vec<Cell>,
    pub has_dates: bool,
}

/// A program that cannot calculate stores no result for a formula. Or it stores 0 and asks Excel
/// to recalculate: then a column's zeros are believed only if another of its formulas has a result.
pub fn read(
    workbook: &mut Workbook,
    sheet: &str,
    recalculates: bool,
    options: &ReadOptions,
) -> Result<Content, ReadError> {
    let is_1904 = workbook.has_1904_epoch();
    let mut reader = match workbook.worksheet_cells_reader(sheet) {
        Err(XlsxError::NotAWorksheet(_)) => return Ok(Content::default()),
        reader => reader.map_err(invalid)?,
    };
    let Content { mut cells, mut has_dates } = Content::default();
    let (mut placeholders, mut calculated_columns) = (Vec::new(), HashSet::new());
    while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(invalid)? {
        let days = days(&cell.value, is_1904);
        let number = days.or(cell.value.get_float());
        has_dates |= days.is_some();
        if recalculates && cell.formula.is_some() {
            if is_placeholder(&cell.value) {
                placeholders.push(cells.len());
            } else {
                calculated_columns.insert(cell.pos.1);
            }
        }
        let text = match (number, cell.value) {
            (Some(number), _) if options.decimal == Some(Decimal::Comma) => {
                number.to_string().replace('.', ",")
            }
            (Some(number), _) => number.to_string(),
            (_, DataRef::Empty) if cell.formula.is_some() => UNCALCULATED.to_owned(),
            (_, DataRef::Empty) => continue,
            (_, DataRef::Bool(truth)) => truth.to_string().to_uppercase(),
            (_, value) => Data::from(value).to_string(),
        };
        cells.push(Cell { position: cell.pos, text, is_number: number.is_some() });
        check_cells(cells.len() as u64)?;
    }
    for at in placeholders {
        if !calculated_columns.contains(&cells[at].position.1) {
            UNCALCULATED.clone_into(&mut cells[at].text);
        }
    }
    Ok(Content { cells, has_dates })
}

fn is_placeholder(value: &DataRef) -> bool {
    match value {
        DataRef::Float(number) => *number == 0.0,
        DataRef::DateTime(date) => date.as_f64() == 0.0,
        DataRef::String(text) => text.is_empty(),
        other => other.is_empty(),
    }
}

/// A date as its day number in the 1900 system, or a time or duration in days.
fn days(value: &DataRef, is_1904: bool) -> Option<f64> {
    match value {
        DataRef::DateTime(stored) => {
            let has_date = stored.is_datetime() && stored.as_f64() >= 1.0;
            Some(stored.as_f64() + if is_1904 && has_date { EPOCH_1904 } else { 0.0 })
        }
        DataRef::DateTimeIso(text) => {
            let written = Data::DateTimeIso(text.trim_end_matches('Z').to_owned());
            let date = written.as_date().map(|date| (date - DAY_ZERO).num_days() as f64);
            let time = written.as_time().map(|time| (time - NaiveTime::MIN).as_seconds_f64());
            let time = time.map(|seconds| seconds / SECONDS_IN_A_DAY);
            date.into_iter().chain(time).reduce(|date, time| date + time)
        }
        _ => None,
    }
}
