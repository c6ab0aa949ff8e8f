//! Formulas and whole terms.
