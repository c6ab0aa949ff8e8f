//! Least squares from cross-products, which frees a tall problem from its rows.

use std::borrow::Cow;

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::solvers::DenseSolveCore;
use faer::{Accum, Mat, Par, Side};

use crate::{Objective, Sample, Shape, kernels};

/// Weighted sums of products of a sample's standardised covariates, a column of ones and the
/// response. Those of a fold are the whole less those of its held-out rows.
///
/// ```
/// use optim::{CrossProducts, Design, Objective, Rows, Sample};
///
/// let design = Design::from_column_major(&[-1.0, 1.0], 2)?;
/// let sample = Sample::new(&design, Rows { response: &[0.0, 4.0], ..Rows::default() }, true)?;
/// let mut objective = CrossProducts::new(&sample).objective(&sample);
/// assert!(objective.move_to(&[0, 1], &[2.0, 2.0]).abs() < 1e-12);
/// # Ok::<(), optim::InputError>(())
/// ```
#[derive(Debug)]
pub struct CrossProducts<'a> {
    sample: &'a Sample<'a>,
    response: Vec<f64>,
    total: Mat<f64>,
}

impl<'a> CrossProducts<'a> {
    /// Sums over all the rows of `sample`.
    pub fn new(sample: &'a Sample) -> Self {
        let response = sample.response_less_offset();
        let total = sum_rows(sample, &response, &Vec::from_iter(0..response.len()));
        Self { sample, response, total }
    }

    /// The objective for `fold`, which is this sample with the weights of some rows, or none, at zero.
    pub fn objective(&self, fold: &Sample) -> Gram {
        let whole = self.sample;
        let left_out = |&row: &usize| fold.weights[row] == 0.0 && whole.weights[row] > 0.0;
        let held_out = Vec::from_iter((0..self.response.len()).filter(left_out));
        let mut sums = Cow::Borrowed(&self.total);
        if !held_out.is_empty() {
            sums = Cow::Owned(&self.total - sum_rows(whole, &self.response, &held_out));
        }

        // A column of the fold is `a` times that of the whole, plus `b`.
        let ones = whole.design.covariates();
        let affine = |j: usize| match fold.inverse_scales[j] {
            scale if j == ones || scale == 0.0 => (0.0, scale),
            scale => {
                (scale / whole.inverse_scales[j], scale * (whole.centres[j] - fold.centres[j]))
            }
        };
        let (a, b): (Vec<f64>, Vec<f64>) = (0..=ones).map(affine).chain([(1.0, 0.0)]).unzip();
        let share = sums[(ones, ones)].recip();
        let means =
            Vec::from_iter(a.iter().zip(sums.col_as_slice(ones)).map(|(a, sum)| a * sum * share));
        let column = |k: usize| {
            let (scale, level) = (a[k] * share, means[k] + b[k]);
            let terms = sums.col_as_slice(k).iter().zip(&a).zip(&b).zip(&means);
            Vec::from_iter(
                terms.map(|(((sum, a), own), mean)| scale * a * sum + b[k] * mean + own * level),
            )
        };
        let mut response_products = column(ones + 1);
        let response_square = response_products.pop().unwrap_or_default();
        Gram {
            matrix: (0..=ones).map(column).collect(),
            response_products,
            response_square,
            unit: fold.response_scale(),
            gradient: vec![0.0; ones + 1],
        }
    }
}

fn sum_rows(sample: &Sample, response: &[f64], rows: &[usize]) -> Mat<f64> {
    let mut sums = lower_triangle(sample, response, rows);
    for k in 1..sums.ncols() {
        (0..k).for_each(|i| sums[(i, k)] = sums[(k, i)]);
    }
    sums
}

/// Splits the rows at fixed points, so that the sum does not depend on the number of threads.
fn lower_triangle(sample: &Sample, response: &[f64], rows: &[usize]) -> Mat<f64> {
    const BLOCK: usize = 512;
    let ones = sample.design.covariates();
    if rows.len() > 16 * ones.max(BLOCK) {
        let (first, second) = rows.split_at(rows.len() / 2);
        let (mut sum, rest) = rayon::join(
            || lower_triangle(sample, response, first),
            || lower_triangle(sample, response, second),
        );
        sum += rest;
        return sum;
    }
    let mut sum = Mat::zeros(ones + 2, ones + 2);
    let mut buffer = Mat::zeros(rows.len().min(BLOCK), ones + 2);
    for rows in rows.chunks(BLOCK) {
        let roots = Vec::from_iter(rows.iter().map(|&row| sample.weights[row].sqrt()));
        let consecutive = rows[rows.len() - 1] - rows[0] < rows.len();
        for j in 0..ones + 2 {
            let (centre, scale) =
                if j < ones { (sample.centres[j], sample.inverse_scales[j]) } else { (0.0, 1.0) };
            let dense = if j > ones { Some(response) } else { sample.design.dense_column(j) };
            let slots = buffer.col_as_slice_mut(j).iter_mut().zip(&roots);
            let store = |((out, root), value): ((&mut f64, &f64), f64)| {
                *out = (value - centre) * scale * root
            };
            match dense {
                Some(all) if consecutive => {
                    slots.zip(all[rows[0]..].iter().copied()).for_each(store)
                }
                Some(all) => slots.zip(rows.iter().map(|&row| all[row])).for_each(store),
                None => {
                    let mut values = vec![0.0; rows.len()];
                    sample.design.stored_column(j).select(rows).add_to(&mut values, 1.0);
                    slots.zip(values).for_each(store)
                }
            }
        }
        let (block, full) = (buffer.subrows(0, rows.len()), BlockStructure::Rectangular);
        let lower = BlockStructure::TriangularLower;
        matmul(&mut sum, lower, Accum::Add, block.transpose(), full, block, full, 1.0, Par::Seq);
    }
    sum
}

