//! The likelihood of the response, given the expected covariates.
//!
//! What is unknown of the covariates adds noise to η. That flattens the mean, which the summary
//! undoes, and it adds variance, which is a free parameter here. Were the variance tied to the
//! coefficients, a noisy column could be chosen merely to explain overdispersion.

use glm_loss::{Evaluation, JointLoss, Loss};
use optim::{InputError, Sample};

use crate::algebra::{add_scaled, dot, largest};
use crate::quadrature::{Integral, Modes};
use crate::uneven::RowNoise;
use crate::{Error, Joint, refit};

/// Fewer rows cannot give a mean, a slope, a variance and a check on them.
const FEWEST_ROWS: usize = 4;
/// A larger rounding error in the log-likelihood would show in the probabilities.
const MOST_ROUNDING: f64 = 0.1;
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
#[derive(Default)]
pub(crate) struct Workspace<'a> {
    pub rows: Evaluation,
    /// A joint loss holds its own derivatives instead.
    pub joint: Option<Box<dyn JointLoss + 'a>>,
    modes: Modes,
    variances: Vec<f64>,
}

enum Kind<'a> {
    Rows(&'a dyn Loss),
    Joint(Joint<'a>),
}

pub(crate) struct Likelihood<'a> {
    kind: Kind<'a>,
    response: &'a [f64],
    /// They sum to `size`, so that unequal weights do not inflate the evidence.
    pub weights: Vec<f64>,
    /// The effective number of rows.
    pub size: f64,
    pub has_intercept: bool,
    /// The intercept of the null model, and that model's η, from which effects are measured.
    pub null_intercept: f64,
    pub null_eta: Vec<f64>,
    /// The unit in which the prior states the sizes of effects on η.
    pub unit: f64,
    pub nuisance: Nuisance,
    pub least_dispersion: f64,
    /// Present if the noise in η differs by row. The loss is then integrated over it.
    pub row_noise: Option<RowNoise>,
    /// The sampling error of the calibration that the rows have been discounted for, as a variance
    /// of η, and the share that they then count for.
    pub estimation: (f64, f64),
    least: Vec<f64>,
}

impl<'a> Likelihood<'a> {
    /// What every kind starts from: no intercept, and effects in units of η.
    fn bare(sample: &Sample<'a>, kind: Kind<'a>, size: f64) -> Result<Self, Error> {
        if size.round() < FEWEST_ROWS as f64 {
            return Err(Error::TooFewRows { size, least: FEWEST_ROWS });
        }
        let response = sample.response();
        Ok(Self {
            kind,
            response,
            weights: sample.weights().iter().map(|weight| weight * size).collect(),
            size,
            has_intercept: false,
            null_intercept: 0.0,
            null_eta: sample.offset().map_or_else(|| vec![0.0; response.len()], <[f64]>::to_vec),
            unit: 1.0,
            nuisance: Nuisance::None,
            least_dispersion: 0.0,
            row_noise: None,
            estimation: (0.0, 1.0),
            least: Vec::new(),
        })
    }

