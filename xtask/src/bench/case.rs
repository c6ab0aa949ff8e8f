//! What a table and its rows are made of.

use undilute::{Family, Penalty, Ties};

use super::data::Dataset;
use super::entrants::{Entrant, UNDILUTE};
use super::problem::Task;
use super::simulate::{Layout, Simulation};
use crate::designs::blanks::Scattered;

/// One table.
pub struct Group {
    /// What a filter calls it.
    pub name: &'static str,
    pub title: &'static str,
    /// What the figure beside each time is; empty if there is none.
    pub quality: &'static str,
    pub ratios: &'static [Ratio],
    /// The seconds after which a peer is stopped.
    pub limit: f64,
    pub cases: Vec<Case>,
}

/// The time of the fastest of some entrants, divided by that of another.
pub struct Ratio {
    pub title: &'static str,
    pub over: &'static [Entrant],
    pub under: Entrant,
}

/// One row.
pub struct Case {
    pub label: String,
    pub source: Source,
    pub family: Family,
    pub penalty: Penalty,
    pub task: Task,
    /// Cox regression's treatment of tied times.
    pub ties: Ties,
    /// How many neighbouring columns enter or leave together.
    pub group_size: usize,
}

pub enum Source {
    Simulated(Simulation),
    /// This many rows of eight predictors, whose blanks depend on the response.
    Incomplete(Scattered, usize),
    Given(Dataset),
}

impl Group {
    /// Everyone in a ratio, once each; without a ratio, Undilute alone.
    pub fn entrants(&self) -> Vec<Entrant> {
        if self.ratios.is_empty() {
            return vec![UNDILUTE];
        }
        let mut entrants: Vec<Entrant> = Vec::new();
        for entrant in self.ratios.iter().flat_map(|r| [&r.under].into_iter().chain(r.over)) {
            if entrants.iter().all(|listed| listed.title != entrant.title) {
                entrants.push(*entrant);
            }
        }
        entrants
    }
}

impl Case {
    /// The lasso on single columns. Ties are Breslow's, the only ones that every peer has.
    pub fn new(label: String, source: Source, family: Family, task: Task) -> Self {
        Self {
            label,
            source,
            family,
            task,
            penalty: Penalty::Lasso,
            ties: Ties::Breslow,
            group_size: 1,
        }
    }

    pub fn is_sparse(&self) -> bool {
        matches!(self.source, Source::Simulated(Simulation { layout: Layout::Sparse { .. }, .. }))
    }
}

/// A matrix's size, as in "200 × 1,000".
pub fn shape(rows: usize, cols: usize) -> String {
    format!("{} × {}", with_commas(rows), with_commas(cols))
}

fn with_commas(count: usize) -> String {
    match count / 1000 {
        0 => count.to_string(),
        thousands => format!("{},{:03}", with_commas(thousands), count % 1000),
    }
}
