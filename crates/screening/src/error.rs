//! Everything that can go wrong, with the value that caused it.

use std::fmt;

use crate::column::MIN_ROWS;

/// The result of any fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no ranking. Rows and columns are indices into the caller's slices, from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum Error {
    #[error("there are no columns to screen")]
    NoColumns,
    #[error("the number of columns to keep must be at least 1")]
    KeepNothing,
    #[error("column {column} has {found} rows, but the response has {expected}")]
    Length { column: usize, found: usize, expected: usize },
    #[error("{place} is sparse, and needs one value for each of its rows, which must increase")]
    Malformed { place: Source },
    #[error("there is no row {row} among {rows} rows, numbered from 0")]
    NoSuchRow { row: usize, rows: usize },
    #[error("there are {rows} rows, but at most {} can be screened", u32::MAX)]
    TooManyRows { rows: usize },
    #[error("{place} is infinite at row index {row}")]
    Infinite { place: Source, row: usize },
    #[error("the response is missing on every row")]
    ResponseAllMissing,
    #[error("screening needs {MIN_ROWS} rows with a response, but it is observed on {observed}")]
    TooFewResponses { observed: usize },
    #[error("the response is constant, so no column can be related to it")]
    ConstantResponse,
    #[error("the statistic gave column {column} the score {score}, which cannot be ranked")]
    Score { column: usize, score: f64 },
    #[error("screening was cancelled")]
    Cancelled,
}

/// The input that holds a bad value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// The response.
    Response,
    /// The column with this index.
    Column(usize),
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Response => write!(f, "the response"),
            Self::Column(column) => write!(f, "column {column}"),
        }
    }
}
