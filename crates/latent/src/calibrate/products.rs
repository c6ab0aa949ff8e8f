//! A column and its products, where what is unknown of it is independent of the other columns.

use std::collections::{BTreeMap, HashMap};

use crate::Covariates;
use crate::algebra::{add_scaled, dot};

/// Predictors that are all multiples of one column.
pub(super) struct Multiples<'a> {
    /// That column's variance in each row.
    variances: Vec<f64>,
    /// Each one's place, and its multipliers unless it is that column.
    members: Vec<(usize, Option<&'a [f64]>)>,
}

/// The multiples among the `predictors`, and the calibrated values of each by its place. `calibrate`
/// gives a column's means and variances, unless it and its products are dealt with elsewhere.
pub(super) fn gather<'a>(
    covariates: &'a Covariates,
    predictors: &[usize],
    calibrate: impl Fn(usize) -> Option<(Vec<f64>, Vec<f64>)>,
) -> (Vec<Multiples<'a>>, HashMap<usize, Vec<f64>>) {
    let mut by_column: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    for (place, &column) in predictors.iter().enumerate() {
        if let Some(product) = covariates.columns[column].product {
            by_column.entry(product.of).or_default().push((place, Some(&product.times[..])));
        }
    }
    for (place, column) in predictors.iter().enumerate() {
        by_column.get_mut(column).into_iter().for_each(|members| members.push((place, None)));
    }
    let (mut all, mut values) = (Vec::new(), HashMap::new());
    for (column, members) in by_column {
        if let Some((means, variances)) = calibrate(column) {
            values.extend(members.iter().map(|&(place, times)| (place, multiply(&means, times))));
            all.push(Multiples { variances, members });
        }
    }
    (all, values)
}

fn multiply(values: &[f64], times: Option<&[f64]>) -> Vec<f64> {
    times.map_or_else(
        || values.to_vec(),
        |times| values.iter().zip(times).map(|(x, t)| x * t).collect(),
    )
}

impl Multiples<'_> {
    /// Each row's coefficient of the one column, unless all are zero.
    fn slopes(&self, terms: &[(usize, f64)]) -> Option<Vec<f64>> {
        let mut slopes = None;
        for &(place, times) in &self.members {
            let Some(&(_, beta)) = terms.iter().find(|term| term.0 == place) else { continue };
            let slopes: &mut Vec<f64> =
                slopes.get_or_insert_with(|| vec![0.0; self.variances.len()]);
            match times {
                Some(times) => add_scaled(slopes, beta, times),
                None => slopes.iter_mut().for_each(|slope| *slope += beta),
            }
        }
        slopes
    }

    /// Adds their part of `βᵀVᵢβ`.
    pub fn add_variances(&self, terms: &[(usize, f64)], out: &mut [f64]) {
        let rows = self.slopes(terms).into_iter().flatten().zip(&self.variances);
        out.iter_mut()
            .zip(rows)
            .for_each(|(out, (slope, variance))| *out += slope * slope * variance);
    }

    /// Their elements of `Σ weightᵢ·Vᵢβ`, unless all are zero.
    pub fn weighted_shift(&self, terms: &[(usize, f64)], weights: &[f64]) -> Vec<(usize, f64)> {
        let Some(slopes) = self.slopes(terms) else { return Vec::new() };
        let shifts = multiply(&slopes, Some(&self.variances));
        self.members
            .iter()
            .map(|&(place, times)| (place, dot(&multiply(&shifts, times), weights)))
            .collect()
    }

    /// The diagonal of `Σ weightᵢ·Vᵢ` at a place, if it is one of theirs.
    pub fn weighted_diagonal(&self, place: usize, weights: &[f64]) -> Option<f64> {
        let &(_, times) = self.members.iter().find(|member| member.0 == place)?;
        Some(dot(&multiply(&multiply(&self.variances, times), times), weights))
    }
}
