//! Weighted products of standardised columns, at a cost that follows their stored entries.

use super::Column;
use crate::Sample;
use crate::kernels;

/// Dense columns that are weighted at a time. More would only take memory.
pub(super) const BATCH: usize = 48;

impl Sample<'_> {
    /// Sets `out[i·right.len() + k]` to the sum over the rows of `weights` times the standardised
    /// columns `left[i]` and `right[k]`. Sparse columns are not filled in.
    pub fn weighted_products(
        &self,
        left: &[usize],
        right: &[usize],
        weights: &[f64],
        out: &mut [f64],
    ) {
        let (dense, sparse): (Vec<usize>, Vec<usize>) =
            (0..right.len()).partition(|&k| self.design.dense_column(right[k]).is_some());
        let mut fill = |places: &[usize], products: fn(&Self, &[usize], &[usize], &[f64]) -> _| {
            let columns = Vec::from_iter(places.iter().map(|&k| right[k]));
            let products: Vec<f64> = products(self, left, &columns, weights);
            for (out, row) in out.chunks_mut(right.len()).zip(products.chunks(places.len())) {
                places.iter().zip(row).for_each(|(&k, product)| out[k] = *product);
            }
        };
        dense.chunks(BATCH).for_each(|places| fill(places, Self::with_dense));
        if !sparse.is_empty() {
            fill(&sparse, Self::with_sparse);
        }
    }

    fn with_dense(&self, left: &[usize], right: &[usize], weights: &[f64]) -> Vec<f64> {
        let weighted = |&column: &usize| {
            let (centre, scale) = (self.centres[column], self.inverse_scales[column]);
            let rows = self.design.columns[column].values().iter().zip(weights);
            Vec::from_iter(rows.map(|(value, weight)| (value - centre) * scale * weight))
        };
        let vectors = Vec::from_iter(right.iter().map(weighted));
        let mut out = vec![0.0; left.len() * right.len()];
        self.correlate(left, &Vec::from_iter(vectors.iter().map(Vec::as_slice)), &mut out);
        out
    }

    fn with_sparse(&self, left: &[usize], right: &[usize], weights: &[f64]) -> Vec<f64> {
        let stored = |&column: &usize| &self.design.columns[column];
        let by_row = ByRow::new(right.iter().map(stored), weights);
        let sums = Vec::from_iter(right.iter().map(|column| stored(column).dot(weights)));
        let total = kernels::sum(weights);
        let mut out = vec![0.0; left.len() * right.len()];
        for (out, column) in out.chunks_mut(right.len()).zip(left) {
            let (centre, scale) = (self.centres[*column], self.inverse_scales[*column]);
            by_row.add_rows(stored(column), out);
            let centred_sum = stored(column).dot(weights) - centre * total;
            for ((out, &k), sum) in out.iter_mut().zip(right).zip(&sums) {
                let centred = *out - centre * sum - self.centres[k] * centred_sum;
                *out = centred * scale * self.inverse_scales[k];
            }
        }
        out
    }
}

/// The weighted entries of some columns, a row at a time.
pub(super) struct ByRow {
    /// Where each row's entries start, and where the last ends.
    starts: Vec<usize>,
    entries: Vec<(usize, f64)>,
}

impl ByRow {
    pub fn new<'a>(columns: impl Iterator<Item = &'a Column<'a>> + Clone, weights: &[f64]) -> Self {
        let mut starts = vec![0; weights.len() + 1];
        columns.clone().for_each(|column| column.for_each(|row, _| starts[row] += 1));
        (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        let mut entries = vec![(0, 0.0); starts[weights.len()]];
        for (position, column) in columns.enumerate() {
            column.for_each(|row, value| {
                starts[row] -= 1;
                entries[starts[row]] = (position, value * weights[row]);
            });
        }
        Self { starts, entries }
    }

    /// The positions of the columns that store a value in a row, and those values.
    pub fn row(&self, row: usize) -> &[(usize, f64)] {
        &self.entries[self.starts[row]..self.starts[row + 1]]
    }

    /// Adds to `out` each row times its multiplier.
    pub fn add_rows(&self, multipliers: &Column, out: &mut [f64]) {
        multipliers.for_each(|row, multiplier| {
            self.row(row).iter().for_each(|&(position, value)| out[position] += multiplier * value);
        });
    }
}
