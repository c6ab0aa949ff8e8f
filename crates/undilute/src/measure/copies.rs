//! Exact columns that repeat a noisy one, such as a file's own mean of the readings.
//!
//! A column that is free of the error cannot explain more of a noisy one than its reliability.
//! One that does holds the error too, and as an exact predictor it would cancel the correction.

use optim::Sample;

use super::checks::correlation;
use super::{Noise, reliability};
use crate::frame::Frame;
use crate::terms::Observed;

/// Past this many multiplications, about a second's worth, copies are not sought.
const MOST_WORK: f64 = 2e9;
/// A stated error may be a guess, so a copy must leave less than this share of it unexplained.
const LEFT_BY_COPY: f64 = 0.1;
/// For an estimated error, the standard errors by which the logarithm of that share must be negative.
const BEYOND_CHANCE: f64 = 5.0;

impl Noise {
    /// Each copy, with the column that it repeats.
    pub fn copies(&self, frame: &Frame, sample: &Sample) -> Vec<(usize, usize)> {
        let share = |column: usize| 1.0 - reliability(frame, &self.whole, sample, column);
        let varying = (0..frame.predictors).filter(|&j| sample.moments(j).sd > 0.0);
        let (noisy, exact): (Vec<usize>, Vec<usize>) = varying.partition(|&j| share(j) > 0.0);
        let work = noisy.len() as f64 * exact.len() as f64 * frame.rows.len() as f64;
        if work == 0.0 || work > MOST_WORK {
            return Vec::new();
        }
        let mut copies = Vec::new();
        for &column in noisy.iter().filter(|&&column| self.whole.product(column).is_none()) {
            let (rows, left_by_copy) = (frame.rows.len(), share(column).min(1.0) * LEFT_BY_COPY);
            let values = Vec::from_iter((0..rows).map(|row| sample.design().get(row, column)));
            let mut suspects = vec![(values, left_by_copy)];
            if let Some(replicated) = self.replicated(column) {
                let spread = (2.0 / replicated.freedom + 2.0 / rows as f64).sqrt();
                suspects[0].1 *= ((-BEYOND_CHANCE * spread).exp() / LEFT_BY_COPY).max(1.0);
                suspects.extend(replicated.readings().map(|reading| (reading, left_by_copy)));
            }
            for (values, least_unexplained) in suspects {
                let squares = match &frame.observed {
                    Some(Observed { columns, .. }) => {
                        let of =
                            |&j: &usize| where_both_seen(&columns[j], &values, &columns[column]);
                        exact.iter().map(of).collect()
                    }
                    None => squared_correlations(sample, &exact, values),
                };
                let found = exact.iter().zip(squares);
                let repeating = found.filter(|(_, r2)| 1.0 - r2 < least_unexplained);
                copies.extend(repeating.map(|(&copy, _)| (copy, column)));
            }
        }
        copies.sort_unstable();
        copies.dedup_by_key(|copy| copy.0);
        copies
    }
}

fn squared_correlations(sample: &Sample, columns: &[usize], mut values: Vec<f64>) -> Vec<f64> {
    let weights = sample.weights();
    let mean: f64 = values.iter().zip(weights).map(|(value, weight)| value * weight).sum();
    let variance: f64 = values.iter().zip(weights).map(|(x, w)| w * (x - mean).powi(2)).sum();
    values.iter_mut().zip(weights).for_each(|(value, weight)| *value = weight * (*value - mean));
    let mut products = vec![0.0; columns.len()];
    sample.correlate(columns, &[&values], &mut products);
    let scale = |column: usize| sample.inverse_scale(column) * sample.moments(column).sd;
    products
        .iter()
        .zip(columns)
        .map(|(product, &j)| (product / scale(j)).powi(2) / variance)
        .collect()
}

/// The squared correlation of `exact` and `values`, where neither `exact` nor `noisy` is blank.
fn where_both_seen(exact: &[f64], values: &[f64], noisy: &[f64]) -> f64 {
    /// On fewer rows, a high correlation may be chance.
    const FEWEST_ROWS: usize = 30;
    let seen = (0..exact.len()).filter(|&row| !exact[row].is_nan() && !noisy[row].is_nan());
    let pairs = Vec::from_iter(seen.map(|row| (row, exact[row])));
    if pairs.len() < FEWEST_ROWS { 0.0 } else { correlation(&pairs, values).powi(2) }
}
