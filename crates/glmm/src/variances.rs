//! The parameters besides the coefficients, in the form in which they are searched for.
//!
//! They are the lower triangle of a root of the standardised effects' covariance, row by row, in
//! the model's unit; then the logarithm of any dispersion over the null model's; then the standard
//! deviation of any overdispersion. A variance of zero is thus an ordinary point.

use optim::Matrix;

use crate::error::{Result, check_length};
use crate::model::Model;

/// Effects with a greater standard deviation put every subject's rows deep in a tail of the loss,
/// where neither the likelihood nor its quadrature can tell one variance from another.
const LARGEST_SD: f64 = 20.0;
/// A dispersion under this share of the null model's is lost in rounding.
const LEAST_DISPERSION: f64 = 1e-9;
/// A variance under this share of the dispersion is reported as zero.
const NEGLIGIBLE: f64 = 1e-7;
/// The least root from which a search starts. The gradient vanishes at zero, minimum or not.
const LEAST_START: f64 = 0.1;

#[derive(Debug, Clone)]
pub(crate) struct Variances {
    pub parameters: Vec<f64>,
    root: Matrix,
    /// Of the standardised effects.
    pub covariance: Matrix,
    pub dispersion: f64,
    pub overdispersion: Option<f64>,
}

/// The derivatives of a function in each of the [`Variances`].
#[derive(Debug, Clone)]
pub(crate) struct Derivatives {
    pub covariance: Matrix,
    pub ln_dispersion: f64,
    pub overdispersion: f64,
}

fn triangle(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(|i| (0..=i).map(move |k| (i, k)))
}

impl Variances {
    /// Where a search starts without a guess: the subjects take half of what varies.
    pub fn initial(model: &Model) -> Self {
        let (loss, size) = (model.loss(), model.effects());
        let sd = (0.5 / size as f64).sqrt();
        let root = triangle(size).map(|(i, k)| if i == k { sd } else { 0.0 });
        let dispersion = loss.has_dispersion().then_some(0.5_f64.ln());
        let own = model.is_overdispersed.then_some(2.0 * LEAST_START);
        Self::new(model, root.chain(dispersion).chain(own).collect())
    }

    /// From the `nuisance` of a fit or a point.
    pub fn checked(model: &Model, parameters: &[f64]) -> Result<Self> {
        check_length(
            "the nuisance vector",
            parameters.len(),
            Self::initial(model).parameters.len(),
        )?;
        Ok(Self::new(model, parameters.to_vec()))
    }

    pub fn new(model: &Model, parameters: Vec<f64>) -> Self {
        let (size, unit, mut rest) = (model.effects(), model.unit(), parameters.iter());
        let mut root = Matrix::zeros(size, size);
        triangle(size).zip(&mut rest).for_each(|(entry, value)| root[entry] = unit * value);
        let mut next = |present: bool| present.then(|| rest.next()).flatten();
        let share = next(model.loss().has_dispersion()).map(|ln| ln.exp() + LEAST_DISPERSION);
        let dispersion = share.map_or(1.0, |share| share * model.density.null_dispersion);
        let overdispersion = next(model.is_overdispersed).map(|sd| (unit * sd).powi(2));
        Self {
            covariance: root.times_transposed(&root),
            root,
            dispersion,
            overdispersion,
            parameters,
        }
    }

    /// The gradient in the parameters.
    pub fn gradient(&self, model: &Model, by: &Derivatives) -> Vec<f64> {
        let (unit, by_root) = (model.unit(), by.covariance.times(&self.root));
        let root = triangle(self.root.height).map(|entry| 2.0 * unit * by_root[entry]);
        let free = 1.0 - LEAST_DISPERSION * model.density.null_dispersion / self.dispersion;
        let dispersion = model.loss().has_dispersion().then_some(free * by.ln_dispersion);
        let sd = self.parameters.last().filter(|_| model.is_overdispersed);
        let own = sd.map(|sd| 2.0 * unit * unit * sd * by.overdispersion);
        root.chain(dispersion).chain(own).collect()
    }

    /// The parameters, with each variance moved clear of zero.
    pub fn lifted(&self, model: &Model) -> Vec<f64> {
        let (mut parameters, size) = (self.parameters.clone(), self.root.height);
        let least = LEAST_START * self.dispersion.sqrt() / model.unit();
        let own = model.is_overdispersed.then_some(parameters.len() - 1);
        for at in (1..=size).map(|row| row * (row + 1) / 2 - 1).chain(own) {
            parameters[at] = parameters[at].abs().max(least).copysign(parameters[at]);
        }
        parameters
    }

    /// Whether a variance that is next to zero would lower the function by growing.
    pub fn is_at_a_saddle(&self, by: &Derivatives, tolerance: f64) -> bool {
        let (slopes, axes) = by.covariance.clone().eigen();
        let along = axes.sandwich(&self.covariance);
        let effects = slopes.iter().enumerate().map(|(k, &slope)| (along[(k, k)], slope));
        let mut all = effects.chain(self.overdispersion.map(|own| (own, by.overdispersion)));
        let small = (0.1 * LEAST_START).powi(2) * self.dispersion;
        all.any(|(variance, slope)| variance < small && slope * self.dispersion < -tolerance)
    }

    /// That of the random part of η, over all rows.
    pub fn standard_deviation(&self) -> f64 {
        self.root.values.iter().map(|entry| entry * entry).sum::<f64>().sqrt()
    }

    /// Whether the subjects' effects have grown past all sense.
    pub fn diverge(&self, model: &Model) -> bool {
        !model.loss().has_dispersion() && self.standard_deviation() > LARGEST_SD
    }

    /// Whether next to no dispersion is left.
    pub fn collapse(&self, model: &Model) -> bool {
        self.dispersion < 10.0 * LEAST_DISPERSION * model.density.null_dispersion
    }

    /// The covariance in the caller's units, and whether it is singular.
    pub fn for_caller(&self, model: &Model) -> (Matrix, bool) {
        let (variances, axes) = self.covariance.clone().eigen();
        let (mut kept, least) =
            (Matrix::zeros(axes.height, axes.height), NEGLIGIBLE * self.dispersion);
        for (&variance, axis) in variances.iter().zip(axes.rows()).filter(|own| *own.0 > least) {
            kept.add_outer(variance, axis, axis);
        }
        (model.to_caller.sandwich(&kept), variances.iter().any(|&variance| variance <= least))
    }
}
