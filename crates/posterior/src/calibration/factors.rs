//! Factors that many columns share: the leading principal components.

use faer::{Mat, Side};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Readings;
use crate::Error;
use crate::algebra::{add_scaled, dot};

const MOST_FACTORS: usize = 16;
/// Each factor is a regressor, and is given at least this many rows.
const ROWS_PER_FACTOR: f64 = 8.0;
/// A common factor shows in any large subset of the columns, so only this many are copied.
const MOST_COLUMNS: usize = 2048;
/// Factors stand well clear of the other components, so the power method finds them quickly.
const POWER_STEPS: usize = 2;
/// Keeps a column that the factors explain wholly from being divided by zero.
const LEAST_UNIQUENESS: f64 = 1e-6;

#[derive(Debug)]
pub(super) struct Factors {
    /// Uncorrelated, and of variance one.
    scores: Vec<Vec<f64>>,
    /// The increasing columns from which the scores are made, and the weight of each in each.
    sources: Vec<usize>,
    weights: Mat<f64>,
    /// The share of each column's variance that the factors leave.
    pub uniqueness: Vec<f64>,
}

impl Factors {
    /// The factors of some of the varying columns.
    pub fn new(readings: &Readings, columns: impl Iterator<Item = usize>) -> Result<Self, Error> {
        // An error that columns share would pass for a factor.
        let independent = |&j: &usize| !readings.error.is_some_and(|error| error.is_in_block(j));
        let usable = Vec::from_iter(columns.filter(independent));
        let step = usable.len().div_ceil(MOST_COLUMNS).max(1);
        let sources = Vec::from_iter(usable.into_iter().step_by(step));
        let weights = leading_components(readings, &sources)?;

        let mut scores = vec![vec![0.0; readings.sample.design().rows()]; weights.ncols()];
        let mut uniqueness = vec![1.0; readings.noisy.len()];
        if !scores.is_empty() {
            for (at, &column) in sources.iter().enumerate() {
                let values = readings.standardised(column);
                for (score, &weight) in scores.iter_mut().zip(weights.row(at).iter()) {
                    add_scaled(score, weight, &values);
                }
            }
            let loadings = readings.covariances(&scores);
            for (&column, loadings) in readings.varying.iter().zip(loadings.chunks(scores.len())) {
                uniqueness[column] = (1.0 - dot(loadings, loadings)).max(LEAST_UNIQUENESS);
            }
        }
        Ok(Self { scores, sources, weights, uniqueness })
    }

    /// What the factors leave of a standardised column.
    pub fn remove_from(&self, readings: &Readings, column: usize) -> Vec<f64> {
        let mut values = readings.standardised(column);
        let weighted =
            Vec::from_iter(values.iter().zip(readings.sample.weights()).map(|(x, w)| x * w));
        self.scores.iter().for_each(|score| add_scaled(&mut values, -dot(&weighted, score), score));
        values
    }

    /// The scores less the block's own part in them, so that they hold none of its error.
    pub fn scores_without(&self, readings: &Readings, block: &[usize]) -> Vec<Vec<f64>> {
        let mut scores = self.scores.clone();
        for &column in block.iter().filter(|_| !self.scores.is_empty()) {
            let Ok(at) = self.sources.binary_search(&column) else { continue };
            let values = readings.standardised(column);
            for (score, &weight) in scores.iter_mut().zip(self.weights.row(at).iter()) {
                add_scaled(score, -weight, &values);
            }
        }
        scores
    }
}

/// The columns' weights in each component that is a factor, scaled to give it a variance of one.
fn leading_components(readings: &Readings, columns: &[usize]) -> Result<Mat<f64>, Error> {
    // A component that is worth fewer columns than a neighbourhood holds is left to neighbours.
    let chance = (1.0 + (columns.len() as f64 / readings.size).sqrt()).powi(2);
    let least = chance + readings.most_neighbours() as f64;
    let most = MOST_FACTORS.min((readings.size / ROWS_PER_FACTOR) as usize);
    if most == 0 || columns.len() as f64 <= least.max(most as f64) {
        return Ok(Mat::zeros(columns.len(), 0));
    }
    let roots = Vec::from_iter(readings.sample.weights().iter().map(|weight| weight.sqrt()));
    let mut x = Mat::zeros(roots.len(), columns.len());
    for (at, &column) in columns.iter().enumerate() {
        let values = readings.standardised(column).into_iter().zip(&roots);
        x.col_as_slice_mut(at).iter_mut().zip(values).for_each(|(out, (x, root))| *out = x * root);
    }
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut basis = Mat::from_fn(columns.len(), most, |_, _| rng.random::<f64>() - 0.5);
    for _ in 0..POWER_STEPS {
        basis = (x.transpose() * (&x * &basis)).qr().compute_thin_Q();
    }
    let scores = &x * &basis;
    let eigen = (scores.transpose() * &scores).self_adjoint_eigen(Side::Lower);
    let eigen = eigen.map_err(|_| Error::Indefinite)?;
    let (axes, variances) = (&basis * eigen.U(), eigen.S().column_vector());
    let kept = Vec::from_iter((0..most).filter(|&k| variances[k] > least));
    Ok(Mat::from_fn(columns.len(), kept.len(), |j, k| {
        axes[(j, kept[k])] / variances[kept[k]].sqrt()
    }))
}
