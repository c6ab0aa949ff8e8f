//! Repeated looks through the sketch, at a vector that changes slowly.
//!
//! The sketch's error is in proportion to the vector, and on tall data a residual stays large while
//! λ falls, so it would soon clear no column. Here it is applied only to the change since the last
//! exact pass. A new pass is made once the columns left in doubt have cost as much as one.

use crate::Sample;
use crate::kernels::{add_scaled, dot};

#[derive(Debug, Default)]
pub(crate) struct Scanner {
    /// The vector of the last exact pass, and its products with the covariates.
    vector: Vec<f64>,
    products: Vec<f64>,
    /// The columns that were computed exactly after a look, since that pass.
    doubted: usize,
    just_looked: bool,
}

impl Scanner {
    /// As [`Sample::suspects`].
    pub fn suspects(
        &mut self,
        sample: &Sample,
        vector: &[f64],
        level: f64,
        weights: &[f64],
    ) -> Vec<usize> {
        let Some(estimates) = self.estimates_by_change(sample, vector).filter(|_| level > 0.0)
        else {
            return sample.suspects(vector, level, weights);
        };
        let may_exceed = |&j: &usize| estimates[j].0.abs() + estimates[j].1 > level * weights[j];
        (0..estimates.len()).filter(may_exceed).collect()
    }

    /// As [`Sample::rough_products`].
    pub fn estimates(&mut self, sample: &Sample, vector: &[f64]) -> Option<Vec<(f64, f64)>> {
        self.estimates_by_change(sample, vector).or_else(|| sample.rough_products(vector))
    }

    /// Learns that some columns' products are being computed exactly.
    pub fn count(&mut self, columns: usize) {
        if std::mem::take(&mut self.just_looked) {
            self.doubted += columns;
        }
    }

    /// `None` until an exact pass has been worth making.
    fn estimates_by_change(&mut self, sample: &Sample, vector: &[f64]) -> Option<Vec<(f64, f64)>> {
        let (sketch, covariates) = (sample.design.sketch()?, sample.design.covariates());
        self.just_looked = true;
        if self.doubted >= covariates {
            (self.vector, self.products, self.doubted) =
                (vector.to_vec(), vec![0.0; covariates], 0);
            sample.correlate(&Vec::from_iter(0..covariates), &[vector], &mut self.products);
            return Some(self.products.iter().map(|&product| (product, 0.0)).collect());
        }
        let square = Some(dot(&self.vector, &self.vector)).filter(|square| square.is_normal())?;
        let (share, mut change) = (dot(vector, &self.vector) / square, vector.to_vec());
        add_scaled(&mut change, -share, &self.vector);
        let mut estimates = sketch.estimates(sample, &change);
        estimates.iter_mut().zip(&self.products).for_each(|(own, known)| own.0 += share * known);
        Some(estimates)
    }
}
