//! Undilute's files: reading tables, and writing results.
//!
#![cfg_attr(feature = "text", doc = include_str!("../README.md"))]

#[cfg(feature = "read")]
#[cfg_attr(
    not(all(
        feature = "xlsx",
        feature = "npy",
        feature = "stata",
        feature = "sas",
        feature = "parquet"
    )),
    allow(unused, reason = "parts serve formats that are off")
)]
mod read;
mod write;

#[cfg(feature = "read")]
pub use read::{
    ColumnValue, Decimal, Loaded, Needed, Place, Quote, ReadError, ReadOptions, Separator,
    read_from, read_table,
};
pub use write::{check_writable, write_file};
