//! The search for a set of columns by the ordinary likelihood, which has the most power.

use std::collections::HashSet;

use glm_loss::LossGradient;
use optim::Equations;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::likelihood::{Deviance, NaiveFit, Refitter, with, without};
use crate::output::PathPoint;
use crate::path::Trace;
use crate::quantiles::upper_quantile;
use crate::spec::Tune;
use crate::tune::largest_judged;

/// Columns that are tried beside a set, from each source of candidates.
pub(super) const POOL: usize = 15;
/// The deviance by which a set that is on no path must win, as there are so many more of those.
pub(super) const OFF_PATH_MARGIN: f64 = 5.0;
/// The chance that pure noise yields a column, up to `ROWS_AT_FULL_RATE` rows. It then falls as 1/n.
const ERROR_RATE: f64 = 0.13;
const ROWS_AT_FULL_RATE: f64 = 200.0;

pub(super) struct Search<'a> {
    pub context: &'a Context<'a>,
    pub refitter: Refitter<'a>,
    /// The fit of the unpenalised columns alone.
    null: NaiveFit,
    /// The columns of each path, in the order in which they enter it.
    entrants: [Vec<usize>; 2],
    /// The penalised columns that can be fitted.
    candidates: Vec<usize>,
    /// Each column's z value beside the unpenalised ones alone; zero unless it is a candidate.
    pub marginal: Vec<f64>,
}

impl<'a> Search<'a> {
    pub fn new(context: &'a Context, paths: [&Trace; 2]) -> Result<Self> {
        let entrants = paths.map(|trace| {
            let mut seen = HashSet::new();
            let columns =
                trace.points.iter().flat_map(|point| &point.coefficients.terms).map(|term| term.0);
            columns.filter(|&column| context.is_penalised(column) && seen.insert(column)).collect()
        });
        let columns = context.columns(&context.whole()).into_iter();
        let (candidates, free): (Vec<usize>, Vec<usize>) =
            columns.partition(|&column| context.is_penalised(column));
        let mut refitter = Refitter::with_ridge(context);
        let null = refitter.fit(&free).ok_or(Error::NoConvergence)?;
        let mut this = Self {
            context,
            refitter,
            null,
            entrants,
            candidates,
            marginal: vec![0.0; context.factors.len()],
        };
        for (column, z) in this.residual_scores(&this.null) {
            this.marginal[column] = z;
        }
        Ok(this)
    }

    pub fn size(&self, set: &[usize]) -> usize {
        set.iter().filter(|&&column| self.context.is_penalised(column)).count()
    }

    /// The fall in deviance that the `rank`-th borderline column must bring: Benjamini and
    /// Hochberg's threshold, which is highest for the first and so keeps pure noise out.
    pub fn threshold(&self, rank: usize) -> f64 {
        let rows = self.context.sample.size() as f64;
        if self.context.plan.tune == Tune::Bic {
            return rows.ln();
        }
        let rate = ERROR_RATE * (ROWS_AT_FULL_RATE / rows).min(1.0);
        upper_quantile(0.5 * rate * (rank as f64 / self.context.candidates() as f64).min(1.0))
            .powi(2)
    }

    /// The penalty of a whole set. Columns that only just passed are a sign that others only just
    /// missed, so they alone lower the threshold of the next.
    fn cost(&self, fit: &NaiveFit) -> f64 {
        let first = self.threshold(1);
        let is_borderline = |&(&column, wald): &(&usize, &f64)| {
            self.context.is_penalised(column)
                && wald.max(self.marginal[column].powi(2)) < 2.0 * first
        };
        let borderline = fit.set.iter().zip(&fit.wald).filter(is_borderline).count();
        let weighted_size: f64 = fit.set.iter().map(|&j| self.context.relative_factor(j)).sum();
        (1..=borderline).map(|rank| self.threshold(rank)).sum::<f64>()
            + first * (weighted_size - borderline as f64)
    }

    /// The set of least penalised deviance along the paths.
    pub fn best_on_paths(&mut self, paths: [&Trace; 2]) -> Result<NaiveFit> {
        // Error in a covariate overdisperses counts, so only a binary response has a known scale.
        let deviance = Deviance::new(self.context, !self.context.plan.family.is_binomial());
        let mut best = self.null.clone();
        let (mut least, mut seen) = (deviance.of(best.loss), HashSet::from([best.set.clone()]));
        for trace in paths {
            for set in trace.points.iter().map(PathPoint::support) {
                let size = self.size(&set);
                if size > largest_judged(self.context) {
                    break;
                }
                self.context.tally.advance(0)?;
                let Some(fit) = seen.insert(set.clone()).then(|| self.refitter.fit(&set)).flatten()
                else {
                    continue;
                };
                let value = deviance.of(fit.loss) + self.cost(&fit);
                if value < least {
                    (least, best) = (value, fit);
                } else if size > self.size(&best.set) && value > least + 5.0 * self.threshold(1) {
                    break;
                }
            }
        }
        Ok(best)
    }

