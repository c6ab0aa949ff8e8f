//! Ordinary data on which a careless fit is wrong without a word.

use serde_json::{Value, json};
use undilute::{Fit, NewRows, Note, Table};

use crate::support::{
    SMALL, Scenario, assert_close, average, dense, fit, map, notes, numbered, refusal, table, text,
};

const INDEPENDENT: Scenario = Scenario { rows: 300, correlation: 0.0, ..SMALL };

fn chosen(fit: &Fit) -> Vec<&str> {
    fit.named(&fit.coefficients).map(|term| term.0).collect()
}

/// A true slope of 1, read twice with error variance 0.5 in the first `pairs` rows and once in the rest.
fn replicated(seed: u64, pairs: usize) -> Table<'static> {
    let draw = Scenario { effects: &[1.0], columns: 3, ..INDEPENDENT }.draw(seed);
    let reading =
        |k: usize| map(draw.x.column(0), |row, x| x + 0.5_f64.sqrt() * draw.x.column(k)[row]);
    let second = map(&reading(2), |row, w| if row < pairs { w } else { f64::NAN });
    table(&[("w_1", &reading(1)), ("w_2", &second), ("y", &draw.y)])
}

fn by_suffix(penalty: &str) -> Value {
    json!({ "penalty": penalty, "error": { "replicate_suffixes": [["_1", "_2"]] } })
}

#[test]
fn a_far_row_is_not_separation() {
    let y = [0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 1.0];
    let x = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 5000.5];
    let near = fit(&numbered([&x[..8]], &y[..8]), json!({ "penalty": "none" }));
    for settings in [json!({ "penalty": "none" }), json!({ "lambda": [0], "tolerance": 1e-9 })] {
        let far = fit(&numbered([&x[..]], &y), settings);
        assert_close(&dense(&far.coefficients, 1), &dense(&near.coefficients, 1), 1e-5);
    }
}

#[test]
fn a_set_that_separates_is_still_chosen_and_gets_firths_penalty() {
    let draw = Scenario { family: "binomial", effects: &[0.0, 1.2], ..INDEPENDENT }.draw(0);
    let sign = map(&draw.y, |row, y| y * f64::from(row % 2 == 0));
    let data = draw.table().with("sign", sign).unwrap();
    let fit = fit(&data, json!({ "tune": "ebic" }));
    assert_eq!(
        (chosen(&fit), &fit.notes[..]),
        (vec!["1", "sign"], &[Note::Firth { columns: vec!["sign".into()] }][..])
    );
    assert!((3.0..10.0).contains(&fit.coefficient("sign")));
}

#[test]
fn separation_by_a_rare_label_names_it() {
    let draw = Scenario { family: "binomial", ..SMALL }.draw(0);
    let first_event = draw.y.iter().position(|&y| y == 1.0).unwrap();
    let cities = (0..SMALL.rows)
        .map(|row| if row == first_event { "York" } else { ["Bath", "Hull"][row % 2] });
    let data = draw.table().with("city", text(cities)).unwrap();
    for settings in [json!({ "penalty": "none" }), json!({ "unpenalized": ["city"] })] {
        assert!(refusal(&data, settings).contains("perfectly by 'city=York';"));
    }
}

#[test]
fn one_fold_that_separates_does_not_decide_the_fit() {
    let x = Vec::from_iter((0..40).map(|row| f64::from(row) / 10.0 - 2.0));
    let y = map(&x, |row, x| f64::from(x > 0.0 || row == 12));
    let fit = fit(&numbered([&x[..]], &y), json!({ "penalty": "mcp" }));
    assert!(fit.coefficient("0") > 1.0 && notes(&fit).contains("leaves out 1 of its 10 folds"));
}

