//! Estimates against the truth that made the data.

use glm_loss::JointLoss;
use mesim::{Stream, Survival};

use crate::definition::{Study, assert_close, with_cox};

const ROWS: usize = 20_000;

#[test]
fn delayed_entry_recovers_the_effect_and_the_baseline() {
    let rng = &mut Stream::new(18, 0);
    let x = Vec::from_iter((0..ROWS).map(|_| rng.normal()));
    let design = Survival { shape: 2.0, latest_entry: 1.0, ..Survival::new(0.6) };
    with_cox(&design.sample(&x, rng).unwrap().into(), &[x], |_, cox| {
        let fit = cox.fit(&[0], None).unwrap();
        let by = fit.likelihood().risk_sets().times().partition_point(|&time| time < 0.8);
        assert_close(
            &[fit.coefficients().get(0), fit.likelihood().cumulative_hazards()[by]],
            &[1.0, 0.64],
            0.04,
        );
    });
}

#[test]
fn the_stretch_undoes_what_calibration_leaves() {
    let rng = &mut Stream::new(18, 1);
    // At a reliability of one half, the expected covariate and the rest each have half the variance.
    let expected = Vec::from_iter((0..ROWS).map(|_| 0.5_f64.sqrt() * rng.normal()));
    let truth = Vec::from_iter(expected.iter().map(|x| x + 0.5_f64.sqrt() * rng.normal()));
    let study = Study::from(Survival::new(0.65).sample(&truth, rng).unwrap());
    with_cox(&study, std::slice::from_ref(&expected), |_, cox| {
        let fit = cox.fit(&[0], None).unwrap();
        let (slope, likelihood) = (fit.coefficients().get(0), fit.likelihood());
        let stretch = |variance: f64| likelihood.stretch(likelihood.eta(), &[variance; ROWS]);
        assert!(slope < 0.88, "{slope}");
        let mut truth = cox.likelihood().clone();
        truth.move_to(&expected);
        truth.allow_for_noise(&[0.5; ROWS]);
        let by = truth.risk_sets().times().partition_point(|&time| time < 1.0);
        assert_close(&[truth.cumulative_hazards()[by]], &[1.0], 0.03);
        assert_close(&[stretch(0.0), slope * stretch(0.5 * slope * slope)], &[1.0; 2], 0.04);
    });
}
