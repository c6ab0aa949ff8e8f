//! The error covariance among a few columns, row by row.

use std::collections::BTreeMap;

use faer::Mat;
use glm_loss::Gaussian;
use optim::{ErrorCovariance, Glm, InputError, Sample};

use super::Readings;
use crate::algebra::dot;

/// Multipliers that differ by less than this differ only by rounding.
const ROUNDING: f64 = 1e-8;

/// Refuses an error covariance of another shape than the design's, as any objective on it does.
pub(super) fn check_shape(sample: &Sample, error: &ErrorCovariance) -> Result<(), InputError> {
    Glm::new(sample, &Gaussian, Some(error)).map(drop)
}

/// One entry of the lower triangle: its mean over the rows, and which multipliers it goes by.
struct Entry {
    first: usize,
    second: usize,
    mean: f64,
    multipliers: usize,
}

/// Σᵢ for standardised columns.
pub(super) struct BlockErrors {
    size: usize,
    entries: Vec<Entry>,
    /// Distinct vectors with a value for each row and a mean of one.
    multipliers: Vec<Vec<f64>>,
}

impl BlockErrors {
    pub fn new(readings: &Readings, columns: &[usize]) -> Self {
        let mut result = Self { size: columns.len(), entries: Vec::new(), multipliers: Vec::new() };
        let Some(error) = readings.error else { return result };
        let weights = readings.sample.weights();
        let term = |at: usize, sign: f64| (columns[at], sign / readings.sd(columns[at]));
        let variances = |terms: &[(usize, f64)]| error.row_variances(terms, weights.len());
        for first in 0..columns.len() {
            result.push(first, first, variances(&[term(first, 1.0)]), weights);
            if !error.is_in_block(columns[first]) {
                continue;
            }
            for second in (0..first).filter(|&second| error.is_in_block(columns[second])) {
                let [sum, difference] =
                    [1.0, -1.0].map(|sign| variances(&[term(first, 1.0), term(second, sign)]));
                let covariances = sum.iter().zip(difference).map(|(a, b)| 0.25 * (a - b));
                result.push(first, second, covariances.collect(), weights);
            }
        }
        result
    }

    fn push(&mut self, first: usize, second: usize, mut values: Vec<f64>, weights: &[f64]) {
        let mean = dot(&values, weights);
        if mean == 0.0 || (first != second && mean.abs() < ROUNDING) {
            return;
        }
        values.iter_mut().for_each(|value| *value /= mean);
        let same =
            |known: &Vec<f64>| known.iter().zip(&values).all(|(a, b)| (a - b).abs() < ROUNDING);
        let multipliers = self.multipliers.iter().position(same).unwrap_or(self.multipliers.len());
        if multipliers == self.multipliers.len() {
            self.multipliers.push(values);
        }
        self.entries.push(Entry { first, second, mean, multipliers });
    }

    /// The weighted mean over the rows.
    pub fn mean(&self) -> Mat<f64> {
        self.matrix(|_| 1.0)
    }

    pub fn in_row(&self, row: usize) -> Mat<f64> {
        self.matrix(|multipliers| multipliers[row])
    }

    fn matrix(&self, multiplier: impl Fn(&[f64]) -> f64) -> Mat<f64> {
        let mut result = Mat::zeros(self.size, self.size);
        for &Entry { first, second, mean, multipliers } in &self.entries {
            let value = mean * multiplier(&self.multipliers[multipliers]);
            (result[(first, second)], result[(second, first)]) = (value, value);
        }
        result
    }

    /// The rows, grouped so that those of a group have one covariance.
    pub fn groups(&self, rows: usize) -> Vec<Vec<usize>> {
        let varies = |values: &&Vec<f64>| values.iter().any(|&value| value != values[0]);
        let varying = Vec::from_iter(self.multipliers.iter().filter(varies));
        if varying.is_empty() {
            return vec![(0..rows).collect()];
        }
        let mut groups = BTreeMap::<Vec<u64>, Vec<usize>>::new();
        for row in 0..rows {
            let key = varying.iter().map(|values| values[row].to_bits()).collect();
            groups.entry(key).or_default().push(row);
        }
        groups.into_values().collect()
    }
}
