//! A row's negative log-likelihood given its subject's effects, with any noise of its own
//! integrated out.

use glm_loss::{Evaluation, Loss};
use latent::{Quadrature, RULES};

use super::lanes::Lanes;

/// The least variance of a row's noise, in units of the dispersion. Below it, rounding would spoil
/// the curvature more than the floor does.
const LEAST_VARIANCE: f64 = 1e-7;

/// The loss over the dispersion, at some rows.
#[derive(Default)]
pub(crate) struct RowTerms {
    /// The variance of each row's noise; empty if there is none.
    variances: Vec<f64>,
    /// Whether the noise is the covariates', whose coefficients need a finer rule than selection does.
    is_fine: bool,
    terms: Evaluation,
    /// With noise, the posterior mean of the loss over the dispersion.
    misfit: Vec<f64>,
}

impl RowTerms {
    pub fn set_variances(
        &mut self,
        variances: impl Iterator<Item = f64>,
        dispersion: f64,
        is_fine: bool,
    ) {
        self.is_fine = is_fine;
        self.variances.clear();
        self.variances.extend(variances.map(|own| own.max(0.0) + LEAST_VARIANCE * dispersion));
    }

    pub fn is_noisy(&self) -> bool {
        !self.variances.is_empty()
    }

    #[inline(always)]
    pub fn evaluate(&mut self, loss: &dyn Loss, dispersion: f64, y: &[f64], eta: &[f64]) {
        if self.is_noisy() {
            return self.integrate(loss, dispersion, y, eta);
        }
        loss.evaluate(y, eta, None, &mut self.terms);
        if dispersion != 1.0 {
            let (Evaluation { value, slope, curvature }, scale) =
                (&mut self.terms, 1.0 / dispersion);
            for values in [value, slope, curvature] {
                values.iter_mut().for_each(|value| *value *= scale);
            }
        }
    }

    fn integrate(&mut self, loss: &dyn Loss, dispersion: f64, y: &[f64], eta: &[f64]) {
        let quadrature =
            Quadrature { loss, dispersion, rule: &RULES[usize::from(self.is_fine)], centred: true };
        let mut rows = quadrature.integrate(y, eta, &self.variances);
        let curvature = (0..y.len()).map(|row| rows.curvature(row)).collect();
        rows.first.iter_mut().for_each(|first| *first = -*first);
        rows.loss.iter_mut().for_each(|loss| *loss /= dispersion);
        self.terms = Evaluation { value: rows.value, slope: rows.first, curvature };
        self.misfit = rows.loss;
    }

    #[inline(always)]
    pub fn value(&self, visit: usize) -> Lanes {
        Lanes::at(&self.terms.value, visit)
    }

    #[inline(always)]
    pub fn slope(&self, visit: usize) -> Lanes {
        Lanes::at(&self.terms.slope, visit)
    }

    #[inline(always)]
    pub fn curvature(&self, visit: usize) -> Lanes {
        Lanes::at(&self.terms.curvature, visit)
    }

    /// The value's derivatives in the logarithm of the dispersion, and in the noise's variance.
    /// The second is the heat equation.
    #[inline(always)]
    pub fn by_spread(&self, visit: usize) -> [Lanes; 2] {
        let misfit = if self.is_noisy() { &self.misfit } else { &self.terms.value };
        let slope = self.slope(visit);
        [Lanes::at(misfit, visit) * -1.0, (self.curvature(visit) - slope * slope) * 0.5]
    }
}
