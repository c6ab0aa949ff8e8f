//! Generalised least squares as an objective, alternating with the likelihood of the variances.

use super::blocks::Covariance;
use super::likelihood::Likelihood;
use super::matrix::{Matrix, dot};
use super::ratio::Ratio;
use super::residual::{InRows, InSums, Residual};
use super::search::maximise;
use super::stack::Stack;
use super::sums::Sums;
use super::{Criterion, MixedError, MixedModel, summary};
use crate::error::check_length;
use crate::{Objective, PenaltyWeights, Shape, Stop};

/// `(y − Xβ)ᵀV⁻¹(y − Xβ)/2n`, where V maximises the likelihood at each point of a path.
///
/// If there are enough columns to fit everything that the random effects leave, the path ends with
/// [`Stop::Collapsed`] once the coefficients take up half of the `tr V⁻¹` degrees of freedom left.
///
/// See [`MixedModel`] for an example.
pub struct Mixed<'a> {
    likelihood: Likelihood<'a>,
    dimension: usize,
    unit: f64,
    can_interpolate: bool,

    covariance: Covariance,
    shrinkage: Stack,
    frozen: Stack,
    /// The trace of V⁻¹.
    degrees: f64,
    nuisance: Vec<f64>,
    relaxation: Relaxation,

    residual: Box<dyn Residual + 'a>,
    mean_square: f64,
    coordinates: Stack,
    non_zeros: usize,
}

impl<'a> Mixed<'a> {
    /// The objective for a path with these penalty weights.
    ///
    /// REML integrates out the intercept and the unpenalised columns. The penalised ones count as
    /// known, since a criterion that changed with the selected set would have no stationary point.
    pub fn new(
        model: &'a MixedModel,
        weights: &PenaltyWeights,
        criterion: Criterion,
    ) -> Result<Self, MixedError> {
        let (sample, groups) = (model.sample, &model.groups);
        check_length("the penalty weights", weights.len(), sample.design.covariates() + 1)?;
        let l1_weights = weights.l1_weights();
        let integrated = |&j: &usize| criterion == Criterion::Reml && l1_weights[j] == 0.0;
        let intercept_first = [weights.len() - 1].into_iter().chain(0..weights.len() - 1);
        let integrated = Vec::from_iter(intercept_first.filter(integrated));
        let candidates = l1_weights.iter().filter(|weight| weight.is_finite()).count();
        let (mut sums, residual): (_, Box<dyn Residual>) = match &model.condensed {
            Some(condensed) => {
                (Sums::from_condensed(condensed, &integrated), Box::new(InSums::new(condensed)))
            }
            None => {
                let response = sample.response_less_offset();
                (Sums::from_rows(model, &integrated, &response), Box::new(InRows::new(model)))
            }
        };
        let (blocks, unit) = (sums.blocks, sample.response_scale());
        // The residual's part within groups will be a difference of sums up to this size.
        let cancelled = &mut sums.cancelled[integrated.len()];
        *cancelled = cancelled.max(blocks.rows as f64 * unit * unit);
        let covariance = blocks.covariance(Ratio::identity(blocks.effects()))?;
        let shrinkage = covariance.shrinkage();
        Ok(Self {
            coordinates: sums.coordinates.select(&[integrated.len()]),
            likelihood: Likelihood::new(sample, &integrated, sums, criterion)?,
            dimension: weights.len(),
            unit,
            can_interpolate: candidates >= groups.within_dimensions,
            covariance,
            degrees: blocks.rows as f64 - shrinkage.trace(&blocks.counts),
            frozen: shrinkage.clone(),
            shrinkage,
            nuisance: Vec::new(),
            relaxation: Relaxation::default(),
            residual,
            mean_square: 0.0,
            non_zeros: 0,
        })
    }

    fn rows(&self) -> f64 {
        self.likelihood.sums.blocks.rows as f64
    }

    /// Weighs the current residual by the current V⁻¹, and returns the value.
    fn weigh(&mut self) -> f64 {
        let taken = self.shrinkage.times(&self.coordinates);
        let between = dot(&taken.columns.values, &self.coordinates.columns.values);
        self.residual.shrink(taken);
        0.5 * (self.mean_square - between / self.rows())
    }

