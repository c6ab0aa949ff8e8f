//! Lays a sheet's cells out in rows, as Excel shows them.

use std::collections::HashSet;
use std::iter::repeat_n;

use super::package::Range;
use super::{Cell, check_cells};
use crate::read::ReadError;

/// One line for each row of the sheet, so that line numbers are the sheet's row numbers.
pub fn to_csv(mut cells: Vec<Cell>, merged: &[Range]) -> Result<String, ReadError> {
    let (last_row, last_column) = (cells.iter().map(|cell| cell.position))
        .fold((0, 0), |(r, c), (row, column)| (row.max(r), column.max(c)));
    check_cells((u64::from(last_row) + 1).saturating_mul(u64::from(last_column) + 1))?;
    put_in_order(&mut cells);
    if !merged.is_empty() {
        // The copies go first, so that they replace any values that merging has covered up.
        cells.splice(..0, merged_copies(&cells, merged, last_column)?);
        put_in_order(&mut cells);
    }

    let (mut csv, mut line) = (String::new(), 0);
    for row in cells.chunk_by(in_one_row) {
        let mut field = 0;
        for &Cell { position: (row, column), ref text, .. } in row {
            csv.extend(repeat_n('\n', (row - line) as usize));
            csv.extend(repeat_n(',', (column - field) as usize));
            if text.contains([',', '"', '\r', '\n']) {
                csv.extend(["\"", &text.replace('"', "\"\"").replace(['\r', '\n'], " "), "\""]);
            } else {
                csv.push_str(text);
            }
            (line, field) = (row, column);
        }
        csv.extend(repeat_n(',', (last_column - field) as usize));
    }
    Ok(csv + "\n")
}

fn put_in_order(cells: &mut Vec<Cell>) {
    cells.sort_by_key(|cell| cell.position);
    cells.dedup_by_key(|cell| cell.position);
}

fn in_one_row(a: &Cell, b: &Cell) -> bool {
    a.position.0 == b.position.0
}

/// The value of each merged range, in the cells that it covers.
///
/// A row with no cell of its own only makes the one above taller, so it stays blank. A row with no
/// number of its own is a title or a heading, so its values are not copied across.
fn merged_copies(
    cells: &[Cell],
    merged: &[Range],
    last_column: u32,
) -> Result<Vec<Cell>, ReadError> {
    let wide = merged.iter().filter(|range| range.last.1 > range.first.1);
    let wide = HashSet::<_>::from_iter(wide.map(|range| range.first));
    let is_own_number = |cell: &Cell| cell.is_number && !wide.contains(&cell.position);
    let rows = Vec::from_iter(
        cells.chunk_by(in_one_row).map(|row| (row[0].position.0, row.iter().any(is_own_number))),
    );
    let mut copies = Vec::new();
    for &Range { first, last } in merged {
        let source = cells.binary_search_by_key(&first, |cell| cell.position).map(|at| &cells[at]);
        let (text, is_number) = source.map_or(("", false), |cell| (&cell.text, cell.is_number));
        let covered = &rows[rows.partition_point(|&(row, _)| row < first.0)..];
        for &(row, is_data) in covered.iter().take_while(|&&(row, _)| row <= last.0) {
            let columns = first.1..=last_column.min(if is_data { last.1 } else { first.1 });
            let copy = |column| Cell { position: (row, column), text: text.to_owned(), is_number };
            copies.extend(columns.map(copy));
            check_cells(copies.len() as u64)?;
        }
    }
    Ok(copies)
}
