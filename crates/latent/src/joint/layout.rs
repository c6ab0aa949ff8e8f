//! The order and scale of the joint model's columns, and the place of each parameter.

use std::ops::Range;

use crate::algebra::dot;
use crate::hazard::Steps;
use crate::model::Outcome;
use crate::reading::{Noise, Reading};
use crate::{Covariates, Error, Model, Result};

/// The parameters grow as the square of this, and the work on each row at least as fast.
pub(crate) const COLUMN_LIMIT: usize = 250;
/// With fewer rows than this for each column, a full covariance is mostly noise.
pub(crate) const ROWS_PER_COLUMN: usize = 5;
/// The most states, for a row on average and for any one row, that are summed over by choice.
const USUAL_STATES: f64 = 4.0;
const MOST_STATES: f64 = 256.0;
/// Misclassified columns must be summed over, and this many have the most states.
const MISCLASSIFIED_LIMIT: usize = 8;

/// One standardised column. The first is the constant.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Slot {
    pub column: usize,
    pub centre: f64,
    pub scale: f64,
    /// The weighted share of rows in which it is read.
    pub share: f64,
}

impl Slot {
    pub fn new(column: usize, reading: &Reading, weights: &[f64]) -> Self {
        let origin = reading.seen(weights).next().map_or(0.0, |(row, _)| reading.values[row]);
        let shift = reading.mean_of(weights, |row| reading.values[row] - origin);
        let centre = origin + if shift.is_nan() { 0.0 } else { shift };
        let variance = reading.mean_of(weights, |row| (reading.values[row] - centre).powi(2));
        let seen: f64 = reading.seen(weights).map(|row| row.1).sum();
        Self { column, centre, scale: variance.sqrt(), share: seen / weights.iter().sum::<f64>() }
    }

    pub fn standardise(&self, value: f64) -> f64 {
        (value - self.centre) / self.scale
    }
}

/// A covariate that is summed over. At level 0 all its columns have their lower value, and at level
/// k the kth has its higher one.
#[derive(Debug, Clone)]
pub(crate) struct Discrete {
    pub slots: Range<usize>,
    pub values: [f64; 2],
    /// The share of each level, and the commonest, against which the others have log-odds.
    pub shares: Vec<f64>,
    pub reference: usize,
}

/// A logistic or linear regression on the slots before some slot.
#[derive(Debug, Clone)]
pub(crate) struct Equation {
    /// For a linear one, the logarithm of its variance follows.
    pub coefficients: Range<usize>,
    /// The first slot of what it explains, which is also its number of coefficients.
    pub slot: usize,
}

/// A further normal component of one slot, whose first is its ordinary equation.
#[derive(Debug, Clone)]
pub(crate) struct Component {
    /// Its log-odds against the first, given the slots that are not normal.
    pub gate: Equation,
    pub linear: Equation,
}

/// The slots are the constant, the complete exact columns, the discrete ones, the normal ones and
/// the products. The parameters are the coefficients, the dispersion's logarithm, the equations,
/// the logarithms of the replicates' variances and of the hazard's steps, and the mixture's equations.
#[derive(Debug, Clone)]
pub(crate) struct Layout {
    pub slots: Vec<Slot>,
    /// Columns that have no slot, because they do not vary or were set aside.
    pub constant: Vec<Slot>,
    pub discrete: Vec<Discrete>,
    pub first_normal: usize,
    /// The slot of each product, with the slot that it multiplies.
    pub products: Vec<(usize, usize)>,
    /// The slot of each coefficient.
    pub terms: Vec<usize>,
    /// Whether an intercept or a baseline hazard absorbs any shift of the predictors.
    pub centred: bool,
    pub dispersion: Option<usize>,
    /// For each discrete covariate in turn, its levels other than the reference.
    pub logistic: Vec<Equation>,
    pub linear: Vec<Equation>,
    /// The slot and the parameter of each replicated column.
    pub replicated: Vec<(usize, usize)>,
    pub hazard: Range<usize>,
    pub mixture: Vec<Component>,
    pub parameters: usize,
}

/// The slots of a two-valued or categorical covariate, with its lower and higher value.
type Candidate = (Vec<Slot>, [f64; 2]);

