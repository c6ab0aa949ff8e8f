//! Harrell's concordance.

use rayon::prelude::*;

use crate::RiskSets;

/// The weight at each rank, with sums over the lower ranks in logarithmic time: a Fenwick tree.
struct Ranks {
    partial_sums: Vec<f64>,
    weights: Vec<f64>,
    total: f64,
}

impl Ranks {
    fn add(&mut self, rank: usize, weight: f64) {
        self.weights[rank] += weight;
        self.total += weight;
        let mut node = rank;
        while let Some(sum) = self.partial_sums.get_mut(node) {
            *sum += weight;
            node |= node + 1;
        }
    }

    /// The weight below a rank, and half of that at it.
    fn below(&self, rank: usize) -> f64 {
        let (mut sum, mut end) = (0.5 * self.weights[rank], rank);
        while end > 0 {
            sum += self.partial_sums[end - 1];
            end &= end - 1;
        }
        sum
    }
}

impl RiskSets {
    /// Harrell's C: the chance that a row with an event has a greater `eta` than a row that is at
    /// risk then and has no event then. Equal values count as a half, and a pair has the product of
    /// its rows' weights. `None` if there is no such pair.
    ///
    /// ```
    /// use survival::{FollowUp, RiskSets, Ties};
    ///
    /// let follow_up = FollowUp { exit: &[1.0, 2.0, 3.0], event: &[1.0; 3], ..Default::default() };
    /// let sets = RiskSets::new(follow_up, Ties::Efron)?;
    /// assert_eq!(sets.concordance(&[1.0; 3], &[0.9, 0.1, 0.5]), Some(2.0 / 3.0));
    /// # Ok::<(), survival::FollowUpError>(())
    /// ```
    ///
    /// # Panics
    /// If `weights` or `eta` is shorter than the rows.
    pub fn concordance(&self, weights: &[f64], eta: &[f64]) -> Option<f64> {
        let counts = |&row: &usize| weights[row] > 0.0 && !self.span(row).is_empty();
        let rows = || (0..self.rows()).filter(counts);
        let mut by_eta = Vec::from_iter(rows().map(|row| (eta[row], row)));
        by_eta.par_sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut rank_of = vec![0; self.rows()];
        for (rank, equal) in by_eta.chunk_by(|a, b| a.0 == b.0).enumerate() {
            equal.iter().for_each(|&(_, row)| rank_of[row] = rank);
        }
        let zeros = vec![0.0; rank_of[by_eta.last()?.1] + 1];
        let mut ranks = Ranks { partial_sums: zeros.clone(), weights: zeros, total: 0.0 };

        // Time runs backwards, so rows join at their exit and leave at their entry.
        let mut is_event = vec![false; self.rows()];
        (0..self.times().len())
            .flat_map(|time| self.events_at(time))
            .for_each(|row| is_event[row] = true);
        let mut censored = Vec::from_iter(
            rows().filter(|&row| !is_event[row]).map(|row| (self.span(row).end - 1, row)),
        );
        let mut entries = Vec::from_iter(
            rows().map(|row| (self.span(row).start, row)).filter(|entry| entry.0 > 0),
        );
        censored.par_sort_unstable();
        entries.par_sort_unstable();
        let (mut concordant, mut pairs, mut present) = (0.0, 0.0, 0_usize);
        for time in (0..self.times().len()).rev() {
            while let Some((_, row)) = censored.pop_if(|exit| exit.0 == time) {
                ranks.add(rank_of[row], weights[row]);
                present += 1;
            }
            let events = self.events_at(time).filter(counts);
            // With nobody present, the tree holds only rounding error.
            for row in events.clone().filter(|_| present > 0) {
                concordant += weights[row] * ranks.below(rank_of[row]);
                pairs += weights[row] * ranks.total;
            }
            for row in events {
                ranks.add(rank_of[row], weights[row]);
                present += 1;
            }
            while let Some((_, row)) = entries.pop_if(|entry| entry.0 == time) {
                ranks.add(rank_of[row], -weights[row]);
                present -= 1;
            }
        }
        (pairs > 0.0).then(|| (concordant / pairs).clamp(0.0, 1.0))
    }
}
