//! Fits under stated measurement error.

mod interactions;
mod sampling;

use serde_json::{Value, json};
use undilute::NewRows;

use crate::support::{
    SMALL, Scenario, assert_close, average, dense, fit, numbered, options, refusal,
};

const WIDE: Scenario = Scenario {
    rows: 200,
    columns: 300,
    correlation: 0.5,
    effects: &[1.0; 5],
    family: "binomial",
    error_variance: 0.3,
};

fn stated(scenario: Scenario) -> Value {
    json!({ "family": scenario.family, "error": { "variance": { "all": scenario.error_variance } } })
}

#[test]
fn no_error_gives_the_uncorrected_fit() {
    for family in ["gaussian", "binomial", "poisson", "gamma"] {
        let table = Scenario { family, ..SMALL }.draw(0).table();
        let mut plain =
            json!({ "family": family, "lambda": [0.05], "radius": [50], "tolerance": 1e-9 });
        let mut corrected = plain.clone();
        corrected["error"] = json!({ "variance": { "all": 0 } });
        plain["radius"] = json!([]);
        plain["loss"] = json!((family == "binomial").then_some("weighted-score"));
        let (plain, corrected) = (fit(&table, plain), fit(&table, corrected));
        assert_close(&dense(&corrected.coefficients, 10), &dense(&plain.coefficients, 10), 1e-7);
        assert_close(
            &dense(&corrected.correction.unwrap().naive.unwrap(), 10),
            &dense(&plain.coefficients, 10),
            1e-7,
        );
    }
}

#[test]
fn the_default_beats_the_lasso_in_every_family() {
    let counts =
        Scenario { family: "poisson", effects: &[0.4, 0.0, 0.0, -0.4, 0.0, 0.0, 0.4], ..WIDE };
    for scenario in [
        WIDE,
        Scenario { family: "gaussian", ..WIDE },
        counts,
        Scenario { family: "gamma", ..counts },
    ] {
        let [ours, false_ones, lasso] = average(10, |seed| {
            let draw = scenario.draw(seed);
            let ours = draw.score(&fit(&draw.table(), stated(scenario)));
            let lasso = draw.score(&fit(&draw.table(), json!({ "family": scenario.family })));
            [ours.l1_error, ours.false_positives as f64, lasso.l1_error]
        });
        assert!(
            ours < 0.75 * lasso && false_ones <= 1.5,
            "{}: {ours} {false_ones} {lasso}",
            scenario.family
        );
    }
}

#[test]
fn pure_noise_mostly_selects_nothing() {
    let scenario = Scenario { rows: 100, columns: 100, effects: &[], ..WIDE };
    let [empty] = average(60, |seed| {
        [f64::from(
            fit(&scenario.draw(seed).table(), stated(scenario)).coefficients.terms.is_empty(),
        )]
    });
    assert!(empty >= 0.8, "{empty}");
}

#[test]
fn proxies_of_a_noisy_covariate_are_left_out() {
    let scenario = Scenario {
        rows: 4000,
        columns: 12,
        correlation: 0.7,
        effects: &[0.0, 0.0, 0.0, 1.0],
        error_variance: 0.5,
        ..WIDE
    };
    let draw = scenario.draw(0);
    assert!(draw.score(&fit(&draw.table(), json!({ "tune": "bic" }))).false_positives >= 2);
    let fit = fit(&draw.table(), stated(scenario));
    assert!(fit.coefficients.terms.len() == 1 && draw.score(&fit).l1_error < 0.15);
    assert_eq!((fit.posterior.unwrap().intervals.len(), fit.inference), (1, None));
}

