//! What the draws say.

mod correction;
mod prediction;
mod result;
mod sets;

use std::collections::BTreeMap;

use crate::Error;
use crate::algebra::add_scaled;
use crate::candidates::Candidates;
use crate::sampler::State;
use crate::select::Problem;
pub use result::{CredibleSet, Effect, Estimate, MonteCarlo, Selection};

/// The probability of an interval or of a set.
const LEVEL: f64 = 0.95;
/// A term is chosen when it is more likely in than out, which makes the fewest mistakes.
const CHOSEN: f64 = 0.5;

pub(crate) fn summarise(
    mut problem: Problem,
    candidates: &Candidates,
    mut draws: Vec<State>,
    monte_carlo: MonteCarlo,
) -> Result<Selection, Error> {
    let mut counts = vec![0.0; candidates.len()];
    draws.iter().flat_map(|draw| &draw.terms).for_each(|term| counts[term.0] += 1.0);
    let shares = Vec::from_iter(counts.iter().map(|count| count / draws.len() as f64));
    let chosen = Vec::from_iter((0..candidates.len()).filter(|&j| shares[j] > CHOSEN));
    correction::undo_attenuation(&problem, candidates, &mut draws)?;
    // Predictions are for rows as they are read, so they keep their dilution.
    problem.likelihood.row_noise = None;
    let problem = &problem;
    correction::allow_for_calibration(problem, candidates, &mut draws);

    let mut probabilities = vec![0.0; problem.sample.design().covariates()];
    let mut leads = BTreeMap::new();
    for j in (0..candidates.len()).rev().filter(|&j| !candidates.is_intercept(j)) {
        for &column in problem.terms.columns(&candidates.terms[j]) {
            probabilities[column] = shares[j];
            leads.insert(column, j);
        }
    }
    let columns = Columns::new(candidates, &chosen, &draws);
    let effect = |(&column, values): (&usize, &Vec<f64>)| {
        let lead = leads[&column];
        let is_in = |draw: &State| draw.terms.iter().any(|term| term.0 == lead);
        let included = values.iter().zip(&draws).filter(|own| is_in(own.1)).map(|own| *own.0);
        Effect {
            column,
            forced: lead < candidates.fixed,
            probability: shares[lead],
            estimate: around(columns.medians[&column], values.clone()),
            if_included: around(columns.medians_if_in[&column], included.collect()),
            true_sd: candidates.sources[&column].sd,
        }
    };
    let total = |is_chosen: bool, part: fn(f64) -> f64| {
        let all = candidates.leads(0).map(|j| shares[j]);
        all.filter(|&share| (share > CHOSEN) == is_chosen).fold(0.0, |sum, own| sum + part(own))
    };
    Ok(Selection {
        effects: columns.draws.iter().map(effect).collect(),
        intercept: (problem.likelihood.has_intercept)
            .then(|| columns.intercept(problem.likelihood.null_intercept, candidates, &draws)),
        expected_false_picks: total(true, |share| 1.0 - share),
        expected_missed: total(false, |share| share),
        sets: sets::credible_sets(&problem.terms, candidates, &draws, &shares),
        prediction: prediction::fit(problem, candidates, &chosen, &draws),
        probabilities,
        monte_carlo,
    })
}

/// The chosen candidates' coefficients as those of the design's columns. The other candidates are
/// held at their means, so a main effect is averaged over an interaction that was not chosen.
struct Columns {
    draws: BTreeMap<usize, Vec<f64>>,
    medians: BTreeMap<usize, f64>,
    medians_if_in: BTreeMap<usize, f64>,
}

impl Columns {
    fn new(candidates: &Candidates, chosen: &[usize], draws: &[State]) -> Self {
        let count = draws.len();
        let mut values = vec![Vec::new(); candidates.len()];
        chosen.iter().for_each(|&j| values[j] = vec![0.0; count]);
        for (index, draw) in draws.iter().enumerate() {
            for &(j, value) in &draw.terms {
                values[j].get_mut(index).into_iter().for_each(|out| *out = value);
            }
        }
        let mut by_column = BTreeMap::new();
        let (mut medians, mut if_in) = (vec![0.0; values.len()], vec![0.0; values.len()]);
        for &j in chosen {
            for &(column, loading) in &candidates.loadings[j] {
                let out = by_column.entry(column).or_insert_with(|| vec![0.0; count]);
                add_scaled(out, loading, &values[j]);
            }
            medians[j] = quantile(&mut values[j], 0.5);
            values[j].retain(|&value| value != 0.0);
            if_in[j] = if values[j].is_empty() { 0.0 } else { quantile(&mut values[j], 0.5) };
        }
        // A group's effects take either sign, so their medians over all draws would stick at zero.
        let estimate =
            |&j: &usize| (j, if j >= candidates.grouped { if_in[j] } else { medians[j] });
        Self {
            draws: by_column,
            medians: candidates.in_design_units(chosen.iter().map(estimate)),
            medians_if_in: candidates.in_design_units(chosen.iter().map(|&j| (j, if_in[j]))),
        }
    }

    fn intercept(&self, null: f64, candidates: &Candidates, draws: &[State]) -> Estimate {
        let mut levels = Vec::from_iter(draws.iter().map(|draw| null + level(candidates, draw)));
        let mut median = quantile(&mut levels.clone(), 0.5);
        for (column, values) in &self.draws {
            let centre = candidates.sources[column].centre;
            median -= self.medians[column] * centre;
            add_scaled(&mut levels, -centre, values);
        }
        around(median, levels)
    }
}

/// The intercept of the centred columns, about the null model's.
fn level(candidates: &Candidates, draw: &State) -> f64 {
    draw.terms.iter().find(|term| candidates.is_intercept(term.0)).map_or(0.0, |term| term.1)
}

fn quantile(values: &mut [f64], share: f64) -> f64 {
    let at = ((share * values.len() as f64) as usize).min(values.len() - 1);
    *values.select_nth_unstable_by(at, f64::total_cmp).1
}

/// An estimate, with the central interval of its draws.
fn around(median: f64, mut draws: Vec<f64>) -> Estimate {
    let tail = 0.5 * (1.0 - LEVEL);
    let [lower, upper] = [tail, 1.0 - tail].map(|share| quantile(&mut draws, share));
    Estimate { median, lower: lower.min(median), upper: upper.max(median) }
}

fn mean_of(draws: &[State], value: impl Fn(&State) -> f64) -> f64 {
    draws.iter().map(value).sum::<f64>() / draws.len() as f64
}
