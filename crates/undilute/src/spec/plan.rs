//! Every default that depends on other options, and every refusal.

use glm_loss::{ConditionalScore, Loss, LossGradient, Score, WeightedScore};
use optim::{Level, Sample};
use prox::{ElasticNet, Lasso, Mcp, Scad};

use super::{BinomialLoss, Family, Options, Penalty, Solver, Start, Tune};
use crate::error::require;
use crate::{Error, Result};

/// The most points that a given grid may have.
const LONGEST_GRID: usize = 10_000;

/// Options that are known to agree with each other and with the family.
pub(crate) struct Plan<'a> {
    pub options: &'a Options,
    pub family: &'a Family,
    /// The loss along the reported path.
    pub loss: &'a dyn Loss,
    /// Whether that loss is the weighted score.
    pub weighted_score: bool,
    pub tune: Tune,
    pub refit: bool,
    /// The grid that was given, as given; empty if there is none.
    pub grid: Vec<Level>,
    gradient: LossGradient<'a>,
}

impl<'a> Plan<'a> {
    /// The options must have passed [`Options::check`].
    pub fn new(options: &'a Options, family: &'a Family) -> Result<Self> {
        let (noisy, likelihood) = (options.error.is_stated(), family.likelihood());
        let other_family = format!("the {family} family");
        let gaussian = matches!(family, Family::Gaussian);
        conflict(options.group.is_some() && !gaussian, "group", &other_family)?;
        conflict(options.solver == Solver::Lars && !gaussian, "the LARS solver", &other_family)?;
        conflict(options.loss.is_some() && !family.is_binomial(), "loss", &other_family)?;
        let correctable = family.is_binomial() || likelihood.has_correction();
        conflict(
            noisy && !correctable,
            "measurement error",
            &format!("{other_family}, which has no corrected loss"),
        )?;

        let tune = options.tuning();
        let weighted = match options.loss {
            Some(loss) => loss == BinomialLoss::WeightedScore,
            None => family.is_binomial() && tune == Tune::Pivot,
        };
        let corrected_path = options.has_corrected_path() && family.is_binomial();
        let grid = match (&options.lambda[..], &options.radius[..]) {
            (lambdas, []) => lambdas.iter().copied().map(Level::lambda).collect(),
            ([], radii) => radii.iter().copied().map(Level::radius).collect(),
            (lambdas, radii) => (lambdas.iter())
                .flat_map(|&lambda| radii.iter().map(move |&radius| Level { lambda, radius }))
                .collect(),
        };
        let weighted_score = weighted || corrected_path;
        let loss = if weighted_score { &WeightedScore } else { likelihood };
        Ok(Self {
            options,
            family,
            loss,
            weighted_score,
            tune,
            refit: options.refit.unwrap_or(tune == Tune::Ebic),
            grid,
            gradient: LossGradient(if weighted && !corrected_path { loss } else { likelihood }),
        })
    }

