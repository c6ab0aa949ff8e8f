//! Named columns of numbers or text.

mod coding;
mod labels;
mod lookup;
mod rows;

use std::borrow::Cow;
use std::collections::HashSet;

use crate::error::{Error, Result};
use crate::note::Note;
pub use coding::{Coding, ColumnValue};
pub use labels::Labels;
pub(crate) use labels::{Spellings, canonical};
pub(crate) use lookup::Lookup;
pub use rows::Dropped;
pub(crate) use rows::UsedRows;

/// One variable. Numbers may be borrowed, so a caller's matrix is never copied.
#[derive(Debug, Clone, PartialEq)]
pub enum Column<'a> {
    /// Numbers, with NaN for a missing value.
    Numeric(Cow<'a, [f64]>),
    /// Labels.
    Text(Labels),
    /// Numbers that are mostly zero, as in one column of a CSC matrix. None may be missing.
    Sparse {
        /// The number of rows.
        length: usize,
        /// The rows that are not zero, increasing.
        rows: &'a [u32],
        /// Their values.
        values: &'a [f64],
    },
}

impl Column<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Numeric(values) => values.len(),
            Self::Text(labels) => labels.codes().len(),
            Self::Sparse { length, .. } => *length,
        }
    }

    /// Every row's number, or `None` for text.
    pub fn numbers(&self) -> Option<Cow<'_, [f64]>> {
        match self {
            Self::Numeric(values) => Some(Cow::Borrowed(values)),
            Self::Text(_) => None,
            Self::Sparse { length, rows, values } => {
                let mut dense = vec![0.0; *length];
                rows.iter().zip(*values).for_each(|(&row, &value)| dense[row as usize] = value);
                Some(dense.into())
            }
        }
    }

    /// The same column, borrowing its numbers.
    pub fn view(&self) -> Column<'_> {
        match self {
            Self::Numeric(values) => Column::from(&values[..]),
            other => other.clone(),
        }
    }

    /// One row as text, or `None` if it is missing.
    pub fn label(&self, row: usize) -> Option<String> {
        let value = match self {
            Self::Text(labels) => return labels.get(row).map(str::to_owned),
            Self::Numeric(values) => values[row],
            Self::Sparse { rows, values, .. } => {
                rows.binary_search(&(row as u32)).map_or(0.0, |at| values[at])
            }
        };
        // Most labels are small whole numbers, which print several times faster as integers.
        let whole = value as i32;
        (!value.is_nan())
            .then(|| if f64::from(whole) == value { whole.to_string() } else { value.to_string() })
    }

    /// The rows that have no value.
    pub(crate) fn missing_rows(&self) -> Vec<usize> {
        match self {
            // The fold does not stop early, so it vectorises for the usual, complete column.
            Self::Numeric(values)
                if values.iter().fold(false, |any, value| any | value.is_nan()) =>
            {
                (0..values.len()).filter(|&row| values[row].is_nan()).collect()
            }
            Self::Text(labels) => {
                (0..self.rows()).filter(|&row| labels.codes()[row].is_none()).collect()
            }
            _ => Vec::new(),
        }
    }

    fn is_well_formed(&self) -> bool {
        let Self::Sparse { length, rows, values } = self else { return true };
        rows.len() == values.len()
            && rows.is_sorted_by(|a, b| a < b)
            && rows.last().is_none_or(|&last| (last as usize) < *length)
    }
}

impl<'a> From<&'a [f64]> for Column<'a> {
    fn from(values: &'a [f64]) -> Self {
        Self::Numeric(values.into())
    }
}

impl From<Labels> for Column<'_> {
    fn from(labels: Labels) -> Self {
        Self::Text(labels)
    }
}

impl From<Vec<f64>> for Column<'_> {
    fn from(values: Vec<f64>) -> Self {
        Self::Numeric(values.into())
    }
}

