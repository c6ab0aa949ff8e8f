//! Cox's baseline hazard, as a step function with a parameter for each step.
//!
//! The likelihood is `Σ W·ln h` over the steps h, of weight W, plus each row's weight times
//! `ln E[exp(δη − H·exp(η))]`, where H is the sum of the steps at which it is at risk. Under
//! Efron's method d tied events have d steps, and each of those rows is at risk in step l for a
//! share 1 − l/d. If η is known, the maximum over the steps is the partial likelihood.

use glm_loss::JointLoss;
use survival::{HazardSteps, PartialLikelihood, RiskSets};

use crate::error::check_length;
use crate::{Error, Result};

/// The steps that some weighted rows give the baseline hazard.
#[derive(Debug, Clone)]
pub(crate) struct Steps<'a> {
    pub sets: &'a RiskSets,
    steps: HazardSteps<'a>,
    /// Each step's part of the events' weight.
    pub weights: Vec<f64>,
    total_weight: f64,
    /// The rows that have weight and an event, each with the position of its time.
    events: Vec<(usize, usize)>,
    /// The least that the negative log partial likelihood can be.
    pub saturated: f64,
}

/// What the heights of the steps make of each row.
#[derive(Debug, Clone, Default)]
pub(crate) struct Baseline {
    pub heights: Vec<f64>,
    /// H, which is zero in a row that is at risk at no step.
    pub cumulative: Vec<f64>,
    /// ln H, which is an offset in the row's Poisson likelihood.
    pub offsets: Vec<f64>,
    /// What the row's log-likelihood has besides that.
    pub rest: Vec<f64>,
}

impl<'a> Steps<'a> {
    pub fn new(sets: &'a RiskSets, response: &[f64], row_weights: &[f64]) -> Result<Self> {
        check_length("the follow-up", sets.rows(), response.len())?;
        let at = |time: usize| sets.events_at(time).map(move |row| (row, time));
        let counts = |&(row, _): &(usize, usize)| row_weights[row] > 0.0;
        let events = Vec::from_iter((0..sets.times().len()).flat_map(at).filter(counts));
        let mut unexplained = response.to_vec();
        events.iter().for_each(|&(row, _)| unexplained[row] -= 1.0);
        let differs = |&row: &usize| row_weights[row] > 0.0 && unexplained[row] != 0.0;
        if let Some(row) = (0..response.len()).find(differs) {
            return Err(Error::OtherEvent { row });
        }
        let mut partial = PartialLikelihood::new(sets, row_weights)?;
        let (steps, total_weight) = (partial.steps(), partial.total_weight());
        let weights = steps.weights().iter().map(|share| share * total_weight).collect();
        let excess = total_weight * partial.move_to(&vec![0.0; response.len()]);
        Ok(Self {
            sets,
            steps,
            weights,
            total_weight,
            events,
            saturated: -partial.log_likelihood() - excess,
        })
    }

    pub fn count(&self) -> usize {
        self.weights.len()
    }

    /// For each step, the weighted sum of the `values` of the rows at risk.
    pub fn at_risk(&self, values: &[f64]) -> Vec<f64> {
        self.steps.at_risk(values).into_iter().map(|mean| mean * self.total_weight).collect()
    }

    /// For each row, the sum of the `values` of the steps at which it is at risk.
    pub fn cumulate(&self, values: &[f64]) -> Vec<f64> {
        self.steps.cumulate(values)
    }

    /// Breslow's heights, given each row's relative hazard.
    pub fn heights(&self, risks: &[f64]) -> Vec<f64> {
        self.steps
            .weights()
            .iter()
            .zip(self.steps.at_risk(risks))
            .map(|(events, risk)| events / risk)
            .collect()
    }

    /// The heights where no predictor has an effect.
    pub fn null_heights(&self, offsets: &[f64]) -> Vec<f64> {
        self.heights(&Vec::from_iter(offsets.iter().map(|offset| offset.exp())))
    }

    pub fn baseline(&self, heights: Vec<f64>) -> Baseline {
        let cumulative = self.cumulate(&heights);
        let offsets = Vec::from_iter(cumulative.iter().map(|h| h.max(f64::MIN_POSITIVE).ln()));
        let mut rest = vec![0.0; offsets.len()];
        for tied in self.events.chunk_by(|a, b| a.1 == b.1) {
            let (own, weights) = (self.steps.of_time(tied[0].1), &self.weights);
            // A height is taken over its weight, which gives the constant of the partial likelihood.
            let sum: f64 =
                own.clone().map(|at| weights[at] * (heights[at] / weights[at]).ln()).sum();
            let mean = sum / weights[own].iter().sum::<f64>();
            tied.iter().for_each(|&(row, _)| rest[row] = mean - offsets[row]);
        }
        Baseline { heights, cumulative, offsets, rest }
    }
}

impl Baseline {
    /// Each row's value over its H. Of its expected events, that is its relative hazard.
    pub fn per_unit(&self, values: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let divide = |(value, &h): (f64, &f64)| if h > 0.0 { value / h } else { 0.0 };
        values.into_iter().zip(&self.cumulative).map(divide).collect()
    }
}
