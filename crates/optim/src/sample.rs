//! Weighted rows of a design, seen through their own standardisation.

use crate::error::{check_length, check_values, not_negative};
use crate::{Design, InputError, Moments, kernels};

/// What goes with each row of a design.
#[derive(Debug, Clone, Copy, Default)]
pub struct Rows<'a> {
    /// The response.
    pub response: &'a [f64],
    /// Weights, equal if absent. A weight of zero leaves a row out, which is how a fold is made.
    pub weights: Option<&'a [f64]>,
    /// A known part of the linear predictor.
    pub offset: Option<&'a [f64]>,
}

/// Coefficients in the units of the design.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Coefficients {
    /// The intercept.
    pub intercept: f64,
    /// The non-zero coefficients, by increasing column.
    pub terms: Vec<(usize, f64)>,
}

impl Coefficients {
    /// The coefficient of a column.
    pub fn get(&self, column: usize) -> f64 {
        self.terms.binary_search_by_key(&column, |term| term.0).map_or(0.0, |at| self.terms[at].1)
    }

    /// The sum of the two. The other's terms may repeat, in any order.
    pub(crate) fn plus(mut self, other: &Self) -> Self {
        if !other.terms.is_empty() {
            self.terms.extend(&other.terms);
            self.terms.sort_by_key(|term| term.0);
            let sum = |run: &[(usize, f64)]| (run[0].0, run.iter().map(|term| term.1).sum());
            let sums = self.terms.chunk_by(|a, b| a.0 == b.0).map(sum);
            self.terms = sums.filter(|term: &(usize, f64)| term.1 != 0.0).collect();
        }
        Self { intercept: self.intercept + other.intercept, ..self }
    }
}

/// Rows of a design, with each column centred and scaled to a mean square of one.
///
/// Solvers work in these standardised units; the design itself is never changed or copied.
///
/// ```
/// use optim::{Design, Rows, Sample};
///
/// let design = Design::from_column_major(&[1.0, 5.0], 2)?;
/// let sample = Sample::new(&design, Rows { response: &[0.0, 1.0], ..Rows::default() }, true)?;
/// assert_eq!(sample.column(0), [-1.0, 1.0]);
/// # Ok::<(), optim::InputError>(())
/// ```
#[derive(Debug, Clone)]
pub struct Sample<'a> {
    pub(crate) design: &'a Design<'a>,
    pub(crate) response: &'a [f64],
    pub(crate) offset: Option<&'a [f64]>,
    /// They sum to one.
    pub(crate) weights: Vec<f64>,
    pub(crate) centres: Vec<f64>,
    /// Zero for a column with nothing in it.
    pub(crate) inverse_scales: Vec<f64>,
    moments: Vec<Moments>,
}

impl<'a> Sample<'a> {
    /// Standardises the design over the given rows. Without an intercept nothing is centred.
    pub fn new(design: &'a Design, rows: Rows<'a>, intercept: bool) -> Result<Self, InputError> {
        let Rows { response, weights, offset } = rows;
        let weights = weights.map_or_else(|| vec![1.0; design.rows()], <[f64]>::to_vec);
        let given = [("the response", Some(response)), ("the offset", offset)];
        for (what, values) in given.into_iter().chain([("the weight", Some(&weights[..]))]) {
            let Some(values) = values else { continue };
            check_length(what, values.len(), design.rows())?;
            check_values(what, values, |_| Ok(()))?;
        }
        check_values("the weight", &weights, not_negative)?;
        Self::standardise(design, rows, weights, intercept)
    }

    /// The same sample without some rows, standardised afresh: a training fold.
    pub fn without(&self, rows: &[usize]) -> Result<Self, InputError> {
        let mut weights = self.weights.clone();
        rows.iter().for_each(|&row| weights[row] = 0.0);
        let rows = Rows { response: self.response, weights: None, offset: self.offset };
        Self::standardise(self.design, rows, weights, self.has_intercept())
    }

    fn standardise(
        design: &'a Design,
        rows: Rows<'a>,
        mut weights: Vec<f64>,
        intercept: bool,
    ) -> Result<Self, InputError> {
        let Rows { response, offset, .. } = rows;
        let total = kernels::sum(&weights);
        if !total.is_normal() {
            return Err(InputError::NoRows);
        }
        weights.iter_mut().for_each(|weight| *weight /= total);

        let equal = weights.iter().all(|&weight| weight == weights[0]);
        let moments = design.moments((!equal).then_some(&weights));
        let standardise = |(column, &Moments { mean, sd }): (usize, &Moments)| {
            let centre = if intercept { mean } else { -design.shift(column) };
            let scale = if intercept { sd } else { sd.hypot(mean - centre) };
            (centre, if scale.is_normal() { 1.0 / scale } else { 0.0 })
        };
        let ones = (0.0, f64::from(u8::from(intercept)));
        let (centres, inverse_scales) =
            moments.iter().enumerate().map(standardise).chain([ones]).unzip();
        Ok(Self { design, response, offset, weights, centres, inverse_scales, moments })
    }

    /// The design.
    pub fn design(&self) -> &'a Design<'a> {
        self.design
    }

