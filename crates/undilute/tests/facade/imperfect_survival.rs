//! Cox regression with predictors that are noisy, blank, validated or misclassified.

use serde_json::{Value, json};
use undilute::mesim::{Stream, Survival};
use undilute::{Fit, Table};

use crate::support::{assert_close, dense, fit, map, notes, refusal, table};

/// An exposure `x` with a log hazard ratio of 1, an exact `z` with −0.5, and noise.
struct Cohort {
    x: Vec<f64>,
    z: Vec<f64>,
    /// The exposure, with an error variance of one half.
    reading: Vec<f64>,
    /// The exposure, blank in half the rows.
    partly: Vec<f64>,
    others: [Vec<f64>; 3],
    /// The time `t`, the event `y`, the `entry` and the `site`.
    follow_up: [Vec<f64>; 4],
}

/// The exposure's mean rises by `gap` from each of three sites to the next.
fn cohort(rows: usize, design: Survival, gap: f64) -> Cohort {
    let rng = &mut Stream::new(51, 0);
    let [own, z, error, others @ ..] =
        [(); 6].map(|()| Vec::from_iter((0..rows).map(|_| rng.normal())));
    let site = map(&own, |row, _| (row % 3) as f64);
    let x = map(&own, |row, own| own + 0.3 * z[row] + gap * site[row]);
    let drawn = design.sample(&map(&x, |row, x| x - 0.5 * z[row] - gap * site[row]), rng).unwrap();
    let reading = map(&x, |row, x| x + error[row] / 2_f64.sqrt());
    let partly = drawn_from(&x, |x| if rng.uniform() < 0.5 { f64::NAN } else { x });
    Cohort {
        x,
        z,
        reading,
        partly,
        others,
        follow_up: [drawn.exit, drawn.event, drawn.entry, site],
    }
}

impl Cohort {
    fn table(&self, columns: &[(&str, &[f64])]) -> Table<'static> {
        let [t, y, ..] = &self.follow_up;
        table(&[columns, &[("z", &self.z), ("t", t), ("y", y)]].concat())
    }
}

/// A random function of each value.
pub fn drawn_from(values: &[f64], draw: impl FnMut(f64) -> f64) -> Vec<f64> {
    values.iter().copied().map(draw).collect()
}

/// The settings, with more.
pub fn with(mut settings: Value, more: Value) -> Value {
    settings.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    settings
}

fn unpenalised(more: Value) -> Value {
    with(json!({ "time": "t", "penalty": "none" }), more)
}

fn noisy(variance: f64) -> Value {
    json!({ "error": { "variance": { "named": [["x", variance]] } } })
}

fn errors(fit: &Fit) -> Vec<f64> {
    dense(&fit.inference.as_ref().unwrap().standard_errors, 2)
}

#[track_caller]
fn assert_recovers(fit: &Fit, truth: &[f64]) {
    for (j, truth) in truth.iter().enumerate() {
        let (found, error) = (fit.coefficients.get(j), errors(fit)[j + 1]);
        assert!((found - truth).abs() < 2.5 * error && error < 0.1, "{j}: {found} ± {error}");
    }
}

#[test]
fn without_error_it_is_the_cox_fit_however_the_rows_were_drawn() {
    let mut design = Survival::new(0.6);
    design.distinct_times = Some(8);
    let data = cohort(400, design, 0.0);
    let [exit, _, _, site] = &data.follow_up;
    let entry = map(exit, |row, exit| if row % 4 == 0 { 0.4 * exit } else { 0.0 });
    let [weights, counts, family] =
        [5, 3, 40].map(|kinds| map(exit, |row, _| (1 + row % kinds) as f64));
    let roles =
        [("site", &site[..]), ("entry", &entry), ("w", &weights), ("f", &counts), ("id", &family)];
    let table = data.table(&[&[("x", &data.x[..]), ("o", &data.others[0])], &roles[..]].concat());
    for design in [
        json!({}),
        json!({ "ties": "breslow", "strata": ["site"], "entry": "entry" }),
        json!({ "weights": "w", "offset": "o" }),
        json!({ "frequency": "f" }),
        json!({ "weights": "w", "cluster": "id", "strata": ["site"], "entry": "entry" }),
    ] {
        let settings = unpenalised(with(json!({ "predictors": { "only": ["x", "z"] } }), design));
        let [exact, modelled] =
            [settings.clone(), with(settings, noisy(0.0))].map(|own| fit(&table, own));
        assert_close(&dense(&modelled.coefficients, 2), &dense(&exact.coefficients, 2), 1e-4);
        assert_close(&errors(&modelled), &errors(&exact), 1e-4);
    }
}

