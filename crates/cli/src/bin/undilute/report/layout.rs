//! Numbers, lists, lines and tables on a terminal.

use comfy_table::{CellAlignment, Table, presets};
use undilute_cli::numbers::number;

const WIDTH: usize = 100;

/// The text with its control characters spelled out, so that a name cannot steer the terminal.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() })
        .collect()
}

pub fn interval(low: f64, high: f64) -> String {
    format!("{} to {}", number(low), number(high))
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first items, and a count of the rest.
pub fn listing(items: impl ExactSizeIterator<Item = String>) -> String {
    const SHOWN: usize = 12;
    let rest = items.len().saturating_sub(SHOWN);
    let shown = Vec::from_iter(items.take(SHOWN)).join(", ");
    if rest > 0 { format!("{shown} and {rest} more") } else { shown }
}

#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn line(&mut self, text: &str) {
        let options = textwrap::Options::new(WIDTH).subsequent_indent("  ").break_words(false);
        self.0 += &(textwrap::fill(&printable(text), options) + "\n");
    }

    /// A table with names down its left side and the rest aligned to the right.
    pub fn table(
        &mut self,
        header: impl IntoIterator<Item = impl AsRef<str>>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        let mut table = Table::new();
        table
            .load_style(presets::NOTHING)
            .set_header(header.into_iter().map(|cell| printable(cell.as_ref())));
        table.add_rows(rows.into_iter().map(|row| row.into_iter().map(|cell| printable(&cell))));
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((2, 0));
            column.set_cell_alignment(if index == 0 {
                CellAlignment::Left
            } else {
                CellAlignment::Right
            });
        }
        self.0 += &format!("\n{}\n\n", table.trim_fmt());
    }

    pub fn finish(self) -> String {
        self.0
    }
}
