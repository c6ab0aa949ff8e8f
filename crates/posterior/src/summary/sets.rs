//! Credible sets: correlated columns among which there is an effect.

use super::{CredibleSet, LEVEL};
use crate::algebra::largest;
use crate::candidates::Candidates;
use crate::sampler::State;
use crate::terms::Terms;

/// Columns that correlate less than this are not stand-ins for one another.
const LEAST_CORRELATION: f64 = 0.5;
/// A longer list says little, and would come to depend on which columns were candidates.
const LARGEST_SET: usize = 10;
/// The likeliest column of a set has at least this probability.
const LEAST_LEAD: f64 = LEVEL / LARGEST_SET as f64;

/// The draws in which something is in, a bit for each.
#[derive(Clone)]
struct Draws(Vec<u64>);

impl Draws {
    fn count_with(&self, other: &Self) -> u32 {
        self.0.iter().zip(&other.0).map(|(a, b)| (a | b).count_ones()).sum()
    }

    fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a |= b);
    }
}

/// Disjoint sets. Each is grown from the likeliest column left, by whichever adds the most.
pub(super) fn credible_sets(
    terms: &Terms,
    candidates: &Candidates,
    draws: &[State],
    probabilities: &[f64],
) -> Vec<CredibleSet> {
    let mut is_in = vec![Draws(vec![0; draws.len().div_ceil(64)]); candidates.len()];
    for (index, draw) in draws.iter().enumerate() {
        draw.terms.iter().for_each(|&(j, _)| is_in[j].0[index / 64] |= 1 << (index % 64));
    }
    let free = candidates.leads(0).map(|j| (j, probabilities[j]));
    let mut left = largest(free.filter(|entry| entry.1 > 0.0).collect(), candidates.len());
    let mut sets = Vec::new();
    for lead in left.clone().into_iter().take_while(|&j| probabilities[j] >= LEAST_LEAD) {
        if !left.contains(&lead) {
            continue;
        }
        let (mut members, mut held, mut probability) =
            (vec![lead], is_in[lead].clone(), probabilities[lead]);
        let mut rivals = left.clone();
        while probability < LEVEL && members.len() < LARGEST_SET {
            let newest = members[members.len() - 1];
            rivals.retain(|&j| {
                j != newest && candidates.correlation[(j, newest)].abs() >= LEAST_CORRELATION
            });
            let counts = rivals.iter().rev().map(|&j| (j, held.count_with(&is_in[j])));
            let Some((best, count)) = counts.max_by_key(|entry| entry.1) else { break };
            members.push(best);
            held.add(&is_in[best]);
            probability = f64::from(count) / draws.len() as f64;
        }
        if probability >= LEVEL {
            left.retain(|j| !members.contains(j));
            members.sort_by(|&a, &b| probabilities[b].total_cmp(&probabilities[a]));
            let columns = members.iter().flat_map(|&j| terms.columns(&candidates.terms[j]));
            let columns = columns.copied().collect();
            sets.push(CredibleSet { columns, probability });
        }
    }
    sets
}
