//! Times Undilute and its peers on the same problems, and prints the tables of
//! `docs/performance.md`.

mod case;
mod check;
mod cox;
mod data;
mod entrants;
mod groups;
mod install;
mod models;
mod ours;
mod peers;
mod problem;
mod report;
mod simulate;
mod timing;
mod worker;

use std::path::PathBuf;

use anyhow::{Result, ensure};

use case::{Case, Group};
use entrants::Engine;
use peers::Peers;
use problem::Problem;
use report::Report;
use timing::Outcome;

/// The threads of everyone who can use them.
const THREADS: usize = 2;

/// Times Undilute against its peers, which it installs into `.peers/`.
#[derive(clap::Args)]
pub struct Args {
    /// What to run: a group, or a group and words of a row, as in `paths/200x1000/logistic`.
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// List the groups and their rows, and run nothing.
    #[arg(long)]
    list: bool,
    /// Add the group `file`: a lasso path on this table of complete, numeric columns.
    #[arg(long, value_name = "FILE", requires = "response")]
    data: Option<PathBuf>,
    /// That table's response. One with two values is fitted by logistic regression.
    #[arg(long, value_name = "COL", requires = "data")]
    response: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        rayon::ThreadPoolBuilder::new().num_threads(THREADS).build_global()?;
        let groups = self.selected()?;
        if self.list {
            for group in &groups {
                group.cases.iter().for_each(|case| println!("{}/{}", group.name, key(case)));
            }
            return Ok(());
        }
        let mut peers = Peers::new()?;
        let mut failures = 0;
        for group in &groups {
            failures += run_group(group, &mut peers)?;
        }
        println!("A dash marks a peer that cannot solve a row, or cannot be the fastest on it.");
        println!("{THREADS} threads. Peers: {}.", peers.summary());
        ensure!(failures == 0, "{failures} of the runs failed");
        Ok(())
    }

    fn selected(&self) -> Result<Vec<Group>> {
        let mut groups = groups::all();
        groups.extend(models::all());
        if let (Some(path), Some(response)) = (&self.data, &self.response) {
            groups.push(groups::file(path, response)?);
        }
        for filter in &self.filters {
            ensure!(
                groups.iter().any(|g| g.cases.iter().any(|case| selects(filter, g.name, case))),
                "no row matches '{filter}'; --list shows them all"
            );
        }
        if !self.filters.is_empty() {
            for Group { name, cases, .. } in &mut groups {
                cases.retain(|case| self.filters.iter().any(|filter| selects(filter, name, case)));
            }
            groups.retain(|group| !group.cases.is_empty());
        }
        Ok(groups)
    }
}

/// A row's label as it is typed: "200 × 1,000, Gaussian" is `200x1000/gaussian`.
fn key(case: &Case) -> String {
    case.label.to_lowercase().replace(" × ", "x").replace(',', "").replace(' ', "/")
}

fn selects(filter: &str, group: &str, case: &Case) -> bool {
    let (key, mut words) = (key(case), filter.split('/'));
    words.next() == Some(group) && words.all(|word| key.split('/').any(|own| own == word))
}

/// Prints one table, a row at a time, and returns how many of its runs failed.
fn run_group(group: &Group, peers: &mut Peers) -> Result<usize> {
    let entrants = group.entrants();
    let mut report = Report::begin(group, &entrants);
    let mut failures = 0;
    for case in &group.cases {
        let problem = Problem::new(case)?;
        if entrants.iter().any(|entrant| matches!(entrant.engine, Engine::Peer(_))) {
            peers.pose(&problem)?;
        }
        let mut outcomes = Vec::new();
        for entrant in &entrants {
            let outcome = match &entrant.engine {
                _ if !(entrant.applies)(case) => Ok(Outcome::Inapplicable),
                Engine::Undilute(adjust) => ours::time(&problem, *adjust),
                Engine::WithBlanks(share) => ours::time(&problem.with_blanks(*share)?, |_| ()),
                Engine::Peer(peer) => peers.time(peer, &problem, group.limit),
            };
            outcomes.push(outcome.unwrap_or_else(|error| {
                eprintln!("{} failed on {}: {error:#}", entrant.title, case.label);
                failures += 1;
                Outcome::Failed
            }));
        }
        report.row(&case.label, &outcomes);
    }
    report.end();
    Ok(failures)
}
