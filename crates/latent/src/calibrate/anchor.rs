//! Changes in the objective that are too small for its quadrature to show.
//!
//! A centred rule's derivatives are not exactly those of its value, so close to a minimum a line
//! search may find no step downhill. There the change is taken from the derivatives instead.

/// The coarsest rule's error, as a share of the objective's scale.
const QUADRATURE_ERROR: f64 = 1e-4;

/// Each row's weighted derivatives.
#[derive(Debug, Clone, Default)]
pub(super) struct Derivatives {
    /// The first and second in the mean of η.
    pub slope: Vec<f64>,
    pub curvature: Vec<f64>,
    /// Twice the first in its variance.
    pub spread: Vec<f64>,
}

/// The point from which a line search sets out.
#[derive(Debug, Clone, Default)]
pub(super) struct Anchor {
    pub eta: Vec<f64>,
    pub variances: Vec<f64>,
    pub rows: Derivatives,
    /// The value as it was integrated, and as it was reported.
    pub integrated: f64,
    pub reported: f64,
}

impl Anchor {
    /// The value at another point: by the trapezoid rule, if the quadrature does not contradict it.
    pub fn value_at(
        &self,
        eta: &[f64],
        variances: &[f64],
        rows: &Derivatives,
        integrated: f64,
        scale: f64,
    ) -> f64 {
        let of_row = |i: usize| {
            (self.rows.slope[i] + rows.slope[i]) * (eta[i] - self.eta[i])
                + 0.5 * (self.rows.spread[i] + rows.spread[i]) * (variances[i] - self.variances[i])
        };
        let (smooth, rough) =
            (0.5 * (0..eta.len()).map(of_row).sum::<f64>(), integrated - self.integrated);
        let error = QUADRATURE_ERROR * scale + 1e3 * f64::EPSILON * integrated.abs();
        self.reported + if (smooth - rough).abs() < error { smooth } else { rough }
    }
}
