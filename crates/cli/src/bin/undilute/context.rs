//! What every subcommand shares: reading a file, showing progress, timing, and writing files whole.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;
use serde_json::{Value, json};
use undilute::{Coding, Monitor, Note, Table};
use undilute_io::{ReadError, ReadOptions, check_writable, read_table, write_file};

use crate::report::printable;

/// The options that apply everywhere.
#[derive(clap::Args)]
#[command(next_help_heading = "General")]
pub struct Context {
    /// Print one JSON object instead of a report
    #[arg(long, global = true)]
    pub json: bool,
    /// The number of threads (default: one for each core); results do not depend on it
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// The seed of the folds and of the posterior's draws (default: 1)
    #[arg(long, global = true, value_name = "N")]
    pub seed: Option<u64>,
}

pub fn print(text: &str) -> Result<()> {
    print_with(|out| out.write_all(text.trim_end().as_bytes()))
}

/// Streams the JSON, which for a wide path is larger than the data.
pub fn print_json(result: &impl Serialize) -> Result<()> {
    print_with(|out| Ok(serde_json::to_writer(out, result)?))
}

fn print_with(write: impl FnOnce(&mut BufWriter<io::StdoutLock>) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| writeln!(out)).and_then(|()| out.flush()) {
        // A reader such as `head` has all that it wants.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

/// Writes a note or an error to standard error, if anyone is listening.
pub fn tell(kind: &str, message: &str) {
    let _ = writeln!(io::stderr(), "{kind}: {}", printable(message));
}

pub fn tell_notes(notes: &[Note]) {
    notes.iter().for_each(|note| tell("note", &note.to_string()));
}

/// A table, and how long it took to read.
pub struct Input {
    pub table: Table<'static>,
    read: Duration,
}

impl Input {
    pub fn read(path: &Path, options: &ReadOptions) -> Result<Self> {
        let started = Instant::now();
        let loaded = read_table(path, options).map_err(|error| match error {
            ReadError::UnknownColumn { option, name, columns } => {
                anyhow::Error::new(undilute::Error::unknown_column(&name, &columns)).context(option)
            }
            ReadError::Open { .. } => anyhow::anyhow!("{error}"),
            _ if path == Path::new("-") => anyhow::anyhow!("standard input: {error}"),
            _ => anyhow::anyhow!("{}: {error}", path.display()),
        })?;
        loaded.notes.iter().for_each(|note| tell("note", note));
        let (not_na, text) = (options.not_na.clone(), options.text.clone());
        let table = loaded.table.coded(Coding { not_na, text, ..Coding::default() })?;
        Ok(Self { table, read: started.elapsed() })
    }

    /// Runs `work` behind a progress bar, and returns its result with the `seconds` of the JSON.
    pub fn compute<T>(&self, work: impl FnOnce(&Table, Monitor) -> T) -> (T, Value) {
        let (bar, started) = (ProgressBar::hidden(), Instant::now());
        let monitor =
            if io::stderr().is_terminal() { progress_bar(bar.clone()) } else { Monitor::default() };
        let result = work(&self.table, monitor);
        let seconds =
            json!({ "read": self.read.as_secs_f64(), "compute": started.elapsed().as_secs_f64() });
        bar.finish_and_clear();
        (result, seconds)
    }
}

/// Shows the bar only once the work has proved long.
fn progress_bar(bar: ProgressBar) -> Monitor {
    let (started, style) =
        (Instant::now(), ProgressStyle::with_template("{bar:40} {percent:>3}%  {elapsed}"));
    bar.set_style(style.expect("the template is valid"));
    Monitor::new(move |progress| {
        if started.elapsed() > Duration::from_millis(500) {
            if bar.is_hidden() {
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            bar.set_length(progress.total as u64);
            bar.set_position(progress.done as u64);
        }
        ControlFlow::Continue(())
    })
}

pub fn write_whole(path: &Path, contents: &str) -> Result<()> {
    write_file(path, contents).with_context(|| cannot_write(path))
}

/// Refuses, before any work is done, an output that cannot be written or that would replace
/// another file of this run.
pub fn check_outputs(inputs: &[Option<&Path>], outputs: &[Option<&Path>]) -> Result<()> {
    let mut taken = Vec::from_iter(inputs.iter().flatten().flat_map(|path| path.canonicalize()));
    for output in outputs.iter().flatten() {
        let target = check_writable(output).with_context(|| cannot_write(output))?;
        anyhow::ensure!(
            !taken.contains(&target),
            "writing {} would replace a file that this run uses",
            output.display()
        );
        taken.push(target);
    }
    Ok(())
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
