//! The maximum of the likelihood over a few coefficients and the variances, by BFGS.

use glm_loss::JointLoss;
use optim::Matrix;
use rayon::prelude::*;

use crate::marginal::{Marginal, Noise};
use crate::variances::Variances;

/// Noise in η that depends on the coefficients.
pub(crate) trait NoiseModel: Sync {
    fn at(&self, beta: &[f64]) -> Noise;

    /// Adds the gradient in the coefficients of a function with these derivatives in the noise.
    fn add_gradient(&self, beta: &[f64], by_noise: &Noise, gradient: &mut [f64]);
}

/// A function of a point: a coefficient for each column, and then the variances' parameters.
pub(crate) struct Search<'s, 'a> {
    pub marginal: &'s mut Marginal<'a>,
    /// Scaled so that a coefficient of one is large.
    pub columns: &'s [Vec<f64>],
    pub offset: &'s [f64],
    /// Without one, the marginal keeps any noise that it has.
    pub noise: Option<&'s dyn NoiseModel>,
}

pub(crate) struct Iterate {
    pub point: Vec<f64>,
    pub value: f64,
    pub gradient: Vec<f64>,
    /// The squared length of the next step, in the metric of the Hessian.
    pub decrement: f64,
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub(crate) fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, value| value.abs().max(most))
}

impl Search<'_, '_> {
    pub fn evaluate(&mut self, point: Vec<f64>) -> Iterate {
        let ((beta, parameters), marginal) =
            (point.split_at(self.columns.len()), &mut *self.marginal);
        marginal.eta.copy_from_slice(self.offset);
        for (column, beta) in self.columns.iter().zip(beta) {
            marginal.eta.iter_mut().zip(column).for_each(|(eta, value)| *eta += beta * value);
        }
        marginal.variances = Variances::new(marginal.model, parameters.to_vec());
        if let Some(noise) = self.noise {
            marginal.noise = Some(noise.at(beta));
        }
        let value = marginal.evaluate();
        let mut gradient = Vec::from_iter(self.columns.iter().map(|x| dot(x, marginal.slopes())));
        if let Some(noise) = self.noise {
            noise.add_gradient(beta, &marginal.by_noise(), &mut gradient);
        }
        gradient.extend(marginal.variances.gradient(marginal.model, &marginal.derivatives()));
        let value =
            if gradient.iter().all(|slope| slope.is_finite()) { value } else { f64::INFINITY };
        Iterate { point, value, gradient, decrement: f64::INFINITY }
    }

    /// The Hessian where the marginal is, which must be `here`. Its columns from `first` on are
    /// differences of the gradient, which move the marginal; the rest are the marginal's own.
    pub fn hessian(&mut self, here: &Iterate, first: usize) -> Matrix {
        /// The gradient has about ten digits, which a one-sided difference should halve.
        const STEP: f64 = 1e-5;
        let (size, marginal) = (here.point.len(), &*self.marginal);
        let mut hessian = Matrix::zeros(size, size);
        let own = curvature_among(marginal, &self.columns[..first]);
        (0..first).for_each(|k| hessian.row_mut(k)[..first].copy_from_slice(own.row(k)));
        let step = STEP * (marginal.variances.dispersion.sqrt() / marginal.model.unit()).min(1.0);
        for k in first..size {
            let mut point = here.point.clone();
            point[k] += step;
            let change = difference(&self.evaluate(point).gradient, &here.gradient);
            for (i, change) in change.into_iter().enumerate().take(k + 1) {
                (hessian[(i, k)], hessian[(k, i)]) = (change / step, change / step);
            }
        }
        hessian
    }

