//! One covariate, dense or sparse.

use std::borrow::Cow;

use crate::kernels;

/// One covariate.
#[derive(Debug, Clone, PartialEq)]
pub enum Column<'a> {
    /// A value for every row.
    Dense(Cow<'a, [f64]>),
    /// The non-zero values, as in one column of a CSC matrix.
    Sparse {
        /// Their rows, increasing.
        rows: Cow<'a, [u32]>,
        /// The values.
        values: Cow<'a, [f64]>,
    },
}

impl Column<'_> {
    /// The value in one row.
    pub fn get(&self, row: usize) -> f64 {
        match self {
            Self::Dense(values) => values[row],
            Self::Sparse { rows, values } => {
                rows.binary_search(&(row as u32)).map_or(0.0, |position| values[position])
            }
        }
    }

    /// Visits each stored value, with its row.
    pub fn for_each(&self, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Dense(values) => values.iter().enumerate().for_each(|(row, &x)| visit(row, x)),
            Self::Sparse { rows, values } => {
                rows.iter().zip(values.iter()).for_each(|(&row, &x)| visit(row as usize, x));
            }
        }
    }

    /// Adds the column times `scale` to `out`, which has a value for every row.
    pub fn add_to(&self, out: &mut [f64], scale: f64) {
        match self {
            Self::Dense(values) => kernels::add_scaled(out, scale, values),
            sparse => sparse.for_each(|row, value| out[row] += scale * value),
        }
    }

    pub(crate) fn is_dense(&self) -> bool {
        matches!(self, Self::Dense(_))
    }

    pub(crate) fn values(&self) -> &[f64] {
        match self {
            Self::Dense(values) | Self::Sparse { values, .. } => values,
        }
    }

    #[inline]
    pub(crate) fn dot(&self, vector: &[f64]) -> f64 {
        match self {
            Self::Dense(values) => kernels::dot(values, vector),
            Self::Sparse { rows, values } => {
                rows.iter().zip(values.iter()).map(|(&row, x)| x * vector[row as usize]).sum()
            }
        }
    }

    pub(crate) fn borrowed(&self) -> Column<'_> {
        match self {
            Self::Dense(values) => Column::Dense(values[..].into()),
            Self::Sparse { rows, values } => {
                Column::Sparse { rows: rows[..].into(), values: values[..].into() }
            }
        }
    }

    /// A function of each stored value and its row.
    pub(crate) fn map(&self, function: impl Fn(usize, f64) -> f64) -> Column<'static> {
        let mut values = Vec::with_capacity(self.values().len());
        self.for_each(|row, value| values.push(function(row, value)));
        match self {
            Self::Dense(_) => Column::Dense(values.into()),
            Self::Sparse { rows, .. } => {
                Column::Sparse { rows: rows.to_vec().into(), values: values.into() }
            }
        }
    }

    /// The column on some rows, which increase.
    pub(crate) fn select(&self, chosen: &[usize]) -> Column<'static> {
        let Self::Sparse { rows, values } = self else {
            return Column::Dense(chosen.iter().map(|&row| self.values()[row]).collect());
        };
        let from = |row: usize| rows.partition_point(|&own| (own as usize) < row);
        let within =
            chosen.first().zip(chosen.last()).map_or(0..0, |(&a, &b)| from(a)..from(b + 1));
        let place =
            |k: usize| Some((chosen.binary_search(&(rows[k] as usize)).ok()? as u32, values[k]));
        let (rows, values): (Vec<u32>, Vec<f64>) = within.filter_map(place).unzip();
        Column::Sparse { rows: rows.into(), values: values.into() }
    }

    /// The sums over the rows of each of `count` clusters, given each row's.
    pub(crate) fn sums(&self, clusters: &[usize], count: usize) -> Column<'static> {
        if self.is_dense() {
            let mut sums = vec![0.0; count];
            self.for_each(|row, value| sums[clusters[row]] += value);
            return Column::Dense(sums.into());
        }
        let mut entries = Vec::with_capacity(self.values().len());
        self.for_each(|row, value| entries.push((clusters[row] as u32, value)));
        entries.sort_by_key(|entry| entry.0);
        let sum = |run: &[(u32, f64)]| (run[0].0, run.iter().map(|entry| entry.1).sum::<f64>());
        let (rows, values): (Vec<_>, Vec<_>) = entries.chunk_by(|a, b| a.0 == b.0).map(sum).unzip();
        Column::Sparse { rows: rows.into(), values: values.into() }
    }
}
