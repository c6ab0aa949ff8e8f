//! The response, and the family that it implies.

use super::aggregated::Aggregated;
use super::event::{self, Classes};
use crate::error::{Error, Result};
use crate::note::Note;
use crate::spec::{Family, Options};
use crate::table::{Column, Table, UsedRows};
use crate::terms::{Transform, distinct, range, read_numbers};

/// The response as numbers that its family accepts.
pub(crate) struct Response {
    pub name: String,
    pub family: Family,
    /// Present for a binomial or survival response.
    pub classes: Option<Classes>,
    pub values: Vec<f64>,
    /// What was taken off a least-squares response, to keep a large mean from costing precision.
    pub shift: f64,
    /// What the log-likelihood of successes out of trials has beyond that of each trial.
    pub log_combinations: f64,
}

impl Response {
    pub(super) fn new(
        table: &Table,
        column: usize,
        rows: &UsedRows,
        transform: Option<Transform>,
        aggregated: Option<&Aggregated>,
        options: &Options,
        notes: &mut Vec<Note>,
    ) -> Result<Self> {
        let name = table.names()[column].clone();
        if let Some(transform) = transform {
            // The logarithm is a column like any other, in a table of its own.
            let values = read_numbers(table, &[column], Some(transform))?;
            let table = Table::new([(format!("{transform}({name})"), Column::Numeric(values))])?;
            let options = Options {
                family: options.family.clone().or(Some(Family::Gaussian)),
                ..options.clone()
            };
            return Self::new(&table, 0, rows, None, aggregated, &options, notes);
        }
        let numbers = match table.columns()[column] {
            Column::Text(_) => None,
            _ => Some(rows.numbers(table, column, |_| Ok(()))?),
        };
        let family =
            options.family_for(numbers.as_deref().is_none_or(|y| distinct(y.iter().copied()) == 2));
        if family.is_binomial() || family.is_cox() {
            let event = options.event.as_deref();
            let (mut classes, values) = match aggregated.and_then(|own| own.events.as_ref()) {
                Some(events) => event::encode(&name, of_trials(events), Some("success"), notes)?,
                None if family.is_cox() => {
                    event::encode_status(&name, rows.classes(table, column, notes)?, event, notes)?
                }
                None => event::encode(&name, rows.classes(table, column, notes)?, event, notes)?,
            };
            aggregated.inspect(|own| own.recount(&mut classes, &values));
            let log_combinations = aggregated.map_or(0.0, |own| own.log_combinations);
            return Ok(Self {
                name,
                family,
                classes: Some(classes),
                values,
                shift: 0.0,
                log_combinations,
            });
        } else if options.event.is_some() {
            return Err(Error::Needs { option: "event".to_owned(), needs: "the binomial family" });
        }
        let values = rows.numbers(table, column, |y| family.likelihood().check(y))?;
        if matches!(family, Family::Poisson) && values.iter().all(|&count| count == 0.0) {
            return Err(Error::column(
                &name,
                "is zero in every row, so there is no rate to estimate",
            ));
        } else if let Some(at) = values.iter().position(|y| y.abs() > 1e100) {
            let value = format!("{:e}", values[at]);
            return Err(Error::value(&name, rows.indices[at], value, "at most 1e100 in size"));
        }
        if options.family.is_none() {
            notes.extend(doubt_linear_regression(&name, &values));
        }
        Ok(Self { name, family, classes: None, values, shift: 0.0, log_combinations: 0.0 })
    }

    /// Takes off the weighted mean of the response less the offset, exactly if that is constant.
    pub(super) fn centre(&mut self, offset: Option<&[f64]>, weights: Option<&[f64]>) {
        let value = |row: usize| self.values[row] - offset.map_or(0.0, |offset| offset[row]);
        let (origin, mut sum, mut total) = (value(0), 0.0, 0.0);
        for row in 0..self.values.len() {
            let weight = weights.map_or(1.0, |weights| weights[row]);
            (sum, total) = (sum + weight * (value(row) - origin), total + weight);
        }
        // Weights that overflow are refused later.
        self.shift = Some(origin + sum / total).filter(|mean| mean.is_finite()).unwrap_or(0.0);
        self.values.iter_mut().for_each(|y| *y -= self.shift);
    }
}

/// The outcomes of trials as classes, with the labels of those that occur.
fn of_trials(events: &[f64]) -> (Vec<String>, Vec<usize>) {
    let classes = Vec::from_iter(events.iter().map(|&event| usize::from(event != events[0])));
    let labels = if events[0] == 1.0 { ["success", "failure"] } else { ["failure", "success"] };
    let present = labels.into_iter().take(1 + usize::from(classes.contains(&1)));
    (present.map(String::from).collect(), classes)
}

/// A note on a response of categories or counts, for which nobody chose a family.
fn doubt_linear_regression(name: &str, values: &[f64]) -> Option<Note> {
    /// Too few to show a shape.
    const FEWEST_ROWS: usize = 10;
    let is_whole = values.iter().all(|y| y.fract() == 0.0 && *y >= 0.0);
    (is_whole && values.len() >= FEWEST_ROWS).then_some(())?;
    let ([low, high], column) = (range(values.iter().copied()), name.to_owned());
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    if low <= 1.0 && high == low + 2.0 {
        return Some(Note::ThreeValuedResponse { column });
    }
    // Counts come near zero and trail off upwards, which ages, scores and pressures do not.
    // Sums of money do, but run to thousands.
    let are_counts = 3.0 * low < mean && low < 10.0 && high < 1000.0 && mean < low.midpoint(high);
    are_counts.then_some(Note::CountResponse { column })
}
