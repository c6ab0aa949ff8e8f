//! Turning a response with gaps into something complete to screen against.

use crate::column::{MIN_ROWS, Values, deviations};
use crate::{Column, Error, Result, Sample, Source};

/// What stands in for a missing response. Below, δ is 1 where Y is observed and else 0.
///
/// Two classes count as the numbers 0 and 1, in the order of their codes. With three or more,
/// `Mean` and `Zero` both make "missing" one more class. A response without gaps is left as it is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Imputation {
    /// Score the rows that have a response, and raise the scores of the columns that best explain δ.
    ///
    /// If Y decides who responds, a column that matters for Y shows in δ too, even where the
    /// respondents hide it. Of the columns' scores against δ, only what exceeds their upper decile
    /// counts, so that gaps which are mere chance add next to no noise. Half of that is added, on the
    /// scale of the respondents' scores, and it can at most double a score.
    #[default]
    Combined,
    /// Screen all rows against `δ·(Y − Ȳ)`, where Ȳ is the observed mean, in units of Y's range.
    /// The result does not depend on Y's origin or units.
    Mean,
    /// Screen all rows against `δ·Y`. If Y is far from 0, this sees little but δ.
    Zero,
    /// Screen only the rows that have a response.
    Drop,
}

/// The share of the columns whose scores against δ are put down to chance.
const CHANCE_SHARE: f64 = 0.9;
/// δ is weaker evidence than Y: a column may explain who responds and nothing else.
const MISSINGNESS_WEIGHT: f64 = 0.5;

/// The scores of [`Imputation::Combined`]. `scale` puts those against δ on the scale of the others.
pub(crate) fn combine(complete: &[f64], missingness: &[f64], scale: f64) -> Vec<f64> {
    let decile = (CHANCE_SHARE * (missingness.len() - 1) as f64) as usize;
    let chance = *missingness.to_vec().select_nth_unstable_by(decile, f64::total_cmp).1;
    let raise = |(&score, &of_missingness): (&f64, &f64)| {
        score + (MISSINGNESS_WEIGHT * scale * (of_missingness - chance)).min(score).max(0.0)
    };
    complete.iter().zip(missingness).map(raise).collect()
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

    pub(crate) fn rows(&self) -> usize {
        self.rows.len()
    }

    pub(crate) fn missing(&self) -> usize {
        self.rows.len() - self.observed.rows()
    }

    /// For [`Imputation::Combined`], this is the part that is about Y.
    pub(crate) fn impute(&self, imputation: Imputation) -> Target {
        let sample = match (imputation, &self.observed.0) {
            _ if self.missing() == 0 => return self.complete_rows(),
            (Imputation::Drop | Imputation::Combined, _) => return self.complete_rows(),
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
