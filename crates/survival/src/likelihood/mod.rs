//! Cox's partial likelihood, as a function of the linear predictor.

mod band;
mod events;
mod monotone;
mod noise;
mod steps;

use std::sync::Arc;

use glm_loss::JointLoss;

use crate::kernels::{greatest, weighted_sum};
use crate::{FollowUpError, RiskSets};
use band::Band;
use events::Events;
pub(crate) use monotone::Monotone;
pub use steps::HazardSteps;

/// Each band spans over 200 in η. A point that needs more of them is given an infinite value.
const MOST_BANDS: usize = 64;

/// The negative log partial likelihood, for weights that sum to one.
///
/// Its value is measured from that of a perfect fit, so it is half the mean deviance. Each
/// evaluation and each product with the Hessian is a few passes over the rows.
///
/// ```
/// use glm_loss::JointLoss;
/// use survival::{FollowUp, PartialLikelihood, RiskSets, Ties};
///
/// let follow_up = FollowUp { exit: &[1.0, 2.0, 3.0], event: &[1.0, 1.0, 0.0], ..Default::default() };
/// let sets = RiskSets::new(follow_up, Ties::Efron)?;
/// let mut likelihood = PartialLikelihood::new(&sets, &[1.0; 3])?;
/// likelihood.move_to(&[0.0; 3]);
/// assert!((likelihood.log_likelihood().exp() - 1.0 / 6.0).abs() < 1e-15);
/// # Ok::<(), survival::FollowUpError>(())
/// ```
#[derive(Debug, Clone)]
pub struct PartialLikelihood<'a> {
    sets: &'a RiskSets,
    events: Arc<Events>,
    eta: Vec<f64>,
    value: f64,
    bands: Vec<Band>,
    /// Each row's weighted number of expected events.
    expected: Vec<f64>,
    slopes: Vec<f64>,
}

impl<'a> PartialLikelihood<'a> {
    /// The likelihood at η = 0. The weights may have any scale, and zero leaves a row out.
    pub fn new(sets: &'a RiskSets, weights: &[f64]) -> Result<Self, FollowUpError> {
        let zeros = vec![0.0; sets.rows()];
        let mut likelihood = Self {
            sets,
            events: Arc::new(Events::new(sets, weights)?),
            eta: zeros.clone(),
            value: 0.0,
            bands: Vec::new(),
            expected: zeros.clone(),
            slopes: zeros.clone(),
        };
        likelihood.move_to(&zeros);
        Ok(likelihood)
    }

    /// The risk sets.
    pub fn risk_sets(&self) -> &'a RiskSets {
        self.sets
    }

    /// The sum of the weights as they were given.
    pub fn total_weight(&self) -> f64 {
        self.events.total_weight
    }

    /// The share of the weight that is on rows with an event.
    pub fn event_share(&self) -> f64 {
        self.events.weight
    }

    /// The log partial likelihood at the current point, for the weights as they were given.
    pub fn log_likelihood(&self) -> f64 {
        let Events { total_weight, weight, saturated, .. } = *self.events;
        -total_weight * (self.value + saturated + weight * total_weight.ln())
    }

    /// The increment in the hazard at each event time, for a row whose η is zero: Breslow's
    /// estimate, or its counterpart for Efron's method.
    pub fn hazard_increments(&self) -> Vec<f64> {
        let mut increments = vec![0.0; self.sets.times().len()];
        for band in &self.bands {
            for (increment, hazard) in increments.iter_mut().zip(&band.hazards) {
                *increment += (hazard.ln() - band.shift).exp();
            }
        }
        increments
    }

    /// The running sum of those increments within each stratum: the cumulative baseline hazard.
    pub fn cumulative_hazards(&self) -> Vec<f64> {
        let mut hazards = self.hazard_increments();
        for (_, times) in self.sets.strata() {
            (times.start + 1..times.end).for_each(|time| hazards[time] += hazards[time - 1]);
        }
        hazards
    }

    /// The value at `eta`, without moving there. It is quicker, since it needs no derivatives.
    pub fn value_at(&self, eta: &[f64]) -> f64 {
        evaluate(self.sets, &self.events, eta, &mut Vec::new())
    }

    /// The current point.
    pub fn eta(&self) -> &[f64] {
        &self.eta
    }

    /// Each row's weight times its part in the score of a column with these `values`.
    pub fn score_residuals(&self, values: &[f64]) -> Vec<f64> {
        let Self { sets, events, .. } = self;
        let mut sums = vec![0.0; sets.times().len()];
        self.bands.iter().for_each(|band| band.add_means(sets, events, values, &mut sums));
        let mut residuals = vec![0.0; values.len()];
        self.hessian_times(values, &mut residuals);
        for (row, (residual, &weight)) in
            residuals.iter_mut().zip(&events.event_weights).enumerate()
        {
            *residual = -*residual;
            if weight > 0.0 {
                let time = sets.span(row).end - 1;
                *residual += weight * (values[row] - sums[time] / events.time_weights[time]);
            }
        }
        residuals
    }

    /// Zero for the rows that take no part.
    pub(crate) fn row_weights(&self) -> &[f64] {
        &self.events.row_weights
    }

    /// A copy whose slopes and Hessian, until it moves, have each time's terms times its factor.
    pub(crate) fn weighted_by_time(&self, factors: &[f64]) -> Self {
        let mut copy = self.clone();
        copy.bands.iter_mut().for_each(|band| band.scale(&self.events, factors));
        copy.update_slopes();
        for (time, factor) in factors.iter().enumerate() {
            for row in self.sets.events_at(time) {
                copy.slopes[row] += (1.0 - factor) * self.events.event_weights[row];
            }
        }
        copy
    }

    fn update_slopes(&mut self) {
        self.expected.fill(0.0);
        for band in &self.bands {
            band.add_expected(self.sets, &self.events, &mut self.expected);
        }
        let rows = self.slopes.iter_mut().zip(&self.expected).zip(&self.events.event_weights);
        rows.for_each(|((slope, expected), observed)| *slope = expected - observed);
    }
}

