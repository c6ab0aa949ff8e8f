//! Whether replicates look like additive error that is unrelated to the outcome.

use super::replicates::Block;
use crate::frame::Frame;
use crate::note::{Note, about};
use crate::quantiles::upper_quantile;

/// The chance of a false alarm from each check, over all columns.
const FALSE_ALARMS: f64 = 0.005;
/// A correlation that is significant but smaller than this does no harm worth a warning.
const HARMLESS: f64 = 0.08;

pub(super) fn doubts(blocks: &[Block], frame: &Frame) -> Vec<Note> {
    let (mut with_mean, mut with_outcome, mut drifted) = (Vec::new(), Vec::new(), Vec::new());
    for block in blocks {
        for (member, &feature) in block.members.iter().zip(&block.features) {
            drifted.extend(member.drift.map(|_| feature));
            let gaps = block.gaps(member);
            let pairs = gaps.len() as f64;
            with_mean.push((feature, correlation(&gaps, &member.means), pairs));
            with_outcome.push((feature, correlation(&gaps, &frame.response.values).abs(), pairs));
        }
    }
    let bound = upper_quantile(0.5 * FALSE_ALARMS / with_mean.len().max(1) as f64);
    let alarming = |r: f64, pairs: f64| {
        r > HARMLESS && r.min(0.999).atanh() * (pairs - 3.0).max(0.0).sqrt() > bound
    };
    let flagged = |tests: &[(usize, f64, f64)]| {
        frame
            .features
            .named(tests.iter().filter(|test| alarming(test.1, test.2)).map(|test| test.0))
    };

    let growing = flagged(&with_mean);
    // Thousands of short columns can each pass, and fail together.
    let pairs: f64 = with_mean.iter().map(|test| test.2).sum();
    let pooled = with_mean.iter().map(|test| test.1 * test.2).sum::<f64>() / pairs;
    let grows = !growing.is_empty() || alarming(pooled, pairs);
    let doubts = [
        about(frame.features.named(drifted), |columns| Note::Drift { columns }),
        grows.then_some(Note::ErrorGrowsWithMean { columns: growing }),
        about(flagged(&with_outcome), |columns| Note::DifferentialError { columns }),
    ];
    doubts.into_iter().flatten().collect()
}

/// Pearson's correlation of some rows' values with another column; zero if either is constant.
pub(super) fn correlation(some: &[(usize, f64)], other: &[f64]) -> f64 {
    let pairs = || some.iter().map(|&(row, value)| (value, other[row]));
    let count = some.len() as f64;
    let (mean_x, mean_y) =
        pairs().fold((0.0, 0.0), |sum, (x, y)| (sum.0 + x / count, sum.1 + y / count));
    let (xx, yy, xy) = (pairs().map(|(x, y)| (x - mean_x, y - mean_y)))
        .fold((0.0, 0.0, 0.0), |sum, (x, y)| (sum.0 + x * x, sum.1 + y * y, sum.2 + x * y));
    if xx * yy > 0.0 { xy / (xx * yy).sqrt() } else { 0.0 }
}
