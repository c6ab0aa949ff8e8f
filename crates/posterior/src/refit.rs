//! Small fits by Newton's method.

use faer::linalg::solvers::Solve;
use faer::{Col, Side};

use crate::algebra::{add_scaled, dot, gram};
use crate::likelihood::{Likelihood, Workspace};

const MOST_STEPS: usize = 100;
/// Far from an exponential loss's minimum, a step may be too long by thirty powers of ten.
const MOST_HALVINGS: i32 = 120;
/// The fit stops when a step gains less than this share of the loss.
const TOLERANCE: f64 = 1e-12;
/// Keeps the step finite where a loss is straight.
const LEAST_CURVATURE: f64 = 1e-10;

/// The coefficients, added to the null model, that minimise the loss plus `½·Σ ridgeⱼ·βⱼ²`.
pub(crate) fn ridge(likelihood: &Likelihood, columns: &[Vec<f64>], ridge: &[f64]) -> Vec<f64> {
    let objective = |beta: &[f64], workspace: &mut Workspace| {
        let mut eta = likelihood.null_eta.clone();
        columns.iter().zip(beta).for_each(|(column, &beta)| add_scaled(&mut eta, beta, column));
        let penalty: f64 = beta.iter().zip(ridge).map(|(beta, ridge)| ridge * beta * beta).sum();
        likelihood.evaluate(&eta, 0.0, workspace) + 0.5 * penalty
    };
    let weigh = |values: &[f64], least: f64| {
        Vec::from_iter(values.iter().zip(&likelihood.weights).map(|(x, w)| x.max(least) * w))
    };
    let (mut beta, mut workspace) = (vec![0.0; columns.len()], Workspace::default());
    let mut value = objective(&beta, &mut workspace);
    for _ in 0..MOST_STEPS {
        let slopes = weigh(&workspace.rows.slope, f64::NEG_INFINITY);
        let gradient = Col::from_fn(beta.len(), |j| dot(&columns[j], &slopes) + ridge[j] * beta[j]);
        let mut hessian = gram(columns, &weigh(&workspace.rows.curvature, LEAST_CURVATURE));
        (0..beta.len()).for_each(|j| hessian[(j, j)] += ridge[j]);
        let Ok(factor) = hessian.llt(Side::Lower) else { break };
        let step = factor.solve(&gradient);
        if gradient.transpose() * &step <= TOLERANCE * value.abs() {
            break;
        }
        let better = (0..MOST_HALVINGS).find_map(|halvings| {
            let length = 0.5_f64.powi(halvings);
            let trial = Vec::from_iter(beta.iter().zip(step.iter()).map(|(b, s)| b - length * s));
            let lower = objective(&trial, &mut workspace);
            (lower < value).then_some((trial, lower))
        });
        let Some(better) = better else { break };
        (beta, value) = better;
    }
    beta
}
