//! The error covariance times the coefficients.

use super::{CrossTerms, ErrorCovariance, Member, RowScale};
use crate::{Product, kernels};

/// `Σᵢβ` for one β, ready to be read at any column.
///
/// A product's coefficient, times its multiplier, adds to that of the column that it multiplies.
#[derive(Debug)]
pub(crate) struct Shift<'a> {
    error: &'a ErrorCovariance,
    /// For the coefficients of the columns that are not products.
    plain: BlockSums,
    /// Those of them whose columns are multiplied, by increasing column.
    multiplied: Vec<(usize, f64)>,
    /// Each product in β with its coefficient, and that as one of the column that it multiplies.
    products: Vec<(&'a Product, f64, BlockSums)>,
}

/// For each block, its vectors combined by some coefficients; empty if those are zero there.
#[derive(Debug)]
struct BlockSums(Vec<Vec<f64>>);

/// An element of `Σᵢβ`, as two values that each go with a row scale.
type Parts = [(RowScale, f64); 2];

impl BlockSums {
    fn new(error: &ErrorCovariance, beta: &[(usize, f64)]) -> Self {
        let mut sums: Vec<Vec<f64>> = vec![Vec::new(); error.blocks.len()];
        for &(column, value) in beta.iter().filter(|_| !error.blocks.is_empty()) {
            let entry = error.entries.get(column).filter(|entry| entry.product.is_none());
            if let Some(member) = entry.and_then(|entry| entry.member) {
                let vector = &error.blocks[member.block].0.vectors()[member.position];
                sums[member.block].resize(vector.len(), 0.0);
                kernels::add_scaled(&mut sums[member.block], value, vector);
            }
        }
        Self(sums)
    }

    /// The element at `column`, which is no product, and where the coefficient is `beta`.
    fn parts(&self, error: &ErrorCovariance, column: usize, beta: f64) -> Parts {
        let entry = error.entries.get(column).copied().unwrap_or_default();
        let cross = match entry.member {
            Some(Member { block, position, diagonal }) if !self.0[block].is_empty() => {
                let (terms, scale) = &error.blocks[block];
                let whole = match terms {
                    CrossTerms::Dense(_) => self.0[block][position],
                    CrossTerms::LowRank(f) => kernels::dot(&f[position], &self.0[block]),
                };
                (*scale, whole - diagonal * beta)
            }
            _ => (RowScale::ONE, 0.0),
        };
        [(entry.scale, entry.variance * beta), cross]
    }
}

impl<'a> Shift<'a> {
    pub(super) fn new(error: &'a ErrorCovariance, beta: &[(usize, f64)]) -> Self {
        let (mut multiplied, mut products) = (Vec::new(), Vec::new());
        for &(column, value) in beta.iter().filter(|_| !error.products.is_empty()) {
            if let Some(product) = error.product(column) {
                products.push((product, value, BlockSums::new(error, &[(product.of, value)])));
            } else if error.entries.get(column).is_some_and(|entry| entry.is_multiplied) {
                multiplied.push((column, value));
            }
        }
        multiplied.sort_unstable_by_key(|term| term.0);
        Self { error, plain: BlockSums::new(error, beta), multiplied, products }
    }

    /// What the products in β add to the element at `column`, each with its multiplier.
    fn of_products(&self, column: usize) -> impl Iterator<Item = (&[f64], Parts)> {
        self.products.iter().filter_map(move |(product, beta, sums)| {
            let own = if product.of == column { *beta } else { 0.0 };
            let parts = sums.parts(self.error, column, own);
            parts.iter().any(|part| part.1 != 0.0).then_some((&product.times[..], parts))
        })
    }

    /// Whether no product has a part in the element at `column`.
    fn is_plain(&self, column: usize) -> bool {
        self.error.product(column).is_none() && self.of_products(column).next().is_none()
    }

    /// Sets `q` to `βᵀΣᵢβ`.
    pub(crate) fn row_variances(&self, beta: &[(usize, f64)], q: &mut [f64]) {
        q.fill(0.0);
        let mut totals = vec![0.0; self.error.row_scales.len()];
        for &(column, value) in beta {
            if self.is_plain(column) {
                for (scale, part) in self.plain.parts(self.error, column, value) {
                    totals[scale.0] += value * part;
                }
            } else {
                kernels::add_scaled(q, value, &self.by_row(column, value, 1.0, q.len()));
            }
        }
        for (scale, total) in totals.into_iter().enumerate() {
            self.error.add_multiple(q, RowScale(scale), total);
        }
        if !self.products.is_empty() {
            // Where a product cancels its main effect, rounding may leave a negative number.
            q.iter_mut().filter(|q| **q < 0.0).for_each(|q| *q = 0.0);
        }
    }

    /// `factor` times the element at `column`, where β is `beta`, in each of `rows` rows.
    pub(crate) fn by_row(&self, column: usize, beta: f64, factor: f64, rows: usize) -> Vec<f64> {
        if let Some(Product { of, times, .. }) = self.error.product(column) {
            let found = self.multiplied.binary_search_by_key(of, |term| term.0);
            let beta = found.map_or(0.0, |at| self.multiplied[at].1);
            return kernels::product(&self.by_row(*of, beta, factor, rows), times);
        }
        let by_row = |parts: Parts| {
            let mut out = vec![0.0; rows];
            for (scale, part) in parts {
                self.error.add_multiple(&mut out, scale, factor * part);
            }
            out
        };
        let mut out = by_row(self.plain.parts(self.error, column, beta));
        for (times, parts) in self.of_products(column) {
            kernels::add_scaled(&mut out, 1.0, &kernels::product(&by_row(parts), times));
        }
        out
    }

    /// A function from a column and its β to that element of `Σᵢ hᵢ·Σᵢβ`.
    pub(crate) fn weighted(&self, h: &[f64]) -> impl FnMut(usize, f64) -> f64 {
        let mut totals = vec![None; self.error.row_scales.len()];
        move |column, beta| {
            if !self.is_plain(column) {
                return kernels::dot(&self.by_row(column, beta, 1.0, h.len()), h);
            }
            let parts = self.plain.parts(self.error, column, beta).into_iter();
            let weigh = |(scale, part): (RowScale, f64)| {
                part * *totals[scale.0].get_or_insert_with(|| self.error.total(scale, h))
            };
            parts.filter(|part| part.1 != 0.0).map(weigh).sum()
        }
    }
}
