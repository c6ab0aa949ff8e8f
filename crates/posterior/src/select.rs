//! The way in.

use std::ops::ControlFlow;

use glm_loss::{JointLoss, Loss};
use optim::{ColumnGroup, ErrorCovariance, InputError, Sample};

use crate::algebra::effective_size;
use crate::inclusion::Inclusion;
use crate::likelihood::Likelihood;
use crate::terms::{Terms, check_groups};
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
    /// Columns that are in or out together, with the mean of their factors. Those of them that are
    /// forced or excluded are split off. A forced group forces what it brings, and a group that
    /// brings an excluded column is excluded.
    pub groups: &'a [ColumnGroup],
    /// How many independent rows of equal weight the sample counts for: fewer if its rows come in
    /// clusters, and more if its weights are frequencies. It is Kish's size if absent.
    pub effective_rows: Option<f64>,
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

impl Options<'_> {
    /// Checks what the calibration and the likelihood share, and returns the effective rows.
    pub(crate) fn checked_size(&self, sample: &Sample) -> Result<f64, Error> {
        check_groups(self.groups, sample.design().covariates())?;
        match self.effective_rows {
            Some(value) if value <= 0.0 || !value.is_finite() => {
                Err(Error::EffectiveRows { value })
            }
            given => Ok(given.unwrap_or_else(|| effective_size(sample.weights()))),
        }
    }
}

/// A likelihood that ties the rows together. It has the sample's rows, with their weights.
pub struct Joint<'a> {
    /// Its other parameters, such as variances, are estimated in the warm-up and then held.
    pub loss: Box<dyn JointLoss + 'a>,
    /// In a mixed model, a row's loss given the random effects, which sets the scale of the prior.
    /// Without one, as in Cox's model, effects are in units of η.
    pub family: Option<&'a dyn Loss>,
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
    select_with(sample, loss, &Calibration::with_options(sample, error, options)?, options)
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
    let likelihood = Likelihood::new(sample, loss, options.checked_size(sample)?)?;
    Problem::new(sample, likelihood, covariates, options)?.solve()
}

/// Like [`select_with`], for a likelihood that is no sum over rows.
///
/// The sample should have an intercept even if the loss ignores it, so that its columns are centred.
pub fn select_joint(
    sample: &Sample,
    joint: Joint,
    covariates: &dyn Covariates,
    options: &Options,
) -> Result<Selection, Error> {
    let likelihood = Likelihood::of_joint(sample, joint, options.checked_size(sample)?)?;
    Problem::new(sample, likelihood, covariates, options)?.solve()
}

/// The checked input.
pub(crate) struct Problem<'a> {
    pub sample: &'a Sample<'a>,
    pub likelihood: Likelihood<'a>,
    pub covariates: &'a dyn Covariates,
    pub terms: Terms,
    pub inclusion: Inclusion,
    /// The prior gives no weight to more free columns than this.
    pub most_effects: usize,
    pub options: &'a Options<'a>,
}

impl<'a> Problem<'a> {
    fn new(
        sample: &'a Sample<'a>,
        likelihood: Likelihood<'a>,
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
        let terms = Terms::new(sample, factors, options.groups);
        // The intercept and the dispersion need a row each.
        let spare_rows = likelihood.size.round() as usize - 2;
        let (forced, most) = (terms.width(&terms.forced), MOST_EFFECTS.min(spare_rows));
        if forced > most {
            return Err(Error::TooManyForced { forced, most });
        }
        let mut most_effects = MOST_EFFECTS.min((spare_rows - forced).div_ceil(2));
        for term in &terms.free {
            let width = terms.width(terms.parents(*term).iter().chain([term]));
            if width > MOST_EFFECTS {
                let column = terms.columns(term)[0];
                return Err(Error::TooWide { column, width, most: MOST_EFFECTS });
            }
            most_effects = most_effects.max(width);
        }
        let inclusion = Inclusion::new(&terms, options.screened_out);
        Ok(Self { sample, likelihood, covariates, terms, inclusion, most_effects, options })
    }

    fn solve(mut self) -> Result<Selection, Error> {
        let (model, start) = sampler::warm_up(&mut self)?;
        let (draws, monte_carlo) = sampler::sample(&self, &model, &start)?;
        summary::summarise(self, &model.candidates, draws, monte_carlo)
    }

    /// Tells the monitor, which may cancel.
    pub fn report(&self, draws: usize, planned: usize) -> Result<(), Error> {
        match self.options.monitor.map(|monitor| monitor(Progress { draws, planned })) {
            Some(ControlFlow::Break(())) => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }
}
