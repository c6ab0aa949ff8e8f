//! The loss's first two derivatives in η.

use faer::Mat;
use glm_loss::JointLoss;
use rayon::prelude::*;

use crate::algebra::{dot, gram, product};
use crate::likelihood::{Likelihood, Noise, Workspace};

/// Each row's weighted slope and curvature about its η: at one fit, or averaged over several.
#[derive(Debug, Clone)]
pub(crate) struct Expansion {
    pub eta: Vec<f64>,
    pub slope: Vec<f64>,
    /// For a joint loss, this is only a bound on the Hessian.
    pub curvature: Vec<f64>,
    pub noise: Noise,
    /// Half the deviance.
    pub loss: f64,
    /// Half the deviance over Pearson's dispersion: the shape of the dispersion's posterior. For
    /// least squares it is half the number of rows.
    pub dispersion_shape: f64,
    /// The weighted sum of the squares of η about the null model's.
    pub squares: f64,
}

impl Expansion {
    pub fn at<'a>(
        likelihood: &'a Likelihood,
        eta: Vec<f64>,
        noise: Noise,
        workspace: &mut Workspace<'a>,
    ) -> Self {
        let loss = likelihood.evaluate(&eta, noise.spread, workspace);
        let weights = &likelihood.weights;
        let (slope, curvature, dispersion_shape) = match &workspace.joint {
            Some(joint) => {
                let scaled = |all: &[f64]| all.iter().map(|x| x * likelihood.size).collect();
                (scaled(joint.slopes()), scaled(joint.curvatures()), 1.0)
            }
            None => {
                let (rows, floor) =
                    (&workspace.rows, likelihood.size * likelihood.least_dispersion);
                let shape = loss.max(0.5 * floor) / likelihood.pearson(rows);
                (product(&rows.slope, weights), product(&rows.curvature, weights), shape)
            }
        };
        let rows = eta.iter().zip(&likelihood.null_eta).zip(weights);
        let squares = rows.map(|((eta, null), weight)| weight * (eta - null).powi(2)).sum();
        Self { eta, slope, curvature, noise, loss, dispersion_shape, squares }
    }

    /// Moves a running mean a share of the way to another expansion.
    pub fn blend(&mut self, other: &Self, share: f64) {
        let blend = |mean: &mut f64, value: &f64| *mean += share * (value - *mean);
        self.eta.iter_mut().zip(&other.eta).for_each(|(a, b)| blend(a, b));
        self.slope.iter_mut().zip(&other.slope).for_each(|(a, b)| blend(a, b));
        self.curvature.iter_mut().zip(&other.curvature).for_each(|(a, b)| blend(a, b));
        blend(&mut self.noise.dispersion, &other.noise.dispersion);
        blend(&mut self.noise.spread, &other.noise.spread);
        blend(&mut self.squares, &other.squares);
        blend(&mut self.loss, &other.loss);
        blend(&mut self.dispersion_shape, &other.dispersion_shape);
    }

    /// The Hessian here. Where rows are independent, none curves by less than `least`.
    pub fn hessian<'a>(&self, likelihood: &'a Likelihood, least: f64) -> Hessian<'a> {
        let Some(joint) = likelihood.joint() else {
            let rows = self.curvature.iter().zip(&likelihood.weights);
            return Hessian::Diagonal(rows.map(|(own, weight)| own.max(least * weight)).collect());
        };
        let mut loss = joint.duplicate();
        loss.move_to(&self.eta);
        Hessian::Joint { loss, size: likelihood.size }
    }
}

/// The second derivatives of the weighted loss in η.
pub(crate) enum Hessian<'a> {
    Diagonal(Vec<f64>),
    Joint { loss: Box<dyn JointLoss + 'a>, size: f64 },
}

impl Hessian<'_> {
    pub fn times(&self, vector: &[f64]) -> Vec<f64> {
        match self {
            Self::Diagonal(curvature) => product(curvature, vector),
            Self::Joint { loss, size } => {
                let mut out = vec![0.0; vector.len()];
                loss.hessian_times(vector, &mut out);
                out.iter_mut().for_each(|value| *value *= size);
                out
            }
        }
    }

    /// `XᵀHX`.
    pub fn among(&self, columns: &[Vec<f64>]) -> Mat<f64> {
        if let Self::Diagonal(curvature) = self {
            return gram(columns, curvature);
        }
        let row = |(j, column): (usize, &Vec<f64>)| {
            let pull = self.times(column);
            Vec::from_iter(columns[..=j].iter().map(|other| dot(other, &pull)))
        };
        let lower: Vec<Vec<f64>> = columns.par_iter().enumerate().map(row).collect();
        Mat::from_fn(columns.len(), columns.len(), |i, k| lower[i.max(k)][i.min(k)])
    }
}
