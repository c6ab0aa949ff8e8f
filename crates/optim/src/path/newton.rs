//! Steps for a convex objective without a ball.
//!
//! Coordinate descent chooses which columns join the face of non-zero coefficients, and a Newton
//! step on an updated Cholesky factor moves them all at once. The factor outlives each step and
//! each λ: it is rebuilt only when its staleness has cost as much as a new one would.

use prox::soft_threshold;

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
    face: Vec<usize>,
    /// The objective's curvature and the penalty's when the Hessian was frozen.
    frozen: Option<(f64, f64)>,
    /// Steps lost to the factor's staleness.
    waste: f64,
    /// The squared violation on the face before the last step.
    last_residual: f64,
    /// Whether the last step's entrants all left again, as they can if they depend on each other.
    /// A lone entrant cannot be turned back for ever.
    crowded: bool,
}

impl Newton {
    /// Makes the next step start from a new factor.
    pub fn forget(&mut self) {
        self.frozen = None;
    }

    /// Charges the factor for the part of a hundredfold improvement that its last step missed.
    pub fn review(&mut self, working: &Working) {
        let violations = working.violations(working.l1_slope());
        let face = self.positions(working).into_iter().filter(|&i| working.beta[i] != 0.0);
        let residual: f64 = face.map(|i| violations[i].powi(2)).sum();
        let progress = (residual / self.last_residual).ln() / 1e-4_f64.ln();
        self.waste += if progress > 0.0 { (1.0 - progress).max(0.0) } else { 1.0 };
    }

    /// The minimiser of the quadratic model, or of it on the way to the first sign changes.
    pub fn target(
        &mut self,
        working: &mut Working,
        memory: &mut Memory,
        cautious: bool,
    ) -> Vec<f64> {
        let stretch = self.refresh(working, memory);
        let working = &*working;
        let threshold = working.l1_slope();
        self.align(working, memory);

        let sign =
            |(beta, gradient): (&f64, &f64)| if *beta == 0.0 { -gradient } else { *beta }.signum();
        let mut signs = Vec::from_iter(working.beta.iter().zip(&working.gradient).map(sign));
        let members = self.face.len();
        self.admit_entrants(working, &mut signs, cautious || self.crowded);

        let mut positions = self.positions(working);
        let entrants = positions[members..].to_vec();
        let mut slope = vec![0.0; signs.len()];
        for &i in &positions {
            slope[i] = working.gradient[i] + threshold * working.weights[i] * signs[i];
        }
        self.last_residual = dot(&slope, &slope);

        let mut target = working.beta.clone();
        loop {
            let mut ascent = slope.clone();
            memory.apply(&mut ascent, |vector| {
                let mut packed = Vec::from_iter(positions.iter().map(|&i| stretch * vector[i]));
                self.factor.solve(&mut packed);
                vector.fill(0.0);
                positions.iter().zip(packed).for_each(|(&i, value)| vector[i] = value);
            });
            let (mut length, mut leaver) = (1.0, None);
            for (place, &i) in positions.iter().enumerate() {
                let (size, shrinkage) = (target[i] * signs[i], ascent[i] * signs[i]);
                if size < length * shrinkage
                    && shrinkage > 0.0
                    && threshold * working.weights[i] > 0.0
                {
                    (length, leaver) = (size.max(0.0) / shrinkage, Some(place));
                }
            }
            positions.iter().for_each(|&i| target[i] -= length * ascent[i]);
            let Some(place) = leaver else {
                self.crowded = !entrants.is_empty() && entrants.iter().all(|&i| target[i] == 0.0);
                return target;
            };
            // Along a Newton step the model's gradient on the face shrinks in proportion.
            slope.iter_mut().for_each(|slope| *slope *= 1.0 - length);
            target[positions.remove(place)] = 0.0;
            self.remove(place, memory);
        }
    }

    fn positions(&self, working: &Working) -> Vec<usize> {
        let mut positions = Vec::with_capacity(self.face.len());
        positions.extend(self.face.iter().filter_map(|&column| working.position(column)));
        positions
    }

    fn remove(&mut self, place: usize, memory: &mut Memory) {
        self.face.remove(place);
        self.factor.remove(place);
        memory.clear();
    }

