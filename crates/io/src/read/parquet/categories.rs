//! The order of R's factors and of pandas' categoricals.
//!
//! Their levels are the column's dictionary. But any column of strings may have a dictionary, in
//! an order that means nothing, and only the Arrow schema in the metadata tells the two apart.

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashSet;
use parquet::basic::Type;
use parquet::column::page::Page;
use parquet::errors::Result;
use parquet::file::metadata::FileMetaData;
use parquet::file::reader::RowGroupReader;

// Positions of fields in Arrow's Message.fbs and Schema.fbs.
const MESSAGE_HEADER: usize = 2;
const SCHEMA_FIELDS: usize = 1;
const FIELD_NAME: usize = 0;
const FIELD_DICTIONARY: usize = 4;

/// The names of the categorical columns. Arrow's own reader would add much to the build for this one fact.
pub fn columns(metadata: &FileMetaData) -> Option<HashSet<String>> {
    let entry = metadata.key_value_metadata()?.iter().find(|entry| entry.key == "ARROW:schema")?;
    let bytes = BASE64_STANDARD.decode(entry.value.as_ref()?).ok()?;
    // A marker and a length come first.
    let buffer = FlatBuffer(bytes.get(8..)?);
    let schema = buffer.field(buffer.follow(0)?, MESSAGE_HEADER)?;
    let fields = buffer.field(schema, SCHEMA_FIELDS)?;
    let mut names = HashSet::default();
    for at in 1..=buffer.word(fields)? {
        let field = buffer.follow(fields + 4 * at)?;
        if buffer.field(field, FIELD_DICTIONARY).is_some() {
            names.insert(strings(buffer.0.get(buffer.field(field, FIELD_NAME)?..)?).next()?);
        }
    }
    Some(names)
}

/// The strings of a column's dictionary in one row group, in order.
pub fn dictionary(group: &dyn RowGroupReader, column: usize) -> Result<Vec<String>> {
    let has_strings = group.metadata().column(column).column_type() == Type::BYTE_ARRAY;
    Ok(match group.get_column_page_reader(column)?.get_next_page()? {
        Some(Page::DictionaryPage { buf, .. }) if has_strings => strings(&buf).collect(),
        _ => Vec::new(),
    })
}

/// Strings that each follow their length, as both formats store them.
fn strings(mut bytes: &[u8]) -> impl Iterator<Item = String> {
    std::iter::from_fn(move || {
        let length = u32::from_le_bytes(*bytes.split_off(..4)?.first_chunk()?);
        Some(String::from_utf8_lossy(bytes.split_off(..length as usize)?).into_owned())
    })
}

/// Just enough of FlatBuffers to walk from table to table. Every `usize` is an offset into it.
struct FlatBuffer<'a>(&'a [u8]);

impl FlatBuffer<'_> {
    fn bytes<const N: usize>(&self, at: usize) -> Option<[u8; N]> {
        self.0.get(at..)?.first_chunk().copied()
    }

    fn word(&self, at: usize) -> Option<usize> {
        self.bytes(at).map(|bytes| u32::from_le_bytes(bytes) as usize)
    }

    fn follow(&self, at: usize) -> Option<usize> {
        at.checked_add(self.word(at)?)
    }

    /// What a table's field points to, or `None` if it is not set.
    fn field(&self, table: usize, position: usize) -> Option<usize> {
        let short = |at| self.bytes(at).map(|bytes| usize::from(u16::from_le_bytes(bytes)));
        let vtable =
            table.checked_add_signed(-(i32::from_le_bytes(self.bytes(table)?) as isize))?;
        // The vtable's own length and the table's come before the offsets of the fields.
        let slot = 4 + 2 * position;
        let offset = if slot < short(vtable)? { short(vtable + slot)? } else { 0 };
        if offset == 0 { None } else { self.follow(table + offset) }
    }
}
