//! Noise in η that differs by row, as it does where some rows have blanks.
//!
//! One shared attenuation would then be biased. Instead each row's likelihood is integrated over
//! its own noise, whose variance `qᵢ = βᵀVᵢβ` is held at a fit of the plausible effects.

use faer::linalg::solvers::Solve;
use faer::{Col, Side};
use glm_loss::Evaluation;
use optim::InputError;

use crate::Error;
use crate::algebra::{add_scaled, dot, gram};
use crate::candidates::{Candidates, Sparse};
use crate::expansion::Expansion;
use crate::likelihood::{Noise, Workspace};
use crate::prior::{Normal, Slab};
use crate::select::Problem;

const MOST_STEPS: usize = 40;
/// The fit stops when it is this near its end, in squared standard errors.
const TOLERANCE: f64 = 0.02;
/// No coefficient moves by more than this many units of η in a step.
const LONGEST_STEP: f64 = 0.5;
/// The noise may be estimated to exceed all that is unexplained. The dispersion is then this share
/// of it.
const LEAST_DISPERSION: f64 = 0.01;
/// A column that is known in fewer rows than this was not calibrated from them.
const FEWEST_KNOWN: usize = 5;

/// The noise at one fit.
pub(crate) struct RowNoise {
    /// Its coefficients, in the design's units.
    terms: Sparse,
    pub variances: Vec<f64>,
    pub dispersion: f64,
    /// The derivative of each row's log-likelihood in its variance, doubled and weighted.
    pub scores: Vec<f64>,
    /// Each row's information on its variance, in the same terms.
    information: Vec<f64>,
    /// The variance as the fit feels it. Noisy rows tell little, so it is less than the mean.
    pub felt: f64,
    /// That, as a share of the mean variance.
    pub felt_share: f64,
}

impl RowNoise {
    fn new(terms: Sparse, variances: Vec<f64>, dispersion: f64) -> Self {
        let (scores, information) = (Vec::new(), Vec::new());
        Self { terms, variances, dispersion, scores, information, felt: 0.0, felt_share: 1.0 }
    }

    /// Takes the rows' derivatives at the fit.
    fn observe(&mut self, rows: &Evaluation, weights: &[f64]) {
        let precision = 1.0 / self.dispersion;
        let terms = |i: usize| {
            let (slope, curvature) = (rows.slope[i] * precision, rows.curvature[i] * precision);
            (weights[i] * (slope * slope - curvature), 2.0 * weights[i] * curvature * curvature)
        };
        (self.scores, self.information) = (0..weights.len()).map(terms).unzip();
        self.felt = mean(&self.variances, &self.information);
        let overall = mean(&self.variances, weights);
        self.felt_share = if overall > 0.0 { self.felt / overall } else { 1.0 };
    }

    /// Each row's `Vᵢβ` for one standard deviation of a candidate, less what all rows share.
    fn gradients(
        &self,
        problem: &Problem,
        candidates: &Candidates,
        at: usize,
    ) -> Result<Vec<f64>, Error> {
        /// A difference this short is a derivative, to five digits.
        const STEP: f64 = 1e-6;
        if candidates.residual[(at, at)] == 0.0 {
            return Ok(vec![0.0; self.variances.len()]);
        }
        let step = STEP * problem.likelihood.unit;
        let mut terms = candidates.in_design_units([(at, step)]);
        self.terms.iter().for_each(|&(column, value)| *terms.entry(column).or_default() += value);
        let terms = Vec::from_iter(terms);
        let mut values = row_variances(problem, &terms)?;
        add_scaled(&mut values, -1.0, &self.variances);
        let centre = mean(&values, &self.information);
        Ok(values.into_iter().map(|value| 0.5 * (value - centre) / step).collect())
    }

    /// The slope of the log-likelihood in each candidate's coefficient that holding the variances
    /// leaves out. It has a mean of zero unless the blanks depend on the response.
    pub fn tilts(&self, problem: &Problem, candidates: &Candidates) -> Result<Vec<f64>, Error> {
        let tilt = |at| Ok(dot(&self.gradients(problem, candidates, at)?, &self.scores));
        (0..candidates.len()).map(tilt).collect()
    }
}

fn mean(values: &[f64], weights: &[f64]) -> f64 {
    dot(values, weights) / weights.iter().sum::<f64>().max(f64::MIN_POSITIVE)
}

pub(crate) fn row_variances(problem: &Problem, terms: &[(usize, f64)]) -> Result<Vec<f64>, Error> {
    let expected = problem.likelihood.weights.len();
    let values = problem.covariates.row_variances(terms).unwrap_or_else(|| vec![0.0; expected]);
    if values.len() != expected {
        let (what, found) = ("the list of row variances", values.len());
        return Err(InputError::Length { what, found, expected }.into());
    }
    if let Some(index) = values.iter().position(|value| !(0.0..f64::INFINITY).contains(value)) {
        let (what, rule) = ("a row variance", "finite and zero or more");
        return Err(InputError::Value { what, rule, index, value: values[index] }.into());
    }
    Ok(values)
}

/// Some candidates' coefficients, as those of the design's columns that are not known exactly.
pub(crate) fn uncertain(candidates: &Candidates, terms: &[(usize, f64)]) -> Sparse {
    let all = candidates.in_design_units(terms.iter().copied()).into_iter();
    all.filter(|term| candidates.sources[&term.0].is_uncertain).collect()
}

fn differs_by_row(problem: &Problem, terms: &[(usize, f64)]) -> bool {
    !terms.is_empty() && problem.covariates.row_variances(terms).is_some()
}

