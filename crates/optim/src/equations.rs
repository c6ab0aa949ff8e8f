//! Newton's method for estimating equations on a few columns, and the covariance of the root.

use faer::linalg::matmul::matmul;
use faer::linalg::solvers::DenseSolveCore;
use faer::{Accum, Mat, Par, Side};
use glm_loss::{Score, ScoreFactors};

use crate::cholesky::Cholesky;
use crate::kernels::{self, add_scaled, dot};
use crate::{Coefficients, ErrorCovariance, Sample};

/// Why the equations have no usable root.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum NoRoot {
    /// The coefficients grow without end, or the root is a saddle and not an estimate.
    #[error("the estimating equations have no stable root")]
    Unstable,
    /// A column is a combination of those before it.
    #[error("column {0} is a combination of the others")]
    Collinear(usize),
}

/// The equations `mean(weightᵢ·ψᵢ) + ridge·β = 0` in the standardised coefficients of some columns.
///
/// ```
/// use glm_loss::{Gaussian, LossGradient};
/// use optim::{Design, Equations, Rows, Sample};
///
/// let design = Design::from_column_major(&[1.0, 2.0, 3.0], 3)?;
/// let sample = Sample::new(&design, Rows { response: &[3.0, 5.0, 7.0], ..Rows::default() }, true)?;
/// let equations = Equations::new(&sample, &[0]);
/// let root = equations.solve(&LossGradient(&Gaussian), None, None)?;
/// assert!((root.coefficients().terms[0].1 - 2.0).abs() < 1e-12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Equations<'a> {
    sample: &'a Sample<'a>,
    /// The covariates, then the intercept if there is one.
    columns: Vec<usize>,
    values: Vec<Vec<f64>>,
    ridge: Vec<f64>,
}

/// Everything that depends on the coefficients.
struct State {
    beta: Vec<f64>,
    eta: Vec<f64>,
    q: Vec<f64>,
    /// For each column, its element of `Σᵢβ` by row; empty without measurement error.
    shifts: Vec<Vec<f64>>,
    /// The score's factors, times the weights.
    factors: ScoreFactors,
    score: Vec<f64>,
}

/// The weighted derivatives of the factors `a` and `b` that the score does not supply.
#[derive(Default)]
struct Partials {
    a_by_q: Vec<f64>,
    b_by_q: Vec<f64>,
    b_by_eta: Vec<f64>,
}

/// The equations with a particular score and error.
#[derive(Clone, Copy)]
struct System<'a> {
    equations: &'a Equations<'a>,
    score: &'a dyn Score,
    error: Option<&'a ErrorCovariance>,
}

impl<'a> Equations<'a> {
    /// Equations for the given covariates and the sample's intercept.
    pub fn new(sample: &'a Sample, covariates: &[usize]) -> Self {
        let intercept = Some(sample.design.covariates()).filter(|_| sample.has_intercept());
        let columns = Vec::from_iter(covariates.iter().copied().chain(intercept));
        let values = columns.iter().map(|&column| sample.column(column)).collect();
        Self { sample, ridge: vec![0.0; columns.len()], columns, values }
    }

    /// Sets the ridge of each covariate, from its column.
    #[must_use]
    pub fn with_ridge(mut self, ridge: impl Fn(usize) -> f64) -> Self {
        let covariates = self.columns.iter().filter(|&&j| j < self.sample.design.covariates());
        self.ridge.iter_mut().zip(covariates).for_each(|(slot, &column)| *slot = ridge(column));
        self
    }

    /// The covariates, then the intercept if there is one: the order of every vector and matrix here.
    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// The mean products of the standardised columns.
    pub fn observed_covariance(&self) -> Mat<f64> {
        let weighted = Vec::from_iter(self.values.iter().map(|z| product(z, &self.sample.weights)));
        cross(&self.values, &weighted)
    }

    /// The mean error covariance of the standardised columns.
    pub fn error_covariance(&self, error: &ErrorCovariance) -> Mat<f64> {
        self.weighted_error(error, &self.sample.weights)
    }

    /// `Σᵢ hᵢ·Σᵢ`.
    fn weighted_error(&self, error: &ErrorCovariance, h: &[f64]) -> Mat<f64> {
        let mut matrix = Mat::zeros(self.columns.len(), self.columns.len());
        for (k, &column) in self.columns.iter().enumerate() {
            let scale = self.sample.inverse_scale(column);
            let shift = error.times(&[(column, scale)]);
            let mut element = shift.weighted(h);
            for (out, &j) in matrix.col_as_slice_mut(k).iter_mut().zip(&self.columns) {
                *out = element(j, if j == column { scale } else { 0.0 })
                    * self.sample.inverse_scale(j);
            }
        }
        matrix
    }

