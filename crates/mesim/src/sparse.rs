//! Sparse covariates.

use crate::error::{Domain, check_count};
use crate::matrix::linear_predictor;
use crate::{Error, Result, Stream};

/// A matrix in compressed sparse column (CSC) form, with increasing rows in each column.
///
/// ```
/// let x = mesim::SparseMatrix::sample(1_000, 50, 0.01, &mut mesim::Stream::new(1, 0))?;
/// let (rows, values) = x.column(3);
/// assert!(rows.is_sorted() && rows.len() == values.len());
/// # Ok::<(), mesim::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct SparseMatrix {
    rows: usize,
    column_starts: Vec<usize>,
    row_indices: Vec<u32>,
    values: Vec<f64>,
}

impl SparseMatrix {
    /// Draws a matrix whose entries are standard normal with probability `density`, and else zero.
    /// The time is linear in the number of columns and non-zeros.
    pub fn sample(rows: usize, cols: usize, density: f64, rng: &mut Stream) -> Result<Self> {
        check_count("the number of rows", rows)?;
        Domain::UnitInterval.check("the density", density)?;
        let (mut column_starts, mut row_indices, mut values) = (vec![0], Vec::new(), Vec::new());
        let expected_entries = (density * rows as f64 * cols as f64) as usize;
        if u32::try_from(rows).is_err()
            || column_starts.try_reserve_exact(cols).is_err()
            || values.try_reserve(expected_entries).is_err()
        {
            return Err(Error::TooLarge { rows, cols });
        }

        // The runs of zeros are geometric, so they can be skipped without visiting them.
        let log_zero_chance = (-density).ln_1p();
        let zero_run =
            |rng: &mut Stream| ((-rng.uniform()).ln_1p() / log_zero_chance).abs().floor();
        for _ in 0..cols {
            let mut row = zero_run(rng);
            while row < rows as f64 {
                row_indices.push(row as u32);
                values.push(rng.normal());
                row += 1.0 + zero_run(rng);
            }
            column_starts.push(values.len());
        }
        Ok(Self { rows, column_starts, row_indices, values })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.column_starts.len() - 1
    }

    /// Where each column starts among the stored entries, then their count.
    pub fn column_starts(&self) -> &[usize] {
        &self.column_starts
    }

    /// The row of each stored entry.
    pub fn row_indices(&self) -> &[u32] {
        &self.row_indices
    }

    /// The value of each stored entry.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The rows and values of one column's stored entries.
    ///
    /// # Panics
    ///
    /// Like indexing a slice, if `column` is out of range.
    pub fn column(&self, column: usize) -> (&[u32], &[f64]) {
        let stored = self.column_starts[column]..self.column_starts[column + 1];
        (&self.row_indices[stored.clone()], &self.values[stored])
    }

    /// `intercept + X·beta`.
    pub fn linear_predictor(&self, intercept: f64, beta: &[f64]) -> Result<Vec<f64>> {
        linear_predictor((self.rows, self.cols()), intercept, beta, |column| {
            let (rows, values) = self.column(column);
            rows.iter().zip(values).map(|(&row, &value)| (row as usize, value))
        })
    }
}
