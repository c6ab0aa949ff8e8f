//! The likelihood of a response whose linear predictor is normal, by adaptive Gauss–Hermite rules.

use std::sync::LazyLock;

use faer::{Mat, Side};
use glm_loss::{Evaluation, Loss, exp};
use pulp::{Arch, Simd, WithSimd};

/// Rows that are integrated together, so that their buffers stay in the cache.
const BLOCK: usize = 128;
/// Stands in for a variance of zero, in units of the dispersion. It is too small to change a
/// value, and large enough to divide by.
const LEAST_VARIANCE: f64 = 1e-14;

/// Nodes and weights for the mean of a function of a standard normal variable.
#[derive(Debug)]
pub struct Rule(pub Vec<(f64, f64)>);

/// Each is at least twice as fine as the one before.
pub static RULES: LazyLock<[Rule; 5]> = LazyLock::new(|| {
    [Rule::new(7), Rule::new(15), Rule::new(31), Rule::new(63), Rule::trapezoid()]
});

/// For nodes that follow the normal distribution alone.
pub(crate) static FIXED_RULES: LazyLock<[Rule; 2]> = LazyLock::new(|| [3, 5].map(Rule::new));

impl Rule {
    /// The Gauss–Hermite rule with this many nodes.
    ///
    /// The nodes are the eigenvalues of the Hermite polynomials' recurrence. The weights come from
    /// the polynomials, since eigenvectors would lose the tiny ones.
    pub fn new(size: usize) -> Self {
        let recurrence = Mat::from_fn(size, size, |i, k| f64::from(i == k + 1) * (i as f64).sqrt());
        let nodes = recurrence.self_adjoint_eigenvalues(Side::Lower).expect("it is tridiagonal");
        let weight = |z: f64| {
            let (mut before, mut now, mut squares) = (0.0, 1.0, 0.0);
            for degree in (0..size).map(|degree| degree as f64) {
                squares += now * now;
                (before, now) = (now, (z * now - degree.sqrt() * before) / (degree + 1.0).sqrt());
            }
            1.0 / squares
        };
        Self(nodes.into_iter().map(|z| (z, weight(z))).collect())
    }

    /// Over a wide range of η the integrand is half a normal curve with a sharp edge, which calls
    /// for close nodes and a long reach. These are evenly spaced in t, where z is 3 sinh t.
    fn trapezoid() -> Self {
        const STEP: f64 = 1.0 / 32.0;
        let node = |t: f64| {
            let z = 3.0 * t.sinh();
            (z, 3.0 * t.cosh() * STEP * (-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt())
        };
        Self((-95..=95).map(|step| node(f64::from(step) * STEP)).collect())
    }
}

/// For each row, `L = ∫ exp(−loss(y, η)/dispersion)·N(η; mean, variance) dη`.
#[derive(Debug, Clone, Default)]
pub struct Integrals {
    /// `−ln L`.
    pub value: Vec<f64>,
    /// `L′/L`, with derivatives in the mean.
    pub first: Vec<f64>,
    /// `L″/L`, which is also twice the derivative of `ln L` in the variance.
    pub second: Vec<f64>,
    /// The posterior mean of the loss.
    pub loss: Vec<f64>,
}

/// A loss as a likelihood, and the rule that integrates it.
#[derive(Clone, Copy)]
pub struct Quadrature<'a> {
    /// The negative log-likelihood, times the dispersion.
    pub loss: &'a dyn Loss,
    /// One, if the loss has none.
    pub dispersion: f64,
    /// The nodes and weights.
    pub rule: &'a Rule,
    /// Whether the rule is centred on each integrand's mode. That is not needed if the loss hardly
    /// changes over the range of η, and without it the derivatives are exactly those of the value.
    pub centred: bool,
}

/// A block's inputs.
#[derive(Clone, Copy)]
struct Block<'a> {
    y: &'a [f64],
    mean: &'a [f64],
    variance: &'a [f64],
}

/// A block's integration, compiled for the vector instructions at hand.
struct OverNodes<'a>(&'a Quadrature<'a>, Block<'a>, &'a mut Evaluation, &'a mut Integrals);

