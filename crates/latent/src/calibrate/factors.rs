//! A factor model for wide data: each column is regressed on a few scores that the rows share.

use faer::{Mat, Side};

use crate::algebra::{Cholesky, add_scaled, as_columns, dot, product};
use crate::dispersion::Density;
use crate::model::Outcome;
use crate::reading::Reading;
use crate::{Covariates, Error, Model, Result};

/// A factor that matters to many columns shows in this many of them, evenly spaced.
const SAMPLED_COLUMNS: usize = 512;
/// The most factors, and the most auxiliary columns beside them.
const FACTOR_LIMIT: usize = 16;
/// Steps of subspace iteration. A factor that stands clear of the noise needs few.
const ITERATIONS: usize = 3;
/// No more regressors are taken than leave this many rows for each.
const ROWS_PER_REGRESSOR: usize = 10;

/// Regressors for every column, orthonormal under the training weights.
pub(super) struct Factors<'a> {
    pub covariates: &'a Covariates<'a>,
    pub predictors: &'a [usize],
    /// They sum to one.
    pub weights: Vec<f64>,
    rows: f64,
    /// The constant, then the auxiliary columns and the factors' scores, and last the response.
    regressors: Vec<Vec<f64>>,
    weighted: Vec<Vec<f64>>,
    /// How many of them a row's predictors are conditioned on: all but the constant and response.
    given: usize,
}

/// A column's regression, with the response averaged out.
pub(super) struct Loadings {
    pub mean: f64,
    pub slopes: Vec<f64>,
    /// The variance of a reading about its fitted value.
    pub variance: f64,
}

impl<'a> Factors<'a> {
    pub fn new(
        covariates: &'a Covariates,
        outcome: &Outcome,
        model: &Model<'a>,
        density: &Density,
    ) -> Result<Self> {
        if let Some(column) = model.columns().find(|&j| covariates.has_correlated_error(j)) {
            return Err(Error::CorrelatedErrors { column });
        }
        let total: f64 = outcome.weights.iter().sum();
        let weights = Vec::from_iter(outcome.weights.iter().map(|weight| weight / total));
        // A row's weight is shared among its subjects.
        let shares = weights.iter().zip(&outcome.frequencies).filter(|row| *row.1 > 0.0);
        let mut this = Self {
            covariates,
            predictors: model.predictors,
            rows: shares.map(|(weight, count)| weight * weight / count).sum::<f64>().recip(),
            weights,
            regressors: Vec::new(),
            weighted: Vec::new(),
            given: 0,
        };
        this.add(vec![1.0; covariates.rows]);
        let auxiliary = model.auxiliary.iter().take(FACTOR_LIMIT);
        let auxiliary = auxiliary.map(|&column| this.standardised(&covariates.columns[column]));
        let candidates = Vec::from_iter(auxiliary.chain(this.scores(model)));
        let room = this.rows as usize / ROWS_PER_REGRESSOR;
        candidates.into_iter().take(room).for_each(|values| this.add(values));
        this.given = this.regressors.len() - 1;

        // Blanks that depend on the response would bias a regression that left it out.
        let baseline =
            outcome.steps.as_ref().map(|steps| steps.baseline(steps.null_heights(&outcome.offset)));
        let residual = |row: usize| match outcome.answer_weights[row] {
            0.0 => 0.0,
            _ => {
                let level =
                    baseline.as_ref().map_or(density.null_intercept, |own| own.offsets[row]);
                let eta = outcome.offset[row] + level;
                model.loss.at(outcome.response[row], eta).slope
            }
        };
        if room > 0 {
            this.add((0..covariates.rows).map(residual).collect());
        }
        Ok(this)
    }

    /// Adds what is new in a regressor, if anything is.
    fn add(&mut self, mut values: Vec<f64>) {
        let weigh =
            |values: &[f64]| Vec::from_iter(values.iter().zip(&self.weights).map(|(x, w)| x * w));
        let whole = dot(&values, &weigh(&values));
        for (regressor, weighted) in self.regressors.iter().zip(&self.weighted) {
            let shared = dot(&values, weighted);
            add_scaled(&mut values, -shared, regressor);
        }
        let left = dot(&values, &weigh(&values));
        if left > 1e-8 * whole {
            values.iter_mut().for_each(|value| *value /= left.sqrt());
            self.weighted.push(weigh(&values));
            self.regressors.push(values);
        }
    }

    /// With blanks at the mean, and all zero if it does not vary.
    fn standardised(&self, reading: &Reading) -> Vec<f64> {
        let mut values = reading.values.to_vec();
        let Loadings { mean, variance, .. } = self.regress(reading, &mut values);
        let scale = if variance > 0.0 { variance.sqrt().recip() } else { 0.0 };
        let centred = values.iter_mut().zip(reading.values.iter());
        centred.for_each(|(out, value)| *out = (value - mean) * scale);
        reading.blanks.iter().for_each(|&row| values[row as usize] = 0.0);
        values
    }

