//! Numbers as reports and figures write them.

use undilute::TableRow;

/// Four significant digits.
pub fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size if (1e-4..1e7).contains(&size) => {
            format!("{value:.*}", (3.0 - size.log10().floor()).max(0.0) as usize)
        }
        _ => format!("{value:.3e}"),
    }
}

/// A step or a count: at most four significant digits, without trailing zeros.
pub fn step(value: f64) -> String {
    let text = number(value);
    if !text.contains('.') || text.contains('e') {
        return text;
    }
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// A probability to two places, which never claims certainty.
pub fn probability(value: f64) -> String {
    if value > 0.99 { ">0.99".to_owned() } else { format!("{value:.2}") }
}

/// A p-value as medical journals ask for it: two places, or three below 0.1.
///
/// ```
/// use undilute_cli::numbers::p_value;
///
/// assert_eq!([0.0004, 0.046, 0.46].map(p_value), ["<0.001", "0.046", "0.46"]);
/// ```
pub fn p_value(value: f64) -> String {
    match value {
        ..0.001 => "<0.001".to_owned(),
        ..0.1 => format!("{value:.3}"),
        _ => probability(value),
    }
}

/// A level's events and rows, as in `12 / 80`, or its rows alone.
pub fn counts(row: &TableRow) -> Option<String> {
    let rows = step(row.rows?);
    Some(row.events.map_or(rows.clone(), |events| format!("{} / {rows}", step(events))))
}
