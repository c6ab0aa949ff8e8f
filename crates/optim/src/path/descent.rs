//! Descent to a certified point on the working set.

use super::Stop;
use super::newton::Newton;
use super::projected::Projected;
use super::working::Working;
use crate::Shape;
use crate::kernels::dot;
use crate::memory::Memory;

/// When to stop.
#[derive(Debug, Clone, Copy)]
pub(super) struct Goal {
    pub tolerance: f64,
    /// The least divisor of a KKT violation, relative to the gradient's scale.
    pub floor: f64,
    /// A curvature below this means that the loss is decaying instead of reaching a minimum.
    pub least_curvature: f64,
}

/// The state that steps keep from one level to the next.
#[derive(Default)]
pub(super) struct Descent {
    newton: Newton,
    projected: Projected,
    memory: Memory,
}

impl Descent {
    /// Steps until the certificate on the working set meets the goal, and returns it.
    pub fn run(&mut self, working: &mut Working, goal: Goal) -> Result<f64, Stop> {
        const STEP_LIMIT: usize = 20_000;
        self.memory.clear();
        for _ in 0..STEP_LIMIT {
            let size = dot(&working.beta, &working.beta).sqrt();
            let decayed = working.objective.curvature() < goal.least_curvature;
            let unbounded = size > 1e12 * working.objective.unit();
            let certificate = working.certificate(goal.floor);
            if decayed || unbounded {
                return Err(match working.objective.shape() {
                    Shape::NonConvex => Stop::Diverged,
                    _ if decayed => Stop::Saturated,
                    _ => Stop::NoProgress { certificate },
                });
            }
            if certificate <= goal.tolerance {
                let model_df = working.degrees_of_freedom();
                let Some(loss) = working.objective.update_nuisance(goal.tolerance, model_df)?
                else {
                    return Ok(certificate);
                };
                working.loss = loss;
                working.update_gradient();
                self.memory.clear();
                continue;
            }
            if !self.step(working, false) && !self.step(working, true) && !self.rescue(working) {
                return Err(Stop::NoProgress { certificate });
            }
        }
        Err(Stop::NoProgress { certificate: working.certificate(goal.floor) })
    }

    /// Takes one step, if it finds one that goes downhill.
    fn step(&mut self, working: &mut Working, cautious: bool) -> bool {
        if !suits_newton(working) {
            self.newton.forget();
            let target = self.projected.target(working, &self.memory, cautious);
            return self.search(working, target);
        }
        if cautious {
            self.newton.forget();
        }
        let target = self.newton.target(working, &mut self.memory, cautious);
        let moved = self.search(working, target);
        self.newton.review(working);
        moved
    }

    /// Newton's model of a group's length can mislead near zero, where a gradient step cannot.
    fn rescue(&mut self, working: &mut Working) -> bool {
        !working.blocks.is_empty() && {
            let target = self.projected.target(working, &self.memory, true);
            self.search(working, target)
        }
    }

    /// Backtracks from `target` until the Armijo condition holds.
    fn search(&mut self, working: &mut Working, mut target: Vec<f64>) -> bool {
        if working.objective.shape() == Shape::Convex {
            shorten(&mut target, &working.beta, working.objective.unit());
        }
        let mut step = Vec::from_iter(target.iter().zip(&working.beta).map(|(to, from)| to - from));
        // On the ball's surface the multiplier's term is zero but for rounding, which it cancels.
        let multiplier = working.multiplier();
        let threshold = working.l1_slope() + multiplier;
        let sizes = Vec::from_iter(
            target.iter().zip(&working.beta).map(|(to, from)| to.abs() - from.abs()),
        );
        let grouped =
            working.blocks.iter().map(|own| working.block_change(own, threshold, &target));
        let penalty = threshold * dot(&sizes, &working.weights) + grouped.sum::<f64>();
        let predicted = dot(&working.gradient, &step) + penalty;
        if predicted >= 0.0 || !predicted.is_finite() {
            return false;
        }
        let value = working.value();
        let rounding = 1e-13 * (value.abs() + working.gradient_scale() * working.objective.unit());
        // With groups the ball's surface is curved, and a shortened step must be put back on it.
        let radius = working.level.radius;
        let along_surface = multiplier > 0.0
            && !working.blocks.is_empty()
            && working.norm(&target) >= radius * (1.0 - 1e-10);
        let start = std::mem::replace(&mut working.beta, target);
        let mut length = 1.0;
        for _ in 0..60 {
            working.update_loss();
            let change = working.value() - value;
            if change.is_finite() && change <= 1e-4 * length * predicted + rounding {
                let mut change = working.gradient.clone();
                working.update_gradient();
                change.iter_mut().zip(&working.gradient).for_each(|(old, new)| *old = new - *old);
                for block in &working.blocks {
                    block.add_turn(threshold, &working.beta, &step, &mut change);
                }
                self.memory.record(step, change);
                return true;
            }
            let to_parabola_minimum = 0.5 * length * predicted / (length * predicted - change);
            let shrink = if to_parabola_minimum > 0.1 { to_parabola_minimum.min(0.5) } else { 0.1 };
            length *= shrink;
            for ((beta, step), start) in working.beta.iter_mut().zip(&mut step).zip(&start) {
                *step *= shrink;
                *beta = start + *step;
            }
            if along_surface {
                working.scale_penalised(radius / working.norm(&working.beta));
            }
        }
        working.beta = start;
        working.update_loss();
        false
    }
}

/// Where a loss is almost straight, as under a large offset, Newton's step is too long for
/// backtracking to mend. This brings `target` within a multiple of the coefficients' size.
fn shorten(target: &mut [f64], beta: &[f64], unit: f64) {
    const MOST_GROWTH: f64 = 100.0;
    let largest = |values: &[f64]| values.iter().fold(unit, |most, value| value.abs().max(most));
    let share = MOST_GROWTH * largest(beta) / largest(target);
    if share < 1.0 {
        target.iter_mut().zip(beta).for_each(|(to, from)| *to = from + share * (*to - from));
    }
}

/// A factor pays while solving with it costs no more than a pass over the active columns.
fn suits_newton(working: &Working) -> bool {
    const MOST_ACTIVE: usize = 5000;
    let active = match working.l1_slope() {
        0.0 => working.beta.len(),
        _ => working.beta.iter().filter(|beta| **beta != 0.0).count(),
    };
    // Groups soon make a factor stale. Least squares renews it without the rows; others cannot.
    let passes = match working.objective.shape() {
        _ if 2 * working.blocks.iter().map(|block| block.members.len()).sum::<usize>() < active => {
            2
        }
        Shape::Quadratic => 4,
        _ => 1,
    };
    working.level.radius.is_infinite()
        && working.objective.shape() != Shape::NonConvex
        && active <= (passes * working.objective.cost_per_column()).clamp(100, MOST_ACTIVE)
}
