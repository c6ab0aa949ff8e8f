//! The moment estimates of a block's parameters, from readings without blanks.

use optim::Matrix;

use super::block::{Block, Change, Parameters};
use super::conditional::Conditional;

/// The analysis of variance on some of the subjects.
pub(super) struct Analysis<'a> {
    block: &'a Block<'a>,
    /// At each level: one for each row or subject that counts, and else zero.
    masks: [Vec<f64>; 2],
    inverses: [Matrix; 2],
    freedom: [f64; 2],
    /// How many subjects of each kind count.
    counts: Vec<f64>,
    /// What the errors add to the mean square.
    errors: [Matrix; 2],
    /// The mean of one over a subject's number of rows.
    share: f64,
}

fn masked(matrix: &Matrix, mask: &[f64]) -> Matrix {
    Matrix::from_fn(matrix.height, matrix.width, |i, k| matrix[(i, k)] * mask[k])
}

impl<'a> Analysis<'a> {
    pub fn new(block: &'a Block, kept: impl Fn(usize) -> bool) -> Self {
        let (data, size) = (block.data, block.uncertain.len());
        let is_kept =
            |subject: usize| f64::from(kept(subject) && !data.members[subject].is_empty());
        let of_rows = data.readings.subject_of_row.iter().copied().map(is_kept).collect();
        let masks: [Vec<f64>; 2] = [of_rows, (0..data.members.len()).map(is_kept).collect()];
        let inverses = [0, 1].map(|at| {
            // A trace of ridge lets the exact columns depend on each other.
            let (own, ridge) = (&block.regressors[at], 1e-8 * masks[at].len() as f64);
            let products = masked(own, &masks[at]).times_transposed(own);
            let inverse = products.plus(ridge, &Matrix::identity(own.height)).inverse(0.0);
            inverse.unwrap_or_else(|_| Matrix::zeros(own.height, own.height))
        });
        let [rows, subjects] = masks.each_ref().map(|mask| mask.iter().sum::<f64>());
        let freedom =
            [rows - subjects - inverses[0].height as f64, subjects - inverses[1].height as f64];
        let mut counts = vec![0.0; block.kinds.len()];
        block.kind_of_subject.iter().zip(&masks[1]).for_each(|(&kind, one)| counts[kind] += one);

        let (mut errors, mut share) = ([(); 2].map(|()| Matrix::zeros(size, size)), 0.0);
        for (kind, &count) in block.kinds.iter().zip(&counts).filter(|own| *own.1 > 0.0) {
            let own = (kind.len() as f64).recip();
            share += own * count / subjects;
            for (pattern, k) in kind.iter().flat_map(|&at| (0..size).map(move |k| (at, k))) {
                let is_baseline = data.profiles[block.uncertain[k]].is_baseline;
                let weights = if is_baseline { [0.0, 1.0] } else { [1.0 - own, own * own] };
                for (i, &error) in block.patterns[pattern].error.row(k).iter().enumerate() {
                    errors[0][(k, i)] += count * weights[0] * error;
                    errors[1][(k, i)] += count * weights[1] * error / subjects;
                }
            }
        }
        let errors = [
            Matrix::zeros(size, size).plus(1.0 / (rows - subjects).max(1.0), &errors[0]),
            errors[1].clone(),
        ];
        Self {
            block,
            masks,
            inverses,
            freedom: freedom.map(|own| own.max(1.0)),
            counts,
            errors,
            share,
        }
    }

    /// From the readings with their blanks `filled`, and the distribution that filled them.
    pub fn parameters(&self, filled: &Matrix, conditional: Option<&Conditional>) -> Parameters {
        let (levels, size) = (self.block.data.split(filled), filled.height);
        let unknown = conditional.map(|own| own.squares_of_blanks(&self.counts));
        let [(within, visit), (between, means)] = [0, 1].map(|at| {
            let values = masked(&levels[at], &self.masks[at]);
            let products = values.times_transposed(&self.block.regressors[at]);
            let slopes = products.times(&self.inverses[at]);
            let left =
                values.times_transposed(&values).plus(-1.0, &slopes.times_transposed(&products));
            let left = unknown.iter().fold(left, |left, unknown| left.plus(1.0, &unknown[at]));
            let mean_square = Matrix::zeros(size, size).plus(self.freedom[at].recip(), &left);
            (slopes, mean_square.plus(-1.0, &self.errors[at]))
        });
        let change = |k: usize| Change {
            signal: visit[(k, k)],
            error: self.errors[0][(k, k)],
            freedom: self.freedom[0],
        };
        let changes = (0..size).map(change).collect();
        let subject = means.plus(-self.share, &visit);
        Parameters {
            slopes: [within, between],
            roots: [visit, subject].map(root_of_nearest),
            changes,
            given_response: None,
        }
    }
}

/// A root of the positive semidefinite matrix that is nearest to a symmetric one.
fn root_of_nearest(matrix: Matrix) -> Matrix {
    let (variances, axes) = matrix.eigen();
    Matrix::from_fn(axes.height, axes.height, |i, k| axes[(k, i)] * variances[k].max(0.0).sqrt())
}
