//! The terms of the times whose total risks can share one scale.
//!
//! Risks are taken relative to the greatest, so none overflows. A time at which every row is far
//! below that is left to a further band, with a scale of its own. Ordinary data need only one.

use glm_loss::{exp, ln};

use super::events::Events;
use crate::RiskSets;
use crate::kernels::{reduce, vectorised};

/// The least total risk that a band takes. The square of its reciprocal is far from overflow.
const LEAST_TOTAL: f64 = 1e-100;
/// The logarithm of a relative risk that is nothing beside that, yet keeps products from being subnormal.
const NEGLIGIBLE: f64 = -400.0;

/// Sums over a tie's further terms, with f the fraction and T = S − f·D.
#[derive(Debug, Clone, Copy, Default)]
struct TieSums {
    /// Of `weight·f/T`: the part of the hazard that the tied rows are spared.
    spared: f64,
    /// Of `weight·f/T²` and `weight·f²/T²`.
    cross: f64,
    square: f64,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Band {
    pub shift: f64,
    /// Each row's weight times exp(η − shift).
    risks: Vec<f64>,
    /// For each time, the sums over its terms of `weight/T` and `weight/T²`; zero outside the band.
    pub hazards: Vec<f64>,
    squares: Vec<f64>,
    ties: Vec<TieSums>,
}

impl Band {
    /// Takes what it can of the times that still have a leading weight in `pending`, and clears
    /// those. No row at risk at any of them has an η above `shift`. Returns the sum of their terms.
    pub fn evaluate(
        &mut self,
        sets: &RiskSets,
        events: &Events,
        eta: &[f64],
        shift: f64,
        pending: &mut [f64],
    ) -> f64 {
        self.shift = shift;
        self.risks.resize(eta.len(), 0.0);
        self.hazards.resize(pending.len(), 0.0);
        vectorised(
            #[inline(always)]
            || {
                for ((risk, &weight), eta) in
                    self.risks.iter_mut().zip(&events.row_weights).zip(eta)
                {
                    let relative = exp((eta - shift).clamp(NEGLIGIBLE, 0.0));
                    *risk = if weight > 0.0 { weight * relative } else { 0.0 };
                }
            },
        );
        let totals = sets.sum_at_risk(&self.risks);
        self.squares.resize(pending.len(), 0.0);
        let leading = vectorised(
            #[inline(always)]
            || {
                let term = |weight: f64, total: f64| {
                    let value = weight * (ln(total) + shift);
                    if total >= LEAST_TOTAL { value } else { 0.0 }
                };
                let value = reduce((pending, &totals), 0.0, term, |a, b| a + b);
                let times =
                    self.hazards.iter_mut().zip(&mut self.squares).zip(pending).zip(&totals);
                for (((hazard, square), weight), &total) in times {
                    let (taken, inverse) = (total >= LEAST_TOTAL, 1.0 / total);
                    *hazard = if taken { *weight * inverse } else { 0.0 };
                    *square = if taken { *hazard * inverse } else { 0.0 };
                    *weight = if taken { 0.0 } else { *weight };
                }
                value
            },
        );
        leading + self.add_ties(events, &totals)
    }

