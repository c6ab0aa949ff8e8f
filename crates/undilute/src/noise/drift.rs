//! A shift that every row shares from one occasion to the next, as after a recalibration.
//!
//! It is no error of the rows, and counting it as one would overcorrect.

use std::collections::BTreeMap;

use statrs::distribution::{ContinuousCDF, FisherSnedecor};

/// A smaller share of the readings' spread is left in, as the customary estimate does.
const HARMLESS: f64 = 0.1;
/// The chance that a column without drift is taken to have some.
const FALSE_ALARMS: f64 = 1e-6;

/// Centres each occasion's `deviations` if they clearly drift, and says whether they did. Rows are
/// compared only with those that have the same `occasions`.
pub(super) fn remove_drift(
    deviations: &mut [Vec<f64>],
    occasions: &[u64],
    counted: &[bool],
) -> bool {
    let replicated =
        || (0..counted.len()).filter(|&row| counted[row] && occasions[row].count_ones() > 1);
    // For each set of occasions, the number of rows and their sums.
    let mut totals = BTreeMap::<u64, (f64, Vec<f64>)>::new();
    let (mut squares, mut freedom) = (0.0, 0.0);
    for row in replicated() {
        let (count, sums) =
            totals.entry(occasions[row]).or_insert_with(|| (0.0, vec![0.0; deviations.len()]));
        *count += 1.0;
        freedom += f64::from(occasions[row].count_ones() - 1);
        for (sum, occasion) in sums.iter_mut().zip(&*deviations) {
            *sum += occasion[row];
            squares += occasion[row].powi(2);
        }
    }
    let explained: f64 = totals
        .values()
        .flat_map(|(count, sums)| sums.iter().map(move |sum| sum * sum / count))
        .sum();
    let spent: f64 = totals.keys().map(|bits| f64::from(bits.count_ones() - 1)).sum();
    let ratio = explained / spent * (freedom - spent) / (squares - explained).max(1e-15 * squares);
    let is_clear = |test: FisherSnedecor| test.sf(ratio) < FALSE_ALARMS;
    let drifts = explained > HARMLESS * squares
        && FisherSnedecor::new(spent, freedom - spent).is_ok_and(is_clear);
    if drifts {
        // The estimate will divide by the degrees of freedom that there were before.
        let scale = (freedom / (freedom - spent)).sqrt();
        for row in replicated() {
            let (count, sums) = &totals[&occasions[row]];
            for (occasion, sum) in deviations.iter_mut().zip(sums) {
                occasion[row] = scale * (occasion[row] - sum / count);
            }
        }
    }
    drifts
}
