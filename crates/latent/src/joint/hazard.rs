//! What the baseline hazard adds to the gradient and to the guessed information.

use faer::Mat;

use super::likelihood::{Likelihood, Sums};
use crate::algebra::{add_scaled, dot, weighted_gram};
use crate::hazard::{Baseline, Steps};

/// The logarithms of the steps' heights, at some parameters.
///
/// A coefficient trades against each of them by its predictor's mean over the rows at risk. With
/// that taken out, the coefficients have the information of a partial likelihood and the steps
/// nearly a diagonal one, so nothing of their number squared is needed.
#[derive(Debug, Clone)]
pub(crate) struct Hazard {
    pub gradient: Vec<f64>,
    /// Each row's posterior mean of exp(η).
    pub risks: Vec<f64>,
    /// The guess at each step's own information.
    pub diagonal: Vec<f64>,
    /// If curvatures were asked for, the predictors' means at each step in turn.
    means: Vec<f64>,
    /// The lower triangle of the information that the coefficients lose to the steps.
    pub absorbed: Mat<f64>,
}

impl Hazard {
    /// Takes what `sums` holds for each row.
    pub(super) fn new(
        likelihood: &Likelihood,
        steps: &Steps,
        baseline: Baseline,
        sums: &mut Sums,
    ) -> Self {
        let rows = Vec::from_iter(
            likelihood.batches.iter().flat_map(|batch| &batch.rows).map(|row| row.index),
        );
        let per_unit = |values: &[f64], stride: usize| {
            let mut by_row = vec![0.0; baseline.cumulative.len()];
            rows.iter()
                .zip(values.iter().step_by(stride))
                .for_each(|(&row, value)| by_row[row] = *value);
            baseline.per_unit(by_row)
        };
        let by_step = |risks: &[f64]| {
            let totals = steps.at_risk(risks).into_iter().zip(&baseline.heights);
            Vec::from_iter(totals.map(|(total, height)| total * height))
        };
        let risks = per_unit(&std::mem::take(&mut sums.expected), 1);
        let mut gradient = by_step(&risks);
        // The larger of the expected and the observed events keeps a step's move below one.
        let diagonal = gradient.iter().zip(&steps.weights).map(|(a, b)| a.max(*b)).collect();
        add_scaled(&mut gradient, -1.0, &steps.weights);

        let (terms, curved) = (likelihood.layout.terms.len(), std::mem::take(&mut sums.curved));
        let (mut means, mut absorbed) = (Vec::new(), Mat::new());
        if !curved.is_empty() && terms > 0 {
            let totals = by_step(&per_unit(&curved, terms + 1));
            means.resize(totals.len() * terms, 0.0);
            for term in 0..terms {
                let sums = by_step(&per_unit(&curved[term + 1..], terms + 1));
                for ((means, sum), &total) in means.chunks_mut(terms).zip(sums).zip(&totals) {
                    means[term] = if total > 0.0 { sum / total } else { 0.0 };
                }
            }
            absorbed = weighted_gram(&means, terms, &totals);
        }
        Self { gradient, risks, diagonal, means, absorbed }
    }

    /// Takes from the coefficients' part of a gradient what the steps' part accounts for.
    pub fn eliminate(&self, of_steps: &[f64], of_terms: &mut [f64]) {
        for (means, slope) in self.means.chunks(of_terms.len().max(1)).zip(of_steps) {
            add_scaled(of_terms, -slope, means);
        }
    }

    /// Adds to a move of the steps what keeps the hazard of the rows at risk as it was.
    pub fn follow(&self, of_terms: &[f64], of_steps: &mut [f64]) {
        for (means, out) in self.means.chunks(of_terms.len().max(1)).zip(of_steps) {
            *out -= dot(means, of_terms);
        }
    }
}
