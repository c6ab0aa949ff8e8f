//! The risk sets and the partial likelihood.

use glm_loss::JointLoss;
use proptest::prelude::*;
use survival::{FollowUp, PartialLikelihood, RiskSets, Ties};

use crate::definition::{Study, assert_close, config, studies};

proptest! {
    #![proptest_config(config())]

    #[test]
    fn value_and_slopes_follow_the_definition_at_any_scale(
        (study, values) in studies(80),
        scale in prop::sample::select(vec![1.0, 40.0, 3000.0]),
    ) {
        let eta = Vec::from_iter(values.iter().map(|value| 900.0 + scale * value));
        let sets = study.risk_sets();
        let mut likelihood = PartialLikelihood::new(&sets, &study.weights).unwrap();
        prop_assert!(likelihood.move_to(&eta) > -1e-11);
        let (value, score) = study.log_likelihood(&eta);
        assert_close(&[likelihood.log_likelihood()], &[value], 1e-10);
        let total = likelihood.total_weight();
        assert_close(&Vec::from_iter(likelihood.slopes().iter().map(|s| -total * s)), &score, 1e-11);
    }

    #[test]
    fn the_hessian_is_the_change_in_the_slopes((study, values) in studies(80), far in any::<bool>()) {
        let level = |row: usize| if far { 500.0 * (row % 3) as f64 } else { 0.0 };
        let direction = Vec::from_iter((0..values.len()).map(|row| (row as f64).sin()));
        let at = |step: f64| Vec::from_iter((0..values.len()).map(|i| values[i] + level(i) + step * direction[i]));
        let sets = study.risk_sets();
        let mut likelihood = PartialLikelihood::new(&sets, &study.weights).unwrap();
        likelihood.move_to(&at(0.0));
        let mut product = vec![0.0; values.len()];
        likelihood.hessian_times(&direction, &mut product);
        let [below, above] = [-1e-4, 1e-4].map(|step| study.log_likelihood(&at(step)).1);
        let change = below.iter().zip(above).map(|(a, b)| (a - b) / 2e-4 / likelihood.total_weight());
        assert_close(&product, &Vec::from_iter(change), 1e-7);
    }

    #[test]
    fn the_steps_of_the_hazard_give_the_expected_events((study, eta) in studies(80)) {
        let sets = study.risk_sets();
        let mut likelihood = PartialLikelihood::new(&sets, &study.weights).unwrap();
        likelihood.move_to(&eta);
        let (steps, risks) = (likelihood.steps(), Vec::from_iter(eta.iter().map(|eta| eta.exp())));
        let increments = steps.weights().iter().zip(steps.at_risk(&risks)).map(|(w, total)| w / total);
        let hazards = steps.cumulate(&Vec::from_iter(increments));
        let expected = |i: usize| study.weights[i] * risks[i] * hazards[i] / likelihood.total_weight();
        assert_close(&Vec::from_iter((0..eta.len()).map(expected)), likelihood.curvatures(), 1e-13);
    }

    #[test]
    fn frequencies_are_repeated_rows((study, eta) in studies(20), multiple in 1..90_usize) {
        let counts = Vec::from_iter(study.weights.iter().map(|weight| weight * multiple as f64));
        let rows = Vec::from_iter((0..eta.len()).flat_map(|row| vec![row; counts[row] as usize]));
        let repeat = |values: &[f64]| Vec::from_iter(rows.iter().map(|&row| values[row]));
        let long = Study {
            entry: repeat(&study.entry),
            exit: repeat(&study.exit),
            event: repeat(&study.event),
            strata: rows.iter().map(|&row| study.strata[row]).collect(),
            weights: vec![1.0; rows.len()],
            ties: study.ties,
        };
        let value = |sets: RiskSets, weights: &[f64], eta: &[f64]| {
            let mut likelihood = PartialLikelihood::new(&sets, weights).unwrap();
            likelihood.move_to(eta);
            [likelihood.log_likelihood()]
        };
        let short = RiskSets::new(FollowUp { frequencies: Some(&counts), ..study.follow_up() }, study.ties);
        let expected = value(long.risk_sets(), &long.weights, &repeat(&eta));
        assert_close(&value(short.unwrap(), &counts, &eta), &expected, 1e-10);
    }
}

#[test]
fn times_that_differ_by_rounding_are_tied() {
    let (exit, event) = ([2010.3 - 2010.2, 0.1, 0.3 - 0.2], [1.0, 1.0, 0.0]);
    let follow_up = FollowUp { exit: &exit, event: &event, ..FollowUp::default() };
    assert_eq!(RiskSets::new(follow_up, Ties::Efron).unwrap().sum_at_risk(&[1.0; 3]), [3.0]);
}

#[test]
fn bad_follow_up_is_refused_with_its_cause() {
    let refusal = |entry: [f64; 2], exit: [f64; 2], event: &[f64]| {
        let follow_up = FollowUp { exit: &exit, event, entry: Some(&entry), ..FollowUp::default() };
        RiskSets::new(follow_up, Ties::Efron).unwrap_err().to_string()
    };
    assert!(refusal([0.0; 2], [1.0, 2.0], &[0.0, 0.0]).contains("no row"));
    assert!(refusal([0.0; 2], [1.0, -2.0], &[1.0, 0.0]).contains("is -2 in row 1"));
    assert!(refusal([0.0; 2], [f64::NAN, 2.0], &[1.0, 0.0]).contains("is NaN in row 0"));
    assert!(refusal([0.0, 2.0], [1.0, 2.0], &[1.0, 0.0]).contains("row 1 exits at 2"));
    assert!(refusal([0.0; 2], [1.0, 2.0], &[1.0, 2.0]).contains("0 or 1"));
    assert!(refusal([0.0; 2], [1.0, 2.0], &[1.0]).contains("length 1"));
}
