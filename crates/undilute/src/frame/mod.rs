//! From a named table to the numbers that a solver sees, with the checks on what columns mean.

mod aggregated;
mod blanks;
mod codes;
mod event;
mod folds;
mod groups;
mod identifiers;
mod long;
mod outliers;
mod response;
mod roles;
mod rows;
mod screened;
mod survey;
mod times;

use std::ops::Range;
use std::sync::Arc;

use optim::{ColumnGroup, Design, Product, Rows, Sample};
use rayon::prelude::*;

use crate::error::{Error, Result, at_least};
use crate::note::Note;
use crate::spec::Options;
use crate::table::{Column, Table, UsedRows};
use crate::terms::{Features, Observed, Predictor, Variable, Variables};
use aggregated::Aggregated;
pub(crate) use aggregated::successes;
pub(crate) use codes::check_codes;
pub use event::Classes;
pub(crate) use event::{by_meaning, find as find_label};
pub(crate) use folds::draw_folds;
pub(crate) use identifiers::words;
pub(crate) use long::one_row_for_each_subject;
pub(crate) use outliers::dominant_rows;
pub(crate) use response::Response;
pub use roles::Outcome;
use roles::variables_of;
pub(crate) use roles::{Offsets, predictors_of};
pub(crate) use screened::Candidates;
use screened::{Screener, Survivors};
pub(crate) use survey::{Survey, Units};
pub(crate) use times::Survival;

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
    /// The positions among them of the rows that have a response. Any others belong to an external
    /// validation study, and hold a stand-in.
    pub answered: Vec<usize>,
    pub response: Response,
    /// Sampling weights times frequencies.
    pub weights: Option<Vec<f64>>,
    pub survey: Survey,
    pub survival: Option<Survival>,
    pub outcome: Outcome,
    pub offsets: Offsets,
    /// Their sum.
    pub offset: Option<Vec<f64>>,
    pub grouping: Option<Grouping>,
    /// The rows of each fold; empty if the fit has no use for them.
    pub folds: Vec<Vec<usize>>,
    /// The predictors, and after them any auxiliary columns.
    pub features: Features,
    /// How many of those columns are predictors.
    pub predictors: usize,
    /// The columns that enter or leave together, by their first.
    pub groups: Vec<ColumnGroup>,
    /// The columns that are a noisy or partly blank one times an exact one.
    pub products: Vec<Product>,
    /// Present if the predictors need a model of their own.
    pub observed: Option<Observed<'a>>,
    pub survivors: Option<Survivors>,
    pub notes: Vec<Note>,
}

