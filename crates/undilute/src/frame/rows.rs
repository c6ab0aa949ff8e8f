//! Which rows a fit uses.

use crate::error::{Error, Result, at_least};
use crate::note::Note;
use crate::spec::{Missing, Options};
use crate::table::{Table, UsedRows};
use crate::terms::{Predictor, Variables};

/// The rows whose weight, frequency and trials are not zero. The others count for nothing, so they
/// are not even read.
pub(super) fn weighted(
    table: &Table,
    columns: &[usize],
    notes: &mut Vec<Note>,
) -> Result<UsedRows> {
    let weights: Vec<_> = columns.iter().map(|&j| table.numbers(j)).collect::<Result<_>>()?;
    let rows = UsedRows::such_that(table.rows(), |row| weights.iter().all(|own| own[row] != 0.0));
    match table.rows() - rows.len() {
        0 => {}
        _ if rows.len() == 0 => {
            return Err(Error::column(
                &table.names()[columns[0]],
                "has a weight of zero in every row",
            ));
        }
        rows => notes.push(Note::ZeroWeights { rows }),
    }
    Ok(rows)
}

/// The rows to use, and those of them that have a response. `needed` are the predictors in which
/// a blank costs a row.
pub(super) fn choose(
    rows: UsedRows,
    variables: &Variables,
    needed: &[&Predictor],
    models_blanks: bool,
    options: &Options,
) -> Result<(UsedRows, UsedRows)> {
    let (table, drops_all) = (variables.table, options.missing == Some(Missing::Drop));
    let is_validated = !options.auxiliary.is_empty();
    if !(options.drop_incomplete || drops_all || is_validated || options.screen.is_some()) {
        at_least("a fit", 2, "rows", rows.len())?;
        return Ok((rows.clone(), rows));
    }
    // The columns of standard errors come last, and are blank wherever their predictors are.
    let roles = variables.reserved.len() - if models_blanks { options.error.sd.len() } else { 0 };
    let named = |&j: &usize| (table.names()[j].as_str(), &table.columns()[j]);
    let mut columns = Vec::from_iter(variables.reserved[..roles].iter().map(named));
    columns.extend(needed.iter().map(|(variable, column)| (variables.name(*variable), column)));
    let with_response = rows.clone().complete(columns[0], &columns[1..], drops_all)?;
    at_least("a fit", 2, "complete rows", with_response.len())?;
    if !is_validated {
        return Ok((with_response.clone(), with_response));
    }
    let mut is_used = vec![false; table.rows()];
    with_response
        .indices
        .iter()
        .chain(&rows.blanks(columns[0].1))
        .for_each(|&row| is_used[row] = true);
    let mut used = UsedRows::such_that(table.rows(), |row| is_used[row]);
    used.dropped = with_response.dropped.clone();
    used.dropped.rows = rows.len() - used.len();
    used.dropped.columns.retain(|blanks| blanks.0 != columns[0].0);
    Ok((used, with_response))
}

/// The position of each of `some` rows among `all`.
pub(super) fn positions(some: &UsedRows, all: &UsedRows) -> Vec<usize> {
    let mut wanted = some.indices.iter().peekable();
    (0..all.len()).filter(|&at| wanted.next_if_eq(&&all.indices[at]).is_some()).collect()
}

/// `values` at their `positions` among so many rows, with the first standing in elsewhere.
pub(super) fn spread<T: Copy>(values: Vec<T>, positions: &[usize], rows: usize) -> Vec<T> {
    if values.len() == rows {
        return values;
    }
    let mut spread = vec![values[0]; rows];
    positions.iter().zip(values).for_each(|(&at, value)| spread[at] = value);
    spread
}
