//! Dividing rows into folds.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::Response;
use crate::error::{Error, Result, at_least};
use crate::spec::Options;

pub(super) const DEFAULT_FOLDS: usize = 10;

/// The rows of each fold: as `given` for each row, or else drawn if need be.
pub(super) fn make(
    response: &Response,
    subjects: Option<&[usize]>,
    given: Option<Vec<usize>>,
    options: &Options,
) -> Result<Vec<Vec<usize>>> {
    let events = response.classes.as_ref().map(|_| &response.values[..]);
    let folds = match given {
        Some(folds) => {
            as_given(options.fold_column.as_deref().unwrap_or_default(), &folds, subjects)?
        }
        None if options.uses_folds() => {
            draw_folds(response.values.len(), events, subjects, options.folds, options.seed)?
        }
        None => Vec::new(),
    };
    let Some(classes) = response.classes.as_ref().filter(|_| options.uses_folds()) else {
        return Ok(folds);
    };
    let needed = &[(1.0, "with"), (0.0, "without")][..if response.family.is_cox() { 1 } else { 2 }];
    for &(class, word) in needed {
        let holds_class =
            |rows: &&Vec<usize>| rows.iter().any(|&row| response.values[row] == class);
        if folds.iter().filter(holds_class).count() < 2 {
            let problem = format!(
                "has too few rows {word} '{}' to cross-validate: one fold holds that whole class",
                classes.event
            );
            return Err(Error::column(&response.name, problem));
        }
    }
    Ok(folds)
}

/// The rows of each fold, drawn at random. Each class is spread evenly over the folds, and a
/// subject's or a cluster's rows stay together.
pub(crate) fn draw_folds(
    rows: usize,
    classes: Option<&[f64]>,
    subjects: Option<&[usize]>,
    count: Option<usize>,
    seed: u64,
) -> Result<Vec<Vec<usize>>> {
    let units = subjects.map_or(rows, |all| all.iter().max().map_or(0, |last| last + 1));
    let count = count.unwrap_or(DEFAULT_FOLDS.min(units).max(2));
    at_least("this many folds", count, if subjects.is_some() { "groups" } else { "rows" }, units)?;
    let mut order = Vec::from_iter(0..units);
    order.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    if let (Some(classes), None) = (classes, subjects) {
        order.sort_by_key(|&row| classes[row] > 0.0);
    }
    let mut folds = vec![0; units];
    order.iter().enumerate().for_each(|(turn, &unit)| folds[unit] = turn % count);
    Ok(gather((0..rows).map(|row| folds[subjects.map_or(row, |all| all[row])]), count))
}

/// The rows of each fold, from a column that names them.
fn as_given(name: &str, folds: &[usize], subjects: Option<&[usize]>) -> Result<Vec<Vec<usize>>> {
    let count = folds.iter().max().map_or(0, |last| last + 1);
    at_least("cross-validation", 2, "folds", count)?;
    let mut homes = vec![None; folds.len()];
    for (&subject, fold) in subjects.unwrap_or_default().iter().zip(folds) {
        if homes[subject].get_or_insert(fold) != &fold {
            return Err(Error::column(
                name,
                "splits a group or a cluster between folds, which would make cross-validation optimistic",
            ));
        }
    }
    let mut folds = gather(folds.iter().copied(), count);
    folds.retain(|rows| !rows.is_empty());
    Ok(folds)
}

fn gather(folds: impl Iterator<Item = usize>, count: usize) -> Vec<Vec<usize>> {
    let mut rows = vec![Vec::new(); count];
    folds.enumerate().for_each(|(row, fold)| rows[fold].push(row));
    rows
}
