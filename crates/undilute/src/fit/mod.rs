//! From a table and options to a fitted model.

mod adaptive;
mod describe;
mod mixed;
mod penalised;
mod problem;
mod result;
mod ridge;
mod trace;

use optim::Design;

use crate::data::Data;
use crate::spec::Plan;
use crate::{Error, Model, Options, Penalty, Result, Table, Tune, refit};
pub use adaptive::adaptive_weights;
use describe::describe_data;
pub use mixed::RandomPart;
pub(crate) use problem::{Problem, Training};
pub(crate) use result::Findings;
pub use result::{Adaptive, AdaptiveCurve, Correction, Estimate, Fit, Inference, PathPoint};
pub(crate) use trace::{Grid, Recipe, Trace};

/// Fits the column named `response` on the table's other columns.
///
/// The same table and options give the same result, on any number of threads.
///
/// ```
/// use undilute::{Options, Penalty, Table};
///
/// let table = Table::numbered([vec![1.0, 2.0, 3.0, 4.0].into()])?.with("y", vec![3.0, 5.0, 7.0, 9.0])?;
/// let fit = undilute::fit(&table, "y", &Options { penalty: Penalty::None, ..Options::default() })?;
/// assert!((fit.coefficient("0") - 2.0).abs() < 1e-12);
/// # Ok::<(), undilute::Error>(())
/// ```
pub fn fit(table: &Table, response: &str, options: &Options) -> Result<Fit> {
    options.check()?;
    // Inside the thread pool a parallel step costs little. A small fit is done before it could get there.
    if table.rows() * table.names().len() < 100_000 {
        run(table, response, options)
    } else {
        rayon::scope(|_| run(table, response, options))
    }
}

/// Fits once for each guess at the reliability of the named columns, or of all if none is named.
///
/// A guess at which the correction breaks down has an error in place of its fit. Any other
/// error, or a breakdown at every guess, is the error of the whole call.
pub fn sensitivity(
    table: &Table,
    response: &str,
    options: &Options,
    columns: &[String],
    guesses: &[f64],
) -> Result<Vec<Result<Fit>>> {
    let under = |&guess: &f64| {
        let mut options = options.clone();
        let stated = &mut options.error.reliability;
        stated.named.extend(columns.iter().map(|name| (name.clone(), guess)));
        stated.all = if columns.is_empty() { Some(guess) } else { stated.all };
        match fit(table, response, &options) {
            Err(error)
                if !matches!(
                    error,
                    Error::TooLittleSignal { .. } | Error::Stopped(_) | Error::Fold(_)
                ) =>
            {
                Err(error)
            }
            result => Ok(result),
        }
    };
    let fits: Vec<_> = guesses.iter().map(under).collect::<Result<_>>()?;
    match fits.last() {
        Some(Err(error)) if fits.iter().all(Result::is_err) => Err(error.clone()),
        _ => Ok(fits),
    }
}

fn run(table: &Table, response: &str, options: &Options) -> Result<Fit> {
    let (data, design) = Data::read(table, response, options)?;
    let plan = Plan::new(options, &data.response.family)?;
    let has_path = options.penalty != Penalty::None;
    let from_products = has_path && suits_cross_products(&design, &plan);
    let scans_rows = has_path && (!from_products || options.error.is_stated());
    let design = if scans_rows { design.with_sketch() } else { design };
    let sample = data.sample(&design, options.intercept)?;
    let problem = Problem::new(&data, &plan, &sample, from_products)?;

    let grouped = mixed::Grouped::new(&problem);
    // A mixed model of nothing but its random slopes is the usual first example.
    let has_choice = problem.factors.iter().any(|factor| *factor > 0.0 && factor.is_finite());
    let has_path = has_path && (has_choice || grouped.is_none() || !plan.grid.is_empty());
    let mut findings = match (has_path, &grouped) {
        (true, None) => penalised::fit(&problem)?,
        (true, Some(grouped)) => penalised::fit(&problem).or_else(|error| match error {
            Error::Stopped(_) | Error::Separation => grouped.check_start().and(Err(error)),
            _ => Err(error),
        })?,
        (false, None) => refit::unpenalised(&problem)?,
        (false, Some(grouped)) => grouped.unpenalised()?,
    };
    describe_data(&problem, &mut findings);
    let Findings { mut coefficients, mut noisy_predictor, mut path, mut correction, .. } = findings;
    let on_path = path.iter_mut().map(|point| &mut point.coefficients);
    for each in
        on_path.chain([&mut coefficients]).chain(&mut correction.naive).chain(&mut noisy_predictor)
    {
        each.intercept += data.response_shift;
    }
    let for_noisy_rows = noisy_predictor.as_ref().or(correction.naive.as_ref());
    let model = Model::new(&data, options, &coefficients, for_noisy_rows, findings.random.as_ref());
    let (penalty, tune) =
        if has_path { (options.penalty, plan.tune) } else { (Penalty::None, Tune::None) };
    let (refitted, noisy) = (plan.refit && has_path, problem.noise.is_some());
    Ok(Fit {
        coefficients,
        rows_used: data.rows.len(),
        dropped: data.rows.dropped,
        names: data.features.names,
        penalty,
        tune,
        refitted,
        path,
        chosen: findings.chosen,
        stopped: findings.stopped,
        correction: noisy.then_some(correction),
        inference: findings.inference,
        adaptive: findings.adaptive,
        random: findings.random,
        notes: findings.notes,
        model,
    })
}

/// Cross-products cost n·p² once, against a few hundred passes over the rows for each path.
fn suits_cross_products(design: &Design, plan: &Plan) -> bool {
    let widest = if plan.options.may_cross_validate() { 3000 } else { 1000 };
    let mut most = widest.min(design.rows() / 2);
    // A mixed path makes new Hessians as its variances change, so they pay a little sooner.
    if plan.options.group.is_some() {
        most = most.max(design.rows().min(400));
    }
    plan.loss.is_least_squares() && design.is_dense() && design.covariates() <= most
}
