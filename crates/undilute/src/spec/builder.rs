//! A setter for each option.

use super::{
    BinomialLoss, Family, Initial, MeasurementError, Missing, Monitor, Options, Penalty,
    Predictors, Solver, Start, Steps, Ties, Tune,
};

/// Defines a setter for each field, and fails to compile if one has none.
macro_rules! setters {
    ($($field:ident: $argument:ty => $convert:expr,)*) => {
        impl Options {$(
            #[doc = concat!("Sets [`", stringify!($field), "`](Self#structfield.", stringify!($field), ").")]
            #[must_use]
            pub fn $field(mut self, value: $argument) -> Self {
                self.$field = $convert(value);
                self
            }
        )*}
        const _: fn(Options) = |Options { $($field: _,)* }| ();
    };
}

setters! {
    formula: &str => name,
    predictors: Predictors => same,
    reference: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)> => named_labels,
    column_groups: impl IntoIterator<Item = (String, Vec<String>)> => Vec::from_iter,
    error: MeasurementError => same,
    weights: &str => name,
    cluster: &str => name,
    design_strata: &str => name,
    frequency: &str => name,
    trials: &str => name,
    offset: &str => name,
    drop_incomplete: bool => same,
    missing: Missing => Some,
    auxiliary: impl IntoIterator<Item: Into<String>> => names,
    family: Family => Some,
    event: &str => name,
    loss: BinomialLoss => Some,
    intercept: bool => same,
    group: &str => name,
    random_slopes: impl IntoIterator<Item: Into<String>> => names,
    reml: bool => same,
    time: &str => name,
    entry: &str => name,
    strata: impl IntoIterator<Item: Into<String>> => names,
    ties: Ties => Some,
    penalty: Penalty => same,
    alpha: f64 => Some,
    concavity: f64 => Some,
    gamma: impl IntoIterator<Item = f64> => Vec::from_iter,
    initial: impl IntoIterator<Item = Initial> => Vec::from_iter,
    penalty_factors: impl IntoIterator<Item = (impl Into<String>, f64)> => named_numbers,
    unpenalized: impl IntoIterator<Item: Into<String>> => names,
    standardize: bool => same,
    screen: usize => Some,
    lambda: impl IntoIterator<Item = f64> => Vec::from_iter,
    radius: impl IntoIterator<Item = f64> => Vec::from_iter,
    solver: Solver => same,
    start: Start => same,
    tolerance: f64 => same,
    tune: Tune => Some,
    refit: bool => Some,
    folds: usize => Some,
    fold_column: &str => name,
    pivot_c: f64 => same,
    pivot_alpha: f64 => same,
    per: Steps => same,
    seed: u64 => same,
    monitor: Monitor => same,
}

impl Options {
    /// The defaults, ready for setters.
    pub fn new() -> Self {
        Self::default()
    }
}

fn same<T>(value: T) -> T {
    value
}

fn name(name: &str) -> Option<String> {
    Some(name.to_owned())
}

fn names(names: impl IntoIterator<Item: Into<String>>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}

fn named_numbers(all: impl IntoIterator<Item = (impl Into<String>, f64)>) -> Vec<(String, f64)> {
    all.into_iter().map(|(name, number)| (name.into(), number)).collect()
}

fn named_labels(
    all: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
) -> Vec<(String, String)> {
    all.into_iter().map(|(name, label)| (name.into(), label.into())).collect()
}
