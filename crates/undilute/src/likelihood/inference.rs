//! Standard errors and intervals for the unpenalised fit of independent rows.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Scale};
use optim::{Equations, Root};

use super::Estimates;
use super::deviance::{mean_loss, row_losses};
use crate::context::Context;
use crate::measure::{Dilution, Noise};
use crate::note::Note;
use crate::output::Inference;
use crate::quantiles::{interval_multiplier, upper_quantile, variance_multiplier};
use crate::spec::{Family, Information, Responses};

/// The estimates at a root that has no measurement error.
pub(super) fn of_exact(context: &Context, equations: &Equations, root: &Root) -> Estimates {
    with_inference(context, equations, root, |residual_freedom, notes| {
        let survey = &context.frame.survey;
        let sandwich = !survey.is_model_based() || context.plan.weighted_score;
        let dispersion = (!sandwich).then(|| overdispersion(context, root, residual_freedom));
        let dispersion = dispersion.flatten();
        notes.extend(dispersion.map(|dispersion| Note::Overdispersion { dispersion }));
        let covariance = match sandwich {
            true => design_based_covariance(context, equations, root),
            false => model_based_covariance(context, equations, root, residual_freedom),
        };
        let freedom = dispersion.and(Some(residual_freedom)).or(freedom(context, residual_freedom));
        let inference = in_units(context, equations, root, &covariance, freedom);
        Inference {
            sandwich,
            log_likelihood: log_likelihood(context, root).filter(|value| value.is_finite()),
            ..inference.widened(|_, error| dispersion.unwrap_or(1.0) * error * error)
        }
    })
}

/// The estimates at a corrected root. The sandwich includes the estimation of the error.
pub(super) fn of_corrected(
    context: &Context,
    noise: &Noise,
    equations: &Equations,
    root: &Root,
) -> Estimates {
    with_inference(context, equations, root, |residual_freedom, _| {
        let freedom = freedom(context, residual_freedom);
        let sandwich = |terms: &[Vec<f64>]| {
            let filling = context.frame.survey.covariance(terms);
            in_units(context, equations, root, &around(root.inverse_jacobian(), filling), freedom)
        };
        let influence = noise.influence(root, equations.columns());
        let mut contributions = root.contributions();
        for (sum, part) in contributions.iter_mut().flatten().zip(influence.iter().flatten()) {
            *sum += part;
        }
        let mut inference = sandwich(&contributions);
        // A variance from few replicates is skewed, so its part of an interval reaches further.
        let replicated = equations.columns().iter().filter_map(|&column| noise.replicated(column));
        let least_freedom = replicated.map(|own| own.freedom).reduce(f64::min);
        let wider =
            least_freedom.map(|own| variance_multiplier(own) / interval_multiplier(freedom));
        if let Some(wider) = wider.filter(|wider| *wider > 1.0) {
            let part = sandwich(&influence).standard_errors;
            inference = inference.widened(|column, error| {
                let part = column.map_or(part.intercept, |column| part.get(column));
                error * error + (wider * wider - 1.0) * part * part
            });
        }
        let is_linear = context.plan.score().is_linear();
        let dilution = is_linear.then(|| Dilution::new(context.sample, equations, &noise.whole));
        Inference { sandwich: true, dilution, ..inference }
    })
}

/// The root's estimates, with what `infer` makes of the residual degrees of freedom, if any are left.
fn with_inference(
    context: &Context,
    equations: &Equations,
    root: &Root,
    infer: impl FnOnce(f64, &mut Vec<Note>) -> Inference,
) -> Estimates {
    let mut estimates = Estimates::of(root.coefficients());
    match context.frame.observations().round() - equations.columns().len() as f64 {
        ..=0.0 => {
            estimates.notes.push(Note::NoStandardErrors { why: "no row is left to estimate them" })
        }
        freedom => estimates.inference = Some(infer(freedom, &mut estimates.notes)),
    }
    estimates
}

/// The degrees of freedom of the variances, unless they are as good as known.
fn freedom(context: &Context, residual: f64) -> Option<f64> {
    let has_dispersion = context.plan.family.likelihood().has_dispersion();
    context.frame.survey.freedom().or(has_dispersion.then_some(residual))
}

