//! Blank, validated and misclassified predictors, each row's own error, and replicates in rows.

use serde_json::{Value, json};
use undilute::{Column, Fit, Labels, Model, NewRows, Table};

use crate::support::{
    SMALL, Scenario, assert_close, average, dense, fit, map, numbered, refusal, table,
};

/// The first two columns matter. The last three serve as independent noise.
const STUDY: Scenario =
    Scenario { rows: 1500, columns: 5, correlation: 0.0, effects: &[0.8, -0.6], ..SMALL };

fn blank_where(values: &[f64], is_blank: impl Fn(usize) -> bool) -> Vec<f64> {
    map(values, |row, value| if is_blank(row) { f64::NAN } else { value })
}

/// Asserts that over many studies the coefficient of `x` is unbiased, and its intervals cover.
#[track_caller]
fn assert_valid(runs: u64, truth: f64, study: impl Fn(u64) -> Fit + Sync + Send) {
    let [mean, covered] = average(runs, |seed| {
        let fit = study(seed);
        let margin =
            fit.margins().unwrap().get(fit.names.iter().position(|name| name == "x").unwrap());
        [fit.coefficient("x"), ((fit.coefficient("x") - truth).abs() < margin).into()]
    });
    // Three standard errors below 95%.
    let least = 0.95 - 3.0 * (0.95 * 0.05 / runs as f64).sqrt();
    assert!(
        (mean / truth - 1.0).abs() < 0.04 && covered > least,
        "mean {mean}, coverage {covered}"
    );
}

