//! The weighted mean of a loss over rows, corrected for measurement error if there is any.

use std::cell::RefCell;

use glm_loss::{Evaluation, Loss};

use super::sweep::Sweep;
use crate::covariance::Shift;
use crate::design::{Packed, Scanner};
use crate::error::check_values;
use crate::kernels::{dot, weigh};
use crate::separation::Separation;
use crate::{ErrorCovariance, InputError, Objective, Sample, Shape};

/// The mean loss of a generalised linear model.
pub struct Glm<'a> {
    sample: &'a Sample<'a>,
    loss: &'a dyn Loss,
    correction: Option<ErrorState<'a>>,
    unit: f64,
    eta: Vec<f64>,
    /// Each row's terms, times its weight.
    rows: Evaluation,
    curvature: f64,
    frozen: Vec<f64>,
    /// The columns of the last move, if the design is sparse.
    packed: Option<Packed>,
    /// The columns of the last move and their gradient, if it came with the value.
    swept: Option<(Vec<usize>, Vec<f64>)>,
    scanner: RefCell<Scanner>,
    /// The columns that were last proved not to separate.
    overlapping: Vec<usize>,
    /// Whether all columns together have been checked for separation.
    checked_all: bool,
}

/// The state of the correction at the current point.
struct ErrorState<'a> {
    error: &'a ErrorCovariance,
    correlated: Vec<usize>,
    /// The non-zero coefficients in the design's units, and the same spread over all columns.
    terms: Vec<(usize, f64)>,
    beta: Vec<f64>,
    shift: Shift<'a>,
    q: Vec<f64>,
}

impl<'a> Glm<'a> {
    /// The mean of `loss` over `sample`, in its corrected form if `error` is given.
    pub fn new(
        sample: &'a Sample,
        loss: &'a dyn Loss,
        error: Option<&'a ErrorCovariance>,
    ) -> Result<Self, InputError> {
        let (rows, covariates) = (sample.design.rows(), sample.design.covariates());
        check_values("the response", sample.response, |y| loss.check(y))?;
        if let Some(error) = error {
            if !loss.has_correction() {
                return Err(InputError::NoCorrection { loss: loss.name().to_owned() });
            }
            error.check_shape(rows, covariates)?;
        }
        let correction = error.map(|error| ErrorState {
            error,
            correlated: (0..covariates).filter(|&j| error.is_correlated(j)).collect(),
            terms: Vec::new(),
            beta: vec![0.0; covariates + 1],
            shift: error.times(&[]),
            q: vec![0.0; rows],
        });
        Ok(Self {
            sample,
            loss,
            correction,
            unit: if loss.is_least_squares() { sample.response_scale() } else { 1.0 },
            eta: vec![0.0; rows],
            rows: Evaluation::default(),
            curvature: 0.0,
            frozen: sample.weights.clone(),
            packed: (!sample.design.is_dense()).then(Packed::default),
            swept: None,
            scanner: RefCell::default(),
            overlapping: Vec::new(),
            checked_all: false,
        })
    }

    /// Whether the current point leaves room for separation. Along a separating direction the
    /// slopes of the rows that it moves do not cancel, so a small gradient needs a row whose slope,
    /// and with it its curvature, is about as small.
    fn may_separate(&self, columns: &[usize]) -> bool {
        /// One over the least singular value of the standardised columns that the bound allows for.
        const SLACK: f64 = 1e3;
        let mut gradient = vec![0.0; columns.len()];
        self.sample.correlate(columns, &[&self.rows.slope], &mut gradient);
        let bound = SLACK * (dot(&gradient, &gradient).sqrt() + f64::EPSILON * self.curvature);
        let mut rows = self.rows.curvature.iter().zip(&self.sample.weights);
        rows.any(|(curvature, &weight)| weight > 0.0 && !curvature.gt(&(bound * weight.sqrt())))
    }
}

impl ErrorState<'_> {
    fn move_to(&mut self, sample: &Sample, columns: &[usize], beta: &[f64]) {
        for (column, _) in self.terms.drain(..) {
            self.beta[column] = 0.0;
        }
        for (&column, beta) in columns.iter().zip(beta).filter(|term| *term.1 != 0.0) {
            self.beta[column] = beta * sample.inverse_scales[column];
            self.terms.push((column, self.beta[column]));
        }
        self.shift = self.error.times(&self.terms);
        self.shift.row_variances(&self.terms, &mut self.q);
    }
}

