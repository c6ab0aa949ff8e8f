//! Cox regression with exact covariates.

use serde_json::{Value, json};
use undilute::mesim::{Covariates, Stream, Survival};
use undilute::{Fit, Model, NewRows, Note, Table};

use crate::support::{assert_close, dense, fit, map, notes, numbered, refusal, table, text};

const PREDICTORS: [&str; 4] = ["age", "dose", "male", "noise"];

fn column(name: &str) -> Vec<f64> {
    let mut lines = include_str!("../../../survival/tests/data/cohort.csv").lines();
    let position = lines.next().unwrap().split(',').position(|own| own == name).unwrap();
    lines.map(|line| line.split(',').nth(position).unwrap().parse().unwrap()).collect()
}

fn stored(case: &str, quantity: &str) -> Vec<f64> {
    let mut lines = include_str!("../../../survival/tests/data/cox.csv").lines();
    let values = lines.find_map(|line| line.strip_prefix(&format!("{case},{quantity},"))).unwrap();
    values.split(',').map(|value| value.parse().unwrap()).collect()
}

/// The stored cohort's predictors and outcome, with some of its other columns.
fn cohort(others: &[&str]) -> Table<'static> {
    let names = PREDICTORS.iter().chain(&["exit"]).chain(others);
    Table::new(names.map(|&name| (name, column(name).into())))
        .unwrap()
        .with("y", column("event"))
        .unwrap()
}

fn with(mut options: Value, more: Value) -> Value {
    options.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    options
}

fn unpenalised(more: Value) -> Value {
    with(json!({"time": "exit", "penalty": "none"}), more)
}

fn standard_errors(fit: &Fit) -> Vec<f64> {
    dense(&fit.inference.as_ref().unwrap().standard_errors, 4)[1..].to_vec()
}

/// Columns 0 and 3 matter.
fn simulated(rows: usize, columns: usize) -> Table<'static> {
    let rng = &mut Stream::new(18, 0);
    let x = Covariates::Ar1 { correlation: 0.3 }.sample(rows, columns, rng).unwrap();
    let eta = map(x.column(0), |row, value| 0.9 * value - 0.7 * x.column(3)[row]);
    let cohort = Survival::new(0.6).sample(&eta, rng).unwrap();
    numbered(x.columns(), &cohort.event).with("exit", cohort.exit).unwrap()
}

#[test]
fn fits_and_risks_match_coxph() {
    let all = json!({"strata": ["site"], "entry": "entry", "weights": "weight", "offset": "shift"});
    let cases = [
        ("efron plain", &[][..], json!({}), "covariance"),
        ("breslow strata", &["site"], json!({"strata": ["site"], "ties": "breslow"}), "covariance"),
        (
            "efron counts entry",
            &["count", "entry"],
            json!({"frequency": "count", "entry": "entry"}),
            "covariance",
        ),
        ("efron strata entry weights offset", &["site", "entry", "weight", "shift"], all, "robust"),
    ];
    let names = PREDICTORS.into_iter().chain(["shift", "site", "entry"]);
    let typical = names.zip([65.0, 1.0, 1.0, 0.0, 0.0, 1.0, 0.0]);
    let typical = Table::new(typical.map(|(name, value)| (name, vec![value].into()))).unwrap();
    for (case, others, options, variance) in cases {
        let fit = fit(&cohort(others), unpenalised(options));
        let part = fit.survival.as_ref().unwrap();
        assert_close(
            &PREDICTORS.map(|name| fit.coefficient(name)),
            &stored(case, "coefficients"),
            1e-8,
        );
        let errors = Vec::from_iter(stored(case, variance).into_iter().step_by(5).map(f64::sqrt));
        assert_close(&standard_errors(&fit), &errors, 1e-8);
        assert_close(&[part.log_likelihood.unwrap()], &stored(case, "log_likelihood"), 1e-9);
        assert_close(&[part.concordance.unwrap()], &stored(case, "concordance"), 1e-9);

        let model = Model::from_json(&fit.model.to_json().unwrap()).unwrap();
        let risks =
            [4.0, 12.0].map(|at| model.risk(&typical, NewRows::Noisy, at).unwrap()[0].unwrap());
        assert_close(&risks.map(|risk| -(1.0 - risk).ln()), &stored(case, "hazard"), 1e-8);
    }
}

#[test]
fn design_based_errors_match_svycoxph() {
    let design = json!({"weights": "weight", "cluster": "unit", "design_strata": "region"});
    let options = with(unpenalised(design), json!({"strata": ["site"], "entry": "entry"}));
    let fit = fit(&cohort(&["site", "entry", "weight", "unit", "region"]), options);
    assert_close(
        &PREDICTORS.map(|name| fit.coefficient(name)),
        &stored("survey", "coefficients"),
        1e-8,
    );
    assert_close(&standard_errors(&fit), &stored("survey", "standard_errors"), 1e-8);
}

