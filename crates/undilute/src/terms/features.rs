//! The columns of the design: numeric predictors as they are, and text ones as indicators.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use optim::{Design, InputError};

use super::{Kind, Predictor, Term, Variable, Variables, read_levels};
use crate::error::{Error, Result};
use crate::note::Note;
use crate::table::{Column, Labels, UsedRows};

/// The most labels that a text predictor may have.
const MOST_LEVELS: usize = 1000;
/// More than this earns a note.
const USUAL_LEVELS: usize = 30;

/// What each column of the design stands for.
#[derive(Default)]
pub(crate) struct Features {
    /// The predictors, whose columns follow each other in this order.
    pub terms: Vec<Term>,
    pub names: Vec<String>,
    pub variables: Vec<Variable>,
    ranges: OnceLock<HashMap<Variable, Range<usize>>>,
}

impl Features {
    pub fn encode<'a>(
        variables: &Variables,
        predictors: Vec<Predictor<'a>>,
        rows: &UsedRows,
        notes: &mut Vec<Note>,
    ) -> Result<(Self, Design<'a>)> {
        let (mut this, mut columns) = (Self::default(), Vec::with_capacity(predictors.len() + 1));
        for (variable, source) in predictors {
            let term = match source {
                Column::Text(ref labels) => {
                    let name = variables.name(variable);
                    let levels = levels_present(name, labels, rows, notes)?;
                    let exact = variables.table.coding().is_exact(name);
                    let used = rows.indices.iter().copied();
                    let of_row = read_levels(name, &levels, exact, &source, used)?;
                    columns.extend((1..levels.len()).map(|level| indicator(&of_row, level)));
                    Term { name: name.to_owned(), kind: Kind::Text { levels, exact } }
                }
                Column::Numeric(values) => {
                    columns.push(optim::Column::Dense(rows.select(values)));
                    variables.numeric_term(variable)
                }
                Column::Sparse { rows: at, values, .. } => {
                    columns.push(rows.select_sparse(at, values));
                    variables.numeric_term(variable)
                }
            };
            this.names.extend(term.coefficient_names());
            this.variables.resize(this.names.len(), variable);
            this.terms.push(term);
        }
        let design = Design::new(rows.len(), columns).map_err(|error| match error {
            InputError::NotFinite { column, row, value } => {
                Error::value(&this.names[column], rows.indices[row], value, "a finite number")
            }
            other => other.into(),
        })?;
        Ok((this, design))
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

/// The labels that occur in these rows, in the column's order.
fn levels_present(
    name: &str,
    labels: &Labels,
    rows: &UsedRows,
    notes: &mut Vec<Note>,
) -> Result<Vec<String>> {
    let mut occurs = vec![false; labels.levels().len()];
    for &row in &rows.indices {
        let code = labels.codes()[row];
        occurs[code.ok_or_else(|| Error::value(name, row, "nothing", "filled in"))? as usize] =
            true;
    }
    let present = labels.levels().iter().zip(occurs).filter(|level| level.1);
    let levels = Vec::from_iter(present.map(|level| level.0.clone()));
    if levels.len() > MOST_LEVELS {
        let problem = format!(
            "has {} different labels, and a text predictor may have {MOST_LEVELS}; exclude it",
            levels.len()
        );
        return Err(Error::column(name, problem));
    } else if levels.len() > USUAL_LEVELS {
        notes.push(Note::ManyLabels { column: name.to_owned(), labels: levels.len() });
    }
    Ok(levels)
}

fn indicator(levels: &[Option<usize>], level: usize) -> optim::Column<'static> {
    optim::Column::Dense(levels.iter().map(|&own| f64::from(own == Some(level))).collect())
}
