//! The effects that are in, and their normal posterior under the quadratic.
//!
//! When an effect enters or leaves, the others shift along their regression on it. That keeps
//! their deviations from their conditional mean, so a move is judged with every coefficient
//! integrated out, and yet changes η as little as it can.

use super::quadratic::Quadratic;
use crate::prior::Normal;

/// Rows of the covariance are padded to a multiple of this, so that their sums stay in registers.
const LANES: usize = 8;

/// A coefficient's likelihood, `exp(score·β − ½·information·β²)`, with the others integrated out.
#[derive(Debug, Clone, Copy)]
pub(super) struct Evidence {
    pub score: f64,
    pub information: f64,
}

impl Evidence {
    /// The posterior's mean and precision.
    pub fn posterior(&self, prior: &Normal) -> (f64, f64) {
        let precision = self.information + prior.precision;
        ((self.score + prior.mean * prior.precision) / precision, precision)
    }
}

#[derive(Debug, Clone)]
pub(super) struct Active {
    /// Each effect's candidate and coefficient.
    pub terms: Vec<(usize, f64)>,
    pub is_in: Vec<bool>,
    mean: Vec<f64>,
    /// Square, with a row every `stride` entries.
    covariance: Vec<f64>,
    stride: usize,
    /// The regression on the effects of the candidate last examined.
    slopes: Vec<f64>,
    /// Its entries of the Hessian with them.
    products: Vec<f64>,
    inverse_dispersion: f64,
    hessian_scale: f64,
}

impl Active {
    pub fn new(candidates: usize, most: usize) -> Self {
        let stride = most.next_multiple_of(LANES);
        Self {
            terms: Vec::new(),
            is_in: vec![false; candidates],
            mean: Vec::new(),
            covariance: vec![0.0; most * stride],
            stride,
            slopes: Vec::new(),
            products: Vec::new(),
            inverse_dispersion: 1.0,
            hessian_scale: 1.0,
        }
    }

    /// Starts afresh from the given terms, each with its prior.
    pub fn reset(
        &mut self,
        quadratic: &Quadratic,
        dispersion: f64,
        flattening: f64,
        terms: &[(usize, f64)],
        priors: &[Normal],
    ) {
        self.terms.drain(..).for_each(|(j, _)| self.is_in[j] = false);
        self.mean.clear();
        self.inverse_dispersion = 1.0 / dispersion;
        self.hessian_scale = self.inverse_dispersion / flattening;
        for (&(candidate, _), prior) in terms.iter().zip(priors) {
            let (mean, precision) = self.examine(quadratic, candidate).posterior(prior);
            self.insert(candidate, mean, precision, 0.0);
        }
        self.terms.copy_from_slice(terms);
    }

    /// The evidence on a candidate that is out.
    pub fn examine(&mut self, quadratic: &Quadratic, candidate: usize) -> Evidence {
        let (size, scale) = (self.terms.len(), self.hessian_scale);
        // The effects' columns are few, so they stay in the cache.
        let entry = |j: usize| quadratic.hessian[(candidate, j)] * scale;
        self.products.clear();
        self.products.extend(self.terms.iter().map(|term| entry(term.0)));
        self.slopes.clear();
        for first in (0..size).step_by(LANES) {
            let mut sums = [0.0; LANES];
            for (at, product) in self.products.iter().enumerate() {
                let entries = &self.covariance[at * self.stride + first..][..LANES];
                sums.iter_mut().zip(entries).for_each(|(sum, entry)| *sum += product * entry);
            }
            self.slopes.extend(sums);
        }
        self.slopes.truncate(size);
        let (mut score, mut information) =
            (quadratic.linear[candidate] * self.inverse_dispersion, entry(candidate));
        for ((product, mean), slope) in self.products.iter().zip(&self.mean).zip(&self.slopes) {
            score -= product * mean;
            information -= product * slope;
        }
        Evidence { score, information: information.max(0.0) }
    }

    /// Brings in the candidate last examined, given its posterior and a value.
    pub fn insert(&mut self, candidate: usize, mean: f64, precision: f64, value: f64) {
        let (size, stride, variance) = (self.terms.len(), self.stride, 1.0 / precision);
        for (at, &slope) in self.slopes.iter().enumerate() {
            let (row, cross) = (&mut self.covariance[at * stride..], -slope * variance);
            row.iter_mut().zip(&self.slopes).for_each(|(entry, other)| *entry -= cross * other);
            row[size] = cross;
            self.covariance[size * stride + at] = cross;
            self.mean[at] -= slope * mean;
            self.terms[at].1 -= slope * value;
        }
        self.covariance[size * stride + size] = variance;
        self.mean.push(mean);
        self.terms.push((candidate, value));
        self.is_in[candidate] = true;
    }

    /// Where a candidate that is in lies among the terms.
    pub fn position(&self, candidate: usize) -> usize {
        self.terms.iter().take_while(|term| term.0 != candidate).count()
    }

    /// Takes out the effect at a position, and returns its posterior's mean and precision and its
    /// value. The last effect takes its place.
    pub fn remove(&mut self, position: usize) -> (f64, f64, f64) {
        let (last, stride) = (self.terms.len() - 1, self.stride);
        self.slopes.clear();
        self.slopes.extend(&self.covariance[position * stride..][..=last]);
        let precision = 1.0 / self.slopes.swap_remove(position);
        let ((candidate, value), mean) =
            (self.terms.swap_remove(position), self.mean.swap_remove(position));
        self.is_in[candidate] = false;
        self.covariance.copy_within(last * stride..=last * stride + last, position * stride);
        for (at, &cross) in self.slopes.iter().enumerate() {
            let (row, slope) = (&mut self.covariance[at * stride..], cross * precision);
            row[position] = row[last];
            row.iter_mut().zip(&self.slopes).for_each(|(entry, other)| *entry -= slope * other);
            self.mean[at] -= slope * mean;
            self.terms[at].1 -= slope * value;
        }
        (mean, precision, value)
    }
}