impl Layout {
    /// Exact discrete covariates are summed over only if more than `least_blank` of them is blank,
    /// and never if they are unchosen: a linear regression on them is all that is needed.
    pub fn new(
        covariates: &Covariates,
        outcome: &Outcome,
        model: &Model,
        least_blank: f64,
        set_aside: &[usize],
    ) -> Result<Self> {
        let columns = model.columns().count();
        if columns > COLUMN_LIMIT {
            return Err(Error::TooManyColumns { columns, limit: COLUMN_LIMIT });
        }
        let weights = &outcome.weights;
        let all = model.columns().map(|j| Slot::new(j, &covariates.columns[j], weights));
        let (varying, mut constant): (Vec<_>, Vec<_>) =
            all.partition(|slot| slot.scale.is_normal() && !set_aside.contains(&slot.column));
        let (multiples, varying): (Vec<_>, Vec<_>) =
            varying.into_iter().partition(|slot| covariates.columns[slot.column].product.is_some());
        let (exact, imperfect): (Vec<_>, Vec<_>) =
            varying.into_iter().partition(|slot| covariates.columns[slot.column].is_perfect());
        let mut summable = imperfect.clone();
        summable.retain(|slot| {
            !model.unchosen.contains(&slot.column)
                || !matches!(covariates.columns[slot.column].noise, Noise::None)
        });
        let summed = choose_summed(covariates, &summable, &outcome.frequencies, least_blank)?;

        let mut slots = vec![Slot { column: usize::MAX, centre: 0.0, scale: 1.0, share: 1.0 }];
        slots.extend(exact);
        let mut discrete = Vec::new();
        for (members, values) in summed {
            let mut shares = vec![1.0];
            for slot in &members {
                shares.push((slot.centre - values[0]) / (values[1] - values[0]));
                shares[0] -= shares[shares.len() - 1];
            }
            let commonest = (0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b]));
            let range = slots.len()..slots.len() + members.len();
            discrete.push(Discrete {
                slots: range,
                values,
                shares,
                reference: commonest.unwrap_or(0),
            });
            slots.extend(members);
        }
        let (first_normal, mut normal) = (slots.len(), imperfect);
        normal.retain(|slot| slots.iter().all(|other| other.column != slot.column));
        // Each is then mostly regressed on columns that are seen when it is.
        normal.sort_by(|a, b| b.share.total_cmp(&a.share));
        slots.extend(normal);
        let (normal, mut products) = (first_normal..slots.len(), Vec::new());
        for slot in multiples.into_iter().filter(|slot| model.predictors.contains(&slot.column)) {
            let of = covariates.columns[slot.column].product.map(|product| product.of);
            if let Some(of) = slots.iter().position(|other| Some(other.column) == of) {
                products.push((slots.len(), of));
                slots.push(slot);
            } else {
                constant.push(slot);
            }
        }

        let slot_of = |&column: &usize| slots.iter().position(|slot| slot.column == column);
        let intercept = (model.intercept && outcome.steps.is_none()).then_some(0);
        let terms = Vec::from_iter(model.predictors.iter().filter_map(slot_of).chain(intercept));
        let mut parameters = terms.len();
        let mut take = |count: usize| {
            parameters += count;
            parameters - count
        };
        let dispersion = model.loss.has_dispersion().then(|| take(1));
        let mut equation = |slot: usize, more: usize| {
            let start = take(slot + more);
            Equation { coefficients: start..start + slot, slot }
        };
        let levels = discrete.iter().flat_map(|d| d.slots.clone().map(|_| d.slots.start));
        let logistic = levels.map(|slot| equation(slot, 0)).collect();
        let linear = normal.clone().map(|slot| equation(slot, 1)).collect();
        let is_replicated = |&slot: &usize| {
            matches!(covariates.columns[slots[slot].column].noise, Noise::Replicated { .. })
        };
        let replicated = normal.filter(is_replicated).map(|slot| (slot, take(1))).collect();
        let first_step = take(outcome.steps.as_ref().map_or(0, Steps::count));
        Ok(Self {
            slots,
            constant,
            discrete,
            first_normal,
            products,
            terms,
            centred: model.intercept || outcome.steps.is_some(),
            dispersion,
            logistic,
            linear,
            replicated,
            hazard: first_step..parameters,
            mixture: Vec::new(),
            parameters,
        })
    }

    pub fn width(&self) -> usize {
        self.slots.len()
    }

    pub fn normal(&self) -> Range<usize> {
        self.first_normal..self.first_normal + self.linear.len()
    }

    /// The same, with one more component for a normal slot.
    pub fn with_component(&self, slot: usize) -> Self {
        let (mut this, middle) = (self.clone(), self.parameters + self.first_normal);
        let gate = Equation { coefficients: self.parameters..middle, slot: self.first_normal };
        this.mixture.push(Component {
            gate,
            linear: Equation { coefficients: middle..middle + slot, slot },
        });
        this.parameters = middle + slot + 1;
        this
    }

    pub fn components(&self) -> usize {
        self.mixture.len() + 1
    }

    pub fn gates(&self) -> impl Iterator<Item = &Equation> {
        self.mixture.iter().map(|component| &component.gate)
    }

    /// Every linear equation, with its component if it belongs to the mixture.
    pub fn all_linear(&self) -> impl Iterator<Item = (&Equation, Option<usize>)> {
        let mixed = self.mixture.first().map(|component| component.linear.slot);
        let own = self.linear.iter().map(move |e| (e, (Some(e.slot) == mixed).then_some(0)));
        own.chain((1..).zip(&self.mixture).map(|(k, component)| (&component.linear, Some(k))))
    }

    pub fn slot_of(&self, column: usize) -> Option<usize> {
        self.slots.iter().position(|slot| slot.column == column)
    }

    /// The mean and variance of a column that has no slot.
    pub fn own_moments(&self, column: usize) -> (f64, f64) {
        let slot = self.constant.iter().find(|slot| slot.column == column && slot.share > 0.0);
        slot.map_or((0.0, 0.0), |slot| (slot.centre, slot.scale * slot.scale))
    }

    /// What a coefficient adds to the constant's slot. Without an intercept, it undoes the centring.
    pub fn constant_part(&self, slot: usize) -> f64 {
        let Slot { centre, scale, .. } = self.slots[slot];
        if self.centred { 0.0 } else { centre / scale }
    }

    /// The coefficients, spread over all slots.
    pub fn spread(&self, parameters: &[f64]) -> Vec<f64> {
        let mut spread = vec![0.0; self.width()];
        for (&slot, beta) in self.terms.iter().zip(parameters) {
            spread[slot] += beta;
            spread[0] += beta * self.constant_part(slot);
        }
        spread
    }
}

