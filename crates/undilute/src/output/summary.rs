//! A fit by name: the one form that the report, the JSON and the bindings all render.
//!
//! Each field's name is its JSON key. Every conversion here names all the fields of its source, so
//! a new result that is not summarised does not compile.

use std::borrow::Cow;

use optim::Coefficients;
use serde::{Serialize, Serializer};

use super::{
    Adaptive, AdaptiveCurve, Correction, CredibleSet, Fit, Inference, JointTest, PathPoint,
    Posterior, RandomPart, SurveyPart, SurvivalPart, TermDescription,
};
use crate::frame::Classes;
use crate::note::Note;
use crate::spec::{Initial, Penalty, Tune};
use crate::terms::Transform;

/// A value for each of some predictors or subjects. It serialises as a map from their names.
#[derive(Debug, Clone)]
pub struct Named<'a, T: Clone> {
    names: &'a [String],
    entries: Cow<'a, [(usize, T)]>,
}

impl<'a, T: Clone> Named<'a, T> {
    fn new(names: &'a [String], entries: impl Into<Cow<'a, [(usize, T)]>>) -> Self {
        Self { names, entries: entries.into() }
    }

    /// The values, each after its position in [`Fit::names`].
    pub fn entries(&self) -> &[(usize, T)] {
        &self.entries
    }

    /// The values, each after its name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&'a str, &T)> {
        self.entries.iter().map(|(at, value)| (self.names[*at].as_str(), value))
    }

    /// The value for a position in [`Fit::names`].
    pub fn get(&self, position: usize) -> Option<&T> {
        // Most are in the order of their positions, and those that are not are short.
        let sorted = self.entries.binary_search_by_key(&position, |entry| entry.0).ok();
        let at = sorted.or_else(|| self.entries.iter().position(|entry| entry.0 == position))?;
        Some(&self.entries[at].1)
    }
}

impl<T: Clone + Serialize> Serialize for Named<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

/// Everything that a fit reports. `docs/command.md` describes each key.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are those of `Fit`, or are documented")]
pub struct Summary<'a> {
    pub family: String,
    /// The kind of model, as in "Logistic regression".
    pub title: String,
    pub response: &'a str,
    pub event: Option<&'a str>,
    pub classes: Option<&'a Classes>,
    /// What an exponentiated coefficient is called, if it means anything.
    pub ratio: Option<&'static str>,
    pub penalty: Penalty,
    pub tune: Tune,
    /// The tuning rule in words.
    #[serde(skip)]
    pub rule: &'static str,
    pub refit: bool,
    pub rows_used: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observations: Option<f64>,
    pub rows_dropped: usize,
    pub external_rows: usize,
    #[serde(serialize_with = "as_map")]
    pub blanks: &'a [(String, f64)],
    pub auxiliary: &'a [String],
    /// The predictors' names, to which positions refer.
    #[serde(skip)]
    pub names: &'a [String],
    pub transforms: Named<'a, Transform>,
    pub terms: &'a [TermDescription],
    #[serde(skip)]
    pub sds: &'a [f64],
    pub steps: Named<'a, f64>,
    pub intercept: f64,
    pub coefficients: Named<'a, f64>,
    pub lambda: Option<f64>,
    /// Infinite without a ball, which JSON writes as null.
    pub radius: Option<f64>,
    /// Always true: a point that does not converge ends the path or is an error.
    pub converged: bool,
    pub path_ended: Option<String>,
    pub notes: &'a [Note],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_likelihood: Option<f64>,
    #[serde(flatten)]
    pub correction: Option<CorrectionSummary<'a>>,
    #[serde(flatten)]
    pub inference: Option<InferenceSummary<'a>>,
    #[serde(flatten)]
    pub posterior: Option<PosteriorSummary<'a>>,
    #[serde(flatten)]
    pub adaptive: Option<AdaptiveSummary<'a>>,
    #[serde(flatten)]
    pub random: Option<RandomSummary<'a>>,
    #[serde(flatten)]
    pub survival: Option<&'a SurvivalPart>,
    #[serde(flatten)]
    pub survey: Option<&'a SurveyPart>,
    /// The model's place on the path, unless it is not on it.
    pub chosen: Option<usize>,
    pub path: Vec<PointSummary<'a>>,
}

