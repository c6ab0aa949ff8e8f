//! One small matrix for each group, stored so that every operation is a vector loop over groups.

use std::borrow::Cow;
use std::ops::Range;

use super::matrix::{Matrix, Vectors, add_scaled, dot};
use crate::kernels::add_products;

/// Matrices of one shape, one in each of `depth` slots.
#[derive(Debug, Clone)]
pub(super) struct Stack {
    pub height: usize,
    pub depth: usize,
    /// A row for each column of the matrices: its first entry in every slot, then its second.
    pub columns: Matrix,
}

impl Stack {
    pub fn zeros(height: usize, width: usize, depth: usize) -> Self {
        Self { height, depth, columns: Matrix::zeros(width, height * depth) }
    }

    /// From each entry's values in all slots, column by column.
    pub fn from_entries(
        height: usize,
        entries: impl ExactSizeIterator<Item = impl Iterator<Item = f64>>,
    ) -> Self {
        let (width, mut values) = (entries.len() / height, Vec::new());
        entries.for_each(|entry| values.extend(entry));
        let depth = values.len() / (height * width);
        Self { height, depth, columns: Matrix { height: width, width: height * depth, values } }
    }

    /// The number of columns in each matrix.
    pub fn vectors(&self) -> usize {
        self.columns.height
    }

    /// One entry of every matrix.
    pub fn entry(&self, i: usize, j: usize) -> &[f64] {
        &self.columns.values[(j * self.height + i) * self.depth..][..self.depth]
    }

    pub fn entry_mut(&mut self, i: usize, j: usize) -> &mut [f64] {
        &mut self.columns.values[(j * self.height + i) * self.depth..][..self.depth]
    }

    /// Every entry, column by column.
    pub fn entries(&self) -> impl Vectors<'_> {
        self.columns.values.chunks(self.depth)
    }

    /// The given columns of every matrix.
    pub fn select(&self, columns: &[usize]) -> Self {
        let values = Vec::from_iter(columns.iter().map(|&j| self.columns.row(j))).concat();
        Self { columns: Matrix { height: columns.len(), values, ..self.columns }, ..*self }
    }

    /// The matrices in some of the slots.
    pub fn slots(&self, slots: &Range<usize>) -> Cow<'_, Self> {
        if slots.len() == self.depth {
            return Cow::Borrowed(self);
        }
        let entries = self.entries().map(|entry| entry[slots.clone()].iter().copied());
        Cow::Owned(Self::from_entries(self.height, entries))
    }

    /// `self·other` in each slot.
    pub fn times(&self, other: &Self) -> Self {
        self.product(self.height, other, |i, k| self.entry(i, k))
    }

    /// `selfᵀ·other` in each slot.
    pub fn transposed_times(&self, other: &Self) -> Self {
        self.product(self.vectors(), other, |i, k| self.entry(k, i))
    }

    fn product<'s>(
        &'s self,
        height: usize,
        other: &Self,
        left: impl Fn(usize, usize) -> &'s [f64],
    ) -> Self {
        let mut product = Self::zeros(height, other.vectors(), self.depth);
        for (i, j) in pairs(height, other.vectors()) {
            for k in 0..other.height {
                add_products(product.entry_mut(i, j), 1.0, left(i, k), other.entry(k, j));
            }
        }
        product
    }

    /// `self·sharedᵀ` in each slot.
    pub fn times_transposed(&self, shared: &Matrix) -> Self {
        Self { columns: shared.times(&self.columns), ..*self }
    }

    /// `self·diag(weights)·selfᵀ` in each slot.
    pub fn outer(&self, weights: &[f64]) -> Self {
        let mut product = Self::zeros(self.height, self.height, self.depth);
        for (k, &weight) in weights.iter().enumerate().filter(|term| *term.1 != 0.0) {
            for (i, j) in pairs(self.height, self.height) {
                add_products(product.entry_mut(i, j), weight, self.entry(i, k), self.entry(j, k));
            }
        }
        product
    }

    /// `selfᵀ·other`, summed over the slots.
    pub fn total(&self, other: &Self) -> Matrix {
        self.columns.times_transposed(&other.columns)
    }

    /// The sum over the slots of each entry of `self` times each of `other`.
    pub fn entry_products(&self, other: &Self) -> Matrix {
        Matrix::products(self.entries(), other.entries())
    }

    /// The sum of the matrices' traces, with a weight for each slot.
    pub fn trace(&self, weights: &[f64]) -> f64 {
        (0..self.height).map(|i| dot(self.entry(i, i), weights)).sum()
    }

    /// Adds the identity to each matrix.
    pub fn plus_identity(mut self) -> Self {
        (0..self.height).for_each(|i| self.entry_mut(i, i).iter_mut().for_each(|a| *a += 1.0));
        self
    }

    /// Each matrix's inverse and determinant, by Gauss–Jordan elimination. `None` unless all are
    /// positive definite.
    pub fn invert(mut self) -> Option<(Self, Vec<f64>)> {
        let (size, mut determinants) = (self.height, vec![1.0; self.depth]);
        for k in 0..size {
            let pivots = self.entry_mut(k, k);
            if !pivots.iter().fold(true, |positive, pivot| positive & (*pivot > 0.0)) {
                return None;
            }
            for (pivot, determinant) in pivots.iter_mut().zip(&mut determinants) {
                (*determinant, *pivot) = (*determinant * *pivot, pivot.recip());
            }
            let others = || (0..size).filter(|&i| i != k);
            for j in others() {
                let [entry, inverse] = self.disjoint([(k, j), (k, k)]);
                entry.iter_mut().zip(inverse).for_each(|(entry, inverse)| *entry *= *inverse);
            }
            for i in others() {
                for j in others() {
                    let [entry, left, above] = self.disjoint([(i, j), (i, k), (k, j)]);
                    add_products(entry, -1.0, left, above);
                }
                let [entry, inverse] = self.disjoint([(i, k), (k, k)]);
                entry.iter_mut().zip(inverse).for_each(|(entry, inverse)| *entry *= -*inverse);
            }
        }
        Some((self, determinants))
    }

    fn disjoint<const N: usize>(&mut self, entries: [(usize, usize); N]) -> [&mut [f64]; N] {
        let starts = entries.map(|(i, j)| (j * self.height + i) * self.depth);
        let ranges = starts.map(|start| start..start + self.depth);
        self.columns.values.get_disjoint_mut(ranges).expect("the entries differ")
    }
}

/// Adds up some sums over the `slots`, from parts that suit the cache. Those are split at fixed
/// points, so that the result does not depend on the number of threads.
pub(super) fn in_parts<const N: usize>(
    slots: Range<usize>,
    sums: &(impl Fn(&Range<usize>) -> [Matrix; N] + Sync),
) -> [Matrix; N] {
    const PART: usize = 2048;
    if slots.len() <= PART {
        return sums(&slots);
    }
    let middle = slots.start + slots.len() / 2;
    let (mut first, second) =
        rayon::join(|| in_parts(slots.start..middle, sums), || in_parts(middle..slots.end, sums));
    first
        .iter_mut()
        .zip(&second)
        .for_each(|(sum, rest)| add_scaled(&mut sum.values, 1.0, &rest.values));
    first
}

/// Every position in a matrix, row by row.
pub(super) fn pairs(height: usize, width: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..height).flat_map(move |i| (0..width).map(move |j| (i, j)))
}
