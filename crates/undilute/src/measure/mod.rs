//! The measurement error: stated, or estimated from replicates.

mod checks;
mod copies;
mod dilution;
mod drift;
mod influence;
mod replicates;
mod stated;

use std::borrow::Cow;

use optim::{ErrorCovariance, Sample};

use crate::error::Result;
use crate::frame::Frame;
use crate::note::{Note, about};
use crate::spec::MeasurementError;
pub use dilution::Dilution;
pub(crate) use dilution::{DOUBTFUL, least_reliable_contrast};
use replicates::{Block, Replicated};

/// The error in the design's columns.
pub(crate) struct Noise {
    /// The part that is not estimated from replicates.
    pub stated: ErrorCovariance,
    /// The columns that took the error stated for all, though they look exact.
    perhaps_exact: Vec<usize>,
    blocks: Vec<Block>,
    /// The covariance over all the rows used.
    pub whole: ErrorCovariance,
}

impl Noise {
    pub fn new(frame: &Frame, sample: &Sample, error: &MeasurementError) -> Result<Self> {
        let (mut stated, perhaps_exact) = stated::covariance(frame, sample, error)?;
        stated.set_products(frame.products.clone());
        let counted = sample.counted();
        let blocks = Block::all(frame, &counted)?;
        let mut whole = stated.clone();
        blocks.iter().for_each(|block| block.estimate(&counted, &mut whole));
        Ok(Self { stated, perhaps_exact, blocks, whole })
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
        let stated = Vec::from_iter((0..columns).filter(|&column| self.stated.is_in_block(column)));
        let estimated = self.blocks.iter().map(|block| block.features.clone());
        let sets = [stated].into_iter().chain(estimated);
        sets.filter(|set| set.first().is_some_and(|&first| self.whole.is_in_block(first))).collect()
    }

    /// A column's readings, if its error is estimated from them.
    pub fn replicated(&self, column: usize) -> Option<Replicated<'_>> {
        self.blocks.iter().find_map(|block| block.replicated(column))
    }

    /// What the data say against the error model.
    pub fn doubts(&self, frame: &Frame) -> Vec<Note> {
        let columns = frame.features.named(self.perhaps_exact.iter().copied());
        let exact = about(columns, |columns| Note::PerhapsErrorFree { columns });
        exact.into_iter().chain(checks::doubts(&self.blocks, frame)).collect()
    }
}

/// The share of a column's variance that is signal; not positive if none is.
pub(crate) fn reliability(
    frame: &Frame,
    error: &ErrorCovariance,
    sample: &Sample,
    column: usize,
) -> f64 {
    match error.mean_variance(column, sample.weights()) {
        0.0 => 1.0,
        variance => 1.0 - variance / observed_variance(frame, sample, column),
    }
}

/// A column's variance over the rows in which it is not blank.
fn observed_variance(frame: &Frame, sample: &Sample, column: usize) -> f64 {
    sample.moments(column).sd.powi(2) / frame.observed_share(column)
}
