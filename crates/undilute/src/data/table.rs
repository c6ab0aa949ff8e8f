//! Named columns of numbers or text.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use crate::{Error, Result};

/// A text column, stored as its distinct labels and each row's position among them.
#[derive(Debug, Clone, PartialEq)]
pub struct Labels {
    levels: Vec<String>,
    codes: Vec<Option<u32>>,
}

impl Labels {
    /// Encodes one label for each row; `None` is a missing value.
    pub fn new<'s>(labels: impl Iterator<Item = Option<&'s str>> + Clone) -> Self {
        let levels = Vec::from_iter(labels.clone().flatten().collect::<BTreeSet<_>>());
        let code = |label| levels.partition_point(|&level| level < label) as u32;
        let codes = labels.map(|label| label.map(code)).collect();
        Self { levels: levels.into_iter().map(str::to_owned).collect(), codes }
    }

    /// The distinct labels, sorted.
    pub fn levels(&self) -> &[String] {
        &self.levels
    }

    /// Each row's position in [`levels`](Self::levels).
    pub fn codes(&self) -> &[Option<u32>] {
        &self.codes
    }

    /// The label of one row.
    pub fn get(&self, row: usize) -> Option<&str> {
        self.codes[row].map(|code| self.levels[code as usize].as_str())
    }
}

/// One variable. Numbers may be borrowed, so a caller's matrix is never copied.
#[derive(Debug, Clone, PartialEq)]
pub enum Column<'a> {
    /// Numbers, with NaN for a missing value.
    Numeric(Cow<'a, [f64]>),
    /// Labels.
    Text(Labels),
}

impl Column<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Numeric(values) => values.len(),
            Self::Text(labels) => labels.codes.len(),
        }
    }
}

/// Named columns of equal length.
#[derive(Debug, Clone, PartialEq)]
pub struct Table<'a> {
    names: Vec<String>,
    columns: Vec<Column<'a>>,
}

impl<'a> Table<'a> {
    /// A table of the given columns, whose names must differ and whose lengths must agree.
    pub fn new(columns: impl IntoIterator<Item = (impl Into<String>, Column<'a>)>) -> Result<Self> {
        let (names, columns): (Vec<String>, Vec<Column>) =
            columns.into_iter().map(|(name, column)| (name.into(), column)).unzip();
        let mut seen = HashSet::with_capacity(names.len());
        for (name, column) in names.iter().zip(&columns) {
            if !seen.insert(name) {
                return Err(Error::DuplicateName { name: name.clone() });
            }
            let (found, expected) = (column.rows(), columns[0].rows());
            if found != expected {
                return Err(Error::Length { column: name.clone(), found, expected });
            }
        }
        Ok(Self { names, columns })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, Column::rows)
    }

    /// The columns' names, in order.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The columns, in order.
    pub fn columns(&self) -> &[Column<'a>] {
        &self.columns
    }
}
