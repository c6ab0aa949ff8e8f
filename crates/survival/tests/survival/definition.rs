//! The partial likelihood as the textbooks write it, in quadratic time.

use mesim::Cohort;
use optim::{Design, Rows, Sample};
use proptest::prelude::*;
use survival::{Cox, FollowUp, RiskSets, Ties};

#[derive(Debug, Clone, Default)]
pub struct Study {
    pub entry: Vec<f64>,
    pub exit: Vec<f64>,
    pub event: Vec<f64>,
    pub strata: Vec<usize>,
    pub weights: Vec<f64>,
    pub ties: Ties,
}

impl Study {
    pub fn follow_up(&self) -> FollowUp<'_> {
        let (entry, strata) = (Some(&self.entry[..]), Some(&self.strata[..]));
        FollowUp { exit: &self.exit, event: &self.event, entry, strata, frequencies: None }
    }

    pub fn risk_sets(&self) -> RiskSets {
        RiskSets::new(self.follow_up(), self.ties).unwrap()
    }

    pub fn events(&self) -> impl Iterator<Item = usize> {
        (0..self.exit.len()).filter(|&i| self.event[i] == 1.0 && self.weights[i] > 0.0)
    }

    /// The rows at risk when row `i` exits.
    pub fn at_risk(&self, i: usize) -> Vec<usize> {
        let watched = |j: usize| self.entry[j] < self.exit[i] && self.exit[i] <= self.exit[j];
        let counts = |j: usize| self.strata[j] == self.strata[i] && self.weights[j] > 0.0;
        (0..self.exit.len()).filter(|&j| watched(j) && counts(j)).collect()
    }

    /// The log-likelihood, and its derivative in each η.
    pub fn log_likelihood(&self, eta: &[f64]) -> (f64, Vec<f64>) {
        let (mut value, mut score) = (0.0, vec![0.0; eta.len()]);
        for i in self.events() {
            let rows = self.at_risk(i);
            let is_tied = |j: &usize| self.event[*j] == 1.0 && self.exit[*j] == self.exit[i];
            let tied = Vec::from_iter(rows.iter().copied().filter(is_tied));
            let weight = tied.iter().map(|&j| self.weights[j]).sum::<f64>() / tied.len() as f64;
            let fraction = match self.ties {
                Ties::Efron => tied.binary_search(&i).unwrap() as f64 / tied.len() as f64,
                Ties::Breslow => 0.0,
            };
            let top = rows.iter().map(|&j| eta[j]).fold(f64::MIN, f64::max);
            let risk = |j: &usize| {
                self.weights[*j] * (eta[*j] - top).exp() * (1.0 - fraction * f64::from(is_tied(j)))
            };
            let total: f64 = rows.iter().map(risk).sum();
            value += self.weights[i] * eta[i] - weight * (total.ln() + top);
            score[i] += self.weights[i];
            rows.iter().for_each(|j| score[*j] -= weight * risk(j) / total);
        }
        (value, score)
    }
}

/// Small studies with ties, strata, delayed entry and rows left out, each with a value for every row.
pub fn studies(most_rows: usize) -> impl Strategy<Value = (Study, Vec<f64>)> {
    let row = (0..30_u32, 1..20_u32, any::<bool>(), 0..2_usize, 0..4_u32, -1.0..1.0);
    let build = |(rows, delayed, efron): (Vec<_>, bool, bool)| {
        let ties = if efron { Ties::Efron } else { Ties::Breslow };
        let (mut study, mut values) = (Study { ties, ..Study::default() }, Vec::new());
        for (entry, length, event, stratum, weight, value) in rows {
            let entry = if delayed { f64::from(entry) } else { 0.0 };
            study.entry.push(entry);
            study.exit.push(entry + f64::from(length));
            study.event.push(f64::from(event));
            study.strata.push(7 * stratum);
            study.weights.push(f64::from(weight));
            values.push(value);
        }
        (study.event[0], study.weights[0]) = (1.0, 2.0);
        (study, values)
    };
    (prop::collection::vec(row, 1..most_rows), any::<bool>(), any::<bool>()).prop_map(build)
}

pub fn config() -> ProptestConfig {
    let rng_seed = prop::test_runner::RngSeed::Fixed(18);
    ProptestConfig { rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (k, (a, b)) in found.iter().zip(expected).enumerate() {
        assert!((a - b).abs() <= tolerance * b.abs().max(1.0), "at {k}: {a}, not {b}");
    }
}

/// Hands `check` the model of these columns.
pub fn with_cox<T>(
    study: &Study,
    columns: &[Vec<f64>],
    check: impl FnOnce(&Sample, &Cox) -> T,
) -> T {
    let values = columns.concat();
    let design = Design::from_column_major(&values, study.exit.len()).unwrap();
    let rows = Rows { response: &study.event, weights: Some(&study.weights), offset: None };
    let (sample, sets) = (Sample::new(&design, rows, true).unwrap(), study.risk_sets());
    check(&sample, &Cox::new(&sample, &sets).unwrap())
}

impl From<Cohort> for Study {
    fn from(Cohort { entry, exit, event }: Cohort) -> Self {
        let (strata, weights) = (vec![0; exit.len()], vec![1.0; exit.len()]);
        Self { entry, exit, event, strata, weights, ties: Ties::Efron }
    }
}
