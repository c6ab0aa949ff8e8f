//! Every default that depends on other options. What is fitted is decided here, once.

use glm_loss::{ConditionalScore, Loss, LossGradient, Score, WeightedScore};
use optim::{Level, Sample};
use prox::{ElasticNet, Lasso, Mcp, Scad};

use super::{BinomialLoss, Family, Initial, Missing, Options, Penalty, Start, Tune};
use crate::error::{Error, Result};

/// The estimator. Each has a file in `method`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Method {
    Unpenalised,
    Penalised,
    Adaptive,
    CorrectedPath,
    Posterior,
}

/// How the rows arose, which decides the likelihood. Each has a file in `likelihood`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sampling {
    Independent,
    Noisy,
    /// Rows belong to subjects, whatever is known of their predictors.
    Grouped,
    /// Rows are followed to an event. Any error is left to the posterior.
    Survival,
    /// Predictors are blank, validated or misclassified, and perhaps noisy too.
    Latent,
}

/// Options with their defaults applied, for one family.
pub(crate) struct Plan<'a> {
    pub options: &'a Options,
    pub family: &'a Family,
    pub sampling: Sampling,
    pub method: Method,
    /// The loss along the reported path.
    pub loss: &'a dyn Loss,
    /// Whether that loss is the weighted score.
    pub weighted_score: bool,
    pub tune: Tune,
    pub refit: bool,
    /// Whether the penalty applies to standardised coefficients.
    pub standardize: bool,
    /// The grid that was given, as given; empty if there is none.
    pub grid: Vec<Level>,
    gradient: LossGradient<'a>,
}

impl<'a> Plan<'a> {
    /// The options must have passed [`Options::check`].
    pub fn new(options: &'a Options, family: &'a Family, sampling: Sampling) -> Result<Self> {
        if options.loss.is_some() && !family.is_binomial() {
            let (first, second) = ("loss".to_owned(), format!("the {family} family"));
            return Err(Error::Conflict { first, second });
        }
        let (tune, likelihood) = (options.tuning(), family.likelihood());
        let asked_for_score = match options.loss {
            Some(loss) => loss == BinomialLoss::WeightedScore,
            None => family.is_binomial() && tune == Tune::Pivot,
        };
        // The logistic likelihood has no corrected form. Refits return to it, by its conditional score.
        let method = options.method_for(sampling);
        let needs_score = method == Method::CorrectedPath && family.is_binomial();
        let weighted_score = asked_for_score || needs_score;
        let loss = if weighted_score { &WeightedScore } else { likelihood };
        let grid = match (&options.lambda[..], &options.radius[..]) {
            (lambdas, []) => lambdas.iter().copied().map(Level::lambda).collect(),
            ([], radii) => radii.iter().copied().map(Level::radius).collect(),
            (lambdas, radii) => (lambdas.iter())
                .flat_map(|&lambda| radii.iter().map(move |&radius| Level { lambda, radius }))
                .collect(),
        };
        Ok(Self {
            options,
            family,
            sampling,
            method,
            loss,
            weighted_score,
            tune,
            refit: options.refits(),
            // The pivot's false-alarm rate holds only if every column's score has one spread.
            standardize: options.standardize || tune == Tune::Pivot,
            grid,
            gradient: LossGradient(if needs_score { likelihood } else { loss }),
        })
    }

    /// The estimating function of unpenalised fits and refits. Without error it is the loss's gradient.
    pub fn score(&self) -> &dyn Score {
        if self.gradient.0.has_correction() || !self.family.is_binomial() {
            &self.gradient
        } else {
            &ConditionalScore
        }
    }

    /// The penalty for a fit to `sample`.
    pub fn penalty(&self, kind: Penalty, sample: &Sample) -> Result<Box<dyn prox::Penalty>> {
        self.options.build_penalty(kind, self.unit(sample))
    }

    /// The size of a large standardised coefficient in a fit to `sample`.
    pub fn unit(&self, sample: &Sample) -> f64 {
        if self.loss.is_least_squares() { sample.response_scale() } else { 1.0 }
    }
}

impl Options {
    /// As far as the options tell. Blanks in the data may yet make it `Latent`.
    pub(crate) fn sampling(&self) -> Sampling {
        match self.group {
            Some(_) => Sampling::Grouped,
            None if self.needs_covariate_model() => Sampling::Latent,
            None if self.time.is_some() => Sampling::Survival,
            None if self.error.is_stated() => Sampling::Noisy,
            None => Sampling::Independent,
        }
    }

