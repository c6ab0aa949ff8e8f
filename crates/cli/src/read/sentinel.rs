//! Finds numbers such as -9999 that may stand for "missing".

/// How many times the range of the other values a familiar code must lie beyond them.
const CODE_GAP: f64 = 3.0;
/// The same for any other whole number; so wide that no skewed count comes near.
const OTHER_GAP: f64 = 1000.0;

/// A value far from the rest of its column.
pub struct Suspect {
    pub value: f64,
    pub first_row: usize,
    pub count: usize,
}

/// The most frequent suspect among `values`, other than those declared `real`.
pub fn find(values: &[f64], real: &[f64]) -> Option<Suspect> {
    let (least, greatest) = range(values.iter().copied());
    let is_large_extreme = |value: f64| {
        (value == least || value == greatest) && value.abs() >= 99.0 && value.fract() == 0.0
    };
    let is_candidate = |value| looks_like_code(value) || is_large_extreme(value);
    if !is_candidate(least) && !is_candidate(greatest) {
        return None;
    }
    // Surveys use several codes at once, so none of them counts among the rest.
    let (low, high) = range(values.iter().copied().filter(|&value| !is_candidate(value)));
    // With no spread to compare with, this is a two-valued or zero-inflated column.
    if low >= high {
        return None;
    }
    let is_far = |value: f64| {
        let gap = (low - value).max(value - high) / (high - low);
        // Beside scores of 70 to 75, a 99 is many ranges away and yet of their order.
        let other_order = value.abs() > 2.0 * high.abs().max(low.abs());
        let other_sign = value < 0.0 && low >= 0.0;
        let code_is_far =
            if gap > CODE_GAP { other_order || other_sign } else { other_sign && value <= -99.0 };
        gap > OTHER_GAP || (code_is_far && looks_like_code(value))
    };
    let mut far =
        Vec::from_iter(values.iter().copied().filter(|v| is_far(*v) && !real.contains(v)));
    far.sort_by(f64::total_cmp);
    let run = far.chunk_by(|a, b| a == b).max_by_key(|run| run.len())?;
    let first_row = values.iter().position(|&value| value == run[0])?;
    Some(Suspect { value: run[0], first_row, count: run.len() })
}

/// The least and greatest values, passing over NaN.
fn range(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
        (if value < low { value } else { low }, if value > high { value } else { high })
    })
}

/// Whether a value is written like -9, 77, 999, 5555, 9998 or 999.9.
fn looks_like_code(value: f64) -> bool {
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
