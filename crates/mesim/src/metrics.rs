//! How close an estimate or a ranking comes to the true coefficients.

use crate::error::{Domain, check_column, check_length};
use crate::{Error, Result};

/// An estimate's distance from the truth. A coefficient is selected if it is not exactly 0.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// The selected columns that are in the true model.
    pub true_positives: usize,
    /// The selected columns that are not.
    pub false_positives: usize,
    /// The columns of the true model that were not selected.
    pub false_negatives: usize,
    /// `‖estimate − truth‖₁`.
    pub l1_error: f64,
    /// `‖estimate − truth‖₂`.
    pub l2_error: f64,
    /// The angle between the two, in degrees from 0 to 180. It is 90 if either is empty.
    pub angle: f64,
}

/// Scores estimated coefficients against the true ones. Leave the intercept out of both.
///
/// ```
/// let score = mesim::metrics::score(&[1.0, 1.0], &[1.0, 0.0])?;
/// assert_eq!((score.false_positives, score.angle.round()), (1, 45.0));
/// # Ok::<(), mesim::Error>(())
/// ```
pub fn score(estimate: &[f64], truth: &[f64]) -> Result<Score> {
    check_length("the estimate", estimate.len(), truth.len())?;
    Domain::Finite.check_all("an estimated coefficient", estimate)?;
    Domain::Finite.check_all("a true coefficient", truth)?;
    let pairs = || estimate.iter().zip(truth);
    let count = |status| pairs().filter(|&(&e, &t)| (e != 0.0, t != 0.0) == status).count();
    Ok(Score {
        true_positives: count((true, true)),
        false_positives: count((true, false)),
        false_negatives: count((false, true)),
        l1_error: pairs().map(|(e, t)| (e - t).abs()).sum(),
        l2_error: norm(pairs().map(|(e, t)| e - t)),
        angle: angle(estimate, truth),
    })
}

fn norm(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, f64::hypot)
}

fn angle(a: &[f64], b: &[f64]) -> f64 {
    let (a_norm, b_norm) = (norm(a.iter().copied()), norm(b.iter().copied()));
    if a_norm == 0.0 || b_norm == 0.0 {
        return 90.0;
    }
    // The diagonals of the unit vectors' rhombus keep the digits that arccos loses near 0°.
    let diagonal = |sign: f64| norm(a.iter().zip(b).map(|(a, b)| a / a_norm + sign * b / b_norm));
    2.0 * diagonal(-1.0).atan2(diagonal(1.0)).to_degrees()
}

/// How many columns must be kept from the top of `ranking` to hold every column whose `truth` is
/// not 0.
///
/// ```
/// assert_eq!(mesim::metrics::minimum_model_size(&[2, 3, 0, 1], &[1.0, 0.0, 1.0, 0.0])?, 3);
/// # Ok::<(), mesim::Error>(())
/// ```
pub fn minimum_model_size(ranking: &[usize], truth: &[f64]) -> Result<usize> {
    Domain::Finite.check_all("a true coefficient", truth)?;
    let mut is_wanted: Vec<bool> = truth.iter().map(|&t| t != 0.0).collect();
    let mut size = 0;
    for (place, &column) in ranking.iter().enumerate() {
        check_column(column, truth.len())?;
        if std::mem::take(&mut is_wanted[column]) {
            size = place + 1;
        }
    }
    match is_wanted.iter().position(|&wanted| wanted) {
        Some(column) => Err(Error::Unranked { column }),
        None => Ok(size),
    }
}
