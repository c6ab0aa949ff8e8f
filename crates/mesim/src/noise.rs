//! Imperfect readings of covariates: additive error, replicates and outliers.

use crate::error::{Domain, check_count, check_length, check_overflow};
use crate::{Matrix, Result, Stream};

/// The variance of normal measurement error that is independent between entries.
#[derive(Debug, Clone, PartialEq)]
pub enum ErrorVariance {
    /// The same for every column.
    Scalar(f64),
    /// One for each column; 0 leaves a column exact.
    PerColumn(Vec<f64>),
}

impl ErrorVariance {
    /// One noisy reading of every entry of `x`.
    pub fn add_to(&self, x: &Matrix, rng: &mut Stream) -> Result<Matrix> {
        self.read(x, &vec![true; x.rows()], rng)
    }

    /// Independent readings of `x`, one matrix each. A reading that was not taken is NaN.
    ///
    /// ```
    /// use mesim::{Covariates, ErrorVariance, Replicates, Stream};
    ///
    /// let rng = &mut Stream::new(1, 0);
    /// let x = Covariates::Independent.sample(100, 3, rng)?;
    /// let plan = Replicates { readings: 2, share: 0.25 };
    /// let readings = ErrorVariance::Scalar(0.5).replicate(&x, plan, rng)?;
    /// assert_eq!(readings[1].column(0).iter().filter(|w| !w.is_nan()).count(), 25);
    /// # Ok::<(), mesim::Error>(())
    /// ```
    pub fn replicate(&self, x: &Matrix, plan: Replicates, rng: &mut Stream) -> Result<Vec<Matrix>> {
        check_count("the number of readings", plan.readings)?;
        Domain::UnitInterval.check("the share of replicated rows", plan.share)?;
        let mut readings = vec![self.add_to(x, rng)?];
        let mut is_replicated = vec![false; x.rows()];
        rng.subset(x.rows(), plan.share).into_iter().for_each(|row| is_replicated[row] = true);
        for _ in 1..plan.readings {
            readings.push(self.read(x, &is_replicated, rng)?);
        }
        Ok(readings)
    }

    fn read(&self, x: &Matrix, is_read: &[bool], rng: &mut Stream) -> Result<Matrix> {
        let variances = match self {
            Self::Scalar(variance) => &vec![*variance; x.cols()],
            Self::PerColumn(variances) => variances,
        };
        check_length("the list of error variances", variances.len(), x.cols())?;
        Domain::NonNegative.check_all("an error variance", variances)?;
        Matrix::from_fn(x.rows(), x.cols(), |row, column| {
            if is_read[row] {
                x.column(column)[row] + variances[column].sqrt() * rng.normal()
            } else {
                f64::NAN
            }
        })
    }
}

/// How often rows are read.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Replicates {
    /// The number of readings of a replicated row. Every other row has only the first.
    pub readings: usize,
    /// The share of rows, chosen at random, that are replicated; 1 for all.
    pub share: f64,
}

/// Gross errors in a few entries of a matrix.
///
/// ```
/// use mesim::{Covariates, Outliers, Stream};
///
/// let rng = &mut Stream::new(1, 0);
/// let mut x = Covariates::Independent.sample(50, 10, rng)?;
/// let entries = Outliers { share: 0.02, shift: 10.0 }.inject(&mut x, rng)?;
/// assert_eq!(entries.len(), 10);
/// # Ok::<(), mesim::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Outliers {
    /// The share of entries, chosen at random, that are moved.
    pub share: f64,
    /// How far each moves, up or down with equal chance.
    pub shift: f64,
}

impl Outliers {
    /// Moves entries of `x`, and returns the `(row, column)` of each.
    pub fn inject(self, x: &mut Matrix, rng: &mut Stream) -> Result<Vec<(usize, usize)>> {
        Domain::UnitInterval.check("the share of outliers", self.share)?;
        Domain::NonNegative.check("the outliers' shift", self.shift)?;
        let rows = x.rows();
        let values = x.as_mut_slice();
        let largest = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
        check_overflow("an outlier", vec![largest + self.shift])?;
        let entries = rng.subset(values.len(), self.share);
        for &entry in &entries {
            values[entry] += if rng.chance(0.5) { self.shift } else { -self.shift };
        }
        Ok(entries.into_iter().map(|entry| (entry % rows, entry / rows)).collect())
    }
}
