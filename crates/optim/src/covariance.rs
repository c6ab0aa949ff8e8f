//! The covariance of the measurement error, which may differ by row.

use faer::{Mat, Side};

use crate::error::{check_length, check_values, not_negative};
use crate::{InputError, kernels};

/// Names a multiplier for each row, such as one over its number of readings.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct RowScale(usize);

impl RowScale {
    /// One in every row.
    pub const ONE: Self = Self(0);
}

/// The covariances between the columns of a block. Their diagonal is not used.
#[derive(Debug, Clone, PartialEq)]
pub enum CrossTerms {
    /// Each column of the symmetric matrix.
    Dense(Vec<Vec<f64>>),
    /// Each column of `F`, where the matrix is `FᵀF`.
    LowRank(Vec<Vec<f64>>),
}

impl CrossTerms {
    fn vectors(&self) -> &[Vec<f64>] {
        let (Self::Dense(vectors) | Self::LowRank(vectors)) = self;
        vectors
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct Entry {
    variance: f64,
    scale: RowScale,
    member: Option<Member>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Member {
    block: usize,
    position: usize,
    diagonal: f64,
}

/// Σᵢ, the error covariance of row i, in the design's units.
///
/// Each column has a variance, and columns in a block also have covariances. Either may be
/// multiplied row by row. Nothing of size p × p is formed unless it is given.
///
/// ```
/// use optim::ErrorCovariance;
///
/// let error = ErrorCovariance::dense(3, &[0, 2], &[vec![1.0, 0.5], vec![0.5, 2.0]])?;
/// assert_eq!(error.row_variances(&[(0, 1.0), (1, 9.0), (2, 1.0)], 1), [4.0]);
/// # Ok::<(), optim::InputError>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct ErrorCovariance {
    entries: Vec<Entry>,
    blocks: Vec<(CrossTerms, RowScale)>,
    row_scales: Vec<Vec<f64>>,
}

impl ErrorCovariance {
    /// The same variance in each of `columns` columns, independently.
    pub fn scalar(columns: usize, variance: f64) -> Result<Self, InputError> {
        Self::diagonal(&vec![variance; columns])
    }

    /// Independent errors, with a variance for each column.
    pub fn diagonal(variances: &[f64]) -> Result<Self, InputError> {
        check_values("an error variance", variances, not_negative)?;
        let entries = variances.iter().map(|&variance| Entry { variance, ..Entry::default() });
        Ok(Self { entries: entries.collect(), blocks: Vec::new(), row_scales: vec![Vec::new()] })
    }

    /// A full matrix for the `noisy` ones among `columns` columns.
    pub fn dense(columns: usize, noisy: &[usize], matrix: &[Vec<f64>]) -> Result<Self, InputError> {
        check_length("the error covariance", matrix.len(), noisy.len())?;
        for row in matrix {
            check_length("a row of the error covariance", row.len(), noisy.len())?;
            check_values("an error covariance", row, |_| Ok(()))?;
        }
        let error = Self::with_block(columns, noisy, CrossTerms::Dense(matrix.to_vec()))?;
        check_semidefinite(noisy, matrix)?;
        Ok(error)
    }

    /// The matrix `FᵀF` for the `noisy` ones among `columns` columns, given each column of `F`.
    pub fn low_rank(columns: usize, noisy: &[usize], f: Vec<Vec<f64>>) -> Result<Self, InputError> {
        check_length("the error factor", f.len(), noisy.len())?;
        for column in &f {
            check_length("a column of the error factor", column.len(), f[0].len())?;
        }
        Self::with_block(columns, noisy, CrossTerms::LowRank(f))
    }

    fn with_block(columns: usize, noisy: &[usize], terms: CrossTerms) -> Result<Self, InputError> {
        if let Some((index, &column)) = noisy.iter().enumerate().find(|(_, j)| **j >= columns) {
            let (what, rule) = ("a noisy column", "a column of the design");
            return Err(InputError::Value { what, rule, index, value: column as f64 });
        }
        let mut error = Self::scalar(columns, 0.0)?;
        error.add_block(noisy, terms, RowScale::ONE);
        for entry in &mut error.entries {
            entry.variance = entry.member.map_or(0.0, |member| member.diagonal);
        }
        let variances: Vec<f64> = error.entries.iter().map(|entry| entry.variance).collect();
        check_values("an error variance", &variances, not_negative)?;
        Ok(error)
    }

    /// Registers a multiplier for each row.
    pub fn add_row_scale(&mut self, multipliers: Vec<f64>) -> RowScale {
        self.row_scales.push(multipliers);
        RowScale(self.row_scales.len() - 1)
    }

    /// Sets a column's variance in each row to `variance` times that row's multiplier.
    pub fn set_variance(&mut self, column: usize, variance: f64, scale: RowScale) {
        self.entries[column] = Entry { variance, scale, ..self.entries[column] };
    }

    /// Correlates columns that are in no block yet. Their variances stay as they are.
    pub fn add_block(&mut self, columns: &[usize], terms: CrossTerms, scale: RowScale) {
        for (position, (&column, vector)) in columns.iter().zip(terms.vectors()).enumerate() {
            let diagonal = match terms {
                CrossTerms::Dense(_) => vector[position],
                CrossTerms::LowRank(_) => kernels::dot(vector, vector),
            };
            let block = self.blocks.len();
            self.entries[column].member = Some(Member { block, position, diagonal });
        }
        self.blocks.push((terms, scale));
    }

    /// A column's error variance, averaged over rows whose weights sum to one.
    pub fn mean_variance(&self, column: usize, weights: &[f64]) -> f64 {
        let Entry { variance, scale, .. } = self.entries[column];
        variance * if scale == RowScale::ONE { 1.0 } else { self.total(scale, weights) }
    }

    /// Whether a column's error is correlated with another's.
    pub fn is_correlated(&self, column: usize) -> bool {
        self.entries.get(column).is_some_and(|entry| entry.member.is_some())
    }

    /// Those of `columns` that have no error in any of the rows.
    pub(crate) fn exact_among(&self, columns: &[usize], rows: usize) -> Vec<usize> {
        let is_exact = |&j: &usize| self.row_variances(&[(j, 1.0)], rows).iter().all(|&q| q == 0.0);
        columns.iter().copied().filter(is_exact).collect()
    }

    /// `qᵢ = βᵀΣᵢβ` for each of `rows` rows, given the non-zero coefficients.
    pub fn row_variances(&self, beta: &[(usize, f64)], rows: usize) -> Vec<f64> {
        let mut q = vec![0.0; rows];
        self.times(beta).row_variances(beta, &mut q);
        q
    }

    pub(crate) fn check_shape(&self, rows: usize, columns: usize) -> Result<(), InputError> {
        check_length("the error covariance", self.entries.len(), columns)?;
        let mut scales = self.row_scales[1..].iter();
        scales.try_for_each(|scale| check_length("a row scale", scale.len(), rows))
    }

    /// Prepares `Σᵢβ`. Columns past the last, such as the intercept, have no error.
    pub(crate) fn times(&self, beta: &[(usize, f64)]) -> Shift<'_> {
        let mut sums: Vec<Vec<f64>> = vec![Vec::new(); self.blocks.len()];
        for &(column, value) in beta.iter().filter(|_| !self.blocks.is_empty()) {
            if let Some(member) = self.entries.get(column).and_then(|entry| entry.member) {
                let vector = &self.blocks[member.block].0.vectors()[member.position];
                sums[member.block].resize(vector.len(), 0.0);
                kernels::add_scaled(&mut sums[member.block], value, vector);
            }
        }
        Shift { error: self, sums }
    }

    /// The sum of `values`, each times its row's multiplier.
    pub(crate) fn total(&self, scale: RowScale, values: &[f64]) -> f64 {
        match scale {
            RowScale::ONE => kernels::sum(values),
            RowScale(index) => kernels::dot(&self.row_scales[index], values),
        }
    }

    fn add_multiple(&self, out: &mut [f64], scale: RowScale, value: f64) {
        match scale {
            _ if value == 0.0 => {}
            RowScale::ONE => out.iter_mut().for_each(|out| *out += value),
            RowScale(index) => kernels::add_scaled(out, value, &self.row_scales[index]),
        }
    }
}

/// `Σᵢβ` for one β, ready to be read at any column.
#[derive(Debug)]
pub(crate) struct Shift<'a> {
    error: &'a ErrorCovariance,
    /// For each block, its vectors combined by β; empty if β is zero there.
    sums: Vec<Vec<f64>>,
}

