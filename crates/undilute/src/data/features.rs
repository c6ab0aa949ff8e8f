//! The columns of the design: numeric predictors as they are, and text ones as indicators.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use optim::{Design, InputError};

use super::{Column, Labels, UsedRows, Variable, Variables};
use crate::{Error, Result};

/// The most labels that a text predictor may have.
const MOST_LEVELS: usize = 1000;
/// More than this earns a note.
const USUAL_LEVELS: usize = 30;

/// What each column of the design stands for.
#[derive(Default)]
pub(crate) struct Features {
    pub names: Vec<String>,
    pub variables: Vec<Variable>,
    /// For each text predictor, the labels that occur. All but the first have an indicator.
    pub levels: HashMap<Variable, Vec<String>>,
    /// The text predictors with only one label, and so no indicator.
    pub single_label: Vec<String>,
    /// Those with so many that they are probably not categories, and how many.
    pub many_labels: Vec<(String, usize)>,
    ranges: OnceLock<HashMap<Variable, Range<usize>>>,
}

impl Features {
    pub fn encode<'a>(
        variables: &Variables,
        predictors: Vec<super::Predictor<'a>>,
        rows: &UsedRows,
    ) -> Result<(Self, Design<'a>)> {
        let (mut this, mut columns) = (Self::default(), Vec::with_capacity(predictors.len() + 1));
        for (variable, source) in predictors {
            let name = variables.name(variable);
            let values = match source {
                Column::Text(labels) => {
                    columns.extend(this.add_indicators(variable, name, &labels, rows)?);
                    continue;
                }
                Column::Numeric(values) => optim::Column::Dense(rows.select(values)),
                Column::Sparse { rows: at, values, .. } => rows.select_sparse(at, values),
            };
            columns.push(values);
            this.names.push(name.to_owned());
            this.variables.push(variable);
        }
        let design = Design::new(rows.len(), columns).map_err(|error| match error {
            InputError::NotFinite { column, row, value } => {
                Error::value(&this.names[column], rows.indices[row], value, "a finite number")
            }
            other => other.into(),
        })?;
        Ok((this, design))
    }

    fn add_indicators(
        &mut self,
        variable: Variable,
        name: &str,
        labels: &Labels,
        rows: &UsedRows,
    ) -> Result<Vec<optim::Column<'static>>> {
        let code = |&row: &usize| {
            labels.codes()[row].ok_or_else(|| Error::value(name, row, "nothing", "filled in"))
        };
        let codes: Vec<u32> = rows.indices.iter().map(code).collect::<Result<_>>()?;
        let present =
            Vec::from_iter(codes.iter().copied().collect::<std::collections::BTreeSet<_>>());
        if present.len() > MOST_LEVELS {
            let problem = format!(
                "has {} different labels, and a text predictor may have {MOST_LEVELS}; exclude it",
                present.len()
            );
            return Err(Error::column(name, problem));
        }
        let levels =
            Vec::from_iter(present.iter().map(|&code| labels.levels()[code as usize].clone()));
        for level in &levels[1..] {
            self.names.push(format!("{name}={level}"));
            self.variables.push(variable);
        }
        if levels.len() == 1 {
            self.single_label.push(name.to_owned());
        } else if levels.len() > USUAL_LEVELS {
            self.many_labels.push((name.to_owned(), levels.len()));
        }
        self.levels.insert(variable, levels);
        let indicator = |level: &u32| {
            optim::Column::Dense(codes.iter().map(|code| f64::from(code == level)).collect())
        };
        Ok(present[1..].iter().map(indicator).collect())
    }

    /// A variable's columns in the design; none if it is not a predictor.
    pub fn of(&self, variable: Variable) -> Range<usize> {
        let index = || {
            let mut ranges: HashMap<_, Range<usize>> = HashMap::new();
            for (feature, &variable) in self.variables.iter().enumerate() {
                ranges.entry(variable).or_insert(feature..feature).end = feature + 1;
            }
            ranges
        };
        self.ranges.get_or_init(index).get(&variable).cloned().unwrap_or_default()
    }

    pub fn named(&self, features: impl IntoIterator<Item = usize>) -> Vec<String> {
        features.into_iter().map(|feature| self.names[feature].clone()).collect()
    }
}
