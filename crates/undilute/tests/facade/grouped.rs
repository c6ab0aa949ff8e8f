//! Linear mixed models.

use serde_json::json;
use undilute::mesim::{self, Longitudinal, Panel, Stream, metrics};
use undilute::{Model, NewRows, Table, Tune};

use crate::support::{assert_close, average, dense, fit, numbered, refusal, text};

fn panel(columns: usize, slope_sd: f64, seed: u64) -> (Panel, Table<'static>, Vec<f64>) {
    let beta = mesim::coefficients(columns, (0..5).map(|j| (j, 1.0))).unwrap();
    let panel = Longitudinal { slope_sd, ..Longitudinal::new(50, 6) }
        .sample(&beta, &mut Stream::new(2, seed))
        .unwrap();
    let table = grouped(&panel, &panel.y);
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

/// A value for each row that is its subject's own.
fn by_subject(panel: &Panel, stream: &mut Stream) -> Vec<f64> {
    let values = Vec::from_iter(panel.intercepts.iter().map(|_| stream.normal()));
    panel.subject.iter().map(|&subject| values[subject]).collect()
}

fn grouped(panel: &Panel, y: &[f64]) -> Table<'static> {
    let subjects = Vec::from_iter(panel.subject.iter().map(|&subject| subject as f64));
    numbered(panel.x.columns(), y).with("subject", subjects).unwrap()
}

#[test]
fn the_default_finds_a_covariate_that_is_constant_within_subjects() {
    for columns in [40, 400] {
        let [found, on_path, false_ones] = average(10, |seed| {
            let (stream, beta) =
                (&mut Stream::new(4, seed), mesim::coefficients(columns, [(0, 1.0)]));
            let design = Longitudinal { intercept_sd: 5.0, ..Longitudinal::new(100, 4) };
            let panel = design.sample(&beta.unwrap(), stream).unwrap();
            let arm = by_subject(&panel, stream);
            let y = Vec::from_iter(panel.y.iter().zip(&arm).map(|(y, arm)| y + 4.0 * arm));
            let fit =
                fit(&grouped(&panel, &y).with("arm", arm).unwrap(), json!({ "group": "subject" }));
            let on_path = fit.path[fit.chosen.unwrap()].coefficients.get(columns) != 0.0;
            let found = fit.coefficient("arm") > 0.0 && fit.coefficient("0") > 0.0;
            [found.into(), on_path.into(), fit.coefficients.terms.len() as f64 - 2.0]
        });
        assert!(
            found == 1.0 && on_path < 0.5 && false_ones < 0.2,
            "{found} {on_path} {false_ones}"
        );
    }
}

#[test]
fn intervals_for_a_few_balanced_clusters_are_those_of_their_means() {
    let stream = &mut Stream::new(4, 0);
    let panel = Longitudinal::new(8, 20).sample(&[0.0], stream).unwrap();
    let arm = by_subject(&panel, stream);
    let means =
        |all: &[f64]| Vec::from_iter(all.chunks(20).map(|own| own.iter().sum::<f64>() / 20.0));
    let exact = fit(&numbered([&means(&arm)[..]], &means(&panel.y)), json!({ "penalty": "none" }));
    let table = grouped(&panel, &panel.y).with("arm", arm).unwrap();
    for reml in [false, true] {
        let settings = json!({ "group": "subject", "penalty": "none", "reml": reml, "predictors": { "only": ["arm"] } });
        let [found, expected] =
            [&fit(&table, settings), &exact].map(|fit| dense(fit.margins().unwrap(), 1));
        assert_close(&found, &expected, 1e-6);
    }
}

#[test]
fn a_response_with_nothing_left_within_subjects_has_its_cause_named() {
    for columns in [8, 400] {
        let (panel, table, _) = panel(columns, 0.0, 0);
        let baseline = by_subject(&panel, &mut Stream::new(4, 0));
        let change = Vec::from_iter(panel.y.iter().zip(&baseline).map(|(y, base)| y - base));
        let settings = || json!({ "group": "subject" });
        let message = refusal(&table.with("change", change).unwrap(), settings());
        assert!(
            message.contains("fitted all but exactly by 'change' within each 'subject'"),
            "{message}"
        );
        assert!(
            refusal(&grouped(&panel, &baseline), settings())
                .contains("is all but constant within each")
        );
    }
}

