//! The unpenalised fit on a few columns.

use glm_loss::JointLoss;
use optim::{Coefficients, Equations, Matrix, MixedError, MixedSummary, Sample};
use rayon::prelude::*;

use crate::error::{Error, Result, check_length};
use crate::marginal::Marginal;
use crate::model::Model;
use crate::search::{Iterate, NoiseModel, Search, curvature_among, damped_inverse, dot};
use crate::variances::Variances;

/// The decrement at which a fit has some seven digits.
const PRECISE: f64 = 1e-15;
/// The gain in log-likelihood that a search may leave unclaimed: a hundredth of a standard error.
const UNCLAIMED: f64 = 1e-4;
/// Where effects this wide also separate the outcomes, the likelihood's maximum is an artefact of
/// the quadrature, which cannot follow it further.
const SUSPECT_SD: f64 = 5.0;
/// A column is collinear if the others leave less than this share of its sum of squares.
const COLLINEAR: f64 = 1e-10;

/// A mixed model fitted without a penalty.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Fit {
    /// The fixed effects.
    pub coefficients: Coefficients,
    /// Their covariance, if it was asked for: the covariates as given, and then any intercept. It
    /// is from the observed information of all the parameters.
    pub covariance: Option<Matrix>,
    /// The variances and predicted effects. Its log-likelihood is that of a [`Marginal`].
    pub summary: MixedSummary,
    /// The variances' parameters, from which a similar fit can start.
    pub nuisance: Vec<f64>,
}

/// Coefficients and a `nuisance` vector near those that are sought.
pub type Start<'s> = Option<(&'s Coefficients, &'s [f64])>;

/// The likelihood of some of a sample's columns.
pub(crate) struct Problem<'a> {
    pub sample: &'a Sample<'a>,
    /// The covariates, and then any intercept.
    pub columns: Vec<usize>,
    /// Standardised, and times the model's unit.
    pub values: Vec<Vec<f64>>,
    pub offset: Vec<f64>,
    pub marginal: Marginal<'a>,
}

impl<'a> Problem<'a> {
    pub fn new(model: &'a Model, sample: &'a Sample, covariates: &[usize]) -> Result<Self> {
        let (rows, ones) = (sample.design().rows(), sample.design().covariates());
        check_length("the design", rows, model.weights.len())?;
        if let Some(&column) = covariates.iter().find(|&&column| column >= ones) {
            return Err(MixedError::NoSuchColumn { column, covariates: ones }.into());
        }
        let intercept = sample.has_intercept().then_some(ones);
        let columns = Vec::from_iter(covariates.iter().copied().chain(intercept));
        let scaled = |&j: &usize| sample.column(j).iter().map(|x| x * model.unit()).collect();
        let values = columns.iter().map(scaled).collect();
        let offset = sample.offset().map_or_else(|| vec![0.0; rows], <[f64]>::to_vec);
        Ok(Self { sample, columns, values, offset, marginal: Marginal::new(model) })
    }

