//! Variable selection when the data are imperfect.

mod data;
mod error;

pub use data::{Column, Labels, Table};
pub use error::{Error, Result};
