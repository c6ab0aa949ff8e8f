//! The way in.

use std::ops::ControlFlow;

use glm_loss::Loss;
use optim::{ErrorCovariance, InputError, Sample};

use crate::inclusion::Inclusion;
use crate::likelihood::Likelihood;
use crate::{Calibration, Covariates, Error, Selection, sampler, summary};

/// A move costs the square of the number of effects, so there are at most this many forced ones,
/// and as many others.
const MOST_EFFECTS: usize = 200;

/// How far the sampler has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The draws so far, which are none during the warm-up.
    pub draws: usize,
    /// The draws now planned. It grows if the Monte Carlo error turns out too large.
    pub planned: usize,
}

/// What may be chosen besides the data and the loss.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// What each column's prior log odds against inclusion are multiplied by, as a lasso's penalty
    /// is. 0 forces it in, and infinity leaves it out, though it still helps to calibrate the
    /// others. All are 1 if absent.
    pub prior_factors: Option<&'a [f64]>,
    /// How many more columns an earlier screening turned away. They count as out, so that the prior
    /// still pays for the choice among them all.
    pub screened_out: usize,
    /// The seed of the draws.
    pub seed: u64,
    /// The Monte Carlo standard error of a probability that counts as settled, or 0.025.
    pub tolerance: Option<f64>,
    /// Called between stretches of work. It cancels by returning `Break`.
    pub monitor: Option<&'a (dyn Fn(Progress) -> ControlFlow<()> + Sync)>,
}

/// The spike-and-slab posterior of a regression whose columns have the given error, if any.
///
/// The loss is read as a negative log-likelihood, up to its dispersion if it has one.
pub fn select(
    sample: &Sample,
    loss: &dyn Loss,
    error: Option<&ErrorCovariance>,
    options: &Options,
) -> Result<Selection, Error> {
    select_with(sample, loss, &Calibration::new(sample, error)?, options)
}

/// Like [`select`], with any model of the true covariates.
///
/// The sample's own columns are used to find candidates, and for
/// [`Selection::prediction`]. They should hold the readings, with any blanks filled in.
pub fn select_with(
    sample: &Sample,
    loss: &dyn Loss,
    covariates: &dyn Covariates,
    options: &Options,
) -> Result<Selection, Error> {
    let mut problem = Problem::new(sample, loss, covariates, options)?;
    let (model, start) = sampler::warm_up(&mut problem)?;
    let (draws, monte_carlo) = sampler::sample(&problem, &model, &start)?;
    Ok(summary::summarise(problem, &model.candidates, draws, monte_carlo))
}

/// The checked input.
pub(crate) struct Problem<'a> {
    pub sample: &'a Sample<'a>,
    pub likelihood: Likelihood<'a>,
    pub covariates: &'a dyn Covariates,
    pub factors: Vec<f64>,
    pub inclusion: Inclusion,
    /// The columns that are always in, and those that may be. Constant ones are in neither.
    pub forced: Vec<usize>,
    pub free: Vec<usize>,
    /// The prior gives no weight to more free effects than this.
    pub most_effects: usize,
    pub options: &'a Options<'a>,
}

impl<'a> Problem<'a> {
    fn new(
        sample: &'a Sample<'a>,
        loss: &'a dyn Loss,
        covariates: &'a dyn Covariates,
        options: &'a Options<'a>,
    ) -> Result<Self, Error> {
        let columns = sample.design().covariates();
        let factors = options.prior_factors.map_or_else(|| vec![1.0; columns], <[f64]>::to_vec);
        if factors.len() != columns {
            let (what, found) = ("the list of prior factors", factors.len());
            return Err(InputError::Length { what, found, expected: columns }.into());
        }
        if let Some(index) = factors.iter().position(|factor| *factor < 0.0 || factor.is_nan()) {
            let (what, rule) = ("a prior factor", "zero or more");
            return Err(InputError::Value { what, rule, index, value: factors[index] }.into());
        }
        if let Some(value) = options.tolerance.filter(|value| *value <= 0.0 || value.is_nan()) {
            return Err(Error::Tolerance { value });
        }
        let likelihood = Likelihood::new(sample, loss)?;
        let usable =
            (0..columns).filter(|&j| factors[j].is_finite() && sample.inverse_scale(j) > 0.0);
        let (forced, free): (Vec<usize>, Vec<usize>) = usable.partition(|&j| factors[j] == 0.0);
        // The intercept and the dispersion need a row each.
        let spare_rows = likelihood.size.round() as usize - 2;
        let most = MOST_EFFECTS.min(spare_rows);
        if forced.len() > most {
            return Err(Error::TooManyForced { forced: forced.len(), most });
        }
        let most_effects = MOST_EFFECTS.min((spare_rows - forced.len()).div_ceil(2));
        let inclusion =
            Inclusion::new(free.iter().map(|&column| factors[column]), options.screened_out);
        Ok(Self {
            sample,
            likelihood,
            covariates,
            factors,
            inclusion,
            forced,
            free,
            most_effects,
            options,
        })
    }

    /// Tells the monitor, which may cancel.
    pub fn report(&self, draws: usize, planned: usize) -> Result<(), Error> {
        match self.options.monitor.map(|monitor| monitor(Progress { draws, planned })) {
            Some(ControlFlow::Break(())) => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }
}
