//! Dense covariates with a chosen correlation.

use crate::error::{Domain, check_count, check_length};
use crate::{Error, Matrix, Result, Stream};

/// The distribution of one row of covariates. Rows are independent.
///
/// Columns are standard normal unless the variant says otherwise.
///
/// ```
/// use mesim::{Covariates, Stream};
///
/// let x = Covariates::Block { size: 5, correlation: 0.8 }.sample(50, 20, &mut Stream::new(1, 0))?;
/// assert_eq!((x.rows(), x.cols()), (50, 20));
/// # Ok::<(), mesim::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Covariates {
    /// No correlation.
    Independent,
    /// Columns `j` and `k` have correlation `ρ^|j − k|`.
    Ar1 {
        /// ρ, from −1 to 1.
        correlation: f64,
    },
    /// Every pair of columns has the same correlation.
    Equicorrelated {
        /// From 0 to 1.
        correlation: f64,
    },
    /// Independent runs of equicorrelated columns.
    Block {
        /// The columns in a block. The last block may have fewer.
        size: usize,
        /// The correlation within a block, from 0 to 1.
        correlation: f64,
    },
    /// Each column mixes a few shared factors, in a random direction, with noise of its own.
    /// The directions are drawn anew for each matrix.
    LatentFactor {
        /// The number of factors.
        factors: usize,
        /// The share of each column's variance that the factors explain, from 0 to 1.
        explained: f64,
    },
    /// Normal with this positive-definite covariance matrix. Unlike the others, which are linear
    /// in the size of the result, it costs O(p³ + n·p²).
    Covariance(Matrix),
    /// Independent counts 0, 1 or 2 of an allele in Hardy–Weinberg equilibrium. Each column's
    /// allele frequency is uniform between the two bounds.
    Genotypes {
        /// The lowest frequency, from 0 to 1.
        min_frequency: f64,
        /// The highest frequency, from `min_frequency` to 1.
        max_frequency: f64,
    },
}

impl Covariates {
    /// Draws a `rows × cols` matrix.
    pub fn sample(&self, rows: usize, cols: usize, rng: &mut Stream) -> Result<Matrix> {
        let mut x = Matrix::from_fn(rows, cols, |_, _| 0.0)?;
        match *self {
            Self::Independent => x.as_mut_slice().fill_with(|| rng.normal()),
            Self::Ar1 { correlation } => fill_ar1(&mut x, correlation, rng)?,
            Self::Equicorrelated { correlation } => {
                fill_blocks(&mut x, usize::MAX, correlation, rng)?;
            }
            Self::Block { size, correlation } => fill_blocks(&mut x, size, correlation, rng)?,
            Self::LatentFactor { factors, explained } => {
                fill_from_factors(&mut x, factors, explained, rng)?;
            }
            Self::Covariance(ref covariance) => fill_with_covariance(&mut x, covariance, rng)?,
            Self::Genotypes { min_frequency, max_frequency } => {
                fill_genotypes(&mut x, min_frequency, max_frequency, rng)?;
            }
        }
        Ok(x)
    }
}

fn columns_mut(x: &mut Matrix) -> impl Iterator<Item = &mut [f64]> {
    let rows = x.rows();
    x.as_mut_slice().chunks_exact_mut(rows)
}

/// Fills `column` with standard normals that have this correlation with the standard normal `base`.
fn fill_correlated(column: &mut [f64], base: &[f64], correlation: f64, rng: &mut Stream) {
    let own = (1.0 - correlation * correlation).sqrt();
    for (value, base) in column.iter_mut().zip(base) {
        *value = correlation * base + own * rng.normal();
    }
}

fn fill_ar1(x: &mut Matrix, correlation: f64, rng: &mut Stream) -> Result<()> {
    Domain::Correlation.check("the correlation", correlation)?;
    let start = rng.normals(x.rows());
    let mut previous = start.as_slice();
    for column in columns_mut(x) {
        fill_correlated(column, previous, correlation, rng);
        previous = column;
    }
    Ok(())
}

fn fill_blocks(x: &mut Matrix, size: usize, correlation: f64, rng: &mut Stream) -> Result<()> {
    check_count("the block size", size)?;
    let loading = Domain::UnitInterval.check("the correlation", correlation)?.sqrt();
    let mut shared = Vec::new();
    for (index, column) in columns_mut(x).enumerate() {
        if index % size == 0 {
            shared = rng.normals(column.len());
        }
        fill_correlated(column, &shared, loading, rng);
    }
    Ok(())
}

fn fill_from_factors(x: &mut Matrix, count: usize, explained: f64, rng: &mut Stream) -> Result<()> {
    check_count("the number of factors", count)?;
    let loading = Domain::UnitInterval.check("the explained share", explained)?.sqrt();
    let factors = Covariates::Independent.sample(x.rows(), count, rng)?;
    for column in columns_mut(x) {
        let mut direction = rng.normals(count);
        let length = direction.iter().map(|d| d * d).sum::<f64>().sqrt();
        direction.iter_mut().for_each(|d| *d /= length);
        fill_correlated(column, &factors.linear_predictor(0.0, &direction)?, loading, rng);
    }
    Ok(())
}

fn fill_with_covariance(x: &mut Matrix, covariance: &Matrix, rng: &mut Stream) -> Result<()> {
    check_length("a column of the covariance matrix", covariance.rows(), x.cols())?;
    check_length("a row of the covariance matrix", covariance.cols(), x.cols())?;
    let factor = cholesky_rows(covariance)?;
    let independent = Covariates::Independent.sample(x.rows(), x.cols(), rng)?;
    for (column, weights) in columns_mut(x).zip(&factor) {
        column.copy_from_slice(&independent.linear_predictor(0.0, weights)?);
    }
    Ok(())
}

/// The rows of the lower-triangular `L` with `L·Lᵀ = covariance`.
fn cholesky_rows(covariance: &Matrix) -> Result<Vec<Vec<f64>>> {
    let size = covariance.rows();
    let mut factor = vec![vec![0.0; size]; size];
    for row in 0..size {
        for column in 0..=row {
            let entry = covariance.column(column)[row];
            if (entry - covariance.column(row)[column]).abs() > 1e-12 * entry.abs() {
                return Err(Error::Asymmetric { row, column });
            }
            let explained: f64 = (0..column).map(|k| factor[row][k] * factor[column][k]).sum();
            let rest = entry - explained;
            factor[row][column] = if column < row {
                rest / factor[column][column]
            } else if rest > 0.0 {
                rest.sqrt()
            } else {
                return Err(Error::NotPositiveDefinite { column });
            };
        }
    }
    Ok(factor)
}

fn fill_genotypes(x: &mut Matrix, min: f64, max: f64, rng: &mut Stream) -> Result<()> {
    Domain::UnitInterval.check("the lowest allele frequency", min)?;
    Domain::UnitInterval.check("the highest allele frequency", max)?;
    let width = Domain::NonNegative.check("the highest frequency less the lowest", max - min)?;
    for column in columns_mut(x) {
        let frequency = min + width * rng.uniform();
        column.fill_with(|| f64::from(rng.chance(frequency)) + f64::from(rng.chance(frequency)));
    }
    Ok(())
}
