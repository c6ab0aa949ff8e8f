//! Likelihoods that tie the rows together.

use mesim::{Covariates, ErrorVariance, Stream};
use optim::{Design, ErrorCovariance, Rows, Sample};
use posterior::{Calibration, Joint, Options, Selection};
use survival::{FollowUp, PartialLikelihood, RiskSets, Ties};

use crate::chosen;

/// Cox's model at a reliability of 0.5, with an effect on the first column, until a share of the
/// rows have failed.
fn cox(shape: (usize, usize), effect: f64, failing: f64, replicate: u64) -> Selection {
    let rng = &mut Stream::new(11, replicate);
    let x = Covariates::Ar1 { correlation: 0.0 }.sample(shape.0, shape.1, rng).unwrap();
    let time = |x: &f64| -(1.0 - rng.uniform()).ln() * (-effect * x).exp();
    let exit = Vec::from_iter(x.column(0).iter().map(time));
    let mut sorted = exit.clone();
    sorted.sort_by(f64::total_cmp);
    let end = sorted[(failing * shape.0 as f64) as usize];
    let event = Vec::from_iter(exit.iter().map(|&time| f64::from(time < end)));
    let exit = Vec::from_iter(exit.iter().map(|time| time.min(end)));
    let readings = ErrorVariance::Scalar(1.0).add_to(&x, rng).unwrap();

    let design = Design::from_column_major(readings.as_slice(), shape.0).unwrap();
    let sample = Sample::new(&design, Rows { response: &event, ..Rows::default() }, true).unwrap();
    let follow_up = FollowUp { exit: &exit, event: &event, ..FollowUp::default() };
    let sets = RiskSets::new(follow_up, Ties::Efron).unwrap();
    let loss = Box::new(PartialLikelihood::new(&sets, sample.weights()).unwrap());
    let error = ErrorCovariance::scalar(shape.1, 1.0).unwrap();
    let calibration = Calibration::new(&sample, Some(&error)).unwrap();
    let joint = Joint { loss, family: None };
    posterior::select_joint(&sample, joint, &calibration, &Options::default()).unwrap()
}

#[test]
fn cox_intervals_cover_a_strong_effect_at_a_reliability_of_a_half() {
    const RUNS: u32 = 10;
    for failing in [0.2, 0.65] {
        let (mut covered, mut mean) = (0, 0.0);
        for replicate in 0..RUNS {
            let selection = cox((1500, 3), 1.0, failing, replicate.into());
            assert!(selection.intercept.is_none() && selection.monte_carlo.settled);
            let estimate = selection.effects[0].estimate;
            covered += u32::from((estimate.lower..estimate.upper).contains(&1.0));
            mean += estimate.median / f64::from(RUNS);
        }
        // Calibration alone gives about 0.83, and a mean of ten has a standard error of 0.035.
        assert!(covered >= 8 && (mean - 1.0).abs() < 0.1, "{failing}: {covered} {mean}");
    }
}

#[test]
fn cox_finds_an_effect_among_many_columns_and_none_in_noise() {
    assert_eq!(chosen(&cox((400, 600), 1.0, 0.65, 0)), [0]);
    let empty = (0..10).filter(|&run| cox((200, 300), 0.0, 0.65, run).effects.is_empty());
    assert!(empty.count() >= 9);
}
