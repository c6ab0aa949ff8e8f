//! What calamine does not report, or only by parsing a whole sheet again, from the workbook's XML.

use std::io::{Cursor, Read};

use memchr::{memmem, memrchr};
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::{Position, invalid};
use crate::read::ReadError;

/// A rectangle of cells.
pub struct Range {
    pub first: Position,
    pub last: Position,
}

/// How a sheet is shown.
#[derive(Default)]
pub struct Markup {
    pub merged: Vec<Range>,
    pub hidden_rows: usize,
    pub hidden_columns: usize,
}

pub struct Package<'a>(ZipArchive<Cursor<&'a [u8]>>);

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, ReadError> {
        ZipArchive::new(Cursor::new(bytes)).map(Self).map_err(invalid)
    }

    /// Whether the workbook asks Excel not to trust the stored results of its formulas.
    pub fn recalculates_on_load(&mut self) -> Result<bool, ReadError> {
        let workbook = self.part("workbook.xml")?;
        Ok(tags(&workbook, "calcPr").any(|tag| is_set(&tag, "fullCalcOnLoad")))
    }

    pub fn markup(&mut self, sheet: &str) -> Result<Markup, ReadError> {
        let id = look_up(&self.part("workbook.xml")?, "sheet", ("name", sheet), "id")?;
        let links = self.part("workbook.xml.rels")?;
        let xml = self.part(&look_up(&links, "Relationship", ("Id", &id), "Target")?)?;

        let merged = tags(&xml, "mergeCell").filter_map(|tag| range(&attribute(&tag, "ref")?));
        let mut markup = Markup { merged: merged.collect(), ..Markup::default() };
        for tag in tags(&xml, "hidden").filter(|tag| is_set(tag, "hidden")) {
            let number = |name| attribute(&tag, name)?.parse::<u16>().ok().map(usize::from);
            match (tag.local_name().as_ref(), number("min"), number("max")) {
                ("row", ..) => markup.hidden_rows += 1,
                ("col", Some(min), Some(max)) => markup.hidden_columns += (min..=max).count(),
                _ => {}
            }
        }
        Ok(markup)
    }

    /// The file whose path ends as given. Writers differ in folders, slashes and letter case.
    fn part(&mut self, ending: &str) -> Result<Vec<u8>, ReadError> {
        let plain = |path: &str| path.replace('\\', "/").to_lowercase();
        let wanted = format!("/{}", plain(ending).trim_start_matches(['/', '.']));
        for at in 0..self.0.len() {
            let mut file = self.0.by_index(at).map_err(invalid)?;
            let path = String::from_utf8_lossy(file.name_raw());
            if format!("/{}", plain(&path)).ends_with(&wanted) {
                let mut xml = Vec::new();
                file.read_to_end(&mut xml).map_err(invalid)?;
                return Ok(xml);
            }
        }
        Err(invalid(format!("it lacks {ending}")))
    }
}

/// The tags in or after which `word` occurs. Searching is many times faster than parsing.
fn tags<'a>(xml: &'a [u8], word: &'a str) -> impl Iterator<Item = BytesStart<'a>> {
    let mut searched = 0;
    memmem::find_iter(xml, word.as_bytes()).filter_map(move |at| {
        let from = std::mem::replace(&mut searched, at);
        let start = from + memrchr(b'<', &xml[from..at])?;
        match quick_xml::Reader::from_reader(&xml[start..]).read_event().ok()? {
            Event::Start(tag) | Event::Empty(tag) => Some(tag),
            _ => None,
        }
    })
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let found = tag.attributes().flatten().find(|found| found.key.local_name().as_ref() == name)?;
    Some(quick_xml::escape::unescape(&found.value).ok()?.into_owned())
}

fn is_set(tag: &BytesStart, name: &str) -> bool {
    matches!(attribute(tag, name).as_deref(), Some("1" | "true"))
}

/// One attribute of the element that has the given value for another.
fn look_up(
    xml: &[u8],
    element: &str,
    (key, value): (&str, &str),
    wanted: &str,
) -> Result<String, ReadError> {
    let tag = tags(xml, element).find(|tag| attribute(tag, key).as_deref() == Some(value));
    tag.and_then(|tag| attribute(&tag, wanted))
        .ok_or_else(|| invalid(format!("it does not say where '{value}' is")))
}

/// Parses `B2:D7`.
fn range(text: &str) -> Option<Range> {
    let position = |name: &str| {
        let (letters, digits) = name.split_at(name.find(|c: char| !c.is_ascii_uppercase())?);
        let column = letters.bytes().try_fold(0_u32, |sum, letter| {
            sum.checked_mul(26)?.checked_add(u32::from(letter - b'A') + 1)
        })?;
        Some((digits.parse::<u32>().ok()?.checked_sub(1)?, column.checked_sub(1)?))
    };
    let (first, last) = text.split_once(':')?;
    Some(Range { first: position(first)?, last: position(last)? })
}
