//! From a named table to the numbers that a solver sees, with the checks on what columns mean.

mod codes;
mod event;
mod folds;
mod identifiers;
mod outliers;
mod response;
mod screened;

use std::ops::Range;
use std::sync::Arc;

use optim::{Design, Rows, Sample};
use rayon::prelude::*;

use crate::error::{Error, Result, at_least};
use crate::note::Note;
use crate::spec::{MeasurementError, Options, Predictors};
use crate::table::{Table, UsedRows};
use crate::terms::{Features, Predictor, Variable, Variables};
pub(crate) use codes::check_codes;
pub use event::Classes;
pub(crate) use identifiers::words;
pub(crate) use outliers::dominant_rows;
pub(crate) use response::{Response, distinct};
pub(crate) use screened::Candidates;
use screened::{Screener, Survivors};

/// A wide table could otherwise give thousands of notes of one kind.
const MOST_NOTES_ON_CODES: usize = 5;

/// The grouping of a mixed model.
pub(crate) struct Grouping {
    pub labels: Arc<[String]>,
    pub of_row: Vec<usize>,
    /// The values of each column that has a random slope.
    pub slopes: Vec<Vec<f64>>,
}

/// Everything that a fit reads from its table, on the rows that it uses.
pub(crate) struct Frame<'a> {
    pub variables: Variables<'a>,
    pub rows: UsedRows,
    pub response: Response,
    pub weights: Option<Vec<f64>>,
    pub offset: Option<Vec<f64>>,
    pub grouping: Option<Grouping>,
    /// The rows of each fold; empty if the fit has no use for them.
    pub folds: Vec<Vec<usize>>,
    pub features: Features,
    pub survivors: Option<Survivors>,
    pub notes: Vec<Note>,
}

impl<'a> Frame<'a> {
    pub fn read(table: &'a Table, response: &str, options: &Options) -> Result<(Self, Design<'a>)> {
        at_least("a fit", 2, "rows", table.rows())?;
        let roles = [&options.weights, &options.offset, &options.group, &options.fold_column];
        let reserved = Vec::from_iter(
            [response].into_iter().chain(roles.into_iter().flatten().map(String::as_str)),
        );
        let (forced, mut notes) = (Vec::from_iter(options.forced()), Vec::new());
        let variables = predictors_of(
            table,
            &options.predictors,
            &options.error,
            &reserved,
            &forced,
            &mut notes,
        )?;
        let column = |name: &Option<String>| variables.lookup.get(name.as_deref()?);
        let mut predictors = variables.predictors(&mut notes)?;

        let rows = weighted_rows(table, column(&options.weights), &mut notes)?;
        let forced: Vec<Variable> =
            forced.iter().map(|name| variables.find(name)).collect::<Result<_>>()?;
        let screen = |keep| Screener::new(&variables, &predictors, &rows, &forced, keep, options);
        let screener = options.screen.map(screen).transpose()?;
        let rows = if options.drop_incomplete || screener.is_some() {
            let is_kept = |own: &&Predictor| screener.as_ref().is_none_or(|all| all.keeps(own.0));
            complete_rows(rows, &variables, predictors.iter().filter(is_kept))?
        } else {
            rows
        };
        at_least("a fit", 2, "complete rows", rows.len())?;
        notes.extend(rows.dropped.note());

        let numeric_roles = [Some(variables.reserved[0]), column(&options.offset)];
        notes.extend(check_all_codes(table, numeric_roles.into_iter().flatten().collect(), &rows)?);
        let mut response = Response::new(table, variables.reserved[0], &rows, options, &mut notes)?;
        let not_negative = |weight| if weight >= 0.0 { Ok(()) } else { Err("zero or more") };
        let weights =
            column(&options.weights).map(|j| rows.numbers(table, j, not_negative)).transpose()?;
        let offset =
            column(&options.offset).map(|j| rows.numbers(table, j, |_| Ok(()))).transpose()?;
        let mut classes =
            |name| column(name).map(|j| rows.classes(table, j, &mut notes)).transpose();
        let (subjects, given_folds) = (classes(&options.group)?, classes(&options.fold_column)?);
        let groups = subjects.as_ref().map(|subjects| &subjects.1[..]);
        let folds = folds::make(&response, groups, given_folds, options)?;

        let survivors = screener.map(|all| all.repeat_in_folds(&rows, &folds)).transpose()?;
        if let Some(survivors) = &survivors {
            let screened = columns_of(&variables, predictors.iter().map(|own| own.0));
            notes.extend(check_all_codes(table, screened, &rows)?);
            predictors.retain(|predictor| survivors.is_needed(predictor.0));
            let nonresponse = rows.dropped.columns.iter().any(|blank| blank.0 == response.name);
            notes.push(Note::Screened {
                kept: survivors.kept(),
                of: survivors.candidates,
                nonresponse,
            });
        }
        let (features, design) = Features::encode(&variables, predictors, &rows, &mut notes)?;
        if survivors.is_none() {
            notes.extend(check_all_codes(table, suspects(&variables, &features, &design), &rows)?);
        }

        let slope = |name: &String| {
            Ok(rows.select(variables.reading(variables.lookup.find(name)?)?).into_owned())
        };
        let slopes = options.random_slopes.iter().map(slope).collect::<Result<_>>()?;
        let grouping =
            subjects.map(|(labels, of_row)| Grouping { labels: labels.into(), of_row, slopes });
        if options.intercept && response.family.likelihood().is_least_squares() {
            response.centre(offset.as_deref(), weights.as_deref());
        }
        let frame = Self {
            variables,
            rows,
            response,
            weights,
            offset,
            grouping,
            folds,
            features,
            survivors,
            notes,
        };
        Ok((frame, design))
    }

