//! Finds the column names among the first records.

use std::collections::HashSet;

use super::records::Record;
use crate::read::cell::{Notation, is_missing, resembles_number};
use crate::read::{ReadError, ReadOptions, Separator};

const MAX_TITLE_ROWS: usize = 100;
/// The most rows of questions, units and the like that are looked for below the names.
const MAX_SUBHEADINGS: usize = 4;

/// The record at which the table starts.
pub struct Start {
    pub at: usize,
    /// Its names, if they are written as a comment.
    pub commented: Option<Vec<String>>,
}

pub fn find_start(sample: &[Record], options: &ReadOptions) -> Start {
    let comments = sample.iter().take_while(|record| record.cell(0).starts_with('#')).count();
    let last = comments.saturating_sub(1);
    if comments > 0
        && !options.no_header
        && !options.transpose
        && let Some(names) = commented_names(&sample[last], &sample[comments..])
    {
        return Start { at: last, commented: Some(names) };
    }
    if options.header_line.is_some() {
        return Start { at: 0, commented: None };
    }
    // A name may begin with the sign too, as in `#id`, but then its line is as wide as the table.
    let is_remark = |next: &Record| {
        !(next.extent()..=next.len()).contains(&sample[last].len()) || !has_number(next)
    };
    let remarks = if sample.get(comments).is_some_and(is_remark) { comments } else { 0 };
    let remarks = if sample[remarks..].iter().any(has_number) { remarks } else { 0 };
    Start { at: remarks + count_titles(&sample[remarks..], options), commented: None }
}

/// The names in `# y a b` above rows of data, as NumPy's `savetxt` writes them. It does not put
/// the data's separator between them.
fn commented_names(comment: &Record, below: &[Record]) -> Option<Vec<String>> {
    let row = below.first()?;
    let next = below.get(1).unwrap_or(row);
    let is_data =
        has_number(row) && row.cells().map(resembles_number).eq(next.cells().map(resembles_number));
    let line = Vec::from_iter(comment.cells()).join("\t");
    let names = line.strip_prefix('#')?;
    // The sign is itself a name, or part of one, in `#,age`, `#id,age` and `# of visits,age`.
    let is_name =
        comment.len() == row.len() && (!names.starts_with(' ') || names.starts_with(" of "));
    if !is_data || is_name {
        return None;
    }
    let split = |marks: &[char]| {
        let names = names.split(marks).map(|name| name.trim_matches([' ', '\t']));
        Vec::from_iter(names.filter(|name| !name.is_empty()).map(str::to_owned))
    };
    let ways = [split(&[',', ';']), split(&['\t']), split(&[' ', '\t'])];
    ways.into_iter().find(|names| names.len() == row.len())
}

fn has_number(record: &Record) -> bool {
    record.cells().any(|cell| !is_missing(cell) && resembles_number(cell))
}

/// The line below the headings that Qualtrics puts under the names, which end with its own ids.
pub fn qualtrics_data_line(below: &[Record]) -> Option<usize> {
    let is_ids = |record: &&Record| record.cells().any(|cell| cell.starts_with("{\"ImportId\":"));
    below.iter().take(MAX_SUBHEADINGS).find(is_ids).map(Record::next_line)
}

/// The line of the first numbers, if the few rows above it may be further headings.
pub fn first_line_of_numbers(body: &[Record]) -> Option<usize> {
    body.iter()
        .take(MAX_SUBHEADINGS + 1)
        .find(|record| has_number(record))
        .map(|record| record.line)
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
pub fn check_numeric_names(
    header: &Record,
    notation: Notation,
) -> Result<Option<String>, ReadError> {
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
pub fn lacks_corner(header: &Record, body: &[Record], separator: Separator) -> bool {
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
