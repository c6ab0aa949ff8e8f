//! Splits a chunk into records, and those into cells.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};
use memchr::memchr_iter;

use super::chunks::Chunk;
use crate::read::{ReadError, Separator};

/// The cells of one line, or of several if a quoted cell spans them.
#[derive(Clone, Default)]
pub struct Record {
    pub line: usize,
    /// How many line breaks its cells hold.
    pub line_breaks: usize,
    /// Whether it has nothing but spaces: not even a separator or a pair of quotes.
    pub is_empty_line: bool,
    /// The cells, end to end.
    text: String,
    ends: Vec<usize>,
}

impl Record {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn next_line(&self) -> usize {
        self.line + self.line_breaks + 1
    }

    /// One cell; blank past the end of the record.
    #[inline]
    pub fn padded_cell(&self, at: usize) -> &str {
        let Some(&end) = self.ends.get(at) else { return "" };
        let start = if at == 0 { 0 } else { self.ends[at - 1] };
        self.text.get(start..end).unwrap_or("\u{fffd}")
    }

    /// One cell without its padding.
    #[inline]
    pub fn cell(&self, at: usize) -> &str {
        let cell = self.padded_cell(at);
        let is_bare = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
        if is_bare(cell.as_bytes().first()) && is_bare(cell.as_bytes().last()) {
            return cell;
        }
        // The parser takes quotes that follow a space for text.
        let cell = cell.trim();
        cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> + Clone {
        (0..self.len()).map(|at| self.cell(at))
    }

    pub fn is_blank(&self) -> bool {
        self.cells().all(str::is_empty)
    }

    /// The number of cells up to the last that is not blank.
    pub fn extent(&self) -> usize {
        (0..self.len()).rposition(|at| !self.cell(at).is_empty()).map_or(0, |last| last + 1)
    }
}

/// Reads records into one reused buffer.
pub struct Records<'a> {
    chunk: &'a Chunk,
    rest: &'a [u8],
    line: usize,
    /// The first line that no record has covered, if empty lines count as records.
    uncovered: Option<usize>,
    parser: Reader,
    unquoted: Vec<u8>,
    record: Record,
}

impl<'a> Records<'a> {
    pub fn new(chunk: &'a Chunk, keeps_empty_lines: bool) -> Self {
        let (separator, quoting) = (chunk.dialect.separator as u8, chunk.dialect.has_quotes());
        Self {
            chunk,
            rest: &chunk.bytes,
            line: chunk.first_line,
            uncovered: keeps_empty_lines.then_some(chunk.first_line),
            parser: ReaderBuilder::new().delimiter(separator).quoting(quoting).build(),
            unquoted: vec![0; chunk.bytes.len() + 1],
            record: Record::default(),
        }
    }

    pub fn read(&mut self) -> Result<Option<&Record>, ReadError> {
        self.advance(self.rest.iter().take_while(|byte| b"\r\n".contains(byte)).count());
        if let Some(line) = self.uncovered.filter(|&line| line < self.line) {
            self.record = Record { line, is_empty_line: true, ..Record::default() };
            self.uncovered = Some(line + 1);
            return Ok(Some(&self.record));
        }
        let (line, unread) = (self.line, self.rest);
        let (mut written, mut fields) = (0, 0);
        loop {
            let (output, ends) = (&mut self.unquoted[written..], &mut self.record.ends[fields..]);
            let (outcome, read, more, ended) = self.parser.read_record(self.rest, output, ends);
            self.advance(read);
            (written, fields) = (written + more, fields + ended);
            match outcome {
                ReadRecordResult::Record => break,
                ReadRecordResult::End => return Ok(None),
                ReadRecordResult::OutputEndsFull => self.record.ends.resize(2 * fields + 1, 0),
                // The output has room for the whole chunk, and empty input ends the last record.
                ReadRecordResult::OutputFull | ReadRecordResult::InputEmpty => {}
            }
        }
        let text = str::from_utf8(&self.unquoted[..written])
            .map_err(|_| ReadError::Encoding { line, encoding: "UTF-8" })?;
        let record = &mut self.record;
        let written_as = &unread[..unread.len() - self.rest.len()];
        let line_end = usize::from(written_as.last() == Some(&self.chunk.newline));
        (record.line, record.line_breaks) = (line, self.line - line - line_end);
        record.is_empty_line = written_as.iter().all(|byte| b" \r\n".contains(byte));
        self.uncovered = self.uncovered.map(|_| record.next_line());
        text.clone_into(&mut record.text);
        record.ends.truncate(fields);
        if self.chunk.dialect.separator == Separator::Space {
            // Columns aligned with spaces: a run of them is one separator.
            record.ends.dedup();
            record.ends.retain(|&end| end > 0 || written == 0);
        }
        Ok(Some(record))
    }

    fn advance(&mut self, count: usize) {
        let (passed, rest) = self.rest.split_at(count);
        self.line += memchr_iter(self.chunk.newline, passed).count();
        self.rest = rest;
    }
}
