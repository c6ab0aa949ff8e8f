//! What columns mean: codes, identifiers, spellings and events.

use serde_json::json;
use undilute::{Coding, Column, DemingErrors, Error, NewRows, Note, ScreenOptions, Table};

use crate::support::{SMALL, Scenario, assert_close, fit, notes, options, refusal, text};

/// A column with each value repeated as often as it says, spread over the rows.
fn counted(counts: &[(f64, usize)]) -> Vec<f64> {
    let sorted = Vec::from_iter(counts.iter().flat_map(|&(value, count)| vec![value; count]));
    (0..sorted.len()).map(|row| sorted[row * 1009 % sorted.len()]).collect()
}

fn beside_noise(name: &str, column: impl Into<Column<'static>>) -> Table<'static> {
    let column = column.into();
    Scenario { rows: column.rows(), columns: 3, ..SMALL }
        .draw(0)
        .table()
        .with(name, column)
        .unwrap()
}

/// The code for which a predictor is refused.
fn code(counts: &[(f64, usize)]) -> Option<f64> {
    match undilute::fit(
        &beside_noise("x", counted(counts)),
        "y",
        &options(json!({ "lambda": [1] })),
    ) {
        Err(Error::MissingCode { value, .. }) => Some(value),
        other => other
            .map(|fit| assert!(!notes(&fit).contains("--na"), "{counts:?}"))
            .map(|()| None)
            .unwrap(),
    }
}

#[test]
fn repeated_codes_are_refused_whether_large_small_or_negative() {
    let scale = [(1.0, 20), (2.0, 30), (3.0, 30), (4.0, 30), (5.0, 20)];
    for (real, value) in [
        (&[(31.0, 1), (58.0, 1)][..], -9999.0),
        (&[(0.0, 1), (300.0, 1), (1320.0, 1)], 7777.0),
        (&[(1.5, 1), (2.5, 1), (4.0, 1)], -32768.0),
        (&[(0.0, 40), (1.0, 30)], 9.0),
        (&[(1.0, 40), (2.0, 30), (9.0, 1)], 7.0),
        (&scale, 9.0),
        (&scale, -1.0),
        (&[(0.0, 30), (1.0, 20), (6.0, 5)], -8.0),
        (&[(0.0, 30), (500.0, 20), (85000.0, 5)], -1.0),
        (&[(0.0, 50), (1.0, 9), (15.0, 9), (29.0, 2), (30.0, 20)], 77.0),
    ] {
        assert_eq!(code(&[real, &[(value, 4)]].concat()), Some(value), "{real:?}");
    }
}

#[test]
fn ordinary_columns_raise_no_alarm() {
    for counts in [
        &[(0.0, 4), (99.0, 2)][..],
        &[(0.0, 3), (1.0, 2), (2.0, 1), (3.0, 1), (250.0, 2)],
        &[(70.0, 1), (75.0, 1), (77.0, 1), (88.0, 1), (99.0, 2)],
        &[(-9.0, 2), (-4.0, 1), (0.0, 1), (3.0, 1)],
        &[(-1.0, 20), (0.0, 30), (1.0, 20)],
        &[(-3.0, 9), (-1.0, 9), (1.0, 9), (3.0, 9)],
        &[(4.0, 11), (6.0, 7), (8.0, 14)],
        &[(0.0, 20), (1.0, 20), (2.0, 20), (8.0, 20)],
        &[(0.0, 60), (1.0, 25), (2.0, 9), (3.0, 4), (4.0, 2), (8.0, 2)],
    ] {
        assert_eq!(code(counts), None, "{counts:?}");
    }
}

#[test]
fn a_code_is_found_in_every_role_and_settled_by_a_declaration() {
    let table = beside_noise("z", counted(&[(0.0, 50), (1.0, 44), (9.0, 6)]));
    let settings = options(json!({ "drop_incomplete": true, "penalty": "none" }));
    let errors = [
        undilute::fit(&table, "z", &settings).err(),
        undilute::screen(&table, "y", &ScreenOptions::default()).err(),
        undilute::deming(&table, "z", "y", &DemingErrors::default()).err(),
    ];
    assert!(errors.iter().all(|error| matches!(error, Some(Error::MissingCode { count: 6, .. }))));

    let declared = |coding| settings.fit(&table.clone().coded(coding).unwrap(), "z").unwrap();
    let codes = || vec!["Z=9".parse().unwrap()];
    let blank = declared(Coding { na: codes(), ..Coding::default() });
    assert_eq!((blank.rows_used, blank.model.event()), (94, Some("1")));
    assert_eq!(declared(Coding { not_na: codes(), ..Coding::default() }).rows_used, 100);

    let lone = beside_noise("age", counted(&[(31.0, 5), (58.0, 5), (-9999.0, 1)]));
    assert!(matches!(settings.fit(&lone, "y").unwrap().notes[..], [Note::PossibleCode { .. }]));
}

#[test]
fn identifiers_are_set_aside_unless_they_are_asked_for() {
    let run =
        |start: f64, step: f64| Vec::from_iter((0..40).map(|row| start + step * f64::from(row)));
    let names = Vec::from_iter((0..40).map(|row| format!("p{row}")));
    let is_fitted = |name: &str, column: Column<'static>, settings| {
        let fit = fit(&beside_noise(name, column), settings);
        let fitted = fit.names.iter().any(|own| own.starts_with(name));
        assert_eq!(notes(&fit).contains(&format!("set aside '{name}'")), !fitted);
        fitted
    };
    for (name, column, kept) in [
        ("no", run(1.0, 1.0).into(), false),
        ("Unnamed: 0", run(0.0, 3.0).into(), false),
        ("patientID", run(9000.0, -7.0).into(), false),
        ("name", text(names.iter().map(String::as_str)), false),
        ("patient_no", run(500.0, 13.0).into(), false),
        ("week", run(1.0, 1.0).into(), true),
        ("vintage", run(1971.0, 1.0).into(), true),
        ("lipid", run(100.0, 3.0).into(), true),
    ] {
        assert_eq!(is_fitted(name, column, json!({})), kept, "{name}");
    }
    assert!(is_fitted("no", run(1.0, 1.0).into(), json!({ "unpenalized": ["no"] })));
}

