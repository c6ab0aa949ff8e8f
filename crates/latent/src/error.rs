//! Why a model cannot be fitted.

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What is wrong. Columns are those of the [`Covariates`](crate::Covariates), and they and the rows
/// are numbered from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message documents it")]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Input(#[from] optim::InputError),
    #[error(transparent)]
    FollowUp(#[from] survival::FollowUpError),
    #[error("the response of row {row} is not its event in the risk sets")]
    OtherEvent { row: usize },
    #[error("column {column} multiplies column {of}, which is neither a predictor nor auxiliary")]
    ProductAlone { column: usize, of: usize },
    #[error("there is no column {column}")]
    NoSuchColumn { column: usize },
    #[error("column {column} is given two roles")]
    TwoRoles { column: usize },
    #[error("column {column} is blank in every row")]
    WhollyBlank { column: usize },
    #[error("column {column} has the same value wherever it is not blank")]
    Constant { column: usize },
    #[error("auxiliary column {auxiliary} is never seen beside column {predictor}")]
    AuxiliaryApart { auxiliary: usize, predictor: usize },
    #[error("columns {first} and {second} are never seen in the same row")]
    NeverTogether { first: usize, second: usize },
    #[error(
        "the standard error of column {column} must be finite and zero or more, but is {value} in \
         row {row}"
    )]
    StandardError { column: usize, row: usize, value: f64 },
    #[error(
        "the sensitivity {sensitivity} and specificity {specificity} of column {column} must each \
         be at most 1, and sum to more than 1"
    )]
    Rates { column: usize, sensitivity: f64, specificity: f64 },
    #[error(
        "column {column} is positive in a share {share:.3} of rows, which its sensitivity and \
         specificity cannot produce"
    )]
    ImpossibleShare { column: usize, share: f64 },
    #[error("column {column} is misclassified, so it must have two values")]
    NotTwoValued { column: usize },
    #[error(
        "the indicators that start at column {column} must be blank together, or 0 but for at most \
         one 1; in row {row} they are not"
    )]
    Indicators { column: usize, row: usize },
    #[error("column {column} has no row with two readings, so its error cannot be estimated")]
    NoReplicates { column: usize },
    #[error("the error variance of column {column} is as large as the variance of its readings")]
    TooNoisy { column: usize },
    #[error("the error of column {column} is wholly determined by those of other columns")]
    SingularError { column: usize },
    #[error("column {column} has correlated errors, which are modelled only among few columns")]
    CorrelatedErrors { column: usize },
    #[error("no row has a response")]
    NoResponse,
    #[error("the joint model has {columns} columns, and can have at most {limit}")]
    TooManyColumns { columns: usize, limit: usize },
    #[error("column {column} is one misclassified column too many to sum over")]
    TooManyStates { column: usize },
    #[error("what is known of column {column} is a combination of the predictors before it")]
    Collinear { column: usize },
    #[error("the likelihood keeps rising as the coefficient of column {column} grows")]
    Unbounded { column: usize },
    #[error(
        "the likelihood has no clear maximum; the likeliest cause is column {column}, of which \
         least is known"
    )]
    Undetermined { column: usize },
    #[error("the likelihood is flat in some direction, so the data do not identify the model")]
    NotIdentified,
    #[error("the likelihood's maximum was not reached")]
    NoConvergence,
}

pub(crate) fn check_length(what: &'static str, found: usize, expected: usize) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    Err(optim::InputError::Length { what, found, expected }.into())
}
