//! Noisy and blank covariates of subjects.

use serde_json::{Value, json};
use undilute::mesim::{Family, Stream};
use undilute::{Fit, NewRows, Table};

use super::{grouped, support, variance};
use crate::support::{assert_close, average, fit, map, notes, refusal, table};

const VISITS: usize = 5;
const GAUSSIAN: Family = Family::Gaussian { sd: 1.0 };

/// A baseline covariate, and one that changes and is correlated with it. Each has a variance of 1.
struct Study {
    id: Vec<f64>,
    time: Vec<f64>,
    baseline: Vec<f64>,
    visit: Vec<f64>,
    y: Vec<f64>,
    rng: Stream,
}

impl Study {
    /// The slopes are 0.6 and 0.8, and the subjects' variance is 1.
    fn draw(family: Family, subjects: usize, seed: u64) -> Self {
        let (rows, mut rng) = (subjects * VISITS, Stream::new(8, seed));
        let levels = Vec::from_iter((0..subjects).map(|_| [(); 3].map(|()| rng.normal())));
        let id = Vec::from_iter((0..rows).map(|row| (row / VISITS) as f64));
        let baseline = map(&id, |row, _| levels[row / VISITS][0]);
        let own = |row: usize| 0.3 * baseline[row] + 0.64 * levels[row / VISITS][1];
        let visit = Vec::from_iter((0..rows).map(|row| own(row) + 0.5_f64.sqrt() * rng.normal()));
        let eta = map(&visit, |row, x| 0.6 * baseline[row] + 0.8 * x + levels[row / VISITS][2]);
        let (y, time) =
            (family.sample(&eta, &mut rng).unwrap(), map(&id, |row, _| (row % VISITS) as f64));
        Self { id, time, baseline, visit, y, rng }
    }

    /// A reading of each, with a reliability of 0.6.
    fn read(&mut self) -> [Vec<f64>; 2] {
        let errors = Vec::from_iter(
            self.id.iter().map(|_| [(); 2].map(|()| (2.0_f64 / 3.0).sqrt() * self.rng.normal())),
        );
        [
            map(&self.baseline, |row, x| x + errors[row / VISITS][0]),
            map(&self.visit, |row, x| x + errors[row][1]),
        ]
    }

    fn table(&self, columns: &[(&str, &[f64])]) -> Table<'static> {
        table(&[columns, &[("id", &self.id), ("y", &self.y)]].concat())
    }
}

fn noisy(mut options: Value) -> Value {
    options["error"] = json!({ "reliability": { "named": [["baseline", 0.6], ["visit", 0.6]] } });
    grouped(options)
}

/// Each estimate over its true value, and the share of the slopes' intervals that cover.
fn judge(fit: &Fit) -> [f64; 5] {
    let margins = fit.inference.as_ref().unwrap().margins.as_ref().unwrap();
    let covers =
        |j: usize, truth: f64| f64::from((fit.coefficients.get(j) - truth).abs() < margins.get(j));
    let residual = fit.random.as_ref().unwrap().summary.residual_variance;
    let (first, second) = (fit.coefficients.get(0) / 0.6, fit.coefficients.get(1) / 0.8);
    [first, second, variance(fit), residual, 0.5 * (covers(0, 0.6) + covers(1, 0.8))]
}

#[test]
fn a_baseline_slope_is_the_naive_one_over_the_reliability() {
    let mut study = Study::draw(GAUSSIAN, 100, 1);
    let [baseline, _] = study.read();
    let data = study.table(&[("baseline", &baseline)]);
    let naive = fit(&data, grouped(json!({ "penalty": "none" })));
    let found =
        fit(&data, grouped(json!({ "penalty": "none", "error": { "variance": { "all": 0.5 } } })));
    let mean = baseline.iter().sum::<f64>() / 500.0;
    let reliability =
        1.0 - 0.5 / (baseline.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / 5.0 / 99.0);
    let slope = naive.coefficient("baseline") / reliability;
    let between = variance(&naive) - slope * slope * 0.5 * reliability;
    assert_close(&[found.coefficient("baseline"), variance(&found)], &[slope, between], 1e-4);
}

#[test]
fn stated_error_leaves_no_bias() {
    for (family, runs, tolerance) in [(GAUSSIAN, 40, 0.08), (Family::Binomial, 8, 0.25)] {
        let found = average(runs, |seed| {
            let mut study = Study::draw(family, 200, seed);
            let [baseline, visit] = study.read();
            judge(&fit(
                &study.table(&[("baseline", &baseline), ("visit", &visit)]),
                noisy(json!({ "penalty": "none" })),
            ))
        });
        assert_close(&found, &[1.0, 1.0, 1.0, 1.0, 0.95], tolerance);
    }
}

