//! Small dense operations, each summed in an order that no thread count changes.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, MatRef, Par};
use pulp::Arch;

/// Kish's effective number of rows, for weights that sum to one.
pub(crate) fn effective_size(weights: &[f64]) -> f64 {
    1.0 / dot(weights, weights)
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    faer::ColRef::from_slice(a).transpose() * faer::ColRef::from_slice(b)
}

/// `out += scale·x`.
pub(crate) fn add_scaled(out: &mut [f64], scale: f64, x: &[f64]) {
    Arch::new().dispatch(|| out.iter_mut().zip(x).for_each(|(out, x)| *out += scale * x));
}

/// The product of two vectors, entry by entry.
pub(crate) fn product(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

/// `Xβ`, for one column or more.
pub(crate) fn combine(columns: &[impl AsRef<[f64]>], beta: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut out = vec![0.0; columns[0].as_ref().len()];
    columns.iter().zip(beta).for_each(|(column, beta)| add_scaled(&mut out, beta, column.as_ref()));
    out
}

/// `XᵀWX`, for weights of zero or more.
pub(crate) fn gram(columns: &[impl AsRef<[f64]>], weights: &[f64]) -> Mat<f64> {
    const ROWS_IN_CACHE: usize = 256;
    let size = columns.len();
    let mut result = Mat::zeros(size, size);
    let mut buffer = vec![0.0; ROWS_IN_CACHE.min(weights.len()) * size];
    for (index, weights) in weights.chunks(ROWS_IN_CACHE).enumerate() {
        let roots = Vec::from_iter(weights.iter().map(|weight| weight.sqrt()));
        let buffer = &mut buffer[..roots.len() * size];
        for (out, column) in buffer.chunks_mut(roots.len()).zip(columns) {
            let values = column.as_ref()[index * ROWS_IN_CACHE..].iter().zip(&roots);
            out.iter_mut().zip(values).for_each(|(out, (value, root))| *out = value * root);
        }
        let part = MatRef::from_column_major_slice(buffer, roots.len(), size);
        let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        matmul(&mut result, lower, Accum::Add, part.transpose(), full, part, full, 1.0, Par::Seq);
    }
    Mat::from_fn(size, size, |i, k| result[(i.max(k), i.min(k))])
}

/// `βᵀMβ`, for a symmetric M and the given entries of β.
pub(crate) fn quadratic_form(matrix: &Mat<f64>, terms: &[(usize, f64)]) -> f64 {
    let mut total = 0.0;
    for (at, &(j, value)) in terms.iter().enumerate() {
        let column = matrix.col_as_slice(j);
        let earlier: f64 = terms[..at].iter().map(|&(k, value)| column[k] * value).sum();
        total += value * (2.0 * earlier + column[j] * value);
    }
    total
}

/// The indices of the `count` largest scores, from the largest down. Ties go to the first.
pub(crate) fn largest(mut scores: Vec<(usize, f64)>, count: usize) -> Vec<usize> {
    let order = |a: &(usize, f64), b: &(usize, f64)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if scores.len() > count {
        scores.select_nth_unstable_by(count, order);
        scores.truncate(count);
    }
    scores.sort_unstable_by(order);
    scores.into_iter().map(|score| score.0).collect()
}
