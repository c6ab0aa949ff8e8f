//! A joint fit, in the units of the data.

use faer::Mat;
use optim::Coefficients;

use super::layout::{self, Equation, Layout, Slot};
use super::likelihood::{Counted, Likelihood, Sums};
use super::search::Found;
use crate::algebra::{add_scaled, dot};
use crate::model::Outcome;
use crate::{Error, Predictor, Result};

/// The estimates of [`fit`](crate::fit).
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Fit {
    /// One for each predictor, in the model's order, and then the intercept if there is one.
    pub coefficients: Vec<f64>,
    /// Their covariance, which allows for the estimation of everything else.
    pub covariance: Vec<Vec<f64>>,
    /// Whether that is the sandwich, and not the inverse of the observed information.
    pub robust: bool,
    /// If it is the sandwich, each row's influence on each coefficient: its part of that estimate's
    /// error, through the covariate model and any baseline hazard too. Summed within clusters, they
    /// give design-based standard errors.
    pub influences: Vec<Vec<f64>>,
    /// In Cox's model, the logarithm of each row's expected exp(η) given all that was seen of it,
    /// the offset included. Breslow's estimate with these as η is the fitted baseline hazard.
    pub log_risks: Vec<f64>,
    /// The dispersion, if the loss has one.
    pub dispersion: Option<f64>,
    /// The log-likelihood of the response and of the imperfect columns, given the complete exact
    /// ones, with weights of mean one. It omits terms in the response alone, such as those of the
    /// saturated Poisson model. In Cox's model the response's part is on the scale of the partial one.
    pub log_likelihood: f64,
    /// The part of that which is the response's, given every row's readings. Unlike the whole, it
    /// can be compared between models that use different columns.
    pub response_log_likelihood: f64,
    /// The model of the true covariates, each given the complete exact columns and those before it.
    pub covariate_model: Vec<Regression>,
    /// If one column was found not to be normal, its components other than the one above.
    pub mixture: Vec<Component>,
    moments: Moments,
}

/// One of the normal distributions in a column's mixture.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Component {
    /// Its log-odds against the component in [`Fit::covariate_model`].
    pub log_odds: Coefficients,
    /// The column's distribution within it.
    pub regression: Regression,
}

/// The fitted distribution of one imperfect column.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Regression {
    /// The column.
    pub column: usize,
    /// Its mean, or else the log-odds of its higher value. Those of an indicator are against the
    /// level that has none.
    pub coefficients: Coefficients,
    /// Its variance about that mean. `None` for a discrete column that is summed over.
    pub variance: Option<f64>,
    /// The error variance of one reading, if it was estimated from replicates.
    pub error_variance: Option<f64>,
}

/// The means and covariances of the true values of some columns.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Moments {
    means: Vec<f64>,
    covariance: Mat<f64>,
}

impl Moments {
    /// Averages the rows' posterior moments.
    pub fn new(layout: &Layout, sums: &Sums, columns: &[usize]) -> Self {
        let slots = Vec::from_iter(columns.iter().map(|&column| layout.slot_of(column)));
        let moment = |a: usize, b: usize| sums.products[(a, b)] / sums.weight;
        let mean = |(slot, &column): (&Option<usize>, &usize)| match *slot {
            Some(a) => layout.slots[a].centre + layout.slots[a].scale * moment(a, 0),
            None => layout.own_moments(column).0,
        };
        let covariance = Mat::from_fn(slots.len(), slots.len(), |i, k| {
            let Some((a, b)) = slots[i].zip(slots[k]) else {
                return if i == k { layout.own_moments(columns[i]).1 } else { 0.0 };
            };
            (moment(a, b) - moment(a, 0) * moment(b, 0))
                * layout.slots[a].scale
                * layout.slots[b].scale
        });
        Self { means: slots.iter().zip(columns).map(mean).collect(), covariance }
    }

    /// For the columns at these positions.
    pub fn predictor(&self, chosen: &[usize]) -> Predictor {
        let means = Vec::from_iter(chosen.iter().map(|&at| self.means[at]));
        Predictor::from_moments(&means, |i, k| self.covariance[(chosen[i], chosen[k])])
    }
}

