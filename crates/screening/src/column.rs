//! The caller's columns, and the checked samples that are taken from them.

use crate::{Error, Result, Source};

/// The fewest rows that can be scored: bias-corrected distance correlation divides by `n − 3`.
pub(crate) const MIN_ROWS: usize = 4;

/// A borrowed covariate or response, which may have blanks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Column<'a> {
    /// Numbers, with NaN for a blank.
    Numbers(&'a [f64]),
    /// A code for each row's class, with `None` for a blank. Any distinct codes will do.
    Classes(&'a [Option<u32>]),
    /// Numbers that are mostly zero, as in one column of a CSC matrix.
    Sparse {
        /// The number of rows.
        length: usize,
        /// The rows that are not zero, increasing.
        rows: &'a [u32],
        /// Their values, with NaN for a blank.
        values: &'a [f64],
    },
}

impl Column<'_> {
    pub(crate) fn len(self) -> usize {
        match self {
            Self::Numbers(values) => values.len(),
            Self::Classes(codes) => codes.len(),
            Self::Sparse { length, .. } => length,
        }
    }

    pub(crate) fn is_well_formed(self) -> bool {
        let Self::Sparse { length, rows, values } = self else { return true };
        let are_within = rows.last().is_none_or(|&last| (last as usize) < length);
        are_within && rows.len() == values.len() && rows.is_sorted_by(|a, b| a < b)
    }

    pub(crate) fn is_blank(self, row: usize) -> bool {
        match self {
            Self::Numbers(values) => values[row].is_nan(),
            Self::Classes(codes) => codes[row].is_none(),
            Self::Sparse { rows, values, .. } => rows
                .binary_search_by_key(&row, |&own| own as usize)
                .is_ok_and(|at| values[at].is_nan()),
        }
    }
}

/// The rows of one variable that a [`Statistic`](crate::Statistic) is asked to score.
///
/// A sample has no blanks, at least four rows and at least two distinct values. Only this crate
/// can make one, so a statistic need not check.
#[derive(Debug, Clone, PartialEq)]
pub struct Sample(pub(crate) Values);

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Values {
    Numbers(Vec<f64>),
    Classes(Classes),
}

/// Class codes that run from 0 without gaps, in the order of the caller's codes.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Classes {
    pub(crate) codes: Vec<usize>,
    pub(crate) sizes: Vec<usize>,
}

impl Classes {
    pub(crate) fn new(labels: impl Iterator<Item = usize>) -> Self {
        let mut codes: Vec<usize> = labels.collect();
        let mut distinct = codes.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let mut sizes = vec![0; distinct.len()];
        for code in &mut codes {
            *code = distinct.partition_point(|label| label < code);
            sizes[*code] += 1;
        }
        Self { codes, sizes }
    }

    /// The occupied cells of the contingency table, each as its two classes and its count.
    pub(crate) fn cells(&self, other: &Self) -> Vec<((usize, usize), f64)> {
        let mut pairs: Vec<_> =
            self.codes.iter().zip(&other.codes).map(|(&a, &b)| (a, b)).collect();
        pairs.sort_unstable();
        pairs.chunk_by(|a, b| a == b).map(|cell| (cell[0], cell.len() as f64)).collect()
    }
}

impl Sample {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        match &self.0 {
            Values::Numbers(values) => values.len(),
            Values::Classes(classes) => classes.codes.len(),
        }
    }

    /// The finite values of a numeric variable, or `None` for classes.
    pub fn numbers(&self) -> Option<&[f64]> {
        match &self.0 {
            Values::Numbers(values) => Some(values),
            Values::Classes(_) => None,
        }
    }

    /// The class of each row, renumbered from 0 without gaps, or `None` for numbers.
    pub fn classes(&self) -> Option<&[usize]> {
        match &self.0 {
            Values::Numbers(_) => None,
            Values::Classes(classes) => Some(&classes.codes),
        }
    }

    pub(crate) fn from_numbers(values: impl Iterator<Item = f64>) -> Self {
        Self(Values::Numbers(values.collect()))
    }

    pub(crate) fn from_labels(labels: impl Iterator<Item = usize>) -> Self {
        Self(Values::Classes(Classes::new(labels)))
    }

    /// Takes these rows of a column, less its blanks.
    pub(crate) fn gather(column: Column<'_>, rows: &[usize], place: Source) -> Result<Self> {
        match column {
            Column::Numbers(values) => {
                let mut taken: Vec<f64> = rows.iter().map(|&row| values[row]).collect();
                // This nearly always passes, and without an early exit it is vectorised.
                if !taken.iter().fold(true, |all, value| all & value.is_finite()) {
                    if let Some(index) = taken.iter().position(|value| value.is_infinite()) {
                        return Err(Error::Infinite { place, row: rows[index] });
                    }
                    taken.retain(|value| !value.is_nan());
                }
                Ok(Self(Values::Numbers(taken)))
            }
            Column::Classes(codes) => {
                Ok(Self::from_labels(rows.iter().filter_map(|&row| Some(codes[row]? as usize))))
            }
            Column::Sparse { length, rows: filled, values } => {
                let mut dense = vec![0.0; length];
                filled.iter().zip(values).for_each(|(&row, &value)| dense[row as usize] = value);
                Self::gather(Column::Numbers(&dense), rows, place)
            }
        }
    }

    pub(crate) fn select(&self, indices: impl Iterator<Item = usize>) -> Self {
        match &self.0 {
            Values::Numbers(values) => Self::from_numbers(indices.map(|i| values[i])),
            Values::Classes(classes) => Self::from_labels(indices.map(|i| classes.codes[i])),
        }
    }

    /// Whether this sample may be shown to a statistic.
    pub(crate) fn is_informative(&self) -> bool {
        self.rows() >= MIN_ROWS
            && match &self.0 {
                Values::Numbers(values) => values.iter().any(|&value| value != values[0]),
                Values::Classes(classes) => classes.sizes.len() > 1,
            }
    }
}

/// Subtracts `centre` and divides by the range `low..=high`, which must hold it and every value.
///
/// Sums of squares then neither overflow nor cancel, whatever the offset and the units were.
#[inline(always)]
pub(crate) fn rescale(values: &mut [f64], centre: f64, (low, high): (f64, f64)) {
    let shrink = if (high - low).is_finite() { 1.0 } else { 0.5 };
    let range = if high > low { shrink * high - shrink * low } else { 1.0 };
    values.iter_mut().for_each(|value| *value = (shrink * *value - shrink * centre) / range);
}

/// The deviations of `values` from their mean, in units of their range.
pub(crate) fn deviations(values: &[f64]) -> Vec<f64> {
    let first = values[0];
    let bounds = values.iter().fold((first, first), |(low, high), &v| (v.min(low), v.max(high)));
    let mut values = values.to_vec();
    rescale(&mut values, first, bounds);
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
    values
}

/// A dot product whose eight running sums fill vector registers, and round alike on any processor.
#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}
