//! The smooth functions that solvers minimise.

mod glm;
mod gram;
mod joint;
mod sweep;

use crate::Stop;
pub use glm::Glm;
pub use gram::{CrossProducts, Gram};
pub use joint::Joint;

/// What a solver may assume about an objective.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// Convex, with a constant Hessian.
    Quadratic,
    /// Convex.
    Convex,
    /// Neither: only a ball keeps the coefficients finite.
    NonConvex,
}

/// A smooth function of standardised coefficients, with a current point.
///
/// Columns are numbered as in the design, with the intercept last.
pub trait Objective: Send {
    /// The number of columns.
    fn dimension(&self) -> usize;

    /// What a solver may assume.
    fn shape(&self) -> Shape;

    /// The size of a large coefficient: the response's spread for least squares, else 1.
    fn unit(&self) -> f64;

    /// How many numbers it reads for one column's gradient, by which solvers weigh their options.
    fn cost_per_column(&self) -> usize;

    /// What a Hessian of so many columns costs besides their products, in values with gradients.
    fn hessian_overhead(&self, _columns: usize) -> f64 {
        0.0
    }

    /// The intercept from which a solver should start.
    fn initial_intercept(&self) -> f64 {
        0.0
    }

    /// Moves to the point whose only non-zeros are `beta` at `columns`, and returns the value.
    fn move_to(&mut self, columns: &[usize], beta: &[f64]) -> f64;

    /// The gradient at the current point, for the given columns.
    fn gradient(&self, columns: &[usize], out: &mut [f64]);

    /// Columns of finite weight, among which are all those whose gradient exceeds `level` times
    /// their weight in size.
    fn suspects(&self, _level: f64, weights: &[f64]) -> Vec<usize> {
        (0..weights.len()).filter(|&column| weights[column].is_finite()).collect()
    }

    /// An estimate of every covariate's gradient, with a strict bound on its error, if that is far
    /// cheaper than the gradient. It does for groups what [`suspects`](Self::suspects) does for
    /// single columns.
    fn rough_gradient(&self) -> Option<Vec<(f64, f64)>> {
        None
    }

    /// The typical second derivative at the current point.
    fn curvature(&self) -> f64;

    /// Whether some rows are fitted so well that they add almost nothing to the curvature.
    fn has_flat_rows(&self) -> bool {
        false
    }

    /// Whether the value falls for ever along some direction in these columns, which include any
    /// intercept. An objective that has no minimum in such a case must say so here.
    fn separates(&mut self, _columns: &[usize]) -> bool {
        false
    }

    /// Re-estimates any parameters besides the coefficients, at the current point, where those have
    /// `model_df` degrees of freedom. Unless the parameters were stationary to within
    /// `tolerance`, the function changes, and this returns its new value.
    fn update_nuisance(&mut self, _tolerance: f64, _model_df: f64) -> Result<Option<f64>, Stop> {
        Ok(None)
    }

    /// Moves those parameters on by `ahead` times their change between the last two levels of a
    /// path. If that changes the function, returns its new value at the current point.
    fn predict_nuisance(&mut self, _ahead: f64) -> Option<f64> {
        None
    }

    /// The current values of those parameters.
    fn nuisance(&self) -> Vec<f64> {
        Vec::new()
    }

    /// Makes [`hessian`](Self::hessian) describe the current point until the next call.
    fn freeze_hessian(&mut self) {}

    /// Sets `out[i·right.len() + k]` to the frozen Hessian at `left[i]` and `right[k]`. Never
    /// called on a non-convex objective.
    fn hessian(&self, left: &[usize], right: &[usize], out: &mut [f64]);
}

/// The columns of finite weight whose gradient exceeds `level` times that weight, with the gradient.
pub(crate) fn columns_above(
    objective: &dyn Objective,
    level: f64,
    weights: &[f64],
) -> Vec<(usize, f64)> {
    let candidates = objective.suspects(level, weights);
    let mut gradient = vec![0.0; candidates.len()];
    objective.gradient(&candidates, &mut gradient);
    let exceeds = |&(column, slope): &(usize, f64)| slope.abs() > level * weights[column];
    candidates.into_iter().zip(gradient).filter(exceeds).collect()
}

/// The greatest ratio of gradient to weight over the columns of finite weight, and the columns
/// that come near it. A sample of them sets a level that spares an exact pass over the rest.
pub(crate) fn largest_gradient(
    objective: &dyn Objective,
    weights: &[f64],
) -> (f64, Vec<(usize, f64)>) {
    const NEAR: f64 = 0.8;
    let ratio = |&(column, slope): &(usize, f64)| slope.abs() / weights[column];
    let sampled =
        Vec::from_iter((0..weights.len()).filter(|&j| weights[j].is_finite()).step_by(32));
    let mut gradient = vec![0.0; sampled.len()];
    objective.gradient(&sampled, &mut gradient);
    let level = sampled.into_iter().zip(gradient).map(|column| ratio(&column)).fold(0.0, f64::max);
    let mut near = columns_above(objective, NEAR * level, weights);
    let largest = near.iter().map(ratio).fold(0.0, f64::max);
    near.retain(|column| ratio(column) > NEAR * largest);
    (largest, near)
}