    /// For independent rows that count for `size` of equal weight.
    pub fn new(sample: &Sample<'a>, loss: &'a dyn Loss, size: f64) -> Result<Self, Error> {
        let response = sample.response();
        for (index, &value) in response.iter().enumerate() {
            let refuse = |rule| InputError::Value { what: "the response", rule, index, value };
            loss.check(value).map_err(refuse)?;
        }
        let mut result = Self {
            has_intercept: sample.has_intercept(),
            nuisance: if loss.has_dispersion() { Nuisance::Dispersion } else { Nuisance::None },
            least: response.iter().map(|&y| loss.least(y)).collect(),
            ..Self::bare(sample, Kind::Rows(loss), size)?
        };
        if let [value] = result.first_distinct_responses()[..] {
            return Err(Error::ConstantResponse { value });
        }
        let sizes = result.least.iter().zip(&result.weights).map(|(least, w)| least.abs() * w);
        if !loss.has_dispersion() && sizes.clone().sum::<f64>() * f64::EPSILON > MOST_ROUNDING {
            let row = largest(sizes.enumerate().collect(), 1)[0];
            return Err(Error::Rounding { row, value: response[row] });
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
        drop(workspace);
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

    /// For rows that are tied together. Their family, if any, gives the null model and the unit.
    pub fn of_joint(sample: &Sample<'a>, mut joint: Joint<'a>, size: f64) -> Result<Self, Error> {
        let independent = joint.family.map(|loss| Self::new(sample, loss, size)).transpose()?;
        let zeros = vec![0.0; sample.response().len()];
        let null = independent.as_ref().map(|own| &own.null_eta[..]).or(sample.offset());
        let value = joint.loss.move_to(null.unwrap_or(&zeros));
        if !value.is_finite() || !joint.loss.curvatures().iter().any(|&own| own > 0.0) {
            return Err(Error::Loss { loss: "joint".to_owned() });
        }
        let has_intercept = sample.has_intercept() && !joint.loss.ignores_intercept();
        let (kind, nuisance) = (Kind::Joint(joint), Nuisance::None);
        Ok(match independent {
            Some(independent) => Self { kind, has_intercept, nuisance, ..independent },
            None => Self { has_intercept, ..Self::bare(sample, kind, size)? },
        })
    }

    /// A row's loss, given any random effects.
    pub fn family(&self) -> Option<&'a dyn Loss> {
        match &self.kind {
            Kind::Rows(loss) => Some(*loss),
            Kind::Joint(joint) => joint.family,
        }
    }

    pub fn joint(&self) -> Option<&dyn JointLoss> {
        match &self.kind {
            Kind::Rows(_) => None,
            Kind::Joint(joint) => Some(&*joint.loss),
        }
    }

    /// Estimates a joint loss's own parameters at a fit.
    pub fn update_joint(&mut self, eta: &[f64]) {
        if let Kind::Joint(Joint { loss, .. }) = &mut self.kind {
            loss.move_to(eta);
            loss.update_nuisance();
        }
    }

    /// Lets the variance exceed the family's, if the response could show that it does.
    pub fn allow_for_overdispersion(&mut self) {
        let is_fixed = self.nuisance == Nuisance::None && self.joint().is_none();
        if is_fixed && self.first_distinct_responses().len() > 2 {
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

    /// Half the deviance, without derivatives if they cost extra.
    pub fn value<'s>(&'s self, eta: &[f64], spread: f64, workspace: &mut Workspace<'s>) -> f64 {
        match self.joint() {
            Some(loss) => {
                self.size * workspace.joint.get_or_insert_with(|| loss.duplicate()).value_at(eta)
            }
            None => self.evaluate(eta, spread, workspace),
        }
    }

    /// Half the deviance. Each row's derivatives are left in the workspace.
    pub fn evaluate<'s>(&'s self, eta: &[f64], spread: f64, workspace: &mut Workspace<'s>) -> f64 {
        let loss = match &self.kind {
            Kind::Rows(loss) => *loss,
            Kind::Joint(Joint { loss, .. }) => {
                let own = workspace.joint.get_or_insert_with(|| loss.duplicate());
                return self.size * own.move_to(eta);
            }
        };
        if spread > 0.0 || self.row_noise.is_some() {
            let Workspace { rows: out, modes, variances, .. } = workspace;
            variances.clear();
            variances.resize(eta.len(), spread * spread);
            let mut dispersion = 1.0;
            if let Some(noise) = &self.row_noise {
                dispersion = noise.dispersion;
                add_scaled(variances, 1.0 / dispersion, &noise.variances);
            }
            let response = self.response;
            Integral { loss, response, eta, variances, dispersion, modes, out }.evaluate();
        } else {
            loss.evaluate(self.response, eta, None, &mut workspace.rows);
        }
        let values = &mut workspace.rows.value;
        values.iter_mut().zip(&self.least).for_each(|(value, least)| *value -= least);
        dot(values, &self.weights)
    }

    /// The variance of the noise that the loss is already integrated over, and the share of any
    /// `βᵀVβ` that the fit feels.
    pub fn felt_noise(&self) -> (f64, f64) {
        self.row_noise.as_ref().map_or((0.0, 1.0), |noise| (noise.felt, noise.felt_share))
    }

    /// Whether each row's loss takes quadrature.
    pub fn is_integrated(&self) -> bool {
        (self.nuisance == Nuisance::RandomEffect
            || self.row_noise.is_some()
            || self.joint().is_some())
            && self.family().is_some_and(|loss| !loss.is_least_squares())
    }

    /// Counts every row for less.
    pub fn discount(&mut self, share: f64) {
        let share = share.max(FEWEST_ROWS as f64 / self.size).min(1.0);
        self.weights.iter_mut().for_each(|weight| *weight *= share);
        self.size *= share;
        self.row_noise
            .iter_mut()
            .flat_map(|noise| &mut noise.scores)
            .for_each(|score| *score *= share);
    }

    /// Counts the rows for what they would say with this much more noise in η, given the mean
    /// information in one.
    pub fn allow_for_estimation(&mut self, variance: f64, information: f64) {
        let before = self.size;
        self.discount(1.0 / (1.0 + variance * information));
        self.estimation = (variance, self.size / before);
    }

    /// Estimates the nuisance parameter at a fit that used up `parameters` degrees of freedom.
    pub fn estimate_noise<'s>(
        &'s self,
        eta: &[f64],
        parameters: f64,
        workspace: &mut Workspace<'s>,
    ) -> Noise {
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
