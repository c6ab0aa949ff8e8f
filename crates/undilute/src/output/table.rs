//! The one tidy table of coefficients.
