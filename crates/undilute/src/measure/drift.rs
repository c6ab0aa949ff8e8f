//! A shift that every row shares from one occasion to the next, as after a recalibration.
//!
//! It is an error only in so far as rows were read on different occasions. Counting all of it as
//! error would overcorrect.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat};
use statrs::distribution::{ContinuousCDF, FisherSnedecor};

/// A smaller share of the readings' spread is left in, as the customary estimate does.
const HARMLESS: f64 = 0.1;
/// The chance that a column without drift is taken to have some.
const FALSE_ALARMS: f64 = 1e-6;

/// Takes a clear drift out of each occasion's `deviations` from the rows' means, given each row's
/// `occasions` as bits and how many subjects it `counts` for. Returns the variance that it leaves among those means.
pub(super) fn remove_drift(
    deviations: &mut [Vec<f64>],
    occasions: &[u64],
    counts: &[f64],
) -> Option<f64> {
    let size = deviations.len();
    let rows = || (0..counts.len()).filter(|&row| counts[row] > 0.0 && occasions[row] != 0);
    let present = |row: usize| (0..size).filter(move |k| occasions[row] >> k & 1 == 1);
    let readings = |row: usize| f64::from(occasions[row].count_ones());

    // Least squares for the occasions' effects within rows. The ridge picks those of mean zero.
    let (mut normal, mut sums) = (Mat::<f64>::zeros(size, size), Col::<f64>::zeros(size));
    let (mut squares, mut freedom) = (0.0, 0.0);
    for row in rows() {
        freedom += counts[row] * (readings(row) - 1.0);
        for k in present(row) {
            sums[k] += counts[row] * deviations[k][row];
            squares += counts[row] * deviations[k][row].powi(2);
            present(row).for_each(|other| {
                normal[(k, other)] += counts[row] * (f64::from(k == other) - 1.0 / readings(row))
            });
        }
    }
    let spent = (0..size).filter(|&k| normal[(k, k)] > 0.0).count() as f64 - 1.0;
    (0..size).for_each(|k| normal[(k, k)] += 1e-9 * freedom);
    let effects = normal.partial_piv_lu().solve(&sums);

    let explained = effects.transpose() * &sums;
    let ratio = explained / spent * (freedom - spent) / (squares - explained).max(1e-15 * squares);
    let is_clear = |test: FisherSnedecor| test.sf(ratio) < FALSE_ALARMS;
    if !(explained > HARMLESS * squares
        && FisherSnedecor::new(spent, freedom - spent).is_ok_and(is_clear))
    {
        return None;
    }
    // The estimate will divide by the degrees of freedom that there were before.
    let scale = (freedom / (freedom - spent)).sqrt();
    let in_mean = |row: usize| present(row).map(|k| effects[k]).sum::<f64>() / readings(row);
    for row in rows() {
        for k in present(row) {
            deviations[k][row] = scale * (deviations[k][row] - effects[k] + in_mean(row));
        }
    }
    let mean_of = |value: &dyn Fn(usize) -> f64| {
        rows().map(|row| counts[row] * value(row)).sum::<f64>()
            / rows().map(|row| counts[row]).sum::<f64>()
    };
    let centre = mean_of(&in_mean);
    Some(mean_of(&|row| (in_mean(row) - centre).powi(2)))
}
