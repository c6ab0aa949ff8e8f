//! The measurement error: stated, or estimated from replicates.

mod checks;
mod drift;
mod replicates;
mod stated;

use std::borrow::Cow;

use optim::{ErrorCovariance, Root, Sample};

use crate::data::Data;
use crate::{MeasurementError, Result};
use replicates::Block;

/// The error in the design's columns.
pub(crate) struct Noise {
    stated: ErrorCovariance,
    blocks: Vec<Block>,
    /// The covariance over all the rows used.
    pub whole: ErrorCovariance,
}

impl Noise {
    pub fn new(data: &Data, sample: &Sample, error: &MeasurementError) -> Result<Self> {
        let stated = stated::covariance(data, sample, error)?;
        let counted = sample.counted();
        let blocks = Block::all(data, &counted)?;
        let mut whole = stated.clone();
        blocks.iter().for_each(|block| block.estimate(&counted, &mut whole));
        Ok(Self { stated, blocks, whole })
    }

    /// The covariance with every estimate made from the `counted` rows alone. Training and
    /// held-out rows that shared an estimate would share its error, and reward overfitting.
    pub fn among(&self, counted: &[bool]) -> Cow<'_, ErrorCovariance> {
        if self.blocks.is_empty() {
            return Cow::Borrowed(&self.stated);
        }
        let mut covariance = self.stated.clone();
        self.blocks.iter().for_each(|block| block.estimate(counted, &mut covariance));
        Cow::Owned(covariance)
    }

    /// The sets of columns whose errors are taken to be correlated.
    pub fn correlated(&self, columns: usize) -> Vec<Vec<usize>> {
        let stated =
            Vec::from_iter((0..columns).filter(|&column| self.stated.is_correlated(column)));
        let estimated = self.blocks.iter().map(|block| block.features.clone());
        let sets = [stated].into_iter().chain(estimated);
        sets.filter(|set| set.first().is_some_and(|&first| self.whole.is_correlated(first)))
            .collect()
    }

    /// Each row's contributions to the equations of `root`, with its effect through the estimated Σ.
    pub fn contributions(&self, root: &Root, columns: &[usize]) -> Vec<Vec<f64>> {
        let mut contributions = root.contributions();
        self.blocks.iter().for_each(|block| block.add_influence(root, columns, &mut contributions));
        contributions
    }

    /// What the replicates say against the error model.
    pub fn doubts(&self, data: &Data) -> Vec<String> {
        checks::doubts(&self.blocks, data)
    }
}

/// The share of a column's variance that is signal; not positive if none is.
pub(crate) fn reliability(error: &ErrorCovariance, sample: &Sample, column: usize) -> f64 {
    match error.mean_variance(column, sample.weights()) {
        0.0 => 1.0,
        variance => 1.0 - variance / sample.moments(column).sd.powi(2),
    }
}
