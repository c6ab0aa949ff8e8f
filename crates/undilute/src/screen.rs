//! Marginal screening of a named table.

use screening::{DistanceCorrelation, Imputation, Pearson, Screen, Screening, Spearman};

use crate::error::{Error, Result, require};
use crate::frame::{Candidates, check_all_codes, columns_of, predictors_of};
use crate::note::Note;
use crate::spec::{Impute, MeasurementError, Monitor, Options, Predictors, Statistic};
use crate::table::{Table, UsedRows};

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
    /// What to do about a missing response.
    pub impute: Impute,
    /// Whether to rank them for the missingness and on the complete rows too.
    pub explain: bool,
    /// A column of times to the event or to censoring. The response then marks the events, and
    /// columns are ranked against the martingale residuals of a model with no predictors.
    pub time: Option<String>,
    /// With `time`, a column of the times at which rows came under observation.
    pub entry: Option<String>,
    /// With `time`, the columns whose combinations each have a baseline hazard of their own.
    pub strata: Vec<String>,
    /// The value of the response that is the event, against all others.
    pub event: Option<String>,
    /// Receives progress, and may cancel.
    #[serde(skip)]
    pub monitor: Monitor,
}

/// The result of [`screen`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Screened {
    /// The columns that were ranked, which the rankings refer to by position.
    pub names: Vec<String>,
    /// The scores and rankings.
    pub screening: Screening,
    /// What a reader of the result should know.
    pub notes: Vec<Note>,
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
    require("keep", "at least 1", 0.0, options.keep != Some(0))?;
    if options.time.is_none() && (options.entry.is_some() || !options.strata.is_empty()) {
        let option = if options.entry.is_some() { "entry" } else { "strata" };
        return Err(Error::Needs { option: option.to_owned(), needs: "a time" });
    }
    let ScreenOptions { time, entry, strata, event, .. } = options.clone();
    let outcome = Options { time, entry, strata, event, ..Options::default() };
    let follow_up = outcome.time.iter().chain(&outcome.entry).chain(&outcome.strata);
    let reserved = Vec::from_iter([response].into_iter().chain(follow_up.map(String::as_str)));

    let (exact, mut notes) = (MeasurementError::default(), Vec::new());
    let variables = predictors_of(table, &options.predictors, &exact, &reserved, &[], &mut notes)?;
    let predictors = variables.read(&variables.list, &mut notes)?;
    let columns =
        [variables.reserved.clone(), columns_of(&variables, variables.list.iter().copied())];
    let rows = UsedRows::all(table.rows());
    notes.extend(check_all_codes(table, columns.concat(), &rows)?);
    let candidates = Candidates::new(&variables, &predictors, &rows, &outcome, &mut notes)?;
    let statistic: &dyn screening::Statistic = match options.statistic {
        Statistic::Dcor => &DistanceCorrelation::Plain,
        Statistic::DcorCorrected => &DistanceCorrelation::BiasCorrected,
        Statistic::Pearson => &Pearson,
        Statistic::Spearman => &Spearman,
    };
    let imputation = match options.impute {
        Impute::Combined => Imputation::Combined,
        Impute::Mean => Imputation::Mean,
        Impute::Zero => Imputation::Zero,
        Impute::Drop => Imputation::Drop,
    };
    let screen =
        Screen { statistic, imputation, keep: options.keep, rows: None, explain: options.explain };
    let screening = candidates.run(&screen, &options.monitor)?;
    let names = predictors.iter().map(|predictor| variables.name(predictor.0).to_owned()).collect();
    Ok(Screened { names, screening, notes })
}
