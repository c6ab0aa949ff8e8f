//! Vᵢ, the covariance of a row's true predictors about their calibrated values.

use super::products::Multiples;
use crate::algebra::{add_scaled, dot, push_product};

/// Rows that share a covariance, which is zero outside some columns. A row's blocks add up.
pub(super) struct Block {
    pub rows: Vec<usize>,
    pub columns: Vec<usize>,
    pub covariance: Vec<f64>,
}

/// One column's variance in each row.
pub(super) enum Variances<'a> {
    /// The same in these rows, and zero in the rest.
    Blanks(&'a [u32], f64),
    Each(Vec<f64>),
}

/// The sum of a part that has no multipliers, and of those that have.
pub(super) struct Residual<'a> {
    pub plain: Plain<'a>,
    pub multiples: Vec<Multiples<'a>>,
}

pub(super) enum Plain<'a> {
    Blocks { blocks: Vec<Block>, columns: usize },
    Diagonal(Vec<Variances<'a>>),
}

impl Variances<'_> {
    pub fn by_row(&self, rows: usize) -> Vec<f64> {
        let mut out = vec![0.0; rows];
        self.add_to(1.0, &mut out);
        out
    }

    fn add_to(&self, factor: f64, out: &mut [f64]) {
        match self {
            Self::Blanks(rows, variance) => {
                rows.iter().for_each(|&row| out[row as usize] += factor * variance)
            }
            Self::Each(variances) => add_scaled(out, factor, variances),
        }
    }

    fn total(&self, weights: &[f64]) -> f64 {
        match self {
            Self::Blanks(rows, variance) => {
                variance * rows.iter().map(|&row| weights[row as usize]).sum::<f64>()
            }
            Self::Each(variances) => dot(variances, weights),
        }
    }
}

impl Block {
    fn total(&self, weights: &[f64]) -> f64 {
        self.rows.iter().map(|&row| weights[row]).sum()
    }
}

impl Residual<'_> {
    /// `βᵀVᵢβ` for each row. Sets `shifts` to each block's Vβ, one after another.
    pub fn row_variances(
        &self,
        terms: &[(usize, f64)],
        rows: usize,
        shifts: &mut Vec<f64>,
    ) -> Vec<f64> {
        let mut out = vec![0.0; rows];
        shifts.clear();
        self.multiples.iter().for_each(|own| own.add_variances(terms, &mut out));
        match &self.plain {
            Plain::Blocks { blocks, columns } => {
                let (mut beta, mut own) = (vec![0.0; *columns], Vec::new());
                terms.iter().for_each(|&(column, value)| beta[column] = value);
                for block in blocks {
                    own.clear();
                    own.extend(block.columns.iter().map(|&column| beta[column]));
                    push_product(shifts, &block.covariance, &own);
                    let variance = dot(&own, &shifts[shifts.len() - own.len()..]).max(0.0);
                    block.rows.iter().for_each(|&row| out[row] += variance);
                }
            }
            Plain::Diagonal(columns) => {
                terms.iter().for_each(|&(j, beta)| columns[j].add_to(beta * beta, &mut out));
            }
        }
        out
    }

    /// The elements of `Σ weightᵢ·Vᵢβ` that may not be zero, given those `shifts`. Repeats add up.
    pub fn weighted_shift(
        &self,
        terms: &[(usize, f64)],
        shifts: &[f64],
        weights: &[f64],
    ) -> Vec<(usize, f64)> {
        let mut elements: Vec<_> = match &self.plain {
            Plain::Blocks { blocks, columns } => {
                let (mut sums, mut shifts) = (vec![0.0; *columns], shifts.iter());
                for block in blocks {
                    let total = block.total(weights);
                    block.columns.iter().zip(&mut shifts).for_each(|(&j, v)| sums[j] += total * v);
                }
                sums.into_iter().enumerate().collect()
            }
            Plain::Diagonal(columns) => {
                terms.iter().map(|&(j, beta)| (j, beta * columns[j].total(weights))).collect()
            }
        };
        elements.extend(self.multiples.iter().flat_map(|own| own.weighted_shift(terms, weights)));
        elements
    }

    /// The diagonal of `Σ weightᵢ·Vᵢ` at some columns. The intercept's, past the last, is zero.
    pub fn weighted_diagonal(&self, wanted: &[usize], weights: &[f64]) -> Vec<f64> {
        let plain: Vec<f64> = match &self.plain {
            Plain::Blocks { blocks, columns } => {
                let mut sums = vec![0.0; columns + 1];
                for block in blocks {
                    let diagonal = block.covariance.iter().step_by(block.columns.len() + 1);
                    let total = block.total(weights);
                    block.columns.iter().zip(diagonal).for_each(|(&j, v)| sums[j] += total * v);
                }
                wanted.iter().map(|&column| sums[column]).collect()
            }
            Plain::Diagonal(columns) => {
                wanted.iter().map(|&j| columns.get(j).map_or(0.0, |v| v.total(weights))).collect()
            }
        };
        let multiplied =
            |j: usize| self.multiples.iter().find_map(|own| own.weighted_diagonal(j, weights));
        wanted.iter().zip(plain).map(|(&j, plain)| multiplied(j).unwrap_or(plain)).collect()
    }
}
