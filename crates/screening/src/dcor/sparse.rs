//! Distance correlation from a column's non-zeros alone.
//!
//! The distance `|xᵢ − xⱼ|` is `|xᵢ| + |xⱼ|` unless both are non-zero. So every sum over all pairs of
//! rows is one over the non-zeros, with the response's row sums, and a correction over their pairs.

use super::margin::Margin;
use super::{DistanceCorrelation, norm};
use crate::Sample;

/// About how many pairs cost as much as one row of a dense column.
const PAIRS_PER_ROW: usize = 16;

pub(super) struct Response<'a> {
    kind: DistanceCorrelation,
    margin: Margin,
    norm: Option<f64>,
    classes: Option<&'a [usize]>,
    /// The numbers that the margin measured, by row.
    numbers: Vec<f64>,
}

impl<'a> Response<'a> {
    pub(super) fn new(kind: DistanceCorrelation, response: &'a Sample) -> Self {
        let mut margin = Margin::default();
        margin.measure(response, kind);
        let mut numbers = vec![0.0; margin.sorted.values.len()];
        for (entry, &value) in margin.sorted.entries.iter().zip(&margin.sorted.values) {
            numbers[entry.row()] = value;
        }
        Self {
            kind,
            norm: kind.centred_norm(&margin),
            margin,
            classes: response.classes(),
            numbers,
        }
    }

    fn distance(&self, i: usize, j: usize) -> f64 {
        match self.classes {
            Some(classes) => f64::from(classes[i] != classes[j]),
            None => (self.numbers[i] - self.numbers[j]).abs(),
        }
    }

    pub(super) fn score(&self, entries: &[(usize, f64)]) -> Option<f64> {
        let (y, count) = (&self.margin, entries.len());
        let rows = y.row_sums.len();
        // With zero as the median, the sums of squares below cannot cancel.
        if 2 * count > rows || count.saturating_mul(count) / 2 > PAIRS_PER_ROW * rows {
            return None;
        }
        let (n, x) = (rows as f64, self.rescaled(entries));
        let size: f64 = x.iter().map(|(_, value)| value.abs()).sum();

        // Each row's sum of distances, less `size`, which is that of a row whose value is zero.
        let mut excess: Vec<f64> = x.iter().map(|(_, value)| (n - 2.0) * value.abs()).collect();
        let mut products: f64 =
            x.iter().map(|&(row, value)| 2.0 * value.abs() * y.row_sums[row]).sum();
        for (a, &(row, value)) in x.iter().enumerate() {
            for (b, &(other_row, other)) in x[..a].iter().enumerate() {
                let correction = (value - other).abs() - value.abs() - other.abs();
                products += 2.0 * correction * self.distance(row, other_row);
                excess[a] += correction;
                excess[b] += correction;
            }
        }

        let total = n * size + excess.iter().sum::<f64>();
        let sum: f64 = x.iter().map(|(_, value)| value).sum();
        let squares = 2.0 * (n * x.iter().map(|(_, value)| value * value).sum::<f64>() - sum * sum);
        let row_squares =
            n * size * size + excess.iter().map(|more| more * (2.0 * size + more)).sum::<f64>();
        let row_products = size * y.total
            + x.iter().zip(&excess).map(|(x, more)| more * y.row_sums[x.0]).sum::<f64>();

        let x_norm = norm(self.kind.centre(n, [squares, row_squares, total * total]), squares);
        let covariance = self.kind.centre(n, [products, row_products, total * y.total]);
        Some(x_norm.zip(self.norm).map_or(0.0, |(x, y)| self.kind.in_range(covariance / (x * y))))
    }

    /// The entries in units of the largest, with the extremes drawn in as [`Margin`] does it.
    fn rescaled(&self, entries: &[(usize, f64)]) -> Vec<(usize, f64)> {
        let mut sorted: Vec<f64> = entries.iter().map(|entry| entry.1).chain([0.0; 2]).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let drawn_in = usize::from(self.kind == DistanceCorrelation::BiasCorrected);
        let (low, high) = (sorted[drawn_in], sorted[sorted.len() - 1 - drawn_in]);
        let unit = high.max(-low).max(f64::MIN_POSITIVE);
        entries.iter().map(|&(row, value)| (row, value.clamp(low, high) / unit)).collect()
    }
}
