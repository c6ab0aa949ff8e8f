//! Why a formula is refused.

use crate::{MAX_DEGREE, MAX_LENGTH, MAX_TERMS};

/// A result whose error is a refused formula.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a formula is refused. A position counts characters from 1.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not in R's syntax.
    #[error("the formula has {found} at character {position}, where it needs {expected}")]
    Syntax {
        /// Where reading stopped.
        position: usize,
        /// What is there.
        found: String,
        /// What could have been there.
        expected: String,
    },
    /// R might read this part, but it has no meaning here.
    #[error("the formula cannot have '{text}' (character {position}): {reason}")]
    Unsupported {
        /// Where the part starts.
        position: usize,
        /// The part, cut short if it is long.
        text: String,
        /// What is taken instead.
        reason: String,
    },
    /// The text is longer than [`MAX_LENGTH`].
    #[error(
        "the formula is {0} bytes long, and the limit is {MAX_LENGTH}; '.' stands for all other columns"
    )]
    TooLong(usize),
    /// Expansion would form more than [`MAX_TERMS`] terms.
    #[error("the formula expands to more than {MAX_TERMS} terms, counting repeats")]
    TooManyTerms,
    /// A term has more than [`MAX_DEGREE`] variables.
    #[error("the formula has an interaction of more than {MAX_DEGREE} variables")]
    DegreeTooHigh,
    /// This column is the outcome, and also in a term.
    #[error("the formula has '{0}' on both sides of the ~")]
    ResponseAsPredictor(String),
}

/// The start of a text, short enough to quote in a message.
pub(crate) fn excerpt(text: &str) -> String {
    const SHOWN: usize = 60;
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// The position of the character that starts at this byte.
pub(crate) fn position(source: &str, offset: usize) -> usize {
    source[..offset].chars().count() + 1
}
