//! The trait that a family implements.

use pulp::{Arch, Simd, WithSimd};

/// A loss and its first two derivatives in η, for one row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Terms {
    /// ℓ.
    pub value: f64,
    /// ∂ℓ/∂η.
    pub slope: f64,
    /// ∂²ℓ/∂η².
    pub curvature: f64,
}

/// [`Terms`] for many rows.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Evaluation {
    /// ℓ for each row.
    pub value: Vec<f64>,
    /// ∂ℓ/∂η for each row.
    pub slope: Vec<f64>,
    /// ∂²ℓ/∂η² for each row.
    pub curvature: Vec<f64>,
}

/// A loss that is convex in the linear predictor η.
///
/// ```
/// use glm_loss::{Evaluation, Gaussian, Loss};
///
/// let mut rows = Evaluation::default();
/// Gaussian.evaluate(&[1.0, 2.0], &[1.0, 0.0], None, &mut rows);
/// assert_eq!(rows.value, [0.0, 2.0]);
/// ```
pub trait Loss: Send + Sync {
    /// The family's name, for reports and saved models.
    fn name(&self) -> &str;

    /// The loss of predicting `eta` when the response is `y`.
    fn at(&self, y: f64, eta: f64) -> Terms;

    /// The mean response at `eta`: the inverse link.
    fn mean(&self, eta: f64) -> f64;

    /// The loss ℓ* whose expectation at `eta + √q·Z`, over a standard normal Z, is the loss at
    /// `eta`. `None`, whatever the arguments, if the family has no correction.
    fn corrected(&self, _y: f64, _eta: f64, _q: f64) -> Option<Terms> {
        None
    }

    /// Checks that `y` is a possible response; the error says what one must be.
    fn check(&self, _y: f64) -> Result<(), &'static str> {
        Ok(())
    }

    /// The least loss that `y` allows, from which the deviance is measured.
    fn least(&self, _y: f64) -> f64 {
        0.0
    }

    /// Whether the noise has a scale of its own, which information criteria must estimate.
    fn has_dispersion(&self) -> bool {
        false
    }

    /// Whether the loss is ½(y − η)², for which solvers have shortcuts.
    fn is_least_squares(&self) -> bool {
        false
    }

    /// Whether [`corrected`](Self::corrected) exists.
    fn has_correction(&self) -> bool {
        self.corrected(1.0, 0.0, 0.0).is_some()
    }

    /// Evaluates every row, corrected for its noise variance if `q` is given and the family has a
    /// correction.
    ///
    /// # Panics
    /// If `eta` or `q` is shorter than `y`.
    fn evaluate(&self, y: &[f64], eta: &[f64], q: Option<&[f64]>, out: &mut Evaluation) {
        for buffer in [&mut out.value, &mut out.slope, &mut out.curvature] {
            buffer.resize(y.len(), 0.0);
        }
        Arch::new().dispatch(Evaluate { loss: self, y, eta, q, out });
    }
}

struct Evaluate<'a, L: ?Sized> {
    loss: &'a L,
    y: &'a [f64],
    eta: &'a [f64],
    q: Option<&'a [f64]>,
    out: &'a mut Evaluation,
}

impl<L: Loss + ?Sized> WithSimd for Evaluate<'_, L> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { loss, y, eta, q, out } = self;
        let rows = y.iter().zip(&eta[..y.len()]);
        let slots = out.value.iter_mut().zip(&mut out.slope).zip(&mut out.curvature);
        let store = |((value, slope), curvature): ((&mut f64, &mut f64), &mut f64), row: Terms| {
            (*value, *slope, *curvature) = (row.value, row.slope, row.curvature);
        };
        if let Some(q) = q {
            for ((slot, (&y, &eta)), &q) in slots.zip(rows).zip(&q[..y.len()]) {
                store(slot, loss.corrected(y, eta, q).unwrap_or_else(|| loss.at(y, eta)));
            }
        } else {
            for (slot, (&y, &eta)) in slots.zip(rows) {
                store(slot, loss.at(y, eta));
            }
        }
    }
}
