//! Linear mixed models with one grouping factor, with or without a penalty on the fixed effects.

mod blocks;
mod comparison;
mod condensed;
mod effects;
mod error;
mod fit;
mod forecast;
mod groups;
mod likelihood;
mod matrix;
mod objective;
mod ratio;
mod residual;
mod search;
mod stack;
mod summary;
mod sums;
mod uncertainty;

use crate::error::{check_length, check_values};
use crate::{CrossProducts, Sample};
use condensed::Condensed;
pub use effects::RandomEffects;
use effects::safe_to_square;
pub use error::MixedError;
pub use fit::MixedFit;
use groups::Groups;
pub use matrix::Matrix;
pub use objective::Mixed;
pub use summary::MixedSummary;

/// The likelihood that the variances maximise.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum VarianceMethod {
    /// Maximum likelihood, which can compare models with different fixed effects.
    Ml,
    /// Restricted maximum likelihood, which allows for the fitting of the fixed effects.
    Reml,
}

/// The model `y = Xβ + Zb + ε` over a sample, in which y has covariance `σ²V = σ²(I + ZΛΛᵀZᵀ)`.
///
/// ```
/// use optim::{VarianceMethod, Design, Level, Mixed, MixedModel, Path, PenaltyWeights};
/// use optim::{RandomEffects, Rows, Sample};
///
/// let subject = [0, 0, 0, 1, 1, 1, 2, 2, 2];
/// let dose = [0.0, 1.0, 2.0, 0.0, 1.0, 2.0, 0.0, 1.0, 2.0];
/// let y = [0.1, 0.9, 2.1, 5.0, 6.2, 6.9, 2.9, 4.0, 5.0];
/// let design = Design::from_column_major(&dose, 9)?;
/// let sample = Sample::new(&design, Rows { response: &y, ..Rows::default() }, true)?;
/// let model = MixedModel::new(&sample, &RandomEffects::new(&subject, &[])?)?;
///
/// let weights = PenaltyWeights::equal(&sample);
/// let mut objective = Mixed::new(&model, &weights, VarianceMethod::Ml)?;
/// let mut path = Path::new(&mut objective, &prox::Lasso, &weights, 1e-6)?;
/// let point = path.advance(Level::lambda(0.5 * path.lambda_max()))?;
/// assert!(model.summary(&point)?.effects[1][0] > 2.0);
///
/// let refit = model.fit(&[0], VarianceMethod::Reml, Some(&point.nuisance))?;
/// assert!((refit.coefficients.terms[0].1 - 1.0).abs() < 1e-9);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct MixedModel<'a> {
    sample: &'a Sample<'a>,
    groups: Groups<'a>,
    condensed: Option<Condensed>,
}

impl<'a> MixedModel<'a> {
    /// Groups the rows of `sample`, whose weights must be equal or zero.
    pub fn new(sample: &'a Sample, effects: &RandomEffects<'a>) -> Result<Self, MixedError> {
        let (rows, weights) = (sample.design.rows(), &sample.weights);
        check_length("the grouping", effects.group_of_row.len(), rows)?;
        check_values("the response", sample.response, safe_to_square)?;
        check_values("the offset", sample.offset.unwrap_or_default(), safe_to_square)?;
        let first = weights.iter().find(|weight| **weight > 0.0);
        if let Some(row) = weights.iter().position(|weight| *weight > 0.0 && Some(weight) != first)
        {
            return Err(MixedError::UnequalWeights { row });
        }
        Ok(Self { sample, groups: Groups::new(effects, weights)?, condensed: None })
    }

    /// Reads the rows once more, after which paths work from sums alone. That pays where the rows
    /// far outnumber the columns. `products` are of this sample, or of one of which it is a fold.
    #[must_use]
    pub fn with_products(self, products: &CrossProducts) -> Self {
        let condensed = Condensed::new(self.sample, &self.groups, products.objective(self.sample));
        Self { condensed: Some(condensed), ..self }
    }

    fn check_columns(&self, columns: &[usize], limit: usize) -> Result<(), MixedError> {
        let covariates = self.sample.design.covariates();
        let stray = columns.iter().find(|&&column| column >= limit);
        stray.map_or(Ok(()), |&column| Err(MixedError::NoSuchColumn { column, covariates }))
    }
}
