//! Finding the columns that are repeated readings of one predictor.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::error::{Error, Result, require};
use crate::spec::MeasurementError;
use crate::table::{Lookup, Table, canonical};

/// The most readings that one predictor may have.
const MOST_READINGS: usize = 64;

/// Refuses too few or too many readings of one predictor, counted as `what`.
pub(crate) fn check_reading_count(what: &'static str, count: usize) -> Result<()> {
    require(what, "between 2 and 64", count as f64, (2..=MOST_READINGS).contains(&count))
}

/// Repeated readings of one predictor.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Group {
    pub name: String,
    /// The column read on each occasion.
    pub occasions: Vec<Option<usize>>,
    /// Groups with the same number here share their occasions.
    pub block: usize,
}

impl Group {
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.occasions.iter().flatten().copied()
    }
}

/// Each row's mean over the readings that it has; NaN if it has none.
pub(crate) fn mean_of_readings(readings: &[Cow<[f64]>]) -> Vec<f64> {
    let mean = |row: usize| {
        let present = readings.iter().map(|reading| reading[row]).filter(|value| !value.is_nan());
        present.clone().sum::<f64>() / present.count() as f64
    };
    (0..readings[0].len()).map(mean).collect()
}

pub(super) fn find_groups(
    table: &Table,
    lookup: &Lookup,
    error: &MeasurementError,
) -> Result<Vec<Group>> {
    let check_count = |count| check_reading_count("the number of readings", count);
    let mut groups = Vec::new();
    for (name, columns) in &error.replicates {
        check_count(columns.len())?;
        let occasions =
            columns.iter().map(|column| lookup.find(column).map(Some)).collect::<Result<_>>()?;
        groups.push(Group { name: name.clone(), occasions, block: columns.len() });
    }
    for (list, suffixes) in error.replicate_suffixes.iter().enumerate() {
        check_count(suffixes.len())?;
        let (mut found, mut positions) = (Vec::new(), HashMap::new());
        for (column, name) in table.names().iter().enumerate() {
            // The longest suffix wins, so that `x_11` is reading `_11` of x and not `1` of `x_1`.
            let stems = suffixes
                .iter()
                .enumerate()
                .filter_map(|(k, suffix)| Some((k, stem(name, suffix)?)));
            let Some((occasion, stem)) = stems.min_by_key(|found| found.1.len()) else { continue };
            let position = *positions.entry(stem).or_insert(found.len());
            if position == found.len() {
                let (occasions, block) = (vec![None; suffixes.len()], MOST_READINGS + 1 + list);
                found.push(Group { name: stem.to_owned(), occasions, block });
            }
            found[position].occasions[occasion] = Some(column);
        }
        let mut found = join_spellings(found);
        found.retain(|group| group.columns().count() > 1);
        if found.is_empty() {
            return Err(Error::NoReplicates { suffixes: suffixes.clone() });
        }
        groups.append(&mut found);
    }
    Ok(groups)
}

fn stem<'n>(name: &'n str, suffix: &str) -> Option<&'n str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(suffix.len())?)?;
    (end.eq_ignore_ascii_case(suffix) && !stem.is_empty()).then_some(stem)
}

/// Joins groups such as `Chol` and `chol`, unless both have a reading on one occasion.
fn join_spellings(groups: Vec<Group>) -> Vec<Group> {
    let (mut joined, mut positions) = (Vec::<Group>::new(), HashMap::new());
    for group in groups {
        let key = canonical(&group.name, false).into_owned();
        let position = *positions.entry(key).or_insert(joined.len());
        let is_disjoint = |first: &&mut Group| {
            first.occasions.iter().zip(&group.occasions).all(|(a, b)| a.and(*b).is_none())
        };
        match joined.get_mut(position).filter(is_disjoint) {
            Some(first) => {
                first.occasions.iter_mut().zip(group.occasions).for_each(|(a, b)| *a = a.or(b));
            }
            None => joined.push(group),
        }
    }
    joined
}
