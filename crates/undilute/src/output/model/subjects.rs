//! The random effects that a mixed model remembers.

use std::collections::BTreeMap;
use std::sync::Arc;

use glm_loss::Loss;
use optim::MixedSummary;
use serde::{Deserialize, Serialize};

use super::NewRows;
use super::blanks::link;
use crate::error::{Error, Result};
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
    /// Of one subject's effects.
    #[serde(default)]
    covariance: Vec<Vec<f64>>,
    /// The effects and their covariance that go with the coefficients for noisy rows, if they differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    for_noisy_rows: Option<(Effects, Vec<Vec<f64>>)>,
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
        let effects = |summary: &MixedSummary| Effects {
            labels: random.subjects.clone(),
            values: summary.effects.concat(),
        };
        Self {
            group: random.group.clone(),
            any_spelling: !lookup.get(&random.group).is_some_and(is_exact),
            slopes: random.slopes.iter().map(|name| (name.clone(), transform(name))).collect(),
            effects: effects(&random.summary),
            for_noisy_rows: random
                .for_noisy_rows
                .as_ref()
                .map(|own| (effects(own), own.covariance.clone())),
            covariance: random.summary.covariance.clone(),
        }
    }

    /// Each row's subject, unless it is new or not named.
    pub fn of_rows(&self, table: &Table, lookup: &Lookup) -> Vec<Option<usize>> {
        let Some(column) = lookup.get(&self.group) else { return vec![None; table.rows()] };
        let known = Spellings::new(&self.effects.labels, !self.any_spelling);
        known.of_rows(&table.columns()[column]).into_iter().map(Option::flatten).collect()
    }

    /// Adds a known subject's effects to each row's linear predictor. Any other row gets that of
    /// its mean response over all subjects, which is not the response at effects of zero.
    pub fn apply(
        &self,
        loss: &dyn Loss,
        table: &Table,
        lookup: &Lookup,
        rows: NewRows,
        eta: &mut [f64],
    ) -> Result<()> {
        let read = |(name, transform): &(String, _)| {
            read_numbers(table, &[lookup.find(name)?], *transform)
        };
        let slopes: Vec<_> = self.slopes.iter().map(read).collect::<Result<_>>()?;
        let (effects, covariance) = match &self.for_noisy_rows {
            Some((effects, covariance)) if rows == NewRows::Noisy => (effects, covariance),
            _ => (&self.effects, &self.covariance),
        };
        if effects.labels != self.effects.labels {
            return Err(Error::Model("its two lists of subjects differ".into()));
        }
        for (row, (eta, subject)) in eta.iter_mut().zip(self.of_rows(table, lookup)).enumerate() {
            let design = || [1.0].into_iter().chain(slopes.iter().map(|slope| slope[row]));
            let along = |values: &[f64]| design().zip(values).map(|(z, own)| z * own).sum::<f64>();
            match subject {
                Some(subject) => *eta += along(effects.of(subject)),
                None if loss.is_least_squares() || eta.is_nan() => {}
                None => {
                    let variance = along(&Vec::from_iter(covariance.iter().map(|own| along(own))));
                    let mean = glmm::population_mean(loss, *eta, variance);
                    *eta = link(loss, mean, *eta, variance.abs().sqrt() + variance.abs());
                }
            }
        }
        Ok(())
    }
}
