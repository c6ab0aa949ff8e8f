//! The matrix of covariates, used in place.

mod column;
mod gathered;
mod packed;
mod products;
mod scanner;
mod sketch;

use faer::{ColRef, MatRef};
use rayon::prelude::*;

use crate::InputError;
use crate::error::check_length;
use crate::kernels::{self, TASK_SIZE};
pub use column::Column;
pub(crate) use gathered::Gathered;
pub(crate) use packed::Packed;
pub(crate) use scanner::Scanner;
pub(crate) use sketch::Sketch;

/// A column whose values lie this many times their range from zero is stored shifted, because
/// centring it on the fly would cancel too many digits.
const FAR_FROM_ZERO: f64 = 100.0;
/// A spread below this share of a column's size is the rounding of the arithmetic that made it.
const ROUNDING: f64 = 1e-12;

/// A column's weighted mean and standard deviation.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Moments {
    /// The mean.
    pub mean: f64,
    /// The root mean square about the mean; exactly zero for a constant column.
    pub sd: f64,
}

/// Where a column's stored values lie, and what was taken off them.
#[derive(Debug, Clone, Copy)]
struct Extent {
    /// The least and greatest values as they were given.
    range: [f64; 2],
    shift: f64,
    middle: f64,
    half_width: f64,
    /// Under equal weights. They are found while the column is still in the cache.
    moments: Moments,
}

/// Finite covariates, dense or sparse, followed by a column of ones for the intercept.
///
/// ```
/// let design = optim::Design::from_column_major(&[1.0, 2.0, 3.0, 0.0, 1.0, 0.0], 3)?;
/// assert_eq!((design.rows(), design.covariates()), (3, 2));
/// # Ok::<(), optim::InputError>(())
/// ```
#[derive(Debug)]
pub struct Design<'a> {
    rows: usize,
    columns: Vec<Column<'a>>,
    extents: Vec<Extent>,
    entries_per_column: usize,
    dense: bool,
    sketch: Option<Sketch>,
}

impl<'a> Design<'a> {
    /// Checks the columns, which must have `rows` rows each.
    pub fn new(rows: usize, mut columns: Vec<Column<'a>>) -> Result<Self, InputError> {
        if rows == 0 {
            return Err(InputError::NoRows);
        }
        let entries: usize = columns.iter().map(|column| column.values().len()).sum();
        let entries_per_column = (entries / columns.len().max(1)).max(1);
        let dense = columns.iter().all(Column::is_dense);
        let equal = vec![1.0 / rows as f64; rows];
        let checked: Vec<Option<Extent>> = (columns.par_iter_mut())
            .with_min_len(TASK_SIZE.div_ceil(entries_per_column))
            .map(|column| measure(column, &equal))
            .collect();
        if let Some(index) = checked.iter().position(Option::is_none) {
            return Err(diagnose(&columns[index], index, rows));
        }
        columns.push(Column::Dense(vec![1.0; rows].into()));
        let ones = Extent {
            range: [1.0; 2],
            shift: 0.0,
            middle: 1.0,
            half_width: 0.0,
            moments: Moments { mean: 1.0, sd: 0.0 },
        };
        let extents = checked.into_iter().flatten().chain([ones]).collect();
        Ok(Self { rows, columns, extents, entries_per_column, dense, sketch: None })
    }

    /// Borrows a matrix that is stored one column after another.
    pub fn from_column_major(values: &'a [f64], rows: usize) -> Result<Self, InputError> {
        Self::new(rows, values.chunks(rows.max(1)).map(|c| Column::Dense(c.into())).collect())
    }

