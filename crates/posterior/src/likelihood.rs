//! The likelihood of the response, given the expected covariates.
//!
//! What is unknown of the covariates adds noise to η. That flattens the mean, which the summary
//! undoes, and it adds variance, which is a free parameter here. Were the variance tied to the
//! coefficients, a noisy column could be chosen merely to explain overdispersion.

use glm_loss::{Evaluation, Loss, exp};
use optim::{InputError, Sample};

use crate::algebra::{dot, effective_size};
use crate::{Error, refit};

/// Fewer rows cannot give a mean, a slope, a variance and a check on them.
const FEWEST_ROWS: usize = 4;
/// The five-point Gauss–Hermite rule for a standard normal.
const NODES: [(f64, f64); 5] = [
    (0.0, 8.0 / 15.0),
    (-1.355_626_179_974_266, 0.222_075_922_005_612_6),
    (1.355_626_179_974_266, 0.222_075_922_005_612_6),
    (-2.856_970_013_872_806, 0.011_257_411_327_720_69),
    (2.856_970_013_872_806, 0.011_257_411_327_720_69),
];
/// A perfect fit is given this share of the null model's dispersion, which rounding can bear.
const LEAST_DISPERSION: f64 = 1e-10;

/// Which parameter takes up the variance that the mean does not explain.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Nuisance {
    /// The mean fixes the variance: the response is binary, or the covariates are exact.
    None,
    /// The loss is divided by its dispersion.
    Dispersion,
    /// Each row's η has a normal random effect, as counts need.
    RandomEffect,
}

/// The values of the nuisance parameters.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Noise {
    pub dispersion: f64,
    /// The random effect's standard deviation.
    pub spread: f64,
}

impl Noise {
    pub const NONE: Self = Self { dispersion: 1.0, spread: 0.0 };
}

/// Each row's loss and derivatives, and the space in which they are worked out.
#[derive(Debug, Clone, Default)]
pub(crate) struct Workspace {
    pub rows: Evaluation,
    at_mode: Evaluation,
    at_node: Evaluation,
    modes: Vec<f64>,
}

pub(crate) struct Likelihood<'a> {
    pub loss: &'a dyn Loss,
    response: &'a [f64],
    /// They sum to `size`, so that unequal weights do not inflate the evidence.
    pub weights: Vec<f64>,
    /// The effective number of rows.
    pub size: f64,
    /// The intercept of the null model, and that model's η, from which effects are measured.
    pub null_intercept: f64,
    pub null_eta: Vec<f64>,
    /// The unit in which the prior states the sizes of effects on η.
    pub unit: f64,
    pub nuisance: Nuisance,
    pub least_dispersion: f64,
    least: Vec<f64>,
}

impl<'a> Likelihood<'a> {
    pub fn new(sample: &Sample<'a>, loss: &'a dyn Loss) -> Result<Self, Error> {
        let (response, size) = (sample.response(), effective_size(sample.weights()));
        for (index, &value) in response.iter().enumerate() {
            let refuse = |rule| InputError::Value { what: "the response", rule, index, value };
            loss.check(value).map_err(refuse)?;
        }
        if size.round() < FEWEST_ROWS as f64 {
            return Err(Error::TooFewRows { size, least: FEWEST_ROWS });
        }
        let mut result = Self {
            loss,
            response,
            weights: sample.weights().iter().map(|weight| weight * size).collect(),
            size,
            null_intercept: 0.0,
            null_eta: sample.offset().map_or_else(|| vec![0.0; response.len()], <[f64]>::to_vec),
            unit: 1.0,
            nuisance: if loss.has_dispersion() { Nuisance::Dispersion } else { Nuisance::None },
            least_dispersion: 0.0,
            least: response.iter().map(|&y| loss.least(y)).collect(),
        };
        if let [value] = result.first_distinct_responses()[..] {
            return Err(Error::ConstantResponse { value });
        }
        if sample.has_intercept() {
            let level = refit::ridge(&result, &[vec![1.0; response.len()]], &[0.0])[0];
            result.null_eta.iter_mut().for_each(|eta| *eta += level);
            result.null_intercept = level;
        }
        let mut workspace = Workspace::default();
        let excess = result.evaluate(&result.null_eta, 0.0, &mut workspace);
        let curvature = dot(&result.weights, &workspace.rows.curvature) / size;
        let dispersion = result.pearson(&workspace.rows);
        let is_usable = excess.is_finite() && curvature > 0.0 && dispersion.is_normal();
        if !is_usable || (loss.has_dispersion() && excess <= 0.0) {
            return Err(Error::Loss { loss: loss.name().to_owned() });
        }
        if loss.has_dispersion() {
            // A balanced binary response has a working response whose standard deviation is 2,
            // so this gives every family the same prior for the share of variance explained.
            result.unit = 0.5 * (dispersion / curvature).sqrt();
            result.least_dispersion = LEAST_DISPERSION * dispersion;
        }
        Ok(result)
    }

    /// Lets the variance exceed the family's, if the response could show that it does.
    pub fn allow_for_noisy_covariates(&mut self) {
        if self.nuisance == Nuisance::None && self.first_distinct_responses().len() > 2 {
            self.nuisance = Nuisance::RandomEffect;
        }
    }

