//! BIC and the extended BIC.

use super::position_of_least;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::path::{Grid, Recipe, Trace};
use crate::spec::Tune;

/// The search thins out, or ends, once the criterion has risen by the penalty of this many columns.
const PATIENCE: f64 = 12.0;
/// Most of a long path's time goes on large sets that a criterion gives up before it reaches. So
/// a path is first traced only to this many columns.
const FIRST_REACH: usize = 256;

/// What a criterion charges for a column whose penalty factor is the ordinary one.
fn penalty_per_term(context: &Context, criterion: Tune) -> f64 {
    let (log_rows, log_candidates) =
        (information(context).ln(), (context.candidates() as f64).ln());
    // Chen and Chen's condition for consistency, but never below the customary one half.
    // A mixed model's rows overstate its information, so it takes the strictest value.
    let least = if context.frame.grouping.is_some() { 1.0 } else { 0.5 };
    let gamma = (1.0 - 0.5 * log_rows / log_candidates).max(least);
    // The survivors of a screen are the luckiest of many, which BIC alone would take for effects.
    let pays_for_choice = criterion == Tune::Ebic || context.frame.survivors.is_some();
    log_rows + if pays_for_choice { 2.0 * gamma * log_candidates } else { 0.0 }
}

/// What it charges for a set. A term pays for each of its columns, but only once for being chosen.
pub(crate) fn penalty_of(context: &Context, criterion: Tune, set: &[usize]) -> f64 {
    let (first, further) = (penalty_per_term(context, criterion), information(context).ln());
    let is_in = |column: &&usize| set.binary_search(column).is_ok();
    let groups = context.frame.groups.iter();
    let followers = groups.flat_map(|group| group.columns.iter().filter(is_in).skip(1));
    let factor = |&column: &usize| context.evidence_factor(column);
    first * set.iter().map(factor).sum::<f64>()
        - (first - further) * followers.map(factor).sum::<f64>()
}

/// The n of a criterion. In a survival study only events inform (Volinsky and Raftery).
fn information(context: &Context) -> f64 {
    match (&context.frame.survival, &context.frame.response.classes) {
        (Some(_), Some(classes)) => classes.events.max(2) as f64,
        _ => context.frame.observations(),
    }
}

/// The largest set that an information criterion can judge. With more, and many candidates to
/// take them from, the fit nears saturation and every criterion rewards that.
pub(crate) fn largest_judged(context: &Context) -> usize {
    let rows = information(context) as usize;
    if 2 * context.candidates() <= rows { usize::MAX } else { (rows / 3).max(1) }
}

/// Traces as much of the path as the criterion needs, and returns it with its best point.
pub(super) fn by_criterion(recipe: &Recipe) -> Result<(Trace, usize)> {
    let context = recipe.context;
    let largest = if context.plan.grid.is_empty() { largest_judged(context) } else { usize::MAX };
    let may_end_early = context.plan.refit && matches!(recipe.grid, Grid::Falling { .. });
    let mut reach = if may_end_early { FIRST_REACH } else { usize::MAX };
    loop {
        let mut trace = Recipe { largest: largest.min(reach), ..recipe.clone() }.trace_whole()?;
        let (chosen, still_open) = score_points(recipe, &mut trace)?;
        let last = &trace.points[trace.points.len() - 1];
        if !(still_open && reach < largest && context.size(&last.coefficients) > reach) {
            return Ok((trace, chosen));
        }
        reach *= 4;
    }
}

/// Gives points their criterion, passing over any that cannot be fitted. Returns the best, and
/// whether a point beyond the path's end might do better.
fn score_points(recipe: &Recipe, trace: &mut Trace) -> Result<(usize, bool)> {
    let (context, likelihood) = (recipe.context, recipe.likelihood);
    let (penalty, largest) =
        (penalty_per_term(context, context.plan.tune), largest_judged(context));
    let sizes = Vec::from_iter(trace.points.iter().map(|point| context.size(&point.coefficients)));
    // A corrected loss is no likelihood, so under error a point is always judged by its set.
    let by_set = context.plan.refit || likelihood.is_corrected();
    let (mut refitted_deviance, mut last) = (likelihood.refitted_deviance(), None);
    let mut judge = |index: usize| {
        context.tally.advance(0)?;
        let point = &mut trace.points[index];
        let set = point.support();
        let deviance = match last {
            Some((ref before, deviance)) if by_set && *before == set => deviance,
            _ if by_set => refitted_deviance(&set, point)?,
            _ => likelihood.deviance(point)?,
        };
        let charge = penalty_of(context, context.plan.tune, &set);
        point.criterion = deviance.map(|deviance| deviance + charge);
        last = Some((set, deviance));
        Ok::<_, Error>(point.criterion)
    };

    let (mut best, mut still_open) = (f64::INFINITY, true);
    // The points before `worth_reaching` are judged however high the criterion is.
    let (mut index, mut worth_reaching) = (0, 0);
    while index < sizes.len() && (sizes[index] <= largest || best.is_infinite()) {
        let (value, mut next) = (judge(index)?, index + 1);
        best = best.min(value.unwrap_or(best));
        if let Some(value) = value.filter(|_| by_set && index >= worth_reaching) {
            still_open = value <= best + PATIENCE * penalty || index == worth_reaching;
            // Where a fit can near saturation, a late fall means nothing.
            if !still_open && largest < usize::MAX {
                break;
            }
            // Many true columns of like size can each fail to pay until most are in.
            if !still_open && next < sizes.len() {
                let doubled = (next..sizes.len()).find(|&later| sizes[later] >= 2 * sizes[index]);
                let ahead = doubled.unwrap_or(sizes.len() - 1);
                match judge(ahead)? {
                    Some(later) if later < value => worth_reaching = ahead,
                    _ => next = ahead,
                }
            }
        }
        index = next;
    }
    let values = trace.points.iter().map(|point| point.criterion.unwrap_or(f64::INFINITY));
    let chosen =
        position_of_least(values).filter(|_| best.is_finite()).ok_or(Error::NoConvergence)?;
    Ok((chosen, still_open))
}
