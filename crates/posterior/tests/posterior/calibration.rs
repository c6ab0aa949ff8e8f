//! The expected covariates against the true ones.

use mesim::{Family, Matrix, Stream};
use optim::{CrossTerms, ErrorCovariance};
use posterior::{Calibration, Covariates};

use crate::Data;

/// The mean over the columns of the squared error of x̂, and of what V says that it is.
fn errors(data: &Data, columns: &[usize]) -> (f64, f64) {
    let (expected, residual) = data.with_sample(|sample| {
        let calibration = Calibration::new(sample, Some(&data.error)).unwrap();
        (calibration.expected(columns).unwrap(), calibration.residual_covariance(columns).unwrap())
    });
    let pairs = columns
        .iter()
        .zip(&expected)
        .flat_map(|(&j, values)| values.iter().zip(data.truth.column(j)));
    let actual = pairs.map(|(a, b)| (a - b).powi(2)).sum::<f64>() / data.truth.rows() as f64;
    let stated: f64 = (0..columns.len()).map(|at| residual[at][at]).sum();
    (actual / columns.len() as f64, stated / columns.len() as f64)
}

#[test]
fn neighbours_do_nearly_as_well_as_the_true_covariance() {
    // The smoothing variance of a stationary AR(1) process that is seen through white noise.
    let (rho, noise) = (0.9_f64, 0.75);
    let sum = (1.0 + rho * rho) / (1.0 - rho * rho) + 1.0 / noise;
    let best = 1.0 / (sum * sum - (2.0 * rho / (1.0 - rho * rho)).powi(2)).sqrt();
    let data = Data::new((600, 300), rho, noise, &[], Family::Binomial);
    let (actual, stated) = errors(&data, &Vec::from_iter((20..280).step_by(5)));
    assert!(actual < 1.1 * best && (stated / actual - 1.0).abs() < 0.1, "{actual} {stated} {best}");
}

#[test]
fn factors_remove_error_that_no_neighbour_could() {
    let mut data = Data::new((300, 400), 0.0, 0.5, &[], Family::Binomial);
    let rng = &mut Stream::new(2, 0);
    data.truth = mesim::Covariates::LatentFactor { factors: 3, explained: 0.8 }
        .sample(300, 400, rng)
        .unwrap();
    data.readings = mesim::ErrorVariance::Scalar(0.5).add_to(&data.truth, rng).unwrap();
    let known_factors = 1.0 / (1.0 / 0.2 + 1.0 / 0.5);
    let (actual, stated) = errors(&data, &Vec::from_iter(0..40));
    assert!(
        actual < 1.15 * known_factors && (stated / actual - 1.0).abs() < 0.15,
        "{actual} {stated}"
    );
}

#[test]
fn correlated_errors_that_differ_by_row_are_undone() {
    const ROWS: usize = 4000;
    let mut data = Data::new((ROWS, 2), 0.0, 0.0, &[], Family::Binomial);
    let rng = &mut Stream::new(3, 0);
    let multipliers = Vec::from_iter((0..ROWS).map(|_| 0.1 + 2.0 * rng.uniform()));
    // Both columns have the same error, so their difference is exact.
    let shared = Vec::from_iter(multipliers.iter().map(|variance| variance.sqrt() * rng.normal()));
    let readings = data.truth.as_slice().iter().zip(shared.iter().cycle()).map(|(x, u)| x + u);
    data.readings = Matrix::from_column_major(ROWS, 2, readings.collect()).unwrap();
    data.error = ErrorCovariance::scalar(2, 0.0).unwrap();
    let scale = data.error.add_row_scale(multipliers.clone());
    (0..2).for_each(|column| data.error.set_variance(column, 1.0, scale));
    data.error.add_block(&[0, 1], CrossTerms::Dense(vec![vec![1.0; 2]; 2]), scale);
    let best = multipliers.iter().map(|m| m / (1.0 + 2.0 * m)).sum::<f64>() / ROWS as f64;
    let (actual, stated) = errors(&data, &[0, 1]);
    assert!(
        (actual / best - 1.0).abs() < 0.06 && (stated / best - 1.0).abs() < 0.15,
        "{actual} {stated} {best}"
    );
}
