//! The optimality conditions, recomputed from the definitions.

use proptest::prelude::*;
use serde_json::json;
use undilute::{Column, PathPoint, Table};

use crate::imperfect_survival::with;
use crate::support::{Draw, SMALL, Scenario, assert_close, dense, fit, numbered, seeded};

/// The mean loss, written out afresh, with an error covariance between neighbouring columns.
struct Definition<'a> {
    draw: &'a Draw,
    family: &'a str,
    error: Option<(f64, f64)>,
}

impl Definition<'_> {
    fn covariance(&self, j: usize, k: usize) -> f64 {
        let (variance, neighbours) = self.error.unwrap_or_default();
        [variance, neighbours, 0.0][j.abs_diff(k).min(2)]
    }

    fn loss(&self, intercept: f64, beta: &[f64]) -> f64 {
        let pairs = (0..beta.len())
            .flat_map(|j| (j.saturating_sub(1)..beta.len().min(j + 2)).map(move |k| (j, k)));
        let q: f64 = pairs.map(|(j, k)| beta[j] * self.covariance(j, k) * beta[k]).sum();
        let row = |(eta, &y): (f64, &f64)| match self.family {
            "gaussian" => 0.5 * ((y - eta).powi(2) - q),
            "binomial" if self.error.is_some() => ((0.5 - y) * eta - q / 8.0).exp(),
            "binomial" => eta.exp().ln_1p() - y * eta,
            "poisson" => (eta - q / 2.0).exp() - y * eta,
            _ => y * (-eta - q / 2.0).exp() + eta,
        };
        let eta = self.draw.w.linear_predictor(intercept, beta).unwrap();
        eta.into_iter().zip(&self.draw.y).map(row).sum::<f64>() / self.draw.y.len() as f64
    }

    /// The largest violation over λ plus the ball's multiplier, by finite differences.
    fn violation(&self, point: &PathPoint, slope: impl Fn(f64, f64) -> f64) -> f64 {
        let (intercept, beta) = (
            point.coefficients.intercept,
            dense(&point.coefficients, self.draw.beta.len()).split_off(1),
        );
        let (lambda, step) = (point.level.lambda, 1e-5);
        let standardised = |(j, column): (usize, &[f64])| {
            let (mean, sd) = mean_and_sd(column);
            let moved = |by: f64| {
                let mut moved = beta.clone();
                moved[j] += by / sd;
                self.loss(intercept - by * mean / sd, &moved)
            };
            (beta[j] * sd, (moved(step) - moved(-step)) / (2.0 * step))
        };
        let columns = Vec::from_iter(self.draw.w.columns().enumerate().map(standardised));
        let norm: f64 = columns.iter().map(|column| column.0.abs()).sum();
        assert!(norm <= point.level.radius * (1.0 + 1e-9));

        let excess = |&(b, gradient): &(f64, f64)| if b == 0.0 { gradient.abs() } else { -gradient * b.signum() } - slope(b.abs(), lambda);
        let active = Vec::from_iter(columns.iter().filter(|column| column.0 != 0.0).map(excess));
        let binds = norm >= point.level.radius * (1.0 - 1e-9);
        let multiplier =
            if binds { (active.iter().sum::<f64>() / active.len() as f64).max(0.0) } else { 0.0 };
        let miss = |column: &(f64, f64)| {
            if column.0 == 0.0 {
                excess(column) - multiplier
            } else {
                (excess(column) - multiplier).abs()
            }
        };
        let level = (self.loss(intercept + step, &beta) - self.loss(intercept - step, &beta))
            / (2.0 * step);
        // The differences themselves are good to about 1e-9.
        columns.iter().map(miss).fold(level.abs(), f64::max) / (lambda + multiplier).max(1e-3)
    }
}

fn mean_and_sd(values: &[f64]) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (
        mean,
        (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64)
            .sqrt(),
    )
}

