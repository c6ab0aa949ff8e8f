//! Screening a table's predictors, on all rows and again without each fold.

use std::collections::HashSet;

use screening::{Screen, Screening, Source};
use survival::{FollowUp, RiskSets, Ties};

use super::{Survival, event};
use crate::error::{Error, Result, list};
use crate::note::Note;
use crate::spec::{Monitor, Options};
use crate::table::{Column, UsedRows};
use crate::terms::{Predictor, Variable, Variables};

/// Predictors and a response, in the form that the screening crate takes.
pub(crate) struct Candidates<'a> {
    variables: &'a Variables<'a>,
    predictors: &'a [Predictor<'a>],
    response: Response<'a>,
    response_name: &'a str,
}

enum Response<'a> {
    Column(Column<'a>),
    Survival(Box<Cohort>),
}

/// The rows whose follow-up is known.
struct Cohort {
    rows: Vec<usize>,
    events: Vec<f64>,
    sets: RiskSets,
}

impl Cohort {
    fn read(
        variables: &Variables,
        rows: &UsedRows,
        options: &Options,
        notes: &mut Vec<Note>,
    ) -> Result<Self> {
        let (table, lookup, status) = (variables.table, &variables.lookup, variables.reserved[0]);
        let mut is_known = vec![false; table.rows()];
        rows.indices.iter().for_each(|&row| is_known[row] = true);
        let name = &table.names()[status];
        for name in
            [name].into_iter().chain(&options.time).chain(&options.entry).chain(&options.strata)
        {
            let blanks = rows.blanks(&table.columns()[lookup.find(name)?]);
            blanks.into_iter().for_each(|row| is_known[row] = false);
        }
        let rows = UsedRows::such_that(table.rows(), |row| is_known[row]);
        let survival =
            Survival::read(table, lookup, &rows, options, notes)?.filter(|_| rows.len() > 0);
        let survival = survival.ok_or(Error::Screening(screening::Error::ResponseAllMissing))?;
        let classes = rows.classes(table, status, notes)?;
        let (_, events) = event::encode_status(name, classes, options.event.as_deref(), notes)?;
        let follow_up = FollowUp {
            exit: &survival.exits,
            event: &events,
            entry: survival.entries.as_deref(),
            strata: survival.strata.as_ref().map(|strata| &strata.of_row[..]),
            frequencies: None,
        };
        let sets = RiskSets::new(follow_up, Ties::Breslow)
            .map_err(|error| Error::column(name, format!("cannot be screened against: {error}")))?;
        Ok(Self { rows: rows.indices, events, sets })
    }

    /// Each of the table's rows' event less its Nelson–Aalen hazard, or NaN without follow-up.
    /// Only the `used` rows inform the hazard, so that a fold learns nothing from those held out.
    fn martingale_residuals(&self, used: Option<&[usize]>, table_rows: usize) -> Vec<f64> {
        let is_used = |row: &usize| used.is_none_or(|used| used.binary_search(row).is_ok());
        let weights = Vec::from_iter(self.rows.iter().map(|row| f64::from(is_used(row))));
        let increments = self.sets.hazard_increments(&weights, &vec![1.0; weights.len()]);
        let mut residuals = vec![f64::NAN; table_rows];
        for ((&row, event), hazard) in
            self.rows.iter().zip(&self.events).zip(self.sets.sum_while_at_risk(&increments))
        {
            residuals[row] = event - hazard;
        }
        residuals
    }
}

impl<'a> Candidates<'a> {
    /// Of the options, this reads those that say what the response means.
    pub fn new(
        variables: &'a Variables<'a>,
        predictors: &'a [Predictor<'a>],
        rows: &UsedRows,
        options: &Options,
        notes: &mut Vec<Note>,
    ) -> Result<Self> {
        let (table, column) = (variables.table, variables.reserved[0]);
        let response_name = &table.names()[column];
        let response = match &options.event {
            _ if options.time.is_some() => {
                Response::Survival(Cohort::read(variables, rows, options, notes)?.into())
            }
            Some(event) => Response::Column(
                indicator(&table.tidy(column, notes), response_name, event)?.into(),
            ),
            None => Response::Column(table.tidy(column, notes)),
        };
        Ok(Self { variables, predictors, response, response_name })
    }

    pub fn run(&self, screen: &Screen, monitor: &Monitor) -> Result<Screening> {
        fn view<'c>(column: &'c Column) -> screening::Column<'c> {
            match column {
                Column::Text(labels) => screening::Column::Classes(labels.codes()),
                Column::Numeric(values) => screening::Column::Numbers(values),
                &Column::Sparse { length, rows, values } => {
                    screening::Column::Sparse { length, rows, values }
                }
            }
        }
        let columns = Vec::from_iter(self.predictors.iter().map(|predictor| view(&predictor.1)));
        let response = match &self.response {
            Response::Column(column) => column.view(),
            Response::Survival(cohort) => {
                cohort.martingale_residuals(screen.rows, self.variables.table.rows()).into()
            }
        };
        let report = |progress: screening::Progress| monitor.report(progress.done, progress.total);
        screen.run_with_progress(&columns, view(&response), report).map_err(|error| match error {
            screening::Error::Cancelled => Error::Cancelled,
            screening::Error::Infinite { place, row } => {
                let name = match place {
                    Source::Response => self.response_name,
                    Source::Column(column) => self.variables.name(self.predictors[column].0),
                };
                Error::value(name, row, "an infinite value", "a finite number")
            }
            other => Error::Screening(other),
        })
    }
}

