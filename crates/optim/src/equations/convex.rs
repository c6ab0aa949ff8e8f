//! Minimises a convex loss from any start, however its rows and columns are scaled.

use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Mat, MatMut, Par, Side};
use glm_loss::{Evaluation, Loss};

use super::Equations;
use crate::Column;
use crate::basis::{RobustBasis, gather};
use crate::kernels::{self, add_scaled, dot, product, weigh};

/// A change in the linear predictor that ends an iteration, relative to one plus its size.
pub(super) const NEGLIGIBLE_CHANGE: f64 = 1e-9;

/// The weighted loss over some rows plus the ridge, in the coefficients of a [`RobustBasis`].
pub(super) struct Convex<'a> {
    pub loss: &'a dyn Loss,
    pub basis: RobustBasis,
    pub weights: Vec<f64>,
    pub ridge: Vec<f64>,
    response: Vec<f64>,
    offset: Vec<f64>,
}

/// The loss at some coefficients.
pub(super) struct Iterate {
    pub beta: Vec<f64>,
    pub eta: Vec<f64>,
    /// Each row's terms, times its weight.
    pub rows: Evaluation,
    pub value: f64,
}

/// The triangle R of a QR factorisation, which keeps twice the digits that `RᵀR` would.
pub(super) struct Factor(pub Mat<f64>);

impl Factor {
    /// By Cholesky's method, for sparse columns too large to fill in. It is all NaN if that fails.
    fn of_products(products: &Mat<f64>) -> Self {
        let failed = |_| Mat::full(products.nrows(), products.ncols(), f64::NAN);
        Self(products.llt(Side::Lower).map_or_else(failed, |own| own.L().transpose().to_owned()))
    }

    /// Replaces `vector` with `(RᵀR)⁻¹·vector`.
    pub fn solve(&self, vector: &mut [f64]) {
        let size = vector.len();
        self.solve_all(MatMut::from_column_major_slice_mut(vector, size, 1));
    }

    fn solve_all(&self, mut right: MatMut<f64>) {
        solve_lower_triangular_in_place(self.0.transpose(), right.as_mut(), Par::Seq);
        solve_upper_triangular_in_place(self.0.as_ref(), right, Par::Seq);
    }
}

impl<'a> Convex<'a> {
    pub fn new(equations: &Equations, loss: &'a dyn Loss, rows: &[usize]) -> Self {
        let sample = equations.sample;
        let basis = RobustBasis::new(sample, &equations.columns, rows);
        let rescale = |(&ridge, &s): (&f64, &f64)| if s > 0.0 { ridge / (s * s) } else { ridge };
        Self {
            loss,
            ridge: equations.ridge.iter().zip(&basis.scales).map(rescale).collect(),
            basis,
            weights: gather(&sample.weights, rows),
            response: gather(sample.response, rows),
            offset: sample.offset.map_or_else(|| vec![0.0; rows.len()], |all| gather(all, rows)),
        }
    }

    /// Zero, but for an intercept that cancels the mean offset.
    pub fn origin(&self) -> Vec<f64> {
        let level = -dot(&self.offset, &self.weights) / kernels::sum(&self.weights);
        (0..self.ridge.len())
            .map(|k| if Some(k) == self.basis.intercept { level } else { 0.0 })
            .collect()
    }

    /// Adds the columns times `beta` to `out`.
    fn combine(&self, beta: &[f64], out: Vec<f64>) -> Vec<f64> {
        self.basis.values.combine(beta, out)
    }

    pub fn at(&self, beta: Vec<f64>) -> Iterate {
        let (eta, mut rows) = (self.combine(&beta, self.offset.clone()), Evaluation::default());
        self.loss.evaluate(&self.response, &eta, None, &mut rows);
        weigh(&mut rows.slope, &self.weights);
        weigh(&mut rows.curvature, &self.weights);
        let penalty = 0.5 * dot(&product(&beta, &beta), &self.ridge);
        let value = weigh(&mut rows.value, &self.weights) + penalty;
        Iterate { beta, eta, rows, value }
    }

