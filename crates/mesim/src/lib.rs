#![doc = include_str!("../README.md")]

mod covariates;
mod error;
mod longitudinal;
mod matrix;
pub mod metrics;
mod missing;
mod noise;
mod response;
mod sparse;
mod stream;
mod survival;

pub use covariates::Covariates;
pub use error::{Error, Result};
pub use longitudinal::{Longitudinal, Panel};
pub use matrix::Matrix;
pub use missing::Missingness;
pub use noise::{ErrorVariance, Outliers, Replicates};
pub use response::{Family, add_interaction, coefficients, heteroscedastic};
pub use sparse::SparseMatrix;
pub use stream::Stream;
pub use survival::{Cohort, Survival};
