//! The predictors among a table's columns: plain, transformed, or the mean of replicates.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Column, Lookup, Table};
use crate::{Error, MeasurementError, Predictors, Result};

/// The most readings that one predictor may have.
const MOST_READINGS: usize = 64;

/// A change of scale, made before anything else.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Transform {
    Log,
    Log1p,
}

/// A column's numbers, transformed. Missing values stay NaN.
pub(crate) fn numbers<'a>(
    table: &'a Table,
    column: usize,
    transform: Option<Transform>,
) -> Result<Cow<'a, [f64]>> {
    let (name, source) = (&table.names()[column], &table.columns()[column]);
    let values = source.numbers().ok_or_else(|| {
        let is_word = |label: &String| label.parse::<f64>().is_err();
        let word =
            (0..table.rows()).find_map(|row| Some((row, source.label(row).filter(is_word)?)));
        word.map_or_else(
            || Error::column(name, "must be numeric"),
            |(row, word)| Error::value(name, row, format!("'{word}'"), "numeric"),
        )
    })?;
    let (function, bound, rule): (fn(f64) -> f64, _, _) = match transform {
        None => return Ok(values),
        Some(Transform::Log) => (f64::ln, 0.0, "positive to take its log (log1p allows zeros)"),
        Some(Transform::Log1p) => (f64::ln_1p, -1.0, "above -1 for log1p"),
    };
    match values.iter().position(|&value| value <= bound) {
        Some(row) => Err(Error::value(name, row, values[row], rule)),
        None => Ok(values.iter().map(|&value| function(value)).collect()),
    }
}

/// Each row's mean over the readings that it has; NaN if it has none.
pub(crate) fn mean_of_readings(readings: &[Cow<[f64]>]) -> Vec<f64> {
    let mean = |row: usize| {
        let present = readings.iter().map(|reading| reading[row]).filter(|value| !value.is_nan());
        present.clone().sum::<f64>() / present.count() as f64
    };
    (0..readings[0].len()).map(mean).collect()
}

/// Repeated readings of one predictor.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Group {
    pub name: String,
    /// The column read on each occasion.
    pub occasions: Vec<Option<usize>>,
    /// Groups with the same number here share their occasions.
    pub block: usize,
}

impl Group {
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.occasions.iter().flatten().copied()
    }
}

/// Where a predictor comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Variable {
    Column(usize),
    Group(usize),
}

/// The predictors of a table, and the means to read them.
pub(crate) struct Variables<'a> {
    pub table: &'a Table<'a>,
    pub lookup: Lookup<'a>,
    list: Vec<Variable>,
    pub groups: Vec<Group>,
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
            groups,
            group_by_name,
            group_of_column,
            transforms,
        };
        this.index_groups()?;

        let reserved: Vec<usize> =
            reserved.iter().map(|name| this.lookup.find(name)).collect::<Result<_>>()?;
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
        Ok(this)
    }

    fn index_groups(&mut self) -> Result<()> {
        for (index, group) in self.groups.iter().enumerate() {
            let clash = self
                .lookup
                .exact(&group.name)
                .is_some_and(|column| !group.columns().any(|own| own == column));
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
        let column = self.lookup.get(name).ok_or_else(|| Error::unknown_column(name, known))?;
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
        }
    }

    pub fn columns(&self, variable: Variable) -> Vec<usize> {
        match variable {
            Variable::Column(column) => vec![column],
            Variable::Group(group) => self.groups[group].columns().collect(),
        }
    }

    pub fn transform(&self, column: usize) -> Option<Transform> {
        self.transforms.get(&column).copied()
    }

    /// A column's numbers on the scale on which they are fitted.
    pub fn reading(&self, column: usize) -> Result<Cow<'a, [f64]>> {
        numbers(self.table, column, self.transform(column))
    }

    /// Every predictor with its values, which are borrowed if they are the table's own.
    pub fn predictors(&self) -> Result<Vec<super::Predictor<'a>>> {
        self.list.iter().map(|&variable| Ok((variable, self.values(variable)?))).collect()
    }

    fn values(&self, variable: Variable) -> Result<Column<'a>> {
        let values = match variable {
            Variable::Column(column) if self.transform(column).is_none() => {
                return Ok(self.table.columns()[column].view());
            }
            Variable::Column(column) => self.reading(column)?,
            Variable::Group(group) => {
                let readings = self.groups[group].columns().map(|column| self.reading(column));
                mean_of_readings(&readings.collect::<Result<Vec<_>>>()?).into()
            }
        };
        Ok(Column::Numeric(values))
    }
}

fn find_groups(table: &Table, lookup: &Lookup, error: &MeasurementError) -> Result<Vec<Group>> {
    let check_count = |count: usize| {
        let fits = (2..=MOST_READINGS).contains(&count);
        crate::error::require("the number of readings", "between 2 and 64", count as f64, fits)
    };
    let mut groups = Vec::new();
    for (name, columns) in &error.replicates {
        check_count(columns.len())?;
        let occasions =
            columns.iter().map(|column| lookup.find(column).map(Some)).collect::<Result<_>>()?;
        groups.push(Group { name: name.clone(), occasions, block: columns.len() });
    }
    for (list, suffixes) in error.replicate_suffixes.iter().enumerate() {
        check_count(suffixes.len())?;
        let (mut found, mut positions) = (Vec::new(), HashMap::new());
        for (column, name) in table.names().iter().enumerate() {
            // The longest suffix wins, so that `x_11` is reading `_11` of x and not `1` of `x_1`.
            let stems = suffixes
                .iter()
                .enumerate()
                .filter_map(|(k, suffix)| Some((k, stem(name, suffix)?)));
            let Some((occasion, stem)) = stems.min_by_key(|found| found.1.len()) else { continue };
            let position = *positions.entry(stem).or_insert(found.len());
            if position == found.len() {
                let (occasions, block) = (vec![None; suffixes.len()], MOST_READINGS + 1 + list);
                found.push(Group { name: stem.to_owned(), occasions, block });
            }
            found[position].occasions[occasion] = Some(column);
        }
        found.retain(|group| group.columns().count() > 1);
        if found.is_empty() {
            return Err(Error::NoReplicates { suffixes: suffixes.clone() });
        }
        groups.append(&mut found);
    }
    Ok(groups)
}

fn stem<'n>(name: &'n str, suffix: &str) -> Option<&'n str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(suffix.len())?)?;
    (end.eq_ignore_ascii_case(suffix) && !stem.is_empty()).then_some(stem)
}
