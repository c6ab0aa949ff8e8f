//! Columns as a file has them, before it is decided what they hold.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::cell::Notation;
use super::declared::Declared;
use super::{Place, ReadError};

const MAX_CELLS: u64 = 4_000_000_000;
const MAX_COLUMNS: u64 = 10_000_000;

pub fn check_limit(count: u64, limit: u64, what: &'static str) -> Result<(), ReadError> {
    if count > limit { Err(ReadError::TooLarge { what, limit }) } else { Ok(()) }
}

pub fn check_size(rows: u64, columns: u64) -> Result<(), ReadError> {
    check_limit(rows.saturating_mul(columns), MAX_CELLS, "cells")?;
    check_limit(columns, MAX_COLUMNS, "columns")
}

pub struct RawTable {
    pub columns: Vec<RawColumn>,
    pub lines: Lines,
    pub notation: Notation,
    pub doubts: Doubts,
    pub notes: Vec<String>,
}

impl RawTable {
    /// A table whose values were never text, so that nothing about them is in doubt.
    pub fn binary(columns: Vec<RawColumn>, notes: Vec<String>) -> Self {
        Self {
            columns,
            lines: Lines::None,
            notation: Notation::POINT,
            doubts: Doubts::default(),
            notes,
        }
    }
}

/// What the first records leave open. It matters only in a column that is needed as numbers.
#[derive(Default)]
pub struct Doubts {
    /// The columns whose commas may separate choices, each with a line and its cell.
    pub lists: BTreeMap<usize, (usize, String)>,
    /// Where the data start if the rows of words above this line are headings.
    pub data_line: Option<usize>,
}

/// Where in the file each value came from.
pub enum Lines {
    OfRows(Vec<usize>),
    OfColumns(Vec<usize>),
    None,
}

impl Lines {
    pub fn place(&self, row: usize, column: usize) -> Place {
        match self {
            Self::OfRows(lines) => Place::Line(lines[row]),
            Self::OfColumns(lines) => Place::Line(lines[column]),
            Self::None => Place::Row(row + 1),
        }
    }
}

pub struct RawColumn {
    pub name: String,
    /// One for each row; NaN where the cell is missing or is kept in `words`.
    pub numbers: Vec<f64>,
    /// Boxed so that a million columns of numbers pay little for it.
    pub words: Option<Box<Words>>,
    /// What the file says of its labels, if it says anything.
    pub declared: Option<Declared>,
}

impl RawColumn {
    pub fn new(name: String) -> Self {
        Self { name, numbers: Vec::new(), words: None, declared: None }
    }

    /// Makes room for `rows` in all, or fails where a plain allocation would abort.
    pub fn reserve(&mut self, rows: usize) -> Result<(), ReadError> {
        let more = rows.saturating_sub(self.numbers.len());
        self.numbers.try_reserve_exact(more).map_err(|_| ReadError::OutOfMemory)
    }

    /// Keeps a cell's text. Rows must come in order.
    pub fn push_word(&mut self, row: usize, word: &str) {
        let Words { ids, rows } = &mut **self.words.get_or_insert_default();
        let id = ids.get(word).copied().unwrap_or_else(|| {
            let id = ids.len() as u32;
            ids.insert(word.to_owned(), id);
            id
        });
        rows.resize(row, None);
        rows.push(Some(id));
    }

    /// Adds a row to a column of strings. An empty string is how Stata and SAS write a missing one.
    pub fn push_string(&mut self, string: &str) {
        self.set_string(self.numbers.len(), string);
        self.numbers.push(f64::NAN);
    }

    /// Fills in a row of a column of strings. Rows must come in order.
    pub fn set_string(&mut self, row: usize, string: &str) {
        self.declared.get_or_insert(Declared::Strings);
        if !string.trim().is_empty() {
            self.push_word(row, string.trim());
        }
    }

    pub fn has_numbers(&self) -> bool {
        self.numbers.iter().any(|number| !number.is_nan())
    }
}

/// The cells of a column that are kept as text, each spelling stored once.
#[derive(Default)]
pub struct Words {
    ids: HashMap<String, u32>,
    /// The id of each row's word, up to the last row that has one.
    rows: Vec<Option<u32>>,
}

impl Words {
    pub fn remove(&mut self, unwanted: impl Fn(&str) -> bool) {
        self.ids.retain(|word, _| !unwanted(word));
    }

    pub fn contains(&self, word: &str) -> bool {
        self.ids.contains_key(word)
    }

    /// The distinct words, in no particular order.
    pub fn distinct(&self) -> impl ExactSizeIterator<Item = &str> {
        self.ids.keys().map(String::as_str)
    }

    /// The word in each of a column's rows.
    pub fn by_row(&self, rows: usize) -> impl Iterator<Item = Option<&str>> + Clone {
        let mut spellings = vec![None; self.ids.values().max().map_or(0, |&id| id as usize + 1)];
        for (word, &id) in &self.ids {
            spellings[id as usize] = Some(word.as_str());
        }
        (0..rows).map(move |row| *spellings.get((*self.rows.get(row)?)? as usize)?)
    }
}
