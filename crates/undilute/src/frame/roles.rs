//! Which column plays which part in a fit.

use formula::Formula;
use serde::{Deserialize, Serialize};

use super::identifiers;
use crate::error::{Error, Result};
use crate::note::Note;
use crate::spec::{MeasurementError, Options, Predictors};
use crate::table::{Lookup, Table};
use crate::terms::{Transform, Variable, Variables, read_numbers};

/// The columns besides the response that say what happened in a row.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Outcome {
    /// The response's transform. Predictions are on that scale.
    pub transform: Option<Transform>,
    /// The number of trials, of which the response counts the successes or gives their share.
    pub trials: Option<String>,
    /// Whether that column counts only the failures.
    pub counts_failures: bool,
    /// The time of the event or of censoring.
    pub time: Option<String>,
    /// The time of entry.
    pub entry: Option<String>,
    /// The strata of the baseline hazard.
    pub strata: Vec<String>,
}

impl Outcome {
    pub(super) fn new(options: &Options, formula: Option<&Formula>) -> Self {
        let response = formula.map(|formula| &formula.response);
        Self {
            transform: match response {
                Some(formula::Response::Variable(own)) => Transform::of(&own.function),
                _ => None,
            },
            trials: options.trials.clone(),
            counts_failures: matches!(response, Some(formula::Response::Counts { .. })),
            time: options.time.clone(),
            entry: options.entry.clone(),
            strata: options.strata.clone(),
        }
    }
}

/// The columns that are added to the linear predictor, each after its transform.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Offsets(pub Vec<(String, Option<Transform>)>);

impl Offsets {
    pub(super) fn new(options: &Options, formula: Option<&Formula>) -> Self {
        let of_formula = formula.iter().flat_map(|formula| &formula.offsets);
        let of_formula = of_formula.map(|own| (own.column.clone(), Transform::of(&own.function)));
        Self(options.offset.iter().map(|name| (name.clone(), None)).chain(of_formula).collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.iter().map(|own| &own.0)
    }

    /// Their sum in every row of a table, with NaN for a blank; `None` if there are none.
    pub fn sum(&self, table: &Table, lookup: &Lookup) -> Result<Option<Vec<f64>>> {
        let mut sum = None;
        for (name, transform) in &self.0 {
            let values = read_numbers(table, &[lookup.find(name)?], *transform)?;
            let sum = sum.get_or_insert_with(|| vec![0.0; table.rows()]);
            sum.iter_mut().zip(values.iter()).for_each(|(sum, value)| *sum += value);
        }
        Ok(sum)
    }
}

/// The variables of a fit, and apart from its predictors the auxiliary ones.
pub(super) fn variables_of<'a>(
    table: &'a Table,
    response: &str,
    options: &Options,
    notes: &mut Vec<Note>,
) -> Result<(Variables<'a>, Vec<Variable>)> {
    let formula = options.parsed_formula()?;
    let offsets = Offsets::new(options, formula.as_ref());
    let roles = [
        &options.weights,
        &options.frequency,
        &options.trials,
        &options.group,
        &options.fold_column,
        &options.time,
        &options.entry,
        &options.cluster,
        &options.design_strata,
    ];
    let roles = roles.into_iter().flatten().chain(&options.strata).chain(offsets.names());
    let roles = roles.chain(options.error.sd.iter().map(|pair| &pair.1));
    let reserved = Vec::from_iter([response].into_iter().chain(roles.map(String::as_str)));
    let forced = Vec::from_iter(options.forced().filter(|_| formula.is_none()));
    let mut variables =
        Variables::new(table, &options.predictors, &options.error, &reserved, &forced)?;
    let named =
        formula.iter().flat_map(Formula::columns).filter_map(|name| variables.lookup.get(name));
    variables.requested.extend(Vec::from_iter(named));
    if formula.as_ref().is_none_or(Formula::has_dot) {
        identifiers::set_aside(&mut variables, notes);
    }

    let auxiliary: Vec<_> =
        options.auxiliary.iter().map(|name| variables.find(name)).collect::<Result<_>>()?;
    variables.list.retain(|variable| !auxiliary.contains(variable));
    if let Some(formula) = &formula {
        variables.expand(formula, options)?;
        if options.screen.is_some() && !variables.formula.is_plain() {
            let second = "interactions or curves in a formula".to_owned();
            return Err(Error::Conflict { first: "screening".to_owned(), second });
        }
    }
    for (position, (name, &variable)) in options.auxiliary.iter().zip(&auxiliary).enumerate() {
        let mut predictors = options.predictors.only.iter().flatten().chain(options.forced());
        let has_role = matches!(variable, Variable::Column(column) if variables.reserved.contains(&column))
            || variables.list.contains(&variable)
            || predictors.any(|other| variables.find(other) == Ok(variable));
        if has_role || auxiliary[..position].contains(&variable) {
            return Err(Error::column(name, "has another role, so it cannot be auxiliary"));
        }
    }
    Ok((variables, auxiliary))
}

/// The predictors that the options ask for, less those that only identify rows.
pub(crate) fn predictors_of<'a>(
    table: &'a Table,
    predictors: &Predictors,
    error: &MeasurementError,
    reserved: &[&str],
    forced: &[&String],
    notes: &mut Vec<Note>,
) -> Result<Variables<'a>> {
    let mut variables = Variables::new(table, predictors, error, reserved, forced)?;
    identifiers::set_aside(&mut variables, notes);
    Ok(variables)
}
