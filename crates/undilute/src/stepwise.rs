//! Single steps off the path, for the columns that a mixed model's path brings in out of turn.
//!
//! A covariate that varies only between subjects carries less information than one of the same
//! spread that varies within them, but pays the same penalty. However significant, it may enter
//! behind dozens of noise columns, and then no set on the path is the right one.

use crate::context::{Context, is_optional};
use crate::error::Result;
use crate::likelihood::Likelihood;
use crate::output::PathPoint;
use crate::spec::Tune;
use crate::tune::{largest_judged, penalty_per_term};

/// A round ends once this many steps have failed.
const TRIES: usize = 3;

/// Adds columns to the set of `point`, and drops them, for as long as that lowers the criterion.
/// The set stays as it is if the likelihood has no z statistics to offer.
pub(crate) fn stepwise(
    context: &Context,
    likelihood: &dyn Likelihood,
    point: &PathPoint,
) -> Result<Vec<usize>> {
    let mut set = point.support();
    let Some(mut squares) = likelihood.squared_statistics(&set, point)? else { return Ok(set) };
    let mut deviance_of = likelihood.refitted_deviance();
    let Some(mut deviance) = deviance_of(&set, point)? else { return Ok(set) };
    let factors = context.usable(&context.whole(), &context.factors);
    let is_open = |column: &usize| is_optional(factors[*column]);
    // A step up picks among all columns, so it pays the extended penalty under either criterion.
    let [joining, staying] =
        [Tune::Ebic, context.plan.tune].map(|rule| penalty_per_term(context, rule));
    let (to_join, to_stay) =
        (|j| joining * context.relative_factor(j), |j| staying * context.relative_factor(j));
    let largest = largest_judged(context);
    loop {
        let (mut members, mut outsiders): (Vec<usize>, Vec<usize>) =
            (0..factors.len()).filter(is_open).partition(|j| set.binary_search(j).is_ok());
        // A statistic at fixed variances is only near the change in the deviance.
        outsiders.retain(|&column| squares[column] > 0.3 * to_join(column));
        members.retain(|&column| squares[column] < 3.0 * to_stay(column));
        outsiders.sort_by(|&a, &b| squares[b].total_cmp(&squares[a]));
        members.sort_by(|&a, &b| squares[a].total_cmp(&squares[b]));

        let mut moved = false;
        for (columns, joins) in [(outsiders, true), (members, false)] {
            let mut failures = 0;
            for column in columns {
                context.tally.advance(0)?;
                let trial = toggled(&set, column);
                let size = trial.iter().filter(|column| is_open(column)).count();
                if failures == TRIES || size > largest.max(set.len()) {
                    break;
                }
                let gain_needed = if joins { to_join(column) } else { -to_stay(column) };
                match deviance_of(&trial, point)? {
                    Some(value) if value < deviance - gain_needed => {
                        (set, deviance, moved) = (trial, value, true);
                    }
                    _ => failures += 1,
                }
            }
        }
        if !moved {
            return Ok(set);
        }
        squares = likelihood.squared_statistics(&set, point)?.unwrap_or(squares);
    }
}

/// A sorted set with `column` put in, or taken out if it was there.
fn toggled(set: &[usize], column: usize) -> Vec<usize> {
    match set.binary_search(&column) {
        Ok(at) => [&set[..at], &set[at + 1..]].concat(),
        Err(at) => [&set[..at], &[column], &set[at..]].concat(),
    }
}
