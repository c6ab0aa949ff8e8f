//! Linear mixed models.

use serde_json::json;
use undilute::mesim::{self, Longitudinal, Panel, Stream, metrics};
use undilute::{Model, NewRows, Table};

use crate::support::{assert_close, average, dense, fit, numbered, refusal};

fn panel(columns: usize, slope_sd: f64, seed: u64) -> (Panel, Table<'static>, Vec<f64>) {
    let beta = mesim::coefficients(columns, (0..5).map(|j| (j, 1.0))).unwrap();
    let panel = Longitudinal { slope_sd, ..Longitudinal::new(50, 6) }
        .sample(&beta, &mut Stream::new(2, seed))
        .unwrap();
    let subjects = Vec::from_iter(panel.subject.iter().map(|&subject| subject as f64));
    let table = numbered(panel.x.columns(), &panel.y).with("subject", subjects).unwrap();
    (panel, table, beta)
}

#[test]
fn the_default_beats_the_lasso_that_ignores_subjects() {
    for columns in [50, 1000] {
        let [angle, false_ones, residual, lasso_angle, lasso_false_ones] = average(12, |seed| {
            let (_, table, beta) = panel(columns, 0.0, seed);
            let fits = [
                json!({ "group": "subject" }),
                json!({ "predictors": { "exclude": ["subject"] } }),
            ]
            .map(|settings| fit(&table, settings));
            let [ours, lasso] = fits
                .each_ref()
                .map(|fit| metrics::score(&dense(&fit.coefficients, columns)[1..], &beta).unwrap());
            let residual = fits[0].random.as_ref().unwrap().summary.residual_variance;
            [
                ours.angle,
                ours.false_positives as f64,
                residual,
                lasso.angle,
                lasso.false_positives as f64,
            ]
        });
        println!(
            "p = {columns}: angle {angle} and {lasso_angle}, false {false_ones} and {lasso_false_ones}, residual {residual}"
        );
        assert!(angle < lasso_angle && false_ones < lasso_false_ones);
        assert_close(&[residual], &[1.0], 0.1);
    }
}

#[test]
fn every_penalty_and_rule_finds_the_true_columns() {
    let (panel, table, _) = panel(30, 0.5, 0);
    let table = table.with("time", panel.time).unwrap();
    for penalty in ["lasso", "elastic-net", "adaptive", "scad", "mcp"] {
        for (tune, reml) in [("bic", false), ("ebic", true), ("cv-1se", false)] {
            let settings = json!({ "group": "subject", "random_slopes": ["time"], "penalty": penalty, "tune": tune, "reml": reml });
            let fit = fit(&table, settings);
            assert!(
                (0..5).all(|j| fit.coefficients.get(j) > 0.0) && fit.coefficient("time") != 0.0,
                "{penalty} {tune}: {:?}",
                fit.coefficients
            );
            assert_eq!(fit.random.unwrap().summary.covariance.len(), 2);
        }
    }
}

#[test]
fn a_saved_model_adds_the_effects_of_the_subjects_that_it_knows() {
    let (panel, table, _) = panel(5, 0.5, 0);
    let table = table.with("time", panel.time).unwrap();
    let fit =
        fit(&table, json!({ "group": "subject", "random_slopes": ["time"], "penalty": "none" }));
    let model = Model::from_json(&fit.model.to_json().unwrap()).unwrap();
    let new = Table::from_column_major(&[0.0; 10], 2).unwrap().with("time", vec![2.0; 2]).unwrap();
    let predictions =
        model.predict(&new.with("subject", vec![7.0, 999.0]).unwrap(), NewRows::Noisy).unwrap();
    let (population, own) = (
        fit.coefficients.intercept + 2.0 * fit.coefficient("time"),
        &fit.random.unwrap().summary.effects[7],
    );
    assert_close(
        &Vec::from_iter(predictions.into_iter().flatten()),
        &[population + own[0] + 2.0 * own[1], population],
        1e-12,
    );
}

#[test]
fn folds_may_not_split_a_subject() {
    let (panel, table, _) = panel(5, 0.0, 0);
    let settings = json!({ "group": "subject", "tune": "cv-min", "fold_column": "visit" });
    assert!(
        refusal(&table.with("visit", panel.time).unwrap(), settings).contains("splits a group")
    );
}
