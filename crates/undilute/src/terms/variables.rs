//! The predictors among a table's columns: plain, transformed, or the mean of replicates.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::expansion::Expansion;
use super::readings::{Group, find_groups};
use super::{Kind, Term, Transform, read_numbers};
use crate::error::{Error, Result};
use crate::note::Note;
use crate::spec::{MeasurementError, Predictors};
use crate::table::{Column, Lookup, Table};

/// Where a predictor comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Variable {
    Column(usize),
    Group(usize),
    /// A term of the formula that stands for no single variable, by its position.
    Derived(usize),
}

/// A variable with its values on all of the table's rows.
pub(crate) type Predictor<'a> = (Variable, Column<'a>);

/// The predictors of a table, and the means to read them.
pub(crate) struct Variables<'a> {
    pub table: &'a Table<'a>,
    pub lookup: Lookup<'a>,
    pub list: Vec<Variable>,
    /// The columns that have other roles, the response first.
    pub reserved: Vec<usize>,
    /// The columns that were asked for by name.
    pub requested: HashSet<usize>,
    pub groups: Vec<Group>,
    /// Empty without a formula.
    pub formula: Expansion,
    group_by_name: HashMap<String, usize>,
    group_of_column: HashMap<usize, usize>,
    transforms: HashMap<usize, Transform>,
}

impl<'a> Variables<'a> {
    /// `reserved` are the response and any columns with other roles, and `forced` are predictors
    /// come what may.
    pub fn new(
        table: &'a Table,
        predictors: &Predictors,
        error: &MeasurementError,
        reserved: &[&str],
        forced: &[&String],
    ) -> Result<Self> {
        let lookup = Lookup::new(table.names());
        let groups = find_groups(table, &lookup, error)?;
        let (group_by_name, group_of_column, transforms) = Default::default();
        let mut this = Self {
            table,
            lookup,
            list: Vec::new(),
            reserved: Vec::new(),
            requested: HashSet::new(),
            groups,
            formula: Expansion::default(),
            group_by_name,
            group_of_column,
            transforms,
        };
        let reserved: Vec<usize> =
            reserved.iter().map(|name| this.lookup.find(name)).collect::<Result<_>>()?;
        this.index_groups(&reserved)?;
        if reserved[1..].contains(&reserved[0]) {
            let name = &table.names()[reserved[0]];
            return Err(Error::column(name, "is the response, so it cannot have another role"));
        }
        let mut wanted = vec![predictors.only.is_none(); table.names().len()];
        reserved.iter().for_each(|&column| wanted[column] = false);
        let included =
            predictors.only.iter().flatten().chain(forced.iter().copied()).map(|name| (name, true));
        for (name, include) in included.chain(predictors.exclude.iter().map(|name| (name, false))) {
            for column in this.columns(this.find(name)?) {
                if include && reserved.contains(&column) {
                    return Err(Error::column(
                        name,
                        "has another role, so it cannot be a predictor",
                    ));
                } else if !include && forced.contains(&name) {
                    return Err(Error::column(
                        name,
                        "cannot be both excluded and always in the model",
                    ));
                }
                wanted[column] = include;
                this.requested.extend(include.then_some(column));
            }
        }
        if let Some(&column) =
            reserved.iter().find(|column| this.group_of_column.contains_key(column))
        {
            return Err(Error::column(
                &table.names()[column],
                "has another role, so it cannot be a replicate",
            ));
        }
        let variable = |column: usize| match this.group_of_column.get(&column) {
            None => Some(Variable::Column(column)),
            Some(&group) => (this.groups[group].columns().next() == Some(column))
                .then_some(Variable::Group(group)),
        };
        this.list =
            (0..wanted.len()).filter(|&column| wanted[column]).filter_map(variable).collect();

        for (names, transform) in
            [(&predictors.log, Transform::Log), (&predictors.log1p, Transform::Log1p)]
        {
            for name in names {
                // One reading stands for its group, whose readings must share a scale.
                let group =
                    this.lookup.exact(name).and_then(|column| this.group_of_column.get(&column));
                let variable =
                    group.map_or_else(|| this.find(name), |&group| Ok(Variable::Group(group)))?;
                for column in this.columns(variable) {
                    this.requested.insert(column);
                    if reserved.contains(&column) {
                        return Err(Error::column(
                            name,
                            "is not a predictor, and only predictors are transformed",
                        ));
                    } else if this
                        .transforms
                        .insert(column, transform)
                        .is_some_and(|other| other != transform)
                    {
                        return Err(Error::column(name, "cannot take both log and log1p"));
                    }
                }
            }
        }
        Ok(Self { reserved, ..this })
    }