    /// Borrows a matrix whose columns are contiguous, and copies any other.
    pub fn from_matrix(matrix: MatRef<'a, f64>) -> Result<Self, InputError> {
        let column = |values: ColRef<'a, f64>| match values.try_as_col_major() {
            Some(contiguous) => Column::Dense(contiguous.as_slice().into()),
            None => Column::Dense(values.iter().copied().collect()),
        };
        Self::new(matrix.nrows(), matrix.col_iter().map(column).collect())
    }

    /// Adds a copy at one byte an entry, from which a solver proves that most columns meet the
    /// optimality conditions without reading them. It pays for itself on any path, and is left
    /// out if most columns are sparse.
    #[must_use]
    pub fn with_sketch(mut self) -> Self {
        const SMALLEST_WORTH_IT: usize = 64;
        let dense = self.columns[..self.covariates()].iter().filter(|c| c.is_dense()).count();
        if dense >= SMALLEST_WORTH_IT && 2 * dense >= self.covariates() {
            self.sketch = Some(Sketch::new(&self));
        }
        self
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of covariates, which is also the index of the intercept's column.
    pub fn covariates(&self) -> usize {
        self.columns.len() - 1
    }

    /// Whether every column is dense.
    pub fn is_dense(&self) -> bool {
        self.dense
    }

    /// One entry, as it was given.
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.stored(row, column) + self.shift(column)
    }

    /// A column as it was given, on some rows, which must increase. It is sparse if it was.
    pub fn select(&self, rows: &[usize], column: usize) -> Column<'static> {
        let (selected, shift) = (self.columns[column].select(rows), self.shift(column));
        if shift == 0.0 { selected } else { selected.map(|_, value| value + shift) }
    }

    /// The mean number of values that a covariate stores.
    pub fn entries_per_column(&self) -> usize {
        self.entries_per_column
    }

    /// A covariate's least and greatest values.
    pub fn range(&self, column: usize) -> [f64; 2] {
        self.extents[column].range
    }

    pub(crate) fn stored(&self, row: usize, column: usize) -> f64 {
        self.columns[column].get(row)
    }

    pub(crate) fn shift(&self, column: usize) -> f64 {
        self.extents[column].shift
    }

    pub(crate) fn stored_column(&self, column: usize) -> &Column<'a> {
        &self.columns[column]
    }

    pub(crate) fn sketch(&self) -> Option<&Sketch> {
        self.sketch.as_ref()
    }

    /// The stored values of a dense column.
    pub(crate) fn dense_column(&self, column: usize) -> Option<&[f64]> {
        self.columns[column].is_dense().then(|| self.columns[column].values())
    }

    /// The moments of the stored covariates, under weights that sum to one, or equal ones.
    pub(crate) fn moments(&self, weights: Option<&[f64]>) -> Vec<Moments> {
        let Some(weights) = weights else {
            return self.extents[..self.covariates()].iter().map(|extent| extent.moments).collect();
        };
        let covariates = self.columns[..self.covariates()].par_iter().zip(&self.extents);
        covariates
            .with_min_len(TASK_SIZE.div_ceil(self.entries_per_column))
            .map(|(column, extent)| moments(column, extent.half_width, weights))
            .collect()
    }

    /// Sets `out[i·vectors.len() + k]` to the product of stored column `columns[i]` and `vectors[k]`.
    pub(crate) fn correlate(&self, columns: &[usize], vectors: &[&[f64]], out: &mut [f64]) {
        if self.dense || columns.iter().all(|&column| self.columns[column].is_dense()) {
            let left = Vec::from_iter(columns.iter().map(|&column| self.columns[column].values()));
            return kernels::parallel_products(&left, vectors, out);
        }
        // An entry of a sparse column costs several of a dense one.
        let width = vectors.len().max(1);
        let per_task = TASK_SIZE.div_ceil(8 * width * self.entries_per_column);
        let tasks = columns.par_iter().zip(out.par_chunks_mut(width)).with_min_len(per_task);
        tasks.filter(|task| !self.columns[*task.0].is_dense()).for_each(|(&column, out)| {
            for (out, vector) in out.iter_mut().zip(vectors) {
                *out = self.columns[column].dot(vector);
            }
        });
        let is_dense = |(_, column): &(usize, usize)| self.columns[*column].is_dense();
        let (places, dense): (Vec<_>, Vec<_>) =
            columns.iter().copied().enumerate().filter(is_dense).unzip();
        let mut products = vec![0.0; dense.len() * vectors.len()];
        self.correlate(&dense, vectors, &mut products);
        for (place, products) in places.into_iter().zip(products.chunks(width)) {
            out[place * width..][..width].copy_from_slice(products);
        }
    }

    /// Adds to `out` each stored column times its coefficient, and returns the same combination
    /// of the `centres`.
    pub(crate) fn combine(
        &self,
        terms: impl ExactSizeIterator<Item = (usize, f64)>,
        centres: &[f64],
        out: &mut [f64],
    ) -> f64 {
        let (mut dense, mut level) = (Vec::with_capacity(terms.len()), 0.0);
        for (column, scale) in terms.filter(|term| term.1 != 0.0) {
            level += scale * centres[column];
            match &self.columns[column] {
                Column::Dense(values) => dense.push((scale, &values[..])),
                sparse => sparse.add_to(out, scale),
            }
        }
        kernels::parallel_combine(out, &dense);
        level
    }
}

