//! One module for each subcommand, and the arguments that they share.

pub mod deming;
mod design;
pub mod fit;
mod noise;
pub mod predict;
mod reading;
pub mod screen;
mod terms;

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;
use undilute::Predictors;
use undilute_io::Needed;

/// Parses one of the library's named choices, and lists them in the help.
fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    // A custom family has a name, but only a program can supply one.
    let names = T::VARIANTS.iter().filter(|name| name.parse::<T>().is_ok());
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}

#[derive(clap::Args)]
#[command(next_help_heading = "Columns")]
struct Columns {
    /// The predictors (default: every column with no other role)
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    predictors: Option<Vec<String>>,
    /// Columns to leave out
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    exclude: Vec<String>,
    /// Predictors to put on the log scale, before replicates are averaged
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    log: Vec<String>,
    /// Predictors to replace by log(1 + x)
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    log1p: Vec<String>,
}

impl Columns {
    fn predictors(&self) -> Predictors {
        Predictors {
            only: self.predictors.clone(),
            exclude: self.exclude.clone(),
            log: self.log.clone(),
            log1p: self.log1p.clone(),
        }
    }

    /// The columns that the reader must check: the predictors, as `expand` spells them out, and
    /// those with other roles.
    fn needed(&self, roles: Vec<String>, expand: impl Fn(&[String]) -> Vec<String>) -> Needed {
        match &self.predictors {
            Some(names) => Needed::Only([expand(names), roles].concat()),
            None => Needed::AllBut(
                expand(&self.exclude).into_iter().filter(|name| !roles.contains(name)).collect(),
            ),
        }
    }
}

/// Refuses a name that promises another kind of image.
fn svg_path(name: &str) -> Result<std::path::PathBuf, &'static str> {
    let ending = name.rsplit_once('.').map(|parts| parts.1.to_lowercase());
    match ending.as_deref() {
        Some("png" | "jpg" | "jpeg" | "pdf" | "tif" | "tiff" | "eps") => {
            Err("plots are SVG, so end the name in .svg")
        }
        _ => Ok(name.into()),
    }
}
