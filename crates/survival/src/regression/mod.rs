//! Cox regression on the columns of a sample.

mod newton;
mod proportionality;

use faer::linalg::solvers::DenseSolveCore;
use faer::{Col, Mat};
use optim::{Coefficients, Joint, Sample};
use rayon::prelude::*;

use crate::likelihood::Monotone;
use crate::{FollowUpError, NoEstimate, PartialLikelihood, RiskSets};
use newton::{Newton, Until, combination};
pub use proportionality::Proportionality;

/// Ordinary data take under twenty steps. More call for the exact check that a maximum exists.
const QUICK_STEPS: usize = 40;
/// An outlying row can take a step for each unit of its η.
const MOST_STEPS: usize = 300;
/// Leaves the coefficients some ten digits.
const CONVERGED: Until = Until::Still(1e-10);

/// Cox's model for the rows of a sample, with its weights and offset.
///
/// The sample should have an intercept, so that its columns are centred. None is fitted: the
/// `intercept` of any coefficients here only makes η zero at the columns' means. The weights are
/// scaled to a mean of one for each subject.
#[derive(Debug, Clone)]
pub struct Cox<'a> {
    sample: &'a Sample<'a>,
    /// At η = 0.
    likelihood: PartialLikelihood<'a>,
}

impl<'a> Cox<'a> {
    /// The model of the sample's rows, whose follow-up is in `sets`.
    pub fn new(sample: &'a Sample, sets: &'a RiskSets) -> Result<Self, FollowUpError> {
        let counted =
            sample.weights().iter().take(sets.rows()).enumerate().filter(|row| *row.1 > 0.0);
        let subjects: f64 = counted.map(|(row, _)| sets.frequency(row)).sum();
        let weights = Vec::from_iter(sample.weights().iter().map(|weight| weight * subjects));
        Ok(Self { sample, likelihood: PartialLikelihood::new(sets, &weights)? })
    }

