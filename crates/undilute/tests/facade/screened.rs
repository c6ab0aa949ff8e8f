//! Screening, alone and before a fit.

use serde_json::json;
use undilute::mesim::{Missingness, Stream};
use undilute::{ScreenOptions, Table, screen};

use crate::support::{SMALL, Scenario, average, fit, numbered, refusal, text};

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
