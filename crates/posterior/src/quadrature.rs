//! Each row's loss when its η has normal noise, by quadrature centred on the mode.
//!
//! The result is `−φ·ln E[exp(−ℓ(y, η + e)/φ)]` for a dispersion φ, so it is in the loss's units.

use std::ops::Range;

use glm_loss::{Evaluation, Loss, exp};
use pulp::{Arch, Simd, WithSimd};

/// The five-point Gauss–Hermite rule for a standard normal: the weight at zero, and the other nodes.
const CENTRE_WEIGHT: f64 = 8.0 / 15.0;
const NODES: [(f64, f64); 4] = [
    (-1.355_626_179_974_266, 0.222_075_922_005_612_6),
    (1.355_626_179_974_266, 0.222_075_922_005_612_6),
    (-2.856_970_013_872_806, 0.011_257_411_327_720_69),
    (2.856_970_013_872_806, 0.011_257_411_327_720_69),
];
/// Past this variance, those nodes are too far apart for a logistic curve.
const WIDEST_NOISE: f64 = 1.5;
/// The trapezoid rule then has nodes this far apart in η, within limits in standard deviations, and
/// reaches this many of those.
const SPACING: f64 = 2.0;
const SPACINGS: (f64, f64) = (0.25, 1.25);
const REACH: f64 = 5.0;
/// The rule hardly changes when its centre is off by this many standard deviations.
const TOLERANCE: f64 = 0.1;
/// An exponential loss is far from its parabola after a step in η of this size.
const LONGEST_STEP: f64 = 1.5;
const MOST_STEPS: usize = 60;
/// Rows that are summed together.
const BLOCK: usize = 128;

/// The integrand's mode in each row, from which the next search starts.
#[derive(Debug, Clone, Default)]
pub(crate) struct Modes {
    eta: Vec<f64>,
    /// Its distance from η over the variance, which is finite even where that is zero.
    pulls: Vec<f64>,
    at_mode: Evaluation,
    at_node: Evaluation,
}

pub(crate) struct Integral<'a> {
    pub loss: &'a dyn Loss,
    pub response: &'a [f64],
    pub eta: &'a [f64],
    /// The noise's variance in each row, over the dispersion. It may be zero.
    pub variances: &'a [f64],
    pub dispersion: f64,
    pub modes: &'a mut Modes,
    pub out: &'a mut Evaluation,
}

/// The weight at zero, and the other nodes with their weights.
type Rule = (f64, Vec<(f64, f64)>);

/// A rule for noise of up to this variance.
fn rule(variance: f64) -> Rule {
    if variance <= WIDEST_NOISE {
        return (CENTRE_WEIGHT, NODES.to_vec());
    }
    let spacing = (SPACING / variance.sqrt()).clamp(SPACINGS.0, SPACINGS.1);
    let weight = |z: f64| spacing * exp(-0.5 * z * z) / std::f64::consts::TAU.sqrt();
    let nodes = (1..=(REACH / spacing) as u32).map(|k| f64::from(k) * spacing);
    (weight(0.0), nodes.flat_map(|z| [(-z, weight(z)), (z, weight(z))]).collect())
}

impl WithSimd for Integral<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, _: S) {
        self.find_modes();
        let rule = rule(self.dispersion * self.variances.iter().copied().fold(0.0, f64::max));
        for terms in [&mut self.out.value, &mut self.out.slope, &mut self.out.curvature] {
            terms.clear();
        }
        for first in (0..self.eta.len()).step_by(BLOCK) {
            self.sum_over_nodes(first..self.eta.len().min(first + BLOCK), &rule);
        }
    }
}

