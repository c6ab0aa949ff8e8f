//! A tall sample reduced to sums, whose size does not grow with the number of groups.
//!
//! Groups with the same R have the same M, so rotating their coordinates among them changes
//! nothing. The rotation of a QR factorisation leaves no more slots that are not zero than one
//! group has coordinates. Without slopes, all groups of one size are alike.

use std::collections::BTreeMap;

use faer::Mat;
use rayon::prelude::*;

use super::blocks::Blocks;
use super::groups::Groups;
use super::stack::{Stack, pairs};
use crate::kernels::TASK_SIZE;
use crate::{Gram, Sample};

/// The products and coordinates of every standardised column, and then of the response.
#[derive(Debug)]
pub(super) struct Condensed {
    pub gram: Gram,
    pub blocks: Blocks,
    pub coordinates: Stack,
}

impl Condensed {
    /// `gram` must be that of `sample`.
    pub fn new(sample: &Sample, groups: &Groups, gram: Gram) -> Self {
        let (all, Blocks { factors, .. }) = (all_coordinates(sample, groups), &groups.blocks);
        let patterns = patterns(&groups.blocks);
        let entries = Vec::from_iter(all.entries());
        let rotated: Vec<_> = (patterns.par_iter())
            .with_min_len(TASK_SIZE.div_ceil(all.columns.values.len() / patterns.len()))
            .map(|members| rotate(&entries, members))
            .collect();

        let depth = rotated.iter().map(Mat::nrows).sum();
        let mut coordinates = Stack::zeros(all.height, all.width(), depth);
        for (entry, out) in coordinates.columns.values.chunks_mut(depth).enumerate() {
            let values = rotated.iter().flat_map(|slots| slots.col_as_slice(entry));
            out.iter_mut().zip(values).for_each(|(out, value)| *out = *value);
        }
        let (mut examples, mut counts) = (Vec::new(), Vec::new());
        for (members, slots) in patterns.iter().zip(rotated.iter().map(Mat::nrows)) {
            examples.extend(std::iter::repeat_n(members[0], slots));
            counts.extend(std::iter::repeat_n(members.len() as f64 / slots as f64, slots));
        }
        let mut kept = Stack::zeros(all.height, all.height, depth);
        for (i, j) in pairs(all.height, all.height) {
            let slots = kept.entry_mut(i, j).iter_mut().zip(&examples);
            slots.for_each(|(out, &group)| *out = factors.entry(i, j)[group]);
        }
        Self { gram, blocks: Blocks { factors: kept, counts, ..groups.blocks }, coordinates }
    }
}

fn all_coordinates(sample: &Sample, groups: &Groups) -> Stack {
    let (design, response) = (sample.design, sample.response_less_offset());
    let mut all = groups.zeros(design.covariates() + 2);
    let columns = all.columns.values.par_chunks_mut(all.columns.width).enumerate();
    columns.with_min_len(TASK_SIZE.div_ceil(design.rows())).for_each(|(j, out)| {
        if j > design.covariates() {
            groups.project(response.iter().copied(), out);
        } else if let Some(values) = design.dense_column(j) {
            let (centre, scale) = (sample.centres[j], sample.inverse_scales[j]);
            groups.project(values.iter().map(|value| (value - centre) * scale), out);
        } else {
            groups.project(sample.column(j).iter().copied(), out);
        }
    });
    all
}

/// The groups of the sample, gathered by their R.
fn patterns(blocks: &Blocks) -> Vec<Vec<usize>> {
    // The same rows in another order give the same R but for its last digits.
    const RESOLUTION: f64 = (1_u64 << 40) as f64;
    let (mut patterns, mut key) = (BTreeMap::<Vec<i64>, Vec<usize>>::new(), Vec::new());
    for group in (0..blocks.counts.len()).filter(|&group| blocks.counts[group] > 0.0) {
        key.clear();
        key.extend(
            blocks.factors.entries().map(|entry| (entry[group] * RESOLUTION).round() as i64),
        );
        match patterns.get_mut(&key) {
            Some(members) => members.push(group),
            None => drop(patterns.insert(key.clone(), vec![group])),
        }
    }
    patterns.into_values().collect()
}

/// The `entries` of some groups, a row for each slot, rotated into fewer slots where that pays.
/// Groups are split at fixed points, so that the result does not depend on the number of threads.
fn rotate(entries: &[&[f64]], groups: &[usize]) -> Mat<f64> {
    let width = entries.len();
    let slots = if groups.len() > 16 * width.max(64) {
        let (first, second) = groups.split_at(groups.len() / 2);
        let (first, second) = rayon::join(|| rotate(entries, first), || rotate(entries, second));
        faer::concat![[first], [second]]
    } else {
        Mat::from_fn(groups.len(), width, |slot, entry| entries[entry][groups[slot]])
    };
    if 2 * slots.nrows() > 3 * width { slots.qr().thin_R().to_owned() } else { slots }
}
