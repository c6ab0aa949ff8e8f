//! A mixture of normals, for a predictor that is mostly unknown and plainly not normal.

use super::layout::{Equation, Layout};
use super::likelihood::Likelihood;
use super::search::Found;
use crate::Covariates;
use crate::model::Outcome;
use crate::reading::Noise;

/// Each component has two coefficients for each column, and repeats all the work on a row.
const COLUMN_LIMIT: usize = 16;
const COMPONENT_LIMIT: usize = 4;
/// Jarque and Bera's statistic passes this in about one normal sample of a thousand.
const NOT_NORMAL: f64 = 13.8;
/// If more than this share of exact values are equal, a component would collapse on them.
const MOST_TIED: f64 = 0.1;
/// Near enough to the maximum, in squared standard errors, to compare mixtures.
const TOLERANCE: f64 = 1e-2;
const STEP_LIMIT: usize = 100;

/// A mixture's maximum, roughly, and the rule that it needs.
pub(super) struct Candidate {
    pub layout: Layout,
    pub parameters: Vec<f64>,
    pub rule: usize,
}

/// The mixtures that each improve on the last. The first must beat the `normal` fit by BIC. After
/// that AIC decides, since too few components leave a bias and too many cost little.
pub(super) fn candidates(
    likelihood: &Likelihood,
    normal: &Found,
    covariates: &Covariates,
    outcome: &Outcome,
) -> Vec<Candidate> {
    let mut candidates: Vec<Candidate> = Vec::new();
    let Some((equation, shape)) = least_normal(likelihood.layout, covariates, outcome) else {
        return candidates;
    };
    let (mut value, mut parameters) = (normal.point.value, normal.point.parameters.clone());
    while candidates.len() + 1 < COMPONENT_LIMIT {
        let (before, rule) =
            candidates.last().map_or((likelihood.layout, likelihood.rule), |c| (&c.layout, c.rule));
        let layout = before.with_component(equation.slot);
        split(before, equation, shape.skewness.signum(), &mut parameters);
        let mut mixed = Likelihood { layout: &layout, rule, ..*likelihood };
        let Ok(start) = mixed.found_at(parameters) else { break };
        let point = mixed.maximise(start, TOLERANCE, STEP_LIMIT).point;
        let added = (layout.parameters - before.parameters) as f64;
        let penalty = if candidates.is_empty() { 0.5 * shape.rows.ln() } else { 1.0 };
        if value - point.value < penalty * added {
            break;
        }
        (value, parameters) = (point.value, point.parameters);
        let rule = mixed.rule;
        candidates.push(Candidate { layout, parameters: parameters.clone(), rule });
    }
    candidates
}

/// Starts a new component, rarer and wider than the last one and further into the long tail.
fn split(layout: &Layout, first: &Equation, side: f64, parameters: &mut Vec<f64>) {
    let last = layout.mixture.last();
    let mut gate = last.map_or(vec![0.0; layout.first_normal], |last| {
        parameters[last.gate.coefficients.clone()].to_vec()
    });
    let range = &last.map_or(first, |last| &last.linear).coefficients;
    let mut linear = parameters[range.start..=range.end].to_vec();
    let step = side * (0.5 * parameters[range.end]).exp();
    gate[0] -= 4_f64.ln();
    linear[0] += step;
    linear[first.slot] += 2_f64.ln();
    // These nearly keep the mean and variance of the two together.
    parameters[range.start] -= step / 4.0;
    parameters[range.end] -= 2_f64.ln();
    parameters.extend(gate.into_iter().chain(linear));
}

/// The shape of a column's readings.
struct Shape {
    rows: f64,
    skewness: f64,
    /// Jarque and Bera's.
    statistic: f64,
}

impl Shape {
    /// Each value comes with its frequency.
    fn of(values: &[(f64, f64)]) -> Self {
        let rows: f64 = values.iter().map(|own| own.1).sum();
        let mean = values.iter().map(|(x, f)| f * x).sum::<f64>() / rows;
        let moment =
            |power| values.iter().map(|(x, f)| f * (x - mean).powi(power)).sum::<f64>() / rows;
        let (skewness, excess) =
            (moment(3) / moment(2).powf(1.5), moment(4) / moment(2).powi(2) - 3.0);
        Self {
            rows,
            skewness,
            statistic: rows * (skewness * skewness / 6.0 + excess * excess / 24.0),
        }
    }
}

/// Of the predictors that are noisy or mostly blank, the one that is most clearly not normal.
fn least_normal<'a>(
    layout: &'a Layout,
    covariates: &Covariates,
    outcome: &Outcome,
) -> Option<(&'a Equation, Shape)> {
    let Outcome { weights, frequencies, .. } = outcome;
    let shape = |equation: &'a Equation| {
        let slot = layout.slots[equation.slot];
        let reading = &covariates.columns[slot.column];
        if matches!(reading.noise, Noise::None) {
            let mut seen =
                Vec::from_iter(reading.seen(frequencies).map(|(row, f)| (reading.values[row], f)));
            seen.sort_by(|a, b| a.0.total_cmp(&b.0));
            let count = |rows: &[(f64, f64)]| rows.iter().map(|row| row.1).sum::<f64>();
            let tied = seen.chunk_by(|a, b| a.0 == b.0).map(count).reduce(f64::max)?;
            if slot.share > 0.5 || tied > MOST_TIED * count(&seen) {
                return None;
            }
        }
        // Errors of different sizes would otherwise pass for heavy tails.
        let errors = reading.error_variances(weights);
        let own = (slot.scale.powi(2) - reading.mean_of(weights, |row| errors.get(row))).max(0.0);
        let score =
            |(row, f)| ((reading.values[row] - slot.centre) / (own + errors.get(row)).sqrt(), f);
        Some((equation, Shape::of(&Vec::from_iter(reading.seen(frequencies).map(score)))))
            .filter(|found| found.1.statistic > NOT_NORMAL)
    };
    if layout.width() > COLUMN_LIMIT + 1 {
        return None;
    }
    let predictors = layout.linear.iter().filter(|equation| layout.terms.contains(&equation.slot));
    predictors.filter_map(shape).max_by(|a, b| a.1.statistic.total_cmp(&b.1.statistic))
}