    pub fn search<'s>(&'s mut self, noise: Option<&'s dyn NoiseModel>) -> Search<'s, 'a> {
        Search { marginal: &mut self.marginal, columns: &self.values, offset: &self.offset, noise }
    }

    fn covariates(&self) -> &[usize] {
        &self.columns[..self.columns.len() - usize::from(self.sample.has_intercept())]
    }

    fn check_rank(&self) -> Result<()> {
        let (height, width) = (self.values.len(), self.offset.len());
        let roots = Vec::from_iter(self.sample.weights().iter().map(|weight| weight.sqrt()));
        let weighted = self.values.iter().flat_map(|x| x.iter().zip(&roots).map(|(x, r)| x * r));
        let weighted = Matrix { height, width, values: weighted.collect() };
        let whitener = weighted.times_transposed(&weighted).whitener(COLLINEAR);
        whitener.map(drop).map_err(|k| MixedError::Collinear { column: self.columns[k] }.into())
    }

    pub fn start(&self, start: Start) -> Result<Vec<f64>> {
        let model = self.marginal.model;
        let null = Coefficients { intercept: model.density.null_intercept, terms: Vec::new() };
        let (near, variances) = match start {
            Some((near, nuisance)) => (near, Variances::checked(model, nuisance)?),
            None => (&null, Variances::initial(model)),
        };
        let (columns, beta) = self.sample.rescale(near);
        let own = |j: &usize| columns.iter().position(|own| own == j).map_or(0.0, |k| beta[k]);
        let beta = self.columns.iter().map(|column| own(column) / model.unit());
        Ok(beta.chain(variances.lifted(model)).collect())
    }

    /// The maximum, or as near to the likelihood's limit as makes no difference to a criterion.
    pub fn climb(&mut self, start: Start, tolerance: f64) -> Result<Iterate> {
        self.check_rank()?;
        let start = self.start(start)?;
        Ok(self.search(None).minimise(start, tolerance))
    }

    /// Says why the end of a search is no estimate, if it is not.
    pub fn check(&self, best: &Iterate) -> Result<()> {
        let (model, variances) = (self.marginal.model, &self.marginal.variances);
        let is_wide = variances.standard_deviation() > SUSPECT_SD;
        if variances.diverge(model) || is_wide && self.marginal.separates_with_effects() {
            return Err(Error::SeparatedWithinSubjects);
        }
        if self.marginal.noise.is_none() && variances.collapse(model) {
            return Err(MixedError::PerfectFit.into());
        }
        match best.decrement * model.total_weight {
            ..=UNCLAIMED => Ok(()),
            _ => Err(MixedError::NoProgress { distance: best.decrement.sqrt() }.into()),
        }
    }

    /// The maximum, if there is one.
    pub fn maximum(&mut self, start: Start) -> Result<Iterate> {
        let best = self.climb(start, PRECISE)?;
        let outcome = self.check(&best);
        if outcome.is_err() || self.marginal.has_flat_rows() {
            let equations = Equations::new(self.sample, self.covariates());
            if let Some(columns) = equations.separating_columns(self.marginal.model.loss()) {
                return Err(Error::Separated { columns });
            }
        }
        outcome.map(|()| best)
    }

    /// The inverse of the whole Hessian at the maximum.
    pub fn inverse_hessian(
        &mut self,
        best: &Iterate,
        noise: Option<&dyn NoiseModel>,
    ) -> Result<Matrix> {
        let (count, hessian) = (self.columns.len(), self.search(noise).hessian(best, 0));
        damped_inverse(&hessian, count).ok_or_else(|| {
            let position = hessian.whitener(0.0).err().unwrap_or(0);
            Error::Undetermined { column: self.columns.get(position).copied().unwrap_or(0) }
        })
    }

    /// The fit at the point where the marginal is.
    pub fn fit(&self, best: &Iterate) -> Fit {
        let (summary, nuisance) = (self.marginal.summary(), self.marginal.nuisance().to_vec());
        Fit { coefficients: self.unscale(&best.point), covariance: None, summary, nuisance }
    }

    pub fn fit_variances(
        &mut self,
        given: &Coefficients,
        noise: Option<&dyn NoiseModel>,
    ) -> Result<Fit> {
        let point = self.start(Some((given, self.marginal.nuisance())))?;
        let here = self.search(noise).evaluate(point);
        self.marginal.update_nuisance();
        Ok(Fit { coefficients: given.clone(), ..self.fit(&here) })
    }

    fn unscale(&self, point: &[f64]) -> Coefficients {
        let beta = Vec::from_iter(point.iter().map(|beta| beta * self.marginal.model.unit()));
        self.sample.unscale(&self.columns, &beta)
    }

    /// The coefficients' covariance in the design's units, from that of a point.
    pub fn unscale_covariance(&self, covariance: &Matrix) -> Matrix {
        let (ones, axes) = (self.sample.design().covariates(), Matrix::identity(covariance.height));
        let images = Vec::from_iter(axes.rows().map(|axis| self.unscale(axis)));
        let entry = |i: usize, k: usize| match self.columns[i] {
            column if column == ones => images[k].intercept,
            column => images[k].get(column),
        };
        Matrix::from_fn(self.columns.len(), axes.height, entry).sandwich(covariance)
    }
}

