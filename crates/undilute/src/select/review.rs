//! The default under measurement error: select on the observed covariates, then correct.
//!
//! The ordinary likelihood finds what matters, but it also finds proxies: columns that help only
//! because they are correlated with a noisy one. The corrected score sees through those, so it has
//! the last word on each column that is related to the response one way or another.

use std::collections::HashSet;

use super::search::{OFF_PATH_MARGIN, POOL, Search};
use crate::context::Context;
use crate::error::Result;
use crate::likelihood::{CorrectedFit, Estimates, with, without};
use crate::path::Trace;
use crate::tune::{largest_judged, position_of_least};

const RUNNERS_UP: usize = 5;
/// A column whose corrected z value is this large is no proxy, however small its effect.
const BEYOND_DOUBT: f64 = 3.0;
/// The least spread that the sizes of real effects are taken to have, relative to their mean.
const LEAST_SPREAD: f64 = 0.15;
/// The log odds of a real effect above which a column belongs. It is below zero because leaving
/// one out also inflates the coefficients of its neighbours.
const LEAST_LOG_ODDS: f64 = -0.8;

/// Chooses a set from the columns that the paths suggest, and reports its corrected fit.
pub(crate) fn select_then_correct(context: &Context, paths: [&Trace; 2]) -> Result<Estimates> {
    let mut inseparable = Vec::new();
    let mut search = Search::new(context, paths)?;
    let start = search.best_on_paths(paths)?;
    let naive = search.polish(start)?;
    let mut fit = CorrectedFit::settle(context, &mut search.refitter, naive, &mut inseparable)?;

    let (mut seen, linked) = (HashSet::new(), search.linked());
    while seen.insert(fit.naive.set.clone()) {
        context.tally.advance(0)?;
        let better = search
            .drop_proxy(&fit)
            .or_else(|| search.add_linked(&fit, &linked))
            .or_else(|| search.add_hidden(&fit));
        fit = better.unwrap_or(fit);
    }

    let pool = search.pool(&fit.naive);
    let mut nearest = Vec::from_iter(
        pool.iter().copied().zip(fit.score_tests(&pool)).filter(|near| near.1 != 0.0),
    );
    nearest.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let needed = search.threshold(1).sqrt();
    let mut estimates = fit.into_estimates(inseparable);
    estimates.correction.get_or_insert_default().runners_up =
        nearest.iter().take(RUNNERS_UP).map(|&(column, z)| (column, z.abs() / needed)).collect();
    Ok(estimates)
}

impl<'a> Search<'a> {
    fn corrected(&mut self, set: &[usize]) -> Option<CorrectedFit<'a>> {
        CorrectedFit::new(self.context, self.refitter.fit(set)?)
    }

    /// The columns that would pass the threshold on their own, strongest first.
    fn linked(&self) -> Vec<usize> {
        let (bound, strength) =
            (self.threshold(1).sqrt(), |column: usize| self.marginal[column].abs());
        let mut linked = Vec::from_iter((0..self.marginal.len()).filter(|&column| {
            strength(column) > bound * self.context.relative_factor(column).sqrt()
        }));
        linked.sort_by(|&a, &b| strength(b).total_cmp(&strength(a)));
        linked
    }

    /// The log Bayes factor for the column at `place` having an effect like the others' and not
    /// none, given its z value in the expected direction. It asks little while the data are too
    /// few to tell the two apart, and more as they grow.
    fn log_evidence(&self, fit: &CorrectedFit, place: usize, z: f64) -> f64 {
        let chosen =
            || (0..fit.naive.set.len()).filter(|&k| self.context.is_penalised(fit.naive.set[k]));
        // Weighing by certainty keeps proxies from passing as typical effects.
        let average = |f: &dyn Fn(f64) -> f64| {
            chosen().map(|k| fit.z(k).powi(2) * f(fit.beta[k].abs())).sum::<f64>()
                / chosen().map(|k| fit.z(k).powi(2)).sum::<f64>()
        };
        let mean = average(&|size| size);
        let variance = average(&|size| (size - mean).powi(2)) + (LEAST_SPREAD * mean).powi(2);
        let error = fit.standard_errors[place];
        let width = 1.0 + variance / (error * error);
        0.5 * (z * z - (z - mean / error).powi(2) / width - width.ln())
    }

    /// The fit without its least certain column, if that is better explained as a proxy.
    fn drop_proxy(&mut self, fit: &CorrectedFit) -> Option<CorrectedFit<'a>> {
        let set = &fit.naive.set;
        let doubtful = Vec::from_iter(
            (0..set.len())
                .filter(|&k| self.context.is_penalised(set[k]) && fit.z(k).abs() < BEYOND_DOUBT),
        );
        let evidence = |search: &Self, k: usize, z: f64| {
            search.log_evidence(fit, k, z * fit.naive.beta[k].signum())
        };
        let weakest =
            doubtful[position_of_least(doubtful.iter().map(|&k| evidence(self, k, fit.z(k))))?];
        let smaller = self.corrected(&without(set, set[weakest]))?;
        let z = smaller.score_tests(&set[weakest..=weakest])[0];
        (evidence(self, weakest, z) < LEAST_LOG_ODDS).then_some(smaller)
    }

    /// The fit with one more of the linked columns. They have already stood out from the many, so
    /// the only question is whether the set accounts for them.
    fn add_linked(&mut self, fit: &CorrectedFit, linked: &[usize]) -> Option<CorrectedFit<'a>> {
        let set = &fit.naive.set;
        let mut outside =
            Vec::from_iter(linked.iter().copied().filter(|column| !set.contains(column)));
        let prior_odds =
            ((linked.len() - outside.len()) as f64 / (outside.len() + 1) as f64).min(1.0);
        outside.truncate(2 * POOL);
        let tests = fit.score_tests(&outside).into_iter().zip(&outside);
        let tests = Vec::from_iter(tests.map(|(z, &column)| z * self.marginal[column].signum()));
        let best = position_of_least(tests.iter().map(|z| -z)).filter(|&k| tests[k] > 0.0)?;
        let larger = self.enlarged(set, outside[best])?;
        let place = set.partition_point(|&column| column < outside[best]);
        (self.log_evidence(&larger, place, tests[best]) + prior_odds.ln() > LEAST_LOG_ODDS)
            .then_some(larger)
    }

    /// The fit with a column whose effect the error had cancelled, as it can a confounder's.
    fn add_hidden(&mut self, fit: &CorrectedFit) -> Option<CorrectedFit<'a>> {
        let pool = self.pool(&fit.naive);
        let tests = fit.score_tests(&pool);
        let best = position_of_least(tests.iter().map(|z| -z.abs()))?;
        (tests[best].powi(2)
            > self.threshold(1) * self.context.relative_factor(pool[best]) + OFF_PATH_MARGIN)
            .then(|| self.enlarged(&fit.naive.set, pool[best]))?
    }

    /// The corrected fit with one more column, unless that could not be told from the others.
    fn enlarged(&mut self, set: &[usize], column: usize) -> Option<CorrectedFit<'a>> {
        let larger = with(set, column);
        let room = self.size(set) < largest_judged(self.context)
            && CorrectedFit::can_separate(self.context, &larger);
        room.then(|| self.corrected(&larger))?
    }
}
