//! Splits a chunk into records, and those into cells.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};
use memchr::memchr_iter;

use super::chunks::Chunk;
use crate::read::{ReadError, Separator};

/// The cells of one line, or of several if a quoted cell spans them.
#[derive(Clone, Default)]
pub struct Record {
    pub line: usize,
    /// The cells, end to end.
    text: String,
    ends: Vec<usize>,
}

impl Record {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// One cell without its padding; blank past the end of the record.
    #[inline]
    pub fn cell(&self, at: usize) -> &str {
        let Some(&end) = self.ends.get(at) else { return "" };
        let start = if at == 0 { 0 } else { self.ends[at - 1] };
        let cell = self.text.get(start..end).unwrap_or("\u{fffd}");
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
    parser: Reader,
    unquoted: Vec<u8>,
    record: Record,
}

impl<'a> Records<'a> {
    pub fn new(chunk: &'a Chunk) -> Self {
        Self {
            chunk,
            rest: &chunk.bytes,
            line: chunk.first_line,
            parser: ReaderBuilder::new().delimiter(chunk.separator as u8).build(),
            unquoted: vec![0; chunk.bytes.len() + 1],
            record: Record::default(),
        }
    }

    pub fn read(&mut self) -> Result<Option<&Record>, ReadError> {
        self.advance(self.rest.iter().take_while(|byte| b"\r\n".contains(byte)).count());
        let line = self.line;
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
        let text =
            str::from_utf8(&self.unquoted[..written]).map_err(|_| ReadError::Encoding { line })?;
        let record = &mut self.record;
        record.line = line;
        text.clone_into(&mut record.text);
        record.ends.truncate(fields);
        if self.chunk.separator == Separator::Space {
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
