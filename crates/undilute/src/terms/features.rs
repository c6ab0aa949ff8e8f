//! The columns of the design: numeric predictors as they are, and text ones as indicators.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::OnceLock;

use optim::{Design, InputError, Product};
use rayon::prelude::*;

use super::expansion::FormulaTerm;
use super::learning::Learner;
use super::{Predictor, Term, Variable, Variables, dense};
use crate::error::{Error, Result, require};
use crate::note::Note;
use crate::spec::Options;
use crate::table::{Column, UsedRows};

/// The most values that a formula may add to those of its table: 8 GB.
const MOST_DERIVED_VALUES: usize = 1_000_000_000;

/// What each column of the design stands for.
#[derive(Default)]
pub(crate) struct Features {
    /// The predictors, whose columns follow each other in this order.
    pub terms: Vec<Term>,
    pub names: Vec<String>,
    pub variables: Vec<Variable>,
    /// The columns that have no coefficient, and are there only for their products.
    pub hidden: Vec<usize>,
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
        let columns = Vec::from_iter(columns.into_iter().map(|own| dense(own, rows.len())));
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
        let (table, lookup, formula) = (variables.table, &variables.lookup, &variables.formula);
        let mut learner = Learner { variables, rows, options, notes, parts: HashMap::new() };
        let by_variable =
            predictors.iter().filter(|_| !formula.terms.is_empty()).map(|own| (own.0, own));
        let by_variable = HashMap::from_iter(by_variable);
        let mut derived_values = 0;
        for entry in entries(variables, predictors, &by_variable) {
            let (variable, term, source) = match entry {
                Entry::Plain(predictor) => {
                    (predictor.0, learner.plain(predictor)?, Some(&predictor.1))
                }
                Entry::Derived(own) => (own.variable, learner.derived(own, &by_variable)?, None),
            };
            match source {
                Some(Column::Numeric(values)) => {
                    columns.push(optim::Column::Dense(rows.select(values.clone())))
                }
                Some(Column::Sparse { rows: at, values, .. }) => {
                    columns.push(rows.select_sparse(at, values))
                }
                Some(Column::Text(_)) => columns.extend(term.columns(table, lookup, rows)?),
                None => {
                    derived_values += term.width() * rows.len();
                    let fits = derived_values <= MOST_DERIVED_VALUES;
                    require(
                        "the number of values in a formula's columns",
                        "at most a billion",
                        derived_values as f64,
                        fits,
                    )?;
                    columns.extend(term.columns(table, lookup, rows)?);
                }
            }
            this.names.extend(term.coefficient_names());
            this.variables.resize(this.names.len(), variable);
            this.terms.push(term);
        }
        for term in formula.terms.iter().filter(|term| term.is_hidden) {
            let columns = this.of(term.variable);
            this.hidden.extend(columns);
        }
        this.check_references(variables, options)?;
        Ok((this, columns))
    }

    fn check_references(&self, variables: &Variables, options: &Options) -> Result<()> {
        for (name, _) in &options.reference {
            let own = variables.name(variables.find(name)?);
            let is_number = |term: &Term| {
                term.parts()
                    .iter()
                    .any(|part| part.source.name == own && part.source.is_plain_number())
            };
            if self.terms.iter().any(is_number) {
                return Err(Error::column(
                    name,
                    "is a number, so it has no reference level; write factor() in a formula, or give --text",
                ));
            }
        }
        Ok(())
    }

    /// The columns that are a noisy or partly blank one times an exact one.
    pub fn products(&self, variables: &Variables, rows: &UsedRows) -> Result<Vec<Product>> {
        let mut products = Vec::new();
        for (term, columns) in self.spans() {
            for (column, (name, times)) in
                columns.zip(term.products(variables.table, &variables.lookup, rows)?)
            {
                let of = self.names.iter().position(|own| *own == name);
                products.extend(of.map(|of| Product { column, of, times }));
            }
        }
        Ok(products)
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

    /// The columns of the term that a user names. `age` serves for `ns(age, 3)`.
    pub fn columns_named(&self, variables: &Variables, name: &str) -> Result<Range<usize>> {
        let variable = variables.find(name)?;
        let own = self.of(variable);
        let stand_in = own.is_empty().then(|| variables.formula.main_effect(variable)).flatten();
        Ok(stand_in.map_or(own, |term| self.of(term)))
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

/// What gives the design its next columns.
enum Entry<'e, 'a> {
    Plain(&'e Predictor<'a>),
    Derived(&'e FormulaTerm),
}

/// The formula's terms, and then the predictors that it does not name.
fn entries<'e, 'a>(
    variables: &'e Variables,
    predictors: &'e [Predictor<'a>],
    by_variable: &HashMap<Variable, &'e Predictor<'a>>,
) -> Vec<Entry<'e, 'a>> {
    let formula = &variables.formula;
    let entry = |term: &'e FormulaTerm| match (term.variable, by_variable.get(&term.variable)) {
        (Variable::Derived(_), _) => Some(Entry::Derived(term)),
        (variable, Some(&predictor)) => {
            let is_plain = term.label == variables.name(variable)
                && term.parts[0].1 == formula::Coding::Contrasts;
            Some(if is_plain { Entry::Plain(predictor) } else { Entry::Derived(term) })
        }
        // Screening left it out.
        (_, None) => None,
    };
    let named: HashSet<_> = formula.sources.iter().map(|source| source.base).collect();
    let others = predictors.iter().filter(|own| !named.contains(&own.0)).map(Entry::Plain);
    formula.terms.iter().filter_map(entry).chain(others).collect()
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