impl Discrete {
    /// The level of each of its logistic equations.
    pub fn other_levels(&self) -> impl Iterator<Item = usize> {
        (0..self.shares.len()).filter(|&level| level != self.reference)
    }
}

/// The discrete covariates to sum over: the misclassified, and then the blankest while the states
/// stay few. A normal model serves for the rest, whose blanks are more scattered.
fn choose_summed(
    covariates: &Covariates,
    imperfect: &[Slot],
    frequencies: &[f64],
    least_blank: f64,
) -> Result<Vec<Candidate>> {
    let mut candidates: Vec<Candidate> = Vec::new();
    for range in &covariates.categories {
        let members = imperfect.iter().filter(|slot| range.contains(&slot.column));
        candidates.push((members.copied().collect(), [0.0, 1.0]));
    }
    candidates.retain(|candidate| !candidate.0.is_empty());
    for slot in imperfect {
        let reading = &covariates.columns[slot.column];
        let indicates = covariates.categories.iter().any(|range| range.contains(&slot.column));
        if !indicates && matches!(reading.noise, Noise::None | Noise::Misclassified { .. }) {
            candidates.extend(reading.two_values().map(|values| (vec![*slot], values)));
        }
    }
    let reading = |candidate: &Candidate| &covariates.columns[candidate.0[0].column];
    let known = |candidate: &Candidate| match reading(candidate).noise {
        Noise::None => candidate.0[0].share,
        _ => -1.0,
    };
    candidates.sort_by(|a, b| known(a).total_cmp(&known(b)));
    let misclassified = candidates.partition_point(|candidate| known(candidate) < 0.0);
    if misclassified > MISCLASSIFIED_LIMIT {
        return Err(Error::TooManyStates { column: candidates[MISCLASSIFIED_LIMIT].0[0].column });
    }

    let forced = f64::from(1 << misclassified);
    let mut states = Vec::from_iter(frequencies.iter().map(|&count| f64::from(count > 0.0)));
    let budget = USUAL_STATES * frequencies.iter().sum::<f64>();
    candidates.retain(|candidate| {
        if known(candidate) < 0.0 {
            return true;
        }
        let mut more = states.clone();
        let levels = (candidate.0.len() + 1) as f64;
        reading(candidate).blanks.iter().for_each(|&row| more[row as usize] *= levels);
        let fits = 1.0 - known(candidate) > least_blank
            && dot(&more, frequencies) <= budget
            && more.iter().all(|&count| forced * count <= MOST_STATES);
        if fits {
            states = more;
        }
        fits
    });
    candidates.reverse();
    Ok(candidates)
}
