//! The fitted model: what it reads, and what it predicts.

mod baseline;
mod blanks;
mod review;
mod saved;
mod subjects;
mod version_1;

use optim::Coefficients;
use serde::{Deserialize, Serialize};

use super::RandomPart;
use crate::error::{Error, Result};
use crate::frame::{Frame, Offsets, Outcome};
use crate::spec::Family;
use crate::table::{Lookup, Table};
use crate::terms::{Kind, Term};
pub(crate) use baseline::Baseline;
use subjects::SubjectEffects;

/// What is known of the covariates in rows to be predicted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum NewRows {
    /// They are as noisy as the training rows. Corrected coefficients would be overconfident here.
    #[default]
    Noisy,
    /// They are free of error.
    Exact,
}

/// A coefficient for each kind of [`NewRows`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Effect {
    exact: f64,
    noisy: f64,
}

impl Effect {
    fn on(self, rows: NewRows) -> f64 {
        if rows == NewRows::Exact { self.exact } else { self.noisy }
    }
}

/// A predictor that is in the model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Input {
    #[serde(flatten)]
    term: Term,
    /// One for each of the term's coefficients.
    effects: Vec<Effect>,
    /// A number's least and greatest values in training, after its transform.
    range: Option<[f64; 2]>,
}

impl Input {
    /// Its coefficients for these rows, unless they are all zero.
    fn coefficients(&self, rows: NewRows) -> Option<Vec<f64>> {
        let coefficients = Vec::from_iter(self.effects.iter().map(|effect| effect.on(rows)));
        coefficients.iter().any(|value| *value != 0.0).then_some(coefficients)
    }
}

/// Every predictor of a fit, from which a model takes those that it needs.
#[derive(Debug)]
pub(crate) struct Encoder {
    pub terms: Vec<Term>,
    /// The least and greatest values of each column of the design.
    pub ranges: Vec<[f64; 2]>,
    /// For a model with no level of its own, the columns' values at which it predicts zero.
    pub centres: Option<Vec<f64>>,
}

impl Encoder {
    fn intercept(&self, exact: &Coefficients, noisy: &Coefficients) -> Effect {
        let level = |own: &Coefficients| match &self.centres {
            Some(centres) => -own.terms.iter().map(|&(j, beta)| beta * centres[j]).sum::<f64>(),
            None => own.intercept,
        };
        Effect { exact: level(exact), noisy: level(noisy) }
    }

    fn inputs(&self, exact: &Coefficients, noisy: &Coefficients) -> Vec<Input> {
        let (mut inputs, mut end) = (Vec::new(), 0);
        let mut chosen = exact.terms.iter().map(|term| term.0).peekable();
        for term in &self.terms {
            let columns = end..end + term.width();
            end = columns.end;
            if std::iter::from_fn(|| chosen.next_if(|&column| column < end)).count() > 0 {
                let effect = |j: usize| Effect { exact: exact.get(j), noisy: noisy.get(j) };
                let range =
                    matches!(term.kind, Kind::Number { .. }).then(|| self.ranges[columns.start]);
                inputs.push(Input {
                    term: term.clone(),
                    effects: columns.map(effect).collect(),
                    range,
                });
            }
        }
        inputs
    }
}

/// Predicts from a table whose columns have the names that they had in training.
///
/// ```
/// use undilute::{Model, NewRows, Options, Penalty, Table};
///
/// let table = Table::numbered([vec![1.0, 2.0, 3.0].into()])?.with("y", vec![2.0, 4.0, 6.0])?;
/// let fit = undilute::fit(&table, "y", &Options { penalty: Penalty::None, ..Options::default() })?;
/// let model = Model::from_json(&fit.model.to_json()?)?;
/// let predictions = model.predict(&Table::numbered([vec![10.0, f64::NAN].into()])?, NewRows::Noisy)?;
/// assert!((predictions[0].unwrap() - 20.0).abs() < 1e-12 && predictions[1].is_none());
/// # Ok::<(), undilute::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Model {
    family: Family,
    response: String,
    event: Option<String>,
    outcome: Outcome,
    offsets: Offsets,
    intercept: Effect,
    inputs: Vec<Input>,
    subjects: Option<SubjectEffects>,
    baseline: Option<Baseline>,
    /// The distribution of the columns whose exact effects are not zero, if some had blanks.
    imputation: Option<latent::Predictor>,
}

impl Model {
    /// The `noisy` coefficients may have only columns that the `exact` ones have.
    pub(crate) fn new(
        frame: &Frame,
        encoder: &Encoder,
        [exact, noisy]: [&Coefficients; 2],
        random: Option<&RandomPart>,
        baseline: Option<Baseline>,
        imputation: Option<latent::Predictor>,
    ) -> Self {
        Self {
            family: frame.response.family.clone(),
            response: frame.variables.table.names()[frame.variables.reserved[0]].clone(),
            event: frame.response.classes.as_ref().map(|classes| classes.event.clone()),
            outcome: frame.outcome.clone(),
            offsets: frame.offsets.clone(),
            intercept: encoder.intercept(exact, noisy),
            inputs: encoder.inputs(exact, noisy),
            subjects: random.map(|random| SubjectEffects::new(frame, random)),
            baseline,
            imputation,
        }
    }