#[test]
fn a_copy_of_a_noisy_column_is_set_aside() {
    let clean = replicated(0, 300);
    let [first, second] = [0, 1].map(|k| clean.columns()[k].numbers().unwrap().into_owned());
    let mean = map(&first, |row, w| (10.0 * (w + second[row])).round() / 20.0);
    for penalty in ["lasso", "none"] {
        let expected = fit(&clean, by_suffix(penalty)).coefficient("w");
        let holed = map(&mean, |row, w| if row % 5 == 0 { f64::NAN } else { w });
        for (name, copy) in
            [("w_mean", &mean), ("holed", &holed), ("w", &mean), ("baseline", &first)]
        {
            let fit = fit(&clean.clone().with(name, copy.clone()).unwrap(), by_suffix(penalty));
            assert_close(&[fit.coefficient("w")], &[expected], 1e-9);
            assert!(notes(&fit).contains(&format!("set aside '{name}'")));
        }
    }
    // The truth itself explains as much as the reliability, and no more.
    let truth = Scenario { columns: 3, ..INDEPENDENT }.draw(0).x.column(0).to_vec();
    assert!(
        !notes(&fit(&clean.with("truth", truth).unwrap(), by_suffix("lasso")))
            .contains("set aside")
    );
}

#[test]
fn intervals_allow_for_few_replicates_and_too_few_are_refused() {
    assert!(refusal(&replicated(0, 5), by_suffix("none")).contains("only 5 of the rows, too few"));
    for pairs in [10, 30] {
        let [covered, fitted] = average(1000, |seed| {
            let Ok(fit) =
                crate::support::options(by_suffix("none")).fit(&replicated(seed, pairs), "y")
            else {
                return [0.0; 2];
            };
            assert_eq!(fit.correction.as_ref().unwrap().repeated_rows, [(0, pairs)]);
            [((fit.coefficient("w") - 1.0).abs() < fit.margins().unwrap().get(0)).into(), 1.0]
        });
        assert!(
            fitted > 0.99 && (0.925..0.975).contains(&covered),
            "{pairs} pairs cover {covered}"
        );
    }
}

#[test]
fn readings_are_paired_whatever_their_case() {
    let clean = replicated(0, 300);
    let renamed =
        Table::new(["W_1", "w_2", "y"].into_iter().zip(clean.columns().to_vec())).unwrap();
    assert_eq!(
        fit(&renamed, by_suffix("none")).coefficients,
        fit(&clean, by_suffix("none")).coefficients
    );
}

#[test]
fn under_error_criteria_refit_and_ridge_keeps_every_column() {
    let data = Scenario { rows: 1000, error_variance: 0.25, ..INDEPENDENT }.draw(0).table();
    let error = json!({ "variance": { "all": 0.25 } });
    for tune in ["bic", "ebic"] {
        let fit = fit(&data, json!({ "error": error, "tune": tune }));
        assert!(fit.refitted && (fit.coefficient("0") - 0.8).abs() < 0.1);
    }
    let ridge = fit(&data, json!({ "error": error, "penalty": "elastic-net", "alpha": 0 }));
    assert_eq!(chosen(&ridge).len(), 10);
}

#[test]
fn the_pivot_keeps_its_rate_in_any_units_and_beside_forced_columns() {
    let [false_alarms, found] = average(100, |seed| {
        let draw = Scenario { effects: &[0.5], ..INDEPENDENT }.draw(seed);
        let scaled = Vec::from_iter(
            draw.w.columns().zip(0..).map(|(x, j)| map(x, |_, x| x * 4_f64.powi(j))),
        );
        let data = numbered(scaled.iter().map(Vec::as_slice), &draw.y);
        let raw = fit(&data, json!({ "tune": "pivot", "standardize": false }));
        let forced = fit(
            &data,
            json!({ "tune": "pivot", "unpenalized": ["1", "2", "3", "4", "5", "6", "7", "8"] }),
        );
        [(chosen(&raw) != ["0"]).into(), (forced.coefficient("0") > 0.0).into()]
    });
    assert!(false_alarms <= 0.07 && found == 1.0, "{false_alarms} {found}");
}

#[test]
fn every_search_honours_penalty_factors() {
    let data = Scenario { effects: &[0.8, 0.5], ..INDEPENDENT }.draw(0).table();
    let data =
        data.with("subject", Vec::from_iter((0..300).map(|row| f64::from(row / 3)))).unwrap();
    for mut settings in [
        json!({ "tune": "ebic", "predictors": { "exclude": ["subject"] } }),
        json!({ "error": { "reliability": { "all": 0.8 } }, "predictors": { "exclude": ["subject"] } }),
        json!({ "error": { "reliability": { "all": 0.8 } }, "tune": "ebic", "predictors": { "exclude": ["subject"] } }),
        json!({ "group": "subject" }),
    ] {
        assert_eq!(chosen(&fit(&data, settings.clone())), ["0", "1"]);
        settings["penalty_factors"] = json!([["1", 1000]]);
        assert_eq!(chosen(&fit(&data, settings)), ["0"]);
    }
}