impl JointLoss for PartialLikelihood<'_> {
    fn move_to(&mut self, eta: &[f64]) -> f64 {
        self.eta.copy_from_slice(eta);
        self.value = evaluate(self.sets, &self.events, eta, &mut self.bands);
        self.update_slopes();
        self.value
    }

    fn slopes(&self) -> &[f64] {
        &self.slopes
    }

    /// Each row's weight times its expected number of events.
    fn curvatures(&self) -> &[f64] {
        &self.expected
    }

    fn total_curvature(&self) -> f64 {
        // An untied event adds less than 1, and less than twice its loss, to the Hessian's trace.
        let most = self.events.weight;
        (2.0 * self.value + self.events.tied_weight).min(most).max(f64::EPSILON * most)
    }

    fn hessian_times(&self, vector: &[f64], out: &mut [f64]) {
        let rows = out.iter_mut().zip(&self.expected).zip(vector);
        rows.for_each(|((out, expected), value)| *out = expected * value);
        self.bands
            .iter()
            .for_each(|band| band.subtract_means(self.sets, &self.events, vector, out));
    }

    fn duplicate(&self) -> Box<dyn JointLoss + '_> {
        Box::new(self.clone())
    }

    fn ignores_intercept(&self) -> bool {
        true
    }

    fn separates(&self, directions: &[Vec<f64>]) -> bool {
        Monotone::new(self, directions).exists()
    }

    fn stretch(&self, effect: &[f64], noise: &[f64]) -> f64 {
        noise::stretch(self, effect, noise)
    }
}

/// The value at `eta`, from as many bands as that needs.
fn evaluate(sets: &RiskSets, events: &Events, eta: &[f64], bands: &mut Vec<Band>) -> f64 {
    let mut pending = events.leading_weights.clone();
    let mut shift = greatest(&events.row_weights, eta);
    let mut value = -weighted_sum(&events.event_weights, eta) - events.saturated;
    for count in 1.. {
        bands.resize_with(count, Band::default);
        value += bands[count - 1].evaluate(sets, events, eta, shift, &mut pending);
        if greatest(&pending, &pending) <= 0.0 {
            break;
        }
        if count == MOST_BANDS || !value.is_finite() {
            value = f64::INFINITY;
            break;
        }
        let mut at_risk = events.row_weights.clone();
        sets.spans.sum_times(&pending, at_risk.iter_mut(), |weight, sum| *weight = weight.min(sum));
        shift = greatest(&at_risk, eta);
    }
    value
}
