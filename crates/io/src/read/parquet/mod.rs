//! Parquet files, a column to a task.

mod categories;
mod values;

use bytes::Bytes;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;
use rayon::prelude::*;

use super::declared::Declared;
use super::raw::{RawColumn, RawTable, check_size};
use super::{ReadError, ReadOptions};

pub const NAME: &str = "Parquet";

type File = SerializedFileReader<Bytes>;

pub fn read(bytes: Vec<u8>, options: &ReadOptions) -> Result<RawTable, ReadError> {
    let file = File::new(bytes.into()).map_err(invalid)?;
    let metadata = file.metadata().file_metadata();
    let schema = metadata.schema_descr();
    // A negative count becomes one past the limit.
    let group_rows =
        Vec::from_iter(file.metadata().row_groups().iter().map(|group| group.num_rows() as u64));
    let rows = group_rows.iter().fold(0, |sum: u64, &rows| sum.saturating_add(rows));
    if rows != metadata.num_rows() as u64 {
        return Err(invalid("it is damaged: its counts of rows disagree"));
    }
    check_size(rows, schema.num_columns() as u64)?;

    let (mut wanted, mut notes) = (Vec::new(), Vec::new());
    for (at, leaf) in schema.columns().iter().enumerate() {
        let name = schema.get_column_root(at).name();
        if leaf.max_rep_level() > 0 {
            notes.push(format!("set aside the column '{name}', which holds lists"));
        } else if name.starts_with("__index_level_") {
            notes.push(format!("set aside pandas' index '{name}' as row names"));
        } else {
            wanted.push((at, &**leaf));
        }
    }
    notes.dedup();
    if wanted.iter().any(|(_, leaf)| values::units_per_day(leaf).is_some()) {
        notes.push("read dates and times in days, counted from 1970".into());
    }

    let categorical = categories::columns(metadata).unwrap_or_default();
    let mut columns =
        Vec::from_iter(wanted.iter().map(|(_, leaf)| RawColumn::new(leaf.path().string())));
    let outcomes: Vec<_> = (columns.par_iter_mut().zip(wanted))
        .map(|(column, (at, leaf))| {
            column.reserve(rows as usize)?;
            let (is_text, is_categorical) =
                (options.is_text(&column.name), categorical.contains(&column.name));
            read_column(&file, at, leaf, column, is_text, is_categorical)
        })
        .collect();
    // In order, so that the error reported is the leftmost at any thread count.
    outcomes.into_iter().collect::<Result<(), _>>()?;
    Ok(RawTable::binary(columns, notes))
}

fn invalid(reason: impl ToString) -> ReadError {
    let reason = reason.to_string();
    let reason = match reason.split_once("Disabled feature at compile time: ") {
        Some((_, codec)) => {
            format!("it is compressed with {codec}; save it with Snappy, Zstandard, gzip or LZ4")
        }
        None => reason.trim_start_matches("Parquet error: ").into(),
    };
    ReadError::Invalid { format: NAME, reason }
}

fn read_column(
    file: &File,
    at: usize,
    leaf: &ColumnDescriptor,
    column: &mut RawColumn,
    is_text: bool,
    is_categorical: bool,
) -> Result<(), ReadError> {
    let mut order = Vec::new();
    for group in 0..file.num_row_groups() {
        let group = file.get_row_group(group).map_err(invalid)?;
        let chunk = group.metadata().column(at);
        // The library panics on these.
        if chunk.compressed_size() < 0
            || chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()) < 0
        {
            return Err(invalid("it is damaged: a column has no place in it"));
        }
        if is_categorical {
            order.extend(categories::dictionary(&*group, at).map_err(invalid)?);
        }
        let end = column.numbers.len() + group.metadata().num_rows() as usize;
        values::append(group.get_column_reader(at).map_err(invalid)?, leaf, column, end, is_text)
            .map_err(invalid)?;
    }
    if is_categorical && column.declared.is_some() {
        column.declared = Some(Declared::Categories(order.into()));
    }
    Ok(())
}
