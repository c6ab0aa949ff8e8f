//! Small inputs of the kinds that break solvers.

use serde_json::json;
use undilute::optim::Stop;

use crate::support::{
    SMALL, Scenario, assert_close, average, dense, fit, numbered, refusal, table,
};

#[test]
fn the_intercept_is_not_the_mean_response() {
    let line = table(&[("x", &[1.0, 2.0, 3.0]), ("y", &[1.0, 2.0, 3.0])]);
    for settings in [
        json!({ "lambda": [0] }),
        json!({ "penalty": "none" }),
        json!({ "lambda": [0], "solver": "lars" }),
    ] {
        assert_close(&dense(&fit(&line, settings).coefficients, 1), &[0.0, 1.0], 1e-9);
    }
}

#[test]
fn square_wide_and_single_column_designs_all_fit() {
    for (rows, columns) in [(12, 12), (12, 60), (12, 1), (3, 2)] {
        let draw = Scenario { rows, columns, effects: &[3.0], ..SMALL }.draw(0);
        for penalty in ["lasso", "elastic-net", "adaptive", "scad", "mcp"] {
            for tune in ["none", "cv-1se", "ebic"] {
                let fit = fit(&draw.table(), json!({ "penalty": penalty, "tune": tune }));
                assert_eq!(
                    (fit.path.is_empty(), fit.stopped),
                    (false, None),
                    "{rows}x{columns} {penalty} {tune}"
                );
            }
        }
        let interpolated = fit(&draw.table(), json!({ "lambda": [0] }));
        if columns >= rows - 1 {
            let beta = dense(&interpolated.coefficients, columns);
            assert_close(&draw.w.linear_predictor(beta[0], &beta[1..]).unwrap(), &draw.y, 1e-6);
        }
    }
}

#[test]
fn a_constant_column_changes_nothing() {
    let draw = Scenario { family: "binomial", ..SMALL }.draw(0);
    let padded = draw.table().with("constant", vec![0.1; SMALL.rows]).unwrap();
    let noisy = json!({ "error": { "variance": { "all": 0.1 } } });
    for settings in [
        json!({ "unpenalized": ["1"] }),
        json!({ "penalty": "none" }),
        json!({ "tune": "pivot" }),
        noisy,
    ] {
        let [plain, padded] = [&draw.table(), &padded].map(|table| fit(table, settings.clone()));
        assert_close(&dense(&padded.coefficients, 11), &dense(&plain.coefficients, 11), 1e-9);
        assert!(padded.notes[0].to_string().contains("constant: 'constant'"));
    }
}

#[test]
fn a_constant_response_gives_the_intercept_alone() {
    let constant = numbered(SMALL.draw(0).w.columns(), &[0.3; SMALL.rows]);
    let noisy = json!({ "error": { "variance": { "all": 0.1 } } });
    for settings in [
        json!({}),
        json!({ "penalty": "adaptive" }),
        json!({ "solver": "lars" }),
        json!({ "tune": "ebic" }),
        json!({ "lambda": [1, 0] }),
        noisy,
    ] {
        let found = fit(&constant, settings).coefficients;
        assert_eq!((found.intercept, found.terms), (0.3, vec![]));
    }
    assert!(refusal(&constant, json!({ "family": "binomial" })).contains("only one class"));
}

#[test]
fn tied_columns_enter_together() {
    let identity = numbered([&[1.0, 0.0][..], &[0.0, 1.0], &[0.0; 2], &[0.0; 2]], &[3.0, 3.0]);
    for solver in ["lars", "descent"] {
        let fit = fit(
            &identity,
            json!({ "solver": solver, "lambda": [0.5], "intercept": false, "standardize": false }),
        );
        assert_close(&dense(&fit.coefficients, 4), &[0.0, 2.0, 2.0, 0.0, 0.0], 1e-9);
    }
}

