//! What was observed of the covariates.

use std::borrow::Cow;
use std::ops::Range;

use optim::{ErrorCovariance, InputError};
use rayon::prelude::*;

use crate::error::check_length;
use crate::{Error, Result};

/// What was observed of one covariate. NaN is a blank.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Column<'a> {
    /// One value for each row, exact unless [`Covariates::with_error`] gives it a variance.
    Values(&'a [f64]),
    /// One noisy reading for each row.
    OwnError {
        /// The readings.
        readings: &'a [f64],
        /// The standard error of each.
        sd: &'a [f64],
    },
    /// Readings with independent errors of one variance, which is estimated. Each slice is one
    /// occasion, and a row may have any number of them.
    Replicates(Vec<&'a [f64]>),
    /// A two-valued covariate that is sometimes recorded as its other value.
    Misclassified {
        /// The recorded values. The higher is the positive one.
        readings: &'a [f64],
        /// The chance that a true positive is recorded as one.
        sensitivity: f64,
        /// The chance that a true negative is recorded as one.
        specificity: f64,
    },
}

/// A number that may differ by row.
#[derive(Debug, Clone)]
pub(crate) enum ByRow {
    Same(f64),
    Each(Vec<f64>),
}

impl ByRow {
    fn new(values: Vec<f64>) -> Self {
        let same = values.iter().all(|&value| value == values[0]);
        if same { Self::Same(values[0]) } else { Self::Each(values) }
    }

    pub fn get(&self, row: usize) -> f64 {
        match self {
            Self::Same(value) => *value,
            Self::Each(values) => values[row],
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Noise {
    None,
    /// The variance of each row's reading.
    Known(ByRow),
    /// Each row's number of readings, and their sum of squares about their mean.
    Replicated {
        counts: Vec<f64>,
        squares: Vec<f64>,
    },
    Misclassified {
        sensitivity: f64,
        specificity: f64,
    },
}

/// A checked column, with replicates averaged.
#[derive(Debug, Clone)]
pub(crate) struct Reading<'a> {
    pub values: Cow<'a, [f64]>,
    pub blanks: Vec<u32>,
    pub noise: Noise,
}

/// Checked columns, which any number of fits and folds can share.
///
/// ```
/// use latent::{Column, Covariates};
///
/// let (age, urban, rural) = ([61.0, f64::NAN, 47.0], [1.0, 0.0, f64::NAN], [0.0, 0.0, f64::NAN]);
/// let columns = [&age, &urban, &rural].map(|values| Column::Values(values));
/// let covariates = Covariates::new(3, columns.into())?.with_category(1..3)?;
/// assert_eq!(covariates.blanks(0), 1);
/// # Ok::<(), latent::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Covariates<'a> {
    pub(crate) rows: usize,
    pub(crate) columns: Vec<Reading<'a>>,
    pub(crate) categories: Vec<Range<usize>>,
    error: Option<&'a ErrorCovariance>,
}

impl<'a> Covariates<'a> {
    /// Checks the columns, which must have `rows` rows each.
    pub fn new(rows: usize, columns: Vec<Column<'a>>) -> Result<Self> {
        if rows == 0 {
            return Err(InputError::NoRows.into());
        }
        let read = |(index, column)| Reading::new(column, index, rows);
        let columns: Vec<_> = columns.into_par_iter().enumerate().map(read).collect();
        let columns = columns.into_iter().collect::<Result<_>>()?;
        Ok(Self { rows, columns, categories: Vec::new(), error: None })
    }

    /// Says that these columns are the 0/1 indicators of one categorical covariate.
    pub fn with_category(mut self, columns: Range<usize>) -> Result<Self> {
        for column in columns.clone() {
            let taken = self.categories.iter().any(|other| other.contains(&column));
            if taken || !matches!(self.reading(column)?.noise, Noise::None) {
                return Err(Error::TwoRoles { column });
            }
        }
        let is_valid = |&row: &usize| {
            let mut values = columns.clone().map(|column| self.columns[column].values[row]);
            values.clone().all(f64::is_nan)
                || (values.clone().sum::<f64>() <= 1.0 && values.all(|x| x == 0.0 || x == 1.0))
        };
        if let Some(row) = (0..self.rows).find(|row| !is_valid(row)) {
            return Err(Error::Indicators { column: columns.start, row });
        }
        self.categories.push(columns);
        Ok(self)
    }

    /// States the error variances and covariances of [`Column::Values`], which are taken as known.
    ///
    /// # Panics
    /// If `error` has row scales of another length than the columns.
    pub fn with_error(mut self, error: &'a ErrorCovariance) -> Result<Self> {
        for (column, reading) in self.columns.iter_mut().enumerate() {
            let mut variances = error.row_variances(&[(column, 1.0)], self.rows);
            // A blank's variance, which may be anything, must not make the rows differ.
            let seen = reading.values.iter().position(|value| !value.is_nan());
            let usual = seen.map_or(0.0, |row| variances[row]);
            reading.blanks.iter().for_each(|&row| variances[row as usize] = usual);
            if let Some(row) = variances.iter().position(|v| !(v.is_finite() && *v >= 0.0)) {
                return Err(Error::StandardError { column, row, value: variances[row] });
            }
            if variances.iter().any(|&variance| variance > 0.0) {
                let indicates = self.categories.iter().any(|range| range.contains(&column));
                if indicates || !matches!(reading.noise, Noise::None) {
                    return Err(Error::TwoRoles { column });
                }
                reading.noise = Noise::Known(ByRow::new(variances));
            }
        }
        Ok(Self { error: Some(error), ..self })
    }

    /// The number of rows in which a column is blank.
    ///
    /// # Panics
    /// If there is no such column.
    pub fn blanks(&self, column: usize) -> usize {
        self.columns[column].blanks.len()
    }

    pub(crate) fn reading(&self, column: usize) -> Result<&Reading<'a>> {
        self.columns.get(column).ok_or(Error::NoSuchColumn { column })
    }

    pub(crate) fn has_correlated_error(&self, column: usize) -> bool {
        self.error.is_some_and(|error| error.is_correlated(column))
            && matches!(self.columns[column].noise, Noise::Known(_))
    }

    /// The stated covariance of two columns' errors.
    pub(crate) fn error_covariance(&self, first: usize, second: usize) -> ByRow {
        let Some(error) = self.error else { return ByRow::Same(0.0) };
        // The variances cancel between a sum and a difference, best if they are of one size.
        let unit = |column| error.row_variances(&[(column, 1.0)], self.rows).into_iter();
        let unit =
            |column| unit(column).filter(|v| v.is_finite()).fold(0.0, f64::max).sqrt().recip();
        let (a, b) = (unit(first), unit(second));
        let [sum, difference] =
            [b, -b].map(|b| error.row_variances(&[(first, a), (second, b)], self.rows));
        ByRow::new(sum.iter().zip(difference).map(|(s, d)| (s - d) / (4.0 * a * b)).collect())
    }
}

impl<'a> Reading<'a> {
    fn new(given: Column<'a>, column: usize, rows: usize) -> Result<Self> {
        let plain = |values: &'a [f64]| {
            check_length("a column", values.len(), rows)?;
            let blanks = not_finite(values);
            match blanks.iter().map(|&row| row as usize).find(|&row| !values[row].is_nan()) {
                Some(row) => Err(InputError::NotFinite { column, row, value: values[row] }.into()),
                None => Ok::<_, Error>(Self { values: values.into(), blanks, noise: Noise::None }),
            }
        };
        match given {
            Column::Values(values) => plain(values),
            Column::OwnError { readings, sd } => {
                let reading = plain(readings)?;
                check_length("the standard errors", sd.len(), rows)?;
                let variance = |(row, &value): (usize, &f64)| match readings[row].is_nan() {
                    true => Ok(0.0),
                    false if value >= 0.0 && (value * value).is_finite() => Ok(value * value),
                    false => Err(Error::StandardError { column, row, value }),
                };
                let variances = sd.iter().enumerate().map(variance).collect::<Result<_>>()?;
                Ok(Self { noise: Noise::Known(ByRow::new(variances)), ..reading })
            }
            Column::Replicates(occasions) => {
                occasions.iter().try_for_each(|values| plain(values).map(drop))?;
                Self::averaged(&occasions, column, rows)
            }
            Column::Misclassified { readings, sensitivity, specificity } => {
                if !(sensitivity <= 1.0 && specificity <= 1.0 && sensitivity + specificity > 1.0) {
                    return Err(Error::Rates { column, sensitivity, specificity });
                }
                let noise = Noise::Misclassified { sensitivity, specificity };
                let reading = Self { noise, ..plain(readings)? };
                if reading.blanks.len() < rows && reading.two_values().is_none() {
                    return Err(Error::NotTwoValued { column });
                }
                Ok(reading)
            }
        }
    }

    fn averaged(occasions: &[&[f64]], column: usize, rows: usize) -> Result<Self> {
        let (mut means, mut counts, mut squares) = (Vec::new(), Vec::new(), Vec::new());
        for row in 0..rows {
            let read = occasions.iter().map(|values| values[row]).filter(|value| !value.is_nan());
            let count = read.clone().count() as f64;
            let mean = read.clone().sum::<f64>() / count;
            means.push(mean);
            counts.push(count);
            squares.push(read.map(|value| (value - mean).powi(2)).sum::<f64>());
        }
        let blanks = not_finite(&means);
        if blanks.len() < rows && counts.iter().all(|&count| count < 2.0) {
            return Err(Error::NoReplicates { column });
        }
        let agree = squares.iter().all(|&square| square == 0.0);
        let noise = if agree { Noise::None } else { Noise::Replicated { counts, squares } };
        Ok(Self { values: means.into(), blanks, noise })
    }

    /// Whether every row's value is known exactly.
    pub fn is_perfect(&self) -> bool {
        self.blanks.is_empty() && matches!(self.noise, Noise::None)
    }

    /// The number of rows in which it is read.
    pub fn count(&self) -> usize {
        self.values.len() - self.blanks.len()
    }

    /// The lower and the higher value, if there are just two.
    pub fn two_values(&self) -> Option<[f64; 2]> {
        let mut seen = self.values.iter().copied().filter(|value| !value.is_nan());
        let first = seen.next()?;
        let second = seen.find(|&value| value != first)?;
        seen.all(|x| x == first || x == second).then(|| [first.min(second), first.max(second)])
    }

    /// The rows that are read and have weight, with that weight.
    pub fn seen(&self, weights: &[f64]) -> impl Iterator<Item = (usize, f64)> + Clone {
        let rows = weights.iter().copied().enumerate();
        rows.filter(|&(row, weight)| weight > 0.0 && !self.values[row].is_nan())
    }

    /// The weighted mean of `of_row` over those rows; NaN if there are none.
    pub fn mean_of(&self, weights: &[f64], of_row: impl Fn(usize) -> f64) -> f64 {
        let add = |(sum, total), (row, weight)| (sum + weight * of_row(row), total + weight);
        let (sum, total) = self.seen(weights).fold((0.0, 0.0), add);
        sum / total
    }

    /// Each row's error variance, with that of replicates pooled over the weighted rows, or over
    /// all if those show none.
    pub fn error_variances(&self, weights: &[f64]) -> ByRow {
        match &self.noise {
            Noise::None | Noise::Misclassified { .. } => ByRow::Same(0.0),
            Noise::Known(variances) => variances.clone(),
            Noise::Replicated { counts, .. } => {
                let pooled = self.pooled_variance(weights);
                ByRow::Each(counts.iter().map(|count| pooled / count.max(1.0)).collect())
            }
        }
    }

    /// The variance of one replicate about its row's true value.
    pub fn pooled_variance(&self, weights: &[f64]) -> f64 {
        let Noise::Replicated { counts, squares } = &self.noise else { return 0.0 };
        let pooled = |weights: &[f64]| {
            self.mean_of(weights, |row| squares[row]) / self.mean_of(weights, |i| counts[i] - 1.0)
        };
        let own = Some(pooled(weights)).filter(|variance| *variance > 0.0);
        own.unwrap_or_else(|| pooled(&vec![1.0; counts.len()]))
    }
}

/// Has no branch that depends on a value, because scattered blanks cannot be predicted.
fn not_finite(values: &[f64]) -> Vec<u32> {
    let count = values.iter().filter(|value| !value.is_finite()).count();
    let (mut rows, mut found) = (vec![0; count + 1], 0);
    for (row, value) in values.iter().enumerate().take(if count > 0 { values.len() } else { 0 }) {
        rows[found] = row as u32;
        found += usize::from(!value.is_finite());
    }
    rows.truncate(count);
    rows
}
