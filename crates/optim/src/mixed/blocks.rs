//! The covariance of the groups' coordinates: a block `M = I + RDRᵀ` for each.

use super::MixedError;
use super::ratio::Ratio;
use super::stack::Stack;

/// All that the likelihood needs to know about the groups' designs.
#[derive(Debug)]
pub(super) struct Blocks {
    /// R in each slot.
    pub factors: Stack,
    /// How many groups each slot stands for.
    pub counts: Vec<f64>,
    /// How many groups have a row in the sample.
    pub groups: usize,
    /// How many rows are in the sample.
    pub rows: usize,
}

/// V at one ratio.
#[derive(Debug, Clone)]
pub(super) struct Covariance {
    pub ratio: Ratio,
    /// M⁻¹ in each slot.
    pub precisions: Stack,
    /// `log|V|`.
    pub log_determinant: f64,
}

impl Blocks {
    /// The number of random effects in each group.
    pub fn effects(&self) -> usize {
        self.factors.height
    }

    pub fn covariance(&self, ratio: Ratio) -> Result<Covariance, MixedError> {
        let blocks = self.factors.times_transposed(&ratio.axes).outer(&ratio.variances);
        // This fails only if the noise is lost in the rounding of the random effects.
        let (precisions, determinants) =
            blocks.plus_identity().invert().ok_or(MixedError::PerfectFit)?;
        // Neighbours are often alike, and then share a logarithm.
        let mut counts = self.counts.iter();
        let logarithm = |run: &[f64]| run[0].ln() * counts.by_ref().take(run.len()).sum::<f64>();
        let log_determinant = determinants.chunk_by(|a, b| a == b).map(logarithm).sum();
        Ok(Covariance { ratio, precisions, log_determinant })
    }
}

impl Covariance {
    /// `I − M⁻¹` in each slot: how much of a residual's coordinates the random effects take.
    pub fn shrinkage(&self) -> Stack {
        let mut negated = self.precisions.clone();
        negated.columns.values.iter_mut().for_each(|value| *value = -*value);
        negated.plus_identity()
    }
}
