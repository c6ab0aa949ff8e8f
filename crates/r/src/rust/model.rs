//! The part of a fit that predicts. R holds it as the text of a model file, which `saveRDS` keeps.

use std::path::Path;

use extendr_api::prelude::*;
use serde::Deserialize;
use undilute::{Model, NewRows};

use crate::convert::{numbers, read, record, strings, text};
use crate::{guarded, table, work};

/// What to predict.
#[derive(Default, Deserialize)]
struct Request {
    /// Whether it is the linear predictor and not the mean.
    linear: bool,
    /// The time by which a Cox model's risk is wanted instead.
    at: Option<f64>,
    exact: bool,
}

/// Each row's prediction, and the notes on the rows.
#[extendr]
fn predict_rows(model: &str, data: List, request: Robj, control: List) -> List {
    guarded(|| {
        let (model, table) = (Model::from_json(model)?, table::borrow(&data)?);
        let Request { linear, at, exact } = read(&request)?;
        let rows = if exact { NewRows::Exact } else { NewRows::Noisy };
        let or_blank = |all: Vec<Option<f64>>| {
            Vec::from_iter(all.into_iter().map(|value| value.unwrap_or(f64::NAN)))
        };
        let (notes, values) = work::run(&control, |_| {
            let notes = model.review(&table, rows)?;
            let values = match at {
                Some(time) => or_blank(model.risk(&table, rows, time)?),
                None if linear => model.linear_predictor(&table, rows)?,
                None => or_blank(model.predict(&table, rows)?),
            };
            Ok((notes, values))
        })?;
        Ok(list!(values = numbers(values), notes = strings(notes)).into())
    })
}

/// What a model reads, and its coefficients.
#[extendr]
fn describe_model(model: &str) -> List {
    guarded(|| {
        let model = Model::from_json(model)?;
        let (numeric, labels) = model.columns();
        let (intercept, terms) = model.coefficients(NewRows::Exact);
        Ok(list!(
            family = model.family().to_string(),
            response = text(model.response()),
            event = record(model.event())?,
            numbers = strings(numeric),
            labels = strings(labels),
            roles = list!(
                offset = strings(model.offset()),
                group = strings(model.group()),
                strata = strings(&model.outcome().strata)
            ),
            intercept = intercept,
            names = strings(terms.iter().map(|term| &term.0)),
            coefficients = numbers(terms.iter().map(|term| term.1))
        )
        .into())
    })
}

/// Writes the whole file or none of it.
#[extendr]
fn save_model(model: &str, file: &str) -> List {
    guarded(|| {
        undilute_io::write_file(Path::new(file), model)
            .map_err(|error| format!("cannot write '{file}': {error}"))?;
        Ok(().into())
    })
}

/// The text of a model file, once it is known to hold a model.
#[extendr]
fn open_model(file: &str) -> List {
    guarded(|| {
        let model = std::fs::read_to_string(file)
            .map_err(|error| format!("cannot read '{file}': {error}"))?;
        Ok(Model::from_json(&model)?.to_json()?.into())
    })
}

extendr_module! {
    mod model;
    fn predict_rows;
    fn describe_model;
    fn save_model;
    fn open_model;
}
