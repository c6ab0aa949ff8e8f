#![doc = include_str!("../README.md")]

mod error;
mod kernels;
mod likelihood;
mod risk_sets;
mod spans;

pub use error::FollowUpError;
pub use likelihood::{HazardSteps, PartialLikelihood};
pub use risk_sets::{FollowUp, RiskSets, Ties};
