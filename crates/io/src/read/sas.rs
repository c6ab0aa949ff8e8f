//! SAS transport files, of version 5 or 8, in which NHANES and trials' submissions are published.
//!
//! The library reads the headers and converts the numbers. The rows are cut here, because it takes
//! a short row of zeros for padding, and can miss the start of a second data set.

use std::io::Read;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use sas_xport::sas::xport::{XportReader, XportSchema};
use sas_xport::sas::{SasFloat64, SasVariableType};

use super::raw::{RawColumn, RawTable, check_size};
use super::{ReadError, ReadOptions};

pub const NAME: &str = "SAS transport";

/// The format is that of punched cards: each part is padded with blanks to a multiple of this.
const CARD_BYTES: usize = 80;
const MEMBER: &[u8] = b"HEADER RECORD*******MEMB";
const ROWS: &[u8] = b"HEADER RECORD*******OBS";

pub fn read(bytes: &[u8], options: &ReadOptions) -> Result<RawTable, ReadError> {
    let (cards, []) = bytes.as_chunks::<CARD_BYTES>() else { return Err(cut_short()) };
    let stated = options.stated_encoding()?;
    let mut parts = cards.chunk_by(|_, next| !next.starts_with(MEMBER));
    let library = parts.next().unwrap_or_default().as_flattened();
    let members: Vec<_> =
        parts.map(|cards| Member::new(library, cards, stated)).collect::<Result<_, _>>()?;
    let names =
        Vec::from_iter(members.iter().map(|member| member.schema.dataset_name().to_owned()));

    let chosen = match &options.sheet {
        Some(name) => {
            (names.iter().position(|own| own.eq_ignore_ascii_case(name))).ok_or_else(|| {
                ReadError::UnknownMember { name: name.clone(), members: names.clone() }
            })?
        }
        None => 0,
    };
    let columns = members.get(chosen).ok_or(ReadError::Empty)?.columns(stated)?;
    let note = (names.len() > 1 && options.sheet.is_none())
        .then(|| format!("read the data set '{}'; --sheet picks another", names[0]));
    Ok(RawTable::binary(columns, Vec::from_iter(note)))
}

fn invalid(reason: impl ToString) -> ReadError {
    ReadError::Invalid { format: NAME, reason: reason.to_string() }
}

fn cut_short() -> ReadError {
    invalid("it is cut short, or was copied as text")
}

/// One data set.
struct Member<'a> {
    schema: XportSchema,
    data: &'a [u8],
}

impl<'a> Member<'a> {
    fn new(
        library: &[u8],
        cards: &'a [[u8; CARD_BYTES]],
        stated: Option<&'static Encoding>,
    ) -> Result<Self, ReadError> {
        let last_header =
            cards.iter().position(|card| card.starts_with(ROWS)).ok_or_else(cut_short)?;
        let (headers, data) = cards.split_at(last_header + 1);
        let mut reader = XportReader::options();
        reader.encoding(stated.unwrap_or(UTF_8)).add_fallback_encoding(WINDOWS_1252);
        let member = reader
            .from_reader(library.chain(headers.as_flattened()))
            .and_then(XportReader::next_dataset);
        let schema = member.map_err(invalid)?.ok_or(ReadError::Empty)?.schema().clone();
        Ok(Self { schema, data: data.as_flattened() })
    }

    /// The rows, without the padding that follows them.
    fn rows(&self) -> Result<Vec<&'a [u8]>, ReadError> {
        let length: usize = self
            .schema
            .variables()
            .iter()
            .map(|variable| usize::from(variable.value_length()))
            .sum();
        if length == 0 {
            return Err(ReadError::Empty);
        }
        let blanks =
            self.data.iter().rev().take(CARD_BYTES - 1).take_while(|&&byte| byte == b' ').count();
        let count = (self.data.len() - blanks).div_ceil(length);
        check_size(count as u64, self.schema.variables().len() as u64)?;
        Ok(self.data.get(..count * length).ok_or_else(cut_short)?.chunks(length).collect())
    }

    fn columns(&self, stated: Option<&'static Encoding>) -> Result<Vec<RawColumn>, ReadError> {
        let (rows, variables) = (self.rows()?, self.schema.variables());
        let mut columns = Vec::from_iter(
            variables.iter().map(|variable| RawColumn::new(variable.full_name().into())),
        );
        columns.iter_mut().try_for_each(|column| column.reserve(rows.len()))?;
        for mut row in rows {
            for (column, variable) in columns.iter_mut().zip(variables) {
                let cell;
                (cell, row) = row.split_at(variable.value_length().into());
                if variable.value_type() == SasVariableType::Character {
                    let encoding = stated.unwrap_or(if str::from_utf8(cell).is_ok() {
                        UTF_8
                    } else {
                        WINDOWS_1252
                    });
                    column.push_string(
                        encoding.decode_without_bom_handling(cell).0.trim_end_matches('\0'),
                    );
                    continue;
                }
                // A short number has lost its last bytes.
                let mut bytes = [0; 8];
                let too_long =
                    || invalid(format!("the numbers in '{}' have more than 8 bytes", column.name));
                bytes.get_mut(..cell.len()).ok_or_else(too_long)?.copy_from_slice(cell);
                column.numbers.push(SasFloat64::from_be_bytes(bytes).into());
            }
        }
        Ok(columns)
    }
}
