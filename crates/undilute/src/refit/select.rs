//! The default under measurement error: select on the observed covariates, then correct.
//!
//! The ordinary likelihood has the most power to find what matters, but it also finds proxies:
//! columns that help only because they are correlated with a noisy one. So the set is searched for
//! with the likelihood, and then reviewed with the corrected score, which sees through proxies.

use std::collections::HashSet;

use glm_loss::LossGradient;
use optim::Equations;

use super::corrected::{Corrected, tunable};
use super::{NaiveFit, Refitter};
use crate::fit::{Findings, Problem, Trace};
use crate::normal::upper_quantile;
use crate::tune::{Judge, position_of_least, support};
use crate::{Error, Result, Tune};

/// Columns that are tried beside a set, from each source of candidates.
const POOL: usize = 15;
const RUNNERS_UP: usize = 5;

/// Chooses a set from the columns that the paths suggest, and reports its corrected fit.
pub(crate) fn select_then_correct(
    problem: &Problem,
    paths: [&Trace; 2],
    findings: &mut Findings,
) -> Result<()> {
    let mut search = Search::new(problem, paths);
    let start = search.best_on_paths(paths)?;
    let naive = search.polish(start)?;
    let fit = Corrected::settle(problem, &mut search.refitter, naive, &mut findings.correction)?;
    let fit = search.review(fit)?;

    let needed = search.price(search.size(&fit.naive.set) + 1).sqrt();
    let pool = search.pool(&fit.naive);
    let mut nearest = Vec::from_iter(
        pool.iter().zip(fit.score_tests(&pool)).map(|(&j, z)| (j, z.abs() / needed)),
    );
    nearest.sort_by(|a, b| b.1.total_cmp(&a.1));
    findings.correction.runners_up =
        nearest.into_iter().filter(|near| near.1 > 0.0).take(RUNNERS_UP).collect();
    fit.report(findings);
    Ok(())
}

/// Fits with a trace of ridge, so that a set that separates the classes can still be compared.
pub(super) fn searching_refitter<'a>(problem: &'a Problem) -> Refitter<'a> {
    let summed = if problem.plan.loss.is_least_squares() { 1e-6 } else { tunable("SRIDGE", 0.1) };
    Refitter::new(problem, summed / problem.sample.size() as f64)
}

struct Search<'a> {
    problem: &'a Problem<'a>,
    refitter: Refitter<'a>,
    /// The columns of each path, in the order in which they enter it.
    entrants: [Vec<usize>; 2],
    /// The penalised columns that can be fitted.
    candidates: Vec<usize>,
}

impl<'a> Search<'a> {
    fn new(problem: &'a Problem, paths: [&Trace; 2]) -> Self {
        let entrants = paths.map(|trace| {
            let mut seen = HashSet::new();
            let columns =
                trace.points.iter().flat_map(|point| &point.coefficients.terms).map(|term| term.0);
            columns.filter(|&column| problem.is_penalised(column) && seen.insert(column)).collect()
        });
        let mut candidates = problem.columns(&problem.whole());
        candidates.retain(|&column| problem.is_penalised(column));
        Self { problem, refitter: searching_refitter(problem), entrants, candidates }
    }

    fn size(&self, set: &[usize]) -> usize {
        set.iter().filter(|&&column| self.problem.is_penalised(column)).count()
    }

    /// The fall in deviance that the `rank`-th column must bring.
    ///
    /// As in Benjamini and Hochberg's test, it is highest for the first column, which keeps pure
    /// noise out, and eases as columns are found. As in BIC, the error rate shrinks with √n.
    fn price(&self, rank: usize) -> f64 {
        let rows = self.problem.sample.size() as f64;
        if self.problem.plan.tune == Tune::Bic {
            return rows.ln();
        }
        let rate = (tunable("RATE", 1.7) / rows.sqrt()).min(0.12);
        let share =
            ((rank as f64).powf(tunable("POW", 1.0)) / self.problem.candidates() as f64).min(1.0);
        upper_quantile(0.5 * rate * share).powi(2)
    }

