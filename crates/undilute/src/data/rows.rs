//! The rows that a fit uses, and reading a column on them.

use std::borrow::Cow;

use foldhash::HashMap;
use rayon::prelude::*;

use super::{Column, Table, numbers};
use crate::{Error, Result};

/// The rows that were left out for a missing value.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Dropped {
    /// How many.
    pub rows: usize,
    /// The columns with blanks, and how many each has, most first.
    pub columns: Vec<(String, usize)>,
}

/// Some of a table's rows, in order.
#[derive(Debug, Clone)]
pub(crate) struct UsedRows {
    pub indices: Vec<usize>,
    pub dropped: Dropped,
}

impl UsedRows {
    pub fn all(rows: usize) -> Self {
        Self { indices: (0..rows).collect(), dropped: Dropped::default() }
    }

    /// The rows that have a response and every one of the `others`. It is an error if the others
    /// cost most of the rows that have a response.
    pub fn complete(response: (&str, &Column), others: &[(&str, &Column)]) -> Result<Self> {
        let rows = response.1.rows();
        let mut blanks = vec![(response.0, response.1.missing_rows())];
        let answered = rows - blanks[0].1.len();
        let others = others.par_iter().with_min_len(200_000 / rows.max(1));
        blanks.par_extend(
            others
                .map(|(name, column)| (*name, column.missing_rows()))
                .filter(|found| !found.1.is_empty()),
        );
        blanks.retain(|found| !found.1.is_empty());
        blanks.sort_by_key(|found| std::cmp::Reverse(found.1.len()));

        let mut complete = vec![true; rows];
        blanks.iter().flat_map(|found| &found.1).for_each(|&row| complete[row] = false);
        let indices = Vec::from_iter((0..rows).filter(|&row| complete[row]));
        if answered == 0 {
            return Err(Error::column(response.0, "has no values"));
        } else if 2 * indices.len() < answered {
            blanks.retain(|found| found.0 != response.0);
            let worst = blanks.iter().take_while(|found| 4 * found.1.len() >= blanks[0].1.len());
            let blame = worst.map(|found| found.0.to_owned()).collect();
            return Err(Error::MostlyIncomplete { kept: indices.len(), rows, blame });
        }
        let columns = blanks.iter().map(|(name, rows)| ((*name).to_owned(), rows.len())).collect();
        Ok(Self { dropped: Dropped { rows: rows - indices.len(), columns }, indices })
    }

    pub fn len(&self) -> usize {
        self.indices.len()
    }

    pub fn select<'v>(&self, values: Cow<'v, [f64]>) -> Cow<'v, [f64]> {
        if self.dropped.rows == 0 {
            values
        } else {
            self.indices.iter().map(|&row| values[row]).collect()
        }
    }

    pub fn select_sparse<'v>(&self, rows: &'v [u32], values: &'v [f64]) -> optim::Column<'v> {
        if self.dropped.rows == 0 {
            return optim::Column::Sparse { rows: rows.into(), values: values.into() };
        }
        let kept = |(&row, &value): (&u32, &f64)| {
            Some((self.indices.binary_search(&(row as usize)).ok()? as u32, value))
        };
        let (rows, values): (Vec<u32>, Vec<f64>) = rows.iter().zip(values).filter_map(kept).unzip();
        optim::Column::Sparse { rows: rows.into(), values: values.into() }
    }

    /// A column's numbers on these rows, each of which must be finite and pass `test`.
    pub fn numbers(
        &self,
        table: &Table,
        column: usize,
        test: impl Fn(f64) -> Result<(), &'static str>,
    ) -> Result<Vec<f64>> {
        let values = self.select(numbers(table, column, None)?).into_owned();
        for (&value, &row) in values.iter().zip(&self.indices) {
            let verdict = if value.is_finite() { test(value) } else { Err("a finite number") };
            verdict.map_err(|rule| Error::value(&table.names()[column], row, value, rule))?;
        }
        Ok(values)
    }

    /// A column as classes: their labels in order of appearance, and each row's class.
    pub fn classes(&self, table: &Table, column: usize) -> Result<(Vec<String>, Vec<usize>)> {
        let (source, mut labels) = (&table.columns()[column], Vec::new());
        let (values, mut seen) = (source.numbers(), HashMap::default());
        let subjects = if let Column::Text(text) = source { text.subjects() } else { Vec::new() };
        let key = |row: usize| match source {
            Column::Text(text) => text.codes()[row].map(|code| subjects[code as usize] as u64),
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
