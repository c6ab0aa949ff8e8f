//! The saved form of a model. A change to it needs a new version, and a migration from the last.

use std::borrow::Cow;
use std::sync::Arc;

use glm_loss::Loss;
use serde::{Deserialize, Serialize};

use super::{Baseline, Effect, Input, Model, SubjectEffects, version_1};
use crate::error::{Error, Result};
use crate::frame::{Offsets, Outcome};
use crate::spec::Family;

const FORMAT: &str = "undilute-model";
const VERSION: u64 = 2;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(bound(deserialize = "I: Deserialize<'de>"))]
struct Saved<'a, I> {
    format: Cow<'a, str>,
    version: u64,
    family: String,
    /// Whether the family is a program's own, even if it shares its name with a built-in one.
    #[serde(default)]
    custom: bool,
    response: String,
    event: Option<String>,
    #[serde(default)]
    outcome: Outcome,
    /// Version 1 had at most one, with no transform.
    #[serde(skip_serializing)]
    offset: Option<String>,
    #[serde(default)]
    offsets: Offsets,
    intercept: Effect,
    inputs: Vec<I>,
    subjects: Option<Cow<'a, SubjectEffects>>,
    baseline: Option<Cow<'a, Baseline>>,
    imputation: Option<Cow<'a, latent::Predictor>>,
}

impl Model {
    /// The saved form, which reloads to identical predictions.
    pub fn to_json(&self) -> Result<String> {
        let saved = Saved {
            format: FORMAT.into(),
            version: VERSION,
            family: self.family.to_string(),
            custom: matches!(self.family, Family::Custom(_)),
            response: self.response.clone(),
            event: self.event.clone(),
            outcome: self.outcome.clone(),
            offset: None,
            offsets: self.offsets.clone(),
            intercept: self.intercept,
            inputs: self.inputs.iter().collect(),
            subjects: self.subjects.as_ref().map(Cow::Borrowed),
            baseline: self.baseline.as_ref().map(Cow::Borrowed),
            imputation: self.imputation.as_ref().map(Cow::Borrowed),
        };
        serde_json::to_string_pretty(&saved).map_err(invalid)
    }

    /// Reads the saved form, of this release or any before it.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::from_json_with(text, &[])
    }

    /// Reads a saved form whose family may be one of `custom`, which are found by their names.
    pub fn from_json_with(text: &str, custom: &[Arc<dyn Loss>]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: Option<String>,
            version: Option<u64>,
        }
        let not_json = |error| invalid(format!("it is not the JSON that a fit saves ({error})"));
        let Header { format, version } = serde_json::from_str(text).map_err(not_json)?;
        match (format.as_deref(), version) {
            (Some(FORMAT), Some(1)) => read::<version_1::Input>(text, custom),
            (Some(FORMAT), Some(VERSION)) => read::<Input>(text, custom),
            (Some(FORMAT), Some(other)) => Err(invalid(format!(
                "its format is version {other}, and this release reads up to version {VERSION}"
            ))),
            _ => Err(invalid(format!("it lacks \"format\": \"{FORMAT}\" or a version"))),
        }
    }
}

fn read<'de, I: Deserialize<'de> + Into<Input>>(
    text: &'de str,
    custom: &[Arc<dyn Loss>],
) -> Result<Model> {
    let saved: Saved<I> = serde_json::from_str(text).map_err(invalid)?;
    let name = saved.family;
    let family = match saved.custom {
        true => custom.iter().find(|loss| loss.name() == name).cloned().map(Family::Custom),
        false => name.parse().ok(),
    };
    let family = family.ok_or_else(|| {
        invalid(format!(
            "its family, '{name}', is not built in; open it from the program that defines that"
        ))
    })?;
    let inputs: Vec<Input> = saved.inputs.into_iter().map(Into::into).collect();
    if let Some(Input { term, .. }) = inputs
        .iter()
        .find(|own| own.effects.len() != own.term.width() || !own.term.is_well_formed())
    {
        return Err(invalid(format!("'{}' has the wrong number of effects", term.name)));
    }
    let Saved {
        response,
        event,
        outcome,
        offset,
        mut offsets,
        intercept,
        subjects,
        baseline,
        imputation,
        ..
    } = saved;
    offsets.0.extend(offset.map(|name| (name, None)));
    Ok(Model {
        family,
        response,
        event,
        outcome,
        offsets,
        intercept,
        inputs,
        subjects: subjects.map(Cow::into_owned),
        baseline: baseline.map(Cow::into_owned),
        imputation: imputation.map(Cow::into_owned),
    })
}

fn invalid(why: impl ToString) -> Error {
    Error::Model(why.to_string())
}
