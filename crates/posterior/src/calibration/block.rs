//! Calibration within one block of columns.

use faer::linalg::solvers::Solve;
use faer::{Mat, Side};

use super::errors::BlockErrors;
use crate::Error;
use crate::algebra::{add_scaled, gram};

/// Added to the variances of standardised columns, so that collinear ones can be factorised.
const RIDGE: f64 = 1e-8;

/// `E[uᵢ | wᵢ] = Σᵢ(Σx + Σᵢ)⁻¹rᵢ` for the first `wanted` noisy columns, where `rᵢ` is what the
/// exact columns leave of the noisy ones. All columns are centred, and the weights count for `size`
/// rows.
pub(super) fn expected_errors(
    mut noisy: Vec<Vec<f64>>,
    exact: Vec<Vec<f64>>,
    errors: &BlockErrors,
    (weights, size): (&[f64], f64),
    wanted: usize,
) -> Result<Vec<Vec<f64>>, Error> {
    let (count, known) = (noisy.len(), exact.len());
    let mut products = gram(&Vec::from_iter(noisy.iter().chain(&exact)), weights);
    (0..count + known).for_each(|j| products[(j, j)] += RIDGE);
    let (own, _, cross, among_exact) = products.split_at(count, count);
    let slopes = among_exact.llt(Side::Lower).map_err(|_| Error::Indefinite)?.solve(cross);
    for (j, column) in noisy.iter_mut().enumerate() {
        exact.iter().enumerate().for_each(|(k, exact)| add_scaled(column, -slopes[(k, j)], exact));
    }
    let freedom = (size - 1.0 - known as f64).max(1.0);
    let observed = (own - cross.transpose() * &slopes) * (size / freedom);
    let signal = true_covariance(&observed, &errors.mean(), freedom)?;

    let mut result = vec![vec![0.0; weights.len()]; wanted];
    for rows in errors.groups(weights.len()) {
        let error = errors.in_row(rows[0]);
        let total = (&signal + &error).llt(Side::Lower).map_err(|_| Error::Indefinite)?;
        if let [row] = rows[..] {
            let expected = &error * total.solve(Mat::from_fn(count, 1, |k, _| noisy[k][row]));
            result.iter_mut().enumerate().for_each(|(j, out)| out[row] = expected[(j, 0)]);
            continue;
        }
        let filter = total.solve(error.subcols(0, wanted));
        for (j, out) in result.iter_mut().enumerate() {
            for (column, &weight) in noisy.iter().zip(filter.col_as_slice(j)) {
                if rows.len() == out.len() {
                    add_scaled(out, weight, column);
                } else {
                    rows.iter().for_each(|&row| out[row] += weight * column[row]);
                }
            }
        }
    }
    Ok(result)
}

/// Σx, from the observed covariance and the error's.
///
/// Their plain difference would do with endless rows. With few, it takes chance differences
/// between close columns for real ones, and the posterior then places effects too surely.
fn true_covariance(observed: &Mat<f64>, error: &Mat<f64>, freedom: f64) -> Result<Mat<f64>, Error> {
    let factor = observed.llt(Side::Lower).map_err(|_| Error::Indefinite)?;
    let mut whitened = error.clone();
    factor.L().solve_lower_triangular_in_place(&mut whitened);
    factor.L().solve_lower_triangular_in_place(whitened.as_mut().transpose_mut());
    let eigen = whitened.self_adjoint_eigen(Side::Lower).map_err(|_| Error::Indefinite)?;
    let shares = Vec::from_iter(eigen.S().column_vector().iter().map(|share| share.max(RIDGE)));
    let shrunk = shrink(&shares, freedom);
    let axes = factor.L() * eigen.U();
    let signal = |k: usize| shares[k] / shrunk[k] - shares[k];
    Ok(Mat::from_fn(shares.len(), shares.len(), |j, k| axes[(j, k)] * signal(k)) * axes.transpose())
}

/// Undoes the spread that sampling adds to the increasing shares of error along the principal
/// axes, by Stein's formula with Ledoit and Wolf's smoothing.
fn shrink(shares: &[f64], freedom: f64) -> Vec<f64> {
    // A variance's relative standard error: shares closer than this cannot be told apart.
    let resolution = (2.0 / freedom).sqrt();
    // A signal that is estimated as none is more likely about half a standard error.
    let most = 1.0 / (1.0 + 0.5 * resolution);
    let stein = |&share: &f64| {
        let repulsion = |&other: &f64| {
            other * (other - share) / ((other - share).powi(2) + (resolution * other).powi(2))
        };
        let pull = 2.0 * shares.iter().map(repulsion).sum::<f64>() - shares.len() as f64 + 1.0;
        share * (1.0 + pull / freedom).max(resolution.min(0.5))
    };
    increasing(shares.iter().map(stein)).into_iter().map(|share| share.min(most)).collect()
}

/// The nearest increasing sequence, by pooling adjacent violators.
fn increasing(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut pools: Vec<(f64, usize)> = Vec::new();
    for value in values {
        let (mut mean, mut count) = (value, 1);
        while let Some((last, size)) = pools.pop_if(|last| last.0 > mean) {
            mean += (last - mean) * size as f64 / (size + count) as f64;
            count += size;
        }
        pools.push((mean, count));
    }
    pools.into_iter().flat_map(|(mean, count)| std::iter::repeat_n(mean, count)).collect()
}
