//! Projected gradient steps, which need no Hessian.
//!
//! They serve the ℓ1 ball and non-convex objectives, and active sets too large to factorise. On the
//! active set the gradient is first scaled by the secant memory.

use prox::soft_threshold;

use super::blocks::Bend;
use super::working::Working;
use crate::Shape;
use crate::kernels::{add_scaled, dot, product};
use crate::memory::Memory;

pub(super) struct Projected {
    /// The spectral step length, times the objective's curvature.
    length: f64,
}

impl Default for Projected {
    fn default() -> Self {
        Self { length: 0.5 }
    }
}

impl Projected {
    /// A feasible point to move towards. A cautious one is sure to lie downhill.
    pub fn target(&mut self, working: &Working, memory: &Memory, cautious: bool) -> Vec<f64> {
        let mut target = match memory.latest() {
            Some(secant) if !cautious => self.scaled_step(working, memory, secant),
            _ => self.plain_step(working),
        };
        working.project(&mut target);
        target
    }

    fn plain_step(&self, working: &Working) -> Vec<f64> {
        let length = self.length.min(1.0) / working.objective.curvature();
        let threshold = length * working.l1_slope();
        let mut target: Vec<f64> =
            (working.beta.iter().zip(&working.gradient).zip(&working.weights))
                .map(|((beta, slope), weight)| {
                    soft_threshold(beta - length * slope, threshold * weight)
                })
                .collect();
        working.blocks.iter().for_each(|block| block.shrink(&mut target, threshold));
        target
    }

    fn scaled_step(
        &mut self,
        working: &Working,
        memory: &Memory,
        secant: (&[f64], f64),
    ) -> Vec<f64> {
        let multiplier = working.multiplier();
        let threshold = working.l1_slope() + multiplier;
        let beta = &working.beta;
        let mut ascent = working.violations(threshold);
        // A coefficient at zero may only move against its violation, and stays if it has none.
        let side = |(&beta, &violation): (&f64, &f64)| {
            let side = if beta == 0.0 { -violation } else { beta };
            f64::from(side > 0.0) - f64::from(side < 0.0)
        };
        let signs = Vec::from_iter(beta.iter().zip(&ascent).map(side));
        let bends = working.bends(threshold);
        let normal = (multiplier > 0.0).then(|| {
            let mut normal = product(&signs, &working.weights);
            for Bend { block, direction, .. } in &bends {
                add_scaled(&mut normal[block.members.clone()], block.weight, direction);
            }
            normal
        });
        let restrict = |vector: &mut [f64]| {
            vector.iter_mut().zip(&signs).for_each(|(value, sign)| *value *= sign.abs());
            if let Some(normal) = &normal {
                let along = dot(vector, normal) / dot(normal, normal).max(f64::MIN_POSITIVE);
                add_scaled(vector, -along, normal);
            }
        };

        let curvature = working.objective.curvature();
        let precondition = |vector: &mut [f64]| {
            for bend in &bends {
                let own = &mut vector[bend.block.members.clone()];
                bend.apply(own, |added| curvature / (curvature + added));
            }
        };

        let mut change = secant.0.to_vec();
        restrict(&mut change);
        let mut scaled = change.clone();
        precondition(&mut scaled);
        self.length = (curvature * secant.1 / dot(&change, &scaled)).clamp(1e-8, 1e4);
        restrict(&mut ascent);
        memory.apply(&mut ascent, |vector| {
            restrict(vector);
            precondition(vector);
            vector.iter_mut().for_each(|value| *value *= self.length / curvature);
        });
        restrict(&mut ascent);

        let mut reach = 1.0;
        if working.objective.shape() == Shape::NonConvex {
            // A long step could leave the path's local minimum for a far, lower vertex.
            let intercept = working.objective.dimension() - 1;
            let slopes = beta.iter().zip(&working.columns).filter(|term| *term.1 != intercept);
            let size = slopes.map(|(beta, _)| beta * beta).sum::<f64>().sqrt();
            let limit = 0.2 * (size + working.objective.unit());
            reach = (limit / dot(&ascent, &ascent).sqrt()).min(1.0);
        }
        for (((target, beta), sign), weight) in
            ascent.iter_mut().zip(beta).zip(&signs).zip(&working.weights)
        {
            let value = beta - reach * *target;
            let crossed = (value * sign < 0.0) & (threshold * weight > 0.0);
            *target = if crossed { 0.0 } else { value };
        }
        for bend in &bends {
            let (size, end) = (bend.component(beta), bend.component(&ascent));
            let crossing = |i: usize| beta[i] + size / (size - end) * (ascent[i] - beta[i]);
            if end < 0.0 && threshold > 0.0 && bend.block.passes_origin(beta, crossing) {
                ascent[bend.block.members.clone()].fill(0.0);
            }
        }
        ascent
    }
}
