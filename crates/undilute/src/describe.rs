//! What is said of every fit, whichever method made it: its notes, its error and its terms.

use std::collections::BTreeMap;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::frame::dominant_rows;
use crate::likelihood::Estimates;
use crate::measure::reliability;
use crate::method::Outcome;
use crate::note::{Note, about};
use crate::output::{Correction, SurveyPart, TermDescription, describe_terms};
use crate::terms::distinct;

/// The parts of a [`Fit`](crate::Fit) of the same names.
pub(crate) struct Description {
    pub terms: Vec<TermDescription>,
    pub sds: Vec<f64>,
    pub steps: Vec<(usize, f64)>,
    pub survey: Option<SurveyPart>,
    /// For Cox regression, the mean of each column.
    pub centres: Option<Vec<f64>>,
}

pub(crate) fn describe(context: &Context, estimates: &Estimates) -> Result<Description> {
    let (frame, sample) = (context.frame, context.sample);
    let observed_sd = |j: usize| sample.moments(j).sd / frame.observed_share(j).sqrt();
    let mut sds = Vec::from_iter((0..frame.predictors).map(observed_sd));
    let noisy = estimates.correction.iter().flat_map(|own| &own.reliability);
    noisy.for_each(|&(j, signal)| sds[j] *= signal.sqrt());
    let units = frame.survey.units.as_ref().filter(|_| context.plan.options.has_design());
    let survey = units.map(|units| SurveyPart {
        clusters: units.counts[0],
        design_strata: units.counts[1],
        effective_rows: context.effective_rows(),
    });
    let means = || (0..frame.predictors).map(|j| sample.moments(j).mean).collect();
    let centres = frame.survival.as_ref().map(|_| means());
    Ok(Description {
        terms: describe_terms(frame),
        steps: steps(context, estimates, &sds)?,
        sds,
        survey,
        centres,
    })
}

/// The step of each ratio that is not for one unit.
fn steps(context: &Context, estimates: &Estimates, sds: &[f64]) -> Result<Vec<(usize, f64)>> {
    let (frame, per) = (context.frame, &context.plan.options.per);
    let (mut steps, chosen) = (BTreeMap::new(), &estimates.coefficients);
    let numbers = frame.features.spans().filter(|(term, _)| term.is_one_number());
    for column in numbers.map(|own| own.1.start).filter(|&j| per.sd && chosen.get(j) != 0.0) {
        let values = frame.values(context.sample.design(), column);
        steps.extend((distinct(values) > 2).then_some((column, sds[column])));
    }
    for (name, step) in &per.named {
        let columns = frame.features_of(name)?;
        let term = frame.features.spans().find(|own| own.1 == columns);
        if term.is_some_and(|(term, _)| term.factor().is_some()) || columns.len() > 1 {
            return Err(Error::column(name, "is a factor or a curve, so its ratios have no step"));
        }
        steps.extend(columns.filter(|&j| chosen.get(j) != 0.0).map(|j| (j, *step)));
    }
    Ok(steps.into_iter().collect())
}

/// Gathers the notes, in the order of the work.
pub(crate) fn remark(
    context: &Context,
    Outcome { estimates, selection }: &mut Outcome,
    notes: &mut Vec<Note>,
) {
    let options = context.plan.options;
    notes.extend(context.frame.notes.iter().chain(&context.notes).cloned());
    notes.extend(dominant_rows(context.frame, context.sample, notes));
    notes.extend(selection.notes.drain(..).chain(estimates.notes.drain(..)));
    let has_folds = options.folds.is_some() || options.fold_column.is_some();
    notes.extend(
        (has_folds && (selection.path.is_empty() || !options.uses_folds()))
            .then_some(Note::FoldsUnused),
    );
    if context.noise.is_some() {
        describe_error(context, estimates.correction.get_or_insert_default(), notes);
    }
}

/// Adds what is known of the error itself, whichever method ran.
fn describe_error(context: &Context, correction: &mut Correction, notes: &mut Vec<Note>) {
    let Some(noise) = &context.noise else { return };
    let columns = 0..context.frame.predictors;
    let misclassified = &context.plan.options.error.misclassified;
    correction.misclassified = misclassified.iter().map(|own| own.0.clone()).collect();
    let shares = columns
        .clone()
        .map(|j| (j, reliability(context.frame, &noise.whole, context.sample, j).max(0.0)));
    correction.reliability = shares.filter(|share| share.1 < 1.0).collect();
    let of_one_reading = |&(j, share): &(usize, f64)| {
        let of_mean = noise.whole.mean_variance(j, context.sample.weights());
        let signal = of_mean * share / (1.0 - share);
        Some((j, signal / (signal + noise.replicated(j)?.variance())))
    };
    correction.reading_reliability =
        correction.reliability.iter().filter_map(of_one_reading).collect();
    correction.correlated = noise.correlated(columns.len());
    correction.correlated.iter_mut().for_each(|set| set.retain(|column| columns.contains(column)));
    correction.repeated_rows =
        columns.filter_map(|j| Some((j, noise.replicated(j)?.rows))).collect();

    let lost = correction.reliability.iter().filter(|share| share.1 == 0.0).map(|share| share.0);
    notes.extend(about(context.named(lost), |columns| Note::NoSignal { columns }));
    let inseparable = context.named(correction.unseparated.iter().copied());
    notes.extend(about(inseparable, |columns| Note::Inseparable { columns }));
    notes.extend(noise.doubts(context.frame));
}
