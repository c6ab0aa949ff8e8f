//! Matrices so small that a general library would spend its time on dispatch and padding.

use std::ops::{Index, IndexMut};

use crate::kernels;

/// Rows shorter than this are not worth a call to a vectorised kernel.
const SHORT: usize = 12;

/// Vectors of one length.
pub(super) trait Vectors<'v>: ExactSizeIterator<Item = &'v [f64]> + Clone {}

impl<'v, T: ExactSizeIterator<Item = &'v [f64]> + Clone> Vectors<'v> for T {}

/// A small dense matrix, such as the covariance of a subject's random effects.
///
/// ```
/// let matrix = optim::Matrix::from_fn(2, 2, |i, j| if i == j { 2.0 } else { 1.0 });
/// let inverse = matrix.inverse(0.0).unwrap();
/// assert!((inverse[(0, 1)] + 1.0 / 3.0).abs() < 1e-15);
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Matrix {
    /// The number of rows.
    pub height: usize,
    /// The number of columns.
    pub width: usize,
    /// The entries, row by row.
    pub values: Vec<f64>,
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        &self.values[i * self.width + j]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        &mut self.values[i * self.width + j]
    }
}

impl Matrix {
    /// A matrix of zeros.
    pub fn zeros(height: usize, width: usize) -> Self {
        // Zeroed memory is quick to get in whole pages, and slow in small pieces.
        if height * width > 4096 {
            return Self { height, width, values: vec![0.0; height * width] };
        }
        Self::from_fn(height, width, |_, _| 0.0)
    }

    /// The identity.
    pub fn identity(size: usize) -> Self {
        Self::from_fn(size, size, |i, j| f64::from(i == j))
    }

    /// The matrix with the given entry at each row and column.
    pub fn from_fn(height: usize, width: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut values = Vec::with_capacity(height * width);
        for i in 0..height {
            values.extend((0..width).map(|j| entry(i, j)));
        }
        Self { height, width, values }
    }

    /// One row.
    pub fn row(&self, i: usize) -> &[f64] {
        &self.values[i * self.width..][..self.width]
    }

    /// One row, to change.
    pub fn row_mut(&mut self, i: usize) -> &mut [f64] {
        &mut self.values[i * self.width..][..self.width]
    }

