//! The search for the maximum: a few EM steps, then L-BFGS scaled by the guessed information.

use std::collections::VecDeque;

use super::information::Information;
use super::likelihood::{Counted, Likelihood, PRIOR_ROWS, Point};
use crate::algebra::{add_scaled, dot};
use crate::dispersion::Density;
use crate::model::Outcome;
use crate::quadrature::RULES;
use crate::{Covariates, Error, Result};

const EM_STEPS: usize = 3;
const SECANTS: usize = 20;
/// The rule is reviewed, and the secants are forgotten, after this many steps.
const STEPS_PER_ROUND: usize = 100;
const HALVINGS: usize = 25;
/// A finer rule is not needed if it moves the estimate by less than this many standard errors,
/// squared.
const QUADRATURE_TOLERANCE: f64 = 1e-4;
/// A search that can go no further has still converged within this many squared standard errors.
const NEAR_ENOUGH: f64 = 1e-4;

/// Where a search ended.
pub(crate) struct Found<'a> {
    pub point: Point,
    pub information: Information<'a>,
    pub converged: bool,
}

impl<'a> Likelihood<'a> {
    /// No effects, and a covariate model that is roughly fitted without the response.
    pub fn start(&self, covariates: &Covariates, outcome: &Outcome) -> Result<Found<'a>> {
        let layout = self.layout;
        let mut parameters = vec![0.0; layout.parameters];
        if layout.terms.last() == Some(&0) {
            parameters[layout.terms.len() - 1] = self.density.null_intercept;
        }
        if let Some(at) = layout.dispersion {
            parameters[at] = self.density.null_dispersion.ln();
        }
        if let Some(steps) = self.steps {
            let heights = steps.null_heights(&outcome.offset).into_iter();
            layout
                .hazard
                .clone()
                .zip(heights)
                .for_each(|(at, height)| parameters[at] = height.ln());
        }
        let odds = layout.discrete.iter().flat_map(|discrete| {
            let rarest = PRIOR_ROWS / outcome.subjects();
            let share = move |level: usize| discrete.shares[level].max(rarest);
            discrete.other_levels().map(move |level| share(level) / share(discrete.reference))
        });
        for (equation, odds) in layout.logistic.iter().zip(odds) {
            parameters[equation.coefficients.start] = odds.ln();
        }
        for &(slot, at) in &layout.replicated {
            let slot = layout.slots[slot];
            let variance = covariates.columns[slot.column].pooled_variance(&outcome.weights);
            parameters[at] = (variance / slot.scale.powi(2)).ln();
        }

