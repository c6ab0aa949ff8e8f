//! What the caller asks for, and the plan that it becomes.

mod builder;
mod checks;
mod choices;
mod family;
mod formula;
mod monitor;
mod options;
mod plan;
mod screening;
mod support;

pub(crate) use checks::check;
pub use choices::{BinomialLoss, Initial, Missing, Penalty, Solver, Start, Ties, Tune};
pub use family::Family;
pub(crate) use family::{Information, Responses};
pub(crate) use monitor::Tally;
pub use monitor::{Monitor, Progress};
pub use options::{ByColumn, MeasurementError, Options, Predictors, StatedCovariance, Steps};
pub(crate) use plan::{Method, Plan, Sampling};
pub use screening::{Impute, Statistic};
pub(crate) use support::{Families, Feature, Support};
