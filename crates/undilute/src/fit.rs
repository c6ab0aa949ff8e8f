//! From a table and options to a fitted model.

use std::sync::Arc;

use optim::Design;

use crate::context::Context;
use crate::describe::{Description, describe, remark};
use crate::error::{Error, Result};
use crate::frame::{Frame, one_row_for_each_subject};
use crate::likelihood::Estimates;
use crate::measure::Noise;
use crate::method::{self, Outcome, Selection};
use crate::note::Note;
use crate::output::{Encoder, Fit, Model};
use crate::spec::{self, Method, Options, Penalty, Plan, Sampling, Tune};
use crate::table::Table;

impl Options {
    /// Refuses options that are wrong whatever the data. A fit does this first.
    pub fn check(&self) -> Result<()> {
        let options = self.resolved("")?.0;
        spec::check(&options)?;
        method::check_support(&options, options.family.as_ref())
    }

    /// The same as [`fit`], for the end of a chain of setters.
    pub fn fit(&self, table: &Table, response: &str) -> Result<Fit> {
        fit(table, response, self)
    }

    /// Fits a [`formula`](Self#structfield.formula) that names its own response.
    ///
    /// ```
    /// use undilute::{Options, Penalty, Table};
    ///
    /// let dose = [1.0, 2.0, 4.0, 8.0];
    /// let table = Table::new([("dose", dose[..].into()), ("y", dose.map(|x| 3.0 * f64::ln(x)).to_vec().into())])?;
    /// let fit = Options::new().penalty(Penalty::None).fit_formula(&table, "y ~ log(dose)")?;
    /// assert!((fit.coefficient("log(dose)") - 3.0).abs() < 1e-12);
    /// # Ok::<(), undilute::Error>(())
    /// ```
    pub fn fit_formula(&self, table: &Table, formula: &str) -> Result<Fit> {
        self.clone().formula(formula).fit(table, "")
    }
}

/// Fits the column named `response` on the table's other columns. The name may be empty if a
/// formula gives it.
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
    let (options, response) = &options.resolved(response)?;
    options.check()?;
    let work = || match &options.error.replicates_by {
        Some(by) => {
            let mut notes = Vec::new();
            let (wide, options) =
                one_row_for_each_subject(table, response, by, options, &mut notes)?;
            run(&wide, response, &options, notes)
        }
        None => run(table, response, options, Vec::new()),
    };
    // Inside the thread pool a parallel step costs little. A small fit is done before it could get there.
    if table.rows() * table.names().len() < 100_000 { work() } else { rayon::scope(|_| work()) }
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
                    Error::TooLittleSignal { .. }
                        | Error::Posterior(posterior::Error::Indefinite)
                        | Error::Stopped(_)
                        | Error::Fold(_)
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

/// `notes` are those of earlier steps.
fn run(table: &Table, response: &str, options: &Options, mut notes: Vec<Note>) -> Result<Fit> {
    let (frame, design) = Frame::read(table, response, options, method::models_blanks(options))?;
    let family = frame.response.family.clone();
    method::check_support(options, Some(&family))?;
    let sampling = match options.sampling() {
        Sampling::Grouped => Sampling::Grouped,
        _ if frame.observed.is_some() => Sampling::Latent,
        sampling => sampling,
    };
    let plan = Plan::new(options, &family, sampling)?;
    // A model of the predictors brings a design of its own.
    let has_path =
        !matches!(plan.method, Method::Unpenalised | Method::Posterior) && frame.observed.is_none();
    let from_products = has_path && suits_cross_products(&design, &plan);
    let scans_rows = has_path && (!from_products || options.error.is_stated());
    let design = if scans_rows { design.with_sketch() } else { design };

    let sample = frame.sample(&design, options.intercept)?;
    let noise = options
        .error
        .is_stated()
        .then(|| Noise::new(&frame, &sample, &options.error))
        .transpose()?;
    let copies = noise.as_ref().map_or_else(Vec::new, |noise| noise.copies(&frame, &sample));
    if !copies.is_empty() {
        // A copy must not even help to calibrate its original, so the fit starts again without it.
        let mut options = options.clone();
        for pair in copies {
            let [column, noisy] = <[usize; 2]>::from(pair)
                .map(|j| frame.variables.name(frame.features.variables[j]).to_owned());
            if options.formula.is_some() && frame.variables.is_requested(&column) {
                return Err(Error::column(
                    &column,
                    format!(
                        "repeats the noisy '{noisy}', error and all, and would cancel the correction; leave it out"
                    ),
                ));
            }
            options.predictors.exclude.push(column.clone());
            notes.push(Note::CopyOfNoisy { column, noisy });
        }
        return run(table, response, &options, notes);
    }
    let context = Context::new(&frame, noise, &plan, &sample, from_products)?;
    let mut outcome = method::estimate(&context)?;
    remark(&context, &mut outcome, &mut notes);
    let description = describe(&context, &outcome.estimates)?;
    drop(context);
    let ranges = (0..frame.predictors).map(|column| design.range(column)).collect();
    Ok(assemble(frame, &plan, ranges, outcome, description, notes))
}