impl WithSimd for OverNodes<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        self.0.over_nodes(self.1, self.2, self.3);
    }
}

impl Integrals {
    /// Overwrites some rows.
    pub(crate) fn set(&mut self, rows: &[usize], from: &Self) {
        for (at, &row) in rows.iter().enumerate() {
            (self.value[row], self.first[row]) = (from.value[at], from.first[at]);
            (self.second[row], self.loss[row]) = (from.second[at], from.loss[at]);
        }
    }

    fn push_all(&mut self, rows: impl Iterator<Item = [f64; 4]> + Clone) {
        self.value.extend(rows.clone().map(|row| row[0]));
        self.first.extend(rows.clone().map(|row| row[1]));
        self.second.extend(rows.clone().map(|row| row[2]));
        self.loss.extend(rows.map(|row| row[3]));
    }

    /// `−(ln L)″`, which is not negative for a convex loss.
    pub fn curvature(&self, row: usize) -> f64 {
        (self.first[row].powi(2) - self.second[row]).max(0.0)
    }
}

impl Quadrature<'_> {
    /// The integrals of rows with these responses, and these means and variances of η.
    pub fn integrate(&self, y: &[f64], mean: &[f64], variance: &[f64]) -> Integrals {
        let buffer = || Vec::with_capacity(y.len());
        let mut out =
            Integrals { value: buffer(), first: buffer(), second: buffer(), loss: buffer() };
        let mut terms = Evaluation::default();
        let blocks = y.chunks(BLOCK).zip(mean.chunks(BLOCK)).zip(variance.chunks(BLOCK));
        for ((y, mean), variance) in blocks {
            let block = Block { y, mean, variance };
            if self.loss.is_least_squares() {
                self.in_closed_form(block, &mut out);
            } else if variance.iter().all(|&variance| variance == 0.0) {
                self.at_the_mean(block, &mut terms, &mut out);
            } else {
                Arch::new().dispatch(OverNodes(self, block, &mut terms, &mut out));
            }
        }
        out
    }

    fn in_closed_form(&self, block: Block, out: &mut Integrals) {
        let rows = block.y.iter().zip(block.mean).zip(block.variance);
        for ((y, mean), variance) in rows {
            let precision = 1.0 / (self.dispersion + variance);
            let (first, own) = ((y - mean) * precision, self.dispersion * precision);
            out.value.push(0.5 * ((y - mean) * first - own.ln()));
            out.first.push(first);
            out.second.push(first * first - precision);
            out.loss.push(0.5 * ((self.dispersion * first).powi(2) + variance * own));
        }
    }

    fn at_the_mean(&self, block: Block, terms: &mut Evaluation, out: &mut Integrals) {
        self.loss.evaluate(block.y, block.mean, None, terms);
        let precision = self.dispersion.recip();
        let rows = terms.value.iter().zip(&terms.slope).zip(&terms.curvature);
        out.push_all(rows.map(|((&value, slope), curvature)| {
            let first = -slope * precision;
            [value * precision, first, first * first - curvature * precision, value]
        }));
    }

    /// The integrand's mode less the mean, and its width there. Newton's steps are kept within a
    /// bracket and a radius that doubles, since an exponential loss makes them overshoot.
    #[inline(always)]
    fn modes(
        &self,
        block: Block,
        prior: &[f64; BLOCK],
        terms: &mut Evaluation,
    ) -> [[f64; BLOCK]; 2] {
        /// A squared step, in widths, after which the next would not change the integral.
        const SETTLED: f64 = 1e-3;
        const STEP_LIMIT: usize = 100;
        let (size, precision) = (block.y.len().min(BLOCK), self.dispersion.recip());
        let (mut mode, mut curvature, mut eta) = ([0.0; BLOCK], [1.0; BLOCK], [0.0; BLOCK]);
        let (mut low, mut high) = ([f64::NEG_INFINITY; BLOCK], [f64::INFINITY; BLOCK]);
        let mut radius = deviations(*prior);
        eta[..size].copy_from_slice(&block.mean[..size]);
        for _ in 0..STEP_LIMIT {
            self.loss.evaluate(block.y, &eta, None, terms);
            let (slopes, curvatures) = (&terms.slope[..size], &terms.curvature[..size]);
            let (mean, mut unsettled) = (&block.mean[..size], false);
            for i in 0..size {
                let slope = slopes[i] * precision + mode[i] * prior[i];
                curvature[i] = curvatures[i] * precision + prior[i];
                high[i] = if slope > 0.0 { mode[i] } else { high[i] };
                low[i] = if slope < 0.0 { mode[i] } else { low[i] };
                let step = -slope / curvature[i];
                radius[i] *= 2.0;
                let next = mode[i] + step.max(-radius[i]).min(radius[i]);
                let inside = (low[i] <= next) & (next <= high[i]);
                mode[i] = if inside { next } else { 0.5 * (low[i] + high[i]) };
                eta[i] = mean[i] + mode[i];
                unsettled |= -step * slope > SETTLED;
            }
            if !unsettled {
                break;
            }
        }
        [mode, deviations(curvature)]
    }

    #[inline(always)]
    fn over_nodes(&self, block: Block, terms: &mut Evaluation, out: &mut Integrals) {
        let (size, precision) = (block.y.len().min(BLOCK), self.dispersion.recip());
        let mut prior = [1.0; BLOCK];
        for (prior, variance) in prior.iter_mut().zip(block.variance) {
            *prior = 1.0 / variance.max(LEAST_VARIANCE * self.dispersion);
        }
        let [mode, width] = if self.centred {
            self.modes(block, &prior, terms)
        } else {
            self.loss.evaluate(block.y, block.mean, None, terms);
            [[0.0; BLOCK], deviations(prior)]
        };
        // The last evaluation was so near the mode that it serves to keep the sums in range.
        let mut peak = [0.0; BLOCK];
        for (i, value) in terms.value[..size].iter().enumerate() {
            peak[i] = value * precision + 0.5 * mode[i] * mode[i] * prior[i];
        }

        let (mean, mut eta) = (&block.mean[..size], [0.0; BLOCK]);
        let [mut mass, mut first, mut second, mut loss] = [[0.0; BLOCK]; 4];
        // A derivative may fall on the loss or on the normal density. The flatter of the two is
        // integrated better, so each has the share of the curvature that the other gives.
        let mut on_loss = [1.0; BLOCK];
        for i in 0..if self.centred { size } else { 0 } {
            on_loss[i] = width[i] * width[i] * prior[i];
        }
        let (nodes, mut middle) = (&self.rule.0, self.rule.0.len() / 2);
        if !self.centred {
            // The middle node is the mean, where the loss has just been evaluated.
            for i in 0..size {
                let weight = nodes[middle].1;
                (mass[i], loss[i]) = (weight, weight * terms.value[i]);
                first[i] = -weight * terms.slope[i] * precision;
            }
        } else {
            middle = nodes.len();
        }
        for (_, &(z, weight)) in nodes.iter().enumerate().filter(|node| node.0 != middle) {
            for i in 0..size {
                eta[i] = mean[i] + (mode[i] + z * width[i]);
            }
            self.loss.evaluate(block.y, &eta, None, terms);
            let (values, slopes) = (&terms.value[..size], &terms.slope[..size]);
            for i in 0..size {
                let shift = mode[i] + z * width[i];
                let depth = values[i] * precision + 0.5 * shift * shift * prior[i] - peak[i];
                let height = 0.5 * z * z - depth;
                // Far out, a slope can overflow faster than `exp` underflows.
                let kept = height > -600.0;
                let term = if kept { weight * exp(height) } else { 0.0 };
                let pull = if kept { -term * slopes[i] * precision * on_loss[i] } else { 0.0 };
                let on_density = term * (1.0 - on_loss[i]);
                let pull = pull + on_density * shift * prior[i];
                mass[i] += term;
                first[i] += pull;
                // By Stein's lemma, which asks no second derivative of the loss.
                second[i] += (pull * shift - on_density) * prior[i];
                loss[i] += if kept { term * values[i] } else { 0.0 };
            }
        }
        for i in 0..BLOCK {
            let share = mass[i].recip();
            (first[i], second[i], loss[i]) = (share * first[i], share * second[i], share * loss[i]);
            mass[i] *= width[i] * prior[i].sqrt();
        }
        out.value.extend(peak.iter().zip(&mass[..size]).map(|(peak, mass)| peak - mass.ln()));
        out.first.extend(&first[..size]);
        out.second.extend(&second[..size]);
        out.loss.extend(&loss[..size]);
    }
}

