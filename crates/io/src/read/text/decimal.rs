//! Tells a decimal comma from the comma in a list of choices, as in a survey's answer `1,2`.

use std::collections::{BTreeMap, HashSet};

use crate::read::cell::Notation;
use crate::read::{Decimal, Separator};

/// A question with more choices than this all but surely has some answer with three of them.
const MAX_CHOICE: u8 = 20;
/// What surveys number "other", "none" and the like.
const SPECIAL_CHOICES: [u8; 6] = [77, 88, 96, 97, 98, 99];
/// Fewer pairs than this often ascend by chance.
const MIN_PAIRS: usize = 4;

/// One column's cells among the first records, each with its line.
pub struct Sampled<'a> {
    pub column: usize,
    pub cells: Vec<(usize, &'a str)>,
}

/// The notation, and an example from each column that may hold lists. Those have no say in it.
pub fn detect(
    columns: Vec<Sampled>,
    separator: Separator,
) -> (Notation, BTreeMap<usize, (usize, String)>) {
    let vote = |columns: &[Sampled]| Notation::detect(columns.iter().flat_map(Sampled::texts));
    let (possible, mut voters): (Vec<_>, Vec<_>) =
        columns.into_iter().partition(|column| column.lists().is_some());
    // Where commas are decimal marks, programs seldom separate with them.
    let unlikely = separator == Separator::Comma && vote(&voters).decimal != Decimal::Comma;
    let mut examples = BTreeMap::new();
    for column in possible {
        match column.cells.iter().find(|(_, cell)| cell.contains(',')) {
            Some(&(line, cell)) if unlikely || column.is_like_answers() => {
                examples.insert(column.column, (line, cell.to_owned()));
            }
            _ => voters.push(column),
        }
    }
    (vote(&voters), examples)
}

impl Sampled<'_> {
    fn texts(&self) -> impl Iterator<Item = &str> + Clone {
        self.cells.iter().map(|&(_, cell)| cell)
    }

    /// The cells that have commas, as lists; `None` if one of them is surely a number.
    fn lists(&self) -> Option<Vec<Vec<u8>>> {
        let is_numeral = |cell: &&str| cell.contains(',') && !cell.contains(char::is_alphabetic);
        let lists: Vec<_> = self.texts().filter(is_numeral).map(choices).collect::<Option<_>>()?;
        (!lists.is_empty()).then_some(lists)
    }

    /// Whether the lists ascend, and mostly repeat what other rows chose alone. A scale in half
    /// points does too, so it is ruled out.
    fn is_like_answers(&self) -> bool {
        let lists = self.lists().unwrap_or_default();
        let alone = HashSet::<u8>::from_iter(self.texts().filter_map(|cell| cell.parse().ok()));
        let listed = HashSet::from_iter(lists.iter().flatten().copied());
        lists.iter().any(|list| list.len() > 2)
            || (lists.len() >= MIN_PAIRS
                && lists.iter().all(|list| list.is_sorted())
                && lists.iter().any(|list| list[1] != 5)
                && 2 * listed.intersection(&alone).count() > listed.len())
    }
}

/// The choices in a cell, or `None` for one such as `-1,2`, `1,05`, `3,3` or `72,5`.
fn choices(cell: &str) -> Option<Vec<u8>> {
    let mut list = Vec::new();
    for part in cell.split(',') {
        let choice: u8 = part.parse().ok()?;
        let is_plain = !part.starts_with(['0', '+']) || (part == "0" && list.is_empty());
        let is_offered = choice <= MAX_CHOICE || SPECIAL_CHOICES.contains(&choice);
        if !is_plain || !is_offered || list.contains(&choice) {
            return None;
        }
        list.push(choice);
    }
    Some(list)
}
