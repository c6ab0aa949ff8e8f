//! Losses and scores that are corrected for additive measurement error.

use optim::{Coefficients, Equations, Glm};

use super::corrected_refit;
use super::held_out::HeldOut;
use super::naive::Refitter;
use super::{Estimates, Independent, Likelihood, SetDeviance, Solve, inference, separation, solve};
use crate::context::{Context, Training};
use crate::error::{Error, Result};
use crate::measure::{DOUBTFUL, Noise, least_reliable_contrast};
use crate::output::{Correction, PathPoint};
use crate::spec::{Families, Feature, Support};

pub(super) const SUPPORT: Support = Support {
    name: "measurement error",
    families: Families::Correctable,
    features: &[
        Feature::MeasurementError,
        Feature::Weights,
        Feature::Design,
        Feature::Frequency,
        Feature::WeightedScore,
        Feature::OtherPenalty,
        Feature::Lambda,
        Feature::Radius,
        Feature::Pivot,
        Feature::Tuning,
    ],
    instead: "implement Loss::corrected, or leave the error out",
};

pub(super) struct Corrected<'a> {
    context: &'a Context<'a>,
    noise: &'a Noise,
    /// A corrected loss is no likelihood, so sets are compared by the one that ignores the error.
    naive: Independent<'a>,
}

impl<'a> Corrected<'a> {
    pub fn new(context: &'a Context, noise: &'a Noise) -> Self {
        Self { context, noise, naive: Independent::ignoring_error(context) }
    }
}

impl Likelihood for Corrected<'_> {
    fn with_objective(&self, training: &Training, factors: &[f64], solve: Solve) -> Result<()> {
        let (sample, weights) =
            (&training.sample, self.context.penalty_weights(training, factors)?);
        solve(
            sample,
            &mut Glm::new(sample, self.context.plan.loss, training.error.as_deref())?,
            &weights,
        )
    }

    fn held_out_deviances(
        &self,
        training: &Training,
        paths: &[&[PathPoint]],
    ) -> Result<Vec<Vec<f64>>> {
        let frame = self.context.frame;
        let mut counted = vec![false; frame.rows.len()];
        frame.folds[training.fold()].iter().for_each(|&row| counted[row] = true);
        let error = self.noise.among(&counted);
        Ok(HeldOut::new(self.context, training.fold(), self.context.plan.loss, Some(&error))
            .deviances(paths))
    }

    fn deviance(&self, point: &PathPoint) -> Result<Option<f64>> {
        self.refitted_deviance()(&point.support(), point)
    }

    fn refitted_deviance(&self) -> SetDeviance<'_> {
        self.naive.refitted_deviance()
    }

    fn refit(&self, set: &[usize], _: Option<&PathPoint>) -> Result<Estimates> {
        let context = self.context;
        let mut refitter = Refitter::with_ridge(context);
        let no_fit = || separation(context, &Equations::new(context.sample, set));
        let naive = refitter.fit(set).ok_or_else(|| no_fit().unwrap_or(Error::NoConvergence))?;
        corrected_refit::settle(context, &self.noise.whole, &mut refitter, naive)
    }

    fn naive(&self, set: &[usize]) -> Option<Coefficients> {
        Some(self.naive.refit(set, None).ok()?.coefficients)
    }

    fn unpenalised(&self, columns: &[usize]) -> Result<Estimates> {
        let (context, error) = (self.context, &self.noise.whole);
        let equations = Equations::new(context.sample, columns);
        let naive = solve(context, &equations)?;
        let (signal, involved) = least_reliable_contrast(&equations, error);
        let corrected =
            || equations.solve(context.plan.score(), Some(error), Some(naive.beta())).ok();
        let root = ((signal > 0.0).then(corrected).flatten())
            .ok_or_else(|| Error::TooLittleSignal { columns: context.named(involved.clone()) })?;
        let correction = Correction {
            naive: Some(naive.coefficients()),
            unseparated: if signal < DOUBTFUL { involved } else { Vec::new() },
            ..Correction::default()
        };
        let estimates = inference::of_corrected(context, self.noise, &equations, &root);
        Ok(Estimates { correction: Some(correction), ..estimates })
    }

    fn is_corrected(&self) -> bool {
        true
    }
}
