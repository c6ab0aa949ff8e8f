//! The true covariates' mean and covariance, given noisy readings of them.
//!
//! A column is calibrated within a block of columns that tell of it. Narrow data are one block.
//! In wide data each column has its own: its clear neighbours, and the common factors.

mod block;
mod covariates;
mod errors;
mod factors;
mod neighbours;

use std::sync::{Arc, OnceLock};

use faer::Mat;
use optim::{ErrorCovariance, Product, Sample};
use rayon::prelude::*;

use crate::algebra::{add_scaled, gram, product};
use crate::{Error, Options};
use errors::BlockErrors;
use neighbours::Neighbours;

/// With this many rows for each column, one block of them all adds at most a tenth to the error.
const ROWS_PER_COLUMN: f64 = 10.0;
/// One block's cost is cubic in its columns, for each distinct row of error variances.
const WIDEST_BLOCK: usize = 128;
/// This many replicates would remove 95% of a column's error, so more neighbours add little.
const MOST_NEIGHBOURS: usize = 20;
/// A neighbourhood's covariance is estimated from at least this many rows for each column.
const ROWS_PER_NEIGHBOUR: f64 = 5.0;
/// Columns whose neighbours are sought in one pass over the design.
const BATCH: usize = 48;

/// Regression calibration of a sample's noisy columns, made for each when it is first asked for.
///
/// ```
/// use optim::{Design, ErrorCovariance, Rows, Sample};
/// use posterior::{Calibration, Covariates};
///
/// // A third of this column's variance is error, so readings move a third of the way to the mean.
/// let readings = [-3.0, 3.0].repeat(500);
/// let design = Design::from_column_major(&readings, 1000)?;
/// let sample = Sample::new(&design, Rows { response: &readings, ..Rows::default() }, true)?;
/// let error = ErrorCovariance::scalar(1, 3.0)?;
/// let expected = Calibration::new(&sample, Some(&error))?.expected(&[0])?;
/// assert!((expected[0][1] - 2.0).abs() < 0.01);
/// # Ok::<(), posterior::Error>(())
/// ```
#[derive(Debug)]
pub struct Calibration<'a> {
    readings: Readings<'a>,
    /// Each noisy column's, once it is made.
    fits: Vec<OnceLock<Fit>>,
    /// Absent when one block holds every column.
    neighbours: Option<Neighbours>,
}

/// One column's calibration.
#[derive(Debug, Clone)]
struct Fit {
    /// Its expected error in each row, in standard deviations of the column.
    errors: Vec<f64>,
    /// The columns that it was made from.
    block: Arc<[usize]>,
}

/// The sample's columns, centred and scaled whether or not the model has an intercept.
#[derive(Debug)]
struct Readings<'a> {
    sample: &'a Sample<'a>,
    error: Option<&'a ErrorCovariance>,
    noisy: Vec<bool>,
    /// The columns that are neither constant nor products.
    varying: Vec<usize>,
    size: f64,
}

impl Readings<'_> {
    fn product(&self, column: usize) -> Option<&Product> {
        self.error?.product(column)
    }

    fn sd(&self, column: usize) -> f64 {
        self.sample.moments(column).sd
    }

    /// What turns the sample's scale for a varying column into its standard deviation.
    fn rescaling(&self, column: usize) -> f64 {
        1.0 / (self.sample.inverse_scale(column) * self.sd(column))
    }

    fn standardised(&self, column: usize) -> Vec<f64> {
        let mut values = self.sample.column(column);
        if !self.sample.has_intercept() && self.sd(column) > 0.0 {
            let (scale, moments) = (self.rescaling(column), self.sample.moments(column));
            values.iter_mut().for_each(|value| *value = *value * scale - moments.mean / moments.sd);
        }
        values
    }

    /// The covariance of each varying column with each of the centred `vectors`, by column.
    fn covariances(&self, vectors: &[Vec<f64>]) -> Vec<f64> {
        let weighted =
            Vec::from_iter(vectors.iter().map(|own| product(own, self.sample.weights())));
        let mut out = vec![0.0; self.varying.len() * vectors.len()];
        if !vectors.is_empty() {
            let slices = Vec::from_iter(weighted.iter().map(Vec::as_slice));
            self.sample.correlate(&self.varying, &slices, &mut out);
            for (row, &column) in out.chunks_mut(vectors.len()).zip(&self.varying) {
                let scale = self.rescaling(column);
                row.iter_mut().for_each(|value| *value *= scale);
            }
        }
        out
    }

    fn most_neighbours(&self) -> usize {
        MOST_NEIGHBOURS.min((self.size / ROWS_PER_NEIGHBOUR) as usize)
    }

    /// The expected errors of the first `wanted` noisy columns of a block.
    fn calibrate(
        &self,
        block: &[usize],
        mut exact: Vec<Vec<f64>>,
        wanted: usize,
    ) -> Result<Vec<Vec<f64>>, Error> {
        let (noisy, others): (Vec<usize>, Vec<usize>) = block.iter().partition(|&&j| self.noisy[j]);
        exact.extend(others.iter().map(|&column| self.standardised(column)));
        let values = Vec::from_iter(noisy.iter().map(|&column| self.standardised(column)));
        let errors = BlockErrors::new(self, &noisy);
        block::expected_errors(values, exact, &errors, (self.sample.weights(), self.size), wanted)
    }
}

