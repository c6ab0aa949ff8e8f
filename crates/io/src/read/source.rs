//! A stream of bytes whose beginning can be looked at before it is read.

use std::io::{self, Cursor, Read};

use flate2::read::MultiGzDecoder;

/// How much of a stream is looked at to tell its format and encoding.
const HEAD_BYTES: u64 = 1 << 20;

/// A file's content, unpacked if it was gzipped.
pub struct Source<'a> {
    pub head: Vec<u8>,
    rest: Box<dyn Read + Send + 'a>,
    /// The size of the content, where it is known in advance.
    pub length: Option<u64>,
}

impl<'a> Source<'a> {
    pub fn new(bytes: impl Read + Send + 'a, length: Option<u64>) -> io::Result<Self> {
        let source = Self::peek(bytes, length)?;
        if source.head.starts_with(b"\x1f\x8b") {
            return Self::peek(MultiGzDecoder::new(source.into_reader()), None);
        }
        Ok(source)
    }

    pub fn peek(mut bytes: impl Read + Send + 'a, length: Option<u64>) -> io::Result<Self> {
        let mut head = Vec::new();
        bytes.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        // A terminal would wait for a second end of input.
        let ended = (head.len() as u64) < HEAD_BYTES;
        let rest: Box<dyn Read + Send> =
            if ended { Box::new(io::empty()) } else { Box::new(bytes) };
        Ok(Self { head, rest, length })
    }

    /// Whether the head is all that there is.
    pub fn is_whole(&self) -> bool {
        (self.head.len() as u64) < HEAD_BYTES
    }

    pub fn into_reader(self) -> impl Read + Send + 'a {
        Cursor::new(self.head).chain(self.rest)
    }
}
