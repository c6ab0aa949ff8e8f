//! Why there is no posterior.

/// Why a selection was refused or stopped. Rows and columns are numbered from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum Error {
    #[error(transparent)]
    Input(#[from] optim::InputError),
    #[error("the rows count for {size:.1} of equal weight, and at least {least} are needed")]
    TooFewRows { size: f64, least: usize },
    #[error("the response is {value} in every row")]
    ConstantResponse { value: f64 },
    #[error("{forced} columns are forced in, and these rows allow at most {most}")]
    TooManyForced { forced: usize, most: usize },
    #[error("group {group} names column {column}, {fault}")]
    Group { group: usize, column: usize, fault: &'static str },
    #[error(
        "the group of column {column} has {width} columns, with those that it brings, and at most \
         {most} can enter together"
    )]
    TooWide { column: usize, width: usize, most: usize },
    #[error("the effective number of rows must be finite and greater than zero, but is {value}")]
    EffectiveRows { value: f64 },
    #[error(
        "column {column} has a variance of {observed}, which is no more than that of its error, \
         {error}"
    )]
    AllError { column: usize, observed: f64, error: f64 },
    #[error("the expected values or the residual variance of column {column} are not finite")]
    Covariate { column: usize },
    #[error("the {loss} loss is not finite, has no curvature, or lies below its stated least")]
    Loss { loss: String },
    #[error("the response is {value} in row {row}, so large that rounding swamps the likelihood")]
    Rounding { row: usize, value: f64 },
    #[error("a covariance matrix of the noisy columns is not positive definite")]
    Indefinite,
    #[error("the Monte Carlo tolerance must be greater than zero, but is {value}")]
    Tolerance { value: f64 },
    #[error("cancelled")]
    Cancelled,
}
