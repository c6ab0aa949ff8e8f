//! The sum of products `Σ aᵢⱼbᵢⱼ` of two distance matrices, where `a` is that of numbers x.
//!
//! In increasing order of x, `|xᵢ − xⱼ|` gives `xᵢ` a plus sign against each earlier row and a minus
//! sign against each later one. So the sum is `2·Σᵢ xᵢ·(Σ earlier bᵢⱼ − Σ later bᵢⱼ)`, and one sweep
//! that knows each row's distance from the earlier rows finds it.

use super::margin::Margin;
use super::tree::PrefixTree;
use crate::column::Classes;
use crate::order::Sorted;

/// `distance_from_earlier` is called with each place in `a`'s sorted order, in turn.
#[inline(always)]
fn sweep(a: &Margin, b: &Margin, mut distance_from_earlier: impl FnMut(usize) -> f64) -> f64 {
    let mut sum = 0.0;
    for (place, (entry, value)) in a.sorted.entries.iter().zip(&a.sorted.values).enumerate() {
        let earlier = distance_from_earlier(place);
        let later = b.row_sums[entry.row()] - earlier;
        sum += value * (earlier - later);
    }
    2.0 * sum
}

/// The sum of products when `b` is the margin of `classes`.
#[inline(always)]
pub(super) fn products_with_classes(a: &Margin, b: &Margin, classes: &Classes) -> f64 {
    let mut earlier_in_class = vec![0u32; classes.sizes.len()];
    sweep(a, b, |place| {
        let alike = &mut earlier_in_class[classes.codes[a.sorted.entries[place].row()]];
        let unlike = place as u32 - *alike;
        *alike += 1;
        f64::from(unlike)
    })
}

/// Numbers with their ranks, and the buffers that a sweep over them needs.
pub(super) struct RankedValues {
    by_row: Vec<(usize, f64)>,
    by_place: Vec<(usize, f64)>,
    tree: PrefixTree,
}

impl RankedValues {
    /// Ties share a rank, so few distinct values make a shallow tree.
    pub(super) fn new(sorted: &Sorted) -> Self {
        let mut by_row = vec![(0, 0.0); sorted.values.len()];
        let (mut values, mut rank) = (sorted.values.iter(), 0);
        for tied in sorted.ties() {
            for (entry, &value) in tied.iter().zip(&mut values) {
                by_row[entry.row()] = (rank, value);
            }
            rank += 1;
        }
        Self { by_row, by_place: Vec::new(), tree: PrefixTree::new(rank) }
    }

    /// The sum of products when `b` is the margin of these numbers.
    #[inline(always)]
    pub(super) fn products(&mut self, a: &Margin, b: &Margin) -> f64 {
        // In a pass of their own these cache misses overlap; in the sweep each would stall it.
        self.by_place.clear();
        self.by_place.extend(a.sorted.entries.iter().map(|entry| self.by_row[entry.row()]));
        self.tree.clear();
        let (by_place, tree, mut sum) = (self.by_place.as_slice(), &mut self.tree, 0.0);
        sweep(
            a,
            b,
            #[inline(always)]
            |place| {
                let (rank, value) = by_place[place];
                let (count_below, sum_below) = tree.insert(rank, value);
                let surplus_below = 2 * i64::from(count_below) - place as i64;
                let distance = surplus_below as f64 * value + (sum - 2.0 * sum_below);
                sum += value;
                distance
            },
        )
    }
}
