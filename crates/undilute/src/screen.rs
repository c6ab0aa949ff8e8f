//! Marginal screening of a named table, alone or before a fit.

use std::collections::HashSet;

use screening::{DistanceCorrelation, Imputation, Pearson, Screen, Screening, Source, Spearman};

use crate::data::{Column, Predictor, Table, UsedRows, Variable, Variables};
use crate::{Error, Impute, MeasurementError, Monitor, Options, Predictors, Result, Statistic};

/// The options of a screening. The defaults keep the `n / ln n` columns of highest distance correlation.
#[derive(Debug, Clone, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScreenOptions {
    /// The columns to rank.
    pub predictors: Predictors,
    /// How many to keep.
    pub keep: Option<usize>,
    /// What to rank them by.
    pub statistic: Statistic,
    /// What stands in for a missing response.
    pub impute: Impute,
    /// Whether to rank them for the missingness and on the complete rows too.
    pub explain: bool,
    /// Receives progress, and may cancel.
    #[serde(skip)]
    pub monitor: Monitor,
}

/// The result of [`screen`].
#[derive(Debug, Clone, PartialEq)]
pub struct Screened {
    /// The columns that were ranked, which the rankings refer to by position.
    pub names: Vec<String>,
    /// The scores and rankings.
    pub screening: Screening,
}

/// Ranks a table's columns by their dependence on a response that may be missing, even not at random.
///
/// ```
/// use undilute::{ScreenOptions, Table, screen};
///
/// let x = [3.0, 1.0, 4.0, 1.0, 5.0, 9.0, /* next column */ 1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
/// let y = vec![2.0, 4.0, f64::NAN, 8.0, 10.0, 12.0];
/// let table = Table::from_column_major(&x, 6)?.with("y", y)?;
/// assert_eq!(screen(&table, "y", &ScreenOptions::default())?.screening.ranking.order()[0], 1);
/// # Ok::<(), undilute::Error>(())
/// ```
pub fn screen(table: &Table, response: &str, options: &ScreenOptions) -> Result<Screened> {
    crate::error::require("keep", "at least 1", 0.0, options.keep != Some(0))?;
    let variables =
        Variables::new(table, &options.predictors, &MeasurementError::default(), &[response], &[])?;
    let predictors = variables.predictors()?;
    let candidates = Candidates::new(&variables, &predictors, variables.lookup.find(response)?)?;
    let statistic: &dyn screening::Statistic = match options.statistic {
        Statistic::Dcor => &DistanceCorrelation::Plain,
        Statistic::DcorCorrected => &DistanceCorrelation::BiasCorrected,
        Statistic::Pearson => &Pearson,
        Statistic::Spearman => &Spearman,
    };
    let imputation = match options.impute {
        Impute::Mean => Imputation::Mean,
        Impute::Zero => Imputation::Zero,
        Impute::Drop => Imputation::Drop,
    };
    let screen =
        Screen { statistic, imputation, keep: options.keep, rows: None, explain: options.explain };
    let screening = candidates.run(&screen, &options.monitor)?;
    let names = predictors.iter().map(|predictor| variables.name(predictor.0).to_owned()).collect();
    Ok(Screened { names, screening })
}

/// Predictors and a response, in the form that the screening crate takes.
struct Candidates<'a> {
    variables: &'a Variables<'a>,
    predictors: &'a [Predictor<'a>],
    response: Column<'a>,
    response_name: &'a str,
}

impl<'a> Candidates<'a> {
    fn new(
        variables: &'a Variables<'a>,
        predictors: &'a [Predictor<'a>],
        response: usize,
    ) -> Result<Self> {
        if let Some(sparse) = predictors.iter().find(|p| matches!(p.1, Column::Sparse { .. })) {
            return Err(Error::column(
                variables.name(sparse.0),
                "is sparse, and screening needs dense columns",
            ));
        }
        let (response_name, column) =
            (&variables.table.names()[response], &variables.table.columns()[response]);
        let response = column.numbers().map_or_else(|| column.view(), Column::Numeric);
        Ok(Self { variables, predictors, response, response_name })
    }

    fn run(&self, screen: &Screen, monitor: &Monitor) -> Result<Screening> {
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
pub(crate) struct Screener<'a> {
    candidates: Candidates<'a>,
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

pub(crate) fn screen_for_fit<'a>(
    variables: &'a Variables<'a>,
    predictors: &'a [Predictor<'a>],
    response: usize,
    forced: &'a [Variable],
    keep: usize,
    options: &'a Options,
) -> Result<Screener<'a>> {
    let mut candidates = Candidates::new(variables, predictors, response)?;
    if let Some(event) = &options.event {
        let is_event = |row| {
            candidates
                .response
                .label(row)
                .map_or(f64::NAN, |label| label.eq_ignore_ascii_case(event).into())
        };
        let events = Vec::from_iter((0..variables.table.rows()).map(is_event));
        if events.contains(&1.0) {
            candidates.response = events.into();
        }
    }
    let mut screener =
        Screener { candidates, forced, keep, monitor: &options.monitor, kept: HashSet::new() };
    screener.kept = screener.best(None, |_| true)?;
    Ok(screener)
}

impl Screener<'_> {
    fn best(
        &self,
        rows: Option<&[usize]>,
        usable: impl Fn(&Column) -> bool,
    ) -> Result<HashSet<Variable>> {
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
    pub fn repeat_in_folds(self, used: &UsedRows, folds: &[Vec<usize>]) -> Result<Survivors> {
        let complete = |column: &Column| {
            column.missing_rows().iter().all(|row| used.indices.binary_search(row).is_err())
        };
        let without = |fold: &Vec<usize>| {
            let held_out: HashSet<usize> = fold.iter().map(|&row| used.indices[row]).collect();
            let rows = (0..self.candidates.response.rows()).filter(|row| !held_out.contains(row));
            self.best(Some(&Vec::from_iter(rows)), complete)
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
