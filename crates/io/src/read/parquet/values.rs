//! Parquet's types, as numbers and strings.

use std::borrow::Cow;

use half::f16;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescriptor;

use crate::read::raw::RawColumn;

const BATCH_ROWS: usize = 8192;
const MILLISECONDS_PER_DAY: f64 = 86_400_000.0;

enum Value<'a> {
    Number(f64),
    String(Cow<'a, str>),
}

/// How many of a date's or a time's units make a day, or `None` for any other column.
pub fn units_per_day(leaf: &ColumnDescriptor) -> Option<f64> {
    let unit = match (leaf.logical_type_ref(), leaf.converted_type()) {
        (Some(LogicalType::Time(time)), _) => &time.unit,
        (Some(LogicalType::Timestamp(timestamp)), _) => &timestamp.unit,
        (_, ConvertedType::DATE) => return Some(1.0),
        (_, ConvertedType::TIME_MILLIS | ConvertedType::TIMESTAMP_MILLIS) => &TimeUnit::MILLIS,
        (_, ConvertedType::TIME_MICROS | ConvertedType::TIMESTAMP_MICROS) => &TimeUnit::MICROS,
        _ if leaf.physical_type() == Type::INT96 => &TimeUnit::MICROS,
        _ => return None,
    };
    Some(match unit {
        TimeUnit::MILLIS => MILLISECONDS_PER_DAY,
        TimeUnit::MICROS => MILLISECONDS_PER_DAY * 1e3,
        TimeUnit::NANOS => MILLISECONDS_PER_DAY * 1e6,
    })
}

/// Reads one row group's part of a column, which then has `end` rows.
pub fn append(
    reader: ColumnReader,
    leaf: &ColumnDescriptor,
    column: &mut RawColumn,
    end: usize,
    is_text: bool,
) -> Result<()> {
    let is_decimal = leaf.converted_type() == ConvertedType::DECIMAL;
    let is_unsigned =
        matches!(leaf.converted_type(), ConvertedType::UINT_32 | ConvertedType::UINT_64);
    let divisor = if is_decimal {
        10_f64.powi(leaf.type_scale())
    } else {
        units_per_day(leaf).unwrap_or(1.0)
    };
    // An identifier may have more digits than a float holds.
    let integer = |value: i128| match is_text && divisor == 1.0 {
        true => Value::String(value.to_string().into()),
        false => Value::Number(value as f64 / divisor),
    };
    let decimal = is_decimal.then_some(divisor);
    let chunk = Chunk { column, end, present: leaf.max_def_level() };
    match reader {
        ColumnReader::BoolColumnReader(reader) => {
            chunk.read(reader, |&value| Value::Number(value.into()))
        }
        ColumnReader::FloatColumnReader(reader) => {
            chunk.read(reader, |&value| Value::Number(value.into()))
        }
        ColumnReader::DoubleColumnReader(reader) => {
            chunk.read(reader, |&value| Value::Number(value))
        }
        ColumnReader::Int32ColumnReader(reader) => chunk.read(reader, |&value| {
            integer(if is_unsigned { value.cast_unsigned().into() } else { value.into() })
        }),
        ColumnReader::Int64ColumnReader(reader) => chunk.read(reader, |&value| {
            integer(if is_unsigned { value.cast_unsigned().into() } else { value.into() })
        }),
        ColumnReader::Int96ColumnReader(reader) => {
            chunk.read(reader, |value| integer(value.to_micros().into()))
        }
        ColumnReader::ByteArrayColumnReader(reader) => {
            chunk.read(reader, |value| of_bytes(value.data(), leaf, decimal))
        }
        ColumnReader::FixedLenByteArrayColumnReader(reader) => {
            chunk.read(reader, |value| of_bytes(value.data(), leaf, decimal))
        }
    }
}

/// Bytes are a decimal if there is a divisor, and otherwise a half float or a string.
fn of_bytes<'a>(bytes: &'a [u8], leaf: &ColumnDescriptor, divisor: Option<f64>) -> Value<'a> {
    match (bytes, divisor) {
        // Two's complement, with the most significant byte first.
        ([first, rest @ ..], Some(divisor)) => {
            let whole = rest
                .iter()
                .fold(f64::from(first.cast_signed()), |sum, &byte| sum * 256.0 + f64::from(byte));
            Value::Number(whole / divisor)
        }
        (&[low, high], _) if leaf.logical_type_ref() == Some(&LogicalType::Float16) => {
            Value::Number(f16::from_le_bytes([low, high]).into())
        }
        // Escapes keep different bytes, such as those of UUIDs, different.
        _ => Value::String(
            str::from_utf8(bytes)
                .map_or_else(|_| bytes.escape_ascii().to_string().into(), Cow::from),
        ),
    }
}

struct Chunk<'a> {
    column: &'a mut RawColumn,
    end: usize,
    /// The definition level of a value that is not null.
    present: i16,
}

impl Chunk<'_> {
    fn read<T: DataType>(
        self,
        mut reader: ColumnReaderImpl<T>,
        decode: impl Fn(&T::T) -> Value<'_>,
    ) -> Result<()> {
        let Self { column, end, present } = self;
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        while column.numbers.len() < end {
            levels.clear();
            values.clear();
            let wanted = BATCH_ROWS.min(end - column.numbers.len());
            let (rows, ..) = reader.read_records(wanted, Some(&mut levels), None, &mut values)?;
            if rows == 0 {
                return Err(ParquetError::General(format!(
                    "the column '{}' is cut short",
                    column.name
                )));
            }
            // A column that cannot be null stores no levels.
            levels.resize(rows, present);
            let mut values = values.iter();
            for &level in &levels {
                match if level == present { values.next().map(&decode) } else { None } {
                    Some(Value::Number(number)) => column.numbers.push(number),
                    Some(Value::String(string)) => column.push_string(&string),
                    None => column.numbers.push(f64::NAN),
                }
            }
        }
        Ok(())
    }
}