/// The standard deviations that go with these precisions.
#[inline(always)]
fn deviations(mut precisions: [f64; BLOCK]) -> [f64; BLOCK] {
    for value in &mut precisions {
        *value = value.sqrt().recip();
    }
    precisions
}

#[cfg(test)]
mod tests {
    use glm_loss::{Gamma, Gaussian, Logistic, Poisson};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::algebra::add_scaled;

    /// `−ln L`, `L′/L` and `L″/L` on a fine grid, differentiating the normal density.
    fn on_a_grid(quadrature: Quadrature, y: f64, mean: f64, variance: f64) -> [f64; 3] {
        const STEP: f64 = 2e-4;
        let shifts = (-150_000..150_000).map(|step| f64::from(step) * STEP);
        let depth = |shift: f64| {
            quadrature.loss.at(y, mean + shift).value / quadrature.dispersion
                + 0.5 * shift * shift / variance
        };
        let peak = shifts.clone().map(depth).fold(f64::INFINITY, f64::min);
        let mut sums = [0.0; 3];
        for shift in shifts {
            let factors = [1.0, shift / variance, (shift * shift / variance - 1.0) / variance];
            add_scaled(&mut sums, (peak - depth(shift)).exp(), &factors);
        }
        let mass = sums[0] * STEP / (std::f64::consts::TAU * variance).sqrt();
        [peak - mass.ln(), sums[1] / sums[0], sums[2] / sums[0]]
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn integrals_match_a_fine_grid(mean in -3.0..3.0, variance in 0.01..3.0) {
            let cases: [(&dyn Loss, f64, f64); 6] = [
                (&Gaussian, 0.7, 0.3),
                (&Logistic, 1.0, 1.0),
                (&Poisson, 0.0, 1.0),
                (&Poisson, 4.0, 1.0),
                (&Poisson, 250_000.0, 1.0),
                (&Gamma, 2.5, 0.2),
            ];
            for (loss, y, dispersion) in cases {
                let quadrature = Quadrature { loss, dispersion, rule: &RULES[4], centred: true };
                let found = quadrature.integrate(&[y], &[mean], &[variance]);
                let found = [found.value[0], found.first[0], found.second[0]];
                for (found, exact) in found.into_iter().zip(on_a_grid(quadrature, y, mean, variance)) {
                    let error = (found - exact).abs() / (1.0 + exact.abs());
                    prop_assert!(error < 1e-6, "{} at {y}: {found} for {exact}", loss.name());
                }
            }
        }
    }

    #[test]
    fn the_finest_rule_follows_a_sharp_edge() {
        let quadrature =
            Quadrature { loss: &Logistic, dispersion: 1.0, rule: &RULES[4], centred: true };
        let found = quadrature.integrate(&[1.0, 0.0], &[4.0; 2], &[100.0; 2]);
        assert!((found.value.iter().map(|value| (-value).exp()).sum::<f64>() - 1.0).abs() < 1e-6);
    }

    #[test]
    fn a_row_without_variance_has_its_own_loss() {
        let quadrature =
            Quadrature { loss: &Logistic, dispersion: 1.0, rule: &RULES[0], centred: true };
        let beside = quadrature.integrate(&[1.0, 0.0], &[0.4, 0.0], &[0.0, 1.0]);
        let own = Logistic.at(1.0, 0.4);
        assert!((beside.value[0] - own.value).abs() < 1e-12);
        assert!((beside.first[0] + own.slope).abs() < 1e-12);
        assert!((beside.curvature(0) - own.curvature).abs() < 1e-7);
    }
}
