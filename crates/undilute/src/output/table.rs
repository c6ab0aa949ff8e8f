//! The one tidy table of coefficients, which the report, the CSV, Python and R all render.

use std::collections::{BTreeSet, HashMap};

use super::summary::Named;
use super::{FactorLevel, Fit, Summary, TermDescription, TermKind};

const INTERCEPT: &str = "(intercept)";

/// A row for the intercept if there is one, and then for each coefficient in the model and each
/// reference level of its factors.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CoefficientTable {
    /// What an effect is called if it is a ratio, such as "odds ratio". Otherwise it is a difference.
    pub ratio: Option<&'static str>,
    /// The rows, in the order of the predictors.
    pub rows: Vec<TableRow>,
}

/// One row of a [`CoefficientTable`]. What does not apply to it, or is not valid, is absent.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct TableRow {
    /// The coefficient's name with any transform, as in `sex=male` or `log(dose)`.
    pub name: String,
    /// Its position in [`Fit::names`], unless it is the intercept or a reference level.
    pub column: Option<usize>,
    /// The term that it belongs to.
    pub term: String,
    /// That term's sort, unless it is the intercept.
    pub kind: Option<TermKind>,
    /// A factor's level, or which of the term's several coefficients it is.
    pub level: Option<String>,
    /// Whether the term's other levels are compared with this one.
    pub reference: bool,
    /// Whether the posterior was made to keep it.
    pub forced: bool,
    /// The observations at a factor's level.
    pub rows: Option<f64>,
    /// The events among them.
    pub events: Option<f64>,
    /// The coefficient, for one unit.
    pub estimate: Option<f64>,
    /// Its standard error.
    pub standard_error: Option<f64>,
    /// Its 95% confidence or credible interval.
    pub interval: Option<[f64; 2]>,
    /// Its two-sided p-value.
    pub p_value: Option<f64>,
    /// The p-value of all the term's coefficients together.
    pub joint_p_value: Option<f64>,
    /// The posterior probability that the term has an effect.
    pub probability: Option<f64>,
    /// The coefficient if measurement error is ignored.
    pub naive: Option<f64>,
    /// The share of the predictor's variance that is signal.
    pub reliability: Option<f64>,
    /// That share in a single one of its readings.
    pub reading_reliability: Option<f64>,
    /// The change in the predictor that its effect is for. A spline has no one effect.
    pub step: Option<f64>,
    /// The ratio or the difference for that step.
    pub effect: Option<f64>,
    /// Its 95% interval.
    pub effect_interval: Option<[f64; 2]>,
    /// The same effect if measurement error is ignored.
    pub naive_effect: Option<f64>,
}

/// One column of a [`CoefficientTable`].
#[derive(Debug, Clone, PartialEq)]
pub enum Cells {
    /// Names and labels.
    Text(Vec<Option<String>>),
    /// Numbers, with NaN for a blank.
    Numbers(Vec<f64>),
    /// Yes or no.
    Flags(Vec<bool>),
}

impl Cells {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Text(cells) => cells.len(),
            Self::Numbers(cells) => cells.len(),
            Self::Flags(cells) => cells.len(),
        }
    }

    fn is_blank(&self) -> bool {
        match self {
            Self::Text(cells) => cells.iter().all(Option::is_none),
            Self::Numbers(cells) => cells.iter().all(|cell| cell.is_nan()),
            Self::Flags(cells) => !cells.contains(&true),
        }
    }
}

impl CoefficientTable {
    /// The rows but for the intercept's.
    pub fn effects(&self) -> &[TableRow] {
        &self.rows[self.rows.iter().take_while(|row| row.kind.is_none()).count()..]
    }

    /// Whether any effect is for other than one unit.
    pub fn has_steps(&self) -> bool {
        self.rows.iter().any(|row| row.step.is_some_and(|step| step != 1.0))
    }