    pub(super) fn with_coefficients(&self, encoder: &Encoder, all: &Coefficients) -> Self {
        Self {
            intercept: encoder.intercept(all, all),
            inputs: encoder.inputs(all, all),
            subjects: None,
            baseline: None,
            imputation: None,
            ..self.clone()
        }
    }

    /// The family.
    pub fn family(&self) -> &Family {
        &self.family
    }

    /// The name of the response.
    pub fn response(&self) -> &str {
        &self.response
    }

    /// For a binomial response, the label whose probability is predicted; for Cox regression,
    /// that of the event.
    pub fn event(&self) -> Option<&str> {
        self.event.as_deref()
    }

    /// What else says what happened in a row.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// The column that is added to the linear predictor; the first, if a formula has several.
    pub fn offset(&self) -> Option<&str> {
        self.offsets.names().next().map(String::as_str)
    }

    /// For a mixed model, the column that names each row's subject.
    pub fn group(&self) -> Option<&str> {
        self.subjects.as_ref().map(|subjects| subjects.group.as_str())
    }

    /// For a mixed model, how many rows belong to no subject that it knows. Those are predicted
    /// as the population's mean.
    pub fn rows_of_new_subjects(&self, table: &Table) -> Option<usize> {
        let subjects = self.subjects.as_ref()?.of_rows(table, &Lookup::new(table.names()));
        Some(subjects.iter().filter(|subject| subject.is_none()).count())
    }

    /// The intercept and the non-zero coefficients, named as in [`Fit::names`](crate::Fit::names).
    ///
    /// ```
    /// use undilute::{NewRows, Options, Penalty, Table};
    ///
    /// let table = Table::numbered([vec![1.0, 2.0, 3.0].into()])?.with("y", vec![2.0, 4.0, 6.0])?;
    /// let fit = undilute::fit(&table, "y", &Options { penalty: Penalty::None, ..Options::default() })?;
    /// let (_, terms) = fit.model.coefficients(NewRows::Exact);
    /// assert_eq!(terms, [("0".to_owned(), fit.coefficient("0"))]);
    /// # Ok::<(), undilute::Error>(())
    /// ```
    pub fn coefficients(&self, rows: NewRows) -> (f64, Vec<(String, f64)>) {
        let terms = self.inputs.iter().flat_map(|input| {
            input
                .term
                .coefficient_names()
                .into_iter()
                .zip(input.effects.iter().map(|effect| effect.on(rows)))
        });
        (self.intercept.on(rows), terms.filter(|term| term.1 != 0.0).collect())
    }

    /// The columns that predictions may read as numbers, and those that they may read as labels.
    pub fn columns(&self) -> (Vec<String>, Vec<String>) {
        let (mut numeric, mut text) = (Vec::from_iter(self.offsets.names().cloned()), Vec::new());
        for part in self.inputs.iter().flat_map(|input| input.term.parts().into_owned()) {
            let term = part.source;
            match &term.kind {
                Kind::Number { readings, .. } => {
                    numeric.extend(readings.iter().chain([&term.name]).cloned())
                }
                _ => text.push(term.name),
            }
        }
        text.extend(self.subjects.as_ref().map(|subjects| subjects.group.clone()));
        text.extend(self.outcome.strata.iter().cloned());
        (numeric, text)
    }

    /// The mean response of each row, or `None` where a value that it needs is missing.
    ///
    /// A model that was fitted with blanks averages over those of a new row. A mixed model adds
    /// the random effects of each subject that it knows. A Cox model gives the hazard relative to
    /// a row whose predictors are the training rows' means.
    pub fn predict(&self, table: &Table, rows: NewRows) -> Result<Vec<Option<f64>>> {
        let mean = |eta: f64| (!eta.is_nan()).then(|| self.family.likelihood().mean(eta));
        Ok(self.linear_predictor(table, rows)?.into_iter().map(mean).collect())
    }

    /// The linear predictor of each row, or NaN where a value that it needs is missing.
    pub fn linear_predictor(&self, table: &Table, rows: NewRows) -> Result<Vec<f64>> {
        let (lookup, mut eta) =
            (Lookup::new(table.names()), vec![self.intercept.on(rows); table.rows()]);
        let mut add = |name: &str, values: &[f64]| {
            eta.iter_mut().zip(values).for_each(|(eta, value)| *eta += value);
            let Some(row) = eta.iter().position(|eta| eta.is_infinite()) else { return Ok(()) };
            let value = lookup.get(name).and_then(|column| table.numbers(column).ok());
            let value = format!("{:e}", value.map_or(values[row], |column| column[row]));
            Err(Error::value(name, row, value, "of a size that gives a finite prediction"))
        };
        if let Some((name, sum)) = self.offset().zip(self.offsets.sum(table, &lookup)?) {
            add(name, &sum)?;
        }
        for input in &self.inputs {
            if let Some(beta) = input.coefficients(rows) {
                add(&input.term.name, &input.term.contribution(table, &lookup, &beta)?)?;
            }
        }
        self.impute(table, &lookup, rows, &mut eta)?;
        if let Some(subjects) = &self.subjects {
            subjects.apply(self.family.likelihood(), table, &lookup, rows, &mut eta)?;
        }
        Ok(eta)
    }
}