#[test]
fn every_kind_of_measurement_is_corrected() {
    let data = cohort(3000, Survival::new(0.6), 0.0);
    let corrected = fit(&data.table(&[("x", &data.reading)]), unpenalised(noisy(0.5)));
    assert_recovers(&corrected, &[1.0, -0.5]);
    assert!(corrected.correction.unwrap().naive.unwrap().get(0) < 0.65);
    assert_recovers(
        &fit(&data.table(&[("x", &data.partly)]), unpenalised(json!({}))),
        &[1.0, -0.5],
    );

    let second = map(&data.partly, |row, x| x + data.others[0][row] / 2_f64.sqrt());
    let twice = data.table(&[("x_1", &data.reading), ("x_2", &second)]);
    let settings = json!({ "error": { "replicate_suffixes": [["_1", "_2"]] } });
    assert_recovers(&fit(&twice, unpenalised(settings)), &[1.0, -0.5]);

    let instrument = map(&data.reading, |_, reading| 3.0 + 0.5 * reading);
    let validated = || unpenalised(json!({ "auxiliary": ["q"] }));
    assert_recovers(
        &fit(&data.table(&[("x", &data.partly), ("q", &instrument)]), validated()),
        &[1.0, -0.5],
    );
    let mut external = data;
    for values in &mut external.follow_up[..2] {
        *values =
            map(values, |row, own| if external.partly[row].is_nan() { own } else { f64::NAN });
    }
    let fit = fit(&external.table(&[("x", &external.partly), ("q", &instrument)]), validated());
    assert!(fit.external_rows > 1000);
    assert_recovers(&fit, &[1.0, -0.5]);
}

#[test]
fn a_misclassified_exposure_is_corrected() {
    let rng = &mut Stream::new(52, 0);
    let status = Vec::from_iter((0..4000).map(|_| f64::from(rng.uniform() < 0.4)));
    let drawn = Survival::new(0.5).sample(&status, rng).unwrap();
    let reported =
        drawn_from(&status, |x| if rng.uniform() < 0.1 + 0.05 * x { 1.0 - x } else { x });
    let table = table(&[("x", &reported), ("t", &drawn.exit), ("y", &drawn.event)]);
    let fit =
        fit(&table, unpenalised(json!({ "error": { "misclassified": [["x", [0.85, 0.9]]] } })));
    assert_recovers(&fit, &[1.0]);
    assert!(fit.correction.unwrap().naive.unwrap().get(0) < 0.8);
}

#[test]
fn the_exposure_is_judged_within_its_stratum_and_among_those_who_entered_as_late() {
    let data = cohort(6000, Survival::new(0.6), 1.5);
    let [exit, event, _, site] = &data.follow_up;
    // Half the rows are seen only if they outlive an entry that is unrelated to them.
    let entry = map(exit, |row, _| if row % 2 == 0 { 0.0 } else { 0.8 * exit[(row + 1) % 6000] });
    let seen =
        |all: &[f64]| Vec::from_iter((0..6000).filter(|&i| exit[i] > entry[i]).map(|i| all[i]));
    let columns = [&data.reading, &data.z, exit, event, &entry, site].map(|all| seen(all));
    let names = ["x", "z", "t", "y", "entry", "site"];
    let table = table(&Vec::from_iter(names.into_iter().zip(columns.iter().map(Vec::as_slice))));
    let settings = unpenalised(with(noisy(0.5), json!({ "entry": "entry", "strata": ["site"] })));
    assert_recovers(&fit(&table, settings), &[1.0, -0.5]);
}