    /// The table by named column. The name, the term and the estimate are always there, and any
    /// other column only if it holds something. Differences for one unit would repeat the estimates.
    pub fn columns(&self) -> Vec<(&'static str, Cells)> {
        let rows = || self.rows.iter();
        let text = |of: fn(&TableRow) -> Option<&String>| {
            Cells::Text(rows().map(|row| of(row).cloned()).collect())
        };
        let flags = |of: fn(&TableRow) -> bool| Cells::Flags(rows().map(of).collect());
        let numbers = |of: fn(&TableRow) -> Option<f64>| {
            Cells::Numbers(rows().map(|row| of(row).unwrap_or(f64::NAN)).collect())
        };
        let mut columns = vec![
            ("name", text(|row| Some(&row.name))),
            ("term", text(|row| Some(&row.term))),
            ("level", text(|row| row.level.as_ref())),
            ("reference", flags(|row| row.reference)),
            ("rows", numbers(|row| row.rows)),
            ("events", numbers(|row| row.events)),
            ("estimate", numbers(|row| row.estimate)),
            ("standard_error", numbers(|row| row.standard_error)),
            ("low", numbers(|row| Some(row.interval?[0]))),
            ("high", numbers(|row| Some(row.interval?[1]))),
            ("p_value", numbers(|row| row.p_value)),
            ("joint_p_value", numbers(|row| row.joint_p_value)),
            ("probability", numbers(|row| row.probability)),
            ("forced", flags(|row| row.forced)),
            ("naive", numbers(|row| row.naive)),
            ("reliability", numbers(|row| row.reliability)),
            ("reading_reliability", numbers(|row| row.reading_reliability)),
        ];
        if self.ratio.is_some() || self.has_steps() {
            let [effect, low, high, naive] = match self.ratio {
                Some(_) => ["ratio", "ratio_low", "ratio_high", "naive_ratio"],
                None => ["difference", "difference_low", "difference_high", "naive_difference"],
            };
            columns.extend([
                ("step", numbers(|row| row.step)),
                (effect, numbers(|row| row.effect)),
                (low, numbers(|row| Some(row.effect_interval?[0]))),
                (high, numbers(|row| Some(row.effect_interval?[1]))),
                (naive, numbers(|row| row.naive_effect)),
            ]);
        }
        columns
            .retain(|(key, cells)| ["name", "term", "estimate"].contains(key) || !cells.is_blank());
        columns
    }
}

impl Fit {
    /// The coefficients as a paper would list them.
    ///
    /// ```
    /// use undilute::{Labels, Options, Penalty, Table};
    ///
    /// let arm = Labels::new(["drug", "drug", "placebo", "placebo"].into_iter().map(Some));
    /// let table = Table::new([("arm", arm.into()), ("y", vec![1.0, 2.0, 4.0, 7.0].into())])?;
    /// let rows = Options::new().penalty(Penalty::None).fit(&table, "y")?.table().rows;
    /// assert!(rows[1].reference && rows[1].name == "arm=drug" && rows[1].rows == Some(2.0));
    /// assert!((rows[2].estimate.unwrap() - 4.0).abs() < 1e-9);
    /// # Ok::<(), undilute::Error>(())
    /// ```
    pub fn table(&self) -> CoefficientTable {
        let source = Source::new(self.summary());
        // An intercept can be exactly zero, as in the empty model of two equal classes.
        let has_intercept = self.survival.is_none()
            && (self.coefficients.intercept != 0.0
                || self.coefficients.terms.is_empty()
                || self.path.iter().any(|point| point.coefficients.intercept != 0.0)
                || source.fit.interval(None).is_some_and(|own| own != [0.0; 2]));
        let mut rows = Vec::from_iter(has_intercept.then(|| source.intercept()));

        // An estimate of exactly zero still has its standard error or interval.
        let errors = self.inference.iter().flat_map(|own| &own.standard_errors.terms);
        let mut columns =
            BTreeSet::from_iter(self.coefficients.terms.iter().chain(errors).map(|own| own.0));
        columns.extend(self.posterior.iter().flat_map(|own| &own.intervals).map(|own| own.0));
        let mut end = 0;
        while let Some(&column) = columns.range(end..).next() {
            let term = self.description(column);
            end = term.map_or(column + 1, |term| term.columns.end);
            match term {
                Some(term) => rows.extend(source.term(term)),
                None => rows.push(source.coefficient(column, TermKind::Number)),
            }
        }
        CoefficientTable { ratio: source.fit.ratio, rows }
    }

    /// The term that a column belongs to, as in `ethnicity` for `ethnicity=white`.
    pub fn term_of(&self, column: usize) -> String {
        self.description(column).map_or_else(|| self.label(column), |term| term.label.clone())
    }