fn family() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["gaussian", "binomial", "poisson", "gamma"][..])
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn every_point_is_optimal_over_all_columns(
        seed in 0..1000_u64,
        family in family(),
        penalty in prop::sample::select(&["lasso", "elastic-net", "scad", "mcp"][..]),
        (rows, columns) in prop::sample::select(&[(90, 8), (40, 90)][..]),
        correlation in 0.0..0.95,
        error in prop::sample::select(&[None, Some((0.2, 0.0)), Some((0.2, 0.08))][..]),
    ) {
        let draw = Scenario { rows, columns, correlation, family, error_variance: 0.2, ..SMALL }.draw(seed);
        let definition = Definition { draw: &draw, family, error };
        let mut settings = json!({ "family": family, "penalty": penalty, "tune": "none" });
        if error.is_some() {
            let matrix = Vec::from_iter((0..columns).map(|j| Vec::from_iter((0..columns).map(|k| definition.covariance(j, k)))));
            let names = Vec::from_iter((0..columns).map(|j| j.to_string()));
            settings["error"] = json!({ "covariance": { "names": names, "rows": matrix } });
        }
        let unit = if family == "gaussian" { mean_and_sd(&draw.y).1 } else { 1.0 };
        let slope = |size: f64, lambda: f64| match penalty {
            "lasso" => lambda,
            "elastic-net" => 0.5 * lambda * (1.0 + size / unit),
            "scad" => lambda.min((3.7 * lambda - size).max(0.0) / 2.7),
            _ => (lambda - size / 3.0).max(0.0),
        };
        let fit = fit(&draw.table(), settings);
        let separable = family != "gaussian" && error.is_none() && matches!(penalty, "scad" | "mcp");
        prop_assert!(fit.stopped.is_none() || separable, "{:?}", fit.stopped);
        for point in fit.path.iter().rev().step_by(7) {
            prop_assert!(point.kkt <= 1e-4);
            let violation = definition.violation(point, slope);
            prop_assert!(violation <= 1.1e-4, "{violation} at {:?}", point.level);
        }
    }

    #[test]
    fn lars_agrees_with_descent_under_ties_and_dependence(
        entries in prop::collection::vec(-1..2_i8, 8 * 13),
        columns in 2..13_usize,
    ) {
        let values = Vec::from_iter(entries.into_iter().map(f64::from));
        let (y, x) = values.split_at(8);
        let sum = Vec::from_iter((0..8).map(|i| x[i] + x[8 + i]));
        let x = Vec::from_iter(x.chunks(8).take(columns).chain([&x[..8], &sum[..]]));
        let [exact, descent] = ["lars", "descent"].map(|solver| {
            let settings = json!({ "family": "gaussian", "solver": solver, "lambda": [0.5, 0.2, 0.05, 0.01, 0.001], "tolerance": 1e-9 });
            let objective = |point: &PathPoint| {
                let terms = &point.coefficients.terms;
                let residual = |i: usize| y[i] - point.coefficients.intercept - terms.iter().map(|&(j, b)| b * x[j][i]).sum::<f64>();
                let norm: f64 = terms.iter().map(|&(j, b)| b.abs() * mean_and_sd(x[j]).1).sum();
                (0..8).map(|i| residual(i).powi(2)).sum::<f64>() / 16.0 + point.level.lambda * norm
            };
            Vec::from_iter(fit(&numbered(x.clone(), y), settings).path.iter().map(objective))
        });
        prop_assert_eq!(exact.len(), 5);
        assert_close(&exact, &descent, 1e-9);
    }

    #[test]
    fn sparse_columns_fit_as_their_dense_twins(seed in 0..1000_u64, family in family(), intercept: bool) {
        let draw = Scenario { family, ..SMALL }.draw(seed);
        let kept = |column: &[f64]| (0..).zip(column).filter(|entry| entry.1.abs() > 1.0).map(|(row, &value)| (row, value)).unzip();
        let parts: Vec<(Vec<u32>, Vec<f64>)> = draw.w.columns().map(kept).collect();
        let sparse = Vec::from_iter(parts.iter().map(|(rows, values)| Column::Sparse { length: SMALL.rows, rows, values }));
        let filled = Vec::from_iter(sparse.iter().map(|column| column.numbers().unwrap().into_owned().into()));
        let [sparse, filled] = [sparse, filled].map(|columns| {
            let table = Table::numbered(columns).unwrap().with("y", draw.y.clone()).unwrap();
            let fit = fit(&table, json!({ "family": family, "intercept": intercept, "tolerance": 1e-8, "tune": "cv-min" }));
            dense(&fit.coefficients, SMALL.columns)
        });
        assert_close(&sparse, &filled, 1e-6);
    }
}

#[test]
fn a_ridge_on_far_more_columns_than_rows_is_optimal() {
    let draw = Scenario { rows: 30, columns: 400, family: "binomial", ..SMALL }.draw(0);
    let fit =
        fit(&draw.table(), json!({ "penalty": "elastic-net", "alpha": 0, "lambda": [10, 0.1] }));
    let definition = Definition { draw: &draw, family: "binomial", error: None };
    assert_eq!(fit.coefficients.terms.len(), 400);
    assert!(definition.violation(&fit.path[1], |size, lambda| lambda * size) < 1e-4);
}

#[test]
fn the_result_does_not_depend_on_the_number_of_threads() {
    for (rows, columns, family) in [(700, 1500, "binomial"), (9000, 60, "gaussian")] {
        let table = Scenario { rows, columns, family, ..SMALL }.draw(0).table();
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                fit(&table, json!({ "tune": "cv-min", "folds": 3, "lambda": [0.1, 0.03, 0.01] }))
                    .path
            })
        });
        assert!(one == three);
    }
}

#[test]
fn a_wide_ridge_path_has_the_points_that_are_solved_alone() {
    for (family, more) in [
        ("gaussian", json!({ "standardize": false, "unpenalized": ["3"] })),
        ("binomial", json!({ "penalty_factors": [["1", 0.2], ["2", 5.0]] })),
        ("poisson", json!({ "intercept": false, "weights": "w" })),
    ] {
        let draw = Scenario { rows: 30, columns: 200, family, ..SMALL }.draw(2);
        let data = draw
            .table()
            .with("w", Vec::from_iter((0..30).map(|row| 0.5 + f64::from(row % 4))))
            .unwrap();
        let ridge =
            json!({ "family": family, "penalty": "elastic-net", "alpha": 0.0, "tune": "none" });
        let ridge = with(ridge, more);
        let path = fit(&data, ridge.clone()).path;
        assert!(path.len() == 100 && path.iter().all(|point| point.kkt <= 1e-4));
        for point in [&path[0], &path[99]] {
            let alone = json!({ "lambda": [point.level.lambda], "tolerance": 1e-9 });
            let alone = fit(&data, with(ridge.clone(), alone)).coefficients;
            assert_close(&dense(&point.coefficients, 201), &dense(&alone, 201), 1e-6);
        }
    }
}
