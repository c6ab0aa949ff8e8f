//! The model of a few columns together, and its estimate.
//!
//! In standard units, the true values are `x = f + s + e`. The fit f is linear in the exact columns'
//! deviations within the subject and in their means; s and e are the subject's and the visit's
//! normal parts. The covariances are those of the analysis of variance, less the readings' error.
//! Blanks are replaced by their conditional moments until that settles, as in the EM algorithm.
//! Those moments are also given the response, on which the blanks may depend.

use std::collections::HashMap;

use optim::{ErrorCovariance, Matrix};

use super::analysis::Analysis;
use super::conditional::Conditional;
use super::{Data, moments};
use crate::error::{Error, Result};
use crate::search::dot;

/// The regression among subjects takes one exact column for this many of them.
const SUBJECTS_PER_COLUMN: usize = 5;

#[derive(Clone)]
pub(super) struct Block<'a> {
    pub data: &'a Data<'a>,
    pub uncertain: Vec<usize>,
    /// A row for each of those. A baseline reading stands in all its subject's rows.
    pub readings: Matrix,
    /// The exact columns' deviations within subjects; and a constant with their subjects' means.
    pub regressors: [Matrix; 2],
    pub patterns: Vec<Pattern>,
    pub pattern_of_row: Vec<usize>,
    /// Each distinct list of the patterns of a subject's rows.
    pub kinds: Vec<Vec<usize>>,
    pub kind_of_subject: Vec<usize>,
}

/// How a row was read.
#[derive(Clone)]
pub(super) struct Pattern {
    /// The columns of which it has a reading. A baseline one counts in one row of its subject.
    pub seen: Vec<usize>,
    pub blank: Vec<usize>,
    /// The errors' covariance, which is zero outside `seen`.
    pub error: Matrix,
}

/// Arrays of two hold the visits' level and then the subjects'.
#[derive(Clone)]
pub(super) struct Parameters {
    pub slopes: [Matrix; 2],
    /// Roots of the covariances of e and s.
    pub roots: [Matrix; 2],
    pub changes: Vec<Change>,
    /// Those of the model that filled the blanks, from which a similar estimate can start.
    pub given_response: Option<Box<Parameters>>,
}

/// The two parts of a column's residual variance within subjects. The signal may be negative.
#[derive(Clone, Copy)]
pub(super) struct Change {
    pub signal: f64,
    pub error: f64,
    pub freedom: f64,
}

impl Data<'_> {
    /// Some columns in standard units, as rows.
    pub(super) fn standardised(&self, columns: &[usize]) -> Matrix {
        Matrix::from_fn(columns.len(), self.readings.subject_of_row.len(), |k, row| {
            let profile = &self.profiles[columns[k]];
            (self.readings.columns[columns[k]][row] - profile.mean) / profile.sd
        })
    }

    /// Each row of `values` as its deviations within subjects and its subjects' means.
    pub(super) fn split(&self, values: &Matrix) -> [Matrix; 2] {
        let means = Matrix::from_fn(values.height, self.members.len(), |k, subject| {
            let own = self.members[subject].iter().map(|&row| values[(k, row)]);
            moments(own.filter(|value| !value.is_nan())).1
        });
        let subjects = self.readings.subject_of_row;
        let deviation = |k: usize, row: usize| values[(k, row)] - means[(k, subjects[row])];
        [Matrix::from_fn(values.height, values.width, deviation), means]
    }
}

/// The rows that are not all zero, up to a number of them.
fn varying(matrix: &Matrix, most: usize) -> Matrix {
    let rows = Vec::from_iter(matrix.rows().filter(|row| dot(row, row) > 1e-12).take(most));
    Matrix { height: rows.len(), width: matrix.width, values: rows.concat() }
}

/// Numbers the distinct keys in the order of their first appearance.
fn number<K: Eq + std::hash::Hash>(keys: impl Iterator<Item = K>) -> (Vec<usize>, Vec<usize>) {
    let (mut known, mut firsts) = (HashMap::new(), Vec::new());
    let numbers = keys.enumerate().map(|(at, key)| {
        *known.entry(key).or_insert_with(|| {
            firsts.push(at);
            firsts.len() - 1
        })
    });
    (numbers.collect(), firsts)
}

