//! Refusals and cancellation.

use std::ops::ControlFlow;

use glm_loss::{Gaussian, Logistic};
use mesim::Family;
use optim::ErrorCovariance;
use posterior::{Error, Options, Progress};

use crate::Data;

fn small() -> Data {
    Data::new((30, 2), 0.0, 0.1, &[(0, 1.0)], Family::Binomial)
}

#[test]
fn bad_input_is_named() {
    let refusal = |data: Data, prior_factors: Option<&[f64]>| {
        data.select(&Logistic, &Options { prior_factors, ..Options::default() })
            .unwrap_err()
            .to_string()
    };
    let with_error = |columns, variance| Data {
        error: ErrorCovariance::scalar(columns, variance).unwrap(),
        ..small()
    };
    let cases = [
        (refusal(small(), Some(&[1.0])), "prior factors has length 1"),
        (refusal(small(), Some(&[1.0, -2.0])), "is -2 at position 1"),
        (refusal(with_error(1, 0.1), None), "error covariance has length 1"),
        (refusal(with_error(2, 9.0), None), "column 0 has a variance"),
        (refusal(Data { response: vec![1.0; 30], ..small() }, None), "is 1 in every row"),
        (refusal(Data { response: vec![2.0; 30], ..small() }, None), "0 or 1"),
        (refusal(Data::new((3, 1), 0.0, 0.0, &[], Family::Binomial), None), "at least 4"),
    ];
    for (message, part) in cases {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn the_monitor_can_cancel() {
    let stop = |progress: Progress| {
        if progress.draws > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = Options { monitor: Some(&stop), ..Options::default() };
    assert_eq!(small().select(&Logistic, &options), Err(Error::Cancelled));
}

#[test]
fn a_tolerance_out_of_reach_is_reported() {
    let options = Options {
        tolerance: Some(1e-6),
        prior_factors: Some(&[0.0, f64::INFINITY]),
        ..Options::default()
    };
    assert!(!small().select(&Gaussian, &options).unwrap().monte_carlo.settled);
}

#[test]
fn excluding_every_column_leaves_the_intercept() {
    let data = small();
    let options = Options { prior_factors: Some(&[f64::INFINITY; 2]), ..Options::default() };
    let selection = data.select(&Gaussian, &options).unwrap();
    let mean = data.response.iter().sum::<f64>() / 30.0;
    assert!(
        selection.effects.is_empty() && (selection.coefficients().intercept - mean).abs() < 0.01
    );
}