    fn reestimate(&mut self, tolerance: f64) -> Result<Option<f64>, MixedError> {
        let (integrated, blocks) = (self.likelihood.columns(), self.likelihood.sums.blocks);
        let mut means = vec![0.0; integrated.len()];
        if !integrated.is_empty() {
            self.residual.plain_gradient(integrated, &mut means);
        }
        means.push(self.mean_square);
        self.likelihood.sums.set_response(&means, &self.coordinates);
        let (best, moved) = maximise(&self.likelihood, self.covariance.clone(), tolerance)?;
        if !moved {
            self.relaxation.settle();
            self.nuisance = summary::pack(&best);
            return Ok(None);
        }
        let next = self.relaxation.next(&self.covariance.ratio, best.covariance.ratio);
        self.covariance = blocks.covariance(next)?;
        self.shrinkage = self.covariance.shrinkage();
        self.degrees = self.rows() - self.shrinkage.trace(&blocks.counts);
        Ok(Some(self.weigh()))
    }
}

impl Objective for Mixed<'_> {
    fn dimension(&self) -> usize {
        self.dimension
    }

    fn shape(&self) -> Shape {
        Shape::Quadratic
    }

    fn unit(&self) -> f64 {
        self.unit
    }

    fn cost_per_column(&self) -> usize {
        self.residual.cost_per_column()
    }

    fn move_to(&mut self, columns: &[usize], beta: &[f64]) -> f64 {
        self.non_zeros = beta.iter().filter(|beta| **beta != 0.0).count();
        (self.mean_square, self.coordinates) = self.residual.move_to(columns, beta);
        self.weigh()
    }

    fn gradient(&self, columns: &[usize], out: &mut [f64]) {
        self.residual.gradient(columns, out);
    }

    fn suspects(&self, level: f64, weights: &[f64]) -> Vec<usize> {
        self.residual.suspects(level, weights)
    }

    fn curvature(&self) -> f64 {
        self.degrees / self.rows()
    }

    fn update_nuisance(&mut self, tolerance: f64) -> Result<Option<f64>, Stop> {
        if self.can_interpolate && self.non_zeros as f64 > (0.5 * self.degrees).max(1.0) {
            return Err(Stop::Collapsed);
        }
        self.reestimate(tolerance).map_err(|error| match error {
            MixedError::NoProgress { distance } => Stop::NoProgress { certificate: distance },
            _ => Stop::Collapsed,
        })
    }

    fn nuisance(&self) -> Vec<f64> {
        self.nuisance.clone()
    }

    fn freeze_hessian(&mut self) {
        self.frozen.clone_from(&self.shrinkage);
    }

    fn hessian(&self, left: &[usize], right: &[usize], out: &mut [f64]) {
        self.residual.hessian(&self.frozen, left, right, out);
    }
}

/// Speeds up the alternation. The coefficients' answer to a new ratio moves the best ratio on by a
/// steady share, which a secant measures and which changes little from one level to the next.
#[derive(Default)]
struct Relaxation {
    share: f64,
    /// The ratio in the last round at this level, and the best one for its coefficients.
    last: Option<(Matrix, Matrix)>,
    rounds: usize,
}

impl Relaxation {
    /// Where to go when the coefficients fitted at `current` call for `best`.
    fn next(&mut self, current: &Ratio, best: Ratio) -> Ratio {
        // Where the selected set jumps back and forth, a secant misleads.
        const PATIENCE: usize = 12;
        let (from, to) = (current.matrix(), best.matrix());
        if let Some((last_from, last_to)) = self.last.replace((from.clone(), to.clone())) {
            let (cause, effect) =
                (last_from.plus(-1.0, &from).values, last_to.plus(-1.0, &to).values);
            let share = dot(&cause, &effect) / dot(&cause, &cause);
            self.share = if share.is_finite() { share.clamp(-1.0, 0.8) } else { 0.0 };
        }
        self.rounds += 1;
        if self.rounds > PATIENCE || best.rank() != current.rank() {
            return best;
        }
        let gap = to.clone().plus(-1.0, &from);
        Ratio::nearest(to.plus(self.share / (1.0 - self.share), &gap))
    }

    fn settle(&mut self) {
        (self.last, self.rounds) = (None, 0);
    }
}
