//! Cuts a stream of text between records, so that the pieces can be parsed independently.

use std::io::Read;
use std::mem;

use memchr::{memchr, memchr_iter, memrchr};
use rayon::prelude::*;

use crate::read::raw::check_limit;
use crate::read::{Quote, ReadError, Separator};

/// Small enough that a chunk and its numbers stay in cache.
const CHUNK_BYTES: usize = 256 << 10;
const BATCH_BYTES: usize = 16 << 20;
const MAX_LINE_BYTES: u64 = 500_000_000;

/// How fields are marked off.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: Separator,
    /// As stated, if it was.
    pub quote: Option<Quote>,
}

impl Dialect {
    pub fn has_quotes(self) -> bool {
        self.quote != Some(Quote::None)
    }
}

/// Some whole records.
pub struct Chunk {
    pub bytes: Vec<u8>,
    pub first_line: usize,
    pub dialect: Dialect,
    /// The byte by which lines are counted.
    pub newline: u8,
}

pub struct Chunks<R> {
    text: R,
    dialect: Dialect,
    /// The start of a record that the last chunk did not finish.
    carried: Vec<u8>,
    line: usize,
    ended: bool,
}

impl<R: Read + Send> Chunks<R> {
    pub fn new(text: R, dialect: Dialect, first_line: usize) -> Self {
        Self { text, dialect, carried: Vec::new(), line: first_line, ended: false }
    }

    /// The next chunks to be parsed side by side; none at the end of the text.
    pub fn batch(&mut self) -> Result<Vec<Chunk>, ReadError> {
        let (mut batch, mut size) = (Vec::new(), 0);
        while !self.ended && size < BATCH_BYTES {
            let chunk = self.chunk()?;
            size += chunk.bytes.len();
            batch.push(chunk);
        }
        Ok(batch)
    }

    /// Parses `batch` and all later chunks in parallel, and gives `gather` the results in order.
    pub fn parse_all<T: Send>(
        mut self,
        mut batch: Vec<Chunk>,
        parse: impl Fn(&Chunk) -> Result<T, ReadError> + Sync,
        mut gather: impl FnMut(Vec<T>) -> Result<(), ReadError> + Send,
    ) -> Result<(), ReadError> {
        while !batch.is_empty() {
            let (next, gathered) = rayon::join(
                || self.batch(),
                || {
                    // Collected whole, so that the earliest error wins at any thread count.
                    let parsed: Vec<_> = batch.into_par_iter().map(|chunk| parse(&chunk)).collect();
                    gather(parsed.into_iter().collect::<Result<_, _>>()?)
                },
            );
            gathered?;
            batch = next?;
        }
        Ok(())
    }

    fn chunk(&mut self) -> Result<Chunk, ReadError> {
        let mut bytes = mem::take(&mut self.carried);
        loop {
            // Doubling keeps the rescanning of a very long line linear.
            let wanted = bytes.len().max(CHUNK_BYTES);
            bytes.reserve_exact(wanted);
            self.ended = self.text.by_ref().take(wanted as u64).read_to_end(&mut bytes)? < wanted;

            let newline = if memchr(b'\n', &bytes).is_some() { b'\n' } else { b'\r' };
            let lines_in = |bytes: &[u8]| memchr_iter(newline, bytes).count();
            let scan = Scan::new(&bytes, self.dialect, newline);
            let end = match scan.open_quote {
                Some(at) if self.ended => {
                    return Err(ReadError::UnclosedQuote {
                        line: self.line + lines_in(&bytes[..at]),
                    });
                }
                _ if self.ended => Some(bytes.len()),
                // A last CR may be half of a CRLF, which must not count as two lines.
                _ => scan.last_record_end.filter(|&end| newline == b'\n' || end < bytes.len()),
            };
            if let Some(end) = end {
                self.carried = bytes.split_off(end);
                let first_line = self.line;
                self.line += lines_in(&bytes);
                return Ok(Chunk { bytes, first_line, dialect: self.dialect, newline });
            }
            check_limit(bytes.len() as u64, MAX_LINE_BYTES, "bytes in one line or quoted field")?;
        }
    }
}

/// Where records end in text that begins with one, found by visiting only the quotes.
struct Scan {
    last_record_end: Option<usize>,
    open_quote: Option<usize>,
}

impl Scan {
    fn new(bytes: &[u8], dialect: Dialect, newline: u8) -> Self {
        let separator = dialect.separator as u8;
        let line_end = |from, to| memrchr(newline, &bytes[from..to]).map(|at| from + at + 1);
        let (mut last_record_end, mut open_quote, mut unquoted_from) = (None, None, 0);
        for at in memchr_iter(b'"', bytes).take_while(|_| dialect.has_quotes()) {
            if open_quote.take().is_some() {
                unquoted_from = at + 1;
            // A quote opens a field, or reopens it if doubled. Elsewhere, as in 5'10", it is text.
            } else if at == unquoted_from || [separator, b'\n', b'\r'].contains(&bytes[at - 1]) {
                last_record_end = line_end(unquoted_from, at).or(last_record_end);
                open_quote = Some(at);
            }
        }
        if open_quote.is_none() {
            last_record_end = line_end(unquoted_from, bytes.len()).or(last_record_end);
        }
        Self { last_record_end, open_quote }
    }
}
