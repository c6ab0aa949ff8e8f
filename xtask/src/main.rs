//! `cargo xtask`: the measurements behind the docs.

mod bench;
mod designs;
mod reproduce;

use std::path::{Path, PathBuf};

use clap::Parser;

/// The measurements behind Undilute's docs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Bench(bench::Args),
    Reproduce(reproduce::Args),
}

/// A path from the root of the repository.
fn in_workspace(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(args) => args.run(),
        Task::Reproduce(args) => args.run(),
    }
}
