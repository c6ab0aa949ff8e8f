//! Delimited text. The file streams through in chunks, which are parsed in parallel.

mod by_column;
mod by_row;
mod chunks;
mod decimal;
mod encoding;
mod header;
mod layout;
mod quotes;
mod records;
mod separator;

use std::io::{BufRead, BufReader, Read};

use self::chunks::Chunks;
pub use self::chunks::Dialect;
use self::layout::Layout;
use super::raw::RawTable;
use super::source::Source;
use super::{ReadError, ReadOptions};

/// How a series matrix from the Gene Expression Omnibus begins, whole or with its top cut off.
const GEO_STARTS: [&str; 3] = ["!Series_", "!Sample_", GEO_BEGIN];
const GEO_BEGIN: &str = "!series_matrix_table_begin";
const GEO_END: &str = "!series_matrix_table_end";

pub fn read(source: Source, options: &ReadOptions) -> Result<RawTable, ReadError> {
    let (text, encoding_note) = encoding::decode(source, options)?;
    let (text, first_line) = skip_geo_metadata(text, options)?;
    let sample = separator::first_lines(&text.head);
    if sample.contains(&0) {
        return Err(ReadError::UnknownFormat);
    }
    let separator = options.separator.unwrap_or_else(|| separator::detect(sample));
    let (dialect, length) = (Dialect { separator, quote: options.quote }, text.length);
    let mut table = parse(text.into_reader(), dialect, first_line, length, options)?;
    if first_line > 1 {
        let hint = if options.transpose { "" } else { "; --transpose makes each probe a column" };
        table.notes.push(format!("skipped the GEO metadata above line {first_line}{hint}"));
    }
    table.notes.extend(encoding_note);
    Ok(table)
}

/// The text from its table on, and that line's number. The metadata are never parsed, as their
/// quotes need not pair.
fn skip_geo_metadata<'a>(
    text: Source<'a>,
    options: &ReadOptions,
) -> Result<(Source<'a>, usize), ReadError> {
    if !GEO_STARTS.iter().any(|start| text.head.starts_with(start.as_bytes())) {
        return Ok((text, 1));
    }
    let length = text.length;
    let (mut rest, mut line) = (BufReader::new(text.into_reader()), 1);
    while options.header_line != Some(line)
        && rest.fill_buf()?.first().is_some_and(|byte| b"!\t\r\n".contains(byte))
    {
        let mut skipped = Vec::new();
        rest.read_until(b'\n', &mut skipped)?;
        line += 1;
        if skipped.starts_with(GEO_BEGIN.as_bytes()) {
            break;
        }
    }
    Ok((Source::peek(rest, length)?, line))
}

/// Parses UTF-8 text of about `length` bytes.
pub fn parse(
    text: impl Read + Send,
    dialect: Dialect,
    first_line: usize,
    length: Option<u64>,
    options: &ReadOptions,
) -> Result<RawTable, ReadError> {
    let mut chunks = Chunks::new(text, dialect, first_line);
    let first = chunks.batch()?;
    let layout = Layout::detect(&first, options)?;
    let (columns, lines) = if options.transpose {
        by_column::read(chunks, first, &layout, options)?
    } else {
        by_row::read(chunks, first, &layout, length)?
    };
    let Layout { notation, doubts, notes, .. } = layout;
    Ok(RawTable { columns, lines, notation, doubts, notes })
}
