//! What every method reads and none changes: the data, the plan, and the folds that they divide into.

use std::borrow::Cow;
use std::sync::OnceLock;

use optim::{
    Coefficients, ColumnGroup, CrossProducts, ErrorCovariance, Gram, PenaltyWeights, Sample,
};

use crate::design_effect::DesignEffect;
use crate::error::{Result, at_least, require};
use crate::frame::Frame;
use crate::measure::{Noise, reliability};
use crate::note::{Note, about};
use crate::spec::{Plan, Solver, Tally};

/// The most columns that an unpenalised fit may have.
const MOST_UNPENALISED: usize = 5000;

pub(crate) struct Context<'a> {
    pub frame: &'a Frame<'a>,
    pub plan: &'a Plan<'a>,
    pub sample: &'a Sample<'a>,
    pub noise: Option<Noise>,
    /// Present where least squares is quicker from cross-products than from rows.
    pub products: Option<CrossProducts<'a>>,
    /// Each column's penalty factor, with a mean of one over the finite ones, as in glmnet.
    pub factors: Vec<f64>,
    /// The factor of an ordinary column, against which criteria and the pivot weigh the others.
    ordinary_factor: f64,
    /// What became of columns that cannot be fitted as they were given.
    pub notes: Vec<Note>,
    pub tally: Tally,
    design_effect: OnceLock<DesignEffect>,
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

impl Training<'_> {
    /// The fold that was held out last.
    pub fn fold(&self) -> usize {
        *self.held_out.last().expect("only a training fold has held-out rows")
    }
}

impl<'a> Context<'a> {
    pub fn new(
        frame: &'a Frame,
        noise: Option<Noise>,
        plan: &'a Plan,
        sample: &'a Sample,
        from_products: bool,
    ) -> Result<Self> {
        let (options, mut notes) = (plan.options, Vec::new());
        let mut factors = vec![1.0; frame.features.names.len()];
        let stated = options.penalty_factors.iter().map(|(name, factor)| (name, *factor));
        for (name, factor) in stated.chain(options.forced().map(|name| (name, 0.0))) {
            factors[frame.features_of(name)?].fill(factor);
        }
        notes.extend(
            (options.solver == Solver::Lars && !frame.groups.is_empty()).then_some(Note::NoKnots),
        );
        share_factors(&frame.groups, &mut factors);
        frame.features.hidden.iter().for_each(|&column| factors[column] = f64::INFINITY);
        settle_constants(frame, plan, sample, &mut factors, &mut notes);
        factors[frame.predictors..].fill(f64::INFINITY);
        let mut this = Self {
            frame,
            plan,
            sample,
            noise,
            products: from_products.then(|| CrossProducts::new(sample)),
            ordinary_factor: ordinary(&factors),
            factors,
            notes,
            tally: Tally::new(&options.monitor),
            design_effect: OnceLock::new(),
        };
        let mean = finite_mean(&this.usable(&this.whole(), &this.factors));
        this.factors.iter_mut().for_each(|factor| *factor /= mean);
        this.ordinary_factor /= mean;
        Ok(this)
    }

