//! Generalised least squares as an objective, alternating with the likelihood of the variances.

use super::likelihood::Likelihood;
use super::matrix::{Matrix, dot};
use super::ratio::Ratio;
use super::search::maximise;
use super::{Criterion, MixedError, MixedModel, summary};
use crate::error::check_length;
use crate::kernels::{add_scaled, weigh};
use crate::{Objective, PenaltyWeights, Shape, Stop};

/// `(y − Xβ)ᵀV⁻¹(y − Xβ)/2n`, where V maximises the likelihood at each point of a path.
///
/// If there are enough columns to fit everything that the random effects leave, the path ends with
/// [`Stop::Collapsed`] once the coefficients take up half of the `tr V⁻¹` degrees of freedom left.
///
/// See [`MixedModel`] for an example.
pub struct Mixed<'a> {
    model: &'a MixedModel<'a>,
    likelihood: Likelihood<'a>,
    unit: f64,
    can_interpolate: bool,

    ratio: Ratio,
    /// `I − M⁻¹` for each pattern: how much of a residual's coordinates the random effects take.
    shrinkage: Vec<Matrix>,
    frozen: Vec<Matrix>,
    /// The trace of V⁻¹.
    degrees: f64,
    nuisance: Vec<f64>,
    relaxation: Relaxation,

    non_zeros: usize,
    /// `Xβ − y`, and V⁻¹/n times it.
    residual: Vec<f64>,
    slope: Vec<f64>,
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
        let mut objective = Self {
            model,
            likelihood: Likelihood::new(model, &integrated, criterion)?,
            unit: sample.response_scale(),
            can_interpolate: candidates >= groups.within_dimensions,
            ratio: Ratio::identity(groups.effects()),
            shrinkage: Vec::new(),
            frozen: Vec::new(),
            degrees: 0.0,
            nuisance: Vec::new(),
            relaxation: Relaxation::default(),
            non_zeros: 0,
            residual: vec![0.0; sample.design.rows()],
            slope: vec![0.0; sample.design.rows()],
        };
        objective.set_ratio(Ratio::identity(groups.effects()))?;
        objective.freeze_hessian();
        Ok(objective)
    }

    fn set_ratio(&mut self, ratio: Ratio) -> Result<(), MixedError> {
        let (groups, size) = (&self.model.groups, self.model.groups.effects());
        let (precisions, _) = groups.precisions(&ratio.root())?;
        self.shrinkage = precisions.iter().map(|m| Matrix::identity(size).plus(-1.0, m)).collect();
        self.degrees = groups.rows as f64;
        for (pattern, shrinkage) in groups.patterns.iter().zip(&self.shrinkage) {
            let trace: f64 = (0..size).map(|e| shrinkage[(e, e)]).sum();
            self.degrees -= pattern.slots.len() as f64 * trace;
        }
        self.ratio = ratio;
        Ok(())
    }

    fn reestimate(&mut self, tolerance: f64) -> Result<bool, MixedError> {
        self.likelihood.set_response(self.residual.clone());
        let (best, moved) = maximise(&self.likelihood, self.ratio.clone(), tolerance)?;
        if best.residual_variance.sqrt() < 1e-7 * self.unit {
            return Err(MixedError::PerfectFit);
        }
        if moved {
            let next = self.relaxation.next(&self.ratio, best.ratio);
            self.set_ratio(next)?;
        } else {
            self.relaxation.settle();
            self.nuisance = summary::pack(&best);
        }
        Ok(moved)
    }
}

/// Replaces `vector` with `V⁻¹·vector/n`.
fn decorrelate(model: &MixedModel, shrinkage: &[Matrix], vector: &mut [f64]) {
    let groups = &model.groups;
    groups.subtract(&groups.transform(shrinkage, &groups.coordinates(vector)), vector);
    weigh(vector, &model.sample.weights);
}

impl Objective for Mixed<'_> {
    fn dimension(&self) -> usize {
        self.model.sample.design.covariates() + 1
    }

    fn shape(&self) -> Shape {
        Shape::Quadratic
    }

    fn unit(&self) -> f64 {
        self.unit
    }

    fn cost_per_column(&self) -> usize {
        self.model.sample.design.entries_per_column()
    }

    fn move_to(&mut self, columns: &[usize], beta: &[f64]) -> f64 {
        self.non_zeros = beta.iter().filter(|beta| **beta != 0.0).count();
        self.model.sample.predict(columns, beta, &mut self.residual);
        add_scaled(&mut self.residual, -1.0, self.model.sample.response);
        self.slope.copy_from_slice(&self.residual);
        decorrelate(self.model, &self.shrinkage, &mut self.slope);
        0.5 * dot(&self.residual, &self.slope)
    }

    fn gradient(&self, columns: &[usize], out: &mut [f64]) {
        self.model.sample.correlate(columns, &[&self.slope], out);
    }

    fn suspects(&self, level: f64, weights: &[f64]) -> Vec<usize> {
        self.model.sample.suspects(&self.slope, level, weights)
    }

    fn curvature(&self) -> f64 {
        self.degrees / self.model.groups.rows as f64
    }

    fn update_nuisance(&mut self, tolerance: f64) -> Result<bool, Stop> {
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
        let sample = self.model.sample;
        let mut vectors = Vec::from_iter(right.iter().map(|&column| sample.column(column)));
        vectors.iter_mut().for_each(|vector| decorrelate(self.model, &self.frozen, vector));
        sample.correlate(left, &Vec::from_iter(vectors.iter().map(Vec::as_slice)), out);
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
