//! Mixed models for any family, with error and blanks.
