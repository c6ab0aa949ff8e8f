//! Why a file could not be read, and what settles it.

use std::path::PathBuf;
use std::{fmt, io};

/// Where a value is, counting from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// A line of text, or a row of a sheet.
    Line(usize),
    /// A row of an array, or of a file whose columns have types.
    Row(usize),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Row(row) => write!(f, "row {row}"),
        }
    }
}

/// Why a file gives no table. Lines and column positions count from 1.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum ReadError {
    #[error("cannot read '{}': {cause}", .path.display())]
    Open { path: PathBuf, cause: io::Error },
    #[error("cannot read the file: {0}")]
    Io(io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("the file has names but no data")]
    NoData,
    #[error("the file holds only row names; give --separator if that was misjudged")]
    OnlyRowNames,
    #[error(
        "the file is not text, .xlsx, Parquet, Stata, SAS transport or .npy; save it as one of \
         those, or give --encoding if it is UTF-16 text"
    )]
    UnknownFormat,
    #[error("the file is {format}, which is not read; {advice}")]
    UnreadFormat { format: &'static str, advice: &'static str },
    #[error("the file needs the '{feature}' feature of undilute-io, which this program lacks")]
    FormatDisabled { feature: &'static str },
    #[error("the file has more than {limit} {what}, which is the limit")]
    TooLarge { what: &'static str, limit: u64 },
    #[error("there is not enough memory for a table of this size")]
    OutOfMemory,

    #[error("line {line} is not {encoding}; give the file's --encoding, such as windows-1252")]
    Encoding { line: usize, encoding: &'static str },
    #[error(
        "--encoding '{name}' is not known; some that are: utf-8, utf-16le, windows-1250, latin1, \
         macintosh, shift_jis, gbk, big5, euc-kr"
    )]
    UnknownEncoding { name: String },
    #[error(
        "a quote on line {line} closes on line {last}, which makes those lines one row; give \
         --quote none if quotes are part of the text, or --quote double if it is one row"
    )]
    StrayQuote { line: usize, last: usize },
    #[error(
        "the quote that opens on line {line} is never closed; give --quote none if quotes are \
         part of the text"
    )]
    UnclosedQuote { line: usize },
    #[error(
        "line {line} has {found} field(s), but {expected} are expected; mend it, or give \
         --separator, --header-line or --data-line if those were misjudged"
    )]
    Ragged { line: usize, found: usize, expected: usize },
    #[error(
        "line {line} holds numbers where the column names should be; give --no-header, or \
         --header-line {line} if they are the names"
    )]
    NoHeader { line: usize },

    #[error("cannot read the file as an .xlsx workbook: {reason}")]
    Workbook { reason: String },
    #[error("--sheet is given, but the file is not an .xlsx workbook")]
    NotAWorkbook,
    #[error("there is no sheet named '{name}'; the workbook has '{}'", .sheets.join("', '"))]
    UnknownSheet { name: String, sheets: Vec<String> },
    #[error("cannot read the .npy array: {reason}")]
    Array { reason: String },
    #[error("cannot read the {format} file: {reason}")]
    Invalid { format: &'static str, reason: String },
    #[error("--transpose is given, but this format always has one variable in each column")]
    CannotTranspose,
    #[error("there is no data set named '{name}'; the file has '{}'", .members.join("', '"))]
    UnknownMember { name: String, members: Vec<String> },

    #[error("column {position} has values but no name; name it, or give --header-line")]
    Unnamed { position: usize },
    #[error("{option} names the column '{name}', which the file does not have")]
    UnknownColumn { option: &'static str, name: String, columns: Vec<String> },
    #[error(
        "{place}: '{}' in column '{column}' is not a number; {}{}give --na '{column}={0}' if it \
         means missing, or --text '{column}' if the column holds labels",
        .value.escape_debug(), heading_hint(*.data_line), decimal_hint(.value)
    )]
    StrayWord { place: Place, column: String, value: String, data_line: Option<usize> },
    #[error(
        "{place}: '{value}' in column '{column}' may be a list of choices or a number; give \
         --text '{column}' to read labels, or --decimal comma to read numbers"
    )]
    ListOrNumber { place: Place, column: String, value: String },
    #[error(
        "{place}: '{value}' in column '{column}' is a formula that failed; mend it, or give \
         --na '{column}={value}' to read it as missing"
    )]
    FormulaError { place: Place, column: String, value: String },
    #[error(
        "{place}: column '{column}' has a formula that was never calculated; open the workbook \
         in Excel, recalculate it and save it"
    )]
    Uncalculated { place: Place, column: String },
    #[error(
        "{place}: column '{column}' holds {value}; give --na '{column}={value}' to read that as \
         missing"
    )]
    Infinite { place: Place, column: String, value: f64 },
    #[error("{place}: the row '{label}' is the sum of those above it; remove it")]
    Totals { place: Place, label: String },
    #[error(transparent)]
    Table(#[from] undilute::Error),
}

// Written out because `#[from]` would also make the cause a source, to be printed twice.
impl From<io::Error> for ReadError {
    fn from(cause: io::Error) -> Self {
        Self::Io(cause)
    }
}

fn heading_hint(data_line: Option<usize>) -> String {
    let hint = |line| format!("give --data-line {line} if the lines above that are headings; or ");
    data_line.map(hint).unwrap_or_default()
}

fn decimal_hint(value: &str) -> &'static str {
    let only_marks = value.chars().all(|c| c.is_ascii_digit() || "+-.,".contains(c));
    if only_marks && value.contains([',', '.']) {
        "give --decimal point or --decimal comma to say which mark is the decimal one; or "
    } else {
        ""
    }
}
