//! A Python or R process that runs one package's solvers, so that it starts only once.
//!
//! Each request is a line of tab-separated words, and is answered by the line `done SECONDS`:
//!
//! - `prepare KEY=VALUE…` loads the arrays in a folder, and readies a solver;
//! - `run` calls the solver once;
//! - `answer` writes the last result to the file `answer` in that folder.
//!
//! Arrays are raw `f64`. A path is (point, column, value) triples, with the intercept in column -1.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use super::THREADS;
use super::install::{self, Installed};

const THREAD_VARIABLES: [&str; 5] = [
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
];

pub struct Worker {
    process: Child,
    requests: ChildStdin,
    replies: Receiver<f64>,
}

impl Worker {
    pub fn start(installed: &Installed) -> Result<Self> {
        let mut command = Command::new(&installed.interpreter);
        command
            .arg(installed.script)
            .current_dir(install::scripts())
            .envs(THREAD_VARIABLES.map(|name| (name, THREADS.to_string())))
            .env("PYTHONPATH", install::binding_folder())
            .env("R_LIBS", install::r_library())
            // The tables show how far from converged each answer is.
            .env("PYTHONWARNINGS", "ignore")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut process = command.spawn()?;
        let (requests, output) =
            process.stdin.take().zip(process.stdout.take()).context("the worker has no pipes")?;
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || {
            let lines = BufReader::new(output).lines().map_while(Result::ok);
            let mut times = lines.filter_map(|line| line.strip_prefix("done ")?.parse().ok());
            times.try_for_each(|seconds| sender.send(seconds))
        });
        Ok(Self { process, requests, replies })
    }

    /// The seconds that a request took, by the worker's own clock. The cause of an error is an
    /// [`mpsc::RecvTimeoutError`] if no reply came within `limit` seconds.
    pub fn ask(&mut self, request: &str, limit: f64) -> Result<f64> {
        writeln!(self.requests, "{request}")?;
        self.replies
            .recv_timeout(Duration::from_secs_f64(limit))
            .context("the worker did not reply")
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // The whole group goes, or R's forks would run on and slow down the next entrant.
        // An error here means that the process has already ended.
        let group = format!("kill -s KILL -- -{}", self.process.id());
        let _ = Command::new("sh").args(["-c", &group]).output();
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
