//! The groups in a working set, and the shape of their penalty.
//!
//! Their members have an ℓ1 weight of zero, so what is written for single columns passes over
//! them. What their length adds is here.

use std::ops::Range;

use prox::{Remainder, project_l1_ball};

use super::working::Working;
use crate::kernels::{length, short_dot};

/// A group's positions in the working set, and its weight.
#[derive(Debug, Clone)]
pub(super) struct Block {
    pub members: Range<usize>,
    pub weight: f64,
}

impl Block {
    pub fn length(&self, all: &[f64]) -> f64 {
        length(&all[self.members.clone()])
    }

    pub fn is_zero(&self, all: &[f64]) -> bool {
        all[self.members.clone()].iter().all(|value| *value == 0.0)
    }

    pub fn scale(&self, all: &mut [f64], factor: f64) {
        all[self.members.clone()].iter_mut().for_each(|value| *value *= factor);
    }

    /// Shortens the group's part of `all` by `threshold` times its weight, stopping at zero.
    pub fn shrink(&self, all: &mut [f64], threshold: f64) {
        let (length, cut) = (self.length(all), threshold * self.weight);
        self.scale(all, if length > cut { 1.0 - cut / length } else { 0.0 });
    }

    /// Adds to `out` the change that a `step` near `beta` makes in the gradient of its weighted
    /// length times `threshold`.
    pub fn add_turn(&self, threshold: f64, beta: &[f64], step: &[f64], out: &mut [f64]) {
        let (size, members) = (self.length(beta), self.members.clone());
        if size > 0.0 {
            let along = short_dot(&beta[members.clone()], &step[members.clone()]) / size / size;
            let across = threshold * self.weight / size;
            members.for_each(|i| out[i] += across * (step[i] - along * beta[i]));
        }
    }

    /// Whether `at`, a point on the way across the group's origin, passes near enough to stop there.
    /// Otherwise the coefficients are turning, and not vanishing.
    pub fn passes_origin(&self, beta: &[f64], at: impl Fn(usize) -> f64) -> bool {
        let (size, square) = (self.length(beta), self.members.clone().map(|i| at(i).powi(2)));
        size == 0.0 || square.sum::<f64>() <= size * size
    }
}

/// The curvature of a group's penalty. It is slight along the coefficients, and across them it
/// grows without bound as they shrink.
#[derive(Debug, Clone)]
pub(super) struct Bend {
    pub block: Block,
    /// A unit vector along the coefficients, or the way in which they would enter.
    pub direction: Vec<f64>,
    along: f64,
    across: f64,
}

impl Bend {
    /// An entry of the Hessian, by positions within the group.
    pub fn entry(&self, i: usize, k: usize) -> f64 {
        (self.along - self.across) * self.direction[i] * self.direction[k]
            + if i == k { self.across } else { 0.0 }
    }

    /// The component along the direction of the group's part of `all`.
    pub fn component(&self, all: &[f64]) -> f64 {
        short_dot(&self.direction, &all[self.block.members.clone()])
    }

    /// Multiplies the group's own vector by a function of the Hessian, given on its eigenvalues.
    pub fn apply(&self, own: &mut [f64], function: impl Fn(f64) -> f64) {
        let across = function(self.across);
        let added = (function(self.along) - across) * short_dot(&self.direction, own);
        own.iter_mut().zip(&self.direction).for_each(|(x, unit)| *x = across * *x + added * unit);
    }
}

impl Working<'_> {
    /// The penalty's remainder for a group of the given length.
    pub fn block_remainder(&self, block: &Block, length: f64) -> Remainder {
        self.penalty.remainder(length, self.level.lambda * block.weight)
    }

    /// The curvature for each group that can move, when a weight of one has the given threshold.
    /// One at zero is taken to be where a gradient step would put it. A concave remainder is left
    /// out along the coefficients, which keeps a model above the objective.
    pub fn bends(&self, threshold: f64) -> Vec<Bend> {
        let bend = |block: &Block| {
            let (mut size, at_zero) = (block.length(&self.beta), threshold * block.weight);
            let (mut source, mut scale) = (&self.beta, size.recip());
            if size == 0.0 {
                let slope = block.length(&self.gradient);
                if slope <= at_zero && at_zero > 0.0 {
                    return None;
                }
                size = ((slope - at_zero) / self.objective.curvature()).max(f64::MIN_POSITIVE);
                (source, scale) = (&self.gradient, -slope.max(f64::MIN_POSITIVE).recip());
            }
            let remainder = self.block_remainder(block, size);
            Some(Bend {
                block: block.clone(),
                direction: source[block.members.clone()].iter().map(|x| x * scale).collect(),
                along: remainder.curvature.max(0.0),
                // Any more would drown the objective's own curvature in rounding.
                across: ((at_zero + remainder.slope).max(0.0) / size)
                    .min(1e6 * self.objective.curvature() + remainder.curvature.max(0.0)),
            })
        };
        self.blocks.iter().filter_map(bend).collect()
    }

    /// What a group's length adds, on the way to `target`, to the change that the gradient
    /// predicts. The gradient has a concave remainder's slope, but not how that slope turns.
    pub fn block_change(&self, block: &Block, threshold: f64, target: &[f64]) -> f64 {
        let (from, size) = (&self.beta, block.length(&self.beta));
        if size == 0.0 {
            return threshold * block.weight * block.length(target);
        }
        // Products with the step keep their precision however short it is.
        let along = |other: &[f64]| {
            block.members.clone().map(|i| (target[i] - from[i]) * other[i]).sum::<f64>()
        };
        let growth = (along(from) + along(target)) / (size + block.length(target));
        let concave = self.block_remainder(block, size).slope.min(0.0);
        threshold * block.weight * growth + concave * (growth - along(from) / size)
    }

    /// Whether the penalty on some term is concave where that term now is.
    pub fn curves_down(&self) -> bool {
        let singles = self.beta.iter().enumerate().map(|(i, &beta)| self.remainder(i, beta));
        let groups =
            self.blocks.iter().map(|own| self.block_remainder(own, own.length(&self.beta)));
        !self.penalty.is_convex() && singles.chain(groups).any(|own| own.curvature < 0.0)
    }

    /// Multiplies the coefficients that the ball bounds.
    pub fn scale_penalised(&mut self, factor: f64) {
        let penalised = self.beta.iter_mut().zip(&self.weights).filter(|term| *term.1 > 0.0);
        penalised.for_each(|(beta, _)| *beta *= factor);
        self.blocks.iter().for_each(|block| block.scale(&mut self.beta, factor));
    }

    /// Replaces `point` with the nearest one in the ball. A group takes part by its length.
    pub fn project(&self, point: &mut Vec<f64>) {
        if self.level.radius.is_infinite() {
            return;
        }
        let (members, mut weights) = (point.len(), self.weights.clone());
        for block in &self.blocks {
            point.push(block.length(point));
            weights.push(block.weight);
        }
        project_l1_ball(point, &weights, self.level.radius);
        for (block, kept) in self.blocks.iter().zip(point.split_off(members)) {
            let factor = if kept > 0.0 { kept / block.length(point) } else { 0.0 };
            block.scale(point, factor);
        }
    }
}
