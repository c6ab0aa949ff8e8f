//! What was observed of the covariates.

use std::ops::Range;

use optim::{ErrorCovariance, InputError, Product};
use rayon::prelude::*;

use crate::error::check_length;
use crate::reading::{ByRow, Noise, Reading};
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
    products: &'a [Product],
    frequencies: Option<&'a [f64]>,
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
        Ok(Self {
            rows,
            columns,
            categories: Vec::new(),
            error: None,
            products: &[],
            frequencies: None,
        })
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
    /// Any products that `error` has are [taken](Self::with_products) too.
    ///
    /// # Panics
    /// If `error` has row scales of another length than the columns.
    pub fn with_error(mut self, error: &'a ErrorCovariance) -> Result<Self> {
        let is_own = |column: usize| error.product(column).is_none();
        for (column, reading) in self.columns.iter_mut().enumerate().filter(|own| is_own(own.0)) {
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
        let products = if self.products.is_empty() { error.products() } else { self.products };
        Self { error: Some(error), ..self }.with_products(products)
    }

    /// Says which columns are others times an exact number in each row. Their values are worked out
    /// from those, whatever was given, and they take no part in the covariate model.
    ///
    /// A multiplier is conditioned on only if it is itself one of a model's columns.
    pub fn with_products(mut self, products: &'a [Product]) -> Result<Self> {
        let mut is_product = vec![false; self.columns.len()];
        for &Product { column, .. } in products {
            self.reading(column)?;
            let indicates = self.categories.iter().any(|range| range.contains(&column));
            if std::mem::replace(&mut is_product[column], true) || indicates {
                return Err(Error::TwoRoles { column });
            }
        }
        for product in products {
            check_each(
                "a product's multiplier",
                &product.times,
                self.rows,
                "finite",
                f64::is_finite,
            )?;
            self.columns[product.column] = self.reading(product.of)?.times(product);
            if is_product[product.of] {
                return Err(Error::TwoRoles { column: product.of });
            }
        }
        Ok(Self { products, ..self })
    }

    /// Says how many subjects each row stands for. A fit is then that of the rows repeated so
    /// often, each copy with its row's weight.
    pub fn with_frequencies(self, frequencies: &'a [f64]) -> Result<Self> {
        let is_valid = |count: f64| count.is_finite() && count >= 0.0;
        check_each("the frequency", frequencies, self.rows, "finite, and zero or more", is_valid)?;
        Ok(Self { frequencies: Some(frequencies), ..self })
    }

    pub(crate) fn frequency(&self, row: usize) -> f64 {
        self.frequencies.map_or(1.0, |frequencies| frequencies[row])
    }

    /// The number of subjects in all the rows.
    pub(crate) fn subjects(&self) -> f64 {
        self.frequencies.map_or(self.rows as f64, |frequencies| frequencies.iter().sum())
    }

    /// The number of subjects for whom a column is blank.
    pub(crate) fn blank_subjects(&self, column: usize) -> f64 {
        self.columns[column].blanks.iter().map(|&row| self.frequency(row as usize)).sum()
    }

    /// Whether each of `columns` was said to be a product.
    pub(crate) fn are_products(&self, columns: &[usize]) -> Vec<bool> {
        let mut all = vec![false; self.columns.len()];
        self.products.iter().for_each(|product| all[product.column] = true);
        columns.iter().map(|&column| all[column]).collect()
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
        self.error.is_some_and(|error| error.is_in_block(column))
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

fn check_each(
    what: &'static str,
    values: &[f64],
    rows: usize,
    rule: &'static str,
    holds: impl Fn(f64) -> bool,
) -> Result<()> {
    check_length(what, values.len(), rows)?;
    match values.iter().position(|&value| !holds(value)) {
        Some(index) => Err(InputError::Value { what, rule, index, value: values[index] }.into()),
        None => Ok(()),
    }
}
