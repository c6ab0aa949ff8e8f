//! The one path driver: warm starts, working sets and the certificate over all columns.

mod blocks;
mod descent;
mod newton;
mod projected;
mod ridge;
mod weights;
mod working;

use prox::Penalty;

use crate::{Coefficients, Objective, Sample, Shape};
use descent::{Descent, Goal};
pub use ridge::RowSpace;
pub use weights::PenaltyWeights;
use working::Working;

/// Where on a path to solve: `objective + penalty(λ)` within an ℓ1 ball.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Level {
    /// The strength of the penalty.
    pub lambda: f64,
    /// The radius of the ball, which may be infinite.
    pub radius: f64,
}

impl Level {
    /// A penalty and no ball.
    pub fn lambda(lambda: f64) -> Self {
        Self { lambda, radius: f64::INFINITY }
    }

    /// A ball and no penalty.
    pub fn radius(radius: f64) -> Self {
        Self { lambda: 0.0, radius }
    }
}

/// A point that meets the optimality conditions over all columns.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Point {
    /// Where it was solved.
    pub level: Level,
    /// The columns whose coefficients are not zero.
    pub columns: Vec<usize>,
    /// Their standardised coefficients.
    pub beta: Vec<f64>,
    /// The objective's value, without the penalty.
    pub loss: f64,
    /// The ball's Lagrange multiplier.
    pub multiplier: f64,
    /// The largest violation of the optimality conditions, relative to λ plus the multiplier.
    pub kkt: f64,
    /// The objective's other parameters, if it has any.
    pub nuisance: Vec<f64>,
    /// What changes the predictions only of rows outside the sample, in the design's units.
    pub(crate) unseen: Coefficients,
}

impl Point {
    /// The coefficients in the design's units. If `sample` lacks a level of a group, as a training
    /// fold may, that level gets the group's mean effect, whichever level is the reference.
    pub fn coefficients(&self, sample: &Sample) -> Coefficients {
        sample.unscale(&self.columns, &self.beta).plus(&self.unseen)
    }
}

/// Why a path cannot go on.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Stop {
    /// The loss falls for ever along a direction in columns that the penalty does not restrain:
    /// unpenalised ones, all at λ = 0, or those past the point where SCAD or MCP is flat.
    #[error("the covariates separate the outcomes, so some coefficients have no finite value")]
    Separated,
    /// A concave penalty has let the model fit nearly every row perfectly, without separation.
    #[error("the model is nearly saturated: it fits almost every row perfectly")]
    Saturated,
    /// A corrected loss has no local minimum within reach.
    #[error("the coefficients diverge, because the measurement error is too large for them")]
    Diverged,
    /// The model fits so closely that the variance of the noise cannot be estimated.
    #[error("the model fits each group so closely that the residual variance collapses")]
    Collapsed,
    /// The steps ran out, or none went downhill.
    #[error("the solver stalled with the optimality conditions violated by {certificate:.1e}")]
    NoProgress {
        /// The certificate at the last point.
        certificate: f64,
    },
}

/// Follows the solution from the model with no penalised column through any sequence of levels.
///
/// See the crate's front page for an example.
pub struct Path<'a> {
    working: Working<'a>,
    descent: Descent,
    tolerance: f64,
    lambda_max: f64,
    null_curvature: f64,
    /// The level before the current one, and the threshold there.
    earlier: Option<(Level, f64)>,
    started: bool,
}

impl<'a> Path<'a> {
    /// Fits the unpenalised columns. Each later point will have a certificate within `tolerance`.
    ///
    /// # Panics
    /// If `weights` were made for another number of columns than `objective` has.
    pub fn new(
        objective: &'a mut dyn Objective,
        penalty: &'a dyn Penalty,
        weights: &'a PenaltyWeights,
        tolerance: f64,
    ) -> Result<Self, Stop> {
        assert_eq!(objective.dimension(), weights.len(), "each column needs a penalty weight");
        let mut path = Self {
            working: Working::new(objective, penalty, weights),
            descent: Descent::default(),
            tolerance,
            lambda_max: 0.0,
            null_curvature: 0.0,
            earlier: None,
            started: false,
        };
        let least_curvature =
            (1e-12 * path.working.objective.curvature()).clamp(f64::MIN_POSITIVE, 1e-12);
        let goal = Goal { tolerance: 1e-9, floor: 1.0, least_curvature };
        path.descend(goal, path.working.columns.len() > 1)?;
        path.null_curvature = path.working.objective.curvature();

        let (largest, candidates) =
            path.working.groups.largest_gradient(path.working.objective, path.working.outside());
        // Like glmnet, start ridge regression where a trace of the lasso would.
        path.lambda_max = largest / penalty.l1_share().max(1e-3);
        path.admit(candidates);
        Ok(path)
    }

