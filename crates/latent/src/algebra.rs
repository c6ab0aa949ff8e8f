//! Linear algebra on vectors, and on matrices so small that a library call would cost more.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatRef, Par};

/// Sums in lanes, so that the compiler may vectorise it.
#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    const LANES: usize = 8;
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b[..a.len()].as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    if a.is_empty() { rest } else { rest + sums.iter().sum::<f64>() }
}

#[inline(always)]
pub(crate) fn add_scaled(out: &mut [f64], scale: f64, values: &[f64]) {
    out.iter_mut().zip(values).for_each(|(out, value)| *out += scale * value);
}

pub(crate) fn add_matrix(sum: &mut Mat<f64>, more: &Mat<f64>) {
    (0..sum.ncols()).for_each(|k| add_scaled(sum.col_as_slice_mut(k), 1.0, more.col_as_slice(k)));
}

/// The product, stored column after column.
pub(crate) fn product(left: MatRef<f64>, right: MatRef<f64>) -> Vec<f64> {
    let mut out = vec![0.0; left.nrows() * right.ncols()];
    let view = faer::MatMut::from_column_major_slice_mut(&mut out, left.nrows(), right.ncols());
    matmul(view, Accum::Replace, left, right, 1.0, Par::Seq);
    out
}

/// Views `vectors` of this `size`, one after another, as the columns of a matrix.
pub(crate) fn as_columns(vectors: &[f64], size: usize) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(vectors, size, vectors.len() / size.max(1))
}

/// The lower triangle of `Σ weight·xxᵀ`, over the first `size` entries of each vector of `x`.
pub(crate) fn weighted_gram(x: &[f64], size: usize, weights: &[f64]) -> Mat<f64> {
    use BlockStructure::{Rectangular, TriangularLower};
    let width = x.len() / weights.len();
    let mut weighted = Vec::with_capacity(size * weights.len());
    for (vector, weight) in x.chunks_exact(width).zip(weights) {
        weighted.extend(vector[..size].iter().map(|value| weight * value));
    }
    let x = as_columns(x, width).subrows(0, size);
    let mut gram = Mat::zeros(size, size);
    let (left, right) = (as_columns(&weighted, size), x.transpose());
    let (to, from) = (TriangularLower, Rectangular);
    triangular::matmul(&mut gram, to, Accum::Replace, left, from, right, from, 1.0, Par::Seq);
    gram
}

/// Copies the lower triangle to the upper.
pub(crate) fn mirror(matrix: &mut Mat<f64>) {
    for i in 0..matrix.nrows() {
        (0..i).for_each(|k| matrix[(k, i)] = matrix[(i, k)]);
    }
}

/// A Cholesky factor, which also solves with any leading block of its matrix.
#[derive(Debug, Clone, Default)]
pub(crate) struct Cholesky {
    /// The lower triangle, row by row.
    rows: Vec<f64>,
    size: usize,
}

impl Cholesky {
    /// Factors the matrix with this lower triangle. The error is the first row with no pivot.
    pub fn new(size: usize, entry: impl Fn(usize, usize) -> f64) -> Result<Self, usize> {
        let mut rows = Vec::with_capacity(size * (size + 1) / 2);
        for i in 0..size {
            let start = rows.len();
            for k in 0..i {
                let earlier = &rows[k * (k + 1) / 2..][..=k];
                let value = (entry(i, k) - dot(&rows[start..], earlier)) / earlier[k];
                rows.push(value);
            }
            let pivot = entry(i, i) - dot(&rows[start..], &rows[start..]);
            if !(pivot > 0.0 && pivot.is_finite()) {
                return Err(i);
            }
            rows.push(pivot.sqrt());
        }
        Ok(Self { rows, size })
    }

    fn row(&self, i: usize) -> &[f64] {
        &self.rows[i * (i + 1) / 2..][..=i]
    }

    /// What is left of a diagonal entry once the rows before it are eliminated.
    pub fn pivot(&self, i: usize) -> f64 {
        self.row(i)[i].powi(2)
    }

    pub fn ln_determinant(&self) -> f64 {
        (0..self.size).map(|i| self.pivot(i).ln()).sum()
    }

    /// Solves with the leading block that is as large as `vector`.
    pub fn solve(&self, vector: &mut [f64]) {
        for i in 0..vector.len() {
            vector[i] = (vector[i] - dot(&vector[..i], self.row(i))) / self.row(i)[i];
        }
        for i in (0..vector.len()).rev() {
            vector[i] /= self.row(i)[i];
            let solved = vector[i];
            add_scaled(&mut vector[..i], -solved, self.row(i));
        }
    }

    /// The inverse, row by row.
    pub fn inverse(&self) -> Vec<f64> {
        let size = self.size;
        let mut inverse = vec![0.0; size * size];
        // The factor's inverse, a row at a time, and the sum of those rows' outer products.
        let mut lower = vec![0.0; self.rows.len()];
        for i in 0..size {
            let (earlier, own) = lower.split_at_mut(i * (i + 1) / 2);
            let (own, scale) = (&mut own[..=i], self.row(i)[i].recip());
            own[i] = scale;
            for (k, entry) in self.row(i)[..i].iter().enumerate() {
                add_scaled(own, -scale * entry, &earlier[k * (k + 1) / 2..][..=k]);
            }
            for (k, &entry) in own.iter().enumerate() {
                add_scaled(&mut inverse[k * size..], entry, own);
            }
        }
        inverse
    }
}

/// Appends the product of a symmetric matrix and `vector` to `out`.
#[inline(always)]
pub(crate) fn push_product(out: &mut Vec<f64>, matrix: &[f64], vector: &[f64]) {
    let start = out.len();
    out.resize(start + vector.len(), 0.0);
    // A sparse model makes most of the vector zero.
    for (column, &value) in matrix.chunks_exact(vector.len().max(1)).zip(vector) {
        if value != 0.0 {
            add_scaled(&mut out[start..], value, column);
        }
    }
}
