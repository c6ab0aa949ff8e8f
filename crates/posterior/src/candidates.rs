//! The columns among which the sampler moves.

use faer::Mat;
use optim::InputError;

use crate::algebra::{add_scaled, dot, gram};
use crate::error::Error;
use crate::prior::Forest;
use crate::select::Problem;

/// Expected covariates, in standard deviations of the true ones.
pub(crate) struct Candidates {
    /// Their columns in the design: the intercept's, the forced ones, then the others in order.
    pub columns: Vec<usize>,
    /// How many of them are always in.
    pub fixed: usize,
    pub values: Vec<Vec<f64>>,
    pub centres: Vec<f64>,
    pub scales: Vec<f64>,
    /// The covariance of the expected covariates, and that of the true ones about them.
    pub covariance: Mat<f64>,
    pub residual: Mat<f64>,
    pub correlation: Mat<f64>,
    pub forest: Forest,
    /// Each one's prior factor.
    pub factors: Vec<f64>,
    /// A slope that is added to the log-likelihood in each one's coefficient, if the rows differ.
    pub tilts: Vec<f64>,
}

impl Candidates {
    pub fn new(problem: &Problem, free: &[usize]) -> Result<Self, Error> {
        let (sample, weights) = (problem.sample, problem.sample.weights());
        let mut columns = [&problem.forced, free].concat();
        let mut values = problem.covariates.expected(&columns)?;
        let residual = problem.covariates.residual_covariance(&columns)?;
        check_shape("the expected covariates", &values, columns.len(), weights.len())?;
        check_shape("the residual covariance", &residual, columns.len(), columns.len())?;

        let (mut centres, mut scales) = (Vec::new(), Vec::new());
        for (at, values) in values.iter_mut().enumerate() {
            let centre = if sample.has_intercept() { dot(values, weights) } else { 0.0 };
            // Working in the readings' scale keeps the squares from overflowing.
            let inverse = sample.inverse_scale(columns[at]);
            values.iter_mut().for_each(|value| *value = (*value - centre) * inverse);
            let weighted = Vec::from_iter(values.iter().zip(weights).map(|(x, w)| x * w));
            let sd = (dot(&weighted, values) + residual[at][at] * inverse * inverse).sqrt();
            if !sd.is_normal() {
                return Err(Error::Covariate { column: columns[at] });
            }
            let shrink = 1.0 / sd;
            values.iter_mut().for_each(|value| *value *= shrink);
            centres.push(centre);
            scales.push(sd / inverse);
        }
        let mut factors = Vec::from_iter(columns.iter().map(|&column| problem.factors[column]));
        let first = usize::from(sample.has_intercept());
        if sample.has_intercept() {
            columns.insert(0, sample.design().covariates());
            values.insert(0, vec![1.0; weights.len()]);
            centres.insert(0, 0.0);
            scales.insert(0, 1.0);
            factors.insert(0, 0.0);
        }
        let size = columns.len();
        let residual = Mat::from_fn(size, size, |i, k| {
            if i.min(k) < first {
                0.0
            } else {
                residual[k - first][i - first] / scales[i] / scales[k]
            }
        });
        let covariance = gram(&values, weights);
        let inverse_sds =
            Vec::from_iter((0..size).map(|j| covariance[(j, j)].max(f64::EPSILON).sqrt().recip()));
        let correlation =
            Mat::from_fn(size, size, |i, k| covariance[(i, k)] * inverse_sds[i] * inverse_sds[k]);
        let fixed = size - free.len();
        let forest = Forest::new(&correlation, fixed, problem.likelihood.size, problem.free.len());
        let mut result = Self {
            columns,
            fixed,
            values,
            centres,
            scales,
            covariance,
            residual,
            correlation,
            forest,
            factors,
            tilts: vec![0.0; size],
        };
        if let Some(noise) = &problem.likelihood.row_noise {
            result.tilts = noise.tilts(problem, &result)?;
        }
        Ok(result)
    }

    pub fn len(&self) -> usize {
        self.columns.len()
    }

    /// Adds each candidate times its coefficient to `eta`.
    pub fn add_to(&self, eta: &mut [f64], terms: impl IntoIterator<Item = (usize, f64)>) {
        terms.into_iter().for_each(|(at, value)| add_scaled(eta, value, &self.values[at]));
    }
}

fn check_shape(
    what: &'static str,
    vectors: &[Vec<f64>],
    count: usize,
    length: usize,
) -> Result<(), InputError> {
    let lengths = vectors.iter().map(|vector| (vector.len(), length));
    match lengths.chain([(vectors.len(), count)]).find(|(found, expected)| found != expected) {
        Some((found, expected)) => Err(InputError::Length { what, found, expected }),
        None => Ok(()),
    }
}
