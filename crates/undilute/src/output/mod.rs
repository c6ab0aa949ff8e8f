//! What a fit returns: the fit, its one summary, and the model that predicts.

mod fit;
mod model;
pub mod summary;

pub use fit::{
    Adaptive, AdaptiveCurve, Correction, CredibleSet, Estimate, Fit, Inference, PathPoint,
    Posterior, RandomPart,
};
pub(crate) use model::Encoder;
pub use model::{Model, NewRows};
pub use summary::Summary;