    /// Every row's scores on those principal components of the training rows whose variance is
    /// beyond what independent columns would give (the Marchenko–Pastur edge).
    fn scores(&self, model: &Model) -> Vec<Vec<f64>> {
        let own =
            model.columns().filter(|&column| self.covariates.columns[column].product.is_none());
        let (rows, all) = (self.covariates.rows, own.clone().count());
        let (mut sampled, mut blanks) = (Vec::new(), vec![0.0; rows]);
        for column in own.step_by(all.div_ceil(SAMPLED_COLUMNS).max(1)) {
            let reading = &self.covariates.columns[column];
            sampled.extend(self.standardised(reading));
            reading.blanks.iter().for_each(|&row| blanks[row as usize] += 1.0);
        }
        let x = as_columns(&sampled, rows);
        let (columns, rank) = (x.ncols(), FACTOR_LIMIT.min(x.ncols()));
        if rank == 0 {
            return Vec::new();
        }
        let times_covariance = |basis: &Mat<f64>| {
            let mut scores = product(x, basis.as_ref());
            scores.iter_mut().zip(self.weights.iter().cycle()).for_each(|(score, w)| *score *= w);
            as_columns(&product(x.transpose(), as_columns(&scores, rows)), columns).to_owned()
        };
        // Any start serves that no factor is orthogonal to, and a chirp has no pattern to match.
        let mut basis = Mat::from_fn(columns, rank, |j, k| ((j * rank + k).pow(2) as f64).sin());
        for _ in 0..ITERATIONS {
            basis = times_covariance(&basis).qr().compute_thin_Q();
        }
        let projected = product(basis.transpose(), times_covariance(&basis).as_ref());
        let Ok(eigen) = as_columns(&projected, rank).self_adjoint_eigen(Side::Lower) else {
            return Vec::new();
        };
        let edge = (1.0 + (columns as f64 / self.rows).sqrt()).powi(2);
        let clear = (0..rank).rev().take_while(|&k| eigen.S()[k] > edge);
        let score = |k: usize| {
            let loadings = product(basis.as_ref(), eigen.U().subcols(k, 1));
            let mut scores = product(x, as_columns(&loadings, columns));
            // A row's blanks were zeros in that sum.
            let seen = blanks.iter().map(|blanks| (columns as f64 - blanks).max(1.0));
            scores.iter_mut().zip(seen).for_each(|(score, seen)| *score /= seen);
            scores
        };
        clear.map(score).collect()
    }

    /// Regresses a column over the training rows in which it is read. `buffer` is overwritten.
    #[inline(always)]
    pub fn regress(&self, reading: &Reading, buffer: &mut [f64]) -> Loadings {
        let size = self.regressors.len();
        let origin = reading.seen(&self.weights).next().map_or(0.0, |(row, _)| reading.values[row]);
        for (out, value) in buffer.iter_mut().zip(reading.values.iter()) {
            *out = if value.is_nan() { 0.0 } else { value - origin };
        }
        let mut moments = Vec::with_capacity(size);
        for weighted in &self.weighted {
            moments.push(dot(weighted, buffer));
        }
        buffer.iter_mut().for_each(|value| *value *= *value);
        let squares = dot(buffer, &self.weights);

        // The regressors' cross-products are the identity, less those of the blank rows.
        let gather = |all: &[Vec<f64>]| {
            let mut out = Vec::with_capacity(size * reading.blanks.len());
            all.iter().for_each(|x| out.extend(reading.blanks.iter().map(|&row| x[row as usize])));
            out
        };
        let (plain, weighted, count) =
            (gather(&self.regressors), gather(&self.weighted), reading.blanks.len());
        let lost = |i: usize, k: usize| dot(&plain[i * count..][..count], &weighted[k * count..]);
        // One row's worth of ridge keeps the slopes of a mostly blank column finite.
        let ridge = |i: usize| if i == 0 { 0.0 } else { self.rows.recip() };
        let entry = |i, k| f64::from(i == k) * (1.0 + ridge(i)) - lost(i, k);
        let (share, flat) = (entry(0, 0), squares == 0.0);
        let (Ok(factor), false) = (Cholesky::new(size, entry), flat) else {
            return Loadings { mean: origin, slopes: vec![0.0; self.given], variance: 0.0 };
        };
        let mut solved = moments.clone();
        factor.solve(&mut solved);

        let seen = share * self.rows;
        let inflation = seen / (seen - size as f64).max(1.0);
        let variance = (squares - dot(&solved, &moments)).max(0.0) / share * inflation.max(1.0);
        let (slopes, on_response) = solved[1..].split_at(self.given);
        // The share of the slopes' size that is not noise, as in James and Stein's estimator.
        let kept = (1.0 - self.given as f64 * variance / (seen * dot(slopes, slopes))).max(0.0);
        Loadings {
            mean: origin + solved[0],
            slopes: slopes.iter().map(|slope| kept * slope).collect(),
            variance: variance + dot(on_response, on_response),
        }
    }

    /// A column's fitted value in one row.
    #[inline(always)]
    pub fn fitted(&self, loadings: &Loadings, row: usize) -> f64 {
        let terms = loadings.slopes.iter().zip(&self.regressors[1..]);
        loadings.mean + terms.map(|(slope, regressor)| slope * regressor[row]).sum::<f64>()
    }
}
