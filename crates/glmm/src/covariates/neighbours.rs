//! In wide data, the few columns that tell most of each uncertain one.

use optim::Matrix;

use super::Data;

/// This many columns as good as replicates would remove most of a column's error.
pub(super) const MOST: usize = 5;
/// Columns whose neighbours are sought in one pass over the rest.
const BATCH: usize = 48;

/// For each of the `uncertain` columns, the `usable` ones whose correlation with it, within
/// subjects or between them, is greater than chance gives among so many.
pub(super) fn find(data: &Data, uncertain: &[usize], usable: &[usize]) -> Vec<Vec<usize>> {
    let (rows, subjects) = (data.readings.subject_of_row.len(), data.members.len());
    let freedom = [rows.saturating_sub(subjects), subjects - 1].map(|count| count as f64);
    let (all, chance) = (directions(data, usable), 2.0 * (usable.len() as f64).ln());
    let mut neighbours = vec![Vec::new(); data.profiles.len()];
    for batch in uncertain.chunks(BATCH) {
        let own = directions(data, batch);
        let correlations = [0, 1].map(|level| own[level].times_transposed(&all[level]));
        for (at, &column) in batch.iter().enumerate() {
            // The likelihood-ratio statistic of a correlation.
            let statistic = |level: usize, k: usize| {
                -freedom[level] * (-correlations[level][(at, k)].powi(2).min(1.0 - 1e-12)).ln_1p()
            };
            let judged =
                usable.iter().zip(0..).map(|(&j, k)| (j, statistic(0, k).max(statistic(1, k))));
            let mut clear = Vec::from_iter(judged.filter(|own| own.0 != column && own.1 > chance));
            clear.sort_by(|a, b| b.1.total_cmp(&a.1));
            neighbours[column] = clear.into_iter().take(MOST).map(|own| own.0).collect();
        }
    }
    neighbours
}

/// The columns' deviations within subjects, and their subjects' means, as rows of unit length.
fn directions(data: &Data, columns: &[usize]) -> [Matrix; 2] {
    let mut levels = data.split(&data.standardised(columns));
    for level in &mut levels {
        for row in level.values.chunks_mut(level.width) {
            row.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = 0.0);
            let length = crate::search::dot(row, row).sqrt();
            let scale = if length > 1e-8 { length.recip() } else { 0.0 };
            row.iter_mut().for_each(|value| *value *= scale);
        }
    }
    levels
}
