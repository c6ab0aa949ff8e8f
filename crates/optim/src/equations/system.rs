//! A score's value and derivative, and Newton's method on them.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};
use glm_loss::{Score, ScoreFactors};

use super::{Equations, Root, cross, times};
use crate::ErrorCovariance;
use crate::kernels::{self, add_scaled, dot, product};
use crate::separation::Separation;

/// Everything that depends on the coefficients.
pub(super) struct State {
    pub beta: Vec<f64>,
    pub eta: Vec<f64>,
    pub q: Vec<f64>,
    /// For each column, its element of `Σᵢβ` by row; empty without measurement error.
    pub shifts: Vec<Vec<f64>>,
    /// The score's factors, times the weights.
    pub factors: ScoreFactors,
    pub score: Vec<f64>,
}

/// The weighted derivatives of the factors `a` and `b` that the score does not supply.
#[derive(Default)]
pub(super) struct Partials {
    pub a_by_q: Vec<f64>,
    pub b_by_q: Vec<f64>,
    pub b_by_eta: Vec<f64>,
}

/// The equations with a particular score and error.
#[derive(Clone, Copy)]
pub(super) struct System<'a> {
    pub equations: &'a Equations<'a>,
    pub score: &'a dyn Score,
    pub error: Option<&'a ErrorCovariance>,
}

