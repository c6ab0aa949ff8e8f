//! The marginal likelihood, as a function of the linear predictor.

use glm_loss::JointLoss;
use optim::{Column, Design, Equations, Matrix, MixedSummary, Rows, Sample};
use rayon::prelude::*;

use crate::error::{Result, check_length};
use crate::integral::{Bundle, Integral, Integrand, Lanes, WIDTH, Workspace};
use crate::model::Model;
use crate::search::{NoiseModel, Search};
use crate::variances::{Derivatives, Variances};

/// Evaluations of the loss that are worth a task of their own.
const TASK_SIZE: usize = 50_000;

/// The variance of the unknown part of η, or a derivative in it.
#[derive(Debug, Clone)]
pub(crate) struct Noise {
    /// For each subject, the entries of what it adds to the covariance of the standardised effects.
    pub subjects: Matrix,
    pub rows: Vec<f64>,
}

impl Noise {
    pub fn zeros(subjects: usize, effects: usize, rows: usize) -> Self {
        Self { subjects: Matrix::zeros(subjects, effects * effects), rows: vec![0.0; rows] }
    }
}

/// A [`Model`]'s mean negative log-likelihood, with the random effects integrated out.
///
/// It leaves out terms in the response alone, so without a dispersion it is half a mean deviance.
/// The slopes are exact. The Hessian is that of a linear mixed model with the rows' mean
/// curvatures, which is positive semidefinite, and exact for least squares.
///
/// ```
/// use glm_loss::{JointLoss, Poisson};
/// use optim::{RandomEffects, Rows};
///
/// let (counts, subject) = ([0.0, 1.0, 9.0, 12.0], [0, 0, 1, 1]);
/// let rows = Rows { response: &counts, ..Rows::default() };
/// let model = glmm::Model::new(&Poisson, rows, &RandomEffects::new(&subject, &[])?)?;
/// let mut marginal = glmm::Marginal::new(&model);
/// marginal.move_to(&[1.0; 4]);
/// marginal.update_nuisance();
/// assert!(marginal.summary().covariance[0][0] > 1.0);
/// # Ok::<(), glmm::Error>(())
/// ```
#[derive(Clone)]
pub struct Marginal<'a> {
    pub(crate) model: &'a Model<'a>,
    pub(crate) variances: Variances,
    pub(crate) noise: Option<Noise>,
    /// Whether the loss is multiplied by the dispersion, as a path's is.
    pub(crate) is_scaled: bool,
    pub(crate) eta: Vec<f64>,
    integrals: Vec<Integral>,
    /// Before any scaling.
    pub(crate) value: f64,
    slopes: Vec<f64>,
    curvatures: Vec<f64>,
}

impl<'a> Marginal<'a> {
    /// The likelihood at a first guess of the variances. It has no point until it is moved.
    pub fn new(model: &'a Model) -> Self {
        let zeros = vec![0.0; model.weights.len()];
        Self {
            model,
            variances: Variances::initial(model),
            noise: None,
            is_scaled: false,
            eta: zeros.clone(),
            integrals: vec![Integral::default(); model.bundles.len()],
            value: f64::INFINITY,
            slopes: zeros.clone(),
            curvatures: zeros,
        }
    }

    /// The likelihood at `eta`, and at the variances in the `nuisance` of a fit or a path's point.
    pub fn at(model: &'a Model, eta: &[f64], nuisance: &[f64]) -> Result<Self> {
        check_length("the linear predictor", eta.len(), model.weights.len())?;
        let mut this = Self { variances: Variances::checked(model, nuisance)?, ..Self::new(model) };
        this.move_to(eta);
        Ok(this)
    }

    /// The variances, in the form that [`at`](Self::at) takes.
    pub fn nuisance(&self) -> &[f64] {
        &self.variances.parameters
    }

    /// At the current point, less terms in the response alone.
    pub fn log_likelihood(&self) -> f64 {
        -self.value * self.model.total_weight
    }

    /// The variances, and each subject's most likely effects at the current point.
    pub fn summary(&self) -> MixedSummary {
        let (model, (covariance, singular)) = (self.model, self.variances.for_caller(self.model));
        let mut effects = self.standardised_effects();
        if covariance.values.iter().all(|&entry| entry == 0.0) {
            effects.values.fill(0.0);
        }
        let effects = effects.rows().map(|own| model.to_caller.apply(own)).collect();
        let dispersion = model.loss().has_dispersion().then_some(self.variances.dispersion);
        let covariance = covariance.rows().map(<[f64]>::to_vec).collect();
        MixedSummary::new(dispersion, covariance, singular, self.log_likelihood(), effects)
    }

