//! What happened in each row of a table, read as a model read its training rows.

use crate::error::{Error, Result, list};
use crate::frame::{Survival, check_codes, find_label, successes};
use crate::output::Model;
use crate::spec::Options;
use crate::table::{Lookup, Table, UsedRows};
use crate::terms::read_numbers;

/// One outcome. A row of trials has two: its events, and the rest.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Case {
    pub row: usize,
    pub y: f64,
    pub weight: f64,
    pub time: f64,
    pub entry: Option<f64>,
    pub stratum: usize,
}

/// The cases of the rows that have an outcome and a weight above zero, in the table's order.
pub(super) fn read(model: &Model, table: &Table, weights: &[&str]) -> Result<Vec<Case>> {
    let (lookup, outcome) = (Lookup::new(table.names()), model.outcome());
    let mut is_complete = vec![true; table.rows()];
    for name in model.outcome_columns().iter().map(String::as_str).chain(weights.iter().copied()) {
        let blanks = table.columns()[lookup.find(name)?].missing_rows();
        blanks.into_iter().for_each(|row| is_complete[row] = false);
    }
    let rows = UsedRows::such_that(table.rows(), |row| is_complete[row]);
    let response = lookup.find(model.response())?;
    check_codes(table, response, &rows, |_| false)?;
    let not_negative = |value| if value >= 0.0 { Ok(()) } else { Err("zero or more") };
    let counts = |name: &str| rows.numbers(table, lookup.find(name)?, not_negative);

    let case = |&row: &usize| Case { row, weight: 1.0, ..Case::default() };
    let mut cases = Vec::from_iter(rows.indices.iter().map(case));
    for name in weights {
        cases.iter_mut().zip(counts(name)?).for_each(|(case, weight)| case.weight *= weight);
    }
    let (time, entry, strata) =
        (outcome.time.clone(), outcome.entry.clone(), outcome.strata.clone());
    let follow_up = Options { time, entry, strata, ..Options::default() };
    if let Some(own) = Survival::read(table, &lookup, &rows, &follow_up, &mut Vec::new())? {
        for (at, case) in cases.iter_mut().enumerate() {
            (case.time, case.entry) = (own.exits[at], own.entries.as_ref().map(|all| all[at]));
            case.stratum = own.strata.as_ref().map_or(0, |strata| strata.of_row[at]);
        }
    }
    if let Some(name) = &outcome.trials {
        let mut trials = counts(name)?;
        if outcome.counts_failures {
            trials.iter_mut().zip(counts(model.response())?).for_each(|(all, yes)| *all += yes);
        }
        let split = |((case, all), yes): ((Case, &f64), f64)| {
            [(1.0, yes), (0.0, all - yes)].map(|(y, count)| Case {
                y,
                weight: case.weight * count,
                ..case
            })
        };
        let events = successes(table, response, &rows, &trials)?;
        cases = cases.into_iter().zip(&trials).zip(events).flat_map(split).collect();
    } else {
        let values = responses(model, table, response, &rows)?;
        cases.iter_mut().zip(values).for_each(|(case, y)| case.y = y);
    }
    cases.retain(|case| case.weight > 0.0);
    Ok(cases)
}

fn responses(model: &Model, table: &Table, column: usize, rows: &UsedRows) -> Result<Vec<f64>> {
    let Some(event) = model.event() else {
        let Some(transform) = model.outcome().transform else {
            return rows.numbers(table, column, |y| model.family().likelihood().check(y));
        };
        rows.numbers(table, column, |_| Ok(()))?;
        return Ok(rows.select(read_numbers(table, &[column], Some(transform))?).into_owned());
    };
    let (labels, classes) = rows.classes(table, column, &mut Vec::new())?;
    let found = find_label(&labels, event);
    if found.is_none() && labels.len() > 1 {
        let problem = format!("never holds the event '{event}'; its values are {}", list(&labels));
        return Err(Error::column(model.response(), problem));
    }
    Ok(classes.into_iter().map(|class| f64::from(Some(class) == found)).collect())
}
