//! What was observed of the predictors, in the form that the `latent` crate takes.

use std::borrow::Cow;

use latent::{Column, Covariates};
use survival::RiskSets;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::frame::by_meaning;
use crate::terms::{Kind, Observed, Variable};

pub(super) struct Readings<'a> {
    context: &'a Context<'a>,
    observed: &'a Observed<'a>,
    /// Each column's replicates, if its error is estimated with everything else. Errors that are
    /// correlated cannot be, and are taken as known.
    replicates: Vec<Vec<Cow<'a, [f64]>>>,
    /// Each misclassified column's sensitivity and specificity for its higher value.
    rates: Vec<(usize, [f64; 2])>,
    /// Exact columns, after the design's, that the predictors' model must be conditioned on.
    conditions: Vec<Vec<f64>>,
    /// For Cox regression.
    pub risk_sets: Option<RiskSets>,
    /// 0, 1, 2, …, for models to borrow.
    pub positions: Vec<usize>,
}

impl<'a> Readings<'a> {
    pub fn new(context: &'a Context, observed: &'a Observed) -> Result<Self> {
        let (frame, variables) = (context.frame, &context.frame.variables);
        let is_group =
            |column: usize| matches!(frame.features.variables[column], Variable::Group(_));
        let mut groups = (0..observed.columns.len()).filter(|&column| is_group(column));
        let are_correlated =
            context.noise.as_ref().is_some_and(|noise| groups.any(|j| noise.whole.is_in_block(j)));
        let replicates = |&variable: &Variable| {
            let columns = if matches!(variable, Variable::Group(_)) {
                variables.columns(variable)
            } else {
                Vec::new()
            };
            columns
                .into_iter()
                .map(|column| Ok(frame.rows.select(variables.reading(column)?)))
                .collect()
        };
        let replicated = frame.features.variables.iter().filter(|_| !are_correlated);
        let mut rates = Vec::new();
        for (name, [sensitivity, specificity]) in &context.plan.options.error.misclassified {
            let columns = frame.features_of(name)?;
            if columns.len() != 1 {
                return Err(Error::column(
                    name,
                    "is misclassified, so it must be a predictor with two values",
                ));
            }
            // Of `case` and `control`, it is the second that has the indicator.
            let term =
                frame.features.terms.iter().find(|term| term.name.eq_ignore_ascii_case(name));
            let is_reversed = matches!(
                term.map(|term| &term.kind),
                Some(Kind::Text { levels, .. }) if by_meaning(&levels[0], &levels[1]) == Some(0)
            );
            let pair = if is_reversed {
                [*specificity, *sensitivity]
            } else {
                [*sensitivity, *specificity]
            };
            rates.push((columns.start, pair));
        }
        let conditions = super::integrated::conditions(frame);
        Ok(Self {
            context,
            observed,
            replicates: replicated.map(replicates).collect::<Result<_>>()?,
            rates,
            positions: (0..observed.columns.len() + conditions.len()).collect(),
            conditions,
            risk_sets: frame
                .survival
                .as_ref()
                .map(|_| super::cox::risk_sets(context))
                .transpose()?,
        })
    }

    /// The columns, with their error or as if they had none.
    pub fn covariates(&self, with_error: bool) -> Result<Covariates<'_>> {
        let (context, frame) = (self.context, self.context.frame);
        let rates = |column: usize| self.rates.iter().find(|own| with_error && own.0 == column);
        let column = |j: usize| match (rates(j), self.replicates.get(j)) {
            (Some(&(_, [sensitivity, specificity])), _) => Column::Misclassified {
                readings: &self.observed.columns[j],
                sensitivity,
                specificity,
            },
            (None, Some(readings)) if with_error && !readings.is_empty() => {
                Column::Replicates(readings.iter().map(|reading| &reading[..]).collect())
            }
            _ => Column::Values(&self.observed.columns[j]),
        };
        let build = || {
            let conditions = self.conditions.iter().map(|values| Column::Values(values));
            let columns = (0..self.observed.columns.len()).map(column).chain(conditions).collect();
            let mut covariates = Covariates::new(frame.rows.len(), columns)?;
            for (term, columns) in frame.features.spans() {
                if term.factor().is_some() && columns.len() > 1 {
                    covariates = covariates.with_category(columns)?;
                }
            }
            if let Some(frequencies) = &frame.survey.frequencies {
                covariates = covariates.with_frequencies(frequencies)?;
            }
            covariates = covariates.with_products(&frame.products)?;
            match context.noise.as_ref().filter(|_| with_error) {
                Some(noise) if self.replicates.is_empty() => covariates.with_error(&noise.whole),
                Some(noise) => covariates.with_error(&noise.stated),
                None => Ok(covariates),
            }
        };
        build().map_err(|error| explain(context, error))
    }
}

/// Puts names in place of indices.
pub(super) fn explain(context: &Context, error: latent::Error) -> Error {
    use latent::Error as Why;
    let name = |column: usize| context.frame.features.names[column].as_str();
    let (column, problem) = match error {
        Why::Collinear { column } => return super::collinear(context, column),
        Why::Unbounded { column } => return Error::Separation { columns: context.named([column]) },
        Why::TooNoisy { column } | Why::SingularError { column } => {
            return Error::TooLittleSignal { columns: context.named([column]) };
        }
        Why::WhollyBlank { column } => (column, "is blank in every row".into()),
        Why::Constant { column } => (column, "has the same value wherever it is not blank".into()),
        Why::AuxiliaryApart { auxiliary, predictor } => {
            (auxiliary, format!("is auxiliary, but is never seen in the same row as '{}'", name(predictor)))
        }
        Why::NeverTogether { first, second } => (
            second,
            format!("is never seen in the same row as '{}', so their effects cannot be told apart", name(first)),
        ),
        Why::ImpossibleShare { column, share } => (
            column,
            format!("is positive in {:.1}% of rows, which its sensitivity and specificity cannot produce", 100.0 * share),
        ),
        Why::NotTwoValued { column } => (column, "is misclassified, so it must have two values".into()),
        Why::Undetermined { column } => (
            column,
            "is known in too few rows, or too poorly, for the data to determine the model; exclude it, or give --missing drop".into(),
        ),
        Why::NoReplicates { column } => (column, "has no row with two readings".into()),
        Why::TooManyStates { column } => (column, "is one misclassified predictor too many".into()),
        Why::CorrelatedErrors { column } => (
            column,
            "has correlated errors, which can be modelled beside blanks only among few columns; give --missing drop".into(),
        ),
        other => return Error::Latent(other),
    };
    Error::column(name(column), problem)
}
