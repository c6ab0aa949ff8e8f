//! The quadratic approximation of the loss, under which coefficients can be integrated out.

use faer::Mat;

use crate::algebra::{add_scaled, dot, gram, quadratic_form};
use crate::candidates::Candidates;
use crate::likelihood::{Likelihood, Noise, Workspace};

/// Each row's slope and curvature about its η: at one fit, or averaged over several.
#[derive(Debug, Clone)]
pub(crate) struct Expansion {
    pub eta: Vec<f64>,
    pub slope: Vec<f64>,
    pub curvature: Vec<f64>,
    pub noise: Noise,
    /// Half the deviance.
    pub loss: f64,
    /// Half the deviance over Pearson's dispersion: the shape of the dispersion's posterior. For
    /// least squares it is half the number of rows.
    pub dispersion_shape: f64,
}

impl Expansion {
    pub fn at(
        likelihood: &Likelihood,
        eta: Vec<f64>,
        noise: Noise,
        workspace: &mut Workspace,
    ) -> Self {
        let loss = likelihood.evaluate(&eta, noise.spread, workspace);
        let floor = 0.5 * likelihood.size * likelihood.least_dispersion;
        let dispersion_shape = loss.max(floor) / likelihood.pearson(&workspace.rows);
        let (slope, curvature) = (workspace.rows.slope.clone(), workspace.rows.curvature.clone());
        Self { eta, slope, curvature, noise, loss, dispersion_shape }
    }

    /// Moves a running mean a share of the way to another expansion.
    pub fn blend(&mut self, other: &Self, share: f64) {
        let blend = |mean: &mut f64, value: &f64| *mean += share * (value - *mean);
        self.eta.iter_mut().zip(&other.eta).for_each(|(a, b)| blend(a, b));
        self.slope.iter_mut().zip(&other.slope).for_each(|(a, b)| blend(a, b));
        self.curvature.iter_mut().zip(&other.curvature).for_each(|(a, b)| blend(a, b));
        blend(&mut self.noise.dispersion, &other.noise.dispersion);
        blend(&mut self.noise.spread, &other.noise.spread);
        blend(&mut self.loss, &other.loss);
        blend(&mut self.dispersion_shape, &other.dispersion_shape);
    }
}

/// `½βᵀHβ − gᵀβ`, over the candidates.
pub(crate) struct Quadratic {
    pub hessian: Mat<f64>,
    pub linear: Vec<f64>,
    /// `βᵀHβ` at the expansion, in units of the dispersion: the evidence on the effects' scale.
    pub signal: f64,
}

impl Quadratic {
    pub fn new(likelihood: &Likelihood, candidates: &Candidates, expansion: &Expansion) -> Self {
        let mut fit = expansion.eta.clone();
        add_scaled(&mut fit, -1.0, &likelihood.null_eta);
        let (weights, rows) = (&likelihood.weights, 0..fit.len());
        let curvature =
            Vec::from_iter(rows.clone().map(|i| weights[i] * expansion.curvature[i].max(0.0)));
        let pull = Vec::from_iter(
            rows.clone().map(|i| curvature[i] * fit[i] - weights[i] * expansion.slope[i]),
        );
        Self {
            hessian: gram(&candidates.values, &curvature),
            linear: candidates.values.iter().map(|values| dot(values, &pull)).collect(),
            signal: rows.map(|i| curvature[i] * fit[i] * fit[i]).sum::<f64>()
                / expansion.noise.dispersion,
        }
    }

    /// The value, with the Hessian divided by `flattening`.
    pub fn value(&self, terms: &[(usize, f64)], flattening: f64) -> f64 {
        let linear: f64 = terms.iter().map(|&(j, value)| value * self.linear[j]).sum();
        0.5 * quadratic_form(&self.hessian, terms) / flattening - linear
    }
}
