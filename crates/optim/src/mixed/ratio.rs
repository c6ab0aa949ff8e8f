//! The covariance of the standardised random effects over the residual variance: `D = ΛΛᵀ`.

use super::matrix::Matrix;

/// A positive semidefinite matrix, kept by eigenvalues so that one on the boundary is exactly zero.
#[derive(Debug, Clone)]
pub(super) struct Ratio {
    pub variances: Vec<f64>,
    /// The eigenvectors, as rows.
    pub axes: Matrix,
}

impl Ratio {
    /// Random effects as variable as the noise.
    pub fn identity(size: usize) -> Self {
        Self { variances: vec![1.0; size], axes: Matrix::identity(size) }
    }

    /// The positive semidefinite matrix nearest to a symmetric one.
    pub fn nearest(matrix: Matrix) -> Self {
        let (variances, axes) = matrix.eigen();
        let mut ratio = Self { variances, axes };
        let rounding = 1e-14 * ratio.largest().max(1e-6);
        ratio
            .variances
            .iter_mut()
            .filter(|value| **value <= rounding)
            .for_each(|value| *value = 0.0);
        ratio
    }

    /// Λ.
    pub fn root(&self) -> Matrix {
        let size = self.variances.len();
        Matrix::from_fn(size, size, |i, k| self.axes[(k, i)] * self.variances[k].sqrt())
    }

    /// D.
    pub fn matrix(&self) -> Matrix {
        let root = self.root();
        root.times_transposed(&root)
    }

    pub fn largest(&self) -> f64 {
        self.variances.iter().fold(0.0, |largest, value| value.max(largest))
    }

    /// How far the largest variance is above the least, whose digits it swamps.
    pub fn spread(&self) -> f64 {
        let largest = self.largest();
        largest - self.variances.iter().fold(largest, |least, value| value.min(least))
    }

    pub fn rank(&self) -> usize {
        self.variances.iter().filter(|value| **value > 0.0).count()
    }
}
