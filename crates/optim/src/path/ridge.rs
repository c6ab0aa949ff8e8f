//! Ridge regression on far more columns than rows.
//!
//! Its coefficients lie in the span of the rows. So the path is traced on one principal component
//! for each row, and the columns are read only to find those and to come back.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, Par, Side};
use glm_loss::Loss;
use prox::Penalty;

use super::{Level, Path, PenaltyWeights, Point, Stop};
use crate::{Column, Design, Glm, Rows, Sample, kernels};

/// The components pay with this many columns for each row, until their cubic cost takes over.
const COLUMNS_PER_ROW: usize = 4;
const MOST_ROWS: usize = 2000;
/// A component with less than this share of the largest variance is rounding.
const NEGLIGIBLE: f64 = 1e-13;
/// Columns whose products are formed together.
const BATCH: usize = 256;

/// A wide ridge problem, in the span of its rows.
///
/// ```
/// use optim::{Design, Glm, Level, Path, PenaltyWeights, RowSpace, Rows, Sample};
///
/// let x = Vec::from_iter((0..3 * 20).map(|k| f64::from(k * k).sin()));
/// let design = Design::from_column_major(&x, 3)?;
/// let sample = Sample::new(&design, Rows { response: &[0.0, 1.0, 5.0], ..Rows::default() }, true)?;
/// let (weights, ridge) = (PenaltyWeights::equal(&sample), prox::ElasticNet::new(0.0)?);
/// let level = Level::lambda(2.0);
///
/// let space = RowSpace::new(&sample, &weights).expect("the design is wide");
/// let (points, _) = space.trace(&glm_loss::Gaussian, &ridge, &[level], 1e-6);
/// let mut objective = Glm::new(&sample, &glm_loss::Gaussian, None)?;
/// let direct = Path::new(&mut objective, &ridge, &weights, 1e-6)?.advance(level)?;
/// assert!((points[0].coefficients(&sample).get(7) - direct.coefficients(&sample).get(7)).abs() < 1e-5);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct RowSpace<'a> {
    sample: &'a Sample<'a>,
    /// Each penalised column, and what it is multiplied by so that all pay alike.
    penalised: Vec<(usize, f64)>,
    free: Vec<usize>,
    /// The components, and then the free columns.
    design: Design<'static>,
    /// Takes the components' coefficients to the rows' multipliers.
    to_rows: Mat<f64>,
    /// A column's relative KKT violation is at most this times the components' largest.
    slack: f64,
}

impl<'a> RowSpace<'a> {
    /// `None` where an ordinary [`Path`] is as good: with groups, sparse columns, or too few columns.
    pub fn new(sample: &'a Sample, weights: &PenaltyWeights) -> Option<Self> {
        let (rows, covariates) = (sample.design.rows(), sample.design.covariates());
        let usable = (0..covariates).filter(|&j| weights.l1_weight(j).is_finite());
        let (free, penalised): (Vec<_>, Vec<_>) =
            usable.partition(|&j| weights.l1_weight(j) == 0.0);
        let is_wide = penalised.len() >= COLUMNS_PER_ROW * rows && rows <= MOST_ROWS;
        (is_wide && weights.groups.is_empty() && sample.design.is_dense()).then_some(())?;
        let scales = penalised.iter().map(|&j| weights.factor_and_unit(j));
        let multipliers = scales.clone().map(|(factor, unit)| (factor.sqrt() * unit).recip());
        let penalised = Vec::from_iter(penalised.iter().copied().zip(multipliers));

        let eigen = kernel(sample, &penalised).self_adjoint_eigen(Side::Lower).ok()?;
        let (variances, axes) = (eigen.S().column_vector(), eigen.U());
        let kept =
            Vec::from_iter((0..rows).filter(|&k| variances[k] > NEGLIGIBLE * variances[rows - 1]));
        let component = |&k: &usize| axes.col(k).iter().map(|u| u * variances[k].sqrt()).collect();
        let columns = kept.iter().map(component).chain(free.iter().map(|&j| sample.column(j)));
        let design =
            Design::new(rows, columns.map(|own: Vec<f64>| Column::Dense(own.into())).collect());
        let to_rows = Mat::from_fn(rows, kept.len(), |row, k| {
            axes[(row, kept[k])] / variances[kept[k]].sqrt()
        });

        // No component is larger than this in any row, which bounds its standard deviation.
        let largest = variances[rows - 1].sqrt();
        let of_column = |(factor, unit): (f64, f64)| {
            factor.sqrt() * (unit * largest).max(1.0 / factor.min(1.0))
        };
        let slack = (kept.len() as f64).sqrt() * scales.map(of_column).fold(1.0, f64::max);
        Some(Self { sample, penalised, free, design: design.ok()?, to_rows, slack })
    }

