//! Encoding, prediction and the saved form.

use proptest::prelude::*;
use serde_json::json;
use undilute::{Model, NewRows, Table};

use crate::support::{assert_close, fit, seeded, table, text};

/// y is exactly 1 + 2·log(dose) + 3·[site is "west"] + exposure.
fn training() -> Table<'static> {
    let (dose, exposure) =
        ([1.0, 2.0, 5.0, 3.0, 8.0, 4.0, 6.0], [0.0, 0.5, 0.1, 0.7, 0.2, 0.9, 0.3]);
    let sites = ["east", "west", "north", "west", "east", "north", "west"];
    let y = (0..7)
        .map(|i| 1.0 + 2.0 * f64::ln(dose[i]) + 3.0 * f64::from(sites[i] == "west") + exposure[i]);
    let numbers = table(&[("dose", &dose), ("exposure", &exposure), ("y", &Vec::from_iter(y))]);
    numbers.with("site", text(sites.into_iter())).unwrap()
}

fn model() -> Model {
    fit(
        &training(),
        json!({ "penalty": "none", "offset": "exposure", "predictors": { "log": ["dose"] } }),
    )
    .model
}

#[test]
fn new_rows_are_matched_by_name_and_encoded_as_in_training() {
    let numbers =
        table(&[("exposure", &[1.0, 0.0]), ("other", &[0.0; 2]), ("Dose", &[1.0, f64::NAN])]);
    let with_sites = |sites: [&str; 2]| {
        model().predict(
            &numbers.clone().with("site", text(sites.into_iter())).unwrap(),
            NewRows::Noisy,
        )
    };
    let predictions = with_sites(["west", "east"]).unwrap();
    assert_close(&[predictions[0].unwrap()], &[5.0], 1e-9);
    assert_eq!(predictions[1], None);
    assert!(
        with_sites(["west", "south"])
            .unwrap_err()
            .to_string()
            .contains("'site' holds 'south' in row 2")
    );
    assert!(
        model()
            .predict(&numbers, NewRows::Noisy)
            .unwrap_err()
            .to_string()
            .contains("no column named 'site'")
    );
}

#[test]
fn a_saved_model_predicts_identically() {
    let reloaded = Model::from_json(&model().to_json().unwrap()).unwrap();
    assert_eq!(
        reloaded.predict(&training(), NewRows::Exact),
        model().predict(&training(), NewRows::Exact)
    );
}

/// Every later release must keep this passing.
#[test]
fn version_1_opens_whole() {
    let saved = include_str!("../data/model-v1.json");
    let model = Model::from_json(saved).unwrap();
    let new = table(&[
        ("a_1", &[1.0]),
        ("a_2", &[1.0]),
        ("day", &[2.0]),
        ("base", &[100.0]),
        ("id", &[7.0]),
    ]);
    let new = new.with("site", text(["west"].into_iter())).unwrap();
    let expected = |slope: f64, intercept: f64| {
        Some(intercept + slope * 2_f64.ln() + 2.0 + 3.0 + 100.0 + 0.5 + 0.5)
    };
    assert_close(
        &[model.predict(&new, NewRows::Exact).unwrap()[0].unwrap()],
        &[expected(2.0, 1.0).unwrap()],
        1e-12,
    );
    assert_close(
        &[model.predict(&new, NewRows::Noisy).unwrap()[0].unwrap()],
        &[expected(1.5, 1.25).unwrap()],
        1e-12,
    );
    let later = Model::from_json(&saved.replace("\"version\": 1", "\"version\": 99")).unwrap_err();
    assert!(later.to_string().contains("version 99"));
}

#[test]
fn the_event_is_the_later_label_in_any_case_unless_it_is_named() {
    let x = table(&[("x", &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])]);
    let with = |labels: [&str; 6]| x.clone().with("y", text(labels.into_iter())).unwrap();
    let mixed_case =
        fit(&with(["no", "Yes", "No", "no", "yes", "YES"]), json!({ "penalty": "none" }));
    assert_eq!(mixed_case.model.event(), Some("Yes"));
    let named = fit(
        &with(["well", "ill", "well", "well", "dead", "ill"]),
        json!({ "penalty": "none", "event": "well" }),
    );
    assert_close(&[named.coefficient("x")], &[-mixed_case.coefficient("x")], 1e-9);
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_damaged_model_is_refused_or_predicts_finite_values(
        edits in prop::collection::vec((any::<prop::sample::Index>(), "[0-9e\\-\\[\\]{}\":,a-z]{0,3}", 0..4_usize), 1..3),
    ) {
        let mut saved = include_str!("../data/model-v1.json").to_owned();
        for (place, text, length) in edits {
            let start = place.index(saved.len() - length);
            saved.replace_range(start..start + length, &text);
        }
        let new = table(&[("a_1", &[1.0]), ("day", &[2.0]), ("base", &[0.0]), ("id", &[7.0])]);
        let new = new.with("site", text(["west"].into_iter())).unwrap();
        if let Ok(predictions) = Model::from_json(&saved).and_then(|model| model.predict(&new, NewRows::Noisy)) {
            prop_assert!(predictions.into_iter().flatten().all(f64::is_finite));
        }
    }
}
