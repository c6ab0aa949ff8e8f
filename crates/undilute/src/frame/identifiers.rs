//! Columns that only name or number the rows. In a file sorted by outcome, they predict it.

use std::collections::HashSet;

use crate::note::{Note, about};
use crate::table::Column;
use crate::terms::{Variable, Variables};

/// Fewer rows than this can count upwards by design, as doses do.
const FEWEST_COUNTED_ROWS: usize = 20;
/// Whole names, in lower case, that people and programs give to a row's number.
const IDENTIFIERS: [&str; 15] = [
    "index",
    "idx",
    "row",
    "rownames",
    "obs",
    "seqn",
    "record",
    "serial",
    "subject",
    "patient",
    "participant",
    "eid",
    "pid",
    "uid",
    "patid",
];
/// A column of consecutive numbers with one of these words in its name is a trend.
const TRENDS: [&str; 16] = [
    "t", "time", "trend", "period", "hour", "day", "date", "week", "month", "quarter", "year",
    "yr", "age", "dose", "rank", "n",
];

/// Takes out of the predictors those that identify rows or restate a group of readings, unless
/// they were asked for by name.
pub(super) fn set_aside(variables: &mut Variables, notes: &mut Vec<Note>) {
    let (table, mut identifiers) = (variables.table, Vec::new());
    let mut list = std::mem::take(&mut variables.list);
    let is_alone = list.len() == 1;
    list.retain(|&variable| {
        let Variable::Column(column) = variable else { return true };
        let name = &table.names()[column];
        if variables.is_namesake(column) {
            notes.push(Note::CopyOfNoisy { column: name.clone(), noisy: name.clone() });
            return false;
        }
        let identifies = match &table.columns()[column] {
            Column::Numeric(values) => {
                !table.coding().unchecked && numbers_rows(name, values, is_alone)
            }
            Column::Text(labels) => {
                let (mut seen, rows) = (HashSet::new(), labels.codes().len());
                let all_differ = labels.codes().iter().flatten().all(|code| seen.insert(code));
                all_differ && seen.len() > (rows / 2).max(1) && !table.coding().is_exact(name)
            }
            Column::Sparse { .. } => false,
        };
        let goes = identifies && !variables.requested.contains(&column);
        identifiers.extend(goes.then(|| name.clone()));
        !goes
    });
    variables.list = list;
    notes.extend(about(identifiers, |columns| Note::RowIdentifiers { columns }));
}

fn numbers_rows(name: &str, values: &[f64], is_alone: bool) -> bool {
    // Nearly every column is cleared by its first values.
    if values.iter().take(2).any(|value| value.fract() != 0.0) {
        return false;
    }
    let counts_up = values.len() >= FEWEST_COUNTED_ROWS
        && values.array_windows().all(|[before, after]| after - before == 1.0);
    if counts_up && !is_alone {
        let are_years = values[0] >= 1500.0 && values[values.len() - 1] <= 2200.0;
        let is_trend = |word: &String| TRENDS.contains(&word.strip_suffix('s').unwrap_or(word));
        // Names such as `3` and `x3` are those of a design matrix, where a trend is likelier.
        let is_in_matrix = name.trim_start_matches('x').bytes().all(|byte| byte.is_ascii_digit());
        if !are_years && !is_in_matrix && !words(name).iter().any(is_trend) {
            return true;
        }
    }
    let different =
        || values.iter().map(|value| value.to_bits()).collect::<foldhash::HashSet<_>>().len();
    // A few subjects may have been entered twice.
    is_named_as_identifier(name)
        && values.iter().all(|value| value.fract() == 0.0)
        && 10 * different() >= 9 * values.len()
}

fn is_named_as_identifier(name: &str) -> bool {
    // These two are what pandas and readr call an index that they have read back from a file.
    name.starts_with("Unnamed: ")
        || name == "...1"
        || IDENTIFIERS.iter().any(|known| name.eq_ignore_ascii_case(known))
        || match &words(name)[..] {
            [thing, number] if ["no", "nr", "num", "number"].contains(&&number[..]) => {
                IDENTIFIERS.contains(&&thing[..]) || ["id", "case", "sample"].contains(&&thing[..])
            }
            words => words.iter().any(|word| word == "id"),
        }
}

/// The words of a name such as `patientID` or `age_at_entry`, in lower case.
pub(crate) fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut after_lower) = (String::new(), false);
    for letter in name.chars() {
        if after_lower && letter.is_uppercase() {
            spaced.push(' ');
        }
        after_lower = letter.is_lowercase();
        spaced.extend(letter.to_lowercase());
    }
    spaced.split(|c: char| !c.is_alphabetic()).filter(|w| !w.is_empty()).map(Into::into).collect()
}
