//! Everything that can go wrong, with the value that caused it.

/// The result of any fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no answer. Rows are numbered from 1.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum Error {
    #[error("there is no column named '{name}'{}", did_you_mean(.suggestion))]
    UnknownColumn { name: String, suggestion: Option<String> },
    #[error("two columns are named '{name}'")]
    DuplicateName { name: String },
    #[error("column '{column}' has {found} rows, but the others have {expected}")]
    Length { column: String, found: usize, expected: usize },
}

fn did_you_mean(suggestion: &Option<String>) -> String {
    suggestion.as_ref().map_or_else(String::new, |name| format!("; did you mean '{name}'?"))
}
