//! The quadratic approximation of the loss, under which coefficients can be integrated out.

use faer::Mat;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::InverseGaussian;

use crate::algebra::{add_scaled, dot, gram};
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
    /// The weighted sum of the squares of η about the null model's.
    squares: f64,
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
        let rows = eta.iter().zip(&likelihood.null_eta).zip(&likelihood.weights);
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
}

/// `F(½βᵀHβ) − gᵀβ`, over the candidates. F is the identity unless there is a bend.
pub(crate) struct Quadratic {
    pub hessian: Mat<f64>,
    pub linear: Vec<f64>,
    /// The evidence on the effects' common scale: the precision of its logarithm.
    pub signal: f64,
    bend: Option<Bend>,
}

/// `F(Q) = 2√(a·(b + Q))`. A logistic loss curves less in every direction as the fit grows, and so
/// does this. It is also a mixture of quadratics, whose scale is inverse Gaussian given β.
#[derive(Clone, Copy)]
struct Bend {
    a: f64,
    b: f64,
}

impl Quadratic {
    /// Matches the expansion's slope and curvature, with a bend if that is allowed and would help.
    pub fn new(
        likelihood: &Likelihood,
        candidates: &Candidates,
        expansion: &Expansion,
        may_bend: bool,
    ) -> Self {
        /// A smaller loss of curvature along the fit is not worth a bend.
        const LEAST_BEND: f64 = 1.1;
        let mut fit = expansion.eta.clone();
        add_scaled(&mut fit, -1.0, &likelihood.null_eta);
        let times = |a: &[f64], b: &[f64]| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a * b));
        let along =
            |rows: &[f64]| Vec::from_iter(candidates.values.iter().map(|values| dot(values, rows)));
        let (weights, dispersion) = (&likelihood.weights, expansion.noise.dispersion);
        let curvature =
            Vec::from_iter(weights.iter().zip(&expansion.curvature).map(|(w, h)| w * h.max(0.0)));
        let pull = times(&curvature, &fit);
        let (pulls, radial) = (along(&pull), dot(&pull, &fit));
        let (mut hessian, mut linear) = (gram(&candidates.values, &curvature), pulls.clone());
        add_scaled(&mut linear, -1.0, &along(&times(weights, &expansion.slope)));
        add_scaled(&mut linear, dispersion, &candidates.tilts);

        // H is given the mean curvature along the fit too, and the bend takes the excess off again.
        let typical = curvature.iter().sum::<f64>() / likelihood.size;
        let even = typical * dot(&times(weights, &fit), &fit);
        let bends = may_bend
            && !likelihood.loss.has_dispersion()
            && radial > 0.0
            && even > LEAST_BEND * radial;
        let bend = bends.then(|| {
            let excess = (even - radial) / radial;
            for (j, own) in pulls.iter().enumerate() {
                add_scaled(hessian.col_as_slice_mut(j), excess * own / radial, &pulls);
            }
            add_scaled(&mut linear, excess, &pulls);
            let a = 0.5 * even * even / (even - radial);
            let least = 0.5 * (a - 0.5 * even);
            Bend { a, b: (a - 0.5 * typical * expansion.squares).max(least) }
        });
        Self { hessian, linear, signal: radial / dispersion, bend }
    }

    /// `F(Q)`.
    pub fn bent(&self, form: f64) -> f64 {
        self.bend.map_or(form, |Bend { a, b }| 2.0 * (a * (b + form)).sqrt())
    }

    /// Draws the mixture's multiplier of H, given Q.
    pub fn draw_scale(&self, form: f64, rng: &mut ChaCha8Rng) -> f64 {
        let mixture = |Bend { a, b }| InverseGaussian::new(f64::sqrt(a / (b + form)), 2.0 * a).ok();
        self.bend.and_then(mixture).map_or(1.0, |scales| rng.sample(scales))
    }
}
