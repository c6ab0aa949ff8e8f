//! The penalised problem on a working set of columns, and its optimality certificate.

use prox::{Penalty, Remainder};

use super::blocks::Block;
use super::{Level, PenaltyWeights};
use crate::Objective;
use crate::groups::Groups;
use crate::kernels::{add_scaled, kernel, range, weighted_norm};

/// The problem restricted to the columns that are non-zero or close to becoming so.
///
/// With groups, a "column" here is one of the [coordinates](crate::groups).
pub(super) struct Working<'a> {
    pub objective: &'a mut dyn Objective,
    pub penalty: &'a dyn Penalty,
    pub scaling: &'a PenaltyWeights,
    pub groups: &'a Groups,
    pub level: Level,
    outside: Vec<f64>,
    /// Each member column's position.
    positions: Vec<Option<u32>>,

    pub columns: Vec<usize>,
    pub blocks: Vec<Block>,
    /// Each member's weight in the ℓ1 term and the ball.
    pub weights: Vec<f64>,
    /// What each member's KKT violation is divided by, in units of λ plus the multiplier.
    kkt_scales: Vec<f64>,
    pub beta: Vec<f64>,
    /// The coefficients at the level before.
    pub earlier: Vec<f64>,
    /// The gradient of the objective plus the penalty's smooth remainder.
    pub gradient: Vec<f64>,
    /// The objective's value, without the penalty.
    pub loss: f64,
}

impl<'a> Working<'a> {
    /// Starts at zero, with the unpenalised columns.
    pub fn new(
        objective: &'a mut dyn Objective,
        penalty: &'a dyn Penalty,
        scaling: &'a PenaltyWeights,
    ) -> Self {
        let mut outside = scaling.l1_weights();
        scaling.groups.weigh(&mut outside);
        let mut working = Self {
            positions: vec![None; outside.len()],
            objective,
            penalty,
            scaling,
            groups: &scaling.groups,
            level: Level::lambda(0.0),
            outside,
            columns: Vec::new(),
            blocks: Vec::new(),
            weights: Vec::new(),
            kkt_scales: Vec::new(),
            beta: Vec::new(),
            earlier: Vec::new(),
            gradient: Vec::new(),
            loss: 0.0,
        };
        for column in 0..working.outside.len() {
            if working.outside[column] == 0.0 {
                working.admit(column, 0.0);
            }
        }
        if let Some(position) = working.position(scaling.len() - 1) {
            working.beta[position] = working.objective.initial_intercept();
        }
        working.evaluate();
        working
    }

    pub fn position(&self, column: usize) -> Option<usize> {
        self.positions[column].map(|position| position as usize)
    }

    /// Adds a column at zero, or the group that it starts, unless it is a member or is excluded.
    /// A group's gradient is left at zero.
    pub fn admit(&mut self, column: usize, gradient: f64) {
        let weight = std::mem::replace(&mut self.outside[column], f64::INFINITY);
        if weight.is_infinite() {
            return;
        }
        let Some(group) = self.groups.owner(column) else {
            let (factor, unit) = self.scaling.factor_and_unit(column);
            let kkt_scale = if factor > 0.0 { unit * factor.min(1.0) } else { unit };
            return self.push(column, weight, kkt_scale, gradient);
        };
        let (start, count) = (self.columns.len(), group.coordinates.len());
        self.blocks.push(Block { members: start..start + count, weight });
        let kkt_scale = (weight / (count as f64).sqrt()).min(1.0);
        group.coordinates.clone().for_each(|column| self.push(column, 0.0, kkt_scale, 0.0));
    }

    /// Adds terms at zero, from the gradient of a single column or the length of a group's.
    pub fn admit_all(&mut self, terms: Vec<(usize, f64)>) {
        let (groups, singles): (Vec<_>, Vec<_>) =
            terms.into_iter().partition(|term| self.groups.owner(term.0).is_some());
        singles.into_iter().for_each(|(column, gradient)| self.admit(column, gradient));
        let start = self.columns.len();
        groups.into_iter().for_each(|(first, _)| self.admit(first, 0.0));
        if start < self.columns.len() {
            let (columns, out) = (&self.columns[start..], &mut self.gradient[start..]);
            self.groups.gradient(self.objective, columns, out);
        }
    }

    fn push(&mut self, column: usize, weight: f64, kkt_scale: f64, gradient: f64) {
        self.positions[column] = Some(self.columns.len() as u32);
        self.columns.push(column);
        self.weights.push(weight);
        self.kkt_scales.push(kkt_scale);
        self.beta.push(0.0);
        self.earlier.push(0.0);
        self.gradient.push(gradient);
    }

    /// Each column's ℓ1 weight if it could still join, else infinity.
    pub fn outside(&self) -> &[f64] {
        &self.outside
    }

