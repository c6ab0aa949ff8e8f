//! Dividing rows into folds.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::error::at_least;
use crate::{Error, Options, Result};

const DEFAULT_FOLDS: usize = 10;

/// The rows of each fold, drawn at random. Each class is spread evenly over the folds, and a
/// subject's rows stay together.
pub(crate) fn draw(
    rows: usize,
    classes: Option<&[f64]>,
    subjects: Option<&[usize]>,
    options: &Options,
) -> Result<Vec<Vec<usize>>> {
    let units = subjects.map_or(rows, |all| all.iter().max().map_or(0, |last| last + 1));
    let count = options.folds.unwrap_or(DEFAULT_FOLDS.min(units).max(2));
    at_least("this many folds", count, if subjects.is_some() { "groups" } else { "rows" }, units)?;
    let mut order = Vec::from_iter(0..units);
    order.shuffle(&mut ChaCha8Rng::seed_from_u64(options.seed));
    if let (Some(classes), None) = (classes, subjects) {
        order.sort_by_key(|&row| classes[row] > 0.0);
    }
    let mut folds = vec![0; units];
    order.iter().enumerate().for_each(|(turn, &unit)| folds[unit] = turn % count);
    Ok(gather((0..rows).map(|row| folds[subjects.map_or(row, |all| all[row])]), count))
}

/// The rows of each fold, from a column that names them.
pub(crate) fn given(
    name: &str,
    folds: &[usize],
    count: usize,
    subjects: Option<&[usize]>,
) -> Result<Vec<Vec<usize>>> {
    at_least("cross-validation", 2, "folds", count)?;
    let mut homes = vec![None; folds.len()];
    for (&subject, fold) in subjects.unwrap_or_default().iter().zip(folds) {
        if homes[subject].get_or_insert(fold) != &fold {
            return Err(Error::column(
                name,
                "splits a group between folds, which would make cross-validation optimistic",
            ));
        }
    }
    Ok(gather(folds.iter().copied(), count))
}

/// Checks that no fold holds a whole class. The error is "with" or "without" the event.
pub(crate) fn check_classes(
    folds: &[Vec<usize>],
    events: &[f64],
    weights: Option<&[f64]>,
) -> Result<(), &'static str> {
    [(1.0, "with"), (0.0, "without")].into_iter().try_for_each(|(class, word)| {
        let counts =
            |&row: &usize| events[row] == class && weights.is_none_or(|all| all[row] > 0.0);
        if folds.iter().filter(|rows| rows.iter().any(counts)).count() > 1 {
            Ok(())
        } else {
            Err(word)
        }
    })
}

fn gather(folds: impl Iterator<Item = usize>, count: usize) -> Vec<Vec<usize>> {
    let mut rows = vec![Vec::new(); count];
    folds.enumerate().for_each(|(row, fold)| rows[fold].push(row));
    rows
}
