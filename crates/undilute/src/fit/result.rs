//! What a fit returns.

use optim::{Coefficients, Level, Stop};

use crate::{Dilution, Dropped, Initial, Model, Penalty, RandomPart, Tune};

/// A value with its standard error.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    /// The value.
    pub value: f64,
    /// Its standard error.
    pub standard_error: f64,
}

/// One certified point of a path.
#[derive(Debug, Clone, PartialEq)]
pub struct PathPoint {
    /// Its λ and radius, in standardised units.
    pub level: Level,
    /// Its coefficients, in the table's units.
    pub coefficients: Coefficients,
    /// The largest violation of the optimality conditions over all columns, relative to λ.
    pub kkt: f64,
    /// The mean deviance on held-out rows, if every fold reached this point.
    pub cv: Option<Estimate>,
    /// The information criterion, where it was computed.
    pub criterion: Option<f64>,
}

/// What measurement error did to a fit. Columns are positions in [`Fit::names`].
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Correction {
    /// The same columns with the same shrinkage, fitted as if they were exact, if that has a solution.
    pub naive: Option<Coefficients>,
    /// For each noisy column, the share of its variance that is signal.
    pub reliability: Vec<(usize, f64)>,
    /// The sets of columns whose errors were taken to be correlated; all others were independent.
    pub correlated: Vec<Vec<usize>>,
    /// The ridge of the refit, against the summed score of standardised columns.
    pub ridge: Option<f64>,
    /// The nearest candidates that were left out, each with its corrected score as a share of
    /// the score that it needed.
    pub runners_up: Vec<(usize, f64)>,
    /// Columns that the error leaves with too little signal to tell apart.
    pub unseparated: Vec<usize>,
}

/// Standard errors and more, for a fit whose columns were not chosen from the data.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Inference {
    /// The standard error of each coefficient.
    pub standard_errors: Coefficients,
    /// How far each coefficient's 95% interval reaches to either side. It is absent, and a note
    /// says why, if a mixed model's groups leave nothing to judge the fixed effects by.
    pub margins: Option<Coefficients>,
    /// Whether they are sandwich errors, as under measurement error or with weights.
    pub sandwich: bool,
    /// The log-likelihood, where there is one.
    pub log_likelihood: Option<f64>,
    /// How error attenuates least squares, for a Gaussian response with measurement error.
    pub dilution: Option<Dilution>,
}

/// The cross-validated errors of one initial fit and exponent.
#[derive(Debug, Clone, PartialEq)]
pub struct AdaptiveCurve {
    /// The initial fit.
    pub initial: Initial,
    /// The exponent.
    pub gamma: f64,
    /// Each λ with its error.
    pub errors: Vec<(f64, Estimate)>,
}

/// The weights that the adaptive lasso settled on.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Adaptive {
    /// The initial fit.
    pub initial: Initial,
    /// The exponent.
    pub gamma: f64,
    /// Each column's penalty factor; infinite where the initial coefficient is zero.
    pub penalty_factors: Vec<f64>,
    /// Every curve that was compared.
    pub cv_grid: Vec<AdaptiveCurve>,
}

/// A fitted model, with the path that it came from and how it was chosen.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Fit {
    /// The predictors, to which coefficients refer by position. A text predictor has an indicator
    /// named `column=label` for each label but its first.
    pub names: Vec<String>,
    /// The coefficients, in the table's units.
    pub coefficients: Coefficients,
    /// The number of rows fitted.
    pub rows_used: usize,
    /// The rows left out for a missing value.
    pub dropped: Dropped,
    /// The penalty.
    pub penalty: Penalty,
    /// How the model was chosen.
    pub tune: Tune,
    /// Whether the chosen set was refitted without the penalty.
    pub refitted: bool,
    /// The path.
    pub path: Vec<PathPoint>,
    /// The model's place on the path, unless it is not on it.
    pub chosen: Option<usize>,
    /// Why the path ends before its grid does, if it could not go on.
    pub stopped: Option<Stop>,
    /// Present under measurement error.
    pub correction: Option<Correction>,
    /// Present without a penalty or screening.
    pub inference: Option<Inference>,
    /// Present for the adaptive lasso.
    pub adaptive: Option<Adaptive>,
    /// Present for a mixed model.
    pub random: Option<RandomPart>,
    /// What a reader of the result should know.
    pub notes: Vec<String>,
    /// The part that predicts, and can be saved.
    pub model: Model,
}

impl Fit {
    /// The coefficient of a predictor; zero if it is not in the model.
    pub fn coefficient(&self, name: &str) -> f64 {
        self.named(&self.coefficients).find(|term| term.0 == name).map_or(0.0, |term| term.1)
    }

    /// The non-zero ones among some coefficients of this fit, with their names.
    pub fn named<'a>(
        &'a self,
        coefficients: &'a Coefficients,
    ) -> impl Iterator<Item = (&'a str, f64)> {
        coefficients.terms.iter().map(|&(column, value)| (self.names[column].as_str(), value))
    }

    /// How far each coefficient's 95% interval reaches to either side, if there are intervals.
    pub fn margins(&self) -> Option<&Coefficients> {
        self.inference.as_ref()?.margins.as_ref()
    }

    /// The λ and radius of the model, if it is a point of the path or the refit of one.
    pub fn level(&self) -> Option<Level> {
        self.chosen.map(|chosen| self.path[chosen].level)
    }
}

/// What an estimator found: a [`Fit`] less what the data and the plan already say.
#[derive(Default)]
pub(crate) struct Findings {
    pub coefficients: Coefficients,
    /// The coefficients that predict from noisy rows, if there are better ones than the naive.
    pub noisy_predictor: Option<Coefficients>,
    pub path: Vec<PathPoint>,
    pub chosen: Option<usize>,
    pub stopped: Option<Stop>,
    pub correction: Correction,
    pub inference: Option<Inference>,
    pub adaptive: Option<Adaptive>,
    pub random: Option<RandomPart>,
    pub notes: Vec<String>,
}
