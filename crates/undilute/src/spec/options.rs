//! The options of a fit.

use serde::Deserialize;

use super::{BinomialLoss, Family, Initial, Missing, Monitor, Penalty, Solver, Start, Ties, Tune};

/// Which columns are predictors, and how they are read.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Predictors {
    /// The predictors. By default, every column that has no other role.
    pub only: Option<Vec<String>>,
    /// Columns to leave out.
    pub exclude: Vec<String>,
    /// Columns to replace by their logarithm, before replicates are averaged.
    pub log: Vec<String>,
    /// Columns to replace by ln(1 + x).
    pub log1p: Vec<String>,
}

/// A number for predictors in general, for particular ones, or both.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ByColumn {
    /// For every numeric predictor with more than two values that is not named elsewhere.
    pub all: Option<f64>,
    /// For the named predictors.
    pub named: Vec<(String, f64)>,
}

impl ByColumn {
    pub(crate) fn values(&self) -> impl Iterator<Item = f64> {
        self.all.into_iter().chain(self.named.iter().map(|entry| entry.1))
    }
}

/// The error covariance of some named predictors.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct StatedCovariance {
    /// The predictors.
    pub names: Vec<String>,
    /// One row of variances, or the square matrix.
    pub rows: Vec<Vec<f64>>,
}

/// What is known of the error in the predictors, on the scale on which they are fitted.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MeasurementError {
    /// Variances of independent errors.
    pub variance: ByColumn,
    /// The same, as the share of the observed variance that is signal.
    pub reliability: ByColumn,
    /// Predictors to which the general variance or reliability does not apply.
    pub error_free: Vec<String>,
    /// Variances and covariances.
    pub covariance: Option<StatedCovariance>,
    /// Named groups of repeated readings. Groups of one size are taken to share their occasions.
    pub replicates: Vec<(String, Vec<String>)>,
    /// Lists of suffixes that mark repeated readings. Each list is one set of shared occasions.
    pub replicate_suffixes: Vec<Vec<String>>,
    /// A column that names subjects whose rows are repeated readings. Each becomes one row.
    pub replicates_by: Option<String>,
    /// Predictors, each with the column that holds every row's standard error.
    pub sd: Vec<(String, String)>,
    /// Two-valued predictors, each with its sensitivity and specificity.
    pub misclassified: Vec<(String, [f64; 2])>,
}

impl MeasurementError {
    /// Independent errors of one variance.
    pub fn variance(variance: f64) -> Self {
        Self { variance: ByColumn { all: Some(variance), named: Vec::new() }, ..Self::default() }
    }

    /// Independent errors that leave one reliability.
    pub fn reliability(reliability: f64) -> Self {
        Self {
            reliability: ByColumn { all: Some(reliability), named: Vec::new() },
            ..Self::default()
        }
    }

    /// Whether anything is said about the error, even that it is zero.
    pub fn is_stated(&self) -> bool {
        self.variance.values().chain(self.reliability.values()).next().is_some()
            || self.covariance.is_some()
            || !self.replicates.is_empty()
            || !self.replicate_suffixes.is_empty()
            || self.replicates_by.is_some()
            || !self.sd.is_empty()
            || !self.misclassified.is_empty()
    }
}

/// The change in a predictor that its reported ratio is for. By default, one unit.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Steps {
    /// Whether to take one standard deviation, for numbers of more than two values.
    pub sd: bool,
    /// The steps of named predictors, in their own units.
    pub named: Vec<(String, f64)>,
}

