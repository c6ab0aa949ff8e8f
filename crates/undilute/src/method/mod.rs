//! The estimators. Each is one file, declares what it supports, and turns a context into an outcome.

mod adaptive;
mod corrected_path;
mod penalised;
mod posterior;
mod unpenalised;

use optim::Stop;

use crate::context::{Context, is_optional};
use crate::error::{Error, Result};
use crate::likelihood::{self, Estimates, Likelihood};
use crate::note::Note;
use crate::output::{Adaptive, PathPoint};
use crate::path::{LARS_SUPPORT, Recipe, Trace};
use crate::spec::{Family, Method, Missing, Options, Sampling, Solver, Support};
use crate::stepwise::stepwise;
pub use adaptive::adaptive_weights;

/// What a method found.
pub(crate) struct Outcome {
    pub estimates: Estimates,
    pub selection: Selection,
}

/// How the columns were chosen.
#[derive(Default)]
pub(crate) struct Selection {
    pub path: Vec<PathPoint>,
    pub chosen: Option<usize>,
    pub stopped: Option<Stop>,
    pub adaptive: Option<Adaptive>,
    pub notes: Vec<Note>,
}

type Estimator = fn(&Context, &dyn Likelihood) -> Result<Outcome>;

fn declared(method: Method) -> (&'static Support, Estimator) {
    match method {
        Method::Unpenalised => (&unpenalised::SUPPORT, unpenalised::estimate),
        Method::Penalised => (&penalised::SUPPORT, penalised::estimate),
        Method::Adaptive => (&adaptive::SUPPORT, adaptive::estimate),
        Method::CorrectedPath => (&corrected_path::SUPPORT, corrected_path::estimate),
        Method::Posterior => (&posterior::SUPPORT, posterior::estimate),
    }
}

/// Refuses whatever the solver, the likelihood or the method does not declare that it takes.
pub(crate) fn check_support(options: &Options, family: Option<&Family>) -> Result<()> {
    let (solver, method) =
        ((options.solver == Solver::Lars).then_some(&LARS_SUPPORT), options.method());
    let is_latent = options.needs_covariate_model() || options.missing == Some(Missing::Model);
    let of_blanks = is_latent.then(|| likelihood::support_of_blanks(options));
    // The posterior calibrates noisy columns itself, and needs no corrected loss.
    let sampling = match (options.sampling(), method) {
        (Sampling::Noisy, Method::Posterior) => Sampling::Independent,
        (sampling, _) => sampling,
    };
    let parts = [solver, of_blanks, likelihood::support(sampling), Some(declared(method).0)];
    parts.into_iter().flatten().try_for_each(|support| support.check(options, family))
}

/// Whether blanks among the predictors are to be modelled, and can be.
pub(crate) fn models_blanks(options: &Options) -> bool {
    // REML needs complete rows.
    options.keeps_blanks()
        && !options.reml
        && likelihood::support_of_blanks(options).check(options, None).is_ok()
}

pub(crate) fn estimate(context: &Context) -> Result<Outcome> {
    // With every predictor forced in there is no path to trace, and intervals are valid.
    let has_choice = context.factors.iter().any(|factor| is_optional(*factor));
    let method = if has_choice || !context.plan.grid.is_empty() {
        context.plan.method
    } else {
        Method::Unpenalised
    };
    likelihood::with(context, |likelihood| {
        let mut outcome = declared(method).1(context, likelihood).or_else(|error| match error {
            Error::Stopped(_) | Error::NoConvergence => likelihood.diagnose().and(Err(error)),
            _ => Err(error),
        })?;
        if context.frame.survival.is_some() {
            likelihood::describe_survival(context, likelihood, &mut outcome.estimates)?;
        }
        Ok(outcome)
    })
}

/// Reports the chosen point of a path, or refits its set.
fn conclude(recipe: &Recipe, trace: Trace, chosen: usize) -> Result<Outcome> {
    let (Recipe { context, likelihood, .. }, point) = (recipe, &trace.points[chosen]);
    let estimates = if context.plan.refit {
        let by_criterion = context.plan.tune.is_criterion();
        let set =
            if by_criterion { stepwise(context, *likelihood, point)? } else { point.support() };
        likelihood.refit(&set, Some(point))?
    } else {
        likelihood.at_point(point)?
    };
    let Trace { points: path, stopped, notes } = trace;
    let selection = Selection { path, chosen: Some(chosen), stopped, adaptive: None, notes };
    Ok(Outcome { estimates, selection })
}
