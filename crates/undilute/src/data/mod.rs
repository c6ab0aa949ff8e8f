//! From a named table to the numbers that a solver sees.

mod table;

pub use table::{Column, Labels, Table};
