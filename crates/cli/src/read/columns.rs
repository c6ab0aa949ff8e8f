//! Decides what each raw column holds, and checks it.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;
use undilute::{Column, Labels, Table};

use super::cell::{Notation, resembles_number};
use super::raw::{Lines, RawColumn, RawTable, Words};
use super::{ColumnValue, Loaded, Needed, ReadError, ReadOptions, sentinel};

/// What pandas calls an index that it has read back from a file.
const PANDAS_INDEX: &str = "Unnamed: 0";
const TOTAL_LABELS: [&str; 4] = ["total", "totals", "grand total", "sum"];
/// A wide file could otherwise give thousands.
const MAX_COLUMN_NOTES: usize = 5;

pub fn finish(raw: RawTable, options: &ReadOptions) -> Result<Loaded, ReadError> {
    let RawTable { columns, lines, notation, mut notes } = raw;
    if columns.first().is_none_or(|column| column.numbers.is_empty()) {
        return Err(ReadError::NoData);
    }
    check_named_columns(&columns, options)?;
    check_totals(&columns, &lines)?;

    let first_named = columns.iter().position(|column| !column.name.is_empty()).unwrap_or(0);
    let judge = Judge::new(options, &lines, notation, first_named);
    // Collected whole, so that the error reported is the leftmost at any thread count.
    let verdicts: Vec<_> =
        columns.into_par_iter().enumerate().map(|(at, raw)| judge.column(at, raw)).collect();

    let (mut kept, mut column_notes, mut unneeded) = (Vec::new(), Vec::new(), HashSet::new());
    for verdict in verdicts {
        let Verdict { name, column, note } = verdict.map_err(|error| *error)?;
        column_notes.extend(note);
        if judge.is_needed(&name) || unneeded.insert(name.clone()) {
            kept.extend(column.map(|column| (name, column)));
        }
    }
    if kept.is_empty() {
        return Err(ReadError::OnlyRowNames);
    }
    let unsaid = column_notes.len().saturating_sub(MAX_COLUMN_NOTES);
    notes.extend(column_notes.into_iter().take(MAX_COLUMN_NOTES));
    notes.extend((unsaid > 0).then(|| format!("left out notes on {unsaid} more column(s)")));
    Ok(Loaded { table: Table::new(kept)?, notes })
}

fn check_named_columns(columns: &[RawColumn], options: &ReadOptions) -> Result<(), ReadError> {
    let names = || columns.iter().map(|column| &column.name);
    match options.named_columns().find(|&(_, name)| !names().any(|known| known == name)) {
        Some((option, name)) => Err(ReadError::UnknownColumn {
            option,
            name: name.clone(),
            columns: names().cloned().collect(),
        }),
        None => Ok(()),
    }
}

/// Refuses a last row that is called a total and is one: it would pass for an observation.
fn check_totals(columns: &[RawColumn], lines: &Lines) -> Result<(), ReadError> {
    let rows = columns[0].numbers.len();
    let label = columns
        .iter()
        .filter_map(|column| column.words.as_ref()?.by_row(rows).nth(rows - 1)?)
        .find(|word| TOTAL_LABELS.iter().any(|total| word.eq_ignore_ascii_case(total)));
    let ends_in_sum = |column: &RawColumn| {
        let (above, last) = (&column.numbers[..rows - 1], column.numbers[rows - 1]);
        let sum: f64 = above.iter().filter(|number| !number.is_nan()).sum();
        (sum - last).abs() < 1e-3 * last.abs()
    };
    match label {
        Some(label) if rows > 2 && columns.iter().any(ends_in_sum) => {
            Err(ReadError::Totals { place: lines.place(rows - 1, 0), label: label.to_owned() })
        }
        _ => Ok(()),
    }
}

/// What becomes of one column.
struct Verdict {
    name: String,
    /// `None` if it is left out of the table.
    column: Option<Column<'static>>,
    note: Option<String>,
}

struct Judge<'a> {
    options: &'a ReadOptions,
    /// The names in `options.needed`.
    listed: HashSet<&'a str>,
    lines: &'a Lines,
    notation: Notation,
    /// Unnamed columns before this one are row names.
    first_named: usize,
}

impl<'a> Judge<'a> {
    fn new(
        options: &'a ReadOptions,
        lines: &'a Lines,
        notation: Notation,
        first_named: usize,
    ) -> Self {
        let listed = match &options.needed {
            Needed::All => HashSet::new(),
            Needed::Only(names) | Needed::AllBut(names) => {
                names.iter().map(String::as_str).collect()
            }
        };
        Self { options, listed, lines, notation, first_named }
    }

    fn is_needed(&self, name: &str) -> bool {
        self.listed.contains(name) == matches!(self.options.needed, Needed::Only(_))
    }

