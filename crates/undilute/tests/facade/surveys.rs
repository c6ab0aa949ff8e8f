//! Clusters, strata, frequencies and trials.

use serde_json::{Value, json};
use undilute::mesim::{self, Covariates, Stream};
use undilute::{Coding, Coefficients, Fit, Options, Penalty, Table, Tune};

use crate::formulas::{data, in_r_order};
use crate::support::{
    assert_close, average, dense, map, notes, numbered, options, read, refusal, rows_of, stored,
    table,
};

fn numbers(table: &Table, name: &str) -> Vec<f64> {
    let column = table.names().iter().position(|own| own == name).unwrap();
    table.columns()[column].numbers().unwrap().into_owned()
}

/// The coefficients, and any standard errors and p-values.
fn results(fit: &Fit) -> Vec<f64> {
    let inference = fit
        .inference
        .iter()
        .flat_map(|own| [&own.standard_errors].into_iter().chain(&own.p_values));
    [&fit.coefficients]
        .into_iter()
        .chain(inference)
        .flat_map(|own| dense(own, fit.names.len()))
        .collect()
}

#[test]
fn standard_errors_match_svyglm() {
    for case in stored("formulas")["surveys"].as_array().unwrap() {
        println!("{}", case["options"]);
        let options = options(case["options"].clone()).penalty(Penalty::None).drop_incomplete(true);
        let fit = options.fit(&data(), "").unwrap();
        let compare = |values: &Coefficients, key: &str| {
            assert_close(&in_r_order(&fit, values, case), &read::<Vec<f64>>(&case[key]), 1e-7);
        };
        compare(&fit.coefficients, "estimates");
        compare(&fit.inference.as_ref().unwrap().standard_errors, "errors");
    }
}

#[test]
fn frequencies_give_the_fit_of_the_rows_that_they_stand_for() {
    let data = data();
    let copies = numbers(&data, "copies").into_iter().enumerate();
    let expanded =
        rows_of(&data, &Vec::from_iter(copies.flat_map(|(row, n)| vec![row; n as usize])));
    // A count of 9 that is repeated looks like a code.
    let expanded = expanded.coded(Coding { unchecked: true, ..Coding::default() }).unwrap();
    let noisy = json!({ "variance": { "named": [["x", 0.2]] } });
    for (response, settings) in [
        ("y", json!({ "penalty": "none" })),
        ("ill", json!({ "penalty": "none" })),
        ("visits", json!({ "penalty": "none", "family": "poisson" })),
        ("y", json!({ "penalty": "none", "family": "gamma" })),
        ("ill", json!({ "penalty": "none", "weights": "weight" })),
        ("y", json!({ "penalty": "none", "cluster": "household" })),
        ("ill", json!({ "penalty": "none", "error": noisy })),
        ("ill", json!({ "tune": "bic", "tolerance": 1e-9 })),
        ("y", json!({ "tune": "ebic", "cluster": "household" })),
        ("y", json!({ "tune": "pivot", "tolerance": 1e-9 })),
    ] {
        println!("{response} {settings}");
        let options = options(settings).formula("~ age + x + site + dose");
        let long = options.fit(&expanded, response).unwrap();
        let short = options.frequency("copies").fit(&data, response).unwrap();
        assert_close(&results(&short), &results(&long), 1e-6);
        let likelihoods = [&short, &long].map(|fit| fit.summary().log_likelihood.unwrap_or(0.0));
        assert_close(&likelihoods[..1], &likelihoods[1..], 1e-9);
        assert_eq!((short.rows_used, short.observations), (160, Some(expanded.rows() as f64)));
        assert_eq!((short.classes, short.terms), (long.classes, long.terms));
    }
}

#[test]
fn a_response_with_trials_is_a_count_or_a_share() {
    let unpenalised = Options::new().penalty(Penalty::None);
    let expected =
        results(&unpenalised.fit_formula(&data(), "cbind(won, lost) ~ x + sex").unwrap());
    for response in ["won", "share"] {
        let fit = unpenalised.clone().trials("tried").formula("~ x + sex").fit(&data(), response);
        assert_close(&results(&fit.unwrap()), &expected, 1e-9);
    }
}

#[test]
fn a_small_table_of_large_counts_is_cross_validated_by_observation() {
    let [a, b] = [[0.0, 0.0, 1.0, 1.0], [0.0, 1.0, 0.0, 1.0]];
    let data =
        table(&[("a", &a), ("b", &b), ("y", &[200.0, 200.0, 600.0, 600.0]), ("n", &[2e3; 4])]);
    let fit = Options::new().trials("n").fit(&data, "y").unwrap();
    assert_eq!((fit.coefficients.terms.len(), fit.rows_used), (1, 4));
    assert!(fit.coefficient("a") > 0.5);
}