/// Fits the given candidates from the given values, by Fisher's scoring, and leaves the likelihood
/// with that fit's noise. Returns the share for which each row should count, or nothing if the
/// noise does not differ by row.
pub(crate) fn hold_noise(
    problem: &mut Problem,
    candidates: &Candidates,
    mut terms: Sparse,
    mut noise: Noise,
) -> Result<Option<f64>, Error> {
    if !differs_by_row(problem, &uncertain(candidates, &terms)) {
        return Ok(None);
    }
    let (mut is_near, mut steps) = (false, 0);
    loop {
        steps += 1;
        let held = uncertain(candidates, &terms);
        let variances = row_variances(problem, &held)?;
        let likelihood = &mut problem.likelihood;
        let mut eta = likelihood.null_eta.clone();
        candidates.add_to(&mut eta, terms.iter().copied());
        let least = LEAST_DISPERSION * noise.dispersion.min(mean(&variances, &likelihood.weights));
        likelihood.row_noise = Some(RowNoise::new(held.clone(), variances, noise.dispersion));
        let (next, rows) = {
            let mut workspace = Workspace::default();
            let next = likelihood.estimate_noise(&eta, terms.len() as f64, &mut workspace);
            likelihood.evaluate(&eta, next.spread, &mut workspace);
            (next, workspace.rows)
        };
        let row_noise = likelihood.row_noise.as_mut().expect("it was just set");
        row_noise.observe(&rows, &likelihood.weights);
        if is_near || steps == MOST_STEPS {
            return share_of_information(problem, held, &rows.curvature, noise.dispersion)
                .map(Some);
        }
        let dispersion = next.dispersion.max(least);
        let drift = 0.5 * likelihood.size * (dispersion / noise.dispersion).ln().powi(2);
        is_near = drift + step(problem, candidates, &mut terms, &rows)? < TOLERANCE;
        noise = Noise { dispersion, ..next };
    }
}

/// The same share for a joint loss, whose noise cannot be held row by row.
pub(crate) fn share_for_joint(
    problem: &Problem,
    candidates: &Candidates,
    terms: &[(usize, f64)],
    expansion: &Expansion,
) -> Result<Option<f64>, Error> {
    let (terms, weights) = (uncertain(candidates, terms), &problem.likelihood.weights);
    let unweighted = |(h, weight): (&f64, &f64)| if *weight > 0.0 { h / weight } else { 0.0 };
    let curvature = Vec::from_iter(expansion.curvature.iter().zip(weights).map(unweighted));
    let share = differs_by_row(problem, &terms);
    share.then(|| share_of_information(problem, terms, &curvature, 1.0)).transpose()
}

/// Takes one step, and returns its squared length in standard errors.
fn step(
    problem: &Problem,
    candidates: &Candidates,
    terms: &mut Sparse,
    rows: &Evaluation,
) -> Result<f64, Error> {
    let likelihood = &problem.likelihood;
    let noise = likelihood.row_noise.as_ref().expect("the noise is held");
    let weigh = |values: &[f64]| {
        Vec::from_iter(
            values.iter().zip(&likelihood.weights).map(|(x, w)| x * w / noise.dispersion),
        )
    };
    let columns = Vec::from_iter(terms.iter().map(|term| &candidates.values[term.0]));
    let gradients = terms.iter().map(|term| noise.gradients(problem, candidates, term.0));
    let gradients = gradients.collect::<Result<Vec<_>, _>>()?;
    let mut hessian =
        gram(&columns, &weigh(&rows.curvature)) + gram(&gradients, &noise.information);
    let (slopes, mut score) = (weigh(&rows.slope), Col::zeros(terms.len()));
    let [.., widest] = Slab::TYPICAL.components(likelihood.unit);
    for (k, &(at, value)) in terms.iter().enumerate() {
        let prior = if at < candidates.fixed { Normal::forced(likelihood.unit) } else { widest };
        hessian[(k, k)] += prior.precision;
        score[k] =
            dot(&gradients[k], &noise.scores) - dot(columns[k], &slopes) - prior.precision * value;
    }
    let Ok(factor) = hessian.llt(Side::Lower) else { return Ok(0.0) };
    let step = factor.solve(&score);
    let length = (LONGEST_STEP * likelihood.unit / step.norm_max()).min(1.0);
    terms.iter_mut().zip(step.iter()).for_each(|(term, step)| term.1 += length * step);
    Ok(score.transpose() * &step)
}

/// What is left of the rows' information, given that blanks are filled by an estimated regression.
///
/// All of a column's blanks share that regression's error. It weighs on the fit as if each blank's
/// variance were larger by the ratio of blank rows to known ones.
fn share_of_information(
    problem: &Problem,
    mut terms: Sparse,
    curvature: &[f64],
    dispersion: f64,
) -> Result<f64, Error> {
    let likelihood = &problem.likelihood;
    for term in &mut terms {
        let column = problem.covariates.multiplied(term.0).unwrap_or(term.0);
        let variances = row_variances(problem, &[(column, term.1)])?;
        let known = variances.iter().filter(|&&variance| variance == 0.0).count();
        let blank =
            variances.iter().zip(&likelihood.weights).filter(|(v, w)| **v > 0.0 && **w > 0.0);
        term.1 *=
            if known < FEWEST_KNOWN { 0.0 } else { (blank.count() as f64 / known as f64).sqrt() };
    }
    let added = row_variances(problem, &terms)?;
    let left = |(h, added): (&f64, f64)| h / (1.0 + h * added / dispersion);
    let left = Vec::from_iter(curvature.iter().zip(added).map(left));
    Ok(dot(&left, &likelihood.weights) / dot(curvature, &likelihood.weights))
}
