//! Ridge regression with its penalty chosen by leave-one-out cross-validation, in time linear in p.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, Par, Side};
use optim::{Coefficients, Equations, Glm, Level, Path, PenaltyWeights, Sample};
use prox::ElasticNet;

use super::position_of_least;
use crate::context::{Context, Training};
use crate::error::Result;
use crate::likelihood::solve;

/// The penalty is tuned on at most this many rows. Against the summed loss it does not depend on
/// their number.
const MOST_ROWS: usize = 1000;

/// The fit on `training`. The penalty is tuned on the loss's quadratic approximation at the null
/// model, where leaving out a row has a closed form; for least squares that is exact.
pub(crate) fn tuned_ridge(context: &Context, training: &Training) -> Result<Coefficients> {
    let (sample, loss): (&Sample, _) = (&training.sample, context.plan.loss);
    let null = Equations::new(sample, &[]);
    let root = solve(context, &null)?;
    let terms = |row: usize| loss.at(sample.response()[row], root.eta()[row]);

    let counted = (0..sample.weights().len()).filter(|&row| sample.weights()[row] > 0.0);
    let rows = Vec::from_iter(counted.step_by(sample.size().div_ceil(MOST_ROWS)));
    let roots = Vec::from_iter(
        rows.iter().map(|&row| (sample.weights()[row] * terms(row).curvature).sqrt()),
    );
    let working =
        rows.iter().zip(&roots).map(|(&row, root)| root * terms(row).slope / terms(row).curvature);
    let spectrum = Spectrum::new(sample, &context.columns(training), &rows, &roots);
    let total: f64 = roots.iter().map(|root| root * root).sum();
    let intercept = Vec::from_iter(
        roots.iter().map(|root| f64::from(sample.has_intercept()) * root * root / total),
    );
    let lambda = spectrum.best_penalty(&Vec::from_iter(working), &intercept);

    let mut objective = Glm::new(sample, loss, None)?;
    let usable = context.usable(training, &context.factors);
    let factors =
        Vec::from_iter(usable.iter().map(|&f| if f > 0.0 && f.is_finite() { 1.0 } else { f }));
    let (weights, ridge) = (PenaltyWeights::new(sample, &factors, true)?, ElasticNet::new(0.0)?);
    let point =
        Path::new(&mut objective, &ridge, &weights, 1e-6)?.advance(Level::lambda(lambda))?;
    Ok(sample.unscale(&point.columns, &point.beta))
}

/// The left singular vectors and squared singular values of the weighted, standardised rows.
struct Spectrum {
    vectors: Mat<f64>,
    values: Vec<f64>,
}

impl Spectrum {
    fn new(sample: &Sample, columns: &[usize], rows: &[usize], roots: &[f64]) -> Self {
        let gather = |columns: &[usize]| {
            let mut block = Mat::zeros(rows.len(), columns.len());
            for (k, &column) in columns.iter().enumerate() {
                let values = sample.column(column);
                let slots = block.col_as_slice_mut(k).iter_mut().zip(rows).zip(roots);
                slots.for_each(|((slot, &row), root)| *slot = root * values[row]);
            }
            block
        };
        let decomposed = if 2 * columns.len() < rows.len() {
            let svd = gather(columns).thin_svd().ok();
            svd.map(|svd| {
                (svd.U().to_owned(), svd.S().column_vector().iter().map(|s| s * s).collect())
            })
        } else {
            let (mut kernel, full) =
                (Mat::zeros(rows.len(), rows.len()), BlockStructure::Rectangular);
            for block in columns.chunks(256).map(gather) {
                let lower = BlockStructure::TriangularLower;
                matmul(
                    &mut kernel,
                    lower,
                    Accum::Add,
                    &block,
                    full,
                    block.transpose(),
                    full,
                    1.0,
                    Par::Seq,
                );
            }
            let eigen = kernel.self_adjoint_eigen(Side::Lower).ok();
            eigen.map(|e| {
                (e.U().to_owned(), e.S().column_vector().iter().map(|s| s.max(0.0)).collect())
            })
        };
        let (vectors, values) =
            decomposed.unwrap_or_else(|| (Mat::zeros(rows.len(), 0), Vec::new()));
        Self { vectors, values }
    }

    /// The penalty of least leave-one-out error, given each row's leverage from the intercept.
    fn best_penalty(&self, response: &[f64], intercept: &[f64]) -> f64 {
        let vectors = || (0..self.values.len()).map(|k| self.vectors.col_as_slice(k));
        let loadings = Vec::from_iter(
            vectors().map(|u| u.iter().zip(response).map(|(u, y)| u * y).sum::<f64>()),
        );
        let error = |&lambda: &f64| {
            let (mut residuals, mut leverages) = (response.to_vec(), intercept.to_vec());
            for ((vector, value), loading) in vectors().zip(&self.values).zip(&loadings) {
                let kept = value / (value + lambda);
                for ((residual, leverage), u) in
                    residuals.iter_mut().zip(&mut leverages).zip(vector)
                {
                    *residual -= kept * loading * u;
                    *leverage += kept * u * u;
                }
            }
            residuals.iter().zip(leverages).map(|(r, h)| (r / (1.0 - h).max(1e-12)).powi(2)).sum()
        };
        let typical = Some(self.values.iter().sum::<f64>() / self.values.len() as f64)
            .filter(|mean| *mean > 0.0);
        let grid = Vec::from_iter(
            (-16..=12)
                .rev()
                .map(|step| typical.unwrap_or(1.0) * 10_f64.powf(0.25 * f64::from(step))),
        );
        grid[position_of_least(grid.iter().map(error)).unwrap_or(0)]
    }
}
