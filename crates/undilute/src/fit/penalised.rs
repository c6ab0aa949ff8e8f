//! A penalised fit: its grid, its path, the choice of a point, and the refit.

use optim::{Coefficients, Level};

use super::mixed::Grouped;
use super::{Findings, Grid, Problem, Recipe, Trace, adaptive};
use crate::refit::{self, Refitter};
use crate::tune::{self, Choice, Judge, by_criterion, by_cv, cross_validate_one, support};
use crate::{Penalty, Result, Start, Tune};

pub(super) fn fit(problem: &Problem) -> Result<Findings> {
    // Most of a long path's time goes on large sets that a criterion gives up before it reaches.
    let mut reach = 256;
    loop {
        match fit_within(problem, reach)? {
            Some(findings) => return Ok(findings),
            None => reach *= 4,
        }
    }
}

/// `None` if a criterion that refits each set would go on to some with more than `reach` columns.
fn fit_within(problem: &Problem, reach: usize) -> Result<Option<Findings>> {
    let (plan, mut findings) = (problem.plan, Findings::default());
    let corrected = problem.noise.is_some();
    let lasso = (corrected && plan.options.may_cross_validate())
        .then(|| NaiveLasso::new(problem))
        .transpose()?;
    let selects = corrected && plan.refit && matches!(plan.tune, Tune::Bic | Tune::Ebic);
    let by_size = plan.grid.is_empty() && matches!(plan.tune, Tune::Bic | Tune::Ebic);
    let largest = if by_size { problem.largest_judged() } else { usize::MAX };
    let may_fall_short = by_size && plan.refit && !corrected && reach < largest;
    let recipe = Recipe {
        loss: plan.loss,
        penalty: plan.options.penalty,
        solver: plan.options.solver,
        corrected,
        grid: grid(problem, lasso.as_ref().map(|lasso| lasso.norm)),
        start: lasso.as_ref().filter(|_| plan.options.start == Start::Lasso).map(NaiveLasso::best),
        largest: if may_fall_short { reach } else { largest },
        ..problem.plain_lasso()
    };

    let mut trace = if recipe.penalty == Penalty::Adaptive {
        adaptive::trace(problem, &recipe, &mut findings)?
    } else if plan.tune.cross_validates() {
        cross_validate_one(problem, &problem.whole(), &recipe)?
    } else if plan.tune == Tune::Pivot {
        tune::trace_at_pivot(problem, &recipe, recipe.grid.widest())?
    } else {
        problem.trace_whole(&recipe)?
    };
    note_early_ends(&trace, plan.tune, &mut findings.notes);

    if let Some(lasso) = lasso.as_ref().filter(|_| selects) {
        refit::select_then_correct(problem, [&lasso.trace, &trace], &mut findings)?;
    } else {
        let grouped = Grouped::new(problem);
        let Choice { chosen, still_open } = choose(problem, grouped.as_ref(), &mut trace)?;
        let last = &trace.points[trace.points.len() - 1];
        if may_fall_short && still_open && problem.size(&last.coefficients) > reach {
            return Ok(None);
        }
        let point = &trace.points[chosen];
        (findings.chosen, findings.coefficients) = (Some(chosen), point.coefficients.clone());
        if let Some(grouped) = grouped {
            let solved = trace.solved.iter().find(|solved| solved.level == point.level);
            grouped.report(
                solved.expect("each point was solved"),
                support(&point.coefficients),
                &mut findings,
            )?;
        } else if plan.refit {
            refit::chosen_set(problem, &support(&point.coefficients), &mut findings)?;
        } else if corrected {
            findings.correction.naive =
                uncorrected_twin(problem, &recipe, point.level, &point.coefficients);
        }
    }
    findings.noisy_predictor = lasso.as_ref().map(|lasso| lasso.best().clone());
    Ok(Some(Findings { path: trace.points, stopped: trace.stopped, ..findings }))
}

/// The cross-validated lasso that ignores the error. It sets the scale of the ball, offers
/// candidates, and is the calibrated predictor for rows as noisy as these.
struct NaiveLasso {
    trace: Trace,
    best: usize,
    norm: f64,
}

impl NaiveLasso {
    fn new(problem: &Problem) -> Result<Self> {
        let (whole, sample) = (problem.whole(), problem.sample);
        let trace = cross_validate_one(problem, &whole, &problem.plain_lasso())?;
        let best = by_cv(&trace.points, false, Tune::CvMin)?;
        let weights = problem.penalty_weights(&whole, &problem.factors)?;
        let (columns, beta) = sample.rescale(&trace.points[best].coefficients);
        // On noise that lasso is empty, so the scale has a floor of a few standard errors.
        let unit = problem.unit();
        let held = (0..problem.factors.len())
            .map(|j| weights.l1_weight(j))
            .filter(|w| w.is_finite() && *w > 0.0);
        let floor =
            5.0 * unit * held.reduce(f64::min).unwrap_or(1.0) / (sample.size() as f64).sqrt();
        Ok(Self { norm: weights.norm(&columns, &beta).max(floor), trace, best })
    }