impl Integral<'_> {
    pub fn evaluate(self) {
        if !self.loss.is_least_squares() {
            return Arch::new().dispatch(self);
        }
        // This leaves out a term that does not depend on η.
        self.loss.evaluate(self.response, self.eta, None, self.out);
        for terms in [&mut self.out.value, &mut self.out.slope, &mut self.out.curvature] {
            terms.iter_mut().zip(self.variances).for_each(|(term, v)| *term /= 1.0 + v);
        }
    }

    /// Newton's method for each row.
    #[inline(always)]
    fn find_modes(&mut self) {
        let Self { loss, response, eta, variances, dispersion, .. } = *self;
        let (rows, Modes { eta: modes, at_mode, pulls, .. }) = (eta.len(), &mut *self.modes);
        if modes.is_empty() {
            modes.extend(eta);
            loss.evaluate(response, modes, None, at_mode);
        }
        pulls.resize(rows, 0.0);
        let eta = &eta[..rows];
        let (modes, pulls, variances) =
            (&mut modes[..rows], &mut pulls[..rows], &variances[..rows]);
        for _ in 0..MOST_STEPS {
            let (slopes, curvatures) = (&at_mode.slope[..rows], &at_mode.curvature[..rows]);
            for i in 0..rows {
                let (v, h) = (variances[i], curvatures[i]);
                let pull = -(slopes[i] + h * (eta[i] - modes[i])) / (1.0 + v * h);
                let step = eta[i] + v * pull - modes[i];
                let is_long = (step.abs() > LONGEST_STEP) & (v > 0.0);
                let short = (modes[i] + LONGEST_STEP.copysign(step) - eta[i]) / v;
                pulls[i] = if is_long { short } else { pull };
                modes[i] = eta[i] + v * pulls[i];
            }
            loss.evaluate(response, modes, None, at_mode);
            let (slopes, curvatures) = (&at_mode.slope[..rows], &at_mode.curvature[..rows]);
            let is_far = |i: usize| {
                let (v, slope) = (variances[i], slopes[i] + pulls[i]);
                slope * slope * v > TOLERANCE * TOLERANCE * dispersion * (1.0 + v * curvatures[i])
            };
            if !(0..rows).fold(false, |any, i| any | is_far(i)) {
                break;
            }
        }
    }

    /// The block's sums are on the stack, where the compiler can see that nothing overlaps them.
    #[inline(always)]
    fn sum_over_nodes(&mut self, block: Range<usize>, (centre_weight, nodes): &Rule) {
        let (rows, precision) = (block.len().min(BLOCK), 1.0 / self.dispersion);
        let Modes { eta: modes, pulls, at_mode, at_node } = &mut *self.modes;
        let (first, last) = (block.start, block.start + rows);
        let (variances, modes, pulls) =
            (&self.variances[first..last], &modes[first..last], &pulls[first..last]);
        let (values, slopes, curvatures) = (
            &at_mode.value[first..last],
            &at_mode.slope[first..last],
            &at_mode.curvature[first..last],
        );
        let (mut shrinks, mut sds, mut points) = ([0.0; BLOCK], [0.0; BLOCK], [0.0; BLOCK]);
        let (mut masses, mut bends) = ([*centre_weight; BLOCK], [0.0; BLOCK]);
        let (mut firsts, mut seconds) = ([0.0; BLOCK], [0.0; BLOCK]);
        for i in 0..rows {
            shrinks[i] = 1.0 / (1.0 + variances[i] * curvatures[i]);
            sds[i] = (self.dispersion * variances[i] * shrinks[i]).sqrt();
            bends[i] = centre_weight * curvatures[i];
        }
        // The derivatives are moments of the loss's own where the noise is slight, and of the
        // noise where it is not. Either would cancel badly in the other's place.
        let is_slight = |shrink: f64| shrink > 0.5;
        for &(node, weight) in nodes {
            for i in 0..rows {
                points[i] = modes[i] + node * sds[i];
            }
            self.loss.evaluate(&self.response[first..last], &points, None, at_node);
            let (value, slope, curvature) =
                (&at_node.value[..rows], &at_node.slope[..rows], &at_node.curvature[..rows]);
            for i in 0..rows {
                let (step, turn) = (node * sds[i], slope[i] - slopes[i]);
                let rise = (value[i] - values[i] + pulls[i] * step) * precision;
                let share = weight * exp(0.5 * node * node * (1.0 - shrinks[i]) - rise);
                let change = if is_slight(shrinks[i]) { turn } else { step };
                masses[i] += share;
                firsts[i] += share * change;
                seconds[i] += share * change * change;
                bends[i] += share * curvature[i];
            }
        }
        for i in 0..rows {
            let (inverse, share) = (1.0 / variances[i], 1.0 / masses[i]);
            let mean = firsts[i] * share;
            let spread = (seconds[i] * share - mean * mean) * precision;
            let slight = (slopes[i] + mean, bends[i] * share - spread);
            let heavy = (-pulls[i] - mean * inverse, (1.0 - spread * inverse) * inverse);
            firsts[i] = if is_slight(shrinks[i]) { slight.0 } else { heavy.0 };
            seconds[i] = if is_slight(shrinks[i]) { slight.1 } else { heavy.1 }.max(0.0);
            masses[i] *= shrinks[i].sqrt();
            points[i] = values[i] + 0.5 * variances[i] * pulls[i] * pulls[i];
        }
        let value = |(at_mode, mass): (&f64, &f64)| at_mode - self.dispersion * mass.ln();
        self.out.value.extend(points[..rows].iter().zip(&masses).map(value));
        self.out.slope.extend(&firsts[..rows]);
        self.out.curvature.extend(&seconds[..rows]);
    }
}

#[cfg(test)]
mod tests {
    use glm_loss::{Gamma, Logistic, Poisson};

    use super::*;

    #[test]
    fn the_rule_matches_a_fine_grid() {
        let cases: [(&dyn Loss, f64, f64); 4] = [
            (&Logistic, 1.0, 1.0),
            (&Poisson, 2.0, 1.0),
            (&Poisson, 300.0, 1.0),
            (&Gamma, 2.0, 0.5),
        ];
        for (loss, y, dispersion) in cases {
            for variance in [0.0_f64, 0.01, 0.3, 1.5, 12.0] {
                let by_grid = |eta: f64| {
                    let at = |z: f64| {
                        let value = loss.at(y, eta + z * variance.sqrt()).value;
                        -value / dispersion - 0.5 * z * z
                    };
                    let logs = Vec::from_iter((-30_000..30_000).map(|k| at(f64::from(k) * 1e-3)));
                    let top = logs.iter().copied().fold(f64::MIN, f64::max);
                    let sum: f64 = logs.iter().map(|log| (log - top).exp()).sum();
                    -dispersion * (top + (sum * 1e-3 / std::f64::consts::TAU.sqrt()).ln())
                };
                let (eta, step) = (y.ln() - 0.4, 1e-3);
                let [below, here, above] = [eta - step, eta, eta + step].map(by_grid);
                let (modes, out) = (&mut Modes::default(), &mut Evaluation::default());
                let variances = &[variance / dispersion];
                Integral { loss, response: &[y], eta: &[eta], variances, dispersion, modes, out }
                    .evaluate();
                let (slope, curvature) =
                    ((above - below) / (2.0 * step), (above + below - 2.0 * here) / (step * step));
                let gaps =
                    [out.value[0] - here, out.slope[0] - slope, out.curvature[0] / curvature - 1.0];
                assert!(
                    gaps.iter().all(|gap| gap.abs() < 0.03),
                    "{} {variance}: {gaps:?}",
                    loss.name()
                );
            }
        }
    }
}
