//! The coefficients' covariance, allowing for the estimation of every other parameter.
//!
//! Only the coefficients' columns of the inverse information are needed. They are found by block
//! Lanczos iteration, from differences of the exact gradient, so the information of the covariate
//! model's many parameters is never formed.

use rayon::prelude::*;

use super::likelihood::{Likelihood, Point};
use super::search::Found;
use crate::algebra::{Cholesky, add_scaled, dot};
use crate::{Error, Result};

/// The step of a difference, in guessed standard errors.
const STEP: f64 = 1e-3;
/// The iteration ends when no variance grows by more than this share.
const TOLERANCE: f64 = 1e-3;
/// A new direction that is this short, squared, is only the error of the differences.
const NEGLIGIBLE: f64 = 1e-7;
const ROUND_LIMIT: usize = 30;

/// A direction of length one under the guessed information.
struct Direction {
    step: Vec<f64>,
    /// The guessed and the true information times the step.
    guessed: Vec<f64>,
    exact: Vec<f64>,
}

impl Likelihood<'_> {
    /// The coefficients' columns of the inverse information.
    pub fn inverse_information(&self, found: &Found) -> Result<Vec<Vec<f64>>> {
        let (terms, size) = (self.layout.terms.len(), self.layout.parameters);
        let unit = |(at, variance): (usize, f64)| {
            Vec::from_iter((0..size).map(|i| f64::from(i == at) * variance.sqrt().recip()))
        };
        let mut block =
            Vec::from_iter(found.information.variances().into_iter().enumerate().map(unit));
        let (mut basis, mut solutions) = (Vec::new(), vec![vec![0.0; size]; terms]);
        for _ in 0..ROUND_LIMIT {
            let known = basis.len();
            let least = if known == 0 { 0.0 } else { NEGLIGIBLE };
            block.into_iter().for_each(|vector| extend(&mut basis, vector, found, least));
            basis[known..].par_iter_mut().try_for_each(|direction| {
                let moved = self.moved(found, &direction.step, STEP)?;
                let slopes = moved.gradient.iter().zip(&found.point.gradient);
                direction.exact = slopes.map(|(there, here)| (there - here) / STEP).collect();
                Ok::<_, Error>(())
            })?;
            let before = std::mem::replace(&mut solutions, solve_within(&basis, terms)?);
            if (0..terms).all(|j| solutions[j][j] <= (1.0 + TOLERANCE) * before[j][j]) {
                return Ok(solutions);
            }
            block = basis[known..].iter().map(|direction| direction.exact.clone()).collect();
        }
        Err(Error::NotIdentified)
    }

    fn moved(&self, found: &Found, step: &[f64], length: f64) -> Result<Point> {
        let mut parameters = found.point.parameters.clone();
        add_scaled(&mut parameters, length, step);
        self.at(parameters, false).ok_or(Error::NotIdentified)
    }

    /// A row's influence on a coefficient is the slope of its log-likelihood along that
    /// coefficient's column of the inverse information. There are `count` rows, with weight or without.
    pub fn influences(
        &self,
        found: &Found,
        solutions: &[Vec<f64>],
        count: usize,
    ) -> Result<Vec<Vec<f64>>> {
        let influence = |(at, solution): (usize, &Vec<f64>)| {
            let length = STEP / solution[at].sqrt();
            let moved = self.moved(found, solution, length)?.sums.rows;
            let rows = self.batches.iter().flat_map(|batch| &batch.rows);
            let mut influence = vec![0.0; count];
            for ((there, here), row) in moved.iter().zip(&found.point.sums.rows).zip(rows) {
                influence[row.index] = row.weight * (there - here) / length;
            }
            Ok(influence)
        };
        solutions.par_iter().enumerate().map(influence).collect()
    }
}

/// Adds the part of a gradient that the basis does not span, if its squared length is above `least`.
fn extend(basis: &mut Vec<Direction>, mut guessed: Vec<f64>, found: &Found, least: f64) {
    // The second sweep removes the rounding errors of the first.
    for direction in basis.iter().chain(basis.iter()) {
        let shared = dot(&direction.step, &guessed);
        add_scaled(&mut guessed, -shared, &direction.guessed);
    }
    let mut step = found.information.solve(&guessed);
    let squared = dot(&step, &guessed);
    if squared > least {
        step.iter_mut().chain(&mut guessed).for_each(|value| *value /= squared.sqrt());
        basis.push(Direction { step, guessed, exact: Vec::new() });
    }
}

/// The first `terms` columns of the inverse information, as nearly as the basis can give them.
fn solve_within(basis: &[Direction], terms: usize) -> Result<Vec<Vec<f64>>> {
    let entry = |i: usize, k: usize| {
        dot(&basis[i].step, &basis[k].exact).midpoint(dot(&basis[k].step, &basis[i].exact))
    };
    let factor = Cholesky::new(basis.len(), entry).map_err(|_| Error::NotIdentified)?;
    let column = |term: usize| {
        let mut shares = Vec::from_iter(basis.iter().map(|direction| direction.step[term]));
        factor.solve(&mut shares);
        let mut solution = vec![0.0; basis[0].step.len()];
        basis.iter().zip(shares).for_each(|(d, share)| add_scaled(&mut solution, share, &d.step));
        solution
    };
    Ok((0..terms).map(column).collect())
}
