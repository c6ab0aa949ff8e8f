//! `undilute screen`.

use std::path::PathBuf;

use anyhow::Result;
use undilute::{Impute, ScreenOptions, Statistic};

use super::reading::ReadArgs;
use super::{Columns, choice};
use crate::context::{Context, Input, check_outputs, tell_notes, write_whole};
use crate::report;

/// Rank columns by their dependence on a response that may be missing, even not at random
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  undilute screen genes.csv --response score --keep 20 --explain"
)]
pub struct Args {
    /// Delimited text (also gzipped, or - for standard input), an Excel workbook, or a .npy array
    data: PathBuf,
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
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<String> {
        let Self { keep, statistic, impute, explain, ref columns, .. } = self;
        check_outputs(&[Some(&self.data)], &[self.plot.as_deref()])?;
        let needed = columns.needed(std::iter::empty(), <[String]>::to_vec);
        let input = Input::read(&self.data, &self.read.options(needed, Vec::new()))?;
        let (screened, seconds) = input.compute(|table, monitor| {
            let options = ScreenOptions {
                predictors: columns.predictors(),
                keep,
                statistic,
                impute,
                explain,
                monitor,
                ..ScreenOptions::default()
            };
            undilute::screen(table, &columns.response, &options)
        });
        let screened = screened?;
        tell_notes(&screened.notes);
        if let Some(path) = &self.plot {
            write_whole(path, &undilute_cli::plot::screening(&screened)?)?;
        }
        Ok(match context.json {
            true => report::json::screening(&screened, seconds).to_string(),
            false => report::screening(&screened, &columns.response, statistic, impute),
        })
    }
}