    /// The least λ at which every penalised coefficient is zero.
    pub fn lambda_max(&self) -> f64 {
        self.lambda_max
    }

    /// Solves at `level`, by way of levels in between if it is far. The path ends at an error.
    pub fn advance(&mut self, level: Level) -> Result<Point, Stop> {
        if !std::mem::replace(&mut self.started, true) {
            self.working.level = match level {
                Level { lambda: 0.0, radius } if radius.is_finite() => Level::radius(0.0),
                _ => Level { lambda: self.lambda_max.max(level.lambda), ..level },
            };
        }
        loop {
            let next = self.step_towards(level);
            self.predict(next);
            let kkt = self.solve()?;
            if next == level {
                return Ok(self.point(kkt));
            }
        }
    }

    /// Solves at `level` by descent from the given standardised coefficients, wherever the path was.
    pub fn advance_from(
        &mut self,
        level: Level,
        columns: &[usize],
        beta: &[f64],
    ) -> Result<Point, Stop> {
        let working = &mut self.working;
        working.beta.fill(0.0);
        for (column, beta) in working.scaling.coordinates(columns, beta) {
            working.admit(column, 0.0);
            if let Some(position) = working.position(column) {
                working.beta[position] = beta;
            }
        }
        (working.level, self.earlier, self.started) = (level, None, true);
        let mut start = working.beta.clone();
        working.project(&mut start);
        working.beta = start;
        working.evaluate();
        self.solve().map(|kkt| self.point(kkt))
    }

    /// Short steps keep working sets small, and a non-convex path at one local minimum.
    fn step_towards(&self, goal: Level) -> Level {
        let working = &self.working;
        let convex = working.objective.shape() != Shape::NonConvex && working.penalty.is_convex();
        let lambda = working.level.lambda.min(self.lambda_max) * if convex { 0.6 } else { 0.85 };
        let near_zero = lambda <= 1e-4 * self.lambda_max || working.penalty.l1_share() == 0.0;
        let mut radius = goal.radius;
        if working.multiplier() > 0.0 {
            let grouped = working.blocks.iter().map(|block| &block.weight);
            let weights = working.weights.iter().chain(grouped).filter(|weight| **weight > 0.0);
            let unit =
                weights.fold(f64::INFINITY, |least, w| w.min(least)) * working.objective.unit();
            radius = radius.min((1.3 * working.level.radius).max(0.25 * unit));
        }
        Level { lambda: if near_zero { goal.lambda } else { lambda.max(goal.lambda) }, radius }
    }

    /// Moves to `level`, continuing the line through the last two solutions if that goes downhill.
    fn predict(&mut self, level: Level) {
        let working = &mut self.working;
        let (now, multiplier) = (working.level, working.multiplier());
        let threshold = working.l1_slope() + multiplier;
        let ahead = match self.earlier.replace((now, threshold)) {
            None => 0.0,
            Some((then, _)) if level.radius != now.radius => {
                (level.radius - now.radius) / (now.radius - then.radius)
            }
            // A least-squares path is piecewise linear in λ, and others are straighter in log λ.
            Some((then, _)) if working.objective.shape() == Shape::Quadratic => {
                (level.lambda - now.lambda) / (now.lambda - then.lambda)
            }
            Some((then, _)) => (level.lambda / now.lambda).ln() / (now.lambda / then.lambda).ln(),
        };
        let ahead = if ahead.abs() < 4.0 { ahead } else { 0.0 };

        working.level = level;
        working.loss = working.objective.predict_nuisance(ahead).unwrap_or(working.loss);
        let (value, inside) =
            (working.value(), working.norm(&working.beta) <= level.radius * (1.0 + 1e-12));
        std::mem::swap(&mut working.beta, &mut working.earlier);
        for ((beta, &last), &weight) in
            working.beta.iter_mut().zip(&working.earlier).zip(&working.weights)
        {
            let next = last + ahead * (last - *beta);
            *beta = if next * last > 0.0 || weight == 0.0 { next } else { 0.0 };
        }
        for block in &working.blocks {
            let along = block.members.clone().map(|i| working.beta[i] * working.earlier[i]);
            if along.sum::<f64>() <= 0.0 {
                working.beta[block.members.clone()].fill(0.0);
            }
        }
        let norm = working.norm(&working.beta);
        if norm > level.radius || (multiplier > 0.0 && norm > 0.0 && level.radius < 1.5 * norm) {
            working.scale_penalised(level.radius / norm);
        }
        working.update_loss();
        if inside && !working.value().le(&value) {
            working.beta.clone_from(&working.earlier);
            working.update_loss();
        }
        working.update_gradient();
    }