/// A [`Correction`] by name.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are those of `Correction`")]
pub struct CorrectionSummary<'a> {
    pub naive_intercept: Option<f64>,
    pub naive_coefficients: Option<Named<'a, f64>>,
    pub reliability: Named<'a, f64>,
    pub reading_reliability: Named<'a, f64>,
    pub repeated_rows: Named<'a, usize>,
    pub correlated_errors: Vec<Vec<&'a str>>,
    pub ridge: Option<f64>,
    pub shrinkage: Option<f64>,
    pub misclassified: &'a [String],
    pub unseparated: Vec<&'a str>,
}

/// An [`Inference`] by name.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are those of `Inference`")]
pub struct InferenceSummary<'a> {
    pub standard_errors: Named<'a, f64>,
    pub intercept_standard_error: f64,
    pub intervals: Option<Named<'a, [f64; 2]>>,
    pub intercept_interval: Option<[f64; 2]>,
    pub p_values: Option<Named<'a, f64>>,
    pub intercept_p_value: Option<f64>,
    pub joint_tests: &'a [JointTest],
    #[serde(skip)]
    pub covariance: &'a [Vec<f64>],
    pub sandwich: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attenuation: Option<Attenuation<'a>>,
}

/// A [`Posterior`] by name.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are those of `Posterior`")]
pub struct PosteriorSummary<'a> {
    pub inclusion: Named<'a, f64>,
    pub intervals: Named<'a, [f64; 2]>,
    pub intercept_interval: Option<[f64; 2]>,
    pub standard_deviations: Named<'a, f64>,
    pub forced: Vec<&'a str>,
    pub credible_sets: Vec<CredibleSet<&'a str>>,
    pub expected_false_picks: f64,
    pub expected_missed: f64,
    pub monte_carlo_error: f64,
}

/// A [`Dilution`](crate::Dilution) by name.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Attenuation<'a> {
    pub columns: Vec<&'a str>,
    pub matrix: &'a [Vec<f64>],
}

/// An [`Adaptive`] by name, without the factors that are infinite.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are those of `Adaptive`")]
pub struct AdaptiveSummary<'a> {
    pub gamma: f64,
    pub initial: Initial,
    pub penalty_factors: Named<'a, f64>,
    pub cv_grid: Vec<GridCell>,
}

/// The cross-validated error of one initial fit, exponent and λ.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it all")]
pub struct GridCell {
    pub initial: Initial,
    pub gamma: f64,
    pub lambda: f64,
    pub cv_mean: f64,
    pub cv_se: f64,
}

/// A [`RandomPart`] by name.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are those of `RandomPart`")]
pub struct RandomSummary<'a> {
    pub group: &'a str,
    pub random_slopes: &'a [String],
    pub reml: bool,
    pub variance_components: VarianceComponents<'a>,
    pub random_effects: Named<'a, &'a [f64]>,
}

/// The variances of a mixed model.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct VarianceComponents<'a> {
    /// Of the noise, or NaN for a family without a dispersion, which JSON writes as null.
    pub residual: f64,
    /// The covariance of a subject's effects, intercept first.
    pub random: &'a [Vec<f64>],
}

/// A [`PathPoint`] by name. The outer options are whether the path was cross-validated.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are those of `PathPoint`")]
pub struct PointSummary<'a> {
    pub lambda: f64,
    pub radius: f64,
    pub intercept: f64,
    pub coefficients: Named<'a, f64>,
    pub kkt: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cv_mean: Option<Option<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cv_se: Option<Option<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub criterion: Option<f64>,
}

impl Summary<'_> {
    /// A predictor's name with its transform, as in `log(dose)`.
    pub fn label(&self, column: usize) -> String {
        label(self.names, self.transforms.entries(), column)
    }

    /// The 95% interval of a column's coefficient, or of the intercept, whichever method gave it.
    pub fn interval(&self, column: Option<usize>) -> Option<[f64; 2]> {
        let (intercept, terms) = match (&self.posterior, &self.inference) {
            (Some(own), _) => (own.intercept_interval, &own.intervals),
            (None, own) => (own.as_ref()?.intercept_interval, own.as_ref()?.intervals.as_ref()?),
        };
        column.map_or(intercept, |column| terms.get(column).copied())
    }
}