    /// Sends back the zero coefficients whose gradient is below a cutoff for their weight: the
    /// first for single columns, and the second for groups.
    pub fn prune(&mut self, [cutoff, for_groups]: [f64; 2]) {
        let stays =
            |i: usize| self.beta[i] != 0.0 || self.gradient[i].abs() >= cutoff * self.weights[i];
        let mut stays = Vec::from_iter((0..self.columns.len()).map(stays));
        for block in &self.blocks {
            let near = block.length(&self.gradient) >= for_groups * block.weight;
            stays[block.members.clone()].fill(near || !block.is_zero(&self.beta));
        }
        let mut kept = 0;
        for ((&column, &weight), &stays) in self.columns.iter().zip(&self.weights).zip(&stays) {
            self.positions[column] = stays.then_some(kept);
            self.outside[column] = if stays || weight == 0.0 { f64::INFINITY } else { weight };
            kept += u32::from(stays);
        }
        self.blocks.retain_mut(|block| {
            let first = self.columns[block.members.start];
            let position = self.positions[first].map(|position| position as usize);
            match position {
                Some(start) => block.members = start..start + block.members.len(),
                None => self.outside[first] = block.weight,
            }
            position.is_some()
        });
        retain(&mut self.columns, &stays);
        let Self { weights, kkt_scales, beta, earlier, gradient, .. } = self;
        [weights, kkt_scales, beta, earlier, gradient]
            .into_iter()
            .for_each(|all| retain(all, &stays));
    }

    /// The penalty's remainder for a member, with derivatives in its standardised size.
    pub fn remainder(&self, position: usize, beta: f64) -> Remainder {
        let (factor, unit) = self.scaling.factor_and_unit(self.columns[position]);
        let raw = self.penalty.remainder(unit * beta.abs(), self.level.lambda * factor);
        Remainder { slope: raw.slope * unit, curvature: raw.curvature * unit * unit, ..raw }
    }

    /// The weighted ℓ1 norm.
    pub fn norm(&self, beta: &[f64]) -> f64 {
        let grouped = self.blocks.iter().map(|block| block.weight * block.length(beta));
        weighted_norm(beta, &self.weights) + grouped.sum::<f64>()
    }

    /// The slope of the penalty at zero, for a weight of one.
    pub fn l1_slope(&self) -> f64 {
        self.penalty.l1_share() * self.level.lambda
    }

    /// The curvature that the penalty adds for a weight of one.
    pub fn ridge(&self) -> f64 {
        self.penalty.remainder(0.0, self.level.lambda).curvature.max(0.0)
    }

    /// The number of non-zeros, less the share of each that a ridge takes if they are orthogonal.
    pub fn degrees_of_freedom(&self) -> f64 {
        let non_zeros = self.beta.iter().filter(|beta| **beta != 0.0).count();
        let curvature = self.objective.curvature();
        // The curvature across a group's coefficients acts as a ridge on all but one of them.
        let taken = |block: &Block| {
            let size = block.length(&self.beta);
            let slope = self.l1_slope() * block.weight + self.block_remainder(block, size).slope;
            let across = (slope - self.ridge() * size).max(0.0);
            (block.members.len() - 1) as f64 * across / (across + curvature * size)
        };
        let taken = self.blocks.iter().filter(|block| !block.is_zero(&self.beta)).map(taken);
        (non_zeros as f64 - taken.sum::<f64>()) / (1.0 + self.ridge() / curvature)
    }

    /// Whether the members that can grow at no cost in the penalty or the ball separate.
    pub fn separates(&mut self) -> bool {
        let is_free = |weight: f64, remainder: Remainder| {
            let at_zero = self.l1_slope() * weight;
            let slope = at_zero + remainder.slope;
            let flat = !self.penalty.is_convex() && slope <= 4.0 * f64::EPSILON * at_zero;
            weight == 0.0 || (self.level.radius.is_infinite() && (self.level.lambda == 0.0 || flat))
        };
        let single = |i: usize| is_free(self.weights[i], self.remainder(i, self.beta[i]));
        let mut free = Vec::from_iter((0..self.columns.len()).map(single));
        for block in &self.blocks {
            let remainder = self.block_remainder(block, block.length(&self.beta));
            free[block.members.clone()].fill(is_free(block.weight, remainder));
        }
        let mut members = self.columns.clone();
        retain(&mut members, &free);
        self.objective.separates(&self.groups.columns(&members))
    }

    /// The members that may have a remainder.
    fn with_remainder(&self) -> std::ops::Range<usize> {
        0..if self.penalty.has_remainder() { self.beta.len() } else { 0 }
    }

    fn blocks_with_remainder(&self) -> &[Block] {
        if self.penalty.has_remainder() { &self.blocks } else { &[] }
    }

    /// The penalised value at the last point that the objective was moved to.
    pub fn value(&self) -> f64 {
        let remainder: f64 =
            self.with_remainder().map(|i| self.remainder(i, self.beta[i]).value).sum();
        let of_block = |block: &Block| self.block_remainder(block, block.length(&self.beta)).value;
        let grouped: f64 = self.blocks_with_remainder().iter().map(of_block).sum();
        self.loss + self.l1_slope() * self.norm(&self.beta) + remainder + grouped
    }

