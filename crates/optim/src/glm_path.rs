//! A whole path in one call, with the usual defaults.

use glm_loss::Loss;
use prox::Penalty;

use crate::{
    Coefficients, Design, Glm, InputError, Level, Path, PenaltyWeights, Rows, Sample, Stop,
};

/// The number of values of λ, as in glmnet.
const POINTS: u32 = 100;
/// The least λ as a share of the greatest, as in glmnet: with more columns than rows, and otherwise.
const WIDE_RATIO: f64 = 1e-2;
const TALL_RATIO: f64 = 1e-4;
/// The largest violation of the optimality conditions, relative to λ.
const TOLERANCE: f64 = 1e-6;

/// Why a path has no point at all.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum PathError {
    /// The input is unusable.
    #[error(transparent)]
    Input(#[from] InputError),
    /// Even the intercept has no estimate, as when every response is the same class.
    #[error("the intercept alone has no finite estimate: does the response vary?")]
    NoNullModel(#[source] Stop),
}

/// A penalised generalised linear model at falling values of λ.
///
/// For weights, offsets, penalty factors, measurement error or your own λ, use a [`Path`].
///
/// ```
/// use glm_loss::Poisson;
/// use optim::{Design, GlmPath};
/// use prox::Mcp;
///
/// let x = faer::mat![[0.0, 0.3], [0.0, 0.1], [1.0, 0.1], [1.0, 0.3]];
/// let design = Design::from_matrix(x.as_ref())?;
/// let path = GlmPath::fit(&design, &[2.0, 2.0, 6.0, 6.0], &Poisson, &Mcp::default())?;
/// assert!((path.coefficients[99].get(0) - 3.0_f64.ln()).abs() < 1e-6);
/// # Ok::<(), optim::PathError>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct GlmPath {
    /// The values of λ that were solved. The first is the least that leaves out every covariate.
    pub lambdas: Vec<f64>,
    /// The coefficients at each, in the design's units.
    pub coefficients: Vec<Coefficients>,
    /// Why the path ended early, if it did.
    pub stopped: Option<Stop>,
}

impl GlmPath {
    /// Minimises the mean `loss` plus `penalty` on the standardised coefficients, with a free
    /// intercept, at 100 values of λ that are evenly spaced in their logarithms. Each point meets
    /// the optimality conditions to within 1e-6·λ.
    pub fn fit(
        design: &Design,
        response: &[f64],
        loss: &dyn Loss,
        penalty: &dyn Penalty,
    ) -> Result<Self, PathError> {
        let sample = Sample::new(design, Rows { response, ..Rows::default() }, true)?;
        let (mut objective, weights) =
            (Glm::new(&sample, loss, None)?, PenaltyWeights::equal(&sample));
        let mut path = Path::new(&mut objective, penalty, &weights, TOLERANCE)
            .map_err(PathError::NoNullModel)?;
        let ratio = if design.rows() < design.covariates() { WIDE_RATIO } else { TALL_RATIO };
        let mut result = Self { lambdas: Vec::new(), coefficients: Vec::new(), stopped: None };
        let walked = (0..POINTS).try_for_each(|k| {
            let lambda = path.lambda_max() * ratio.powf(f64::from(k) / f64::from(POINTS - 1));
            let point = path.advance(Level::lambda(lambda))?;
            result.lambdas.push(lambda);
            result.coefficients.push(sample.unscale(&point.columns, &point.beta));
            Ok(())
        });
        Ok(Self { stopped: walked.err(), ..result })
    }
}
