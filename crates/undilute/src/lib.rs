#![doc = include_str!("../README.md")]

mod data;
mod deming;
mod dilution;
mod error;
mod fit;
mod model;
mod noise;
mod normal;
mod refit;
mod screen;
mod spec;
mod tune;

pub use data::{Column, Dropped, Labels, Table};
pub use deming::{Deming, DemingErrors, deming};
pub use dilution::Dilution;
pub use error::{Error, Result};
pub use fit::{
    Adaptive, AdaptiveCurve, Correction, Estimate, Fit, Inference, PathPoint, RandomPart,
    adaptive_weights, fit, sensitivity,
};
pub use model::{Model, NewRows};
pub use optim::Coefficients;
pub use screen::{ScreenOptions, Screened, screen};
pub use spec::{
    BinomialLoss, ByColumn, Family, Impute, Initial, MeasurementError, Monitor, Options, Penalty,
    Predictors, Progress, Solver, Start, StatedCovariance, Statistic, Tune,
};
pub use {glm_loss, mesim, optim, prox, screening};
