//! The interface between the screener and a measure of dependence.

use crate::Sample;

/// Scores columns against one response, keeping whatever it has worked out about that response.
pub type Scorer<'a> = Box<dyn FnMut(&Sample) -> f64 + 'a>;

/// Scores a column from its finite, non-zero entries: each one's position in the response, and its
/// value. It gives `None` if the column is better scored in full.
pub type SparseScorer<'a> = Box<dyn FnMut(&[(usize, f64)]) -> Option<f64> + 'a>;

/// A measure of how much a response depends on one column.
///
/// The screener deals with missing responses, blanks, constant columns and threads, so a statistic
/// only ever sees two [`Sample`]s of equal length.
///
/// ```
/// use screening::{Column, Sample, Scorer, Screen, Statistic};
///
/// /// The square of Kendall's τ-a, for numbers only.
/// struct Kendall;
///
/// impl Statistic for Kendall {
///     fn scorer<'a>(&'a self, response: &'a Sample) -> Scorer<'a> {
///         Box::new(|column| {
///             let (Some(x), Some(y)) = (column.numbers(), response.numbers()) else { return 0.0 };
///             let sign = |a: f64, b: f64| f64::from(a > b) - f64::from(a < b);
///             let pairs = || (0..x.len()).flat_map(|i| (0..i).map(move |j| (i, j)));
///             let sum: f64 = pairs().map(|(i, j)| sign(x[i], x[j]) * sign(y[i], y[j])).sum();
///             (sum / pairs().count() as f64).powi(2)
///         })
///     }
/// }
///
/// let x = Column::Numbers(&[1.0, 2.0, 3.0, 4.0, 5.0]);
/// let y = Column::Numbers(&[10.0, 20.0, f64::NAN, 40.0, 50.0]);
/// let found = Screen { statistic: &Kendall, ..Screen::default() }.run(&[x], y)?;
/// assert_eq!(found.ranking.scores(), [1.0]);
/// # Ok::<(), screening::Error>(())
/// ```
pub trait Statistic: Sync {
    /// Prepares to score columns against `response`.
    ///
    /// A score must be finite, larger for stronger dependence and near 0 for none. It must not
    /// depend on which columns were scored before.
    fn scorer<'a>(&'a self, response: &'a Sample) -> Scorer<'a>;

    /// Prepares a shortcut for sparse columns, which must agree with [`scorer`](Self::scorer), and
    /// give 0 for a constant column. By default there is none.
    fn sparse_scorer<'a>(&'a self, _response: &'a Sample) -> SparseScorer<'a> {
        Box::new(|_| None)
    }

    /// The size of an unrelated column's score on this many rows, up to a constant factor.
    ///
    /// Chance scores are larger on fewer rows, so the score of a column that has `m` of the `n`
    /// rows is multiplied by `chance_scale(n) / chance_scale(m)`. The default, `1 / (rows − 3)`,
    /// is the variance of Fisher's z, and suits any squared correlation.
    fn chance_scale(&self, rows: usize) -> f64 {
        1.0 / (rows as f64 - 3.0)
    }
}
