//! The fitted model: its encoding, its predictions and its saved form.

mod subjects;

use std::collections::BTreeMap;

use optim::Coefficients;
use serde::{Deserialize, Serialize};

use crate::data::{Data, Lookup, Transform, mean_of_readings, numbers};
use crate::{Error, Family, Options, RandomPart, Result, Table};
use subjects::Subjects;

const FORMAT: &str = "undilute-model";
const VERSION: u64 = 1;

/// What is known of the covariates in rows to be predicted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum NewRows {
    /// They are as noisy as the training rows. Corrected coefficients would be overconfident here.
    #[default]
    Noisy,
    /// They are free of error.
    Exact,
}

/// A coefficient for each kind of [`NewRows`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Effect {
    exact: f64,
    noisy: f64,
}

impl Effect {
    fn on(self, rows: NewRows) -> f64 {
        if rows == NewRows::Exact { self.exact } else { self.noisy }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
enum Input {
    /// The mean of whichever readings a row has.
    Number { name: String, readings: Vec<String>, transform: Option<Transform>, effect: Effect },
    /// An effect for each label.
    Text { name: String, effects: BTreeMap<String, Effect> },
}

/// Predicts from a table whose columns have the names that they had in training.
///
/// ```
/// use undilute::{Model, NewRows, Options, Penalty, Table};
///
/// let table = Table::numbered([vec![1.0, 2.0, 3.0].into()])?.with("y", vec![2.0, 4.0, 6.0])?;
/// let fit = undilute::fit(&table, "y", &Options { penalty: Penalty::None, ..Options::default() })?;
/// let model = Model::from_json(&fit.model.to_json()?)?;
/// let predictions = model.predict(&Table::numbered([vec![10.0, f64::NAN].into()])?, NewRows::Noisy)?;
/// assert!((predictions[0].unwrap() - 20.0).abs() < 1e-12 && predictions[1].is_none());
/// # Ok::<(), undilute::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    format: String,
    version: u64,
    family: Family,
    response: String,
    event: Option<String>,
    offset: Option<String>,
    intercept: Effect,
    inputs: Vec<Input>,
    subjects: Option<Subjects>,
}

impl Model {
    pub(crate) fn new(
        data: &Data,
        options: &Options,
        exact: &Coefficients,
        noisy: Option<&Coefficients>,
        random: Option<&RandomPart>,
    ) -> Self {
        let (noisy, mut effects) = (noisy.unwrap_or(exact), BTreeMap::<usize, Effect>::new());
        exact
            .terms
            .iter()
            .for_each(|&(column, value)| effects.entry(column).or_default().exact = value);
        noisy
            .terms
            .iter()
            .for_each(|&(column, value)| effects.entry(column).or_default().noisy = value);
        let (features, variables) = (&data.features, &data.variables);
        let mut firsts = Vec::from_iter(effects.keys().copied());
        firsts.dedup_by_key(|column| features.variables[*column]);
        let input = |column: usize| {
            let variable = features.variables[column];
            let (name, columns) =
                (variables.name(variable).to_owned(), variables.columns(variable));
            let Some(levels) = features.levels.get(&variable) else {
                let readings =
                    columns.iter().map(|&column| variables.table.names()[column].clone()).collect();
                return Input::Number {
                    name,
                    readings,
                    transform: variables.transform(columns[0]),
                    effect: effects[&column],
                };
            };
            let indicators = features
                .of(variable)
                .map(|column| effects.get(&column).copied().unwrap_or_default());
            Input::Text {
                name,
                effects: levels
                    .iter()
                    .cloned()
                    .zip([Effect::default()].into_iter().chain(indicators))
                    .collect(),
            }
        };
        Self {
            format: FORMAT.to_owned(),
            version: VERSION,
            family: data.response.family.clone(),
            response: data.response.name.clone(),
            event: data.response.event.clone(),
            offset: options.offset.clone(),
            intercept: Effect { exact: exact.intercept, noisy: noisy.intercept },
            inputs: firsts.into_iter().map(input).collect(),
            subjects: random.map(|random| Subjects::new(data, random)),
        }
    }

    /// The family.
    pub fn family(&self) -> &Family {
        &self.family
    }

    /// The name of the response.
    pub fn response(&self) -> &str {
        &self.response
    }

    /// For a binomial response, the label whose probability is predicted.
    pub fn event(&self) -> Option<&str> {
        self.event.as_deref()
    }

    /// The column that is added to the linear predictor.
    pub fn offset(&self) -> Option<&str> {
        self.offset.as_deref()
    }

    /// For a mixed model, the column that names each row's subject.
    pub fn group(&self) -> Option<&str> {
        self.subjects.as_ref().map(|subjects| subjects.group.as_str())
    }

    /// For a mixed model, how many rows belong to no subject that it knows. Those are predicted
    /// as the population's mean.
    pub fn rows_of_new_subjects(&self, table: &Table) -> Option<usize> {
        let subjects = self.subjects.as_ref()?.of_rows(table, &Lookup::new(table.names()));
        Some(subjects.iter().filter(|subject| subject.is_none()).count())
    }

