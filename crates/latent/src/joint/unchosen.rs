//! Which of the unchosen columns are worth a place in the joint model.

use super::layout::{COLUMN_LIMIT, ROWS_PER_COLUMN, Slot};
use crate::model::Outcome;
use crate::{Covariates, Model};

/// As many as the rows can support, and of those the most clearly related to an imperfect predictor.
pub(super) fn informative(covariates: &Covariates, outcome: &Outcome, model: &Model) -> Vec<usize> {
    let Outcome { weights, frequencies, .. } = outcome;
    let reading = |column: usize| &covariates.columns[column];
    let imperfect = model.predictors.iter().copied().filter(|&j| !reading(j).is_perfect());
    let supported = |column: usize| {
        reading(column).seen(frequencies).map(|row| row.1).sum::<f64>() as usize / ROWS_PER_COLUMN
    };
    let room = imperfect.clone().map(supported).min().unwrap_or(0).min(COLUMN_LIMIT);
    let size = room.min(model.columns().count());
    let room = room.saturating_sub(model.predictors.len() + model.auxiliary.len());
    let is_useful = |&j: &usize| reading(j).product.is_none() && supported(j) >= size;
    let mut kept = Vec::from_iter(model.unchosen.iter().copied().filter(is_useful));
    if kept.len() > room {
        let slot = |column| Slot::new(column, reading(column), weights);
        let predictors = Vec::from_iter(imperfect.map(slot));
        // The square of a correlation's z-score.
        let evidence = |a: &Slot, b: &Slot| {
            let of = |slot: &Slot, row: usize| slot.standardise(reading(slot.column).values[row]);
            let products = reading(a.column)
                .seen(weights)
                .map(|(i, w)| (w * of(a, i) * of(b, i), frequencies[i]));
            let add = |(sum, count), (product, subjects)| (sum + product, count + subjects);
            let (sum, count) = products.filter(|row| row.0.is_finite()).fold((0.0, 0.0), add);
            sum * sum / count
        };
        let strongest =
            |own: Slot| predictors.iter().map(|p| evidence(p, &own)).fold(0.0, f64::max);
        kept.sort_by_cached_key(|&column| std::cmp::Reverse(strongest(slot(column)).to_bits()));
        kept.truncate(room);
    }
    kept
}