        let mut found = self.found_at(parameters)?;
        for _ in 0..if layout.linear.is_empty() { 0 } else { EM_STEPS } {
            let Found { point: Point { mut parameters, sums, .. }, information, .. } = found;
            for equation in &layout.linear {
                let (range, slot) = (equation.coefficients.clone(), equation.slot);
                parameters[range.clone()]
                    .copy_from_slice(&sums.products.col_as_slice(slot)[..slot]);
                information.products.solve(&mut parameters[range.clone()]);
                let squares = information.products.pivot(slot);
                parameters[range.end] = (squares / (sums.weight + PRIOR_ROWS)).ln();
            }
            found = self.found_at(parameters)?;
        }
        Ok(found)
    }

    /// Approaches the maximum with the loss divided by ever smaller dispersions. Large counts that
    /// the start does not explain would otherwise wrench the covariate model into a false maximum.
    pub fn ease_in(&self, start: Found<'a>, outcome: &Outcome) -> Found<'a> {
        const FALL: f64 = 10.0;
        const ROUGHLY: f64 = 1.0;
        let Density { loss, null_intercept, .. } = self.density;
        if loss.has_dispersion() || self.steps.is_some() || self.layout.linear.is_empty() {
            return start;
        }
        let null =
            |row: usize| loss.at(outcome.response[row], outcome.offset[row] + null_intercept);
        let pearson = outcome.mean_of(|row| null(row).slope.powi(2))
            / outcome.mean_of(|row| null(row).curvature);
        if !(pearson > FALL && pearson.is_finite()) {
            return start;
        }
        let from = |counted: Counted| {
            let (mut eased, mut parameters) =
                (Self { counted, ..*self }, start.point.parameters.clone());
            eased.density.null_dispersion = pearson;
            while eased.density.null_dispersion > FALL.sqrt() {
                parameters =
                    eased.descend(eased.found_at(parameters).ok()?, ROUGHLY).0.point.parameters;
                eased.density.null_dispersion /= FALL;
            }
            self.found_at(parameters).ok()
        };
        // A huge count beside a blank can lead even this astray, so the whole rows are tried alone.
        let ends = [Counted::All, Counted::Whole].into_iter().filter_map(from);
        ends.min_by(|a, b| a.point.value.total_cmp(&b.point.value)).unwrap_or(start)
    }

    pub fn found_at(&self, parameters: Vec<f64>) -> Result<Found<'a>> {
        let point = self.at(parameters, true).ok_or(Error::NoConvergence)?;
        let information = Information::new(self, &point).ok_or(Error::NotIdentified)?;
        Ok(Found { point, information, converged: false })
    }

    /// Searches until the maximum is within `tolerance` squared standard errors, or for about
    /// `steps`, under ever finer rules until one agrees with the last. That last one is left in place.
    /// It gives up early where coefficients are running away.
    pub fn maximise(
        &mut self,
        mut found: Found<'a>,
        tolerance: f64,
        mut steps: usize,
    ) -> Found<'a> {
        loop {
            let taken;
            (found, taken) = self.descend(found, tolerance);
            steps = steps.saturating_sub(taken);
            if steps == 0 || self.is_lost(&found) {
                break;
            }
            match self.refine(&found, tolerance) {
                Some(finer) => found = finer,
                None if found.converged || taken == 0 => break,
                None => {}
            }
        }
        let gradient = &found.point.gradient;
        found.converged |= dot(gradient, &found.information.solve(gradient)) < NEAR_ENOUGH;
        found
    }

    /// Whether some variance is so far beyond its limit that no step will bring it back.
    fn is_lost(&self, found: &Found) -> bool {
        let variances = found.information.variances();
        variances.iter().zip(self.variance_limits).any(|(variance, limit)| *variance > 10.0 * limit)
    }

    /// Moves on to the next rule, if that would move the estimate.
    fn refine(&mut self, found: &Found, tolerance: f64) -> Option<Found<'a>> {
        let exact = self.density.loss.is_least_squares() || self.layout.linear.is_empty();
        if exact || self.rule + 1 == RULES.len() {
            return None;
        }
        self.rule += 1;
        let finer = self.found_at(found.point.parameters.clone()).ok().filter(|finer| {
            let mut change = finer.point.gradient.clone();
            add_scaled(&mut change, -1.0, &found.point.gradient);
            dot(&change, &finer.information.solve(&change)) >= QUADRATURE_TOLERANCE.max(tolerance)
        });
        self.rule -= usize::from(finer.is_none());
        finer
    }

    /// One round of the search, and the number of steps that it took.
    fn descend(&self, mut found: Found<'a>, tolerance: f64) -> (Found<'a>, usize) {
        // Each step, and the change in the gradient over it.
        let mut secants: VecDeque<(Vec<f64>, Vec<f64>)> = VecDeque::new();
        let mut taken = 0;
        while taken < STEPS_PER_ROUND && !self.is_lost(&found) {
            let gradient = &found.point.gradient;
            let ascent = two_loops(gradient, &secants, &found.information);
            let decrement = dot(gradient, &ascent);
            if decrement.max(dot(gradient, &found.information.solve(gradient))) <= tolerance {
                return (Found { converged: true, ..found }, taken);
            }
            let Some(next) = self.step(&found.point, &ascent, decrement) else {
                if secants.is_empty() {
                    break;
                }
                secants.clear();
                continue;
            };
            let (mut step, mut change) =
                (next.point.parameters.clone(), next.point.gradient.clone());
            add_scaled(&mut step, -1.0, &found.point.parameters);
            add_scaled(&mut change, -1.0, gradient);
            if dot(&step, &change) > 0.0 {
                secants.push_front((step, change));
                secants.truncate(SECANTS);
            }
            (found, taken) = (next, taken + 1);
        }
        (found, taken)
    }

    /// Backtracks until the value falls. Near the maximum that fall is lost in the quadrature's
    /// error, so there a slope that has flattened will do.
    fn step(&self, from: &Point, ascent: &[f64], decrement: f64) -> Option<Found<'a>> {
        const NEAR: f64 = 1e-2;
        let mut length = 1.0;
        for _ in 0..HALVINGS {
            let mut parameters = from.parameters.clone();
            add_scaled(&mut parameters, -length, ascent);
            let Ok(next) = self.found_at(parameters) else {
                length *= 0.1;
                continue;
            };
            let (rise, promise) = (next.point.value - from.value, length * decrement);
            let flatter = dot(&next.point.gradient, ascent).abs() < 0.9 * decrement;
            if rise < -1e-4 * promise || (flatter && rise < NEAR) {
                return Some(next);
            }
            length *= (0.5 * promise / (rise + promise)).clamp(0.1, 0.5);
        }
        None
    }
}

/// The L-BFGS inverse times `gradient`. The secants are the newest first.
fn two_loops(
    gradient: &[f64],
    secants: &VecDeque<(Vec<f64>, Vec<f64>)>,
    information: &Information,
) -> Vec<f64> {
    let (mut rest, mut shares) = (gradient.to_vec(), Vec::new());
    for (step, change) in secants {
        let share = dot(step, &rest) / dot(step, change);
        add_scaled(&mut rest, -share, change);
        shares.push(share);
    }
    let mut out = information.solve(&rest);
    for ((step, change), share) in secants.iter().zip(shares).rev() {
        let correction = share - dot(change, &out) / dot(step, change);
        add_scaled(&mut out, correction, step);
    }
    out
}
