//! Replicates in long form: several rows for each subject.

use super::roles::variables_of;
use super::{check_all_codes, columns_of};
use crate::error::{Error, Result};
use crate::note::Note;
use crate::spec::{Options, Predictors};
use crate::table::{Coding, Column, Labels, Table, UsedRows};
use crate::terms::{Variable, check_reading_count};

/// The table with a row for each subject, and options that name its groups of readings: the
/// numeric predictors that vary within a subject.
pub(crate) fn one_row_for_each_subject(
    table: &Table,
    response: &str,
    by: &str,
    options: &Options,
    notes: &mut Vec<Note>,
) -> Result<(Table<'static>, Options)> {
    let mut options = options.clone();
    options.predictors.exclude.push(by.to_owned());
    let (variables, auxiliary) = variables_of(table, response, &options, notes)?;
    let all = UsedRows::all(table.rows());
    let (subjects, of_row) = all.classes(table, variables.lookup.find(by)?, notes)?;
    let mut rows_of = vec![Vec::new(); subjects.len()];
    of_row.iter().enumerate().for_each(|(row, &subject)| rows_of[subject].push(row));
    let most = rows_of.iter().map(Vec::len).max().unwrap_or(0);
    check_reading_count("the most rows of one subject", most)?;

    let mut used = columns_of(&variables, variables.list.iter().chain(&auxiliary).copied());
    notes.extend(check_all_codes(table, [&used[..], &variables.reserved[..1]].concat(), &all)?);
    used.extend(&variables.reserved);
    used.sort_unstable();
    used.dedup();
    let (mut columns, mut groups) = (Vec::new(), Vec::new());
    for column in used {
        let (name, source) = (&table.names()[column], table.tidy(column, notes));
        let labels =
            |rows: &Vec<usize>| Vec::from_iter(rows.iter().filter_map(|&row| source.label(row)));
        let varies = |rows| labels(rows).array_windows().any(|[a, b]| a != b);
        let is_predictor =
            !variables.reserved.contains(&column) && !auxiliary.contains(&Variable::Column(column));
        match (rows_of.iter().position(varies), source.numbers()) {
            (None, _) => columns.push((name.clone(), first_of_each(&source, &rows_of)?)),
            (Some(_), Some(values)) if is_predictor => {
                let readings = Vec::from_iter((1..=most).map(|k| format!("{name} (reading {k})")));
                for (k, reading) in readings.iter().enumerate() {
                    let value =
                        |rows: &Vec<usize>| rows.get(k).map_or(f64::NAN, |&row| values[row]);
                    columns
                        .push((reading.clone(), Vec::from_iter(rows_of.iter().map(value)).into()));
                }
                groups.push((name.clone(), readings));
            }
            (Some(subject), _) => {
                let problem = format!(
                    "varies within {by} '{}', and only numeric predictors may; if the rows are visits, \
                     use --group",
                    subjects[subject]
                );
                return Err(Error::column(name, problem));
            }
        }
    }
    let kept = |names: &[String]| {
        Vec::from_iter(
            names
                .iter()
                .filter(|name| {
                    variables
                        .find(name)
                        .is_ok_and(|own| variables.list.contains(&own) || auxiliary.contains(&own))
                })
                .cloned(),
        )
    };
    let text = Vec::from_iter(
        columns.iter().map(|own| own.0.clone()).filter(|name| table.coding().is_exact(name)),
    );
    let wide = Table::new(columns)?.coded(Coding { text, unchecked: true, ..Coding::default() })?;
    let (log, log1p) = (kept(&options.predictors.log), kept(&options.predictors.log1p));
    options.predictors = Predictors { log, log1p, ..Predictors::default() };
    options.error.replicates = groups;
    Ok((wide, options))
}

/// Each subject's first value that is not missing.
fn first_of_each(source: &Column, rows_of: &[Vec<usize>]) -> Result<Column<'static>> {
    if let Column::Text(labels) = source {
        let codes = rows_of.iter().map(|rows| rows.iter().find_map(|&row| labels.codes()[row]));
        return Ok(Labels::ordered(labels.levels().to_vec(), codes.collect())?.into());
    }
    let values = source.numbers().unwrap_or_default();
    let first =
        |rows: &Vec<usize>| rows.iter().map(|&row| values[row]).find(|value| !value.is_nan());
    Ok(Vec::from_iter(rows_of.iter().map(|rows| first(rows).unwrap_or(f64::NAN))).into())
}
