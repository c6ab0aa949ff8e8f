//! The quantiles that tests and intervals need.

use statrs::distribution::{ChiSquared, ContinuousCDF, FisherSnedecor, Normal, StudentsT};

/// The z that a standard normal exceeds with probability `tail`.
pub(crate) fn upper_quantile(tail: f64) -> f64 {
    -Normal::standard().inverse_cdf(tail.clamp(f64::MIN_POSITIVE, 0.5))
}

/// The half-width of a 95% interval in standard errors: Student's, given degrees of freedom.
pub(crate) fn interval_multiplier(freedom: Option<f64>) -> f64 {
    let student = freedom.and_then(|freedom| StudentsT::new(0.0, 1.0, freedom).ok());
    student.map_or_else(|| upper_quantile(0.025), |student| student.inverse_cdf(0.975))
}

/// How many of its standard errors lie between an estimated variance and its upper 97.5% limit.
pub(crate) fn variance_multiplier(freedom: f64) -> f64 {
    let least = ChiSquared::new(freedom).map_or(freedom, |law| law.inverse_cdf(0.025));
    (freedom / least - 1.0) / (2.0 / freedom).sqrt()
}

/// The p-value of a Wald statistic for `count` coefficients: by F, given the degrees of freedom of
/// their variance, and else by χ².
pub(crate) fn wald_p_value(statistic: f64, count: usize, freedom: Option<f64>) -> f64 {
    let count = count as f64;
    match freedom.and_then(|freedom| FisherSnedecor::new(count, freedom).ok()) {
        _ if statistic.is_nan() => 1.0,
        _ if statistic.is_infinite() => 0.0,
        Some(law) => law.sf(statistic / count),
        None => ChiSquared::new(count).map_or(1.0, |law| law.sf(statistic)),
    }
}