/// Forty clusters of twenty alike rows. Half the columns belong to clusters, and only the last matters.
fn clustered(seed: u64) -> Table<'static> {
    let (rows, rng) = (800, &mut Stream::new(23, seed));
    let drawn = Covariates::Ar1 { correlation: 0.0 }.sample(rows, 22, rng).unwrap();
    let of_cluster = |values: &[f64]| map(values, |row, _| values[row / 20]);
    let column =
        |j: usize| if j < 10 { of_cluster(drawn.column(j)) } else { drawn.column(j).to_vec() };
    let columns = Vec::from_iter((0..20).map(column));
    let eta = map(&of_cluster(drawn.column(20)), |row, shared| shared + columns[19][row]);
    let y = mesim::Family::Gaussian { sd: 1.0 }.sample(&eta, rng).unwrap();
    let clusters = map(&y, |row, _| (row / 20) as f64);
    numbered(columns.iter().map(Vec::as_slice), &y).with("cluster", clusters).unwrap()
}

#[test]
fn selection_allows_for_clusters() {
    for tune in [Tune::Ebic, Tune::Posterior, Tune::Pivot, Tune::Cv1se] {
        let [found, false_picks] = average(8, |seed| {
            let fit =
                Options::new().cluster("cluster").tune(tune).fit(&clustered(seed), "y").unwrap();
            let found = f64::from(fit.coefficient("19") != 0.0);
            [found, fit.coefficients.terms.len() as f64 - found]
        });
        assert!(found == 1.0 && false_picks < 0.7, "{tune}: {found}, {false_picks}");
    }
    let ignoring = options(json!({ "tune": "ebic", "predictors": { "exclude": ["cluster"] } }));
    let [picks] = average(8, |seed| {
        [ignoring.fit(&clustered(seed), "y").unwrap().coefficients.terms.len() as f64]
    });
    assert!(picks > 3.0, "{picks}");
}

#[test]
fn whole_number_weights_get_a_note() {
    let with = |weights| {
        notes(
            &Options::new()
                .weights(weights)
                .penalty(Penalty::None)
                .fit_formula(&data(), "y ~ x")
                .unwrap(),
        )
    };
    assert!(with("copies").contains("--frequency") && with("copies").contains("--trials"));
    assert_eq!(with("weight"), "");
}

#[test]
fn a_design_that_cannot_be_used_names_its_cause() {
    let data = table(&[
        ("y", &[1.0, 0.0, 3.0, 2.0]),
        ("x", &[1.0, 2.0, 4.0, 3.0]),
        ("one", &[1.0; 4]),
        ("pair", &[1.0, 1.0, 2.0, 2.0]),
        ("half", &[1.0, 1.5, 2.0, 2.0]),
        ("gap", &[1.0, f64::NAN, 2.0, 2.0]),
    ]);
    let cases: [(Value, &str); 8] = [
        (json!({ "cluster": "one" }), "no two sampling units"),
        (
            json!({ "cluster": "one", "design_strata": "pair" }),
            "only one sampling unit in stratum '1'",
        ),
        (json!({ "cluster": "gap" }), "'gap' holds nothing in row 2"),
        (json!({ "frequency": "half" }), "'half' holds 1.5 in row 2"),
        (json!({ "trials": "pair" }), "'y' holds 3 in row 3"),
        (json!({ "trials": "pair", "family": "poisson" }), "binomial"),
        (json!({ "cluster": "pair", "group": "one" }), "clusters"),
        (json!({ "cluster": "pair", "fold_column": "half" }), "splits a group or a cluster"),
    ];
    for (mut settings, cause) in cases {
        settings["formula"] = "~ x".into();
        let message = refusal(&data, settings);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_ratio_of_exactly_one_has_its_interval() {
    let cells =
        table(&[("x", &[0.0, 0.0, 1.0, 1.0]), ("y", &[0.0, 1.0, 0.0, 1.0]), ("n", &[50.0; 4])]);
    let fit = Options::new().penalty(Penalty::None).frequency("n").fit(&cells, "y").unwrap();
    let margin = 1.959964 * (4.0_f64 / 50.0).sqrt();
    assert_close(&fit.table().effects()[0].interval.unwrap(), &[-margin, margin], 1e-6);
}

#[test]
fn a_few_clusters_get_a_note() {
    let fit = |cluster| {
        Options::new()
            .penalty(Penalty::None)
            .cluster(cluster)
            .fit_formula(&data(), "y ~ x")
            .unwrap()
    };
    assert!(notes(&fit("unit")).contains("only 2 degrees of freedom"));
    assert_eq!(notes(&fit("household")), "");
}
