//! The response, and the family that it implies.

use super::{Column, Table, UsedRows};
use crate::error::list;
use crate::{Error, Family, Options, Result};

/// The response as numbers that its family accepts.
pub(crate) struct Response {
    pub name: String,
    pub family: Family,
    /// The label that is coded 1, for a binomial response.
    pub event: Option<String>,
    pub values: Vec<f64>,
}

impl Response {
    pub fn new(table: &Table, column: usize, rows: &UsedRows, options: &Options) -> Result<Self> {
        let name = table.names()[column].clone();
        let numbers = match table.columns()[column] {
            Column::Text(_) => None,
            _ => Some(rows.numbers(table, column, |_| Ok(()))?),
        };
        let binary = options.event.is_some()
            || options.loss.is_some()
            || numbers.as_deref().is_none_or(|y| distinct(y) == 2);
        let family = options.family.clone().unwrap_or(if binary {
            Family::Binomial
        } else {
            Family::Gaussian
        });
        if family.is_binomial() {
            let (event, values) =
                encode_events(&name, rows.classes(table, column)?, options.event.as_deref())?;
            return Ok(Self { name, family, event: Some(event), values });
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
            return Err(Error::value(
                &name,
                rows.indices[at],
                format!("{:e}", values[at]),
                "at most 1e100 in size",
            ));
        }
        Ok(Self { name, family, event: None, values })
    }
}

/// The number of different values, counting no further than three.
pub(crate) fn distinct(values: &[f64]) -> usize {
    let mut seen = Vec::with_capacity(3);
    for value in values {
        if !seen.contains(value) {
            seen.push(*value);
            if seen.len() == 3 {
                break;
            }
        }
    }
    seen.len()
}

fn encode_events(
    name: &str,
    (labels, classes): (Vec<String>, Vec<usize>),
    event: Option<&str>,
) -> Result<(String, Vec<f64>)> {
    let number = |label: &str| label.parse::<f64>().ok();
    // `Yes` is `yes`, and `1.0` is `1`, unless case alone tells the two classes apart.
    let by_case = labels.len() == 2 && labels[0].eq_ignore_ascii_case(&labels[1]);
    let key = |label: &str| match number(label) {
        Some(value) => value.to_string(),
        None if by_case => label.to_owned(),
        None => label.to_lowercase(),
    };
    let keys = Vec::from_iter(labels.iter().map(|label| key(label)));
    let kinds = keys.iter().collect::<std::collections::HashSet<_>>().len();
    let chosen = match event {
        Some(event) => keys.iter().position(|other| *other == key(event)).ok_or_else(|| {
            Error::column(
                name,
                format!("never holds the event '{event}'; its values are {}", list(&labels)),
            )
        })?,
        None if kinds > 2 => {
            let problem = format!(
                "has {kinds} values ({}), but a binomial response has two; name one as the event to set it against the rest",
                list(&labels)
            );
            return Err(Error::column(name, problem));
        }
        None => {
            let order = |&a: &usize, &b: &usize| match (number(&keys[a]), number(&keys[b])) {
                (Some(a), Some(b)) => a.total_cmp(&b),
                _ => keys[a].cmp(&keys[b]),
            };
            (0..keys.len()).rev().max_by(order).unwrap_or(0)
        }
    };
    if kinds == 1 {
        return Err(Error::OneClass { column: name.to_owned(), present: labels[0].clone() });
    }
    let values = classes.iter().map(|&class| f64::from(keys[class] == keys[chosen])).collect();
    Ok((labels[chosen].clone(), values))
}
