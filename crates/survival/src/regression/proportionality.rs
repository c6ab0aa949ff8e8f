//! Grambsch and Therneau's score test of proportional hazards.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat};
use glm_loss::JointLoss;
use optim::Joint;

use super::CoxFit;
use super::newton::{factorise, information};
use crate::risk_sets::SAME_TIME;
use crate::{FollowUp, FollowUpError, RiskSets};

/// The evidence that coefficients drift in proportion to the Kaplan–Meier share of rows that have
/// failed, as R's `cox.zph` weighs it. Positions are among the columns that were fitted.
#[derive(Debug, Clone)]
pub struct Proportionality {
    /// The score of each drift, and its information once the coefficients are allowed for.
    scores: Vec<f64>,
    information: Mat<f64>,
    /// Less information than this is none.
    least: f64,
}

impl Proportionality {
    /// The χ² statistic for the columns at these positions, with a degree of freedom for each.
    /// `None` if the events cannot show a drift in them, as when all are at one time.
    pub fn statistic(&self, positions: &[usize]) -> Option<f64> {
        Some(
            self.drifts(positions)?
                .iter()
                .zip(positions)
                .map(|(drift, &k)| drift * self.scores[k])
                .sum(),
        )
    }

    /// A one-step estimate of how much each of their coefficients rises between the first event and
    /// the last, for a standard deviation of its column.
    pub fn drifts(&self, positions: &[usize]) -> Option<Vec<f64>> {
        let entry = |j: usize, k: usize| self.information[(positions[j], positions[k])];
        let factor =
            factorise(&Mat::from_fn(positions.len(), positions.len(), entry), self.least).ok()?;
        let scores = Col::from_iter(positions.iter().map(|&k| self.scores[k]));
        Some(factor.solve(scores).iter().copied().collect())
    }
}

impl CoxFit<'_> {
    /// The test of proportional hazards. `follow_up` must be what the risk sets were made from.
    pub fn proportionality(&self, follow_up: FollowUp) -> Result<Proportionality, FollowUpError> {
        let (columns, total) = (&self.columns, self.likelihood.total_weight());
        let scale = self.time_scale(follow_up)?;
        let squares = Vec::from_iter(scale.iter().map(|g| g * g));
        let once = self.likelihood.weighted_by_time(&scale);
        let mut scores = vec![0.0; columns.len()];
        self.sample.correlate(columns, &[once.slopes()], &mut scores);
        let [cross, own] = [once, self.likelihood.weighted_by_time(&squares)]
            .map(|likelihood| information(&Joint::new(self.sample, likelihood), columns));
        Ok(Proportionality {
            scores: scores.iter().map(|slope| -total * slope).collect(),
            information: (own - &cross * &self.inverse * &cross) * faer::Scale(total),
            least: 1e-10 * total * self.likelihood.event_share(),
        })
    }

    /// At each event time, the share of all strata that had failed before it, rescaled to end at 1.
    fn time_scale(&self, follow_up: FollowUp) -> Result<Vec<f64>, FollowUpError> {
        let sets = self.likelihood.risk_sets();
        let without_strata = || RiskSets::new(FollowUp { strata: None, ..follow_up }, sets.ties());
        let merged = (sets.strata().len() > 1).then(without_strata).transpose()?;
        let pooled = merged.as_ref().unwrap_or(sets);
        let counts =
            |(row, &weight): (usize, &f64)| if weight > 0.0 { sets.frequency(row) } else { 0.0 };
        let counts = Vec::from_iter(self.sample.weights().iter().enumerate().map(counts));
        let (mut failed, mut surviving) = (Vec::new(), 1.0);
        for hazard in pooled.hazard_increments(&counts, &vec![1.0; counts.len()]) {
            failed.push(1.0 - surviving);
            surviving *= 1.0 - hazard;
        }
        let last = failed[failed.len() - 1].max(f64::MIN_POSITIVE);
        if merged.is_some() {
            let position =
                |time: f64| pooled.times().partition_point(|&other| other * SAME_TIME < time);
            failed = sets.times().iter().map(|&time| failed[position(time)]).collect();
        }
        Ok(failed.into_iter().map(|share| share / last).collect())
    }
}
