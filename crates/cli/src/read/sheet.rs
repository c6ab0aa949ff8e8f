//! Excel workbooks. A sheet is written out as text, so that it is read by the same rules.

use std::io::{Cursor, Read};
use std::iter::repeat_n;

use calamine::{Data, DataRef, Reader, Xlsx, XlsxError};

use super::raw::{RawTable, check_limit};
use super::source::Source;
use super::{Decimal, ReadError, ReadOptions, Separator, text};

/// Lower than for other formats, because one far-off cell makes a tiny file a huge table.
const MAX_CELLS: u64 = 100_000_000;

type Workbook = Xlsx<Cursor<Vec<u8>>>;

/// A cell's row and column, from 0, and its text.
type Cell = ((u32, u32), String);

pub fn read(source: Source, options: &ReadOptions) -> Result<RawTable, ReadError> {
    let mut bytes = Vec::new();
    source.into_reader().read_to_end(&mut bytes)?;
    let mut workbook = Workbook::new(Cursor::new(bytes)).map_err(invalid)?;
    let sheets = workbook.sheet_names();
    if let Some(name) = options.sheet.as_ref().filter(|name| !sheets.contains(name)) {
        return Err(ReadError::UnknownSheet { name: name.clone(), sheets });
    }
    for name in sheets.iter().filter(|&name| options.sheet.as_ref().is_none_or(|n| n == name)) {
        let cells = filled_cells(&mut workbook, name, options)?;
        if cells.is_empty() {
            continue;
        }
        let mut table = text::parse(to_csv(cells)?.as_bytes(), Separator::Comma, None, options)?;
        if sheets.len() > 1 && options.sheet.is_none() {
            table.notes.push(format!("read the sheet '{name}'; --sheet picks another"));
        }
        return Ok(table);
    }
    Err(ReadError::Empty)
}

fn invalid(error: XlsxError) -> ReadError {
    ReadError::Workbook { reason: error.to_string() }
}

fn filled_cells(
    workbook: &mut Workbook,
    sheet: &str,
    options: &ReadOptions,
) -> Result<Vec<Cell>, ReadError> {
    let mut reader = match workbook.worksheet_cells_reader(sheet) {
        Err(XlsxError::NotAWorksheet(_)) => return Ok(Vec::new()),
        reader => reader.map_err(invalid)?,
    };
    let mut cells = Vec::new();
    while let Some(cell) = reader.next_cell().map_err(invalid)? {
        let text = match cell.get_value() {
            DataRef::Empty => continue,
            DataRef::Bool(truth) => truth.to_string().to_uppercase(),
            DataRef::Float(number) if options.decimal == Some(Decimal::Comma) => {
                number.to_string().replace('.', ",")
            }
            value => Data::from(value.clone()).to_string(),
        };
        cells.push((cell.get_position(), text));
        check_limit(cells.len() as u64, MAX_CELLS, "cells in a sheet")?;
    }
    Ok(cells)
}

/// One line for each row of the sheet, so that line numbers are the sheet's row numbers.
fn to_csv(mut cells: Vec<Cell>) -> Result<String, ReadError> {
    cells.sort_by_key(|&(position, _)| position);
    cells.dedup_by_key(|&mut (position, _)| position);
    let (last_row, last_column) =
        cells.iter().fold((0, 0), |(r, c), &((row, column), _)| (row.max(r), column.max(c)));
    let area = (u64::from(last_row) + 1).saturating_mul(u64::from(last_column) + 1);
    check_limit(area, MAX_CELLS, "cells in a sheet")?;

    let (mut csv, mut line) = (String::new(), 0);
    for row in cells.chunk_by(|a, b| a.0.0 == b.0.0) {
        let mut field = 0;
        for &((row, column), ref text) in row {
            csv.extend(repeat_n('\n', (row - line) as usize));
            csv.extend(repeat_n(',', (column - field) as usize));
            csv.extend(["\"", &text.replace('"', "\"\"").replace(['\r', '\n'], " "), "\""]);
            (line, field) = (row, column);
        }
        csv.extend(repeat_n(',', (last_column - field) as usize));
    }
    Ok(csv + "\n")
}
