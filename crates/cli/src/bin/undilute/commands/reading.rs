//! The arguments that say how to read the data file.

use std::str::FromStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use undilute_io::{ColumnValue, Decimal, Needed, Quote, ReadOptions, Separator};

/// A choice's name, and the other ways to write it.
type Spellings = (&'static str, &'static [&'static str]);

const SEPARATORS: &[Spellings] = &[
    ("comma", &[","]),
    ("semicolon", &[";"]),
    ("tab", &["\t", "\\t"]),
    ("space", &[" "]),
    ("bar", &["|"]),
];
const QUOTES: &[Spellings] = &[("double", &["\""]), ("none", &[])];
const DECIMALS: &[Spellings] = &[("point", &["."]), ("comma", &[","])];

#[derive(clap::Args)]
#[command(next_help_heading = "Reading the file")]
pub struct ReadArgs {
    /// A further code or label for a missing value, such as -9999; repeatable
    #[arg(long, value_name = "[COL=]VALUE", allow_hyphen_values = true)]
    na: Vec<ColumnValue>,
    /// A real value that looks like a missing one, such as NA or -9999; repeatable
    #[arg(long, value_name = "[COL=]VALUE", allow_hyphen_values = true)]
    not_na: Vec<ColumnValue>,
    /// Columns to read as labels, even if they hold numbers or never repeat
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    text: Vec<String>,
    /// Columns to read as their numeric codes, even if the file labels each value
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    codes: Vec<String>,
    /// The file has one variable in each row, with its name first
    #[arg(long)]
    transpose: bool,
    /// The sheet of a workbook, or the data set of a SAS file (default: the first visible one with content)
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The text's encoding, such as shift_jis (default: UTF-8 if it is valid, else windows-1252)
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// What separates the fields (default: detected)
    #[arg(long, value_parser = mark::<Separator>(SEPARATORS))]
    separator: Option<Separator>,
    /// What encloses a field (default: double, unless quotes seem to swallow rows)
    #[arg(long, value_parser = mark::<Quote>(QUOTES))]
    quote: Option<Quote>,
    /// The decimal mark (default: detected); the other mark may then group thousands
    #[arg(long, value_parser = mark::<Decimal>(DECIMALS))]
    decimal: Option<Decimal>,
    /// The line of the column names; those above are skipped (default: detected)
    #[arg(long, value_name = "LINE")]
    header_line: Option<usize>,
    /// The first line of data; those between the names and it are skipped
    #[arg(long, value_name = "LINE")]
    data_line: Option<usize>,
    /// The file has no names; call its columns 0, 1, ...
    #[arg(long, conflicts_with = "header_line")]
    no_header: bool,
}

impl ReadArgs {
    /// The reader's options, given the columns that the run uses and those known to be labels.
    pub fn options(&self, needed: Needed, labels: Vec<String>) -> ReadOptions {
        let mut options = ReadOptions::default();
        options.na = self.na.clone();
        options.not_na = self.not_na.clone();
        options.text = self.text.clone();
        options.codes = self.codes.clone();
        options.transpose = self.transpose;
        options.sheet = self.sheet.clone();
        options.encoding = self.encoding.clone();
        options.separator = self.separator;
        options.quote = self.quote;
        options.decimal = self.decimal;
        options.header_line = self.header_line;
        options.data_line = self.data_line;
        options.no_header = self.no_header;
        options.needed = needed;
        options.labels = labels;
        options
    }
}

/// Parses a punctuation mark that is given by its name, which the help lists, or as itself.
fn mark<T>(choices: &'static [Spellings]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    let values = choices.iter().map(|&(name, others)| PossibleValue::new(name).aliases(others));
    PossibleValuesParser::new(values).try_map(|given| {
        let spelled = choices.iter().find(|(_, others)| others.contains(&given.as_str()));
        spelled.map_or(given.as_str(), |(name, _)| name).parse::<T>()
    })
}
