//! The line about which the true points scatter, by maximum likelihood (Kelly, 2007).
//!
//! The true x is normal, and the true y is normal about the line. The score involves only means
//! and covariances, so the estimates stay consistent under other distributions.

use std::array::from_fn;

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};
use rayon::prelude::*;

use super::{Line, add};

/// The intercept, the slope, the variance about the line, and the true x's mean and variance.
type Parameters = [f64; 5];
const SCATTER: usize = 2;

/// Scoring takes about ten steps. It goes on for ever only if the line is turning vertical.
const MOST_STEPS: usize = 1000;
/// The search ends on a step whose squared length, in standard errors, is under this for each
/// point. A much smaller gain would be lost in the rounding of the log-likelihood.
const SMALL_STEP: f64 = 1e-13;

/// Points on standardised axes, with the variances of their errors.
pub(super) struct Scattered<'a> {
    pub points: &'a [(f64, f64)],
    pub variances: &'a [(f64, f64)],
}

impl Scattered<'_> {
    /// The line, the line without each point, and the standard deviation about the line.
    pub fn lines(&self) -> Option<(Line, Vec<Line>, f64)> {
        let (best, total) = self.maximise()?;
        // One scoring step stands for each refit, which keeps the jackknife linear in the points.
        let without = |row: usize| {
            let step = total.plus(-1.0, self.point(row, best)).step(best)?;
            Some([best[0] + step[0], best[1] + step[1]])
        };
        let left_out = (0..self.points.len()).into_par_iter().map(without);
        Some(([best[0], best[1]], left_out.collect::<Option<_>>()?, best[SCATTER].sqrt()))
    }

    /// Fisher scoring, from a flat line and the observed variances.
    fn maximise(&self) -> Option<(Parameters, Likelihood)> {
        let mut at = [0.0, 0.0, 1.0, 0.0, 1.0];
        let mut here = self.total(at);
        for _ in 0..MOST_STEPS {
            let step = here.step(at)?;
            let rise: f64 = step.iter().zip(here.score).map(|(step, score)| step * score).sum();
            if rise < SMALL_STEP * self.points.len() as f64 {
                return Some((at, here));
            }
            (at, here) = (0..40).map(|halvings| 0.5_f64.powi(halvings)).find_map(|share| {
                let next @ [.., x_variance] = add(at, share, step);
                let there = (x_variance > 0.0).then(|| self.total(next))?;
                (there.log >= here.log + 0.25 * share * rise).then_some((next, there))
            })?;
        }
        None
    }

    fn total(&self, at: Parameters) -> Likelihood {
        self.sum(0, self.points.len(), at)
    }

    /// Summing by halves keeps the rounding small, and the same on any number of threads.
    fn sum(&self, start: usize, end: usize, at: Parameters) -> Likelihood {
        if end - start <= 1024 {
            let points = (start..end).map(|row| self.point(row, at));
            return points.fold(Likelihood::default(), |total, one| total.plus(1.0, one));
        }
        let middle = start.midpoint(end);
        let (left, right) =
            rayon::join(|| self.sum(start, middle, at), || self.sum(middle, end, at));
        left.plus(1.0, right)
    }

    /// The density of x, times that of y given x.
    fn point(&self, row: usize, [a, b, scatter, mean, variance]: Parameters) -> Likelihood {
        let ((x, y), (vx, vy)) = (self.points[row], self.variances[row]);
        let observed = variance + vx;
        let (signal, noise) = (variance / observed, vx / observed);
        let true_x = mean + signal * (x - mean);
        let of_x = Likelihood::normal(
            (x - mean, [0.0, 0.0, 0.0, 1.0, 0.0]),
            (observed, [0.0, 0.0, 0.0, 0.0, 1.0]),
        );
        let of_y = Likelihood::normal(
            (y - a - b * true_x, [1.0, true_x, 0.0, b * noise, b * (x - mean) * noise / observed]),
            (
                scatter + vy + b * b * signal * vx,
                [0.0, 2.0 * b * signal * vx, 1.0, 0.0, (b * noise).powi(2)],
            ),
        );
        of_x.plus(1.0, of_y)
    }
}

/// A log-likelihood, less its constant, with its gradient and Fisher information.
#[derive(Clone, Copy, Default)]
struct Likelihood {
    log: f64,
    score: Parameters,
    information: [Parameters; 5],
}

impl Likelihood {
    /// That of a normal value, from its residual with the gradient of its mean, and its variance
    /// with the gradient of that.
    fn normal((residual, dm): (f64, Parameters), (variance, dv): (f64, Parameters)) -> Self {
        let weight = variance.recip();
        let square = residual * residual * weight;
        Self {
            log: -0.5 * (variance.ln() + square),
            score: from_fn(|j| weight * (residual * dm[j] + 0.5 * (square - 1.0) * dv[j])),
            information: from_fn(|j| {
                from_fn(|k| weight * (dm[j] * dm[k] + 0.5 * weight * dv[j] * dv[k]))
            }),
        }
    }

    fn plus(self, sign: f64, other: Self) -> Self {
        Self {
            log: self.log + sign * other.log,
            score: add(self.score, sign, other.score),
            information: from_fn(|j| add(self.information[j], sign, other.information[j])),
        }
    }

    /// The best step on the quadratic model, among those that leave the scatter zero or more.
    fn step(&self, from: Parameters) -> Option<Parameters> {
        let information = Mat::from_fn(5, 5, |j, k| self.information[j][k]);
        let inverse = information.llt(Side::Lower).ok()?.inverse();
        let mut step: Parameters =
            from_fn(|j| (0..5).map(|k| inverse[(j, k)] * self.score[k]).sum());
        let excess = from[SCATTER] + step[SCATTER];
        if excess < 0.0 {
            let pull = -excess / inverse[(SCATTER, SCATTER)];
            step = add(step, pull, from_fn(|j| inverse[(j, SCATTER)]));
            step[SCATTER] = -from[SCATTER];
        }
        Some(step)
    }
}
