//! What one cell of text says.

use super::Decimal;

const MISSING: [&str; 8] = ["", ".", "NA", "N/A", "NaN", "#N/A", "<NA>", "NULL"];

/// Whether a cell is one of the spellings of "missing" that need no option.
pub fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|code| cell.eq_ignore_ascii_case(code))
}

/// What a spreadsheet shows for a formula that failed. `#N/A` means missing.
const FORMULA_ERRORS: [&str; 8] =
    ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"];
/// Stands in a sheet's text for a formula whose result the workbook does not hold.
pub const UNCALCULATED: &str = "#UNCALCULATED!";

/// Whether a cell is a formula with no result.
pub fn is_failed_formula(cell: &str) -> bool {
    cell == UNCALCULATED || FORMULA_ERRORS.contains(&cell)
}

/// Whether a cell is a number, perhaps dressed up as in `12%`, `$1,200` or `<0.5`.
pub fn resembles_number(cell: &str) -> bool {
    let dressing = |c: char| c.is_whitespace() || "+-−<>%$€£¥()".contains(c);
    let core = cell.trim_matches(dressing);
    let digits_and_marks = core.contains(char::is_numeric)
        && core.chars().all(|c| c.is_numeric() || c.is_whitespace() || ".,'".contains(c));
    digits_and_marks || Notation::COMMA.parse(core).or(Notation::POINT.parse(core)).is_some()
}

/// How numbers are written.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Notation {
    pub decimal: Decimal,
    /// Whether the other mark may group thousands. Only the user can say: 1,234 reads both ways.
    grouped: bool,
}

impl Notation {
    pub const POINT: Self = Self { decimal: Decimal::Point, grouped: false };
    const COMMA: Self = Self { decimal: Decimal::Comma, grouped: false };

    pub fn stated(decimal: Decimal) -> Self {
        Self { decimal, grouped: true }
    }

    /// The notation of most of the cells that can be read only one way.
    pub fn detect<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> Self {
        let votes = |notation: Self| {
            let (decimal, _) = notation.marks();
            let marked = cells.clone().filter(|cell| cell.contains(decimal));
            marked
                .filter(|cell| notation.parse(cell).is_some() && !is_grouped(cell, decimal))
                .count()
        };
        let commas = votes(Self::COMMA);
        if commas > 0 && commas > votes(Self::POINT) { Self::COMMA } else { Self::POINT }
    }

    /// The number in a cell, NaN if it is missing, or `None` for a word.
    #[inline]
    pub fn parse(self, cell: &str) -> Option<f64> {
        if self.decimal == Decimal::Point
            && let Ok(number) = fast_float2::parse(cell)
        {
            return Some(number);
        }
        if is_missing(cell) { Some(f64::NAN) } else { self.parse_respelled(cell) }
    }

    fn parse_respelled(self, cell: &str) -> Option<f64> {
        let (decimal, group) = self.marks();
        let (whole, fraction) = cell.split_once(decimal).unwrap_or((cell, ""));
        let groups_well = self.grouped && is_grouped(whole, group) && !fraction.contains(group);
        if cell.contains(group) && !groups_well {
            return None;
        }
        // On the stack, as every cell of a file with decimal commas comes this way.
        let mut plain = [0; 64];
        let mut length = 0;
        for c in cell.chars().filter(|&c| c != group) {
            *plain.get_mut(length)? = match c {
                '−' => b'-',
                _ if c == decimal => b'.',
                _ => u8::try_from(c).ok()?,
            };
            length += 1;
        }
        fast_float2::parse(&plain[..length]).ok()
    }

    /// The decimal mark and the grouping mark.
    fn marks(self) -> (char, char) {
        match self.decimal {
            Decimal::Point => ('.', ','),
            Decimal::Comma => (',', '.'),
        }
    }
}

/// Whether `text` could be a whole number with `mark` between its thousands.
fn is_grouped(text: &str, mark: char) -> bool {
    let mut groups = text.trim_start_matches(['+', '-', '−']).split(mark);
    let leads = |first: &str| (1..=3).contains(&first.len()) && !first.starts_with('0');
    groups.next().is_some_and(leads)
        && groups.all(|group| group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit()))
}