/// `ranges` are those of the predictors' columns.
fn assemble(
    mut frame: Frame,
    plan: &Plan,
    ranges: Vec<[f64; 2]>,
    outcome: Outcome,
    Description { terms: described, sds, steps, survey, centres }: Description,
    notes: Vec<Note>,
) -> Fit {
    let Estimates {
        mut coefficients,
        mut correction,
        inference,
        random,
        survival,
        mut posterior,
        mut for_noisy_rows,
        imputation,
        notes: _,
    } = outcome.estimates;
    let Selection { mut path, chosen, stopped, adaptive, notes: _ } = outcome.selection;
    let (options, shift) = (plan.options, frame.response.shift);
    let others = correction
        .iter_mut()
        .flat_map(|correction| &mut correction.naive)
        .chain(&mut for_noisy_rows);
    for each in path
        .iter_mut()
        .map(|point| &mut point.coefficients)
        .chain([&mut coefficients])
        .chain(others)
    {
        each.intercept = if survival.is_some() { 0.0 } else { each.intercept + shift };
    }
    if let Some(posterior) = posterior.as_mut().filter(|_| survival.is_some()) {
        posterior.intercept_interval = None;
    }
    posterior
        .iter_mut()
        .flat_map(|own| &mut own.intercept_interval)
        .flatten()
        .for_each(|end| *end += shift);

    let mut terms = std::mem::take(&mut frame.features.terms);
    let auxiliary = terms.split_off(terms.len() - options.auxiliary.len());
    let (mut transforms, mut blanks, mut column) = (Vec::new(), Vec::new(), 0);
    for term in terms.iter_mut().filter(|term| term.width() > 0) {
        transforms.extend(term.transform().map(|transform| (column, transform)));
        let share = 1.0 - frame.observed_share(column);
        let is_product = frame.products.iter().any(|product| product.column == column);
        blanks.extend((share > 0.0 && !is_product).then(|| (term.name.clone(), share)));
        // Readings that were rows have no columns of their own in a new table.
        if options.error.replicates_by.is_some() {
            term.forget_readings();
        }
        column += term.width();
    }
    let encoder = Arc::new(Encoder { terms, ranges, centres });
    let naive = correction.as_ref().and_then(|correction| correction.naive.as_ref());
    let both = [&coefficients, for_noisy_rows.as_ref().or(naive).unwrap_or(&coefficients)];
    let is_chosen = |column: usize| coefficients.get(column) != 0.0;
    let is_covered = frame.products.iter().all(|own| is_chosen(own.of) || !is_chosen(own.column));
    let imputation = imputation.filter(|_| !blanks.is_empty() && is_covered);
    let baseline = survival.as_ref().map(|part| part.baseline.clone());
    let model = Model::new(&frame, &encoder, both, random.as_ref(), baseline, imputation);
    let (penalty, tune) = match (&path[..], &posterior) {
        ([], None) => (Penalty::None, Tune::None),
        ([], Some(_)) => (Penalty::None, plan.tune),
        _ => (options.penalty, plan.tune),
    };
    frame.features.names.truncate(frame.predictors);
    let observations = options.is_aggregated().then(|| frame.observations());
    let external_rows = frame.rows.len() - frame.answered.len();
    frame.rows.indices.dedup();
    Fit {
        response: frame.response.name,
        names: frame.features.names,
        coefficients,
        rows_used: frame.rows.len() - external_rows,
        observations,
        external_rows,
        dropped: frame.rows.dropped,
        blanks,
        auxiliary: auxiliary.into_iter().map(|term| term.name).collect(),
        transforms,
        terms: described,
        groups: frame.groups,
        sds,
        steps,
        classes: frame.response.classes,
        penalty,
        tune,
        refitted: plan.refit && !path.is_empty(),
        path,
        chosen,
        stopped,
        correction,
        inference,
        posterior,
        adaptive,
        random,
        survival,
        survey,
        notes,
        model,
        encoder,
    }
}

/// Cross-products cost n·p² once, against a few hundred passes over the rows for each path.
fn suits_cross_products(design: &Design, plan: &Plan) -> bool {
    let rows = design.rows();
    let most = match (&plan.options.group, plan.options.uses_folds()) {
        // A mixed path makes new Hessians as its variances change.
        (Some(_), true) => (rows / 2).min(3000).max(rows.min(400)),
        (Some(_), false) => (rows / 2).min(1000).max(rows.min(400)),
        // Folds share the matrix.
        (None, true) => (rows * 3 / 2).min(3000),
        (None, false) => rows.min(1500),
    };
    let is_mostly_filled = 8 * design.entries_per_column() >= design.rows();
    plan.loss.is_least_squares() && is_mostly_filled && design.covariates() <= most
}