    /// The error is boxed because a result is held for every column.
    fn column(&self, at: usize, mut raw: RawColumn) -> Result<Verdict, Box<ReadError>> {
        let is_text = self.options.is_text(&raw.name);
        if raw.name.is_empty() || (at == 0 && raw.name == PANDAS_INDEX && self.is_needed(&raw.name))
        {
            return Ok(self.unnamed(at, raw)?);
        }
        if is_text {
            spell_numbers(&mut raw);
        }
        let codes = ColumnValue::applying(&self.options.na, &raw.name);
        let mut words = raw.words.take().unwrap_or_default();
        words.remove(|word| codes.iter().any(|code| code.eq_ignore_ascii_case(word)));

        if !is_text && (!mostly_labels(&words) || raw.has_numbers()) {
            self.parse_words(at, &mut raw, &words)?;
            return Ok(self.numeric(at, raw, &self.numbers(&codes))?);
        }
        let RawColumn { name, numbers, .. } = raw;
        let cells = words.by_row(numbers.len());
        let present = cells.clone().flatten().count();
        let names_rows = present == words.distinct().len() && present > (numbers.len() / 2).max(1);
        Ok(if names_rows && !is_text && self.is_needed(&name) {
            let note = format!("set aside column '{name}' as row names, as its labels all differ");
            Verdict { name, column: None, note: Some(note) }
        } else {
            let labels = Labels::new(cells);
            let note =
                lookalikes(labels.levels()).filter(|_| self.is_needed(&name)).map(|(a, b)| {
                    format!(
                        "column '{name}' has both '{a}' and '{b}', which count as different labels"
                    )
                });
            Verdict { name, column: Some(Column::Text(labels)), note }
        })
    }

    fn unnamed(&self, at: usize, raw: RawColumn) -> Result<Verdict, ReadError> {
        let has_values = raw.words.is_some() || raw.has_numbers();
        let leads = at == 0 || at < self.first_named;
        if has_values && !leads && self.is_needed("") {
            return Err(ReadError::Unnamed { position: at + 1 });
        }
        let note = (has_values && leads)
            .then(|| format!("set aside the unnamed column {} as row names", at + 1));
        Ok(Verdict { name: raw.name, column: None, note })
    }

    /// Turns what was kept as text in a numeric column into numbers.
    fn parse_words(&self, at: usize, raw: &mut RawColumn, words: &Words) -> Result<(), ReadError> {
        if words.distinct().len() == 0 {
            return Ok(());
        }
        for (row, word) in words.by_row(raw.numbers.len()).enumerate() {
            let Some(word) = word else { continue };
            match self.notation.parse(word) {
                Some(number) => raw.numbers[row] = number,
                None if self.is_needed(&raw.name) => {
                    let (place, column) = (self.lines.place(row, at), raw.name.clone());
                    return Err(ReadError::StrayWord { place, column, value: word.to_owned() });
                }
                None => {}
            }
        }
        Ok(())
    }

    fn numeric(&self, at: usize, raw: RawColumn, codes: &[f64]) -> Result<Verdict, ReadError> {
        let RawColumn { name, mut numbers, .. } = raw;
        for code in codes {
            numbers.iter_mut().filter(|number| *number == code).for_each(|n| *n = f64::NAN);
        }
        let note = if self.is_needed(&name) { self.check(at, &name, &numbers)? } else { None };
        Ok(Verdict { name, column: Some(Column::Numeric(numbers.into())), note })
    }

    /// Refuses infinities and repeated suspects. A lone suspect may be an outlier: it gets a note.
    fn check(&self, at: usize, name: &str, numbers: &[f64]) -> Result<Option<String>, ReadError> {
        if let Some(row) = numbers.iter().position(|number| number.is_infinite()) {
            let place = self.lines.place(row, at);
            return Err(ReadError::Infinite { place, column: name.into(), value: numbers[row] });
        }
        let real = self.numbers(&ColumnValue::applying(&self.options.not_na, name));
        let Some(sentinel::Suspect { value, first_row, count }) = sentinel::find(numbers, &real)
        else {
            return Ok(None);
        };
        let place = self.lines.place(first_row, at);
        if count > 1 {
            return Err(ReadError::SuspiciousCode { place, column: name.into(), value, count });
        }
        Ok(Some(format!(
            "{place}: kept {value} in column '{name}', far from its other values; give \
             --na '{name}={value}' if it means missing"
        )))
    }

    /// The numbers among an option's values, written as in the file or as in our messages.
    fn numbers(&self, values: &[&str]) -> Vec<f64> {
        let parse = |value: &&str| self.notation.parse(value).or(Notation::POINT.parse(value));
        values.iter().filter_map(parse).collect()
    }
}

/// Counts distinct words, so that a common `<0.1` or `refused` does not make numbers into labels.
fn mostly_labels(words: &Words) -> bool {
    let labels = words.distinct().filter(|word| !resembles_number(word)).count();
    2 * labels > words.distinct().len()
}

/// Two labels that differ only in case or a final stop: a slip, or genotypes such as `Aa` and `aa`.
fn lookalikes(levels: &[String]) -> Option<(&String, &String)> {
    let mut seen = HashMap::new();
    let plain = |label: &str| label.trim_end_matches('.').to_lowercase();
    levels.iter().find_map(|label| Some((seen.insert(plain(label), label)?, label)))
}

/// Gives an array's numbers a spelling. Text files keep their own, such as `007`.
fn spell_numbers(raw: &mut RawColumn) {
    for row in 0..raw.numbers.len() {
        if !raw.numbers[row].is_nan() {
            raw.push_word(row, &raw.numbers[row].to_string());
        }
    }
}
