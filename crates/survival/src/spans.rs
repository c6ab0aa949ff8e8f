//! Sums over the rows at risk at each time, and over the times at which each row is at risk.
//!
//! The usual running total subtracts each row as it leaves, and so loses every digit once a row of
//! very high risk has come and gone. Here nothing is subtracted. Each span of times is cut at a
//! pivot into two arms. The arms on one side of a pivot are nested, so one cumulative sum serves
//! them all. Without delayed entry each stratum has one pivot, its first time.

use std::ops::Range;

/// The times on one side of a pivot that some arm reaches. Each has a slot for the arms that end there.
#[derive(Debug, Clone)]
struct Run {
    times: Range<usize>,
    first_slot: usize,
    before_pivot: bool,
}

impl Run {
    fn slots(&self) -> Range<usize> {
        self.first_slot..self.first_slot + self.times.len()
    }
}

/// Each row's span of event times.
#[derive(Debug, Clone)]
pub(crate) struct Spans {
    runs: Vec<Run>,
    slots: usize,
    /// The slot of each row's arm from its pivot on. Slot 0 is in no run, and stands for no arm.
    late_arms: Vec<u32>,
    /// The same for the arm before the pivot; empty if no row has one.
    early_arms: Vec<u32>,
}

impl Spans {
    /// `opens_stratum` says of each time whether it is the first in its stratum.
    pub fn new(spans: &[Range<u32>], opens_stratum: &[bool]) -> Self {
        let arms = |span: &Range<u32>| {
            let (first, last) = (span.start as usize, (span.end as usize).checked_sub(1)?);
            // The roundest binary number in the span: a time is then in at most log₂ runs.
            let pivot = match (first ^ last).checked_ilog2() {
                _ if first > last => return None,
                Some(bit) if !opens_stratum[first] => last >> bit << bit,
                _ => first,
            };
            Some((first, pivot, last))
        };
        let mut reach = Vec::from_iter((0..opens_stratum.len()).map(|pivot| pivot..pivot));
        for (first, pivot, last) in spans.iter().filter_map(arms) {
            reach[pivot] = reach[pivot].start.min(first)..reach[pivot].end.max(last + 1);
        }
        let (mut runs, mut slots) = (Vec::new(), 1);
        let mut first_slots = Vec::with_capacity(reach.len());
        for (pivot, reach) in reach.iter().enumerate() {
            first_slots.push(slots);
            for (times, before_pivot) in [(reach.start..pivot, true), (pivot..reach.end, false)] {
                if !times.is_empty() {
                    let first_slot = slots;
                    slots += times.len();
                    runs.push(Run { times, first_slot, before_pivot });
                }
            }
        }
        let slots_of = |span: &Range<u32>| {
            let Some((first, pivot, last)) = arms(span) else { return (0, 0) };
            let slot = |time: usize| (first_slots[pivot] + time - reach[pivot].start) as u32;
            (if first < pivot { slot(first) } else { 0 }, slot(last))
        };
        let (mut early_arms, late_arms): (Vec<u32>, Vec<u32>) = spans.iter().map(slots_of).unzip();
        if early_arms.iter().all(|&slot| slot == 0) {
            early_arms = Vec::new();
        }
        Self { runs, slots, late_arms, early_arms }
    }

    /// Combines into each time's entry of `out` the values of the rows at risk then.
    #[inline(always)]
    pub fn fold_rows<T: Copy>(
        &self,
        values: impl Iterator<Item = T> + Clone,
        identity: T,
        combine: impl Fn(T, T) -> T,
        out: &mut [T],
    ) {
        let mut slots = vec![identity; self.slots];
        for arms in [&self.late_arms, &self.early_arms] {
            for (&slot, value) in arms.iter().zip(values.clone()) {
                slots[slot as usize] = combine(slots[slot as usize], value);
            }
        }
        for run in &self.runs {
            let pairs = out[run.times.clone()].iter_mut().zip(&slots[run.slots()]);
            let towards_pivot = |total: T, (out, &slot): (&mut T, &T)| {
                let total = combine(total, slot);
                *out = combine(*out, total);
                total
            };
            match run.before_pivot {
                true => pairs.fold(identity, towards_pivot),
                false => pairs.rfold(identity, towards_pivot),
            };
        }
    }

    /// Hands `store` each of `targets`, one for each row, with the sum of `values` over its span.
    #[inline(always)]
    pub fn sum_times<T>(
        &self,
        values: &[f64],
        targets: impl Iterator<Item = T>,
        store: impl Fn(T, f64),
    ) {
        let mut slots = vec![0.0; self.slots];
        for run in &self.runs {
            let pairs = slots[run.slots()].iter_mut().zip(&values[run.times.clone()]);
            let from_pivot = |total: f64, (slot, value): (&mut f64, &f64)| {
                *slot = total + value;
                *slot
            };
            match run.before_pivot {
                true => pairs.rfold(0.0, from_pivot),
                false => pairs.fold(0.0, from_pivot),
            };
        }
        let rows = targets.zip(&self.late_arms);
        if self.early_arms.is_empty() {
            rows.for_each(|(target, &late)| store(target, slots[late as usize]));
        } else {
            for ((target, &late), &early) in rows.zip(&self.early_arms) {
                store(target, slots[late as usize] + slots[early as usize]);
            }
        }
    }
}