impl Shift<'_> {
    /// The element at `column`, where β is `beta`, as two values that each go with a row scale.
    fn parts(&self, column: usize, beta: f64) -> [(RowScale, f64); 2] {
        let entry = self.error.entries.get(column).copied().unwrap_or_default();
        let cross = match entry.member {
            Some(Member { block, position, diagonal }) if !self.sums[block].is_empty() => {
                let (terms, scale) = &self.error.blocks[block];
                let whole = match terms {
                    CrossTerms::Dense(_) => self.sums[block][position],
                    CrossTerms::LowRank(f) => kernels::dot(&f[position], &self.sums[block]),
                };
                (*scale, whole - diagonal * beta)
            }
            _ => (RowScale::ONE, 0.0),
        };
        [(entry.scale, entry.variance * beta), cross]
    }

    /// Sets `q` to `βᵀΣᵢβ`.
    pub(crate) fn row_variances(&self, beta: &[(usize, f64)], q: &mut [f64]) {
        let mut totals = vec![0.0; self.error.row_scales.len()];
        for &(column, value) in beta {
            for (scale, part) in self.parts(column, value) {
                totals[scale.0] += value * part;
            }
        }
        q.fill(0.0);
        for (scale, total) in totals.into_iter().enumerate() {
            self.error.add_multiple(q, RowScale(scale), total);
        }
    }

    /// `factor` times the element at `column`, in each of `rows` rows.
    pub(crate) fn by_row(&self, column: usize, beta: f64, factor: f64, rows: usize) -> Vec<f64> {
        let mut out = vec![0.0; rows];
        for (scale, part) in self.parts(column, beta) {
            self.error.add_multiple(&mut out, scale, factor * part);
        }
        out
    }

    /// A function from a column and its β to that element of `Σᵢ hᵢ·Σᵢβ`.
    pub(crate) fn weighted(&self, h: &[f64]) -> impl FnMut(usize, f64) -> f64 {
        let mut totals = vec![None; self.error.row_scales.len()];
        move |column, beta| {
            let parts = self.parts(column, beta).into_iter().filter(|part| part.1 != 0.0);
            let weigh = |(scale, part): (RowScale, f64)| {
                part * *totals[scale.0].get_or_insert_with(|| self.error.total(scale, h))
            };
            parts.map(weigh).sum()
        }
    }
}

