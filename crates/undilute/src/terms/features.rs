//! The columns of the design: numeric predictors as they are, and text ones as indicators.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use optim::{Design, InputError};
use rayon::prelude::*;

use super::{Kind, Predictor, Term, Variable, Variables, read_levels};
use crate::error::{Error, Result, list};
use crate::note::Note;
use crate::spec::Options;
use crate::table::{Column, Labels, Spellings, UsedRows};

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

/// The design's columns as they were observed, for a model of the predictors.
pub(crate) struct Observed<'a> {
    /// With NaN for a blank.
    pub columns: Vec<Cow<'a, [f64]>>,
    /// The number of blanks in each.
    pub blanks: Vec<usize>,
}

impl Features {
    /// Encodes predictors that have no blanks.
    pub fn encode<'a>(
        variables: &Variables,
        predictors: &[Predictor<'a>],
        rows: &UsedRows,
        options: &Options,
        notes: &mut Vec<Note>,
    ) -> Result<(Self, Design<'a>)> {
        for (variable, source) in predictors.iter().filter(|own| matches!(own.1, Column::Text(_))) {
            if let Some(&row) = rows.blanks(source).first() {
                return Err(Error::value(variables.name(*variable), row, "nothing", "filled in"));
            }
        }
        let (this, columns) = Self::columns(variables, predictors, rows, options, notes)?;
        let design = this.design(rows, columns)?;
        Ok((this, design))
    }

    /// Encodes predictors that may have blanks. In the design, each column's mean stands in for them.
    pub fn encode_with_blanks<'a>(
        variables: &Variables,
        predictors: &[Predictor<'a>],
        rows: &UsedRows,
        options: &Options,
        notes: &mut Vec<Note>,
    ) -> Result<(Self, Design<'a>, Observed<'a>)> {
        let is_empty = |own: &&Predictor| match &own.1 {
            Column::Numeric(values) => rows.indices.iter().all(|&row| values[row].is_nan()),
            other => rows.blanks(other).len() == rows.len(),
        };
        if let Some((variable, _)) = predictors.iter().find(is_empty) {
            return Err(Error::column(
                variables.name(*variable),
                "is blank in every row; exclude it",
            ));
        }
        let (this, columns) = Self::columns(variables, predictors, rows, options, notes)?;
        let dense = |column| match column {
            optim::Column::Dense(values) => values,
            sparse => (0..rows.len()).map(|row| sparse.get(row)).collect(),
        };
        let columns = Vec::from_iter(columns.into_iter().map(dense));
        let (filled, blanks) = columns.par_iter().map(fill_with_mean).unzip();
        let design = this.design(rows, filled)?;
        Ok((this, design, Observed { columns, blanks }))
    }

    fn columns<'a>(
        variables: &Variables,
        predictors: &[Predictor<'a>],
        rows: &UsedRows,
        options: &Options,
        notes: &mut Vec<Note>,
    ) -> Result<(Self, Vec<optim::Column<'a>>)> {
        let (mut this, mut columns) = (Self::default(), Vec::with_capacity(predictors.len() + 1));
        for &(variable, ref source) in predictors {
            let term = match *source {
                Column::Text(ref labels) => {
                    let name = variables.name(variable);
                    let mut levels = levels_present(name, labels, rows, notes)?;
                    let is_own = |pair: &&(String, _)| variables.find(&pair.0) == Ok(variable);
                    if let Some((_, label)) = options.reference.iter().rfind(is_own) {
                        let position = Spellings::new(&levels, false).position(label);
                        let problem = || format!("has no level '{label}' among {}", list(&levels));
                        let position = position.ok_or_else(|| Error::column(name, problem()))?;
                        levels[..=position].rotate_right(1);
                    }
                    let exact = variables.table.coding().is_exact(name);
                    let used = rows.indices.iter().copied();
                    let of_row = read_levels(name, &levels, exact, source, used)?;
                    columns.extend((1..levels.len()).map(|level| indicator(&of_row, level)));
                    Term { name: name.to_owned(), kind: Kind::Text { levels, exact } }
                }
                Column::Numeric(ref values) => {
                    columns.push(optim::Column::Dense(rows.select(values.clone())));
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
        Ok((this, columns))
    }

    fn design<'a>(&self, rows: &UsedRows, columns: Vec<optim::Column<'a>>) -> Result<Design<'a>> {
        Design::new(rows.len(), columns).map_err(|error| match error {
            InputError::NotFinite { column, row, value } => {
                Error::value(&self.names[column], rows.indices[row], value, "a finite number")
            }
            other => other.into(),
        })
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

    /// The columns of the term that a user names.
    pub fn columns_named(&self, variables: &Variables, name: &str) -> Result<Range<usize>> {
        Ok(self.of(variables.find(name)?))
    }

    /// Each term with its columns.
    pub fn spans(&self) -> impl Iterator<Item = (&Term, Range<usize>)> {
        self.terms.iter().scan(0, |end, term| {
            *end += term.width();
            Some((term, *end - term.width()..*end))
        })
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
    rows.indices
        .iter()
        .filter_map(|&row| labels.codes()[row])
        .for_each(|code| occurs[code as usize] = true);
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
    let value = |own: &Option<usize>| own.map_or(f64::NAN, |own| f64::from(own == level));
    optim::Column::Dense(levels.iter().map(value).collect())
}

/// The filled column, and its number of blanks.
fn fill_with_mean<'a>(values: &Cow<'a, [f64]>) -> (optim::Column<'a>, usize) {
    let blanks = values.iter().filter(|value| value.is_nan()).count();
    if blanks == 0 {
        return (optim::Column::Dense(values.clone()), 0);
    }
    // An infinite value must be left to be found in its own row.
    let sum: f64 = values.iter().filter(|value| value.is_finite()).sum();
    let mean = sum / (values.len() - blanks) as f64;
    let filled = values.iter().map(|&value| if value.is_nan() { mean } else { value });
    (optim::Column::Dense(filled.collect()), blanks)
}
