//! Hands problems to the peers, times them, and reads their answers back.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::sync::mpsc::RecvTimeoutError;

use anyhow::Result;
use undilute::Coefficients;

use super::data::Design;
use super::entrants::Peer;
use super::install::{self, Installed, Package};
use super::problem::{GAMMAS, Problem};
use super::timing::{Outcome, fastest};
use super::worker::Worker;

/// The seconds allowed for work that is not timed, such as compiling.
const SET_UP_LIMIT: f64 = 300.0;

pub struct Peers {
    /// Where arrays are exchanged.
    folder: PathBuf,
    /// The packages asked for so far; `None` if one could not be installed.
    packages: BTreeMap<Package, Option<Installed>>,
    workers: BTreeMap<Package, Worker>,
}

impl Peers {
    pub fn new() -> Result<Self> {
        let folder = install::home().join(format!("job-{}", std::process::id()));
        fs::create_dir_all(&folder)?;
        Ok(Self { folder, packages: BTreeMap::new(), workers: BTreeMap::new() })
    }

    /// Writes out the problem that [`time`](Self::time) is about to be called with.
    pub fn pose(&self, problem: &Problem) -> Result<()> {
        match &problem.data.x {
            Design::Dense(x) => self.write("x", x.as_slice())?,
            Design::Incomplete { values, .. } => self.write("x", values)?,
            Design::Sparse(x) => {
                self.write("x", x.values())?;
                self.write("rows", &Vec::from_iter(x.row_indices().iter().map(|&i| i.into())))?;
                self.write("starts", &Vec::from_iter(x.column_starts().iter().map(|&i| i as f64)))?;
            }
        }
        self.write("y", &problem.data.y)?;
        self.write("subjects", &problem.data.subjects)?;
        self.write("times", &problem.data.times)?;
        self.write("lambdas", &problem.lambdas)?;
        self.write("folds", &problem.folds)?;
        self.write("gammas", &GAMMAS)
    }

    /// The peer's best time over its thread counts, with each run stopped after `limit` seconds.
    pub fn time(&mut self, peer: &Peer, problem: &Problem, limit: f64) -> Result<Outcome> {
        let mut best = None;
        for &threads in peer.threads {
            let Some(mut worker) = self.take_worker(peer.package)? else {
                return Ok(Outcome::NotInstalled);
            };
            worker.ask(&self.preparation(peer, threads, problem), SET_UP_LIMIT)?;
            let seconds = match fastest(|| worker.ask("run", limit)) {
                // Dropping the worker stops it.
                Err(error) if error.downcast_ref() == Some(&RecvTimeoutError::Timeout) => continue,
                seconds => seconds?,
            };
            if best.is_none_or(|best| seconds < best) {
                best = Some(seconds);
                worker.ask("answer", SET_UP_LIMIT)?;
            }
            self.workers.insert(peer.package, worker);
        }
        let Some(seconds) = best else { return Ok(Outcome::OverLimit(limit)) };
        let quality = match self.read("answer")?[..] {
            [] => String::new(),
            [figure] => problem.describe(figure),
            ref triples => problem.judge(&path_from(triples))?,
        };
        Ok(Outcome::Timed { seconds, quality })
    }

    /// The version of each package that was asked for.
    pub fn summary(&self) -> String {
        let entries = self.packages.iter().map(|(package, installed)| {
            let version = installed.as_ref().map_or("not run", |installed| &installed.version);
            format!("{} {version}", package.name())
        });
        if self.packages.is_empty() { "none".into() } else { Vec::from_iter(entries).join(", ") }
    }

    fn take_worker(&mut self, package: Package) -> Result<Option<Worker>> {
        if let Some(worker) = self.workers.remove(&package) {
            return Ok(Some(worker));
        }
        let installed = self.packages.entry(package).or_insert_with(|| {
            let complain = |error: &_| eprintln!("{} will not be run: {error:#}", package.name());
            package.install().inspect_err(complain).ok()
        });
        installed.as_ref().map(Worker::start).transpose()
    }

    fn preparation(&self, peer: &Peer, threads: usize, problem: &Problem) -> String {
        let case = problem.case;
        let fields = [
            format!("solver={}", peer.solver),
            format!("tolerance={}", peer.tolerance),
            format!("threads={threads}"),
            format!("folder={}", self.folder.display()),
            format!("cols={}", problem.data.x.cols()),
            format!("storage={}", if case.is_sparse() { "sparse" } else { "dense" }),
            format!("family={}", case.family),
            format!("penalty={}", case.penalty),
            format!("ties={}", case.ties),
            format!("group_size={}", case.group_size),
            format!("l1_share={}", problem.l1_share()),
            format!("concavity={}", problem.concavity()),
        ];
        format!("prepare\t{}", fields.join("\t"))
    }

    fn write(&self, name: &str, values: &[f64]) -> Result<()> {
        let mut file = BufWriter::new(File::create(self.folder.join(name))?);
        values.iter().try_for_each(|value| file.write_all(&value.to_ne_bytes()))?;
        Ok(file.flush()?)
    }

    fn read(&self, name: &str) -> Result<Vec<f64>> {
        let bytes = fs::read(self.folder.join(name))?;
        Ok(bytes.as_chunks().0.iter().map(|&value| f64::from_ne_bytes(value)).collect())
    }
}

impl Drop for Peers {
    fn drop(&mut self) {
        // A folder that is left behind costs only space.
        let _ = fs::remove_dir_all(&self.folder);
    }
}

fn path_from(triples: &[f64]) -> Vec<Coefficients> {
    let mut path = Vec::new();
    for &[point, column, value] in triples.as_chunks().0 {
        let point = point as usize;
        path.resize_with(path.len().max(point + 1), Coefficients::default);
        if column < 0.0 {
            path[point].intercept = value;
        } else {
            path[point].terms.push((column as usize, value));
        }
    }
    path
}
