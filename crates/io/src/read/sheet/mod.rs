//! Excel workbooks. A sheet is written out as text, so that it is read by the same rules.

mod cells;
mod grid;
mod package;

use std::io::{Cursor, Read};

use calamine::{Reader, SheetVisible, Xlsx};

use self::package::Package;
use super::raw::{RawTable, check_limit};
use super::source::Source;
use super::text::{self, Dialect};
use super::{Quote, ReadError, ReadOptions, Separator};

/// Lower than for other formats, because one far-off cell makes a tiny file a huge table.
const MAX_CELLS: u64 = 100_000_000;
const CSV: Dialect = Dialect { separator: Separator::Comma, quote: Some(Quote::Double) };

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;
/// A row and a column, from 0.
type Position = (u32, u32);

struct Cell {
    position: Position,
    text: String,
    is_number: bool,
}

pub fn read(source: Source, options: &ReadOptions) -> Result<RawTable, ReadError> {
    let mut bytes = Vec::new();
    source.into_reader().read_to_end(&mut bytes)?;
    let mut workbook = Workbook::new(Cursor::new(&bytes[..])).map_err(invalid)?;
    let mut package = Package::open(&bytes)?;
    let recalculates = package.recalculates_on_load()?;
    for name in sheets_to_try(&workbook, options)? {
        let (content, markup) = rayon::join(
            || cells::read(&mut workbook, &name, recalculates, options),
            || package.markup(&name),
        );
        let cells::Content { cells, has_dates } = content?;
        if cells.is_empty() {
            continue;
        }
        let markup = markup?;
        let csv = grid::to_csv(cells, &markup.merged)?;
        let mut table = text::parse(csv.as_bytes(), CSV, 1, None, options)?;
        if workbook.sheets_metadata().len() > 1 && options.sheet.is_none() {
            table.notes.push(format!("read the sheet '{name}'; --sheet picks another"));
        }
        if has_dates {
            table.notes.push("read dates and times in days, as Excel counts them from 1900".into());
        }
        for (count, what) in [(markup.hidden_rows, "row"), (markup.hidden_columns, "column")] {
            let note = || format!("read the {count} {what}(s) that the sheet hides, too");
            table.notes.extend((count > 0).then(note));
        }
        return Ok(table);
    }
    Err(ReadError::Empty)
}

fn sheets_to_try(workbook: &Workbook, options: &ReadOptions) -> Result<Vec<String>, ReadError> {
    let Some(name) = options.sheet.clone() else {
        let sheets = workbook.sheets_metadata().iter();
        let visible = sheets.filter(|sheet| sheet.visible == SheetVisible::Visible);
        return Ok(visible.map(|sheet| sheet.name.clone()).collect());
    };
    let sheets = workbook.sheet_names();
    if sheets.contains(&name) {
        Ok(vec![name])
    } else {
        Err(ReadError::UnknownSheet { name, sheets })
    }
}

fn invalid(error: impl ToString) -> ReadError {
    ReadError::Workbook { reason: error.to_string() }
}

fn check_cells(count: u64) -> Result<(), ReadError> {
    check_limit(count, MAX_CELLS, "cells in a sheet")
}
