//! Orthonormal bases of what a group's columns add to those that it brings.

use faer::Mat;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::algebra::{add_scaled, combine, dot, gram};

/// A standardised column with less variance than this, given those before it, adds nothing.
const ALIASED: f64 = 1e-9;

/// Each vector of a basis, as the weights of the brought columns and then the group's own.
#[derive(Debug)]
pub(crate) struct Basis(pub Vec<Vec<f64>>);

impl Basis {
    /// By Gram and Schmidt's method, from the covariance of the standardised columns.
    pub fn new(covariance: &Mat<f64>, brought: usize) -> Self {
        // Each vector so far, and its covariances with the columns.
        let mut found: Vec<(Vec<f64>, Vec<f64>)> = Vec::new();
        let mut of_brought = 0;
        for column in 0..covariance.ncols() {
            let mut vector = vec![0.0; covariance.nrows()];
            vector[column] = 1.0;
            let mut covariances = covariance.col_as_slice(column).to_vec();
            for (earlier, its_covariances) in &found {
                add_scaled(&mut vector, -its_covariances[column], earlier);
                add_scaled(&mut covariances, -its_covariances[column], its_covariances);
            }
            if covariances[column] > ALIASED {
                let scale = covariances[column].sqrt().recip();
                vector.iter_mut().chain(&mut covariances).for_each(|value| *value *= scale);
                found.push((vector, covariances));
                of_brought += usize::from(column < brought);
            }
        }
        Self(found.drain(of_brought..).map(|(vector, _)| vector).collect())
    }

    /// For standardised columns that are taken as exact.
    pub fn of_columns(columns: &[Vec<f64>], weights: &[f64], brought: usize) -> Self {
        Self::new(&gram(columns, weights), brought)
    }

    /// Rotates it to face fixed random directions among the rows. It then depends on the span
    /// alone, so the draws are the same whichever level of a factor is the reference.
    pub fn canonical(self, columns: &[&[f64]], weights: &[f64]) -> Self {
        let (size, mut rng) = (self.0.len(), ChaCha8Rng::seed_from_u64(0));
        if size == 0 {
            return self;
        }
        let mut facing = Mat::zeros(size, size);
        for k in 0..size {
            let direction = Vec::from_iter(weights.iter().map(|w| w * (rng.random::<f64>() - 0.5)));
            let products = Vec::from_iter(columns.iter().map(|column| dot(column, &direction)));
            (0..size).for_each(|j| facing[(j, k)] = dot(&self.0[j], &products));
        }
        let factors = facing.qr();
        let rotation = factors.compute_Q();
        let turned = |k: usize| {
            let sign = factors.R()[(k, k)].signum();
            combine(&self.0, rotation.col(k).iter().map(|weight| sign * weight))
        };
        Self((0..size).map(turned).collect())
    }

    /// The squared length of a vector's projection, given its products with the columns.
    pub fn squared_length(&self, products: &[f64]) -> f64 {
        self.0.iter().map(|vector| dot(vector, products).powi(2)).sum()
    }
}

/// The squared z of one column that is about as surprising as a χ² on `freedom` degrees.
pub(crate) fn as_squared_z(chi_squared: f64, freedom: usize) -> f64 {
    (chi_squared.sqrt() - (freedom.max(1) as f64 - 1.0).sqrt()).max(0.0).powi(2)
}
