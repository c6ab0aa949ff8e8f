//! The vectors among which the sampler moves: lone columns, and a basis for each group.

use std::collections::BTreeMap;
use std::ops::Range;

use faer::Mat;
use optim::InputError;

use crate::algebra::{add_scaled, combine, dot, gram, product};
use crate::error::Error;
use crate::prior::Forest;
use crate::select::Problem;
use crate::span::Basis;
use crate::terms::Group;

/// The term of the intercept.
const INTERCEPT: usize = usize::MAX;

/// Coefficients, each with its place or its column.
pub(crate) type Sparse = Vec<(usize, f64)>;

/// What is known of the true values of a column of the design.
pub(crate) struct Source {
    pub centre: f64,
    pub sd: f64,
    pub is_uncertain: bool,
}

/// Expected covariates, in standard deviations of the true ones.
///
/// A term's first candidate is its *lead*, and stands for it in the prior and in correlations.
pub(crate) struct Candidates {
    /// Each one's term: the intercept, the forced ones, the free lone columns, the free groups.
    pub terms: Vec<usize>,
    /// How many are always in, and how many come before the free groups'.
    pub fixed: usize,
    pub grouped: usize,
    /// For each, the candidates of its term.
    pub spans: Vec<Range<usize>>,
    /// For each lead, the leads of the free terms that it needs, and of those that need it.
    pub parents: Vec<Vec<usize>>,
    pub dependants: Vec<Vec<usize>>,
    pub values: Vec<Vec<f64>>,
    /// Each as a combination of the design's centred columns.
    pub loadings: Vec<Sparse>,
    pub sources: BTreeMap<usize, Source>,
    /// The covariance of the expected covariates, and that of the true ones about them.
    pub covariance: Mat<f64>,
    pub residual: Mat<f64>,
    /// Between groups, it is the root mean square of their canonical correlations.
    pub correlation: Mat<f64>,
    pub forest: Forest,
    /// Each one's prior factor.
    pub factors: Vec<f64>,
    /// A slope that is added to the log-likelihood in each one's coefficient, if the rows differ.
    pub tilts: Vec<f64>,
}

impl Candidates {
    /// The forced terms and some increasing free ones, among which are all their parents.
    pub fn new(problem: &Problem, free: &[usize]) -> Result<Self, Error> {
        let (weights, all) = (problem.sample.weights(), [&problem.terms.forced, free].concat());
        let columns = Vec::from_iter(all.iter().flat_map(|t| problem.terms.columns(t)).copied());
        let mut standard = Standardised::new(problem, &columns)?;
        // A lone column's values can be moved once no later group needs them.
        let mut vectors = Vec::new();
        for &term in all.iter().rev() {
            let own = match problem.terms.group(term) {
                Some(group) => standard.basis(group, weights),
                None => vec![standard.take(term)],
            };
            vectors.extend(own.into_iter().map(|vector| (term, vector)));
        }
        if problem.likelihood.has_intercept {
            vectors.push((INTERCEPT, (Vec::new(), vec![1.0; weights.len()])));
        }
        let (terms, (loadings, values)): (Vec<usize>, (Vec<Sparse>, Vec<_>)) =
            vectors.into_iter().rev().unzip();

        let size = terms.len();
        let factor = |&term: &usize| problem.terms.factors.get(term).copied().unwrap_or(0.0);
        let factors = Vec::from_iter(terms.iter().map(factor));
        let fixed = factors.partition_point(|&factor| factor == 0.0);
        let grouped = fixed + terms[fixed..].partition_point(|&t| problem.terms.group(t).is_none());
        let mut spans = Vec::new();
        for own in terms.chunk_by(|a, b| a == b) {
            spans.extend(vec![spans.len()..spans.len() + own.len(); own.len()]);
        }
        let (mut parents, mut dependants) = (vec![Vec::new(); size], vec![Vec::new(); size]);
        for lead in (grouped..size).filter(|&j| spans[j].start == j) {
            let lead_of = |term: &usize| terms.iter().position(|other| other == term);
            parents[lead].extend(problem.terms.parents(terms[lead]).iter().filter_map(lead_of));
            parents[lead].iter().for_each(|&parent| dependants[parent].push(lead));
        }

        let covariance = gram(&values, weights);
        let correlation = correlations(&covariance, &spans);
        let (rows, choices) = (problem.likelihood.size, problem.terms.free.len());
        let in_design_units = |own: &Sparse| {
            own.iter().map(|&(at, x)| (columns[at], x / standard.sources[at].sd)).collect()
        };
        let mut result = Self {
            forest: Forest::new(&correlation, fixed..grouped, rows, choices),
            residual: standard.residual_among(&loadings),
            loadings: loadings.iter().map(in_design_units).collect(),
            sources: columns.into_iter().zip(standard.sources).collect(),
            tilts: vec![0.0; size],
            terms,
            fixed,
            grouped,
            spans,
            parents,
            dependants,
            values,
            covariance,
            correlation,
            factors,
        };
        if let Some(noise) = &problem.likelihood.row_noise {
            result.tilts = noise.tilts(problem, &result)?;
        }
        Ok(result)
    }

    pub fn len(&self) -> usize {
        self.terms.len()
    }

    pub fn is_intercept(&self, candidate: usize) -> bool {
        self.terms[candidate] == INTERCEPT
    }

    /// Whether a candidate stands for a free term.
    pub fn is_free_lead(&self, candidate: usize) -> bool {
        candidate >= self.fixed && self.spans[candidate].start == candidate
    }

    /// Whether a candidate shares a free term with others.
    #[inline(always)]
    pub fn is_shared(&self, candidate: usize) -> bool {
        candidate >= self.grouped && self.spans[candidate].len() > 1
    }