    /// Solves on the working set, and widens it until no column outside violates its condition.
    fn solve(&mut self) -> Result<f64, Stop> {
        let goal = self.goal();
        loop {
            let kkt = self.descend(goal, goal.least_curvature > 0.0)?;
            let threshold = self.working.l1_slope() + self.working.multiplier();
            // The strong rule: the next columns to enter are within two steps of this threshold.
            let fall = self.earlier.map_or(0.9, |(_, earlier)| threshold / earlier);
            let cutoff = threshold * if fall > 0.85 { (2.0 * fall - 1.0).min(0.98) } else { 0.7 };
            // The lengths of groups' gradients crowd below the threshold, so they get one step.
            let cutoffs = [cutoff, cutoff.midpoint(threshold)];
            let outside = self.working.outside();
            let candidates =
                self.working.groups.terms_above(self.working.objective, cutoffs, outside);
            let settled = candidates
                .iter()
                .all(|&(column, slope)| slope.abs() <= threshold * outside[column]);
            if settled {
                self.working.prune(cutoffs);
            }
            self.admit(candidates);
            if settled {
                return Ok(kkt);
            }
        }
    }

    fn goal(&self) -> Goal {
        let Level { lambda, radius } = self.working.level;
        let unbounded =
            radius.is_infinite() && (lambda == 0.0 || !self.working.penalty.is_convex());
        let share = match self.working.objective.shape() {
            Shape::NonConvex => 1e-8,
            _ if unbounded => 1e-3,
            _ => 0.0,
        };
        // The floor rises as the tolerance falls, so that together they stay above rounding error.
        let floor = (1e-13 / self.tolerance).max(1e-7);
        Goal { tolerance: self.tolerance, floor, least_curvature: share * self.null_curvature }
    }

    /// Descends on the working set, and checks that the columns free of the penalty do not separate.
    /// The certificate cannot tell: the gradient also vanishes as their coefficients diverge.
    fn descend(&mut self, goal: Goal, refine: bool) -> Result<f64, Stop> {
        let (working, descent) = (&mut self.working, &mut self.descent);
        let shape = working.objective.shape();
        let mut outcome = descent.run(working, goal);
        // Where rows are nearly flat a small gradient may be far from the minimum, so go further.
        if refine && outcome.is_ok() && shape == Shape::Convex && working.objective.has_flat_rows()
        {
            let tolerance = 1e-3 * goal.tolerance;
            let finer = Goal { tolerance, floor: goal.floor.max(1e-10 / goal.tolerance), ..goal };
            outcome = descent.run(working, finer).or_else(|_| descent.run(working, goal));
        }
        if shape != Shape::Quadratic && goal.least_curvature > 0.0 && working.separates() {
            return Err(Stop::Separated);
        }
        // A minimum exists, however little curvature is left on the way to it.
        let onward = Goal { least_curvature: 0.0, ..goal };
        if outcome == Err(Stop::Saturated) && working.level.lambda == 0.0 {
            outcome = descent.run(working, onward);
        }
        // An outlying row makes the standardised coefficients large, and so their rounding.
        if shape != Shape::NonConvex && matches!(outcome, Err(Stop::NoProgress { .. })) {
            let size = working.beta.iter().map(|beta| beta.abs()).sum::<f64>();
            let rounding =
                100.0 * f64::EPSILON * size / (goal.tolerance * working.objective.unit());
            if rounding > goal.floor {
                outcome = descent.run(working, Goal { floor: rounding.min(1.0), ..onward });
            }
        }
        outcome
    }

    /// Takes in the worst violators, at most doubling the working set unless all will be needed.
    fn admit(&mut self, mut candidates: Vec<(usize, f64)>) {
        let room = self.working.columns.len().max(64);
        if candidates.len() > room && self.working.penalty.l1_share() > 0.0 {
            let ratio =
                |&(column, slope): &(usize, f64)| slope.abs() / self.working.outside()[column];
            candidates.select_nth_unstable_by(room, |a, b| ratio(b).total_cmp(&ratio(a)));
            candidates.truncate(room);
            candidates.sort_unstable_by_key(|column| column.0);
        }
        self.working.admit_all(candidates);
    }

    fn point(&self, kkt: f64) -> Point {
        let working = &self.working;
        let (columns, beta) = working.groups.expand(&working.columns, &working.beta);
        let (columns, beta) = columns.into_iter().zip(beta).filter(|term| term.1 != 0.0).unzip();
        let (level, loss, multiplier) = (working.level, working.loss, working.multiplier());
        Point {
            level,
            columns,
            beta,
            loss,
            multiplier,
            kkt,
            nuisance: working.objective.nuisance(),
            unseen: working.groups.unseen(&working.columns, &working.beta),
        }
    }
}