    fn index_groups(&mut self, reserved: &[usize]) -> Result<()> {
        for (index, group) in self.groups.iter().enumerate() {
            let clash =
                self.lookup.exact(&group.name).is_some_and(|other| reserved.contains(&other));
            if self.group_by_name.insert(group.name.clone(), index).is_some() || clash {
                return Err(Error::column(
                    &group.name,
                    "is the name of a replicate group and of something else",
                ));
            }
            for column in group.columns() {
                if self.group_of_column.insert(column, index).is_some() {
                    return Err(Error::column(
                        &self.table.names()[column],
                        "is given as a replicate twice",
                    ));
                }
            }
        }
        Ok(())
    }

    /// The variable of a name, whether or not it is in the list.
    pub fn find(&self, name: &str) -> Result<Variable> {
        if let Some(&group) = self.group_by_name.get(name) {
            return Ok(Variable::Group(group));
        }
        let known = self.groups.iter().map(|group| &group.name).chain(self.table.names());
        let Some(column) = self.lookup.get(name) else {
            let group = self.groups.iter().position(|group| group.name.eq_ignore_ascii_case(name));
            let other = group.map(Variable::Group).or_else(|| self.formula.find(name));
            return other.ok_or_else(|| Error::unknown_column(name, known));
        };
        match self.group_of_column.get(&column) {
            None => Ok(Variable::Column(column)),
            Some(&group) => Err(Error::column(
                name,
                format!("is a reading of '{}'; use that name", self.groups[group].name),
            )),
        }
    }

    pub fn name(&self, variable: Variable) -> &str {
        match variable {
            Variable::Column(column) => &self.table.names()[column],
            Variable::Group(group) => &self.groups[group].name,
            Variable::Derived(term) => &self.formula.terms[term].label,
        }
    }

    pub fn columns(&self, variable: Variable) -> Vec<usize> {
        match variable {
            Variable::Column(column) => vec![column],
            Variable::Group(group) => self.groups[group].columns().collect(),
            Variable::Derived(term) => {
                let parts = self.formula.terms[term].parts.iter();
                parts.flat_map(|part| self.columns(self.formula.sources[part.0].base)).collect()
            }
        }
    }

    /// The terms that a term brings with it.
    pub fn lower_order(&self, variable: Variable) -> &[Variable] {
        if let Variable::Derived(term) = variable {
            &self.formula.terms[term].lower_order
        } else {
            &[]
        }
    }

    /// Whether this is anything but a column that is a predictor by default.
    pub fn is_requested(&self, name: &str) -> bool {
        self.lookup.exact(name).is_none_or(|column| self.requested.contains(&column))
    }

    /// Whether a column has the name of a group of readings, as their mean often does.
    pub fn is_namesake(&self, column: usize) -> bool {
        self.group_by_name.contains_key(&self.table.names()[column])
    }

    pub fn transform(&self, column: usize) -> Option<Transform> {
        self.transforms.get(&column).copied()
    }

    pub(super) fn set_transform(&mut self, columns: &[usize], transform: Transform) {
        self.transforms.extend(columns.iter().map(|&column| (column, transform)));
    }

    /// A column's numbers on the scale on which they are fitted.
    pub fn reading(&self, column: usize) -> Result<Cow<'a, [f64]>> {
        read_numbers(self.table, &[column], self.transform(column))
    }

    /// Each variable with its values, which are borrowed if they are the table's own.
    pub fn read(&self, list: &[Variable], notes: &mut Vec<Note>) -> Result<Vec<Predictor<'a>>> {
        let mut values = |variable| match variable {
            Variable::Column(column) if self.transform(column).is_none() => {
                Ok(self.table.tidy(column, notes))
            }
            _ => {
                let columns = self.columns(variable);
                read_numbers(self.table, &columns, self.transform(columns[0])).map(Column::Numeric)
            }
        };
        list.iter().map(|&variable| Ok((variable, values(variable)?))).collect()
    }

    /// How a numeric variable is read.
    pub(super) fn numeric_term(&self, variable: Variable) -> Term {
        let (readings, transform) = match variable {
            Variable::Column(column) => (Vec::new(), self.transform(column)),
            _ => {
                let columns = self.columns(variable);
                let names = columns.iter().map(|&column| self.table.names()[column].clone());
                (names.collect(), self.transform(columns[0]))
            }
        };
        Term { name: self.name(variable).to_owned(), kind: Kind::Number { readings, transform } }
    }
}
