//! The left side of a formula.

use crate::error::Result;
use crate::syntax::{Kind, Node};
use crate::variable::Variable;

/// What a formula models.
#[derive(Clone, Debug, PartialEq)]
pub enum Response {
    /// `y`, `log(y)` or `log1p(y)`.
    Variable(Variable),
    /// `Surv(time, event)` or `Surv(entry, time, event)`.
    Survival {
        /// When each row came under observation.
        entry: Option<String>,
        /// When it failed or was censored.
        time: String,
        /// Which of the two it was.
        event: Event,
    },
    /// `cbind(successes, failures)`.
    Counts {
        /// The column of successes.
        successes: String,
        /// The column of failures.
        failures: String,
    },
    /// `cbind(successes, trials - successes)`.
    Trials {
        /// The column of successes.
        successes: String,
        /// The column of trials.
        trials: String,
    },
}

/// What marks a row as having failed.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// The column that says so.
    pub column: String,
    /// The value that means failure, as in `status == 2`. Every other value is then censoring.
    pub equals: Option<Literal>,
}

/// A value that is written in a formula.
#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    /// A number.
    Number(f64),
    /// A quoted label, or `TRUE` or `FALSE`.
    Text(String),
}

impl Response {
    /// The columns that it reads.
    pub fn columns(&self) -> Vec<&str> {
        match self {
            Self::Variable(variable) => vec![&variable.column],
            Self::Survival { entry, time, event } => {
                entry.iter().chain([time, &event.column]).map(String::as_str).collect()
            }
            Self::Counts { successes, failures: other }
            | Self::Trials { successes, trials: other } => {
                vec![successes, other]
            }
        }
    }

    /// The columns that cannot also be predictors. Those of entry and of trials can, being known beforehand.
    pub(crate) fn outcomes(&self) -> Vec<&str> {
        match self {
            Self::Survival { time, event, .. } => vec![time, &event.column],
            Self::Trials { successes, .. } => vec![successes],
            Self::Variable(_) | Self::Counts { .. } => self.columns(),
        }
    }

    pub(crate) fn read(node: &Node) -> Result<Self> {
        let (response, usage) = match node.function() {
            Some("Surv") => (
                survival(node),
                "write Surv(time, event) or Surv(entry, time, event), where the event is a column or column == value",
            ),
            Some("cbind") => (
                counts(node),
                "write cbind(successes, failures) or cbind(successes, trials - successes)",
            ),
            _ => (
                Variable::read_plain_or_log(node).map(Self::Variable),
                "a response is a column, its log or log1p, Surv(...) or cbind(...)",
            ),
        };
        response.ok_or_else(|| node.refuse(usage))
    }
}

fn survival(call: &Node) -> Option<Response> {
    let (entry, time, event) = match call.arguments(["time", "time2", "event"])? {
        [Some(entry), Some(time), Some(event)] => (Some(entry.column()?), time, event),
        [Some(time), Some(event), None] | [Some(time), None, Some(event)] => (None, time, event),
        _ => return None,
    };
    let event = match event.sides("==") {
        Some((column, value)) => Event { column: column.column()?, equals: Some(literal(value)?) },
        None => Event { column: event.column()?, equals: None },
    };
    Some(Response::Survival { entry, time: time.column()?, event })
}

fn literal(node: &Node) -> Option<Literal> {
    match &node.kind {
        Kind::Text(text) => Some(Literal::Text(text.clone())),
        Kind::Name(name) if name == "TRUE" || name == "FALSE" => Some(Literal::Text(name.clone())),
        _ => node.number().map(Literal::Number),
    }
}

fn counts(call: &Node) -> Option<Response> {
    let [first, second] = call.unnamed_arguments()?[..] else { return None };
    let successes = first.column()?;
    match second.sides("-") {
        Some((trials, taken)) if taken.column()? == successes => {
            Some(Response::Trials { successes, trials: trials.column()? })
        }
        _ => Some(Response::Counts { successes, failures: second.column()? }),
    }
}
