//! The one encoder: how a table's columns become numbers, in fitting and in prediction.

mod features;
mod readings;
mod variables;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::table::{Column, Lookup, Spellings, Table, UsedRows};
pub(crate) use features::{Features, Observed};
pub(crate) use readings::{check_reading_count, mean_of_readings};
pub(crate) use variables::{Predictor, Variable, Variables};

/// A change of scale, made before anything else.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Transform {
    /// The natural logarithm.
    Log,
    /// ln(1 + x).
    Log1p,
}

/// One predictor, and how it is read. A saved model holds these.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Term {
    pub name: String,
    #[serde(flatten)]
    pub kind: Kind,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum Kind {
    /// The mean of whichever readings a row has; without readings, the column of the term's name.
    Number { readings: Vec<String>, transform: Option<Transform> },
    /// An indicator for each level but the first. Unless `exact`, spelling does not matter.
    Text { levels: Vec<String>, exact: bool },
}

impl Term {
    /// The number of its coefficients.
    pub fn width(&self) -> usize {
        match &self.kind {
            Kind::Number { .. } => 1,
            Kind::Text { levels, .. } => levels.len().saturating_sub(1),
        }
    }

    /// The name of each of its coefficients.
    pub fn coefficient_names(&self) -> impl Iterator<Item = String> {
        (0..self.width()).map(|k| match &self.kind {
            Kind::Number { .. } => self.name.clone(),
            Kind::Text { levels, .. } => format!("{}={}", self.name, levels[k + 1]),
        })
    }

    /// What R calls them.
    pub fn r_names(&self) -> Vec<String> {
        match &self.kind {
            Kind::Number { .. } => vec![self.name.clone()],
            Kind::Text { levels, .. } => {
                levels.iter().skip(1).map(|level| format!("{}{level}", self.name)).collect()
            }
        }
    }

    pub fn is_plain_number(&self) -> bool {
        matches!(self.kind, Kind::Number { .. })
    }

    /// Whether it is a single column that is no interaction or indicator.
    pub fn is_one_number(&self) -> bool {
        self.is_plain_number()
    }

    pub fn has_spline(&self) -> bool {
        false
    }

    /// The factor that it is, if it is one.
    pub fn factor(&self) -> Option<&Self> {
        matches!(self.kind, Kind::Text { .. }).then_some(self)
    }

    /// A factor's levels, and the position among them of each row's, unless it is blank.
    pub fn levels_in(
        &self,
        table: &Table,
        lookup: &Lookup,
        rows: &UsedRows,
    ) -> Result<(&[String], Vec<Option<usize>>)> {
        let Kind::Text { levels, exact } = &self.kind else { return Ok(Default::default()) };
        let column = &table.columns()[lookup.find(&self.name)?];
        Ok((levels, read_levels(&self.name, levels, *exact, column, rows.indices.iter().copied())?))
    }

    pub fn readings(&self) -> &[String] {
        if let Kind::Number { readings, .. } = &self.kind { readings } else { &[] }
    }

    pub fn transform(&self) -> Option<Transform> {
        if let Kind::Number { transform, .. } = self.kind { transform } else { None }
    }

    /// Its columns in a new table. One column under a group's own name stands for the mean.
    pub fn locate(&self, lookup: &Lookup) -> Result<Vec<usize>> {
        let found = Vec::from_iter(self.readings().iter().filter_map(|name| lookup.get(name)));
        if !found.is_empty() {
            return Ok(found);
        }
        let wanted = self.readings().first().unwrap_or(&self.name);
        Ok(vec![lookup.get(&self.name).map_or_else(|| lookup.find(wanted), Ok)?])
    }

    /// Each row's share of the linear predictor in a new table; NaN where its value is missing.
    pub fn contribution(&self, table: &Table, lookup: &Lookup, beta: &[f64]) -> Result<Vec<f64>> {
        let columns = self.locate(lookup)?;
        Ok(match &self.kind {
            Kind::Number { transform, .. } => {
                read_numbers(table, &columns, *transform)?.iter().map(|x| beta[0] * x).collect()
            }
            Kind::Text { levels, exact } => {
                let (column, rows) = (&table.columns()[columns[0]], 0..table.rows());
                let effect = |level: usize| level.checked_sub(1).map_or(0.0, |k| beta[k]);
                let levels = read_levels(&self.name, levels, *exact, column, rows)?;
                levels.into_iter().map(|level| level.map_or(f64::NAN, effect)).collect()
            }
        })
    }
}

/// The mean of some columns, each transformed first. Missing values stay NaN.
pub(crate) fn read_numbers<'a>(
    table: &'a Table,
    columns: &[usize],
    transform: Option<Transform>,
) -> Result<Cow<'a, [f64]>> {
    let read = |&column: &usize| {
        let values = table.numbers(column)?;
        let (function, bound, rule): (fn(f64) -> f64, _, _) = match transform {
            None => return Ok(values),
            Some(Transform::Log) => (f64::ln, 0.0, "positive to take its log (log1p allows zeros)"),
            Some(Transform::Log1p) => (f64::ln_1p, -1.0, "above -1 for log1p"),
        };
        match values.iter().position(|&value| value <= bound) {
            Some(row) => Err(Error::value(&table.names()[column], row, values[row], rule)),
            None => Ok(values.iter().map(|&value| function(value)).collect()),
        }
    };
    match columns {
        [column] => read(column),
        _ => Ok(mean_of_readings(&columns.iter().map(read).collect::<Result<Vec<_>>>()?).into()),
    }
}

/// A value back in the table's units.
pub(crate) fn untransformed(value: f64, transform: Option<Transform>) -> f64 {
    match transform {
        None => value,
        Some(Transform::Log) => value.exp(),
        Some(Transform::Log1p) => value.exp_m1(),
    }
}

/// The position among `levels` of the label in each of `rows`, unless it is missing.
fn read_levels(
    name: &str,
    levels: &[String],
    exact: bool,
    column: &Column,
    rows: impl Iterator<Item = usize>,
) -> Result<Vec<Option<usize>>> {
    let positions = Spellings::new(levels, exact).of_rows(column);
    let unknown = |row: usize| {
        let label = format!("'{}'", column.label(row).unwrap_or_default());
        Error::value(name, row, label, "one of the labels that the model was fitted with")
    };
    rows.map(|row| positions[row].map(|found| found.ok_or_else(|| unknown(row))).transpose())
        .collect()
}
