//! The named alternatives among the options. Each parses from, and prints as, its kebab-case name.

use std::fmt;
use std::sync::Arc;

use glm_loss::Loss;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

/// The distribution of the response.
#[derive(Clone, EnumString, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Family {
    /// A continuous response, by least squares.
    Gaussian,
    /// A response with two values, by logistic regression.
    Binomial,
    /// Counts, with a log link.
    Poisson,
    /// A positive response, with a log link.
    Gamma,
    /// A loss of the caller's own. Its models predict, but cannot be saved.
    #[serde(skip)]
    #[strum(disabled)]
    Custom(Arc<dyn Loss>),
}

impl Family {
    /// The negative log-likelihood.
    pub fn likelihood(&self) -> &dyn Loss {
        match self {
            Self::Gaussian => &glm_loss::Gaussian,
            Self::Binomial => &glm_loss::Logistic,
            Self::Poisson => &glm_loss::Poisson,
            Self::Gamma => &glm_loss::Gamma,
            Self::Custom(loss) => loss.as_ref(),
        }
    }

    /// Whether it is [`Binomial`](Self::Binomial).
    pub fn is_binomial(&self) -> bool {
        matches!(self, Self::Binomial)
    }
}

impl VariantNames for Family {
    const VARIANTS: &[&str] = &["gaussian", "binomial", "poisson", "gamma"];
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.likelihood().name())
    }
}

impl fmt::Debug for Family {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

macro_rules! choices {
    ($($item:item)*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString, VariantNames, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        $item
    )*};
}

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
        /// No choice: the last point of the grid.
        None,
    }

    /// What screening ranks columns by. Every score is a squared correlation.
    #[derive(Default)]
    pub enum Statistic {
        /// Distance correlation, which sees any kind of dependence.
        #[default]
        Dcor,
        /// Its bias-corrected form.
        DcorCorrected,
        /// Pearson's correlation.
        Pearson,
        /// Spearman's rank correlation.
        Spearman,
    }

    /// What screening puts in place of a missing response.
    #[derive(Default)]
    pub enum Impute {
        /// The mean of the observed responses.
        #[default]
        Mean,
        /// Zero, which makes the ranking depend on the response's origin.
        Zero,
        /// Nothing: the row is left out.
        Drop,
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
        matches!(self, Self::CvMin | Self::Cv1se)
    }
}