#[test]
fn paths_and_their_cross_validation_match_glmnet() {
    let folds = map(&column("exit"), |row, _| (row % 5) as f64);
    let options = json!({
        "time": "exit", "ties": "breslow", "lambda": stored("glmnet plain", "lambda"),
        "tolerance": 1e-9, "tune": "cv-min", "fold_column": "fold",
    });
    let fit = fit(&cohort(&[]).with("fold", folds).unwrap(), options);
    let path = fit.path.iter().flat_map(|point| dense(&point.coefficients, 4).split_off(1));
    assert_close(&Vec::from_iter(path), &stored("glmnet plain", "path"), 1e-7);
    let deviances = Vec::from_iter(fit.path.iter().map(|point| point.cv.unwrap().value));
    assert_close(&deviances, &stored("glmnet plain", "cv"), 1e-6);
}

#[test]
fn every_penalty_and_rule_finds_strong_effects() {
    let table = simulated(250, 30);
    let rules =
        ["cv-min", "cv-1se", "bic", "ebic", "pivot", "posterior"].map(|tune| json!({"tune": tune}));
    let penalties =
        ["elastic-net", "scad", "mcp", "adaptive"].map(|penalty| json!({"penalty": penalty}));
    for choice in rules.into_iter().chain(penalties) {
        let fit = fit(&table, with(json!({"time": "exit"}), choice.clone()));
        assert!(fit.coefficient("0") > 0.2 && fit.coefficient("3") < -0.1, "{choice}");
        assert!(fit.coefficients.terms.len() < 20 && fit.coefficients.intercept == 0.0, "{choice}");
        assert!(fit.survival.as_ref().unwrap().concordance > Some(0.7), "{choice}");
        assert_eq!(notes(&fit), "", "{choice}");
    }
    let wide = fit(&simulated(150, 600), json!({"time": "exit", "tune": "ebic"}));
    assert_eq!(Vec::from_iter(wide.coefficients.terms.iter().map(|term| term.0)), [0, 3]);
}

#[test]
fn a_monotone_likelihood_is_treated_as_separation() {
    let spared = map(&column("event"), |_, event| 1.0 - event);
    let table = cohort(&[]).with("spared", spared).unwrap();
    for options in [unpenalised(json!({})), json!({"time": "exit", "unpenalized": ["spared"]})] {
        let message = refusal(&table, options);
        assert!(message.contains("separation") && message.contains("by 'spared';"), "{message}");
    }
    let refit = fit(&table, json!({"time": "exit", "tune": "bic", "refit": true}));
    assert!(refit.notes.contains(&Note::Firth { columns: vec!["spared".into()] }));
    assert!((-10.0..-2.0).contains(&refit.coefficient("spared")));
}

#[test]
fn bad_follow_up_is_refused_with_its_cause() {
    let message = |entry: [f64; 4], exit: [f64; 4], y: [f64; 4]| {
        let table =
            table(&[("x", &[0.5, 2.0, 1.0, 3.0]), ("entry", &entry), ("exit", &exit), ("y", &y)]);
        refusal(&table, unpenalised(json!({"entry": "entry"})))
    };
    let (entry, exit, y) = ([0.0; 4], [1.0, 2.0, 3.0, 4.0], [1.0, 1.0, 0.0, 1.0]);
    let cases = [
        (message(entry, exit, [0.0; 4]), "'y' has no events"),
        (message(entry, [1.0, -2.0, 3.0, 4.0], y), "'exit' holds -2 in row 2"),
        (message([0.0, 0.0, 3.0, 0.0], exit, y), "'exit' holds 3 in row 3"),
        (message([0.0, 0.0, 3.0 - 1e-14, 0.0], exit, y), "'exit' holds 3 in row 3"),
        (message(entry, exit, [0.0, 1.0, 2.0, 1.0]), "'y' has 3 values"),
    ];
    for (message, cause) in cases {
        assert!(message.contains(cause), "{message}");
    }
    let table =
        cohort(&["site"]).with("climate", map(&column("site"), |_, site| site * site)).unwrap();
    let message = refusal(&table, unpenalised(json!({"strata": ["site"]})));
    assert!(message.contains("'climate' is the same in all the rows at risk"), "{message}");
}

