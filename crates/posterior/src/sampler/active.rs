//! The effects that are in, and their normal posterior under the quadratic.
//!
//! When an effect enters or leaves, the others shift along their regression on it. That keeps
//! their deviations from their conditional mean, so a move is judged with every coefficient
//! integrated out, and yet changes η as little as it can.
//!
//! Everything is inlined, so that a run of moves is compiled for the vector instructions at hand.

use super::quadratic::Quadratic;
use crate::prior::Normal;

/// Vectors are padded with zeros to a multiple of this, so that their sums stay in registers.
const LANES: usize = 8;

/// A coefficient's likelihood, `exp(score·β − ½·information·β²)`, with the others integrated out.
#[derive(Debug, Clone, Copy)]
pub(super) struct Evidence {
    pub score: f64,
    pub information: f64,
}

impl Evidence {
    /// The posterior's mean and precision.
    #[inline(always)]
    pub fn posterior(&self, prior: &Normal) -> (f64, f64) {
        let precision = self.information + prior.precision;
        ((self.score + prior.mean * prior.precision) / precision, precision)
    }

    /// The log odds that it adds to an effect whose prior is normal about zero.
    pub fn log_bayes_factor(&self, prior_precision: f64) -> f64 {
        let precision = self.information + prior_precision;
        0.5 * (self.score * self.score / precision + (prior_precision / precision).ln())
    }
}

/// `out += scale·x`, over the first `size` entries and their padding.
#[inline(always)]
fn add_scaled(out: &mut [f64], scale: f64, x: &[f64], size: usize) {
    let chunks = size.div_ceil(LANES);
    let (out, x) =
        (&mut out.as_chunks_mut::<LANES>().0[..chunks], &x.as_chunks::<LANES>().0[..chunks]);
    for (out, x) in out.iter_mut().zip(x) {
        *out = std::array::from_fn(|lane| out[lane] + scale * x[lane]);
    }
}

#[derive(Debug, Clone)]
pub(super) struct Active {
    /// Each effect's candidate, and the component of the prior that it has.
    pub effects: Vec<(usize, Normal)>,
    pub is_in: Vec<bool>,
    values: Vec<f64>,
    mean: Vec<f64>,
    /// A row for each effect, every `stride` entries.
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
    pub fn new(candidates: usize) -> Self {
        Self {
            effects: Vec::new(),
            is_in: vec![false; candidates],
            values: vec![0.0; LANES],
            mean: vec![0.0; LANES],
            covariance: Vec::new(),
            stride: LANES,
            slopes: vec![0.0; LANES],
            products: vec![0.0; LANES],
            inverse_dispersion: 1.0,
            hessian_scale: 1.0,
        }
    }

    /// Each effect's candidate and coefficient.
    pub fn terms(&self) -> Vec<(usize, f64)> {
        self.effects.iter().zip(&self.values).map(|(effect, &value)| (effect.0, value)).collect()
    }

    /// Starts afresh from the given terms, each with its prior, and with H multiplied by a scale.
    #[inline(always)]
    pub fn reset(
        &mut self,
        quadratic: &Quadratic,
        dispersion: f64,
        scale: f64,
        terms: &[(usize, f64)],
        priors: &[Normal],
    ) {
        self.effects.drain(..).for_each(|(j, _)| self.is_in[j] = false);
        self.covariance.clear();
        self.mean.fill(0.0);
        self.values.fill(0.0);
        self.inverse_dispersion = 1.0 / dispersion;
        self.hessian_scale = self.inverse_dispersion * scale;
        for (&(candidate, _), &prior) in terms.iter().zip(priors) {
            let evidence = self.examine(quadratic, candidate);
            self.insert(candidate, evidence, prior, 0.0);
        }
        self.values.iter_mut().zip(terms).for_each(|(value, term)| *value = term.1);
    }

    /// The evidence on a candidate that is out.
    #[inline(always)]
    pub fn examine(&mut self, quadratic: &Quadratic, candidate: usize) -> Evidence {
        let (size, scale) = (self.effects.len(), self.hessian_scale);
        let column = quadratic.hessian.col_as_slice(candidate);
        let products = &mut self.products[..size];
        let mut score = quadratic.linear[candidate] * self.inverse_dispersion;
        for ((product, effect), mean) in products.iter_mut().zip(&self.effects).zip(&self.mean) {
            *product = column[effect.0] * scale;
            score -= *product * mean;
        }
        let (entries, step) = (self.covariance.as_chunks::<LANES>().0, self.stride / LANES);
        let slopes = &mut self.slopes.as_chunks_mut::<LANES>().0[..size.div_ceil(LANES)];
        for (first, slopes) in slopes.iter_mut().enumerate() {
            let mut sums = [0.0; LANES];
            for (at, product) in products.iter().enumerate() {
                let entries = &entries[at * step + first];
                sums = std::array::from_fn(|lane| sums[lane] + product * entries[lane]);
            }
            *slopes = sums;
        }
        let explained: f64 = products.iter().zip(&self.slopes).map(|(a, b)| a * b).sum();
        Evidence { score, information: (column[candidate] * scale - explained).max(0.0) }
    }

