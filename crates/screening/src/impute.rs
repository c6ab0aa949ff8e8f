//! Turning a response with gaps into something complete to screen against.

use crate::column::{MIN_ROWS, Values, deviations};
use crate::{Column, Error, Result, Sample, Source};

/// What stands in for a missing response. Below, δ is 1 where Y is observed and else 0.
///
/// Two classes count as the numbers 0 and 1, in the order of their codes. With three or more,
/// `Mean` and `Zero` both make "missing" one more class. A response without gaps is left as it is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Imputation {
    /// Screen all rows against `δ·(Y − Ȳ)`, where Ȳ is the observed mean, in units of Y's range.
    /// The result does not depend on Y's origin or units.
    #[default]
    Mean,
    /// Screen all rows against `δ·Y`. If Y is far from 0, this sees little but δ.
    Zero,
    /// Screen only the rows that have a response.
    Drop,
}

/// A complete variable to screen against, and the caller's row for each of its values.
pub(crate) struct Target {
    pub(crate) rows: Vec<usize>,
    pub(crate) sample: Sample,
}

/// A response that is fit to screen against.
pub(crate) struct Response {
    rows: Vec<usize>,
    is_observed: Vec<bool>,
    observed: Sample,
}

impl Response {
    pub(crate) fn new(column: Column<'_>, rows: Option<&[usize]>) -> Result<Self> {
        let count = rows.map_or(column.len(), <[usize]>::len);
        if u32::try_from(count).is_err() {
            return Err(Error::TooManyRows { rows: count });
        }
        let rows = rows.map_or_else(|| (0..count).collect(), <[usize]>::to_vec);
        if let Some(&row) = rows.iter().find(|&&row| row >= column.len()) {
            return Err(Error::NoSuchRow { row, rows: column.len() });
        }
        let observed = Sample::gather(column, &rows, Source::Response)?;
        match observed.rows() {
            0 if !rows.is_empty() => return Err(Error::ResponseAllMissing),
            observed @ ..MIN_ROWS => return Err(Error::TooFewResponses { observed }),
            _ if !observed.is_informative() => return Err(Error::ConstantResponse),
            _ => {}
        }
        let observed = match observed.0 {
            Values::Classes(classes) if classes.sizes.len() == 2 => {
                Sample::from_numbers(classes.codes.iter().map(|&code| code as f64))
            }
            _ => observed,
        };
        let is_observed = rows.iter().map(|&row| !column.is_blank(row)).collect();
        Ok(Self { rows, is_observed, observed })
    }

    pub(crate) fn missing(&self) -> usize {
        self.rows.len() - self.observed.rows()
    }

    pub(crate) fn impute(&self, imputation: Imputation) -> Target {
        let sample = match (imputation, &self.observed.0) {
            _ if self.missing() == 0 => return self.complete_rows(),
            (Imputation::Drop, _) => return self.complete_rows(),
            (Imputation::Mean, Values::Numbers(y)) => {
                Sample::from_numbers(self.fill_gaps(&deviations(y), 0.0))
            }
            (Imputation::Zero, Values::Numbers(y)) => Sample::from_numbers(self.fill_gaps(y, 0.0)),
            (_, Values::Classes(y)) => Sample::from_labels(self.fill_gaps(&y.codes, y.sizes.len())),
        };
        Target { rows: self.rows.clone(), sample }
    }

    /// The indicator δ.
    pub(crate) fn indicator(&self) -> Target {
        let sample = Sample::from_numbers(self.is_observed.iter().copied().map(f64::from));
        Target { rows: self.rows.clone(), sample }
    }

    fn complete_rows(&self) -> Target {
        let rows = self.rows.iter().zip(&self.is_observed).filter(|&(_, &seen)| seen);
        Target { rows: rows.map(|(&row, _)| row).collect(), sample: self.observed.clone() }
    }

    fn fill_gaps<T: Copy>(&self, observed: &[T], filler: T) -> impl Iterator<Item = T> {
        let mut observed = observed.iter().copied();
        let next = move |&seen| if seen { observed.next().unwrap_or(filler) } else { filler };
        self.is_observed.iter().map(next)
    }
}