    pub fn whole(&self) -> Training<'_> {
        let error = self.noise.as_ref().map(|noise| Cow::Borrowed(&noise.whole));
        let sample = Cow::Borrowed(self.sample);
        Training { sample, error, gram: OnceLock::new(), held_out: Vec::new() }
    }

    /// `outer` with one more fold held out.
    pub fn without(&self, outer: &Training, fold: usize) -> Result<Training<'_>> {
        let held_out = [&outer.held_out[..], &[fold]].concat();
        let rows =
            Vec::from_iter(held_out.iter().flat_map(|&fold| &self.frame.folds[fold]).copied());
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
        if self.frame.survivors.is_none() && training.error.is_none() {
            return factors.into();
        }
        let fold = training.held_out.first().copied();
        let allowed = |column: usize| {
            let variable = self.frame.features.variables[column];
            let has_signal =
                |error: &Cow<_>| reliability(self.frame, error, &training.sample, column) > 0.0;
            self.frame.survivors.as_ref().is_none_or(|survivors| survivors.keeps(variable, fold))
                && training.error.as_ref().is_none_or(has_signal)
        };
        let factor = |(j, &factor): (usize, &f64)| if allowed(j) { factor } else { f64::INFINITY };
        factors.iter().enumerate().map(factor).collect()
    }

    pub fn penalty_weights(&self, training: &Training, factors: &[f64]) -> Result<PenaltyWeights> {
        self.weigh_terms(&training.sample, &self.usable(training, factors), self.plan.standardize)
    }

    /// The penalty's weights on any sample of these columns, with each term as a whole.
    pub fn weigh_terms(
        &self,
        sample: &Sample,
        factors: &[f64],
        standardize: bool,
    ) -> Result<PenaltyWeights> {
        Ok(PenaltyWeights::new(sample, factors, standardize)?
            .with_groups(sample, &self.frame.groups)?)
    }

    /// A column's share of a ridge that only steadies a fit. A term of several columns gets just
    /// enough to stay finite, since more would make the fit depend on how the term is coded.
    pub fn ridge_share(&self, column: usize) -> f64 {
        let holds =
            |group: &ColumnGroup| group.columns.contains(&column) || group.brings.contains(&column);
        match self.is_penalised(column) {
            true if self.frame.groups.iter().any(holds) => 1e-3,
            is_penalised => f64::from(is_penalised),
        }
    }

    /// A set without a column's whole term, or any interaction that needs it.
    pub fn without_term(&self, set: &[usize], column: usize) -> Vec<usize> {
        let groups = self.frame.groups.iter();
        let going =
            groups.filter(|own| own.columns.contains(&column) || own.brings.contains(&column));
        let gone = Vec::from_iter(going.flat_map(|own| &own.columns).copied().chain([column]));
        set.iter().copied().filter(|j| !gone.contains(j)).collect()
    }

    /// The columns that can be fitted on these rows.
    pub fn columns(&self, training: &Training) -> Vec<usize> {
        let factors = self.usable(training, &self.factors);
        (0..factors.len())
            .filter(|&j| factors[j].is_finite() && training.sample.inverse_scale(j) > 0.0)
            .collect()
    }

    /// Those of them that are in every model.
    pub fn forced_columns(&self) -> Vec<usize> {
        self.columns(&self.whole()).into_iter().filter(|&j| !self.is_penalised(j)).collect()
    }

    /// Every column that can be fitted, unless there are too many to fit them all.
    pub fn unpenalised_columns(&self) -> Result<Vec<usize>> {
        let columns = self.columns(&self.whole());
        let (count, rows) = (columns.len(), self.sample.size());
        let parameters = count + usize::from(self.sample.has_intercept());
        at_least("a fit of these columns without a penalty", parameters, "rows", rows)?;
        let fits = count <= MOST_UNPENALISED;
        require("the number of unpenalised columns", "at most 5,000", count as f64, fits)?;
        Ok(columns)
    }

    /// How many columns the penalty chooses among, counting those that screening turned away.
    pub fn candidates(&self) -> usize {
        let penalised = self.factors.iter().filter(|factor| is_optional(**factor)).count();
        penalised.max(self.frame.survivors.as_ref().map_or(1, |survivors| survivors.candidates))
    }

    /// The size of a large standardised coefficient.
    pub fn unit(&self) -> f64 {
        self.plan.unit(self.sample)
    }

    pub fn is_penalised(&self, column: usize) -> bool {
        self.factors[column] > 0.0
    }

    /// A column's penalty factor over an ordinary column's, however many others are forced.
    pub fn relative_factor(&self, column: usize) -> f64 {
        self.factors[column] / self.ordinary_factor
    }

    fn design_effect(&self) -> &DesignEffect {
        let columns = || self.columns(&self.whole());
        self.design_effect.get_or_init(|| DesignEffect::new(self.frame, self.sample, columns))
    }

    /// The number of independent rows that would say as much as these do.
    pub fn effective_rows(&self) -> f64 {
        self.design_effect().rows
    }

    /// How much more evidence a column needs than an ordinary one: its relative factor, and more
    /// if clustering weakens it more than the others.
    pub fn evidence_factor(&self, column: usize) -> f64 {
        self.relative_factor(column) * self.design_effect().excess.get(column).unwrap_or(&1.0)
    }

    /// The weight of one of the observations that each row stands for.
    pub fn weights_of_one(&self) -> impl Iterator<Item = f64> {
        let rows = self.sample.weights().iter().zip(0..);
        rows.map(|(weight, row)| weight / self.frame.survey.frequency(row))
    }

    /// The number of penalised columns whose coefficients are not zero.
    pub fn size(&self, coefficients: &Coefficients) -> usize {
        coefficients.terms.iter().filter(|term| self.is_penalised(term.0)).count()
    }

    /// The weighted mean of a value for each row.
    pub fn mean(&self, values: impl IntoIterator<Item = f64>) -> f64 {
        values.into_iter().zip(self.sample.weights()).map(|(value, weight)| value * weight).sum()
    }

    pub fn linear_predictor(&self, coefficients: &Coefficients) -> Vec<f64> {
        let (columns, beta) = self.sample.rescale(coefficients);
        let mut eta = vec![0.0; self.frame.rows.len()];
        self.sample.predict(&columns, &beta, &mut eta);
        eta
    }

    pub fn named(&self, columns: impl IntoIterator<Item = usize>) -> Vec<String> {
        self.frame.features.named(columns)
    }
}

