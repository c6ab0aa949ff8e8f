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
    with_inference(context, equations, root, |freedom, notes| {
        let sandwich = context.frame.weights.is_some() || context.plan.weighted_score;
        let mut multiplier = multiplier(context, freedom);
        let covariance = if sandwich {
            root.sandwich(&root.contributions())
        } else {
            if let Some(dispersion) = overdispersion(context, root, freedom) {
                multiplier = dispersion.sqrt() * interval_multiplier(Some(freedom));
                notes.push(Note::Overdispersion { dispersion });
            }
            model_based_covariance(context, equations, root, freedom)
        };
        Inference {
            standard_errors: root.standard_errors(&covariance),
            margins: Some(root.standard_errors(&(&covariance * Scale(multiplier * multiplier)))),
            sandwich,
            log_likelihood: log_likelihood(context, root).filter(|value| value.is_finite()),
            dilution: None,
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
    with_inference(context, equations, root, |freedom, _| {
        let influence = noise.influence(root, equations.columns());
        let mut contributions = root.contributions();
        for (sum, part) in contributions.iter_mut().flatten().zip(influence.iter().flatten()) {
            *sum += part;
        }
        let (covariance, multiplier) =
            (root.sandwich(&contributions), multiplier(context, freedom));
        let mut reach = &covariance * Scale(multiplier * multiplier);
        // A variance from few replicates is skewed, so its part of an interval reaches further.
        let replicated = equations.columns().iter().filter_map(|&column| noise.replicated(column));
        let least_freedom = replicated.map(|own| own.freedom).reduce(f64::min);
        if let Some(wider) = least_freedom.map(variance_multiplier).filter(|own| *own > multiplier)
        {
            reach += root.sandwich(&influence) * Scale(wider * wider - multiplier * multiplier);
        }
        let is_linear = context.plan.score().is_linear();
        Inference {
            standard_errors: root.standard_errors(&covariance),
            margins: Some(root.standard_errors(&reach)),
            sandwich: true,
            log_likelihood: None,
            dilution: is_linear.then(|| Dilution::new(context.sample, equations, &noise.whole)),
        }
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
    match context.sample.size() - equations.columns().len() {
        0 => {
            estimates.notes.push(Note::NoStandardErrors { why: "no row is left to estimate them" })
        }
        freedom => estimates.inference = Some(infer(freedom as f64, &mut estimates.notes)),
    }
    estimates
}

fn multiplier(context: &Context, freedom: f64) -> f64 {
    interval_multiplier(context.plan.family.likelihood().has_dispersion().then_some(freedom))
}

fn model_based_covariance(
    context: &Context,
    equations: &Equations,
    root: &Root,
    freedom: f64,
) -> Mat<f64> {
    let traits = context.plan.family.traits();
    let by_row = if traits.loss.has_dispersion() {
        context.mean(row_losses(context, root.eta()).slope.iter().map(|slope| slope * slope))
            / freedom
    } else {
        1.0 / context.sample.size() as f64
    };
    match traits.information {
        Information::Observed => root.inverse_jacobian() * Scale(by_row),
        Information::Constant => {
            equations.observed_covariance().partial_piv_lu().inverse() * Scale(by_row)
        }
    }
}

/// Pearson's dispersion of a Poisson fit, if Dean and Lawless's score test finds it above 1.
/// Pearson's statistic is itself a poor test where some means are tiny.
fn overdispersion(context: &Context, root: &Root, freedom: f64) -> Option<f64> {
    const FALSE_ALARMS: f64 = 0.01;
    matches!(context.plan.family, Family::Poisson).then_some(())?;
    let rows = context.sample.size() as f64;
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
    let (rows, loss) = (sample.size() as f64, mean_loss(context, root.eta()));
    let mean_of = |f: &dyn Fn(f64) -> f64| context.mean(sample.response().iter().map(|&y| f(y)));
    let responses = Responses {
        mean_of: &|f| mean_of(&f),
        mean_deviance: 2.0 * (loss - mean_of(&|y| traits.loss.least(y))),
        mean_log_weight: sample.weights().iter().map(|w| (w * rows).ln()).sum::<f64>() / rows,
    };
    Some(rows * (traits.log_likelihood)(loss, &responses)?)
}