impl Objective for Glm<'_> {
    fn dimension(&self) -> usize {
        self.sample.design.covariates() + 1
    }

    fn shape(&self) -> Shape {
        match self.correction {
            Some(_) => Shape::NonConvex,
            None if self.loss.is_least_squares() => Shape::Quadratic,
            None => Shape::Convex,
        }
    }

    fn unit(&self) -> f64 {
        self.unit
    }

    fn initial_intercept(&self) -> f64 {
        /// A mean offset beyond this would start every row in a tail, with no curvature to go by.
        const LARGE: f64 = 10.0;
        let mean = self.sample.offset.map_or(0.0, |offset| dot(offset, &self.sample.weights));
        if mean.abs() > LARGE { -mean } else { 0.0 }
    }

    fn cost_per_column(&self) -> usize {
        self.sample.design.entries_per_column()
    }

    fn move_to(&mut self, columns: &[usize], beta: &[f64]) -> f64 {
        self.swept = None;
        if self.correction.is_none()
            && let Some(sweep) = Sweep::new(self.sample, self.loss, (columns, beta), &mut self.rows)
        {
            (self.curvature, self.swept) =
                (sweep.curvature, Some((columns.to_vec(), sweep.gradient)));
            return sweep.value;
        }
        if let Some(packed) = &mut self.packed {
            packed.load(self.sample, columns);
            packed.predict(self.sample, beta, &mut self.eta);
        } else {
            self.sample.predict(columns, beta, &mut self.eta);
        }
        let q = self.correction.as_mut().map(|correction| {
            correction.move_to(self.sample, columns, beta);
            &correction.q[..]
        });
        self.loss.evaluate(self.sample.response, &self.eta, q, &mut self.rows);
        let weights = &self.sample.weights;
        weigh(&mut self.rows.slope, weights);
        self.curvature = weigh(&mut self.rows.curvature, weights);
        weigh(&mut self.rows.value, weights)
    }

    fn gradient(&self, columns: &[usize], out: &mut [f64]) {
        self.scanner.borrow_mut().count(columns.len());
        if let Some((_, gradient)) = self.swept.as_ref().filter(|swept| swept.0 == columns) {
            return out.copy_from_slice(gradient);
        }
        match &self.packed {
            Some(packed) if packed.holds(columns) => {
                packed.correlate(self.sample, &self.rows.slope, out)
            }
            _ => self.sample.correlate(columns, &[&self.rows.slope], out),
        }
        if let Some(correction) = &self.correction {
            let mut bias = correction.shift.weighted(&self.rows.curvature);
            for (out, &j) in out.iter_mut().zip(columns) {
                *out -= bias(j, correction.beta[j]) * self.sample.inverse_scales[j];
            }
        }
    }

    fn suspects(&self, level: f64, weights: &[f64]) -> Vec<usize> {
        let mut candidates =
            self.scanner.borrow_mut().suspects(self.sample, &self.rows.slope, level, weights);
        if let Some(correction) = &self.correction {
            // The correction adds to the gradient of these columns alone.
            let active = correction.terms.iter().map(|term| term.0);
            let corrected = correction.correlated.iter().copied().chain(active);
            candidates.extend(corrected.filter(|&j| weights[j].is_finite()));
            candidates.sort();
            candidates.dedup();
        }
        candidates
    }

    fn rough_gradient(&self) -> Option<Vec<(f64, f64)>> {
        self.correction
            .is_none()
            .then(|| self.scanner.borrow_mut().estimates(self.sample, &self.rows.slope))?
    }

    fn curvature(&self) -> f64 {
        self.curvature
    }

    fn has_flat_rows(&self) -> bool {
        let mut rows = self.rows.curvature.iter().zip(&self.sample.weights);
        rows.any(|(curvature, weight)| *curvature < 0.01 * weight * self.curvature)
    }

    fn separates(&mut self, columns: &[usize]) -> bool {
        let columns = match &self.correction {
            // Moving a column with error changes the correction as well.
            Some(correction) => correction.error.exact_among(columns, self.eta.len()),
            None => columns.to_vec(),
        };
        let known = columns.iter().all(|column| self.overlapping.contains(column));
        if known || !self.may_separate(&columns) {
            return false;
        }
        // On tall data, one check of all columns soon pays, as it clears every later set.
        let all = self.dimension();
        let affordable = all <= 8 * columns.len() && 4 * all <= self.eta.len();
        if affordable && !std::mem::replace(&mut self.checked_all, true) {
            let all = Vec::from_iter((0..all).filter(|&j| self.sample.inverse_scales[j] > 0.0));
            if !Separation::new(self.sample, self.loss, &all).exists() {
                self.overlapping = all;
                return false;
            }
        }
        let separates = Separation::new(self.sample, self.loss, &columns).exists();
        if !separates {
            self.overlapping = columns;
        }
        separates
    }

    fn freeze_hessian(&mut self) {
        self.frozen.clone_from(&self.rows.curvature);
    }

    fn hessian(&self, left: &[usize], right: &[usize], out: &mut [f64]) {
        self.sample.weighted_products(left, right, &self.frozen, out);
    }
}
