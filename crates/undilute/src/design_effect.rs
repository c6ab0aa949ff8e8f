//! How much less weighted or clustered rows say than as many independent ones would.

use glm_loss::LossGradient;
use optim::{Equations, Sample};
use rayon::prelude::*;

use crate::frame::{Frame, Units};

/// Residuals come from a fit of every column if there are at most this many, with ten rows each.
const MOST_FITTED: usize = 100;

/// What selection may count on.
pub(crate) struct DesignEffect {
    /// The number of independent rows that would say as much about a typical column.
    pub rows: f64,
    /// Each column's design effect over the typical one, where it is larger; empty without clusters.
    pub excess: Vec<f64>,
}

impl DesignEffect {
    /// Rao and Scott's first-order correction, for columns that are unrelated to the rest.
    pub fn new(frame: &Frame, sample: &Sample, columns: impl FnOnce() -> Vec<usize>) -> Self {
        let (survey, observations) = (&frame.survey, frame.observations());
        let mut this = Self { rows: observations, excess: Vec::new() };
        if survey.is_model_based() {
            return this;
        }
        let score = LossGradient(frame.response.family.likelihood());
        let residuals = |columns: &[usize]| {
            let equations = Equations::new(sample, columns);
            let root = equations.solve(&score, None, None).ok()?;
            let rows = sample.response().iter().zip(root.eta());
            Some(Vec::from_iter(rows.map(|(&y, &eta)| score.0.at(y, eta).slope)))
        };
        let Some(null) = residuals(&[]) else { return this };
        // Sampling weights give about Kish's effective size, and inverse variances about the rows.
        let squares = || null.iter().zip(sample.weights()).map(|(r, weight)| weight * r * r);
        let shares = sample.weights().iter().zip(0..).map(|(w, row)| w / survey.frequency(row));
        let variance: f64 = squares().zip(shares).map(|(square, share)| square * share).sum();
        this.rows = (squares().sum::<f64>() / variance).min(observations);

        let Some(units) = &survey.units else { return this };
        let columns = columns();
        // The signal in null residuals would hide how alike a cluster's rows are.
        let are_few = columns.len() <= MOST_FITTED.min(sample.size() / 10);
        let residuals = are_few.then(|| residuals(&columns)).flatten().unwrap_or(null);
        let inflation = |values: &[f64]| inflation(frame, units, sample.weights(), values);
        let of_constant = inflation(&vec![1.0; residuals.len()]);
        let correlation = (inflation(&residuals) / of_constant).clamp(0.0, 1.0);
        if correlation > 0.0 {
            // Moulton's factor: large for a column that is constant within clusters.
            let factor = |&j: &usize| 1.0 + correlation * inflation(&sample.column(j)).max(0.0);
            let factors: Vec<f64> = columns.par_iter().map(factor).collect();
            let mean = (factors.iter().sum::<f64>() / factors.len() as f64).max(1.0);
            this.rows /= mean;
            this.excess = vec![1.0; frame.features.names.len()];
            columns
                .iter()
                .zip(factors)
                .for_each(|(&j, own)| this.excess[j] = (own / mean).max(1.0));
        }
        this
    }
}

/// The weighted products of different observations in one unit, over those of each with itself.
fn inflation(frame: &Frame, units: &Units, weights: &[f64], values: &[f64]) -> f64 {
    let terms = || values.iter().zip(weights).map(|(value, weight)| value * weight);
    let own: f64 = terms().zip(0..).map(|(t, row)| t * t / frame.survey.frequency(row)).sum();
    units.totals(terms()).iter().map(|total| total * total).sum::<f64>() / own - 1.0
}