impl<'a> Frame<'a> {
    pub fn read(
        table: &'a Table,
        response: &str,
        options: &Options,
        models_blanks: bool,
    ) -> Result<(Self, Design<'a>)> {
        at_least("a fit", 2, "rows", table.rows())?;
        let mut notes = Vec::new();
        let (variables, auxiliary) = variables_of(table, response, options, &mut notes)?;
        let column = |name: &Option<String>| variables.lookup.get(name.as_deref()?);
        let mut predictors = variables.read(&variables.list, &mut notes)?;

        let formula = options.parsed_formula()?;
        let (outcome, offsets) =
            (Outcome::new(options, formula.as_ref()), Offsets::new(options, formula.as_ref()));
        let trials = column(&options.trials).filter(|_| !outcome.counts_failures);
        let counting = [column(&options.weights), column(&options.frequency), trials];
        let weighted =
            rows::weighted(table, &Vec::from_iter(counting.into_iter().flatten()), &mut notes)?;
        let forced: Vec<Variable> =
            options.forced().map(|name| variables.find(name)).collect::<Result<_>>()?;
        let screen =
            |keep| Screener::new(&variables, &predictors, &weighted, &forced, keep, options);
        let screener = options.screen.map(screen).transpose()?;
        let is_kept = |own: &&Predictor| screener.as_ref().is_none_or(|all| all.keeps(own.0));
        let mut unmodelled = variables.formula.needs_complete(&predictors);
        unmodelled
            .extend(options.random_slopes.iter().filter_map(|name| variables.find(name).ok()));
        let is_needed = |own: &&Predictor| !models_blanks || unmodelled.contains(&own.0);
        let needed = Vec::from_iter(predictors.iter().filter(is_needed).filter(is_kept));
        let (mut rows, mut with_response) =
            rows::choose(weighted, &variables, &needed, models_blanks, options)?;
        notes.extend(rows.dropped.note());
        for (variable, values) in needed.iter().filter(|_| models_blanks) {
            if let Some(&row) = rows.blanks(values).first() {
                let rule = "filled in, as blanks in such a term are not modelled";
                return Err(Error::value(variables.name(*variable), row, "nothing", rule));
            }
        }

        let (lookup, answers) = (&variables.lookup, variables.reserved[0]);
        let numeric_roles =
            offsets.names().chain(&options.time).filter_map(|name| lookup.get(name));
        notes.extend(check_all_codes(
            table,
            [answers].into_iter().chain(numeric_roles).collect(),
            &with_response,
        )?);
        let aggregated =
            Aggregated::read(table, lookup, answers, &rows, outcome.counts_failures, options)?;
        if let Some(aggregated) = &aggregated {
            (rows, with_response) = (aggregated.rows.clone(), aggregated.rows.clone());
        }
        let mut response = Response::new(
            table,
            answers,
            &with_response,
            outcome.transform,
            aggregated.as_ref(),
            options,
            &mut notes,
        )?;
        let (frequencies, dealt) = aggregated.map(|own| (own.frequencies, own.folds)).unzip();
        let (survey, weights) =
            Survey::read(table, lookup, &rows, frequencies, options, &mut notes)?;
        let survival = Survival::read(table, lookup, &with_response, options, &mut notes)?;
        offsets.names().try_for_each(|name| {
            with_response.numbers(table, lookup.find(name)?, |_| Ok(())).map(drop)
        })?;
        let offset =
            offsets.sum(table, lookup)?.map(|sum| with_response.select(sum.into()).into_owned());
        let mut classes =
            |name| column(name).map(|j| with_response.classes(table, j, &mut notes)).transpose();
        let (subjects, given_folds) = (classes(&options.group)?, classes(&options.fold_column)?);

        let answered = rows::positions(&with_response, &rows);
        let clusters = survey.units.as_ref().filter(|_| options.cluster.is_some());
        let clusters =
            clusters.map(|own| Vec::from_iter(answered.iter().map(|&row| own.of_row[row])));
        let kept_whole = subjects.as_ref().map(|subjects| &subjects.1[..]).or(clusters.as_deref());
        let given_folds = given_folds.map(|classes| classes.1).or(dealt.flatten());
        let mut folds = folds::make(&response, kept_whole, given_folds, options)?;
        let survival = survival.map(|own| own.spread(&answered, rows.len()));
        folds.iter_mut().flatten().for_each(|row| *row = answered[*row]);
        response.values = rows::spread(response.values, &answered, rows.len());
        let offset = offset.map(|values| rows::spread(values, &answered, rows.len()));

        let survivors =
            screener.map(|all| all.repeat_in_folds(&rows, &folds, models_blanks)).transpose()?;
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
        predictors.extend(variables.read(&auxiliary, &mut notes)?);
        let (features, design, observed) =
            encode(&variables, &predictors, &rows, options, models_blanks, &mut notes)?;
        if survivors.is_none() {
            notes.extend(check_all_codes(table, suspects(&variables, &features, &design), &rows)?);
        }

        let slope = |name: &String| {
            let column = variables.lookup.find(name)?;
            if matches!(table.columns()[column], Column::Text(_)) {
                return Err(Error::column(
                    name,
                    "has a random slope, so it must be numeric; code two labels as 0 and 1",
                ));
            }
            Ok(rows.select(variables.reading(column)?).into_owned())
        };
        let slopes = options.random_slopes.iter().map(slope).collect::<Result<_>>()?;
        let grouping =
            subjects.map(|(labels, of_row)| Grouping { labels: labels.into(), of_row, slopes });
        if options.intercept && response.family.likelihood().is_least_squares() {
            response.centre(offset.as_deref(), weights.as_deref());
        }
        let predictors = features.variables.partition_point(|own| !auxiliary.contains(own));
        let groups = groups::of_terms(&variables, &features, &options.column_groups, predictors)?;
        let products = features.products(&variables, &rows)?;
        let frame = Self {
            variables,
            rows,
            answered,
            response,
            weights,
            survey,
            survival,
            outcome,
            offsets,
            offset,
            grouping,
            folds,
            features,
            predictors,
            groups,
            products,
            observed,
            survivors,
            notes,
        };
        blanks::check_seen_in_both_classes(&frame)?;
        Ok((frame, design))
    }

    /// The number of observations that have a response.
    pub fn observations(&self) -> f64 {
        let frequencies = self.survey.frequencies.as_ref();
        frequencies.map_or(self.answered.len() as f64, |all| all.iter().sum())
    }

    /// The share of rows in which a column of the design is not blank.
    pub fn observed_share(&self, column: usize) -> f64 {
        let blanks = self.observed.as_ref().map_or(0, |observed| observed.blanks[column]);
        1.0 - blanks as f64 / self.rows.len() as f64
    }

    /// A column's values, less its blanks.
    pub fn values(&self, design: &Design, column: usize) -> impl Iterator<Item = f64> {
        let observed = self.observed.as_ref().map(|observed| &observed.columns[column]);
        let value =
            move |row: usize| observed.map_or_else(|| design.get(row, column), |own| own[row]);
        (0..self.rows.len()).map(value).filter(|value| !value.is_nan())
    }

    /// All the rows used. Cox regression has no intercept, but its columns are centred too.
    pub fn sample<'s>(&'s self, design: &'s Design, intercept: bool) -> Result<Sample<'s>> {
        let (weights, offset) = (self.weights.as_deref(), self.offset.as_deref());
        let rows = Rows { response: &self.response.values, weights, offset };
        Ok(Sample::new(design, rows, intercept || self.survival.is_some())?)
    }

    /// The design's columns for a named predictor; none if screening or the options left it out.
    pub fn features_of(&self, name: &str) -> Result<Range<usize>> {
        self.features.columns_named(&self.variables, name)
    }
}

/// Complete columns are tried first, so that they pay nothing for a search for blanks.
fn encode<'a>(
    variables: &Variables,
    predictors: &[Predictor<'a>],
    rows: &UsedRows,
    options: &Options,
    models_blanks: bool,
    notes: &mut Vec<Note>,
) -> Result<(Features, Design<'a>, Option<Observed<'a>>)> {
    let mut if_complete = Vec::new();
    if !options.needs_covariate_model() {
        match Features::encode(variables, predictors, rows, options, &mut if_complete) {
            Ok((features, design)) => {
                notes.append(&mut if_complete);
                return Ok((features, design, None));
            }
            Err(error) if !models_blanks => return Err(error),
            _ => {}
        }
    }
    let (features, design, observed) =
        Features::encode_with_blanks(variables, predictors, rows, options, notes)?;
    Ok((features, design, Some(observed)))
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
    if !variables.formula.terms.is_empty() {
        return columns_of(variables, variables.list.iter().copied());
    }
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
