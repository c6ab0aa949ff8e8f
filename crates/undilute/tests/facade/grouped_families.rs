//! Mixed models for any family.

mod imperfect;

use serde_json::{Value, json};
use undilute::mesim::{self, Family, Longitudinal, Panel, Stream};
use undilute::{Fit, Model, NewRows, Table};

use crate::support::{assert_close, average, dense, fit, map, notes, numbered, refusal, table};

const FAMILIES: [(&str, Family); 3] = [
    ("binomial", Family::Binomial),
    ("poisson", Family::Poisson),
    ("gamma", Family::Gamma { shape: 2.0 }),
];

/// Columns 0 and 2 matter.
fn panel(family: Family, subjects: usize, columns: usize, seed: u64) -> Panel {
    let beta = mesim::coefficients(columns, [(0, 1.0), (2, -0.8)]).unwrap();
    Longitudinal::new(subjects, 6).sample_family(family, &beta, &mut Stream::new(5, seed)).unwrap()
}

fn ids(panel: &Panel) -> Vec<f64> {
    panel.subject.iter().map(|&subject| subject as f64).collect()
}

fn with_response(panel: &Panel, y: &[f64]) -> Table<'static> {
    numbered(panel.x.columns(), y).with("id", ids(panel)).unwrap()
}

fn grouped(mut options: Value) -> Value {
    options["group"] = json!("id");
    options
}

fn variance(fit: &Fit) -> f64 {
    fit.random.as_ref().unwrap().summary.covariance[0][0]
}

fn support(fit: &Fit) -> Vec<usize> {
    fit.coefficients.terms.iter().map(|term| term.0).collect()
}

#[test]
fn every_penalty_and_rule_finds_the_true_columns() {
    for (name, family) in FAMILIES {
        let panel = panel(family, 60, 8, 1);
        let data = with_response(&panel, &panel.y);
        assert_eq!(support(&fit(&data, grouped(json!({ "family": name })))), [0, 2], "{name}");
        for (penalty, tune) in [
            ("lasso", "cv-1se"),
            ("elastic-net", "bic"),
            ("scad", "bic"),
            ("mcp", "ebic"),
            ("adaptive", "ebic"),
            ("lasso", "posterior"),
        ] {
            let options = json!({ "family": name, "penalty": penalty, "tune": tune, "folds": 3 });
            let found = fit(&data, grouped(options));
            let are_in = found.coefficient("0") > 0.0 && found.coefficient("2") < 0.0;
            assert!(are_in && (0.3..2.5).contains(&variance(&found)), "{name} {penalty} {tune}");
        }
    }
}

#[test]
fn the_default_beats_the_lasso_that_ignores_subjects() {
    let [ours, lasso, false_picks] = average(4, |seed| {
        let panel = panel(Family::Binomial, 100, 60, seed);
        let beta = mesim::coefficients(60, [(0, 1.0), (2, -0.8)]).unwrap();
        let angle = |fit: &Fit| {
            mesim::metrics::score(&dense(&fit.coefficients, 60)[1..], &beta).unwrap().angle
        };
        let ours = fit(&with_response(&panel, &panel.y), grouped(json!({})));
        let lasso = fit(&numbered(panel.x.columns(), &panel.y), json!({}));
        [angle(&ours), angle(&lasso), support(&ours).len() as f64 - 2.0]
    });
    assert!(ours < 0.6 * lasso && false_picks < 1.0, "{ours} {lasso} {false_picks}");
}

#[test]
fn without_variance_between_subjects_it_is_the_ordinary_fit() {
    // Every subject has the same rows.
    let one = panel(Family::Poisson, 2, 3, 2);
    let columns = Vec::from_iter(one.x.columns().map(|column| column.repeat(6)));
    let data = numbered(columns.iter().map(Vec::as_slice), &one.y.repeat(6));
    let options = json!({ "family": "poisson", "penalty": "none" });
    let plain = fit(&data, options.clone());
    let data = data.with("id", Vec::from_iter((0..72).map(|row| f64::from(row / 12)))).unwrap();
    let mixed = fit(&data, grouped(options));
    assert!(variance(&mixed) == 0.0 && notes(&mixed).contains("boundary"));
    let numbers = |fit: &Fit| {
        let inference = fit.inference.as_ref().unwrap();
        [
            dense(&fit.coefficients, 3),
            inference.covariance.concat(),
            vec![inference.log_likelihood.unwrap()],
        ]
        .concat()
    };
    assert_close(&numbers(&mixed), &numbers(&plain), 1e-5);
}

#[test]
fn trials_are_their_rows_written_out() {
    let panel = panel(Family::Binomial, 40, 3, 3);
    let dose = Vec::from_iter((0..240).map(|row| f64::from(row / 3 % 2)));
    let long = table(&[("dose", &dose), ("id", &ids(&panel)), ("y", &panel.y)]);
    let firsts = |values: &[f64]| Vec::from_iter(values.iter().copied().step_by(3));
    let events = Vec::from_iter(panel.y.chunks(3).map(|own| own.iter().sum::<f64>()));
    let short = table(&[
        ("dose", &firsts(&dose)),
        ("id", &firsts(&ids(&panel))),
        ("n", &[3.0; 80]),
        ("y", &events),
    ]);
    let fits = [
        (long, json!({ "penalty": "none" })),
        (short, json!({ "penalty": "none", "trials": "n" })),
    ];
    let [long, short] = fits.map(|(data, options)| {
        let found = fit(&data, grouped(options));
        [
            dense(&found.coefficients, 1),
            vec![variance(&found)],
            found.inference.unwrap().covariance.concat(),
        ]
        .concat()
    });
    assert_close(&short, &long, 1e-5);
}

