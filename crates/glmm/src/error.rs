//! Why a model cannot be fitted.

use optim::{InputError, MixedError};

/// Why a model cannot be fitted. Columns are numbered from 0, with the intercept last.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message documents it")]
#[non_exhaustive]
pub enum Error {
    /// A fault that a linear mixed model can have too.
    #[error(transparent)]
    Mixed(#[from] MixedError),
    #[error(
        "the response never varies within a subject, so the subjects' variance has no estimate"
    )]
    ConstantWithinSubjects,
    #[error(
        "columns {columns:?} separate the outcomes, so their coefficients have no finite value"
    )]
    Separated { columns: Vec<usize> },
    #[error(
        "the columns separate the outcomes within subjects, whose variance grows without bound"
    )]
    SeparatedWithinSubjects,
    #[error("the data do not determine the coefficient of column {column}")]
    Undetermined { column: usize },
    #[error("column {column} has no value")]
    WhollyBlank { column: usize },
    #[error(
        "column {column} varies within subjects by {variance:.3e}, which is less than its error \
         variance of {error:.3e}"
    )]
    ErrorExceedsChange { column: usize, variance: f64, error: f64 },
    #[error("{columns} noisy or incomplete columns are too many to model together on these rows")]
    TooManyUncertain { columns: usize },
}

impl Error {
    /// The error of a fit to some columns, in the numbers that they have among all.
    pub(crate) fn renumbered(self, number: impl Fn(usize) -> usize) -> Self {
        match self {
            Self::Mixed(MixedError::Collinear { column }) => {
                MixedError::Collinear { column: number(column) }.into()
            }
            Self::Separated { columns } => {
                Self::Separated { columns: columns.into_iter().map(number).collect() }
            }
            Self::Undetermined { column } => Self::Undetermined { column: number(column) },
            other => other,
        }
    }
}

impl From<InputError> for Error {
    fn from(error: InputError) -> Self {
        Self::Mixed(error.into())
    }
}

/// A result with this crate's error.
pub type Result<T> = std::result::Result<T, Error>;

pub(crate) fn check_length(what: &'static str, found: usize, expected: usize) -> Result<()> {
    if found == expected {
        Ok(())
    } else {
        Err(InputError::Length { what, found, expected }.into())
    }
}
