//! The baseline hazard that a Cox model remembers, and the risks that follow from it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use survival::PartialLikelihood;

use super::{Model, NewRows};
use crate::error::{Error, Result, require};
use crate::frame::Frame;
use crate::table::{Lookup, Spellings, Table};

/// The cumulative baseline hazard of each stratum.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Baseline {
    /// For each column of the strata, whether a label is known only under its own spelling.
    exact_spelling: Vec<bool>,
    strata: Vec<Stratum>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stratum {
    /// One for each column of the strata.
    labels: Vec<String>,
    /// The last time at which a row was watched.
    end: f64,
    times: Vec<f64>,
    /// The cumulative hazard at each of those, for a row whose linear predictor is zero.
    exact: Vec<f64>,
    /// The same for rows as noisy as the training rows, if they have coefficients of their own.
    noisy: Option<Vec<f64>>,
}

impl Stratum {
    fn hazard_by(&self, time: f64, rows: NewRows) -> f64 {
        let hazards = self.noisy.as_ref().filter(|_| rows == NewRows::Noisy).unwrap_or(&self.exact);
        let steps = self.times.partition_point(|&step| step <= time);
        hazards.iter().take(steps).next_back().copied().unwrap_or(0.0)
    }
}

impl Baseline {
    /// From the likelihood at the linear predictor of each kind of row. `columns` define the strata.
    pub fn new(
        frame: &Frame,
        columns: &[String],
        exact: &PartialLikelihood,
        noisy: Option<&PartialLikelihood>,
    ) -> Self {
        let (sets, survival) =
            (exact.risk_sets(), frame.survival.as_ref().expect("a Cox fit has times"));
        let strata = survival.strata.as_ref();
        let mut ends = vec![0.0_f64; strata.map_or(1, |strata| strata.labels.len())];
        for &row in &frame.answered {
            let end = &mut ends[strata.map_or(0, |strata| strata.of_row[row])];
            *end = end.max(survival.exits[row]);
        }
        // The saved form has no infinity.
        let hazards = |own: &PartialLikelihood| {
            Vec::from_iter(own.cumulative_hazards().iter().map(|h| h.min(f64::MAX)))
        };
        let (exact, noisy) = (hazards(exact), noisy.map(hazards));
        let stratum = |(code, times): &(usize, std::ops::Range<usize>)| Stratum {
            labels: strata.map_or_else(Vec::new, |strata| strata.labels[*code].clone()),
            end: ends[*code],
            times: sets.times()[times.clone()].to_vec(),
            exact: exact[times.clone()].to_vec(),
            noisy: noisy.as_ref().map(|noisy| noisy[times.clone()].to_vec()),
        };
        let coding = frame.variables.table.coding();
        Self {
            exact_spelling: columns.iter().map(|name| coding.is_exact(name)).collect(),
            strata: sets.strata().iter().map(stratum).collect(),
        }
    }

    /// Each row's stratum, or `None` if one of its labels is missing.
    fn of_rows(
        &self,
        columns: &[String],
        table: &Table,
        lookup: &Lookup,
    ) -> Result<Vec<Option<&Stratum>>> {
        // A stratum is known by the position of each of its labels among all the strata's.
        let (mut of_strata, mut of_rows) = (vec![Vec::new(); self.strata.len()], Vec::new());
        for (k, name) in columns.iter().enumerate() {
            let label = |stratum: &Stratum| stratum.labels.get(k).cloned().unwrap_or_default();
            let labels = Vec::from_iter(self.strata.iter().map(label));
            let known = Spellings::new(&labels, self.exact_spelling.get(k) == Some(&true));
            of_strata
                .iter_mut()
                .zip(&labels)
                .for_each(|(key, label)| key.push(known.position(label)));
            of_rows.push(known.of_rows(&table.columns()[lookup.find(name)?]));
        }
        let by_key: HashMap<_, _> = of_strata.into_iter().zip(&self.strata).collect();
        let stratum = |row: usize| {
            let key: Option<Vec<_>> = of_rows.iter().map(|column| column[row]).collect();
            let unknown = || {
                let label = |name: &String| table.columns()[lookup.get(name)?].label(row);
                let labels = Vec::from_iter(columns.iter().filter_map(label)).join("', '");
                Error::value(
                    &columns.join("', '"),
                    row,
                    format!("'{labels}'"),
                    "a stratum that was fitted",
                )
            };
            key.map(|key| by_key.get(&key).copied().ok_or_else(unknown)).transpose()
        };
        (0..table.rows()).map(stratum).collect()
    }
}

impl Model {
    /// For a Cox model, each row's probability of the event by the time `at`, or `None` where a
    /// value that it needs is missing.
    ///
    /// A model with delayed entry reads each row's entry, and gives the risk of one that has
    /// survived until then, or `None` if that is after `at`. A time beyond the follow-up of a row's
    /// stratum is an error.
    ///
    /// ```
    /// use undilute::{NewRows, Options, Penalty, Table};
    ///
    /// let table = Table::new([("dose", vec![3.0, 1.0, 2.0, 0.0].into())])?
    ///     .with("years", vec![1.0, 2.0, 3.0, 4.0])?
    ///     .with("died", vec![1.0, 1.0, 1.0, 0.0])?;
    /// let model = Options::new().time("years").penalty(Penalty::None).fit(&table, "died")?.model;
    /// let risks = model.risk(&table, NewRows::Noisy, 2.5)?;
    /// assert!(risks[0] > risks[2] && risks[2] > risks[3]);
    /// # Ok::<(), undilute::Error>(())
    /// ```
    pub fn risk(&self, table: &Table, rows: NewRows, at: f64) -> Result<Vec<Option<f64>>> {
        let needs =
            if self.family.is_cox() { "the model that a Cox fit chose" } else { "a Cox model" };
        let baseline = self
            .baseline
            .as_ref()
            .ok_or_else(|| Error::Needs { option: "a risk by a time".into(), needs })?;
        require("the time of a risk", "zero or more", at, at >= 0.0)?;
        let lookup = Lookup::new(table.names());
        let strata = baseline.of_rows(&self.outcome.strata, table, &lookup)?;
        if let Some(Stratum { labels, end, .. }) = strata.iter().flatten().find(|own| at > own.end)
        {
            let of = if labels.is_empty() {
                String::new()
            } else {
                format!(" of stratum '{}'", labels.join("', '"))
            };
            let value = format!("{at}: the follow-up{of} ends at {end}");
            return Err(Error::Option {
                option: "the time of a risk",
                rule: "within the follow-up",
                value,
            });
        }
        let entries = self
            .outcome
            .entry
            .as_ref()
            .map(|name| table.numbers(lookup.find(name)?))
            .transpose()?;
        let risk = |(row, eta): (usize, f64)| {
            let (stratum, entry) =
                (strata[row]?, entries.as_ref().map_or(f64::NEG_INFINITY, |all| all[row]));
            let hazard = (stratum.hazard_by(at, rows) - stratum.hazard_by(entry, rows)).max(0.0);
            (!eta.is_nan() && entry <= at).then(|| -(-(hazard.ln() + eta).exp()).exp_m1())
        };
        Ok(self.linear_predictor(table, rows)?.into_iter().enumerate().map(risk).collect())
    }
}
