//! What can go wrong, and the checks that find it.

/// The result of any fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there are no data.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum Error {
    #[error("{name} must be {expected}, but is {value}")]
    Parameter { name: &'static str, value: f64, expected: &'static str },
    #[error("{name} has length {found}, but must have length {expected}")]
    Length { name: &'static str, found: usize, expected: usize },
    #[error("there is no column {column} among {cols} columns, numbered from 0")]
    NoSuchColumn { column: usize, cols: usize },
    #[error("a {rows} × {cols} matrix is too large to hold")]
    TooLarge { rows: usize, cols: usize },
    #[error("the covariance matrix is not symmetric at row {row}, column {column}")]
    Asymmetric { row: usize, column: usize },
    #[error("the covariance matrix is not positive definite, from column {column} on")]
    NotPositiveDefinite { column: usize },
    #[error("{name} overflows; use smaller parameters")]
    Overflow { name: &'static str },
    #[error("column {column} is in the true model, but not in the ranking")]
    Unranked { column: usize },
}

/// The values that a parameter may take.
#[derive(Clone, Copy)]
pub(crate) enum Domain {
    Finite,
    NonNegative,
    Positive,
    UnitInterval,
    Correlation,
}

impl Domain {
    pub(crate) fn check(self, name: &'static str, value: f64) -> Result<f64> {
        let (inside, expected) = match self {
            Self::Finite => (true, "finite"),
            Self::NonNegative => (value >= 0.0, "finite and at least 0"),
            Self::Positive => (value > 0.0, "finite and above 0"),
            Self::UnitInterval => ((0.0..=1.0).contains(&value), "from 0 to 1"),
            Self::Correlation => (value.abs() <= 1.0, "from -1 to 1"),
        };
        if inside && value.is_finite() {
            Ok(value)
        } else {
            Err(Error::Parameter { name, value, expected })
        }
    }

    pub(crate) fn check_all(self, name: &'static str, values: &[f64]) -> Result<()> {
        values.iter().try_for_each(|&value| self.check(name, value).map(drop))
    }
}

pub(crate) fn check_count(name: &'static str, count: usize) -> Result<()> {
    Domain::Positive.check(name, count as f64).map(drop)
}

pub(crate) fn check_length(name: &'static str, found: usize, expected: usize) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Error::Length { name, found, expected }) }
}

pub(crate) fn check_column(column: usize, cols: usize) -> Result<()> {
    if column < cols { Ok(()) } else { Err(Error::NoSuchColumn { column, cols }) }
}

/// Finite parameters can still be large enough to give an infinite result.
pub(crate) fn check_overflow(name: &'static str, values: Vec<f64>) -> Result<Vec<f64>> {
    if values.iter().all(|v| v.is_finite()) { Ok(values) } else { Err(Error::Overflow { name }) }
}
