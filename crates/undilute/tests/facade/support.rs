//! Shorthand for tables, options and simulated data.

use proptest::test_runner::{Config, RngSeed};
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use undilute::mesim::{self, Covariates, ErrorVariance, Matrix, Stream};
use undilute::{Coefficients, Column, Fit, Labels, Options, Table};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn options(json: Value) -> Options {
    serde_json::from_value(json).unwrap()
}

#[track_caller]
pub fn fit(table: &Table, json: Value) -> Fit {
    undilute::fit(table, "y", &options(json)).unwrap()
}

#[track_caller]
pub fn refusal(table: &Table, json: Value) -> String {
    undilute::fit(table, "y", &options(json)).expect_err("the fit should be refused").to_string()
}

/// A fit's notes, as one text.
pub fn notes(fit: &Fit) -> String {
    Vec::from_iter(fit.notes.iter().map(ToString::to_string)).join("; ")
}

/// A peer's answers, from `tests/data`.
pub fn stored(name: &str) -> Value {
    let path = format!("{}/tests/data/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

pub fn read<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

/// Stored columns of numbers or text, in which null is a blank.
pub fn stored_table(columns: &Value) -> Table<'static> {
    let column = |values: &Value| match Vec::<Option<f64>>::deserialize(values) {
        Ok(numbers) => Vec::from_iter(numbers.iter().map(|x| x.unwrap_or(f64::NAN))).into(),
        Err(_) => Column::Text(Labels::new(values.as_array().unwrap().iter().map(Value::as_str))),
    };
    Table::new(columns.as_object().unwrap().iter().map(|(name, own)| (name, column(own)))).unwrap()
}

/// Some rows of a table, perhaps more than once.
pub fn rows_of(table: &Table, rows: &[usize]) -> Table<'static> {
    let pick = |column: &Column| match column {
        Column::Text(labels) => Column::Text(Labels::new(rows.iter().map(|&row| labels.get(row)))),
        _ => Vec::from_iter(rows.iter().map(|&row| column.numbers().unwrap()[row])).into(),
    };
    Table::new(table.names().iter().zip(table.columns().iter().map(pick))).unwrap()
}

pub fn table(columns: &[(&str, &[f64])]) -> Table<'static> {
    Table::new(columns.iter().map(|(name, values)| (*name, values.to_vec().into()))).unwrap()
}

/// Columns named 0, 1, … and the response `y`.
pub fn numbered<'c>(columns: impl IntoIterator<Item = &'c [f64]>, y: &[f64]) -> Table<'static> {
    let columns = columns.into_iter().map(|column| column.to_vec().into());
    Table::numbered(columns).unwrap().with("y", y.to_vec()).unwrap()
}

/// A function of each row's number and value.
pub fn map(values: &[f64], f: impl Fn(usize, f64) -> f64) -> Vec<f64> {
    values.iter().enumerate().map(|(row, &value)| f(row, value)).collect()
}

pub fn text<'s>(labels: impl Iterator<Item = &'s str> + Clone) -> Column<'static> {
    Column::Text(Labels::new(labels.map(Some)))
}

/// The intercept, then every coefficient.
pub fn dense(coefficients: &Coefficients, columns: usize) -> Vec<f64> {
    [coefficients.intercept].into_iter().chain((0..columns).map(|j| coefficients.get(j))).collect()
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    let close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs().max(1.0);
    assert!(found.iter().zip(expected).all(close), "{found:?} is not {expected:?}");
}

/// The mean of each of some measures over seeded runs.
pub fn average<const N: usize>(runs: u64, run: impl Fn(u64) -> [f64; N] + Sync + Send) -> [f64; N] {
    let all: Vec<_> = (0..runs).into_par_iter().map(run).collect();
    std::array::from_fn(|k| all.iter().map(|one| one[k]).sum::<f64>() / runs as f64)
}

/// AR(1) covariates, of which the first few matter.
#[derive(Clone, Copy)]
pub struct Scenario {
    pub rows: usize,
    pub columns: usize,
    pub correlation: f64,
    pub effects: &'static [f64],
    pub family: &'static str,
    pub error_variance: f64,
}

pub const SMALL: Scenario = Scenario {
    rows: 120,
    columns: 10,
    correlation: 0.4,
    effects: &[0.8, 0.0, -0.6],
    family: "gaussian",
    error_variance: 0.0,
};

pub struct Draw {
    pub x: Matrix,
    pub w: Matrix,
    pub y: Vec<f64>,
    pub beta: Vec<f64>,
}

impl Scenario {
    pub fn draw(self, seed: u64) -> Draw {
        let rng = &mut Stream::new(11, seed);
        let x = Covariates::Ar1 { correlation: self.correlation }
            .sample(self.rows, self.columns, rng)
            .unwrap();
        let beta =
            mesim::coefficients(self.columns, self.effects.iter().copied().enumerate()).unwrap();
        let family = match self.family {
            "gaussian" => mesim::Family::Gaussian { sd: 1.0 },
            "binomial" => mesim::Family::Binomial,
            "poisson" => mesim::Family::Poisson,
            _ => mesim::Family::Gamma { shape: 2.0 },
        };
        let y = family.sample(&x.linear_predictor(0.0, &beta).unwrap(), rng).unwrap();
        let w = ErrorVariance::Scalar(self.error_variance).add_to(&x, rng).unwrap();
        Draw { x, w, y, beta }
    }
}

impl Draw {
    pub fn table(&self) -> Table<'static> {
        numbered(self.w.columns(), &self.y)
    }

    pub fn score(&self, fit: &Fit) -> mesim::metrics::Score {
        mesim::metrics::score(&dense(&fit.coefficients, self.beta.len())[1..], &self.beta).unwrap()
    }
}