    /// The evidence on the effect at a position, as if it were out.
    #[inline(always)]
    pub fn evidence(&self, position: usize) -> Evidence {
        let (precision, prior) = (1.0 / self.variance(position), self.effects[position].1);
        let score = self.mean[position] * precision - prior.mean * prior.precision;
        Evidence { score, information: (precision - prior.precision).max(0.0) }
    }

    /// The evidence on a candidate that is out, as if the effect at a position were out too.
    #[inline(always)]
    pub fn examine_instead(
        &mut self,
        quadratic: &Quadratic,
        candidate: usize,
        position: usize,
    ) -> Evidence {
        let Evidence { score, information } = self.examine(quadratic, candidate);
        let (slope, precision) = (self.slopes[position], 1.0 / self.variance(position));
        Evidence {
            score: score + slope * precision * self.mean[position],
            information: information + slope * precision * slope,
        }
    }

    #[inline(always)]
    fn variance(&self, position: usize) -> f64 {
        self.covariance[position * self.stride + position]
    }

    /// Brings in the candidate last examined.
    #[inline(always)]
    pub fn insert(&mut self, candidate: usize, evidence: Evidence, prior: Normal, value: f64) {
        let size = self.effects.len();
        if size == self.stride {
            self.widen();
        }
        if size.is_multiple_of(LANES) {
            self.slopes[size..size + LANES].fill(0.0);
        }
        self.slopes[size] = -1.0;
        self.covariance.resize((size + 1) * self.stride, 0.0);
        self.effects.push((candidate, prior));
        self.is_in[candidate] = true;
        let (mean, precision) = evidence.posterior(&prior);
        self.shift(-mean, -value, 1.0 / precision);
    }

    #[cold]
    fn widen(&mut self) {
        let padded = |row: &[f64]| [row, &[0.0; LANES]].concat();
        self.covariance = self.covariance.chunks(self.stride).flat_map(padded).collect();
        for vector in [&mut self.values, &mut self.mean, &mut self.slopes, &mut self.products] {
            *vector = padded(vector);
        }
        self.stride += LANES;
    }

    /// Adds multiples of the slopes to the mean and the values, and of their square to the covariance.
    #[inline(always)]
    fn shift(&mut self, mean: f64, value: f64, variance: f64) {
        let (size, slopes) = (self.effects.len(), &self.slopes);
        add_scaled(&mut self.mean, mean, slopes, size);
        add_scaled(&mut self.values, value, slopes, size);
        if variance != 0.0 {
            for (at, slope) in slopes[..size].iter().enumerate() {
                add_scaled(
                    &mut self.covariance[at * self.stride..],
                    variance * slope,
                    slopes,
                    size,
                );
            }
        }
    }

    /// Sets the slopes to the effects' regression on one of them, and returns its variance.
    #[inline(always)]
    fn regress_on(&mut self, position: usize) -> f64 {
        let (variance, row) = (self.variance(position), &self.covariance[position * self.stride..]);
        let precision = 1.0 / variance;
        self.slopes.iter_mut().zip(row).for_each(|(slope, entry)| *slope = entry * precision);
        variance
    }

    /// Gives the effect at a position a new component and value.
    #[inline(always)]
    pub fn renew(&mut self, position: usize, prior: Normal, value: f64) {
        let (mean, precision) = self.evidence(position).posterior(&prior);
        let (variance, old) = (self.regress_on(position), self.effects[position].1);
        let change =
            if prior.precision == old.precision { 0.0 } else { 1.0 / precision - variance };
        self.shift(mean - self.mean[position], value - self.values[position], change);
        self.effects[position].1 = prior;
    }

    /// Where a candidate that is in lies among the effects.
    #[inline(always)]
    pub fn position(&self, candidate: usize) -> usize {
        self.effects.iter().take_while(|effect| effect.0 != candidate).count()
    }

    /// Takes out the effect at a position, and returns its component and value. The last effect
    /// takes its place.
    #[inline(always)]
    pub fn remove(&mut self, position: usize) -> (Normal, f64) {
        let (last, stride, value) = (self.effects.len() - 1, self.stride, self.values[position]);
        let variance = self.regress_on(position);
        self.shift(-self.mean[position], -value, -variance);
        self.covariance.copy_within(last * stride.., position * stride);
        self.covariance.truncate(last * stride);
        let rows = self.covariance.chunks_exact_mut(stride);
        for vector in rows.chain([&mut self.mean[..], &mut self.values[..]]) {
            vector[position] = vector[last];
            vector[last] = 0.0;
        }
        let (candidate, prior) = self.effects.swap_remove(position);
        self.is_in[candidate] = false;
        (prior, value)
    }
}
