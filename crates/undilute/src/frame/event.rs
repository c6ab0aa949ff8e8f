//! Which label of a binomial response is the event.

use serde::Serialize;

use super::identifiers::words;
use crate::error::{Error, Result, list};
use crate::note::Note;
use crate::table::Spellings;

/// Words that name what a study is about, and those that name its absence or the comparison.
const EVENTS: [&str; 37] = [
    "yes",
    "y",
    "true",
    "t",
    "case",
    "event",
    "dead",
    "died",
    "death",
    "deceased",
    "fatal",
    "positive",
    "pos",
    "present",
    "malignant",
    "tumor",
    "tumour",
    "cancer",
    "disease",
    "diseased",
    "sick",
    "ill",
    "affected",
    "abnormal",
    "patient",
    "infected",
    "relapse",
    "relapsed",
    "recurrence",
    "responder",
    "exposed",
    "treated",
    "high",
    "ja",
    "oui",
    "si",
    "sí",
];
const NON_EVENTS: [&str; 23] = [
    "n",
    "false",
    "control",
    "ctrl",
    "censored",
    "alive",
    "living",
    "lived",
    "survived",
    "survivor",
    "negative",
    "neg",
    "absent",
    "benign",
    "normal",
    "healthy",
    "well",
    "remission",
    "placebo",
    "low",
    "nein",
    "none",
    "never",
];
const NEGATIONS: [&str; 5] = ["no", "not", "non", "without", "free"];
const NEGATING_PREFIXES: [&str; 4] = ["non", "not", "no", "un"];

/// The two classes of a binomial response.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Classes {
    /// The label that is coded 1.
    pub event: String,
    /// The number of rows with it.
    pub events: usize,
    /// The labels that are coded 0.
    pub others: Vec<String>,
    /// The number of rows with those.
    pub non_events: usize,
}

/// Codes each row as 1 for the `named` event, or else for the label that people would expect.
pub(super) fn encode(
    column: &str,
    (mut labels, classes): (Vec<String>, Vec<usize>),
    named: Option<&str>,
    notes: &mut Vec<Note>,
) -> Result<(Classes, Vec<f64>)> {
    let natural = match &labels[..] {
        [first, second] => by_meaning(first, second),
        _ => None,
    };
    let chosen = match (named, &labels[..]) {
        (Some(event), _) => find(&labels, event).ok_or_else(|| {
            let problem =
                format!("never holds the event '{event}'; its values are {}", list(&labels));
            Error::column(column, problem)
        })?,
        (None, [_]) => 0,
        (None, [first, second]) => natural.unwrap_or_else(|| by_order(first, second)),
        (None, _) => {
            let problem = format!(
                "has {} values ({}), but a binomial response has two; name one with --event to set \
                 it against the rest, give --na for any that means missing, or give --trials if they \
                 count successes",
                labels.len(),
                list(&labels)
            );
            return Err(Error::column(column, problem));
        }
    };
    let event = labels.remove(chosen);
    match &labels[..] {
        [] => return Err(Error::OneClass { column: column.to_owned(), present: event }),
        [other] if natural.is_some_and(|natural| natural != chosen) => {
            notes.push(Note::UnusualEvent { event: event.clone(), other: other.clone() });
        }
        [other] if named.is_none() && event == "2" && other == "1" => {
            notes.push(Note::EventIsTwo { column: column.to_owned() });
        }
        _ => {}
    }
    let values = Vec::from_iter(classes.iter().map(|&class| f64::from(class == chosen)));
    let events = classes.iter().filter(|&&class| class == chosen).count();
    Ok((Classes { event, events, others: labels, non_events: classes.len() - events }, values))
}

/// Codes each row as 1 if it ended in the event, which all may have, and 0 if it was censored.
pub(super) fn encode_status(
    column: &str,
    (labels, classes): (Vec<String>, Vec<usize>),
    named: Option<&str>,
    notes: &mut Vec<Note>,
) -> Result<(Classes, Vec<f64>)> {
    let means_event = |label: &str| match (named, label.parse::<f64>()) {
        (Some(event), _) => find(&[label.to_owned()], event).is_some(),
        (None, Ok(number)) => number == 1.0,
        (None, Err(_)) => by_meaning("", label) == Some(1),
    };
    let is_about_censoring = |word: &String| ["censor", "censored", "cnsr"].contains(&&word[..]);
    // A wrong guess would fit the time to censoring. Trials code CNSR as 1 for censoring, and many
    // published data sets as 1 for the event.
    let is_ambiguous = |first: &str, second: &str| {
        let are_numbers = [first, second].iter().all(|label| label.parse::<f64>().is_ok());
        let is_flag = words(column).iter().any(is_about_censoring)
            && !words(&format!("{first} {second}")).iter().any(is_about_censoring);
        is_flag || !are_numbers && by_meaning(first, second).is_none()
    };
    match &labels[..] {
        [only] if means_event(only) => {
            let (event, events) = (only.clone(), classes.len());
            Ok((Classes { event, events, others: Vec::new(), non_events: 0 }, vec![1.0; events]))
        }
        [only] => Err(Error::column(column, format!("has no events: every row is '{only}'"))),
        [_, _, _, ..] if named.is_none() => {
            let problem = format!(
                "has {} values ({}), but an event column has two: the event, and censoring; name one \
                 with --event to censor the rest, or give --na for any that means missing",
                labels.len(),
                list(&labels)
            );
            Err(Error::column(column, problem))
        }
        [first, second] if named.is_none() && is_ambiguous(first, second) => {
            let problem = format!(
                "may mark the censored rows or the events; say with --event which of {} is the event",
                list(&labels)
            );
            Err(Error::column(column, problem))
        }
        _ => encode(column, (labels, classes), named, notes),
    }
}

/// The position of a label, in any spelling, or of a number, however it is written.
pub(crate) fn find(labels: &[String], wanted: &str) -> Option<usize> {
    Spellings::new(labels, false).position(wanted).or_else(|| {
        // Longer numbers may differ in digits that a float does not keep.
        let number = wanted.parse::<f64>().ok().filter(|number| number.abs() < 1e15)?;
        labels.iter().position(|label| label.parse() == Ok(number))
    })
}

/// Which of two labels is the event, if their words say so.
pub(crate) fn by_meaning(first: &str, second: &str) -> Option<usize> {
    let score = |label: &str, other: &str| {
        let (own, other) = (words(label), words(other).concat());
        let has = |known: &[&str]| {
            let is_known = |word: &str| known.contains(&word);
            own.iter().any(|word| is_known(word) || word.strip_suffix('s').is_some_and(is_known))
        };
        let negates =
            |prefix: &&str| !other.is_empty() && own.concat() == format!("{prefix}{other}");
        if has(&NEGATIONS) || NEGATING_PREFIXES.iter().any(negates) || label.ends_with('-') {
            -2
        } else if has(&NON_EVENTS) {
            -1
        } else {
            i32::from(has(&EVENTS) || label.ends_with('+'))
        }
    };
    let lead = score(second, first) - score(first, second);
    (lead != 0).then_some(usize::from(lead > 0))
}

/// The larger number, or the later label.
fn by_order(first: &str, second: &str) -> usize {
    usize::from(match (first.parse::<f64>(), second.parse::<f64>()) {
        (Ok(first), Ok(second)) => second > first,
        _ => (second.to_lowercase(), second) > (first.to_lowercase(), first),
    })
}
