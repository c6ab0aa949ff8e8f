//! Which terms are worth the sampler's time.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use rayon::prelude::*;

use crate::algebra::{add_scaled, combine, dot, largest};
use crate::expansion::{Expansion, Hessian};
use crate::select::Problem;
use crate::span::{Basis, as_squared_z};
use crate::terms::Group;

/// The candidates' memory is quadratic in their columns, so wide groups leave room for fewer terms.
const COLUMNS_PER_TERM: usize = 4;

/// Ranks the free terms by their score tests.
pub(crate) struct Screen {
    /// The number of free lone columns, and a basis for each free group's readings.
    lone: usize,
    bases: Vec<OnceLock<Basis>>,
}

impl Screen {
    pub fn new(problem: &Problem) -> Self {
        let terms = &problem.terms;
        let lone = terms.free.partition_point(|&term| terms.group(term).is_none());
        Self { lone, bases: terms.free[lone..].iter().map(|_| OnceLock::new()).collect() }
    }

    /// Adds free terms to `kept`, each with its parents, until there are `count`, or no more.
    ///
    /// Half are those that best explain the residual. The others are those that could best stand in
    /// for one of the `effects`, each of which is a part of η, since they say nothing while it is in.
    pub fn choose(
        &self,
        problem: &Problem,
        expansion: &Expansion,
        effects: &[Vec<f64>],
        mut kept: BTreeSet<usize>,
        count: usize,
    ) -> Vec<usize> {
        let (terms, free) = (&problem.terms, &problem.terms.free);
        let room = terms.width(&kept) + COLUMNS_PER_TERM * count;
        if free.len() <= count && terms.width(free) <= room {
            return free.clone();
        }
        let hessian = expansion.hessian(&problem.likelihood, 0.0);
        let mut scores = vec![expansion.slope.clone(); 1 + effects.len()];
        for (scores, effect) in scores[1..].iter_mut().zip(effects) {
            add_scaled(scores, -1.0, &hessian.times(effect));
        }
        let squares = self.squared_statistics(problem, expansion, &hessian, &scores);
        let rate = problem.inclusion.typical_rate();
        let rates = [rate, problem.inclusion.of_interactions(rate)];
        let prior = |&term: &usize| -> f64 {
            let absent = terms.parents(term).iter().filter(|parent| !kept.contains(parent));
            let rate_of = |term| rates[usize::from(!terms.parents(term).is_empty())];
            absent.chain([&term]).map(|&term| rate_of(term).log_odds(terms.factors[term])).sum()
        };
        let priors = Vec::from_iter(free.iter().map(prior));
        let ranking = |k: usize| {
            let log_odds = |at: usize| 0.5 * squares[at * scores.len() + k] + priors[at];
            largest((0..free.len()).map(|at| (free[at], log_odds(at))).collect(), count)
        };
        let rankings = Vec::from_iter((0..scores.len()).map(ranking));
        for turn in 0..count.min(free.len()) {
            let rival = (!effects.is_empty())
                .then(|| rankings[1 + turn % effects.len()][turn / effects.len()]);
            for term in rival.into_iter().chain([rankings[0][turn]]) {
                kept.extend(terms.parents(term).iter().chain([&term]));
            }
            if kept.len() >= count || (!self.bases.is_empty() && terms.width(&kept) >= room) {
                break;
            }
        }
        kept.into_iter().collect()
    }

    /// For each free term in turn, its squared z against each vector of the rows' scores.
    fn squared_statistics(
        &self,
        problem: &Problem,
        expansion: &Expansion,
        hessian: &Hessian,
        scores: &[Vec<f64>],
    ) -> Vec<f64> {
        let (sample, free, count) = (problem.sample, &problem.terms.free, scores.len());
        // With independent rows, all standardised columns hold about the same information. Between
        // a subject's own column and one that changes by visit, it may differ many times over.
        let shared = matches!(hessian, Hessian::Diagonal(_))
            .then(|| expansion.curvature.iter().sum::<f64>() * expansion.noise.dispersion);
        let information = |values: Vec<f64>| dot(&values, &hessian.times(&values));
        let unit =
            |information: f64| if information > 0.0 { information.sqrt().recip() } else { 0.0 };
        let scores = Vec::from_iter(scores.iter().map(Vec::as_slice));
        let mut result = vec![0.0; free.len() * count];
        let (lone, grouped) = result.split_at_mut(self.lone * count);
        sample.correlate(&free[..self.lone], &scores, lone);
        lone.par_chunks_mut(count).zip(free).with_min_len(1024).for_each(|(out, &column)| {
            let unit = unit(shared.unwrap_or_else(|| information(sample.column(column))));
            out.iter_mut().for_each(|score| *score = (*score * unit).powi(2));
        });
        let groups = grouped.par_chunks_mut(count).zip(&free[self.lone..]).zip(&self.bases);
        groups.for_each(|((out, &term), basis)| {
            let Some(Group { columns, brings, .. }) = problem.terms.group(term) else { return };
            let all = [&brings[..], columns].concat();
            let values = || Vec::from_iter(all.iter().map(|&column| sample.column(column)));
            let basis =
                basis.get_or_init(|| Basis::of_columns(&values(), sample.weights(), brings.len()));
            let unit = unit(shared.unwrap_or_else(|| {
                let values = values();
                let each = basis.0.iter().map(|own| combine(&values, own.iter().copied()));
                each.map(information).sum::<f64>() / basis.0.len() as f64
            }));
            let mut products = vec![0.0; all.len() * count];
            sample.correlate(&all, &scores, &mut products);
            for (k, out) in out.iter_mut().enumerate() {
                let own = Vec::from_iter(products[k..].iter().step_by(count).map(|x| x * unit));
                *out = as_squared_z(basis.squared_length(&own), basis.0.len());
            }
        });
        result
    }
}
