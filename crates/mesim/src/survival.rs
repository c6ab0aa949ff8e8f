//! Times to an event, from a model with proportional hazards.

use rand_distr::{Exp1, OpenClosed01};

use crate::error::{Domain, check_count, check_overflow};
use crate::{Result, Stream};

/// Survival with the cumulative hazard `tᵏ·exp(η)`, where k is the `shape`.
///
/// Each row is censored a uniform time after its entry, on a scale that gives the stated share of
/// rows an event.
///
/// ```
/// use mesim::{Stream, Survival};
///
/// let design = Survival { distinct_times: Some(10), ..Survival::new(0.2) };
/// let cohort = design.sample(&[0.0; 100], &mut Stream::new(1, 0))?;
/// assert_eq!(cohort.event.iter().sum::<f64>(), 20.0);
/// # Ok::<(), mesim::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Survival {
    /// The share of rows with an event, from 0 to 1.
    pub event_share: f64,
    /// The shape of the Weibull baseline: 1 for a constant hazard, and more for a rising one.
    pub shape: f64,
    /// Rows enter at uniform times up to this, having survived until then; 0 for no delay.
    pub latest_entry: f64,
    /// Exits are rounded up, and entries down, to this many equal steps, which makes ties.
    pub distinct_times: Option<usize>,
}

/// The follow-up of each row.
#[derive(Debug, Clone, PartialEq)]
pub struct Cohort {
    /// The time of entry.
    pub entry: Vec<f64>,
    /// The time of the event, or of censoring.
    pub exit: Vec<f64>,
    /// 1 for an event and 0 for censoring.
    pub event: Vec<f64>,
}

impl Survival {
    /// A constant baseline hazard, with no delayed entry and no ties.
    pub fn new(event_share: f64) -> Self {
        Self { event_share, shape: 1.0, latest_entry: 0.0, distinct_times: None }
    }

    /// Draws one row's follow-up for each value of the linear predictor.
    pub fn sample(&self, eta: &[f64], rng: &mut Stream) -> Result<Cohort> {
        Domain::Finite.check_all("the linear predictor", eta)?;
        Domain::UnitInterval.check("the share of events", self.event_share)?;
        Domain::Positive.check("the Weibull shape", self.shape)?;
        Domain::NonNegative.check("the latest entry", self.latest_entry)?;
        let mut entry = Vec::from_iter(eta.iter().map(|_| self.latest_entry * rng.uniform()));
        let wait = |(entry, eta): (&f64, &f64)| {
            let hazard = entry.powf(self.shape) + rng.draw(Exp1) / eta.exp();
            hazard.powf(self.shape.recip()) - entry
        };
        let waits = check_overflow("a survival time", entry.iter().zip(eta).map(wait).collect())?;
        let shares = Vec::from_iter(eta.iter().map(|_| rng.draw(OpenClosed01)));

        // A row has its event if the scale of the censoring is at least its wait over its share.
        let needed = Vec::from_iter(waits.iter().zip(&shares).map(|(wait, share)| wait / share));
        let events = (self.event_share * eta.len() as f64).round() as usize;
        let mut sorted = needed.clone();
        sorted.sort_unstable_by(f64::total_cmp);
        let scale = match events.checked_sub(1) {
            Some(last) => sorted[last],
            None => 0.5 * sorted.first().unwrap_or(&0.0),
        };
        let event = needed.iter().map(|&needed| f64::from(needed <= scale)).collect();
        let exit = |row: usize| entry[row] + waits[row].min(scale * shares[row]);
        let mut exit = Vec::from_iter((0..eta.len()).map(exit));

        if let Some(count) = self.distinct_times {
            check_count("the number of distinct times", count)?;
            let (count, last) = (count as f64, exit.iter().copied().fold(0.0, f64::max));
            exit.iter_mut().for_each(|time| *time = (*time / last * count).ceil() / count * last);
            entry.iter_mut().for_each(|time| *time = (*time / last * count).floor() / count * last);
        }
        Ok(Cohort { entry, exit, event })
    }
}
