//! How a model's response is read from a table, so that new rows can score it.

use serde::{Deserialize, Serialize};

use crate::spec::Options;
use crate::terms::Transform;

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
    pub(super) fn new(options: &Options) -> Self {
        Self {
            transform: None,
            trials: options.trials.clone(),
            counts_failures: false,
            time: options.time.clone(),
            entry: options.entry.clone(),
            strata: options.strata.clone(),
        }
    }
}
