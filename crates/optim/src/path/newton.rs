//! Steps for a convex objective without a ball.
//!
//! Coordinate descent chooses which columns join the active set, and a Newton
//! step on an updated Cholesky factor moves them all at once. The factor outlives each step and
//! each λ: it is rebuilt only when its staleness has cost as much as a new one would.
//!
//! A group enters and leaves the factor whole, with the curvature that its penalty then has.

use std::borrow::Cow;
use std::collections::HashMap;

use prox::soft_threshold;

use super::blocks::Bend;
use super::working::Working;
use crate::Shape;
use crate::cholesky::{Border, Cholesky};
use crate::kernels::{add_scaled, dot};
use crate::memory::Memory;

/// Columns whose Hessian products are computed together.
const BATCH: usize = 48;
/// Added to the diagonal, relatively. A step along a dependency among columns is then long but
/// finite, and ends where one of them leaves.
const DAMPING: f64 = 1e-10;

#[derive(Default)]
pub(super) struct Newton {
    factor: Cholesky,
    /// The column of the design in each place of the factor.
    active: Vec<usize>,
    /// The curvature that each group has in the factor, by its first column.
    bends: HashMap<usize, Bend>,
    /// The objective's curvature and the penalty's when the Hessian was frozen.
    frozen: Option<(f64, f64)>,
    /// Steps lost to the factor's staleness.
    lost_steps: f64,
    /// The squared violation on the active set before the last step.
    last_residual: f64,
    /// Whether the last step's new columns all left again, as they can if they depend on each other.
    /// A column that enters alone cannot be turned back for ever.
    enter_singly: bool,
}

impl Newton {
    /// Makes the next step start from a new factor.
    pub fn forget(&mut self) {
        self.frozen = None;
    }

    /// Counts as lost the part of a hundredfold improvement that the last step missed.
    pub fn review(&mut self, working: &Working) {
        /// The model leaves out a concave remainder, which then causes most of what is missed. A new
        /// factor would not mend that.
        const STALE_SHARE: f64 = 0.125;
        let violations = working.violations(working.l1_slope());
        let active = self.positions(working).into_iter().filter(|&i| working.beta[i] != 0.0);
        let residual: f64 = active.map(|i| violations[i].powi(2)).sum();
        let progress = (residual / self.last_residual).ln() / 1e-4_f64.ln();
        let lost = if progress > 0.0 { (1.0 - progress).max(0.0) } else { 1.0 };
        self.lost_steps += if working.curves_down() { STALE_SHARE * lost } else { lost };
    }

