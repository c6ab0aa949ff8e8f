//! Generalised least squares as an objective, alternating with the likelihood of the variances.

use super::blocks::Covariance;
use super::forecast::Forecast;
use super::likelihood::Likelihood;
use super::matrix::dot;
use super::ratio::Ratio;
use super::residual::Residual;
use super::search::{Maximum, maximise};
use super::stack::Stack;
use super::sums::Sums;
use super::{MixedError, MixedModel, VarianceMethod, summary};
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
    forecast: Forecast,

    residual: Box<dyn Residual + 'a>,
    mean_square: f64,
    coordinates: Stack,
}

impl<'a> Mixed<'a> {
    /// The objective for a path with these penalty weights.
    ///
    /// REML integrates out the intercept and the unpenalised columns. The penalised ones count as
    /// known, since a likelihood that changed with the selected set would have no stationary point.
    pub fn new(
        model: &'a MixedModel,
        weights: &PenaltyWeights,
        method: VarianceMethod,
    ) -> Result<Self, MixedError> {
        let (sample, groups) = (model.sample, &model.groups);
        check_length("the penalty weights", weights.len(), sample.design.covariates() + 1)?;
        let l1_weights = weights.l1_weights();
        let integrated = |&j: &usize| method == VarianceMethod::Reml && l1_weights[j] == 0.0;
        let intercept_first = [weights.len() - 1].into_iter().chain(0..weights.len() - 1);
        let integrated = Vec::from_iter(intercept_first.filter(integrated));
        let candidates = l1_weights.iter().filter(|weight| weight.is_finite()).count();
        let mut sums = match &model.condensed {
            Some(condensed) => Sums::from_condensed(condensed, &integrated),
            None => Sums::from_rows(model, &integrated, &sample.response_less_offset()),
        };
        let (blocks, unit) = (sums.blocks, sample.response_scale());
        // The residual's part within groups will be a difference of sums up to this size.
        let cancelled = &mut sums.cancelled[integrated.len()];
        *cancelled = cancelled.max(blocks.rows as f64 * unit * unit);
        let covariance = blocks.covariance(Ratio::identity(blocks.effects()))?;
        let shrinkage = covariance.shrinkage();
        Ok(Self {
            coordinates: sums.coordinates.select(&[integrated.len()]),
            likelihood: Likelihood::new(sample, &integrated, sums, method)?,
            dimension: weights.len(),
            unit,
            can_interpolate: candidates >= groups.within_dimensions,
            covariance,
            degrees: blocks.rows as f64 - shrinkage.trace(&blocks.counts),
            frozen: shrinkage.clone(),
            shrinkage,
            nuisance: Vec::new(),
            forecast: Forecast::default(),
            residual: model.residual(),
            mean_square: 0.0,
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
        let integrated = self.likelihood.columns();
        let mut means = vec![0.0; integrated.len()];
        if !integrated.is_empty() {
            self.residual.plain_gradient(integrated, &mut means);
        }
        means.push(self.mean_square);
        self.likelihood.sums.set_response(&means, &self.coordinates);
        // A step that is left untried squares the error, and the next round checks it anyway.
        let trusted = self.forecast.is_trusted();
        let near = if trusted { tolerance.sqrt().min(0.03) } else { tolerance };
        let Maximum { profile, closer, shortfall } =
            maximise(&self.likelihood, self.covariance.clone(), near)?;
        let best = if trusted { Ratio::nearest(closer) } else { profile.covariance.ratio.clone() };
        let next = self.forecast.fixed_point(&self.covariance.ratio, best);
        if shortfall <= tolerance {
            self.forecast.settle(next);
            self.nuisance = summary::pack(&profile);
            return Ok(None);
        }
        self.set_ratio(next).map(Some)
    }

    /// Changes V, and returns the new value.
    fn set_ratio(&mut self, ratio: Ratio) -> Result<f64, MixedError> {
        let blocks = self.likelihood.sums.blocks;
        self.covariance = blocks.covariance(ratio)?;
        self.shrinkage = self.covariance.shrinkage();
        self.degrees = self.rows() - self.shrinkage.trace(&blocks.counts);
        Ok(self.weigh())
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
        (self.mean_square, self.coordinates) = self.residual.move_to(columns, beta);
        self.weigh()
    }

    fn gradient(&self, columns: &[usize], out: &mut [f64]) {
        self.residual.gradient(columns, out);
    }

    fn suspects(&self, level: f64, weights: &[f64]) -> Vec<usize> {
        self.residual.candidates(level, weights)
    }

    fn curvature(&self) -> f64 {
        self.degrees / self.rows()
    }

    fn update_nuisance(&mut self, tolerance: f64, model_df: f64) -> Result<Option<f64>, Stop> {
        if self.can_interpolate && model_df > (0.5 * self.degrees).max(1.0) {
            return Err(Stop::Collapsed);
        }
        self.reestimate(tolerance).map_err(|error| match error {
            MixedError::NoProgress { distance } => Stop::NoProgress { certificate: distance },
            _ => Stop::Collapsed,
        })
    }

    fn predict_nuisance(&mut self, ahead: f64) -> Option<f64> {
        let ratio = self.forecast.at_next_level(ahead)?;
        self.set_ratio(ratio).ok()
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
