//! What a selection returns.

use optim::Coefficients;

/// The posterior, summarised in the design's units.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Selection {
    /// Each column's probability of having an effect, which a group's columns share. It is 1 for a forced column, and 0 for one
    /// that is excluded, constant or was screened out.
    pub probabilities: Vec<f64>,
    /// The forced columns and those whose probability is over a half, by increasing column. A column
    /// that adds nothing to the earlier ones of its group is left out.
    pub effects: Vec<Effect>,
    /// The intercept that goes with those effects, the other columns being at their means.
    pub intercept: Option<Estimate>,
    /// How many of the chosen terms are expected to have no effect. A group is one term.
    pub expected_false_picks: f64,
    /// How many of the other terms are expected to have one.
    pub expected_missed: f64,
    /// Disjoint sets that each hold an effect. A set of one term is an effect that is placed.
    pub sets: Vec<CredibleSet>,
    /// Coefficients of the chosen columns for predicting from rows as noisy as these.
    pub prediction: Coefficients,
    /// How far the draws can be trusted.
    pub monte_carlo: MonteCarlo,
}

impl Selection {
    /// The estimated effects of the true covariates, as one model.
    pub fn coefficients(&self) -> Coefficients {
        let terms = self.effects.iter().map(|effect| (effect.column, effect.estimate.median));
        Coefficients {
            intercept: self.intercept.map_or(0.0, |intercept| intercept.median),
            terms: terms.filter(|term| term.1 != 0.0).collect(),
        }
    }
}

/// A chosen or forced column.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Effect {
    /// Its column in the design.
    pub column: usize,
    /// Whether its prior factor was 0.
    pub forced: bool,
    /// The probability that it has an effect.
    pub probability: f64,
    /// The true covariate's coefficient. This allows for its being zero, so the interval reaches
    /// zero unless the probability is over 0.975.
    pub estimate: Estimate,
    /// The coefficient, supposing that it is not zero.
    pub if_included: Estimate,
    /// The true covariate's standard deviation, or its root mean square without an intercept.
    pub true_sd: f64,
}

/// A posterior median and a central 95% interval.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    /// The estimate with the least expected absolute error. For a group, the medians are taken in
    /// its orthonormal basis, so that the fitted values do not depend on how it is coded.
    pub median: f64,
    /// The 2.5% quantile.
    pub lower: f64,
    /// The 97.5% quantile.
    pub upper: f64,
}

/// Terms of which at least one has an effect. Their expected values correlate by 0.5 or more.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CredibleSet {
    /// All their columns, from the likeliest term down.
    pub columns: Vec<usize>,
    /// The probability that one or more has an effect: at least 0.95.
    pub probability: f64,
}

/// The sampler's check on itself.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct MonteCarlo {
    /// The number of draws.
    pub draws: usize,
    /// The largest standard error of a probability. A chosen coefficient's error counts too, as a
    /// share of twice its posterior standard deviation.
    pub standard_error: f64,
    /// Whether that error fell to the tolerance before the limit of work. If not, the user should be told.
    pub settled: bool,
    /// Whether the draws met the limit on the number of effects, which is half the rows and at
    /// most 200. If so the truth is not sparse, and the user should be told.
    pub crowded: bool,
}
