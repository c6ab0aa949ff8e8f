//! What the caller asks for, and the validated plan that it becomes.

mod choices;
mod monitor;
mod options;
mod plan;

pub use choices::{BinomialLoss, Family, Impute, Initial, Penalty, Solver, Start, Statistic, Tune};
pub(crate) use monitor::Tally;
pub use monitor::{Monitor, Progress};
pub use options::{ByColumn, MeasurementError, Options, Predictors, StatedCovariance};
pub(crate) use plan::Plan;
