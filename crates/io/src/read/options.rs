//! What the user and the caller can say about a file.

use strum::{EnumString, VariantArray};
pub use undilute::ColumnValue;

/// How to read a file. The default detects everything and checks every column.
///
/// ```
/// use undilute_io::{Needed, ReadOptions};
///
/// let mut options = ReadOptions::default();
/// options.na = vec!["age=-9999".parse()?];
/// options.needed = Needed::AllBut(vec!["batch".into()]);
/// # #[cfg(feature = "text")] {
/// let file = "age,batch\n31,1\n-9999,2\n58,lost\n";
/// assert_eq!(undilute_io::read_from(file.as_bytes(), &options)?.table.rows(), 3);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct ReadOptions {
    /// Further codes or labels for a missing value.
    pub na: Vec<ColumnValue>,
    /// Spellings of "missing", such as `NA`, that are real labels. Other values have no effect.
    pub not_na: Vec<ColumnValue>,
    /// Columns to read as labels, even if they hold numbers.
    pub text: Vec<String>,
    /// Columns to read as their numeric codes, even if the file has a label for each.
    pub codes: Vec<String>,
    /// Whether the file has one variable in each row, with its name first.
    pub transpose: bool,
    /// The sheet of a workbook, or the data set of a SAS transport file; by default, the first
    /// visible one with content.
    pub sheet: Option<String>,
    /// A label from the WHATWG Encoding Standard, such as `shift_jis`. A byte-order mark overrides
    /// it. By default, UTF-8 if the text is valid as that, else Windows-1252.
    pub encoding: Option<String>,
    /// What separates the fields; by default, detected.
    pub separator: Option<Separator>,
    /// What encloses a field; by default, double quotes, unless they seem to swallow rows.
    pub quote: Option<Quote>,
    /// The decimal mark; by default, detected. If it is given, the other may group thousands.
    pub decimal: Option<Decimal>,
    /// The line of the column names, from 1; by default, detected.
    pub header_line: Option<usize>,
    /// The first line of data, from 1; by default, the one below the names.
    pub data_line: Option<usize>,
    /// Whether the file has no names, so that its columns are called `0`, `1`, ….
    pub no_header: bool,
    /// Whether a blank row inside the table is a row of missing values, so that results line up
    /// with the file. Empty lines after the table are never rows.
    pub keep_blank_rows: bool,
    /// The columns that the caller will use.
    pub needed: Needed,
    /// Columns that the caller knows to be labels. Unlike those in `text`, they may be absent.
    pub labels: Vec<String>,
}

impl ReadOptions {
    pub(super) fn is_text(&self, column: &str) -> bool {
        self.text.iter().chain(&self.labels).any(|name| name == column)
    }

    /// Each column that the user named, with the option that names it.
    pub(super) fn named_columns(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let na = self.na.iter().filter_map(|code| Some(("--na", code.column.as_ref()?)));
        let real = self.not_na.iter().filter_map(|code| Some(("--not-na", code.column.as_ref()?)));
        let text = self.text.iter().map(|name| ("--text", name));
        na.chain(real).chain(text).chain(self.codes.iter().map(|name| ("--codes", name)))
    }

    #[cfg(any(feature = "text", feature = "stata", feature = "sas"))]
    pub(super) fn stated_encoding(
        &self,
    ) -> Result<Option<&'static encoding_rs::Encoding>, super::ReadError> {
        let named = |name: &String| {
            encoding_rs::Encoding::for_label_no_replacement(name.as_bytes())
                .ok_or_else(|| super::ReadError::UnknownEncoding { name: name.clone() })
        };
        self.encoding.as_ref().map(named).transpose()
    }
}

/// The columns whose content matters.
///
/// The others stay in the table, so that their names can still be looked up, but are not
/// checked: a stray word among their numbers is read as missing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Needed {
    /// Every column.
    #[default]
    All,
    /// These columns. Names that the file lacks are ignored.
    Only(Vec<String>),
    /// Every column except these.
    AllBut(Vec<String>),
}

/// What separates the fields of a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
#[non_exhaustive]
pub enum Separator {
    /// `,`
    Comma = b',',
    /// `;`
    Semicolon = b';',
    /// A tab.
    Tab = b'\t',
    /// A run of spaces.
    Space = b' ',
    /// `|`
    Bar = b'|',
}

/// What encloses a field that holds separators or line breaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Quote {
    /// `"`, whatever lies between a pair of them.
    Double,
    /// Nothing: a quote is a character like any other.
    None,
}

/// The mark between a number's whole and fractional parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Decimal {
    /// As in `1.5`.
    Point,
    /// As in `1,5`.
    Comma,
}