#[test]
fn every_way_of_choosing_finds_the_effects() {
    let data = cohort(500, Survival::new(0.6), 0.0);
    let blanked = map(&data.reading, |row, x| if row % 7 == 0 { f64::NAN } else { x });
    let [a, b, c] = &data.others;
    let table = data.table(&[("x", &blanked), ("a", a), ("b", b), ("c", c)]);
    let whole =
        fit(&table, unpenalised(with(noisy(0.5), json!({ "predictors": { "only": ["x", "z"] } }))));
    for (method, tolerance) in [
        (json!({}), 0.15),
        (json!({ "tune": "ebic" }), 0.03),
        (json!({ "tune": "cv-min", "folds": 3 }), 0.25),
        (json!({ "penalty": "mcp", "tune": "bic", "refit": false }), 0.1),
    ] {
        let fit = fit(&table, with(with(json!({ "time": "t" }), noisy(0.5)), method));
        let [found, expected] =
            [&fit, &whole].map(|fit| ["x", "z"].map(|name| fit.coefficient(name)));
        assert_close(&found, &expected, tolerance);
        assert!(["a", "b", "c"].iter().all(|name| fit.coefficient(name).abs() < 0.12));
        assert!(fit.stopped.is_none() && fit.survival.is_some());
    }
}

#[test]
fn cross_validation_without_error_is_that_of_the_partial_likelihood() {
    let data = cohort(200, Survival::new(0.5), 0.0);
    let table = data.table(&[("x", &data.x), ("a", &data.others[0])]);
    let settings =
        json!({ "time": "t", "tune": "cv-min", "folds": 4, "lambda": [0.2, 0.05, 0.01] });
    let [exact, modelled] = [settings.clone(), with(settings, noisy(0.0))].map(|own| {
        Vec::from_iter(fit(&table, own).path.iter().map(|point| point.cv.unwrap().value))
    });
    assert_close(&modelled, &exact, 1e-4);
}

#[test]
fn small_strata_and_a_monotone_likelihood_are_named() {
    let data = cohort(1000, Survival::new(0.6), 0.0);
    let pairs = map(&data.x, |row, _| (row / 2) as f64);
    let table = data.table(&[("x", &data.partly), ("pair", &pairs)]);
    let message = refusal(&table, unpenalised(json!({ "strata": ["pair"] })));
    assert!(message.contains("'pair' makes strata of about 2 rows"), "{message}");
    assert!(
        fit(&table, unpenalised(json!({ "strata": ["pair"], "missing": "drop" })))
            .inference
            .is_some()
    );

    let sites = data.table(&[("x", &data.reading), ("site", &map(&pairs, |_, pair| pair % 16.0))]);
    let by_site = fit(&sites, unpenalised(with(noisy(0.5), json!({ "strata": ["site"] }))));
    assert!(notes(&by_site).contains("too weak"), "{:?}", by_site.notes);

    let cured = map(&data.follow_up[1], |row, y| f64::from(y == 0.0 && row % 3 == 0));
    let message =
        refusal(&data.table(&[("x", &data.partly), ("cured", &cured)]), unpenalised(json!({})));
    assert!(message.contains("'cured'") && message.contains("separat"), "{message}");
}

#[test]
fn a_predictor_that_only_the_cases_have_is_refused() {
    let cohort = cohort(400, Survival::new(0.5), 0.0);
    let stage = map(&cohort.x, |row, x| if cohort.follow_up[1][row] == 1.0 { x } else { f64::NAN });
    let data = cohort.table(&[("stage", &stage)]);
    for options in [json!({ "time": "t" }), json!({ "predictors": { "exclude": ["t"] } })] {
        assert!(refusal(&data, options).contains("'stage' is blank in all"));
    }
}

#[test]
fn the_posterior_calibrates_within_strata() {
    let cohort = cohort(3000, Survival::new(0.5), 2.0);
    let data = cohort.table(&[("x", &cohort.reading), ("site", &cohort.follow_up[3])]);
    let fit = fit(&data, with(noisy(0.5), json!({ "time": "t", "strata": ["site"] })));
    assert!(fit.posterior.is_some());
    assert_close(&[fit.coefficient("x"), fit.coefficient("z")], &[1.0, -0.5], 0.1);
}
