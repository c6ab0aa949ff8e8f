#![doc = include_str!("../README.md")]

mod error;
mod expand;
mod model;
mod response;
mod spline;
mod syntax;
mod terms;
mod variable;

pub use error::{Error, Result};
pub use expand::{MAX_DEGREE, MAX_TERMS};
pub use model::{Formula, Random};
pub use response::{Event, Literal, Response};
pub use spline::{MAX_SPLINE_COLUMNS, NaturalSpline, SplineError, SplineOptions};
pub use syntax::{MAX_DEPTH, MAX_LENGTH};
pub use terms::{Coding, Terms};
pub use variable::{Function, Variable};
