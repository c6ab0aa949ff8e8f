//! A dense matrix, stored by columns.

use crate::error::{Domain, check_column, check_count, check_length, check_overflow};
use crate::{Error, Result};

/// A dense matrix with at least one row, stored column after column without padding.
///
/// ```
/// let x = mesim::Matrix::from_column_major(2, 2, vec![1.0, 2.0, 3.0, 4.0])?;
/// assert_eq!(x.column(1), [3.0, 4.0]);
/// assert_eq!(x.linear_predictor(10.0, &[1.0, -1.0])?, [8.0, 8.0]);
/// # Ok::<(), mesim::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Matrix {
    rows: usize,
    values: Vec<f64>,
}

impl Matrix {
    /// Wraps `rows × cols` finite values, the first column first.
    pub fn from_column_major(rows: usize, cols: usize, values: Vec<f64>) -> Result<Self> {
        check_length("the matrix", values.len(), entry_count(rows, cols)?)?;
        Domain::Finite.check_all("an entry of the matrix", &values)?;
        Ok(Self { rows, values })
    }

    /// Fills a matrix with `entry(row, column)`, called in storage order.
    pub(crate) fn from_fn(
        rows: usize,
        cols: usize,
        mut entry: impl FnMut(usize, usize) -> f64,
    ) -> Result<Self> {
        let mut values = Vec::new();
        values
            .try_reserve_exact(entry_count(rows, cols)?)
            .map_err(|_| Error::TooLarge { rows, cols })?;
        for column in 0..cols {
            values.extend((0..rows).map(|row| entry(row, column)));
        }
        Ok(Self { rows, values })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.values.len() / self.rows
    }

    /// One column.
    ///
    /// # Panics
    ///
    /// Like indexing a slice, if `column` is out of range.
    pub fn column(&self, column: usize) -> &[f64] {
        &self.values[column * self.rows..][..self.rows]
    }

    /// Every column, in order.
    pub fn columns(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.rows)
    }

    /// All the values, column after column.
    pub fn as_slice(&self) -> &[f64] {
        &self.values
    }

    /// Gives up the values, column after column, without copying them.
    pub fn into_vec(self) -> Vec<f64> {
        self.values
    }

    /// `intercept + X·beta`.
    pub fn linear_predictor(&self, intercept: f64, beta: &[f64]) -> Result<Vec<f64>> {
        linear_predictor((self.rows, self.cols()), intercept, beta, |column| {
            self.column(column).iter().copied().enumerate()
        })
    }

    pub(crate) fn checked_column(&self, column: usize) -> Result<&[f64]> {
        check_column(column, self.cols())?;
        Ok(self.column(column))
    }

    pub(crate) fn as_mut_slice(&mut self) -> &mut [f64] {
        &mut self.values
    }
}

fn entry_count(rows: usize, cols: usize) -> Result<usize> {
    check_count("the number of rows", rows)?;
    rows.checked_mul(cols).ok_or(Error::TooLarge { rows, cols })
}

/// `intercept + X·beta` for any storage that can list a column's `(row, value)` entries.
pub(crate) fn linear_predictor<Entries: Iterator<Item = (usize, f64)>>(
    (rows, cols): (usize, usize),
    intercept: f64,
    beta: &[f64],
    entries: impl Fn(usize) -> Entries,
) -> Result<Vec<f64>> {
    check_length("the coefficient vector", beta.len(), cols)?;
    Domain::Finite.check_all("a coefficient", beta)?;
    let mut eta = vec![Domain::Finite.check("the intercept", intercept)?; rows];
    for column in (0..cols).filter(|&column| beta[column] != 0.0) {
        entries(column).for_each(|(row, value)| eta[row] += beta[column] * value);
    }
    check_overflow("the linear predictor", eta)
}
