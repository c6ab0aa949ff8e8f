//! The uncertainty of coefficients that were not chosen from the data.

use optim::Coefficients;
use serde::Serialize;

use crate::measure::Dilution;
use crate::quantiles::interval_multiplier;

/// Standard errors and more, for a fit whose columns were not chosen from the data.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Inference {
    /// The standard error of each coefficient.
    pub standard_errors: Coefficients,
    /// How far each coefficient's 95% interval reaches to either side. It is absent, and a note
    /// says why, if a mixed model's groups leave nothing to judge the fixed effects by.
    pub margins: Option<Coefficients>,
    /// The degrees of freedom of each coefficient's variance, unless it is as good as known.
    pub freedom: Option<Coefficients>,
    /// The covariance of the coefficients in the order of their standard errors, with the
    /// intercept last if there is one.
    pub covariance: Vec<Vec<f64>>,
    /// The two-sided p-value of each coefficient, wherever it has an interval.
    pub p_values: Option<Coefficients>,
    /// A test of each term of several columns, unless it is part of an interaction.
    pub joint_tests: Vec<JointTest>,
    /// Whether they are sandwich errors, as under measurement error or with weights or clusters.
    pub sandwich: bool,
    /// The log-likelihood, where there is one.
    pub log_likelihood: Option<f64>,
    /// How error attenuates least squares, for a Gaussian response with measurement error.
    pub dilution: Option<Dilution>,
}

/// Wald's test that all the coefficients of a term are zero.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct JointTest {
    /// The term, or the caller's group of columns.
    pub term: String,
    /// The statistic, on the scale of χ².
    pub statistic: f64,
    /// The number of coefficients.
    pub degrees_of_freedom: usize,
    /// Its p-value.
    pub p_value: f64,
}

impl Inference {
    /// From the covariance of the coefficients of `columns`, and after them any intercept.
    pub(crate) fn of_covariance(
        columns: &[usize],
        covariance: Vec<Vec<f64>>,
        freedom: Option<f64>,
    ) -> Self {
        let each = |value: &dyn Fn(usize) -> f64| Coefficients {
            intercept: if covariance.len() > columns.len() { value(columns.len()) } else { 0.0 },
            terms: columns.iter().zip(0..).map(|(&column, k)| (column, value(k))).collect(),
        };
        let (error, multiplier) =
            (|k: usize| covariance[k][k].max(0.0).sqrt(), interval_multiplier(freedom));
        Self {
            standard_errors: each(&error),
            margins: Some(each(&|k| multiplier * error(k))),
            freedom: freedom.map(|freedom| each(&|_| freedom)),
            covariance,
            ..Self::default()
        }
    }

    /// With each interval as wide as if the variance were what `variance` makes of the column, or
    /// `None` for the intercept, and its standard error.
    pub(crate) fn widened(mut self, variance: impl Fn(Option<usize>, f64) -> f64) -> Self {
        let (errors, Some(margins)) = (&self.standard_errors, &mut self.margins) else {
            return self;
        };
        let terms = margins.terms.iter_mut().map(|(j, margin)| (Some(*j), margin, errors.get(*j)));
        for (column, margin, error) in
            terms.chain([(None, &mut margins.intercept, errors.intercept)])
        {
            if error > 0.0 {
                *margin *= variance(column, error).sqrt() / error;
            }
        }
        self
    }
}
