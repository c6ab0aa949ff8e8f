//! Text with one variable on each line.

use std::io::Read;

use super::chunks::{Chunk, Chunks};
use super::layout::Layout;
use super::records::Record;
use crate::read::cell::is_missing;
use crate::read::raw::{Lines, RawColumn, check_size};
use crate::read::{ReadError, ReadOptions};

pub fn read(
    chunks: Chunks<impl Read + Send>,
    first: Vec<Chunk>,
    layout: &Layout,
    options: &ReadOptions,
) -> Result<(Vec<RawColumn>, Lines), ReadError> {
    let parse = |chunk: &Chunk| {
        let mut parsed = Vec::new();
        layout.for_each_record(chunk, |record| {
            parsed.push((record.line, column(record, layout, options)))
        })?;
        Ok(parsed)
    };
    let (mut columns, mut lines) = (Vec::new(), Vec::new());
    chunks.parse_all(first, parse, |parsed| {
        for (line, mut column) in parsed.into_iter().flatten() {
            if options.no_header {
                column.name = columns.len().to_string();
            }
            lines.push(line);
            columns.push(column);
        }
        check_size(layout.names.len() as u64, columns.len() as u64)
    })?;
    Ok((columns, Lines::OfColumns(lines)))
}

fn column(record: &Record, layout: &Layout, options: &ReadOptions) -> RawColumn {
    let name = if options.no_header { "" } else { record.cell(0) };
    let cells = (usize::from(!options.no_header)..layout.names.len()).map(|at| record.cell(at));
    let mut column = RawColumn::new(name.to_owned());
    // One word that is not a spelling of "missing" means that every cell's text may be needed.
    let mut verbatim = options.is_text(name);
    let mut has_words = verbatim;
    column.numbers.extend(cells.clone().map(|cell| {
        layout.number(cell, false).unwrap_or_else(|| {
            (has_words, verbatim) = (true, verbatim || !is_missing(cell));
            f64::NAN
        })
    }));
    if has_words {
        for (row, cell) in cells.enumerate() {
            if layout.number(cell, verbatim).is_none() {
                column.numbers[row] = f64::NAN;
                column.push_word(row, cell);
            }
        }
    }
    column
}
