//! Regression dilution: how much of the covariates' variation is signal.

use faer::linalg::solvers::Solve;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Mat, Par, Side};
use optim::{Equations, ErrorCovariance, Sample};

/// Columns are hard to tell apart if a contrast among them has a reliability below this.
pub(crate) const DOUBTFUL: f64 = 0.15;

/// How error attenuates least squares: it tends to `Λβ`, where `Λ = (Σx + Σu)⁻¹·Σx`.
///
/// The fit's own coefficients are the moment correction `Λ⁻¹` times the naive ones.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Dilution {
    /// The columns, as positions in [`Fit::names`](crate::Fit::names).
    pub columns: Vec<usize>,
    /// The rows of Λ, in the table's units.
    pub attenuation: Vec<Vec<f64>>,
}

impl Dilution {
    pub(crate) fn new(sample: &Sample, equations: &Equations, error: &ErrorCovariance) -> Self {
        let observed = equations.observed_covariance();
        let standardised =
            observed.partial_piv_lu().solve(&observed - equations.error_covariance(error));
        let covariates =
            equations.columns().iter().copied().filter(|&j| j < sample.design().covariates());
        let columns = Vec::from_iter(covariates);
        let scale = |k: usize| sample.inverse_scale(columns[k]);
        let row = |i: usize| {
            (0..columns.len()).map(|k| standardised[(i, k)] * scale(i) / scale(k)).collect()
        };
        Self { attenuation: (0..columns.len()).map(row).collect(), columns }
    }
}

/// The least reliability of any combination of the columns, and the columns that weigh most in it.
pub(crate) fn least_reliable_contrast(
    equations: &Equations,
    error: &ErrorCovariance,
) -> (f64, Vec<usize>) {
    let (mut observed, mut noise) =
        (equations.observed_covariance(), equations.error_covariance(error));
    let size = equations.columns().len();
    (0..size).for_each(|k| observed[(k, k)] += 1e-10);
    let solved =
        observed.llt(Side::Lower).ok().filter(|_| noise.norm_max() > 0.0).and_then(|factor| {
            solve_lower_triangular_in_place(factor.L(), noise.as_mut(), Par::Seq);
            solve_lower_triangular_in_place(factor.L(), noise.as_mut().transpose_mut(), Par::Seq);
            let eigen = noise.self_adjoint_eigen(Side::Lower).ok()?;
            let mut contrast: Mat<f64> = eigen.U().subcols(size - 1, 1).to_owned();
            solve_upper_triangular_in_place(factor.L().transpose(), contrast.as_mut(), Par::Seq);
            Some((eigen.S().column_vector()[size - 1], contrast))
        });
    let Some((error_share, contrast)) = solved else { return (1.0, Vec::new()) };
    let heavy = (0..size).filter(|&k| contrast[(k, 0)].abs() >= 0.3 * contrast.norm_max());
    (1.0 - error_share, heavy.map(|k| equations.columns()[k]).collect())
}
