//! The parts of the `undilute` command that other tools can reuse.

pub mod plot;
