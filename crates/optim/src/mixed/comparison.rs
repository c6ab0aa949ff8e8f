//! What a search among sets of covariates needs: their likelihoods, and which steps to try.

use rayon::prelude::*;

use super::condensed::{TOGETHER, project_columns};
use super::fit::coefficients;
use super::likelihood::Profile;
use super::matrix::{Matrix, dot};
use super::stack::Stack;
use super::sums::Sums;
use super::{MixedError, MixedModel, VarianceMethod};
use crate::kernels::TASK_SIZE;

impl MixedModel<'_> {
    /// The log-likelihood of a [`fit`](Self::fit) by maximum likelihood, which a model
    /// [with products](Self::with_products) finds without reading the rows.
    pub fn fitted_log_likelihood(
        &self,
        covariates: &[usize],
        start: Option<&[f64]>,
    ) -> Result<f64, MixedError> {
        Ok(-0.5 * self.quick_fit(&self.with_intercept(covariates)?, start)?.0.deviance)
    }

    /// For every covariate, the square of its z statistic in that fit, or in that fit with it
    /// added, at the same variances. This is about what the covariate is worth in deviance.
    pub fn squared_statistics(
        &self,
        covariates: &[usize],
        start: Option<&[f64]>,
    ) -> Result<Vec<f64>, MixedError> {
        /// A column with no more than this share of its information left adds nothing.
        const REDUNDANT: f64 = 1e-8;
        let columns = self.with_intercept(covariates)?;
        let (best, beta) = self.quick_fit(&columns, start)?;
        let (all, count) = (Vec::from_iter(0..self.sample.design.covariates()), columns.len());
        let (mut residual, shrinkage) = (self.residual(), best.covariance.shrinkage());
        let (_, coordinates) = residual.move_to(&columns, &beta);
        residual.shrink(shrinkage.times(&coordinates));
        let mut gradient = vec![0.0; all.len()];
        residual.gradient(&all, &mut gradient);
        let mut overlaps = Matrix::zeros(all.len(), count);
        residual.hessian(&shrinkage, &all, &columns, &mut overlaps.values);

        let whitener = Matrix::from_fn(count, count, |i, j| best.whitener[(i, j)]);
        let (overlaps, rows) =
            (overlaps.times_transposed(&whitener), self.groups.blocks.rows as f64);
        let of_outsider = |((slope, overlap), taken): ((&f64, &[f64]), f64)| {
            // A standardised column's sum of squares is the number of rows.
            let left = rows - taken - rows * rows * dot(overlap, overlap);
            if left > REDUNDANT * (rows - taken) { (rows * slope).powi(2) / left } else { 0.0 }
        };
        let outsiders = gradient.iter().zip(overlaps.rows()).zip(self.taken_squares(&shrinkage));
        let mut squares = Vec::from_iter(outsiders.map(of_outsider));
        for (j, &column) in columns.iter().enumerate().filter(|term| *term.1 < all.len()) {
            squares[column] =
                beta[j].powi(2) / whitener.rows().map(|row| row[j].powi(2)).sum::<f64>();
        }
        Ok(squares.into_iter().map(|square| square / best.residual_variance).collect())
    }

    fn quick_fit(
        &self,
        columns: &[usize],
        start: Option<&[f64]>,
    ) -> Result<(Profile, Vec<f64>), MixedError> {
        let (sums, origin) = match &self.condensed {
            Some(condensed) => (Sums::from_condensed(condensed, columns), 0.0),
            None => self.read_rows(columns),
        };
        let (_, best) = self.maximum(columns, sums, VarianceMethod::Ml, start)?;
        let beta = coefficients(&best, origin);
        Ok((best, beta))
    }

    /// How much of each covariate's sum of squares V⁻¹ takes away.
    fn taken_squares(&self, shrinkage: &Stack) -> Vec<f64> {
        let squares = |coordinates: &Stack| {
            let taken = shrinkage.times(coordinates);
            Vec::from_iter(
                taken.columns.rows().zip(coordinates.columns.rows()).map(|(a, b)| dot(a, b)),
            )
        };
        if let Some(condensed) = &self.condensed {
            return squares(&condensed.coordinates);
        }
        let design = self.sample.design;
        let batch = |first: usize| {
            let mut coordinates = self.groups.zeros(TOGETHER);
            project_columns(self.sample, &self.groups, first, &mut coordinates.columns.values);
            squares(&coordinates)
        };
        let firsts = (0..design.covariates()).into_par_iter().step_by(TOGETHER);
        firsts
            .with_min_len(TASK_SIZE.div_ceil(TOGETHER * design.rows()))
            .flat_map_iter(batch)
            .collect()
    }
}
