//! A prefix-sum tree that is wide enough for vector instructions.
//!
//! A Fenwick tree walks a different number of steps for each rank, which the processor cannot
//! predict. Here every rank takes one step a level, and a step has no branches.

use std::array::from_fn;

const FAN_OUT: usize = 8;

/// For each child, the count and the sum of the values under the children to its left.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Node {
    counts: [u32; FAN_OUT],
    sums: [f64; FAN_OUT],
}

impl Node {
    /// What inserting the value 1 under `child` adds to its parent.
    fn increment(child: usize) -> Self {
        Self { counts: from_fn(|i| u32::from(i > child)), sums: from_fn(|i| f64::from(i > child)) }
    }
}

/// The count and the sum of the values inserted below each rank.
pub(super) struct PrefixTree {
    /// From the leaves up to the root.
    levels: Vec<Vec<Node>>,
    increments: [Node; FAN_OUT],
}

impl PrefixTree {
    /// An empty tree for the ranks `0..ranks`.
    pub(super) fn new(ranks: usize) -> Self {
        let (mut levels, mut width) = (Vec::new(), ranks);
        while width > 1 {
            width = width.div_ceil(FAN_OUT);
            levels.push(vec![Node::default(); width]);
        }
        Self { levels, increments: from_fn(Node::increment) }
    }

    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.levels.iter_mut().for_each(|level| level.fill(Node::default()));
    }

    /// Inserts `value` at `rank`, and returns the count and the sum of the values at lower ranks.
    #[inline(always)]
    pub(super) fn insert(&mut self, rank: usize, value: f64) -> (u32, f64) {
        let (mut count, mut sum, mut position) = (0, 0.0, rank);
        for level in &mut self.levels {
            let child = position % FAN_OUT;
            position /= FAN_OUT;
            let (node, increment) = (&mut level[position], &self.increments[child]);
            count += node.counts[child];
            sum += node.sums[child];
            *node = Node {
                counts: from_fn(|i| node.counts[i] + increment.counts[i]),
                sums: from_fn(|i| node.sums[i] + increment.sums[i] * value),
            };
        }
        (count, sum)
    }
}
