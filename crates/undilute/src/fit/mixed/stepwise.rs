//! Single steps off the path, for the columns that a mixed model's path brings in out of turn.
//!
//! A covariate that varies only between subjects carries less information than one of the same
//! spread that varies within them, but pays the same penalty. However significant, it may enter
//! behind dozens of noise columns, and then no set on the path is the right one.

use super::Grouped;
use crate::Result;
use crate::tune::price;

/// A round ends once this many steps have failed.
const TRIES: usize = 3;

impl Grouped<'_> {
    /// Adds and drops columns for as long as that lowers the criterion. `start` is the variances
    /// of the path's point.
    pub(super) fn improve(&self, mut set: Vec<usize>, start: &[f64]) -> Result<Vec<usize>> {
        let problem = self.problem;
        let mut factors = problem.usable(&problem.whole(), &problem.factors).into_owned();
        // Only the path can honour a column's own penalty factor.
        for (name, _) in &problem.plan.options.penalty_factors {
            factors[problem.data.features_of(name)?].fill(0.0);
        }
        let is_open = |column: &usize| factors[*column] > 0.0 && factors[*column].is_finite();
        // A step up picks among all columns, so it pays the extended price under either criterion.
        let (to_join, to_stay) = (price(problem, true), price(problem, problem.plan.is_extended()));
        let Some(mut misfit) = self.refitted_misfit(&set, start)? else { return Ok(set) };
        loop {
            let squares = self.checked(self.model.squared_statistics(&set, Some(start)))?;
            let (mut members, mut outsiders): (Vec<usize>, Vec<usize>) =
                (0..factors.len()).filter(is_open).partition(|j| set.binary_search(j).is_ok());
            // A statistic at fixed variances is only near the change in the deviance.
            outsiders.retain(|&column| squares[column] > 0.3 * to_join);
            members.retain(|&column| squares[column] < 3.0 * to_stay);
            outsiders.sort_by(|&a, &b| squares[b].total_cmp(&squares[a]));
            members.sort_by(|&a, &b| squares[a].total_cmp(&squares[b]));

            let mut moved = false;
            for (columns, gain_needed) in [(outsiders, to_join), (members, -to_stay)] {
                let mut failures = 0;
                for column in columns {
                    problem.tally.advance(0)?;
                    let trial = toggled(&set, column);
                    let size = trial.iter().filter(|column| is_open(column)).count();
                    if failures == TRIES || size > problem.largest_judged().max(set.len()) {
                        break;
                    }
                    match self.refitted_misfit(&trial, start)? {
                        Some(value) if value < misfit - gain_needed => {
                            (set, misfit, moved) = (trial, value, true);
                        }
                        _ => failures += 1,
                    }
                }
            }
            if !moved {
                return Ok(set);
            }
        }
    }
}

/// A sorted set with `column` put in, or taken out if it was there.
fn toggled(set: &[usize], column: usize) -> Vec<usize> {
    match set.binary_search(&column) {
        Ok(at) => [&set[..at], &set[at + 1..]].concat(),
        Err(at) => [&set[..at], &[column], &set[at..]].concat(),
    }
}
