//! The follow-up of a survival study.

use std::collections::HashMap;

use crate::error::{Error, Result};
use crate::note::Note;
use crate::spec::{Options, Ties};
use crate::table::{Lookup, Table, UsedRows};

/// When each row was at risk. The response's values say whether it ended in an event.
pub(crate) struct Survival {
    pub exits: Vec<f64>,
    pub entries: Option<Vec<f64>>,
    pub strata: Option<Strata>,
    pub ties: Ties,
}

/// Sets of rows that each have a baseline hazard of their own.
pub(crate) struct Strata {
    /// For each stratum, its label in each of the columns that define it.
    pub labels: Vec<Vec<String>>,
    pub of_row: Vec<usize>,
}

impl Survival {
    /// `None` unless the options name a time.
    pub fn read(
        table: &Table,
        lookup: &Lookup,
        rows: &UsedRows,
        options: &Options,
        notes: &mut Vec<Note>,
    ) -> Result<Option<Self>> {
        let Some(time) = &options.time else { return Ok(None) };
        let is_time = |time| if time >= 0.0 { Ok(()) } else { Err("a time of zero or more") };
        let read = |name: &String| rows.numbers(table, lookup.find(name)?, is_time);
        let (exits, entries) = (read(time)?, options.entry.as_ref().map(read).transpose()?);
        let mut spans = entries.iter().flatten().zip(&exits).zip(&rows.indices);
        if let Some(((entry, exit), row)) = spans.find(|((entry, exit), _)| exit <= entry) {
            let problem = format!(
                "holds {exit} in row {}, but an exit must come after that row's entry, at {entry}",
                row + 1
            );
            return Err(Error::column(time, problem));
        }
        let classes = |name: &String| rows.classes(table, lookup.find(name)?, notes);
        let columns: Vec<_> = options.strata.iter().map(classes).collect::<Result<_>>()?;
        let strata = columns.into_iter().map(Strata::from).reduce(Strata::crossed);
        Ok(Some(Self { exits, entries, strata, ties: options.ties.unwrap_or_default() }))
    }

    /// The same at `positions` among more rows, with the first standing in elsewhere.
    pub(super) fn spread(self, positions: &[usize], rows: usize) -> Self {
        use super::rows::spread;
        Self {
            exits: spread(self.exits, positions, rows),
            entries: self.entries.map(|entries| spread(entries, positions, rows)),
            strata: self
                .strata
                .map(|own| Strata { of_row: spread(own.of_row, positions, rows), ..own }),
            ties: self.ties,
        }
    }
}

impl From<(Vec<String>, Vec<usize>)> for Strata {
    fn from((labels, of_row): (Vec<String>, Vec<usize>)) -> Self {
        Self { labels: labels.into_iter().map(|label| vec![label]).collect(), of_row }
    }
}

impl Strata {
    /// A stratum for each pair of these and the others that occurs.
    fn crossed(self, other: Self) -> Self {
        let (mut known, mut labels) = (HashMap::new(), Vec::new());
        let stratum = |(&own, &theirs): (&usize, &usize)| {
            *known.entry((own, theirs)).or_insert_with(|| {
                labels.push([&self.labels[own][..], &other.labels[theirs]].concat());
                labels.len() - 1
            })
        };
        let of_row = self.of_row.iter().zip(&other.of_row).map(stratum).collect();
        Self { labels, of_row }
    }
}