pub(super) fn label(names: &[String], transforms: &[(usize, Transform)], column: usize) -> String {
    match transforms.binary_search_by_key(&column, |own| own.0) {
        Ok(at) => format!("{}({})", transforms[at].1, names[column]),
        Err(_) => names[column].clone(),
    }
}

impl Fit {
    /// The fit by name, ready to serialise as the command's `--json` does.
    ///
    /// ```
    /// use undilute::{Options, Penalty, Table};
    ///
    /// let table = Table::new([("x", vec![1.0, 2.0, 4.0].into()), ("y", vec![1.0, 3.0, 4.0].into())])?;
    /// let fit = Options::new().penalty(Penalty::None).fit(&table, "y")?;
    /// assert_eq!(serde_json::to_value(fit.summary())?["coefficients"]["x"], fit.coefficient("x"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn summary(&self) -> Summary<'_> {
        let Self {
            response,
            names,
            coefficients,
            rows_used,
            observations,
            dropped,
            terms: described,
            groups: _,
            sds,
            steps,
            survival,
            survey,
            external_rows,
            blanks,
            auxiliary,
            posterior,
            transforms,
            classes,
            penalty,
            tune,
            refitted,
            path,
            chosen,
            stopped,
            correction,
            inference,
            adaptive,
            random,
            notes,
            model,
            encoder: _,
        } = self;
        let traits = model.family().traits();
        Summary {
            family: model.family().to_string(),
            title: format!(
                "{}{} regression",
                traits.title,
                if random.is_some() { " mixed" } else { "" }
            ),
            response,
            event: model.event(),
            classes: classes.as_ref(),
            ratio: traits.ratio,
            penalty: *penalty,
            tune: *tune,
            rule: tune.description(),
            refit: *refitted,
            rows_used: *rows_used,
            observations: *observations,
            rows_dropped: dropped.rows,
            external_rows: *external_rows,
            blanks,
            auxiliary,
            posterior: posterior.as_ref().map(|part| part.summary(names)),
            names,
            transforms: Named::new(names, transforms),
            terms: described,
            sds,
            steps: Named::new(names, steps),
            intercept: coefficients.intercept,
            coefficients: terms(names, coefficients),
            lambda: self.level().map(|level| level.lambda),
            radius: self.level().map(|level| level.radius),
            converged: true,
            path_ended: stopped.map(|stop| stop.to_string()),
            notes,
            log_likelihood: (random.as_ref().map(|random| random.summary.log_likelihood))
                .or_else(|| inference.as_ref()?.log_likelihood)
                .or_else(|| survival.as_ref()?.log_likelihood),
            correction: correction.as_ref().map(|part| part.summary(names)),
            inference: inference.as_ref().map(|part| part.summary(names, coefficients)),
            adaptive: adaptive.as_ref().map(|part| part.summary(names)),
            random: random.as_ref().map(|part| part.summarised(traits.loss.has_dispersion())),
            survival: survival.as_ref(),
            survey: survey.as_ref(),
            chosen: *chosen,
            path: path.iter().map(|point| point.summary(names, tune.cross_validates())).collect(),
        }
    }
}

impl Correction {
    fn summary<'a>(&'a self, names: &'a [String]) -> CorrectionSummary<'a> {
        let Self {
            naive,
            reliability,
            reading_reliability,
            correlated,
            ridge,
            shrinkage,
            repeated_rows,
            misclassified,
            unseparated,
        } = self;
        CorrectionSummary {
            naive_intercept: naive.as_ref().map(|naive| naive.intercept),
            naive_coefficients: naive.as_ref().map(|naive| terms(names, naive)),
            reliability: Named::new(names, reliability),
            reading_reliability: Named::new(names, reading_reliability),
            repeated_rows: Named::new(names, repeated_rows),
            correlated_errors: correlated.iter().map(|set| listed(names, set)).collect(),
            ridge: *ridge,
            shrinkage: *shrinkage,
            misclassified,
            unseparated: listed(names, unseparated),
        }
    }
}

