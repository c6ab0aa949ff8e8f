//! The baseline hazard that a Cox model remembers.

use serde::{Deserialize, Serialize};

/// The cumulative baseline hazard of each stratum.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Baseline {}
