//! The distribution of a row's true covariates, given what was observed of them.

use faer::Mat;

use super::batch::{Batch, Pattern};
use super::layout::Layout;
use crate::algebra::{Cholesky, as_columns, dot, product};

/// The covariate model at some parameters, in the form that batches need.
pub(crate) struct Distribution<'a> {
    layout: &'a Layout,
    /// Its rows turn a case into its standardised residuals, the normal slots' pull away from the
    /// model, and the log-odds.
    map: Mat<f64>,
    /// The rows for the pulls again, which hold the normal slots' precision.
    pulls: Vec<f64>,
    ln_determinant: f64,
    /// The variance of one replicate.
    pub replicate_variances: Vec<f64>,
}

/// A batch, given its covariates' readings but not its responses.
pub(crate) struct Conditional {
    /// Each case's expected slots.
    pub means: Vec<f64>,
    /// The covariance of each pattern's latent slots.
    pub covariances: Vec<Vec<f64>>,
    /// The log-density of each case's state and readings.
    pub ln_density: Vec<f64>,
    /// Each case's probability of each logistic equation's level.
    pub chances: Vec<f64>,
}

impl<'a> Distribution<'a> {
    /// Under one component of the mixture, which is 0 if there is none.
    pub fn new(layout: &'a Layout, parameters: &[f64], component: usize) -> Self {
        let normal = layout.linear.len();
        let mut map = Mat::zeros(2 * normal + layout.logistic.len(), layout.width());
        let mut ln_determinant = 0.0;
        for (row, equation) in layout.linear.iter().enumerate() {
            let other = layout.mixture[..component].last().map(|other| &other.linear);
            let equation = other.filter(|other| other.slot == equation.slot).unwrap_or(equation);
            let ln_variance = parameters[equation.coefficients.end];
            ln_determinant += ln_variance;
            let scale = (-0.5 * ln_variance).exp();
            for (slot, coefficient) in parameters[equation.coefficients.clone()].iter().enumerate()
            {
                map[(row, slot)] = -scale * coefficient;
            }
            map[(row, equation.slot)] = scale;
        }
        let residuals = map.subrows(0, normal);
        let pulls = product(residuals.subcols(layout.first_normal, normal).transpose(), residuals);
        if normal > 0 {
            map.subrows_mut(normal, normal).copy_from(as_columns(&pulls, normal));
        }
        for (row, equation) in (2 * normal..).zip(&layout.logistic) {
            let coefficients = parameters[equation.coefficients.clone()].iter().enumerate();
            coefficients.for_each(|(slot, coefficient)| map[(row, slot)] = *coefficient);
        }
        let replicate_variances = layout.replicated.iter().map(|r| parameters[r.1].exp()).collect();
        Self { layout, map, pulls, ln_determinant, replicate_variances }
    }

    /// A pattern's covariance, and what that adds to the log-density of its cases.
    fn covariance(&self, pattern: &Pattern) -> Option<(Vec<f64>, f64)> {
        let Pattern { latent, stated, precision, replicated, products, .. } = pattern;
        let (first, normal) = (self.layout.first_normal, self.layout.linear.len());
        let of_mean = |&(at, count): &(usize, f64)| self.replicate_variances[at] / count;
        let of_readings = |i: usize, k: usize| match i.checked_sub(*stated) {
            None => precision[i * stated + k],
            Some(at) if i == k => replicated.get(at).map_or(0.0, |r| of_mean(r).recip()),
            Some(_) => 0.0,
        };
        let entry = |i: usize, k: usize| {
            self.pulls[latent[k] * normal + latent[i] - first] + of_readings(i, k)
        };
        let own = latent.len() - products.len();
        let factor = Cholesky::new(own, entry).ok()?;
        let mut covariance = factor.inverse();
        if !products.is_empty() {
            let sources = (0..own).map(|position| (position, 1.0)).chain(products.iter().copied());
            let pairs = sources.clone().flat_map(|a| sources.clone().map(move |b| (a, b)));
            covariance = pairs.map(|(a, b)| a.1 * b.1 * covariance[a.0 * own + b.0]).collect();
        }
        let of_errors =
            pattern.ln_determinant + replicated.iter().map(|r| of_mean(r).ln()).sum::<f64>();
        Some((covariance, -0.5 * (self.ln_determinant + factor.ln_determinant() + of_errors)))
    }

