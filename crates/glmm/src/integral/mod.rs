//! Each subject's likelihood, with its random effects integrated out.
//!
//! The effects are `Λu` for standard normal u, so row j has `η = mⱼ + zⱼᵀu` with `zⱼ = ΛᵀZⱼ`. Let
//! `g(u) = ½|u|² + Σ ℓⱼ`, with its mode at û and Hessian `H = LLᵀ` there. The subject's value is
//!
//! ```text
//! F = ½ ln|H| − ln Σₖ ωₖ exp(½|tₖ|² − g(û + L⁻ᵀtₖ))
//! ```
//!
//! over the nodes tₖ of a rule. Laplace's approximation is the rule with one node, at zero. The
//! derivatives are those of this sum, so they include the movement of û and H.

mod bundle;
mod derivatives;
mod lanes;
mod nodes;
mod rows;

use glm_loss::{Loss, exp};
use optim::Matrix;
use pulp::{Arch, Simd, WithSimd};

use crate::Noise;
pub(crate) use bundle::{Bundle, rows_by_subject};
pub(crate) use lanes::{Lanes, WIDTH};
use lanes::{Vectors, ZERO, add_scaled, dot};
pub(crate) use nodes::Nodes;
use rows::RowTerms;

/// What all subjects' integrals share.
pub(crate) struct Integrand<'a> {
    pub loss: &'a dyn Loss,
    pub nodes: &'a Nodes,
    /// The linear predictor without the random effects.
    pub eta: &'a [f64],
    /// Of the standardised effects.
    pub covariance: &'a Matrix,
    pub dispersion: f64,
    /// A variance that every row's noise has.
    pub overdispersion: Option<f64>,
    pub noise: Option<&'a Noise>,
    pub with_derivatives: bool,
}

/// F and its derivatives, for a bundle.
#[derive(Debug, Clone, Default)]
pub(crate) struct Integral {
    pub value: Lanes,
    /// û, from which the next search starts.
    mode: Vec<Lanes>,
    /// Λ.
    root: Vectors,
    /// By each visit's η.
    pub slopes: Vec<Lanes>,
    /// By the variance of each visit's noise.
    pub by_variance: Vec<Lanes>,
    /// By the entries of the covariance.
    pub by_covariance: Vectors,
    /// By the logarithm of the dispersion.
    pub by_dispersion: Lanes,
    /// The Hessian in η is close to `diag(curvatures) − couplings·couplingsᵀ`.
    pub curvatures: Vec<Lanes>,
    couplings: Vectors,
}

/// Memory that one bundle after another works in.
#[derive(Default)]
pub(crate) struct Workspace {
    base: Vec<f64>,
    eta: Vec<f64>,
    /// z at each visit.
    loadings: Vectors,
    rows: RowTerms,
    /// The Cholesky factor of H.
    factor: Vectors,
    visits: Vec<Visit>,
    /// Sums over the nodes, each by its mass: of t, of ttᵀ, and of t times each visit's slope.
    first_moments: Vec<Lanes>,
    second_moments: Vectors,
    slope_moments: Vectors,
    step: Vec<Lanes>,
    vector: Vec<Lanes>,
}

/// What the derivatives need of one visit's ℓ, before its weight.
#[derive(Clone, Copy, Default)]
struct Visit {
    /// At the mode.
    slope: Lanes,
    curvature: Lanes,
    third: Lanes,
    /// The first and second derivatives in η of [`RowTerms::by_spread`], at the mode.
    spread_slopes: [Lanes; 2],
    spread_curvatures: [Lanes; 2],
    /// Sums over the nodes, each by its mass.
    slope_sum: Lanes,
    curvature_sum: Lanes,
    spread_sums: [Lanes; 2],
}

struct Job<'a> {
    integrand: &'a Integrand<'a>,
    bundle: &'a Bundle,
    work: &'a mut Workspace,
    out: &'a mut Integral,
}

impl Integrand<'_> {
    pub fn integrate(&self, bundle: &Bundle, work: &mut Workspace, out: &mut Integral) {
        Arch::new().dispatch(Job { integrand: self, bundle, work, out });
    }
}

impl WithSimd for Job<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, _: S) {
        self.load();
        let Some(peak) = self.find_mode() else {
            self.out.mode.fill(ZERO);
            self.out.value = Lanes::all(f64::INFINITY);
            return;
        };
        if !self.integrand.with_derivatives {
            self.work.visits.clear();
            self.sum_over_nodes(peak);
            return;
        }
        self.differentiate_rows();
        let mass = self.sum_over_nodes(peak);
        self.differentiate(mass);
        self.differentiate_in_covariance();
        self.couple();
    }
}

