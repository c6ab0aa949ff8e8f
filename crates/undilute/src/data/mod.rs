//! From a named table to the numbers that a solver sees.

mod features;
mod folds;
mod lookup;
mod response;
mod rows;
mod table;
mod variables;

use std::sync::Arc;

use optim::{Design, Rows, Sample};

use crate::error::at_least;
use crate::screen::{Survivors, screen_for_fit};
use crate::{Error, Options, Result};
pub(crate) use features::Features;
pub(crate) use lookup::Lookup;
pub(crate) use response::{Response, distinct};
pub use rows::Dropped;
pub(crate) use rows::UsedRows;
pub(crate) use table::plain_integer;
pub use table::{Column, Labels, Table};
pub(crate) use variables::{Transform, Variable, Variables, mean_of_readings, numbers};

/// A variable with its values on all of the table's rows.
pub(crate) type Predictor<'a> = (Variable, Column<'a>);

/// The grouping of a mixed model.
pub(crate) struct Subjects {
    pub labels: Arc<[String]>,
    pub of_row: Vec<usize>,
    /// The values of each column that has a random slope.
    pub slopes: Vec<Vec<f64>>,
}

/// Everything that a fit reads from its table, on the rows that it uses.
pub(crate) struct Data<'a> {
    pub variables: Variables<'a>,
    pub rows: UsedRows,
    pub response: Response,
    /// What was taken off a least-squares response, to keep a large mean from costing precision.
    pub response_shift: f64,
    pub weights: Option<Vec<f64>>,
    pub offset: Option<Vec<f64>>,
    pub subjects: Option<Subjects>,
    /// The rows of each fold; empty if the fit has no use for them.
    pub folds: Vec<Vec<usize>>,
    pub features: Features,
    pub survivors: Option<Survivors>,
}

