//! Text columns, and which of their spellings are one label.

use std::borrow::Cow;
use std::collections::HashSet;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use crate::error::{Error, Result, require};
use crate::note::Note;

/// The soft hyphen, the zero-width space and joiners, and the byte-order mark.
const INVISIBLE: [char; 6] = ['\u{ad}', '\u{200b}', '\u{200c}', '\u{200d}', '\u{2060}', '\u{feff}'];

/// A text column, stored as its distinct labels and each row's position among them.
#[derive(Debug, Clone, PartialEq)]
pub struct Labels {
    levels: Vec<String>,
    codes: Vec<Option<u32>>,
}

impl Labels {
    /// Encodes one label for each row; `None` is a missing value.
    pub fn new<'s>(labels: impl Iterator<Item = Option<&'s str>>) -> Self {
        let mut seen = HashMap::default();
        let mut as_met = |label| {
            let next = seen.len() as u32;
            *seen.entry(label).or_insert(next)
        };
        let mut codes = Vec::from_iter(labels.map(|label| label.map(&mut as_met)));
        let mut levels = Vec::from_iter(seen);
        levels.sort_unstable();
        let mut sorted = vec![0; levels.len()];
        (0..).zip(&levels).for_each(|(rank, level)| sorted[level.1 as usize] = rank);
        codes.iter_mut().flatten().for_each(|code| *code = sorted[*code as usize]);
        Self { levels: levels.into_iter().map(|level| level.0.to_owned()).collect(), codes }
    }

    /// Categories in an order of their own, and each row's position among them. The first that
    /// occurs is the reference level of a fit.
    ///
    /// ```
    /// let dose = undilute::Labels::ordered(vec!["low".into(), "high".into()], vec![Some(1), None])?;
    /// assert_eq!(dose.get(0), Some("high"));
    /// # Ok::<(), undilute::Error>(())
    /// ```
    pub fn ordered(levels: Vec<String>, codes: Vec<Option<u32>>) -> Result<Self> {
        let mut seen = HashSet::with_capacity(levels.len());
        if let Some(label) = levels.iter().find(|label| !seen.insert(*label)) {
            let value = format!("'{label}' twice");
            return Err(Error::Option { option: "categories", rule: "distinct", value });
        }
        let last = codes.iter().flatten().max().map_or(-1.0, |&code| f64::from(code));
        let is_known = last < levels.len() as f64;
        require("a category's code", "below their number", last, is_known)?;
        Ok(Self { levels, codes })
    }

    /// Numbers as labels, from the least up.
    pub(crate) fn of_numbers(column: &super::Column) -> Self {
        let values = column.numbers().unwrap_or_default();
        let mut firsts = Vec::from_iter((0..values.len()).filter(|&row| !values[row].is_nan()));
        firsts.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        firsts.dedup_by_key(|row| values[*row]);
        let code = |value: &f64| firsts.partition_point(|&row| values[row] < *value) as u32;
        Self {
            codes: values.iter().map(|value| (!value.is_nan()).then(|| code(value))).collect(),
            levels: firsts.iter().filter_map(|&row| column.label(row)).collect(),
        }
    }

    /// The distinct labels: sorted, unless they were given in order.
    pub fn levels(&self) -> &[String] {
        &self.levels
    }

    /// Each row's position in [`levels`](Self::levels).
    pub fn codes(&self) -> &[Option<u32>] {
        &self.codes
    }

    /// The label of one row.
    pub fn get(&self, row: usize) -> Option<&str> {
        self.codes[row].map(|code| self.levels[code as usize].as_str())
    }

    pub(super) fn make_blank(&mut self, is_missing: impl Fn(&str) -> bool) {
        let missing = Vec::from_iter(self.levels.iter().map(|level| is_missing(level)));
        self.codes.iter_mut().for_each(|code| *code = code.filter(|&code| !missing[code as usize]));
    }

    /// The same column with each label's variants recoded as its commonest spelling.
    pub(super) fn merged(&self, column: &str, exact: bool, notes: &mut Vec<Note>) -> Self {
        // Case alone may tell two alleles apart.
        let exact = exact || matches!(&self.levels[..], [a, b] if a.len() == 1 && b.len() == 1);
        let keys = Vec::from_iter(self.levels.iter().map(|level| canonical(level, exact)));
        if keys.iter().zip(&self.levels).all(|(key, level)| key == level) {
            return self.clone();
        }
        // Of spellings that are equally common, the one that comes first wins.
        let mut counts = vec![(0_usize, 0); self.levels.len()];
        for (from_end, &code) in self.codes.iter().flatten().rev().enumerate() {
            counts[code as usize] = (counts[code as usize].0 + 1, from_end);
        }
        let mut commonest: HashMap<&str, usize> = HashMap::default();
        for (level, key) in keys.iter().enumerate() {
            let best = commonest.entry(key).or_insert(level);
            if counts[level] > counts[*best] {
                *best = level;
            }
        }
        let targets = Vec::from_iter(keys.iter().map(|key| commonest[&**key]));
        let is_respelt = |&level: &usize| {
            let [variant, label] =
                [level, targets[level]].map(|at| canonical(&self.levels[at], true));
            counts[level].0 > 0 && variant != label
        };
        let mut respelt = (0..targets.len()).filter(is_respelt);
        notes.extend(respelt.next().map(|level| Note::LabelsMerged {
            column: column.to_owned(),
            variant: self.levels[level].clone(),
            label: self.levels[targets[level]].clone(),
            others: respelt.count(),
        }));
        let codes = self.codes.iter().map(|code| code.map(|code| targets[code as usize] as u32));
        Self { levels: self.levels.clone(), codes: codes.collect() }
    }
}

