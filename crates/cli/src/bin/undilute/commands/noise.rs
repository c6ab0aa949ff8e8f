//! The arguments that state measurement error.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result};
use undilute::{ByColumn, Column, Error, MeasurementError, StatedCovariance};
use undilute_io::ReadOptions;

use crate::context::Input;

#[derive(clap::Args)]
#[command(next_help_heading = "Measurement error")]
pub struct NoiseArgs {
    /// The variance of independent errors: V for every numeric predictor with more than two
    /// values, or COL=V; repeatable
    #[arg(long, value_name = "[COL=]V", allow_negative_numbers = true)]
    error_variance: Vec<Values>,
    /// The same, as the share of variance that is signal; a list such as 0.6,0.8,1 compares guesses
    #[arg(long, value_name = "[COL=]R,...", allow_negative_numbers = true)]
    reliability: Vec<Values>,
    /// Predictors to which the general V or R does not apply
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    error_free: Vec<String>,
    /// A table headed by column names: one row of variances, or a square matrix
    #[arg(long, value_name = "FILE")]
    pub error_covariance: Option<PathBuf>,
    /// Repeated readings of one predictor; repeatable
    #[arg(long, value_name = "NAME=COL,COL...", value_parser = group)]
    replicates: Vec<(String, Vec<String>)>,
    /// Find repeated readings by the ends of their names; repeat for each set of occasions
    #[arg(long, value_name = "_1,_2...", allow_hyphen_values = true)]
    replicate_suffixes: Vec<String>,
    /// The column that names subjects whose rows are repeated readings
    #[arg(long, value_name = "COL")]
    replicates_by: Option<String>,
    /// A predictor, and the column with each row's standard error of it; repeatable
    #[arg(long, value_name = "COL=SDCOL", value_parser = pair)]
    error_sd: Vec<(String, String)>,
    /// A two-valued predictor, with its sensitivity and specificity; repeatable
    #[arg(long, value_name = "COL=SENS,SPEC", value_parser = rates)]
    misclassified: Vec<(String, [f64; 2])>,
}

/// `V,V`, `COL=V,V` or `COL=V,COL=V`: lists of numbers, each for one column or for all.
#[derive(Clone)]
pub struct Values(pub Vec<(Option<String>, Vec<f64>)>);

impl FromStr for Values {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut lists: Vec<(Option<String>, Vec<f64>)> = Vec::new();
        for piece in text.split(',') {
            let (name, number) =
                piece.rsplit_once('=').map_or((None, piece), |(name, number)| (Some(name), number));
            let number =
                number.trim().parse().map_err(|_| format!("'{number}' is not a number"))?;
            match lists.last_mut().filter(|_| name.is_none()) {
                Some((_, numbers)) => numbers.push(number),
                None => lists.push((name.map(str::to_owned), vec![number])),
            }
        }
        Ok(Self(lists))
    }
}

fn group(text: &str) -> Result<(String, Vec<String>), &'static str> {
    let (name, columns) =
        text.split_once('=').filter(|parts| !parts.0.is_empty()).ok_or("expected NAME=COL,COL")?;
    Ok((name.to_owned(), split(columns)))
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, sd)| (name.into(), sd.into())).ok_or("expected COL=SDCOL")
}

fn rates(text: &str) -> Result<(String, [f64; 2]), String> {
    match &text.parse::<Values>()?.0[..] {
        [(Some(name), rates)] if let &[sensitivity, specificity] = &rates[..] => {
            Ok((name.clone(), [sensitivity, specificity]))
        }
        _ => Err("expected COL=SENS,SPEC".into()),
    }
}

fn split(list: &str) -> Vec<String> {
    list.split(',').map(|item| item.trim().to_owned()).collect()
}

/// Guesses at the reliability of some columns, or of all if none is named.
pub struct Guesses {
    pub columns: Vec<String>,
    pub values: Vec<f64>,
}

impl NoiseArgs {
    pub fn translate(&self) -> Result<(MeasurementError, Option<Guesses>)> {
        let (several, single): (Vec<_>, Vec<_>) =
            self.reliability.iter().flat_map(|v| &v.0).partition(|list| list.1.len() > 1);
        let general = |list: &&(Option<String>, _)| list.0.is_none();
        let mixed =
            several.iter().any(general) && (several.len() > 1 || single.iter().any(general));
        if mixed || several.iter().any(|list| list.1 != several[0].1) {
            let (first, second) =
                ("a list of reliabilities".to_owned(), "a different one".to_owned());
            return Err(Error::Conflict { first, second }.into());
        }
        let columns = several.iter().filter_map(|list| list.0.clone()).collect();
        let error = MeasurementError {
            variance: by_column(
                "--error-variance",
                self.error_variance.iter().flat_map(|values| &values.0),
            )?,
            reliability: by_column("--reliability", single.into_iter())?,
            error_free: self.error_free.clone(),
            covariance: self.error_covariance.as_deref().map(read_covariance).transpose()?,
            replicates: self.replicates.clone(),
            replicate_suffixes: self.replicate_suffixes.iter().map(|list| split(list)).collect(),
            replicates_by: self.replicates_by.clone(),
            sd: self.error_sd.clone(),
            misclassified: self.misclassified.clone(),
        };
        Ok((error, several.first().map(|list| Guesses { columns, values: list.1.clone() })))
    }

    /// The names, and the names of any readings that they may stand for.
    pub fn with_readings(&self, names: &[String]) -> Vec<String> {
        let suffixes = Vec::from_iter(self.replicate_suffixes.iter().flat_map(|list| split(list)));
        let by_suffix = names
            .iter()
            .flat_map(|name| suffixes.iter().map(move |suffix| format!("{name}{suffix}")));
        let named = self
            .replicates
            .iter()
            .filter(|group| names.contains(&group.0))
            .flat_map(|group| group.1.clone());
        names.iter().cloned().chain(by_suffix).chain(named).collect()
    }
}

/// One number for each column named, and at most one for all.
pub fn by_column<'a>(
    option: &'static str,
    lists: impl Iterator<Item = &'a (Option<String>, Vec<f64>)>,
) -> Result<ByColumn, Error> {
    let mut values = ByColumn::default();
    for (name, numbers) in lists {
        match (name, &numbers[..]) {
            (Some(name), &[number]) => values.named.push((name.clone(), number)),
            (None, &[number]) if values.all.is_none() => values.all = Some(number),
            _ => {
                return Err(Error::Option {
                    option,
                    rule: "one number for a column",
                    value: "several".to_owned(),
                });
            }
        }
    }
    Ok(values)
}

fn read_covariance(path: &Path) -> Result<StatedCovariance> {
    let table = Input::read(path, &ReadOptions::default())?.table;
    // Row names: labels, or an index that pandas has read back from a file.
    let first = usize::from(
        matches!(table.columns(), [Column::Text(_), _, ..]) || table.names()[0] == "Unnamed: 0",
    );
    let names = &table.names()[first..];
    let numbers = names.iter().zip(&table.columns()[first..]).map(|(name, column)| {
        column
            .numbers()
            .with_context(|| format!("{}: column '{name}' is not numeric", path.display()))
    });
    let columns: Vec<_> = numbers.collect::<Result<_>>()?;
    let rows =
        (0..table.rows()).map(|row| columns.iter().map(|column| column[row]).collect()).collect();
    Ok(StatedCovariance { names: names.to_vec(), rows })
}
