//! The migration from format version 1, whose predictors had no range and matched labels exactly.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Effect;
use crate::terms::{Kind, Term, Transform};

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub(super) enum Input {
    Number {
        name: String,
        readings: Vec<String>,
        transform: Option<Transform>,
        effect: Effect,
    },
    /// The first label was the reference, with no effect.
    Text {
        name: String,
        effects: BTreeMap<String, Effect>,
    },
}

impl From<Input> for super::Input {
    fn from(input: Input) -> Self {
        let (name, kind, effects) = match input {
            Input::Number { name, readings, transform, effect } => {
                (name, Kind::Number { readings, transform }, vec![effect])
            }
            Input::Text { name, effects } => {
                let (levels, mut effects): (Vec<_>, Vec<_>) = effects.into_iter().unzip();
                // A file in which it has one keeps too many effects, and is refused.
                if effects.first() == Some(&Effect::default()) {
                    effects.remove(0);
                }
                (name, Kind::Text { levels, exact: true }, effects)
            }
        };
        Self { term: Term { name, kind }, effects, range: None }
    }
}
