//! Stata's `.dta` files, with their value labels.

use std::cell::Cell;
use std::io::{self, Read};
use std::sync::Arc;

use dta::stata::dta::byte_order::ByteOrder;
use dta::stata::dta::dta_reader::DtaReader;
use dta::stata::dta::header::Header;
use dta::stata::dta::long_string_reader::LongStringReader;
use dta::stata::dta::long_string_ref::LongStringRef;
use dta::stata::dta::record_reader::RecordReader;
use dta::stata::dta::release::Release;
use dta::stata::dta::value::Value;
use dta::stata::dta::value_label_reader::ValueLabelReader;
use foldhash::HashMap;

use super::declared::{Declared, ValueLabels};
use super::raw::{RawColumn, RawTable, check_size};
use super::{ReadError, ReadOptions};

pub const NAME: &str = "Stata";

pub fn read(bytes: &[u8], options: &ReadOptions) -> Result<RawTable, ReadError> {
    let file = &Rest(Cell::new(bytes));
    let reader = options.stated_encoding()?.into_iter().fold(DtaReader::new(), DtaReader::encoding);
    let schema = reader.from_reader(file).read_header().map_err(invalid)?;
    let (rows, width) =
        (schema.header().observation_count(), u64::from(schema.header().variable_count()));
    // Every cell and every name takes at least a byte.
    file.expect(rows.max(1).saturating_mul(width))?;
    check_size(rows, width)?;
    // The library would take a cut among the value labels for their end.
    if schema.header().release().is_xml_like() && !bytes.trim_ascii_end().ends_with(b"</stata_dta>")
    {
        return Err(invalid("it is cut short"));
    }
    if width == 0 {
        return Err(ReadError::Empty);
    }

    let mut characteristics = schema.read_schema().map_err(invalid)?;
    loop {
        file.check_entry(characteristics.header(), Entry::Characteristic)?;
        if characteristics.read_characteristic().map_err(invalid)?.is_none() {
            break;
        }
    }
    let mut records = characteristics.into_record_reader().map_err(invalid)?;
    let variables = records.schema().variables().to_vec();
    let mut columns =
        Vec::from_iter(variables.iter().map(|variable| RawColumn::new(variable.name().into())));
    columns.iter_mut().try_for_each(|column| column.reserve(rows as usize))?;
    let references = read_rows(&mut records, &mut columns)?;

    let mut long_strings = records.into_long_string_reader().map_err(invalid)?;
    let strings = read_long_strings(&mut long_strings, file)?;
    for (row, column, reference) in references {
        let string = match strings.get(&reference) {
            Some(string) => string,
            None if reference.observation() == 0 => "",
            None => {
                let name = &columns[column].name;
                return Err(invalid(format!(
                    "the long strings of '{name}' are lost; haven writes them properly with version = 14"
                )));
            }
        };
        columns[column].set_string(row, string);
    }

    let sets = read_value_labels(long_strings.into_value_label_reader().map_err(invalid)?, file)?;
    for (column, variable) in
        columns.iter_mut().zip(&variables).filter(|(column, _)| column.declared.is_none())
    {
        column.declared = sets.get(variable.value_label_name()).cloned().map(Declared::Codes);
    }
    Ok(RawTable::binary(columns, Vec::new()))
}

fn invalid(reason: impl ToString) -> ReadError {
    ReadError::Invalid { format: NAME, reason: reason.to_string() }
}

/// Fills the columns, and returns the row and column of each string that is stored after them.
fn read_rows(
    records: &mut RecordReader<&Rest>,
    columns: &mut [RawColumn],
) -> Result<Vec<(usize, usize, LongStringRef)>, ReadError> {
    let mut references = Vec::new();
    while let Some(record) = records.read_record().map_err(invalid)? {
        for (at, (column, value)) in columns.iter_mut().zip(record.values()).enumerate() {
            let number = match value {
                Value::Byte(value) => value.present().map(f64::from),
                Value::Int(value) => value.present().map(f64::from),
                Value::Long(value) => value.present().map(f64::from),
                Value::Float(value) => value.present().map(f64::from),
                Value::Double(value) => value.present(),
                Value::String(string) => {
                    column.set_string(column.numbers.len(), string);
                    None
                }
                Value::LongStringRef(reference) => {
                    references.push((column.numbers.len(), at, *reference));
                    None
                }
            };
            column.numbers.push(number.unwrap_or(f64::NAN));
        }
    }
    Ok(references)
}

fn read_long_strings(
    reader: &mut LongStringReader<&Rest>,
    file: &Rest,
) -> Result<HashMap<LongStringRef, String>, ReadError> {
    let (mut strings, encoding) = (HashMap::default(), reader.encoding());
    loop {
        file.check_entry(reader.header(), Entry::LongString)?;
        let Some(string) = reader.read_long_string().map_err(invalid)? else { return Ok(strings) };
        let (text, _) = encoding.decode_without_bom_handling(string.data());
        strings.insert(LongStringRef::from(&string), text.trim_end_matches('\0').to_owned());
    }
}

fn read_value_labels(
    mut reader: ValueLabelReader<&Rest>,
    file: &Rest,
) -> Result<HashMap<String, Arc<ValueLabels>>, ReadError> {
    let mut sets = HashMap::default();
    loop {
        file.check_entry(reader.header(), Entry::ValueLabels)?;
        let Some(set) = reader.read_value_label_set().map_err(invalid)? else { return Ok(sets) };
        let labels =
            set.entries().iter().map(|entry| (entry.value(), entry.label().trim().to_owned()));
        sets.insert(
            set.name().to_owned(),
            Arc::new(labels.filter(|(_, label)| !label.is_empty()).collect()),
        );
    }
}

/// The part of the file that the library has not yet read, which can be looked at while it reads.
struct Rest<'a>(Cell<&'a [u8]>);

impl Read for &Rest<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut rest = self.0.get();
        rest.read(buffer).inspect(|_| self.0.set(rest))
    }
}

/// The parts of a file that state their own length.
enum Entry {
    Characteristic,
    LongString,
    ValueLabels,
}

impl Rest<'_> {
    fn expect(&self, bytes: u64) -> Result<(), ReadError> {
        if bytes > self.0.get().len() as u64 {
            Err(invalid("it is damaged, or cut short"))
        } else {
            Ok(())
        }
    }

    /// The library allocates the stated length before it reads, which in a damaged file may be 4 GB.
    fn check_entry(&self, header: &Header, entry: Entry) -> Result<(), ReadError> {
        let (rest, release) = (self.0.get(), header.release());
        let inside = |section: &str, tag: &str| {
            rest.strip_prefix(section.as_bytes()).unwrap_or(rest).strip_prefix(tag.as_bytes())
        };
        let at_length = match entry {
            Entry::Characteristic if release.is_xml_like() => inside("<characteristics>", "<ch>"),
            Entry::Characteristic => rest.get(1..).filter(|_| release >= Release::V110),
            Entry::LongString => inside("<strls>", "GSO")
                .and_then(|id| id.get(if release == Release::V117 { 9 } else { 13 }..)),
            Entry::ValueLabels if release.is_xml_like() => inside("<value_labels>", "<lbl>"),
            Entry::ValueLabels => (release >= Release::V108).then_some(rest),
        };
        let Some(&length) = at_length.and_then(<[u8]>::first_chunk) else { return Ok(()) };
        let decode = if header.byte_order() == ByteOrder::BigEndian {
            u32::from_be_bytes
        } else {
            u32::from_le_bytes
        };
        self.expect(decode(length).into())
    }
}
