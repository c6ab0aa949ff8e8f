//! The arguments that make terms of the columns.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use undilute::{Options, Steps};
use undilute_io::ReadOptions;

use crate::context::Input;

#[derive(clap::Args)]
#[command(next_help_heading = "Terms")]
pub struct TermArgs {
    /// The model in R's notation, such as 'y ~ ns(age, 3) + dose * sex'
    #[arg(long, conflicts_with = "predictors")]
    formula: Option<String>,
    /// A factor's reference level (default: its first); repeatable
    #[arg(long, value_name = "COL=LABEL", value_parser = reference)]
    reference: Vec<(String, String)>,
    /// A table of predictors and their groups, each of which enters or leaves as a whole
    #[arg(long, value_name = "FILE")]
    pub column_groups: Option<PathBuf>,
    /// The change that a reported ratio is for: COL=UNITS, or sd for all numbers; repeatable
    #[arg(long, value_name = "COL=UNITS|sd", value_parser = step)]
    per: Vec<Step>,
}

#[derive(Clone)]
enum Step {
    Sd,
    Units(String, f64),
}

impl TermArgs {
    /// The `others` with these added.
    pub fn options(&self, others: Options) -> Result<Options> {
        let mut per = Steps::default();
        for step in &self.per {
            match step {
                Step::Sd => per.sd = true,
                Step::Units(name, units) => per.named.push((name.clone(), *units)),
            }
        }
        let groups = self.column_groups.as_deref().map(read_groups).transpose()?;
        Ok(Options {
            formula: self.formula.clone(),
            reference: self.reference.clone(),
            column_groups: groups.unwrap_or_default(),
            per,
            ..others
        })
    }
}

/// A label may hold `=`, as `>=65` does.
fn reference(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, label)| (name.into(), label.into()))
        .ok_or("expected COL=LABEL")
}

fn step(text: &str) -> Result<Step, &'static str> {
    let units =
        text.rsplit_once('=').and_then(|(name, units)| Some((name, units.trim().parse().ok()?)));
    match units {
        Some((name, units)) => Ok(Step::Units(name.to_owned(), units)),
        None if text.eq_ignore_ascii_case("sd") => Ok(Step::Sd),
        None => Err("expected COL=UNITS, such as age=10, or sd"),
    }
}

/// Each group with its members, from a header and then a line for each predictor: its name, and
/// its group's. The headings `group` and then anything else put them the other way round.
fn read_groups(path: &Path) -> Result<Vec<(String, Vec<String>)>> {
    let table = Input::read(path, &ReadOptions::default())?.table;
    let (members, groups) = match table.columns() {
        [first, second] if table.names()[0].eq_ignore_ascii_case("group") => (second, first),
        [first, second] => (first, second),
        _ => {
            bail!("{} must have two columns: each predictor's name, and its group", path.display())
        }
    };
    let (mut all, mut places) = (Vec::new(), HashMap::new());
    for row in 0..table.rows() {
        let (member, Some(group)) = (members.label(row), groups.label(row)) else { continue };
        ensure!(member.is_some(), "{}: row {} names no predictor", path.display(), row + 1);
        let place = *places.entry(group.clone()).or_insert_with(|| {
            all.push((group, Vec::new()));
            all.len() - 1
        });
        all[place].1.extend(member);
    }
    Ok(all)
}
