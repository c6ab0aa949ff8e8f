//! Standard errors of the fixed effects, and Satterthwaite's degrees of freedom.

use super::likelihood::{Likelihood, Profile};
use super::matrix::{Matrix, dot};
use super::search::Step;
use super::stack::pairs;
use crate::{Coefficients, Sample};

/// The standard errors, degrees of freedom and covariance at the maximum of `likelihood`.
pub(super) fn uncertainty(
    sample: &Sample,
    likelihood: &Likelihood,
    maximum: &Profile,
) -> (Coefficients, Coefficients, Vec<Vec<f64>>) {
    // Each coefficient, the intercept last, as a combination of uncorrelated ones of variance σ².
    let (columns, whitener) = (likelihood.columns(), &maximum.whitener);
    let count = columns.len();
    let contrasts = Matrix::from_fn(count + 1, count + 1, |j, i| match columns.get(j) {
        _ if i == count => 0.0,
        Some(_) => whitener[(i, j)],
        None => sample.unscale(columns, whitener.row(i)).intercept,
    });
    let variances = Vec::from_iter(contrasts.rows().map(|row| dot(row, row)));

    // An estimated variance with ν degrees of freedom has a logarithm of variance 2/ν. Part of that
    // comes from σ², and the rest from D by the delta method.
    let derivatives = likelihood.derivatives(maximum);
    let step = Step::new(&maximum.covariance.ratio, &derivatives);
    let size = derivatives.gradient.height;
    // For each entry of D, the derivatives in it of the logarithm of every variance.
    let slopes = Vec::from_iter(pairs(size, size).map(|(e, f)| {
        let entry = |c: usize, d: usize| derivatives.score_products[(c * size + e, d * size + f)];
        let changes = contrasts.times(&Matrix::from_fn(count + 1, count + 1, entry));
        let slope =
            |j: usize| dot(changes.row(j), contrasts.row(j)) / variances[j].max(f64::MIN_POSITIVE);
        Vec::from_iter((0..=count).map(|j| slope(j) - entry(count, count)))
    }));
    let freedom = |j: usize| {
        let slopes = Vec::from_iter(slopes.iter().map(|of_entry| of_entry[j]));
        let directions = step.iter().flat_map(|step| step.conjugates.rows());
        let from_ratio: f64 = directions.map(|direction| dot(direction, &slopes).powi(2)).sum();
        (likelihood.residual_degrees().recip() + from_ratio).recip()
    };

    let list = |value: &dyn Fn(usize) -> f64| {
        let mut terms = Vec::from_iter((0..count).map(|j| (columns[j], value(j))));
        terms.retain(|term| term.0 < sample.design.covariates());
        terms.sort_unstable_by_key(|term| term.0);
        Coefficients { intercept: value(count), terms }
    };
    let scale = |j: usize| columns.get(j).map_or(1.0, |&column| sample.inverse_scale(column));
    let covariance = |j: usize, k: usize| {
        scale(j) * scale(k) * maximum.residual_variance * dot(contrasts.row(j), contrasts.row(k))
    };
    let mut order = Vec::from_iter((0..count).filter(|&j| columns[j] < sample.design.covariates()));
    order.sort_unstable_by_key(|&j| columns[j]);
    order.extend(sample.has_intercept().then_some(count));
    let matrix = order.iter().map(|&j| order.iter().map(|&k| covariance(j, k)).collect());
    (list(&|j| covariance(j, j).sqrt()), list(&freedom), matrix.collect())
}