    /// The set of least penalised deviance along the paths.
    fn best_on_paths(&mut self, paths: [&Trace; 2]) -> Result<NaiveFit> {
        let problem = self.problem;
        // Error in a covariate overdisperses counts, so only a binary response has a known scale.
        let judge = Judge::new(problem, !problem.plan.family.is_binomial());
        let mut free = problem.columns(&problem.whole());
        free.retain(|&column| !problem.is_penalised(column));
        let mut best = self.refitter.fit(&free).ok_or(Error::Separation)?;
        let (mut least, mut seen) = (judge.misfit(best.loss), HashSet::from([free]));
        for trace in paths {
            for set in trace.points.iter().map(|point| support(&point.coefficients)) {
                let size = self.size(&set);
                if size > problem.largest_judged() {
                    break;
                }
                problem.tally.advance(0)?;
                let Some(fit) = seen.insert(set.clone()).then(|| self.refitter.fit(&set)).flatten()
                else {
                    continue;
                };
                let value =
                    judge.misfit(fit.loss) + (1..=size).map(|rank| self.price(rank)).sum::<f64>();
                if value < least {
                    (least, best) = (value, fit);
                } else if size > self.size(&best.set) && value > least + 5.0 * self.price(1) {
                    break;
                }
            }
        }
        Ok(best)
    }

    /// The columns worth trying beside a set: the next on each path, and those that its residual
    /// points to.
    fn pool(&self, fit: &NaiveFit) -> Vec<usize> {
        let (problem, sample) = (self.problem, self.problem.sample);
        let columns = Equations::new(sample, &fit.set).columns().to_vec();
        let mut eta = vec![0.0; sample.weights().len()];
        sample.predict(&columns, &fit.beta, &mut eta);
        let slopes = problem.likelihood_rows(&eta).slope.into_iter().zip(sample.weights());
        let residual = Vec::from_iter(
            slopes.map(|(slope, &weight)| if weight > 0.0 { slope * weight } else { 0.0 }),
        );
        let mut gradient = vec![0.0; self.candidates.len()];
        sample.correlate(&self.candidates, &[&residual], &mut gradient);
        let mut steepest = Vec::from_iter(self.candidates.iter().zip(gradient));
        if steepest.len() > POOL {
            steepest.select_nth_unstable_by(POOL, |a, b| b.1.abs().total_cmp(&a.1.abs()));
            steepest.truncate(POOL);
        }
        let outside = |column: &&usize| !fit.set.contains(column);
        let next = self.entrants.iter().flat_map(|order| order.iter().filter(outside).take(POOL));
        let mut pool = Vec::from_iter(
            steepest.into_iter().map(|steep| steep.0).filter(outside).chain(next).copied(),
        );
        pool.sort_unstable();
        pool.dedup();
        pool
    }

    /// By how much the larger of two nested fits is better than the price of its extra column.
    fn profit(&self, smaller: &NaiveFit, larger: &NaiveFit) -> f64 {
        let fall = 2.0 * self.problem.sample.size() as f64 * (smaller.loss - larger.loss);
        let unit = if self.problem.plan.loss.is_least_squares() {
            self.problem.sample.response_scale()
        } else {
            1.0
        };
        fall / larger.dispersion.max(1e-12 * unit * unit) - self.price(self.size(&larger.set))
    }

    /// The best fit with one more column.
    fn grow(&mut self, fit: &NaiveFit) -> Option<NaiveFit> {
        let pool = self.pool(fit);
        let equations = Equations::new(self.problem.sample, &[&pool[..], &fit.set].concat());
        let score = LossGradient(self.problem.plan.family.likelihood());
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
            .filter(|fit| self.size(&fit.set) <= self.problem.largest_judged())
    }

