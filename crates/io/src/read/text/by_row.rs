//! Text with one observation on each line.

use std::io::Read;
use std::ops::Range;

use rayon::prelude::*;

use super::chunks::{Chunk, Chunks};
use super::layout::Layout;
use crate::read::ReadError;
use crate::read::raw::{Lines, RawColumn, check_size};

/// Few enough that the ends of a task's columns stay in cache from one row to the next.
const MAX_TASK_COLUMNS: usize = 64;

pub fn read(
    chunks: Chunks<impl Read + Send>,
    first: Vec<Chunk>,
    layout: &Layout,
    length: Option<u64>,
) -> Result<(Vec<RawColumn>, Lines), ReadError> {
    let mut columns = Vec::from_iter(layout.names.iter().cloned().map(RawColumn::new));
    let (mut lines, mut bytes_read, mut capacity) = (Vec::new(), 0, 0);
    let mut rows = 0;
    let gather = |blocks: Vec<Block>| {
        for block in &blocks {
            rows = block.last_written_row.map_or(rows, |last| lines.len() + last + 1);
            lines.extend(&block.lines);
            bytes_read += block.bytes;
        }
        check_size(lines.len() as u64, columns.len() as u64)?;
        if lines.len() > capacity {
            capacity = expected_rows(lines.len(), bytes_read, length);
        }
        append(&mut columns, &blocks, capacity)
    };
    chunks.parse_all(first, |chunk| Block::parse(chunk, layout), gather)?;
    // Empty lines are rows only if more of the table follows them.
    columns.iter_mut().for_each(|column| column.numbers.truncate(rows));
    Ok((columns, Lines::OfRows(lines)))
}

/// How many rows to make room for. Left to double, the columns could waste a whole matrix.
fn expected_rows(rows: usize, bytes_read: usize, length: Option<u64>) -> usize {
    let growth = match length.map(|length| length as f64 / bytes_read as f64) {
        Some(ratio) if ratio >= 1.0 => 1.05 * ratio,
        _ => 1.25,
    };
    (rows as f64 * growth) as usize
}

/// Moves rows into columns. Each task takes neighbouring columns, which share cache lines.
fn append(columns: &mut [RawColumn], blocks: &[Block], capacity: usize) -> Result<(), ReadError> {
    let width = columns.len();
    let share = width.div_ceil(2 * rayon::current_num_threads()).min(MAX_TASK_COLUMNS);
    columns.par_chunks_mut(share).enumerate().try_for_each(|(task, columns)| {
        let mine = task * share..task * share + columns.len();
        for block in blocks {
            let first_row = columns[0].numbers.len();
            let words_before = |column| block.words.partition_point(|word| word.column < column);
            for word in &block.words[words_before(mine.start)..words_before(mine.end)] {
                let text = &block.text[word.span.clone()];
                columns[word.column - mine.start].push_word(first_row + word.row, text);
            }
            for (at, column) in mine.clone().zip(columns.iter_mut()) {
                column.reserve(capacity)?;
                column.numbers.extend(block.numbers.chunks_exact(width).map(|row| row[at]));
            }
        }
        Ok(())
    })
}

/// The rows of one chunk.
#[derive(Default)]
struct Block {
    bytes: usize,
    lines: Vec<usize>,
    /// The last row that is not an empty line.
    last_written_row: Option<usize>,
    /// Row after row, with NaN in the place of each word.
    numbers: Vec<f64>,
    /// Ordered by column, then row.
    words: Vec<Word>,
    text: String,
}

struct Word {
    row: usize,
    column: usize,
    /// Its place in the block's text.
    span: Range<usize>,
}

impl Block {
    fn parse(chunk: &Chunk, layout: &Layout) -> Result<Self, ReadError> {
        let mut block = Self { bytes: chunk.bytes.len(), ..Self::default() };
        layout.for_each_record(chunk, |record| {
            for (column, &verbatim) in layout.verbatim.iter().enumerate() {
                let cell = record.cell(column);
                let number = layout.number(cell, verbatim);
                block.numbers.push(number.unwrap_or(f64::NAN));
                if number.is_none() {
                    let span = block.text.len()..block.text.len() + cell.len();
                    block.text.push_str(cell);
                    block.words.push(Word { row: block.lines.len(), column, span });
                }
            }
            if !record.is_empty_line {
                block.last_written_row = Some(block.lines.len());
            }
            block.lines.push(record.line);
        })?;
        block.words.sort_by_key(|word| word.column);
        Ok(block)
    }
}
