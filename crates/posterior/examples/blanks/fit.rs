//! The posterior of a simulated study with blanks, which the tests share.

use latent::Calibrated;
use posterior::{Error, Options, Selection};

use super::designs::Study;

/// A calibration, and the weights of its rows.
struct Filled<'a>(&'a Calibrated<'a>, &'a [f64]);

impl posterior::Covariates for Filled<'_> {
    fn expected(&self, columns: &[usize]) -> Result<Vec<Vec<f64>>, Error> {
        let column =
            |&j: &usize| (0..self.1.len()).map(|row| self.0.design().get(row, j)).collect();
        Ok(columns.iter().map(column).collect())
    }

    fn residual_covariance(&self, columns: &[usize]) -> Result<Vec<Vec<f64>>, Error> {
        let mean = |terms: &[(usize, f64)]| -> f64 {
            self.0.row_variances(terms).iter().zip(self.1).map(|(q, w)| q * w).sum()
        };
        let entry = |j: usize, k: usize| {
            let of_sum = |sign: f64| mean(&[(j, 1.0), (k, sign)]);
            if j == k { mean(&[(j, 1.0)]) } else { 0.25 * (of_sum(1.0) - of_sum(-1.0)) }
        };
        Ok(columns.iter().map(|&j| columns.iter().map(|&k| entry(j, k)).collect()).collect())
    }

    fn row_variances(&self, terms: &[(usize, f64)]) -> Option<Vec<f64>> {
        Some(self.0.row_variances(terms))
    }
}

pub fn select(study: &Study, options: &Options) -> Selection {
    let selection = study.with(|covariates, model| {
        let calibrated = latent::calibrate(covariates, study.rows(), model)?;
        let sample = calibrated.sample()?;
        let filled = Filled(&calibrated, sample.weights());
        Ok(posterior::select_with(&sample, study.family.loss(), &filled, options))
    });
    selection.expect("the study can be calibrated").expect("the study has a posterior")
}