impl<'a> Calibration<'a> {
    /// Checks the error against the sample. Without one, every column is exact.
    pub fn new(sample: &'a Sample<'a>, error: Option<&'a ErrorCovariance>) -> Result<Self, Error> {
        Self::with_options(sample, error, &Options::default())
    }

    /// Like [`Self::new`], with the groups and the effective rows of a selection's options.
    pub fn with_options(
        sample: &'a Sample<'a>,
        error: Option<&'a ErrorCovariance>,
        options: &Options,
    ) -> Result<Self, Error> {
        let (columns, size) = (sample.design().covariates(), options.checked_size(sample)?);
        let is_plain = |&j: &usize| error.is_none_or(|error| error.product(j).is_none());
        let varying = (0..columns).filter(|&j| sample.moments(j).sd > 0.0).filter(is_plain);
        let varying = Vec::from_iter(varying);
        let mut noisy = vec![false; columns];
        if let Some(error) = error {
            errors::check_shape(sample, error)?;
            for &column in &varying {
                let error = error.mean_variance(column, sample.weights());
                let observed = sample.moments(column).sd.powi(2);
                if error >= observed || error.is_nan() {
                    return Err(Error::AllError { column, observed, error });
                }
                noisy[column] = error > 0.0;
            }
        }
        let readings = Readings { sample, error, noisy, varying, size };
        let fits = vec![OnceLock::new(); columns];
        let noisy = Vec::from_iter((0..columns).filter(|&column| readings.noisy[column]));
        let widest = ((size / ROWS_PER_COLUMN) as usize).max(readings.most_neighbours());
        let mut neighbours = None;
        if noisy.is_empty() {
            return Ok(Self { readings, fits, neighbours });
        }
        if readings.varying.len() <= widest.min(WIDEST_BLOCK) {
            let errors = readings.calibrate(&readings.varying, Vec::new(), noisy.len())?;
            let block: Arc<[usize]> = readings.varying[..].into();
            for (&column, errors) in noisy.iter().zip(errors) {
                fits[column].get_or_init(|| Fit { errors, block: block.clone() });
            }
        } else {
            neighbours = Some(Neighbours::new(&readings, options.groups)?);
        }
        Ok(Self { readings, fits, neighbours })
    }

    /// Calibrates those of the columns that are noisy and have not been.
    fn prepare(&self, columns: &[usize]) -> Result<(), Error> {
        let (readings, Some(neighbours)) = (&self.readings, &self.neighbours) else {
            return Ok(());
        };
        let is_new = |&j: &usize| readings.noisy[j] && self.fits[j].get().is_none();
        for batch in Vec::from_iter(columns.iter().copied().filter(is_new)).chunks(BATCH) {
            let own_part = |&column: &usize| neighbours.own_part(readings, column);
            let covariances = readings.covariances(&Vec::from_iter(batch.iter().map(own_part)));
            batch.par_iter().enumerate().try_for_each(|(at, &column)| {
                let covariance = |other: usize| covariances[other * batch.len() + at];
                let fit = neighbours.calibrate(readings, column, covariance)?;
                self.fits[column].get_or_init(|| fit);
                Ok::<_, Error>(())
            })?;
        }
        Ok(())
    }

    /// `x̂` for a prepared column that is no product.
    fn expected_values(&self, column: usize) -> Vec<f64> {
        let moments = self.readings.sample.moments(column);
        let mut values = vec![moments.mean; self.readings.sample.design().rows()];
        add_scaled(&mut values, moments.sd, &self.readings.standardised(column));
        if let Some(fit) = self.fits[column].get() {
            add_scaled(&mut values, -moments.sd, &fit.errors);
        }
        values
    }

    /// What is left of the error's covariance once that of its expected values is taken off.
    fn residual_among(&self, columns: &[usize]) -> Result<Mat<f64>, Error> {
        self.prepare(columns)?;
        let readings = &self.readings;
        let places = Vec::from_iter((0..columns.len()).filter(|&at| readings.noisy[columns[at]]));
        let noisy = Vec::from_iter(places.iter().map(|&at| columns[at]));
        let expected =
            Vec::from_iter(noisy.iter().filter_map(|&j| Some(&self.fits[j].get()?.errors)));
        let left =
            BlockErrors::new(readings, &noisy).mean() - gram(&expected, readings.sample.weights());
        let sds = Vec::from_iter(noisy.iter().map(|&column| readings.sd(column)));
        let mut result = Mat::zeros(columns.len(), columns.len());
        for (i, &first) in places.iter().enumerate() {
            for (k, &second) in places.iter().enumerate() {
                result[(second, first)] = left[(k, i)] * sds[i] * sds[k];
            }
            result[(first, first)] = f64::max(result[(first, first)], 0.0);
        }
        Ok(result)
    }
}
