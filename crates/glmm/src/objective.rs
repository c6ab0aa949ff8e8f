//! The marginal likelihood as a path's objective, alternating with the search for the variances.

use optim::{Joint, Objective, Sample, Shape, Stop};

use crate::error::{Result, check_length};
use crate::marginal::Marginal;
use crate::model::Model;
use crate::search::{difference, dot};
use crate::variances::Variances;

/// Rounds at one level after which guesses at its end are no longer trusted.
const PATIENCE: usize = 12;
/// Rounds after which the alternation is taken to be going in circles.
const ROUND_LIMIT: usize = 300;

/// A [`Marginal`] loss times any dispersion, at the variances that maximise the likelihood at each
/// point of a path. They are the point's `nuisance`.
///
/// The path ends with [`Stop::Saturated`] if the subjects' variance grows without bound, and with
/// [`Stop::Collapsed`] before the coefficients can use up the rows that a dispersion needs.
///
/// See the crate's front page for an example.
pub struct Penalised<'a> {
    joint: Joint<'a, Marginal<'a>>,
    model: &'a Model<'a>,
    /// The last move.
    at: (Vec<usize>, Vec<f64>),
    /// The parameters in the last round at this level, and the way from them to the best ones.
    last: Option<(Vec<f64>, Vec<f64>)>,
    rounds: usize,
    /// The coefficients' answer to new variances moves the best ones on by this share of the change.
    share: f64,
    /// The parameters at the level before.
    earlier: Option<Vec<f64>>,
}

impl<'a> Penalised<'a> {
    /// The sample gives the columns and the offset, and should have the model's rows.
    pub fn new(model: &'a Model, sample: &'a Sample) -> Result<Self> {
        check_length("the design", sample.design().rows(), model.weights.len())?;
        let mut marginal = Marginal::new(model);
        marginal.is_scaled = true;
        let (joint, at) = (Joint::new(sample, marginal), Default::default());
        Ok(Self { joint, model, at, last: None, rounds: 0, share: 0.0, earlier: None })
    }

    /// Takes the parameters `ahead` of `to`, on the line from `from`, and returns the new value.
    fn move_beyond(&mut self, from: &[f64], to: &[f64], ahead: f64) -> f64 {
        let parameters = to.iter().zip(from).map(|(to, from)| to + ahead * (to - from));
        self.joint.loss_mut().variances = Variances::new(self.model, parameters.collect());
        self.joint.move_to(&self.at.0, &self.at.1)
    }
}

impl Objective for Penalised<'_> {
    fn dimension(&self) -> usize {
        self.joint.dimension()
    }

    fn shape(&self) -> Shape {
        Shape::Convex
    }

    fn unit(&self) -> f64 {
        self.model.unit()
    }

    fn cost_per_column(&self) -> usize {
        self.joint.cost_per_column()
    }

    fn initial_intercept(&self) -> f64 {
        self.model.density.null_intercept
    }

    fn move_to(&mut self, columns: &[usize], beta: &[f64]) -> f64 {
        self.at = (columns.to_vec(), beta.to_vec());
        self.joint.move_to(columns, beta)
    }

    fn gradient(&self, columns: &[usize], out: &mut [f64]) {
        self.joint.gradient(columns, out);
    }

    fn suspects(&self, level: f64, weights: &[f64]) -> Vec<usize> {
        self.joint.suspects(level, weights)
    }

    fn rough_gradient(&self) -> Option<Vec<(f64, f64)>> {
        self.joint.rough_gradient()
    }

    fn curvature(&self) -> f64 {
        self.joint.curvature()
    }

    fn separates(&mut self, columns: &[usize]) -> bool {
        self.joint.loss().has_flat_rows() && self.joint.separates(columns)
    }

    fn update_nuisance(
        &mut self,
        tolerance: f64,
        model_df: f64,
    ) -> std::result::Result<Option<f64>, Stop> {
        let (model, columns) = (self.model, self.dimension() as f64);
        let marginal = self.joint.loss_mut();
        let rows = model.weights.iter().filter(|weight| **weight > 0.0).count();
        let within = rows.saturating_sub(model.subjects() * model.effects()) as f64;
        let is_crowded = columns >= within && model_df > (0.5 * within).max(1.0);
        if model.loss().has_dispersion() && is_crowded || marginal.variances.collapse(model) {
            return Err(Stop::Collapsed);
        }
        if marginal.variances.diverge(model) {
            return Err(Stop::Saturated);
        }

        // A path's tolerance is relative to λ, and a gradient of a tenth is a large one.
        let (tolerance, by) = ((0.1 * tolerance).max(1e-9), marginal.derivatives());
        let gradient = marginal.variances.gradient(model, &by);
        let certificate = dot(&gradient, &gradient).sqrt();
        if certificate <= tolerance && !marginal.variances.is_at_a_saddle(&by, 100.0 * tolerance) {
            (self.last, self.rounds) = (None, 0);
            return Ok(None);
        }
        self.rounds += 1;
        if self.rounds > ROUND_LIMIT {
            return Err(Stop::NoProgress { certificate });
        }
        let from = marginal.nuisance().to_vec();
        marginal.reestimate(0.1 * certificate.min(1e-2));
        let best = marginal.nuisance().to_vec();
        let gap = difference(&best, &from);
        if let Some((last_from, last_gap)) = self.last.replace((from.clone(), gap.clone())) {
            let (cause, effect) = (difference(&last_from, &from), difference(&last_gap, &gap));
            let share = 1.0 + dot(&cause, &effect) / dot(&cause, &cause);
            self.share = if share.is_finite() { share.clamp(-1.0, 0.8) } else { 0.0 };
        }
        let ahead = if self.rounds <= PATIENCE { self.share / (1.0 - self.share) } else { 0.0 };
        Ok(Some(self.move_beyond(&from, &best, ahead)))
    }

    fn predict_nuisance(&mut self, ahead: f64) -> Option<f64> {
        let now = self.nuisance();
        let earlier = self.earlier.replace(now.clone())?;
        Some(self.move_beyond(&earlier, &now, ahead))
    }

    fn nuisance(&self) -> Vec<f64> {
        self.joint.loss().nuisance().to_vec()
    }

    fn freeze_hessian(&mut self) {
        self.joint.freeze_hessian();
    }

    fn hessian(&self, left: &[usize], right: &[usize], out: &mut [f64]) {
        self.joint.hessian(left, right, out);
    }
}