#[test]
fn a_new_subject_gets_the_mean_over_all_subjects() {
    for (name, family) in FAMILIES {
        let panel = panel(family, 40, 3, 4);
        let found = fit(
            &with_response(&panel, &panel.y),
            grouped(json!({ "family": name, "penalty": "none" })),
        );
        let model = Model::from_json(&found.model.to_json().unwrap()).unwrap();
        let rows =
            table(&[("0", &[2.0; 2]), ("1", &[0.0; 2]), ("2", &[0.0; 2]), ("id", &[7.0, 99.0])]);
        let predicted =
            Vec::from_iter(model.predict(&rows, NewRows::Noisy).unwrap().into_iter().flatten());

        let eta = found.coefficients.intercept + 2.0 * found.coefficient("0");
        let mean = |effect: f64| model.family().likelihood().mean(eta + effect);
        let density = |z: f64| (-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt();
        let grid = (-1000..1000).map(|step| 0.01 * f64::from(step));
        let population = grid.map(|z| 0.01 * density(z) * mean(z * variance(&found).sqrt())).sum();
        let random = found.random.as_ref().unwrap();
        let known = random.subjects.iter().position(|label| label == "7").unwrap();
        assert_close(&predicted, &[mean(random.summary.effects[known][0]), population], 1e-8);
    }
}

#[test]
fn treatment_by_time_brings_its_main_effects() {
    let (panel, rng) = (panel(Family::Binomial, 150, 3, 5), &mut Stream::new(6, 0));
    let arm = map(&ids(&panel), |_, id| id % 3.0);
    let eta = map(&arm, |row, arm| {
        panel.intercepts[row / 6] + 0.5 * (arm - 1.0) * (panel.time[row] - 2.5)
    });
    let data = with_response(&panel, &Family::Binomial.sample(&eta, rng).unwrap());
    let data = data.with("arm", arm).unwrap().with("time", panel.time).unwrap();
    let found = fit(&data, json!({ "formula": "y ~ `0` + `1` + factor(arm) * time + (1 | id)" }));
    assert_eq!(support(&found), [2, 3, 4, 5, 6]);
}

#[test]
fn degenerate_outcomes_have_their_cause_named() {
    let panel = panel(Family::Binomial, 50, 3, 6);
    let (id, x) = (ids(&panel), panel.x.column(0));
    let alone =
        numbered(panel.x.columns(), &panel.y).with("id", map(&id, |row, _| row as f64)).unwrap();
    for (data, cause) in [
        (alone, "no group has more rows"),
        (with_response(&panel, &map(&id, |_, id| id % 2.0)), "never varies within a 'id'"),
        (with_response(&panel, &map(x, |_, x| f64::from(x > 0.0))), "predicted perfectly by '0'"),
        (
            with_response(&panel, &map(x, |row, x| f64::from(x > id[row] % 5.0 - 2.0))),
            "separated within each 'id'",
        ),
    ] {
        for options in [json!({}), json!({ "penalty": "none" })] {
            let message = refusal(&data, grouped(options));
            assert!(message.contains(cause), "{message}");
        }
    }
    let message = refusal(&with_response(&panel, &panel.y), grouped(json!({ "reml": true })));
    assert!(message.contains("--reml cannot be combined with the binomial family"), "{message}");
}

#[test]
fn overdispersed_counts_get_wider_intervals() {
    let panel = panel(Family::Gamma { shape: 1.0 }, 60, 3, 7);
    let counts = map(&panel.y, |_, rate| (5.0 * rate).round());
    let found = fit(
        &with_response(&panel, &counts),
        grouped(json!({ "family": "poisson", "penalty": "none" })),
    );
    let inference = found.inference.as_ref().unwrap();
    assert!(notes(&found).contains("quasi-Poisson"));
    assert!(inference.margins.as_ref().unwrap().get(0) > 3.0 * inference.standard_errors.get(0));
}

#[test]
fn slopes_that_are_too_wide_for_laplace_are_integrated() {
    let found = average(4, |seed| {
        let rng = &mut Stream::new(31, seed);
        let effects = Vec::from_iter((0..400).map(|_| [3.5 * rng.normal(), 0.4 * rng.normal()]));
        let id = Vec::from_iter((0..2400).map(|row| f64::from(row / 6)));
        let time = map(&id, |row, _| (row % 6) as f64);
        let eta = map(&time, |row, t| effects[row / 6][0] - 4.5 + (0.4 + effects[row / 6][1]) * t);
        let y = Family::Binomial.sample(&eta, rng).unwrap();
        let options = grouped(json!({ "penalty": "none", "random_slopes": ["time"] }));
        let fit = fit(&table(&[("time", &time), ("id", &id), ("y", &y)]), options);
        assert!(notes(&fit).contains("by quadrature"));
        [
            fit.coefficients.intercept / -4.5,
            fit.coefficient("time") / 0.4,
            variance(&fit).sqrt() / 3.5,
        ]
    });
    assert_close(&found, &[1.0; 3], 0.25);
}