    /// All the rows used.
    pub fn sample<'s>(&'s self, design: &'s Design, intercept: bool) -> Result<Sample<'s>> {
        let (weights, offset) = (self.weights.as_deref(), self.offset.as_deref());
        let rows = Rows { response: &self.response.values, weights, offset };
        Ok(Sample::new(design, rows, intercept)?)
    }

    /// The design's columns for a named predictor; none if screening or the options left it out.
    pub fn features_of(&self, name: &str) -> Result<Range<usize>> {
        Ok(self.features.of(self.variables.find(name)?))
    }
}

/// The predictors that the options ask for, less those that only identify rows.
pub(crate) fn predictors_of<'a>(
    table: &'a Table,
    predictors: &Predictors,
    error: &MeasurementError,
    reserved: &[&str],
    forced: &[&String],
    notes: &mut Vec<Note>,
) -> Result<Variables<'a>> {
    let mut variables = Variables::new(table, predictors, error, reserved, forced)?;
    identifiers::set_aside(&mut variables, notes);
    Ok(variables)
}

/// [`check_codes`] for many columns. The error is that of the first, on any number of threads.
pub(crate) fn check_all_codes(
    table: &Table,
    columns: Vec<usize>,
    rows: &UsedRows,
) -> Result<Vec<Note>> {
    let columns = columns.par_iter().with_min_len(200_000 / rows.len().max(1));
    let found =
        columns.filter_map(|&column| check_codes(table, column, rows, |_| false).transpose());
    let mut notes = found.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
    notes.truncate(MOST_NOTES_ON_CODES);
    Ok(notes)
}

/// The table's columns behind some variables.
pub(crate) fn columns_of(all: &Variables, variables: impl Iterator<Item = Variable>) -> Vec<usize> {
    variables.flat_map(|variable| all.columns(variable)).collect()
}

/// The predictors' columns that may hold codes. The design's ranges spare a pass over the rest.
fn suspects(variables: &Variables, features: &Features, design: &Design) -> Vec<usize> {
    let may_hold_codes = |&(feature, variable): &(usize, &Variable)| match *variable {
        Variable::Column(column) if variables.transform(column).is_none() => {
            codes::may_hold_codes(design.range(feature))
        }
        _ => true,
    };
    columns_of(
        variables,
        features.variables.iter().enumerate().filter(may_hold_codes).map(|own| *own.1),
    )
}

/// The rows whose weight is not zero. The others count for nothing, so they are not even read.
fn weighted_rows(table: &Table, weights: Option<usize>, notes: &mut Vec<Note>) -> Result<UsedRows> {
    let Some(column) = weights else { return Ok(UsedRows::all(table.rows())) };
    let weights = table.numbers(column)?;
    let rows = UsedRows::such_that(table.rows(), |row| weights[row] != 0.0);
    match table.rows() - rows.len() {
        _ if rows.len() == 0 => {
            return Err(Error::column(&table.names()[column], "has a weight of zero in every row"));
        }
        0 => {}
        rows => notes.push(Note::ZeroWeights { rows }),
    }
    Ok(rows)
}

fn complete_rows<'p>(
    rows: UsedRows,
    variables: &Variables,
    predictors: impl Iterator<Item = &'p Predictor<'p>>,
) -> Result<UsedRows> {
    let table = variables.table;
    let mut needed = Vec::from_iter(
        variables.reserved.iter().map(|&j| (table.names()[j].as_str(), &table.columns()[j])),
    );
    for (variable, column) in predictors {
        needed.push((variables.name(*variable), column));
    }
    rows.complete(needed[0], &needed[1..])
}