#[test]
fn ridge_is_cross_validated_even_with_more_columns_than_rows() {
    let (_, table, _) = panel(400, 0.0, 0);
    let mut settings =
        json!({ "group": "subject", "penalty": "elastic-net", "alpha": 0, "folds": 3 });
    let ridge = fit(&table, settings.clone());
    assert_eq!(
        (ridge.tune, ridge.refitted, ridge.coefficients.terms.len()),
        (Tune::Cv1se, false, 400)
    );
    settings["tune"] = "ebic".into();
    assert!(refusal(&table, settings).contains("keeps every column"));
}

#[test]
fn with_nothing_to_choose_there_are_intervals() {
    let (panel, table, _) = panel(5, 0.5, 0);
    let settings = json!({ "group": "subject", "random_slopes": ["time"], "predictors": { "only": ["time"] } });
    let fit = fit(&table.with("time", panel.time).unwrap(), settings);
    assert!(fit.path.is_empty() && fit.inference.is_some());
}

#[test]
fn a_whole_number_names_one_subject_with_or_without_its_point() {
    let (panel, table, _) = panel(5, 0.0, 0);
    let spell = |(row, subject)| format!("{subject}{}", [".0", ""][row % 4 / 2]);
    let labels = Vec::from_iter(panel.subject.iter().enumerate().map(spell));
    let mixed = numbered(panel.x.columns(), &panel.y)
        .with("subject", text(labels.iter().map(String::as_str)))
        .unwrap();
    let [clean, other] =
        [&table, &mixed].map(|table| fit(table, json!({ "group": "subject" })).model);
    let expected = clean.predict(&table, NewRows::Noisy);
    assert_eq!(clean.predict(&mixed, NewRows::Noisy), expected);
    assert_eq!(other.predict(&table, NewRows::Noisy), expected);
    assert_eq!(other.rows_of_new_subjects(&table), Some(0));
    assert_eq!(other.rows_of_new_subjects(&numbered(panel.x.columns(), &panel.y)), Some(300));
}

#[test]
fn an_offset_far_from_zero_changes_only_the_intercept() {
    let (panel, table, _) = panel(10, 0.0, 0);
    let y = Vec::from_iter(panel.y.iter().zip(&panel.time).map(|(y, time)| y + time + 1e6));
    let offset = Vec::from_iter(panel.time.iter().map(|time| time + 1e6));
    let plain = fit(&table, json!({ "group": "subject", "tune": "none" }));
    let table = grouped(&panel, &y).with("known", offset).unwrap();
    let moved = fit(&table, json!({ "group": "subject", "tune": "none", "offset": "known" }));
    assert_eq!(moved.path.len(), 100);
    assert_close(&dense(&moved.coefficients, 10), &dense(&plain.coefficients, 10), 1e-7);
}

#[test]
fn effects_that_tell_every_subject_apart_get_no_intervals() {
    let panel = Longitudinal::new(2, 20).sample(&[1.0], &mut Stream::new(4, 0)).unwrap();
    let table = grouped(&panel, &panel.y).with("arm", by_subject(&panel, &mut Stream::new(4, 1)));
    let fit = fit(&table.unwrap(), json!({ "group": "subject", "penalty": "none" }));
    assert!(fit.margins().is_none() && crate::support::notes(&fit).contains("no intervals"));
}

#[test]
fn collinear_unpenalised_columns_are_named() {
    let (panel, table, _) = panel(5, 0.0, 0);
    let table = table.with("copy", panel.x.column(0).to_vec()).unwrap();
    let settings = json!({ "group": "subject", "unpenalized": ["0", "copy"] });
    assert!(refusal(&table, settings).contains("'copy' is a combination"));
}

#[test]
fn the_path_goes_only_as_far_as_the_criterion_needs() {
    for (effects, reach) in [(5, 256..400), (300, 400..usize::MAX)] {
        let beta = mesim::coefficients(500, (0..effects).map(|j| (j, 1.0))).unwrap();
        let panel = Longitudinal::new(400, 5).sample(&beta, &mut Stream::new(4, 0)).unwrap();
        let fit = fit(&grouped(&panel, &panel.y), json!({ "group": "subject" }));
        assert_eq!(fit.coefficients.terms.len(), effects);
        assert!(reach.contains(&fit.path[fit.path.len() - 1].coefficients.terms.len()));
    }
}