    /// Moves the objective to `beta`, leaving the gradient out of date.
    pub fn update_loss(&mut self) {
        self.loss = self.groups.move_to(self.objective, &self.columns, &self.beta);
    }

    pub fn update_gradient(&mut self) {
        self.groups.gradient(self.objective, &self.columns, &mut self.gradient);
        for i in self.with_remainder() {
            self.gradient[i] += self.remainder(i, self.beta[i]).slope * self.beta[i].signum();
        }
        for block in self.blocks_with_remainder().to_vec() {
            let (size, members) = (block.length(&self.beta), block.members.clone());
            let scale = self.block_remainder(&block, size).slope / size.max(f64::MIN_POSITIVE);
            add_scaled(&mut self.gradient[members.clone()], scale, &self.beta[members]);
        }
    }

    pub fn evaluate(&mut self) {
        self.update_loss();
        self.update_gradient();
    }

    /// The ball's Lagrange multiplier that best explains the gradient; zero inside the ball.
    pub fn multiplier(&self) -> f64 {
        if self.level.radius.is_infinite()
            || self.norm(&self.beta) < self.level.radius * (1.0 - 1e-10)
        {
            return 0.0;
        }
        let (mut numerator, mut denominator, mut largest) = (0.0, 0.0, 0.0_f64);
        for ((beta, gradient), &weight) in self.beta.iter().zip(&self.gradient).zip(&self.weights) {
            if *beta != 0.0 {
                numerator -= weight * gradient * beta.signum();
                denominator += weight * weight;
            } else if weight > 0.0 {
                largest = largest.max(gradient.abs() / weight);
            }
        }
        for block in &self.blocks {
            if block.is_zero(&self.beta) {
                largest = largest.max(block.length(&self.gradient) / block.weight);
            } else {
                let along = block.members.clone().map(|i| self.beta[i] * self.gradient[i]);
                numerator -= block.weight * along.sum::<f64>() / block.length(&self.beta);
                denominator += block.weight * block.weight;
            }
        }
        (if denominator > 0.0 { numerator / denominator } else { largest } - self.l1_slope())
            .max(0.0)
    }

    /// Each member's shortest subgradient, when a weight of one has the given threshold.
    pub fn violations(&self, threshold: f64) -> Vec<f64> {
        let mut violations = violations(&self.beta, &self.gradient, &self.weights, threshold);
        for block in &self.blocks {
            match block.length(&self.beta) {
                0.0 => block.shrink(&mut violations, threshold),
                size => {
                    let pull = threshold * block.weight / size;
                    block.members.clone().for_each(|i| violations[i] += pull * self.beta[i]);
                }
            }
        }
        violations
    }

    /// The size of a large gradient at the current point.
    pub fn gradient_scale(&self) -> f64 {
        self.objective.unit() * self.objective.curvature()
    }

    /// The largest violation of the optimality conditions, relative to λ plus the multiplier.
    ///
    /// That divisor is reduced for a lightly penalised column, and kept between `floor` and 1
    /// times the gradient's scale. The scale follows the curvature, so a loss that merely decays
    /// as the coefficients diverge is never certified.
    pub fn certificate(&self, floor: f64) -> f64 {
        let multiplier = self.multiplier();
        let (threshold, strength) = (self.l1_slope() + multiplier, self.level.lambda + multiplier);
        let scale = self.gradient_scale();
        let mut relative = self.violations(threshold);
        for block in &self.blocks {
            // The root mean square does not depend on the choice of a group's axes.
            let typical = block.length(&relative) / (block.members.len() as f64).sqrt();
            relative[block.members.clone()].fill(typical);
        }
        for (violation, own) in relative.iter_mut().zip(&self.kkt_scales) {
            *violation /= (strength * own).min(scale).max(floor * scale);
        }
        range(&relative).map_or(f64::INFINITY, |(low, high)| high.max(-low).max(0.0))
    }
}

fn retain<T>(values: &mut Vec<T>, stays: &[bool]) {
    let mut stays = stays.iter();
    values.retain(|_| stays.next() == Some(&true));
}

kernel! {
    fn violations<'a>(_simd: S, beta: &'a [f64], gradient: &'a [f64], weights: &'a [f64], threshold: f64) -> Vec<f64> {
        let mut out = vec![0.0; beta.len()];
        for (((out, &beta), &slope), weight) in out.iter_mut().zip(beta).zip(gradient).zip(weights) {
            let threshold = threshold * weight;
            let (at_zero, elsewhere) = (prox::soft_threshold(slope, threshold), slope + threshold.copysign(beta));
            *out = if beta == 0.0 { at_zero } else { elsewhere };
        }
        out
    }
}