    /// Finds the root that Newton's method reaches from `start`, or from zero.
    pub fn solve<'s>(
        &'s self,
        score: &'s dyn Score,
        error: Option<&'s ErrorCovariance>,
        start: Option<&[f64]>,
    ) -> Result<Root<'s>, NoRoot> {
        if self.ridge.iter().all(|&ridge| ridge == 0.0) {
            self.check_rank()?;
        }
        let start = start.map_or_else(|| vec![0.0; self.columns.len()], <[f64]>::to_vec);
        System { equations: self, score, error }.newton(start).ok_or(NoRoot::Unstable)
    }

    /// The robust score test, as a z value, of each of the first `count` covariates. `rest` is the
    /// root for the other columns, with these held at zero.
    pub fn score_tests(
        &self,
        score: &dyn Score,
        error: Option<&ErrorCovariance>,
        count: usize,
        rest: &[f64],
    ) -> Vec<f64> {
        let system = System { equations: self, score, error };
        let state = system.state([&vec![0.0; count], rest].concat());
        let jacobian = system.jacobian(&state).0;
        let fitted = jacobian.submatrix(count, count, rest.len(), rest.len());
        let inverse = fitted.transpose().partial_piv_lu().inverse();
        let contributions = system.contributions(&state);
        let test = |tested: usize| {
            // Taking out what the fitted columns absorb leaves the efficient score.
            let mut terms = contributions[tested].clone();
            let cross = Vec::from_iter((count..self.columns.len()).map(|k| jacobian[(tested, k)]));
            for (share, other) in times(&inverse, &cross).into_iter().zip(&contributions[count..]) {
                add_scaled(&mut terms, -share, other);
            }
            let (variance, whole) =
                (dot(&terms, &terms), dot(&contributions[tested], &contributions[tested]));
            if variance > 1e-8 * whole { -state.score[tested] / variance.sqrt() } else { 0.0 }
        };
        (0..count).map(test).collect()
    }

    fn check_rank(&self) -> Result<(), NoRoot> {
        let (gram, size) = (self.observed_covariance(), self.columns.len());
        let products = Vec::from_iter((0..size).flat_map(|k| gram.col_as_slice(k)).copied());
        let mut factor = Cholesky::default();
        let mut border = factor.border(&products, size);
        let dependent = (0..size).find(|&k| !factor.push(&mut border, k, 1e-11));
        dependent.map_or(Ok(()), |k| Err(NoRoot::Collinear(self.columns[k])))
    }

    fn combine(&self, beta: &[f64], out: &mut [f64]) {
        let terms = beta.iter().zip(&self.values).map(|(&beta, z)| (beta, z.as_slice()));
        kernels::combine(out, 0, &Vec::from_iter(terms));
    }
}