impl<'a> Block<'a> {
    /// Earlier exact columns take precedence where subjects are too few for all.
    pub fn new(data: &'a Data, columns: &[usize], error: Option<&ErrorCovariance>) -> Result<Self> {
        /// The greatest cost of one pass over the patterns, beyond what the rows themselves take.
        const MOST_WORK: usize = 200_000_000;
        let (uncertain, exact): (Vec<_>, Vec<_>) =
            columns.iter().partition(|&&j| data.is_uncertain(j));
        let [within, means] = data.split(&data.standardised(&exact));
        let mut between = varying(&means, data.members.len() / SUBJECTS_PER_COLUMN);
        between.values.extend(data.members.iter().map(|_| 1.0));
        between.height += 1;

        let (mut readings, size) = (data.standardised(&uncertain), uncertain.len());
        let mut is_seen = Vec::from_iter(readings.values.iter().map(|value| !value.is_nan()));
        let (rows, is_baseline) =
            (readings.width, |k: usize| data.profiles[uncertain[k]].is_baseline);
        for k in (0..size).filter(|&k| is_baseline(k)) {
            for members in &data.members {
                let Some(&first) = members.iter().find(|&&row| is_seen[k * rows + row]) else {
                    continue;
                };
                for &row in members {
                    (readings[(k, row)], is_seen[k * rows + row]) =
                        (readings[(k, first)], row == first);
                }
            }
        }

        let errors = error.map_or_else(Vec::new, |error| errors_by_row(data, &uncertain, error));
        let state = |k: usize, row: usize| (is_seen[k * rows + row], readings[(k, row)].is_nan());
        let key = |row: usize| {
            let states =
                (0..size).map(|k| state(k, row)).map(|own| 2 * u64::from(own.0) + u64::from(own.1));
            Vec::from_iter(states.chain(errors.iter().map(|own| own.1[row].to_bits())))
        };
        let (pattern_of_row, examples) = number((0..rows).map(key));
        if size > super::WIDEST[1] && examples.len() * size.pow(3) > MOST_WORK {
            return Err(Error::TooManyUncertain { columns: size });
        }
        let pattern = |row: usize| {
            let mut error = Matrix::zeros(size, size);
            for &((i, k), ref values) in &errors {
                if state(i, row).0 && state(k, row).0 && is_baseline(i) == is_baseline(k) {
                    (error[(i, k)], error[(k, i)]) = (values[row], values[row]);
                }
            }
            let seen = (0..size).filter(|&k| state(k, row).0).collect();
            Pattern { seen, blank: (0..size).filter(|&k| state(k, row).1).collect(), error }
        };
        let kind = |subject: usize| {
            let mut own =
                Vec::from_iter(data.members[subject].iter().map(|&row| pattern_of_row[row]));
            own.sort_unstable();
            own
        };
        let (kind_of_subject, subjects) = number((0..data.members.len()).map(kind));
        Ok(Self {
            data,
            regressors: [varying(&within, usize::MAX), between],
            patterns: examples.into_iter().map(pattern).collect(),
            kinds: subjects.into_iter().map(kind).collect(),
            uncertain,
            readings,
            pattern_of_row,
            kind_of_subject,
        })
    }

    /// f, with a row for each uncertain column.
    pub fn fitted(&self, parameters: &Parameters) -> Matrix {
        let [within, between] = [0, 1].map(|at| parameters.slopes[at].times(&self.regressors[at]));
        let subjects = self.data.readings.subject_of_row;
        Matrix::from_fn(within.height, within.width, |k, row| {
            within[(k, row)] + between[(k, subjects[row])]
        })
    }

    /// Refuses an error that is clearly larger than what the exact columns leave of a column's
    /// variance within subjects.
    pub fn check_change(&self, parameters: &Parameters) -> Result<()> {
        /// A variance this many standard errors under the error's is not chance, among many columns.
        const BEYOND_CHANCE: f64 = 4.0;
        for (&column, &Change { signal, error, freedom }) in
            self.uncertain.iter().zip(&parameters.changes)
        {
            if error > 0.0
                && signal + error < error * (-BEYOND_CHANCE * (2.0 / freedom).sqrt()).exp()
            {
                let unit = self.data.profiles[column].sd.powi(2);
                let (variance, error) = (unit * (signal + error), unit * error);
                return Err(Error::ErrorExceedsChange { column, variance, error });
            }
        }
        Ok(())
    }

