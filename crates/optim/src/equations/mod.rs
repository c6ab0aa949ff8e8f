//! Estimating equations on a few columns.

mod convex;
mod existence;
mod firth;
mod root;
mod system;

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;
use glm_loss::Score;

use crate::design::Gathered;
use crate::kernels::{self, add_scaled, dot};
use crate::{ErrorCovariance, Sample};
pub use root::Root;
use system::{Partials, System};

/// Why the equations have no usable root.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum NoRoot {
    /// The columns separate the outcomes, or Newton's method finds no root of a corrected score
    /// that is not a saddle.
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
    values: Gathered<'static>,
    ridge: Vec<f64>,
}

impl<'a> Equations<'a> {
    /// Equations for the given covariates and the sample's intercept.
    pub fn new(sample: &'a Sample, covariates: &[usize]) -> Self {
        let intercept = sample.has_intercept().then_some(sample.design.covariates());
        let columns = Vec::from_iter(covariates.iter().copied().chain(intercept));
        let values = Gathered::standardised(sample, &columns);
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
        self.values.products(&self.sample.weights)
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

    /// Finds the root. A score with a [`loss`](Score::loss) and no `error` has one unless the columns
    /// are collinear or [separate](Self::separating_columns). Any other gets the root that Newton's
    /// method reaches from `start`; without one, from zero or else from the uncorrected root.
    pub fn solve<'s>(
        &'s self,
        score: &'s dyn Score,
        error: Option<&'s ErrorCovariance>,
        start: Option<&[f64]>,
    ) -> Result<Root<'s>, NoRoot> {
        /// Ordinary data take fewer than ten steps. More call for the slower, surer method.
        const QUICK_STEPS: usize = 25;
        /// Where no other method remains. An outlying row can take a step for each unit of its η.
        const MOST_STEPS: usize = 100;
        self.check_rank()?;
        let system = System { equations: self, score, error };
        let first = start.map_or_else(|| vec![0.0; self.columns.len()], <[f64]>::to_vec);
        let Some(loss) = score.loss() else {
            return system.newton(first, MOST_STEPS).ok_or(NoRoot::Unstable);
        };
        if error.is_some() {
            let from_uncorrected = || {
                let (beta, _) = start.is_none().then(|| self.minimum(loss, None))?.ok()?;
                system.newton(beta, MOST_STEPS)
            };
            let root = system.newton(first, MOST_STEPS).or_else(from_uncorrected);
            return root.ok_or(NoRoot::Unstable);
        }
        if let Some(root) = system.newton(first, QUICK_STEPS).filter(Root::is_well_conditioned) {
            return Ok(root);
        }
        let (beta, inverse) = self.minimum(loss, start)?;
        Ok(Root { system, state: system.state(beta), inverse, partials: Partials::default() })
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
        let test = |tested: usize| {
            // Taking out what the fitted columns absorb leaves the efficient score.
            let mut loadings =
                Vec::from_iter((0..self.columns.len()).map(|k| f64::from(k == tested)));
            let own = system.contribution(&state, &loadings);
            let cross = Vec::from_iter((count..self.columns.len()).map(|k| jacobian[(tested, k)]));
            add_scaled(&mut loadings[count..], -1.0, &times(&inverse, &cross));
            let terms = system.contribution(&state, &loadings);
            let (variance, whole) = (dot(&terms, &terms), dot(&own, &own));
            if variance > 1e-8 * whole { -state.score[tested] / variance.sqrt() } else { 0.0 }
        };
        (0..count).map(test).collect()
    }
}

fn times(matrix: &Mat<f64>, vector: &[f64]) -> Vec<f64> {
    let mut out = vec![0.0; vector.len()];
    vector.iter().enumerate().for_each(|(k, &x)| add_scaled(&mut out, x, matrix.col_as_slice(k)));
    out
}

fn cross(left: &[impl AsRef<[f64]>], right: &[Vec<f64>]) -> Mat<f64> {
    let left = Vec::from_iter(left.iter().map(AsRef::as_ref));
    let right = Vec::from_iter(right.iter().map(Vec::as_slice));
    let mut out = vec![0.0; left.len() * right.len()];
    kernels::parallel_products(&left, &right, &mut out);
    Mat::from_fn(left.len(), right.len(), |i, k| out[i * right.len() + k])
}
