//! A score's value and derivative, and Newton's method on them.

use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{ColRef, Mat, Side};
use glm_loss::{Score, ScoreFactors};

use super::{Equations, Root};
use crate::design::Gathered;
use crate::kernels::{self, add_products, dot, product};
use crate::separation::Separation;
use crate::{Column, ErrorCovariance};

/// Everything that depends on the coefficients.
pub(super) struct State {
    pub beta: Vec<f64>,
    pub eta: Vec<f64>,
    pub q: Vec<f64>,
    /// The elements of `Σᵢβ` by row, with their positions, unless they are zero in every row.
    pub shifts: Vec<(usize, Vec<f64>)>,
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
            let factors = jacobian.partial_piv_lu();
            let solve = |score: &[f64]| {
                Vec::from_iter(factors.solve(ColRef::from_slice(score)).iter().copied())
            };
            let step = solve(&state.score);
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
                let inverse = factors.inverse();
                let root = Root { system: self, state: moved(1.0), inverse, partials };
                return (is_stable(&jacobian) && !self.is_separated(&root)).then_some(root);
            }
            let longest = if linear { 1.0 } else { (2.0 / size).min(1.0) };
            let mut trials = (0..12).map(|halvings| moved(longest / f64::from(1 << halvings)));
            let remaining = |trial: &State| self.effect(&solve(&trial.score), &state.eta);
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
        let mut change = self.equations.values.combine(step, vec![0.0; weights.len()]);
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
        let offset = sample.offset.map_or_else(|| vec![0.0; rows], <[f64]>::to_vec);
        let eta = values.combine(&beta, offset);
        let (mut q, mut shifts) = (vec![0.0; rows], Vec::new());
        if let Some(error) = self.error {
            let unscaled =
                columns.iter().zip(&beta).map(|(&j, b)| (j, b * sample.inverse_scale(j)));
            let terms = Vec::from_iter(unscaled);
            let shift = error.times(&terms);
            shift.row_variances(&terms, &mut q);
            let by_row = |&(j, value)| shift.by_row(j, value, sample.inverse_scale(j), rows);
            let all = terms.iter().map(by_row).enumerate();
            shifts = all.filter(|(_, shift)| shift.iter().any(|value| *value != 0.0)).collect();
        }
        let factors = self.factors(&eta, &q);
        let mut score = values.correlate(&factors.covariate);
        shifts.iter().for_each(|(k, shift)| score[*k] += dot(shift, &factors.shift));
        add_products(&mut score, 1.0, ridge, &beta);
        State { beta, eta, q, shifts, factors, score }
    }

    /// The derivative of `ψ = a·w + b·Σβ`, through η, through q, and through Σβ.
    pub fn jacobian(&self, state: &State) -> (Mat<f64>, Partials) {
        let Equations { values, ridge, .. } = self.equations;
        let mut jacobian = values.products(&state.factors.covariate_slope);
        ridge.iter().enumerate().for_each(|(k, ridge)| jacobian[(k, k)] += ridge);
        let Some(error) = self.error else { return (jacobian, Partials::default()) };
        let partials = self.partials(state);
        let shifts = || state.shifts.iter().map(|own| &own.1[..]);
        let times = |partial: &[f64]| Vec::from_iter(shifts().map(|shift| product(shift, partial)));
        let through_q = values.correlate_all(&times(&partials.a_by_q));
        let through_eta = values.correlate_all(&times(&partials.b_by_eta));
        let through_both = kernels::all_products(shifts(), &times(&partials.b_by_q));
        for (at, &(k, _)) in state.shifts.iter().enumerate() {
            for i in 0..ridge.len() {
                jacobian[(i, k)] += 2.0 * through_q[(i, at)];
                jacobian[(k, i)] += through_eta[(i, at)];
            }
            let others = state.shifts.iter().zip(through_both.col_as_slice(at));
            others.for_each(|((i, _), product)| jacobian[(*i, k)] += 2.0 * product);
        }
        (jacobian + self.equations.weighted_error(error, &state.factors.shift), partials)
    }

    /// Every row's term in a combination of the equations.
    pub fn contribution(&self, state: &State, loadings: &[f64]) -> Vec<f64> {
        let State { shifts, factors, .. } = state;
        let combined = self.equations.values.combine(loadings, vec![0.0; state.eta.len()]);
        let mut terms = product(&combined, &factors.covariate);
        shifts.iter().for_each(|(k, v)| add_products(&mut terms, loadings[*k], v, &factors.shift));
        terms
    }

    /// For each equation, every row's term in it. The levels multiply the score's `covariate`.
    pub fn contributions(&self, state: &State) -> Gathered<'static> {
        let (State { shifts, factors, .. }, values) = (state, &self.equations.values);
        let weighted = values.columns.iter().map(|z| z.map(|row, z| z * factors.covariate[row]));
        let mut columns = Vec::from_iter(weighted);
        for (k, shift) in shifts {
            let mut terms = product(shift, &factors.shift);
            columns[*k].add_to(&mut terms, 1.0);
            columns[*k] = Column::Dense(terms.into());
        }
        Gathered { rows: values.rows, columns, levels: values.levels.clone() }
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
