//! Delimited text. The file streams through in chunks, which are parsed in parallel.

mod by_column;
mod by_row;
mod chunks;
mod layout;
mod records;

use std::io::Read;

use clap::ValueEnum;
use csv_nose::Sniffer;
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use self::chunks::Chunks;
use self::layout::Layout;
use super::raw::RawTable;
use super::source::Source;
use super::{ReadError, ReadOptions, Separator};

/// The sniffer parses its sample in some thirty dialects, so the sample is kept small.
const SNIFFED_BYTES: usize = 16 << 10;

pub fn read(source: Source, options: &ReadOptions) -> Result<RawTable, ReadError> {
    // The head may end inside a character, which would not pass for UTF-8.
    let whole = source.head.iter().rposition(u8::is_ascii).map_or(0, |last| last + 1);
    let encoding =
        Encoding::for_label(csv_nose::detect_encoding(&source.head[..whole]).name.as_bytes())
            .filter(|&encoding| encoding != UTF_8);
    let length = source.length;
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(encoding).utf8_passthru(true).strip_bom(true);
    let text = Source::peek(decoder.build(source.into_reader()), length)?;

    let sample = first_lines(&text.head);
    if sample.contains(&0) {
        return Err(ReadError::UnknownFormat);
    }
    let separator = options.separator.or_else(|| sniff(sample)).unwrap_or(Separator::Space);
    let mut table = parse(text.into_reader(), separator, length, options)?;
    table.notes.extend(encoding.map(|encoding| format!("read the text as {}", encoding.name())));
    Ok(table)
}

/// Whole lines only, because a cut one would count against the right separator.
fn first_lines(head: &[u8]) -> &[u8] {
    let mut ends = memchr::memchr2_iter(b'\n', b'\r', head);
    &head[..ends.find(|&end| end >= SNIFFED_BYTES).unwrap_or(head.len())]
}

/// `None` if the sniffer sees a single field, as it does where only spaces separate.
fn sniff(sample: &[u8]) -> Option<Separator> {
    let lines = || sample.split_inclusive(|byte| b"\r\n".contains(byte));
    let last = lines().map(<[u8]>::trim_ascii).rfind(|line| !line.is_empty())?;
    // Decimal commas split rows as evenly as a separator does, so the sniffer cannot rule them out.
    let has_decimal_comma = |&separator: &Separator| {
        let mut fields = last.split(|&byte| byte == separator as u8);
        last.contains(&(separator as u8)) && fields.any(is_number_with_comma)
    };
    [Separator::Semicolon, Separator::Tab].into_iter().find(has_decimal_comma).or_else(|| {
        // In a wide file a title would be most of the few lines that the sample holds.
        let title: usize =
            lines().map(<[u8]>::len).take_while(|length| 20 * length < last.len()).sum();
        let sniffed = Sniffer::new().sniff_bytes(&sample[title..]).ok()?;
        let delimiter = (sniffed.num_fields > 1).then_some(sniffed.dialect.delimiter)?;
        Separator::value_variants().iter().copied().find(|&known| known as u8 == delimiter)
    })
}

fn is_number_with_comma(field: &[u8]) -> bool {
    let text = String::from_utf8_lossy(field);
    text.contains(',') && text.replacen(',', ".", 1).parse::<f64>().is_ok()
}

/// Parses UTF-8 text of about `length` bytes.
pub fn parse(
    text: impl Read + Send,
    separator: Separator,
    length: Option<u64>,
    options: &ReadOptions,
) -> Result<RawTable, ReadError> {
    let mut chunks = Chunks::new(text, separator);
    let first = chunks.batch()?;
    let layout = Layout::detect(&first, options)?;
    let (columns, lines) = if options.transpose {
        by_column::read(chunks, first, &layout, options)?
    } else {
        by_row::read(chunks, first, &layout, length)?
    };
    Ok(RawTable { columns, lines, notation: layout.notation, notes: layout.notes })
}