impl<'a> Data<'a> {
    pub fn read(table: &'a Table, response: &str, options: &Options) -> Result<(Self, Design<'a>)> {
        at_least("a fit", 2, "rows", table.rows())?;
        let roles = [&options.weights, &options.offset, &options.group, &options.fold_column];
        let reserved = Vec::from_iter(
            [response].into_iter().chain(roles.into_iter().flatten().map(String::as_str)),
        );
        let forced = Vec::from_iter(options.unpenalized.iter().chain(&options.random_slopes));
        let variables =
            Variables::new(table, &options.predictors, &options.error, &reserved, &forced)?;
        let reserved: Vec<usize> =
            reserved.iter().map(|name| variables.lookup.find(name)).collect::<Result<_>>()?;
        let mut predictors = variables.predictors()?;

        let forced: Vec<Variable> =
            forced.iter().map(|name| variables.find(name)).collect::<Result<_>>()?;
        let screen =
            |keep| screen_for_fit(&variables, &predictors, reserved[0], &forced, keep, options);
        let screener = options.screen.map(screen).transpose()?;
        let rows = if options.drop_incomplete || screener.is_some() {
            let named =
                |&column: &usize| (table.names()[column].as_str(), &table.columns()[column]);
            let needed = predictors
                .iter()
                .filter(|(variable, _)| screener.as_ref().is_none_or(|s| s.keeps(*variable)));
            let others = needed.map(|(variable, column)| (variables.name(*variable), column));
            UsedRows::complete(
                named(&reserved[0]),
                &Vec::from_iter(reserved[1..].iter().map(named).chain(others)),
            )?
        } else {
            UsedRows::all(table.rows())
        };
        at_least("a fit", 2, "complete rows", rows.len())?;

        let mut response = Response::new(table, reserved[0], &rows, options)?;
        let column =
            |name: &Option<String>| name.as_deref().and_then(|name| variables.lookup.get(name));
        let not_negative = |weight| if weight >= 0.0 { Ok(()) } else { Err("zero or more") };
        let weights =
            column(&options.weights).map(|j| rows.numbers(table, j, not_negative)).transpose()?;
        let offset =
            column(&options.offset).map(|j| rows.numbers(table, j, |_| Ok(()))).transpose()?;
        let subjects = column(&options.group).map(|j| rows.classes(table, j)).transpose()?;
        if let (Some(weights), Some(event)) = (&weights, &response.event) {
            let weighed =
                response.values.iter().zip(weights).filter(|row| *row.1 > 0.0).map(|row| *row.0);
            if distinct(&Vec::from_iter(weighed)) < 2 {
                return Err(Error::column(
                    &response.name,
                    format!(
                        "has zero weight in a whole class: it needs rows with and without '{event}'"
                    ),
                ));
            }
        }

        let groups = subjects.as_ref().map(|subjects| &subjects.1[..]);
        let folds = match column(&options.fold_column) {
            Some(j) => {
                let (labels, folds) = rows.classes(table, j)?;
                folds::given(&table.names()[j], &folds, labels.len(), groups)?
            }
            None if options.may_cross_validate() => {
                let classes = response.event.as_ref().map(|_| &response.values[..]);
                folds::draw(rows.len(), classes, groups, options)?
            }
            None => Vec::new(),
        };
        if let Some(event) = response.event.as_ref().filter(|_| options.may_cross_validate()) {
            folds::check_classes(&folds, &response.values, weights.as_deref()).map_err(|problem| {
                Error::column(&response.name, format!("has too few rows {problem} '{event}' to cross-validate: one fold holds that whole class"))
            })?;
        }
        let survivors =
            screener.map(|screener| screener.repeat_in_folds(&rows, &folds)).transpose()?;
        if let Some(survivors) = &survivors {
            predictors.retain(|predictor| survivors.is_needed(predictor.0));
        }
        let (features, design) = Features::encode(&variables, predictors, &rows)?;

        let slope = |name: &String| {
            let column = variables.lookup.find(name)?;
            Ok(rows.select(variables.reading(column)?).into_owned())
        };
        let slopes = options.random_slopes.iter().map(slope).collect::<Result<_>>()?;
        let subjects =
            subjects.map(|(labels, of_row)| Subjects { labels: labels.into(), of_row, slopes });

        let mut response_shift = 0.0;
        if options.intercept && response.family.likelihood().is_least_squares() {
            response_shift = centre(&response.values, offset.as_deref(), weights.as_deref());
            response.values.iter_mut().for_each(|y| *y -= response_shift);
        }
        let data = Self {
            variables,
            rows,
            response,
            response_shift,
            weights,
            offset,
            subjects,
            folds,
            features,
            survivors,
        };
        Ok((data, design))
    }

    /// All the rows used.
    pub fn sample<'s>(&'s self, design: &'s Design, intercept: bool) -> Result<Sample<'s>> {
        let (weights, offset) = (self.weights.as_deref(), self.offset.as_deref());
        Ok(Sample::new(
            design,
            Rows { response: &self.response.values, weights, offset },
            intercept,
        )?)
    }

    /// The design's columns for a named predictor; none if screening or the options left it out.
    pub fn features_of(&self, name: &str) -> Result<std::ops::Range<usize>> {
        Ok(self.features.of(self.variables.find(name)?))
    }
}

/// The weighted mean of the response less the offset, which is exact if that is constant.
fn centre(response: &[f64], offset: Option<&[f64]>, weights: Option<&[f64]>) -> f64 {
    let value = |row: usize| response[row] - offset.map_or(0.0, |offset| offset[row]);
    let (origin, mut sum, mut total) = (value(0), 0.0, 0.0);
    for row in 0..response.len() {
        let weight = weights.map_or(1.0, |weights| weights[row]);
        (sum, total) = (sum + weight * (value(row) - origin), total + weight);
    }
    // Weights that are all zero, or overflow, are refused later.
    Some(origin + sum / total).filter(|mean| mean.is_finite()).unwrap_or(0.0)
}
