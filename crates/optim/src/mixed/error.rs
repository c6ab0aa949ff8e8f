//! Why a mixed model cannot be fitted.

use crate::InputError;

/// Why a mixed model cannot be fitted. Rows, columns and slopes are numbered from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message documents it")]
#[non_exhaustive]
pub enum MixedError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error("row {row} is in group {group}, but groups must be numbered below the {rows} rows")]
    GroupIndex { row: usize, group: usize, rows: usize },
    #[error("a mixed model needs equal weights, but that of row {row} differs from the first")]
    UnequalWeights { row: usize },
    #[error("a mixed model needs at least two groups, but there is only one")]
    TooFewGroups,
    #[error(
        "no group has more rows than its {effects} random effect(s), so they cannot be told \
         from the noise"
    )]
    GroupsTooSmall { effects: usize },
    #[error("within every group, random slope {slope} is constant or follows the slopes before it")]
    RedundantSlope { slope: usize },
    #[error("there is no column {column} among the {covariates} covariates")]
    NoSuchColumn { column: usize, covariates: usize },
    #[error("column {column} is constant or a combination of the columns before it")]
    Collinear { column: usize },
    #[error("the fixed effects already tell every group apart, which leaves REML nothing to use")]
    GroupsConfounded,
    #[error("there are too many columns for the rows to leave a residual variance")]
    TooManyColumns,
    #[error("the model fits perfectly, so there is no residual variance to estimate")]
    PerfectFit,
    #[error("the variances stalled at a relative distance of {distance:.1e} from their optimum")]
    NoProgress { distance: f64 },
}