/// Half the mean squared residual, computed from [`CrossProducts`].
#[derive(Debug, Clone)]
pub struct Gram {
    matrix: Vec<Vec<f64>>,
    response_products: Vec<f64>,
    response_square: f64,
    unit: f64,
    gradient: Vec<f64>,
}

impl Gram {
    /// The mean product of two columns, with the response counted as the one after the intercept.
    pub(crate) fn product(&self, i: usize, k: usize) -> f64 {
        let of_response = || self.response_products.get(i.min(k)).copied();
        let of_columns = self.matrix.get(i.max(k)).map(|column| column[i.min(k)]);
        of_columns.or_else(of_response).unwrap_or(self.response_square)
    }

    /// The least-squares coefficients of some covariates, unless collinearity inflates the variance
    /// of one by more than `most_inflation`. Centred columns leave the intercept apart.
    pub fn solve(&self, columns: &[usize], most_inflation: f64) -> Option<Vec<f64>> {
        let matrix =
            Mat::from_fn(columns.len(), columns.len(), |i, k| self.matrix[columns[k]][columns[i]]);
        let inverse = matrix.llt(Side::Lower).ok()?.inverse();
        let products = Vec::from_iter(columns.iter().map(|&column| self.response_products[column]));
        let coefficient = |k: usize| {
            (inverse[(k, k)] <= most_inflation)
                .then(|| kernels::dot(inverse.col_as_slice(k), &products))
        };
        (0..columns.len()).map(coefficient).collect()
    }

    /// The value at the least-squares fit of some covariates and any intercept, unless they are so
    /// collinear, or fit so closely, that cross-products leave it few digits.
    pub fn least_value(&self, covariates: &[usize]) -> Option<f64> {
        let ones = self.matrix.len() - 1;
        let intercept = (self.matrix[ones][ones] > 0.0).then_some(ones);
        let columns = Vec::from_iter(covariates.iter().copied().chain(intercept));
        let beta = self.solve(&columns, 1e4)?;
        let explained = columns.iter().zip(beta).map(|(&j, beta)| beta * self.response_products[j]);
        let left = self.response_square - explained.sum::<f64>();
        (left > 1e-4 * self.response_square).then_some(0.5 * left)
    }
}

impl Objective for Gram {
    fn dimension(&self) -> usize {
        self.matrix.len()
    }

    fn shape(&self) -> Shape {
        Shape::Quadratic
    }

    fn unit(&self) -> f64 {
        self.unit
    }

    fn cost_per_column(&self) -> usize {
        self.matrix.len()
    }

    fn move_to(&mut self, columns: &[usize], beta: &[f64]) -> f64 {
        let active = || columns.iter().zip(beta).filter(|term| *term.1 != 0.0);
        let mut terms = Vec::with_capacity(columns.len() + 1);
        terms.push((-1.0, &self.response_products[..]));
        terms.extend(active().map(|(&j, &beta)| (beta, &self.matrix[j][..])));
        self.gradient.fill(0.0);
        kernels::combine(&mut self.gradient, 0, &terms);
        let change =
            active().map(|(&j, beta)| beta * (self.gradient[j] - self.response_products[j]));
        0.5 * (self.response_square + change.sum::<f64>())
    }

    fn gradient(&self, columns: &[usize], out: &mut [f64]) {
        for (out, &column) in out.iter_mut().zip(columns) {
            *out = self.gradient[column];
        }
    }

    fn curvature(&self) -> f64 {
        1.0
    }

    fn hessian(&self, left: &[usize], right: &[usize], out: &mut [f64]) {
        for (k, &column) in right.iter().enumerate() {
            for (out, &row) in out.iter_mut().skip(k).step_by(right.len()).zip(left) {
                *out = self.matrix[column][row];
            }
        }
    }
}
