//! Error estimated from replicates, and the intervals that rest on it.

use serde_json::{Value, json};
use undilute::Table;
use undilute::mesim::{ErrorVariance, Replicates, Stream};

use crate::support::{Draw, SMALL, Scenario, assert_close, average, dense, fit};

/// Two readings of every column, the second for a share of the rows.
fn readings(draw: &Draw, variance: f64, share: f64, seed: u64) -> Vec<Vec<Vec<f64>>> {
    let plan = Replicates { readings: 2, share };
    let occasions = ErrorVariance::Scalar(variance)
        .replicate(&draw.x, plan, &mut Stream::new(5, seed))
        .unwrap();
    occasions.iter().map(|matrix| matrix.columns().map(<[f64]>::to_vec).collect()).collect()
}

fn table(occasions: &[Vec<Vec<f64>>], y: &[f64]) -> Table<'static> {
    let columns = (1..).zip(occasions).flat_map(|(occasion, columns)| {
        columns
            .iter()
            .enumerate()
            .map(move |(j, values)| (format!("x{j}_{occasion}"), values.clone().into()))
    });
    Table::new(columns).unwrap().with("y", y.to_vec()).unwrap()
}

fn by_suffix(mut settings: Value) -> Value {
    settings["error"] = json!({ "replicate_suffixes": [["_1", "_2"]] });
    settings
}

#[test]
fn intervals_cover_with_known_and_with_estimated_error() {
    for family in ["binomial", "gaussian"] {
        let scenario = Scenario {
            rows: 1000,
            columns: 2,
            correlation: 0.0,
            effects: &[1.0, -0.5],
            family,
            error_variance: 2.0 / 3.0,
        };
        let coverage = average(600, |seed| {
            let draw = scenario.draw(seed);
            let known = fit(
                &draw.table(),
                json!({ "penalty": "none", "error": { "variance": { "all": 2.0 / 3.0 } } }),
            );
            let estimated = |variance, share| {
                fit(
                    &table(&readings(&draw, variance, share, seed), &draw.y),
                    by_suffix(json!({ "penalty": "none" })),
                )
            };
            [known, estimated(4.0 / 3.0, 1.0), estimated(2.0 / 3.0, 0.25)].map(|fit| {
                let inference = fit.inference.unwrap();
                let covers = |j: usize| {
                    (fit.coefficients.get(j) - draw.beta[j]).abs()
                        < inference.margins.as_ref().unwrap().get(j)
                };
                0.5 * (f64::from(covers(0)) + f64::from(covers(1)))
            })
        });
        println!("{family}: {coverage:?}");
        assert!(
            coverage.iter().all(|share| (0.93..=0.97).contains(share)),
            "{family}: {coverage:?}"
        );
    }
}

#[test]
fn errors_shared_within_an_occasion_are_corrected_despite_scattered_blanks() {
    let draw =
        Scenario { rows: 30_000, columns: 2, correlation: 0.0, effects: &[1.0], ..SMALL }.draw(0);
    let (mut occasions, rng) = (readings(&draw, 0.2, 1.0, 0), &mut Stream::new(6, 0));
    for (occasion, columns) in occasions.iter_mut().enumerate() {
        for row in 0..draw.y.len() {
            let shared = rng.normal();
            for column in columns.iter_mut() {
                column[row] += if occasion == 1 && rng.uniform() < 0.3 { f64::NAN } else { shared };
            }
        }
    }
    let fit = fit(&table(&occasions, &draw.y), by_suffix(json!({ "penalty": "none" })));
    assert_close(&dense(&fit.coefficients, 2)[1..], &[1.0, 0.0], 0.04);
    let correction = fit.correction.unwrap();
    assert!(correction.naive.unwrap().get(1) < -0.15);
    assert_eq!((correction.correlated, fit.notes), (vec![vec![0, 1]], vec![]));
}

#[test]
fn a_thousand_replicated_columns_keep_their_shared_error_only_if_there_is_one() {
    let draw =
        Scenario { rows: 150, columns: 1000, correlation: 0.0, effects: &[1.5, -1.5], ..SMALL }
            .draw(0);
    for batch_effect in [0.0, 0.7] {
        let (mut occasions, rng) = (readings(&draw, 0.5, 1.0, 0), &mut Stream::new(6, 0));
        for columns in &mut occasions {
            for row in 0..150 {
                let shared = batch_effect * rng.normal();
                columns.iter_mut().for_each(|column| column[row] += shared);
            }
        }
        let table = table(&occasions, &draw.y);
        let default = fit(&table, by_suffix(json!({})));
        assert!(draw.score(&default).l1_error < 0.8);
        assert_eq!(default.correction.unwrap().correlated.is_empty(), batch_effect == 0.0);
        let validated = fit(&table, by_suffix(json!({ "tune": "cv-min" })));
        assert!(validated.chosen.unwrap() < 38 && draw.score(&validated).true_positives == 2);
    }
}

#[test]
fn error_that_is_not_additive_or_follows_the_outcome_is_reported() {
    let draw =
        Scenario { rows: 1000, columns: 1, effects: &[0.5], family: "binomial", ..SMALL }.draw(0);
    let notes = |change: &dyn Fn(usize, f64) -> f64, log: &[&str]| {
        let mut occasions = readings(&draw, 0.3, 1.0, 0);
        for columns in &mut occasions {
            columns[0].iter_mut().enumerate().for_each(|(row, value)| *value = change(row, *value));
        }
        fit(
            &table(&occasions, &draw.y),
            by_suffix(json!({ "penalty": "none", "predictors": { "log": log } })),
        )
        .notes
        .iter()
        .map(ToString::to_string)
        .collect::<String>()
    };
    assert!(notes(&|_, value| value.exp(), &[]).contains("grows with their mean for 'x0'"));
    assert_eq!(notes(&|_, value| value.exp(), &["x0"]), "");
    let truth = draw.x.column(0);
    assert!(
        notes(&|row, value| value + draw.y[row] * (value - truth[row]), &[])
            .contains("differs by outcome for 'x0'")
    );
}

#[test]
fn a_shift_between_occasions_does_not_bias_the_correction() {
    let draw = Scenario { rows: 20_000, columns: 3, ..SMALL }.draw(0);
    for (share, tolerance) in [(1.0, 1e-3), (0.5, 0.02)] {
        let mut occasions = readings(&draw, 0.4, share, 0);
        let settings = || by_suffix(json!({ "penalty": "none" }));
        let steady = fit(&table(&occasions, &draw.y), settings());
        occasions[1][0].iter_mut().for_each(|reading| *reading += 2.0);
        let shifted = fit(&table(&occasions, &draw.y), settings());
        let slopes = |fit: &undilute::Fit| dense(&fit.coefficients, 3).split_off(1);
        assert_close(&slopes(&shifted), &slopes(&steady), tolerance);
        assert!(steady.notes.is_empty() && shifted.notes[0].to_string().contains("'x0' shift"));
    }
}
