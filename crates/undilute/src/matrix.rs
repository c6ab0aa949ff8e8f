//! Fitting a plain matrix and a response, with no names.

use std::borrow::Cow;
use std::sync::Arc;

use optim::Coefficients;

use crate::error::{Error, Result};
use crate::output::{Fit, Model, NewRows};
use crate::spec::Options;
use crate::table::{Column, Table};

/// A matrix with a row for each observation. Its columns are named `0`, `1`, ….
pub trait Matrix {
    /// Its columns, borrowed where they are contiguous.
    fn to_columns(&self) -> Vec<Column<'_>>;
}

impl Matrix for faer::MatRef<'_, f64> {
    fn to_columns(&self) -> Vec<Column<'_>> {
        faer_columns(*self)
    }
}

impl Matrix for faer::Mat<f64> {
    fn to_columns(&self) -> Vec<Column<'_>> {
        faer_columns(self.as_ref())
    }
}

fn faer_columns(matrix: faer::MatRef<'_, f64>) -> Vec<Column<'_>> {
    let columns = matrix.col_iter().map(|column| match column.try_as_col_major() {
        Some(contiguous) => Cow::Borrowed(contiguous.as_slice()),
        None => column.iter().copied().collect(),
    });
    columns.map(Column::Numeric).collect()
}

#[cfg(feature = "ndarray")]
impl<S: ndarray::Data<Elem = f64>> Matrix for ndarray::ArrayBase<S, ndarray::Ix2> {
    fn to_columns(&self) -> Vec<Column<'_>> {
        let columns = self.columns().into_iter();
        columns
            .map(|own| own.to_slice().map_or_else(|| own.to_vec().into(), Column::from))
            .collect()
    }
}

/// The fit of a [`Matrix`], with a coefficient for each of its columns.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct MatrixFit {
    /// The intercept.
    pub intercept: f64,
    /// The coefficients, zeros included.
    pub coefficients: Vec<f64>,
    /// Everything else: the path, the tuning curve and the notes.
    pub details: Arc<Fit>,
    model: Model,
}

impl Options {
    /// Fits `y` on the columns of a faer or ndarray matrix. The crate's front page has an example.
    pub fn fit_matrix<'y>(
        &self,
        x: &impl Matrix,
        y: impl IntoIterator<Item = &'y f64>,
    ) -> Result<MatrixFit> {
        let columns = x.to_columns();
        let width = columns.len();
        let table = Table::numbered(columns)?.with("y", Vec::from_iter(y.into_iter().copied()))?;
        let fit = Arc::new(self.fit(&table, "y")?);
        Ok(MatrixFit::new(fit.clone(), &fit.coefficients, fit.model.clone(), width))
    }
}

impl MatrixFit {
    fn new(details: Arc<Fit>, sparse: &Coefficients, model: Model, width: usize) -> Self {
        let mut coefficients = vec![0.0; width];
        for (name, value) in details.named(sparse) {
            if let Some(slot) =
                name.parse().ok().and_then(|column: usize| coefficients.get_mut(column))
            {
                *slot = value;
            }
        }
        Self { intercept: sparse.intercept, coefficients, details, model }
    }

    /// The fit at another λ of the path. See [`Fit::coefficients_at`].
    pub fn at(&self, lambda: f64) -> Result<Self> {
        let sparse = self.details.coefficients_at(lambda)?;
        let model = self.details.model_with(&sparse);
        Ok(Self::new(self.details.clone(), &sparse, model, self.coefficients.len()))
    }

    /// The mean response of each row, or NaN where a value that it needs is missing.
    pub fn predict(&self, x: &impl Matrix) -> Result<Vec<f64>> {
        let columns = x.to_columns();
        if columns.len() != self.coefficients.len() {
            let (option, rule) = ("the number of columns", "that of the matrix that was fitted");
            return Err(Error::Option { option, rule, value: columns.len().to_string() });
        }
        let means = self.model.predict(&Table::numbered(columns)?, NewRows::Noisy)?;
        Ok(means.into_iter().map(|mean| mean.unwrap_or(f64::NAN)).collect())
    }
}
