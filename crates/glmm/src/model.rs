//! The responses and their subjects: all that a likelihood needs but the linear predictor.

use std::sync::{Arc, LazyLock};

use glm_loss::Loss;
use latent::Density;
use optim::{InputError, Matrix, RandomEffects, Rows};

use crate::error::{Error, Result, check_length};
use crate::integral::{Bundle, Nodes, rows_by_subject};

/// Enough for five digits of the estimates, unless subjects differ by many units of η.
static DEFAULT_NODES: LazyLock<Arc<Nodes>> = LazyLock::new(|| Arc::new(Nodes::new(25, 1)));
/// The most nodes that a subject's effects get together.
const MOST_NODES: f64 = 625.0;

/// A generalised linear mixed model with one grouping factor, before its columns are chosen.
///
/// See the crate's front page for an example.
pub struct Model<'a> {
    pub(crate) density: Density<'a>,
    pub(crate) nodes: Arc<Nodes>,
    pub(crate) is_overdispersed: bool,
    pub(crate) response: &'a [f64],
    pub(crate) weights: Vec<f64>,
    pub(crate) subject_of_row: &'a [usize],
    /// The standardised intercept and slopes, as rows.
    pub(crate) design: Arc<Matrix>,
    /// Takes standardised effects to the caller's units.
    pub(crate) to_caller: Matrix,
    pub(crate) subjects: usize,
    pub(crate) bundles: Vec<Bundle>,
    pub(crate) total_weight: f64,
    /// The weighted sum of the least losses that the responses allow.
    pub(crate) least: f64,
}

impl<'a> Model<'a> {
    /// Checks the rows. A weight is the number of times that its row occurs within its subject.
    ///
    /// A random intercept alone is integrated over 25 adaptive nodes. With slopes the integral is
    /// Laplace's approximation, which is exact for least squares.
    pub fn new(loss: &'a dyn Loss, rows: Rows<'a>, effects: &RandomEffects<'a>) -> Result<Self> {
        let (response, subject_of_row) = (rows.response, effects.group_of_row());
        if let Some(index) = response.iter().position(|y| y.is_nan()) {
            let (what, rule) = ("the response", "finite");
            return Err(InputError::Value { what, rule, index, value: f64::NAN }.into());
        }
        let density = Density::of(loss, rows).map_err(|error| match error {
            latent::Error::Input(error) => error,
            _ => InputError::NoRows,
        })?;
        let weights = rows.weights.map_or_else(|| vec![1.0; response.len()], <[f64]>::to_vec);
        let (design, to_caller) = effects.standardised(&weights)?;
        let members = rows_by_subject(subject_of_row, |row| weights[row] > 0.0);
        let repeats = |pair: &[usize]| {
            response[pair[0]] == response[pair[1]]
                && rows.offset.is_none_or(|offset| offset[pair[0]] == offset[pair[1]])
        };
        if members.iter().all(|rows| rows.windows(2).all(repeats)) {
            return Err(Error::ConstantWithinSubjects);
        }
        let by_laplace = effects.per_group() > 1 || loss.is_least_squares();
        let unweighted = Self {
            density,
            nodes: if by_laplace {
                Arc::new(Nodes::new(1, effects.per_group()))
            } else {
                DEFAULT_NODES.clone()
            },
            is_overdispersed: false,
            response,
            weights: Vec::new(),
            subject_of_row,
            design: Arc::new(design),
            to_caller,
            subjects: effects.groups(),
            bundles: Vec::new(),
            total_weight: 0.0,
            least: 0.0,
        };
        Ok(unweighted.weighted(weights))
    }

    /// Integrates each random effect over this many nodes, from 1 to 100, or over fewer if they
    /// would make more than 625 together. One node is Laplace's approximation.
    #[must_use]
    pub fn with_nodes(mut self, nodes: usize) -> Self {
        if !self.loss().is_least_squares() {
            let most = (MOST_NODES + 0.5).powf(1.0 / self.effects() as f64) as usize;
            self.nodes = Arc::new(Nodes::new(nodes.clamp(1, most.min(100)), self.effects()));
        }
        self
    }

    /// Adds to each row's η a normal effect of its own, whose variance is estimated too.
    #[must_use]
    pub fn with_overdispersion(self) -> Self {
        Self { is_overdispersed: true, ..self }
    }

    /// The same model on some of its rows, such as a fold. It can use this one's variances.
    pub fn among(&self, counted: &[bool]) -> Result<Self> {
        check_length("the choice of rows", counted.len(), self.weights.len())?;
        let weights = self.weights.iter().zip(counted);
        let model = self.weighted(weights.map(|(weight, &own)| weight * f64::from(own)).collect());
        if model.bundles.is_empty() { Err(InputError::NoRows.into()) } else { Ok(model) }
    }

    fn weighted(&self, weights: Vec<f64>) -> Self {
        let members = rows_by_subject(self.subject_of_row, |row| weights[row] > 0.0);
        let least = weights.iter().zip(self.response).map(|(w, &y)| w * self.loss().least(y));
        Self {
            bundles: Bundle::all(&members, self.response, &weights, &self.design),
            total_weight: weights.iter().sum(),
            least: least.sum(),
            weights,
            nodes: self.nodes.clone(),
            design: self.design.clone(),
            to_caller: self.to_caller.clone(),
            ..*self
        }
    }

    /// The sum of the rows' weights.
    pub fn total_weight(&self) -> f64 {
        self.total_weight
    }

    /// The number of subjects that have a row.
    pub fn subjects(&self) -> usize {
        self.bundles.iter().map(|bundle| bundle.subjects.len()).sum()
    }

    pub(crate) fn loss(&self) -> &'a dyn Loss {
        self.density.loss
    }

    /// The number of random effects of one subject.
    pub(crate) fn effects(&self) -> usize {
        self.design.height
    }

    /// The size of a large change in η.
    pub(crate) fn unit(&self) -> f64 {
        if self.loss().is_least_squares() { self.density.null_dispersion.sqrt() } else { 1.0 }
    }
}

/// The mean response among subjects whose random effects add this variance to `eta`.
///
/// ```
/// let rate = glmm::population_mean(&glm_loss::Poisson, 0.0, 1.0);
/// assert!((rate - 0.5_f64.exp()).abs() < 1e-12);
/// ```
pub fn population_mean(loss: &dyn Loss, eta: f64, variance: f64) -> f64 {
    let sd = variance.max(0.0).sqrt();
    latent::RULES[3].0.iter().map(|&(t, weight)| weight * loss.mean(eta + t * sd)).sum()
}