    /// Up to three different values of the response.
    fn first_distinct_responses(&self) -> Vec<f64> {
        let mut seen = Vec::new();
        for (&y, &weight) in self.response.iter().zip(&self.weights) {
            if weight > 0.0 && seen.len() < 3 && !seen.contains(&y) {
                seen.push(y);
            }
        }
        seen
    }

    /// The dispersion at which the curvature is the score's variance, as a likelihood's is.
    pub fn pearson(&self, rows: &Evaluation) -> f64 {
        let squares: f64 = rows.slope.iter().zip(&self.weights).map(|(g, w)| w * g * g).sum();
        (squares / dot(&self.weights, &rows.curvature)).max(self.least_dispersion)
    }

    /// Half the deviance. Each row's derivatives are left in the workspace.
    pub fn evaluate(&self, eta: &[f64], spread: f64, workspace: &mut Workspace) -> f64 {
        if spread > 0.0 {
            self.integrate(eta, spread * spread, workspace);
        } else {
            self.loss.evaluate(self.response, eta, None, &mut workspace.rows);
        }
        let values = &mut workspace.rows.value;
        values.iter_mut().zip(&self.least).for_each(|(value, least)| *value -= least);
        dot(values, &self.weights)
    }

    /// Integrates the random effect out of each row, with nodes centred on its mode.
    fn integrate(&self, eta: &[f64], variance: f64, workspace: &mut Workspace) {
        self.find_modes(eta, variance, workspace);
        let Workspace { rows, at_mode, at_node, modes } = workspace;
        let precision = 1.0 / variance;
        let sds = Vec::from_iter(at_mode.curvature.iter().map(|h| (h + precision).sqrt().recip()));
        let mut moments = vec![[NODES[0].1, 0.0, 0.0]; eta.len()];
        for (node, weight) in &NODES[1..] {
            let points = Vec::from_iter(modes.iter().zip(&sds).map(|(mode, sd)| mode + node * sd));
            self.loss.evaluate(self.response, &points, None, at_node);
            for (i, [mass, first, second]) in moments.iter_mut().enumerate() {
                let step = node * sds[i];
                let prior = precision * step * (modes[i] - eta[i] + 0.5 * step);
                let rise = at_node.value[i] - at_mode.value[i] + prior;
                let share = weight * exp(0.5 * node * node - rise);
                *mass += share;
                *first += share * step;
                *second += share * step * step;
            }
        }
        rows.clone_from(at_mode);
        for (i, [mass, first, second]) in moments.into_iter().enumerate() {
            let (effect, shift) = (modes[i] - eta[i], first / mass);
            rows.value[i] +=
                0.5 * precision * effect * effect - (mass * sds[i] * precision.sqrt()).ln();
            rows.slope[i] = -precision * (effect + shift);
            rows.curvature[i] =
                (precision * (1.0 - precision * (second / mass - shift * shift))).max(0.0);
        }
    }

    /// Newton's method for each row, from where it last ended.
    fn find_modes(&self, eta: &[f64], variance: f64, workspace: &mut Workspace) {
        /// The rule hardly changes when its centre is off by this many standard deviations.
        const TOLERANCE: f64 = 0.1;
        /// An exponential loss is far from its parabola after a step in η of this size.
        const LONGEST_STEP: f64 = 1.5;
        const MOST_STEPS: usize = 60;
        let Workspace { at_mode, modes, .. } = workspace;
        if modes.is_empty() {
            modes.extend(eta);
        }
        let mut steps = vec![0.0; eta.len()];
        for _ in 0..MOST_STEPS {
            modes.iter_mut().zip(&steps).for_each(|(mode, step)| *mode -= step);
            self.loss.evaluate(self.response, modes, None, at_mode);
            let mut is_far = false;
            for (i, step) in steps.iter_mut().enumerate() {
                let slope = at_mode.slope[i] + (modes[i] - eta[i]) / variance;
                let newton = slope / (at_mode.curvature[i] + 1.0 / variance);
                is_far |= newton * slope > TOLERANCE * TOLERANCE;
                *step = newton.clamp(-LONGEST_STEP, LONGEST_STEP);
            }
            if !is_far {
                break;
            }
        }
    }

    /// Estimates the nuisance parameter at a fit that used up `parameters` degrees of freedom.
    pub fn estimate_noise(&self, eta: &[f64], parameters: f64, workspace: &mut Workspace) -> Noise {
        match self.nuisance {
            Nuisance::None => Noise::NONE,
            Nuisance::Dispersion => {
                self.evaluate(eta, 0.0, workspace);
                let inflation = self.size / (self.size - parameters).max(1.0);
                Noise { dispersion: self.pearson(&workspace.rows) * inflation, ..Noise::NONE }
            }
            Nuisance::RandomEffect => {
                // From 4 down to 0.02. The sampler refines it.
                let grid = (0..24).map(|step| 4.0 * 0.8_f64.powi(step));
                let losses = grid.map(|spread| (self.evaluate(eta, spread, workspace), spread));
                let best = losses.min_by(|a, b| a.0.total_cmp(&b.0));
                Noise { spread: best.map_or(1.0, |best| best.1), ..Noise::NONE }
            }
        }
    }
}