    /// The minimiser of the quadratic model, or of it on the way to the first sign changes.
    pub fn target(
        &mut self,
        working: &mut Working,
        memory: &mut Memory,
        cautious: bool,
    ) -> Vec<f64> {
        let rescaling = self.refresh(working, memory);
        let working = &*working;
        let threshold = working.l1_slope();
        let mut bends = working.bends(threshold);
        self.align(working, &bends, memory);
        if self.is_current(working) && self.lost_steps > 0.5 + self.active.len() as f64 / 64.0 {
            self.amend_bends(working, &bends, memory);
        }
        // A group's penalty is smooth where it moves, and so is part of its gradient.
        let mut gradient = Cow::Borrowed(&working.gradient[..]);
        for Bend { block, direction, .. } in &bends {
            let own = &mut gradient.to_mut()[block.members.clone()];
            add_scaled(own, threshold * block.weight, direction);
        }

        let sign =
            |(beta, gradient): (&f64, &f64)| if *beta == 0.0 { -gradient } else { *beta }.signum();
        let mut signs = Vec::from_iter(working.beta.iter().zip(&working.gradient).map(sign));
        let members = self.active.len();
        self.admit_violators(working, &gradient, &mut signs, cautious || self.enter_singly);

        let mut positions = self.positions(working);
        let entering = positions[members..].to_vec();
        let mut slope = vec![0.0; signs.len()];
        for &i in &positions {
            slope[i] = gradient[i] + threshold * working.weights[i] * signs[i];
        }
        self.last_residual = dot(&slope, &slope);

        let mut target = working.beta.clone();
        loop {
            let mut ascent = slope.clone();
            memory.apply(&mut ascent, |vector| {
                self.renew_bends(working, &bends, vector, false);
                let mut packed = Vec::from_iter(positions.iter().map(|&i| rescaling * vector[i]));
                self.factor.solve(&mut packed);
                vector.fill(0.0);
                positions.iter().zip(packed).for_each(|(&i, value)| vector[i] = value);
                self.renew_bends(working, &bends, vector, true);
            });
            let (mut length, mut leaving) = (1.0, None);
            for &i in &positions {
                let (size, shrinkage) = (target[i] * signs[i], ascent[i] * signs[i]);
                if size < length * shrinkage
                    && shrinkage > 0.0
                    && threshold * working.weights[i] > 0.0
                {
                    (length, leaving) = (size.max(0.0) / shrinkage, Some(i..i + 1));
                }
            }
            for bend in &bends {
                let (size, shrinkage) = (bend.component(&target), bend.component(&ascent));
                let crossing = |i: usize| target[i] - size.max(0.0) / shrinkage * ascent[i];
                if size < length * shrinkage
                    && shrinkage > 0.0
                    && threshold > 0.0
                    && bend.block.passes_origin(&working.beta, crossing)
                {
                    (length, leaving) =
                        (size.max(0.0) / shrinkage, Some(bend.block.members.clone()));
                }
            }
            positions.iter().for_each(|&i| target[i] -= length * ascent[i]);
            let Some(leaving) = leaving else {
                self.enter_singly =
                    !entering.is_empty() && entering.iter().all(|&i| target[i] == 0.0);
                return target;
            };
            // Along a Newton step the model's gradient on the active set shrinks in proportion.
            slope.iter_mut().for_each(|slope| *slope *= 1.0 - length);
            bends.retain(|bend| bend.block.members != leaving);
            while let Some(place) = positions.iter().rposition(|i| leaving.contains(i)) {
                target[positions.remove(place)] = 0.0;
                self.remove(place, memory);
            }
        }
    }

    /// Scales each group's part of `vector`, before or `after` a solve, so that the factor acts as
    /// if the group had its present curvature. That changes quickly while the group is small.
    fn renew_bends(&self, working: &Working, bends: &[Bend], vector: &mut [f64], after: bool) {
        let (now, then) = (working.objective.curvature(), self.frozen.map_or(1.0, |then| then.0));
        for bend in bends {
            let own = &mut vector[bend.block.members.clone()];
            let in_factor = &self.bends[&working.columns[bend.block.members.start]];
            let undo = |own: &mut [f64]| in_factor.apply(own, |added| (1.0 + added / then).sqrt());
            if after {
                undo(own);
            }
            bend.apply(own, |added| (1.0 + added / now).sqrt().recip());
            if !after {
                undo(own);
            }
        }
    }

    fn positions(&self, working: &Working) -> Vec<usize> {
        let mut positions = Vec::with_capacity(self.active.len());
        positions.extend(self.active.iter().filter_map(|&column| working.position(column)));
        positions
    }

    fn remove(&mut self, place: usize, memory: &mut Memory) {
        self.active.remove(place);
        self.factor.remove(place);
        memory.clear();
    }

    /// Whether the factor is exact, but for the curvature of the groups' penalty.
    fn is_current(&self, working: &Working) -> bool {
        let now = (working.objective.curvature(), working.ridge());
        working.objective.shape() == Shape::Quadratic && self.frozen == Some(now)
    }