#[test]
fn separation_ends_a_concave_path_and_refuses_no_penalty() {
    let complete = table(&[("x", &[-2.0, -1.0, 1.0, 2.0]), ("y", &[0.0, 0.0, 1.0, 1.0])]);
    let partial =
        table(&[("x", &[0.0, 0.0, 0.0, 0.0, 1.0, 1.0]), ("y", &[0.0, 0.0, 0.0, 1.0, 1.0, 1.0])]);
    for separable in [complete, partial] {
        let fit = fit(&separable, json!({ "penalty": "mcp", "tune": "none" }));
        assert_eq!(fit.stopped, Some(Stop::Separated));
        assert!(fit.notes[0].to_string().contains("separate") && fit.coefficient("x").abs() < 5.0);
        for settings in [
            json!({ "penalty": "none" }),
            json!({ "lambda": [0] }),
            json!({ "unpenalized": ["x"], "lambda": [1] }),
        ] {
            assert!(refusal(&separable, settings).contains("separat"));
        }
    }
}

#[test]
fn cross_validation_covers_only_what_every_fold_reached() {
    let draw = Scenario { rows: 60, columns: 100, family: "binomial", ..SMALL }.draw(0);
    let fit = fit(&draw.table(), json!({ "penalty": "mcp" }));
    let covered = fit.path.iter().take_while(|point| point.cv.is_some()).count();
    assert!(fit.chosen.unwrap() < covered && covered < fit.path.len());
    assert!(fit.notes[1].to_string().contains(&format!("first {covered} of")));
}

#[test]
fn an_indefinite_corrected_loss_needs_the_ball() {
    let draw = Scenario { correlation: 0.9, ..SMALL }.draw(0);
    let error = json!({ "variance": { "all": 0.5 } });
    let bounded = fit(&draw.table(), json!({ "error": error, "radius": [3] }));
    assert!(bounded.path[0].kkt <= 1e-4);
    assert!(
        refusal(&draw.table(), json!({ "error": error, "penalty": "none" }))
            .contains("error is too large for '")
    );
    let free = json!({ "error": error, "radius": [3], "unpenalized": ["0", "1", "2"] });
    assert!(refusal(&draw.table(), free).contains("diverge"));
}

#[test]
fn corrected_counts_overflow_at_no_radius() {
    let draw =
        Scenario { rows: 1000, columns: 50, family: "poisson", error_variance: 0.2, ..SMALL }
            .draw(0);
    let settings = json!({ "family": "poisson", "error": { "variance": { "all": 0.2 } }, "radius": [0, 0.5, 2, 10, 100, 1e4] });
    let fit = fit(&draw.table(), settings);
    assert!(fit.path.len() >= 5, "{:?}", fit.stopped);
    assert!(
        fit.path.iter().all(|point| point.kkt <= 1e-4
            && dense(&point.coefficients, 50).iter().all(|b| b.is_finite()))
    );
}

#[test]
fn units_and_origins_change_nothing_else() {
    for family in ["gaussian", "binomial", "poisson"] {
        let draw = Scenario { rows: 300, family, error_variance: 0.2, ..SMALL }.draw(1);
        for tune in ["ebic", "elbow", "cv-min"] {
            let [plain, moved] = [(1.0, 0.0), (1000.0, 1e11)].map(|(scale, shift)| {
                let first =
                    Vec::from_iter(draw.w.column(0).iter().map(|value| scale * value + shift));
                let table =
                    numbered([&first[..]].into_iter().chain(draw.w.columns().skip(1)), &draw.y);
                let error =
                    json!({ "variance": { "all": 0.2, "named": [["0", 0.2 * scale * scale]] } });
                let settings =
                    json!({ "family": family, "error": error, "tune": tune, "tolerance": 1e-8 });
                let mut beta = dense(&fit(&table, settings).coefficients, 10).split_off(1);
                beta[0] *= scale;
                beta
            });
            assert!(plain[0] > 0.3);
            assert_close(&moved, &plain, 1e-6);
        }
    }
}

#[test]
fn a_given_grid_keeps_its_order_and_its_last_point_is_the_model() {
    let fit = fit(&SMALL.draw(0).table(), json!({ "lambda": [0.01, 5, 0.1] }));
    assert_eq!(Vec::from_iter(fit.path.iter().map(|point| point.level.lambda)), [0.01, 5.0, 0.1]);
    assert_eq!(fit.coefficients, fit.path[2].coefficients);
}