    /// The gradient of the ridge at `beta`, and of rows with the given slopes.
    pub fn gradient(&self, beta: &[f64], slopes: &[f64]) -> Vec<f64> {
        let mut gradient = self.basis.values.correlate(slopes);
        kernels::add_products(&mut gradient, 1.0, beta, &self.ridge);
        gradient
    }

    /// The columns, if all are dense, with each row times the root of its curvature.
    fn weighted_columns(&self, curvatures: &[f64]) -> Option<Mat<f64>> {
        let values = Some(&self.basis.values).filter(|values| values.is_dense())?;
        let roots = Vec::from_iter(curvatures.iter().map(|curvature| curvature.sqrt()));
        let columns = Vec::from_iter(values.columns.iter().map(Column::values));
        Some(Mat::from_fn(roots.len(), columns.len(), |i, k| roots[i] * columns[k][i]))
    }

    /// The factor of the Hessian that the ridge and rows with the given curvatures make.
    pub fn factor(&self, curvatures: &[f64]) -> Factor {
        /// This share of a column's norm bounds the step that rounding in the gradient can cause.
        const DAMPING: f64 = 1e-8;
        /// The like share of a squared norm, above the rounding in sums of products.
        const SQUARED_DAMPING: f64 = 1e-11;
        let Some(mut stacked) = self.weighted_columns(curvatures) else {
            let mut hessian = self.basis.values.products(curvatures);
            for (k, ridge) in self.ridge.iter().enumerate() {
                hessian[(k, k)] += (SQUARED_DAMPING * hessian[(k, k)] + ridge).max(1e-200);
            }
            return Factor::of_products(&hessian);
        };
        let damping = |(k, ridge): (usize, &f64)| {
            (DAMPING * stacked.col(k).norm_l2()).hypot(ridge.sqrt()).max(1e-100)
        };
        let diagonal = Vec::from_iter(self.ridge.iter().enumerate().map(damping));
        let (rows, size) = stacked.shape();
        stacked.resize_with(rows + size, size, |i, k| f64::from(i == rows + k) * diagonal[k]);
        Factor(stacked.qr().thin_R().to_owned())
    }

    /// The factor of what rows with the given curvatures make alone.
    pub fn plain_factor(&self, curvatures: &[f64]) -> Factor {
        match self.weighted_columns(curvatures) {
            Some(columns) => Factor(columns.qr().thin_R().to_owned()),
            None => Factor::of_products(&self.basis.values.products(curvatures)),
        }
    }

    /// Each row's leverage, given the plain factor for these curvatures.
    pub fn leverages(&self, curvatures: &[f64], factor: &Factor) -> Vec<f64> {
        let lower = factor.0.transpose();
        let Some(mut whitened) = self.weighted_columns(curvatures) else {
            let mut inverse = Mat::identity(lower.nrows(), lower.ncols());
            factor.solve_all(inverse.as_mut());
            return product(&self.basis.values.quadratic_forms(&inverse), curvatures);
        };
        solve_lower_triangular_in_place(lower, whitened.as_mut().transpose_mut(), Par::Seq);
        whitened.row_iter().map(|row| row.squared_norm_l2()).collect()
    }

    /// The greatest change that `step` makes in a linear predictor, relative to one plus its size.
    pub fn relative_change(&self, at: &Iterate, step: &[f64]) -> f64 {
        let changes = self.combine(step, vec![0.0; at.eta.len()]);
        let relative = changes.iter().zip(&at.eta).map(|(d, eta)| d.abs() / (1.0 + eta.abs()));
        relative.max_by(f64::total_cmp).unwrap_or(0.0)
    }

