//! What a fit returns.

use std::sync::Arc;

use optim::{Coefficients, ColumnGroup, Level, MixedSummary, Point, Stop};

use super::{Baseline, Encoder, Inference, Model, TermDescription};
use crate::error::{Error, Result};
use crate::frame::Classes;
use crate::note::Note;
use crate::spec::{Initial, Penalty, Ties, Tune};
use crate::table::Dropped;
use crate::terms::Transform;

/// A value with its standard error.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    /// The value.
    pub value: f64,
    /// Its standard error.
    pub standard_error: f64,
}

/// One certified point of a path.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PathPoint {
    /// Its λ and radius, in standardised units.
    pub level: Level,
    /// Its coefficients, in the table's units.
    pub coefficients: Coefficients,
    /// The largest violation of the optimality conditions over all columns, relative to λ.
    pub kkt: f64,
    /// The mean deviance on held-out rows, if every fold reached this point.
    pub cv: Option<Estimate>,
    /// The information criterion, where it was computed.
    pub criterion: Option<f64>,
    /// The point as the solver gave it, if it has parameters besides the coefficients.
    pub(crate) solved: Option<Box<Point>>,
}

impl PathPoint {
    /// The columns whose coefficients are not zero.
    pub(crate) fn support(&self) -> Vec<usize> {
        self.coefficients.terms.iter().map(|term| term.0).collect()
    }
}

/// What measurement error did to a fit. Columns are positions in [`Fit::names`].
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Correction {
    /// The same columns fitted as if they were exact, if that has a solution. A corrected path or
    /// its refit gives them its own shrinkage.
    pub naive: Option<Coefficients>,
    /// For each noisy column, the share of its variance that is signal.
    pub reliability: Vec<(usize, f64)>,
    /// For each column that is a mean of readings, that share in a single reading.
    pub reading_reliability: Vec<(usize, f64)>,
    /// The sets of columns whose errors were taken to be correlated; all others were independent.
    pub correlated: Vec<Vec<usize>>,
    /// The ridge of the refit, against the summed score of standardised columns.
    pub ridge: Option<f64>,
    /// The share by which that ridge shrinks a typical coefficient.
    pub shrinkage: Option<f64>,
    /// For each column whose error is estimated, the number of rows with more than one reading.
    pub repeated_rows: Vec<(usize, usize)>,
    /// The predictors that were taken as misclassified.
    pub misclassified: Vec<String>,
    /// Columns that the error leaves with too little signal to tell apart.
    pub unseparated: Vec<usize>,
}

/// How sure a selection is. Columns are positions in [`Fit::names`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Posterior {
    /// Each column's probability of having an effect, where that is at least 0.01.
    pub inclusion: Vec<(usize, f64)>,
    /// The 95% credible interval of each chosen or forced column.
    pub intervals: Vec<(usize, [f64; 2])>,
    /// That of the intercept, if there is one.
    pub intercept_interval: Option<[f64; 2]>,
    /// The standard deviation of the true values of each of those columns.
    pub standard_deviations: Vec<(usize, f64)>,
    /// The columns that were forced in.
    pub forced: Vec<usize>,
    /// Disjoint sets that each hold an effect.
    pub credible_sets: Vec<CredibleSet>,
    /// How many of the chosen columns are expected to have no effect.
    pub expected_false_picks: f64,
    /// How many of the other columns are expected to have one.
    pub expected_missed: f64,
    /// The largest Monte Carlo standard error of a probability.
    pub monte_carlo_error: f64,
}

/// Correlated columns of which at least one has an effect.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct CredibleSet<Column = usize> {
    /// The columns, from the likeliest down.
    pub columns: Vec<Column>,
    /// The probability of that: at least 0.95.
    pub probability: f64,
}

/// The cross-validated errors of one initial fit and exponent.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct AdaptiveCurve {
    /// The initial fit.
    pub initial: Initial,
    /// The exponent.
    pub gamma: f64,
    /// Each λ with its error.
    pub errors: Vec<(f64, Estimate)>,
}

/// The weights that the adaptive lasso settled on.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Adaptive {
    /// The initial fit.
    pub initial: Initial,
    /// The exponent.
    pub gamma: f64,
    /// Each column's penalty factor; infinite where the initial coefficient is zero.
    pub penalty_factors: Vec<f64>,
    /// Every curve that was compared.
    pub cv_grid: Vec<AdaptiveCurve>,
}

