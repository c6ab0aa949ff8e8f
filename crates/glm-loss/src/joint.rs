//! The trait for a likelihood that is no sum over rows.

/// A negative log-likelihood of the whole linear predictor, with a current point.
///
/// Cox's partial likelihood and a mixed model's marginal one tie rows together, so each holds its
/// own response and weights. A row of weight zero takes no part at all, which is how a fold is
/// made. Values are for weights that sum to one, so they compare with the mean of a [`Loss`](crate::Loss).
pub trait JointLoss: Send + Sync {
    /// Moves to `eta`, which includes any offset, and returns the value there.
    fn move_to(&mut self, eta: &[f64]) -> f64;

    /// The value at `eta`, where that is cheaper than a move. Move before asking for derivatives.
    fn value_at(&mut self, eta: &[f64]) -> f64 {
        self.move_to(eta)
    }

    /// The derivative in each row's η, at the current point.
    fn slopes(&self) -> &[f64];

    /// An upper bound on the Hessian at the current point, as the diagonal of a matrix.
    fn curvatures(&self) -> &[f64];

    /// The rough size of the Hessian's trace. It should vanish as the fit becomes perfect.
    fn total_curvature(&self) -> f64 {
        self.curvatures().iter().sum()
    }

    /// Sets `out` to the Hessian in η at the current point, times `vector`.
    fn hessian_times(&self, vector: &[f64], out: &mut [f64]);

    /// A copy with a point of its own, for another thread or to keep a Hessian.
    fn duplicate(&self) -> Box<dyn JointLoss + '_>;

    /// Whether adding a constant to every η changes nothing, so that there is no intercept to fit.
    fn ignores_intercept(&self) -> bool {
        false
    }

    /// Whether the value falls for ever as η moves along some combination of `directions`. A loss
    /// that has no minimum in such a case must say so here.
    fn separates(&self, _directions: &[Vec<f64>]) -> bool {
        false
    }

    /// Re-estimates any parameters besides η, such as variances, at the current point.
    fn update_nuisance(&mut self) {}

    /// The factor that undoes the flattening of a fit to expected covariates.
    ///
    /// The current point is such a fit, of which `effect` is the covariates' part. Their unknown
    /// part adds noise of variance `noise` to each row's η. The result s maximises the likelihood
    /// of `s·effect`, integrated over noise of variance `s²·noise`.
    fn stretch(&self, effect: &[f64], noise: &[f64]) -> f64;
}
