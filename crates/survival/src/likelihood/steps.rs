//! The steps of the baseline hazard, for a likelihood that keeps them as parameters.

use std::ops::Range;
use std::sync::Arc;

use super::PartialLikelihood;
use super::events::Events;
use crate::RiskSets;

/// The steps of the baseline hazard, in the order of their times, and the rows at risk in each.
///
/// Under Breslow's method each time with an event of positive weight is one step. Under Efron's, d
/// tied events are d steps, and in step l each of their rows is at risk with a share of 1 − l/d.
/// Beyond 128 tied events, fewer steps of greater weight give the same sums.
#[derive(Debug, Clone)]
pub struct HazardSteps<'a> {
    sets: &'a RiskSets,
    events: Arc<Events>,
    /// Where each time's steps start.
    starts: Vec<usize>,
    weights: Vec<f64>,
}

impl<'a> PartialLikelihood<'a> {
    /// The steps of the baseline hazard. Their weights are on a scale where the rows' sum to one.
    pub fn steps(&self) -> HazardSteps<'a> {
        let (mut starts, mut weights) = (vec![0], Vec::new());
        let mut ties = self.events.ties.iter().peekable();
        for (time, &leading) in self.events.leading_weights.iter().enumerate() {
            weights.extend((leading > 0.0).then_some(leading));
            if let Some(tie) = ties.next_if(|tie| tie.time == time) {
                weights.extend(&self.events.term_weights[tie.terms.clone()]);
            }
            starts.push(weights.len());
        }
        HazardSteps { sets: self.sets, events: self.events.clone(), starts, weights }
    }
}

impl HazardSteps<'_> {
    /// The weight of the events in each step.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The steps of the time at this position in [`RiskSets::times`].
    pub fn of_time(&self, time: usize) -> Range<usize> {
        self.starts[time]..self.starts[time + 1]
    }

    /// For each step, the sum over the rows of weight times share times value.
    pub fn at_risk(&self, values: &[f64]) -> Vec<f64> {
        let rows = self.events.row_weights.iter().zip(values);
        let weighted =
            Vec::from_iter(rows.map(|(&w, value)| if w > 0.0 { w * value } else { 0.0 }));
        let mut sums = Vec::with_capacity(self.weights.len());
        for (time, total) in self.sets.sum_at_risk(&weighted).into_iter().enumerate() {
            sums.resize(self.starts[time + 1], total);
        }
        for tie in &self.events.ties {
            let tied: f64 = tie.rows().map(|row| weighted[row]).sum();
            let steps = sums[self.starts[tie.time] + 1..].iter_mut();
            steps
                .zip(&self.events.fractions[tie.terms.clone()])
                .for_each(|(sum, f)| *sum -= f * tied);
        }
        sums
    }

    /// For each row, the sum over the steps of share times value.
    pub fn cumulate(&self, values: &[f64]) -> Vec<f64> {
        let by_time =
            self.starts.array_windows().map(|&[start, end]| values[start..end].iter().sum());
        let mut sums = self.sets.sum_while_at_risk(&Vec::from_iter(by_time));
        for tie in &self.events.ties {
            let steps = values[self.starts[tie.time] + 1..].iter();
            let spared: f64 =
                steps.zip(&self.events.fractions[tie.terms.clone()]).map(|(x, f)| x * f).sum();
            tie.rows().for_each(|row| sums[row] -= spared);
        }
        sums
    }
}
