//! What the user and the caller can say about a file.

use std::convert::Infallible;
use std::str::FromStr;

/// How to read a file. The default detects everything and checks every column.
///
/// ```
/// use undilute_cli::read::{Needed, ReadOptions, read_from};
///
/// let options = ReadOptions {
///     na: vec!["age=-9999".parse()?],
///     needed: Needed::AllBut(vec!["batch".into()]),
///     ..ReadOptions::default()
/// };
/// let loaded = read_from("age,batch\n31,1\n-9999,2\n58,lost\n".as_bytes(), &options)?;
/// assert_eq!(loaded.table.rows(), 3);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Reading the file")]
pub struct ReadOptions {
    /// A further code or label for a missing value, such as -9999; repeatable
    #[arg(long, value_name = "[COL=]VALUE", allow_hyphen_values = true)]
    pub na: Vec<ColumnValue>,

    /// A number that looks like a missing-value code but is a real value; repeatable
    #[arg(long, value_name = "[COL=]VALUE", allow_hyphen_values = true)]
    pub not_na: Vec<ColumnValue>,

    /// Columns to read as labels, even if they hold numbers or never repeat
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    pub text: Vec<String>,

    /// The file has one variable in each row, with its name first
    #[arg(long)]
    pub transpose: bool,

    /// The sheet of an Excel workbook (default: the first with content)
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,

    /// What separates the fields (default: detected)
    #[arg(long)]
    pub separator: Option<Separator>,

    /// The decimal mark (default: detected); the other mark may then group thousands
    #[arg(long)]
    pub decimal: Option<Decimal>,

    /// The line of the column names; those above are skipped (default: detected)
    #[arg(long, value_name = "LINE")]
    pub header_line: Option<usize>,

    /// The file has no names; call its columns 0, 1, ...
    #[arg(long, conflicts_with = "header_line")]
    pub no_header: bool,

    /// The columns that the caller will use.
    #[arg(skip)]
    pub needed: Needed,

    /// Columns that the caller knows to be labels. Unlike those in `text`, they may be absent.
    #[arg(skip)]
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
        na.chain(real).chain(self.text.iter().map(|name| ("--text", name)))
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

/// A value in one column, or in all: `age=-9999`, or `-9999`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ColumnValue {
    /// The column, or `None` for every column.
    pub column: Option<String>,
    /// The value as it is written in the file.
    pub value: String,
}

impl ColumnValue {
    /// Those of the values that apply to a column.
    pub(super) fn applying<'a>(values: &'a [Self], column: &str) -> Vec<&'a str> {
        let applies = |value: &&Self| value.column.as_ref().is_none_or(|name| name == column);
        values.iter().filter(applies).map(|value| value.value.as_str()).collect()
    }
}

impl FromStr for ColumnValue {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        let (column, value) = text.split_once('=').unwrap_or(("", text));
        let column = (!column.is_empty()).then(|| column.to_owned());
        Ok(Self { column, value: value.trim().to_owned() })
    }
}

/// What separates the fields of a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
#[repr(u8)]
#[allow(missing_docs, reason = "the names say it all, and comments would lengthen --help")]
pub enum Separator {
    #[value(alias = ",")]
    Comma = b',',
    #[value(alias = ";")]
    Semicolon = b';',
    #[value(aliases = ["\t", "\\t"])]
    Tab = b'\t',
    #[value(alias = " ")]
    Space = b' ',
    #[value(alias = "|")]
    Bar = b'|',
}

/// The mark between a number's whole and fractional parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
#[allow(missing_docs, reason = "the names say it all, and comments would lengthen --help")]
pub enum Decimal {
    #[value(alias = ".")]
    Point,
    #[value(alias = ",")]
    Comma,
}
