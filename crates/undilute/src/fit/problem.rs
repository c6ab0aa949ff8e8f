//! A fit's data and plan, and the folds into which it divides.

use std::borrow::Cow;
use std::sync::OnceLock;

use optim::{Coefficients, CrossProducts, ErrorCovariance, Gram, MixedModel, Sample};

use super::mixed;
use crate::Result;
use crate::data::Data;
use crate::noise::{Noise, reliability};
use crate::spec::{Plan, Tally};

/// Everything that estimators share.
pub(crate) struct Problem<'a> {
    pub data: &'a Data<'a>,
    pub plan: &'a Plan<'a>,
    pub sample: &'a Sample<'a>,
    pub noise: Option<Noise>,
    /// Present where least squares is quicker from cross-products than from rows.
    pub products: Option<CrossProducts<'a>>,
    /// Present if the rows are grouped.
    pub mixed: Option<MixedModel<'a>>,
    /// Each column's penalty factor, with a mean of one over the finite ones.
    pub factors: Vec<f64>,
    pub tally: Tally,
}

/// The rows that remain when some folds, or none, are held out.
pub(crate) struct Training<'a> {
    pub sample: Cow<'a, Sample<'a>>,
    pub error: Option<Cow<'a, ErrorCovariance>>,
    /// Least squares on these rows, made once for all their paths.
    gram: OnceLock<Gram>,
    /// The folds that are held out, outermost first.
    pub held_out: Vec<usize>,
}

impl<'a> Problem<'a> {
    pub fn new(
        data: &'a Data,
        plan: &'a Plan,
        sample: &'a Sample,
        from_products: bool,
    ) -> Result<Self> {
        let options = plan.options;
        let noise = options
            .error
            .is_stated()
            .then(|| Noise::new(data, sample, &options.error))
            .transpose()?;
        let mut factors = vec![1.0; data.features.names.len()];
        let free = options.unpenalized.iter().chain(&options.random_slopes).map(|name| (name, 0.0));
        for (name, factor) in
            options.penalty_factors.iter().map(|(name, factor)| (name, *factor)).chain(free)
        {
            factors[data.features_of(name)?].fill(factor);
        }
        let products = from_products.then(|| CrossProducts::new(sample));
        let mut this = Self {
            data,
            plan,
            sample,
            noise,
            products,
            mixed: None,
            factors,
            tally: Tally::new(&options.monitor),
        };

        this.mixed = mixed::model(data, sample, this.products.as_ref())
            .map_err(|error| this.explain(error))?;

        // A column that cannot be fitted must not even change the other columns' factors.
        let scaled = options.standardize && options.penalty != crate::Penalty::None;
        for (column, factor) in this.factors.iter_mut().enumerate() {
            let has_no_scale = scaled && *factor > 0.0 && sample.moments(column).sd == 0.0;
            if sample.inverse_scale(column) == 0.0 || has_no_scale {
                *factor = f64::INFINITY;
            }
        }
        let mean = finite_mean(&this.usable(&this.whole(), &this.factors));
        this.factors.iter_mut().for_each(|factor| *factor /= mean);
        Ok(this)
    }

    pub fn whole(&self) -> Training<'_> {
        let error = self.noise.as_ref().map(|noise| Cow::Borrowed(&noise.whole));
        Training {
            sample: Cow::Borrowed(self.sample),
            error,
            gram: OnceLock::new(),
            held_out: Vec::new(),
        }
    }

    /// `outer` with one more fold held out.
    pub fn without(&self, outer: &Training, fold: usize) -> Result<Training<'_>> {
        let held_out = [&outer.held_out[..], &[fold]].concat();
        let rows =
            Vec::from_iter(held_out.iter().flat_map(|&fold| &self.data.folds[fold]).copied());
        let sample = self.sample.without(&rows)?;
        let error = self.noise.as_ref().map(|noise| noise.among(&sample.counted()));
        Ok(Training { sample: Cow::Owned(sample), error, gram: OnceLock::new(), held_out })
    }

    /// Least squares on these rows, if it is quicker from cross-products.
    pub fn gram<'t>(&self, training: &'t Training) -> Option<&'t Gram> {
        let products = self.products.as_ref()?;
        Some(training.gram.get_or_init(|| products.objective(&training.sample)))
    }

    /// `factors`, but infinite for the columns that screening or an estimated error rules out of
    /// these rows.
    pub fn usable<'f>(&self, training: &Training, factors: &'f [f64]) -> Cow<'f, [f64]> {
        if self.data.survivors.is_none() && training.error.is_none() {
            return factors.into();
        }
        let fold = training.held_out.first().copied();
        let allowed = |column: usize| {
            let variable = self.data.features.variables[column];
            self.data.survivors.as_ref().is_none_or(|survivors| survivors.keeps(variable, fold))
                && training
                    .error
                    .as_ref()
                    .is_none_or(|error| reliability(error, &training.sample, column) > 0.0)
        };
        factors
            .iter()
            .enumerate()
            .map(|(j, &factor)| if allowed(j) { factor } else { f64::INFINITY })
            .collect()
    }

    /// The columns that can be fitted on these rows.
    pub fn columns(&self, training: &Training) -> Vec<usize> {
        let factors = self.usable(training, &self.factors);
        (0..factors.len())
            .filter(|&j| factors[j].is_finite() && training.sample.inverse_scale(j) > 0.0)
            .collect()
    }

    /// How many columns the penalty chooses among, counting those that screening turned away.
    pub fn candidates(&self) -> usize {
        let penalised =
            self.factors.iter().filter(|factor| factor.is_finite() && **factor > 0.0).count();
        penalised.max(self.data.survivors.as_ref().map_or(1, |survivors| survivors.candidates))
    }

    /// The size of a large standardised coefficient.
    pub fn unit(&self) -> f64 {
        self.plan.unit(self.sample)
    }

    pub fn is_penalised(&self, column: usize) -> bool {
        self.factors[column] > 0.0
    }

    /// The number of penalised columns whose coefficients are not zero.
    pub fn size(&self, coefficients: &Coefficients) -> usize {
        coefficients.terms.iter().filter(|term| self.is_penalised(term.0)).count()
    }

    /// The largest set that an information criterion can judge. With more, and many candidates to
    /// take them from, the fit nears saturation and every criterion rewards that.
    pub fn largest_judged(&self) -> usize {
        let rows = self.sample.size();
        if 2 * self.candidates() <= rows { usize::MAX } else { (rows / 3).max(1) }
    }
}

/// The mean of the finite factors, or 1 if none is positive.
pub(crate) fn finite_mean(factors: &[f64]) -> f64 {
    let finite = factors.iter().filter(|factor| factor.is_finite());
    Some(finite.clone().sum::<f64>() / finite.count() as f64)
        .filter(|mean| *mean > 0.0)
        .unwrap_or(1.0)
}
