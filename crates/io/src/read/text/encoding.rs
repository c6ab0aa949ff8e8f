//! Turns a file's bytes into UTF-8.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr_iter, memmem};

use crate::read::source::Source;
use crate::read::{ReadError, ReadOptions};

/// The text, and a note if its encoding was assumed.
pub fn decode<'a>(
    source: Source<'a>,
    options: &ReadOptions,
) -> Result<(Source<'a>, Option<String>), ReadError> {
    let stated = options.stated_encoding()?;
    let known = Encoding::for_bom(&source.head).map(|(encoding, _)| encoding).or(stated);
    let encoding = known.unwrap_or(if begins_as_utf8(&source) { UTF_8 } else { WINDOWS_1252 });
    let note = (known.is_none() && encoding != UTF_8).then(|| {
        "read the text as windows-1252, as it is not UTF-8; --encoding names another".to_owned()
    });

    // UTF-8 passes through, and is checked a record at a time.
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding((encoding != UTF_8).then_some(encoding)).utf8_passthru(true).strip_bom(true);
    let length = source.length;
    let text = Source::peek(decoder.build(source.into_reader()), length)?;
    // The decoder replaces what it cannot read, which would make different labels one.
    if stated == Some(encoding)
        && encoding != UTF_8
        && let Some(at) = memmem::find(&text.head, "\u{fffd}".as_bytes())
    {
        let line = 1 + memchr_iter(b'\n', &text.head[..at]).count();
        return Err(ReadError::Encoding { line, encoding: encoding.name() });
    }
    Ok((text, note))
}

fn begins_as_utf8(source: &Source) -> bool {
    // The head of a longer file may end inside a character.
    let is_cut = |error: std::str::Utf8Error| error.error_len().is_none() && !source.is_whole();
    str::from_utf8(&source.head).err().is_none_or(is_cut)
}
