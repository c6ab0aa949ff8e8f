//! Formulas, and terms that enter or leave whole.

use serde_json::{Value, json};
use undilute::mesim::{Covariates, ErrorVariance, Stream};
use undilute::{Coefficients, Fit, Model, NewRows, Options, Penalty, Table, Tune};

use crate::support::{
    assert_close, average, map, notes, options, read, stored, stored_table, table, text,
};

/// Some coefficients of a fit in R's order, which has the intercept first.
pub fn in_r_order(fit: &Fit, values: &Coefficients, case: &Value) -> Vec<f64> {
    let intercept = (case["names"][0] == "(Intercept)").then_some(values.intercept);
    intercept.into_iter().chain(fit.dense(values)).collect()
}

pub fn data() -> Table<'static> {
    stored_table(&stored("formulas")["data"])
}

#[track_caller]
fn fit(table: &Table, formula: &str, settings: Value) -> Fit {
    options(settings).fit_formula(table, formula).unwrap()
}

#[track_caller]
fn refusal(formula: &str, settings: Value) -> String {
    options(settings).fit_formula(&data(), formula).unwrap_err().to_string()
}

fn predictions(model: &Model, table: &Table) -> Vec<f64> {
    model.linear_predictor(table, NewRows::Exact).unwrap()
}

#[test]
fn formulas_match_glm_and_saved_models_match_model_matrix_on_new_rows() {
    let all = stored("formulas");
    let (data, new) = (stored_table(&all["data"]), stored_table(&all["new"]));
    for case in all["formulas"].as_array().unwrap() {
        println!("{}", case["options"]);
        let fit = options(case["options"].clone()).penalty(Penalty::None).fit(&data, "").unwrap();
        let inference = fit.inference.as_ref().unwrap();
        let mut names: Vec<String> = read(&case["names"]);
        let mut matrix: Vec<Vec<f64>> = read(&case["matrix"]);
        if names[0] == "(Intercept)" {
            (names, matrix) = (names.split_off(1), matrix.split_off(1));
        }
        let ours = Vec::from_iter((0..fit.names.len()).map(|column| fit.r_name(column)));
        assert_eq!(ours, Vec::from_iter(names.iter().map(|name| name.replace('`', ""))));

        let compare = |values: &Coefficients, key: &str| {
            assert_close(&in_r_order(&fit, values, case), &read::<Vec<f64>>(&case[key]), 1e-7);
        };
        compare(&fit.coefficients, "estimates");
        compare(&inference.standard_errors, "errors");
        // Overdispersed counts get wider intervals than glm's.
        if !notes(&fit).contains("quasi-Poisson") {
            compare(inference.p_values.as_ref().unwrap(), "p_values");
        }
        assert_close(&[inference.log_likelihood.unwrap()], &[read(&case["log_likelihood"])], 1e-9);

        let offset: Vec<f64> = read(&case["offset"]);
        for (column, values) in matrix.iter().enumerate() {
            let unit = fit.model_with(&Coefficients { intercept: 0.0, terms: vec![(column, 1.0)] });
            let reloaded = Model::from_json(&unit.to_json().unwrap()).unwrap();
            assert_close(
                &predictions(&reloaded, &new),
                &map(values, |row, x| x + offset[row]),
                1e-9,
            );
        }
    }
}

#[test]
fn joint_tests_match_r_and_skip_terms_within_an_interaction() {
    let (joint, none) = (&stored("formulas")["joint"], json!({ "penalty": "none" }));
    let tests = |formula| fit(&data(), formula, none.clone()).inference.unwrap().joint_tests;
    for (formula, family) in [("y ~ age + site", "gaussian"), ("ill ~ age + site", "binomial")] {
        let [test] = &tests(formula)[..] else { panic!("one factor has one test") };
        assert_eq!((test.term.as_str(), test.degrees_of_freedom), ("site", 3));
        assert_close(&[test.p_value], &[read(&joint[family])], 1e-8);
    }
    assert_eq!(Vec::from_iter(tests("y ~ site * x").into_iter().map(|own| own.term)), ["site:x"]);
}

