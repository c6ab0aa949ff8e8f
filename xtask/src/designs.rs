//! The simulated designs that the crates' own examples and tests use.

#![expect(dead_code, reason = "the crates use more of them")]

#[path = "../../crates/latent/examples/accuracy/designs.rs"]
pub mod blanks;
#[path = "../../crates/posterior/examples/study/designs.rs"]
pub mod selection;
