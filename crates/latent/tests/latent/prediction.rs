//! Predictions for rows with blanks.

use glm_loss::{Logistic, Loss, Poisson};
use latent::Predictor;
use mesim::Stream;

use crate::assert_near;
use crate::designs::{Family, Scattered, Study, autoregressive};

#[test]
fn a_blank_is_integrated_over_its_distribution_given_the_rest() {
    let rng = &mut Stream::new(10, 0);
    let study = Study::new(Family::Poisson, autoregressive(400, 2, rng), &[0.5, -0.3, 0.0], rng);
    let x = &study.exact;
    let mean = |j: usize| x[j].iter().sum::<f64>() / 400.0;
    let covariance = |j: usize, k: usize| {
        x[j].iter().zip(&x[k]).map(|(a, b)| a * b).sum::<f64>() / 400.0 - mean(j) * mean(k)
    };
    let slope = covariance(0, 1) / covariance(1, 1);
    let centre = 0.2 + 0.5 * (mean(0) + slope * (1.5 - mean(1))) - 0.3 * 1.5;
    let variance = 0.25 * (covariance(0, 0) - slope * covariance(0, 1));

    let saved = serde_json::to_string(&study.fit().unwrap().predictor()).unwrap();
    let predictor: Predictor = serde_json::from_str(&saved).unwrap();
    let predict = |row: &[f64]| predictor.mean(&Poisson, 0.2, &[0.5, -0.3], row);
    assert_near(predict(&[f64::NAN, 1.5]).unwrap(), (centre + 0.5 * variance).exp(), 1e-9);
    assert_near(predict(&[1.0, 1.5]).unwrap(), Poisson.mean(0.25), 1e-12);
    assert!(predict(&[1.0]).is_err() && predict(&[f64::NAN, f64::INFINITY]).is_err());
}

#[test]
fn predictions_for_new_rows_with_blanks_are_calibrated() {
    let fit =
        Scattered::Normal.study(Family::Logistic, 4000, &mut Stream::new(11, 0)).fit().unwrap();
    let (predictor, beta, rng) = (fit.predictor(), &fit.coefficients, &mut Stream::new(11, 1));
    let x = autoregressive(8000, 8, rng);
    // Among the rows that seem likeliest, the predictions average what the full rows would give.
    let (mut gap, mut count) = (0.0, 0.0);
    for row in 0..8000 {
        let mut values = Vec::from_iter(x.iter().map(|column| column[row]));
        let full = predictor.mean(&Logistic, beta[8], &beta[..8], &values).unwrap();
        values[1..5].fill(f64::NAN);
        let predicted = predictor.mean(&Logistic, beta[8], &beta[..8], &values).unwrap();
        if predicted > 0.55 {
            (gap, count) = (gap + predicted - full, count + 1.0);
        }
    }
    assert_near(gap / count, 0.0, 0.015);
}

#[test]
fn many_predictors_are_saved_in_linear_space() {
    let rng = &mut Stream::new(12, 0);
    let study = Study::new(Family::Gaussian, autoregressive(300, 60, rng), &[0.1; 61], rng);
    let saved = serde_json::to_string(&study.fit().unwrap().predictor()).unwrap();
    assert_eq!(saved.split(',').count(), 60 * 34);
}
