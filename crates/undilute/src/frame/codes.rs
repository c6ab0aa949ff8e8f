//! Numbers such as -9999, or a 9 among 0s and 1s, that may stand for "missing".

use crate::error::{Error, Result};
use crate::note::Note;
use crate::table::{Table, UsedRows};
use crate::terms::range;

/// How many times the range of the other values a familiar code must lie beyond them.
const CODE_GAP: f64 = 3.0;
/// The same for any other whole number; so wide that no skewed count comes near.
const OTHER_GAP: f64 = 1000.0;
/// A gap in a scale is no accident if about this many rows would have fallen in it. The chance
/// of none is then e⁻¹², which leaves room for a wide table's thousands of columns.
const ROWS_EXPECTED_IN_GAP: f64 = 12.0;

/// Refuses a column in which a likely code repeats. A lone one may be an outlier, and gets a note.
///
/// Values for which `is_real` holds are above suspicion.
pub(crate) fn check_codes(
    table: &Table,
    column: usize,
    rows: &UsedRows,
    is_real: impl Fn(f64) -> bool,
) -> Result<Option<Note>> {
    let Some(values) = table.columns()[column].numbers().filter(|_| !table.coding().unchecked)
    else {
        return Ok(None);
    };
    let (name, values) = (&table.names()[column], rows.select(values));
    if !may_hold_codes(range(values.iter().copied())) {
        return Ok(None);
    }
    let declared = table.coding().real(name);
    let mut suspects = far_codes(&values);
    if suspects.is_empty() {
        suspects = near_codes(&values);
    }
    suspects.retain(|value| !declared.contains(value) && !is_real(*value));
    suspects.sort_by(f64::total_cmp);
    let Some(run) = suspects.chunk_by(|a, b| a == b).max_by_key(|run| run.len()) else {
        return Ok(None);
    };
    let (column, value) = (name.clone(), run[0]);
    let row = rows.indices[values.iter().position(|&own| own == value).unwrap_or(0)] + 1;
    match run.len() {
        1 => Ok(Some(Note::PossibleCode { column, row, value })),
        count => Err(Error::MissingCode { column, row, value, count }),
    }
}

/// Whether a column with this least and greatest value is worth a closer look.
pub(super) fn may_hold_codes(range: [f64; 2]) -> bool {
    range.into_iter().any(|end| is_large_code(end) || is_small_code(end) || is_large_whole(end))
}

/// The rows' values that lie far outside the rest.
fn far_codes(values: &[f64]) -> Vec<f64> {
    let ends = range(values.iter().copied());
    let is_candidate =
        |value| is_large_code(value) || ends.contains(&value) && is_large_whole(value);
    // Surveys use several codes at once, so none of them counts among the rest.
    let [low, high] = range(values.iter().copied().filter(|&value| !is_candidate(value)));
    // With no spread to compare with, this is a two-valued or zero-inflated column.
    if low >= high {
        return Vec::new();
    }
    let is_far = |&value: &f64| {
        let gap = (low - value).max(value - high) / (high - low);
        // Beside scores of 70 to 75, a 99 is many ranges away and yet of their order.
        let other_order = value.abs() > 2.0 * high.abs().max(low.abs());
        let other_sign = value < 0.0 && low >= 0.0;
        let code_is_far =
            if gap > CODE_GAP { other_order || other_sign } else { other_sign && value <= -99.0 };
        value.is_finite() && gap > OTHER_GAP || code_is_far && is_large_code(value)
    };
    values.iter().copied().filter(is_far).collect()
}

/// The rows' values that are codes by their sign, or by the gap that parts them from a scale.
fn near_codes(values: &[f64]) -> Vec<f64> {
    let is_code = |value: f64| is_large_code(value) || is_small_code(value);
    let [least, greatest] = range(values.iter().copied());
    if !is_code(least) && !is_code(greatest) {
        return Vec::new();
    }
    let mut sorted = Vec::from_iter(values.iter().copied().filter(|value| !value.is_nan()));
    sorted.sort_unstable_by(f64::total_cmp);
    let (negative, rest) = sorted.split_at(sorted.partition_point(|&value| value < 0.0));
    if !negative.iter().all(|&value| is_code(value)) {
        return Vec::new();
    }
    let runs = Vec::from_iter(rest.chunk_by(|a, b| a == b));
    if negative_codes(negative, &runs) { negative.to_vec() } else { codes_above_scale(&runs) }
}

/// Whether negative codes sit apart from `runs` of equal values, none of which is negative.
fn negative_codes(negative: &[f64], runs: &[&[f64]]) -> bool {
    let ([.., nearest], [first, .., last]) = (negative, runs) else { return false };
    let (low, high) = (first[0], last[0]);
    // Contrasts such as -3, -1, 1, 3 have no zero either.
    let is_contrast = high == -negative[0];
    !is_contrast && (low >= 1.0 || *nearest <= -7.0 || high >= -100.0 * negative[0])
}

/// The codes that follow a well-filled scale of whole numbers after a gap, as 7 and 9 follow 1, 2.
fn codes_above_scale(runs: &[&[f64]]) -> Vec<f64> {
    let is_code = |run: &[f64]| is_large_code(run[0]) || is_small_code(run[0]);
    let Some(mut top) = runs.iter().rposition(|run| !is_code(run)) else { return Vec::new() };
    while runs.get(top + 1).is_some_and(|next| next[0] == runs[top][0] + 1.0) {
        top += 1;
    }
    let (scale, codes) = runs.split_at(top + 1);
    let ([.., below, highest], [.., last]) = (scale, codes) else { return Vec::new() };
    let is_scale = below[0] + 1.0 == highest[0]
        && scale[0][0] <= 1.0
        && scale.iter().all(|run| run[0].fract() == 0.0);
    // A designed experiment has as many rows at its highest dose as at the others.
    let is_design = runs.iter().all(|run| run.len() == last.len());
    let unused = last[0] - highest[0] - codes.len() as f64;
    let rows_of_codes: usize = codes.iter().map(|run| run.len()).sum();
    let rows_at_top = highest.len().min(below.len());
    let expected = unused * (rows_at_top as f64 * rows_of_codes.min(rows_at_top) as f64).sqrt();
    let is_apart = expected >= ROWS_EXPECTED_IN_GAP && (unused >= 2.0 || last[0] == 9.0);
    if is_scale && !is_design && is_apart { codes.concat() } else { Vec::new() }
}

fn is_large_whole(value: f64) -> bool {
    value.abs() >= 99.0 && value.fract() == 0.0
}

/// The codes that surveys give to "refused", "don't know" and "not asked" on a short scale.
fn is_small_code(value: f64) -> bool {
    value.fract() == 0.0 && ((7.0..=9.0).contains(&value) || (-9.0..=-1.0).contains(&value))
}

/// Whether a value is written like -9, 77, 999, 5555, 9998 or 999.9.
fn is_large_code(value: f64) -> bool {
    let size = value.abs();
    if size.fract() != 0.0 {
        return [99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99].contains(&size);
    }
    let Some(length) = (size as u64).checked_ilog10().filter(|&log| log < 15) else {
        return false;
    };
    let ones = (10_u64.pow(length + 1) - 1) / 9;
    let (whole, nines) = (size as u64, 9 * ones);
    match length + 1 {
        1 => value == -9.0,
        2 | 3 => whole >= nines - 2 || whole == 7 * ones || whole == 8 * ones,
        _ => whole >= nines - 2 || whole.is_multiple_of(ones),
    }
}
