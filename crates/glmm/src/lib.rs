#![doc = include_str!("../README.md")]

mod covariates;
mod error;
mod fit;
mod integral;
mod marginal;
mod model;
mod objective;
mod search;
mod variances;

pub use covariates::{Covariates, ErrorAmong, Readings, Wanted};
pub use error::{Error, Result};
pub use fit::{Fit, Start};
pub use marginal::Marginal;
use marginal::Noise;
pub use model::{Model, population_mean};
pub use objective::Penalised;