#[test]
fn the_reference_level_changes_only_the_labels() {
    let data = data();
    for settings in [
        json!({ "penalty": "none" }),
        json!({ "tune": "cv-min" }),
        json!({ "penalty": "elastic-net", "tune": "cv-min" }),
        json!({ "penalty": "mcp", "lambda": [0.3] }),
        json!({ "penalty": "scad", "tune": "bic" }),
        json!({ "penalty": "adaptive", "tune": "cv-min" }),
        json!({ "penalty": "adaptive", "initial": ["ridge"], "tune": "bic" }),
        json!({ "tune": "ebic" }),
        json!({ "tune": "pivot" }),
        json!({ "error": { "reliability": { "named": [["age", 0.9]] } }, "tune": "bic" }),
    ] {
        println!("{settings}");
        let [first, second] = [["east", "f"], ["West", "m"]].map(|[site, sex]| {
            let options = options(settings.clone()).tolerance(1e-9);
            let options = options.reference([("site", site), ("sex", sex)]);
            options.fit_formula(&data, "y ~ age + log(dose) + site * x + sex * x").unwrap()
        });
        assert!(second.names.contains(&"site=east:x".to_owned()));
        assert_close(&predictions(&second.model, &data), &predictions(&first.model, &data), 1e-4);
    }
}

#[test]
fn terms_enter_whole_and_an_interaction_brings_its_main_effects() {
    let groups = json!([["lifestyle", ["body mass", "years"]]]);
    for penalty in ["lasso", "mcp", "scad", "elastic-net", "adaptive"] {
        let settings = json!({ "penalty": penalty, "tune": "none", "column_groups": groups });
        let fit =
            fit(&data(), "y ~ ns(age, 3) + x * sex + site * x + `body mass` + years", settings);
        assert_eq!(fit.groups.len(), 5);
        let mut sizes = Vec::new();
        for point in &fit.path {
            let is_in = |column: &usize| point.coefficients.get(*column) != 0.0;
            for group in fit.groups.iter().filter(|group| group.columns.iter().any(is_in)) {
                assert!(group.columns.iter().chain(&group.brings).all(is_in), "{penalty}");
            }
            sizes.push(point.coefficients.terms.len());
        }
        sizes.dedup();
        assert!(sizes.len() > 4, "{penalty}: {sizes:?}");
    }
}

#[test]
fn a_term_is_forced_by_its_label_or_its_column() {
    let chosen = |name: &str| {
        let settings = json!({ "unpenalized": [name], "lambda": [1e3] });
        let fit = fit(&data(), "y ~ ns(age, 2) + x * sex + dose", settings);
        Vec::from_iter(fit.named(&fit.coefficients).map(|term| term.0.to_owned()))
    };
    assert_eq!(chosen("age"), ["ns(age, 2)1", "ns(age, 2)2"]);
    assert_eq!(chosen("ns(age,2)"), chosen("age"));
    assert_eq!(chosen("sex:x"), ["x", "sex=m", "x:sex=m"]);
    assert_eq!(chosen("years"), ["years"]);
}

/// A true slope of 1 for women and 2 for men, read twice at a reliability of 0.67.
fn exposure_by_sex(seed: u64, blanks: bool) -> Table<'static> {
    let (rows, rng) = (1500, &mut Stream::new(19, seed));
    let drawn = Covariates::Ar1 { correlation: 0.0 }.sample(rows, 2, rng).unwrap();
    let [x, noise] = [0, 1].map(|j| drawn.column(j));
    let y = map(x, |row, x| (1 + row % 2) as f64 * x + noise[row]);
    let mut read = || {
        let readings = ErrorVariance::Scalar(0.5).add_to(&drawn, rng).unwrap();
        map(readings.column(0), |row, w| if blanks && row % 5 == 0 { f64::NAN } else { w })
    };
    let sex = text((0..rows).map(|row| ["f", "m"][row % 2]));
    table(&[("y", &y), ("x_1", &read()), ("x_2", &read())]).with("sex", sex).unwrap()
}

#[test]
fn a_noisy_predictor_times_an_exact_one_is_corrected() {
    for (settings, blanks) in [("none", false), ("none", true), ("lasso", false), ("lasso", true)] {
        let settings =
            json!({ "penalty": settings, "error": { "replicate_suffixes": [["_1", "_2"]] } });
        let found = average(6, |seed| {
            let fit = fit(&exposure_by_sex(seed, blanks), "y ~ x * sex", settings.clone());
            ["x", "x:sex=m"].map(|name| fit.coefficient(name))
        });
        // Ignoring the error gives 0.8.
        assert_close(&found, &[1.0, 1.0], 0.07);
    }
    let settings =
        json!({ "penalty": "none", "error": { "variance": { "named": [["x_1", 0.5]] } } });
    let nested = average(6, |seed| {
        let fit = fit(&exposure_by_sex(seed, false), "y ~ sex / x_1", settings.clone());
        ["sex=f:x_1", "sex=m:x_1"].map(|name| fit.coefficient(name))
    });
    assert_close(&nested, &[1.0, 2.0], 0.07);
}