/// Finds a column's extent, and shifts it if it is far from zero. `None` if it is unusable.
fn measure(column: &mut Column, equal_weights: &[f64]) -> Option<Extent> {
    let rows = equal_weights.len();
    let (mut low, mut high) = kernels::range(column.values())?;
    match column {
        Column::Dense(values) if values.len() == rows => {}
        Column::Sparse { rows: indices, values }
            if indices.len() == values.len()
                && indices.is_sorted_by(|a, b| a < b)
                && indices.last().is_none_or(|&last| (last as usize) < rows) =>
        {
            if values.len() < rows {
                (low, high) = (low.min(0.0), high.max(0.0));
            }
        }
        _ => return None,
    }
    let (mut shift, mut middle, mut half_width) =
        (0.0, 0.5 * low + 0.5 * high, 0.5 * high - 0.5 * low);
    if half_width <= ROUNDING * middle.abs() {
        half_width = 0.0;
    } else if middle.abs() > FAR_FROM_ZERO * half_width {
        *column = Column::Dense(column.values().iter().map(|value| value - middle).collect());
        (shift, middle, half_width) = (middle, 0.0, (high - middle).max(middle - low));
    }
    let moments = moments(column, half_width, equal_weights);
    Some(Extent { range: [low, high], shift, middle, half_width, moments })
}

/// Says why [`measure`] refused a column.
fn diagnose(column: &Column, index: usize, rows: usize) -> InputError {
    let values = column.values();
    let (indices, expected) = match column {
        Column::Dense(_) => (None, rows),
        Column::Sparse { rows, .. } => (Some(rows), rows.len()),
    };
    if let Err(error) = check_length("a column", values.len(), expected) {
        return error;
    }
    match values.iter().position(|value| !value.is_finite()) {
        Some(at) => {
            let row = indices.map_or(at, |indices| indices[at] as usize);
            InputError::NotFinite { column: index, row, value: values[at] }
        }
        None => InputError::SparseRows { column: index, rows },
    }
}

fn moments(column: &Column, half_width: f64, weights: &[f64]) -> Moments {
    let mean = column.dot(weights);
    // Squaring in units of the range avoids overflow and underflow.
    let scale = 1.0 / half_width.max(f64::MIN_POSITIVE);
    let squares = match column {
        _ if half_width == 0.0 => 0.0,
        Column::Dense(values) => kernels::squares_about(values, weights, mean, scale),
        Column::Sparse { rows, values } => {
            let (mut squares, mut weight_of_zeros) = (0.0, 1.0);
            for (&row, value) in rows.iter().zip(values.iter()) {
                squares += weights[row as usize] * ((value - mean) * scale).powi(2);
                weight_of_zeros -= weights[row as usize];
            }
            let zeros = if weight_of_zeros > ROUNDING { weight_of_zeros } else { 0.0 };
            squares + zeros * (mean * scale).powi(2)
        }
    };
    let sd = squares.sqrt() / scale;
    Moments { mean, sd: if sd > ROUNDING * mean.abs() { sd } else { 0.0 } }
}