    /// Each candidate's z value against a fit's residual, ignoring what the fit's columns absorb.
    fn residual_scores(&self, fit: &NaiveFit) -> Vec<(usize, f64)> {
        let spread = fit.residual.iter().map(|r| r * r).sum::<f64>().sqrt().max(f64::MIN_POSITIVE);
        let mut scores = vec![0.0; self.candidates.len()];
        self.context.sample.correlate(&self.candidates, &[&fit.residual], &mut scores);
        self.candidates
            .iter()
            .zip(scores)
            .map(|(&column, score)| (column, score / spread))
            .collect()
    }

    /// The columns worth trying beside a set: the next on each path, and those that its residual
    /// points to.
    pub fn pool(&self, fit: &NaiveFit) -> Vec<usize> {
        let mut steepest = self.residual_scores(fit);
        steepest.retain(|steep| !fit.set.contains(&steep.0));
        if steepest.len() > POOL {
            steepest.select_nth_unstable_by(POOL, |a, b| b.1.abs().total_cmp(&a.1.abs()));
            steepest.truncate(POOL);
        }
        let outside = |column: &usize| !fit.set.contains(column);
        let next =
            self.entrants.iter().flat_map(|order| order.iter().copied().filter(outside).take(POOL));
        let mut pool = Vec::from_iter(steepest.into_iter().map(|steep| steep.0).chain(next));
        pool.sort_unstable();
        pool.dedup();
        pool
    }

    /// Whether `other` beats `fit` by the margin, in deviance and penalty together.
    fn beats(&self, other: &NaiveFit, fit: &NaiveFit) -> bool {
        let fall = 2.0 * self.context.sample.size() as f64 * (fit.loss - other.loss);
        fall / fit.dispersion.min(other.dispersion) + self.cost(fit) - self.cost(other)
            > OFF_PATH_MARGIN
    }

    /// The best fit with one more column.
    fn grow(&mut self, fit: &NaiveFit) -> Option<NaiveFit> {
        let pool = self.pool(fit);
        let equations = Equations::new(self.context.sample, &[&pool[..], &fit.set].concat());
        let score = LossGradient(self.context.plan.family.likelihood());
        let mut ranked = Vec::from_iter(pool.iter().zip(equations.score_tests(
            &score,
            None,
            pool.len(),
            &fit.beta,
        )));
        ranked.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        let larger = ranked
            .iter()
            .take(3)
            .filter_map(|(column, _)| self.refitter.fit(&with(&fit.set, **column)));
        larger
            .min_by(|a, b| a.loss.total_cmp(&b.loss))
            .filter(|fit| self.size(&fit.set) <= largest_judged(self.context))
    }

    /// The best fit with one column fewer.
    fn shrink(&mut self, fit: &NaiveFit) -> Option<NaiveFit> {
        let mut ranked =
            Vec::from_iter((0..fit.set.len()).filter(|&k| self.context.is_penalised(fit.set[k])));
        ranked.sort_by(|&a, &b| fit.wald[a].total_cmp(&fit.wald[b]));
        let smaller = ranked
            .iter()
            .take(2)
            .filter_map(|&k| self.refitter.fit(&without(&fit.set, fit.set[k])));
        smaller.min_by(|a, b| a.loss.total_cmp(&b.loss))
    }

    fn improve(&mut self, fit: &NaiveFit) -> Option<NaiveFit> {
        if let Some(smaller) = self.shrink(fit).filter(|smaller| self.beats(smaller, fit)) {
            return Some(smaller);
        }
        let larger = self.grow(fit)?;
        if self.beats(&larger, fit) {
            return Some(larger);
        }
        self.shrink(&larger).filter(|swapped| self.beats(swapped, fit))
    }

    /// Drops, adds and swaps columns for as long as that clearly pays. A path's order is a poor
    /// guide where columns are correlated, or where a strong effect hides a weak one.
    pub fn polish(&mut self, mut fit: NaiveFit) -> Result<NaiveFit> {
        let mut seen = HashSet::new();
        while seen.insert(fit.set.clone()) {
            self.context.tally.advance(0)?;
            fit = self.improve(&fit).unwrap_or(fit);
        }
        Ok(fit)
    }
}