/// Named columns of equal length.
///
/// ```
/// use undilute::Table;
///
/// let x = [1.0, 2.0, 3.0, /* next column */ 0.5, 0.1, 0.2];
/// let table = Table::from_column_major(&x, 3)?.with("y", vec![0.0, 1.0, 1.0])?;
/// assert_eq!(table.names(), ["0", "1", "y"]);
/// # Ok::<(), undilute::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Table<'a> {
    names: Vec<String>,
    columns: Vec<Column<'a>>,
    coding: Coding,
}

impl<'a> Table<'a> {
    /// A table of the given columns, whose names must differ and whose lengths must agree.
    pub fn new(columns: impl IntoIterator<Item = (impl Into<String>, Column<'a>)>) -> Result<Self> {
        let (names, columns): (Vec<String>, Vec<Column>) =
            columns.into_iter().map(|(name, column)| (name.into(), column)).unzip();
        let mut seen = HashSet::with_capacity(names.len());
        if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
            return Err(Error::DuplicateName { name: name.clone() });
        }
        Self { names, columns, coding: Coding::default() }.checked(0)
    }

    /// A table whose columns are named `0`, `1`, ….
    pub fn numbered(columns: impl IntoIterator<Item = Column<'a>>) -> Result<Self> {
        let columns = Vec::from_iter(columns);
        let names = (0..columns.len()).map(|index| index.to_string()).collect();
        Self { names, columns, coding: Coding::default() }.checked(0)
    }

    /// Borrows a matrix that is stored one column after another, as [`numbered`](Self::numbered).
    pub fn from_column_major(values: &'a [f64], rows: usize) -> Result<Self> {
        Self::numbered(values.chunks(rows.max(1)).map(Column::from))
    }

    /// The table with one more column.
    pub fn with(mut self, name: &str, column: impl Into<Column<'a>>) -> Result<Self> {
        if self.names.iter().any(|taken| taken == name) {
            return Err(Error::DuplicateName { name: name.to_owned() });
        }
        let added = self.columns.len();
        self.names.push(name.to_owned());
        self.columns.push(column.into());
        self.checked(added)
    }

    fn checked(self, first: usize) -> Result<Self> {
        for (name, column) in self.names.iter().zip(&self.columns).skip(first) {
            let (found, expected) = (column.rows(), self.rows());
            if found != expected {
                return Err(Error::Length { column: name.clone(), found, expected });
            } else if !column.is_well_formed() {
                return Err(Error::column(
                    name,
                    "has sparse row indices that do not increase within its length",
                ));
            }
        }
        Ok(self)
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

    /// The column of a name, in any letter case if that is unambiguous.
    pub fn column(&self, name: &str) -> Result<&Column<'a>> {
        Ok(&self.columns[Lookup::new(&self.names).find(name)?])
    }

    pub(crate) fn coding(&self) -> &Coding {
        &self.coding
    }

    /// A column's numbers, with NaN for a missing one. For text, the error names a word in it.
    pub(crate) fn numbers(&self, column: usize) -> Result<Cow<'_, [f64]>> {
        let (name, source) = (&self.names[column], &self.columns[column]);
        source.numbers().ok_or_else(|| {
            let is_word = |label: &String| label.parse::<f64>().is_err();
            match (0..self.rows()).find_map(|row| Some((row, source.label(row).filter(is_word)?))) {
                Some((row, word)) => Error::value(name, row, format!("'{word}'"), "numeric"),
                None => Error::column(name, "must be numeric"),
            }
        })
    }

    /// A column as it is analysed: if it is text, with one label for all spellings of each.
    pub(crate) fn tidy(&self, column: usize, notes: &mut Vec<Note>) -> Column<'_> {
        let name = &self.names[column];
        match &self.columns[column] {
            Column::Text(labels) => {
                Column::Text(labels.merged(name, self.coding.is_exact(name), notes))
            }
            numbers => numbers.view(),
        }
    }
}