    /// `None` if the parameters are too extreme to compute with.
    pub fn given(&self, batch: &Batch) -> Option<Conditional> {
        let layout = self.layout;
        let (width, normal, height) = (layout.width(), layout.linear.len(), self.map.nrows());
        let mapped = product(self.map.as_ref(), as_columns(&batch.values, width));
        let mut out = Conditional {
            means: batch.values.clone(),
            covariances: Vec::with_capacity(batch.patterns.len()),
            ln_density: batch.ln_reading.clone(),
            chances: Vec::with_capacity(batch.response.len() * layout.logistic.len()),
        };
        let mut pull = Vec::new();
        for pattern in &batch.patterns {
            let (covariance, constant) = self.covariance(pattern)?;
            let (own, products) =
                pattern.latent.split_at(pattern.latent.len() - pattern.products.len());
            for case in pattern.cases.clone() {
                let (residuals, rest) = mapped[case * height..][..height].split_at(normal);
                let (pulls, log_odds) = rest.split_at(normal);
                pull.clear();
                pull.extend(own.iter().map(|slot| pulls[slot - layout.first_normal]));
                let (means, mut explained) = (&mut out.means[case * width..][..width], 0.0);
                let mut rows = covariance.chunks_exact(pattern.latent.len().max(1));
                for ((&slot, own), row) in own.iter().zip(&pull).zip(&mut rows) {
                    let shift = dot(&pull, row);
                    means[slot] -= shift;
                    explained += shift * own;
                }
                products.iter().zip(rows).for_each(|(&slot, row)| means[slot] -= dot(&pull, row));
                let levels = &batch.levels[case * layout.discrete.len()..];
                out.ln_density[case] += constant - 0.5 * (dot(residuals, residuals) - explained)
                    + self.ln_chance(levels, log_odds, &mut out.chances);
            }
            out.covariances.push(covariance);
        }
        Some(out)
    }

    /// The log-probability of a state. Appends the probability of each equation's level.
    fn ln_chance(&self, levels: &[usize], mut log_odds: &[f64], chances: &mut Vec<f64>) -> f64 {
        let (mut chosen, mut totals) = (0.0, 1.0);
        for (discrete, &level) in self.layout.discrete.iter().zip(levels) {
            let own;
            (own, log_odds) = log_odds.split_at(discrete.slots.len());
            let (start, top) = (chances.len(), own.iter().copied().fold(0.0, f64::max));
            chances.extend(own.iter().map(|log_odds| (log_odds - top).exp()));
            let of_reference = if top > 0.0 { (-top).exp() } else { 1.0 };
            let total = of_reference + chances[start..].iter().sum::<f64>();
            chances[start..].iter_mut().for_each(|chance| *chance /= total);
            totals *= total;
            chosen -= top;
            if level != discrete.reference {
                chosen += own[level - usize::from(level > discrete.reference)];
            }
        }
        if totals == 1.0 { chosen } else { chosen - totals.ln() }
    }
}

/// Turns log-densities into shares of their sum, and returns the sum's logarithm.
pub(crate) fn normalise(values: &mut [f64]) -> f64 {
    if let [only] = values {
        return std::mem::replace(only, 1.0);
    }
    let top = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    values.iter_mut().for_each(|value| *value = (*value - top).exp());
    let total: f64 = values.iter().sum();
    values.iter_mut().for_each(|value| *value /= total);
    top + total.ln()
}