impl<'a> System<'a> {
    pub fn newton(self, start: Vec<f64>, most_steps: usize) -> Option<Root<'a>> {
        let sample = self.equations.sample;
        let linear = self.score.is_linear();
        let unit = if linear { sample.response_scale() } else { 1.0 };
        let mut state = self.state(start);
        for _ in 0..most_steps {
            let (jacobian, partials) = self.jacobian(&state);
            let inverse = jacobian.partial_piv_lu().inverse();
            let step = times(&inverse, &state.score);
            // Steps are measured by their effect on η, and a root is where they vanish. The score
            // alone proves nothing: it also vanishes as coefficients diverge.
            let size = self.effect(&step, &state.eta) / unit;
            if !size.is_finite() {
                return None;
            }
            let moved = |length: f64| {
                self.state(state.beta.iter().zip(&step).map(|(b, d)| b - length * d).collect())
            };
            if size < 1e-8 {
                let root = Root { system: self, state: moved(1.0), inverse, partials };
                return (is_stable(&jacobian) && !self.is_separated(&root)).then_some(root);
            }
            let longest = if linear { 1.0 } else { (2.0 / size).min(1.0) };
            let mut trials = (0..12).map(|halvings| moved(longest / f64::from(1 << halvings)));
            let remaining = |trial: &State| self.effect(&times(&inverse, &trial.score), &state.eta);
            state = trials.find(|trial| remaining(trial) <= size * unit)?;
        }
        None
    }

    /// Whether a corrected score only vanished by rounding, as columns without error separate.
    fn is_separated(&self, root: &Root) -> bool {
        let (Some(loss), Some(error)) = (self.score.loss(), self.error) else { return false };
        let sample = self.equations.sample;
        !root.is_well_conditioned() && {
            let exact =
                error.exact_among(&self.equations.unpenalised_columns(), sample.design.rows());
            Separation::new(sample, loss, &exact).exists()
        }
    }

    /// The root mean square change in η that a step makes. Far out on the link's scale, where an
    /// outlying row lies, the change counts relative to η.
    fn effect(&self, step: &[f64], eta: &[f64]) -> f64 {
        /// Beyond this a probability or a rate is within 5e-5 of its limit.
        const FAR: f64 = 10.0;
        let weights = &self.equations.sample.weights;
        let mut change = vec![0.0; weights.len()];
        self.equations.combine(step, &mut change);
        if !self.score.is_linear() {
            change
                .iter_mut()
                .zip(eta)
                .for_each(|(change, eta)| *change *= FAR / eta.abs().max(FAR));
        }
        kernels::squares_about(&change, weights, 0.0, 1.0).sqrt()
    }

    fn factors(&self, eta: &[f64], q: &[f64]) -> ScoreFactors {
        let sample = self.equations.sample;
        let mut all = self.score.factors(sample.response, eta, q);
        for values in [&mut all.covariate, &mut all.covariate_slope, &mut all.shift] {
            kernels::weigh(values, &sample.weights);
        }
        all
    }

    pub fn state(&self, beta: Vec<f64>) -> State {
        let Equations { sample, columns, values, ridge } = self.equations;
        let rows = sample.design.rows();
        let mut eta = sample.offset.map_or_else(|| vec![0.0; rows], <[f64]>::to_vec);
        self.equations.combine(&beta, &mut eta);
        let (mut q, mut shifts) = (vec![0.0; rows], Vec::new());
        if let Some(error) = self.error {
            let unscaled =
                columns.iter().zip(&beta).map(|(&j, b)| (j, b * sample.inverse_scale(j)));
            let terms = Vec::from_iter(unscaled);
            let shift = error.times(&terms);
            shift.row_variances(&terms, &mut q);
            let by_row = |&(j, value)| shift.by_row(j, value, sample.inverse_scale(j), rows);
            shifts = terms.iter().map(by_row).collect();
        }
        let factors = self.factors(&eta, &q);
        let element = |k: usize| {
            let correction = shifts.get(k).map_or(0.0, |shift| dot(shift, &factors.shift));
            dot(&values[k], &factors.covariate) + correction + ridge[k] * beta[k]
        };
        let score = (0..beta.len()).map(element).collect();
        State { beta, eta, q, shifts, factors, score }
    }

    /// The derivative of `ψ = a·w + b·Σβ`, through η, through q, and through Σβ.
    pub fn jacobian(&self, state: &State) -> (Mat<f64>, Partials) {
        let Equations { values, ridge, .. } = self.equations;
        let mut slopes =
            Vec::from_iter(values.iter().map(|z| product(z, &state.factors.covariate_slope)));
        let mut jacobian =
            Mat::from_fn(ridge.len(), ridge.len(), |i, k| if i == k { ridge[i] } else { 0.0 });
        let mut partials = Partials::default();
        if let Some(error) = self.error {
            partials = self.partials(state);
            let mut shift_slopes = Vec::new();
            for ((slope, z), shift) in slopes.iter_mut().zip(values).zip(&state.shifts) {
                add_scaled(slope, 2.0, &product(shift, &partials.a_by_q));
                let mut shift_slope = product(z, &partials.b_by_eta);
                add_scaled(&mut shift_slope, 2.0, &product(shift, &partials.b_by_q));
                shift_slopes.push(shift_slope);
            }
            jacobian += cross(&state.shifts, &shift_slopes);
            jacobian += self.equations.weighted_error(error, &state.factors.shift);
        }
        (jacobian + cross(values, &slopes), partials)
    }

    pub fn contributions(&self, state: &State) -> Vec<Vec<f64>> {
        let State { shifts, factors, .. } = state;
        let column = |(k, z): (usize, &Vec<f64>)| {
            let mut terms = product(z, &factors.covariate);
            shifts
                .get(k)
                .into_iter()
                .for_each(|v| add_scaled(&mut terms, 1.0, &product(v, &factors.shift)));
            terms
        };
        self.equations.values.iter().enumerate().map(column).collect()
    }

    /// Differences the score, so that a family need not supply third and fourth derivatives.
    fn partials(&self, state: &State) -> Partials {
        const STEP: f64 = 1e-7;
        let nudged = |values: &[f64]| Vec::from_iter(values.iter().map(|value| value + STEP));
        let slope = |after: &[f64], before: &[f64]| {
            Vec::from_iter(after.iter().zip(before).map(|(after, before)| (after - before) / STEP))
        };
        let by_q = self.factors(&state.eta, &nudged(&state.q));
        Partials {
            a_by_q: slope(&by_q.covariate, &state.factors.covariate),
            b_by_q: slope(&by_q.shift, &state.factors.shift),
            b_by_eta: slope(
                &self.factors(&nudged(&state.eta), &state.q).shift,
                &state.factors.shift,
            ),
        }
    }
}

/// Whether every eigenvalue has a positive real part, as at a minimum.
fn is_stable(jacobian: &Mat<f64>) -> bool {
    (jacobian + jacobian.transpose()).llt(Side::Lower).is_ok()
        || jacobian.eigenvalues().is_ok_and(|all| all.iter().all(|value| value.re > 0.0))
}
