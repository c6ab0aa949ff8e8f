//! What a formula says that other options also could.

use formula::{Formula, Function, Literal, Response};

use super::Options;
use crate::error::{Error, Result};

impl Options {
    /// The formula, if there is one. It must name its response, as [`resolved`](Self::resolved) makes it.
    pub fn parsed_formula(&self) -> Result<Option<Formula>> {
        Ok(self.formula.as_deref().map(Formula::parse).transpose()?)
    }

    /// The options with the formula's times, groups and so on among them, and the name of the response.
    ///
    /// ```
    /// let (options, response) = undilute::Options::new().formula("Surv(years, died) ~ age").resolved("")?;
    /// assert_eq!((options.time.as_deref(), &response[..]), (Some("years"), "died"));
    /// # Ok::<(), undilute::Error>(())
    /// ```
    pub fn resolved(&self, response: &str) -> Result<(Self, String)> {
        let mut this = self.clone();
        if let Some(text) = this.formula.as_mut().filter(|text| text.trim_start().starts_with('~'))
        {
            let quoted = response.replace('\\', "\\\\").replace('`', "\\`");
            text.insert_str(
                0,
                &format!("`{}` ", if response.is_empty() { "response" } else { &quoted }),
            );
        }
        let Some(formula) = this.parsed_formula()? else { return Ok((this, response.to_owned())) };
        let own = match &formula.response {
            Response::Variable(variable) => {
                let is_categorical =
                    this.time.is_some() || this.trials.is_some() || this.event.is_some();
                if variable.function != Function::Identity && is_categorical {
                    return Err(conflict(
                        "a time, trials or an event",
                        "logarithm of the response",
                    ));
                }
                &variable.column
            }
            Response::Survival { entry, time, event } => {
                agree(&mut this.time, Some(time), "time")?;
                agree(&mut this.entry, entry.as_ref(), "entry")?;
                let label = event.equals.as_ref().map(|literal| match literal {
                    Literal::Number(number) => number.to_string(),
                    Literal::Text(text) => text.clone(),
                });
                agree(&mut this.event, label.as_ref(), "event")?;
                &event.column
            }
            Response::Counts { successes, failures: other }
            | Response::Trials { successes, trials: other } => {
                agree(&mut this.trials, Some(other), "trials")?;
                successes
            }
        };
        if !response.is_empty() && !response.eq_ignore_ascii_case(own) {
            return Err(conflict(
                &format!("the response '{response}'"),
                &format!("response '{own}'"),
            ));
        } else if this.predictors.only.is_some() {
            return Err(conflict("a list of predictors", "terms"));
        }
        agree(&mut this.cluster, formula.cluster.as_ref(), "cluster")?;
        agree(&mut this.group, formula.random.as_ref().map(|random| &random.group), "group")?;
        let slopes = formula.random.iter().flat_map(|random| &random.slopes);
        add_new(&mut this.random_slopes, slopes);
        add_new(&mut this.strata, &formula.strata);
        this.intercept &= formula.expand(&[])?.intercept;
        Ok((this, own.clone()))
    }
}

fn agree(option: &mut Option<String>, of_formula: Option<&String>, name: &str) -> Result<()> {
    match (&option, of_formula) {
        (Some(given), Some(own)) if !given.eq_ignore_ascii_case(own) => {
            return Err(conflict(&format!("{name} '{given}'"), &format!("{name} '{own}'")));
        }
        (None, own) => *option = own.cloned(),
        _ => {}
    }
    Ok(())
}

fn add_new<'a>(names: &mut Vec<String>, more: impl IntoIterator<Item = &'a String>) {
    let new = Vec::from_iter(more.into_iter().filter(|name| !names.contains(name)).cloned());
    names.extend(new);
}

fn conflict(option: &str, of_formula: &str) -> Error {
    Error::Conflict { first: option.to_owned(), second: format!("the formula's {of_formula}") }
}
