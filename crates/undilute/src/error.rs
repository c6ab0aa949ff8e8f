//! Everything that can go wrong, with the value that caused it.

use std::fmt::Display;

/// The result of any fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no answer. Rows are numbered from 1.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum Error {
    #[error("{option} must be {rule}, not {value}")]
    Option { option: &'static str, rule: &'static str, value: String },
    #[error("{first} cannot be combined with {second}")]
    Conflict { first: String, second: String },
    #[error("{method} cannot be combined with {feature}; {instead}")]
    Unsupported { method: &'static str, feature: String, instead: &'static str },
    #[error("{option} needs {needs}")]
    Needs { option: String, needs: &'static str },

    #[error("there is no column named '{name}'{}", did_you_mean(.suggestion))]
    UnknownColumn { name: String, suggestion: Option<String> },
    #[error("there is no column named '{name}', and {why}")]
    Formula { name: String, why: &'static str },
    #[error(transparent)]
    Notation(#[from] formula::Error),
    #[error(
        "'{term}' cannot be corrected for the error in '{column}', which may enter only as it is, or \
         times exact predictors; name it in --error-free if it is exact, or use --log if its error \
         is on that scale"
    )]
    NonLinear { term: String, column: String },
    #[error("two columns are named '{name}'")]
    DuplicateName { name: String },
    #[error("column '{column}' has {found} rows, but the others have {expected}")]
    Length { column: String, found: usize, expected: usize },
    #[error("column '{column}' {problem}")]
    Column { column: String, problem: String },
    #[error("column '{column}' holds {value} in row {row}, but must be {rule}")]
    Value { column: String, row: usize, value: String, rule: &'static str },
    #[error(
        "column '{column}' holds {value} ({count} times, first in row {row}), apart from its other \
         values; give --na '{column}={value}' if it means missing, or --not-na '{column}={value}' \
         if it is real"
    )]
    MissingCode { column: String, row: usize, value: f64, count: usize },
    #[error("the response '{column}' has only one class, '{present}': the other is absent")]
    OneClass { column: String, present: String },
    #[error(
        "only {kept} of {rows} rows are complete; most blanks are in {}, so fill those, exclude any that are predictors, or give --missing drop to fit these rows",
        list(.blame)
    )]
    MostlyIncomplete { kept: usize, rows: usize, blame: Vec<String> },
    #[error("{task} needs at least {needed} {things}, but there are {found}")]
    TooFew { task: &'static str, things: &'static str, needed: usize, found: usize },

    #[error(
        "the error variance stated for '{column}', {error}, is not below that column's variance, \
         {variance:.6}, so no signal would be left"
    )]
    ErrorExceedsVariance { column: String, error: f64, variance: f64 },
    #[error("no two columns differ only by the suffixes {}", list(.suffixes))]
    NoReplicates { suffixes: Vec<String> },
    #[error(
        "'{column}' is read more than once in only {rows} of the rows, too few to estimate its \
         error; fit one reading, with a --reliability from another study or a list of guesses"
    )]
    TooFewReplicates { column: String, rows: usize },
    #[error(
        "the error covariance must be one row of variances or a square matrix, but is {rows} by {columns}"
    )]
    CovarianceShape { rows: usize, columns: usize },
    #[error(
        "the error covariance of '{first}' and '{second}' is not symmetric: {upper} and {lower}"
    )]
    Asymmetric { first: String, second: String, upper: f64, lower: f64 },
    #[error(
        "the measurement error is too large for {}: it leaves too little signal to estimate the \
         corrected coefficients",
        list(.columns)
    )]
    TooLittleSignal { columns: Vec<String> },
    #[error(
        "column '{column}' is a combination of the others, so it has no coefficient without a penalty"
    )]
    Collinear { column: String },
    #[error(
        "there is no finite fit, because of separation: some outcomes are predicted perfectly by \
         {}; leave that out, merge rare labels, or penalise it without a refit",
        if .columns.is_empty() { "the covariates".into() } else { list(.columns) }
    )]
    Separation { columns: Vec<String> },
    #[error("the fit did not converge; look for extreme values, and try --log on skewed columns")]
    NoConvergence,
    #[error("with the rows grouped by '{column}', {error}")]
    Grouping { column: String, error: optim::MixedError },
    #[error("no point could be fitted: {0}")]
    Stopped(optim::Stop),
    #[error("cross-validation failed in one of its folds: {0}")]
    Fold(Box<Error>),
    #[error(transparent)]
    Input(#[from] optim::InputError),
    #[error(transparent)]
    Screening(screening::Error),
    #[error(
        "the model for imperfect predictors cannot be fitted: {0}; --missing drop uses complete rows"
    )]
    Latent(latent::Error),
    #[error("there is no posterior: {0}")]
    Posterior(posterior::Error),
    #[error("this is not a usable model: {0}")]
    Model(String),
    #[error("the work was cancelled")]
    Cancelled,
}