#[test]
fn a_blank_in_an_interaction_is_predicted_with_the_rows_own_slope() {
    let data = data();
    let fit = fit(&data, "y ~ patchy * sex", json!({ "penalty": "none" }));
    assert_eq!((fit.rows_used, fit.blanks.len()), (160, 1));
    let new =
        |x: [f64; 4]| table(&[("patchy", &x)]).with("sex", text(["f", "m", "f", "m"].into_iter()));
    let found = predictions(&fit.model, &new([f64::NAN, f64::NAN, 0.0, 0.0]).unwrap());
    let slopes =
        [0.0, fit.coefficient("patchy:sex=m")].map(|more| fit.coefficient("patchy") + more);
    // The value that each blank must have been given is near the column's mean.
    for sex in 0..2 {
        assert!(((found[sex] - found[sex + 2]) / slopes[sex]).abs() < 0.5);
    }
}

#[test]
fn blanks_under_a_spline_cost_their_rows() {
    let settings = json!({ "penalty": "none", "missing": "auto", "drop_incomplete": true });
    let fit = fit(&data(), "y ~ ns(patchy, 2)", settings);
    assert!(fit.rows_used < 150 && notes(&fit).contains("patchy"));
    assert!(refusal("y ~ ns(patchy, 2)", json!({})).contains("'patchy' holds nothing in row"));
}

#[test]
fn what_cannot_be_fitted_is_named() {
    let noisy = json!({ "error": { "reliability": { "all": 0.8 } } });
    for (formula, settings, cause) in [
        ("y ~ ns(age, 3)", noisy.clone(), "'ns(age, 3)' cannot be corrected"),
        ("y ~ log(dose)", noisy.clone(), "'log(dose)' cannot be corrected"),
        ("y ~ x + I(x^2)", noisy.clone(), "'I(x^2)' cannot be corrected"),
        ("y ~ x * age", noisy, "'x:age' cannot be corrected"),
        ("y ~ agee", json!({}), "did you mean 'age'"),
        ("y ~ . - agee", json!({}), "did you mean 'age'"),
        ("y ~ Y + x", json!({}), "'y'"),
        ("y ~ log(x)", json!({}), "positive"),
        ("y ~ log(sex)", json!({}), "numeric"),
        ("y ~ ns(grade, 5)", json!({ "penalty": "none" }), "ns(grade, 5)"),
        ("y ~ sqrt(dose)", json!({}), "sqrt(dose)"),
        ("y ~ x + (1 | site)", json!({ "group": "sex" }), "group 'site'"),
        ("y ~ site", json!({ "reference": [["site", "up"]] }), "no level 'up'"),
        ("y ~ grade", json!({ "reference": [["grade", "2"]] }), "is a number"),
        ("y ~ x + age", json!({ "column_groups": [["a", ["x"]], ["b", ["x", "age"]]] }), "twice"),
    ] {
        let message = refusal(formula, settings);
        assert!(message.contains(cause), "{formula}: {message}");
    }
}

#[test]
fn ratios_take_the_steps_that_are_asked_for() {
    let settings = json!({ "penalty": "none", "per": { "sd": true, "named": [["age", 10]] } });
    let data = data();
    let fit = fit(&data, "y ~ age + x + sex + ill", settings);
    let x = data.columns()[2].numbers().unwrap();
    let mean = x.iter().sum::<f64>() / 160.0;
    let sd = (x.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / 160.0).sqrt();
    assert_eq!(Vec::from_iter(fit.steps.iter().map(|own| own.0)), [0, 1]);
    assert_close(&[fit.steps[0].1, fit.steps[1].1], &[10.0, sd], 1e-12);
}

#[test]
fn a_factor_of_many_labels_fits_its_means_from_sparse_columns() {
    let (rows, levels) = (20_000, 100);
    let labels = Vec::from_iter((0..rows).map(|row| format!("L{:03}", row % levels)));
    let y = Vec::from_iter((0..rows).map(|row| (row % levels) as f64 + (row / levels % 2) as f64));
    let data = table(&[("y", &y)]).with("g", text(labels.iter().map(String::as_str))).unwrap();
    let means = map(&y, |row, _| (row % levels) as f64 + 0.5);
    for options in [Options::new().penalty(Penalty::None), Options::new().tune(Tune::Ebic)] {
        assert_close(&predictions(&options.fit(&data, "y").unwrap().model, &data), &means, 1e-8);
    }
}