    /// Gives the groups their present curvature, which costs far less than a new Hessian.
    fn amend_bends(&mut self, working: &Working, bends: &[Bend], memory: &mut Memory) {
        if bends.is_empty() {
            return;
        }
        let mut places = vec![0; working.beta.len()];
        self.positions(working).into_iter().enumerate().for_each(|(place, i)| places[i] = place);
        let first_of = |bend: &Bend| working.columns[bend.block.members.start];
        let amended = self.factor.amend(|mut matrix| {
            for bend in bends {
                let (start, old) = (places[bend.block.members.start], &self.bends[&first_of(bend)]);
                for (i, k) in (0..bend.direction.len()).flat_map(|i| (0..=i).map(move |k| (i, k))) {
                    matrix[(start + i, start + k)] += bend.entry(i, k) - old.entry(i, k);
                }
            }
        });
        if amended {
            self.bends = bends.iter().map(|bend| (first_of(bend), bend.clone())).collect();
            self.lost_steps = 0.0;
            memory.clear();
        } else {
            self.forget();
        }
    }

    /// Empties the factor if a new one is due. Returns by how much the curvature has fallen since.
    fn refresh(&mut self, working: &mut Working, memory: &mut Memory) -> f64 {
        let now = (working.objective.curvature(), working.ridge());
        // A new factor costs about as much as this many steps.
        let cost = 0.5
            + self.active.len() as f64 / 24.0
            + working.objective.hessian_overhead(self.active.len());
        let current = self.is_current(working);
        match self.frozen {
            Some(then) if current || self.lost_steps < cost => (then.0 + then.1) / (now.0 + now.1),
            _ => {
                working.objective.freeze_hessian();
                self.factor.clear();
                self.active.clear();
                self.bends.clear();
                memory.clear();
                (self.frozen, self.lost_steps) = (Some(now), 0.0);
                1.0
            }
        }
    }

    /// Makes the active set hold every non-zero or unpenalised column, and drops the zeros
    /// that meet the KKT conditions.
    fn align(&mut self, working: &Working, bends: &[Bend], memory: &mut Memory) {
        let threshold = working.l1_slope();
        let belongs = |i: usize| working.beta[i] != 0.0 || threshold * working.weights[i] == 0.0;
        let mut missing = Vec::from_iter((0..working.beta.len()).map(belongs));
        working.blocks.iter().for_each(|block| missing[block.members.clone()].fill(false));
        bends.iter().for_each(|bend| missing[bend.block.members.clone()].fill(true));
        let violations = working.violations(threshold);
        for place in (0..self.active.len()).rev() {
            match working.position(self.active[place]) {
                Some(i) if missing[i] || violations[i] != 0.0 => missing[i] = false,
                _ => self.remove(place, memory),
            }
        }
        let missing = Vec::from_iter((0..missing.len()).filter(|&i| missing[i]));
        let mut rest = &missing[..];
        while !rest.is_empty() {
            let last = working.columns[rest[rest.len().min(BATCH) - 1]];
            let to_its_end = working.groups.owner(last).map_or(0, |g| g.coordinates.end - 1 - last);
            let batch;
            (batch, rest) = rest.split_at(rest.len().min(BATCH) + to_its_end);
            let starts_here = |bend: &&Bend| batch.binary_search(&bend.block.members.start).is_ok();
            let bends = Vec::from_iter(bends.iter().filter(starts_here));
            let (mut border, dampings) = self.border(working, batch, &bends);
            let first_of = |bend: &Bend| working.columns[bend.block.members.start];
            self.bends.extend(bends.into_iter().map(|bend| (first_of(bend), bend.clone())));
            for (candidate, &i) in batch.iter().enumerate() {
                self.factor.push(&mut border, candidate, dampings[candidate]);
                self.active.push(working.columns[i]);
            }
        }
    }