    /// The response.
    pub fn response(&self) -> &'a [f64] {
        self.response
    }

    /// The offset, if there is one.
    pub fn offset(&self) -> Option<&'a [f64]> {
        self.offset
    }

    /// Whether the model has an intercept.
    pub fn has_intercept(&self) -> bool {
        self.inverse_scales[self.design.covariates()] > 0.0
    }

    /// The number of rows whose weight is not zero.
    pub fn size(&self) -> usize {
        self.weights.iter().filter(|weight| **weight > 0.0).count()
    }

    /// Whether each row's weight is not zero.
    pub fn counted(&self) -> Vec<bool> {
        self.weights.iter().map(|&weight| weight > 0.0).collect()
    }

    pub(crate) fn counted_rows(&self) -> Vec<usize> {
        (0..self.weights.len()).filter(|&row| self.weights[row] > 0.0).collect()
    }

    /// The weights, rescaled to sum to one.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// A covariate's mean and standard deviation over these rows.
    pub fn moments(&self, column: usize) -> Moments {
        let stored = self.moments[column];
        Moments { mean: stored.mean + self.design.shift(column), ..stored }
    }

    /// What a column is multiplied by, after centring; zero if it has nothing to fit with.
    pub fn inverse_scale(&self, column: usize) -> f64 {
        self.inverse_scales[column]
    }

    /// A standardised column.
    pub fn column(&self, column: usize) -> Vec<f64> {
        let mut values = vec![0.0; self.design.rows()];
        self.add_columns(&[column], &[1.0], &mut values);
        values
    }

    /// Converts standardised coefficients to the design's units.
    pub fn unscale(&self, columns: &[usize], beta: &[f64]) -> Coefficients {
        let mut result = Coefficients::default();
        for (&column, beta) in columns.iter().zip(beta) {
            let value = beta * self.inverse_scales[column];
            if column == self.design.covariates() {
                result.intercept += value;
            } else if value != 0.0 {
                result.intercept -= value * (self.centres[column] + self.design.shift(column));
                result.terms.push((column, value));
            }
        }
        result.terms.sort_unstable_by_key(|term| term.0);
        result
    }

    /// Converts coefficients in the design's units to standardised ones, the intercept's last.
    pub fn rescale(&self, coefficients: &Coefficients) -> (Vec<usize>, Vec<f64>) {
        let centre = |column: usize| self.centres[column] + self.design.shift(column);
        let terms = coefficients.terms.iter().copied();
        let level = terms.clone().map(|(column, value)| value * centre(column)).sum::<f64>();
        (terms.chain([(self.design.covariates(), coefficients.intercept + level)]))
            .filter(|&(column, _)| self.inverse_scales[column] > 0.0)
            .map(|(column, value)| (column, value / self.inverse_scales[column]))
            .unzip()
    }

    /// Sets `eta` to the linear predictor of standardised coefficients, offset included.
    pub fn predict(&self, columns: &[usize], beta: &[f64], eta: &mut [f64]) {
        match self.offset {
            Some(offset) => eta.copy_from_slice(offset),
            None => eta.fill(0.0),
        }
        self.add_columns(columns, beta, eta);
    }

    fn add_columns(&self, columns: &[usize], beta: &[f64], out: &mut [f64]) {
        let terms = columns.iter().zip(beta).map(|(&j, beta)| (j, beta * self.inverse_scales[j]));
        let level = self.design.combine(terms, &self.centres, out);
        out.iter_mut().for_each(|out| *out -= level);
    }

    /// Sets `out[i·vectors.len() + k]` to standardised column `columns[i]` times `vectors[k]`.
    pub fn correlate(&self, columns: &[usize], vectors: &[&[f64]], out: &mut [f64]) {
        self.design.correlate(columns, vectors, out);
        for (k, vector) in vectors.iter().enumerate() {
            let sum = kernels::sum(vector);
            for (out, &j) in out.iter_mut().skip(k).step_by(vectors.len()).zip(columns) {
                *out = (*out - self.centres[j] * sum) * self.inverse_scales[j];
            }
        }
    }

    /// Covariates of finite weight, in order, among which are all those whose product with
    /// `vector` exceeds `level` times their weight.
    pub fn suspects(&self, vector: &[f64], level: f64, weights: &[f64]) -> Vec<usize> {
        match self.design.sketch() {
            Some(sketch) if level > 0.0 => sketch.candidates(self, vector, level, weights),
            _ => (0..self.design.covariates()).filter(|&j| weights[j].is_finite()).collect(),
        }
    }

    /// Each covariate's product with `vector` as the design's sketch gives it, if there is one,
    /// and the most by which that is wrong.
    pub fn rough_products(&self, vector: &[f64]) -> Option<Vec<(f64, f64)>> {
        Some(self.design.sketch()?.estimates(self, vector))
    }

    /// The root mean square of the response less the offset, about its mean if there is an
    /// intercept: the unit of a least-squares coefficient. It is 1 if there is no spread at all.
    pub fn response_scale(&self) -> f64 {
        let values = self.response_less_offset();
        let mean = kernels::dot(&values, &self.weights);
        let centre = if self.has_intercept() { mean } else { 0.0 };
        let scale = kernels::squares_about(&values, &self.weights, centre, 1.0).sqrt();
        if scale > 1e-14 * mean.abs() { scale } else { mean.abs().max(1.0) }
    }

    pub(crate) fn response_less_offset(&self) -> Vec<f64> {
        let mut values = self.response.to_vec();
        if let Some(offset) = self.offset {
            kernels::add_scaled(&mut values, -1.0, offset);
        }
        values
    }
}
