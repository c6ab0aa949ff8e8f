//! Finding columns by the names that people type.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::error::{Error, Result};

/// Finds a name exactly, or else in another letter case if only one matches so.
pub(crate) struct Lookup<'a> {
    names: &'a [String],
    searches: AtomicUsize,
    /// The columns in the order of their names.
    sorted: OnceLock<Vec<usize>>,
}

impl<'a> Lookup<'a> {
    pub fn new(names: &'a [String]) -> Self {
        Self { names, searches: AtomicUsize::new(0), sorted: OnceLock::new() }
    }

    pub fn exact(&self, name: &str) -> Option<usize> {
        // Indexing a million names costs more than the few searches that most fits make.
        if self.searches.fetch_add(1, Ordering::Relaxed) < 16 {
            return self.names.iter().rposition(|other| other == name);
        }
        let sorted = self.sorted.get_or_init(|| {
            let mut columns = Vec::from_iter(0..self.names.len());
            columns.sort_unstable_by_key(|&column| &self.names[column]);
            columns
        });
        sorted.binary_search_by_key(&name, |&column| &self.names[column]).ok().map(|at| sorted[at])
    }

    pub fn get(&self, name: &str) -> Option<usize> {
        self.exact(name).or_else(|| {
            let mut alike =
                (0..self.names.len()).filter(|&j| self.names[j].eq_ignore_ascii_case(name));
            alike.next().filter(|_| alike.next().is_none())
        })
    }

    pub fn find(&self, name: &str) -> Result<usize> {
        self.get(name).ok_or_else(|| Error::unknown_column(name, self.names))
    }
}