#[test]
fn the_papers_estimator_takes_the_elbow_of_39_radii() {
    let draw = WIDE.draw(0);
    for start in ["zero", "lasso"] {
        let mut settings = stated(WIDE);
        (settings["tune"], settings["start"]) = ("elbow".into(), start.into());
        let fit = fit(&draw.table(), settings);
        assert_close(&[fit.path[38].level.radius / fit.path[0].level.radius], &[20.0], 1e-12);
        assert!(
            fit.path.iter().all(|point| point.kkt <= 1e-4) && draw.score(&fit).true_positives >= 4
        );
    }
}

#[test]
fn cross_validation_does_not_run_off_on_a_wide_grid() {
    let [radius] = average(6, |seed| {
        let mut settings = stated(WIDE);
        (settings["tune"], settings["radius"]) = ("cv-min".into(), (1..=30).collect());
        [fit(&WIDE.draw(seed).table(), settings).level().unwrap().radius]
    });
    assert!((2.0..8.0).contains(&radius), "{radius}");
}

#[test]
fn predictions_are_calibrated_for_the_rows_that_they_are_given() {
    let scenario = Scenario { rows: 1500, columns: 20, error_variance: 0.8, ..WIDE };
    let model = fit(&scenario.draw(0).table(), stated(scenario)).model;
    let new = Scenario { rows: 20_000, ..scenario }.draw(1);
    let log_loss = |covariates: &undilute::mesim::Matrix, rows: NewRows| {
        let predictions = model.predict(&numbered(covariates.columns(), &new.y), rows).unwrap();
        predictions
            .iter()
            .zip(&new.y)
            .map(|(p, y)| -(1.0 - (y - p.unwrap()).abs()).ln())
            .sum::<f64>()
    };
    assert!(log_loss(&new.w, NewRows::Noisy) < log_loss(&new.w, NewRows::Exact));
    assert!(log_loss(&new.x, NewRows::Exact) < log_loss(&new.x, NewRows::Noisy));
}

#[test]
fn the_naive_slopes_are_the_attenuation_matrix_times_the_corrected() {
    let scenario = Scenario { rows: 5000, columns: 3, error_variance: 0.5, ..SMALL };
    let (draw, mut settings) = (scenario.draw(0), stated(scenario));
    settings["penalty"] = "none".into();
    let fit = fit(&draw.table(), settings);
    let (beta, correction) = (dense(&fit.coefficients, 3).split_off(1), fit.correction.unwrap());
    let attenuation = fit.inference.unwrap().dilution.unwrap().attenuation;
    let diluted = Vec::from_iter(
        attenuation.iter().map(|row| row.iter().zip(&beta).map(|(a, b)| a * b).sum()),
    );
    assert_close(&diluted, &dense(&correction.naive.unwrap(), 3)[1..], 1e-8);
    assert_close(&beta, &draw.beta, 0.08);
    assert_close(&[correction.reliability[0].1], &[1.0 / 1.5], 0.02);
}

#[test]
fn a_sensitivity_analysis_shows_where_the_correction_breaks_down() {
    let table =
        Scenario { rows: 2000, columns: 3, correlation: 0.7, effects: &[1.0, 1.0], ..SMALL }
            .draw(0)
            .table();
    let fits = undilute::sensitivity(
        &table,
        "y",
        &options(json!({ "penalty": "none" })),
        &[],
        &[0.6, 0.9, 1.0],
    )
    .unwrap();
    assert!(matches!(fits[0], Err(undilute::Error::TooLittleSignal { .. })));
    let total = |k: usize| {
        fits[k].as_ref().unwrap().coefficients.terms.iter().map(|term| term.1).sum::<f64>()
    };
    assert!(total(1) > total(2));

    let error = json!({ "reliability": { "all": 0.6 } });
    assert!(refusal(&table, json!({ "error": error })).contains("too large for '0', '1'"));
    let selected = fit(&table, json!({ "error": error, "tune": "ebic" }));
    assert!(
        selected.notes[0].to_string().contains("separate the effects of '0', '1'"),
        "{:?}",
        selected.notes
    );
    assert!(selected.coefficients.terms.iter().all(|term| term.1.abs() < 5.0));
}
