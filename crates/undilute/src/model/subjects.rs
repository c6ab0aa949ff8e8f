//! The random effects that a mixed model remembers.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::data::{Data, Lookup, Transform, numbers, plain_integer};
use crate::{Column, RandomPart, Result, Table};

/// Each known subject's random intercept and slopes.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Subjects {
    pub group: String,
    pub slopes: Vec<(String, Option<Transform>)>,
    effects: Effects,
}

/// The saved form of [`Effects`]. Making it for many subjects costs as much as their fit.
type ByLabel = BTreeMap<String, Vec<f64>>;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "ByLabel", into = "ByLabel")]
struct Effects {
    labels: Arc<[String]>,
    /// As many for each label, in turn.
    values: Vec<f64>,
}

impl Effects {
    fn of(&self, subject: usize) -> &[f64] {
        let each = self.values.len() / self.labels.len();
        &self.values[subject * each..][..each]
    }
}

impl From<Effects> for ByLabel {
    fn from(effects: Effects) -> Self {
        let entry =
            |(subject, label): (usize, &String)| (label.clone(), effects.of(subject).into());
        effects.labels.iter().enumerate().map(entry).collect()
    }
}

impl TryFrom<ByLabel> for Effects {
    type Error = &'static str;

    fn try_from(by_label: ByLabel) -> Result<Self, Self::Error> {
        let (labels, values): (Vec<_>, Vec<_>) = by_label.into_iter().unzip();
        if values.iter().any(|own| own.len() != values[0].len()) {
            return Err("the subjects have different numbers of effects");
        }
        Ok(Self { labels: labels.into(), values: values.concat() })
    }
}

impl Subjects {
    pub fn new(data: &Data, random: &RandomPart) -> Self {
        let transform = |name: &str| data.variables.transform(data.variables.lookup.get(name)?);
        Self {
            group: random.group.clone(),
            slopes: random.slopes.iter().map(|name| (name.clone(), transform(name))).collect(),
            effects: Effects {
                labels: random.subjects.clone(),
                values: random.summary.effects.concat(),
            },
        }
    }

    /// Each row's subject, unless it is new or not named.
    pub fn of_rows(&self, table: &Table, lookup: &Lookup) -> Vec<Option<usize>> {
        // A `Lookup` suits a few searches; here every subject is sought.
        let known: HashMap<&str, usize> =
            self.effects.labels.iter().map(String::as_str).zip(0..).collect();
        let subject = |label: &str| {
            let respelt = || match plain_integer(label) {
                Some(plain) => known.get(plain),
                None => known.get(&*format!("{label}.0")),
            };
            known.get(label).or_else(respelt).copied()
        };
        match lookup.get(&self.group).map(|column| &table.columns()[column]) {
            Some(Column::Text(labels)) => {
                let of_level = Vec::from_iter(labels.levels().iter().map(|level| subject(level)));
                labels.codes().iter().map(|&code| of_level[code? as usize]).collect()
            }
            group => (0..table.rows()).map(|row| subject(&group?.label(row)?)).collect(),
        }
    }

    /// What the random effects add to each row.
    pub fn shifts(&self, table: &Table, lookup: &Lookup) -> Result<Vec<f64>> {
        let read = |(name, transform): &(String, _)| numbers(table, lookup.find(name)?, *transform);
        let slopes: Vec<_> = self.slopes.iter().map(read).collect::<Result<_>>()?;
        let shift = |(row, subject): (usize, Option<usize>)| {
            let effects = subject.map_or(&[][..], |subject| self.effects.of(subject));
            let values = [1.0].into_iter().chain(slopes.iter().map(|slope| slope[row]));
            effects.iter().zip(values).map(|(effect, value)| effect * value).sum()
        };
        Ok(self.of_rows(table, lookup).into_iter().enumerate().map(shift).collect())
    }
}
