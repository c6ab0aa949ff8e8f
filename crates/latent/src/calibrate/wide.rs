//! Calibration under the factor model, in which the columns are independent given the scores.

use optim::Column;
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::factors::{Factors, Loadings};
use super::products;
use super::residual::{Plain, Residual, Variances};
use crate::Predictor;
use crate::predictor::Component;
use crate::reading::{ByRow, Noise, Reading};

/// The least share of a reading's variance about the factors that is taken to be signal, however
/// large its stated error.
const LEAST_SIGNAL: f64 = 0.03;
/// Columns that one task calibrates.
const COLUMNS_PER_TASK: usize = 64;

pub(super) fn calibrate<'a>(factors: &Factors<'a>) -> (Vec<Column<'a>>, Residual<'a>) {
    let covariates = factors.covariates;
    let calibrate =
        |column: usize| Arch::new().dispatch(Calibrate(factors, &covariates.columns[column]));
    let (multiples, tied) = products::gather(covariates, factors.predictors, |column| {
        let (values, variances) = calibrate(column);
        Some((values, variances.by_row(covariates.rows)))
    });
    let column = |(place, &column): (usize, &usize)| {
        let (reading, none) = (&covariates.columns[column], Variances::Blanks(&[], 0.0));
        if reading.is_perfect() {
            return (Column::Dense(reading.values[..].into()), none);
        }
        let (values, variances) =
            tied.get(&place).map_or_else(|| calibrate(column), |own| (own.clone(), none));
        (Column::Dense(values.into()), variances)
    };
    let (columns, variances) = factors
        .predictors
        .par_iter()
        .enumerate()
        .with_min_len(COLUMNS_PER_TASK)
        .map(column)
        .unzip();
    (columns, Residual { plain: Plain::Diagonal(variances), multiples })
}

/// A column's calibration, compiled for the vector instructions at hand.
struct Calibrate<'f, 'a>(&'f Factors<'f>, &'a Reading<'a>);

impl<'a> WithSimd for Calibrate<'_, 'a> {
    type Output = (Vec<f64>, Variances<'a>);

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Self::Output {
        calibrate_column(self.0, self.1)
    }
}

#[inline(always)]
fn calibrate_column<'a>(factors: &Factors, reading: &'a Reading) -> (Vec<f64>, Variances<'a>) {
    let mut values = vec![0.0; reading.values.len()];
    if let Some(states) = States::new(factors, reading) {
        let (values, variances) = reading.values.iter().map(|&value| states.given(value)).unzip();
        return (values, Variances::Each(variances));
    }
    let (loadings, errors) = true_loadings(factors, reading, &mut values);
    values.copy_from_slice(&reading.values);
    for row in reading.blanks.iter().map(|&row| row as usize) {
        values[row] = factors.fitted(&loadings, row);
    }
    if matches!(errors, ByRow::Same(0.0)) {
        return (values, Variances::Blanks(&reading.blanks, loadings.variance));
    }
    let mut variances = vec![loadings.variance; values.len()];
    for row in (0..values.len()).filter(|&row| !reading.values[row].is_nan()) {
        let error = errors.get(row);
        let noise = if error > 0.0 { error / (loadings.variance + error) } else { 0.0 };
        values[row] += noise * (factors.fitted(&loadings, row) - values[row]);
        variances[row] *= noise;
    }
    (values, Variances::Each(variances))
}

/// The regression of a column's true values, and each row's error variance.
#[inline(always)]
fn true_loadings(factors: &Factors, reading: &Reading, buffer: &mut [f64]) -> (Loadings, ByRow) {
    let mut loadings = factors.regress(reading, buffer);
    let errors = reading.error_variances(&factors.weights);
    let error = match &errors {
        ByRow::Same(error) => *error,
        ByRow::Each(errors) => reading.mean_of(&factors.weights, |row| errors[row]),
    };
    loadings.variance = (loadings.variance - error).max(LEAST_SIGNAL * loadings.variance);
    (loadings, errors)
}

/// A misclassified column, with its prevalence by Rogan and Gladen's estimator.
struct States {
    values: [f64; 2],
    prevalence: f64,
    sensitivity: f64,
    specificity: f64,
}

impl States {
    fn new(factors: &Factors, reading: &Reading) -> Option<Self> {
        let Noise::Misclassified { sensitivity, specificity } = reading.noise else { return None };
        let values = reading.two_values()?;
        let share =
            reading.mean_of(&factors.weights, |i| f64::from(reading.values[i] == values[1]));
        let prevalence = (share + specificity - 1.0) / (sensitivity + specificity - 1.0);
        // Half a row keeps either state possible.
        let least = 0.5 / factors.covariates.subjects();
        Some(Self {
            values,
            prevalence: prevalence.max(least).min(1.0 - least),
            sensitivity,
            specificity,
        })
    }

    /// The true value's mean and variance, given a reading or a blank.
    fn given(&self, reading: f64) -> (f64, f64) {
        let (if_positive, if_negative) = match reading {
            _ if reading.is_nan() => (1.0, 1.0),
            _ if reading == self.values[1] => (self.sensitivity, 1.0 - self.specificity),
            _ => (1.0 - self.sensitivity, self.specificity),
        };
        let positive = self.prevalence * if_positive;
        let chance = positive / (positive + (1.0 - self.prevalence) * if_negative);
        let gap = self.values[1] - self.values[0];
        (self.values[0] + gap * chance, gap * gap * chance * (1.0 - chance))
    }
}

/// The factor model of the chosen predictors.
pub(super) fn predictor(factors: &Factors, chosen: &[usize]) -> Predictor {
    let mut buffer = vec![0.0; factors.covariates.rows];
    let component = |&place: &usize| {
        let reading = &factors.covariates.columns[factors.predictors[place]];
        let (Loadings { mean, mut slopes, variance }, _) =
            true_loadings(factors, reading, &mut buffer);
        let states = States::new(factors, reading).inspect(|_| slopes.fill(0.0));
        let (mean, variance) = states.map_or((mean, variance), |states| states.given(f64::NAN));
        Component { mean, variance, loadings: slopes }
    };
    Predictor { columns: chosen.iter().map(component).collect() }
}
