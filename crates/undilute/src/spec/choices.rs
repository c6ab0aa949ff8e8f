//! The named alternatives among the options. Each parses from, and prints as, its kebab-case name.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

macro_rules! choices {
    ($($item:item)*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString, VariantNames, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        #[non_exhaustive]
        $item
    )*};
}

pub(super) use choices;

choices! {
    /// The loss for a binomial response.
    pub enum BinomialLoss {
        /// The logistic likelihood.
        Likelihood,
        /// The weighted score, which can be corrected and has a pivotal λ.
        WeightedScore,
    }

    /// The penalty on the coefficients.
    #[derive(Default)]
    pub enum Penalty {
        /// The ℓ1 norm.
        #[default]
        Lasso,
        /// A mix of the lasso and ridge regression, set by `alpha`.
        ElasticNet,
        /// A lasso weighted by an initial fit.
        Adaptive,
        /// The smoothly clipped absolute deviation.
        Scad,
        /// The minimax concave penalty.
        Mcp,
        /// None: every predictor is fitted, with standard errors.
        None,
    }

    /// The fit from which the adaptive lasso takes its weights.
    pub enum Initial {
        /// No penalty.
        Ols,
        /// Cross-validated ridge regression.
        Ridge,
        /// The cross-validated lasso.
        Lasso,
    }

    /// How a path is computed.
    #[derive(Default)]
    pub enum Solver {
        /// By descent, at each value on a grid.
        #[default]
        Descent,
        /// Exactly, with its knots, for a Gaussian lasso.
        Lars,
    }

    /// How one model is chosen from a path.
    pub enum Tune {
        /// The least cross-validated loss.
        CvMin,
        /// The smallest model within one standard error of that.
        #[serde(rename = "cv-1se")]
        #[strum(serialize = "cv-1se")]
        Cv1se,
        /// The Bayesian information criterion.
        Bic,
        /// The extended BIC, which allows for the number of candidates.
        Ebic,
        /// Where the count of non-zero coefficients flattens as the radius grows.
        Elbow,
        /// The λ that noise alone is unlikely to exceed.
        Pivot,
        /// No path: the spike-and-slab posterior, with probabilities and intervals.
        Posterior,
        /// No choice: the last point of the grid.
        None,
    }

    /// What is done with rows that have a blank among the predictors.
    pub enum Missing {
        /// As `Model`, unless the method cannot. Then `drop_incomplete` leaves them out, or they are refused.
        Auto,
        /// They are kept, and the blanks are integrated out, as missing at random.
        Model,
        /// They are left out, as are rows with any other blank.
        Drop,
    }

    /// How Cox regression treats events at the same time.
    #[derive(Default)]
    pub enum Ties {
        /// Efron's approximation, which stays close to the exact likelihood.
        #[default]
        Efron,
        /// Breslow's, which shrinks coefficients if ties are many.
        Breslow,
    }

    /// Where the search for each point of a corrected path begins.
    #[derive(Default)]
    pub enum Start {
        /// At the point before, and so from zero.
        #[default]
        Zero,
        /// At the cross-validated ordinary lasso.
        Lasso,
    }
}

impl Tune {
    /// Whether it needs folds.
    pub fn cross_validates(self) -> bool {
        self.traits().1 == Evidence::HeldOutRows
    }

    /// Whether it charges a set of columns for its size.
    pub(crate) fn is_criterion(self) -> bool {
        self.traits().1 == Evidence::Likelihood
    }

    /// How a report names it.
    pub(crate) fn description(self) -> &'static str {
        self.traits().0
    }

    fn traits(self) -> (&'static str, Evidence) {
        match self {
            Self::CvMin => ("the least cross-validated error", Evidence::HeldOutRows),
            Self::Cv1se => {
                ("cross-validation with the one-standard-error rule", Evidence::HeldOutRows)
            }
            Self::Bic => ("BIC", Evidence::Likelihood),
            Self::Ebic => ("the extended BIC", Evidence::Likelihood),
            Self::Elbow => ("the elbow", Evidence::Path),
            Self::Pivot => ("the pivot", Evidence::Path),
            Self::Posterior => ("posterior probability", Evidence::Posterior),
            Self::None => ("the last point of the grid", Evidence::Path),
        }
    }
}

/// What a tuning rule judges by.
#[derive(PartialEq)]
enum Evidence {
    HeldOutRows,
    Likelihood,
    Path,
    Posterior,
}
