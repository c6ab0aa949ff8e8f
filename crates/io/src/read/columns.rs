//! Decides whether each raw column holds numbers or labels.

use std::collections::HashSet;

use rayon::prelude::*;
use undilute::{Column, Labels, Table};

use super::cell::{Notation, UNCALCULATED, is_failed_formula, is_missing, resembles_number};
use super::declared::{self, Declared, ValueLabels};
use super::raw::{Doubts, Lines, RawColumn, RawTable, Words};
use super::{ColumnValue, Loaded, Needed, Place, ReadError, ReadOptions};

const TOTAL_LABELS: [&str; 4] = ["total", "totals", "grand total", "sum"];

pub fn finish(raw: RawTable, options: &ReadOptions) -> Result<Loaded, ReadError> {
    let RawTable { columns, lines, notation, doubts, mut notes } = raw;
    if columns.first().is_none_or(|column| column.numbers.is_empty()) {
        return Err(ReadError::NoData);
    }
    check_named_columns(&columns, options)?;
    check_totals(&columns, &lines)?;

    let first_named = columns.iter().position(|column| !column.name.is_empty()).unwrap_or(0);
    let typing = Typing::new(options, &lines, notation, &doubts, first_named);
    // Collected whole, so that the error reported is the leftmost at any thread count.
    let verdicts: Vec<_> =
        columns.into_par_iter().enumerate().map(|(at, raw)| typing.column(at, raw)).collect();

    let (mut kept, mut unneeded) = (Vec::new(), HashSet::new());
    for verdict in verdicts {
        let Verdict { name, column, note } = verdict.map_err(|error| *error)?;
        notes.extend(note);
        if typing.is_needed(&name) || unneeded.insert(name.clone()) {
            kept.extend(column.map(|column| (name, column)));
        }
    }
    if kept.is_empty() {
        return Err(ReadError::OnlyRowNames);
    }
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

impl Verdict {
    /// A column that its file declares to be text. Nothing in it is guessed to mean missing.
    fn strings(raw: RawColumn, order: &[String], codes: &[&str]) -> Result<Self, ReadError> {
        let mut words = raw.words.unwrap_or_default();
        words.remove(|word| is_among(codes, word));
        let labels = declared::in_order(Labels::new(words.by_row(raw.numbers.len())), order)?;
        Ok(Self { name: raw.name, column: Some(labels.into()), note: None })
    }
}

struct Typing<'a> {
    options: &'a ReadOptions,
    /// The names in `options.needed`.
    listed: HashSet<&'a str>,
    lines: &'a Lines,
    notation: Notation,
    doubts: &'a Doubts,
    /// Unnamed columns before this one are row names.
    first_named: usize,
}

impl<'a> Typing<'a> {
    fn new(
        options: &'a ReadOptions,
        lines: &'a Lines,
        notation: Notation,
        doubts: &'a Doubts,
        first_named: usize,
    ) -> Self {
        let listed = match &options.needed {
            Needed::All => HashSet::new(),
            Needed::Only(names) | Needed::AllBut(names) => {
                names.iter().map(String::as_str).collect()
            }
        };
        Self { options, listed, lines, notation, doubts, first_named }
    }

    fn is_needed(&self, name: &str) -> bool {
        self.listed.contains(name) == matches!(self.options.needed, Needed::Only(_))
    }

    /// The error is boxed because a result is held for every column.
    fn column(&self, at: usize, mut raw: RawColumn) -> Result<Verdict, Box<ReadError>> {
        if raw.name.is_empty() {
            return Ok(self.unnamed(at, raw)?);
        }
        let codes = ColumnValue::applying(&self.options.na, &raw.name);
        match raw.declared.take() {
            Some(Declared::Strings) => return Ok(Verdict::strings(raw, &[], &codes)?),
            Some(Declared::Categories(order)) => return Ok(Verdict::strings(raw, &order, &codes)?),
            Some(Declared::Codes(labels)) => return Ok(self.labelled(at, raw, &labels, &codes)?),
            None => {}
        }
        let is_text = self.options.is_text(&raw.name);
        if is_text {
            spell_numbers(&mut raw);
        }
        let words = self.present_words(&mut raw, &codes);
        self.check_formulas(at, &raw, &words)?;

        let column = if !is_text && (!mostly_labels(&words) || raw.has_numbers()) {
            self.check_commas(at, &raw.name)?;
            self.parse_words(at, &mut raw, &words)?;
            make_missing(&mut raw, self.numbers(&codes));
            self.check_finite(at, &raw)?;
            Column::Numeric(raw.numbers.into())
        } else {
            Column::Text(Labels::new(words.by_row(raw.numbers.len())))
        };
        Ok(Verdict { name: raw.name, column: Some(column), note: None })
    }

