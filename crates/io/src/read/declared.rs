//! What Stata, SAS and Parquet share: columns whose types the file declares, and their labels.

use std::collections::BTreeMap;
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use foldhash::HashMap;
use undilute::Labels;

use super::ReadError;
use super::raw::RawTable;
use super::source::Source;

pub type ValueLabels = BTreeMap<i32, String>;

pub enum Declared {
    /// Text, even where it looks like numbers.
    Strings,
    /// Text whose labels have this order.
    Categories(Box<[String]>),
    /// Numbers, of which some or all have labels.
    Codes(Arc<ValueLabels>),
}

/// Gives a whole file to a format's library. Some of them panic on damage that they do not look for.
pub fn read_whole(
    source: Source,
    format: &'static str,
    read: impl FnOnce(Vec<u8>) -> Result<RawTable, ReadError>,
) -> Result<RawTable, ReadError> {
    let mut bytes = Vec::new();
    source.into_reader().read_to_end(&mut bytes)?;
    catch_unwind(AssertUnwindSafe(|| read(bytes)))
        .unwrap_or_else(|_| Err(ReadError::Invalid { format, reason: "it is damaged".into() }))
}

/// The same labels, with those in `order` first and in that order.
pub fn in_order(labels: Labels, order: &[String]) -> Result<Labels, ReadError> {
    if order.is_empty() {
        return Ok(labels);
    }
    // Reversed, so that the first mention of a label counts.
    let rank: HashMap<&str, usize> =
        order.iter().enumerate().rev().map(|(rank, label)| (label.trim(), rank)).collect();
    let mut levels = Vec::from_iter(labels.levels().iter().enumerate());
    levels.sort_by_key(|(_, level)| rank.get(level.as_str()).unwrap_or(&usize::MAX));
    let mut recoded = vec![0; levels.len()];
    (0..).zip(&levels).for_each(|(new, &(old, _))| recoded[old] = new);
    let codes = labels.codes().iter().map(|code| code.map(|old| recoded[old as usize])).collect();
    Ok(Labels::ordered(levels.into_iter().map(|(_, level)| level.clone()).collect(), codes)?)
}

/// The values that occur in a column, ascending, each with its label if it has one.
pub struct Values<'a>(Vec<(f64, Option<&'a str>)>);

impl<'a> Values<'a> {
    pub fn new(numbers: &[f64], labels: &'a ValueLabels) -> Self {
        let mut values = Vec::from_iter(numbers.iter().copied().filter(|number| !number.is_nan()));
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        let label =
            |value: f64| labels.get(&(value as i32)).filter(|_| f64::from(value as i32) == value);
        Self(values.into_iter().map(|value| (value, label(value).map(String::as_str))).collect())
    }

    pub fn are_all_labelled(&self) -> bool {
        !self.0.is_empty() && self.0.iter().all(|(_, label)| label.is_some())
    }

    /// The column as labels in the order of their codes. A value without a label is its own.
    pub fn to_labels(&self, numbers: &[f64]) -> Result<Labels, ReadError> {
        let spell = |&(value, label): &(f64, Option<&str>)| {
            label.map_or_else(|| value.to_string(), Into::into)
        };
        let mut uses = HashMap::<String, usize>::default();
        self.0.iter().for_each(|entry| *uses.entry(spell(entry)).or_default() += 1);
        let level = |entry: &(f64, Option<&str>)| match spell(entry) {
            shared if uses[&shared] > 1 => format!("{shared} ({})", entry.0),
            own => own,
        };
        let code = |number: &f64| {
            (!number.is_nan()).then(|| self.0.partition_point(|(value, _)| value < number) as u32)
        };
        Ok(Labels::ordered(self.0.iter().map(level).collect(), numbers.iter().map(code).collect())?)
    }

    /// Warns that values with labels were read as numbers, if there are any.
    pub fn note_on_labels(&self, column: &str) -> Option<String> {
        const SHOWN: usize = 3;
        let mut labelled =
            self.0.iter().filter_map(|&(value, label)| Some((value, label?))).peekable();
        let first = labelled.peek()?.0;
        let shown = Vec::from_iter(
            labelled.by_ref().take(SHOWN).map(|(value, label)| format!("{value} = {label}")),
        );
        Some(format!(
            "read column '{column}' as numbers, as only some have labels ({}{}); give --na '{column}={first}' \
             if that means missing, or --text '{column}' to read labels",
            shown.join(", "),
            if labelled.next().is_some() { ", ..." } else { "" }
        ))
    }
}