    /// Each row in turn.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> + Clone {
        (0..self.height).map(|i| self.row(i))
    }

    /// The transpose.
    pub fn transposed(&self) -> Self {
        Self::from_fn(self.width, self.height, |i, j| self[(j, i)])
    }

    /// `self + scale·other`.
    pub fn plus(mut self, scale: f64, other: &Self) -> Self {
        add_scaled(&mut self.values, scale, &other.values);
        self
    }

    /// `self·other`.
    pub fn times(&self, other: &Self) -> Self {
        let mut product = Self::zeros(self.height, other.width);
        for (i, row) in self.rows().enumerate() {
            for (k, &scale) in row.iter().enumerate().filter(|term| *term.1 != 0.0) {
                add_scaled(product.row_mut(i), scale, other.row(k));
            }
        }
        product
    }

    /// `self·otherᵀ`.
    pub fn times_transposed(&self, other: &Self) -> Self {
        Self::products(self.rows(), other.rows())
    }

    /// The product of each `left` vector with each `right` one.
    pub(super) fn products<'v>(left: impl Vectors<'v>, right: impl Vectors<'v>) -> Self {
        let (height, width) = (left.len(), right.len());
        let mut values = Vec::with_capacity(height * width);
        if height < 3 || width == 0 || left.clone().all(|vector| vector.len() < SHORT) {
            left.for_each(|a| values.extend(right.clone().map(|b| dot(a, b))));
        } else {
            values.resize(height * width, 0.0);
            kernels::parallel_products(&Vec::from_iter(left), &Vec::from_iter(right), &mut values);
        }
        Self { height, width, values }
    }

    /// `self·middle·selfᵀ`.
    pub fn sandwich(&self, middle: &Self) -> Self {
        self.times(middle).times_transposed(self)
    }

    /// The inverse W of the lower Cholesky factor, so that `W·self·Wᵀ = I`. The error is the first
    /// row whose squared pivot is no more than `least_share` of its diagonal entry.
    pub fn whitener(&self, least_share: f64) -> Result<Self, usize> {
        let mut whitener = Self::zeros(self.height, self.width);
        for i in 0..self.height {
            let (above, row) = whitener.values.split_at_mut(i * self.width);
            let mut pivot = self[(i, i)];
            row[i] = 1.0;
            for j in 0..i {
                let earlier = &above[j * self.width..][..=j];
                let overlap = dot(earlier, &self.row(i)[..=j]);
                add_scaled(&mut row[..=j], -overlap, earlier);
                pivot -= overlap * overlap;
            }
            if !pivot.is_normal() || pivot <= least_share * self[(i, i)].abs() {
                return Err(i);
            }
            let scale = pivot.sqrt().recip();
            row[..=i].iter_mut().for_each(|value| *value *= scale);
        }
        Ok(whitener)
    }

    /// The inverse of a positive definite matrix, with the error of [`whitener`](Self::whitener).
    pub fn inverse(&self, least_share: f64) -> Result<Self, usize> {
        let whitener = self.whitener(least_share)?;
        Ok(whitener.transposed().times(&whitener))
    }

    /// `self·vector`.
    pub fn apply(&self, vector: &[f64]) -> Vec<f64> {
        self.rows().map(|row| dot(row, vector)).collect()
    }

    /// Adds `scale·left·rightᵀ`.
    pub fn add_outer(&mut self, scale: f64, left: &[f64], right: &[f64]) {
        for (i, left) in left.iter().enumerate() {
            add_scaled(self.row_mut(i), scale * left, right);
        }
    }

    /// Turns rows `i` and `j` through an angle.
    fn rotate_rows(&mut self, (i, j): (usize, usize), (sin, cos): (f64, f64)) {
        for k in 0..self.width {
            let (a, b) = (self[(i, k)], self[(j, k)]);
            (self[(i, k)], self[(j, k)]) = (cos * a + sin * b, cos * b - sin * a);
        }
    }

    /// The eigenvalues of a symmetric matrix, and its eigenvectors as rows, by Jacobi rotations.
    pub fn eigen(mut self) -> (Vec<f64>, Self) {
        const SWEEP_LIMIT: usize = 30;
        let size = self.height;
        let mut vectors = Self::identity(size);
        for _ in 0..SWEEP_LIMIT {
            let mut diagonal = true;
            for (i, j) in (0..size).flat_map(|i| (0..i).map(move |j| (i, j))) {
                if self[(i, j)].abs() <= 1e-17 * (self[(i, i)].abs() + self[(j, j)].abs()) {
                    continue;
                }
                let angle = 0.5 * (2.0 * self[(i, j)] / (self[(i, i)] - self[(j, j)])).atan();
                let (sin, cos) = angle.sin_cos();
                vectors.rotate_rows((i, j), (sin, cos));
                self.rotate_rows((i, j), (sin, cos));
                for row in self.values.chunks_mut(size) {
                    (row[i], row[j]) = (cos * row[i] + sin * row[j], cos * row[j] - sin * row[i]);
                }
                (self[(i, j)], self[(j, i)], diagonal) = (0.0, 0.0, false);
            }
            if diagonal {
                break;
            }
        }
        ((0..size).map(|i| self[(i, i)]).collect(), vectors)
    }
}

#[inline]
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    if a.len() < SHORT { a.iter().zip(b).map(|(a, b)| a * b).sum() } else { kernels::dot(a, b) }
}

#[inline]
pub(super) fn add_scaled(out: &mut [f64], scale: f64, values: &[f64]) {
    if out.len() < SHORT {
        out.iter_mut().zip(values).for_each(|(out, value)| *out += scale * value);
    } else {
        kernels::add_scaled(out, scale, values);
    }
}
