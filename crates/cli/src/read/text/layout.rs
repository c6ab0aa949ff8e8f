//! Works out from the first records where the table starts and how it is written.

use std::collections::HashSet;

use super::chunks::Chunk;
use super::records::{Record, Records};
use crate::read::cell::{Notation, is_missing, resembles_number};
use crate::read::raw::check_size;
use crate::read::{Decimal, ReadError, ReadOptions, Separator};

const SAMPLE_CELLS: usize = 50_000;
/// However wide the file, the sample has a header and a few rows.
const MIN_SAMPLE_ROWS: usize = 4;
const MAX_TITLE_ROWS: usize = 100;

pub struct Layout {
    /// The name of each field; all blank if the file is transposed.
    pub names: Vec<String>,
    /// Whether each field keeps its spelling. The text is gone by the time a column's type is
    /// settled, and a label such as `007` must not have become 7.
    pub verbatim: Vec<bool>,
    pub notation: Notation,
    pub notes: Vec<String>,
    first_data_line: usize,
}

impl Layout {
    pub fn detect(chunks: &[Chunk], options: &ReadOptions) -> Result<Self, ReadError> {
        let sample = sample(chunks, options.header_line.unwrap_or(1))?;
        let titles = if options.header_line.is_some() { 0 } else { count_titles(&sample, options) };
        let (first, below) = sample[titles..].split_first().ok_or(ReadError::Empty)?;
        let has_header = !options.no_header && !options.transpose;
        let body = if has_header { below } else { &sample[titles..] };
        let notation = options.decimal.map_or_else(
            || Notation::detect(body.iter().flat_map(Record::cells)),
            Notation::stated,
        );

        let mut notes = Vec::new();
        if titles > 0 {
            notes.push(format!("skipped the title above line {}", first.line));
        }
        if options.decimal.is_none() && notation.decimal == Decimal::Comma {
            notes.push("read commas as decimal marks".to_owned());
        }
        if has_header && options.header_line.is_none() {
            notes.extend(check_numeric_names(first, notation)?);
        }

        let lacks_corner = !options.no_header && lacks_corner(first, below, chunks[0].separator);
        let extent = sample[titles..].iter().map(Record::extent).max().unwrap_or(0);
        let width = extent.min(first.len() + usize::from(lacks_corner));
        check_size(1, width as u64)?;
        let name = |at: usize| match at.checked_sub(lacks_corner.into()) {
            Some(at) if has_header => first.cell(at).to_owned(),
            Some(at) if !options.transpose => at.to_string(),
            _ => String::new(),
        };
        let names = Vec::from_iter((0..width).map(name));
        let verbatim = (names.iter().enumerate())
            .map(|(at, name)| options.is_text(name) || mostly_words(body, at, notation))
            .collect();
        // In a transposed file, a line with no corner cell can only name the samples.
        let first_data_line = first.line + usize::from(has_header || lacks_corner);
        Ok(Self { names, verbatim, notation, notes, first_data_line })
    }

    /// Calls `visit` on each of a chunk's records that is part of the table's body.
    pub fn for_each_record(
        &self,
        chunk: &Chunk,
        mut visit: impl FnMut(&Record),
    ) -> Result<(), ReadError> {
        let expected = self.names.len();
        let mut records = Records::new(chunk);
        while let Some(record) = records.read()? {
            // In a table of one column, `""` is how a missing value is written.
            if record.line < self.first_data_line || (expected > 1 && record.is_blank()) {
                continue;
            }
            if record.len() < expected || record.extent() > expected {
                return Err(ReadError::Ragged { line: record.line, found: record.len(), expected });
            }
            visit(record);
        }
        Ok(())
    }
}

/// The first records from `first_line` on that are not blank.
fn sample(chunks: &[Chunk], first_line: usize) -> Result<Vec<Record>, ReadError> {
    let (mut sample, mut cells) = (Vec::new(), 0);
    for chunk in chunks {
        let mut records = Records::new(chunk);
        while let Some(record) = records.read()? {
            if record.line >= first_line && !record.is_blank() {
                sample.push(record.clone());
                cells += record.len();
                if cells >= SAMPLE_CELLS.max(MIN_SAMPLE_ROWS * record.len()) {
                    return Ok(sample);
                }
            }
        }
    }
    Ok(sample)
}

/// How many records come before the table: titles, export details, group headings.
fn count_titles(sample: &[Record], options: &ReadOptions) -> usize {
    let top = &sample[..sample.len().min(2 * MAX_TITLE_ROWS)];
    let count =
        |record: &Record, test: fn(&str) -> bool| record.cells().filter(|c| test(c)).count();
    let filled = Vec::from_iter(top.iter().map(|record| count(record, |cell| !cell.is_empty())));
    let mut sorted = filled.clone();
    sorted.sort_unstable();
    let typical = sorted.get(sorted.len() / 2).copied().unwrap_or(0);
    // A header may be one cell short, for the row names, and still be a header.
    let sparse = filled.iter().take_while(|&&n| 2 * n <= typical && n + 1 < typical).count();
    if options.transpose || options.no_header {
        return sparse;
    }
    // Otherwise a header has more words than any line above has cells, and numbers below it.
    let has_number =
        |record: &Record| record.cells().any(|c| !is_missing(c) && resembles_number(c));
    let last_with_number = top.iter().rposition(has_number).unwrap_or(0);
    let (mut header, mut fullest) = (0, 0);
    for (at, record) in top[..last_with_number].iter().enumerate().take(MAX_TITLE_ROWS + 1) {
        if at > 0 && filled[at] > fullest && count(record, |cell| !resembles_number(cell)) > fullest
        {
            header = at;
        }
        fullest = fullest.max(filled[at]);
    }
    header.max(sparse)
}

/// Distinct whole numbers may be names, as pandas writes them. Other numbers are surely data.
fn check_numeric_names(header: &Record, notation: Notation) -> Result<Option<String>, ReadError> {
    let line = header.line;
    if header.cell(0).is_empty() || header.cells().any(|cell| notation.parse(cell).is_none()) {
        return Ok(None);
    }
    if all_differ(header.cells())
        && header.cells().all(|cell| cell.bytes().all(|b| b.is_ascii_digit()))
    {
        Ok(Some(format!(
            "took the numbers on line {line} as names; --no-header reads them as data"
        )))
    } else {
        Err(ReadError::NoHeader { line })
    }
}

/// Whether the header has no cell above the row names, as R's `write.table` leaves it.
fn lacks_corner(header: &Record, body: &[Record], separator: Separator) -> bool {
    // One column of numbers with decimal commas has the same shape.
    let is_digits = |record: &Record| record.cells().all(|cell| cell.parse::<i64>().is_ok());
    let split_at_decimals =
        separator == Separator::Comma && header.len() == 1 && body.iter().all(is_digits);
    !split_at_decimals
        && body.iter().all(|record| record.len() == header.len() + 1)
        && body.iter().any(|record| record.extent() > header.len())
        && all_differ(body.iter().map(|record| record.cell(0)))
}

fn all_differ<'a>(mut cells: impl Iterator<Item = &'a str>) -> bool {
    let mut seen = HashSet::new();
    cells.all(|cell| seen.insert(cell))
}

fn mostly_words(body: &[Record], at: usize, notation: Notation) -> bool {
    let cells = body.iter().map(|record| record.cell(at)).filter(|cell| !is_missing(cell));
    cells.map(|cell| if notation.parse(cell).is_some() { -1 } else { 1 }).sum::<i64>() > 0
}