    /// A row for each subject.
    fn standardised_effects(&self) -> Matrix {
        let mut effects = Matrix::zeros(self.model.subjects, self.model.effects());
        for (bundle, integral) in self.parts() {
            let scores = integral.scores();
            for (lane, &(subject, _)) in bundle.subjects.iter().enumerate() {
                effects.row_mut(subject).copy_from_slice(
                    &self
                        .variances
                        .covariance
                        .apply(&scores.iter().map(|own| own.0[lane]).collect::<Vec<_>>()),
                );
            }
        }
        effects
    }

    fn parts(&self) -> impl Iterator<Item = (&Bundle, &Integral)> {
        self.model.bundles.iter().zip(&self.integrals)
    }

    /// What a sum over subjects is multiplied by.
    fn scale(&self) -> f64 {
        (if self.is_scaled { self.variances.dispersion } else { 1.0 }) / self.model.total_weight
    }

    /// Integrates at the current η and variances, and returns the loss.
    pub(crate) fn evaluate(&mut self) -> f64 {
        self.integrate(true)
    }

    fn integrate(&mut self, with_derivatives: bool) -> f64 {
        let (model, scale) = (self.model, self.scale());
        let Variances { ref covariance, dispersion, overdispersion, .. } = self.variances;
        let (loss, nodes, noise) = (model.loss(), &*model.nodes, self.noise.as_ref());
        let integrand = Integrand {
            loss,
            nodes,
            eta: &self.eta,
            covariance,
            dispersion,
            overdispersion,
            noise,
            with_derivatives,
        };
        // Finding a mode and differentiating there take about as much as eight nodes.
        let work = self.eta.len() * (nodes.points().len() + 8) / model.bundles.len();
        let tasks = model.bundles.par_iter().zip(&mut self.integrals);
        tasks
            .with_min_len(TASK_SIZE.div_ceil(work))
            .for_each_init(Workspace::default, |work, (bundle, integral)| {
                integrand.integrate(bundle, work, integral)
            });

        let mut total = -model.least / dispersion;
        for (bundle, integral) in model.bundles.iter().zip(&self.integrals) {
            total += bundle.total(integral.value);
            bundle.scatter(&integral.slopes, scale, &mut self.slopes);
            bundle.scatter(&integral.curvatures, scale, &mut self.curvatures);
        }
        let value = total / model.total_weight + model.density.normaliser(dispersion).ln_mass;
        self.value = if value.is_finite() { value } else { f64::INFINITY };
        self.value * scale * model.total_weight
    }

    /// Those of the unscaled value.
    pub(crate) fn derivatives(&self) -> Derivatives {
        let (model, dispersion) = (self.model, self.variances.dispersion);
        let (size, share) = (model.effects(), model.total_weight.recip());
        let mut covariance = Matrix::zeros(size, size);
        let (mut ln_dispersion, mut overdispersion) = (model.least / dispersion, 0.0);
        for (bundle, integral) in self.parts() {
            for (sum, &own) in covariance.values.iter_mut().zip(&integral.by_covariance.values) {
                *sum += 0.5 * share * bundle.total(own);
            }
            ln_dispersion += bundle.total(integral.by_dispersion);
            if model.is_overdispersed {
                overdispersion +=
                    integral.by_variance.iter().map(|&own| bundle.total(own)).sum::<f64>();
            }
        }
        Derivatives {
            covariance: covariance.transposed().plus(1.0, &covariance),
            ln_dispersion: share * ln_dispersion
                + model.density.normaliser(dispersion).excess / dispersion,
            overdispersion: share * overdispersion,
        }
    }

    /// The unscaled value's derivatives in the noise.
    pub(crate) fn by_noise(&self) -> Noise {
        let (size, share) = (self.model.effects(), self.model.total_weight.recip());
        let mut by = Noise::zeros(self.model.subjects, size, self.eta.len());
        for (bundle, Integral { by_variance, by_covariance, .. }) in self.parts() {
            bundle.scatter(by_variance, share, &mut by.rows);
            for (lane, &(subject, _)) in bundle.subjects.iter().enumerate() {
                for (at, entry) in by.subjects.row_mut(subject).iter_mut().enumerate() {
                    let (i, k) = (at / size, at % size);
                    *entry =
                        share * by_covariance[i][k].0[lane].midpoint(by_covariance[k][i].0[lane]);
                }
            }
        }
        by
    }

    /// Whether some row is fitted so well that it adds almost nothing to the curvature.
    pub(crate) fn has_flat_rows(&self) -> bool {
        const FLAT: f64 = 1e-3;
        let least = FLAT * self.scale() / self.variances.dispersion;
        self.curvatures.iter().zip(&self.model.weights).any(|(own, weight)| *own < least * weight)
    }