    /// The partial likelihood, at η = 0.
    pub fn likelihood(&self) -> &PartialLikelihood<'a> {
        &self.likelihood
    }

    /// What a penalised [`optim::Path`] minimises.
    pub fn objective(&self) -> Joint<'a, PartialLikelihood<'a>> {
        Joint::new(self.sample, self.likelihood.clone())
    }

    /// Maximises the partial likelihood over the given covariates. A `start` near there saves time.
    pub fn fit(
        &self,
        columns: &[usize],
        start: Option<&Coefficients>,
    ) -> Result<CoxFit<'a>, NoEstimate> {
        /// Along a monotone direction, steps stay long until some row's share of a risk set is
        /// below their tolerance. That takes a greater difference in η than this.
        const MODEST_SPREAD: f64 = 15.0;
        let mut newton = self.newton(columns, start, 0.0)?;
        let converged = newton.descend(CONVERGED, QUICK_STEPS);
        if !(converged && newton.spread() < MODEST_SPREAD)
            && let Some(columns) = self.monotone_columns(columns)
        {
            return Err(NoEstimate::Monotone(columns));
        }
        if !converged && !newton.descend(CONVERGED, MOST_STEPS) {
            return Err(NoEstimate::NoConvergence);
        }
        Ok(CoxFit {
            sample: self.sample,
            coefficients: self.coefficients(&newton),
            inverse: newton.factor().inverse(),
            likelihood: newton.objective.loss().clone(),
            columns: newton.columns,
        })
    }

    /// The greatest lower bound of half the mean deviance, whether or not it is attained, with
    /// coefficients that come near it. `None` if the columns are collinear.
    pub fn infimum(
        &self,
        columns: &[usize],
        start: Option<&Coefficients>,
    ) -> Option<(f64, Coefficients)> {
        /// In the summed log-likelihood, by which criteria compare sets.
        const NEGLIGIBLE: f64 = 1e-7;
        let mut newton = self.newton(columns, start, 0.0).ok()?;
        newton.descend(Until::Flat(NEGLIGIBLE / self.likelihood.total_weight()), MOST_STEPS);
        Some((newton.value, self.coefficients(&newton)))
    }

    /// Maximises the log partial likelihood plus half the log determinant of the information:
    /// Firth's estimate, which is finite where the likelihood is monotone too.
    pub fn firth(&self, columns: &[usize]) -> Result<Coefficients, NoEstimate> {
        let mut newton = self.newton(columns, None, 0.5 / self.likelihood.total_weight())?;
        // Differencing leaves the gradient some eight digits.
        let converged = newton.descend(Until::Still(1e-7), MOST_STEPS);
        converged.then(|| self.coefficients(&newton)).ok_or(NoEstimate::NoConvergence)
    }

    /// `None` if the likelihood has a finite maximum. Otherwise a few covariates with a combination
    /// that is never greater in a row at risk than in the row that has the event. The list has one
    /// covariate if one is enough. Rows that agree to some ten digits count as level.
    pub fn monotone_columns(&self, columns: &[usize]) -> Option<Vec<usize>> {
        let values = Vec::from_iter(columns.iter().map(|&column| self.sample.column(column)));
        let positions = Monotone::new(&self.likelihood, &values).few_columns()?;
        Some(positions.into_iter().map(|position| columns[position]).collect())
    }

    fn newton(
        &self,
        columns: &[usize],
        start: Option<&Coefficients>,
        firth: f64,
    ) -> Result<Newton<'a>, NoEstimate> {
        let standardised = |&column: &usize| match (start, self.sample.inverse_scale(column)) {
            (Some(start), scale) if scale > 0.0 => start.get(column) / scale,
            _ => 0.0,
        };
        let beta = Col::from_iter(columns.iter().map(standardised));
        Newton::new(self, columns, beta, firth).map_err(NoEstimate::Collinear)
    }

    fn coefficients(&self, newton: &Newton) -> Coefficients {
        self.sample.unscale(&newton.columns, &Vec::from_iter(newton.beta.iter().copied()))
    }
}

/// The maximum of the partial likelihood. Vectors and matrices are in the order of the columns
/// that were fitted, and in the design's units.
#[derive(Debug, Clone)]
pub struct CoxFit<'a> {
    sample: &'a Sample<'a>,
    likelihood: PartialLikelihood<'a>,
    columns: Vec<usize>,
    coefficients: Coefficients,
    /// Of the information in the standardised coefficients, for weights that sum to one.
    inverse: Mat<f64>,
}

impl<'a> CoxFit<'a> {
    /// The columns that were fitted.
    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// The log hazard ratios.
    pub fn coefficients(&self) -> &Coefficients {
        &self.coefficients
    }

    /// The likelihood at its maximum, with its value, linear predictor and baseline hazard.
    pub fn likelihood(&self) -> &PartialLikelihood<'a> {
        &self.likelihood
    }

    /// The inverse of the information: the covariance, unless rows have sampling weights or clusters.
    pub fn covariance(&self) -> Mat<f64> {
        let scale = |k: usize| self.sample.inverse_scale(self.columns[k]);
        let entry =
            |j, k| self.inverse[(j, k)] * scale(j) * scale(k) / self.likelihood.total_weight();
        Mat::from_fn(self.columns.len(), self.columns.len(), entry)
    }

    /// For each coefficient, each row's influence on it, weight included: R's weighted `dfbeta`.
    /// Their sums of squares and products are Lin and Wei's robust covariance.
    pub fn influences(&self) -> Vec<Vec<f64>> {
        let influence = |(k, &column): (usize, &usize)| {
            let loadings =
                self.inverse.col(k).iter().map(|x| x * self.sample.inverse_scale(column));
            self.likelihood.score_residuals(&combination(self.sample, &self.columns, loadings))
        };
        self.columns.par_iter().enumerate().map(influence).collect()
    }
}
