//! The options of a screening, and what it finds.

use std::ops::ControlFlow;

use crate::impute::{Response, Target, combine};
use crate::scan::{Reporter, scan};
use crate::{
    Column, DistanceCorrelation, Error, Imputation, Progress, Ranking, Result, Source, Statistic,
    default_keep,
};

/// How to screen. The default is DC-SIS on all rows, with [`Imputation::Combined`] for a missing response.
///
/// ```
/// use screening::{Column, Screen, Spearman};
///
/// let columns = [Column::Numbers(&[1.0, 2.0, 99.0, 3.0, 4.0]), Column::Numbers(&[0.0; 5])];
/// let y = Column::Numbers(&[1.0, 4.0, 0.0, 9.0, 16.0]);
/// let fold = Screen { statistic: &Spearman, rows: Some(&[0, 1, 3, 4]), ..Screen::default() };
/// assert_eq!(fold.run(&columns, y)?.ranking.scores(), [1.0, 0.0]);
/// # Ok::<(), screening::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Screen<'a> {
    /// The measure of dependence.
    pub statistic: &'a dyn Statistic,
    /// What stands in for a missing response.
    pub imputation: Imputation,
    /// The most columns to keep. `None` means [`default_keep`] of the rows used.
    pub keep: Option<usize>,
    /// The only rows to read, such as a fold's; they may repeat. `None` means all.
    pub rows: Option<&'a [usize]>,
    /// Whether to find an [`Explanation`] too, which takes up to two more passes over the columns.
    pub explain: bool,
}

impl Default for Screen<'_> {
    fn default() -> Self {
        Self {
            statistic: &DistanceCorrelation::Plain,
            imputation: Imputation::default(),
            keep: None,
            rows: None,
            explain: false,
        }
    }
}

/// What a screening found.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Screening {
    /// The columns, ranked as [`Screen::imputation`] says.
    pub ranking: Ranking,
    /// The rows screened. Under [`Imputation::Drop`], these are only the rows with a response.
    pub rows_used: usize,
    /// The rows without a response.
    pub missing: usize,
    /// Present if [`Screen::explain`] is set.
    pub explanation: Option<Explanation>,
}

/// Two more rankings, which keep as many columns as the main one and show why a column is in it.
///
/// A column that is kept for missingness but not on the complete rows may affect only who responds.
/// A column can matter for both, so use these to label columns, not to drop them.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// The ranking against whether the response is observed, or `None` if it always is.
    pub missingness: Option<Ranking>,
    /// The ranking on the rows that have a response.
    pub complete_rows: Ranking,
}

impl Screen<'_> {
    /// Ranks `columns` by how much `response` depends on each, on rayon's current thread pool.
    pub fn run(&self, columns: &[Column<'_>], response: Column<'_>) -> Result<Screening> {
        self.run_with_progress(columns, response, |_| ControlFlow::Continue(()))
    }

    /// Like [`run`](Self::run), but calls `callback` after each batch of columns, from one thread
    /// at a time. If it breaks, it is not called again and the result is [`Error::Cancelled`].
    ///
    /// ```
    /// use std::ops::ControlFlow;
    /// use screening::{Column, Error, Screen};
    ///
    /// let y = Column::Numbers(&[1.0, 2.0, 3.0, 4.0]);
    /// let outcome = Screen::default().run_with_progress(&[y; 100], y, |progress| {
    ///     if progress.done < 50 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    /// });
    /// assert_eq!(outcome, Err(Error::Cancelled));
    /// ```
    pub fn run_with_progress(
        &self,
        columns: &[Column<'_>],
        response: Column<'_>,
        mut callback: impl FnMut(Progress) -> ControlFlow<()> + Send,
    ) -> Result<Screening> {
        self.check(columns, response)?;
        let response = Response::new(response, self.rows)?;
        let missing = response.missing();
        let target = response.impute(self.imputation);
        let rows_used =
            if self.imputation == Imputation::Drop { target.rows.len() } else { response.rows() };
        let keep = self.keep.unwrap_or_else(|| default_keep(rows_used));

        let combines = self.imputation == Imputation::Combined;
        let indicator = (missing > 0 && (self.explain || combines)).then(|| response.indicator());
        // Otherwise the target is already the complete rows.
        let is_filled_in = missing > 0 && target.rows.len() == response.rows();
        let complete = (self.explain && is_filled_in).then(|| response.impute(Imputation::Drop));
        let passes = 1 + indicator.iter().chain(&complete).count();
        let reporter = Reporter::new(passes * columns.len(), &mut callback);
        let rank = |target: &Target| {
            Ok(Ranking::new(scan(self.statistic, columns, target, &reporter)?, keep))
        };

        let of_target = rank(&target)?;
        let missingness = indicator.as_ref().map(rank).transpose()?;
        let complete_rows = complete.as_ref().map(rank).transpose()?;
        let ranking = match &missingness {
            Some(missingness) if combines => {
                let chance = |rows| self.statistic.chance_scale(rows);
                let scale = chance(target.rows.len()) / chance(response.rows());
                Ranking::new(combine(of_target.scores(), missingness.scores(), scale), keep)
            }
            _ => of_target.clone(),
        };
        let explanation = self.explain.then(|| Explanation {
            missingness,
            complete_rows: complete_rows.unwrap_or(of_target),
        });
        Ok(Screening { ranking, rows_used, missing, explanation })
    }

    fn check(&self, columns: &[Column<'_>], response: Column<'_>) -> Result<()> {
        if columns.is_empty() {
            return Err(Error::NoColumns);
        }
        if self.keep == Some(0) {
            return Err(Error::KeepNothing);
        }
        if !response.is_well_formed() {
            return Err(Error::Malformed { place: Source::Response });
        }
        if let Some(column) = columns.iter().position(|column| !column.is_well_formed()) {
            return Err(Error::Malformed { place: Source::Column(column) });
        }
        let expected = response.len();
        match columns.iter().position(|column| column.len() != expected) {
            Some(column) => Err(Error::Length { column, found: columns[column].len(), expected }),
            None => Ok(()),
        }
    }
}
