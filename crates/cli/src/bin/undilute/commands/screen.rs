//! `undilute screen`.

use std::path::PathBuf;

use anyhow::Result;
use undilute::{Impute, ScreenOptions, Statistic};

use super::design::FollowUpArgs;
use super::reading::ReadArgs;
use super::{Columns, choice};
use crate::context::{Context, Input, check_outputs, print, print_json, tell_notes, write_whole};
use crate::report;

/// Rank columns by their dependence on a response that may be missing, even not at random
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  undilute screen genes.csv --response score --keep 20 --explain"
)]
pub struct Args {
    /// Delimited text (also gzipped, or - for standard input), Excel, Parquet, Stata, SAS transport or .npy
    data: PathBuf,
    /// The column to explain
    #[arg(long, value_name = "COL")]
    response: String,
    /// How many columns to keep (default: n / ln n)
    #[arg(long, value_name = "D")]
    keep: Option<usize>,
    /// What to rank by
    #[arg(long, value_parser = choice::<Statistic>(), default_value_t)]
    statistic: Statistic,
    /// What stands in for a missing response
    #[arg(long, value_parser = choice::<Impute>(), default_value_t)]
    impute: Impute,
    /// Show which kept columns also rank high for the missingness, and on the complete rows
    #[arg(long)]
    explain: bool,
    /// Draw the scores against their ranks
    #[arg(long, value_name = "FILE.svg", value_parser = super::svg_path)]
    plot: Option<PathBuf>,
    /// The value of the response that is the event, against all others
    #[arg(long, value_name = "LABEL", allow_negative_numbers = true)]
    event: Option<String>,
    #[command(flatten)]
    follow_up: FollowUpArgs,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let Self { keep, statistic, impute, explain, ref response, ref columns, .. } = self;
        check_outputs(&[Some(&self.data)], &[self.plot.as_deref()])?;
        let FollowUpArgs { time, entry, strata } = &self.follow_up;
        let roles = [response].into_iter().chain(time).chain(entry).chain(strata).cloned();
        let needed = columns.needed(roles.collect(), <[String]>::to_vec);
        let input = Input::read(&self.data, &self.read.options(needed, strata.clone()))?;
        let (screened, seconds) = input.compute(|table, monitor| {
            let options = ScreenOptions {
                predictors: columns.predictors(),
                keep,
                statistic,
                impute,
                explain,
                time: time.clone(),
                entry: entry.clone(),
                strata: strata.clone(),
                event: self.event.clone(),
                monitor,
            };
            undilute::screen(table, response, &options)
        });
        let screened = screened?;
        tell_notes(&screened.notes);
        if let Some(path) = &self.plot {
            write_whole(path, &undilute_cli::plot::screening(&screened)?)?;
        }
        match context.json {
            true => print_json(&report::json::screening(&screened, seconds)),
            false => print(&report::screening(&screened, response, statistic, impute)),
        }
    }
}
