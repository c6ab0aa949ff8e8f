//! A single row that decides a column's effect, as a slipped decimal point does.

use optim::Sample;

use super::Frame;
use crate::note::{Note, rounded};
use crate::table::Column;
use crate::terms::{range, untransformed};

/// A row with this share of a column's variance shrinks its coefficient by as much.
const DOMINANT_SHARE: f64 = 1.0 / 3.0;
/// It must also lie this many times as far from the mean as any other row, which the largest
/// value of a merely skewed column seldom does.
const ISOLATION: f64 = 4.0;
/// With fewer rows than this, such a row is no surprise.
const FEWEST_ROWS: usize = 20;

/// A note on the first column that one row dominates, other than those `noted` already.
pub(crate) fn dominant_rows(frame: &Frame, sample: &Sample, noted: &[Note]) -> Option<Note> {
    let (design, rows) = (sample.design(), frame.rows.len());
    let is_noted = |name: &String| {
        noted.iter().any(|note| matches!(note, Note::PossibleCode { column, .. } if column == name))
    };
    let in_predictor = |column: usize| {
        let ([low, high], moments) = (design.range(column), sample.moments(column));
        let reach = (high - moments.mean).max(moments.mean - low) / moments.sd;
        // The range clears nearly every column without reading it.
        (reach * reach > 0.5 * DOMINANT_SHARE * rows as f64).then_some(())?;
        // A lone value is ordinary in a sparse column, and in an indicator.
        let source = &frame.variables.table.columns()
            [frame.variables.columns(frame.features.variables[column])[0]];
        (matches!(source, Column::Numeric(_)) && [low, high] != [0.0, 1.0]).then_some(())?;
        let values = Vec::from_iter((0..rows).map(|row| design.get(row, column)));
        let (row, value, share) = dominant(&values)?;
        let variables = &frame.variables;
        let (name, variable) = (&frame.features.names[column], frame.features.variables[column]);
        let transform = variables
            .transform(variables.columns(variable)[0])
            .filter(|_| !name.contains(['(', ':']));
        Some((name, (row, untransformed(value, transform), share)))
    };
    let response = &frame.response;
    let in_response = response.family.likelihood().is_least_squares().then(|| {
        let (row, value, share) = dominant(&response.values)?;
        Some((&response.name, (row, value + response.shift, share)))
    });
    let found = in_response.flatten().into_iter();
    let mut found = found
        .chain((0..design.covariates()).filter_map(in_predictor))
        .filter(|own| !is_noted(own.0));
    let (column, (row, value, share)) = found.next()?;
    let value = rounded(value);
    let row = frame.rows.indices[row] + 1;
    Some(Note::DominantRow { column: column.clone(), row, value, share, others: found.count() })
}

/// The row, its value and its share of the variance.
fn dominant(values: &[f64]) -> Option<(usize, f64, f64)> {
    (values.len() >= FEWEST_ROWS).then_some(())?;
    let total: f64 = values.iter().sum();
    let distance = |row: &usize| (values[*row] - total / values.len() as f64).abs();
    let row = (0..values.len()).max_by(|a, b| distance(a).total_cmp(&distance(b)))?;
    let share =
        distance(&row).powi(2) / (0..values.len()).map(|i| distance(&i).powi(2)).sum::<f64>();

    let others = || values.iter().enumerate().filter(|other| other.0 != row).map(|other| *other.1);
    let (centre, [low, high]) =
        ((total - values[row]) / (values.len() - 1) as f64, range(others()));
    // A rare indicator, with nothing else to compare with, is no slip.
    let is_isolated =
        low < high && (values[row] - centre).abs() > ISOLATION * (high - centre).max(centre - low);
    (share > DOMINANT_SHARE && is_isolated).then_some((row, values[row], share))
}