#[test]
fn replicates_and_blanks_leave_no_bias() {
    let found = average(30, |seed| {
        let mut study = Study::draw(GAUSSIAN, 200, seed);
        let ([_, first], [_, second]) = (study.read(), study.read());
        let blank = |values: &[f64], is_blank: &dyn Fn(usize) -> bool| {
            map(values, |row, x| if is_blank(row) { f64::NAN } else { x })
        };
        // The baseline value is written once, and not at all for a fifth of the subjects.
        let baseline =
            blank(&study.baseline, &|row| row % VISITS > 0 || (row / VISITS).is_multiple_of(5));
        let (first, second) =
            (blank(&first, &|row| row % 7 == 0), blank(&second, &|row| row % 3 > 0));
        let data = study.table(&[("baseline", &baseline), ("visit1", &first), ("visit2", &second)]);
        let error = json!({ "replicates": [["visit", ["visit1", "visit2"]]] });
        let found = fit(&data, grouped(json!({ "penalty": "none", "error": error })));
        assert_eq!(found.rows_used, 1000);
        judge(&found)
    });
    assert_close(&found, &[1.0, 1.0, 1.0, 1.0, 0.95], 0.08);
}

#[test]
fn a_noisy_baseline_by_time_is_corrected() {
    let found = average(20, |seed| {
        let mut study = Study::draw(GAUSSIAN, 200, seed);
        let slopes = Vec::from_iter((0..200).map(|_| 0.5 * study.rng.normal()));
        study.y = map(&study.y, |row, y| {
            y + (0.5 * study.baseline[row] + slopes[row / VISITS]) * study.time[row]
        });
        let [baseline, visit] = study.read();
        let data =
            study.table(&[("baseline", &baseline), ("visit", &visit), ("time", &study.time)]);
        let formula = "y ~ baseline * time + visit + (time | id)";
        let mut options = noisy(json!({ "penalty": "none", "formula": formula }));
        options["group"] = Value::Null;
        let found = fit(&data, options);
        [
            found.coefficient("baseline:time") / 0.5,
            found.random.unwrap().summary.covariance[1][1] / 0.25,
        ]
    });
    assert_close(&found, &[1.0, 1.0], 0.1);
}

#[test]
fn every_rule_finds_the_true_columns_among_noisy_ones() {
    for (name, family, others) in [
        ("gaussian", GAUSSIAN, 40),
        ("binomial", Family::Binomial, 4),
        ("poisson", Family::Poisson, 2),
    ] {
        let mut study = Study::draw(family, if name == "binomial" { 300 } else { 120 }, 3);
        let [baseline, visit] = study.read();
        let visit = map(&visit, |row, x| if row % 11 == 0 { f64::NAN } else { x });
        let mut data = study.table(&[("baseline", &baseline), ("visit", &visit)]);
        for other in 0..others {
            let values = Vec::from_iter(study.id.iter().map(|_| study.rng.normal()));
            data = data.with(&format!("other{other}"), values).unwrap();
        }
        for tune in [Value::Null, json!("ebic")] {
            let error = json!({ "reliability": { "all": 0.6 } });
            let found =
                fit(&data, grouped(json!({ "family": name, "error": error, "tune": tune })));
            assert_eq!(found.posterior.is_some(), tune.is_null());
            assert_eq!(support(&found), [0, 1], "{name} {tune} {}", notes(&found));
            assert_close(&[found.coefficient("visit"), variance(&found)], &[0.8, 1.0], 0.4);
            assert!(
                found.model.predict(&data, NewRows::Noisy).unwrap().iter().all(Option::is_some)
            );
        }
    }
}

#[test]
fn impossible_errors_are_named() {
    let mut study = Study::draw(GAUSSIAN, 100, 4);
    let [baseline, visit] = study.read();
    let steady = map(&baseline, |row, x| x + 0.1 * visit[row]);
    let data = study.table(&[("baseline", &baseline), ("visit", &steady)]);
    let message = refusal(&data, noisy(json!({})));
    assert!(message.contains("'visit' has a variance of"), "{message}");
    let data = study.table(&[("baseline", &baseline), ("visit", &visit)]);
    let message = refusal(&data, noisy(json!({ "random_slopes": ["visit"] })));
    assert!(message.contains("'visit' has a random slope, so it must be exact"), "{message}");
}

#[test]
fn blanks_that_depend_on_the_response_leave_little_bias() {
    let found = average(30, |seed| {
        let mut study = Study::draw(GAUSSIAN, 200, seed);
        let mut visit = study.visit.clone();
        for (x, y) in visit.iter_mut().zip(&study.y) {
            if study.rng.uniform() < 1.0 / (1.0 + (0.5 - y).exp()) {
                *x = f64::NAN;
            }
        }
        let data = study.table(&[("baseline", &study.baseline), ("visit", &visit)]);
        judge(&fit(&data, grouped(json!({ "penalty": "none" }))))
    });
    assert_close(&found, &[1.0, 1.0, 1.0, 1.0, 0.95], 0.08);
}

#[test]
fn an_error_cannot_exceed_what_the_exact_predictors_leave_within_subjects() {
    let study = Study::draw(GAUSSIAN, 200, 1);
    let rising = map(&study.visit, |row, x| x + study.time[row]);
    let data = study.table(&[("time", &study.time), ("rising", &rising)]);
    let options =
        json!({ "penalty": "none", "error": { "variance": { "named": [["rising", 0.8]] } } });
    assert!(refusal(&data, grouped(options)).contains("'rising' has a variance of"));
}
