//! The fit of all the columns without a penalty, with standard errors.

use faer::Scale;
use faer::linalg::solvers::DenseSolveCore;
use optim::{Equations, Root};
use statrs::function::gamma::ln_gamma;

use crate::dilution::{Dilution, weakest_contrast};
use crate::error::at_least;
use crate::fit::{Findings, Problem};
use crate::normal::{interval_multiplier, upper_quantile};
use crate::{Error, Family, Inference, Result};

/// The most columns that an unpenalised fit may have.
const MOST_COLUMNS: usize = 5000;

pub(crate) fn unpenalised(problem: &Problem) -> Result<Findings> {
    let (sample, score, mut findings) = (problem.sample, problem.plan.score(), Findings::default());
    let columns = problem.unpenalised_columns()?;
    let equations = Equations::new(sample, &columns);
    let naive = equations.solve(score, None, None).map_err(|why| problem.no_root(why))?;
    let freedom = sample.size() - equations.columns().len();

    let (root, contributions) = match &problem.noise {
        None => {
            let robust = problem.data.weights.is_some() || problem.plan.weighted_score;
            let contributions = robust.then(|| naive.contributions());
            (naive, contributions)
        }
        Some(noise) => {
            let (signal, involved) = weakest_contrast(&equations, &noise.whole);
            let root = (signal > 0.0)
                .then(|| equations.solve(score, Some(&noise.whole), Some(naive.beta())).ok());
            let columns = problem.data.features.named(involved.iter().copied());
            let root = root.flatten().ok_or(Error::TooLittleSignal { columns })?;
            findings.correction.naive = Some(naive.coefficients());
            findings.correction.unseparated =
                if signal < super::corrected::DOUBTFUL { involved } else { Vec::new() };
            let contributions = noise.contributions(&root, equations.columns());
            (root, Some(contributions))
        }
    };
    findings.coefficients = root.coefficients();
    if problem.data.survivors.is_some() || freedom == 0 {
        let why = if freedom == 0 {
            "no row is left to estimate them"
        } else {
            "the columns were chosen on these rows"
        };
        findings.notes.push(format!("there are no standard errors, because {why}"));
        return Ok(findings);
    }

    let has_dispersion = problem.plan.family.likelihood().has_dispersion();
    let covariance = match &contributions {
        Some(contributions) => root.sandwich(contributions),
        None => {
            let squares = problem
                .mean(problem.likelihood_rows(root.eta()).slope.iter().map(|slope| slope * slope));
            let by_row =
                if has_dispersion { squares / freedom as f64 } else { 1.0 / sample.size() as f64 };
            // The Gamma family's expected information, which is the customary one, is free of y.
            let expected = matches!(problem.plan.family, Family::Gamma)
                .then(|| equations.observed_covariance().partial_piv_lu().inverse());
            expected.as_ref().unwrap_or(root.inverse_jacobian()) * Scale(by_row)
        }
    };
    let gaussian_error = problem.noise.as_ref().filter(|_| score.is_linear());
    let mut multiplier = interval_multiplier(has_dispersion.then_some(freedom as f64));
    if let Some(dispersion) =
        overdispersion(problem, &root, freedom).filter(|_| contributions.is_none())
    {
        multiplier = dispersion.sqrt() * interval_multiplier(Some(freedom as f64));
        findings.notes.push(format!(
            "the counts vary {dispersion:.1} times as much as Poisson ones, so the intervals are \
             quasi-Poisson: wider than the standard errors imply"
        ));
    }
    findings.inference = Some(Inference {
        standard_errors: root.standard_errors(&covariance),
        margins: Some(root.standard_errors(&(&covariance * Scale(multiplier * multiplier)))),
        sandwich: contributions.is_some(),
        log_likelihood: log_likelihood(problem, &root).filter(|value| value.is_finite()),
        dilution: gaussian_error.map(|noise| Dilution::new(sample, &equations, &noise.whole)),
    });
    Ok(findings)
}

impl Problem<'_> {
    /// Every column that can be fitted, unless there are too many to fit them all.
    pub(crate) fn unpenalised_columns(&self) -> Result<Vec<usize>> {
        let columns = self.columns(&self.whole());
        let parameters = columns.len() + usize::from(self.sample.has_intercept());
        at_least(
            "a fit of these columns without a penalty",
            parameters,
            "rows",
            self.sample.size(),
        )?;
        let count = columns.len();
        crate::error::require(
            "the number of unpenalised columns",
            "at most 5,000",
            count as f64,
            count <= MOST_COLUMNS,
        )?;
        Ok(columns)
    }
}

/// Pearson's dispersion of a Poisson fit, if Dean and Lawless's score test finds it above 1.
/// Pearson's statistic is itself a poor test where some means are tiny.
fn overdispersion(problem: &Problem, root: &Root, freedom: usize) -> Option<f64> {
    const FALSE_ALARMS: f64 = 0.01;
    matches!(problem.plan.family, Family::Poisson).then_some(())?;
    let rows = problem.sample.size() as f64;
    let sum = |term: fn(f64, f64) -> f64| {
        let pairs = problem.sample.response().iter().zip(root.eta());
        rows * problem.mean(pairs.map(|(&y, eta)| term(y, eta.exp().max(f64::MIN_POSITIVE))))
    };
    let score = sum(|y, mean| (y - mean).powi(2) - y) / sum(|_, mean| 2.0 * mean * mean).sqrt();
    let dispersion = sum(|y, mean| (y - mean).powi(2) / mean) / freedom as f64;
    (score > upper_quantile(FALSE_ALARMS) && dispersion > 1.0).then_some(dispersion)
}

/// As R's `logLik` defines it, with weights of mean one.
fn log_likelihood(problem: &Problem, root: &Root) -> Option<f64> {
    if problem.noise.is_some() || problem.plan.weighted_score {
        return None;
    }
    let (y, rows) = (problem.sample.response(), problem.sample.size() as f64);
    let mean_of = |f: &dyn Fn(f64) -> f64| problem.mean(y.iter().map(|&y| f(y)));
    let loss = problem.mean_loss(root.eta());
    let deviance = 2.0 * (loss - mean_of(&|y| problem.plan.family.likelihood().least(y)));
    let per_row = match problem.plan.family {
        Family::Gaussian => {
            let weights = problem.sample.weights().iter().filter(|weight| **weight > 0.0);
            let log_weights = weights.map(|weight| (weight * rows).ln()).sum::<f64>() / rows;
            0.5 * (log_weights - (std::f64::consts::TAU * deviance).ln() - 1.0)
        }
        Family::Binomial => -loss,
        Family::Poisson => -loss - mean_of(&|y| ln_gamma(y + 1.0)),
        Family::Gamma => {
            let shape = 1.0 / deviance;
            shape * (shape.ln() - loss) - ln_gamma(shape) + (shape - 1.0) * mean_of(&f64::ln)
        }
        Family::Custom(_) => return None,
    };
    Some(rows * per_row)
}