/// A study in which `x` is mostly blank where the response and `z` are both high.
fn with_blanks(family: &'static str, seed: u64) -> Table<'static> {
    let draw = Scenario { family, ..STUDY }.draw(seed);
    let z = draw.x.column(1);
    let x = blank_where(draw.x.column(0), |row| draw.y[row] > 0.5 && z[row] > -0.5 && row % 4 != 0);
    table(&[("x", &x), ("z", z), ("y", &draw.y)])
}

#[test]
fn blanks_that_depend_on_the_response_cause_no_bias() {
    for family in ["gaussian", "binomial", "poisson"] {
        assert_valid(400, 0.8, |seed| {
            fit(&with_blanks(family, seed), json!({ "family": family, "penalty": "none" }))
        });
    }
    let [modelled, dropped] = ["model", "drop"].map(|missing| {
        fit(&with_blanks("binomial", 0), json!({ "penalty": "none", "missing": missing }))
    });
    assert!((modelled.coefficient("z") + 0.6).abs() < 0.15 && dropped.coefficient("z") < -0.9);
    assert_eq!((modelled.rows_used, &modelled.blanks[0].0[..]), (1500, "x"));
    assert_close(&[modelled.blanks[0].1], &[dropped.dropped.rows as f64 / 1500.0], 1e-12);
}

#[test]
fn every_kind_of_selection_takes_blanks_on_tall_and_wide_data() {
    for columns in [8, 300] {
        let draw = Scenario { rows: 200, columns, ..STUDY }.draw(0);
        let holed =
            draw.x.columns().zip(0..).map(|(x, j)| blank_where(x, |row| (row + 3 * j) % 10 == 0));
        let data = numbered(Vec::from_iter(holed).iter().map(Vec::as_slice), &draw.y);
        for settings in [
            json!({}),
            json!({ "tune": "ebic" }),
            json!({ "tune": "posterior" }),
            json!({ "penalty": "mcp" }),
            json!({ "penalty": "adaptive" }),
            json!({ "screen": 5 }),
            json!({ "error": { "reliability": { "all": 0.95 } } }),
        ] {
            let fit = fit(&data, settings.clone());
            assert!(
                fit.rows_used == 200 && fit.coefficient("0") > 0.4 && fit.coefficient("1") < -0.2,
                "{settings}"
            );
        }
    }
}

#[test]
fn a_text_predictor_may_be_blank() {
    let draw = STUDY.draw(0);
    let level = |row: usize| {
        usize::from(draw.x.column(2)[row] > -0.4) + usize::from(draw.x.column(2)[row] > 0.4)
    };
    let y = map(&draw.y, |row, y| y + level(row) as f64);
    let labels =
        (0..y.len()).map(|row| (y[row] < 1.0 || row % 2 == 0).then(|| ["a", "b", "c"][level(row)]));
    let data = numbered(draw.x.columns().take(2), &y)
        .with("site", Column::Text(Labels::new(labels)))
        .unwrap();
    let fit = fit(&data, json!({ "penalty": "none" }));
    assert_close(&["site=b", "site=c"].map(|name| fit.coefficient(name)), &[1.0, 2.0], 0.12);
}

#[test]
fn a_biased_instrument_is_calibrated_by_an_internal_or_an_external_study() {
    for external in [false, true] {
        assert_valid(100, 0.8, |seed| {
            let draw = Scenario { family: "binomial", ..STUDY }.draw(seed);
            let is_validated = |row: usize| row.is_multiple_of(5);
            let answers =
                map(draw.x.column(0), |row, x| 3.0 + 0.5 * x + 0.3 * draw.x.column(2)[row]);
            let x = blank_where(draw.x.column(0), |row| !is_validated(row));
            let y = blank_where(&draw.y, |row| external && is_validated(row));
            let data =
                table(&[("answers", &answers), ("x", &x), ("z", draw.x.column(1)), ("y", &y)]);
            let fit = fit(&data, json!({ "penalty": "none", "auxiliary": ["answers"] }));
            assert_eq!((fit.names.len(), fit.external_rows), (2, if external { 300 } else { 0 }));
            fit
        });
    }
}

#[test]
fn misclassification_is_undone() {
    assert_valid(100, 1.0, |seed| {
        let draw = Scenario { effects: &[], ..STUDY }.draw(seed);
        let truth = map(draw.x.column(0), |_, z| f64::from(z > 0.5));
        // Φ(1) and Φ(1.5) are 0.8413 and 0.9332.
        let flips = |row: usize, x: f64| draw.x.column(1)[row] > if x == 1.0 { 1.0 } else { 1.5 };
        let recorded = map(&truth, |row, x| if flips(row, x) { 1.0 - x } else { x });
        let data = table(&[("x", &recorded), ("y", &map(&draw.y, |row, y| y + truth[row]))]);
        let fit = fit(
            &data,
            json!({ "penalty": "none", "error": { "misclassified": [["x", [0.8413, 0.9332]]] } }),
        );
        assert!(
            fit.correction.as_ref().unwrap().naive.as_ref().unwrap().get(0) < fit.coefficient("x")
        );
        fit
    });
}

#[test]
fn each_rows_own_error_is_corrected_with_and_without_blanks() {
    for blanks in [false, true] {
        assert_valid(100, 0.8, |seed| {
            let draw = Scenario { family: "binomial", ..STUDY }.draw(seed);
            let sd = blank_where(&map(&draw.y, |row, _| 0.2 + 0.2 * (row % 4) as f64), |row| {
                blanks && row % 7 == 0
            });
            let x = map(draw.x.column(0), |row, x| x + sd[row] * draw.x.column(2)[row]);
            let data = table(&[("x", &x), ("se", &sd), ("z", draw.x.column(1)), ("y", &draw.y)]);
            fit(&data, json!({ "penalty": "none", "error": { "sd": [["x", "se"]] } }))
        });
    }
}

#[test]
fn replicates_in_rows_give_the_fit_of_replicates_in_columns() {
    let draw = Scenario { rows: 300, ..STUDY }.draw(0);
    let [first, second] =
        [2, 3].map(|k| map(draw.x.column(0), |row, x| x + 0.6 * draw.x.column(k)[row]));
    let (z, id) = (draw.x.column(1), map(&draw.y, |row, _| row as f64));
    let wide = table(&[("x_1", &first), ("x_2", &second), ("z", z), ("y", &draw.y)]);
    let expected =
        fit(&wide, json!({ "penalty": "none", "error": { "replicate_suffixes": [["_1", "_2"]] } }));
    let long = |y: &[f64]| {
        table(&[
            ("mouse", &id.repeat(2)),
            ("x", &[&first[..], &second].concat()),
            ("z", &z.repeat(2)),
            ("y", y),
        ])
    };
    let settings = json!({ "penalty": "none", "error": { "replicates_by": "mouse" } });
    let found = fit(&long(&draw.y.repeat(2)), settings.clone());
    assert_eq!(
        (&found.coefficients, &found.inference),
        (&expected.coefficients, &expected.inference)
    );
    assert_eq!(found.model.columns().0, ["x", "z"]);
    assert!(
        refusal(&long(&[&draw.y[..], &first].concat()), settings)
            .contains("'y' varies within mouse '0'")
    );
}

#[test]
fn a_saved_model_predicts_the_mean_over_a_rows_blanks() {
    let fit = fit(&with_blanks("poisson", 0), json!({ "family": "poisson", "penalty": "none" }));
    let model = Model::from_json(&fit.model.to_json().unwrap()).unwrap();
    let new = table(&[("x", &[f64::NAN, 0.5]), ("z", &[1.0, 1.0])]);
    let found = Vec::from_iter(model.predict(&new, NewRows::Noisy).unwrap().into_iter().flatten());
    // x is standard normal and independent of z, so its factor averages exp(β²/2).
    let [intercept, x, z] = dense(&fit.coefficients, 2)[..] else { unreachable!() };
    assert_close(&found[..1], &[(intercept + z + 0.5 * x * x).exp()], 0.06);
    assert_close(&found[1..], &[(intercept + z + 0.5 * x).exp()], 1e-12);
}

/// Every later release must keep this passing.
#[test]
fn version_2_opens_whole() {
    let model = Model::from_json(include_str!("../data/model-v2.json")).unwrap();
    let sites = Column::Text(Labels::new([Some("WEST"), Some("east"), None].into_iter()));
    let new = table(&[("dose", &[1.0, f64::NAN, 1.0])]).with("site", sites).unwrap();
    let found = Vec::from_iter(model.predict(&new, NewRows::Exact).unwrap().into_iter().flatten());
    assert_close(&found, &[1.0 + 3.0, 1.0 + 2.0 * 0.5, 1.0 + 3.0 * 0.25], 1e-12);
}

#[test]
fn what_cannot_be_modelled_is_named() {
    let draw = SMALL.draw(0);
    let (x, other) = (draw.x.column(0), draw.x.column(1));
    let [even, odd] =
        [0, 1].map(|side| blank_where(if side == 0 { x } else { other }, |row| row % 2 != side));
    let binary = map(x, |_, x| f64::from(x > 0.0));
    let cases: [(&[f64], &[f64], Value, &str); 5] = [
        (&[f64::NAN; 120], other, json!({}), "'x' is blank in every row"),
        (
            &even,
            &odd,
            json!({ "auxiliary": ["a"] }),
            "'a' is auxiliary, but is never seen in the same row as 'x'",
        ),
        (
            &binary,
            other,
            json!({ "error": { "misclassified": [["x", [0.5, 0.5]]] } }),
            "sensitivity and its specificity must be above 1",
        ),
        (
            x,
            &[-0.1; 120],
            json!({ "error": { "sd": [["x", "a"]] } }),
            "'a' holds -0.1 in row 1, but must be a standard error",
        ),
        (&even, other, json!({ "missing": "model", "tune": "pivot" }), "--missing drop"),
    ];
    for (x, a, settings, expected) in cases {
        let message = refusal(&table(&[("x", x), ("a", a), ("y", &draw.y)]), settings);
        assert!(message.contains(expected), "{message}");
    }
    let mostly_blank = table(&[("x", &blank_where(x, |row| row >= 20)), ("y", &draw.y)]);
    assert_eq!(fit(&mostly_blank, json!({ "missing": "drop" })).rows_used, 20);
}
