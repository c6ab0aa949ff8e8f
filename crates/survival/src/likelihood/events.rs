//! The weighted events, and the terms that they add to the partial likelihood.
//!
//! A term is `weight·ln(S − fraction·D)`, where S is the total risk of the rows at risk at its time
//! and D that of the rows with an event. Each time has a leading term, whose fraction is zero.
//! Under Efron's method, d tied events add further terms, with fractions 1/d to (d − 1)/d.

use std::ops::Range;

use crate::error::Rule;
use crate::{FollowUpError, RiskSets, Ties};

/// A time with further terms.
#[derive(Debug)]
pub(super) struct Tie {
    pub time: usize,
    pub rows: Vec<u32>,
    pub terms: Range<usize>,
}

impl Tie {
    pub fn rows(&self) -> impl Iterator<Item = usize> {
        self.rows.iter().map(|&row| row as usize)
    }
}

/// All that depends on the weights and not on η. The weights here are shares of their total.
#[derive(Debug, Default)]
pub(super) struct Events {
    pub total_weight: f64,
    /// Zero also for a row that is never at risk when an event happens.
    pub row_weights: Vec<f64>,
    /// Zero for a censored row.
    pub event_weights: Vec<f64>,
    /// The weight of each time's events, and that of its leading term.
    pub time_weights: Vec<f64>,
    pub leading_weights: Vec<f64>,
    pub ties: Vec<Tie>,
    pub fractions: Vec<f64>,
    pub term_weights: Vec<f64>,
    /// The weight of all events, and of those that share their time with another row's.
    pub weight: f64,
    pub tied_weight: f64,
    /// The least that the negative log-likelihood can be.
    pub saturated: f64,
}

impl Events {
    pub fn new(sets: &RiskSets, weights: &[f64]) -> Result<Self, FollowUpError> {
        Rule::NotNegative.check("the weight", weights, sets.rows())?;
        let total_weight: f64 = weights.iter().sum();
        let mut row_weights = Vec::from_iter(weights.iter().map(|weight| weight / total_weight));
        let time_weights = sets.sum_events(&row_weights);
        let weight: f64 = time_weights.iter().sum();
        if !weight.is_normal() {
            return Err(FollowUpError::NoEvents);
        }
        sets.spans.sum_times(&time_weights, row_weights.iter_mut(), |weight, events_seen| {
            *weight = if events_seen > 0.0 { *weight } else { 0.0 };
        });
        let mut events = Self {
            total_weight,
            event_weights: vec![0.0; weights.len()],
            leading_weights: time_weights.clone(),
            row_weights,
            time_weights,
            weight,
            ..Self::default()
        };
        (0..sets.times().len()).for_each(|time| events.add_time(sets, time));
        Ok(events)
    }

    fn add_time(&mut self, sets: &RiskSets, time: usize) {
        let weight = self.time_weights[time];
        if weight == 0.0 {
            return;
        }
        let rows = sets.events_at(time).filter(|&row| self.row_weights[row] > 0.0);
        rows.clone().for_each(|row| self.event_weights[row] = self.row_weights[row]);
        self.saturated += weight * weight.ln();
        if rows.clone().nth(1).is_some() {
            self.tied_weight += weight;
        }
        let count: f64 = rows.clone().map(|row| sets.frequency(row)).sum();
        if count > 1.0 && sets.ties() == Ties::Efron {
            let first = self.fractions.len();
            self.leading_weights[time] = weight / count;
            for (remaining, multiple) in summation_rule(count - 1.0) {
                self.fractions.push(1.0 - remaining / count);
                self.term_weights.push(multiple * weight / count);
                self.saturated += multiple * weight / count * (remaining / count).ln();
            }
            let (rows, terms) = (rows.map(|row| row as u32).collect(), first..self.fractions.len());
            self.ties.push(Tie { time, rows, terms });
        }
    }
}

/// Points and multiples that stand for 1, 2, … `last` in the sum of a function whose singularities
/// are at or below zero. Blocks far from there take Gauss's three-point rule for sums, so a billion
/// tied events need under 2,000 terms.
fn summation_rule(last: f64) -> Vec<(f64, f64)> {
    /// A block's distance from zero over its length. The relative error is near (4·DISTANCE)⁻⁶.
    const DISTANCE: f64 = 32.0;
    let (mut rule, mut next) = (Vec::new(), 1.0);
    while next <= last {
        let length = (next / DISTANCE).floor().min(last - next + 1.0);
        if length <= 3.0 {
            rule.push((next, 1.0));
            next += 1.0;
            continue;
        }
        let middle = next + 0.5 * (length - 1.0);
        let (variance, square) =
            ((length * length - 1.0) / 12.0, (3.0 * length * length - 7.0) / 20.0);
        let (outer, step) = (0.5 * length * variance / square, square.sqrt());
        rule.extend([
            (middle - step, outer),
            (middle, length - 2.0 * outer),
            (middle + step, outer),
        ]);
        next += length;
    }
    rule
}

#[cfg(test)]
mod tests {
    use super::summation_rule;

    #[test]
    fn the_rule_sums_logarithms_and_reciprocals() {
        for last in [1, 127, 131, 1000, 54_321] {
            for f in [f64::ln, f64::recip, |x: f64| x.powi(-2)] {
                let exact: f64 = (1..=last).map(|k| f(f64::from(k))).sum();
                let rule: f64 =
                    summation_rule(last.into()).into_iter().map(|(x, w)| w * f(x)).sum();
                assert!((rule - exact).abs() <= 1e-12 * exact, "{last}: {rule} {exact}");
            }
        }
        assert!(summation_rule(1e9).len() < 2000);
    }
}
