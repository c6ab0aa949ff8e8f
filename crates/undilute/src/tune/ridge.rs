//! Ridge regression with its penalty chosen by leave-one-out cross-validation, in time linear in p.

use std::collections::HashSet;

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, Par, Scale, Side};
use optim::{Coefficients, ColumnGroup, Equations, Level, Objective, Path, PenaltyWeights, Sample};
use prox::ElasticNet;

use super::position_of_least;
use crate::context::{Context, Training, is_optional};
use crate::error::Result;
use crate::likelihood::{Independent, Likelihood, solve};

/// The penalty is tuned on at most this many rows. Against the summed loss it does not depend on
/// their number.
const MOST_ROWS: usize = 1000;

/// The fit on `training`. The penalty is tuned on the loss's quadratic approximation at the null
/// model, where leaving out a row has a closed form; for least squares that is exact.
pub(crate) fn tuned_ridge(
    context: &Context,
    likelihood: &dyn Likelihood,
    training: &Training,
) -> Result<Coefficients> {
    let sample: &Sample = &training.sample;
    context.tally.advance(0)?;
    let null = null_terms(context, likelihood, training)?;
    let counted = Vec::from_iter((0..null.len()).filter(|&row| null[row].1 > 0.0));
    let rows =
        Vec::from_iter(counted.iter().copied().step_by(counted.len().div_ceil(MOST_ROWS).max(1)));
    let roots = Vec::from_iter(rows.iter().map(|&row| null[row].1.sqrt()));
    let working = rows.iter().zip(&roots).map(|(&row, root)| null[row].0 / root);
    let spectrum =
        Spectrum::new(sample, &context.columns(training), &context.frame.groups, &rows, &roots);
    let total: f64 = roots.iter().map(|root| root * root).sum();
    let intercept = Vec::from_iter(
        roots.iter().map(|root| f64::from(sample.has_intercept()) * root * root / total),
    );
    let lambda = spectrum.best_penalty(&Vec::from_iter(working), &intercept);

    let usable = context.usable(training, &context.factors);
    let factors = Vec::from_iter(usable.iter().map(|&f| if is_optional(f) { 1.0 } else { f }));
    let mut fit = Coefficients::default();
    let mut descend = |sample: &Sample, objective: &mut dyn Objective, _: &PenaltyWeights| {
        let factors = &factors[..sample.design().covariates()];
        let (weights, ridge) = (context.weigh_terms(sample, factors, true)?, ElasticNet::new(0.0)?);
        let point = Path::new(objective, &ridge, &weights, 1e-6)?.advance(Level::lambda(lambda))?;
        fit = point.coefficients(sample);
        Ok(())
    };
    match context.frame.survival {
        Some(_) => likelihood.with_objective(training, &factors, &mut descend)?,
        None => Independent::new(context).with_objective(training, &factors, &mut descend)?,
    }
    Ok(fit)
}

/// Each row's weighted slope and curvature at the null model.
fn null_terms(
    context: &Context,
    likelihood: &dyn Likelihood,
    training: &Training,
) -> Result<Vec<(f64, f64)>> {
    let sample: &Sample = &training.sample;
    if context.frame.survival.is_some()
        && let Some(mut joint) = likelihood.joint(training)?
    {
        let mut eta = vec![0.0; sample.weights().len()];
        sample.predict(&[], &[], &mut eta);
        joint.move_to(&eta);
        return Ok(joint
            .slopes()
            .iter()
            .copied()
            .zip(joint.curvatures().iter().copied())
            .collect());
    }
    let null = Equations::new(sample, &[]);
    let root = solve(context, &null)?;
    let weighted = |((&y, &eta), weight): ((&f64, &f64), &f64)| {
        let terms = context.plan.loss.at(y, eta);
        (weight * terms.slope, weight * terms.curvature)
    };
    Ok(sample.response().iter().zip(root.eta()).zip(sample.weights()).map(weighted).collect())
}

/// The left singular vectors and squared singular values of the weighted, standardised rows.
struct Spectrum {
    vectors: Mat<f64>,
    values: Vec<f64>,
}

impl Spectrum {
    fn new(
        sample: &Sample,
        columns: &[usize],
        groups: &[ColumnGroup],
        rows: &[usize],
        roots: &[f64],
    ) -> Self {
        let gather = |columns: &[usize]| {
            let mut block = Mat::zeros(rows.len(), columns.len());
            for (k, &column) in columns.iter().enumerate() {
                let values = sample.column(column);
                let slots = block.col_as_slice_mut(k).iter_mut().zip(rows).zip(roots);
                slots.for_each(|((slot, &row), root)| *slot = root * values[row]);
            }
            block
        };
        // A term is penalised by its part of the linear predictor, so it stands here as a basis.
        let usable = |own: &[usize]| {
            Vec::from_iter(own.iter().copied().filter(|j| columns.binary_search(j).is_ok()))
        };
        let length = roots.iter().map(|root| root * root).sum::<f64>().sqrt();
        let basis = |group: &ColumnGroup| {
            let [brought, own] = [&group.brings, &group.columns].map(|own| usable(own));
            let whole = gather(&[&brought[..], &own].concat()).qr().compute_thin_Q();
            whole.get(.., brought.len().min(whole.ncols())..) * Scale(length)
        };
        let grouped: HashSet<_> = groups.iter().flat_map(|group| &group.columns).collect();
        let singles = Vec::from_iter(columns.iter().copied().filter(|j| !grouped.contains(j)));
        let blocks = singles.chunks(256).map(gather).chain(groups.iter().map(basis));
        let decomposed = if 2 * columns.len() < rows.len() {
            let blocks = Vec::from_iter(blocks);
            let all = Vec::from_iter(blocks.iter().flat_map(Mat::col_iter));
            let svd = Mat::from_fn(rows.len(), all.len(), |row, k| all[k][row]).thin_svd().ok();
            svd.map(|svd| {
                (svd.U().to_owned(), svd.S().column_vector().iter().map(|s| s * s).collect())
            })
        } else {
            let (mut kernel, full) =
                (Mat::zeros(rows.len(), rows.len()), BlockStructure::Rectangular);
            for block in blocks {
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
