//! The one reader of data files.
//!
//! A file's first bytes pick its format. Each format fills the same raw columns, and one last
//! step decides what they hold, so missing values work alike everywhere.

mod cell;
mod columns;
mod declared;
mod error;
mod format;
#[cfg(feature = "npy")]
mod npy;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod raw;
#[cfg(feature = "sas")]
mod sas;
#[cfg(feature = "xlsx")]
mod sheet;
mod source;
#[cfg(feature = "stata")]
mod stata;
#[cfg(feature = "text")]
mod text;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use undilute::Table;

pub use error::{Place, ReadError};
use format::Format;
pub use options::{ColumnValue, Decimal, Needed, Quote, ReadOptions, Separator};
use source::Source;

/// A table, and what its reader should be told about how it was read.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Loaded {
    /// The data, with NaN for a missing number.
    pub table: Table<'static>,
    /// What was skipped, set aside or assumed, one sentence each.
    pub notes: Vec<String>,
}

/// Reads the table in a file, or on standard input if `path` is `-`.
///
/// # Errors
///
/// A file that is unreadable, malformed or ambiguous gives a [`ReadError`] that names the cause.
///
/// ```
/// # #[cfg(feature = "xlsx")] {
/// use undilute_io::{ReadOptions, read_table};
///
/// let loaded = read_table("tests/fixtures/people.xlsx".as_ref(), &ReadOptions::default())?;
/// assert_eq!(loaded.table.names(), ["age", "dose", "city"]);
/// # }
/// # Ok::<(), undilute_io::ReadError>(())
/// ```
pub fn read_table(path: &Path, options: &ReadOptions) -> Result<Loaded, ReadError> {
    if path == Path::new("-") {
        return read_from(io::stdin(), options);
    }
    let cannot_open = |cause| ReadError::Open { path: path.to_owned(), cause };
    let file = File::open(path).map_err(cannot_open)?;
    let length = file.metadata().map_err(cannot_open)?.len();
    Source::new(file, Some(length))
        .map_err(cannot_open)
        .and_then(|source| read_source(source, options))
}

/// Reads a table from any stream of bytes, as [`read_table`] does from a file.
///
/// # Errors
///
/// As for [`read_table`].
pub fn read_from(bytes: impl Read + Send, options: &ReadOptions) -> Result<Loaded, ReadError> {
    read_source(Source::new(bytes, None)?, options)
}

fn read_source(source: Source, options: &ReadOptions) -> Result<Loaded, ReadError> {
    let raw = match Format::of(&source.head) {
        Format::Unread { format, advice } => Err(ReadError::UnreadFormat { format, advice }),
        Format::Text | Format::Array | Format::Stata | Format::Parquet
            if options.sheet.is_some() =>
        {
            Err(ReadError::NotAWorkbook)
        }
        Format::Stata | Format::Sas | Format::Parquet if options.transpose => {
            Err(ReadError::CannotTranspose)
        }
        Format::Text => cfg_select! {
            feature = "text" => text::read(source, options),
            _ => Err(ReadError::FormatDisabled { feature: "text" }),
        },
        Format::Workbook => cfg_select! {
            feature = "xlsx" => sheet::read(source, options),
            _ => Err(ReadError::FormatDisabled { feature: "xlsx" }),
        },
        Format::Array => cfg_select! {
            feature = "npy" => npy::read(source, options),
            _ => Err(ReadError::FormatDisabled { feature: "npy" }),
        },
        Format::Stata => cfg_select! {
            feature = "stata" => declared::read_whole(source, stata::NAME, |bytes| stata::read(&bytes, options)),
            _ => Err(ReadError::FormatDisabled { feature: "stata" }),
        },
        Format::Sas => cfg_select! {
            feature = "sas" => declared::read_whole(source, sas::NAME, |bytes| sas::read(&bytes, options)),
            _ => Err(ReadError::FormatDisabled { feature: "sas" }),
        },
        Format::Parquet => cfg_select! {
            feature = "parquet" => declared::read_whole(source, parquet::NAME, |bytes| parquet::read(bytes, options)),
            _ => Err(ReadError::FormatDisabled { feature: "parquet" }),
        },
    };
    columns::finish(raw?, options)
}
