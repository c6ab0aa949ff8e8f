//! Single steps off the path, for the terms that a mixed model's path brings in out of turn.
//!
//! A covariate that varies only between subjects carries less information than one of the same
//! spread that varies within them, but pays the same penalty. However significant, it may enter
//! behind dozens of noise columns, and then no set on the path is the right one.

use optim::ColumnGroup;

use crate::context::{Context, is_optional};
use crate::error::Result;
use crate::likelihood::Likelihood;
use crate::output::PathPoint;
use crate::spec::Tune;
use crate::tune::{largest_judged, penalty_of};

/// A round ends once this many steps have failed.
const TRIES: usize = 3;

/// Adds terms to the set of `point`, and drops them, for as long as that lowers the criterion.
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
    let (terms, largest) = (optional_terms(context), largest_judged(context));
    let size = |set: &[usize]| set.iter().filter(|&&column| context.is_penalised(column)).count();
    loop {
        let square = |term: &ColumnGroup| term.columns.iter().map(|&j| squares[j]).sum::<f64>();
        let (mut members, mut outsiders): (Vec<_>, Vec<_>) = terms
            .iter()
            .partition(|term| term.columns.iter().any(|j| set.binary_search(j).is_ok()));
        // A step up picks among all terms, so it pays the extended penalty under either criterion.
        let (joining, staying) = (Tune::Ebic, context.plan.tune);
        // A statistic at fixed variances is only near the change in the deviance.
        let charge = |rule, term: &ColumnGroup| penalty_of(context, rule, &term.columns);
        outsiders.retain(|term| square(term) > 0.3 * charge(joining, term));
        members.retain(|term| square(term) < 3.0 * charge(staying, term));
        outsiders.sort_by(|a, b| square(b).total_cmp(&square(a)));
        members.sort_by(|a, b| square(a).total_cmp(&square(b)));

        let mut moved = false;
        for (terms, joins) in [(outsiders, true), (members, false)] {
            let mut failures = 0;
            for term in terms {
                context.tally.advance(0)?;
                let (trial, rule) = match joins {
                    true => (with_term(&set, term), joining),
                    false => (context.without_term(&set, term.columns[0]), staying),
                };
                if failures == TRIES || size(&trial) > largest.max(set.len()) {
                    break;
                }
                let gain_needed =
                    penalty_of(context, rule, &trial) - penalty_of(context, rule, &set);
                match deviance_of(&trial, point)? {
                    Some(value) if trial != set && value < deviance - gain_needed => {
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

/// The terms that may be in the model or out of it, with only the columns that can be fitted.
fn optional_terms(context: &Context) -> Vec<ColumnGroup> {
    let (usable, groups) = (context.columns(&context.whole()), &context.frame.groups);
    let mut is_alone = vec![true; context.factors.len()];
    groups.iter().flat_map(|group| &group.columns).for_each(|&column| is_alone[column] = false);
    let fitted = |columns: &[usize]| {
        Vec::from_iter(columns.iter().copied().filter(|j| usable.binary_search(j).is_ok()))
    };
    let alone = usable.iter().filter(|&&j| is_alone[j]).map(|&j| (vec![j], Vec::new()));
    (groups.iter().map(|group| (fitted(&group.columns), fitted(&group.brings))).chain(alone))
        .filter(|(columns, _)| columns.first().is_some_and(|&j| is_optional(context.factors[j])))
        .map(|(columns, brings)| ColumnGroup { columns, brings })
        .collect()
}

fn with_term(set: &[usize], term: &ColumnGroup) -> Vec<usize> {
    let mut set = [set, &term.columns, &term.brings].concat();
    set.sort_unstable();
    set.dedup();
    set
}
