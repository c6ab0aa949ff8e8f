//! `undilute predict`.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use serde::Serialize;
use undilute::{Cells, Model, NewRows, Note, Performance, Table};
use undilute_cli::csv;
use undilute_io::Needed;

use super::reading::ReadArgs;
use crate::context::{Context, Input, print, print_json, tell, tell_notes};
use crate::report;

/// Predict each row from a saved model, and score the predictions if the response is there
#[derive(clap::Args)]
#[command(after_help = "Examples:
  undilute predict model.json new.csv --id patient > predictions.csv
  undilute predict cox.json new.csv --at 5")]
pub struct Args {
    /// A file written by `undilute fit --save`
    model: PathBuf,
    /// The rows to predict; columns are matched by name
    data: PathBuf,
    /// The new covariates are free of error (default: as noisy as those that were fitted)
    #[arg(long)]
    exact: bool,
    /// A column to print beside the predictions
    #[arg(long, value_name = "COL")]
    id: Option<String>,
    /// For a Cox model, the risk of the event by this time, instead of the relative hazard
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    at: Option<f64>,
    /// A column of sampling weights or frequencies, for the score
    #[arg(long, value_name = "COL")]
    weights: Option<String>,
    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Serialize)]
struct Predicted<'a> {
    /// JSON writes NaN as null.
    predictions: &'a [f64],
    #[serde(skip_serializing_if = "Option::is_none")]
    ids: Option<Vec<Option<String>>>,
    event: Option<&'a str>,
    rows_of_new_subjects: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    performance: Option<&'a Performance>,
    notes: Vec<Note>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let name = || self.model.display().to_string();
        let model = Model::from_json(&std::fs::read_to_string(&self.model).with_context(name)?)
            .with_context(name)?;
        let input = self.input(&model)?;
        let ids = self.id.as_deref().map(|name| labels(&input.table, name)).transpose()?;
        let rows = if self.exact { NewRows::Exact } else { NewRows::Noisy };
        let notes = model.review(&input.table, rows)?;
        let (predictions, seconds) = input.compute(|table, _| match self.at {
            Some(time) => model.risk(table, rows, time),
            None => model.predict(table, rows),
        });
        let predictions =
            Vec::from_iter(predictions?.into_iter().map(|own| own.unwrap_or(f64::NAN)));
        tell_notes(&notes);
        let blank = predictions.iter().filter(|prediction| prediction.is_nan()).count();
        if blank > 0 {
            let rows = predictions.len();
            let has_entry = self.at.is_some() && model.outcome().entry.is_some();
            let late = if has_entry { ", or enter after the time in --at" } else { "" };
            tell(
                "note",
                &format!("{blank} of {rows} rows lack a value that the model needs{late}"),
            );
        }
        let performance = self.score(&model, &input.table, rows)?;

        if context.json {
            let result = Predicted {
                predictions: &predictions,
                ids,
                event: model.event(),
                rows_of_new_subjects: model.rows_of_new_subjects(&input.table),
                performance: performance.as_ref(),
                notes,
            };
            return print_json(&report::json::Timed { result, seconds });
        }
        self.meaning(&model)
            .inspect(|meaning| tell("note", &format!("each prediction is {meaning}")));
        performance.inspect(|own| tell("score", &report::score(own)));
        let ids = self.id.as_deref().zip(ids.map(Cells::Text));
        let columns = ids.into_iter().chain([("prediction", Cells::Numbers(predictions))]);
        print(&csv::write(&Vec::from_iter(columns), "NA"))
    }

    fn input(&self, model: &Model) -> Result<Input> {
        let (numeric, mut labels) = model.columns();
        labels.extend(self.id.clone());
        let needed = numeric.into_iter().chain(labels.clone()).chain(self.weights.clone());
        let needed = needed.chain(self.at.and(model.outcome().entry.clone()));
        let mut reading = self.read.options(Needed::Only(needed.collect()), labels);
        reading.keep_blank_rows = true;
        Input::read(&self.data, &reading)
    }

    /// The performance, if the table has outcomes. Those that cannot be read do not cost the
    /// predictions, unless weights show that the score was asked for.
    fn score(&self, model: &Model, table: &Table, rows: NewRows) -> Result<Option<Performance>> {
        match model.performance(table, rows, self.weights.as_deref()) {
            Ok(performance) => Ok(Some(performance)),
            Err(error) if self.weights.is_some() => Err(error.into()),
            Err(error) => {
                if table.column(model.response()).is_ok() {
                    tell("note", &format!("the predictions were not scored: {error}"));
                }
                Ok(None)
            }
        }
    }

    fn meaning(&self, model: &Model) -> Option<String> {
        let response = model.response();
        Some(match (model.event(), self.at) {
            (None, _) => format!("of {}({response})", model.outcome().transform?),
            (Some(event), Some(time)) => {
                let entry = model.outcome().entry.as_ref();
                let given =
                    entry.map(|entry| format!(", for a row that is at risk at its '{entry}'"));
                format!(
                    "the risk that {response} is {event} by time {time}{}",
                    given.unwrap_or_default()
                )
            }
            _ if model.family().is_cox() => {
                "the hazard relative to a row with the mean predictors".to_owned()
            }
            _ if model.outcome().trials.is_some() => {
                "the probability of success in one trial".to_owned()
            }
            (Some(event), None) => format!("the probability that {response} is {event}"),
        })
    }
}

fn labels(table: &Table, name: &str) -> Result<Vec<Option<String>>> {
    let column = table.column(name).context("--id")?;
    Ok((0..table.rows()).map(|row| column.label(row)).collect())
}
