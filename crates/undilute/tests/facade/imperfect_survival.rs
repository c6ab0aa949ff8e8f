//! Cox regression with error and blanks.
