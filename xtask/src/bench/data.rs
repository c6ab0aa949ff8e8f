//! A data set, in the one form from which every entrant's input is made.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use undilute::mesim::{Matrix, SparseMatrix};
use undilute::{Column, Family, Table};
use undilute_io::{ReadOptions, read_table};

/// The covariates.
#[derive(Clone)]
pub enum Design {
    Dense(Matrix),
    Sparse(SparseMatrix),
    /// Column by column, with NaN for a blank.
    Incomplete {
        rows: usize,
        values: Vec<f64>,
    },
}

impl Design {
    pub fn cols(&self) -> usize {
        match self {
            Self::Dense(x) => x.cols(),
            Self::Sparse(x) => x.cols(),
            Self::Incomplete { rows, values } => values.len() / rows,
        }
    }

    /// Visits the row and value of each stored entry of a column.
    pub fn for_each_in(&self, column: usize, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Dense(x) => x.column(column).iter().enumerate().for_each(|(i, &v)| visit(i, v)),
            Self::Incomplete { rows, values } => {
                (0..*rows).for_each(|i| visit(i, values[column * rows + i]))
            }
            Self::Sparse(x) => {
                let (rows, values) = x.column(column);
                rows.iter().zip(values).for_each(|(&i, &v)| visit(i as usize, v));
            }
        }
    }

    /// `intercept + X·β`, from the `(column, value)` pairs of β that are not zero.
    pub fn predict(&self, intercept: f64, terms: &[(usize, f64)]) -> Vec<f64> {
        let mut eta = vec![intercept; self.rows()];
        for &(column, beta) in terms {
            self.for_each_in(column, |row, value| eta[row] += beta * value);
        }
        eta
    }

    /// A column's mean and its 1/n standard deviation.
    pub fn moments(&self, column: usize) -> (f64, f64) {
        let (rows, mut sum, mut zeros) = (self.rows() as f64, 0.0, self.rows() as f64);
        self.for_each_in(column, |_, value| (sum, zeros) = (sum + value, zeros - 1.0));
        let mean = sum / rows;
        let mut squares = zeros * mean * mean;
        self.for_each_in(column, |_, value| squares += (value - mean).powi(2));
        (mean, (squares / rows).sqrt())
    }

    fn rows(&self) -> usize {
        match self {
            Self::Dense(x) => x.rows(),
            Self::Sparse(x) => x.rows(),
            Self::Incomplete { rows, .. } => *rows,
        }
    }
}

#[derive(Clone)]
pub struct Dataset {
    pub x: Design,
    pub y: Vec<f64>,
    /// Each row's subject; empty unless the data are longitudinal.
    pub subjects: Vec<f64>,
    /// Each row's time of exit; empty unless `y` marks the events of a survival study.
    pub times: Vec<f64>,
}

impl Dataset {
    /// Independent rows, with no times.
    pub fn new(x: Design, y: Vec<f64>) -> Self {
        Self { x, y, subjects: Vec::new(), times: Vec::new() }
    }

    /// The name of the response in [`table`](Self::table).
    pub const RESPONSE: &str = "y";

    /// Borrows the covariates and the response.
    pub fn table(&self) -> undilute::Result<Table<'_>> {
        let covariates = match &self.x {
            Design::Dense(x) => Table::from_column_major(x.as_slice(), x.rows()),
            Design::Incomplete { rows, values } => Table::from_column_major(values, *rows),
            Design::Sparse(x) => Table::numbered((0..x.cols()).map(|column| {
                let (rows, values) = x.column(column);
                Column::Sparse { length: x.rows(), rows, values }
            })),
        };
        covariates?.with(Self::RESPONSE, &self.y[..])
    }

    /// Reads a user's file. Peers take only a matrix, so text and gaps are refused.
    pub fn read(path: &Path, response: &str) -> Result<(Self, Family)> {
        let table = read_table(path, &ReadOptions::default())?.table;
        let (mut values, mut y) = (Vec::new(), None);
        for (name, column) in table.names().iter().zip(table.columns()) {
            let numbers = match column {
                Column::Text(labels) if name == response && labels.levels().len() == 2 => {
                    labels.codes().iter().map(|code| code.map_or(f64::NAN, f64::from)).collect()
                }
                Column::Numeric(numbers) => numbers.to_vec(),
                Column::Text(labels) if labels.levels().len() == table.rows() => continue,
                _ => bail!("column '{name}' is text, and the peers need numbers"),
            };
            ensure!(numbers.iter().all(|v| v.is_finite()), "column '{name}' has a missing value");
            if name == response { y = Some(numbers) } else { values.extend(numbers) }
        }
        let mut y = y.with_context(|| format!("the file has no column '{response}'"))?;
        let low = y.iter().copied().fold(f64::INFINITY, f64::min);
        let high = y.iter().copied().fold(low, f64::max);
        ensure!(low < high, "the response '{response}' is constant");
        let binary = y.iter().all(|&value| value == low || value == high);
        if binary {
            y.iter_mut().for_each(|value| *value = f64::from(*value == high));
        }
        let x = Matrix::from_column_major(y.len(), values.len() / y.len(), values)?;
        let family = if binary { Family::Binomial } else { Family::Gaussian };
        Ok((Self::new(Design::Dense(x), y), family))
    }
}

/// The mean of some values and their 1/n standard deviation.
pub fn mean_and_sd(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt())
}