    /// The points at some levels, which must have a positive λ and no ball, and why there are no
    /// more, if they end early. `ridge` must be a multiple of the square. Each `kkt` is an upper bound.
    ///
    /// # Panics
    /// If the loss does not take the sample's response.
    pub fn trace(
        &self,
        loss: &dyn Loss,
        ridge: &dyn Penalty,
        levels: &[Level],
        tolerance: f64,
    ) -> (Vec<Point>, Option<Stop>) {
        let Sample { response, offset, ref weights, .. } = *self.sample;
        let rows = Rows { response, weights: Some(weights), offset };
        let reduced = Sample::new(&self.design, rows, self.sample.has_intercept())
            .expect("the rows are a sample's");
        let factors = Vec::from_iter(
            (0..self.design.covariates()).map(|k| f64::from(k < self.to_rows.ncols())),
        );
        let weights =
            PenaltyWeights::new(&reduced, &factors, false).expect("each column has a factor");
        let mut objective = Glm::new(&reduced, loss, None).expect("the loss takes the response");
        let mut points = Vec::new();
        let walked = Path::new(&mut objective, ridge, &weights, tolerance / self.slack).and_then(
            |mut path| {
                levels
                    .iter()
                    .try_for_each(|&level| path.advance(level).map(|point| points.push(point)))
            },
        );
        (self.expand(&reduced, points), walked.err())
    }

    /// The same points for the sample's own columns.
    fn expand(&self, reduced: &Sample, points: Vec<Point>) -> Vec<Point> {
        let fits = Vec::from_iter(points.iter().map(|point| point.coefficients(reduced)));
        let components = self.to_rows.ncols();
        let multipliers =
            &self.to_rows * Mat::from_fn(components, fits.len(), |k, at| fits[at].get(k));
        let vectors = Vec::from_iter((0..fits.len()).map(|at| multipliers.col_as_slice(at)));
        let mut columns = Vec::from_iter(self.penalised.iter().map(|own| own.0));
        let mut products = vec![0.0; columns.len() * fits.len()];
        self.sample.correlate(&columns, &vectors, &mut products);
        columns.extend(self.free.iter().copied().chain([self.sample.design.covariates()]));
        let expand = |(at, point): (usize, Point)| {
            let own = products.iter().skip(at).step_by(fits.len()).zip(&self.penalised);
            let beta = own.map(|(product, (_, multiplier))| product * multiplier * multiplier);
            let free = (0..self.free.len()).map(|k| fits[at].get(components + k));
            let all = columns.iter().copied().zip(beta.chain(free).chain([fits[at].intercept]));
            let (columns, beta) = all.filter(|term| term.1 != 0.0).unzip();
            Point { columns, beta, kkt: point.kkt * self.slack, ..point }
        };
        points.into_iter().enumerate().map(expand).collect()
    }
}

/// The lower triangle of ZZᵀ, for the standardised columns times their multipliers.
fn kernel(sample: &Sample, columns: &[(usize, f64)]) -> Mat<f64> {
    let rows = sample.design.rows();
    if columns.len() > 16 * BATCH {
        let (first, second) = columns.split_at(columns.len() / 2);
        let (sum, rest) = rayon::join(|| kernel(sample, first), || kernel(sample, second));
        return sum + rest;
    }
    let (mut sum, full) = (Mat::zeros(rows, rows), BlockStructure::Rectangular);
    for batch in columns.chunks(BATCH) {
        let mut block = Mat::zeros(rows, batch.len());
        for (k, &(column, multiplier)) in batch.iter().enumerate() {
            kernels::add_scaled(block.col_as_slice_mut(k), multiplier, &sample.column(column));
        }
        let lower = BlockStructure::TriangularLower;
        matmul(&mut sum, lower, Accum::Add, &block, full, block.transpose(), full, 1.0, Par::Seq);
    }
    sum
}