/// Judges the matrix as correlations, so that the columns' units do not matter.
fn check_semidefinite(noisy: &[usize], matrix: &[Vec<f64>]) -> Result<(), InputError> {
    // Entries that were rounded when they were written down may miss by this much.
    const ROUNDING: f64 = 1e-5;
    let size = matrix.len();
    let sd = |i: usize| matrix[i][i].sqrt().max(1e-75);
    let correlation = Mat::from_fn(size, size, |i, k| matrix[i][k] / (sd(i) * sd(k)));
    for (i, k) in (0..size).flat_map(|i| (i + 1..size).map(move |k| (i, k))) {
        if (correlation[(i, k)] - correlation[(k, i)]).abs() > ROUNDING {
            let (first, second, upper, lower) = (noisy[i], noisy[k], matrix[i][k], matrix[k][i]);
            return Err(InputError::Asymmetric { first, second, upper, lower });
        }
    }
    let margin = ROUNDING * (size as f64).sqrt();
    let lifted =
        Mat::from_fn(size, size, |i, k| correlation[(i, k)] + if i == k { margin } else { 0.0 });
    if lifted.llt(Side::Lower).is_ok() {
        return Ok(());
    }
    let eigenvalues = correlation.self_adjoint_eigenvalues(Side::Lower);
    Err(InputError::Indefinite { eigenvalue: eigenvalues.map_or(f64::NEG_INFINITY, |all| all[0]) })
}
