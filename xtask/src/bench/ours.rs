//! Times Undilute through its public calls, from borrowed arrays to the finished result.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use undilute::{Fit, MeasurementError, Options, Penalty, ScreenOptions, Solver, Tune};

use super::data::{Dataset, mean_and_sd};
use super::groups::ERROR_VARIANCE;
use super::problem::{GAMMAS, Problem, Task, falling_grid};
use super::timing::{Outcome, fastest};

const RADII: usize = 39;

/// `adjust` changes the options that the task calls for.
pub fn time(problem: &Problem, adjust: fn(&mut Options)) -> Result<Outcome> {
    if problem.case.task == Task::Screening {
        let options = ScreenOptions::default();
        let (seconds, screened) =
            clock(|| undilute::screen(&problem.data.table()?, Dataset::RESPONSE, &options))?;
        let mean_score = mean_and_sd(screened.screening.ranking.scores()).0;
        return Ok(Outcome::Timed { seconds, quality: problem.describe(mean_score) });
    }
    let mut options = options(problem)?;
    let mixed_path =
        (problem.case.task == Task::MixedPath).then(|| fit(problem, &options)).transpose()?;
    adjust(&mut options);
    // Where the mixed path ends early, both entrants fit 100 points to the share of their own λmax
    // that it reached.
    if let Some(Fit { path, stopped: Some(_), .. }) = mixed_path {
        let depth = path[path.len() - 1].level.lambda / path[0].level.lambda;
        options.lambda = falling_grid(fit(problem, &options)?.path[0].level.lambda, depth);
    }
    let (seconds, fit) = clock(|| fit(problem, &options))?;
    Ok(Outcome::Timed { seconds, quality: quality(problem, fit)? })
}

fn clock<T>(call: impl Fn() -> undilute::Result<T>) -> Result<(f64, T)> {
    let mut last = None;
    let seconds = fastest(|| {
        let start = Instant::now();
        last = Some(call()?);
        Ok(start.elapsed().as_secs_f64())
    })?;
    Ok((seconds, last.context("nothing was run")?))
}

fn fit(problem: &Problem, options: &Options) -> undilute::Result<Fit> {
    let mut table = problem.data.table()?;
    if let Some(name) = &options.fold_column {
        table = table.with(name, &problem.folds[..])?;
    }
    if let Some(name) = &options.group {
        table = table.with(name, &problem.data.subjects[..])?;
    }
    if let Some(name) = &options.time {
        table = table.with(name, &problem.data.times[..])?;
    }
    undilute::fit(&table, Dataset::RESPONSE, options)
}

fn options(problem: &Problem) -> Result<Options> {
    let (case, penalty) = (problem.case, problem.case.penalty);
    let names = Vec::from_iter((0..problem.data.x.cols()).map(|column| column.to_string()));
    let groups = names.chunks(case.group_size).filter(|_| case.group_size > 1);
    let path = Options {
        family: Some(case.family.clone()),
        time: case.family.is_cox().then(|| "time".into()),
        ties: case.family.is_cox().then_some(case.ties),
        column_groups: groups.map(|group| (format!("from {}", group[0]), group.to_vec())).collect(),
        penalty,
        alpha: (penalty == Penalty::ElasticNet).then(|| problem.l1_share()),
        concavity: matches!(penalty, Penalty::Scad | Penalty::Mcp).then(|| problem.concavity()),
        lambda: problem.lambdas.clone(),
        tune: Some(Tune::None),
        ..Options::default()
    };
    let validated =
        Options { tune: Some(Tune::CvMin), fold_column: Some("fold".into()), ..path.clone() };
    let (error, group) = (MeasurementError::variance(ERROR_VARIANCE), Some("subject".into()));
    Ok(match case.task {
        Task::Path | Task::Screening => path,
        Task::CrossValidation => validated,
        Task::CorrectedPath => {
            // The default radii take a cross-validation to find, which is no part of the path.
            let finding = Options { error, lambda: Vec::new(), ..path };
            let points = fit(problem, &finding)?.path;
            Options { radius: points.iter().map(|point| point.level.radius).collect(), ..finding }
        }
        Task::DefaultFit => Options { error, ..Options::default() },
        Task::DefaultLasso => Options::default(),
        Task::IncompleteFit => Options { penalty: Penalty::None, ..Options::default() },
        Task::Knots => Options { solver: Solver::Lars, ..path },
        Task::AdaptiveSearch => {
            Options { penalty: Penalty::Adaptive, gamma: GAMMAS.to_vec(), ..validated }
        }
        Task::MixedPath => Options { group, ..path },
        Task::MixedFit | Task::Unpenalised => {
            let group = group.filter(|_| !problem.data.subjects.is_empty());
            Options { group, penalty: Penalty::None, ..path }
        }
    })
}

fn quality(problem: &Problem, fit: Fit) -> Result<String> {
    ensure!(fit.rows_used == problem.data.y.len(), "only {} rows were fitted", fit.rows_used);
    let figure = match problem.case.task {
        Task::Path | Task::CrossValidation => {
            let path = Vec::from_iter(fit.path.into_iter().map(|point| point.coefficients));
            return problem.judge(&path);
        }
        Task::CorrectedPath => {
            let reached = fit.path.len();
            ensure!(reached == RADII, "the path has {reached} of its {RADII} points");
            let certificate = fit.path.iter().map(|point| point.kkt).fold(0.0, f64::max);
            return Ok(format!("{certificate:.0e}"));
        }
        Task::DefaultFit | Task::Screening => None,
        Task::DefaultLasso => Some(fit.coefficients.terms.len() as f64),
        Task::IncompleteFit => Some(fit.coefficients.get(1)),
        Task::Unpenalised => Some(fit.coefficients.get(0)),
        Task::Knots => Some(fit.path.len() as f64),
        Task::MixedPath => {
            ensure!(fit.stopped.is_none(), "the path ends after {} points", fit.path.len());
            Some(fit.coefficients.terms.len() as f64)
        }
        Task::AdaptiveSearch => {
            fit.chosen.and_then(|chosen| fit.path[chosen].cv).map(|error| error.value)
        }
        Task::MixedFit => fit.inference.and_then(|inference| inference.log_likelihood),
    };
    Ok(figure.map(|figure| problem.describe(figure)).unwrap_or_default())
}
