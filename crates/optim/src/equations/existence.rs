//! Whether a loss has a minimum, and what can be estimated where it has none.

use faer::{Mat, Side};
use glm_loss::Loss;

use super::convex::Convex;
use super::{Equations, NoRoot, cross, firth};
use crate::Coefficients;
use crate::basis::RobustBasis;
use crate::cholesky::Cholesky;
use crate::design::Gathered;
use crate::kernels::product;
use crate::separation::{Separation, limiting_loss};

/// A column is collinear if the others leave less than this share of its sum of squares.
const COLLINEAR: f64 = 1e-11;

impl Equations<'_> {
    /// `None` if `loss` has a finite minimum. Otherwise a few covariates, in order, that with the
    /// intercept carry a direction along which no row's loss rises and some fall.
    ///
    /// The list has one covariate if one is enough, and none if the intercept is. A column with a
    /// ridge cannot separate. Rows that agree to some ten digits count as tied.
    ///
    /// ```
    /// use glm_loss::Logistic;
    /// use optim::{Design, Equations, Rows, Sample};
    ///
    /// // Both rows with a 1 in the second column are events.
    /// let x = [1.0, 2.0, 3.0, 4.0, 5.0, /* next column */ 0.0, 0.0, 0.0, 1.0, 1.0];
    /// let (design, y) = (Design::from_column_major(&x, 5)?, [0.0, 1.0, 0.0, 1.0, 1.0]);
    /// let sample = Sample::new(&design, Rows { response: &y, ..Rows::default() }, true)?;
    /// let equations = Equations::new(&sample, &[0, 1]);
    ///
    /// assert_eq!(equations.separating_columns(&Logistic), Some(vec![1]));
    /// assert!(equations.infimum(&Logistic, None) > Some(0.0));
    /// assert!(equations.firth(&Logistic)?.get(1) < 5.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn separating_columns(&self, loss: &dyn Loss) -> Option<Vec<usize>> {
        let columns = self.unpenalised_columns();
        let positions = self.separation(loss).few_covariates()?;
        let mut covariates = Vec::from_iter(positions.into_iter().map(|k| columns[k]));
        covariates.sort_unstable();
        Some(covariates)
    }

    /// The greatest lower bound of the mean loss plus any ridge, whether or not it is attained.
    /// `None` if the columns are collinear. Standardised coefficients in `start` may save time.
    pub fn infimum(&self, loss: &dyn Loss, start: Option<&[f64]>) -> Option<f64> {
        self.check_rank().ok()?;
        let sample = self.sample;
        let overlapping = self.separation(loss).overlapping_rows();
        let separated =
            sample.counted_rows().into_iter().filter(|row| overlapping.binary_search(row).is_err());
        let limit: f64 = separated
            .map(|row| sample.weights[row] * limiting_loss(loss, sample.response[row]))
            .sum();
        if overlapping.is_empty() {
            return Some(limit);
        }
        // The overlapping rows have a minimum, but say nothing about the separating directions.
        let mut problem = Convex::new(self, loss, &overlapping);
        let free = self.unpenalised();
        for k in dependent_by_unit_rows(&problem.basis.values.select(&free), COLLINEAR) {
            let column = &mut problem.basis.values.columns[free[k]];
            *column = column.map(|_, _| 0.0);
        }
        let (least, _) = problem.minimise(start.map(|start| problem.basis.import(start)))?;
        Some(limit + least.value)
    }

    /// Maximises the log-likelihood plus half the log determinant of the expected information:
    /// Firth's estimate for a canonical link, which is finite under separation too. The weights
    /// are scaled to a mean of one over the rows that count.
    pub fn firth(&self, loss: &dyn Loss) -> Result<Coefficients, NoRoot> {
        // No ridge makes up for a determinant of zero.
        self.check_rank_of(&Vec::from_iter(0..self.columns.len()))?;
        let mut problem = Convex::new(self, loss, &self.sample.counted_rows());
        let beta = firth::minimise(&mut problem).ok_or(NoRoot::Unstable)?;
        Ok(self.sample.unscale(&self.columns, &problem.basis.export(&beta)))
    }

    /// The standardised minimum of `loss` and the inverse Hessian there, unless there is separation.
    pub(super) fn minimum(
        &self,
        loss: &dyn Loss,
        start: Option<&[f64]>,
    ) -> Result<(Vec<f64>, Mat<f64>), NoRoot> {
        if self.separation(loss).exists() {
            return Err(NoRoot::Unstable);
        }
        let problem = Convex::new(self, loss, &self.sample.counted_rows());
        let (basis, size) = (&problem.basis, self.columns.len());
        let start = start.map(|start| basis.import(start));
        let (least, factor) = problem.minimise(start).ok_or(NoRoot::Unstable)?;
        let axis = |k: usize| Vec::from_iter((0..size).map(|i| f64::from(i == k)));
        let exported = Vec::from_iter((0..size).map(|k| basis.export(&axis(k))));
        let rows = Vec::from_iter((0..size).map(|i| Vec::from_iter(exported.iter().map(|c| c[i]))));
        let mut solved = rows.clone();
        solved.iter_mut().for_each(|row| factor.solve(row));
        Ok((basis.export(&least.beta), cross(&rows, &solved)))
    }

    fn separation(&self, loss: &dyn Loss) -> Separation {
        Separation::new(self.sample, loss, &self.unpenalised_columns())
    }

    /// The positions of the columns without a ridge.
    fn unpenalised(&self) -> Vec<usize> {
        (0..self.columns.len()).filter(|&k| self.ridge[k] == 0.0).collect()
    }

    pub(super) fn unpenalised_columns(&self) -> Vec<usize> {
        self.unpenalised().into_iter().map(|k| self.columns[k]).collect()
    }

    /// Checks that the columns without a ridge are independent.
    pub(super) fn check_rank(&self) -> Result<(), NoRoot> {
        self.check_rank_of(&self.unpenalised())
    }

    fn check_rank_of(&self, positions: &[usize]) -> Result<(), NoRoot> {
        /// Only columns that are plainly independent overrule the first verdict.
        const PLAINLY_INDEPENDENT: f64 = 1e-6;
        let values = self.values.select(positions);
        let Some(&first) = dependent(&values, &self.sample.weights, COLLINEAR).first() else {
            return Ok(());
        };
        // A row that is far out in two columns makes them look alike, until it is scaled down.
        let rows = self.sample.counted_rows();
        let basis = RobustBasis::new(self.sample, &self.columns, &rows);
        if dependent_by_unit_rows(&basis.values.select(positions), PLAINLY_INDEPENDENT).is_empty() {
            return Ok(());
        }
        Err(NoRoot::Collinear(self.columns[positions[first]]))
    }
}

fn dependent_by_unit_rows(columns: &Gathered, tolerance: f64) -> Vec<usize> {
    let scales = columns.inverse_row_norms();
    dependent(columns, &product(&scales, &scales), tolerance)
}

/// The columns of which the earlier ones leave less than `tolerance` of the weighted sum of squares.
fn dependent(columns: &Gathered, weights: &[f64], tolerance: f64) -> Vec<usize> {
    let (gram, size) = (columns.products(weights), columns.len());
    let least = |k: usize| (tolerance * gram[(k, k)]).max(f64::MIN_POSITIVE);
    // A blocked factorisation is far quicker, but cannot go on past a dependent column.
    if gram.llt(Side::Lower).is_ok_and(|all| (0..size).all(|k| all.L()[(k, k)].powi(2) >= least(k)))
    {
        return Vec::new();
    }
    let products = Vec::from_iter((0..size).flat_map(|k| gram.col_as_slice(k)).copied());
    let mut factor = Cholesky::default();
    let mut border = factor.border(&products, size);
    (0..size).filter(|&k| !factor.push(&mut border, k, least(k))).collect()
}