impl<'a> System<'a> {
    fn newton(self, start: Vec<f64>) -> Option<Root<'a>> {
        let sample = self.equations.sample;
        let linear = self.score.is_linear();
        let unit = if linear { sample.response_scale() } else { 1.0 };
        let mut state = self.state(start);
        for _ in 0..60 {
            let (jacobian, partials) = self.jacobian(&state);
            let inverse = jacobian.partial_piv_lu().inverse();
            let step = times(&inverse, &state.score);
            // Steps are measured by their effect on η, and a root is where they vanish. The score
            // alone proves nothing: it also vanishes as coefficients run away.
            let size = self.effect(&step) / unit;
            if !size.is_finite() {
                return None;
            }
            let moved = |length: f64| {
                self.state(state.beta.iter().zip(&step).map(|(b, d)| b - length * d).collect())
            };
            if size < 1e-8 {
                let root = Root { system: self, state: moved(1.0), inverse, partials };
                return is_stable(&jacobian).then_some(root);
            }
            let longest = if linear { 1.0 } else { (2.0 / size).min(1.0) };
            let mut trials = (0..12).map(|halvings| moved(longest / f64::from(1 << halvings)));
            state =
                trials.find(|trial| self.effect(&times(&inverse, &trial.score)) <= size * unit)?;
        }
        None
    }

    /// The root mean square change in η that a step makes.
    fn effect(&self, step: &[f64]) -> f64 {
        let weights = &self.equations.sample.weights;
        let mut change = vec![0.0; weights.len()];
        self.equations.combine(step, &mut change);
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

    fn state(&self, beta: Vec<f64>) -> State {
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
    fn jacobian(&self, state: &State) -> (Mat<f64>, Partials) {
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

    fn contributions(&self, state: &State) -> Vec<Vec<f64>> {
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

/// A stable root of some [`Equations`].
pub struct Root<'a> {
    system: System<'a>,
    state: State,
    inverse: Mat<f64>,
    partials: Partials,
}

impl Root<'_> {
    /// The standardised coefficients.
    pub fn beta(&self) -> &[f64] {
        &self.state.beta
    }

    /// The coefficients in the design's units.
    pub fn coefficients(&self) -> Coefficients {
        self.system.equations.sample.unscale(&self.system.equations.columns, self.beta())
    }

    /// The linear predictor.
    pub fn eta(&self) -> &[f64] {
        &self.state.eta
    }

    /// The inverse of the equations' derivative. For a likelihood it is n times the covariance.
    pub fn inverse_jacobian(&self) -> &Mat<f64> {
        &self.inverse
    }

    /// For each equation, every row's term in it.
    pub fn contributions(&self) -> Vec<Vec<f64>> {
        self.system.contributions(&self.state)
    }

    /// How the equations change when the element of `Σᵢβ` at `position` rises by `change[i]`, in
    /// the design's units. This carries the uncertainty of an estimated Σ into the sandwich.
    ///
    /// # Panics
    /// If the root was found without measurement error.
    pub fn sensitivity(&self, position: usize, change: &[f64]) -> Vec<f64> {
        let Equations { sample, columns, values, .. } = self.system.equations;
        let (a, b) =
            (product(change, &self.partials.a_by_q), product(change, &self.partials.b_by_q));
        let through_q =
            |(z, v): (&Vec<f64>, &Vec<f64>)| self.beta()[position] * (dot(z, &a) + dot(v, &b));
        let mut result = Vec::from_iter(values.iter().zip(&self.state.shifts).map(through_q));
        result[position] += dot(change, &self.state.factors.shift);
        result.iter_mut().for_each(|value| *value *= sample.inverse_scale(columns[position]));
        result
    }

    /// The sandwich covariance of the standardised coefficients, from the rows' contributions.
    pub fn sandwich(&self, contributions: &[Vec<f64>]) -> Mat<f64> {
        let (filling, mut half) = (cross(contributions, contributions), self.inverse.clone());
        matmul(&mut half, Accum::Replace, &self.inverse, &filling, 1.0, Par::Seq);
        let mut covariance = filling;
        matmul(&mut covariance, Accum::Replace, &half, self.inverse.transpose(), 1.0, Par::Seq);
        covariance
    }

    /// The standard errors in the design's units, from a covariance in standardised ones.
    pub fn standard_errors(&self, covariance: &Mat<f64>) -> Coefficients {
        let Equations { sample, columns, .. } = self.system.equations;
        let in_intercept = |column: &usize| sample.unscale(&[*column], &[1.0]).intercept;
        let loadings = Vec::from_iter(columns.iter().map(in_intercept));
        let sds = Vec::from_iter((0..columns.len()).map(|k| covariance[(k, k)].max(0.0).sqrt()));
        let intercept = dot(&loadings, &times(covariance, &loadings)).max(0.0).sqrt();
        Coefficients { intercept, ..sample.unscale(columns, &sds) }
    }
}

/// Whether every eigenvalue has a positive real part, as at a minimum.
fn is_stable(jacobian: &Mat<f64>) -> bool {
    (jacobian + jacobian.transpose()).llt(Side::Lower).is_ok()
        || jacobian.eigenvalues().is_ok_and(|all| all.iter().all(|value| value.re > 0.0))
}

fn product(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

fn times(matrix: &Mat<f64>, vector: &[f64]) -> Vec<f64> {
    let mut out = vec![0.0; vector.len()];
    vector.iter().enumerate().for_each(|(k, &x)| add_scaled(&mut out, x, matrix.col_as_slice(k)));
    out
}

fn cross(left: &[Vec<f64>], right: &[Vec<f64>]) -> Mat<f64> {
    let [left, right] = [left, right].map(|all| Vec::from_iter(all.iter().map(Vec::as_slice)));
    let mut out = vec![0.0; left.len() * right.len()];
    kernels::parallel_products(&left, &right, &mut out);
    Mat::from_fn(left.len(), right.len(), |i, k| out[i * right.len() + k])
}