    fn add_ties(&mut self, events: &Events, totals: &[f64]) -> f64 {
        // Each term's T, or zero outside the band.
        let mut remaining = vec![0.0; events.fractions.len()];
        for tie in events.ties.iter().filter(|tie| self.hazards[tie.time] > 0.0) {
            let (total, tied) =
                (totals[tie.time], tie.rows().map(|row| self.risks[row]).sum::<f64>());
            let terms =
                remaining[tie.terms.clone()].iter_mut().zip(&events.fractions[tie.terms.clone()]);
            terms.for_each(|(remaining, fraction)| *remaining = total - fraction * tied);
        }
        let shift = self.shift;
        let value = vectorised(
            #[inline(always)]
            || {
                let term = |weight: f64, total: f64| {
                    let value = weight * (ln(total) + shift);
                    if total > 0.0 { value } else { 0.0 }
                };
                let value = reduce((&events.term_weights, &remaining), 0.0, term, |a, b| a + b);
                remaining.iter_mut().for_each(|x| *x = if *x > 0.0 { 1.0 / *x } else { 0.0 });
                value
            },
        );
        self.ties.clear();
        for tie in &events.ties {
            let (mut sums, mut hazard, mut square) = (TieSums::default(), 0.0, 0.0);
            for term in tie.terms.clone() {
                let (fraction, inverse) = (events.fractions[term], remaining[term]);
                let share = events.term_weights[term] * inverse;
                hazard += share;
                square += share * inverse;
                sums.spared += share * fraction;
                sums.cross += share * inverse * fraction;
                sums.square += share * inverse * fraction * fraction;
            }
            self.hazards[tie.time] += hazard;
            self.squares[tie.time] += square;
            self.ties.push(sums);
        }
        value
    }

    /// Adds each row's weighted number of expected events.
    pub fn add_expected(&self, sets: &RiskSets, events: &Events, out: &mut [f64]) {
        let rows = out.iter_mut().zip(&self.risks);
        sets.spans.sum_times(&self.hazards, rows, |(out, risk), hazard| *out += risk * hazard);
        for (tie, sums) in events.ties.iter().zip(&self.ties) {
            tie.rows().for_each(|row| out[row] -= self.risks[row] * sums.spared);
        }
    }

    /// The sums of risk times `vector`: over the rows at risk at each time, and over those of each tie.
    fn totals(&self, sets: &RiskSets, events: &Events, vector: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let mut at_risk = vec![0.0; self.hazards.len()];
        let products = self.risks.iter().zip(vector).map(|(risk, value)| risk * value);
        sets.spans.fold_rows(products, 0.0, |a, b| a + b, &mut at_risk);
        let tied =
            events.ties.iter().map(|tie| tie.rows().map(|row| self.risks[row] * vector[row]).sum());
        (at_risk, tied.collect())
    }

    /// Adds, for each time, the sum over its terms of their weight times their mean of `vector`.
    pub fn add_means(&self, sets: &RiskSets, events: &Events, vector: &[f64], out: &mut [f64]) {
        let (totals, tied) = self.totals(sets, events, vector);
        let times = out.iter_mut().zip(totals).zip(&self.hazards);
        times.for_each(|((out, total), hazard)| *out += hazard * total);
        for ((tie, sums), tied) in events.ties.iter().zip(&self.ties).zip(tied) {
            out[tie.time] -= sums.spared * tied;
        }
    }

    /// Subtracts each row's expected events, each times the mean of `vector` over its risk set.
    pub fn subtract_means(
        &self,
        sets: &RiskSets,
        events: &Events,
        vector: &[f64],
        out: &mut [f64],
    ) {
        let (totals, tied) = self.totals(sets, events, vector);
        let mut means = Vec::from_iter(totals.iter().zip(&self.squares).map(|(a, b)| a * b));
        for ((tie, sums), tied) in events.ties.iter().zip(&self.ties).zip(tied) {
            means[tie.time] -= sums.cross * tied;
            let spared = sums.cross * totals[tie.time] - sums.square * tied;
            tie.rows().for_each(|row| out[row] += self.risks[row] * spared);
        }
        let rows = out.iter_mut().zip(&self.risks);
        sets.spans.sum_times(&means, rows, |(out, risk), mean| *out -= risk * mean);
    }

    /// Multiplies each time's terms by its factor.
    pub fn scale(&mut self, events: &Events, factors: &[f64]) {
        for ((hazard, square), factor) in
            self.hazards.iter_mut().zip(&mut self.squares).zip(factors)
        {
            (*hazard, *square) = (*hazard * factor, *square * factor);
        }
        for (tie, TieSums { spared, cross, square }) in events.ties.iter().zip(&mut self.ties) {
            [spared, cross, square].into_iter().for_each(|sum| *sum *= factors[tie.time]);
        }
    }
}
