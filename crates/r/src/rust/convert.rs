//! Between R's values and Rust's.

use extendr_api::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Outcome;

/// An element of a list, which stays borrowed from it.
pub fn field<'a>(list: &'a List, name: &str) -> Outcome<&'a Robj> {
    let position = list.names().and_then(|mut names| names.position(|own| own == name));
    Ok(&list.as_slice()[position.ok_or_else(|| format!("a list lacks '{name}'"))?])
}

/// Reads options from nested lists of the same shape. An error names the option at fault.
pub fn read<'a, T: Deserialize<'a> + Default>(value: &'a Robj) -> Outcome<T> {
    // extendr cannot read an empty list as a map: R gives its names no valid address.
    if value.is_empty() {
        return Ok(T::default());
    }
    Ok(serde_path_to_error::deserialize(value)?)
}

/// Text that R can hold, which a NUL from a model file would not be.
pub fn text(value: impl ToString) -> String {
    value.to_string().replace('\0', "\\0")
}

pub fn strings(values: impl IntoIterator<Item = impl ToString>) -> Robj {
    Vec::from_iter(values.into_iter().map(text)).into()
}

/// Numbers, with R's `NA` for the library's NaN.
pub fn numbers(values: impl IntoIterator<Item = f64>) -> Robj {
    let known = |value: f64| if value.is_nan() { f64::na() } else { value };
    Vec::from_iter(values.into_iter().map(known)).into()
}

/// Positions as R counts them, from 1.
pub fn positions(values: impl IntoIterator<Item = usize>) -> Robj {
    Vec::from_iter(values.into_iter().map(|position| position as i32 + 1)).into()
}

/// A result with the keys of its JSON, as lists and vectors.
pub fn record(result: impl Serialize) -> Outcome {
    from_json(&serde_json::to_value(result)?)
}

fn from_json(value: &Value) -> Outcome {
    Ok(match value {
        Value::Null => ().into(),
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => number.as_f64().into(),
        Value::String(string) => text(string).into(),
        Value::Array(items) => collection(items.iter())?,
        Value::Object(entries) => {
            let mut named = collection(entries.values())?;
            named.set_names(entries.keys().map(text))?;
            named
        }
    })
}

/// A vector if the items are all numbers or all text, and else a list.
fn collection<'a>(items: impl Iterator<Item = &'a Value> + Clone) -> Outcome {
    if let Some(values) = items.clone().map(Value::as_f64).collect::<Option<Vec<_>>>() {
        Ok(values.into())
    } else if let Some(values) = items.clone().map(Value::as_str).collect::<Option<Vec<_>>>() {
        Ok(strings(values))
    } else {
        Ok(List::from_values(items.map(from_json).collect::<Outcome<Vec<_>>>()?).into())
    }
}