impl Fit {
    pub(super) fn new(
        likelihood: &Likelihood,
        found: &Found,
        outcome: &Outcome,
        robust: bool,
        are_products: &[bool],
    ) -> Result<Self> {
        let (point, rows) = (&found.point, outcome.weights.len());
        let (layout, terms) = (likelihood.layout, &likelihood.layout.terms);
        let unscale = Mat::from_fn(terms.len(), terms.len(), |i, k| {
            let Slot { centre, scale, .. } = layout.slots[terms[k]];
            if i == k { 1.0 / scale } else { f64::from(terms[i] == 0) * -centre / scale }
        });
        let coefficients = &unscale * faer::ColRef::from_slice(&point.parameters[..terms.len()]);
        let (inverse, size) = (likelihood.inverse_information(found)?, terms.len());
        let mut influences = Vec::new();
        let mut covariance = if robust {
            let standardised = likelihood.influences(found, &inverse, rows)?;
            influences = vec![vec![0.0; rows]; size];
            for (i, k) in (0..size).flat_map(|i| (0..size).map(move |k| (i, k))) {
                if unscale[(i, k)] != 0.0 {
                    add_scaled(&mut influences[i], unscale[(i, k)], &standardised[k]);
                }
            }
            sandwich(&influences, &outcome.frequencies)
        } else {
            &unscale
                * Mat::from_fn(size, size, |i, k| inverse[i.max(k)][i.min(k)])
                * unscale.transpose()
        };
        if layout.dispersion.is_some() {
            // As in least squares, the fitted dispersion has lost a degree of freedom to each term.
            let freedom = Some(outcome.answers() - size as f64).filter(|freedom| *freedom > 0.0);
            covariance *= outcome.answers() / freedom.ok_or(Error::NotIdentified)?;
        }
        let unanswered = Likelihood { counted: Counted::None, ..*likelihood };
        let unanswered = unanswered.at(point.parameters.clone(), false);
        let of_covariates = unanswered.ok_or(Error::NoConvergence)?.sums.ln_likelihood;
        let log_risks = point.hazard.as_ref().map_or_default(|hazard| {
            let shift: f64 = terms
                .iter()
                .zip(coefficients.iter())
                .map(|(&at, beta)| beta * layout.slots[at].centre)
                .sum();
            // A row that is in no risk set has no value that matters, but must have a finite one.
            let log_risk = |&risk: &f64| shift + if risk > 0.0 { risk.ln() } else { 0.0 };
            hazard.risks.iter().map(log_risk).collect()
        });
        let predictors = terms.iter().zip(are_products).filter(|term| !term.1);
        let predictors = Vec::from_iter(predictors.map(|(&slot, _)| layout.slots[slot].column));
        let component = |own: &layout::Component| Component {
            log_odds: unscaled(layout, &point.parameters[own.gate.coefficients.clone()], 0.0, 1.0),
            regression: linear(layout, &own.linear, &point.parameters),
        };
        Ok(Self {
            influences,
            log_risks,
            coefficients: coefficients.iter().copied().collect(),
            covariance: covariance
                .col_iter()
                .map(|column| column.iter().copied().collect())
                .collect(),
            robust,
            dispersion: layout.dispersion.map(|at| point.parameters[at].exp()),
            log_likelihood: point.sums.ln_likelihood,
            response_log_likelihood: point.sums.ln_likelihood - of_covariates,
            covariate_model: regressions(layout, &point.parameters),
            mixture: layout.mixture.iter().map(component).collect(),
            moments: Moments::new(layout, &point.sums, &predictors),
        })
    }

    /// The standard error of each coefficient.
    pub fn standard_errors(&self) -> Vec<f64> {
        self.covariance.iter().enumerate().map(|(at, row)| row[at].sqrt()).collect()
    }

    /// What is needed to predict for a row with blanks, from the predictors but the products.
    pub fn predictor(&self) -> Predictor {
        self.moments.predictor(&Vec::from_iter(0..self.moments.means.len()))
    }
}

/// Each of a row's subjects has an equal part of its influence.
fn sandwich(influences: &[Vec<f64>], frequencies: &[f64]) -> Mat<f64> {
    let share =
        |(&value, &count): (&f64, &f64)| if count > 0.0 { value / count.sqrt() } else { 0.0 };
    let scaled = |own: &Vec<f64>| Vec::from_iter(own.iter().zip(frequencies).map(share));
    let scaled = Vec::from_iter(influences.iter().map(scaled));
    Mat::from_fn(scaled.len(), scaled.len(), |i, k| dot(&scaled[i], &scaled[k]))
}

fn regressions(layout: &Layout, parameters: &[f64]) -> Vec<Regression> {
    let (mut regressions, mut equations) = (Vec::new(), layout.logistic.iter());
    for discrete in &layout.discrete {
        let mut levels = vec![vec![0.0; discrete.slots.start]; discrete.shares.len()];
        for (level, equation) in discrete.other_levels().zip(&mut equations) {
            levels[level].copy_from_slice(&parameters[equation.coefficients.clone()]);
        }
        for (slot, level) in layout.slots[discrete.slots.clone()].iter().zip(&levels[1..]) {
            let contrast =
                Vec::from_iter(level.iter().zip(&levels[0]).map(|(own, base)| own - base));
            let (column, coefficients) = (slot.column, unscaled(layout, &contrast, 0.0, 1.0));
            regressions.push(Regression {
                column,
                coefficients,
                variance: None,
                error_variance: None,
            });
        }
    }
    regressions.extend(layout.linear.iter().map(|equation| linear(layout, equation, parameters)));
    regressions
}

fn linear(layout: &Layout, equation: &Equation, parameters: &[f64]) -> Regression {
    let Slot { column, centre, scale, .. } = layout.slots[equation.slot];
    let variance = |at: usize| scale * scale * parameters[at].exp();
    let replicated = layout.replicated.iter().find(|replicated| replicated.0 == equation.slot);
    Regression {
        column,
        coefficients: unscaled(layout, &parameters[equation.coefficients.clone()], centre, scale),
        variance: Some(variance(equation.coefficients.end)),
        error_variance: replicated.map(|replicated| variance(replicated.1)),
    }
}

/// The coefficients of an equation for something that was standardised by this centre and scale.
fn unscaled(layout: &Layout, standardised: &[f64], centre: f64, scale: f64) -> Coefficients {
    let mut out = Coefficients { intercept: centre + scale * standardised[0], terms: Vec::new() };
    for (slot, coefficient) in layout.slots.iter().zip(standardised).skip(1) {
        out.terms.push((slot.column, scale * coefficient / slot.scale));
        out.intercept -= scale * coefficient * slot.centre / slot.scale;
    }
    out.terms.sort_unstable_by_key(|term| term.0);
    out
}
