//! Blanks that no model of the predictors can make good.

use super::Frame;
use crate::error::{Error, Result};

/// A class with this many rows is not blank throughout by chance.
const BEYOND_CHANCE: usize = 10;

/// Refuses a predictor that was recorded for only one class, as a cause of death is. Its effect
/// compares the classes, so it would come from the assumed distribution alone. An auxiliary column
/// can stand in for it.
pub(super) fn check_seen_in_both_classes(frame: &Frame) -> Result<()> {
    let (Some(observed), Some(classes)) = (&frame.observed, &frame.response.classes) else {
        return Ok(());
    };
    if frame.predictors < observed.columns.len() {
        return Ok(());
    }
    for (code, labels) in [(0.0, &classes.others.join("' or '")), (1.0, &classes.event)] {
        let rows = frame.answered.iter().filter(|&&row| frame.response.values[row] == code);
        let rows = Vec::from_iter(rows);
        let is_unseen = |&j: &usize| {
            rows.len() >= BEYOND_CHANCE
                && observed.blanks[j] < frame.rows.len()
                && rows.iter().all(|&&row| observed.columns[j][row].is_nan())
        };
        if let Some(column) = (0..frame.predictors).find(is_unseen) {
            let problem = format!(
                "is blank in all {} rows where '{}' is '{labels}', so its effect cannot be \
                 estimated; exclude it",
                rows.len(),
                frame.response.name
            );
            let name = frame.variables.name(frame.features.variables[column]);
            return Err(Error::column(name, problem));
        }
    }
    Ok(())
}
