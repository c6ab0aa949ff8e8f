#![doc = include_str!("../README.md")]

// Each group of modules uses only the groups above it, which a test enforces.
mod error;
mod quantiles;

mod note;

mod spec;
mod table;

mod terms;

mod frame;

mod design_effect;
mod measure;

mod context;
mod output;

mod likelihood;

mod path;

mod tune;

mod stepwise;

mod method;

mod describe;

mod deming;
mod fit;
mod screen;

mod matrix;
mod performance;

pub use deming::{Deming, DemingErrors, deming};
pub use error::{Error, Result};
pub use fit::{fit, sensitivity};
pub use frame::{Classes, Outcome};
pub use matrix::{Matrix, MatrixFit};
pub use measure::Dilution;
pub use method::adaptive_weights;
pub use note::Note;
pub use optim::Coefficients;
pub use output::table::*;
pub use output::{
    Adaptive, AdaptiveCurve, Correction, CredibleSet, Estimate, FactorLevel, Fit, Inference,
    JointTest, Model, NewRows, PathPoint, Posterior, RandomPart, Summary, SurveyPart, SurvivalPart,
    TermDescription, TermKind, summary,
};
pub use performance::*;
pub use screen::{ScreenOptions, Screened, screen};
pub use spec::{
    BinomialLoss, ByColumn, Family, Impute, Initial, MeasurementError, Missing, Monitor, Options,
    Penalty, Predictors, Progress, Solver, Start, StatedCovariance, Statistic, Steps, Ties, Tune,
};
pub use table::{Coding, Column, ColumnValue, Dropped, Labels, Table};
pub use terms::Transform;
pub use {
    faer, formula, glm_loss, glmm, latent, mesim, optim, posterior, prox, screening, survival,
};
