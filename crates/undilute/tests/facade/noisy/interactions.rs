//! A noisy or partly blank predictor times an exact one.

use serde_json::{Value, json};
use undilute::mesim::{Family, Stream, Survival};
use undilute::{Fit, NewRows, Table};

use crate::imperfect_survival::{drawn_from, with};
use crate::support::{assert_close, average, fit, map, table};

const NAMES: [&str; 3] = ["x", "sex", "x:sex"];
const TRUTH: [f64; 3] = [0.4, -0.3, 0.5];

/// The exposure is read as `x_1` and `x_2`, each with an error variance of 0.5.
fn columns(rows: usize, family: &str, seed: u64) -> Vec<(&'static str, Vec<f64>)> {
    let rng = &mut Stream::new(61, seed);
    let sex = Vec::from_iter((0..rows).map(|row| (row % 2) as f64));
    let x = drawn_from(&sex, |sex| 0.3 * sex + rng.normal());
    let eta = map(&x, |row, x| TRUTH[0] * x + (TRUTH[1] + TRUTH[2] * x) * sex[row]);
    let [first, second] = [(); 2].map(|()| drawn_from(&x, |x| x + rng.normal() / 2_f64.sqrt()));
    let partly = drawn_from(&x, |x| if rng.uniform() < 0.3 { f64::NAN } else { x });
    let drawn = Survival::new(0.6).sample(&eta, rng).unwrap();
    let y = match family {
        "gaussian" => Family::Gaussian { sd: 1.0 }.sample(&eta, rng).unwrap(),
        "binomial" => Family::Binomial.sample(&eta, rng).unwrap(),
        "poisson" => Family::Poisson.sample(&eta, rng).unwrap(),
        _ => drawn.event,
    };
    let other = drawn_from(&x, |_| rng.normal());
    vec![
        ("x_1", first),
        ("x_2", second),
        ("partly", partly),
        ("sex", sex),
        ("other", other),
        ("t", drawn.exit),
        ("y", y),
    ]
}

/// With the named column as `x`.
fn named(columns: &[(&str, Vec<f64>)], exposure: &str) -> Table<'static> {
    let renamed = columns
        .iter()
        .map(|(name, values)| (if *name == exposure { "x" } else { name }, &values[..]));
    table(&Vec::from_iter(renamed))
}

fn settings(family: &str, terms: &str, more: Value) -> Value {
    let response = if family == "cox" { "Surv(t, y)" } else { "y" };
    with(json!({ "family": family, "formula": format!("{response} ~ {terms}") }), more)
}

fn stated() -> Value {
    json!({ "error": { "variance": { "named": [["x", 0.5]] } } })
}

fn replicated() -> Value {
    json!({ "error": { "replicates": [["x", ["x_1", "x_2"]]] } })
}

fn unpenalised(table: &Table, family: &str, terms: &str, more: Value) -> Fit {
    fit(table, settings(family, terms, with(json!({ "penalty": "none" }), more)))
}

fn error(fit: &Fit, name: &str) -> f64 {
    let column = fit.names.iter().position(|own| own == name).unwrap();
    fit.inference.as_ref().unwrap().standard_errors.get(column)
}

#[test]
fn a_corrected_interaction_with_sex_is_the_difference_of_a_fit_for_each() {
    for family in ["gaussian", "binomial", "poisson"] {
        let all = columns(1000, family, 0);
        let [women, men] = [0, 1].map(|sex| {
            let own = all.iter().map(|(name, values)| {
                (*name, values.iter().copied().skip(sex).step_by(2).collect())
            });
            unpenalised(&named(&Vec::from_iter(own), "x_1"), family, "x", stated())
        });
        let both = unpenalised(&named(&all, "x_1"), family, "x * sex", stated());
        let [slope, other] = [&women, &men].map(|fit| fit.coefficient("x"));
        assert_close(
            &[both.coefficient("x"), both.coefficient("x:sex")],
            &[slope, other - slope],
            1e-6,
        );
        let of_difference = error(&women, "x").hypot(error(&men, "x"));
        assert_close(
            &[error(&both, "x"), error(&both, "x:sex")],
            &[error(&women, "x"), of_difference],
            1e-6,
        );
    }
}

