//! The random effects that a mixed model remembers.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::frame::Frame;
use crate::output::RandomPart;
use crate::table::{Lookup, Spellings, Table};
use crate::terms::{Transform, Variables, read_numbers};

/// Each known subject's random intercept and slopes.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SubjectEffects {
    pub group: String,
    /// Whether a subject is known under other spellings of its name.
    #[serde(default)]
    any_spelling: bool,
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

impl SubjectEffects {
    pub fn new(frame: &Frame, random: &RandomPart) -> Self {
        let transform = |name: &str| frame.variables.transform(frame.variables.lookup.get(name)?);
        let Variables { table, lookup, .. } = &frame.variables;
        let is_exact = |column: usize| table.coding().is_exact(&table.names()[column]);
        Self {
            group: random.group.clone(),
            any_spelling: !lookup.get(&random.group).is_some_and(is_exact),
            slopes: random.slopes.iter().map(|name| (name.clone(), transform(name))).collect(),
            effects: Effects {
                labels: random.subjects.clone(),
                values: random.summary.effects.concat(),
            },
        }
    }

    /// Each row's subject, unless it is new or not named.
    pub fn of_rows(&self, table: &Table, lookup: &Lookup) -> Vec<Option<usize>> {
        let Some(column) = lookup.get(&self.group) else { return vec![None; table.rows()] };
        let known = Spellings::new(&self.effects.labels, !self.any_spelling);
        known.of_rows(&table.columns()[column]).into_iter().map(Option::flatten).collect()
    }

    /// Adds the random effects to each row's linear predictor.
    pub fn apply(
        &self,
        _loss: &dyn glm_loss::Loss,
        table: &Table,
        lookup: &Lookup,
        _rows: super::NewRows,
        eta: &mut [f64],
    ) -> Result<()> {
        eta.iter_mut().zip(self.shifts(table, lookup)?).for_each(|(eta, shift)| *eta += shift);
        Ok(())
    }

    /// What the random effects add to each row.
    pub fn shifts(&self, table: &Table, lookup: &Lookup) -> Result<Vec<f64>> {
        let read = |(name, transform): &(String, _)| {
            read_numbers(table, &[lookup.find(name)?], *transform)
        };
        let slopes: Vec<_> = self.slopes.iter().map(read).collect::<Result<_>>()?;
        let shift = |(row, subject): (usize, Option<usize>)| {
            let effects = subject.map_or(&[][..], |subject| self.effects.of(subject));
            let values = [1.0].into_iter().chain(slopes.iter().map(|slope| slope[row]));
            effects.iter().zip(values).map(|(effect, value)| effect * value).sum()
        };
        Ok(self.of_rows(table, lookup).into_iter().enumerate().map(shift).collect())
    }
}
