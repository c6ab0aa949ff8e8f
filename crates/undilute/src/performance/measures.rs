//! The measures of predictions against outcomes.

use std::collections::HashMap;

use survival::{FollowUp, RiskSets, Ties};

use super::Performance;
use super::outcomes::Case;
use crate::error::{Result, at_least};
use crate::spec::{Family, Options, Penalty};
use crate::table::{Coding, Column, Table};

/// Scores each row's linear predictor. Rows are ranked only against those of their own fold:
/// models from different folds differ in level, which would make a pooled AUC too low.
pub(super) fn measure(
    family: &Family,
    cases: &[Case],
    eta: &[f64],
    folds: &[usize],
) -> Result<Performance> {
    let scored = Scored::new(cases, eta, folds);
    let rows = scored.cases.chunk_by(|a, b| a.row == b.row).count();
    at_least("a score", 1, "rows with an outcome and a prediction", rows)?;
    let mut performance = Performance {
        rows,
        rows_left_out: eta.len() - rows,
        calibration_slope: scored.calibration_slope(family),
        ..Performance::default()
    };
    if family.is_cox() {
        performance.concordance = scored.concordance(|case| case.time);
        return Ok(performance);
    }
    let loss = family.likelihood();
    let squared_error = scored.mean(|y, eta| (y - loss.mean(eta)).powi(2));
    if family.is_binomial() {
        // The AUC is the concordance of events that all come before the others are censored.
        performance.auc = scored.concordance(|case| 2.0 - case.y);
        performance.brier = Some(squared_error);
    } else {
        let centre = scored.mean(|y, _| y);
        let varies = scored.cases.array_windows().any(|[a, b]| a.y != b.y);
        let variance = scored.mean(|y, _| (y - centre).powi(2));
        performance.r_squared = varies.then(|| 1.0 - squared_error / variance);
        performance.rmse = Some(squared_error.sqrt());
    }
    performance.deviance = (!loss.is_least_squares())
        .then(|| scored.mean(|y, eta| 2.0 * (loss.at(y, eta).value - loss.least(y))));
    performance.calibration_intercept = scored.calibration_intercept(family);
    Ok(performance)
}

/// The cases that have a prediction.
struct Scored<'a> {
    cases: Vec<&'a Case>,
    eta: Vec<f64>,
    /// One number for each pair of a fold and a stratum.
    blocks: Vec<usize>,
}

impl<'a> Scored<'a> {
    fn new(cases: &'a [Case], eta: &[f64], folds: &[usize]) -> Self {
        let cases = Vec::from_iter(cases.iter().filter(|case| !eta[case.row].is_nan()));
        let strata = cases.iter().map(|case| case.stratum + 1).max().unwrap_or(1);
        Self {
            eta: cases.iter().map(|case| eta[case.row]).collect(),
            blocks: cases.iter().map(|case| folds[case.row] * strata + case.stratum).collect(),
            cases,
        }
    }

    fn each(&self, value: impl Fn(&Case) -> f64) -> Vec<f64> {
        self.cases.iter().map(|case| value(case)).collect()
    }

    /// The weighted mean of a function of the response and the linear predictor.
    fn mean(&self, value: impl Fn(f64, f64) -> f64) -> f64 {
        let terms = self.cases.iter().zip(&self.eta);
        terms.map(|(case, &eta)| case.weight * value(case.y, eta)).sum::<f64>()
            / self.cases.iter().map(|case| case.weight).sum::<f64>()
    }

    fn concordance(&self, time: fn(&Case) -> f64) -> Option<f64> {
        let (exit, event, entry) = (self.each(time), self.each(|case| case.y), self.entries());
        let (entry, strata) = (entry.as_deref(), Some(&self.blocks[..]));
        let follow_up = FollowUp { exit: &exit, event: &event, entry, strata, frequencies: None };
        let sets = RiskSets::new(follow_up, Ties::Breslow).ok()?;
        sets.concordance(&self.each(|case| case.weight), &self.eta)
    }

    fn entries(&self) -> Option<Vec<f64>> {
        self.cases.iter().map(|case| case.entry).collect()
    }

    fn calibration_intercept(&self, family: &Family) -> Option<f64> {
        let fit = self.refit(family, Options::new().offset("eta"))?;
        Some(fit.intercept)
    }

    fn calibration_slope(&self, family: &Family) -> Option<f64> {
        // Empty models differ only between folds, and a slope through those would mean nothing.
        let mut first = HashMap::new();
        let differs = |(block, &eta): (&usize, &f64)| *first.entry(*block).or_insert(eta) != eta;
        self.blocks.iter().zip(&self.eta).any(differs).then_some(())?;
        Some(self.refit(family, Options::new())?.get(0))
    }

    /// The unpenalised fit of the outcomes on the linear predictor, unless it has no solution.
    fn refit(&self, family: &Family, mut options: Options) -> Option<optim::Coefficients> {
        let mut columns = vec![
            ("eta", Column::from(&self.eta[..])),
            ("y", self.each(|case| case.y).into()),
            ("weight", self.each(|case| case.weight).into()),
        ];
        if family.is_cox() {
            let blocks = Vec::from_iter(self.blocks.iter().map(|&block| block as f64));
            columns
                .extend([("time", self.each(|case| case.time).into()), ("block", blocks.into())]);
            options = options.time("time").strata(["block"]);
            if let Some(entries) = self.entries() {
                columns.push(("entry", entries.into()));
                options = options.entry("entry");
            }
        }
        let table =
            Table::new(columns).ok()?.coded(Coding { unchecked: true, ..Coding::default() });
        let options = options.family(family.clone()).penalty(Penalty::None).weights("weight");
        Some(options.fit(&table.ok()?, "y").ok()?.coefficients)
    }
}
