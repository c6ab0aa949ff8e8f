//! `undilute predict`.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use undilute::{Model, NewRows};
use undilute_io::Needed;

use super::reading::ReadArgs;
use crate::context::{Context, Input, tell, tell_notes};

/// Predict the mean response of each row from a saved model
#[derive(clap::Args)]
#[command(after_help = "Example:\n  undilute predict model.json new.csv > predictions.csv")]
pub struct Args {
    /// A file written by `undilute fit --save`
    model: PathBuf,
    /// The rows to predict; columns are matched by name
    data: PathBuf,
    /// The new covariates are free of error (default: as noisy as those that were fitted)
    #[arg(long)]
    exact: bool,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<String> {
        let name = || self.model.display().to_string();
        let model = Model::from_json(&std::fs::read_to_string(&self.model).with_context(name)?)
            .with_context(name)?;
        let (numeric, labels) = model.columns();
        let needed = Needed::Only([&numeric[..], &labels].concat());
        let mut reading = self.read.options(needed, labels);
        reading.keep_blank_rows = true;
        let input = Input::read(&self.data, &reading)?;
        let rows = if self.exact { NewRows::Exact } else { NewRows::Noisy };
        let notes = model.review(&input.table, rows)?;
        let (predictions, seconds) = input.compute(|table, _| model.predict(table, rows));
        let predictions = predictions?;
        tell_notes(&notes);

        let blank = predictions.iter().filter(|prediction| prediction.is_none()).count();
        if blank > 0 {
            tell(
                "note",
                &format!("{blank} of {} rows lack a value that the model needs", predictions.len()),
            );
        }
        if context.json {
            let result = serde_json::json!({
                "predictions": predictions,
                "event": model.event(),
                "rows_of_new_subjects": model.rows_of_new_subjects(&input.table),
                "notes": notes,
                "seconds": seconds,
            });
            return Ok(result.to_string());
        }
        if let Some(event) = model.event() {
            tell(
                "note",
                &format!("each prediction is the probability that {} is {event}", model.response()),
            );
        }
        let line = |prediction: &Option<f64>| {
            prediction.map_or_else(|| "NA\n".to_owned(), |value| format!("{value:?}\n"))
        };
        Ok(predictions.iter().map(line).fold("prediction\n".to_owned(), |all, line| all + &line))
    }
}
