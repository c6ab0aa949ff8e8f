#![doc = include_str!("../README.md")]

mod algebra;
mod calibrate;
mod covariates;
mod dispersion;
mod error;
mod hazard;
mod joint;
mod model;
mod predictor;
mod quadrature;
mod reading;

pub use calibrate::{Calibrated, Integrated, calibrate};
pub use covariates::{Column, Covariates};
pub use dispersion::{Density, Normaliser};
pub use error::{Error, Result};
pub use joint::{Component, Fit, Regression, fit};
pub use model::Model;
pub use optim::{Coefficients, ErrorCovariance, Product, Rows};
pub use predictor::Predictor;
pub use quadrature::{Integrals, Quadrature, RULES, Rule};
