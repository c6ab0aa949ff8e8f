//! Follow-up that cannot be analysed, and models that have no estimate.

/// What is wrong with the follow-up or its weights. Rows are numbered from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message documents it")]
#[non_exhaustive]
pub enum FollowUpError {
    #[error("{what} has length {found}, but there are {expected} exit times")]
    Length { what: &'static str, found: usize, expected: usize },
    #[error("{what} must be {rule}, but is {value} in row {row}")]
    Value { what: &'static str, rule: &'static str, row: usize, value: f64 },
    #[error("row {row} exits at {exit}, which is not after its entry at {entry}")]
    ExitNotAfterEntry { row: usize, entry: f64, exit: f64 },
    #[error("no row with a positive weight has an event")]
    NoEvents,
    #[error("there are {0} rows, but at most 100,000,000 are supported")]
    TooManyRows(usize),
}

/// Why some columns have no estimate.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NoEstimate {
    /// Within every risk set, this column is constant or a combination of those before it.
    #[error("within each risk set, column {0} is constant or a combination of the others")]
    Collinear(usize),
    /// The likelihood rises for ever along a combination of these columns.
    #[error("the likelihood rises for ever along columns {0:?}, so they have no finite estimate")]
    Monotone(Vec<usize>),
    /// The steps ran out, or none went uphill.
    #[error("the search for the maximum did not converge")]
    NoConvergence,
}

/// What each value of a column must be.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Rule {
    NotNegative,
    ZeroOrOne,
    Count,
}

impl Rule {
    pub fn check(
        self,
        what: &'static str,
        values: &[f64],
        rows: usize,
    ) -> Result<(), FollowUpError> {
        check_length(what, values.len(), rows)?;
        let (rule, holds): (_, fn(f64) -> bool) = match self {
            Self::NotNegative => ("finite and not negative", |x| x.is_finite() && x >= 0.0),
            Self::ZeroOrOne => ("0 or 1", |x| x == 0.0 || x == 1.0),
            Self::Count => ("a whole number from 0 to 10¹⁵", |x| {
                (0.0..=1e15).contains(&x) && x.fract() == 0.0
            }),
        };
        match values.iter().position(|&value| !holds(value)) {
            Some(row) => Err(FollowUpError::Value { what, rule, row, value: values[row] }),
            None => Ok(()),
        }
    }
}

pub(crate) fn check_length(
    what: &'static str,
    found: usize,
    expected: usize,
) -> Result<(), FollowUpError> {
    if found == expected { Ok(()) } else { Err(FollowUpError::Length { what, found, expected }) }
}