    fn best(&self) -> &Coefficients {
        &self.trace.points[self.best].coefficients
    }
}

/// The levels to solve at. `norm` is that of the naive lasso, under measurement error.
fn grid(problem: &Problem, norm: Option<f64>) -> Grid {
    let (plan, radius) = (problem.plan, norm.map_or(f64::INFINITY, |norm| 2.0 * norm));
    if !plan.grid.is_empty() {
        let bounded = |level: &Level| {
            if level.radius.is_finite() { *level } else { Level { radius, ..*level } }
        };
        let mut levels = Vec::from_iter(plan.grid.iter().map(bounded));
        levels.sort_by(|a, b| b.lambda.total_cmp(&a.lambda).then(a.radius.total_cmp(&b.radius)));
        return Grid::Given(levels);
    }
    match norm {
        Some(norm) if plan.options.penalty == Penalty::Lasso => {
            Grid::Given((2..=40).map(|step| Level::radius(norm * f64::from(step) / 20.0)).collect())
        }
        _ => Grid::Falling { ratio: problem.default_ratio(), radius },
    }
}

fn choose(problem: &Problem, grouped: Option<&Grouped>, trace: &mut Trace) -> Result<Choice> {
    let (plan, corrected) = (problem.plan, problem.noise.is_some());
    let likelihood = plan.family.likelihood();
    let settled = |chosen| Choice { chosen, still_open: false };
    match plan.tune {
        Tune::CvMin | Tune::Cv1se => by_cv(&trace.points, corrected, plan.tune).map(settled),
        Tune::Elbow => Ok(settled(tune::elbow(&trace.points))),
        Tune::Pivot => Ok(settled(0)),
        Tune::None => Ok(settled(restore_order(&plan.grid, trace))),
        Tune::Bic | Tune::Ebic if grouped.is_some() => {
            by_criterion(problem, trace, plan.refit, |trace, index| {
                let set = support(&trace.points[index].coefficients);
                grouped.map_or(Ok(None), |grouped| grouped.misfit(&trace.solved[index], &set))
            })
        }
        // A corrected loss is no likelihood, so under error a point is judged by its set.
        Tune::Bic | Tune::Ebic if plan.refit || corrected => {
            let (judge, mut refitter) =
                (Judge::new(problem, likelihood.has_dispersion()), Refitter::new(problem, 0.0));
            let whole = problem.whole();
            by_criterion(problem, trace, true, |trace, index| {
                problem.tally.advance(0)?;
                let set = support(&trace.points[index].coefficients);
                let from_products = problem.gram(&whole).and_then(|gram| gram.least_value(&set));
                let loss = from_products.or_else(|| Some(refitter.fit(&set)?.loss));
                Ok(loss.map(|loss| judge.misfit(loss)))
            })
        }
        Tune::Bic | Tune::Ebic => {
            let judge = Judge::new(problem, likelihood.has_dispersion());
            by_criterion(problem, trace, false, |trace, index| {
                let eta = problem.linear_predictor(&trace.points[index].coefficients);
                Ok(Some(judge.misfit(problem.mean_loss(&eta))))
            })
        }
    }
}

/// Puts a finished path back in the order in which its grid was given, and returns its last point.
fn restore_order(grid: &[Level], trace: &mut Trace) -> usize {
    if trace.points.len() == grid.len() {
        let matches = |given: &Level, point: &Level| {
            given.lambda == point.lambda
                && (given.radius == point.radius || given.radius.is_infinite())
        };
        trace.points.sort_by_cached_key(|point| {
            grid.iter().rposition(|given| matches(given, &point.level))
        });
    }
    trace.points.len() - 1
}

/// The same penalty on the same columns at the same level, with the error ignored.
fn uncorrected_twin(
    problem: &Problem,
    recipe: &Recipe,
    level: Level,
    corrected: &Coefficients,
) -> Option<Coefficients> {
    let mut factors = vec![f64::INFINITY; problem.factors.len()];
    corrected.terms.iter().for_each(|&(column, _)| factors[column] = problem.factors[column]);
    let grid = Grid::Given(vec![level]);
    let twin =
        Recipe { corrected: false, factors: factors.into(), grid, start: None, ..recipe.clone() };
    Some(problem.trace_whole(&twin).ok()?.points.pop()?.coefficients)
}

fn note_early_ends(trace: &Trace, tune: Tune, notes: &mut Vec<String>) {
    let (points, validated) =
        (trace.points.len(), trace.points.iter().filter(|point| point.cv.is_some()).count());
    if let Some(stop) = trace.stopped {
        notes.push(format!("the path ends after {points} of its points: {stop}"));
    }
    if tune.cross_validates() && validated < points {
        notes.push(format!("cross-validation covers the first {validated} of {points} points, which every fold reached"));
    }
}