/// The random part of a mixed model.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct RandomPart {
    /// The column that names the subjects.
    pub group: String,
    /// The subjects, in the order of the summary's effects.
    pub subjects: Arc<[String]>,
    /// The columns with a random slope.
    pub slopes: Vec<String>,
    /// Whether the variances were estimated by REML.
    pub reml: bool,
    /// The variance components, and each subject's predicted effects.
    pub summary: MixedSummary,
    /// The same with any error ignored, which goes with the coefficients for noisy rows.
    pub(crate) for_noisy_rows: Option<MixedSummary>,
}

/// What Cox regression adds to a fit.
#[derive(Debug, Clone, serde::Serialize)]
#[non_exhaustive]
pub struct SurvivalPart {
    /// The number of events.
    pub events: usize,
    /// Harrell's share of comparable pairs that the model ranks rightly, if there are any.
    pub concordance: Option<f64>,
    /// The logarithm of the partial likelihood at the coefficients, if the predictors are exact.
    #[serde(skip)]
    pub log_likelihood: Option<f64>,
    /// How tied events were treated.
    pub ties: Ties,
    #[serde(skip)]
    pub(crate) baseline: Baseline,
}

/// The design that standard errors and selection allowed for.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct SurveyPart {
    /// The number of clusters, or of rows if each was drawn alone.
    pub clusters: usize,
    /// The number of strata.
    pub design_strata: usize,
    /// The number of independent rows that would say as much about a typical predictor.
    pub effective_rows: f64,
}

/// A fitted model, with the path that it came from and how it was chosen.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Fit {
    /// The response, with any transform, as in `log(cost)`.
    pub response: String,
    /// The predictors, to which coefficients refer by position. A text predictor has an indicator
    /// named `column=label` for each label but its first.
    pub names: Vec<String>,
    /// The coefficients, in the table's units.
    pub coefficients: Coefficients,
    /// The number of rows fitted.
    pub rows_used: usize,
    /// The number of observations that they stand for, given frequencies or trials.
    pub observations: Option<f64>,
    /// The rows left out for a missing value.
    pub dropped: Dropped,
    /// The rows that have no response, and informed only the model of the predictors.
    pub external_rows: usize,
    /// Each predictor whose blanks were modelled, with the share of rows in which it is blank.
    pub blanks: Vec<(String, f64)>,
    /// The columns that informed that model, and have no effect of their own.
    pub auxiliary: Vec<String>,
    /// The transform of each predictor that has one.
    pub transforms: Vec<(usize, Transform)>,
    /// The factors, and a formula's other terms that are more than a plain number.
    pub terms: Vec<TermDescription>,
    /// The columns that enter or leave together, and those that they bring.
    pub groups: Vec<ColumnGroup>,
    /// The standard deviation of the true values of each column.
    pub sds: Vec<f64>,
    /// The change that a ratio is for, where that is not one unit.
    pub steps: Vec<(usize, f64)>,
    /// Present for a binomial or survival response.
    pub classes: Option<Classes>,
    /// The penalty; `None` for the posterior too.
    pub penalty: Penalty,
    /// How the model was chosen.
    pub tune: Tune,
    /// Whether the chosen set was refitted without the penalty.
    pub refitted: bool,
    /// The path.
    pub path: Vec<PathPoint>,
    /// The model's place on the path, unless it is not on it.
    pub chosen: Option<usize>,
    /// Why the path ends before its grid does, if it could not go on.
    pub stopped: Option<Stop>,
    /// Present under measurement error.
    pub correction: Option<Correction>,
    /// Present without a penalty or screening.
    pub inference: Option<Inference>,
    /// Present for a selection by posterior probability.
    pub posterior: Option<Posterior>,
    /// Present for the adaptive lasso.
    pub adaptive: Option<Adaptive>,
    /// Present for a mixed model.
    pub random: Option<RandomPart>,
    /// Present for Cox regression.
    pub survival: Option<SurvivalPart>,
    /// Present with clusters or design strata.
    pub survey: Option<SurveyPart>,
    /// What a reader of the result should know.
    pub notes: Vec<Note>,
    /// The part that predicts, and can be saved.
    pub model: Model,
    pub(crate) encoder: Arc<Encoder>,
}

impl Fit {
    /// The coefficient of a predictor; zero if it is not in the model.
    pub fn coefficient(&self, name: &str) -> f64 {
        self.named(&self.coefficients).find(|term| term.0 == name).map_or(0.0, |term| term.1)
    }

