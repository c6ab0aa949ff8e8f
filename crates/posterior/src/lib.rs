#![doc = include_str!("../README.md")]

mod algebra;
mod attenuation;
mod calibration;
mod candidates;
mod covariates;
mod error;
mod expansion;
mod inclusion;
mod likelihood;
mod prior;
mod quadrature;
mod refit;
mod sampler;
mod screen;
mod select;
mod span;
mod summary;
mod terms;
mod uneven;

pub use calibration::Calibration;
pub use covariates::Covariates;
pub use error::Error;
pub use select::{Joint, Options, Progress, select, select_joint, select_with};
pub use summary::{CredibleSet, Effect, Estimate, MonteCarlo, Selection};
