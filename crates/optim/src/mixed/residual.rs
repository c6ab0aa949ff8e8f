//! Two ways to follow the residual `r = Xβ − y` along a path: in the rows, or in their sums.

use super::MixedModel;
use super::condensed::Condensed;
use super::stack::Stack;
use crate::kernels::{self, add_scaled, weigh};
use crate::{Gram, Objective};

/// Under `V⁻¹ = I − Q·S·Qᵀ`, a product is the plain one less a product of coordinates.
pub(super) trait Residual: Send {
    fn cost_per_column(&self) -> usize;

    /// Moves to these coefficients, and returns `rᵀr/n` and `Qᵀr`.
    fn move_to(&mut self, columns: &[usize], beta: &[f64]) -> (f64, Stack);

    /// Sets `out` to `Xᵀr/n` for the given columns.
    fn plain_gradient(&self, columns: &[usize], out: &mut [f64]);

    /// Makes `taken` the current `S·Qᵀr`.
    fn shrink(&mut self, taken: Stack);

    /// Sets `out` to `XᵀV⁻¹r/n` for the given columns.
    fn gradient(&self, columns: &[usize], out: &mut [f64]);

    /// As [`Objective::suspects`].
    fn candidates(&self, level: f64, weights: &[f64]) -> Vec<usize>;

    /// As [`Objective::hessian`], where S is `shrinkage`.
    fn hessian(&self, shrinkage: &Stack, left: &[usize], right: &[usize], out: &mut [f64]);
}

impl MixedModel<'_> {
    /// The residual in sums, if the model has them.
    pub(super) fn residual(&self) -> Box<dyn Residual + '_> {
        match &self.condensed {
            Some(condensed) => {
                let (plain, taken) = (condensed.gram.clone(), condensed.coordinates.select(&[]));
                Box::new(InSums { condensed, plain, taken })
            }
            None => {
                let zeros = vec![0.0; self.sample.design.rows()];
                Box::new(InRows { model: self, residual: zeros.clone(), slope: zeros })
            }
        }
    }
}

struct InRows<'a> {
    model: &'a MixedModel<'a>,
    residual: Vec<f64>,
    /// `V⁻¹r/n`.
    slope: Vec<f64>,
}

impl InRows<'_> {
    /// Replaces `vector` with `(vector − Q·taken)/n`.
    fn decorrelate(&self, taken: &Stack, vector: &mut [f64]) {
        self.model.groups.subtract(&taken.columns.values, vector);
        weigh(vector, &self.model.sample.weights);
    }
}

impl Residual for InRows<'_> {
    fn cost_per_column(&self) -> usize {
        self.model.sample.design.entries_per_column()
    }

    fn move_to(&mut self, columns: &[usize], beta: &[f64]) -> (f64, Stack) {
        let sample = self.model.sample;
        sample.predict(columns, beta, &mut self.residual);
        add_scaled(&mut self.residual, -1.0, sample.response);
        let mean_square = kernels::squares_about(&self.residual, &sample.weights, 0.0, 1.0);
        (mean_square, self.model.groups.coordinates(&self.residual))
    }

    fn plain_gradient(&self, columns: &[usize], out: &mut [f64]) {
        let mut weighed = self.residual.clone();
        weigh(&mut weighed, &self.model.sample.weights);
        self.model.sample.correlate(columns, &[&weighed], out);
    }

    fn shrink(&mut self, taken: Stack) {
        let mut slope = std::mem::take(&mut self.slope);
        slope.copy_from_slice(&self.residual);
        self.decorrelate(&taken, &mut slope);
        self.slope = slope;
    }

    fn gradient(&self, columns: &[usize], out: &mut [f64]) {
        self.model.sample.correlate(columns, &[&self.slope], out);
    }

    fn candidates(&self, level: f64, weights: &[f64]) -> Vec<usize> {
        self.model.sample.suspects(&self.slope, level, weights)
    }

    fn hessian(&self, shrinkage: &Stack, left: &[usize], right: &[usize], out: &mut [f64]) {
        let MixedModel { sample, groups, .. } = self.model;
        let mut vectors = Vec::from_iter(right.iter().map(|&column| sample.column(column)));
        for vector in &mut vectors {
            self.decorrelate(&shrinkage.times(&groups.coordinates(vector)), vector);
        }
        sample.correlate(left, &Vec::from_iter(vectors.iter().map(Vec::as_slice)), out);
    }
}

struct InSums<'a> {
    condensed: &'a Condensed,
    plain: Gram,
    taken: Stack,
}

impl InSums<'_> {
    /// Takes from `out` the products over n of the `left` columns' coordinates with `taken`.
    fn correct(&self, left: &[usize], taken: &Stack, out: &mut [f64]) {
        let Condensed { blocks, coordinates, .. } = self.condensed;
        let left = Vec::from_iter(left.iter().map(|&column| coordinates.columns.row(column)));
        let mut products = vec![0.0; out.len()];
        kernels::parallel_products(&left, &Vec::from_iter(taken.columns.rows()), &mut products);
        add_scaled(out, -1.0 / blocks.rows as f64, &products);
    }
}

impl Residual for InSums<'_> {
    fn cost_per_column(&self) -> usize {
        self.plain.cost_per_column() + self.condensed.coordinates.columns.width
    }

    fn move_to(&mut self, columns: &[usize], beta: &[f64]) -> (f64, Stack) {
        let all = &self.condensed.coordinates;
        let active = columns.iter().zip(beta).filter(|term| *term.1 != 0.0);
        let mut terms = Vec::with_capacity(columns.len() + 1);
        terms.push((-1.0, all.columns.row(all.vectors() - 1)));
        terms.extend(active.map(|(&column, &beta)| (beta, all.columns.row(column))));
        let mut coordinates = Stack::zeros(all.height, 1, all.depth);
        kernels::parallel_combine(&mut coordinates.columns.values, &terms);
        (2.0 * self.plain.move_to(columns, beta), coordinates)
    }

    fn plain_gradient(&self, columns: &[usize], out: &mut [f64]) {
        self.plain.gradient(columns, out);
    }

    fn shrink(&mut self, taken: Stack) {
        self.taken = taken;
    }

    fn gradient(&self, columns: &[usize], out: &mut [f64]) {
        self.plain.gradient(columns, out);
        self.correct(columns, &self.taken, out);
    }

    fn candidates(&self, level: f64, weights: &[f64]) -> Vec<usize> {
        self.plain.suspects(level, weights)
    }

    fn hessian(&self, shrinkage: &Stack, left: &[usize], right: &[usize], out: &mut [f64]) {
        self.plain.hessian(left, right, out);
        self.correct(left, &shrinkage.times(&self.condensed.coordinates.select(right)), out);
    }
}
