#![doc = include_str!("../README.md")]

// Each group of modules uses only the groups above it, which a test enforces.
mod error;
mod quantiles;

mod note;

mod spec;
mod table;

mod terms;

mod frame;

mod measure;

mod context;
mod output;

mod likelihood;

mod path;

mod tune;

mod stepwise;

mod method;

mod deming;
mod fit;
mod screen;

mod matrix;

pub use deming::{Deming, DemingErrors, deming};
pub use error::{Error, Result};
pub use fit::{fit, sensitivity};
pub use frame::Classes;
pub use matrix::{Matrix, MatrixFit};
pub use measure::Dilution;
pub use method::adaptive_weights;
pub use note::Note;
pub use optim::Coefficients;
pub use output::{
    Adaptive, AdaptiveCurve, Correction, CredibleSet, Estimate, Fit, Inference, Model, NewRows,
    PathPoint, Posterior, RandomPart, Summary, summary,
};
pub use screen::{ScreenOptions, Screened, screen};
pub use spec::{
    BinomialLoss, ByColumn, Family, Impute, Initial, MeasurementError, Missing, Monitor, Options,
    Penalty, Predictors, Progress, Solver, Start, StatedCovariance, Statistic, Tune,
};
pub use table::{Coding, Column, ColumnValue, Dropped, Labels, Table};
pub use terms::Transform;
pub use {faer, glm_loss, latent, mesim, optim, posterior, prox, screening};
