//! The quadratic approximation of the loss, under which coefficients can be integrated out.

use faer::Mat;
use rand::RngExt;
use rand_distr::InverseGaussian;

use super::Generator;
use crate::algebra::{add_scaled, dot, product};
use crate::candidates::Candidates;
use crate::expansion::Expansion;
use crate::likelihood::Likelihood;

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
        let along =
            |rows: &[f64]| Vec::from_iter(candidates.values.iter().map(|values| dot(values, rows)));
        let (weights, dispersion) = (&likelihood.weights, expansion.noise.dispersion);
        let curvature = expansion.hessian(likelihood, 0.0);
        let pull = curvature.times(&fit);
        let (pulls, radial) = (along(&pull), dot(&pull, &fit));
        let (mut hessian, mut linear) = (curvature.among(&candidates.values), pulls.clone());
        add_scaled(&mut linear, -1.0, &along(&expansion.slope));
        add_scaled(&mut linear, dispersion, &candidates.tilts);

        // H is given the mean curvature along the fit too, and the bend takes the excess off again.
        let typical = expansion.curvature.iter().sum::<f64>() / likelihood.size;
        let even = typical * dot(&product(weights, &fit), &fit);
        let bends = may_bend
            && likelihood.joint().is_none()
            && likelihood.family().is_some_and(|loss| !loss.has_dispersion())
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
    pub fn draw_scale(&self, form: f64, rng: &mut Generator) -> f64 {
        let mixture = |Bend { a, b }| InverseGaussian::new(f64::sqrt(a / (b + form)), 2.0 * a).ok();
        self.bend.and_then(mixture).map_or(1.0, |scales| rng.sample(scales))
    }
}