#[test]
fn spellings_of_a_label_are_one_but_genotypes_are_not() {
    let column = |labels: &[&'static str]| text(labels.iter().copied().cycle().take(60));
    let indicators = |table: &Table| fit(table, json!({ "penalty": "none" })).names.split_off(3);
    let messy = beside_noise(
        "s",
        column(&["Male", "Male", "male", "MALE ", "café", "cafe\u{301}", "café", "Ma\u{a0}le"]),
    );
    assert_eq!(indicators(&messy), ["s=café"]);
    let exact =
        messy.clone().coded(Coding { text: vec!["s".into()], ..Coding::default() }).unwrap();
    assert_eq!(indicators(&exact).len(), 5);
    assert_eq!(indicators(&beside_noise("g", column(&["AA", "Aa", "aa"]))), ["g=Aa", "g=aa"]);

    let fit = fit(&messy, json!({ "penalty": "none", "predictors": { "only": ["s"] } }));
    assert!(matches!(fit.notes[..], [Note::LabelsMerged { others: 3, .. }]));
    let new = Table::new([("s", text(["Male", "mALE"].into_iter()))]).unwrap();
    let predictions = fit.model.predict(&new, NewRows::Noisy).unwrap();
    assert_eq!(predictions[0], predictions[1]);
}

#[test]
fn a_subject_is_one_however_it_is_spelt() {
    let mut names = Vec::from_iter((0..60).map(|row| format!("Site {}", row / 4)));
    names[1] = "site\u{a0}0".into();
    let fit =
        fit(&beside_noise("id", text(names.iter().map(String::as_str))), json!({ "group": "id" }));
    assert_eq!(fit.random.unwrap().subjects.len(), 15);
}

#[test]
fn the_event_is_the_label_that_people_would_expect() {
    let draw = Scenario { family: "binomial", ..SMALL }.draw(0);
    let with = |labels: [&'static str; 2]| {
        let y = text(draw.y.iter().map(|&y| labels[y as usize]));
        Table::new([("x", draw.w.column(0).to_vec().into()), ("y", y)]).unwrap()
    };
    let expected = fit(&with(["0", "1"]), json!({ "penalty": "none" })).coefficient("x");
    for labels in [
        ["control", "case"],
        ["Controls", "Cases"],
        ["survived", "died"],
        ["normal", "abnormal"],
        ["no disease", "disease"],
        ["non-smoker", "Smoker"],
        ["unemployed", "employed"],
        ["-", "+"],
        ["healthy", "AD"],
        ["FALSE", "TRUE"],
        ["9", "10"],
        ["a", "b"],
    ] {
        let fit = fit(&with(labels), json!({ "penalty": "none" }));
        assert_close(&[fit.coefficient("x")], &[expected], 1e-12);
        assert_eq!((fit.classes.unwrap().others, fit.notes), (vec![labels[0].to_owned()], vec![]));
    }
    assert!(notes(&fit(&with(["1", "2"]), json!({}))).contains("--event 1"));
    assert!(
        notes(&fit(&with(["control", "case"]), json!({ "event": "control" })))
            .contains("less chance of 'case'")
    );
}

#[test]
fn a_doubtful_default_gets_a_note_that_names_its_option() {
    let counts = Scenario { family: "poisson", ..SMALL }.draw(0).table();
    assert!(notes(&fit(&counts, json!({}))).contains("--family poisson"));
    assert_eq!(fit(&counts, json!({ "family": "gaussian" })).notes, []);

    let about = |counts: &[(f64, usize)]| {
        notes(&options(json!({})).fit(&beside_noise("z", counted(counts)), "z").unwrap())
    };
    assert!(about(&[(0.0, 20), (1.0, 20), (2.0, 20)]).contains("--event"));
    assert_eq!(about(&[(118.0, 20), (120.0, 20), (160.0, 20)]), "");

    let aged = beside_noise("age", counted(&[(30.5, 20), (41.0, 20), (67.0, 20)]));
    let error = |free: &[&str]| json!({ "penalty": "none", "error": { "reliability": { "all": 0.9 }, "error_free": free } });
    assert!(
        notes(&fit(&aged, error(&[]))).contains("'age'; name any that are exact in --error-free")
    );
    assert_eq!(fit(&aged, error(&["age"])).notes, []);
    assert!(
        refusal(&aged, json!({ "error": { "reliability": { "named": [["y", 0.8]] } } }))
            .contains("is the response")
    );
}

#[test]
fn a_row_that_dominates_a_column_is_named() {
    let mut bmi = Vec::from_iter(SMALL.draw(1).w.column(0).iter().map(|z| 27.0 + 4.0 * z));
    assert_eq!(fit(&beside_noise("bmi", bmi.clone()), json!({})).notes, []);
    bmi[5] = 271.0;
    assert!(
        notes(&fit(&beside_noise("bmi", bmi), json!({})))
            .contains("row 6 dominates column 'bmi': its 271")
    );
}
