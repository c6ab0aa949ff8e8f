//! The prior chance that a column has an effect, given the rate of inclusion and its own factor.

use std::collections::BTreeMap;

use crate::terms::Terms;

/// The prior mean of the number of effects, when there are many columns.
const EXPECTED_EFFECTS: f64 = 5.0;
/// A factor multiplies at least this much of the log odds against inclusion, so that it matters
/// among few columns too. Odds of e², or about 7, are the least that count as clear evidence.
const LEAST_PENALTY: f64 = 2.0;
/// The chance that a column is in when its parent is, if that differs from any other column's,
/// and the prior probability of each such rule.
pub(crate) const CLUSTERING: [(Option<f64>, f64); 3] =
    [(None, 0.6), (Some(0.3), 0.2), (Some(0.6), 0.2)];

/// A chance of being in, for a column whose factor is one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Rate {
    pub logit: f64,
    log_out: f64,
}

impl Rate {
    pub fn new(chance: f64) -> Self {
        Self::from_logit((chance / (1.0 - chance)).ln())
    }

    pub fn from_logit(logit: f64) -> Self {
        Self { logit, log_out: -softplus(logit) }
    }

    /// The log odds that a column with this factor is in.
    pub fn log_odds(self, factor: f64) -> f64 {
        self.logit - (factor - 1.0) * LEAST_PENALTY.max(-self.logit)
    }

    /// The log probability that a column with this factor is in, or that it is out.
    pub fn log_chance(self, factor: f64, is_in: bool) -> f64 {
        let log_out = if factor == 1.0 { self.log_out } else { -softplus(self.log_odds(factor)) };
        if is_in { log_out + self.log_odds(factor) } else { log_out }
    }
}

fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

/// The rate's beta prior, and the free terms that need no others.
pub(crate) struct Inclusion {
    /// The beta's second parameter. Its first is one.
    exclusions: f64,
    /// Each factor, and how many columns have it.
    groups: Vec<(f64, f64)>,
    /// The logarithm of the number of interactions for each of those terms, if there are more.
    log_excess: f64,
}

impl Inclusion {
    pub fn new(terms: &Terms, screened_out: usize) -> Self {
        /// Factors within 2% are pooled at their mean, so that a draw's cost does not grow with p.
        const RESOLUTION: f64 = 0.02;
        let unconditional = terms.free.iter().filter(|&&term| terms.parents(term).is_empty());
        let factors = unconditional.map(|&term| terms.factors[term]);
        let count = factors.clone().count();
        let exclusions = ((count + screened_out) as f64 / EXPECTED_EFFECTS).max(1.0);
        let log_excess = ((terms.free.len() - count) as f64 / count as f64).max(1.0).ln();
        let mut groups = BTreeMap::<i64, (f64, f64)>::new();
        for factor in factors.chain(std::iter::repeat_n(1.0, screened_out)) {
            let (mean, count) = groups.entry((factor.ln() / RESOLUTION) as i64).or_default();
            *count += 1.0;
            *mean += (factor - *mean) / *count;
        }
        Self { exclusions, groups: groups.into_values().collect(), log_excess }
    }

    /// The rate of an interaction whose lower-order terms are in. However many are offered, they
    /// are not expected to outnumber the main effects.
    pub fn of_interactions(&self, rate: Rate) -> Rate {
        if self.log_excess > 0.0 { Rate::from_logit(rate.logit - self.log_excess) } else { rate }
    }

    /// The rate's prior mean.
    pub fn typical_rate(&self) -> Rate {
        Rate::from_logit(-self.exclusions.ln())
    }

    /// The log density of the rate's logit and of every column's being out, without its constant.
    pub fn log_empty(&self, rate: Rate) -> f64 {
        let out = |&(factor, count): &(f64, f64)| count * rate.log_chance(factor, false);
        rate.logit
            + (1.0 + self.exclusions) * rate.log_out
            + self.groups.iter().map(out).sum::<f64>()
    }
}
