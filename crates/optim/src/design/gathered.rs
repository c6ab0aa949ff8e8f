//! A few columns that are worked on together, of which the sparse ones stay sparse.

use faer::Mat;

use super::Column;
use super::products::{BATCH, ByRow};
use crate::Sample;
use crate::kernels::{self, add_products, dot, product};

/// Columns, each less a level.
#[derive(Debug)]
pub(crate) struct Gathered<'a> {
    pub rows: usize,
    pub columns: Vec<Column<'a>>,
    /// What centring takes from every row of a column that was sparse.
    pub levels: Vec<f64>,
}

impl<'a> Gathered<'a> {
    /// Columns with no level to take off.
    pub fn new(rows: usize, columns: Vec<Column<'a>>) -> Self {
        Self { rows, levels: vec![0.0; columns.len()], columns }
    }

    pub fn standardised(sample: &Sample, columns: &[usize]) -> Self {
        let standardise = |&column: &usize| match &sample.design.columns[column] {
            Column::Dense(_) => (Column::Dense(sample.column(column).into()), 0.0),
            sparse => {
                let scale = sample.inverse_scales[column];
                (sparse.map(|_, value| value * scale), sample.centres[column] * scale)
            }
        };
        let (columns, levels) = columns.iter().map(standardise).unzip();
        Self { rows: sample.design.rows(), columns, levels }
    }

    pub fn len(&self) -> usize {
        self.columns.len()
    }

    pub fn is_dense(&self) -> bool {
        self.columns.iter().all(Column::is_dense)
    }

    /// The columns at the given positions.
    pub fn select(&self, positions: &[usize]) -> Gathered<'_> {
        let select = |&k: &usize| (self.columns[k].borrowed(), self.levels[k]);
        let (columns, levels) = positions.iter().map(select).unzip();
        Gathered { rows: self.rows, columns, levels }
    }

    /// Adds the columns times `beta` to `out`.
    pub fn combine(&self, beta: &[f64], mut out: Vec<f64>) -> Vec<f64> {
        let mut dense = Vec::with_capacity(beta.len());
        for (column, &beta) in self.columns.iter().zip(beta) {
            match column {
                Column::Dense(values) => dense.push((beta, &values[..])),
                sparse => sparse.add_to(&mut out, beta),
            }
        }
        kernels::parallel_combine(&mut out, &dense);
        if dense.len() < beta.len() {
            let level = dot(&self.levels, beta);
            out.iter_mut().for_each(|out| *out -= level);
        }
        out
    }

    /// Each column's product with `vector`.
    pub fn correlate(&self, vector: &[f64]) -> Vec<f64> {
        let sum = if self.is_dense() { 0.0 } else { kernels::sum(vector) };
        let columns = self.columns.iter().zip(&self.levels);
        columns.map(|(column, level)| column.dot(vector) - level * sum).collect()
    }

    /// Each column's product with each of many vectors, which share the passes over it.
    pub fn correlate_all(&self, vectors: &[Vec<f64>]) -> Mat<f64> {
        if !self.is_dense() {
            let all = Vec::from_iter(vectors.iter().map(|vector| self.correlate(vector)));
            return Mat::from_fn(self.len(), all.len(), |i, k| all[k][i]);
        }
        kernels::all_products(self.columns.iter().map(Column::values), vectors)
    }

    /// The weighted products of every pair of columns.
    pub fn products(&self, weights: &[f64]) -> Mat<f64> {
        self.products_about(&vec![1.0; self.rows], weights)
    }

    /// As [`products`](Self::products), where a level is taken off as a multiple of `base`.
    pub fn products_about(&self, base: &[f64], weights: &[f64]) -> Mat<f64> {
        let mut out = Mat::zeros(self.len(), self.len());
        let (dense, sparse): (Vec<usize>, Vec<usize>) =
            (0..self.len()).partition(|&k| self.columns[k].is_dense());
        let values = Vec::from_iter(dense.iter().map(|&k| self.columns[k].values()));
        for start in (0..dense.len()).step_by(BATCH) {
            let weighted = values[start..].iter().take(BATCH).map(|z| product(z, weights));
            let weighted = Vec::from_iter(weighted);
            let right = Vec::from_iter(weighted.iter().map(Vec::as_slice));
            let mut products = vec![0.0; (dense.len() - start) * right.len()];
            kernels::parallel_products(&values[start..], &right, &mut products);
            let with_sparse =
                sparse.iter().flat_map(|&i| right.iter().map(move |z| self.columns[i].dot(z)));
            products.extend(with_sparse);
            for (&i, row) in dense[start..].iter().chain(&sparse).zip(products.chunks(right.len()))
            {
                for (&k, &product) in dense[start..].iter().zip(row) {
                    (out[(i, k)], out[(k, i)]) = (product, product);
                }
            }
        }
        if sparse.is_empty() && self.levels.iter().all(|&level| level == 0.0) {
            return out;
        }
        let by_row = ByRow::new(sparse.iter().map(|&k| &self.columns[k]), weights);
        for &k in &sparse {
            let mut products = vec![0.0; sparse.len()];
            by_row.add_rows(&self.columns[k], &mut products);
            sparse.iter().zip(products).for_each(|(&i, product)| out[(i, k)] = product);
        }
        let (weighted, levels) = (product(base, weights), &self.levels);
        let sums = Vec::from_iter(self.columns.iter().map(|column| column.dot(&weighted)));
        let total = dot(base, &weighted);
        for k in 0..self.len() {
            let centred_sum = sums[k] - levels[k] * total;
            kernels::combine(
                out.col_as_slice_mut(k),
                0,
                &[(-levels[k], &sums), (-centred_sum, levels)],
            );
        }
        out
    }

    /// What gives each row a length of one, or zero for a row of zeros. There must be no levels.
    pub fn inverse_row_norms(&self) -> Vec<f64> {
        let mut squares = vec![0.0; self.rows];
        for column in &self.columns {
            match column {
                Column::Dense(values) => add_products(&mut squares, 1.0, values, values),
                sparse => sparse.for_each(|row, value| squares[row] += value * value),
            }
        }
        squares
            .iter()
            .map(|&square| if square > 0.0 { square.sqrt().recip() } else { 0.0 })
            .collect()
    }

    /// `zᵀ·matrix·z` for each row z. There must be no levels.
    pub fn quadratic_forms(&self, matrix: &Mat<f64>) -> Vec<f64> {
        let by_row = ByRow::new(self.columns.iter(), &vec![1.0; self.rows]);
        let form = |entries: &[(usize, f64)]| {
            let along = |k: usize| entries.iter().map(|&(i, z)| z * matrix[(i, k)]).sum::<f64>();
            entries.iter().map(|&(k, z)| z * along(k)).sum::<f64>()
        };
        (0..self.rows).map(|row| form(by_row.row(row))).collect()
    }
}