impl Inference {
    fn summary<'a>(&'a self, names: &'a [String], of: &Coefficients) -> InferenceSummary<'a> {
        let Self {
            standard_errors,
            margins,
            freedom: _,
            covariance,
            p_values,
            joint_tests,
            sandwich,
            log_likelihood: _,
            dilution,
        } = self;
        let around = |value: f64, margin: f64| [value - margin, value + margin];
        let intervals = |margins: &Coefficients| {
            let each = margins.terms.iter().map(|&(j, margin)| (j, around(of.get(j), margin)));
            Named::new(names, Vec::from_iter(each))
        };
        InferenceSummary {
            standard_errors: terms(names, standard_errors),
            intercept_standard_error: standard_errors.intercept,
            intervals: margins.as_ref().map(intervals),
            intercept_interval: margins
                .as_ref()
                .map(|margins| around(of.intercept, margins.intercept)),
            p_values: p_values.as_ref().map(|all| terms(names, all)),
            intercept_p_value: p_values
                .as_ref()
                .filter(|_| standard_errors.intercept > 0.0)
                .map(|all| all.intercept),
            joint_tests,
            covariance,
            sandwich: *sandwich,
            attenuation: (dilution.as_ref()).map(|own| Attenuation {
                columns: listed(names, &own.columns),
                matrix: &own.attenuation,
            }),
        }
    }
}

impl Posterior {
    fn summary<'a>(&'a self, names: &'a [String]) -> PosteriorSummary<'a> {
        let Self {
            inclusion,
            intervals,
            intercept_interval,
            standard_deviations,
            forced,
            credible_sets,
            expected_false_picks,
            expected_missed,
            monte_carlo_error,
        } = self;
        let set = |set: &CredibleSet| CredibleSet {
            columns: listed(names, &set.columns),
            probability: set.probability,
        };
        PosteriorSummary {
            inclusion: Named::new(names, inclusion),
            intervals: Named::new(names, intervals),
            intercept_interval: *intercept_interval,
            standard_deviations: Named::new(names, standard_deviations),
            forced: listed(names, forced),
            credible_sets: credible_sets.iter().map(set).collect(),
            expected_false_picks: *expected_false_picks,
            expected_missed: *expected_missed,
            monte_carlo_error: *monte_carlo_error,
        }
    }
}

impl Adaptive {
    fn summary<'a>(&self, names: &'a [String]) -> AdaptiveSummary<'a> {
        let Self { initial, gamma, penalty_factors, cv_grid } = self;
        let finite =
            penalty_factors.iter().copied().enumerate().filter(|factor| factor.1.is_finite());
        let cells = cv_grid.iter().flat_map(|&AdaptiveCurve { initial, gamma, ref errors }| {
            errors.iter().map(move |&(lambda, error)| GridCell {
                initial,
                gamma,
                lambda,
                cv_mean: error.value,
                cv_se: error.standard_error,
            })
        });
        AdaptiveSummary {
            gamma: *gamma,
            initial: *initial,
            penalty_factors: Named::new(names, Vec::from_iter(finite)),
            cv_grid: cells.collect(),
        }
    }
}

impl RandomPart {
    fn summarised(&self, has_dispersion: bool) -> RandomSummary<'_> {
        let Self { group, subjects, slopes, reml, summary, for_noisy_rows: _ } = self;
        let effects = Vec::from_iter(summary.effects.iter().map(Vec::as_slice).enumerate());
        RandomSummary {
            group,
            random_slopes: slopes,
            reml: *reml,
            variance_components: VarianceComponents {
                residual: if has_dispersion { summary.residual_variance } else { f64::NAN },
                random: &summary.covariance,
            },
            random_effects: Named::new(subjects, effects),
        }
    }
}

impl PathPoint {
    fn summary<'a>(&'a self, names: &'a [String], validated: bool) -> PointSummary<'a> {
        let Self { level, coefficients, kkt, cv, criterion, solved: _ } = self;
        PointSummary {
            lambda: level.lambda,
            radius: level.radius,
            intercept: coefficients.intercept,
            coefficients: terms(names, coefficients),
            kkt: *kkt,
            cv_mean: validated.then_some(cv.map(|cv| cv.value)),
            cv_se: validated.then_some(cv.map(|cv| cv.standard_error)),
            criterion: *criterion,
        }
    }
}

fn as_map<S: Serializer>(pairs: &[(String, f64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

fn terms<'a>(names: &'a [String], coefficients: &'a Coefficients) -> Named<'a, f64> {
    Named::new(names, &coefficients.terms)
}

fn listed<'a>(names: &'a [String], columns: &[usize]) -> Vec<&'a str> {
    columns.iter().map(|&column| names[column].as_str()).collect()
}