/// The screening that precedes a fit, done on all rows and ready to be repeated on fewer.
pub(super) struct Screener<'a> {
    candidates: Candidates<'a>,
    /// The rows that count, with or without a response.
    rows: Vec<usize>,
    forced: &'a [Variable],
    keep: usize,
    monitor: &'a Monitor,
    kept: HashSet<Variable>,
}

/// The predictors that screening keeps on all rows, and without each fold.
pub(crate) struct Survivors {
    whole: HashSet<Variable>,
    by_fold: Vec<HashSet<Variable>>,
    /// The number of predictors that were screened.
    pub candidates: usize,
}

impl<'a> Screener<'a> {
    pub fn new(
        variables: &'a Variables<'a>,
        predictors: &'a [Predictor<'a>],
        rows: &UsedRows,
        forced: &'a [Variable],
        keep: usize,
        options: &'a Options,
    ) -> Result<Self> {
        // The fit makes the same notes when it reads the response.
        let candidates = Candidates::new(variables, predictors, rows, options, &mut Vec::new())?;
        let (rows, monitor) = (rows.indices.clone(), &options.monitor);
        let mut this = Self { candidates, rows, forced, keep, monitor, kept: HashSet::new() };
        this.kept = this.best(&this.rows, |_| true)?;
        Ok(this)
    }

    fn best(&self, rows: &[usize], usable: impl Fn(&Column) -> bool) -> Result<HashSet<Variable>> {
        let rows = Some(rows).filter(|rows| rows.len() < self.candidates.variables.table.rows());
        let screening = self.candidates.run(&Screen { rows, ..Screen::default() }, self.monitor)?;
        let ranked =
            screening.ranking.order().iter().map(|&column| &self.candidates.predictors[column]);
        let best = ranked
            .filter(|predictor| usable(&predictor.1))
            .take(self.keep)
            .map(|predictor| predictor.0);
        Ok(best.chain(self.forced.iter().copied()).collect())
    }

    pub fn keeps(&self, variable: Variable) -> bool {
        self.kept.contains(&variable)
    }

    /// A fold's screening sees every row but its own, including those with no response.
    pub fn repeat_in_folds(
        self,
        used: &UsedRows,
        folds: &[Vec<usize>],
        takes_blanks: bool,
    ) -> Result<Survivors> {
        let complete = |column: &Column| takes_blanks || used.blanks(column).is_empty();
        let without = |fold: &Vec<usize>| {
            let held_out: HashSet<usize> = fold.iter().map(|&row| used.indices[row]).collect();
            let rows = self.rows.iter().copied().filter(|row| !held_out.contains(row));
            self.best(&Vec::from_iter(rows), complete)
        };
        let by_fold = folds.iter().map(without).collect::<Result<_>>()?;
        Ok(Survivors { whole: self.kept, by_fold, candidates: self.candidates.predictors.len() })
    }
}

impl Survivors {
    /// Whether a predictor is kept when `fold`, or no fold, is held out.
    pub fn keeps(&self, variable: Variable, fold: Option<usize>) -> bool {
        fold.map_or(&self.whole, |fold| &self.by_fold[fold]).contains(&variable)
    }

    pub fn kept(&self) -> usize {
        self.whole.len()
    }

    pub fn is_needed(&self, variable: Variable) -> bool {
        self.by_fold.iter().chain([&self.whole]).any(|kept| kept.contains(&variable))
    }
}

/// Whether each row is the event, or NaN if it is blank.
fn indicator(response: &Column, name: &str, event: &str) -> Result<Vec<f64>> {
    let labels = Vec::from_iter((0..response.rows()).map(|row| response.label(row)));
    let mut known = Vec::from_iter(labels.iter().flatten().cloned());
    known.sort_unstable();
    known.dedup();
    let event = &known[event::find(&known, event).ok_or_else(|| {
        Error::column(
            name,
            format!("never holds the event '{event}'; its values are {}", list(&known)),
        )
    })?];
    Ok(labels
        .iter()
        .map(|own| own.as_ref().map_or(f64::NAN, |own| f64::from(own == event)))
        .collect())
}