    /// Numbers with value labels are categories if all of them have one. Otherwise they are
    /// measurements, of which the few with labels are usually codes such as 99 for "refused".
    fn labelled(
        &self,
        at: usize,
        mut raw: RawColumn,
        labels: &ValueLabels,
        codes: &[&str],
    ) -> Result<Verdict, ReadError> {
        let by_label = labels.iter().filter(|(_, label)| is_among(codes, label));
        make_missing(&mut raw, by_label.map(|(&code, _)| code.into()).chain(self.numbers(codes)));
        self.check_finite(at, &raw)?;
        let values = declared::Values::new(&raw.numbers, labels);
        let wants_codes = self.options.codes.contains(&raw.name);
        let is_text = self.options.is_text(&raw.name);
        let (column, note) = if !wants_codes && (is_text || values.are_all_labelled()) {
            (values.to_labels(&raw.numbers)?.into(), None)
        } else {
            let is_news = !wants_codes && self.is_needed(&raw.name);
            let note = values.note_on_labels(&raw.name).filter(|_| is_news);
            (raw.numbers.into(), note)
        };
        Ok(Verdict { name: raw.name, column: Some(column), note })
    }

    /// Takes a column's words, less those that mean missing.
    fn present_words(&self, raw: &mut RawColumn, codes: &[&str]) -> Words {
        let Some(mut words) = raw.words.take() else { return Words::default() };
        // Letter case counts only where it has to, as for sodium's `Na` beside a missing `NA`.
        let real = ColumnValue::applying(&self.options.not_na, &raw.name);
        let (exact, loose): (Vec<_>, Vec<_>) = real.iter().partition(|real| words.contains(real));
        words.remove(|word| {
            let is_real = exact.contains(&word) || is_among(&loose, word);
            is_among(codes, word) || (is_missing(word) && !is_real)
        });
        *words
    }

    fn check_formulas(&self, at: usize, raw: &RawColumn, words: &Words) -> Result<(), ReadError> {
        if !words.distinct().any(is_failed_formula) || !self.is_needed(&raw.name) {
            return Ok(());
        }
        for (row, word) in words.by_row(raw.numbers.len()).enumerate() {
            let Some(word) = word.filter(|word| is_failed_formula(word)) else { continue };
            let (place, column) = (self.lines.place(row, at), raw.name.clone());
            return Err(match word {
                UNCALCULATED => ReadError::Uncalculated { place, column },
                _ => ReadError::FormulaError { place, column, value: word.to_owned() },
            });
        }
        Ok(())
    }

    fn check_commas(&self, at: usize, name: &str) -> Result<(), ReadError> {
        match self.doubts.lists.get(&at).filter(|_| self.is_needed(name)).cloned() {
            Some((line, value)) => Err(ReadError::ListOrNumber {
                place: Place::Line(line),
                column: name.into(),
                value,
            }),
            None => Ok(()),
        }
    }

    fn unnamed(&self, at: usize, raw: RawColumn) -> Result<Verdict, ReadError> {
        let has_words = |words: &Words| !words.distinct().all(is_missing);
        let has_values = raw.words.as_deref().is_some_and(has_words) || raw.has_numbers();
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
        // A bare `--not-na NA` is for the columns of labels, and leaves it missing among numbers.
        let is_named = |real: &ColumnValue| real.column.as_ref() == Some(&raw.name);
        let has_real_labels =
            self.options.not_na.iter().any(|real| is_named(real) && is_missing(&real.value));
        for (row, word) in words.by_row(raw.numbers.len()).enumerate() {
            let Some(word) = word else { continue };
            match self.notation.parse(word).filter(|_| !(has_real_labels && is_missing(word))) {
                Some(number) => raw.numbers[row] = number,
                None if self.is_needed(&raw.name) => {
                    let (place, column) = (self.lines.place(row, at), raw.name.clone());
                    let is_below = |&data: &usize| matches!(place, Place::Line(own) if own < data);
                    let (value, data_line) =
                        (word.to_owned(), self.doubts.data_line.filter(is_below));
                    return Err(ReadError::StrayWord { place, column, value, data_line });
                }
                None => {}
            }
        }
        Ok(())
    }

    fn check_finite(&self, at: usize, raw: &RawColumn) -> Result<(), ReadError> {
        match raw.numbers.iter().position(|number| number.is_infinite()) {
            Some(row) if self.is_needed(&raw.name) => {
                let (place, column) = (self.lines.place(row, at), raw.name.clone());
                Err(ReadError::Infinite { place, column, value: raw.numbers[row] })
            }
            _ => Ok(()),
        }
    }

    /// The numbers among an option's values, written as in the file or as in our messages.
    fn numbers(&self, values: &[&str]) -> Vec<f64> {
        let parse = |value: &&str| self.notation.parse(value).or(Notation::POINT.parse(value));
        values.iter().filter_map(parse).collect()
    }
}

fn is_among(list: &[&str], word: &str) -> bool {
    list.iter().any(|listed| listed.eq_ignore_ascii_case(word))
}

fn make_missing(raw: &mut RawColumn, codes: impl IntoIterator<Item = f64>) {
    for code in codes {
        raw.numbers.iter_mut().filter(|n| **n == code).for_each(|n| *n = f64::NAN);
    }
}

/// Counts distinct words, so that a common `<0.1` or `refused` does not make numbers into labels.
fn mostly_labels(words: &Words) -> bool {
    let labels =
        words.distinct().filter(|word| is_missing(word) || !resembles_number(word)).count();
    2 * labels > words.distinct().len()
}

/// Gives an array's numbers a spelling. Text files keep their own, such as `007`.
fn spell_numbers(raw: &mut RawColumn) {
    for row in 0..raw.numbers.len() {
        if !raw.numbers[row].is_nan() {
            raw.push_word(row, &raw.numbers[row].to_string());
        }
    }
}
