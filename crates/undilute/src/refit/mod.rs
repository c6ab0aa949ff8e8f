//! Fits on a few columns by estimating equations: without a penalty, or after a choice of columns.

mod corrected;
mod inference;
mod review;
mod search;

use std::collections::HashMap;

use glm_loss::{Evaluation, LossGradient};
use optim::{Coefficients, Equations, NoRoot};

use crate::fit::{Findings, Problem};
use crate::{Error, Result};
pub(crate) use inference::unpenalised;
pub(crate) use review::select_then_correct;

impl Problem<'_> {
    pub(crate) fn linear_predictor(&self, coefficients: &Coefficients) -> Vec<f64> {
        let ((columns, beta), mut eta) =
            (self.sample.rescale(coefficients), vec![0.0; self.data.rows.len()]);
        self.sample.predict(&columns, &beta, &mut eta);
        eta
    }

    fn likelihood_rows(&self, eta: &[f64]) -> Evaluation {
        let mut rows = Evaluation::default();
        self.plan.family.likelihood().evaluate(self.sample.response(), eta, None, &mut rows);
        rows
    }

    /// The weighted mean over rows, in which a row of no weight counts for nothing.
    fn mean(&self, values: impl IntoIterator<Item = f64>) -> f64 {
        let rows = values.into_iter().zip(self.sample.weights()).filter(|row| *row.1 > 0.0);
        rows.map(|(value, weight)| value * weight).sum()
    }

    /// The mean negative log-likelihood.
    pub(crate) fn mean_loss(&self, eta: &[f64]) -> f64 {
        self.mean(self.likelihood_rows(eta).value)
    }

    /// The error for an uncorrected fit that has no solution.
    pub(crate) fn no_root(&self, why: NoRoot) -> Error {
        match why {
            NoRoot::Unstable => Error::Separation,
            NoRoot::Collinear(column) => {
                let name =
                    self.data.features.names.get(column).map_or("the intercept", String::as_str);
                Error::Collinear { column: name.to_owned() }
            }
        }
    }
}

/// A fit of the likelihood that ignores any measurement error.
#[derive(Clone)]
pub(crate) struct NaiveFit {
    pub set: Vec<usize>,
    /// The standardised coefficients of the set, then the intercept.
    pub beta: Vec<f64>,
    /// For each column of the set, its squared z value.
    pub wald: Vec<f64>,
    /// The mean negative log-likelihood.
    pub loss: f64,
    /// The variance of an unrelated column's score, over what the likelihood says it is.
    pub dispersion: f64,
    /// Each row's weight times the loss's slope, negated.
    pub residual: Vec<f64>,
}

/// Fits one set after another, each from where the earlier ones ended.
pub(crate) struct Refitter<'a> {
    problem: &'a Problem<'a>,
    ridge: f64,
    latest: HashMap<usize, f64>,
}

impl<'a> Refitter<'a> {
    pub fn new(problem: &'a Problem, ridge: f64) -> Self {
        Self { problem, ridge, latest: HashMap::new() }
    }

    /// With a slight ridge, so that the deviance of a binary response does not plunge as a set
    /// nears separation, and a set with duplicates can still be compared.
    pub fn steadied(problem: &'a Problem) -> Self {
        let summed = if problem.plan.family.is_binomial() { 2.0 } else { 1e-6 };
        Self::new(problem, summed / problem.sample.size() as f64)
    }

    pub fn fit(&mut self, set: &[usize]) -> Option<NaiveFit> {
        let (problem, sample) = (self.problem, self.problem.sample);
        let equations = Equations::new(sample, set)
            .with_ridge(|column| if problem.is_penalised(column) { self.ridge } else { 0.0 });
        let score = LossGradient(problem.plan.family.likelihood());
        let start = Vec::from_iter(
            equations.columns().iter().map(|j| self.latest.get(j).copied().unwrap_or(0.0)),
        );
        let root = equations
            .solve(&score, None, Some(&start))
            .or_else(|_| equations.solve(&score, None, None))
            .ok()?;
        self.latest =
            equations.columns().iter().copied().zip(root.beta().iter().copied()).collect();

        let (rows, size) = (problem.likelihood_rows(root.eta()), sample.size() as f64);
        let scaled = |values: &mut dyn Iterator<Item = f64>| {
            problem.mean(values.zip(sample.weights()).map(|(v, w)| v * w * size))
        };
        // A binary response has no dispersion of its own, but unequal weights still inflate a score.
        let variance = match problem.plan.family.is_binomial() {
            true => scaled(&mut rows.curvature.iter().copied()),
            false => {
                scaled(&mut rows.slope.iter().map(|s| s * s)) * size
                    / (size - start.len() as f64).max(1.0)
            }
        };
        let dispersion =
            (variance / problem.mean(rows.curvature)).max(1e-12 * problem.unit().powi(2));
        let residual = rows
            .slope
            .iter()
            .zip(sample.weights())
            .map(|(slope, &weight)| if weight > 0.0 { -slope * weight } else { 0.0 })
            .collect();
        let wald = (0..set.len())
            .map(|k| size * root.beta()[k].powi(2) / (dispersion * root.inverse_jacobian()[(k, k)]))
            .collect();
        Some(NaiveFit {
            set: set.to_vec(),
            wald,
            residual,
            beta: root.beta().to_vec(),
            loss: problem.mean(rows.value),
            dispersion,
        })
    }
}

/// Replaces the penalised coefficients of a chosen set with its refit.
pub(crate) fn chosen_set(problem: &Problem, set: &[usize], findings: &mut Findings) -> Result<()> {
    if problem.noise.is_some() {
        let mut refitter = Refitter::steadied(problem);
        let naive = refitter.fit(set).ok_or(Error::Separation)?;
        corrected::Corrected::settle(problem, &mut refitter, naive, &mut findings.correction)?
            .report(findings);
        return Ok(());
    }
    let equations = Equations::new(problem.sample, set);
    let root =
        equations.solve(problem.plan.score(), None, None).map_err(|why| problem.no_root(why))?;
    findings.coefficients = root.coefficients();
    Ok(())
}

fn with(set: &[usize], column: usize) -> Vec<usize> {
    let mut larger = set.to_vec();
    larger.insert(set.partition_point(|&other| other < column), column);
    larger
}

fn without(set: &[usize], column: usize) -> Vec<usize> {
    set.iter().copied().filter(|&other| other != column).collect()
}
