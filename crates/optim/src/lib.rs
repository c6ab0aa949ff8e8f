#![doc = include_str!("../README.md")]

mod basis;
mod cholesky;
mod covariance;
mod design;
mod equations;
mod error;
mod glm_path;
mod groups;
mod kernels;
mod lars;
mod memory;
mod mixed;
mod objective;
mod path;
mod sample;
mod separation;
mod terms;

pub use covariance::{CrossTerms, ErrorCovariance, RowScale};
pub use design::{Column, Design, Moments};
pub use equations::{Equations, NoRoot, Root};
pub use error::InputError;
pub use glm_path::{GlmPath, PathError};
pub use lars::{Knots, Lars};
pub use mixed::*;
pub use objective::{CrossProducts, Glm, Gram, Joint, Objective, Shape};
pub use path::{Level, Path, PenaltyWeights, Point, RowSpace, Stop};
pub use sample::{Coefficients, Rows, Sample};
pub use separation::ConeProjection;
pub use terms::{ColumnGroup, Product};