    pub(crate) fn needs_covariate_model(&self) -> bool {
        // The partial likelihood has no corrected form. The posterior calibrates noisy columns
        // itself, but not within strata or given the entry, and late entrants have survived.
        let is_conditional = self.entry.is_some() || !self.strata.is_empty();
        let is_noisy_cox = self.time.is_some()
            && self.error.is_stated()
            && (is_conditional || self.tuning() != Tune::Posterior);
        !self.auxiliary.is_empty() || !self.error.misclassified.is_empty() || is_noisy_cox
    }

    pub(crate) fn has_design(&self) -> bool {
        self.cluster.is_some() || self.design_strata.is_some()
    }

    pub(crate) fn is_aggregated(&self) -> bool {
        self.frequency.is_some() || self.trials.is_some()
    }

    /// Whether blanks among the predictors are modelled, if the method can.
    pub(crate) fn keeps_blanks(&self) -> bool {
        match self.missing {
            Some(missing) => missing != Missing::Drop,
            None => !self.drop_incomplete || !self.auxiliary.is_empty(),
        }
    }

    pub(crate) fn method(&self) -> Method {
        self.method_for(self.sampling())
    }

    fn method_for(&self, sampling: Sampling) -> Method {
        match (self.penalty, self.tuning(), sampling) {
            (Penalty::None, ..) => Method::Unpenalised,
            (Penalty::Adaptive, ..) => Method::Adaptive,
            (_, Tune::Posterior, _) => Method::Posterior,
            (.., Sampling::Noisy) => Method::CorrectedPath,
            _ => Method::Penalised,
        }
    }

    /// The family, given whether the response is text or has two values.
    pub(crate) fn family_for(&self, two_valued: bool) -> Family {
        let binary = two_valued || self.event.is_some() || self.loss.is_some();
        self.family.clone().unwrap_or(match self.time {
            Some(_) => Family::Cox,
            None if binary || self.trials.is_some() => Family::Binomial,
            None => Family::Gaussian,
        })
    }

    pub(crate) fn tuning(&self) -> Tune {
        let grid_given = !self.lambda.is_empty() || !self.radius.is_empty();
        let describes_path = self.penalty != Penalty::Lasso
            || self.refit.is_some()
            || self.loss.is_some()
            || self.start != Start::Zero;
        let is_uncertain = self.error.is_stated() || !self.auxiliary.is_empty();
        self.tune.unwrap_or(match is_uncertain {
            _ if grid_given || self.penalty == Penalty::None => Tune::None,
            _ if self.is_ridge() => Tune::Cv1se,
            true if !describes_path => Tune::Posterior,
            false if self.group.is_none() => Tune::Cv1se,
            _ => Tune::Ebic,
        })
    }

    /// Under error a criterion judges a set, and not the shrunken point that led to it.
    fn refits(&self) -> bool {
        let tune = self.tuning();
        self.refit.unwrap_or(tune == Tune::Ebic || tune.is_criterion() && self.error.is_stated())
    }

    /// The predictors that are always in the model.
    pub(crate) fn forced(&self) -> impl Iterator<Item = &String> {
        self.unpenalized.iter().chain(&self.random_slopes)
    }

    pub(super) fn has_corrected_path(&self) -> bool {
        self.method() == Method::CorrectedPath
    }

    /// Whether the penalty keeps every column, so that a criterion of size has nothing to choose.
    pub(crate) fn is_ridge(&self) -> bool {
        self.alpha == Some(0.0)
    }

    /// Whether a corrected path takes its scale or its start from the cross-validated lasso.
    pub(crate) fn needs_naive_lasso(&self) -> bool {
        self.has_corrected_path() && (self.radius.is_empty() || self.start == Start::Lasso)
    }

    /// Whether anything in the fit, such as a grid's scale or an initial fit, needs folds.
    pub(crate) fn uses_folds(&self) -> bool {
        self.tuning().cross_validates()
            || self.initial.contains(&Initial::Lasso)
            || self.needs_naive_lasso()
    }

    pub(super) fn build_penalty(&self, kind: Penalty, unit: f64) -> Result<Box<dyn prox::Penalty>> {
        Ok(match kind {
            Penalty::Lasso | Penalty::Adaptive | Penalty::None => Box::new(Lasso),
            Penalty::ElasticNet => {
                Box::new(ElasticNet::new(self.alpha.unwrap_or(0.5))?.in_units_of(unit)?)
            }
            Penalty::Scad => Box::new(self.concavity.map_or(Ok(Scad::default()), Scad::new)?),
            Penalty::Mcp => Box::new(self.concavity.map_or(Ok(Mcp::default()), Mcp::new)?),
        })
    }
}