impl Job<'_> {
    /// Whether any derivative in a row's spread is wanted.
    #[inline(always)]
    fn has_spread(&self) -> bool {
        self.work.rows.is_noisy() || self.integrand.loss.has_dispersion()
    }

    #[inline(always)]
    fn load(&mut self) {
        /// A variance that is added to each effect, relatively, so that Λ can be inverted.
        const LEAST_VARIANCE: f64 = 1e-12;
        let Self { integrand, bundle, work, out } = self;
        let Integrand { covariance, dispersion, overdispersion, noise, .. } = **integrand;
        let (size, visits) = (covariance.height, bundle.weights.len());
        work.base.clear();
        work.base.extend(bundle.rows.iter().map(|&row| integrand.eta[row]));
        work.eta.resize(work.base.len(), 0.0);
        if noise.is_some() || overdispersion.is_some() {
            let own = |&row: &usize| noise.map_or(0.0, |noise| noise.rows[row]);
            let variances = bundle.rows.iter().map(own).map(|v| v + overdispersion.unwrap_or(0.0));
            work.rows.set_variances(variances, dispersion, noise.is_some());
        }

        out.root.reset(size, size);
        for (at, entry) in out.root.values.iter_mut().enumerate() {
            let shared = |noise: &Noise| bundle.of_subjects(|own| noise.subjects[(own, at)]);
            *entry = noise.map_or(ZERO, shared) + covariance.values[at];
        }
        for e in 0..size {
            let least = (out.root[e][e] + dispersion) * LEAST_VARIANCE;
            out.root[e][e] += least;
        }
        out.root.factorise();
        work.loadings.reset(visits, size);
        for visit in 0..visits {
            for e in 0..size {
                add_scaled(&mut work.loadings[visit], bundle.design[visit][e], &out.root[e]);
            }
        }

        for vector in [&mut out.mode, &mut work.step, &mut work.vector] {
            vector.resize(size, ZERO);
        }
        for vector in [&mut out.slopes, &mut out.by_variance, &mut out.curvatures] {
            vector.resize(visits, ZERO);
        }
        out.by_covariance.reset(size, size);
        out.couplings.reset(visits, size);
    }

    /// Evaluates the rows at a node, or else at the mode, with every η moved by `shift`. Returns g
    /// there.
    #[inline(always)]
    fn evaluate(&mut self, node: Option<&[f64]>, shift: f64) -> Lanes {
        let work = &mut *self.work;
        match node {
            Some(node) => {
                work.vector.iter_mut().zip(node).for_each(|(own, &t)| *own = Lanes::all(t));
                work.factor.solve_upper(&mut work.vector);
                add_scaled(&mut work.vector, Lanes::all(1.0), &self.out.mode);
            }
            None => work.vector.copy_from_slice(&self.out.mode),
        }
        for (visit, eta) in work.eta.as_chunks_mut::<WIDTH>().0.iter_mut().enumerate() {
            let random = dot(&work.loadings[visit], &work.vector);
            *eta = (Lanes::at(&work.base, visit) + random + shift).0;
        }
        let Integrand { loss, dispersion, .. } = *self.integrand;
        work.rows.evaluate(loss, dispersion, &self.bundle.response, &work.eta);
        let mut value = dot(&work.vector, &work.vector) * 0.5;
        for (visit, &weight) in self.bundle.weights.iter().enumerate() {
            value += weight * work.rows.value(visit);
        }
        value
    }

    /// Factorises `I + Σ curvatures·zzᵀ`.
    #[inline(always)]
    fn factorise(&mut self) {
        let Workspace { factor, loadings, .. } = &mut *self.work;
        factor.reset(loadings.length, loadings.length);
        for e in 0..loadings.length {
            factor[e][e] = Lanes::all(1.0);
            for (visit, &curvature) in self.out.curvatures.iter().enumerate() {
                add_scaled(&mut factor[e][..=e], curvature * loadings[visit][e], &loadings[visit]);
            }
        }
        factor.factorise();
    }

    /// Newton's method, in which a subject halves a step that went uphill. Returns g at the modes,
    /// with the rows evaluated and H factorised there.
    #[inline(always)]
    fn find_mode(&mut self) -> Option<Lanes> {
        /// After a step of this squared length in standard deviations, the error is as small.
        const LAST_STEP: f64 = 1e-12;
        /// An exponential loss comes down by one unit of η in a step.
        const STEP_LIMIT: usize = 200;
        let is_quadratic = self.integrand.loss.is_least_squares();
        let (mut before, mut settled) = (Lanes::all(f64::INFINITY), false);
        self.work.step.copy_from_slice(&self.out.mode);
        self.work.step.iter_mut().for_each(|step| *step = ZERO - *step);
        for _ in 0..STEP_LIMIT {
            let value = self.evaluate(None, 0.0);
            let uphill = value.zip(before, |now, then| {
                f64::from(!(now.is_finite() && now <= then + 1e-7 * (1.0 + then.abs())))
            });
            if !settled && uphill.0.contains(&1.0) {
                for (mode, step) in self.out.mode.iter_mut().zip(&mut self.work.step) {
                    *step -= *step * uphill * 0.5;
                    *mode += *step * uphill;
                }
                continue;
            }
            for (visit, &weight) in self.bundle.weights.iter().enumerate() {
                self.out.curvatures[visit] = weight * self.work.rows.curvature(visit);
            }
            self.factorise();
            if settled {
                return Some(value);
            }
            let (Workspace { step, loadings, rows, factor, .. }, mode) =
                (&mut *self.work, &mut self.out.mode);
            step.copy_from_slice(mode);
            for (visit, &weight) in self.bundle.weights.iter().enumerate() {
                add_scaled(step, weight * rows.slope(visit), &loadings[visit]);
            }
            factor.solve_lower(step);
            settled = is_quadratic || dot(step, step).0.iter().all(|&length| length <= LAST_STEP);
            factor.solve_upper(step);
            // From the flat side of an exponential loss, a full step would land far beyond.
            let reach = dot(mode, mode) + if is_quadratic { f64::INFINITY } else { 16.0 };
            let share = (reach / dot(step, step)).map(|ratio| ratio.sqrt().min(1.0));
            for (mode, step) in mode.iter_mut().zip(step) {
                *step = *step * share;
                *mode -= *step;
            }
            before = value;
        }
        None
    }

    /// Finds the value and the moments, and returns the sum of the nodes' masses.
    #[inline(always)]
    fn sum_over_nodes(&mut self, peak: Lanes) -> Lanes {
        let (size, has_spread, mut total) = (self.out.mode.len(), self.has_spread(), ZERO);
        self.work.first_moments.clear();
        self.work.first_moments.resize(size, ZERO);
        self.work.second_moments.reset(size, size);
        self.work.slope_moments.reset(self.work.visits.len(), size);
        for &(ref node, weight) in self.integrand.nodes.points() {
            let height =
                peak - self.evaluate(Some(node), 0.0) + 0.5 * crate::search::dot(node, node);
            let mut mass = ZERO;
            for (mass, &height) in mass.0.iter_mut().zip(&height.0) {
                // Far out, a slope can overflow faster than `exp` underflows.
                *mass = if height > -300.0 { weight * exp(height) } else { 0.0 };
            }
            total += mass;
            let Workspace { rows, visits, first_moments, second_moments, slope_moments, .. } =
                &mut *self.work;
            for (e, &t) in node.iter().enumerate() {
                first_moments[e] += mass * t;
                second_moments[e]
                    .iter_mut()
                    .zip(node)
                    .for_each(|(sum, &other)| *sum += mass * (t * other));
            }
            for (visit, own) in visits.iter_mut().enumerate() {
                let slope = rows.slope(visit).weighted(mass);
                own.slope_sum += slope;
                slope_moments[visit].iter_mut().zip(node).for_each(|(sum, &t)| *sum += slope * t);
                own.curvature_sum += rows.curvature(visit).weighted(mass);
                if has_spread {
                    for (sum, by_spread) in own.spread_sums.iter_mut().zip(rows.by_spread(visit)) {
                        *sum += by_spread.weighted(mass);
                    }
                }
            }
        }
        let mut ratio = Lanes::all(1.0) / total;
        for e in 0..self.work.factor.length {
            ratio = ratio * self.work.factor[e][e];
        }
        self.out.value = peak + ratio.map(f64::ln);
        total
    }
}

impl Integral {
    /// `Λ⁻ᵀû`, which the effects' own covariance turns into their most likely values.
    pub fn scores(&self) -> Vec<Lanes> {
        let mut scores = self.mode.clone();
        self.root.solve_upper(&mut scores);
        scores
    }

    /// Multiplies a value for each visit by the Hessian.
    #[inline(always)]
    pub fn hessian_times(&self, values: &mut [Lanes], sums: &mut Vec<Lanes>) {
        sums.clear();
        sums.resize(self.couplings.length, ZERO);
        for (visit, &value) in values.iter().enumerate() {
            add_scaled(sums, value, &self.couplings[visit]);
        }
        for (visit, value) in values.iter_mut().enumerate() {
            *value = *value * self.curvatures[visit] - dot(sums, &self.couplings[visit]);
        }
    }
}