    /// The model's Hessian for some members, with the active set eliminated, and their damping.
    fn border(&self, working: &Working, members: &[usize], bends: &[&Bend]) -> (Border, Vec<f64>) {
        let (base, width) = (self.active.len(), members.len());
        let mut columns = self.active.clone();
        columns.extend(members.iter().map(|&i| working.columns[i]));
        let mut products = vec![0.0; columns.len() * width];
        working.groups.hessian(working.objective, &columns, &columns[base..], &mut products);
        for bend in bends {
            let first = members.partition_point(|&i| i < bend.block.members.start);
            let size = bend.direction.len();
            for (i, row) in products.chunks_mut(width).skip(base + first).take(size).enumerate() {
                (0..size).for_each(|k| row[first + k] += bend.entry(i, k));
            }
        }
        let least = DAMPING * self.frozen.map_or(1.0, |frozen| frozen.0);
        let diagonal = products[base * width..].iter_mut().step_by(width + 1);
        let damp = |(entry, &i): (&mut f64, &usize)| {
            // Leaving out a concave remainder keeps the model above the objective.
            *entry += working.remainder(i, 0.0).curvature.max(0.0);
            let damping = DAMPING * entry.max(least).max(f64::MIN_POSITIVE);
            *entry += damping;
            damping
        };
        let dampings = diagonal.zip(members).map(damp).collect();
        (self.factor.border(&products, width), dampings)
    }

    /// Lets in those of the worst KKT violators that coordinate descent moves, when the
    /// active set follows them exactly. If `alone`, only the worst is considered.
    fn admit_violators(
        &mut self,
        working: &Working,
        gradient: &[f64],
        signs: &mut [f64],
        alone: bool,
    ) {
        let threshold = working.l1_slope();
        let positions = self.positions(working);
        let kkt_ratio = |i: usize| working.gradient[i].abs() / (threshold * working.weights[i]);
        let mut waiting = vec![true; signs.len()];
        positions.iter().for_each(|&i| waiting[i] = false);
        working.blocks.iter().for_each(|block| waiting[block.members.clone()].fill(false));
        let mut entering =
            Vec::from_iter((0..signs.len()).filter(|&i| waiting[i] && kkt_ratio(i) > 0.98));
        entering.sort_by(|&a, &b| kkt_ratio(b).total_cmp(&kkt_ratio(a)));
        let violators = entering.partition_point(|&i| kkt_ratio(i) > 1.0);
        if violators == 0 {
            return;
        }
        // Columns that just miss often join once the others move, and share this pass.
        entering.truncate(if alone { 1 } else { (violators + 2).next_multiple_of(3).min(BATCH) });

        let (mut border, dampings) = self.border(working, &entering, &[]);
        let active_slope_of = |&i: &usize| gradient[i] + threshold * working.weights[i] * signs[i];
        let mut active_slope = Vec::from_iter(positions.iter().map(active_slope_of));
        self.factor.solve_lower(&mut active_slope);
        let reduced =
            |(k, &i): (usize, &usize)| working.gradient[i] - dot(border.solved(k), &active_slope);
        let slopes = entering.iter().enumerate().map(reduced).collect();
        let thresholds = Vec::from_iter(entering.iter().map(|&i| threshold * working.weights[i]));
        let moves = coordinate_descent(&border.schur, slopes, &thresholds);
        for (candidate, &i) in entering.iter().enumerate().filter(|(k, _)| moves[*k] != 0.0) {
            self.factor.push(&mut border, candidate, dampings[candidate]);
            self.active.push(working.columns[i]);
            signs[i] = moves[candidate].signum();
        }
    }
}

/// Roughly minimises `slopesᵀx + ½·xᵀ·hessian·x + Σ thresholdⱼ·|xⱼ|`. Only the signs are used.
fn coordinate_descent(hessian: &[f64], mut slopes: Vec<f64>, thresholds: &[f64]) -> Vec<f64> {
    const SWEEPS: usize = 8;
    let mut x = vec![0.0; slopes.len()];
    for _ in 0..SWEEPS {
        for (j, row) in hessian.chunks(x.len()).enumerate().filter(|(j, row)| row[*j] > 0.0) {
            let moved = soft_threshold(row[j] * x[j] - slopes[j], thresholds[j]) / row[j];
            if moved != x[j] {
                add_scaled(&mut slopes, moved - x[j], row);
                x[j] = moved;
            }
        }
    }
    x
}
