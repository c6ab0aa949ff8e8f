#![doc = include_str!("../README.md")]

mod column;
mod correlation;
mod dcor;
mod error;
mod impute;
mod order;
mod ranking;
mod scan;
mod screen;
mod statistic;

pub use column::{Column, Sample};
pub use correlation::{Pearson, Spearman};
pub use dcor::DistanceCorrelation;
pub use error::{Error, Result, Source};
pub use impute::Imputation;
pub use ranking::{Ranking, default_keep};
pub use scan::Progress;
pub use screen::{Explanation, Screen, Screening};
pub use statistic::{Scorer, SparseScorer, Statistic};