/// Whether a column with this factor may be in the model or out of it.
pub(crate) fn is_optional(factor: f64) -> bool {
    factor > 0.0 && factor.is_finite()
}

/// The mean of the finite factors, or 1 if none is positive.
pub(crate) fn finite_mean(factors: &[f64]) -> f64 {
    let finite = factors.iter().filter(|factor| factor.is_finite());
    Some(finite.clone().sum::<f64>() / finite.count() as f64)
        .filter(|mean| *mean > 0.0)
        .unwrap_or(1.0)
}

/// One, unless every column was given some other factor; then their median.
fn ordinary(factors: &[f64]) -> f64 {
    if factors.contains(&1.0) {
        return 1.0;
    }
    let mut stated = Vec::from_iter(factors.iter().copied().filter(|factor| is_optional(*factor)));
    stated.sort_unstable_by(f64::total_cmp);
    stated.get(stated.len().saturating_sub(1) / 2).copied().unwrap_or(1.0)
}

/// Excludes constant columns, but lets the first stand in for an intercept that the model lacks.
fn settle_constants(
    frame: &Frame,
    plan: &Plan,
    sample: &Sample,
    factors: &mut [f64],
    notes: &mut Vec<Note>,
) {
    let features = &frame.features;
    let mut constant = Vec::from_iter((0..factors.len()).filter(|&j| sample.moments(j).sd == 0.0));
    let can_stand_in = |&j: &usize| sample.inverse_scale(j) > 0.0 && factors[j].is_finite();
    if let Some(column) = constant.iter().position(can_stand_in).map(|at| constant.remove(at)) {
        // A standardised penalty is proportional to the column's spread.
        if plan.standardize {
            factors[column] = 0.0;
            notes.push(Note::ConstantAsIntercept { column: features.names[column].clone() });
        }
    }
    constant.iter().for_each(|&column| factors[column] = f64::INFINITY);
    let single_label = features.terms.iter().filter(|term| term.width() == 0);
    let names = features.named(constant).into_iter().chain(single_label.map(|t| t.name.clone()));
    notes.extend(about(names.collect(), |columns| Note::Constant { columns }));
}

/// Makes the factors agree with the groups and with their hierarchy.
fn share_factors(groups: &[ColumnGroup], factors: &mut [f64]) {
    for group in groups {
        // A group has one factor, its least. One that is forced in brings its lower-order terms.
        let least =
            group.columns.iter().map(|&j| factors[j]).filter(|own| *own != 1.0).reduce(f64::min);
        let brought = group.brings.iter().filter(|_| least == Some(0.0));
        group.columns.iter().chain(brought).for_each(|&j| factors[j] = least.unwrap_or(1.0));
    }
    for group in groups {
        if group.brings.iter().any(|&j| factors[j].is_infinite()) {
            group.columns.iter().for_each(|&j| factors[j] = f64::INFINITY);
        }
    }
}
