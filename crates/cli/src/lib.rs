//! The parts of the `undilute` command that other tools can reuse.

pub mod csv;
pub mod numbers;
pub mod plot;