fn around(bread: &Mat<f64>, filling: Mat<f64>) -> Mat<f64> {
    bread * filling * bread.transpose()
}

/// The inference from a covariance of standardised coefficients.
fn in_units(
    context: &Context,
    equations: &Equations,
    root: &Root,
    covariance: &Mat<f64>,
    freedom: Option<f64>,
) -> Inference {
    let (sample, columns) = (context.sample, equations.columns());
    let covariates = &columns[..columns.len() - usize::from(sample.has_intercept())];
    let covariance = root.unscale_covariance(covariance);
    let rows = covariance.col_iter().map(|own| own.iter().copied().collect());
    Inference::of_covariance(covariates, rows.collect(), freedom)
}

fn design_based_covariance(context: &Context, equations: &Equations, root: &Root) -> Mat<f64> {
    let survey = &context.frame.survey;
    let covariance = survey.sandwich(|sets, multipliers| root.robust_covariance(sets, multipliers));
    if survey.units.is_none() || context.plan.family.traits().information == Information::Observed {
        return covariance;
    }
    // Survey software and GEE have the expected information as their bread.
    let observed = root.inverse_jacobian().partial_piv_lu().inverse();
    around(&(inverse_information(context, equations, root) * observed), covariance)
}

fn inverse_information(context: &Context, equations: &Equations, root: &Root) -> Mat<f64> {
    match context.plan.family.traits().information {
        Information::Observed => root.inverse_jacobian().clone(),
        Information::Constant => equations.observed_covariance().partial_piv_lu().inverse(),
    }
}

fn model_based_covariance(
    context: &Context,
    equations: &Equations,
    root: &Root,
    freedom: f64,
) -> Mat<f64> {
    let by_row = if context.plan.family.likelihood().has_dispersion() {
        context.mean(row_losses(context, root.eta()).slope.iter().map(|slope| slope * slope))
            / freedom
    } else {
        1.0 / context.frame.observations()
    };
    inverse_information(context, equations, root) * Scale(by_row)
}

/// Pearson's dispersion of a Poisson fit, if Dean and Lawless's score test finds it above 1.
/// Pearson's statistic is itself a poor test where some means are tiny.
fn overdispersion(context: &Context, root: &Root, freedom: f64) -> Option<f64> {
    const FALSE_ALARMS: f64 = 0.01;
    matches!(context.plan.family, Family::Poisson).then_some(())?;
    let rows = context.frame.observations();
    let sum = |term: fn(f64, f64) -> f64| {
        let pairs = context.sample.response().iter().zip(root.eta());
        rows * context.mean(pairs.map(|(&y, eta)| term(y, eta.exp().max(f64::MIN_POSITIVE))))
    };
    let score = sum(|y, mean| (y - mean).powi(2) - y) / sum(|_, mean| 2.0 * mean * mean).sqrt();
    let dispersion = sum(|y, mean| (y - mean).powi(2) / mean) / freedom;
    (score > upper_quantile(FALSE_ALARMS) && dispersion > 1.0).then_some(dispersion)
}

/// With weights of mean one.
fn log_likelihood(context: &Context, root: &Root) -> Option<f64> {
    (!context.plan.weighted_score).then_some(())?;
    let (sample, traits) = (context.sample, context.plan.family.traits());
    let (rows, loss) = (context.frame.observations(), mean_loss(context, root.eta()));
    let mean_of = |f: &dyn Fn(f64) -> f64| context.mean(sample.response().iter().map(|&y| f(y)));
    let log_weights = context
        .weights_of_one()
        .zip(0..)
        .map(|(weight, row)| context.frame.survey.frequency(row) * (weight * rows).ln());
    let responses = Responses {
        mean_of: &|f| mean_of(&f),
        mean_deviance: 2.0 * (loss - mean_of(&|y| traits.loss.least(y))),
        mean_log_weight: log_weights.sum::<f64>() / rows,
    };
    Some(
        rows * (traits.log_likelihood)(loss, &responses)? + context.frame.response.log_combinations,
    )
}