impl Model<'_> {
    /// Fits the given covariates without a penalty, and the intercept if the sample has one. The
    /// sample gives the columns and the offset, and should have this model's rows.
    pub fn fit(&self, sample: &Sample, covariates: &[usize], start: Start) -> Result<Fit> {
        let mut problem = Problem::new(self, sample, covariates)?;
        let best = problem.maximum(start)?;
        Ok(problem.fit(&best))
    }

    /// Whether the model has random slopes that are too wide for Laplace's approximation, beside
    /// these covariates. Its maximum may then be far from the likelihood's, so use
    /// [`with_nodes`](Self::with_nodes).
    pub fn needs_quadrature(&self, sample: &Sample, covariates: &[usize]) -> bool {
        /// At this spread of η most subjects have one outcome throughout, or no counts, and a
        /// subject's integrand is far from normal.
        const WIDE_SD: f64 = 3.0;
        let is_wide = || {
            let mut problem = Problem::new(self, sample, covariates)?;
            problem.climb(None, UNCLAIMED / self.total_weight)?;
            Ok::<_, Error>(problem.marginal.variances.standard_deviation() > WIDE_SD)
        };
        self.effects() > 1 && !self.loss().has_dispersion() && is_wide().unwrap_or(false)
    }

    /// A [`fit`](Self::fit) with its covariance.
    pub fn fit_with_covariance(&self, sample: &Sample, covariates: &[usize]) -> Result<Fit> {
        let mut problem = Problem::new(self, sample, covariates)?;
        let best = problem.maximum(None)?;
        let (fit, mut covariance) = (problem.fit(&best), problem.inverse_hessian(&best, None)?);
        covariance.values.iter_mut().for_each(|entry| *entry /= self.total_weight);
        Ok(Fit { covariance: Some(problem.unscale_covariance(&covariance)), ..fit })
    }

    /// The variances that maximise the likelihood of the given coefficients.
    pub fn fit_variances(&self, sample: &Sample, coefficients: &Coefficients) -> Result<Fit> {
        let covariates = Vec::from_iter(coefficients.terms.iter().map(|term| term.0));
        Problem::new(self, sample, &covariates)?.fit_variances(coefficients, None)
    }

    /// The log-likelihood of a [`fit`](Self::fit), to a few decimals. If the columns separate the
    /// outcomes, it is the limit that the log-likelihood tends to.
    pub fn fitted_log_likelihood(
        &self,
        sample: &Sample,
        covariates: &[usize],
        start: Start,
    ) -> Result<f64> {
        let mut problem = Problem::new(self, sample, covariates)?;
        let best = problem.climb(start, UNCLAIMED / self.total_weight)?;
        match problem.check(&best) {
            Ok(()) | Err(Error::SeparatedWithinSubjects) => Ok(problem.marginal.log_likelihood()),
            Err(error) => Err(error),
        }
    }

    /// For every covariate, the square of its z statistic in that fit, or of its score statistic
    /// beside it, at the same variances. This is about what the covariate is worth in deviance.
    pub fn squared_statistics(
        &self,
        sample: &Sample,
        covariates: &[usize],
        start: Start,
    ) -> Result<Vec<f64>> {
        /// A column with no more than this share of its information left adds nothing.
        const REDUNDANT: f64 = 1e-8;
        let mut problem = Problem::new(self, sample, covariates)?;
        let best = problem.climb(start, UNCLAIMED / self.total_weight)?;
        let Problem { marginal, values, columns, .. } = &problem;
        let inverse = (curvature_among(marginal, values).inverse(0.0))
            .map_err(|k| Error::Undetermined { column: columns[k] })?;
        let of_outsider = |column: usize| {
            let (own, mut product) = (sample.column(column), vec![0.0; self.weights.len()]);
            marginal.hessian_times(&own, &mut product);
            let overlaps = Vec::from_iter(values.iter().map(|member| dot(member, &product)));
            let whole = dot(&own, &product);
            let left = whole - dot(&overlaps, &inverse.apply(&overlaps));
            if left > REDUNDANT * whole { dot(&own, marginal.slopes()).powi(2) / left } else { 0.0 }
        };
        let square = |column: usize| match covariates.iter().position(|&own| own == column) {
            Some(k) => self.total_weight * best.point[k].powi(2) / inverse[(k, k)],
            None => self.total_weight * of_outsider(column),
        };
        Ok((0..sample.design().covariates()).into_par_iter().with_min_len(16).map(square).collect())
    }
}
