//! The regression that is asked for, and its checked rows.

use glm_loss::{Loss, Poisson};
use optim::{InputError, Product, Rows};
use survival::RiskSets;

use crate::error::check_length;
use crate::hazard::Steps;
use crate::{Covariates, Error, Result};

/// A regression of the response on some columns of the [`Covariates`].
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Model<'a> {
    /// The negative log-likelihood of a response, times its dispersion if it has one.
    pub loss: &'a dyn Loss,
    /// The columns that have a coefficient.
    pub predictors: &'a [usize],
    /// Columns that inform on the predictors and have no effect of their own.
    pub auxiliary: &'a [usize],
    /// Columns that are used like auxiliary ones, but need not be of any use: those that a
    /// selection left out, for example.
    pub unchosen: &'a [usize],
    /// Whether there is an intercept.
    pub intercept: bool,
    /// Whether standard errors come from the sandwich even if the weights are equal.
    pub robust: bool,
    /// Who is at risk when, if it is [Cox's model](Self::cox).
    pub risk_sets: Option<&'a RiskSets>,
}

impl<'a> Model<'a> {
    /// A model with an intercept and no other columns than its predictors.
    pub fn new(loss: &'a dyn Loss, predictors: &'a [usize]) -> Self {
        Self {
            loss,
            predictors,
            auxiliary: &[],
            unchosen: &[],
            intercept: true,
            robust: false,
            risk_sets: None,
        }
    }

    /// Cox's proportional hazards model, whose baseline hazard takes the place of an intercept.
    /// The response is the event of the risk sets, or NaN in a row that they are to leave out.
    ///
    /// ```
    /// use latent::{Column, Covariates, ErrorCovariance, Model, Rows};
    /// use survival::{FollowUp, RiskSets, Ties};
    ///
    /// // The log hazard ratio is 1, and half the variance of the readings is error.
    /// let (n, rng) = (1000, &mut mesim::Stream::new(1, 0));
    /// let truth = Vec::from_iter((0..n).map(|_| rng.normal()));
    /// let readings = Vec::from_iter(truth.iter().map(|x| x + rng.normal()));
    /// let exit = Vec::from_iter(truth.iter().map(|x| (-rng.uniform().ln() / x.exp()).min(1.0)));
    /// let event = Vec::from_iter(exit.iter().map(|&time| f64::from(time < 1.0)));
    ///
    /// let follow_up = FollowUp { exit: &exit, event: &event, ..FollowUp::default() };
    /// let (sets, error) = (RiskSets::new(follow_up, Ties::Efron)?, ErrorCovariance::scalar(1, 1.0)?);
    /// let covariates = Covariates::new(n, vec![Column::Values(&readings)])?.with_error(&error)?;
    /// let rows = Rows { response: &event, ..Rows::default() };
    /// let fit = latent::fit(&covariates, rows, &Model::cox(&sets, &[0]))?;
    /// assert!((fit.coefficients[0] - 1.0).abs() < 3.0 * fit.standard_errors()[0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn cox(risk_sets: &'a RiskSets, predictors: &'a [usize]) -> Self {
        // Given the baseline hazard, a row's likelihood is that of a Poisson count of 0 or 1.
        Self { risk_sets: Some(risk_sets), ..Self::new(&Poisson, predictors) }
    }

    /// Sets [`auxiliary`](Self::auxiliary).
    #[must_use]
    pub fn with_auxiliary(self, auxiliary: &'a [usize]) -> Self {
        Self { auxiliary, ..self }
    }

    /// Sets [`unchosen`](Self::unchosen).
    #[must_use]
    pub fn with_unchosen(self, unchosen: &'a [usize]) -> Self {
        Self { unchosen, ..self }
    }

    /// Sets [`intercept`](Self::intercept).
    #[must_use]
    pub fn with_intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    /// Sets [`robust`](Self::robust).
    #[must_use]
    pub fn with_robust(self, robust: bool) -> Self {
        Self { robust, ..self }
    }

    /// Every column, the predictors first.
    pub(crate) fn columns(&self) -> impl Iterator<Item = usize> + Clone {
        self.predictors.iter().chain(self.auxiliary).chain(self.unchosen).copied()
    }

    /// Checks what no choice of rows can mend.
    pub(crate) fn check(&self, covariates: &Covariates) -> Result<()> {
        let mut used = vec![false; covariates.columns.len()];
        for (position, column) in self.columns().enumerate() {
            let needed = position < self.predictors.len() + self.auxiliary.len();
            if covariates.reading(column)?.blanks.len() == covariates.rows && needed {
                return Err(Error::WhollyBlank { column });
            }
            if std::mem::replace(&mut used[column], true) {
                return Err(Error::TwoRoles { column });
            }
        }
        for &column in self.predictors {
            if let Some(&Product { of, .. }) = covariates.columns[column].product
                && !self.predictors.contains(&of)
                && !self.auxiliary.contains(&of)
            {
                return Err(Error::ProductAlone { column, of });
            }
        }
        for &auxiliary in self.auxiliary {
            let apart =
                |&&predictor: &&usize| !covariates.seen_together(auxiliary, predictor, None);
            if let Some(&predictor) = self.predictors.iter().find(apart) {
                return Err(Error::AuxiliaryApart { auxiliary, predictor });
            }
        }
        Ok(())
    }
}

