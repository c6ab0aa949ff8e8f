//! Clusters and frequencies, with predictors that are noisy or blank.

use serde_json::{Value, json};
use undilute::Table;
use undilute::mesim::Stream;

use crate::imperfect_survival::{drawn_from, with};
use crate::support::{assert_close, average, dense, fit, map, table};

const TRUTH: [f64; 2] = [0.7, -0.4];

/// Ten rows to a cluster, which share half the variance of each predictor, of the errors of the
/// readings, and of whatever else decides the response. The coefficients are those of a single row.
fn clustered(clusters: usize, family: &str, seed: u64) -> Vec<(&'static str, Vec<f64>)> {
    let rng = &mut Stream::new(71, seed);
    let [x, z, first, second, noise, more] = [(); 6].map(|()| {
        let shared = Vec::from_iter((0..clusters).map(|_| rng.normal()));
        Vec::from_iter(
            (0..10 * clusters).map(|row| (shared[row / 10] + rng.normal()) / 2_f64.sqrt()),
        )
    });
    let eta = map(&x, |row, x| TRUTH[0] * x + TRUTH[1] * z[row]);
    // Half the sum of two squared normal variables is exponential.
    let exponential = map(&noise, |row, noise| (noise * noise).midpoint(more[row] * more[row]));
    let times = map(&eta, |row, eta| exponential[row] / eta.exp());
    let y = map(&eta, |row, eta| match family {
        "gaussian" => eta + noise[row],
        "binomial" => f64::from(exponential[row] < eta.exp().ln_1p()),
        _ => f64::from(times[row] < 1.0),
    });
    let [first, mut second] = [first, second].map(|own| map(&x, |row, x| x + 0.6 * own[row]));
    second.iter_mut().skip(1).step_by(2).for_each(|reading| *reading = f64::NAN);
    let partly = drawn_from(&x, |x| if rng.uniform() < 0.3 { f64::NAN } else { x });
    let (t, id) = (map(&times, |_, time| time.min(1.0)), map(&x, |row, _| (row / 10) as f64));
    vec![
        ("x_1", first),
        ("x_2", second),
        ("partly", partly),
        ("z", z),
        ("t", t),
        ("id", id),
        ("y", y),
    ]
}

fn tabled(columns: &[(&str, Vec<f64>)]) -> Table<'static> {
    table(&Vec::from_iter(columns.iter().map(|(name, values)| (*name, &values[..]))))
}

/// With replicates, or else with blanks.
fn settings(family: &str, replicated: bool) -> Value {
    let mut settings =
        json!({ "family": family, "penalty": "none", "predictors": { "only": ["partly", "z"] } });
    if replicated {
        settings["predictors"]["only"][0] = json!("x");
        settings["error"] = json!({ "replicate_suffixes": [["_1", "_2"]] });
    }
    with(settings, if family == "cox" { json!({ "time": "t" }) } else { json!({}) })
}

#[test]
fn intervals_cover_with_clusters() {
    for (family, replicated) in
        [("gaussian", true), ("binomial", true), ("binomial", false), ("cox", true)]
    {
        let [coverage] = average(500, |seed| {
            let table = tabled(&clustered(80, family, seed));
            let fit = fit(&table, with(settings(family, replicated), json!({ "cluster": "id" })));
            let margins = fit.inference.unwrap().margins.unwrap();
            let covers =
                |j: usize| f64::from((fit.coefficients.get(j) - TRUTH[j]).abs() < margins.get(j));
            [covers(0).midpoint(covers(1))]
        });
        println!("{family}, replicated {replicated}: {coverage}");
        assert!((0.93..=0.97).contains(&coverage), "{family}, replicated {replicated}: {coverage}");
    }
}

#[test]
fn frequencies_give_what_the_repeated_rows_give() {
    for family in ["gaussian", "binomial", "cox"] {
        let mut short = clustered(20, family, 0);
        // A second replicated column, whose errors share an occasion with those of the first.
        for occasion in [0, 1] {
            let values = map(&short[occasion].1, |row, x| {
                0.4 * x + ((row * (occasion + 2)) as f64).sin() + 2.0 * (row as f64).cos()
            });
            short.push((["v_1", "v_2"][occasion], values));
        }
        let counts = map(&short[0].1, |row, _| (1 + row % 3) as f64);
        let repeat = |values: &[f64]| {
            Vec::from_iter(values.iter().zip(&counts).flat_map(|(&x, &f)| vec![x; f as usize]))
        };
        let long =
            tabled(&Vec::from_iter(short.iter().map(|(name, values)| (*name, repeat(values)))));
        short.push(("f", counts));
        let both =
            with(settings(family, true), json!({ "predictors": { "only": ["x", "z", "v"] } }));
        for settings in [settings(family, true), settings(family, false), both] {
            for design in [json!({}), json!({ "cluster": "id" })] {
                let settings = with(settings.clone(), design);
                let found =
                    fit(&tabled(&short), with(settings.clone(), json!({ "frequency": "f" })));
                let [found, expected] = [found, fit(&long, settings)].map(|fit| {
                    let margins = fit.inference.unwrap().margins.unwrap();
                    [dense(&fit.coefficients, 3), dense(&margins, 3)].concat()
                });
                assert_close(&found, &expected, 1e-4);
            }
        }
    }
}

#[test]
fn the_influence_of_replicates_is_what_repeating_a_cluster_does() {
    // With two clusters, the design-based error is the difference between their influences.
    const COPIES: f64 = 1000.0;
    let mut all = clustered(40, "gaussian", 1);
    for occasion in [0, 1] {
        let values = map(&all[occasion].1, |row, x| {
            0.4 * x + ((row * (occasion + 2)) as f64).sin() + 2.0 * (row as f64).cos()
        });
        all.push((["v_1", "v_2"][occasion], values));
    }
    let half = map(&all[0].1, |row, _| f64::from(row < 200));
    let settings = json!({
        "formula": "y ~ x * z + v", "penalty": "none", "frequency": "f",
        "error": { "replicate_suffixes": [["_1", "_2"]] },
    });
    let tilted = |by: f64, more: Value| {
        let counts = map(&half, |_, half| COPIES + by * (2.0 * half - 1.0));
        let table = tabled(&all).with("f", counts).unwrap().with("half", half.clone()).unwrap();
        fit(&table, with(settings.clone(), more))
    };
    let [up, down] = [1.0, -1.0].map(|by| dense(&tilted(by, json!({})).coefficients, 4));
    let expected = map(&up, |j, up| (up - down[j]).abs() * COPIES / 2.0);
    let found = tilted(0.0, json!({ "cluster": "half" })).inference.unwrap().standard_errors;
    assert_close(&dense(&found, 4), &expected, 1e-5);
}
