//! What a table's owner knows about its values, and a check could only guess.

use std::convert::Infallible;
use std::str::FromStr;

use serde::Deserialize;

use super::{Column, Labels, Lookup, Table};
use crate::error::Result;

/// A value in one column, or in all. It parses from `age=-9999`, or from `-9999`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct ColumnValue {
    /// The column, or `None` for every column.
    pub column: Option<String>,
    /// The value as it is written.
    pub value: String,
}

impl ColumnValue {
    /// Those of the values that apply to a column.
    pub fn applying<'a>(values: &'a [Self], column: &str) -> Vec<&'a str> {
        let applies = |value: &&Self| value.column.as_ref().is_none_or(|name| name == column);
        values.iter().filter(applies).map(|value| value.value.as_str()).collect()
    }
}

impl FromStr for ColumnValue {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        let (column, value) = text.split_once('=').unwrap_or(("", text));
        let column = (!column.is_empty()).then(|| column.to_owned());
        Ok(Self { column, value: value.trim().to_owned() })
    }
}

/// How a table's values are to be understood. See [`Table::coded`].
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Coding {
    /// Numbers and labels that mean "missing".
    pub na: Vec<ColumnValue>,
    /// Numbers that look like codes for "missing", but are real.
    pub not_na: Vec<ColumnValue>,
    /// Columns of labels that are compared exactly, even if they are numbers or never repeat.
    pub text: Vec<String>,
    /// Whether to take numbers as they come, and look for no codes or row counters among them.
    pub unchecked: bool,
}

impl Coding {
    /// The numbers that are declared real in a column.
    pub(crate) fn real(&self, column: &str) -> Vec<f64> {
        numbers(&ColumnValue::applying(&self.not_na, column))
    }

    pub(crate) fn is_exact(&self, column: &str) -> bool {
        self.text.iter().any(|name| name == column)
    }
}

impl Table<'_> {
    /// The table with its missing codes made blank, and the rest of `coding` kept for the checks
    /// that every fit makes.
    ///
    /// ```
    /// use undilute::{Coding, Table};
    ///
    /// let table = Table::new([("age", vec![31.0, -9.0].into())])?;
    /// let table = table.coded(Coding { na: vec!["age=-9".parse()?], ..Coding::default() })?;
    /// assert_eq!(table.columns()[0].label(1), None);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn coded(mut self, mut coding: Coding) -> Result<Self> {
        let lookup = Lookup::new(&self.names);
        let codes = coding.na.iter_mut().chain(&mut coding.not_na);
        for name in codes.filter_map(|code| code.column.as_mut()).chain(&mut coding.text) {
            *name = self.names[lookup.find(name)?].clone();
        }
        for (name, column) in self.names.iter().zip(&mut self.columns) {
            make_blank(column, &ColumnValue::applying(&coding.na, name));
            if coding.is_exact(name) && !matches!(column, Column::Text(_)) {
                let labels = Vec::from_iter((0..column.rows()).map(|row| column.label(row)));
                *column = Column::Text(Labels::new(labels.iter().map(Option::as_deref)));
            }
        }
        Ok(Self { coding, ..self })
    }
}

fn make_blank(column: &mut Column, codes: &[&str]) {
    if codes.is_empty() {
        return;
    }
    if let Column::Text(labels) = column {
        return labels
            .make_blank(|label| codes.iter().any(|code| code.eq_ignore_ascii_case(label)));
    }
    let codes = numbers(codes);
    let coded = column.numbers().filter(|values| values.iter().any(|value| codes.contains(value)));
    let blank = |value: &f64| if codes.contains(value) { f64::NAN } else { *value };
    if let Some(values) = coded.map(|values| Vec::from_iter(values.iter().map(blank))) {
        *column = values.into();
    }
}

fn numbers(values: &[&str]) -> Vec<f64> {
    values.iter().filter_map(|value| value.replace(',', ".").parse().ok()).collect()
}
