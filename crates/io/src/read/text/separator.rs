//! Tells from the first lines what separates the fields.

use csv_nose::Sniffer;
use strum::VariantArray;

use crate::read::Separator;

/// The sniffer parses its sample in some thirty dialects, so the sample is kept small.
const SNIFFED_BYTES: usize = 16 << 10;

/// Whole lines only, because a cut one would count against the right separator.
pub fn first_lines(head: &[u8]) -> &[u8] {
    let mut ends = memchr::memchr2_iter(b'\n', b'\r', head);
    &head[..ends.find(|&end| end >= SNIFFED_BYTES).unwrap_or(head.len())]
}

pub fn detect(sample: &[u8]) -> Separator {
    let comments = lines(sample).take_while(|line| line.starts_with(b"# ") || *line == b"\n");
    let table = &sample[comments.map(<[u8]>::len).sum()..];
    let table = if table.trim_ascii().is_empty() { sample } else { table };
    // The sniffer sees a single field where only spaces separate.
    sniff(table).unwrap_or(Separator::Space)
}

fn lines(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split_inclusive(|byte| b"\r\n".contains(byte))
}

fn sniff(sample: &[u8]) -> Option<Separator> {
    let last = lines(sample).map(<[u8]>::trim_ascii).rfind(|line| !line.is_empty())?;
    // Decimal commas split rows as evenly as a separator does, so the sniffer cannot rule them out.
    let has_decimal_comma = |&separator: &Separator| {
        let is_split = |line: &&[u8]| line.contains(&(separator as u8));
        let split_bytes: usize = lines(sample).filter(is_split).map(<[u8]>::len).sum();
        let mut fields = last.split(|&byte| byte == separator as u8);
        is_split(&last) && 2 * split_bytes > sample.len() && fields.any(is_number_with_comma)
    };
    [Separator::Semicolon, Separator::Tab].into_iter().find(has_decimal_comma).or_else(|| {
        // In a wide file a title would be most of the few lines that the sample holds.
        let title: usize =
            lines(sample).map(<[u8]>::len).take_while(|length| 20 * length < last.len()).sum();
        let sniffed = Sniffer::new().sniff_bytes(&sample[title..]).ok()?;
        let delimiter = (sniffed.num_fields > 1).then_some(sniffed.dialect.delimiter)?;
        Separator::VARIANTS.iter().copied().find(|&known| known as u8 == delimiter)
    })
}

fn is_number_with_comma(field: &[u8]) -> bool {
    let text = String::from_utf8_lossy(field);
    text.contains(',') && text.replacen(',', ".", 1).parse::<f64>().is_ok()
}
