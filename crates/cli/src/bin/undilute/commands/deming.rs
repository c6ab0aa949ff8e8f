//! `undilute deming`.

use std::path::PathBuf;

use anyhow::Result;
use undilute::DemingErrors;
use undilute_io::Needed;

use super::reading::ReadArgs;
use crate::context::{Context, Input, check_outputs, print, print_json, tell_notes, write_whole};
use crate::report;

/// Fit a straight line when both axes have error
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  undilute deming assays.csv --x old --y new --ratio 2 --plot line.svg"
)]
pub struct Args {
    /// Delimited text (also gzipped, or - for standard input), Excel, Parquet, Stata, SAS transport or .npy
    data: PathBuf,
    /// The horizontal axis
    #[arg(long, value_name = "COL")]
    x: String,
    /// The vertical axis
    #[arg(long, value_name = "COL")]
    y: String,
    /// The variance of y's error over that of x's (default: 1)
    #[arg(long, value_name = "R", conflicts_with_all = ["x_sd", "y_sd"], allow_negative_numbers = true)]
    ratio: Option<f64>,
    /// A column with the standard deviation of each x
    #[arg(long, value_name = "COL", requires = "y_sd")]
    x_sd: Option<String>,
    /// A column with the standard deviation of each y
    #[arg(long, value_name = "COL", requires = "x_sd")]
    y_sd: Option<String>,
    /// With --x-sd and --y-sd, assume that the true points lie on the line
    #[arg(long, requires = "x_sd", conflicts_with = "ratio")]
    no_scatter: bool,
    /// Draw the points and the line
    #[arg(long, value_name = "FILE.svg", value_parser = super::svg_path)]
    plot: Option<PathBuf>,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let Self { data, x, y, ratio, x_sd, y_sd, no_scatter, plot, read } = self;
        check_outputs(&[Some(&data)], &[plot.as_deref()])?;
        let needed =
            Needed::Only([&x, &y].into_iter().chain(&x_sd).chain(&y_sd).cloned().collect());
        let errors = match x_sd.zip(y_sd) {
            Some((x, y)) if no_scatter => DemingErrors::DeviationsWithoutScatter { x, y },
            Some((x, y)) => DemingErrors::Deviations { x, y },
            None => ratio.map_or_else(DemingErrors::default, DemingErrors::Ratio),
        };
        let input = Input::read(&data, &read.options(needed, Vec::new()))?;
        let (line, seconds) = input.compute(|table, _| undilute::deming(table, &x, &y, &errors));
        let line = line?;
        tell_notes(&line.notes);
        if let Some(path) = &plot {
            write_whole(path, &undilute_cli::plot::deming(&line, &x, &y)?)?;
        }
        match context.json {
            true => print_json(&report::json::deming(&line, seconds)),
            false => print(&report::deming(&line, &x, &y, &errors)),
        }
    }
}