#[test]
fn crossing_hazards_get_a_note() {
    let rng = &mut Stream::new(18, 1);
    let x = Vec::from_iter((0..600).map(|_| rng.normal()));
    let arm = |shape: f64, x: &[f64], rng: &mut Stream| {
        Survival { shape, ..Survival::new(0.9) }.sample(x, rng).unwrap()
    };
    let (early, late) = (arm(0.7, &x[..300], rng), arm(2.0, &x[300..], rng));
    let (exit, y) = ([early.exit, late.exit].concat(), [early.event, late.event].concat());
    let table = table(&[
        ("x", &x),
        ("arm", &map(&x, |row, _| f64::from(row < 300))),
        ("exit", &exit),
        ("y", &y),
    ]);
    let pooled = fit(&table, unpenalised(json!({})));
    assert_eq!(pooled.notes, [Note::NotProportional { columns: vec!["arm".into()] }]);
    assert_eq!(notes(&fit(&table, unpenalised(json!({"strata": ["arm"]})))), "");
}

#[test]
fn a_risk_follows_the_rows_stratum_and_entry() {
    let sites = column("site");
    let places = text(sites.iter().map(|&site| ["north", "south", "west"][site as usize]));
    let options = unpenalised(json!({"strata": ["place", "male"], "entry": "entry"}));
    let model = fit(&cohort(&["entry"]).with("place", places).unwrap(), options).model;
    let risk = |place: &str, entry: f64, at: f64| {
        let row = table(&[
            ("age", &[60.0]),
            ("dose", &[1.0]),
            ("noise", &[0.0]),
            ("male", &[1.0]),
            ("entry", &[entry]),
        ]);
        let row = row.with("place", text([place].into_iter())).unwrap();
        model
            .risk(&row, NewRows::Noisy, at)
            .map(|risks| risks[0])
            .map_err(|error| error.to_string())
    };
    let survival = |entry, at| 1.0 - risk("south", entry, at).unwrap().unwrap();
    assert_close(&[survival(0.0, 5.0) * survival(5.0, 9.0)], &[survival(0.0, 9.0)], 1e-12);
    assert!(survival(0.0, 9.0) < survival(5.0, 9.0));
    assert_ne!(risk("north", 0.0, 9.0), risk("south", 0.0, 9.0));
    assert_eq!(risk("south", f64::NAN, 9.0), Ok(None));
    assert!(risk("east", 0.0, 9.0).unwrap_err().contains("'east', '1' in row 1"));
    assert!(risk("south", 0.0, 99.0).unwrap_err().contains("of stratum 'south', '1' ends at"));
}

#[test]
fn each_kind_of_new_row_has_its_own_baseline() {
    let rng = &mut Stream::new(18, 2);
    let x = Vec::from_iter((0..4000).map(|_| rng.normal()));
    let w = Vec::from_iter(x.iter().map(|x| x + rng.normal()));
    let cohort = Survival::new(0.8).sample(&x, rng).unwrap();
    let data = table(&[
        ("x", &w),
        ("other", &map(&x, |row, _| (row as f64).sin())),
        ("exit", &cohort.exit),
        ("y", &cohort.event),
    ]);
    let model =
        fit(&data, json!({"time": "exit", "error": {"variance": {"named": [["x", 1.0]]}}})).model;
    let truth = x.iter().map(|x| 1.0 - (-1.5 * x.exp()).exp()).sum::<f64>() / 4000.0;
    let mean_risk = |values: &[f64], rows| {
        model.risk(&table(&[("x", values)]), rows, 1.5).unwrap().into_iter().flatten().sum::<f64>()
            / 4000.0
    };
    assert_close(
        &[mean_risk(&x, NewRows::Exact), mean_risk(&w, NewRows::Noisy)],
        &[truth; 2],
        0.02,
    );
}

#[test]
fn an_event_that_the_labels_do_not_suggest_must_be_named() {
    let events = column("event");
    let status = text(events.iter().map(|&event| if event == 1.0 { "failed" } else { "ongoing" }));
    let data =
        table(&[("age", &column("age")), ("exit", &column("exit"))]).with("y", status).unwrap();
    assert!(refusal(&data, unpenalised(json!({}))).contains("say with --event"));
    assert_eq!(
        fit(&data, unpenalised(json!({ "event": "failed" }))).classes.unwrap().event,
        "failed"
    );
}

#[test]
fn a_row_has_no_risk_before_it_enters() {
    let (data, entries) = (cohort(&["entry"]), column("entry"));
    let model = fit(&data, unpenalised(json!({ "entry": "entry" }))).model;
    let at = entries.iter().sum::<f64>() / entries.len() as f64;
    let risks = model.risk(&data, NewRows::Exact, at).unwrap();
    assert!(risks.iter().zip(entries).all(|(risk, entry)| risk.is_none() == (entry > at)));
    assert!(risks.contains(&None));
}
