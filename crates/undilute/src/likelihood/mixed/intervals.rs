//! Intervals for a generalised linear mixed model.

use optim::{Coefficients, Matrix, MixedSummary};

use super::general::General;
use crate::output::Inference;
use crate::quantiles::interval_multiplier;
use crate::spec::Family;

/// Whether a column is the same in all of each subject's rows.
pub(super) fn is_baseline(of: &General, column: usize) -> bool {
    let (mut firsts, rounding) =
        (vec![None; of.grouping.labels.len()], 1e-6 * of.sample.moments(column).sd);
    of.grouping.of_row.iter().enumerate().all(|(row, &subject)| {
        let value = of.sample.design().get(row, column);
        (value - *firsts[subject].get_or_insert(value)).abs() <= rounding
    })
}

/// Wald intervals on the between-within degrees of freedom: a baseline column has those of the
/// subjects, and any other those of the rows within them. With random slopes, all have the first.
pub(super) fn inference(of: &General, columns: &[usize], covariance: &Matrix) -> Inference {
    let baseline = Vec::from_iter(columns.iter().map(|&column| is_baseline(of, column)));
    let changing = baseline.iter().filter(|is_baseline| !**is_baseline).count();
    let subjects = of.model.subjects() as f64;
    let between = (subjects - (covariance.height - changing) as f64).max(1.0);
    let within = match of.grouping.slopes[..] {
        [] => (of.model.total_weight() - subjects - changing as f64).max(1.0),
        _ => between,
    };
    let freedom =
        columns.iter().zip(baseline).map(|(&j, own)| (j, if own { between } else { within }));
    let freedom = Coefficients { intercept: between, terms: freedom.collect() };
    let inference =
        Inference::of_covariance(columns, covariance.rows().map(<[f64]>::to_vec).collect(), None);
    let margins = margins(&inference.standard_errors, &freedom);
    Inference { margins: Some(margins), freedom: Some(freedom), ..inference }
}

/// How far the 95% intervals reach.
pub(super) fn margins(errors: &Coefficients, freedom: &Coefficients) -> Coefficients {
    let margin = |error: f64, freedom: f64| error * interval_multiplier(Some(freedom));
    Coefficients {
        intercept: margin(errors.intercept, freedom.intercept),
        terms: errors.terms.iter().map(|&(j, error)| (j, margin(error, freedom.get(j)))).collect(),
    }
}

/// Pearson's dispersion of counts about their subjects' means, if Dean and Lawless's score test
/// finds it above 1. The fitted effects only make the test more cautious.
pub(super) fn overdispersion(of: &General, eta: Vec<f64>, summary: &MixedSummary) -> Option<f64> {
    /// The normal quantile of one false alarm in a hundred.
    const ALARM: f64 = 2.326;
    matches!(of.context.plan.family, Family::Poisson).then_some(())?;
    let mean = |(row, eta): (usize, f64)| {
        let design = [1.0].into_iter().chain(of.grouping.slopes.iter().map(|slope| slope[row]));
        let effects = summary.effects[of.grouping.of_row[row]].iter().zip(design);
        (eta + effects.map(|(effect, z)| effect * z).sum::<f64>()).exp().max(f64::MIN_POSITIVE)
    };
    let (means, rows) =
        (Vec::from_iter(eta.into_iter().enumerate().map(mean)), of.model.total_weight());
    let sum = |term: fn(f64, f64) -> f64| {
        rows * of
            .context
            .mean(of.sample.response().iter().zip(&means).map(|(&y, &mean)| term(y, mean)))
    };
    let score = sum(|y, mean| (y - mean).powi(2) - y) / sum(|_, mean| 2.0 * mean * mean).sqrt();
    let freedom = rows - (of.model.subjects() * summary.covariance.len()) as f64;
    let dispersion = sum(|y, mean| (y - mean).powi(2) / mean) / freedom.max(1.0);
    (score > ALARM && dispersion > 1.0).then_some(dispersion)
}