    /// The leads of the free terms, from a candidate on.
    pub fn leads(&self, first: usize) -> impl Iterator<Item = usize> {
        (first..self.len()).filter(|&j| self.is_free_lead(j))
    }

    /// Adds each candidate times its coefficient to `eta`.
    pub fn add_to(&self, eta: &mut [f64], terms: impl IntoIterator<Item = (usize, f64)>) {
        terms.into_iter().for_each(|(at, value)| add_scaled(eta, value, &self.values[at]));
    }

    /// The coefficients of the design's columns that some candidates' amount to.
    pub fn in_design_units(
        &self,
        terms: impl IntoIterator<Item = (usize, f64)>,
    ) -> BTreeMap<usize, f64> {
        let mut result = BTreeMap::new();
        for (at, value) in terms {
            for &(column, loading) in &self.loadings[at] {
                *result.entry(column).or_default() += value * loading;
            }
        }
        result
    }
}

fn correlations(covariance: &Mat<f64>, spans: &[Range<usize>]) -> Mat<f64> {
    let size = spans.len();
    let scales =
        Vec::from_iter((0..size).map(|j| covariance[(j, j)].max(f64::EPSILON).sqrt().recip()));
    let plain = |i: usize, k: usize| covariance[(i, k)] * scales[i] * scales[k];
    Mat::from_fn(size, size, |i, k| {
        let (first, second) = (&spans[i], &spans[k]);
        if first.len() + second.len() == 2 || (first.start, second.start) != (i, k) {
            return plain(i, k);
        }
        let squares = first.clone().flat_map(|i| second.clone().map(move |k| plain(i, k).powi(2)));
        (squares.sum::<f64>() / first.len().min(second.len()) as f64).sqrt().min(1.0)
    })
}

/// Some columns of the design, with their true values given a variance of one.
struct Standardised {
    places: BTreeMap<usize, usize>,
    values: Vec<Vec<f64>>,
    residual: Vec<Vec<f64>>,
    sources: Vec<Source>,
}

impl Standardised {
    fn new(problem: &Problem, columns: &[usize]) -> Result<Self, Error> {
        let (sample, weights) = (problem.sample, problem.sample.weights());
        let mut values = problem.covariates.expected(columns)?;
        let mut residual = problem.covariates.residual_covariance(columns)?;
        check_shape("the expected covariates", &values, columns.len(), weights.len())?;
        check_shape("the residual covariance", &residual, columns.len(), columns.len())?;
        let mut sources = Vec::new();
        for (at, values) in values.iter_mut().enumerate() {
            let centre = if sample.has_intercept() { dot(values, weights) } else { 0.0 };
            // Working in the readings' scale keeps the squares from overflowing.
            let inverse = sample.inverse_scale(columns[at]);
            values.iter_mut().for_each(|value| *value = (*value - centre) * inverse);
            let weighted = product(values, weights);
            let sd = (dot(&weighted, values) + residual[at][at] * inverse * inverse).sqrt();
            if !sd.is_normal() {
                return Err(Error::Covariate { column: columns[at] });
            }
            let shrink = 1.0 / sd;
            values.iter_mut().for_each(|value| *value *= shrink);
            sources.push(Source { centre, sd: sd / inverse, is_uncertain: residual[at][at] > 0.0 });
        }
        let scales = Vec::from_iter(sources.iter().map(|source| source.sd.recip()));
        for (row, own) in residual.iter_mut().zip(&scales) {
            row.iter_mut().zip(&scales).for_each(|(value, other)| *value = *value * own * other);
        }
        let places = columns.iter().copied().zip(0..).collect();
        Ok(Self { places, values, residual, sources })
    }

    /// A lone column, with a sign that is the same whichever of two labels is the reference.
    fn take(&mut self, column: usize) -> (Sparse, Vec<f64>) {
        const CLEARLY_NOT_ZERO: f64 = 1e-6;
        let at = self.places[&column];
        let mut values = std::mem::take(&mut self.values[at]);
        let sign = values.iter().find(|x| x.abs() > CLEARLY_NOT_ZERO).map_or(1.0, |x| x.signum());
        values.iter_mut().for_each(|value| *value *= sign);
        (vec![(at, sign)], values)
    }

    /// The loadings and the values of a group's basis, which is orthonormal in the true values.
    fn basis(&self, group: &Group, weights: &[f64]) -> Vec<(Sparse, Vec<f64>)> {
        let places = group.brings.iter().chain(&group.columns).map(|column| self.places[column]);
        let places = Vec::from_iter(places);
        let columns = Vec::from_iter(places.iter().map(|&at| &self.values[at][..]));
        let residual =
            Mat::from_fn(places.len(), places.len(), |i, k| self.residual[places[k]][places[i]]);
        let basis = Basis::new(&(gram(&columns, weights) + residual), group.brings.len());
        let vector = |loadings: Vec<f64>| {
            let values = combine(&columns, loadings.iter().copied());
            (places.iter().copied().zip(loadings).filter(|own| own.1 != 0.0).collect(), values)
        };
        basis.canonical(&columns, weights).0.into_iter().map(vector).collect()
    }

    fn residual_among(&self, loadings: &[Sparse]) -> Mat<f64> {
        let mut result = Mat::zeros(loadings.len(), loadings.len());
        for (k, own) in loadings.iter().enumerate() {
            let mut products = vec![0.0; self.residual.len()];
            own.iter().for_each(|&(at, x)| add_scaled(&mut products, x, &self.residual[at]));
            for (out, other) in result.col_as_slice_mut(k).iter_mut().zip(loadings) {
                other.iter().for_each(|&(at, x)| *out += x * products[at]);
            }
        }
        result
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