    /// Empties the factor if a new one is due. Returns by how much the curvature has fallen since.
    fn refresh(&mut self, working: &mut Working, memory: &mut Memory) -> f64 {
        let now = (working.objective.curvature(), working.ridge());
        // A new factor costs about as much as this many steps.
        let cost = 0.5 + self.face.len() as f64 / 24.0;
        let current = working.objective.shape() == Shape::Quadratic && self.frozen == Some(now);
        match self.frozen {
            Some(then) if current || self.waste < cost => (then.0 + then.1) / (now.0 + now.1),
            _ => {
                working.objective.freeze_hessian();
                self.factor.clear();
                self.face.clear();
                memory.clear();
                (self.frozen, self.waste) = (Some(now), 0.0);
                1.0
            }
        }
    }

    /// Makes the face hold every non-zero or unpenalised column, and no zero that is content.
    fn align(&mut self, working: &Working, memory: &mut Memory) {
        let threshold = working.l1_slope();
        let belongs = |i: usize| working.beta[i] != 0.0 || threshold * working.weights[i] == 0.0;
        let mut missing = Vec::from_iter((0..working.beta.len()).map(belongs));
        let violations = working.violations(threshold);
        for place in (0..self.face.len()).rev() {
            match working.position(self.face[place]) {
                Some(i) if missing[i] || violations[i] != 0.0 => missing[i] = false,
                _ => self.remove(place, memory),
            }
        }
        let missing = Vec::from_iter((0..missing.len()).filter(|&i| missing[i]));
        for batch in missing.chunks(BATCH) {
            let (mut border, dampings) = self.border(working, batch);
            for (candidate, &i) in batch.iter().enumerate() {
                self.factor.push(&mut border, candidate, dampings[candidate]);
                self.face.push(working.columns[i]);
            }
        }
    }

    /// The model's Hessian for some members, with the face eliminated, and their damping.
    fn border(&self, working: &Working, members: &[usize]) -> (Border, Vec<f64>) {
        let (base, width) = (self.face.len(), members.len());
        let mut columns = self.face.clone();
        columns.extend(members.iter().map(|&i| working.columns[i]));
        let mut products = vec![0.0; columns.len() * width];
        working.objective.hessian(&columns, &columns[base..], &mut products);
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

    /// Lets in those of the steepest zero coefficients that coordinate descent moves, when the
    /// face follows them exactly. If `alone`, only the very steepest is considered.
    fn admit_entrants(&mut self, working: &Working, signs: &mut [f64], alone: bool) {
        let threshold = working.l1_slope();
        let positions = self.positions(working);
        let steepness = |i: usize| working.gradient[i].abs() / (threshold * working.weights[i]);
        let mut waiting = vec![true; signs.len()];
        positions.iter().for_each(|&i| waiting[i] = false);
        let mut entrants =
            Vec::from_iter((0..signs.len()).filter(|&i| waiting[i] && steepness(i) > 0.98));
        entrants.sort_by(|&a, &b| steepness(b).total_cmp(&steepness(a)));
        let violators = entrants.partition_point(|&i| steepness(i) > 1.0);
        if violators == 0 {
            return;
        }
        // Columns that just miss often join once the others move, and share the pass over the face.
        entrants.truncate(if alone { 1 } else { (violators + 2).next_multiple_of(3).min(BATCH) });

        let (mut border, dampings) = self.border(working, &entrants);
        let on_face = |&i: &usize| working.gradient[i] + threshold * working.weights[i] * signs[i];
        let mut face_slope = Vec::from_iter(positions.iter().map(on_face));
        self.factor.solve_lower(&mut face_slope);
        let reduced =
            |(k, &i): (usize, &usize)| working.gradient[i] - dot(border.solved(k), &face_slope);
        let slopes = entrants.iter().enumerate().map(reduced).collect();
        let thresholds = Vec::from_iter(entrants.iter().map(|&i| threshold * working.weights[i]));
        let moves = coordinate_descent(&border.schur, slopes, &thresholds);
        for (candidate, &i) in entrants.iter().enumerate().filter(|(k, _)| moves[*k] != 0.0) {
            self.factor.push(&mut border, candidate, dampings[candidate]);
            self.face.push(working.columns[i]);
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