    /// The estimate from the subjects that are `kept`.
    pub fn estimate(&self, kept: impl Fn(usize) -> bool, start: Option<&Parameters>) -> Parameters {
        let Some(informed) = self.given_response() else { return self.settle(kept, start) };
        let own = informed.settle(&kept, start.and_then(|start| start.given_response.as_deref()));
        let (conditional, mut filled) = (Conditional::new(&informed, &own), self.readings.clone());
        let pairs = filled.values.iter_mut().zip(&conditional.means.values);
        pairs.filter(|pair| pair.0.is_nan()).for_each(|(blank, mean)| *blank = *mean);
        let parameters = Analysis::new(self, kept).parameters(&filled, Some(&conditional));
        Parameters { given_response: Some(Box::new(own)), ..parameters }
    }

    /// The same block with the response as one more exact column, if it has blanks.
    fn given_response(&self) -> Option<Self> {
        let response = self.data.readings.response.as_ref()?;
        self.patterns.iter().find(|pattern| !pattern.blank.is_empty())?;
        let (count, mean, squares) = moments(response.iter().copied());
        let sd = Some((squares / count).sqrt()).filter(|sd| sd.is_normal())?;
        let standardised = Matrix::from_fn(1, response.len(), |_, row| (response[row] - mean) / sd);
        let mut informed = self.clone();
        for (all, own) in informed.regressors.iter_mut().zip(self.data.split(&standardised)) {
            all.values.extend(own.values);
            all.height += 1;
        }
        Some(informed)
    }

    /// The estimate given this block's own regressors.
    fn settle(&self, kept: impl Fn(usize) -> bool, start: Option<&Parameters>) -> Parameters {
        /// A change in the filled values, in standard units, that no fit would notice.
        const SETTLED: f64 = 1e-4;
        const STEP_LIMIT: usize = 200;
        let (analysis, mut filled) = (Analysis::new(self, kept), self.readings.clone());
        let blanks =
            Vec::from_iter((0..filled.values.len()).filter(|&at| filled.values[at].is_nan()));
        blanks.iter().for_each(|&at| filled.values[at] = 0.0);
        let mut parameters = match start {
            Some(start) if !blanks.is_empty() => start.clone(),
            _ => analysis.parameters(&filled, None),
        };
        for _ in 0..if blanks.is_empty() { 0 } else { STEP_LIMIT } {
            let (conditional, mut change) = (Conditional::new(self, &parameters), 0.0);
            for &at in &blanks {
                let value = conditional.means.values[at];
                change += (value - std::mem::replace(&mut filled.values[at], value)).powi(2);
            }
            let next = analysis.parameters(&filled, Some(&conditional));
            let size = |own: &Parameters| {
                own.roots.iter().map(|root| dot(&root.values, &root.values)).sum::<f64>()
            };
            let moved =
                (change / blanks.len() as f64).sqrt() + (size(&next) - size(&parameters)).abs();
            parameters = next;
            if moved < SETTLED {
                break;
            }
        }
        parameters
    }
}

/// Each entry of the errors' covariance that is not zero, in standard units, by row.
fn errors_by_row(
    data: &Data,
    columns: &[usize],
    error: &ErrorCovariance,
) -> Vec<((usize, usize), Vec<f64>)> {
    let rows = data.readings.subject_of_row.len();
    let term = |k: usize, sign: f64| (columns[k], sign / data.profiles[columns[k]].sd);
    let mut entries = Vec::new();
    for i in (0..columns.len()).filter(|&i| data.profiles[columns[i]].is_noisy) {
        entries.push(((i, i), error.row_variances(&[term(i, 1.0)], rows)));
        for k in (0..i).filter(|&k| error.is_in_block(columns[i]) && error.is_in_block(columns[k]))
        {
            let [sum, gap] =
                [1.0, -1.0].map(|sign| error.row_variances(&[term(i, 1.0), term(k, sign)], rows));
            entries
                .push(((i, k), sum.iter().zip(gap).map(|(sum, gap)| 0.25 * (sum - gap)).collect()));
        }
    }
    entries
}