    /// The best fit with one column fewer.
    fn shrink(&mut self, fit: &NaiveFit) -> Option<NaiveFit> {
        let places = (0..fit.set.len()).filter(|&k| self.problem.is_penalised(fit.set[k]));
        let mut ranked = Vec::from_iter(places);
        ranked.sort_by(|&a, &b| fit.wald[a].total_cmp(&fit.wald[b]));
        let smaller = ranked
            .iter()
            .take(2)
            .filter_map(|&k| self.refitter.fit(&without(&fit.set, fit.set[k])));
        smaller.min_by(|a, b| a.loss.total_cmp(&b.loss))
    }

    /// Drops, adds and swaps columns for as long as that pays. The lasso's order is a poor guide
    /// where columns are correlated, or where a strong effect hides a weak one.
    fn polish(&mut self, mut fit: NaiveFit) -> Result<NaiveFit> {
        let mut seen = HashSet::new();
        while seen.insert(fit.set.clone()) {
            self.problem.tally.advance(0)?;
            if let Some(smaller) =
                self.shrink(&fit).filter(|smaller| self.profit(smaller, &fit) < 0.0)
            {
                fit = smaller;
                continue;
            }
            let Some(larger) = self.grow(&fit) else { break };
            let profit = self.profit(&fit, &larger);
            if profit > 0.0 {
                fit = larger;
            } else if let Some(swapped) =
                self.shrink(&larger).filter(|other| other.loss < fit.loss && other.set != fit.set)
            {
                fit = swapped;
            } else if let Some(two_more) =
                self.grow(&larger).filter(|next| profit + self.profit(&larger, next) > 0.0)
            {
                fit = two_more;
            }
        }
        Ok(fit)
    }

    fn corrected(&mut self, set: &[usize]) -> Option<Corrected<'a>> {
        Corrected::new(self.problem, self.refitter.fit(set)?)
    }

    /// Drops the proxies, and adds any column whose effect the error had hidden.
    fn review(&mut self, mut fit: Corrected<'a>) -> Result<Corrected<'a>> {
        let mut seen = HashSet::new();
        while seen.insert(fit.naive.set.clone()) {
            self.problem.tally.advance(0)?;
            if let Some(better) = self.drop_proxy(&fit).or_else(|| self.add_hidden(&fit)) {
                fit = better;
            }
        }
        Ok(fit)
    }

    /// The fit without its least certain column, if a proxy explains that column better than an
    /// effect does. The test is a Bayes factor, so it is lenient while the data are too few to tell.
    fn drop_proxy(&mut self, fit: &Corrected) -> Option<Corrected<'a>> {
        let set = &fit.naive.set;
        let log_odds = |k: usize, z: f64| {
            let information = (fit.scale / fit.standard_errors[k]).powi(2);
            0.5 * (z * z * information / (1.0 + information) - information.ln_1p())
        };
        let wald = |k: usize| match self.problem.is_penalised(set[k]) {
            true => log_odds(k, fit.beta[k] / fit.standard_errors[k]),
            false => f64::INFINITY,
        };
        let weakest =
            position_of_least((0..set.len()).map(wald)).filter(|&k| wald(k).is_finite())?;
        let smaller = self.corrected(&without(set, set[weakest]))?;
        let z = smaller.score_tests(&set[weakest..=weakest])[0];
        (log_odds(weakest, z) < tunable("ODDS", 0.5)).then_some(smaller)
    }

    fn add_hidden(&mut self, fit: &Corrected) -> Option<Corrected<'a>> {
        let (pool, set) = (self.pool(&fit.naive), &fit.naive.set);
        let tests = fit.score_tests(&pool);
        let best = position_of_least(tests.iter().map(|z| -z.abs()))?;
        let pays = tests[best].powi(2) > self.price(self.size(set) + 1)
            && self.size(set) < self.problem.largest_judged();
        pays.then(|| self.corrected(&with(set, pool[best])))?
    }
}

fn with(set: &[usize], column: usize) -> Vec<usize> {
    let mut larger = set.to_vec();
    larger.insert(set.partition_point(|&other| other < column), column);
    larger
}

pub(super) fn without(set: &[usize], column: usize) -> Vec<usize> {
    set.iter().copied().filter(|&other| other != column).collect()
}
