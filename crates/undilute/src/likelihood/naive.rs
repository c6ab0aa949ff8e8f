//! Fits of one set of columns after another, by the likelihood that ignores any error.

use std::collections::HashMap;

use glm_loss::LossGradient;
use optim::Equations;

use super::deviance::row_losses;
use crate::context::Context;

/// A fit of the likelihood that ignores any measurement error.
#[derive(Clone)]
pub(super) struct NaiveFit {
    pub set: Vec<usize>,
    /// The standardised coefficients of the set, then the intercept.
    pub beta: Vec<f64>,
    /// The mean negative log-likelihood.
    pub loss: f64,
    /// The variance of an unrelated column's score, over what the likelihood says it is.
    pub dispersion: f64,
}

/// Fits one set after another, each from where the earlier ones ended.
pub(super) struct Refitter<'a> {
    context: &'a Context<'a>,
    ridge: f64,
    latest: HashMap<usize, f64>,
}

impl<'a> Refitter<'a> {
    pub fn new(context: &'a Context, ridge: f64) -> Self {
        Self { context, ridge, latest: HashMap::new() }
    }

    /// With a slight ridge, so that the deviance of a binary response does not plunge as a set
    /// nears separation, and a set with duplicates can still be compared.
    pub fn with_ridge(context: &'a Context) -> Self {
        let summed = if context.plan.family.is_binomial() { 2.0 } else { 1e-6 };
        Self::new(context, summed / context.frame.observations())
    }

    pub fn fit(&mut self, set: &[usize]) -> Option<NaiveFit> {
        let (context, sample) = (self.context, self.context.sample);
        let equations = Equations::new(sample, set)
            .with_ridge(|column| self.ridge * context.ridge_share(column));
        let score = LossGradient(context.plan.family.likelihood());
        let start = Vec::from_iter(
            equations.columns().iter().map(|j| self.latest.get(j).copied().unwrap_or(0.0)),
        );
        let root = equations
            .solve(&score, None, Some(&start))
            .or_else(|_| equations.solve(&score, None, None))
            .ok()?;
        self.latest =
            equations.columns().iter().copied().zip(root.beta().iter().copied()).collect();

        let (rows, size) = (row_losses(context, root.eta()), context.frame.observations());
        let scaled = |values: &mut dyn Iterator<Item = f64>| {
            context.mean(values.zip(context.weights_of_one()).map(|(v, w)| v * w * size))
        };
        // A binary response has no dispersion of its own, but unequal weights still inflate a score.
        let variance = match context.plan.family.is_binomial() {
            true => scaled(&mut rows.curvature.iter().copied()),
            false => {
                scaled(&mut rows.slope.iter().map(|s| s * s)) * size
                    / (size - start.len() as f64).max(1.0)
            }
        };
        let dispersion =
            (variance / context.mean(rows.curvature)).max(1e-12 * context.unit().powi(2));
        Some(NaiveFit {
            set: set.to_vec(),
            beta: root.beta().to_vec(),
            loss: context.mean(rows.value),
            dispersion,
        })
    }
}
