//! `cargo xtask reproduce`: the simulation studies, with their reports and figures.

mod report;
mod results;
mod runner;
mod sample;
mod studies;

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;

use report::Report;
use runner::{Replicates, Runner};
use studies::STUDIES;

/// Run the studies, and write for each a report, its figures and every replicate's results
#[derive(clap::Args)]
pub struct Args {
    /// The studies to run (default: all)
    #[arg(value_name = "STUDY", value_parser = study_names())]
    studies: Vec<String>,
    /// Run a fiftieth of the replicates, to check that it works
    #[arg(long)]
    quick: bool,
    /// The number of data sets for each setting, in place of each study's own or --quick's
    #[arg(long, value_name = "N")]
    replicates: Option<NonZeroUsize>,
    /// The seed of all simulated data
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The folder to write to (default: target/studies)
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let out = self.out.unwrap_or_else(|| crate::in_workspace("target/studies"));
        let replicates = match self.replicates {
            Some(count) => Replicates::Given(count.get()),
            None if self.quick => Replicates::Quick,
            None => Replicates::Full,
        };
        let runner = Runner { seed: self.seed, replicates };
        let is_wanted = |name| self.studies.is_empty() || self.studies.iter().any(|it| it == name);
        for study in STUDIES.iter().filter(|study| is_wanted(study.name)) {
            let (start, folder) = (Instant::now(), out.join(study.name));
            // A folder that cannot be made should fail before the work, not after it.
            fs::create_dir_all(&folder)
                .with_context(|| format!("cannot make {}", folder.display()))?;
            let mut report = Report::new(study, runner);
            (study.run)(runner, &mut report)
                .with_context(|| format!("in the {} study", study.name))?;
            report.files().try_for_each(|(name, text)| write(&folder.join(name), text))?;
            let (seconds, failures) = (start.elapsed().as_secs_f64(), report.failures());
            eprintln!("{}: {seconds:.1} s, {failures} failed fits", folder.display());
        }
        write(&out.join(report::PAGE), &index(&out))
    }
}

fn study_names() -> PossibleValuesParser {
    PossibleValuesParser::new(STUDIES.map(|study| study.name))
}

/// The page that links every study in the folder, from this run or an earlier one.
fn index(out: &Path) -> String {
    let present = STUDIES.iter().filter(|study| out.join(study.name).join(report::PAGE).exists());
    let rows = present
        .map(|it| vec![format!("[{0}]({0}/{1})", it.name, report::PAGE), it.question.into()]);
    include_str!("index.md").replace("{studies}", &report::table(["study", "question"], rows))
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}