    /// The intercept and the non-zero coefficients, named as in [`Fit::names`](crate::Fit::names).
    ///
    /// ```
    /// use undilute::{NewRows, Options, Penalty, Table};
    ///
    /// let table = Table::numbered([vec![1.0, 2.0, 3.0].into()])?.with("y", vec![2.0, 4.0, 6.0])?;
    /// let fit = undilute::fit(&table, "y", &Options { penalty: Penalty::None, ..Options::default() })?;
    /// let (_, terms) = fit.model.coefficients(NewRows::Exact);
    /// assert_eq!(terms, [("0".to_owned(), fit.coefficient("0"))]);
    /// # Ok::<(), undilute::Error>(())
    /// ```
    pub fn coefficients(&self, rows: NewRows) -> (f64, Vec<(String, f64)>) {
        let terms = self.inputs.iter().flat_map(|input| match input {
            Input::Number { name, effect, .. } => vec![(name.clone(), effect.on(rows))],
            Input::Text { name, effects } => (effects.iter())
                .map(|(label, effect)| (format!("{name}={label}"), effect.on(rows)))
                .collect(),
        });
        (self.intercept.on(rows), terms.filter(|term| term.1 != 0.0).collect())
    }

    /// The columns that predictions may read as numbers, and those that they may read as labels.
    pub fn columns(&self) -> (Vec<String>, Vec<String>) {
        let (mut numeric, mut text) = (Vec::from_iter(self.offset.clone()), Vec::new());
        for input in &self.inputs {
            match input {
                Input::Number { name, readings, .. } => {
                    numeric.extend(readings.iter().chain([name]).cloned())
                }
                Input::Text { name, .. } => text.push(name.clone()),
            }
        }
        text.extend(self.subjects.as_ref().map(|subjects| subjects.group.clone()));
        (numeric, text)
    }

    /// The mean response of each row, or `None` where a value that it needs is missing.
    ///
    /// A mixed model adds the random effects of each subject that it knows.
    pub fn predict(&self, table: &Table, rows: NewRows) -> Result<Vec<Option<f64>>> {
        let mean = |eta: f64| (!eta.is_nan()).then(|| self.family.likelihood().mean(eta));
        Ok(self.linear_predictor(table, rows)?.into_iter().map(mean).collect())
    }

    /// The linear predictor of each row, or NaN where a value that it needs is missing.
    pub fn linear_predictor(&self, table: &Table, rows: NewRows) -> Result<Vec<f64>> {
        let (lookup, mut eta) =
            (Lookup::new(table.names()), vec![self.intercept.on(rows); table.rows()]);
        let mut add = |name: &str, scale: f64, values: &[f64]| {
            eta.iter_mut().zip(values).for_each(|(eta, value)| *eta += scale * value);
            let overflow = eta.iter().position(|eta| eta.is_infinite());
            overflow.map_or(Ok(()), |row| {
                Err(Error::value(
                    name,
                    row,
                    format!("{:e}", values[row]),
                    "of a size that gives a finite prediction",
                ))
            })
        };
        if let Some(subjects) = &self.subjects {
            add(&subjects.group, 1.0, &subjects.shifts(table, &lookup)?)?;
        }
        if let Some(name) = &self.offset {
            add(name, 1.0, &numbers(table, lookup.find(name)?, None)?)?;
        }
        for input in &self.inputs {
            match input {
                Input::Number { name, readings, transform, effect } if effect.on(rows) != 0.0 => {
                    let mut columns =
                        Vec::from_iter(readings.iter().filter_map(|reading| lookup.get(reading)));
                    if columns.is_empty() {
                        // One column under a group's own name stands for its mean.
                        let first = readings.first().unwrap_or(name);
                        columns.push(lookup.get(name).map_or_else(|| lookup.find(first), Ok)?);
                    }
                    let values: Vec<_> = columns
                        .iter()
                        .map(|&j| numbers(table, j, *transform))
                        .collect::<Result<_>>()?;
                    add(name, effect.on(rows), &mean_of_readings(&values))?;
                }
                Input::Text { name, effects }
                    if effects.values().any(|effect| effect.on(rows) != 0.0) =>
                {
                    let column = &table.columns()[lookup.find(name)?];
                    let effect = |row: usize| match column.label(row) {
                        None => Ok(f64::NAN),
                        Some(label) => {
                            effects.get(&label).map(|effect| effect.on(rows)).ok_or_else(|| {
                                Error::value(
                                    name,
                                    row,
                                    format!("'{label}'"),
                                    "one of the labels that the model was fitted with",
                                )
                            })
                        }
                    };
                    add(name, 1.0, &(0..table.rows()).map(effect).collect::<Result<Vec<_>>>()?)?;
                }
                _ => {}
            }
        }
        Ok(eta)
    }

    /// The saved form, which reloads to identical predictions. A custom family has none.
    pub fn to_json(&self) -> Result<String> {
        if matches!(self.family, Family::Custom(_)) {
            return Err(Error::Model(format!("the custom family {} cannot be saved", self.family)));
        }
        serde_json::to_string_pretty(self).map_err(|error| Error::Model(error.to_string()))
    }

    /// Reads the saved form.
    pub fn from_json(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: Option<String>,
            version: Option<u64>,
        }
        let invalid = |error: serde_json::Error| Error::Model(error.to_string());
        let not_json =
            |error| Error::Model(format!("it is not the JSON that a fit saves ({error})"));
        let Header { format, version } = serde_json::from_str(text).map_err(not_json)?;
        match (format.as_deref(), version) {
            (Some(FORMAT), Some(VERSION)) => serde_json::from_str(text).map_err(invalid),
            (Some(FORMAT), Some(other)) => Err(Error::Model(format!(
                "its format is version {other}, and this release reads version {VERSION}"
            ))),
            _ => Err(Error::Model(format!("it lacks \"format\": \"{FORMAT}\" or a version"))),
        }
    }
}
