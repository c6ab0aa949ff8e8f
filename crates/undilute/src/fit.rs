//! From a table and options to a fitted model.

use std::sync::Arc;

use optim::Design;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::frame::{Frame, dominant_rows};
use crate::likelihood::Estimates;
use crate::measure::reliability;
use crate::method::{self, Outcome, Selection};
use crate::note::{Note, about};
use crate::output::{Correction, Encoder, Fit, Model};
use crate::spec::{self, Method, Options, Penalty, Plan, Tune};
use crate::table::Table;

impl Options {
    /// Refuses options that are wrong whatever the data. A fit does this first.
    pub fn check(&self) -> Result<()> {
        spec::check(self)?;
        method::check_support(self, self.family.as_ref())
    }

    /// The same as [`fit`], for the end of a chain of setters.
    pub fn fit(&self, table: &Table, response: &str) -> Result<Fit> {
        fit(table, response, self)
    }
}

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
    let (mut frame, design) = Frame::read(table, response, options)?;
    let family = frame.response.family.clone();
    method::check_support(options, Some(&family))?;
    let plan = Plan::new(options, &family)?;
    let has_path = plan.method != Method::Unpenalised;
    let from_products = has_path && suits_cross_products(&design, &plan);
    let scans_rows = has_path && (!from_products || options.error.is_stated());
    let design = if scans_rows { design.with_sketch() } else { design };

    let sample = frame.sample(&design, options.intercept)?;
    let context = Context::new(&frame, &plan, &sample, from_products)?;
    let Outcome { estimates, selection } = method::estimate(&context)?;
    let Estimates { mut coefficients, mut correction, inference, random, notes: on_estimates } =
        estimates;
    let Selection { mut path, chosen, stopped, adaptive, notes: on_path } = selection;

    let mut notes = [&frame.notes[..], &context.notes].concat();
    notes.extend(dominant_rows(&frame, &sample, &notes));
    notes.extend(on_path.into_iter().chain(on_estimates));
    let has_folds = options.folds.is_some() || options.fold_column.is_some();
    notes.extend(
        (has_folds && (path.is_empty() || !options.uses_folds())).then_some(Note::FoldsUnused),
    );
    if context.noise.is_some() {
        describe_error(&context, correction.get_or_insert_default(), &mut notes);
    }

    let naive = correction.as_mut().and_then(|correction| correction.naive.as_mut());
    for each in
        path.iter_mut().map(|point| &mut point.coefficients).chain([&mut coefficients]).chain(naive)
    {
        each.intercept += frame.response.shift;
    }
    let ranges = (0..design.covariates()).map(|column| design.range(column)).collect();
    let encoder = Arc::new(Encoder { terms: std::mem::take(&mut frame.features.terms), ranges });
    let for_noisy_rows = correction.as_ref().and_then(|correction| correction.naive.as_ref());
    let both = [&coefficients, for_noisy_rows.unwrap_or(&coefficients)];
    let model = Model::new(&frame, options, &encoder, both, random.as_ref());
    let transforms =
        encoder.terms.iter().flat_map(|term| std::iter::repeat_n(term.transform(), term.width()));
    let (penalty, tune) =
        if path.is_empty() { (Penalty::None, Tune::None) } else { (options.penalty, plan.tune) };
    Ok(Fit {
        names: frame.features.names,
        coefficients,
        rows_used: frame.rows.len(),
        dropped: frame.rows.dropped,
        transforms: transforms.enumerate().filter_map(|(j, own)| Some((j, own?))).collect(),
        classes: frame.response.classes,
        penalty,
        tune,
        refitted: plan.refit && !path.is_empty(),
        path,
        chosen,
        stopped,
        correction,
        inference,
        adaptive,
        random,
        notes,
        model,
        encoder,
    })
}

/// Adds what is known of the error itself, whichever method ran.
fn describe_error(context: &Context, correction: &mut Correction, notes: &mut Vec<Note>) {
    let Some(noise) = &context.noise else { return };
    let columns = 0..context.factors.len();
    let shares =
        columns.clone().map(|j| (j, reliability(&noise.whole, context.sample, j).max(0.0)));
    correction.reliability = shares.filter(|share| share.1 < 1.0).collect();
    correction.correlated = noise.correlated(columns.len());
    correction.repeated_rows =
        columns.filter_map(|j| Some((j, noise.replicated(j)?.rows))).collect();

    let lost = correction.reliability.iter().filter(|share| share.1 == 0.0).map(|share| share.0);
    notes.extend(about(context.named(lost), |columns| Note::NoSignal { columns }));
    let inseparable = context.named(correction.unseparated.iter().copied());
    notes.extend(about(inseparable, |columns| Note::Inseparable { columns }));
    notes.extend(noise.doubts(context.frame));
}

/// Cross-products cost n·p² once, against a few hundred passes over the rows for each path.
fn suits_cross_products(design: &Design, plan: &Plan) -> bool {
    let widest = if plan.options.uses_folds() { 3000 } else { 1000 };
    let mut most = widest.min(design.rows() / 2);
    // A mixed path makes new Hessians as its variances change, so they pay a little sooner.
    if plan.options.group.is_some() {
        most = most.max(design.rows().min(400));
    }
    plan.loss.is_least_squares() && design.is_dense() && design.covariates() <= most
}