/// The form that all spellings of a label share. Even `exact` labels take `79.0` for `79`, which
/// is how some programs write whole numbers.
pub(crate) fn canonical(label: &str, exact: bool) -> Cow<'_, str> {
    let is_whole = |digits: &&str| digits.bytes().all(|byte| byte.is_ascii_digit());
    let label = label.strip_suffix(".0").filter(is_whole).unwrap_or(label);
    if exact || label.bytes().all(|byte| byte.is_ascii_graphic() && !byte.is_ascii_uppercase()) {
        return label.into();
    }
    let normal: Cow<str> = if label.is_ascii() { label.into() } else { label.nfkc().collect() };
    let mut joined = String::with_capacity(normal.len());
    for word in normal.split(|c: char| c.is_whitespace() || INVISIBLE.contains(&c)) {
        // `1 2` is not `12`.
        if joined.ends_with(char::is_numeric) && word.starts_with(char::is_numeric) {
            joined.push(' ');
        }
        joined.push_str(word);
    }
    if is_genotype(&joined) { joined.into() } else { joined.to_lowercase().into() }
}

/// Whether a label is pairs of one letter, as `Aa` and `Aa/BB` are, in which case matters.
fn is_genotype(label: &str) -> bool {
    let mut letters = label.bytes().filter(|byte| !b"/|".contains(byte));
    while let Some(first) = letters.next() {
        let is_twin =
            |second: u8| first.is_ascii_alphabetic() && first.eq_ignore_ascii_case(&second);
        if !letters.next().is_some_and(is_twin) {
            return false;
        }
    }
    true
}

/// Finds labels among those of a fit, however they are spelt.
pub(crate) struct Spellings<'a> {
    as_given: HashMap<&'a str, usize>,
    canonical: std::cell::OnceCell<HashMap<Cow<'a, str>, usize>>,
    labels: &'a [String],
    exact: bool,
}

impl<'a> Spellings<'a> {
    pub fn new(labels: &'a [String], exact: bool) -> Self {
        let as_given = labels.iter().map(String::as_str).zip(0..).collect();
        Self { as_given, canonical: Default::default(), labels, exact }
    }

    pub fn position(&self, label: &str) -> Option<usize> {
        let index = || self.labels.iter().map(|own| canonical(own, self.exact)).zip(0..).collect();
        let respelt = || self.canonical.get_or_init(index).get(&*canonical(label, self.exact));
        self.as_given.get(label).or_else(respelt).copied()
    }

    /// The position of each row's label: `None` if it is missing, and `Some(None)` if it is new.
    pub fn of_rows(&self, column: &super::Column) -> Vec<Option<Option<usize>>> {
        let super::Column::Text(labels) = column else {
            let position = |row| column.label(row).map(|label| self.position(&label));
            return (0..column.rows()).map(position).collect();
        };
        let of_level = Vec::from_iter(labels.levels.iter().map(|level| self.position(level)));
        labels.codes.iter().map(|code| code.map(|code| of_level[code as usize])).collect()
    }
}
