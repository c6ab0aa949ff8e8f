//! `cargo xtask`: the measurements behind the docs.

mod bench;
mod reproduce;

use clap::Parser;

/// The measurements behind Undilute's docs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Bench(bench::Args),
    Reproduce(reproduce::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(args) => args.run(),
        Task::Reproduce(args) => args.run(),
    }
}
