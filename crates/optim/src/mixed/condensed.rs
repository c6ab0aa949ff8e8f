//! A tall sample reduced to sums, whose size does not grow with the number of groups.
//!
//! Groups with the same R have the same M, so rotating their coordinates among them changes
//! nothing. The rotation of a QR factorisation leaves no more slots that are not zero than one
//! group has coordinates. Without slopes, all groups of one size are alike.

use std::array::from_fn;
use std::borrow::Cow;
use std::iter::repeat_n;

use faer::Mat;
use rayon::prelude::*;

use super::blocks::Blocks;
use super::groups::Groups;
use super::stack::Stack;
use crate::kernels::TASK_SIZE;
use crate::{Gram, Sample};

/// Columns that share a pass over the rows.
pub(super) const TOGETHER: usize = 4;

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
        let (all, factors) = (all_coordinates(sample, groups), &groups.blocks.factors);
        let entries = Vec::from_iter(all.entries());
        let (shared, lone) = patterns(&groups.blocks, entries.len());
        let rotated: Vec<_> = (shared.par_iter())
            .with_min_len(shared.len() * TASK_SIZE / all.columns.values.len())
            .map(|members| rotate(&entries, members))
            .collect();

        // For each slot, a group with its R, and how many groups it stands for.
        let (mut examples, mut counts) = (lone.clone(), vec![1.0; lone.len()]);
        for members in &shared {
            examples.extend(repeat_n(members[0], entries.len()));
            counts.extend(repeat_n(members.len() as f64 / entries.len() as f64, entries.len()));
        }
        let coordinates = Stack::from_entries(
            all.height,
            entries.iter().enumerate().map(|(at, entry)| {
                let slots = rotated.iter().flat_map(move |slots| slots.col_as_slice(at));
                lone.iter().map(|&group| entry[group]).chain(slots.copied())
            }),
        );
        let factors = Stack::from_entries(
            all.height,
            factors.entries().map(|entry| examples.iter().map(|&group| entry[group])),
        );
        Self { gram, blocks: Blocks { factors, counts, ..groups.blocks }, coordinates }
    }
}

fn all_coordinates(sample: &Sample, groups: &Groups) -> Stack {
    let (design, response) = (sample.design, sample.response_less_offset());
    let mut all = groups.zeros(design.covariates() + 2);
    let length = all.columns.width;
    let (of_columns, of_response) =
        all.columns.values.split_at_mut((design.covariates() + 1) * length);
    groups.project(|row| [response[row]], of_response);
    (of_columns.par_chunks_mut(TOGETHER * length).enumerate())
        .with_min_len(TASK_SIZE.div_ceil(TOGETHER * design.rows()))
        .for_each(|(batch, out)| project_columns(sample, groups, TOGETHER * batch, out));
    all
}

/// Fills `out` with the coordinates of up to [`TOGETHER`] standardised columns from `first`.
pub(super) fn project_columns(sample: &Sample, groups: &Groups, first: usize, out: &mut [f64]) {
    let design = sample.design;
    // Its values, centre and scale.
    let column = |j: usize| match design.dense_column(j) {
        Some(values) => (Cow::from(values), sample.centres[j], sample.inverse_scales[j]),
        None => (sample.column(j).into(), 0.0, 1.0),
    };
    let owned: [_; TOGETHER] = from_fn(|k| column((first + k).min(design.covariates())));
    let values = owned.each_ref().map(|column| &column.0[..design.rows()]);
    let (centres, scales) = (owned.each_ref().map(|c| c.1), owned.each_ref().map(|c| c.2));
    groups.project::<TOGETHER>(|row| from_fn(|k| (values[k][row] - centres[k]) * scales[k]), out);
}

/// The sets of groups with one R that well outnumber a group's `entries`, and all other groups.
fn patterns(blocks: &Blocks, entries: usize) -> (Vec<Vec<usize>>, Vec<usize>) {
    // The same rows in another order give the same R but for its last digits.
    const RESOLUTION: f64 = (1_u64 << 40) as f64;
    let rounded = |entry: &[f64]| {
        Vec::from_iter(entry.iter().map(|r| (r * RESOLUTION + 0.5_f64.copysign(*r)) as i64))
    };
    let keys = Vec::from_iter(blocks.factors.entries().map(rounded));
    let key = |group: usize| keys.iter().map(move |entry| entry[group]);
    let mut groups = Vec::from_iter((0..blocks.counts.len()).filter(|&g| blocks.counts[g] > 0.0));
    groups.sort_by(|&a, &b| key(a).cmp(key(b)));
    let (mut shared, mut lone) = (Vec::new(), Vec::new());
    for members in groups.chunk_by(|&a, &b| key(a).eq(key(b))) {
        if 2 * members.len() > 3 * entries {
            shared.push(members.to_vec());
        } else {
            lone.extend(members);
        }
    }
    (shared, lone)
}

/// The `entries` of some groups, rotated into as many slots as there are entries, a row for each.
/// Groups are split at fixed points, so that the result does not depend on the number of threads.
fn rotate(entries: &[&[f64]], groups: &[usize]) -> Mat<f64> {
    let slots = if groups.len() > 16 * entries.len().max(64) {
        let (first, second) = groups.split_at(groups.len() / 2);
        let (first, second) = rayon::join(|| rotate(entries, first), || rotate(entries, second));
        faer::concat![[first], [second]]
    } else {
        Mat::from_fn(groups.len(), entries.len(), |slot, entry| entries[entry][groups[slot]])
    };
    slots.qr().thin_R().to_owned()
}
