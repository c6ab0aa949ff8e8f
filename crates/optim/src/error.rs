//! Input that no solver can work on.

/// What is wrong with the input. Rows and columns are numbered from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message documents it")]
#[non_exhaustive]
pub enum InputError {
    #[error("{what} has length {found}, but should have length {expected}")]
    Length { what: &'static str, found: usize, expected: usize },
    #[error("column {column} holds {value} in row {row}")]
    NotFinite { column: usize, row: usize, value: f64 },
    #[error("the row indices of sparse column {column} must increase and be less than {rows}")]
    SparseRows { column: usize, rows: usize },
    #[error("{what} must be {rule}, but is {value} at position {index}")]
    Value { what: &'static str, rule: &'static str, index: usize, value: f64 },
    #[error("column {column} of group {group} {fault}")]
    Group { group: usize, column: usize, fault: &'static str },
    #[error("every weight is zero")]
    NoRows,
    #[error("the error covariance of columns {first} and {second} is both {upper} and {lower}")]
    Asymmetric { first: usize, second: usize, upper: f64, lower: f64 },
    #[error(
        "the error covariance is not positive semidefinite: as a correlation matrix it has the \
         eigenvalue {eigenvalue:.3}"
    )]
    Indefinite { eigenvalue: f64 },
    #[error("the {loss} loss has no correction for measurement error")]
    NoCorrection { loss: String },
}

pub(crate) fn check_length(
    what: &'static str,
    found: usize,
    expected: usize,
) -> Result<(), InputError> {
    if found == expected { Ok(()) } else { Err(InputError::Length { what, found, expected }) }
}

/// Checks each value against a test whose error says what the value must be.
pub(crate) fn check_values(
    what: &'static str,
    values: &[f64],
    test: impl Fn(f64) -> Result<(), &'static str>,
) -> Result<(), InputError> {
    values.iter().enumerate().try_for_each(|(index, &value)| {
        let verdict = if value.is_finite() { test(value) } else { Err("finite") };
        verdict.map_err(|rule| InputError::Value { what, rule, index, value })
    })
}

pub(crate) fn not_negative(value: f64) -> Result<(), &'static str> {
    if value >= 0.0 { Ok(()) } else { Err("zero or more") }
}
