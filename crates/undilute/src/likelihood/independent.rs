//! The likelihood of a generalised linear model, on independent rows and exact covariates.

use std::sync::OnceLock;

use glm_loss::Loss;
use optim::{Equations, Glm};

use super::deviance::{Deviance, mean_loss};
use super::held_out::HeldOut;
use super::naive::Refitter;
use super::{Estimates, Likelihood, SetDeviance, Solve, inference, separation, solve};
use crate::context::{Context, Training};
use crate::error::{Error, Result};
use crate::note::Note;
use crate::output::PathPoint;

/// Separation among all the columns is sought only up to this many, as the search is cubic in them.
const MOST_DIAGNOSED: usize = 300;

pub(crate) struct Independent<'a> {
    context: &'a Context<'a>,
    /// The loss along paths.
    loss: &'a dyn Loss,
    deviance: OnceLock<Deviance>,
}

impl<'a> Independent<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, loss: context.plan.loss, deviance: OnceLock::new() }
    }

    /// With the family's own likelihood along paths, even where the plan has the weighted score.
    pub fn ignoring_error(context: &'a Context) -> Self {
        Self { loss: context.plan.family.likelihood(), ..Self::new(context) }
    }

    fn deviance_of(&self, mean_loss: f64) -> f64 {
        self.deviance.get_or_init(|| Deviance::new(self.context)).of(mean_loss)
    }
}

impl Likelihood for Independent<'_> {
    fn with_objective(&self, training: &Training, factors: &[f64], solve: Solve) -> Result<()> {
        let (sample, weights) =
            (&training.sample, self.context.penalty_weights(training, factors)?);
        match self.context.gram(training) {
            Some(gram) => solve(sample, &mut gram.clone(), &weights),
            None => solve(sample, &mut Glm::new(sample, self.loss, None)?, &weights),
        }
    }

    fn held_out_deviances(
        &self,
        training: &Training,
        paths: &[&[PathPoint]],
    ) -> Result<Vec<Vec<f64>>> {
        Ok(HeldOut::new(self.context, training.fold(), self.loss, None).deviances(paths))
    }

    fn deviance(&self, point: &PathPoint) -> Result<Option<f64>> {
        let eta = self.context.linear_predictor(&point.coefficients);
        Ok(Some(self.deviance_of(mean_loss(self.context, &eta))))
    }

    fn refitted_deviance(&self) -> SetDeviance<'_> {
        let context = self.context;
        let (whole, mut refitter) = (context.whole(), Refitter::new(context, 0.0));
        Box::new(move |set, _| {
            // A set that separates the outcomes has no fit, but its likelihood still has a limit.
            let limit = || {
                Equations::new(context.sample, set).infimum(context.plan.family.likelihood(), None)
            };
            let from_products = context.gram(&whole).and_then(|gram| gram.least_value(set));
            let loss = from_products.or_else(|| Some(refitter.fit(set)?.loss)).or_else(limit);
            Ok(loss.map(|loss| self.deviance_of(loss)))
        })
    }

    fn refit(&self, set: &[usize], _: Option<&PathPoint>) -> Result<Estimates> {
        let equations = Equations::new(self.context.sample, set);
        match solve(self.context, &equations) {
            Err(Error::Separation { columns }) => {
                let firth = equations.firth(self.context.plan.family.likelihood());
                let coefficients =
                    firth.map_err(|_| Error::Separation { columns: columns.clone() })?;
                Ok(Estimates {
                    notes: vec![Note::Firth { columns }],
                    ..Estimates::of(coefficients)
                })
            }
            root => Ok(Estimates::of(root?.coefficients())),
        }
    }

    fn unpenalised(&self, columns: &[usize]) -> Result<Estimates> {
        let equations = Equations::new(self.context.sample, columns);
        Ok(inference::of_exact(self.context, &equations, &solve(self.context, &equations)?))
    }

    fn diagnose(&self) -> Result<()> {
        let context = self.context;
        let sets = [context.forced_columns(), context.columns(&context.whole())];
        let mut small = sets.iter().filter(|set| set.len() <= MOST_DIAGNOSED);
        small
            .find_map(|set| separation(context, &Equations::new(context.sample, set)))
            .map_or(Ok(()), Err)
    }
}
