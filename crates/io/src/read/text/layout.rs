//! Works out from the first records where the table starts and how it is written.

use super::chunks::Chunk;
use super::decimal::{self, Sampled};
use super::records::{Record, Records};
use super::{GEO_END, header, quotes};
use crate::read::cell::{Notation, is_missing};
use crate::read::raw::{Doubts, check_size};
use crate::read::{Decimal, ReadError, ReadOptions};

const SAMPLE_CELLS: usize = 50_000;
/// However wide the file, the sample has a header, the headings below it and a few rows.
const MIN_SAMPLE_ROWS: usize = 6;

pub struct Layout {
    /// The name of each field; all blank if the file is transposed.
    pub names: Vec<String>,
    /// Whether each field keeps its spelling. The text is gone by the time a column's type is
    /// settled, and a label such as `007` must not have become 7.
    pub verbatim: Vec<bool>,
    pub notation: Notation,
    pub doubts: Doubts,
    pub notes: Vec<String>,
    first_data_line: usize,
    keeps_blank_rows: bool,
    /// Whether spellings of "missing" are kept as text, because some of them are labels.
    keeps_missing: bool,
}

impl Layout {
    pub fn detect(chunks: &[Chunk], options: &ReadOptions) -> Result<Self, ReadError> {
        let has_header = !options.no_header && !options.transpose;
        let stated_start = options.header_line.or(options.data_line.filter(|_| !has_header));
        let sample = sample(chunks, stated_start.unwrap_or(1))?;
        let header::Start { at, commented } = header::find_start(&sample, options);
        let (first, below) = sample[at..].split_first().ok_or(ReadError::Empty)?;
        let separator = chunks[0].dialect.separator;

        let mut notes = Vec::new();
        if at > 0 {
            notes.push(format!("skipped the title above line {}", first.line));
        }
        if commented.is_some() {
            notes.push(format!("took the names from the comment on line {}", first.line));
        }
        let data_line = options.data_line.or_else(|| {
            let line = header::qualtrics_data_line(below).filter(|_| has_header)?;
            notes.push(format!("skipped Qualtrics' headings between the names and line {line}"));
            Some(line)
        });
        let below = from_line(below, data_line.unwrap_or(0));
        let lacks_corner = !options.no_header
            && commented.is_none()
            && header::lacks_corner(first, below, separator);
        // In a transposed file, a line with no corner cell can only name the samples.
        let first_data_line =
            if has_header || lacks_corner { first.next_line() } else { first.line };
        let first_data_line = first_data_line.max(data_line.unwrap_or(0));
        let body = from_line(&sample, first_data_line);

        let extent = below.iter().chain([first]).map(Record::extent).max().unwrap_or(0);
        let width = extent.min(first.len() + usize::from(lacks_corner));
        check_size(1, width as u64)?;
        let name = |at: usize| match at.checked_sub(lacks_corner.into()) {
            Some(at) if has_header => first.cell(at).to_owned(),
            Some(at) if !options.transpose => at.to_string(),
            _ => String::new(),
        };
        let names = commented.unwrap_or_else(|| (0..width).map(name).collect());

        let (notation, lists) = match options.decimal {
            Some(decimal) => (Notation::stated(decimal), Default::default()),
            None => decimal::detect(columns_that_vote(body, &names, options), separator),
        };
        if options.decimal.is_none() && notation.decimal == Decimal::Comma {
            notes.push("read commas as decimal marks".to_owned());
        }
        if has_header && options.header_line.is_none() {
            notes.extend(header::check_numeric_names(first, notation)?);
        }
        let verbatim = (names.iter().enumerate())
            .map(|(at, name)| options.is_text(name) || mostly_words(body, at, notation))
            .collect();
        let data_line = header::first_line_of_numbers(body).filter(|_| !options.transpose);
        Ok(Self {
            names,
            verbatim,
            notation,
            doubts: Doubts { lists, data_line },
            notes,
            first_data_line,
            keeps_blank_rows: options.keep_blank_rows && !options.transpose,
            keeps_missing: options.not_na.iter().any(|real| is_missing(&real.value)),
        })
    }

    /// The number in a cell, NaN if it is missing, or `None` if its text must be kept.
    #[inline]
    pub fn number(&self, cell: &str, verbatim: bool) -> Option<f64> {
        let number = if verbatim { None } else { self.notation.parse(cell) };
        if number.is_none_or(f64::is_nan) && is_missing(cell) {
            return (!self.keeps_missing).then_some(f64::NAN);
        }
        number
    }

    /// Calls `visit` on each of a chunk's records that is part of the table's body.
    pub fn for_each_record(
        &self,
        chunk: &Chunk,
        mut visit: impl FnMut(&Record),
    ) -> Result<(), ReadError> {
        let expected = self.names.len();
        let mut records = Records::new(chunk, self.keeps_blank_rows);
        while let Some(record) = records.read()? {
            let is_body = record.line >= self.first_data_line;
            let is_ragged = || record.len() < expected || record.extent() > expected;
            if record.line_breaks > 0 && chunk.dialect.quote.is_none() {
                let is_stray = match is_ragged() {
                    true => is_body,
                    false => quotes::swallows_rows(record, chunk.dialect.separator, self.notation),
                };
                if is_stray {
                    let (line, last) = (record.line, record.next_line() - 1);
                    return Err(ReadError::StrayQuote { line, last });
                }
            }
            if !is_body || record.cell(0) == GEO_END {
                continue;
            }
            if record.is_blank() {
                // In a table of one column, `""` is how a missing value is written.
                if self.keeps_blank_rows || (expected == 1 && !record.is_empty_line) {
                    visit(record);
                }
            } else if is_ragged() {
                return Err(ReadError::Ragged { line: record.line, found: record.len(), expected });
            } else {
                visit(record);
            }
        }
        Ok(())
    }
}

/// The first records from `first_line` on that are not blank.
fn sample(chunks: &[Chunk], first_line: usize) -> Result<Vec<Record>, ReadError> {
    let (mut sample, mut cells) = (Vec::new(), 0);
    for chunk in chunks {
        let mut records = Records::new(chunk, false);
        while let Some(record) = records.read()? {
            if record.line >= first_line && !record.is_blank() && record.cell(0) != GEO_END {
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

fn from_line(records: &[Record], line: usize) -> &[Record] {
    &records[records.partition_point(|record| record.line < line)..]
}

/// The columns that have a say in the decimal mark; none if there is no comma to explain.
fn columns_that_vote<'a>(
    body: &'a [Record],
    names: &[String],
    options: &ReadOptions,
) -> Vec<Sampled<'a>> {
    if !body.iter().flat_map(Record::cells).any(|cell| cell.contains(',')) {
        return Vec::new();
    }
    if options.transpose {
        let along = |(column, record): (usize, &'a Record)| {
            let values = record.cells().skip(usize::from(!options.no_header));
            Sampled { column, cells: values.map(|cell| (record.line, cell)).collect() }
        };
        let records = body.iter().enumerate();
        records.filter(|(_, record)| !options.is_text(record.cell(0))).map(along).collect()
    } else {
        let down = |column| Sampled {
            column,
            cells: body.iter().map(|record| (record.line, record.cell(column))).collect(),
        };
        (0..names.len()).filter(|&at| !options.is_text(&names[at])).map(down).collect()
    }
}

fn mostly_words(body: &[Record], at: usize, notation: Notation) -> bool {
    let cells = body.iter().map(|record| record.cell(at)).filter(|cell| !is_missing(cell));
    cells.map(|cell| if notation.parse(cell).is_some() { -1 } else { 1 }).sum::<i64>() > 0
}
