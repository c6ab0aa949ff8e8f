//! The sums through which some columns and a response enter the likelihood.

use rayon::prelude::*;

use super::MixedModel;
use super::blocks::Blocks;
use super::condensed::Condensed;
use super::matrix::{Matrix, dot};
use super::stack::Stack;
use crate::kernels::TASK_SIZE;

/// Some vectors, of which the last is the response.
pub(super) struct Sums<'a> {
    pub blocks: &'a Blocks,
    /// The products of their parts within groups.
    pub within: Matrix,
    pub coordinates: Stack,
    /// For each, the sum of squares of which its within part is a difference; zero if it is not one.
    pub cancelled: Vec<f64>,
}

impl<'a> Sums<'a> {
    /// Reads the rows, and finds nothing by cancellation.
    pub fn from_rows(model: &'a MixedModel, columns: &[usize], response: &[f64]) -> Self {
        let (groups, count) = (&model.groups, columns.len() + 1);
        let mut coordinates = groups.zeros(count);
        let split = |(i, coordinates): (usize, &mut [f64])| {
            let mut vector =
                columns.get(i).map_or_else(|| response.to_vec(), |&j| model.sample.column(j));
            groups.split(&mut vector, coordinates);
            vector
        };
        let outputs = coordinates.columns.values.par_chunks_mut(coordinates.columns.width);
        let vectors: Vec<_> = outputs
            .enumerate()
            .with_min_len(TASK_SIZE.div_ceil(response.len()))
            .map(split)
            .collect();
        let vectors = || vectors.iter().map(Vec::as_slice);
        let within = Matrix::products(vectors(), vectors());
        Self { blocks: &groups.blocks, within, coordinates, cancelled: vec![0.0; count] }
    }

    /// Picks the columns out of a condensed sample, whose response it takes.
    pub fn from_condensed(condensed: &'a Condensed, columns: &[usize]) -> Self {
        let Condensed { gram, blocks, coordinates } = condensed;
        let vectors = [columns, &[coordinates.vectors() - 1]].concat();
        let total = |i: usize, k: usize| blocks.rows as f64 * gram.product(vectors[i], vectors[k]);
        let (count, coordinates) = (vectors.len(), coordinates.select(&vectors));
        let within =
            Matrix::from_fn(count, count, total).plus(-1.0, &coordinates.total(&coordinates));
        let cancelled = (0..count).map(|i| total(i, i)).collect();
        Self { blocks, within, coordinates, cancelled }
    }

    /// Replaces the response by one with these coordinates, and these `means` of its products with
    /// each column and then with itself.
    pub fn set_response(&mut self, means: &[f64], coordinates: &Stack) {
        let (last, own) = (means.len() - 1, &coordinates.columns.values);
        self.coordinates.columns.row_mut(last).copy_from_slice(own);
        for (i, (mean, other)) in means.iter().zip(self.coordinates.columns.rows()).enumerate() {
            let product = self.blocks.rows as f64 * mean - dot(other, own);
            (self.within[(i, last)], self.within[(last, i)]) = (product, product);
        }
    }
}
