//! A loss of the whole linear predictor, as a function of the coefficients.

use std::cell::RefCell;

use glm_loss::JointLoss;
use rayon::prelude::*;

use crate::design::{Packed, Scanner};
use crate::kernels::TASK_SIZE;
use crate::{Objective, Sample, Shape};

/// A pass of the loss over the rows costs about as much as reading this many dense columns.
const COLUMNS_PER_PASS: usize = 32;

/// A convex [`JointLoss`] of a sample's linear predictor, with any nuisance parameters held fixed.
///
/// The sample gives the columns and the offset. The loss has its own response and weights, which
/// should be the sample's. If the loss ignores the intercept, that stays at zero, and serves only
/// to centre the columns.
pub struct Joint<'a, L> {
    sample: &'a Sample<'a>,
    loss: L,
    /// The loss at the point whose Hessian is in use.
    frozen: L,
    eta: Vec<f64>,
    /// Room for columns times the Hessian, which would otherwise be paged in at every call.
    products: RefCell<Vec<f64>>,
    curvature: f64,
    /// The intercept's column, if the loss ignores it.
    pinned: Option<usize>,
    /// The columns of the last move, if the design is sparse.
    packed: Option<Packed>,
    scanner: RefCell<Scanner>,
    /// The columns that were last proved not to separate.
    overlapping: Vec<usize>,
    /// Whether all columns together have been checked for separation.
    checked_all: bool,
}

impl<'a, L: JointLoss + Clone> Joint<'a, L> {
    /// The objective of `loss` on the sample's columns.
    pub fn new(sample: &'a Sample, loss: L) -> Self {
        Self {
            sample,
            frozen: loss.clone(),
            eta: vec![0.0; sample.design.rows()],
            products: RefCell::default(),
            curvature: 0.0,
            pinned: loss.ignores_intercept().then_some(sample.design.covariates()),
            packed: (!sample.design.is_dense()).then(Packed::default),
            scanner: RefCell::default(),
            overlapping: Vec::new(),
            checked_all: false,
            loss,
        }
    }

    /// The loss, at the current point.
    pub fn loss(&self) -> &L {
        &self.loss
    }

    /// The loss, for changing its nuisance parameters. The objective must then be moved again.
    pub fn loss_mut(&mut self) -> &mut L {
        &mut self.loss
    }

    fn pinned_among(&self, columns: &[usize]) -> Option<usize> {
        columns.iter().position(|&column| Some(column) == self.pinned)
    }

    /// Checks the columns, and remembers them if they do not separate.
    fn overlap(&mut self, columns: Vec<usize>) -> bool {
        let moving = columns.iter().filter(|&&column| Some(column) != self.pinned);
        let overlap = !self.loss.separates(&Vec::from_iter(moving.map(|&j| self.sample.column(j))));
        if overlap {
            self.overlapping = columns;
        }
        overlap
    }
}

impl<L: JointLoss + Clone> Objective for Joint<'_, L> {
    fn dimension(&self) -> usize {
        self.sample.design.covariates() + 1
    }

    fn shape(&self) -> Shape {
        Shape::Convex
    }

    fn unit(&self) -> f64 {
        1.0
    }

    fn cost_per_column(&self) -> usize {
        self.sample.design.entries_per_column()
    }

    fn hessian_overhead(&self, columns: usize) -> f64 {
        let pass = (COLUMNS_PER_PASS * self.eta.len()) as f64;
        columns as f64 * pass / (pass + (2 * columns * self.cost_per_column()) as f64)
    }

    fn move_to(&mut self, columns: &[usize], beta: &[f64]) -> f64 {
        if let Some(packed) = &mut self.packed {
            packed.load(self.sample, columns);
            packed.predict(self.sample, beta, &mut self.eta);
        } else {
            self.sample.predict(columns, beta, &mut self.eta);
        }
        let value = self.loss.move_to(&self.eta);
        self.curvature = self.loss.total_curvature();
        value
    }

    fn gradient(&self, columns: &[usize], out: &mut [f64]) {
        self.scanner.borrow_mut().count(columns.len());
        match &self.packed {
            Some(packed) if packed.holds(columns) => {
                packed.correlate(self.sample, self.loss.slopes(), out)
            }
            _ => self.sample.correlate(columns, &[self.loss.slopes()], out),
        }
        if let Some(position) = self.pinned_among(columns) {
            out[position] = 0.0;
        }
    }

    fn suspects(&self, level: f64, weights: &[f64]) -> Vec<usize> {
        self.scanner.borrow_mut().suspects(self.sample, self.loss.slopes(), level, weights)
    }

    fn rough_gradient(&self) -> Option<Vec<(f64, f64)>> {
        self.scanner.borrow_mut().estimates(self.sample, self.loss.slopes())
    }

    fn curvature(&self) -> f64 {
        self.curvature
    }

    fn separates(&mut self, columns: &[usize]) -> bool {
        if columns.iter().all(|column| self.overlapping.contains(column)) {
            return false;
        }
        // On tall data, one check of all columns soon pays, as it clears every later set.
        let all = self.dimension();
        let affordable = all <= 8 * columns.len() && 4 * all <= self.eta.len();
        let cleared = affordable
            && !std::mem::replace(&mut self.checked_all, true)
            && self.overlap((0..all).filter(|&j| self.sample.inverse_scales[j] > 0.0).collect());
        !cleared && !self.overlap(columns.to_vec())
    }

    fn freeze_hessian(&mut self) {
        self.frozen.clone_from(&self.loss);
    }

    fn hessian(&self, left: &[usize], right: &[usize], out: &mut [f64]) {
        let (sample, frozen, rows) = (self.sample, &self.frozen, self.eta.len());
        let (mut products, length) = (self.products.borrow_mut(), rows * right.len());
        if products.len() < length {
            products.resize(length, 0.0);
        }
        let per_task = TASK_SIZE.div_ceil(COLUMNS_PER_PASS * rows);
        let tasks = products[..length].par_chunks_mut(rows).zip(right).with_min_len(per_task);
        tasks.for_each(|(product, &column)| frozen.hessian_times(&sample.column(column), product));
        sample.correlate(left, &Vec::from_iter(products[..length].chunks(rows)), out);
        // With no gradient, and a row and column of the identity, the intercept never moves.
        let (row, column) = (self.pinned_among(left), self.pinned_among(right));
        if let Some(k) = column {
            out.iter_mut().skip(k).step_by(right.len()).for_each(|entry| *entry = 0.0);
        }
        if let Some(i) = row {
            let entries = out[i * right.len()..][..right.len()].iter_mut().enumerate();
            entries.for_each(|(k, entry)| *entry = f64::from(Some(k) == column));
        }
    }
}
