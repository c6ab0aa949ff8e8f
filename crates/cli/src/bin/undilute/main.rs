//! The `undilute` command. It translates arguments and results, and holds no statistics.

mod commands;
mod context;
mod report;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use commands::{deming, fit, predict, screen};
use context::Context;

/// Variable selection when the data are imperfect: noisy covariates, missing responses, repeated measures.
#[derive(Parser)]
#[command(name = "undilute", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

#[derive(Subcommand)]
enum Command {
    Fit(Box<fit::Args>),
    Predict(predict::Args),
    Screen(screen::Args),
    Deming(deming::Args),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  undilute completions bash > ~/.local/share/bash-completion/completions/undilute"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn run(Cli { command, context }: Cli) -> anyhow::Result<()> {
    let threads =
        rayon::ThreadPoolBuilder::new().num_threads(context.threads.map_or(0, usize::from));
    threads.use_current_thread().build_global()?;
    match command {
        Command::Fit(args) => args.run(&context),
        Command::Predict(args) => args.run(&context),
        Command::Screen(args) => args.run(&context),
        Command::Deming(args) => args.run(&context),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "undilute", &mut script);
            context::print(&String::from_utf8(script)?)
        }
    }
}

fn main() -> ExitCode {
    let Err(error) = run(Cli::parse()) else { return ExitCode::SUCCESS };
    context::tell("error", &format!("{error:#}"));
    let is_usage = error.downcast_ref().is_some_and(undilute::Error::is_usage);
    ExitCode::from(if is_usage { 2 } else { 1 })
}
