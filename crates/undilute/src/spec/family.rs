//! The families, and everything that differs between them beyond their loss.

use std::fmt;
use std::sync::Arc;

use glm_loss::Loss;
use serde::{Deserialize, Serialize};
use statrs::function::gamma::ln_gamma;
use strum::{EnumString, VariantNames};

/// The distribution of the response.
#[derive(Clone, EnumString, VariantNames, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Family {
    /// A continuous response, by least squares.
    Gaussian,
    /// A response with two values, by logistic regression.
    Binomial,
    /// Counts, with a log link.
    Poisson,
    /// A positive response, with a log link.
    Gamma,
    /// The time to an event, by Cox's proportional hazards. The response marks the events.
    Cox,
    /// A loss of the caller's own. Its saved models open with
    /// [`Model::from_json_with`](crate::Model::from_json_with).
    #[serde(skip)]
    #[strum(disabled)]
    Custom(Arc<dyn Loss>),
}

/// The matrix whose inverse gives a family's customary standard errors.
#[derive(PartialEq)]
pub(crate) enum Information {
    Observed,
    /// The expected information, where that is the same for every row.
    Constant,
}

type OfResponse = fn(f64) -> f64;

/// What a log-likelihood needs beyond the mean loss.
pub(crate) struct Responses<'a> {
    /// The weighted mean of a function of the response.
    pub mean_of: &'a dyn Fn(OfResponse) -> f64,
    pub mean_deviance: f64,
    /// The mean logarithm of the weights, at a mean of one.
    pub mean_log_weight: f64,
}

pub(crate) struct Traits<'a> {
    pub loss: &'a dyn Loss,
    /// The word before "regression".
    pub title: &'a str,
    /// What an exponentiated coefficient is called.
    pub ratio: Option<&'static str>,
    pub information: Information,
    /// The log-likelihood of a row from the mean loss, as R's `logLik` defines it.
    pub log_likelihood: fn(f64, &Responses) -> Option<f64>,
}

impl Family {
    pub(crate) fn traits(&self) -> Traits<'_> {
        match self {
            Self::Gaussian => Traits {
                loss: &glm_loss::Gaussian,
                title: "Linear",
                ratio: None,
                information: Information::Observed,
                log_likelihood: |_, y| {
                    let spread = (std::f64::consts::TAU * y.mean_deviance).ln();
                    Some(0.5 * (y.mean_log_weight - spread - 1.0))
                },
            },
            Self::Binomial => Traits {
                loss: &glm_loss::Logistic,
                title: "Logistic",
                ratio: Some("odds ratio"),
                information: Information::Observed,
                log_likelihood: |loss, _| Some(-loss),
            },
            Self::Poisson => Traits {
                loss: &glm_loss::Poisson,
                title: "Poisson",
                ratio: Some("rate ratio"),
                information: Information::Observed,
                log_likelihood: |loss, y| Some(-loss - (y.mean_of)(|y| ln_gamma(y + 1.0))),
            },
            Self::Gamma => Traits {
                loss: &glm_loss::Gamma,
                title: "Gamma",
                ratio: Some("mean ratio"),
                information: Information::Constant,
                log_likelihood: |loss, y| {
                    let (shape, mean_log) = (1.0 / y.mean_deviance, (y.mean_of)(f64::ln));
                    Some(shape * (shape.ln() - loss) - ln_gamma(shape) + (shape - 1.0) * mean_log)
                },
            },
            // Given the baseline hazard, a row's event is a Poisson count.
            Self::Cox => Traits {
                loss: &glm_loss::Poisson,
                title: "Cox",
                ratio: Some("hazard ratio"),
                information: Information::Observed,
                log_likelihood: |_, _| None,
            },
            Self::Custom(loss) => Traits {
                loss: loss.as_ref(),
                title: loss.name(),
                ratio: None,
                information: Information::Observed,
                log_likelihood: |_, _| None,
            },
        }
    }

    /// The negative log-likelihood.
    pub fn likelihood(&self) -> &dyn Loss {
        self.traits().loss
    }

    /// Whether it is [`Binomial`](Self::Binomial).
    pub fn is_binomial(&self) -> bool {
        matches!(self, Self::Binomial)
    }

    /// Whether it is [`Cox`](Self::Cox).
    pub fn is_cox(&self) -> bool {
        matches!(self, Self::Cox)
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.is_cox() { "cox" } else { self.likelihood().name() })
    }
}

impl fmt::Debug for Family {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
