//! Options that are out of range, lack the option that they qualify, or contradict each other.

use super::{BinomialLoss, Family, Missing, Options, Penalty, Start, Tune};
use crate::error::{Error, Result, require};

/// The most points that a given grid may have.
const LONGEST_GRID: usize = 10_000;

/// Refuses options that make no sense, whichever method they ask for.
pub(crate) fn check(options: &Options) -> Result<()> {
    check_values(options)?;
    check_qualifiers(options)?;
    check_sampling(options)?;
    check_contradictions(options)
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
    for &(_, [sensitivity, specificity]) in &error.misclassified {
        for (name, rate) in [("a sensitivity", sensitivity), ("a specificity", specificity)] {
            require(name, "above 0 and at most 1", rate, rate > 0.0 && rate <= 1.0)?;
        }
        let sum = sensitivity + specificity;
        require("the sum of a sensitivity and its specificity", "above 1", sum, sum > 1.0)?;
    }
    for &(_, step) in &options.per.named {
        require("the step of a ratio", "a number other than zero", step, step != 0.0)?;
    }
    if let Some(folds) = options.folds {
        require("folds", "at least 2", folds as f64, folds >= 2)?;
    }
    require("screen", "at least 1", 0.0, options.screen != Some(0))
}

fn check_qualifiers(options: &Options) -> Result<()> {
    let Options { penalty, ref error, ref lambda, ref radius, .. } = *options;
    let (noisy, grouped, tune) = (error.is_stated(), options.group.is_some(), options.tuning());
    let adaptive = penalty == Penalty::Adaptive;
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
    )
}

/// The options that say how rows were followed, drawn or aggregated.
fn check_sampling(options: &Options) -> Result<()> {
    let (timed, family) = (options.time.is_some(), options.family.as_ref());
    needs(options.entry.is_some(), timed, "entry", "a time")?;
    let hint = "a time; a survey's strata are design-strata";
    needs(!options.strata.is_empty(), timed, "strata", hint)?;
    needs(options.ties.is_some(), timed, "ties", "a time")?;
    needs(family.is_some_and(Family::is_cox), timed, "the cox family", "a time")?;
    needs(timed, family.is_none_or(Family::is_cox), "a time", "the cox family")?;

    let has_trials = options.trials.is_some();
    let is_binomial = !timed && family.is_none_or(Family::is_binomial);
    needs(has_trials, is_binomial, "trials", "the binomial family")?;
    conflict(has_trials && options.event.is_some(), "trials", "an event")?;
    let (aggregated, name) = (options.is_aggregated(), "frequencies or trials");
    conflict(aggregated && !options.auxiliary.is_empty(), name, "auxiliary columns")?;
    conflict(aggregated && options.screen.is_some(), name, "screening")?;
    conflict(aggregated && options.error.replicates_by.is_some(), name, "replicates in rows")?;
    let by_strata = options.frequency.is_some() && options.design_strata.is_some();
    needs(by_strata, options.cluster.is_some(), "a frequency with design-strata", "a cluster")
}

fn check_contradictions(options: &Options) -> Result<()> {
    let Options { ref error, ref lambda, ref radius, .. } = *options;
    let tune = options.tuning();
    let this_tune = format!("tuning by {tune}");
    let both = error.variance.all.is_some() && error.reliability.all.is_some();
    conflict(both, "an error variance for all predictors", "a reliability for all")?;
    conflict(lambda.len() > 1 && radius.len() > 1, "several values of lambda", "several radii")?;
    conflict(options.folds.is_some() && options.fold_column.is_some(), "folds", "a fold column")?;
    conflict(tune == Tune::Pivot && !lambda.is_empty(), &this_tune, "lambda")?;
    conflict(tune == Tune::Pivot && radius.len() > 1, &this_tune, "several radii")?;
    conflict(tune == Tune::Posterior && options.refit.is_some(), &this_tune, "a choice of refit")?;
    let has_groups = !error.replicates.is_empty() || !error.replicate_suffixes.is_empty();
    conflict(
        error.replicates_by.is_some() && has_groups,
        "replicates in rows",
        "replicates in columns",
    )?;
    let drops = options.missing == Some(Missing::Drop);
    conflict(
        drops && !options.auxiliary.is_empty(),
        "dropping incomplete rows",
        "auxiliary columns",
    )?;
    let keeps_all = "an alpha of 0, which keeps every column";
    conflict(tune.is_criterion() && options.is_ridge(), &this_tune, keeps_all)?;
    conflict(
        options.has_corrected_path() && options.loss == Some(BinomialLoss::Likelihood),
        "the likelihood loss",
        "a corrected path, which needs the weighted score",
    )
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
