//! What a reader needs to know of the terms behind the coefficients.

use serde::Serialize;

use crate::frame::Frame;
use crate::terms::Term;

/// What sort of term it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TermKind {
    /// A function of one number, such as its logarithm.
    Number,
    /// Indicators of levels.
    Factor,
    /// The basis of a spline, or an interaction with one. Its coefficients mean little one by one.
    Spline,
    /// Any other product of terms.
    Interaction,
}

/// A factor, or a term of a formula that is more than a plain number.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TermDescription {
    /// Its name, as in `ethnicity` or `ns(age, 3)`.
    pub label: String,
    /// Its sort.
    pub kind: TermKind,
    /// The positions of its coefficients in [`Fit::names`](crate::Fit::names).
    #[serde(skip)]
    pub columns: std::ops::Range<usize>,
    /// What R calls those coefficients.
    #[serde(skip)]
    pub r_names: Vec<String>,
    /// A factor's levels. If there is one more than it has coefficients, the first is the reference.
    pub levels: Vec<FactorLevel>,
}

/// One level of a factor.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FactorLevel {
    /// Its label.
    pub label: String,
    /// The number of observations that have it.
    pub rows: usize,
    /// How many of those are events, for a binary or survival response.
    pub events: Option<usize>,
}

/// The predictors that are not plain numbers.
pub(crate) fn describe_terms(frame: &Frame) -> Vec<TermDescription> {
    let spans = frame.features.spans();
    let described =
        spans.filter(|(term, own)| !term.is_plain_number() && own.end <= frame.predictors);
    let describe = |(term, columns): (&Term, _)| TermDescription {
        label: term.name.clone(),
        kind: match term {
            _ if term.is_one_number() => TermKind::Number,
            _ if term.factor().is_some() => TermKind::Factor,
            _ if term.has_spline() => TermKind::Spline,
            _ => TermKind::Interaction,
        },
        columns,
        r_names: term.r_names(),
        levels: count_levels(frame, term).unwrap_or_default(),
    };
    described.filter(|own| !own.1.is_empty()).map(describe).collect()
}

fn count_levels(frame: &Frame, term: &Term) -> Option<Vec<FactorLevel>> {
    let (factor, variables) = (term.factor()?, &frame.variables);
    let (labels, of_row) =
        factor.levels_in(variables.table, &variables.lookup, &frame.rows).ok()?;
    let mut counts = vec![[0.0; 2]; labels.len()];
    for (row, level) in frame.answered.iter().filter_map(|&row| Some((row, of_row[row]?))) {
        counts[level][0] += frame.survey.frequency(row);
        counts[level][1] += frame.survey.frequency(row) * frame.response.values[row];
    }
    let level = |(label, counts): (&String, [f64; 2])| {
        let [rows, events] = counts.map(|count| count.round() as usize);
        FactorLevel {
            label: label.clone(),
            rows,
            events: frame.response.classes.as_ref().and(Some(events)),
        }
    };
    Some(labels.iter().zip(counts).map(level).collect())
}
