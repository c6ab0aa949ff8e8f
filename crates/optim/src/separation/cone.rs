//! Projection on a cone `{d : aᵢᵀd ≥ 0}`, by Goldfarb and Idnani's dual active-set method.

use crate::kernels::{add_scaled, dot};

/// A point, projected on the cone of the constraints that have been imposed and still bind.
#[derive(Debug, Clone)]
pub struct ConeProjection {
    /// The projection so far.
    pub point: Vec<f64>,
    /// The QR factors of the active constraints' normals, by columns.
    q: Vec<Vec<f64>>,
    r: Vec<Vec<f64>>,
    multipliers: Vec<f64>,
}

impl ConeProjection {
    /// Starts at `point`, with no constraint.
    pub fn new(point: Vec<f64>) -> Self {
        Self { point, q: Vec::new(), r: Vec::new(), multipliers: Vec::new() }
    }

    /// The point's Euclidean length.
    pub fn norm(&self) -> f64 {
        dot(&self.point, &self.point).sqrt()
    }

    /// Makes the violated constraint `normalᵀ·point ≥ 0` active, releasing those whose multipliers
    /// fall to zero.
    pub fn impose(&mut self, normal: &[f64]) {
        let mut multiplier = 0.0;
        loop {
            let (mut step, mut loadings) = self.orthogonalise(normal);
            let length = dot(&step, &step).sqrt();
            let full = -dot(normal, &self.point) / (length * length);
            let rates = self.back_substitute(loadings.clone());
            let blocking = (self.multipliers.iter().zip(&rates).enumerate())
                .filter(|(_, (_, rate))| **rate > 0.0)
                .map(|(place, (multiplier, rate))| (place, multiplier.max(0.0) / rate))
                .min_by(|a, b| a.1.total_cmp(&b.1))
                .filter(|&(_, partial)| partial < full);
            let taken = blocking.map_or(full, |(_, partial)| partial);
            add_scaled(&mut self.point, taken, &step);
            add_scaled(&mut self.multipliers, -taken, &rates);
            multiplier += taken;
            if let Some((place, _)) = blocking {
                self.release(place);
                continue;
            }
            step.iter_mut().for_each(|value| *value /= length);
            loadings.push(length);
            self.q.push(step);
            self.r.push(loadings);
            self.multipliers.push(multiplier);
            // Rounding must shrink with the point, or an active constraint would seem violated.
            self.point = self.orthogonalise(&self.point).0;
            return;
        }
    }

    /// The part of `vector` orthogonal to Q, and its loadings on Q. Gram–Schmidt needs two passes.
    fn orthogonalise(&self, vector: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let (mut rest, mut loadings) = (vector.to_vec(), vec![0.0; self.q.len()]);
        for _ in 0..2 {
            for (axis, loading) in self.q.iter().zip(&mut loadings) {
                let along = dot(axis, &rest);
                add_scaled(&mut rest, -along, axis);
                *loading += along;
            }
        }
        (rest, loadings)
    }

    fn back_substitute(&self, mut vector: Vec<f64>) -> Vec<f64> {
        for (j, column) in self.r.iter().enumerate().rev() {
            vector[j] /= column[j];
            let solved = vector[j];
            add_scaled(&mut vector[..j], -solved, &column[..j]);
        }
        vector
    }

    /// Drops an active constraint, and makes R triangular again by Givens rotations.
    fn release(&mut self, place: usize) {
        self.multipliers.remove(place);
        self.r.remove(place);
        for j in place..self.r.len() {
            let length = self.r[j][j].hypot(self.r[j][j + 1]);
            let (cos, sin) = (self.r[j][j] / length, self.r[j][j + 1] / length);
            let rotate = |a: f64, b: f64| (cos * a + sin * b, cos * b - sin * a);
            for column in &mut self.r[j..] {
                (column[j], column[j + 1]) = rotate(column[j], column[j + 1]);
            }
            self.r[j].pop();
            let (before, after) = self.q.split_at_mut(j + 1);
            for (a, b) in before[j].iter_mut().zip(&mut after[0]) {
                (*a, *b) = rotate(*a, *b);
            }
        }
        self.q.pop();
    }
}