impl Covariates<'_> {
    pub(crate) fn seen_together(&self, a: usize, b: usize, weights: Option<&[f64]>) -> bool {
        let (a, b) = (&self.columns[a].values, &self.columns[b].values);
        let counts = |row: usize| weights.is_none_or(|weights| weights[row] > 0.0);
        (0..self.rows).any(|row| !a[row].is_nan() && !b[row].is_nan() && counts(row))
    }
}

/// The checked response, offset and weights.
#[derive(Debug, Clone)]
pub(crate) struct Outcome<'a> {
    /// A blank is replaced by some other row's response, so that every loss can be evaluated.
    pub response: Vec<f64>,
    pub answered: Vec<bool>,
    pub offset: Vec<f64>,
    /// Their mean is one for each subject, over those that are not zero.
    pub weights: Vec<f64>,
    /// The same, but zero where the response is blank.
    pub answer_weights: Vec<f64>,
    /// The number of subjects that each row stands for, or zero if it has no weight.
    pub frequencies: Vec<f64>,
    /// In Cox's model, where the baseline hazard rises.
    pub steps: Option<Steps<'a>>,
}

impl<'a> Outcome<'a> {
    pub fn of(covariates: &Covariates, rows: Rows, model: &Model<'a>) -> Result<Self> {
        let frequencies = (0..covariates.rows).map(|row| covariates.frequency(row)).collect();
        let mut this = Self::new(rows, frequencies, model.loss)?;
        if let Some(sets) = model.risk_sets {
            this.steps = Some(Steps::new(sets, &this.response, &this.answer_weights)?);
        }
        Ok(this)
    }

    pub fn new(rows: Rows, mut frequencies: Vec<f64>, loss: &dyn Loss) -> Result<Self> {
        let count = frequencies.len();
        let given = |values: Option<&[f64]>, or| values.map_or(vec![or; count], <[f64]>::to_vec);
        let (mut weights, mut offset) = (given(rows.weights, 1.0), given(rows.offset, 0.0));
        let mut response = rows.response.to_vec();
        check_length("the response", response.len(), count)?;
        check_length("the offset", offset.len(), count)?;
        check_length("the weight", weights.len(), count)?;
        let answered = Vec::from_iter(response.iter().map(|y| !y.is_nan()));
        for index in 0..count {
            let require = |what, value: f64, verdict: std::result::Result<(), &'static str>| {
                let verdict = if value.is_finite() { verdict } else { Err("finite") };
                verdict.map_err(|rule| InputError::Value { what, rule, index, value })
            };
            let weight = weights[index];
            require("the weight", weight, if weight < 0.0 { Err("zero or more") } else { Ok(()) })?;
            if answered[index] {
                require("the response", response[index], loss.check(response[index]))?;
                require("the offset", offset[index], Ok(()))?;
            }
        }

        for (weight, frequency) in weights.iter_mut().zip(&mut frequencies) {
            *frequency *= f64::from(*weight > 0.0);
            *weight *= *frequency;
        }
        let mean = weights.iter().sum::<f64>() / frequencies.iter().sum::<f64>();
        if !mean.is_normal() {
            return Err(InputError::NoRows.into());
        }
        weights.iter_mut().for_each(|weight| *weight /= mean);
        let mut answer_weights = weights.clone();
        let stand_in = (0..count).find(|&row| answered[row] && weights[row] > 0.0);
        let stand_in = stand_in.ok_or(Error::NoResponse)?;
        for row in (0..count).filter(|&row| !answered[row]) {
            (response[row], offset[row]) = (response[stand_in], offset[stand_in]);
            answer_weights[row] = 0.0;
        }
        Ok(Self { response, answered, offset, weights, answer_weights, frequencies, steps: None })
    }

    /// The number of subjects who have weight.
    pub fn subjects(&self) -> f64 {
        self.frequencies.iter().sum()
    }

    /// The number of those who also have a response.
    pub fn answers(&self) -> f64 {
        self.frequencies.iter().zip(&self.answered).filter(|row| *row.1).map(|row| row.0).sum()
    }

    /// Whether the subjects' weights differ by more than rounding.
    pub fn has_unequal_weights(&self) -> bool {
        self.weights.iter().zip(&self.frequencies).any(|(weight, f)| (weight - f).abs() > 1e-9 * f)
    }

    /// The rows whose weight is not zero.
    pub fn counted(&self) -> Vec<usize> {
        (0..self.weights.len()).filter(|&row| self.weights[row] > 0.0).collect()
    }

    /// The weighted mean of `of_row` over the rows that have a response.
    pub fn mean_of(&self, of_row: impl Fn(usize) -> f64) -> f64 {
        let rows = self.answer_weights.iter().enumerate().filter(|row| *row.1 > 0.0);
        rows.map(|(row, weight)| weight * of_row(row)).sum::<f64>()
            / self.answer_weights.iter().sum::<f64>()
    }
}