#[test]
fn a_weight_of_zero_is_the_same_as_deleting_the_row() {
    let draw = SMALL.draw(0);
    let spoilt = map(&draw.y, |row, y| if row < 50 { y } else { 9.0 * draw.w.column(5)[row] });
    let weighted = numbered(draw.w.columns(), &spoilt)
        .with("w", map(&spoilt, |row, _| (row < 50).into()))
        .unwrap();
    let deleted = numbered(draw.w.columns().map(|column| &column[..50]), &draw.y[..50]);
    for mut settings in [json!({ "screen": 2 }), json!({}), json!({ "tune": "ebic" })] {
        let expected = fit(&deleted, settings.clone());
        settings["weights"] = "w".into();
        let found = fit(&weighted, settings);
        assert_eq!((found.rows_used, chosen(&found)), (50, chosen(&expected)));
        assert_close(&dense(&found.coefficients, 2), &dense(&expected.coefficients, 2), 1e-9);
    }
}

#[test]
fn criteria_allow_for_the_design_effect_of_weights() {
    let [false_picks] = average(24, |seed| {
        let draw =
            Scenario { rows: 1000, columns: 31, family: "binomial", ..INDEPENDENT }.draw(seed);
        let data = numbered(draw.w.columns().take(30), &draw.y)
            .with("w", map(draw.w.column(30), |_, z| z.exp()));
        let fit = fit(&data.unwrap(), json!({ "weights": "w", "tune": "ebic" }));
        [draw.score(&fit).false_positives as f64]
    });
    assert!(false_picks < 0.15, "{false_picks}");
}

#[test]
fn a_constant_is_the_intercept_of_a_model_that_has_none() {
    let draw = SMALL.draw(0);
    let y = map(&draw.y, |_, y| y + 5.0);
    let ones = map(&y, |row, _| if row % 2 == 0 { 1.0 } else { 1.0 - f64::EPSILON });
    let data = numbered(draw.w.columns(), &y).with("ones", ones).unwrap();
    let beside = fit(&data, json!({ "penalty": "none" }));
    assert_eq!(beside.notes, [Note::Constant { columns: vec!["ones".into()] }]);
    for settings in [
        json!({ "intercept": false, "lambda": [0] }),
        json!({ "intercept": false, "penalty": "none" }),
    ] {
        assert_close(
            &[fit(&data, settings).coefficient("ones")],
            &[beside.coefficients.intercept],
            1e-6,
        );
    }
}

#[test]
fn a_model_needs_only_the_predictors_that_were_reported() {
    let data = Scenario { columns: 40, error_variance: 0.3, ..INDEPENDENT }.draw(0).table();
    for tune in [Value::Null, "ebic".into(), "cv-min".into(), "elbow".into()] {
        let fit = fit(&data, json!({ "error": { "variance": { "all": 0.3 } }, "tune": tune }));
        assert_eq!(fit.model.columns().0, chosen(&fit));
    }
}

#[test]
fn new_rows_are_compared_with_the_training_rows() {
    let model = fit(&replicated(0, 300), by_suffix("none")).model;
    let model = undilute::Model::from_json(&model.to_json().unwrap()).unwrap();
    let review =
        |columns: &[(&str, &[f64])]| model.review(&table(columns), NewRows::Noisy).unwrap();
    assert_eq!(review(&[("w_1", &[0.0, 4.0]), ("w_2", &[1.0, 4.0])]), []);
    assert!(matches!(
        review(&[("w", &[0.0, 0.1, 170.5])])[..],
        [Note::OutsideRange { rows: 1, row: 3, .. }]
    ));
    assert!(matches!(
        review(&[("w_1", &[0.0]), ("w2", &[0.0])])[..],
        [Note::AbsentReadings { .. }]
    ));
}