#[test]
fn a_refit_is_the_unpenalised_fit_of_the_chosen_set() {
    for family in ["gaussian", "binomial", "poisson", "gamma"] {
        let table =
            Scenario { rows: 600, columns: 80, correlation: 0.0, family, ..SMALL }.draw(0).table();
        let chosen = fit(&table, json!({ "family": family, "tune": "ebic" }));
        let given = fit(
            &table,
            json!({ "family": family, "penalty": "none", "predictors": { "only": ["0", "2"] } }),
        );
        assert_eq!((chosen.coefficients.terms.len(), &chosen.inference), (2, &None));
        assert_close(
            &["0", "2"].map(|name| chosen.coefficient(name)),
            &["0", "2"].map(|name| given.coefficient(name)),
            1e-9,
        );
    }
}

#[test]
fn the_pivot_needs_no_tuning() {
    let table = Scenario { rows: 400, columns: 100, family: "binomial", ..SMALL }.draw(0).table();
    let lambda =
        fit(&table, json!({ "loss": "weighted-score", "tune": "pivot" })).level().unwrap().lambda;
    // Φ⁻¹(1 − 0.05/200) is 3.4807564.
    assert_close(&[lambda], &[1.1 * 3.480_756_4 / 40.0], 1e-8);
    let gaussian = fit(
        &Scenario { rows: 400, columns: 100, ..SMALL }.draw(0).table(),
        json!({ "tune": "pivot" }),
    );
    assert_close(&[gaussian.level().unwrap().lambda / (2.0 * lambda)], &[1.0], 0.15);
}

#[test]
fn poisson_intervals_cover_with_and_without_overdispersion() {
    // The second effect is left out of the model, so it only adds to the counts' spread.
    for effects in [&[0.3, 0.0], &[0.3, 0.9]] {
        let scenario = Scenario {
            rows: 300,
            columns: 2,
            correlation: 0.0,
            effects,
            family: "poisson",
            ..SMALL
        };
        let [covered, widened] = average(400, |seed| {
            let settings =
                json!({ "family": "poisson", "penalty": "none", "predictors": { "only": ["0"] } });
            let fit = fit(&scenario.draw(seed).table(), settings);
            let margin = fit.margins().unwrap().get(0);
            [((fit.coefficient("0") - 0.3).abs() < margin).into(), fit.notes.len() as f64]
        });
        assert!((0.91..0.98).contains(&covered), "{covered}");
        assert_close(&[widened], &[f64::from(effects[1] > 0.0)], 0.03);
    }
}

#[test]
fn the_criterion_of_a_set_is_that_of_its_refit() {
    let draw = SMALL.draw(0);
    let chosen = fit(&draw.table(), json!({ "tune": "ebic" }));
    let fitted = draw
        .w
        .linear_predictor(chosen.coefficients.intercept, &dense(&chosen.coefficients, 10)[1..]);
    let squares: f64 = fitted.unwrap().iter().zip(&draw.y).map(|(eta, y)| (eta - y).powi(2)).sum();
    let price = 120_f64.ln() + 10_f64.ln();
    let expected = 120.0 * (squares / 120.0).ln() + price * chosen.coefficients.terms.len() as f64;
    assert_close(&[chosen.path[chosen.chosen.unwrap()].criterion.unwrap()], &[expected], 1e-10);
}

#[test]
fn a_cross_validated_lasso_that_ends_overfitted_chooses_what_the_whole_grid_would() {
    for family in ["gaussian", "binomial"] {
        let data = Scenario { rows: 450, columns: 440, family, ..SMALL }.draw(0).table();
        let short = fit(&data, json!({ "tune": "cv-min" }));
        let grid = Vec::from_iter(
            (0..100).map(|k| short.path[0].level.lambda * 1e-4_f64.powf(f64::from(k) / 99.0)),
        );
        let whole = fit(&data, json!({ "tune": "cv-min", "lambda": grid }));
        assert!(short.path.len() < 50 && short.notes.is_empty());
        assert_eq!((short.chosen, whole.path.len()), (whole.chosen, 100));
    }
}