    /// Newton's method from `start` or the origin, whichever is lower. A minimum must exist.
    pub fn minimise(&self, start: Option<Vec<f64>>) -> Option<(Iterate, Factor)> {
        /// With exact line searches even extreme data take a few dozen.
        const MOST_STEPS: usize = 300;
        /// After this many, a step that cannot change the value is put down to rounding in the loss.
        const PATIENCE: usize = 60;
        /// Where a loss is straight, a curvature of this share of the slope keeps the step finite.
        const LEAST_CURVATURE: f64 = 1e-10;
        let zero = self.at(self.origin());
        let warm = start.map(|beta| self.at(beta)).filter(|warm| warm.value < zero.value);
        let mut at = warm.unwrap_or(zero);
        for steps in 0..MOST_STEPS {
            let Evaluation { slope, curvature, .. } = &at.rows;
            let floored =
                curvature.iter().zip(slope).map(|(h, g)| h.max(LEAST_CURVATURE * g.abs()));
            let factor = self.factor(&Vec::from_iter(floored));
            let gradient = self.gradient(&at.beta, slope);
            let mut step = Vec::from_iter(gradient.iter().map(|slope| -slope));
            factor.solve(&mut step);
            let change = self.relative_change(&at, &step);
            if !change.is_finite() {
                return None;
            }
            let stalled = steps > PATIENCE && -dot(&gradient, &step) < 1e-14 * at.value.abs();
            if stalled || change <= NEGLIGIBLE_CHANGE || self.is_rounding(&at, &gradient) {
                return Some((at, factor));
            }
            let length = self.line_search(&at, &step, change);
            add_scaled(&mut at.beta, length, &step);
            at = self.at(at.beta);
        }
        None
    }

    /// Whether each element of the gradient is within the rounding error of its sum.
    fn is_rounding(&self, at: &Iterate, gradient: &[f64]) -> bool {
        let mut sizes = Vec::from_iter(self.offset.iter().map(|offset| 1.0 + offset.abs()));
        let columns = &self.basis.values.columns;
        for (z, beta) in columns.iter().zip(&at.beta) {
            z.for_each(|row, z| sizes[row] += (z * beta).abs());
        }
        let rows = at.rows.slope.iter().zip(&at.rows.curvature).zip(sizes);
        let errors = Vec::from_iter(rows.map(|((slope, h), size)| slope.abs() + h * size));
        let bound = |z: &Column| 4.0 * f64::EPSILON * z.map(|_, z| z.abs()).dot(&errors);
        columns.iter().zip(gradient).all(|(z, slope)| slope.abs() <= bound(z))
    }

    /// The length of `step` at which the slope along it changes sign. Slopes keep their precision
    /// where differences between values would not.
    fn line_search(&self, at: &Iterate, step: &[f64], relative_change: f64) -> f64 {
        /// Enough to find a length to nine digits among thirty orders of magnitude.
        const BISECTIONS: usize = 36;
        let change = self.combine(step, vec![0.0; at.eta.len()]);
        let (weighted, ridged) = (product(&change, &self.weights), product(step, &self.ridge));
        let (mut eta, mut rows) = (at.eta.clone(), Evaluation::default());
        let mut slope = |length: f64| {
            eta.copy_from_slice(&at.eta);
            add_scaled(&mut eta, length, &change);
            self.loss.evaluate(&self.response, &eta, None, &mut rows);
            dot(&rows.slope, &weighted) + dot(&ridged, &at.beta) + length * dot(&ridged, step)
        };
        // In an exponential tail a full step leaves 1/e of the slope, and a far longer one pays.
        if slope(1.0).abs() <= 0.1 * slope(0.0).abs() {
            return 1.0;
        }
        let (mut short, mut long) = (1e-15 / relative_change, 1e15 / relative_change);
        for _ in 0..BISECTIONS {
            let middle = short.sqrt() * long.sqrt();
            if slope(middle) < 0.0 { short = middle } else { long = middle }
        }
        short
    }
}