    /// The non-zero ones among some coefficients of this fit, with their names.
    pub fn named<'a>(
        &'a self,
        coefficients: &'a Coefficients,
    ) -> impl Iterator<Item = (&'a str, f64)> {
        coefficients.terms.iter().map(|&(column, value)| (self.names[column].as_str(), value))
    }

    /// How far each coefficient's 95% interval reaches to either side, if there are intervals.
    pub fn margins(&self) -> Option<&Coefficients> {
        self.inference.as_ref()?.margins.as_ref()
    }

    /// The λ and radius of the model, if it is a point of the path or the refit of one.
    pub fn level(&self) -> Option<Level> {
        self.chosen.map(|chosen| self.path[chosen].level)
    }

    /// A coefficient for every one of the [`names`](Self::names), zeros included.
    pub fn dense(&self, coefficients: &Coefficients) -> Vec<f64> {
        let mut dense = vec![0.0; self.names.len()];
        coefficients.terms.iter().for_each(|&(column, value)| dense[column] = value);
        dense
    }

    /// A predictor's name with its transform, as in `log(dose)`.
    pub fn label(&self, column: usize) -> String {
        super::summary::label(&self.names, &self.transforms, column)
    }

    /// How many terms or groups some columns make up.
    pub fn count_terms(&self, columns: &[usize]) -> usize {
        let members =
            |group: &ColumnGroup| group.columns.iter().filter(|j| columns.contains(j)).count();
        columns.len() - self.groups.iter().map(|own| members(own).saturating_sub(1)).sum::<usize>()
    }

    /// What R calls a column's coefficient, as in `sexmale`.
    pub fn r_name(&self, column: usize) -> String {
        let at = self.terms.partition_point(|term| term.columns.end <= column);
        match self.terms.get(at).filter(|term| term.columns.contains(&column)) {
            Some(term) => term.r_names[column - term.columns.start].clone(),
            None => self.label(column),
        }
    }

    /// The number of parameters behind the log-likelihood, any dispersion and variances included.
    pub fn parameters(&self) -> usize {
        let effects = self.random.as_ref().map_or(0, |random| random.slopes.len() + 1);
        let columns =
            self.inference.as_ref().map_or(&self.coefficients, |own| &own.standard_errors);
        columns.terms.len()
            + usize::from(columns.intercept != 0.0)
            + usize::from(self.model.family().likelihood().has_dispersion())
            + effects * (effects + 1) / 2
    }

    /// The coefficients at any λ that the path spans, interpolated between its points as glmnet
    /// does. Above the path they are those of its first point.
    pub fn coefficients_at(&self, lambda: f64) -> Result<Coefficients> {
        let of = |point: &&PathPoint| point.level.lambda;
        let by_lambda = |a: &&PathPoint, b: &&PathPoint| of(a).total_cmp(&of(b));
        let below = self.path.iter().filter(|point| of(point) <= lambda).max_by(by_lambda);
        let below = below.ok_or_else(|| Error::Option {
            option: "lambda",
            rule: "no less than the path's smallest",
            value: lambda.to_string(),
        })?;
        let above = self.path.iter().filter(|point| of(point) > lambda).min_by(by_lambda);
        let Some(above) = above.filter(|_| of(&below) < lambda) else {
            return Ok(below.coefficients.clone());
        };
        let share = (lambda - of(&below)) / (of(&above) - of(&below));
        let mix = |low: f64, high: f64| low + share * (high - low);
        let mut columns = [below.support(), above.support()].concat();
        columns.sort_unstable();
        columns.dedup();
        let (below, above) = (&below.coefficients, &above.coefficients);
        let terms = columns.into_iter().map(|j| (j, mix(below.get(j), above.get(j)))).collect();
        Ok(Coefficients { intercept: mix(below.intercept, above.intercept), terms })
    }

    /// A model that predicts with other coefficients of this fit, such as those of a point of its
    /// path. It has no random effects, and takes new rows as exact.
    ///
    /// ```
    /// use undilute::{NewRows, Options, Table};
    ///
    /// let table = Table::new([("x", vec![1.0, 2.0, 4.0].into()), ("y", vec![2.0, 4.0, 8.0].into())])?;
    /// let fit = Options::new().lambda([9.0, 0.0]).fit(&table, "y")?;
    /// let flat = fit.model_with(&fit.path[0].coefficients).predict(&table, NewRows::Exact)?;
    /// assert_eq!(flat[0], flat[2]);
    /// # Ok::<(), undilute::Error>(())
    /// ```
    pub fn model_with(&self, coefficients: &Coefficients) -> Model {
        self.model.with_coefficients(&self.encoder, coefficients)
    }
}