    /// Whether, with each subject's effects added, doubling η would fit every row better.
    pub(crate) fn separates_with_effects(&self) -> bool {
        let Model { response, weights, design, subject_of_row, .. } = self.model;
        let (loss, effects) = (self.model.loss(), self.standardised_effects());
        (0..weights.len()).filter(|&row| weights[row] > 0.0).all(|row| {
            let own = effects.row(subject_of_row[row]).iter().zip(design.rows());
            let eta = self.eta[row] + own.map(|(effect, z)| effect * z[row]).sum::<f64>();
            loss.at(response[row], 2.0 * eta).value <= loss.at(response[row], eta).value
        })
    }

    /// Maximises over the variances, until their gradient is about `tolerance`.
    pub(crate) fn reestimate(&mut self, tolerance: f64) {
        let start = match self.variances.is_at_a_saddle(&self.derivatives(), tolerance) {
            true => self.variances.lifted(self.model),
            false => self.variances.parameters.clone(),
        };
        let (offset, was_scaled) = (self.eta.clone(), self.is_scaled);
        self.is_scaled = false;
        Search { marginal: self, columns: &[], offset: &offset, noise: None }
            .minimise(start, tolerance * tolerance);
        self.is_scaled = was_scaled;
    }
}

impl JointLoss for Marginal<'_> {
    fn move_to(&mut self, eta: &[f64]) -> f64 {
        self.eta.copy_from_slice(eta);
        self.evaluate()
    }

    fn value_at(&mut self, eta: &[f64]) -> f64 {
        self.eta.copy_from_slice(eta);
        self.integrate(false)
    }

    fn slopes(&self) -> &[f64] {
        &self.slopes
    }

    fn curvatures(&self) -> &[f64] {
        &self.curvatures
    }

    fn hessian_times(&self, vector: &[f64], out: &mut [f64]) {
        let (mut values, mut sums, scale) = (Vec::new(), Vec::new(), self.scale());
        out.fill(0.0);
        for (bundle, integral) in self.parts() {
            let visits = bundle.rows.as_chunks::<WIDTH>().0.iter();
            values.clear();
            values.extend(visits.map(|rows| Lanes(rows.map(|row| vector[row]))));
            integral.hessian_times(&mut values, &mut sums);
            bundle.scatter(&values, scale, out);
        }
    }

    fn duplicate(&self) -> Box<dyn JointLoss + '_> {
        Box::new(self.clone())
    }

    fn separates(&self, directions: &[Vec<f64>]) -> bool {
        let Model { response, weights, .. } = self.model;
        let columns = directions.iter().map(|values| Column::Dense(values.into())).collect();
        let Ok(design) = Design::new(response.len(), columns) else { return false };
        let rows = Rows { response, weights: Some(weights), offset: None };
        Sample::new(&design, rows, false).is_ok_and(|sample| {
            let equations = Equations::new(&sample, &Vec::from_iter(0..directions.len()));
            equations.separating_columns(self.model.loss()).is_some()
        })
    }

    fn update_nuisance(&mut self) {
        self.reestimate(1e-7);
    }

    /// The intercept and the variances are fitted again with it, since noise flattens them too.
    /// A part of the noise that a subject's rows share acts as a random intercept, so leave it out.
    fn stretch(&self, effect: &[f64], noise: &[f64]) -> f64 {
        if self.model.loss().is_least_squares() {
            return 1.0;
        }
        let offset = Vec::from_iter(self.eta.iter().zip(effect).map(|(eta, effect)| eta - effect));
        let (columns, mut marginal) = ([effect.to_vec(), vec![1.0; effect.len()]], self.clone());
        let start = [&[1.0, 0.0], &self.variances.lifted(self.model)[..]].concat();
        let noise = Stretched { rows: noise, model: self.model };
        let mut search = Search {
            marginal: &mut marginal,
            columns: &columns,
            offset: &offset,
            noise: Some(&noise),
        };
        search.minimise(start, 1e-8).point[0]
    }
}

/// Noise in the rows whose standard deviation grows with the first coefficient.
struct Stretched<'a> {
    rows: &'a [f64],
    model: &'a Model<'a>,
}

impl NoiseModel for Stretched<'_> {
    fn at(&self, beta: &[f64]) -> Noise {
        let rows = self.rows.iter().map(|own| own * beta[0] * beta[0]).collect();
        Noise { rows, ..Noise::zeros(self.model.subjects, self.model.effects(), 0) }
    }

    fn add_gradient(&self, beta: &[f64], by_noise: &Noise, gradient: &mut [f64]) {
        gradient[0] += 2.0 * beta[0] * crate::search::dot(self.rows, &by_noise.rows);
    }
}
