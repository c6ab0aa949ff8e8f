//! Why a model has no estimate, in terms of its columns.

use super::layout::{Layout, Slot};
use super::search::Found;
use crate::algebra::{Cholesky, mirror, weighted_gram};
use crate::reading::Noise;
use crate::{Covariates, Error, Model, Result};

/// A coefficient whose variance has grown by this factor since the start is held by no row.
const RUNAWAY: f64 = 1e4;
/// A column with less than this share of its squares to itself is a combination of others, but for
/// the rounding of its digits.
const DEPENDENT: f64 = 1e-10;

/// Refuses what can be seen to have no answer without fitting.
pub(super) fn check_identified(
    covariates: &Covariates,
    weights: &[f64],
    model: &Model,
    layout: &Layout,
) -> Result<()> {
    if let Some(slot) = layout.constant.iter().find(|slot| model.predictors.contains(&slot.column))
    {
        let column = slot.column;
        return Err(if slot.share > 0.0 {
            Error::Constant { column }
        } else {
            Error::WhollyBlank { column }
        });
    }
    for (position, &column) in model.predictors.iter().enumerate() {
        let apart = |&&other: &&usize| !covariates.seen_together(other, column, Some(weights));
        if let Some(&first) = model.predictors[..position].iter().find(apart) {
            return Err(Error::NeverTogether { first, second: column });
        }
        let (reading, slot) = (&covariates.columns[column], layout.slots[layout.terms[position]]);
        let errors = reading.error_variances(weights);
        if reading.seen(weights).all(|(row, _)| errors.get(row) >= slot.scale * slot.scale) {
            return Err(Error::TooNoisy { column });
        }
        if let Noise::Misclassified { sensitivity, specificity } = reading.noise {
            let share =
                reading.mean_of(weights, |row| f64::from(reading.values[row] > slot.centre));
            if share <= 1.0 - specificity || share >= sensitivity {
                return Err(Error::ImpossibleShare { column, share });
            }
        }
    }
    check_independent(covariates, weights, layout)
}

/// Refuses an exact predictor that is a combination of others wherever they are all read. The
/// search would not notice, since the prior lets them differ a little in the other rows.
fn check_independent(covariates: &Covariates, weights: &[f64], layout: &Layout) -> Result<()> {
    let reading = |slot: &Slot| &covariates.columns[slot.column];
    let slots = layout.terms.iter().filter(|slot| **slot != 0).map(|&slot| layout.slots[slot]);
    let exact = Vec::from_iter(slots.filter(|slot| matches!(reading(slot).noise, Noise::None)));
    if !layout.centred {
        return Ok(());
    }
    // The complete rows suggest combinations, and pairs are tried because there may be no such rows.
    let mut suspects = dependencies(covariates, weights, &exact);
    for (position, later) in exact.iter().enumerate() {
        let imperfect =
            |earlier: &&Slot| !(reading(earlier).is_perfect() && reading(later).is_perfect());
        suspects.extend(
            exact[..position].iter().filter(imperfect).map(|earlier| vec![*earlier, *later]),
        );
    }
    let holds = |suspect: &&Vec<Slot>| {
        dependencies(covariates, weights, suspect).iter().any(|found| found.len() == suspect.len())
    };
    let copy = suspects.iter().find(holds).and_then(|suspect| suspect.last());
    copy.map_or(Ok(()), |slot| Err(Error::Collinear { column: slot.column }))
}

/// Each column that is a combination of earlier ones in the rows where all are read, after those
/// that it needs. Too few rows to tell give none.
fn dependencies(covariates: &Covariates, weights: &[f64], slots: &[Slot]) -> Vec<Vec<Slot>> {
    let (size, mut values) = (slots.len() + 1, Vec::new());
    for row in (0..weights.len()).filter(|&row| weights[row] > 0.0) {
        let own =
            slots.iter().map(|slot| slot.standardise(covariates.columns[slot.column].values[row]));
        if !own.clone().any(f64::is_nan) {
            values.extend([1.0].into_iter().chain(own));
        }
    }
    let rows = values.len() / size;
    if rows <= size {
        return Vec::new();
    }
    let mut gram = weighted_gram(&values, size, &vec![(rows as f64).recip(); rows]);
    mirror(&mut gram);
    // Gauss–Jordan elimination leaves each column's regression on the independent ones before it.
    let (mut independent, mut found) = (Vec::<usize>::new(), Vec::new());
    for j in 0..size {
        if gram[(j, j)] < DEPENDENT {
            let needed = independent[1..].iter().filter(|&&i| gram[(i, j)].powi(2) > DEPENDENT);
            found.push(needed.chain([&j]).map(|&i| slots[i - 1]).collect());
            continue;
        }
        for k in j + 1..size {
            let slope = gram[(j, k)] / gram[(j, j)];
            (0..size).for_each(|i| gram[(i, k)] -= slope * gram[(i, j)]);
            gram[(j, k)] = slope;
        }
        independent.push(j);
    }
    found
}