    /// Whether a criterion is the extended BIC.
    pub fn is_extended(&self) -> bool {
        self.tune == Tune::Ebic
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
    /// Refuses options that are wrong whatever the data. A fit does this first.
    pub fn check(&self) -> Result<()> {
        check_values(self)?;
        check_combinations(self)
    }

    /// The tuning rule, with its default applied.
    pub(crate) fn tuning(&self) -> Tune {
        let grid_given = !self.lambda.is_empty() || !self.radius.is_empty();
        self.tune.unwrap_or(if grid_given || self.penalty == Penalty::None {
            Tune::None
        } else if self.error.is_stated() || self.group.is_some() && !self.is_ridge() {
            Tune::Ebic
        } else {
            Tune::Cv1se
        })
    }

    fn has_corrected_path(&self) -> bool {
        self.error.is_stated() && self.penalty != Penalty::None
    }

    /// Whether the penalty keeps every column, so that a criterion of size has nothing to choose.
    fn is_ridge(&self) -> bool {
        self.alpha == Some(0.0)
    }

    /// Whether anything in the fit, such as a grid's scale or an initial fit, may need folds.
    pub(crate) fn may_cross_validate(&self) -> bool {
        self.tuning().cross_validates()
            || self.initial.contains(&super::Initial::Lasso)
            || self.has_corrected_path()
                && (self.radius.is_empty()
                    || self.start == Start::Lasso
                    || self.tuning() != Tune::None)
    }

    fn build_penalty(&self, kind: Penalty, unit: f64) -> Result<Box<dyn prox::Penalty>> {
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

fn check_values(options: &Options) -> Result<()> {
    let Options { tolerance, pivot_c, pivot_alpha, ref error, .. } = *options;
    options.build_penalty(options.penalty, 1.0)?;
    require("tolerance", "between 1e-14 and 0.1", tolerance, (1e-14..=0.1).contains(&tolerance))?;
    require("pivot-c", "positive", pivot_c, pivot_c > 0.0)?;
    require("pivot-alpha", "between 0 and 1", pivot_alpha, pivot_alpha > 0.0 && pivot_alpha < 1.0)?;
    for (name, values) in [("lambda", &options.lambda), ("radius", &options.radius)] {
        values.iter().try_for_each(|&value| require(name, "zero or more", value, value >= 0.0))?;
        let length = values.len();
        require("the length of a grid", "at most 10,000", length as f64, length <= LONGEST_GRID)?;
    }
    for &gamma in &options.gamma {
        require("gamma", "above 0 and at most 10", gamma, gamma > 0.0 && gamma <= 10.0)?;
    }
    for &(_, factor) in options.penalty_factors.iter().filter(|entry| entry.1 != f64::INFINITY) {
        require("a penalty factor", "zero or more", factor, factor >= 0.0)?;
    }
    for variance in error.variance.values() {
        require("an error variance", "zero or more", variance, variance >= 0.0)?;
    }
    for share in error.reliability.values() {
        require("a reliability", "above 0 and at most 1", share, share > 0.0 && share <= 1.0)?;
    }
    if let Some(folds) = options.folds {
        require("folds", "at least 2", folds as f64, folds >= 2)?;
    }
    require("screen", "at least 1", 0.0, options.screen != Some(0))
}

fn check_combinations(options: &Options) -> Result<()> {
    let Options { penalty, ref error, ref lambda, ref radius, .. } = *options;
    let (noisy, grouped, tune) = (error.is_stated(), options.group.is_some(), options.tuning());
    let (lars, adaptive) = (options.solver == Solver::Lars, penalty == Penalty::Adaptive);
    let (this_penalty, this_tune) = (format!("penalty {penalty}"), format!("tuning by {tune}"));

    needs(
        options.alpha.is_some(),
        penalty == Penalty::ElasticNet,
        "alpha",
        "the elastic-net penalty",
    )?;
    let concave = matches!(penalty, Penalty::Scad | Penalty::Mcp);
    needs(options.concavity.is_some(), concave, "concavity", "the scad or mcp penalty")?;
    needs(!options.gamma.is_empty(), adaptive, "gamma", "the adaptive penalty")?;
    needs(!options.initial.is_empty(), adaptive, "initial", "the adaptive penalty")?;
    let several = options.gamma.len() > 1 || options.initial.len() > 1;
    needs(
        several,
        tune.cross_validates(),
        "more than one gamma or initial fit",
        "tuning by cv-min or cv-1se",
    )?;
    needs(options.reml, grouped, "reml", "a group")?;
    needs(!options.random_slopes.is_empty(), grouped, "a random slope", "a group")?;
    needs(options.start == Start::Lasso, noisy, "starting from the lasso", "measurement error")?;
    let general = error.variance.all.is_some() || error.reliability.all.is_some();
    needs(
        !error.error_free.is_empty(),
        general,
        "error-free",
        "an error variance or reliability for all predictors",
    )?;
    let by_radius = lambda.len() <= 1
        && (!radius.is_empty() || noisy && lambda.is_empty() && penalty == Penalty::Lasso);
    needs(
        tune == Tune::Elbow,
        by_radius,
        &this_tune,
        "a path of radii: a lasso with measurement error, or given radii",
    )?;
    let unpenalised_ball = !radius.is_empty() && lambda.is_empty();
    needs(
        unpenalised_ball && penalty != Penalty::None,
        penalty == Penalty::Lasso || adaptive,
        &format!("a radius with {this_penalty}"),
        "lambda",
    )?;

    let both = error.variance.all.is_some() && error.reliability.all.is_some();
    conflict(both, "an error variance for all predictors", "a reliability for all")?;
    conflict(lambda.len() > 1 && radius.len() > 1, "several values of lambda", "several radii")?;
    conflict(options.folds.is_some() && options.fold_column.is_some(), "folds", "a fold column")?;
    conflict(tune == Tune::Pivot && !lambda.is_empty(), &this_tune, "lambda")?;
    for (given, what) in
        [(radius.len() > 1, "several radii"), (adaptive, &this_penalty), (grouped, "a group")]
    {
        conflict(tune == Tune::Pivot && given, &this_tune, what)?;
    }
    let by_size = matches!(tune, Tune::Bic | Tune::Ebic) && !noisy;
    conflict(by_size && options.is_ridge(), &this_tune, "an alpha of 0, which keeps every column")?;
    conflict(adaptive && noisy, &this_penalty, "measurement error")?;
    conflict(
        options.has_corrected_path() && options.loss == Some(BinomialLoss::Likelihood),
        "the likelihood loss",
        "a corrected path, which needs the weighted score",
    )?;
    conflict(lars && !(penalty == Penalty::Lasso || adaptive), "the LARS solver", &this_penalty)?;
    for (given, what) in [(noisy, "measurement error"), (!radius.is_empty(), "a radius")] {
        conflict(lars && given, "the LARS solver", what)?;
        conflict(grouped && given, "group", what)?;
    }
    for (given, what) in [(lars, "the LARS solver"), (options.weights.is_some(), "weights")] {
        conflict(grouped && given, "group", what)?;
    }
    let path_options = [
        (!lambda.is_empty(), "lambda"),
        (!radius.is_empty(), "a radius"),
        (tune != Tune::None, &this_tune),
    ];
    path_options.into_iter().try_for_each(|(given, what)| {
        conflict(penalty == Penalty::None && given, &this_penalty, what)
    })
}

fn needs(given: bool, satisfied: bool, option: &str, needs: &'static str) -> Result<()> {
    if given && !satisfied {
        Err(Error::Needs { option: option.to_owned(), needs })
    } else {
        Ok(())
    }
}

fn conflict(both: bool, first: &str, second: &str) -> Result<()> {
    if both {
        Err(Error::Conflict { first: first.to_owned(), second: second.to_owned() })
    } else {
        Ok(())
    }
}
