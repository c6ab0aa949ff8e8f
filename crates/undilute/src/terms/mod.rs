//! The one encoder: how a table's columns become numbers, in fitting and in prediction.

mod expansion;
mod features;
mod learning;
mod parts;
mod readings;
mod variables;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::table::{Column, Lookup, Spellings, Table, UsedRows};
pub(crate) use features::{Features, Observed};
use parts::{Basis, Part, cross, multiply};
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

impl Transform {
    /// The one that a formula's function is, if it is one.
    pub(crate) fn of(function: &formula::Function) -> Option<Self> {
        match function {
            formula::Function::Log => Some(Self::Log),
            formula::Function::Log1p => Some(Self::Log1p),
            _ => None,
        }
    }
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
    /// The products of one column from each part. In an interaction, one part may be `uncertain`,
    /// through error or blanks.
    Formula { parts: Vec<Part>, uncertain: Option<usize> },
}

impl Term {
    /// The number of its coefficients.
    pub fn width(&self) -> usize {
        match &self.kind {
            Kind::Number { .. } => 1,
            Kind::Text { levels, .. } => levels.len().saturating_sub(1),
            Kind::Formula { parts, .. } => {
                parts.iter().map(Part::width).fold(1, usize::saturating_mul)
            }
        }
    }

    /// The name of each of its coefficients.
    pub fn coefficient_names(&self) -> Vec<String> {
        self.names("=")
    }

    /// What R calls them.
    pub fn r_names(&self) -> Vec<String> {
        self.names("")
    }

    fn names(&self, joiner: &str) -> Vec<String> {
        if self.is_plain_number() {
            return vec![self.name.clone()];
        }
        cross(self.parts().iter().map(|part| part.names(joiner)).collect(), |a, b| {
            format!("{a}:{b}")
        })
    }

    /// A number or a factor is its own only part.
    pub fn parts(&self) -> Cow<'_, [Part]> {
        let Kind::Formula { parts, .. } = &self.kind else {
            let (label, source) = (self.name.clone(), self.clone());
            return vec![Part { label, source, basis: Basis::Plain, range: None }].into();
        };
        parts.into()
    }

    pub fn is_plain_number(&self) -> bool {
        matches!(self.kind, Kind::Number { .. })
    }

    /// Whether it is a single column that is no interaction or indicator.
    pub fn is_one_number(&self) -> bool {
        self.is_plain_number()
            || self.parts().len() == 1 && self.factor().is_none() && !self.has_spline()
    }

    /// Whether a term that was read from a file is one that a fit could have made.
    pub fn is_well_formed(&self) -> bool {
        let Kind::Formula { parts, uncertain } = &self.kind else { return true };
        let is_sound = |part: &Part| match part.source.kind {
            Kind::Number { .. } => part.basis != Basis::EveryLevel,
            Kind::Text { .. } => matches!(part.basis, Basis::Plain | Basis::EveryLevel),
            Kind::Formula { .. } => false,
        };
        uncertain.unwrap_or(0) < parts.len() && parts.iter().all(is_sound)
    }

    pub fn has_spline(&self) -> bool {
        self.parts().iter().any(|part| matches!(part.basis, Basis::Spline(_)))
    }

    /// The factor that it is, if it is one.
    pub fn factor(&self) -> Option<&Self> {
        match &self.kind {
            Kind::Text { .. } => Some(self),
            Kind::Formula { parts, .. } if parts.len() == 1 => parts[0].source.factor(),
            _ => None,
        }
    }

    /// Makes it read one column under each group's own name, in place of the readings.
    pub fn forget_readings(&mut self) {
        match &mut self.kind {
            Kind::Number { readings, .. } => readings.clear(),
            Kind::Formula { parts, .. } => {
                parts.iter_mut().for_each(|part| part.source.forget_readings())
            }
            Kind::Text { .. } => {}
        }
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

    /// Its columns on some rows of a table, with NaN for a blank.
    pub fn columns(
        &self,
        table: &Table,
        lookup: &Lookup,
        rows: &UsedRows,
    ) -> Result<Vec<optim::Column<'static>>> {
        let bases = self
            .parts()
            .iter()
            .map(|part| part.columns(table, lookup, rows))
            .collect::<Result<_>>();
        Ok(cross(bases?, multiply))
    }

    /// If a part is uncertain, then for each column the name of the one that it multiplies, and
    /// every row's multiplier.
    pub fn products(
        &self,
        table: &Table,
        lookup: &Lookup,
        rows: &UsedRows,
    ) -> Result<Vec<(String, Vec<f64>)>> {
        let Kind::Formula { parts, uncertain: Some(uncertain) } = &self.kind else {
            return Ok(Vec::new());
        };
        let basis = |(position, part): (usize, &Part)| -> Result<Vec<_>> {
            if position == *uncertain {
                let ones = || optim::Column::Dense(vec![1.0; rows.len()].into());
                return Ok(part.names("=").into_iter().map(|name| (name, ones())).collect());
            }
            Ok(part
                .columns(table, lookup, rows)?
                .into_iter()
                .map(|own| (String::new(), own))
                .collect())
        };
        let bases = parts.iter().enumerate().map(basis).collect::<Result<_>>()?;
        let products = cross(bases, |a, b| (format!("{}{}", a.0, b.0), multiply(&a.1, &b.1)));
        Ok(products
            .into_iter()
            .map(|(name, own)| (name, dense(own, rows.len()).into_owned()))
            .collect())
    }

    /// Each row's share of the linear predictor in a new table; NaN where its value is missing.
    pub fn contribution(&self, table: &Table, lookup: &Lookup, beta: &[f64]) -> Result<Vec<f64>> {
        let mut sum = vec![0.0; table.rows()];
        for (column, beta) in
            self.columns(table, lookup, &UsedRows::all(table.rows()))?.iter().zip(beta)
        {
            column.add_to(&mut sum, *beta);
        }
        Ok(sum)
    }
}

pub(crate) fn dense(column: optim::Column<'_>, length: usize) -> Cow<'_, [f64]> {
    match column {
        optim::Column::Dense(values) => values,
        sparse => (0..length).map(|row| sparse.get(row)).collect(),
    }
}

/// The number of different values, counting no further than three.
pub(crate) fn distinct(mut values: impl Iterator<Item = f64>) -> usize {
    let first = values.next();
    let second = values.find(|&value| Some(value) != first);
    let third = values.find(|&value| Some(value) != first && Some(value) != second);
    [first, second, third].iter().flatten().count()
}

/// The least and greatest values, blanks apart.
pub(crate) fn range(values: impl Iterator<Item = f64>) -> [f64; 2] {
    values.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], value| {
        [if value < low { value } else { low }, if value > high { value } else { high }]
    })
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