/// Names a coefficient's column, or for the intercept the last predictor's.
pub(super) fn collinear(layout: &Layout, term: usize) -> Error {
    let slot = layout.terms[..=term].iter().rfind(|slot| **slot != 0);
    slot.map_or(Error::NotIdentified, |&slot| Error::Collinear {
        column: layout.slots[slot].column,
    })
}

/// The variance at which each coefficient is held by no row. An outlier gives much information at
/// the start, and none once it is fitted, so its column is allowed that much more growth.
pub(super) fn variance_limits(
    covariates: &Covariates,
    weights: &[f64],
    layout: &Layout,
    start: &Found,
) -> Vec<f64> {
    let median = |mut values: Vec<f64>| {
        let middle = values.len() / 2;
        *values.select_nth_unstable_by(middle, f64::total_cmp).1
    };
    let inflation = |slot: &Slot| {
        let reading = &covariates.columns[slot.column];
        let values = reading.seen(weights).map(|(row, _)| reading.values[row]);
        let centre = median(values.clone().collect());
        let gaps = values.filter(|&value| value != centre).map(|value| (value - centre).abs());
        (slot.scale / median(gaps.collect())).powi(2).max(1.0)
    };
    let predictors = layout.terms.iter().filter(|slot| **slot != 0);
    let mut inflations = Vec::from_iter(predictors.map(|&slot| inflation(&layout.slots[slot])));
    // The intercept, which is last, moves with all of them.
    inflations.push(inflations.iter().copied().fold(1.0, f64::max));
    let variances = start.information.variances();
    variances.iter().zip(inflations).map(|(variance, more)| RUNAWAY * more * variance).collect()
}

pub(super) fn check_maximum(found: &Found, layout: &Layout, limits: &[f64]) -> Result<()> {
    let Found { point, information, converged } = found;
    let (terms, variances) = (&layout.terms, information.variances());
    let grown = |&term: &usize| variances[term] > limits[term];
    let size = |term: &usize| if terms[*term] == 0 { 0.0 } else { point.parameters[*term].abs() };
    let runaway = (0..terms.len()).filter(grown).max_by(|a, b| size(a).total_cmp(&size(b)));
    let Some(term) = runaway.or(information.first_collinear()) else {
        return if *converged { Ok(()) } else { Err(Error::NoConvergence) };
    };
    // Information also vanishes when a column with blanks turns out to copy others. Then it has
    // less than one row's worth of variation to itself.
    let products = Cholesky::new(terms.len(), |i, k| point.sums.products[(terms[i], terms[k])]);
    let copy =
        products.map_or_else(Some, |factor| (0..terms.len()).find(|&i| factor.pivot(i) < 1.0));
    Err(match (copy, runaway) {
        (None, Some(_)) if terms[term] == 0 => Error::NotIdentified,
        (None, Some(_)) => Error::Unbounded { column: layout.slots[terms[term]].column },
        _ => collinear(layout, copy.unwrap_or(term)),
    })
}

/// Names the predictor of which least is known, if the error names no column.
pub(super) fn blame(error: Error, covariates: &Covariates, model: &Model) -> Error {
    let imperfect = model.predictors.iter().filter(|&&j| !covariates.columns[j].is_perfect());
    match (&error, imperfect.max_by_key(|&&column| covariates.blanks(column))) {
        (Error::NotIdentified | Error::NoConvergence, Some(&column)) => {
            Error::Undetermined { column }
        }
        _ => error,
    }
}