#[test]
fn every_family_and_kind_of_measurement_recovers_the_interaction() {
    for family in ["gaussian", "binomial", "cox"] {
        let all = columns(4000, family, 1);
        for (exposure, more) in [("x_1", stated()), ("", replicated()), ("partly", json!({}))] {
            let fit = unpenalised(&named(&all, exposure), family, "x * sex", more);
            for (name, truth) in NAMES.into_iter().zip(TRUTH) {
                let (found, error) = (fit.coefficient(name), error(&fit, name));
                assert!(
                    (found - truth).abs() < 3.0 * error && error < 0.13,
                    "{family} {exposure} {name}: {found} ± {error}"
                );
            }
        }
    }
}

#[test]
fn the_coding_of_the_interaction_changes_nothing() {
    let mut all = columns(600, "binomial", 2);
    let female = map(&all[3].1, |_, sex| 1.0 - sex);
    all.push(("female", female));
    for family in ["binomial", "cox"] {
        let table = named(&all, "");
        let usual = unpenalised(&table, family, "x * sex", replicated());
        let apart = unpenalised(&table, family, "sex + x:female + x:sex", replicated());
        let [first, second] = ["x:female", "x:sex"].map(|name| {
            let reversed = Vec::from_iter(name.rsplit(':')).join(":");
            apart.names.iter().find(|own| **own == name || **own == reversed).unwrap().as_str()
        });
        let slopes = [usual.coefficient("x"), usual.coefficient("x") + usual.coefficient("x:sex")];
        assert_close(&[apart.coefficient(first), apart.coefficient(second)], &slopes, 1e-3);
        assert_close(&[error(&apart, first)], &[error(&usual, "x")], 1e-3);
    }
}

#[test]
fn intervals_cover_when_few_replicates_estimate_the_error() {
    let [coverage] = average(400, |seed| {
        let mut all = columns(1000, "gaussian", seed);
        all[1].1[200..].fill(f64::NAN);
        let fit = unpenalised(&named(&all, ""), "gaussian", "x * sex", replicated());
        let covers =
            |k: usize| (fit.coefficient(NAMES[k]) - TRUTH[k]).abs() < 1.96 * error(&fit, NAMES[k]);
        [f64::from(covers(0)).midpoint(f64::from(covers(2)))]
    });
    assert!((0.93..=0.97).contains(&coverage), "{coverage}");
}

#[test]
fn selection_finds_the_interaction_and_a_blank_is_predicted_by_the_slope_of_its_sex() {
    let all = columns(2000, "gaussian", 3);
    for (exposure, more) in [
        ("x_1", with(stated(), json!({ "tune": "ebic" }))),
        ("x_1", stated()),
        ("partly", json!({ "tune": "ebic" })),
        ("partly", json!({ "tune": "posterior" })),
    ] {
        let table_of_all = named(&all, exposure);
        let known = if exposure == "partly" { json!({}) } else { stated() };
        let whole = unpenalised(&table_of_all, "gaussian", "x * sex", known);
        let fit = fit(&table_of_all, settings("gaussian", "(x + other) * sex", more));
        let [found, expected] = [&fit, &whole].map(|fit| NAMES.map(|name| fit.coefficient(name)));
        assert_close(&found, &expected, 0.06);
        assert_eq!(fit.coefficient("other:sex"), 0.0);
        if exposure == "partly" {
            let new = table(&[
                ("x", &[f64::NAN, f64::NAN, 0.0, 0.3]),
                ("sex", &[0.0, 1.0, 0.0, 1.0]),
                ("other", &[0.0; 4]),
            ]);
            let found = fit.model.predict(&new, NewRows::Exact).unwrap();
            let found = Vec::from_iter(found.into_iter().flatten());
            assert_close(&found[..2], &found[2..], 0.07);
        }
    }
}
