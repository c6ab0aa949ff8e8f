//! Rows that stand for many observations: frequencies, and successes out of trials.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Binomial, Distribution};
use statrs::function::gamma::ln_gamma;

use super::event::Classes;
use super::folds::DEFAULT_FOLDS;
use crate::error::{Error, Result, at_least};
use crate::spec::Options;
use crate::table::{Lookup, Table, UsedRows};

/// Larger counts are not exact as floats.
const MOST_COUNTED: f64 = 9e15;

/// Observations that are alike in everything. One row of the table may give several.
struct Cell {
    row: usize,
    frequency: f64,
    is_event: bool,
    fold: usize,
}

/// The rows of aggregated data, as a fit sees them.
pub(super) struct Aggregated {
    /// A row with trials appears for its events and again for its non-events.
    pub rows: UsedRows,
    pub frequencies: Vec<f64>,
    /// With trials, which of those are events.
    pub events: Option<Vec<f64>>,
    /// The logarithm of the number of orders in which the trials could have fallen.
    pub log_combinations: f64,
    /// Each row's fold, if the observations were dealt among the folds one by one.
    pub folds: Option<Vec<usize>>,
}

impl Aggregated {
    /// `None` unless the options name frequencies or trials.
    pub fn read(
        table: &Table,
        lookup: &Lookup,
        response: usize,
        rows: &UsedRows,
        counts_failures: bool,
        options: &Options,
    ) -> Result<Option<Self>> {
        let is_count = |value: f64| match value {
            0.0..MOST_COUNTED if value.fract() == 0.0 => Ok(()),
            _ => Err("a whole number, zero or more"),
        };
        let counts = |name: &String| rows.numbers(table, lookup.find(name)?, is_count);
        let [frequencies, trials] =
            [&options.frequency, &options.trials].map(|name| name.as_ref().map(counts).transpose());
        let (frequencies, mut trials) = (frequencies?, trials?);
        if frequencies.is_none() && trials.is_none() {
            return Ok(None);
        }
        if counts_failures {
            let successes = rows.numbers(table, response, is_count)?;
            trials.iter_mut().flatten().zip(successes).for_each(|(all, more)| *all += more);
        }
        let successes = trials.as_ref().map(|all| successes(table, response, rows, all));
        let successes = successes.transpose()?;

        let (mut cells, mut log_combinations) = (Vec::new(), 0.0);
        for (at, &row) in rows.indices.iter().enumerate() {
            let times = frequencies.as_ref().map_or(1.0, |all| all[at]);
            let [yes, all] = [&successes, &trials].map(|own| own.as_ref().map_or(1.0, |v| v[at]));
            let cell =
                |(count, is_event)| Cell { row, frequency: times * count, is_event, fold: 0 };
            cells.extend([(yes, true), (all - yes, false)].map(cell));
            log_combinations +=
                times * (ln_gamma(all + 1.0) - ln_gamma(yes + 1.0) - ln_gamma(all - yes + 1.0));
        }
        cells.retain(|cell| cell.frequency > 0.0);
        at_least("a fit", 1, "trials", cells.len())?;
        let kept_whole = [&options.fold_column, &options.group, &options.cluster];
        let is_dealt = options.uses_folds() && kept_whole.iter().all(|name| name.is_none());
        if is_dealt {
            cells = deal(&cells, options.folds.unwrap_or(DEFAULT_FOLDS), options.seed);
        }
        Ok(Some(Self {
            rows: rows.rearranged(cells.iter().map(|cell| cell.row).collect()),
            frequencies: cells.iter().map(|cell| cell.frequency).collect(),
            events: trials.map(|_| cells.iter().map(|cell| f64::from(cell.is_event)).collect()),
            log_combinations,
            folds: is_dealt.then(|| cells.iter().map(|cell| cell.fold).collect()),
        }))
    }

    /// Counts the classes in observations instead of rows.
    pub fn recount(&self, classes: &mut Classes, events: &[f64]) {
        let total = |class: f64| {
            let rows = self.frequencies.iter().zip(events).filter(|row| *row.1 == class);
            rows.map(|row| row.0).sum::<f64>().round() as usize
        };
        (classes.events, classes.non_events) = (total(1.0), total(0.0));
    }
}

/// Each row's number of successes, from a response that counts them or gives their share.
pub(crate) fn successes(
    table: &Table,
    column: usize,
    rows: &UsedRows,
    trials: &[f64],
) -> Result<Vec<f64>> {
    let mut values = rows.numbers(table, column, |_| Ok(()))?;
    let are_counts = values.iter().all(|value| value.fract() == 0.0);
    for ((value, &trials), &row) in values.iter_mut().zip(trials).zip(&rows.indices) {
        let (most, rule) = match are_counts {
            true => (trials, "a count between zero and the row's trials"),
            false => (1.0, "a share between 0 and 1, unless every row is a whole number"),
        };
        if !(0.0..=most).contains(value) {
            return Err(Error::value(&table.names()[column], row, value, rule));
        }
        *value *= trials / most;
    }
    Ok(values)
}

/// Sends each observation to a fold at random, as if it had a row of its own.
fn deal(cells: &[Cell], folds: usize, seed: u64) -> Vec<Cell> {
    let (rng, mut dealt) = (&mut ChaCha8Rng::seed_from_u64(seed), Vec::new());
    for cell in cells {
        // A rounded share leaves a fraction of an observation.
        let whole = cell.frequency.round().max(1.0);
        let mut left = whole as u64;
        for fold in 0..folds {
            let law = Binomial::new(left, 1.0 / (folds - fold) as f64);
            let drawn = law.map_or(left, |law| law.sample(rng));
            left -= drawn;
            let frequency = cell.frequency * drawn as f64 / whole;
            dealt.extend((drawn > 0).then_some(Cell { frequency, fold, ..*cell }));
        }
    }
    dealt
}