/// Everything about a fit but its data. The defaults give a cross-validated lasso.
///
/// Each field has a setter of its name. Fields will be added, so end a literal with
/// `..Options::default()`.
///
/// ```
/// use undilute::{Options, Penalty, Tune};
///
/// let built = Options::new().penalty(Penalty::Mcp).tune(Tune::Bic).unpenalized(["age", "sex"]);
/// let literal = Options { penalty: Penalty::Mcp, tune: Some(Tune::Bic), ..Options::default() };
/// assert_eq!(built.tune, literal.tune);
/// ```
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The model in R's notation, such as `y ~ ns(age, 3) + dose * sex`.
    pub formula: Option<String>,
    /// The predictors, if no formula names them.
    pub predictors: Predictors,
    /// Factors, each with its reference level. By default that is the first.
    pub reference: Vec<(String, String)>,
    /// Named groups of predictors that enter or leave together, as a factor's levels always do.
    pub column_groups: Vec<(String, Vec<String>)>,
    /// Their measurement error.
    pub error: MeasurementError,
    /// A column of row weights, which are rescaled to a mean of one.
    pub weights: Option<String>,
    /// A column that names each row's cluster, for design-based standard errors.
    pub cluster: Option<String>,
    /// A column that names the stratum within which each cluster, or row, was drawn.
    pub design_strata: Option<String>,
    /// A column that counts the observations that each row stands for.
    pub frequency: Option<String>,
    /// A column that counts trials, of which the response is the number or share of successes.
    pub trials: Option<String>,
    /// A column to add to the linear predictor.
    pub offset: Option<String>,
    /// Whether to leave out rows with a blank that is not modelled, instead of refusing them.
    pub drop_incomplete: bool,
    /// What is done with blanks among the predictors. By default `Auto`, or with
    /// `drop_incomplete` they are not modelled.
    pub missing: Option<Missing>,
    /// Columns that inform on blank or noisy predictors, and have no effect of their own. With
    /// them, a row that has no response still informs the model of the predictors.
    pub auxiliary: Vec<String>,

    /// By default binomial for a response with two values, else Gaussian.
    pub family: Option<Family>,
    /// The label of a binomial event. By default the one that its words suggest, such as `case`,
    /// or else the larger number or the later label.
    pub event: Option<String>,
    /// By default the likelihood, but the weighted score under error or with the pivot.
    pub loss: Option<BinomialLoss>,
    /// Whether the model has an intercept.
    pub intercept: bool,
    /// A column that names each row's subject, for a mixed model.
    pub group: Option<String>,
    /// Columns with a random slope for each subject. They are also unpenalised predictors.
    pub random_slopes: Vec<String>,
    /// Whether variance components are estimated by REML instead of maximum likelihood.
    pub reml: bool,
    /// A column of times to the event or to censoring, for Cox regression.
    pub time: Option<String>,
    /// A column of times at which rows came to be at risk.
    pub entry: Option<String>,
    /// Columns whose labels each have a baseline hazard of their own.
    pub strata: Vec<String>,
    /// How tied events are treated. By default as Efron does.
    pub ties: Option<Ties>,

    /// The penalty.
    pub penalty: Penalty,
    /// The elastic net's share of lasso: 0 is ridge regression. By default 0.5.
    pub alpha: Option<f64>,
    /// SCAD's or MCP's concavity. By default 3.7 and 3.
    pub concavity: Option<f64>,
    /// The adaptive lasso's exponents. By default 1.
    pub gamma: Vec<f64>,
    /// Its initial fits. By default least squares, or ridge where that is ill-determined.
    pub initial: Vec<Initial>,
    /// Relative penalties of named predictors, the others having 1. Infinity excludes one.
    pub penalty_factors: Vec<(String, f64)>,
    /// Predictors that are always in the model.
    pub unpenalized: Vec<String>,
    /// Whether the penalty applies to standardised coefficients.
    pub standardize: bool,
    /// How many predictors to keep by distance correlation first.
    pub screen: Option<usize>,

    /// The values of λ. By default 100, down to 0.01·λmax if n < p and else 0.0001·λmax.
    pub lambda: Vec<f64>,
    /// The radii of the ℓ1 ball. By default, under measurement error, 39 of them.
    pub radius: Vec<f64>,
    /// The solver.
    pub solver: Solver,
    /// Where a corrected path starts.
    pub start: Start,
    /// The largest violation of the optimality conditions, relative to λ.
    pub tolerance: f64,

    /// By default none if a grid is given, the posterior under error, EBIC with groups, and
    /// else CV's 1-SE rule.
    pub tune: Option<Tune>,
    /// Whether to refit the chosen set without the penalty. By default with EBIC, and under
    /// measurement error with BIC too.
    pub refit: Option<bool>,
    /// The number of folds. By default 10.
    pub folds: Option<usize>,
    /// A column that names each row's fold.
    pub fold_column: Option<String>,
    /// The pivot's safety factor.
    pub pivot_c: f64,
    /// The pivot's significance level.
    pub pivot_alpha: f64,
    /// The steps that reported ratios are for.
    pub per: Steps,
    /// The seed of the folds and of the posterior's draws.
    pub seed: u64,
    /// Receives progress, and may cancel.
    #[serde(skip)]
    pub monitor: Monitor,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            formula: None,
            predictors: Predictors::default(),
            reference: Vec::new(),
            column_groups: Vec::new(),
            error: MeasurementError::default(),
            weights: None,
            cluster: None,
            design_strata: None,
            frequency: None,
            trials: None,
            offset: None,
            drop_incomplete: false,
            missing: None,
            auxiliary: Vec::new(),
            family: None,
            event: None,
            loss: None,
            intercept: true,
            group: None,
            random_slopes: Vec::new(),
            reml: false,
            time: None,
            entry: None,
            strata: Vec::new(),
            ties: None,
            penalty: Penalty::default(),
            alpha: None,
            concavity: None,
            gamma: Vec::new(),
            initial: Vec::new(),
            penalty_factors: Vec::new(),
            unpenalized: Vec::new(),
            standardize: true,
            screen: None,
            lambda: Vec::new(),
            radius: Vec::new(),
            solver: Solver::default(),
            start: Start::default(),
            tolerance: 1e-4,
            tune: None,
            refit: None,
            folds: None,
            fold_column: None,
            pivot_c: 1.1,
            pivot_alpha: 0.05,
            per: Steps::default(),
            seed: 1,
            monitor: Monitor::default(),
        }
    }
}
