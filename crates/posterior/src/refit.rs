//! Small fits by Newton's method.

use faer::linalg::solvers::Solve;
use faer::{Col, Side};

use crate::algebra::{add_scaled, dot};
use crate::expansion::Expansion;
use crate::likelihood::{Likelihood, Noise, Workspace};

const MOST_STEPS: usize = 100;
/// Far from an exponential loss's minimum, a step may be too long by thirty powers of ten.
const MOST_HALVINGS: i32 = 120;
/// The fit stops when a step gains less than this share of the loss.
const TOLERANCE: f64 = 1e-12;
/// Keeps the step finite where a loss is straight.
const LEAST_CURVATURE: f64 = 1e-10;

/// The coefficients, added to the null model, that minimise the loss plus `½·Σ ridgeⱼ·βⱼ²`.
pub(crate) fn ridge(likelihood: &Likelihood, columns: &[Vec<f64>], ridge: &[f64]) -> Vec<f64> {
    let mut workspace = Workspace::default();
    let mut objective = |beta: &[f64]| {
        let mut eta = likelihood.null_eta.clone();
        columns.iter().zip(beta).for_each(|(column, &beta)| add_scaled(&mut eta, beta, column));
        let penalty: f64 = beta.iter().zip(ridge).map(|(beta, ridge)| ridge * beta * beta).sum();
        let here = Expansion::at(likelihood, eta, Noise::NONE, &mut workspace);
        (here.loss + 0.5 * penalty, here)
    };
    let mut beta = vec![0.0; columns.len()];
    let (mut value, mut here) = objective(&beta);
    for _ in 0..MOST_STEPS {
        let gradient =
            Col::from_fn(beta.len(), |j| dot(&columns[j], &here.slope) + ridge[j] * beta[j]);
        let mut hessian = here.hessian(likelihood, LEAST_CURVATURE).among(columns);
        (0..beta.len()).for_each(|j| hessian[(j, j)] += ridge[j]);
        let Ok(factor) = hessian.llt(Side::Lower) else { break };
        let step = factor.solve(&gradient);
        if gradient.transpose() * &step <= TOLERANCE * value.abs() {
            break;
        }
        let better = (0..MOST_HALVINGS).find_map(|halvings| {
            let length = 0.5_f64.powi(halvings);
            let trial = Vec::from_iter(beta.iter().zip(step.iter()).map(|(b, s)| b - length * s));
            let (lower, there) = objective(&trial);
            (lower < value).then_some((trial, lower, there))
        });
        let Some(better) = better else { break };
        (beta, value, here) = better;
    }
    beta
}
