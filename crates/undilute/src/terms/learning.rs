//! What a term takes from the training rows: its levels, knots and ranges.

use std::collections::HashMap;

use formula::{Coding, Function, NaturalSpline};

use super::expansion::{FormulaTerm, Source};
use super::parts::{Basis, Part};
use super::{Kind, Predictor, Term, Transform, Variable, Variables, read_numbers};
use crate::error::{Error, Result, list};
use crate::note::Note;
use crate::spec::Options;
use crate::table::{Column, Labels, Spellings, UsedRows};

/// The most labels that a factor may have.
const MOST_LEVELS: usize = 1000;
/// More than this earns a note.
const USUAL_LEVELS: usize = 30;
/// The most columns that one term may have.
const MOST_COLUMNS: usize = 10_000;

pub(super) struct Learner<'a> {
    pub variables: &'a Variables<'a>,
    pub rows: &'a UsedRows,
    pub options: &'a Options,
    pub notes: &'a mut Vec<Note>,
    /// The formula's sources that have been met, with whether each has blanks.
    pub parts: HashMap<usize, (Part, bool)>,
}

impl Learner<'_> {
    /// A variable as it is.
    pub fn plain(&mut self, (variable, column): &Predictor) -> Result<Term> {
        match column {
            Column::Text(labels) => self.factor(*variable, labels),
            _ => Ok(self.variables.numeric_term(*variable)),
        }
    }

    /// A term of a formula, given each variable's values.
    pub fn derived(
        &mut self,
        term: &FormulaTerm,
        predictors: &HashMap<Variable, &Predictor>,
    ) -> Result<Term> {
        let (mut parts, mut uncertain) = (Vec::new(), None);
        for &(position, coding) in &term.parts {
            let source = &self.variables.formula.sources[position];
            if !self.parts.contains_key(&position) {
                let predictor = predictors[&source.base];
                let learnt =
                    (self.part(source, predictor)?, !self.rows.blanks(&predictor.1).is_empty());
                self.parts.insert(position, learnt);
            }
            let (mut part, has_blanks) = self.parts[&position].clone();
            if coding == Coding::Full {
                part.basis = Basis::EveryLevel;
            }
            if (source.is_noisy || has_blanks) && term.parts.len() > 1 {
                uncertain = Some(parts.len());
            }
            parts.push(part);
        }
        let term = Term { name: term.label.clone(), kind: Kind::Formula { parts, uncertain } };
        if term.width() > MOST_COLUMNS {
            let problem =
                format!("has {} columns, and a term may have {MOST_COLUMNS}", term.width());
            return Err(Error::column(&term.name, problem));
        }
        Ok(term)
    }

    fn part(&mut self, own: &Source, predictor: &Predictor) -> Result<Part> {
        let (label, variables) = (own.label.clone(), self.variables);
        let mut source = match (&own.function, &predictor.1) {
            (Function::Factor, Column::Numeric(_) | Column::Sparse { .. }) => {
                self.factor(own.base, &Labels::of_numbers(&predictor.1))?
            }
            (Function::Factor | Function::Identity, _) => self.plain(predictor)?,
            _ => variables.numeric_term(own.base),
        };
        let Kind::Number { transform, .. } = &mut source.kind else {
            return Ok(Part { label, source, basis: Basis::Plain, range: None });
        };
        *transform = Transform::of(&own.function).or(*transform);
        let values = read_numbers(variables.table, &variables.columns(own.base), *transform)?;
        let basis = match &own.function {
            Function::Power(power) => Basis::Power(*power),
            // As in R, the knots come from every row that has a value.
            Function::Spline(options) => {
                Basis::Spline(NaturalSpline::from_data(&values, options).map_err(|why| {
                    Error::column(&source.name, format!("cannot have {label}: {why}"))
                })?)
            }
            _ => Basis::Plain,
        };
        let range = super::range(self.rows.select(values).iter().copied());
        Ok(Part { label, source, basis, range: Some(range) })
    }

    /// The labels that occur in these rows, in the column's order but for any chosen reference.
    fn factor(&mut self, variable: Variable, labels: &Labels) -> Result<Term> {
        let (name, mut occurs) =
            (self.variables.name(variable), vec![false; labels.levels().len()]);
        let codes = self.rows.indices.iter().filter_map(|&row| labels.codes()[row]);
        codes.for_each(|code| occurs[code as usize] = true);
        let present = labels.levels().iter().zip(occurs).filter(|level| level.1);
        let mut levels = Vec::from_iter(present.map(|level| level.0.clone()));
        if levels.len() > MOST_LEVELS {
            let problem = format!(
                "has {} different labels, and a text predictor may have {MOST_LEVELS}; exclude it",
                levels.len()
            );
            return Err(Error::column(name, problem));
        }
        let many = Note::ManyLabels { column: name.to_owned(), labels: levels.len() };
        if levels.len() > USUAL_LEVELS && !self.notes.contains(&many) {
            self.notes.push(many);
        }
        let is_own = |pair: &&(String, _)| self.variables.find(&pair.0) == Ok(variable);
        if let Some((_, label)) = self.options.reference.iter().rfind(is_own) {
            let problem = || format!("has no level '{label}'; its levels are {}", list(&levels));
            let position = Spellings::new(&levels, false).position(label);
            let position = position.ok_or_else(|| Error::column(name, problem()))?;
            levels[..=position].rotate_right(1);
        }
        let exact = self.variables.table.coding().is_exact(name);
        Ok(Term { name: name.to_owned(), kind: Kind::Text { levels, exact } })
    }
}
