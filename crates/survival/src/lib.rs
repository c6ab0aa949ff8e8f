#![doc = include_str!("../README.md")]

mod concordance;
mod error;
mod kernels;
mod likelihood;
mod regression;
mod risk_sets;
mod spans;

pub use error::{FollowUpError, NoEstimate};
pub use likelihood::{HazardSteps, PartialLikelihood};
pub use regression::{Cox, CoxFit, Proportionality};
pub use risk_sets::{FollowUp, RiskSets, Ties};