impl Error {
    /// Whether the options are at fault, whatever the data.
    pub fn is_usage(&self) -> bool {
        matches!(
            self,
            Self::Option { .. }
                | Self::Notation(_)
                | Self::Conflict { .. }
                | Self::Unsupported { .. }
                | Self::Needs { .. }
        )
    }

    pub(crate) fn column(column: &str, problem: impl Into<String>) -> Self {
        Self::Column { column: column.to_owned(), problem: problem.into() }
    }

    /// For the row at `index`, counted from 0.
    pub(crate) fn value(
        column: &str,
        index: usize,
        value: impl Display,
        rule: &'static str,
    ) -> Self {
        Self::Value { column: column.to_owned(), row: index + 1, value: value.to_string(), rule }
    }

    /// The error for a name that is not among `names`, with the nearest one if it is near.
    pub fn unknown_column<'a>(name: &str, names: impl IntoIterator<Item = &'a String>) -> Self {
        let names = Vec::from_iter(names);
        let joins =
            |marks: &[char]| name.split(marks).all(|part| names.iter().any(|known| *known == part));
        let formulas = [
            (&[':', '*'][..], "an interaction must be written in a formula"),
            (&[',', '/', '+'], "only one column can be named here"),
        ];
        if let Some(&(_, why)) = formulas.iter().find(|form| name.contains(form.0) && joins(form.0))
        {
            return Self::Formula { name: name.to_owned(), why };
        }
        let lower = name.to_lowercase();
        let scored = names
            .into_iter()
            .map(|other| (strsim::jaro_winkler(&lower, &other.to_lowercase()), other));
        let nearest = scored.filter(|(score, _)| *score > 0.8).min_by(|a, b| b.0.total_cmp(&a.0));
        Self::UnknownColumn {
            name: name.to_owned(),
            suggestion: nearest.map(|near| near.1.clone()),
        }
    }
}

impl From<optim::Stop> for Error {
    fn from(stop: optim::Stop) -> Self {
        Self::Stopped(stop)
    }
}

impl From<prox::PenaltyError> for Error {
    fn from(error: prox::PenaltyError) -> Self {
        Self::Option { option: error.parameter, rule: error.range, value: error.value.to_string() }
    }
}

/// Refuses an option's value unless it is finite and `holds`.
pub(crate) fn require(
    option: &'static str,
    rule: &'static str,
    value: f64,
    holds: bool,
) -> Result<()> {
    if holds && value.is_finite() {
        return Ok(());
    }
    Err(Error::Option { option, rule, value: value.to_string() })
}

/// Refuses a task for which there is not enough data.
pub(crate) fn at_least(
    task: &'static str,
    needed: usize,
    things: &'static str,
    found: usize,
) -> Result<()> {
    if found >= needed { Ok(()) } else { Err(Error::TooFew { task, things, needed, found }) }
}

fn did_you_mean(suggestion: &Option<String>) -> String {
    suggestion.as_ref().map_or_else(String::new, |name| format!("; did you mean '{name}'?"))
}

/// The first few names in quotes, and a count of the rest.
pub(crate) fn list(names: &[String]) -> String {
    const SHOWN: usize = 8;
    let shown = Vec::from_iter(names.iter().take(SHOWN).map(|name| format!("'{name}'"))).join(", ");
    if names.len() > SHOWN { format!("{shown} and {} more", names.len() - SHOWN) } else { shown }
}
