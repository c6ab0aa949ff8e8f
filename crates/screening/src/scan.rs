//! Scoring every column against one target, in parallel.

use std::cell::LazyCell;
use std::ops::ControlFlow;
use std::sync::Mutex;

use rayon::prelude::*;

use crate::impute::Target;
use crate::{Column, Error, Result, Sample, Scorer, Source, Statistic};

/// About how many matrix entries a thread scores between reports: some tens of milliseconds' work.
const ENTRIES_PER_BATCH: usize = 1 << 21;
/// Each batch prepares the response anew, which costs about as much as one column.
const MIN_BATCH: usize = 16;

/// How far a screening has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    /// The scores found so far.
    pub done: usize,
    /// The scores to find: one for each column in each ranking.
    pub total: usize,
}

type Callback<'a> = &'a mut (dyn FnMut(Progress) -> ControlFlow<()> + Send);

/// Lets threads take turns at the caller's callback, until it cancels.
pub(crate) struct Reporter<'a>(Mutex<Option<(Progress, Callback<'a>)>>);

impl<'a> Reporter<'a> {
    pub(crate) fn new(total: usize, callback: Callback<'a>) -> Self {
        Self(Mutex::new(Some((Progress { done: 0, total }, callback))))
    }

    fn advance(&self, scores: usize) -> Result<()> {
        // The lock is poisoned only by a panic in the callback, which rayon passes on.
        let mut state = self.0.lock().map_err(|_| Error::Cancelled)?;
        let (progress, callback) = state.as_mut().ok_or(Error::Cancelled)?;
        progress.done += scores;
        if callback(*progress).is_break() {
            *state = None;
            return Err(Error::Cancelled);
        }
        Ok(())
    }
}

/// Scores every column. A score depends on its column alone, and the error is that of the first
/// bad column, so neither depends on how the work is shared out.
pub(crate) fn scan(
    statistic: &dyn Statistic,
    columns: &[Column<'_>],
    target: &Target,
    reporter: &Reporter<'_>,
) -> Result<Vec<f64>> {
    let fair_share = columns.len().div_ceil(4 * rayon::current_num_threads());
    let batch = (ENTRIES_PER_BATCH / target.rows.len()).min(fair_share).max(MIN_BATCH);
    let has_sparse = columns.iter().any(|column| matches!(column, Column::Sparse { .. }));
    let positions = has_sparse.then(|| Positions::new(&target.rows, columns[0].len()));
    let score_batch = |(number, scores): (usize, &mut [f64])| {
        let mut scorer = statistic.scorer(&target.sample);
        let mut shortcut = LazyCell::new(|| statistic.sparse_scorer(&target.sample));
        for (index, score) in (number * batch..).zip(&mut *scores) {
            let entries =
                positions.as_ref().and_then(|positions| positions.entries(columns[index]));
            *score = match entries.and_then(|entries| (*shortcut)(&entries)) {
                Some(score) => score,
                None => score_column(statistic, &mut scorer, columns[index], index, target)?,
            };
            if !score.is_finite() {
                return Err(Error::Score { column: index, score: *score });
            }
        }
        reporter.advance(scores.len())
    };
    let mut scores = vec![0.0; columns.len()];
    let failure = scores.par_chunks_mut(batch).enumerate().find_map_first(|b| score_batch(b).err());
    failure.map_or(Ok(scores), Err)
}

/// For each of the caller's rows, its positions in a target: none, one or several.
struct Positions(Vec<Vec<usize>>);

impl Positions {
    fn new(rows: &[usize], length: usize) -> Self {
        let mut positions = vec![Vec::new(); length];
        rows.iter().enumerate().for_each(|(position, &row)| positions[row].push(position));
        Self(positions)
    }

    /// A sparse column's entries in the target's rows, if they are all finite.
    fn entries(&self, column: Column<'_>) -> Option<Vec<(usize, f64)>> {
        let Column::Sparse { rows, values, .. } = column else { return None };
        let filled = rows.iter().zip(values).filter(|(_, value)| **value != 0.0);
        let entries = filled
            .flat_map(|(&row, &value)| self.0[row as usize].iter().map(move |&at| (at, value)));
        entries.map(|entry| entry.1.is_finite().then_some(entry)).collect()
    }
}

fn score_column(
    statistic: &dyn Statistic,
    scorer: &mut Scorer<'_>,
    column: Column<'_>,
    index: usize,
    target: &Target,
) -> Result<f64> {
    let sample = Sample::gather(column, &target.rows, Source::Column(index))?;
    Ok(if !sample.is_informative() {
        0.0
    } else if sample.rows() == target.rows.len() {
        scorer(&sample)
    } else {
        score_with_blanks(statistic, column, &sample, target)
    })
}

/// Scores the rows that a column has, then shrinks the score to what chance gives a full column.
fn score_with_blanks(
    statistic: &dyn Statistic,
    column: Column<'_>,
    sample: &Sample,
    target: &Target,
) -> f64 {
    let all_rows = target.rows.len();
    let response =
        target.sample.select((0..all_rows).filter(|&i| !column.is_blank(target.rows[i])));
    if !response.is_informative() {
        return 0.0;
    }
    let shrinkage = statistic.chance_scale(all_rows) / statistic.chance_scale(sample.rows());
    statistic.scorer(&response)(sample) * shrinkage
}
