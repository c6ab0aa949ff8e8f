//! The model of imperfect predictors, as the posterior sees it.

use std::sync::Arc;

use latent::Calibrated;
use optim::Product;

pub(super) struct Imputed<'a> {
    pub calibrated: Arc<Calibrated<'a>>,
    pub products: &'a [Product],
}

impl Imputed<'_> {
    fn mean_variance(&self, terms: &[(usize, f64)]) -> f64 {
        let rows = self.calibrated.row_variances(terms).into_iter().zip(self.calibrated.weights());
        rows.map(|(variance, weight)| variance * weight).sum()
    }
}

impl posterior::Covariates for Imputed<'_> {
    fn expected(&self, columns: &[usize]) -> Result<Vec<Vec<f64>>, posterior::Error> {
        let design = self.calibrated.design();
        let column = |&j: &usize| (0..design.rows()).map(|row| design.get(row, j)).collect();
        Ok(columns.iter().map(column).collect())
    }

    fn residual_covariance(&self, columns: &[usize]) -> Result<Vec<Vec<f64>>, posterior::Error> {
        let sds = Vec::from_iter(columns.iter().map(|&j| self.mean_variance(&[(j, 1.0)]).sqrt()));
        let sources = Vec::from_iter(columns.iter().map(|&j| self.multiplied(j).unwrap_or(j)));
        let mut matrix = vec![vec![0.0; columns.len()]; columns.len()];
        for a in (0..columns.len()).filter(|&a| sds[a] > 0.0) {
            matrix[a][a] = sds[a] * sds[a];
            let may_covary = |b: usize| sources[a] == sources[b] || !self.calibrated.uses_factors();
            for b in (0..a).filter(|&b| sds[b] > 0.0 && may_covary(b)) {
                // The variance of a sum of two standardised columns is 2 + 2r.
                let of_sum =
                    self.mean_variance(&[(columns[b], 1.0 / sds[b]), (columns[a], 1.0 / sds[a])]);
                matrix[a][b] = (0.5 * of_sum - 1.0) * sds[a] * sds[b];
                matrix[b][a] = matrix[a][b];
            }
        }
        Ok(matrix)
    }

    fn row_variances(&self, terms: &[(usize, f64)]) -> Option<Vec<f64>> {
        Some(self.calibrated.row_variances(terms))
    }

    fn multiplied(&self, column: usize) -> Option<usize> {
        self.products.iter().find(|product| product.column == column).map(|product| product.of)
    }
}
