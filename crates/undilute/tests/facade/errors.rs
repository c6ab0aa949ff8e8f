//! Bad input is refused with its cause.

use std::ops::ControlFlow;

use serde_json::json;
use undilute::{Error, Monitor, Options, Table};

use crate::support::{SMALL, fit, notes, options, refusal, table, text};

const A: (&str, &[f64]) = ("age", &[1.0, 2.0, 4.0, 3.0, 7.0, 5.0]);
const B: (&str, &[f64]) = ("bmi", &[2.0, 1.0, 3.0, 0.0, 4.0, 9.0]);
const Y: (&str, &[f64]) = ("y", &[0.0, 1.0, 0.0, 1.0, 1.0, 0.0]);

#[test]
fn bad_values_are_located() {
    let with = |name: &str, row: usize, value: f64| {
        let changed = |(own, values): (&'static str, &[f64])| {
            let mut values = values.to_vec();
            values[row] = if own == name { value } else { values[row] };
            (own, values.into())
        };
        Table::new([A, B, Y].map(changed)).unwrap()
    };
    for (table, settings, expected) in [
        (with("bmi", 2, f64::NAN), json!({ "tune": "pivot" }), "'bmi' holds NaN in row 3"),
        (
            with("age", 5, f64::INFINITY),
            json!({ "drop_incomplete": true }),
            "'age' holds inf in row 6",
        ),
        (with("y", 0, f64::NAN), json!({}), "'y' holds NaN in row 1"),
        (
            with("y", 1, -2.0),
            json!({ "family": "poisson" }),
            "holds -2 in row 2, but must be zero or more",
        ),
        (with("y", 1, 2.0), json!({ "family": "binomial" }), "has 3 values"),
        (with("age", 3, -1.0), json!({ "weights": "age" }), "'age' holds -1 in row 4"),
        (
            table(&[A, B, Y]),
            json!({ "predictors": { "log": ["bmi"] } }),
            "'bmi' holds 0 in row 4, but must be positive",
        ),
        (table(&[A, ("y", &[1.0; 6])]), json!({ "family": "binomial" }), "only one class"),
        (
            table(&[A]).with("y", text(["no"; 6].into_iter())).unwrap(),
            json!({}),
            "only one class, 'no'",
        ),
    ] {
        let message = refusal(&table, settings);
        assert!(message.contains(expected), "{message}");
    }
    let short = table(&[A]).with("y", vec![1.0]).unwrap_err();
    assert_eq!(short.to_string(), "column 'y' has 1 rows, but the others have 6");
}

#[test]
fn bad_settings_are_named() {
    let covariance =
        |rows| json!({ "error": { "covariance": { "names": ["age", "bmi"], "rows": rows } } });
    for (settings, expected) in [
        (
            json!({ "error": { "variance": { "all": -0.5 } } }),
            "error variance must be zero or more, not -0.5",
        ),
        (
            json!({ "error": { "variance": { "named": [["age", 4]] } } }),
            "stated for 'age', 4, is not below",
        ),
        (
            json!({ "error": { "reliability": { "all": 1.5 } } }),
            "reliability must be above 0 and at most 1",
        ),
        (covariance(json!([[1, 0.5], [0.1, 1]])), "'age' and 'bmi' is not symmetric"),
        (covariance(json!([[1, 2], [2, 1]])), "not positive semidefinite"),
        (covariance(json!([[1, -1]])), "'bmi' holds -1"),
        (covariance(json!([[1, 0], [0, 1], [0, 0]])), "3 by 2"),
        (
            json!({ "error": { "replicate_suffixes": [["_1", "_2"]] } }),
            "no two columns differ only by",
        ),
        (json!({ "unpenalized": ["aeg"] }), "no column named 'aeg'"),
        (json!({ "predictors": { "only": ["bmii"] } }), "did you mean 'bmi'?"),
        (json!({ "folds": 7 }), "needs at least 7 rows"),
        (json!({ "alpha": 0.5 }), "alpha needs the elastic-net penalty"),
        (json!({ "group": "age", "weights": "bmi" }), "group cannot be combined with weights"),
        (json!({ "solver": "lars" }), "LARS solver cannot be combined with the binomial"),
    ] {
        let message = refusal(&table(&[A, B, Y]), settings);
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn incomplete_rows_are_counted_and_too_many_are_blamed() {
    let settings = json!({ "drop_incomplete": true, "lambda": [0.1] });
    let few = table(&[A, ("bmi", &[2.0, f64::NAN, 3.0, 0.0, 4.0, 9.0]), Y]);
    let fit = undilute::fit(&few, "y", &options(settings.clone())).unwrap();
    assert_eq!((fit.rows_used, fit.dropped.columns), (5, vec![("bmi".to_owned(), 1)]));
    let most = table(&[A, ("bmi", &[2.0, f64::NAN, f64::NAN, f64::NAN, f64::NAN, 9.0]), Y]);
    assert!(
        refusal(&most, settings)
            .contains("only 2 of 6 rows are complete; most blanks are in 'bmi'")
    );
}

#[test]
fn the_monitor_can_cancel() {
    let monitor = Monitor::new(|progress| {
        if progress.done < 150 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    let result =
        undilute::fit(&SMALL.draw(0).table(), "y", &Options { monitor, ..Options::default() });
    assert_eq!(result.unwrap_err(), Error::Cancelled);
}

#[test]
fn a_formula_or_a_second_role_is_told_from_a_misspelling() {
    let data = SMALL.draw(0).table();
    assert!(refusal(&data, json!({ "predictors": { "only": ["0:1"] } })).contains("interaction"));
    assert!(refusal(&data, json!({ "group": "0,1" })).contains("only one column"));
    assert!(refusal(&data, json!({ "group": "y" })).contains("is the response"));
}

#[test]
fn text_that_is_no_use_as_categories_earns_a_note() {
    let names = Vec::from_iter((0..SMALL.rows).map(|row| format!("s{}", row / 3)));
    let data = SMALL.draw(0).table().with("id", text(names.iter().map(String::as_str))).unwrap();
    let data = data.with("site", text(names.iter().map(|_| "A"))).unwrap();
    let notes = notes(&fit(&data, json!({ "lambda": [0.1], "folds": 5 })));
    for expected in ["constant: 'site'", "'id' is text with 40 labels", "folds were not used"] {
        assert!(notes.contains(expected), "{notes}");
    }
}
