//! The covariance of the measurement error, which may differ by row.

mod shift;

use std::sync::Arc;

use faer::{Mat, Side};

use crate::error::{check_length, check_values, not_negative};
use crate::{InputError, Product, kernels};
pub(crate) use shift::Shift;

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
    /// Its place among the products, if it is one. The fields above are then not used.
    product: Option<usize>,
    /// Whether some product is a multiple of it.
    is_multiplied: bool,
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
/// multiplied row by row. A [`Product`] has the error of the column that it multiplies, times its
/// multiplier. Nothing of size p × p is formed unless it is given.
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
    products: Arc<[Product]>,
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
        Ok(Self {
            entries: entries.collect(),
            blocks: Vec::new(),
            row_scales: vec![Vec::new()],
            products: Arc::default(),
        })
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

    /// Says which columns are products. Any error that they had of their own is ignored.
    ///
    /// ```
    /// use optim::{ErrorCovariance, Product};
    ///
    /// let mut error = ErrorCovariance::diagonal(&[0.5, 0.0])?;
    /// error.set_products(vec![Product { column: 1, of: 0, times: vec![0.0, 1.0] }]);
    /// // The slope is 1 in the first row and 3 in the second.
    /// assert_eq!(error.row_variances(&[(0, 1.0), (1, 2.0)], 2), [0.5, 4.5]);
    /// # Ok::<(), optim::InputError>(())
    /// ```
    ///
    /// # Panics
    /// If a product names a column that there is not, or multiplies another product.
    pub fn set_products(&mut self, products: Vec<Product>) {
        for entry in &mut self.entries {
            (entry.product, entry.is_multiplied) = (None, false);
        }
        for (place, product) in products.iter().enumerate() {
            self.entries[product.column].product = Some(place);
            self.entries[product.of].is_multiplied = true;
        }
        let is_nested = |product: &Product| self.entries[product.of].product.is_some();
        assert!(!products.iter().any(is_nested), "a product multiplies another product");
        self.products = products.into();
    }

    /// The columns that are products.
    pub fn products(&self) -> &[Product] {
        &self.products
    }

    /// What a column is the product of, if it is one.
    pub fn product(&self, column: usize) -> Option<&Product> {
        Some(&self.products[self.entries.get(column)?.product?])
    }

    /// A column's error variance, averaged over rows whose weights sum to one.
    pub fn mean_variance(&self, column: usize, weights: &[f64]) -> f64 {
        if self.product(column).is_some() {
            return kernels::dot(&self.row_variances(&[(column, 1.0)], weights.len()), weights);
        }
        let Entry { variance, scale, .. } = self.entries[column];
        variance * if scale == RowScale::ONE { 1.0 } else { self.total(scale, weights) }
    }

    /// Whether a column's error is correlated with another's, in a block or through a product.
    pub fn is_correlated(&self, column: usize) -> bool {
        let column = self.product(column).map_or(column, |product| product.of);
        let is_shared = |entry: &Entry| entry.is_multiplied && entry.variance > 0.0;
        self.is_in_block(column) || self.entries.get(column).is_some_and(is_shared)
    }

    /// Whether a column has covariances of its own, whatever products there are.
    pub fn is_in_block(&self, column: usize) -> bool {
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
        let mut multipliers = self.products.iter().map(|product| product.times.len());
        multipliers.try_for_each(|found| check_length("a product's multiplier", found, rows))?;
        let mut scales = self.row_scales[1..].iter();
        scales.try_for_each(|scale| check_length("a row scale", scale.len(), rows))
    }

    /// Prepares `Σᵢβ`. Columns past the last, such as the intercept, have no error.
    pub(crate) fn times(&self, beta: &[(usize, f64)]) -> Shift<'_> {
        Shift::new(self, beta)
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
