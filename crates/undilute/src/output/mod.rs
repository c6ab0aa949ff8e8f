//! What a fit returns: the fit, its one summary, and the model that predicts.

mod fit;
mod inference;
mod model;
pub mod summary;
pub(crate) mod table;
mod terms;

pub use fit::{
    Adaptive, AdaptiveCurve, Correction, CredibleSet, Estimate, Fit, PathPoint, Posterior,
    RandomPart, SurveyPart, SurvivalPart,
};
pub use inference::{Inference, JointTest};
pub(crate) use model::{Baseline, Encoder};
pub use model::{Model, NewRows};
pub use summary::Summary;
pub(crate) use terms::describe_terms;
pub use terms::{FactorLevel, TermDescription, TermKind};