    /// Descends until the decrement is within `tolerance`, or no step helps, and leaves the
    /// marginal there.
    pub fn minimise(&mut self, start: Vec<f64>, tolerance: f64) -> Iterate {
        const STEP_LIMIT: usize = 200;
        /// Beyond this decrement the Hessian changes too fast for secants to follow.
        const FAR: f64 = 1e-2;
        /// Steps after which old secants do more harm than good.
        const STALE: usize = 20;
        let (count, mut here) = (self.columns.len(), self.evaluate(start));
        let (mut inverse, mut age) = (Matrix::zeros(0, 0), STALE);
        for _ in 0..STEP_LIMIT {
            if here.value.is_infinite() || self.marginal.variances.diverge(self.marginal.model) {
                return here;
            }
            if age >= STALE {
                let Some(new) = damped_inverse(&self.hessian(&here, count), count) else { break };
                (inverse, age) = (new, 0);
            }
            let ascent = inverse.apply(&here.gradient);
            here.decrement = dot(&ascent, &here.gradient);
            if here.decrement <= tolerance {
                if age > 0 {
                    return here;
                }
                break;
            }
            match self.backtrack(&here, &ascent) {
                Some(next) => {
                    update(&mut inverse, &here, &next);
                    age = if here.decrement > FAR { STALE } else { age + 1 };
                    here = Iterate { decrement: here.decrement, ..next };
                }
                None if age == 0 => break,
                None => (here, age) = (self.evaluate(here.point), STALE),
            }
        }
        Iterate { decrement: here.decrement, ..self.evaluate(here.point) }
    }

    fn backtrack(&mut self, here: &Iterate, ascent: &[f64]) -> Option<Iterate> {
        const TRIES: usize = 12;
        let mut length = (largest(&here.point).max(2.0) / largest(ascent)).min(1.0);
        for _ in 0..TRIES {
            let point = here.point.iter().zip(ascent).map(|(at, up)| at - length * up);
            let next = self.evaluate(point.collect());
            // Near the minimum, rounding hides the fall in the value but not that in the slope.
            let rise = next.value - here.value;
            let is_flatter = dot(&next.gradient, ascent).abs() < 0.9 * here.decrement;
            if rise < -1e-4 * length * here.decrement || (is_flatter && rise < 1e-8) {
                return Some(next);
            }
            length *= 0.3;
        }
        None
    }
}

/// The marginal's own Hessian among some columns.
pub(crate) fn curvature_among(marginal: &Marginal, columns: &[Vec<f64>]) -> Matrix {
    let (height, width) = (columns.len(), marginal.eta.len());
    let mut products = Matrix::zeros(height, width);
    let tasks = products.values.par_chunks_mut(width).zip(columns);
    (tasks.with_min_len(20_000_usize.div_ceil(width)))
        .for_each(|(out, column)| marginal.hessian_times(column, out));
    Matrix { height, width, values: columns.concat() }.times_transposed(&products)
}

/// The inverse, once the diagonal from `first` on is raised enough for there to be one. The
/// likelihood need not be convex in the variances, nor depend on all of a singular root.
pub(crate) fn damped_inverse(hessian: &Matrix, first: usize) -> Option<Matrix> {
    let damped = |power: i32| {
        let mut hessian = hessian.clone();
        for k in 0..hessian.height {
            let own = hessian[(k, k)].abs();
            hessian[(k, k)] +=
                if k < first { 1e-12 * own } else { 4_f64.powi(power) * (own + 1e-2) };
        }
        hessian.inverse(0.0)
    };
    // A fourfold margin keeps a matrix that has only just become definite from taking a wild step.
    damped(-14).ok().or_else(|| damped(1 + (-10..15).find(|&power| damped(power).is_ok())?).ok())
}

/// The BFGS update of an inverse Hessian.
fn update(inverse: &mut Matrix, from: &Iterate, to: &Iterate) {
    let (step, change) =
        (difference(&to.point, &from.point), difference(&to.gradient, &from.gradient));
    let (curvature, image) = (dot(&step, &change), inverse.apply(&change));
    if curvature > 0.0 {
        inverse.add_outer((1.0 + dot(&change, &image) / curvature) / curvature, &step, &step);
        inverse.add_outer(-1.0 / curvature, &image, &step);
        inverse.add_outer(-1.0 / curvature, &step, &image);
    }
}
