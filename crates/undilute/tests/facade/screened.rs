//! Screening, alone and before a fit.

use serde_json::json;
use undilute::mesim::{Missingness, Stream, Survival};
use undilute::{Column, ScreenOptions, Table, screen};

use crate::support::{SMALL, Scenario, assert_close, average, fit, numbered, refusal, table, text};

fn with_missing_responses(scenario: Scenario, seed: u64) -> Table<'static> {
    let draw = scenario.draw(seed);
    let y = Vec::from_iter(draw.y.iter().map(|y| y + 100.0));
    let missingness = Missingness { rate: 0.35, on_response: 1.0, on_covariates: Vec::new() };
    numbered(draw.x.columns(), &missingness.blank(&y, &draw.x, &mut Stream::new(4, seed)).unwrap())
}

const WIDE: Scenario =
    Scenario { rows: 200, columns: 1000, correlation: 0.5, effects: &[1.0; 4], ..SMALL };

#[test]
fn a_fit_screens_on_all_rows_and_describes_the_respondents() {
    let fit = fit(
        &with_missing_responses(WIDE, 0),
        json!({ "screen": 20, "unpenalized": ["900"], "tune": "cv-min" }),
    );
    assert!(["0", "1", "2", "3", "900"].iter().all(|name| fit.coefficient(name) != 0.0));
    assert!(fit.coefficients.terms.len() <= 21 && (110..150).contains(&fit.rows_used));
    assert!(
        crate::support::notes(&fit).contains("kept 21 of 1000")
            && crate::support::notes(&fit).contains("respondents")
    );
}

#[test]
fn screening_is_repeated_in_each_fold_so_noise_looks_like_noise() {
    let [ratio] = average(6, |seed| {
        let fit = fit(
            &with_missing_responses(Scenario { effects: &[], ..WIDE }, seed),
            json!({ "screen": 20 }),
        );
        [fit.path.last().unwrap().cv.unwrap().value / fit.path[0].cv.unwrap().value]
    });
    assert!(ratio > 1.1, "{ratio}");
}

#[test]
fn a_screened_set_gets_no_intervals() {
    assert_eq!(
        fit(&with_missing_responses(WIDE, 0), json!({ "screen": 5, "penalty": "none" })).inference,
        None
    );
}

#[test]
fn a_text_column_is_scored_as_classes() {
    let draw = SMALL.draw(0);
    let bands = text(draw.y.iter().map(|y| {
        if y.abs() < 0.5 {
            "b"
        } else if *y < 0.0 {
            "c"
        } else {
            "a"
        }
    }));
    let screened =
        screen(&draw.table().with("band", bands).unwrap(), "y", &ScreenOptions::default()).unwrap();
    assert_eq!(screened.names[screened.screening.ranking.order()[0]], "band");
}

#[test]
fn a_response_with_no_values_is_refused() {
    let blank = numbered(SMALL.draw(0).x.columns(), &[f64::NAN; SMALL.rows]);
    assert!(refusal(&blank, json!({ "screen": 3 })).contains("missing on every row"));
}

fn scores(table: &Table, response: &str, options: serde_json::Value) -> undilute::Result<Vec<f64>> {
    let screened = screen(table, response, &serde_json::from_value(options).unwrap())?;
    Ok(screened.screening.ranking.scores().to_vec())
}

#[test]
fn a_survival_response_is_screened_as_its_martingale_residuals() {
    let study = table(&[
        ("x", &[0.3, 1.2, -0.5, 2.0, 0.9, -1.4, 0.1]),
        ("start", &[0.0, 0.0, 1.5, 0.0, 0.0, 0.0, 0.0]),
        ("stop", &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, f64::NAN]),
        ("site", &[1.0, 1.0, 1.0, 1.0, 2.0, 2.0, 2.0]),
        ("status", &[2.0, 1.0, 2.0, 0.0, 2.0, 0.0, 2.0]),
        // The hazard rises by 1/3 at time 1 and by 1/2 at time 3; in the second site, by 1/2 at time 5.
        ("residual", &[2.0 / 3.0, -1.0 / 3.0, 0.5, -5.0 / 6.0, 0.5, -0.5, f64::NAN]),
    ]);
    let only_x = json!({ "only": ["x"] });
    let survival = json!({ "predictors": only_x, "time": "stop", "entry": "start", "strata": ["site"], "event": "2" });
    let expected = scores(&study, "residual", json!({ "predictors": only_x })).unwrap();
    assert_close(&scores(&study, "status", survival).unwrap(), &expected, 1e-12);

    let refusal = |options| scores(&study, "status", options).unwrap_err().to_string();
    assert!(refusal(json!({ "time": "stop" })).contains("has 3 values"));
    assert!(refusal(json!({ "event": "7" })).contains("never holds the event '7'"));
    assert!(refusal(json!({ "entry": "start" })).contains("a time"));
}

#[test]
fn a_cox_fit_screens_on_the_times_even_if_every_row_fails() {
    let draw = WIDE.draw(0);
    let eta = draw.x.columns().take(4).fold(vec![0.0; WIDE.rows], |sum, x| {
        sum.iter().zip(x).map(|(sum, x)| sum + 0.6 * x).collect()
    });
    for event_share in [0.5, 1.0] {
        let cohort = Survival::new(event_share).sample(&eta, &mut Stream::new(5, 0)).unwrap();
        let table = numbered(draw.x.columns(), &cohort.event).with("time", cohort.exit).unwrap();
        let fit = fit(&table, json!({ "time": "time", "screen": 10 }));
        assert!(["0", "1", "2", "3"].iter().all(|name| fit.coefficient(name) > 0.0));
    }
}

#[test]
fn sparse_columns_are_screened_and_fitted_as_dense_ones_are() {
    let draw = SMALL.draw(0);
    let large = |column: &[f64]| -> (Vec<u32>, Vec<f64>) {
        (0..).zip(column.iter().copied()).filter(|entry| entry.1.abs() > 1.2).unzip()
    };
    let entries = Vec::from_iter(draw.x.columns().map(large));
    let columns =
        || entries.iter().map(|(rows, values)| Column::Sparse { length: SMALL.rows, rows, values });
    let dense = columns().map(|column| column.numbers().unwrap().into_owned().into());
    let [sparse, dense] = [Table::numbered(columns()), Table::numbered(dense)]
        .map(|table| table.unwrap().with("y", draw.y.clone()).unwrap());
    assert_close(
        &scores(&sparse, "y", json!({})).unwrap(),
        &scores(&dense, "y", json!({})).unwrap(),
        1e-10,
    );
    let slopes = |table| {
        Vec::from_iter(
            fit(table, json!({ "screen": 3 })).coefficients.terms.iter().map(|term| term.1),
        )
    };
    assert_close(&slopes(&sparse), &slopes(&dense), 1e-4);
}

#[test]
fn bic_does_not_take_the_luckiest_of_many_columns_for_effects() {
    let noise = Scenario { rows: 100, effects: &[], ..WIDE }.draw(1);
    let fit = fit(&noise.table(), json!({ "screen": 20, "tune": "bic" }));
    assert!(fit.coefficients.terms.len() <= 1);
}
