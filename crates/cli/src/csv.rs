//! Results as CSV, in which text stays text.

use undilute::Cells;

/// What makes a spreadsheet take a cell for a formula, even inside quotes.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// Columns of equal length under a header, with `blank` for a missing number.
///
/// Text is quoted, and gets a leading apostrophe if a spreadsheet would run it. A byte-order mark
/// comes first if any of it is not ASCII, because Excel otherwise misreads UTF-8.
///
/// ```
/// use undilute::Cells;
///
/// let columns = [("name", Cells::Text(vec![Some("=1+1".into())])), ("x", Cells::Numbers(vec![0.5]))];
/// assert_eq!(undilute_cli::csv::write(&columns, ""), "name,x\n\"'=1+1\",0.5\n");
/// ```
pub fn write(columns: &[(&str, Cells)], blank: &str) -> String {
    let is_plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let heading =
        |&(name, _): &(&str, _)| if is_plain(name) { name.to_owned() } else { text(name) };
    let mut csv = Vec::from_iter(columns.iter().map(heading)).join(",") + "\n";
    for row in 0..columns.first().map_or(0, |column| column.1.rows()) {
        let cell = |(_, cells): &(_, Cells)| match cells {
            Cells::Text(cells) => cells[row].as_deref().map(text).unwrap_or_default(),
            Cells::Numbers(cells) if cells[row].is_nan() => blank.to_owned(),
            Cells::Numbers(cells) => number(cells[row]),
            Cells::Flags(cells) => if cells[row] { "TRUE" } else { "FALSE" }.to_owned(),
        };
        csv += &(Vec::from_iter(columns.iter().map(cell)).join(",") + "\n");
    }
    if csv.is_ascii() { csv } else { format!("\u{feff}{csv}") }
}

/// Every digit, and no fraction for a count.
fn number(value: f64) -> String {
    let digits = format!("{value:?}");
    digits.strip_suffix(".0").map_or(digits.clone(), str::to_owned)
}

fn text(text: &str) -> String {
    let is_number = text.parse::<f64>().is_ok_and(f64::is_finite);
    let would_run = text.trim_start_matches(' ').starts_with(FORMULA_STARTS) && !is_number;
    format!("\"{}{}\"", if would_run { "'" } else { "" }, text.replace('"', "\"\""))
}
