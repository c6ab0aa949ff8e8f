//! The rows that a fit uses, and reading a column on them.

use std::borrow::Cow;

use foldhash::HashMap;
use rayon::prelude::*;

use super::{Column, Table};
use crate::error::{Error, Result};
use crate::note::Note;

/// The rows that were left out for a missing value.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dropped {
    /// How many.
    pub rows: usize,
    /// The columns with blanks, and how many each has, most first.
    pub columns: Vec<(String, usize)>,
}

impl Dropped {
    pub(crate) fn note(&self) -> Option<Note> {
        (self.rows > 0)
            .then(|| Note::RowsDropped { rows: self.rows, columns: self.columns.clone() })
    }
}

/// Some of a table's rows, in order. A row that stands for many may be there more than once.
#[derive(Debug, Clone)]
pub(crate) struct UsedRows {
    pub indices: Vec<usize>,
    pub dropped: Dropped,
    /// The number of rows in the table.
    of: usize,
    is_rearranged: bool,
}

impl UsedRows {
    pub fn all(rows: usize) -> Self {
        Self::such_that(rows, |_| true)
    }

    pub fn such_that(rows: usize, keep: impl Fn(usize) -> bool) -> Self {
        let indices = (0..rows).filter(|&row| keep(row)).collect();
        Self { indices, dropped: Dropped::default(), of: rows, is_rearranged: false }
    }

    /// Other rows of the same table.
    pub fn rearranged(&self, indices: Vec<usize>) -> Self {
        Self { indices, dropped: self.dropped.clone(), of: self.of, is_rearranged: true }
    }

    /// Those of these rows that have a response and every one of the `others`. Unless `whatever_is_lost`,
    /// it is an error if the others cost most of the rows that have a response.
    pub fn complete(
        self,
        response: (&str, &Column),
        others: &[(&str, &Column)],
        whatever_is_lost: bool,
    ) -> Result<Self> {
        let rows = self.len();
        let mut blanks = vec![(response.0, self.blanks(response.1))];
        let answered = rows - blanks[0].1.len();
        let others = others.par_iter().with_min_len(200_000 / rows.max(1));
        blanks.par_extend(
            others
                .map(|(name, column)| (*name, self.blanks(column)))
                .filter(|found| !found.1.is_empty()),
        );
        blanks.retain(|found| !found.1.is_empty());
        blanks.sort_by_key(|found| std::cmp::Reverse(found.1.len()));

        let mut complete = vec![true; self.of];
        blanks.iter().flat_map(|found| &found.1).for_each(|&row| complete[row] = false);
        let indices = Vec::from_iter(self.indices.iter().copied().filter(|&row| complete[row]));
        if answered == 0 {
            return Err(Error::column(response.0, "has no values"));
        } else if 2 * indices.len() < answered && (!whatever_is_lost || indices.len() < 2) {
            blanks.retain(|found| found.0 != response.0);
            let worst = blanks.iter().take_while(|found| 4 * found.1.len() >= blanks[0].1.len());
            let blame = worst.map(|found| found.0.to_owned()).collect();
            return Err(Error::MostlyIncomplete { kept: indices.len(), rows, blame });
        }
        let columns = blanks.iter().map(|(name, rows)| ((*name).to_owned(), rows.len())).collect();
        Ok(Self { dropped: Dropped { rows: rows - indices.len(), columns }, indices, ..self })
    }

    /// Those of these rows in which a column has no value.
    pub fn blanks(&self, column: &Column) -> Vec<usize> {
        let mut rows = column.missing_rows();
        rows.retain(|row| self.is_all() || self.indices.binary_search(row).is_ok());
        rows
    }

    fn is_all(&self) -> bool {
        self.len() == self.of && !self.is_rearranged
    }

    pub fn len(&self) -> usize {
        self.indices.len()
    }

    pub fn select<'v>(&self, values: Cow<'v, [f64]>) -> Cow<'v, [f64]> {
        if self.is_all() { values } else { self.indices.iter().map(|&row| values[row]).collect() }
    }

    pub fn select_sparse<'v>(&self, rows: &'v [u32], values: &'v [f64]) -> optim::Column<'v> {
        if self.is_all() {
            return optim::Column::Sparse { rows: rows.into(), values: values.into() };
        }
        let kept = |(&row, &value): (&u32, &f64)| {
            let first = self.indices.partition_point(|&used| used < row as usize);
            let repeats =
                self.indices[first..].iter().take_while(move |&&used| used == row as usize);
            repeats.zip(first as u32..).map(move |(_, at)| (at, value))
        };
        let (rows, values): (Vec<u32>, Vec<f64>) = rows.iter().zip(values).flat_map(kept).unzip();
        optim::Column::Sparse { rows: rows.into(), values: values.into() }
    }

    /// A column's numbers on these rows, each of which must be finite and pass `test`.
    pub fn numbers(
        &self,
        table: &Table,
        column: usize,
        test: impl Fn(f64) -> Result<(), &'static str>,
    ) -> Result<Vec<f64>> {
        let values = self.select(table.numbers(column)?).into_owned();
        for (&value, &row) in values.iter().zip(&self.indices) {
            let verdict = if value.is_finite() { test(value) } else { Err("a finite number") };
            verdict.map_err(|rule| Error::value(&table.names()[column], row, value, rule))?;
        }
        Ok(values)
    }

    /// A column as classes: their labels in order of appearance, and each row's class.
    pub fn classes(
        &self,
        table: &Table,
        column: usize,
        notes: &mut Vec<Note>,
    ) -> Result<(Vec<String>, Vec<usize>)> {
        let (source, mut labels) = (table.tidy(column, notes), Vec::new());
        let (values, mut seen) = (source.numbers(), HashMap::default());
        let key = |row: usize| match &source {
            Column::Text(text) => text.codes()[row].map(u64::from),
            _ => values
                .as_ref()
                .map(|all| all[row] + 0.0)
                .filter(|value| !value.is_nan())
                .map(f64::to_bits),
        };
        // A subject's rows are usually together, which spares most of the hashing.
        let mut last = None;
        let classify = |&row: &usize| {
            let key = key(row)
                .ok_or_else(|| Error::value(&table.names()[column], row, "nothing", "filled in"))?;
            let class = match last {
                Some((last_key, class)) if last_key == key => class,
                _ => *seen.entry(key).or_insert_with(|| {
                    labels.extend(source.label(row));
                    labels.len() - 1
                }),
            };
            last = Some((key, class));
            Ok(class)
        };
        let classes = self.indices.iter().map(classify).collect::<Result<_>>()?;
        Ok((labels, classes))
    }
}
