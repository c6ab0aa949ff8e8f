//! Screening a table's predictors, on all rows and again without each fold.

use std::collections::HashSet;

use screening::{Screen, Screening, Source};

use super::event;
use crate::error::{Error, Result};
use crate::note::Note;
use crate::spec::{Monitor, Options};
use crate::table::{Column, UsedRows};
use crate::terms::{Predictor, Variable, Variables};

/// Predictors and a response, in the form that the screening crate takes.
pub(crate) struct Candidates<'a> {
    variables: &'a Variables<'a>,
    predictors: &'a [Predictor<'a>],
    response: Column<'a>,
    response_name: &'a str,
}

impl<'a> Candidates<'a> {
    pub fn new(
        variables: &'a Variables<'a>,
        predictors: &'a [Predictor<'a>],
        notes: &mut Vec<Note>,
    ) -> Result<Self> {
        if let Some(sparse) = predictors.iter().find(|p| matches!(p.1, Column::Sparse { .. })) {
            return Err(Error::column(
                variables.name(sparse.0),
                "is sparse, and screening needs dense columns",
            ));
        }
        let (table, column) = (variables.table, variables.reserved[0]);
        let numbers = table.columns()[column].numbers();
        let response = numbers.map_or_else(|| table.tidy(column, notes), Column::Numeric);
        let response_name = &table.names()[column];
        Ok(Self { variables, predictors, response, response_name })
    }

    pub fn run(&self, screen: &Screen, monitor: &Monitor) -> Result<Screening> {
        fn view<'c>(column: &'c Column) -> screening::Column<'c> {
            match column {
                Column::Text(labels) => screening::Column::Classes(labels.codes()),
                Column::Numeric(values) => screening::Column::Numbers(values),
                Column::Sparse { .. } => unreachable!("`Candidates::new` leaves no sparse column"),
            }
        }
        let columns = Vec::from_iter(self.predictors.iter().map(|predictor| view(&predictor.1)));
        let report = |progress: screening::Progress| monitor.report(progress.done, progress.total);
        screen.run_with_progress(&columns, view(&self.response), report).map_err(
            |error| match error {
                screening::Error::Cancelled => Error::Cancelled,
                screening::Error::Infinite { place, row } => {
                    let name = match place {
                        Source::Response => self.response_name,
                        Source::Column(column) => self.variables.name(self.predictors[column].0),
                    };
                    Error::value(name, row, "an infinite value", "a finite number")
                }
                other => Error::Screening(other),
            },
        )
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
        let mut candidates = Candidates::new(variables, predictors, &mut Vec::new())?;
        if let Some(events) =
            options.event.as_ref().and_then(|event| indicator(&candidates.response, event))
        {
            candidates.response = events.into();
        }
        let (rows, monitor) = (rows.indices.clone(), &options.monitor);
        let mut this = Self { candidates, rows, forced, keep, monitor, kept: HashSet::new() };
        this.kept = this.best(&this.rows, |_| true)?;
        Ok(this)
    }

    fn best(&self, rows: &[usize], usable: impl Fn(&Column) -> bool) -> Result<HashSet<Variable>> {
        let rows = Some(rows).filter(|rows| rows.len() < self.candidates.response.rows());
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

/// Whether each row is the event; `None` if no row is.
fn indicator(response: &Column, event: &str) -> Option<Vec<f64>> {
    let labels = Vec::from_iter((0..response.rows()).map(|row| response.label(row)));
    let mut known = Vec::from_iter(labels.iter().flatten().cloned());
    let event = known.swap_remove(event::find(&known, event)?);
    Some(
        labels.into_iter().map(|own| own.map_or(f64::NAN, |own| f64::from(own == event))).collect(),
    )
}
