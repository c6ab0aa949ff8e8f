//! How well a model predicts rows that it was not fitted on.

mod measures;
mod outcomes;
mod validation;

use serde::Serialize;

use crate::error::Result;
use crate::frame::Outcome;
use crate::output::{Model, NewRows};
use crate::table::Table;

/// A model's discrimination, error and calibration on some rows. A measure is absent if it does
/// not suit the family, or if the rows do not define it, as when they hold only one class.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Performance {
    /// The rows that were scored.
    pub rows: usize,
    /// Those that lack an outcome, a weight or a prediction.
    pub rows_left_out: usize,
    /// The number of folds, if it was cross-validated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folds: Option<usize>,
    /// The area under the ROC curve of a binomial response.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auc: Option<f64>,
    /// The mean squared error of its probabilities.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub brier: Option<f64>,
    /// Harrell's concordance of a Cox model, within its strata.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concordance: Option<f64>,
    /// For other families, 1 less the mean squared error over the variance of the response.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r_squared: Option<f64>,
    /// The root of that mean squared error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rmse: Option<f64>,
    /// The mean deviance, unless it is that mean squared error, or the model is Cox's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deviance: Option<f64>,
    /// What the linear predictor lacks on average: 0 if it is calibrated in the large.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calibration_intercept: Option<f64>,
    /// The coefficient of the linear predictor in a fit to these rows. It is under 1 if the
    /// predictions are too extreme, and over 1 if they are shrunk too far.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calibration_slope: Option<f64>,
}

impl Performance {
    /// The measures that are present, each after its customary name.
    pub fn measures(&self) -> impl Iterator<Item = (&'static str, f64)> {
        let all = [
            ("AUC", self.auc),
            ("Brier score", self.brier),
            ("concordance", self.concordance),
            ("R²", self.r_squared),
            ("root mean squared error", self.rmse),
            ("mean deviance", self.deviance),
            ("calibration intercept", self.calibration_intercept),
            ("calibration slope", self.calibration_slope),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?)))
    }
}

impl Model {
    /// The columns that say what happened in a row, which [`performance`](Self::performance) needs.
    pub fn outcome_columns(&self) -> Vec<String> {
        let Outcome { trials, time, entry, strata, .. } = self.outcome();
        let others = [trials, time, entry].into_iter().flatten().chain(strata).cloned();
        [self.response().to_owned()].into_iter().chain(others).collect()
    }

    /// How well it predicts a table that has its response. `weights` names a column of sampling
    /// weights or of frequencies.
    ///
    /// ```
    /// use undilute::{NewRows, Options, Penalty, Table};
    ///
    /// let table = |y: [f64; 3]| Table::new([("x", vec![1.0, 2.0, 3.0].into()), ("y", y.to_vec().into())]);
    /// let model = Options::new().penalty(Penalty::None).fit(&table([2.0, 4.0, 6.0])?, "y")?.model;
    /// let performance = model.performance(&table([3.0, 5.0, 7.0])?, NewRows::Noisy, None)?;
    /// assert!((performance.rmse.unwrap() - 1.0).abs() < 1e-9);
    /// # Ok::<(), undilute::Error>(())
    /// ```
    pub fn performance(
        &self,
        table: &Table,
        rows: NewRows,
        weights: Option<&str>,
    ) -> Result<Performance> {
        let cases = outcomes::read(self, table, weights.as_slice())?;
        let eta = self.linear_predictor(table, rows)?;
        measures::measure(self.family(), &cases, &eta, &vec![0; table.rows()])
    }
}
