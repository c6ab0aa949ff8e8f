//! Named columns of numbers or text.

use std::borrow::Cow;
use std::collections::HashSet;

use crate::{Error, Result};

/// A text column, stored as its distinct labels and each row's position among them.
#[derive(Debug, Clone, PartialEq)]
pub struct Labels {
    levels: Vec<String>,
    codes: Vec<Option<u32>>,
}

impl Labels {
    /// Encodes one label for each row; `None` is a missing value.
    pub fn new<'s>(labels: impl Iterator<Item = Option<&'s str>>) -> Self {
        let mut seen = foldhash::HashMap::default();
        let mut as_met = |label| {
            let next = seen.len() as u32;
            *seen.entry(label).or_insert(next)
        };
        let mut codes = Vec::from_iter(labels.map(|label| label.map(&mut as_met)));
        let mut levels = Vec::from_iter(seen);
        levels.sort_unstable();
        let mut sorted = vec![0; levels.len()];
        (0..).zip(&levels).for_each(|(rank, level)| sorted[level.1 as usize] = rank);
        codes.iter_mut().flatten().for_each(|code| *code = sorted[*code as usize]);
        Self { levels: levels.into_iter().map(|level| level.0.to_owned()).collect(), codes }
    }

    /// Categories in an order of their own, and each row's position among them. The first that
    /// occurs is the reference level of a fit.
    ///
    /// ```
    /// let dose = undilute::Labels::ordered(vec!["low".into(), "high".into()], vec![Some(1), None])?;
    /// assert_eq!(dose.get(0), Some("high"));
    /// # Ok::<(), undilute::Error>(())
    /// ```
    pub fn ordered(levels: Vec<String>, codes: Vec<Option<u32>>) -> Result<Self> {
        let mut seen = HashSet::with_capacity(levels.len());
        if let Some(label) = levels.iter().find(|label| !seen.insert(*label)) {
            let value = format!("'{label}' twice");
            return Err(Error::Option { option: "categories", rule: "distinct", value });
        }
        let last = codes.iter().flatten().max().map_or(-1.0, |&code| f64::from(code));
        let is_known = last < levels.len() as f64;
        crate::error::require("a category's code", "below their number", last, is_known)?;
        Ok(Self { levels, codes })
    }

    /// The distinct labels: sorted, unless they were given in order.
    pub fn levels(&self) -> &[String] {
        &self.levels
    }

    /// Each row's position in [`levels`](Self::levels).
    pub fn codes(&self) -> &[Option<u32>] {
        &self.codes
    }

    /// For each level, the position of the one that names the same subject: usually its own.
    pub(crate) fn subjects(&self) -> Vec<usize> {
        let positions: foldhash::HashMap<&str, usize> =
            self.levels.iter().map(String::as_str).zip(0..).collect();
        let find = |plain: &str| positions.get(plain).copied();
        let subject =
            |(own, level): (usize, &String)| plain_integer(level).and_then(find).unwrap_or(own);
        self.levels.iter().enumerate().map(subject).collect()
    }

    /// The label of one row.
    pub fn get(&self, row: usize) -> Option<&str> {
        self.codes[row].map(|code| self.levels[code as usize].as_str())
    }
}

/// `79` for the label `79.0`, which is how some programs write whole numbers that name subjects.
pub(crate) fn plain_integer(label: &str) -> Option<&str> {
    label.strip_suffix(".0").filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))
}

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
            Self::Text(labels) => labels.codes.len(),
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
                (0..self.rows()).filter(|&row| labels.codes[row].is_none()).collect()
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
        Self { names, columns }.checked(0)
    }

    /// A table whose columns are named `0`, `1`, ….
    pub fn numbered(columns: impl IntoIterator<Item = Column<'a>>) -> Result<Self> {
        let columns = Vec::from_iter(columns);
        Self { names: (0..columns.len()).map(|index| index.to_string()).collect(), columns }
            .checked(0)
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
}
