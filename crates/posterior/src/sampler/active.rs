//! The effects that are in, and their normal posterior under the quadratic.
//!
//! When an effect enters or leaves, the others shift along their regression on it. That keeps
//! their deviations from their conditional mean, so a move is judged with every coefficient
//! integrated out, and yet changes η as little as it can.

use super::quadratic::Quadratic;
use crate::prior::Normal;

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
    inverse_dispersion: f64,
}

impl Active {
    pub fn new(candidates: usize, most: usize) -> Self {
        Self {
            terms: Vec::new(),
            is_in: vec![false; candidates],
            mean: Vec::new(),
            covariance: vec![0.0; most * most],
            stride: most,
            slopes: Vec::new(),
            inverse_dispersion: 1.0,
        }
    }

    /// Starts afresh from the given terms, each with its prior.
    pub fn reset(&mut self, quadratic: &Quadratic, dispersion: f64, terms: &[(usize, f64)], priors: &[Normal]) {
        self.terms.drain(..).for_each(|(j, _)| self.is_in[j] = false);
        self.mean.clear();
        self.inverse_dispersion = 1.0 / dispersion;
        for (&(candidate, _), prior) in terms.iter().zip(priors) {
            let (mean, precision) = self.examine(quadratic, candidate).posterior(prior);
            self.insert(candidate, mean, precision, 0.0);
        }
        self.terms.copy_from_slice(terms);
    }

    /// The evidence on a candidate that is out.
    pub fn examine(&mut self, quadratic: &Quadratic, candidate: usize) -> Evidence {
        let (column, scale) = (quadratic.hessian.col_as_slice(candidate), self.inverse_dispersion);
        self.slopes.clear();
        self.slopes.resize(self.terms.len(), 0.0);
        for (&(j, _), row) in self.terms.iter().zip(self.covariance.chunks_exact(self.stride)) {
            let product = column[j] * scale;
            self.slopes.iter_mut().zip(row).for_each(|(slope, entry)| *slope += product * entry);
        }
        let (mut score, mut information) = (quadratic.linear[candidate], column[candidate]);
        for ((&(j, _), mean), slope) in self.terms.iter().zip(&self.mean).zip(&self.slopes) {
            score -= column[j] * mean;
            information -= column[j] * slope;
        }
        Evidence { score: score * scale, information: information.max(0.0) * scale }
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

    /// Takes out the effect at a position. The last one takes its place.
    pub fn remove(&mut self, position: usize) {
        let (last, stride) = (self.terms.len() - 1, self.stride);
        self.slopes.clear();
        self.slopes.extend(&self.covariance[position * stride..][..=last]);
        let precision = 1.0 / self.slopes.swap_remove(position);
        let ((candidate, value), mean) = (self.terms.swap_remove(position), self.mean.swap_remove(position));
        self.is_in[candidate] = false;
        self.covariance.copy_within(last * stride..=last * stride + last, position * stride);
        for (at, &cross) in self.slopes.iter().enumerate() {
            let (row, slope) = (&mut self.covariance[at * stride..], cross * precision);
            row[position] = row[last];
            row.iter_mut().zip(&self.slopes).for_each(|(entry, other)| *entry -= slope * other);
            self.mean[at] -= slope * mean;
            self.terms[at].1 -= slope * value;
        }
    }
}