    fn description(&self, column: usize) -> Option<&TermDescription> {
        let at = self.terms.partition_point(|term| term.columns.end <= column);
        self.terms.get(at).filter(|term| term.columns.contains(&column))
    }
}

/// A summary, with its joint tests by their terms.
struct Source<'a> {
    fit: Summary<'a>,
    joint: HashMap<&'a str, f64>,
}

impl<'a> Source<'a> {
    fn new(fit: Summary<'a>) -> Self {
        let tests = fit.inference.iter().flat_map(|own| own.joint_tests);
        Self { joint: tests.map(|test| (test.term.as_str(), test.p_value)).collect(), fit }
    }

    fn intercept(&self) -> TableRow {
        let (fit, inference) = (&self.fit, self.fit.inference.as_ref());
        TableRow {
            name: INTERCEPT.to_owned(),
            term: INTERCEPT.to_owned(),
            estimate: Some(fit.intercept),
            standard_error: inference.map(|own| own.intercept_standard_error),
            interval: fit.interval(None),
            p_value: inference.and_then(|own| own.intercept_p_value),
            naive: fit.correction.as_ref().and_then(|own| own.naive_intercept),
            ..TableRow::default()
        }
    }

    fn term(&self, term: &TermDescription) -> Vec<TableRow> {
        let reference = term.levels.first().filter(|_| term.levels.len() > term.columns.len());
        let reference = reference.map(|level| TableRow {
            name: format!("{}={}", term.label, level.label),
            kind: Some(term.kind),
            reference: true,
            ..TableRow::default()
        });
        let coefficients = term.columns.clone().map(|column| self.coefficient(column, term.kind));
        let mut rows = Vec::from_iter(reference.into_iter().chain(coefficients));
        for (at, row) in rows.iter_mut().enumerate() {
            row.term = term.label.clone();
            row.joint_p_value = self.joint.get(term.label.as_str()).copied();
            if let Some(FactorLevel { label, rows, events }) = term.levels.get(at) {
                row.level = Some(label.clone());
                (row.rows, row.events) = (Some(*rows as f64), events.map(|events| events as f64));
            } else if term.columns.len() > 1 {
                let rest =
                    row.name.strip_prefix(&term.label).filter(|_| term.kind == TermKind::Spline);
                row.level = Some(rest.unwrap_or(&row.name).to_owned());
            }
        }
        rows
    }

    fn coefficient(&self, column: usize, kind: TermKind) -> TableRow {
        let fit = &self.fit;
        let (inference, error, posterior) =
            (fit.inference.as_ref(), fit.correction.as_ref(), fit.posterior.as_ref());
        let of = |values: &Named<f64>| values.get(column).copied();
        let (estimate, interval) =
            (of(&fit.coefficients).unwrap_or(0.0), fit.interval(Some(column)));
        let naive = error.and_then(|own| Some(of(own.naive_coefficients.as_ref()?).unwrap_or(0.0)));
        let forced = posterior.is_some_and(|own| own.forced.contains(&fit.names[column].as_str()));
        let step = (kind != TermKind::Spline).then(|| of(&fit.steps).unwrap_or(1.0));
        let effect = |value: f64| match fit.ratio {
            Some(_) => Some((value * step?).exp()).filter(|ratio| ratio.is_normal()),
            None => Some(value * step?),
        };
        let effects = |[low, high]: [f64; 2]| {
            let (first, second) = effect(low).zip(effect(high))?;
            Some([first.min(second), first.max(second)])
        };
        TableRow {
            name: fit.label(column),
            column: Some(column),
            term: fit.label(column),
            kind: Some(kind),
            forced,
            estimate: Some(estimate),
            standard_error: inference.and_then(|own| of(&own.standard_errors)),
            interval,
            p_value: inference.and_then(|own| of(own.p_values.as_ref()?)),
            probability: posterior.filter(|_| !forced).and_then(|own| of(&own.inclusion)),
            naive,
            reliability: error.and_then(|own| of(&own.reliability)),
            reading_reliability: error.and_then(|own| of(&own.reading_reliability)),
            step,
            effect: effect(estimate),
            effect_interval: interval.and_then(effects),
            naive_effect: naive.and_then(effect),
            ..TableRow::default()
        }
    }
}
