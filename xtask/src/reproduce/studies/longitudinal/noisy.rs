//! Bias and coverage when a baseline covariate and a changing one are read with error.

use std::fmt;

use anyhow::{Context, Result};
use undilute::mesim::{Family, Stream};
use undilute::{Options, Penalty, Table};

use super::{SIMULATED, VISITS};
use crate::reproduce::runner::Simulation;
use crate::reproduce::studies::Y;
use crate::reproduce::{Report, Runner};

const RELIABILITY: f64 = 0.6;
const SLOPES: [f64; 2] = [0.6, 0.8];
const MEASURES: [&str; 6] = [
    "bias of the baseline slope",
    "bias of the changing slope",
    "bias of the subjects' variance",
    "bias of the residual variance",
    "coverage of the baseline slope",
    "coverage of the changing slope",
];

struct Outcome(&'static str, Family);

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0)
    }
}

fn draw(outcome: &Outcome, rng: &mut Stream) -> Result<Table<'static>> {
    let error_sd = (1.0 / RELIABILITY - 1.0).sqrt();
    let [mut baselines, mut changing, mut subjects, mut eta] = [(); 4].map(|()| Vec::new());
    for subject in 0..200 {
        let [baseline, error, level, intercept] = [(); 4].map(|()| rng.normal());
        for _ in 0..VISITS {
            let value = 0.3 * baseline + 0.41_f64.sqrt() * level + 0.5_f64.sqrt() * rng.normal();
            baselines.push(baseline + error_sd * error);
            changing.push(value + error_sd * rng.normal());
            subjects.push(f64::from(subject));
            eta.push(SLOPES[0] * baseline + SLOPES[1] * value + intercept);
        }
    }
    let table = Table::numbered([baselines.into(), changing.into()])?;
    Ok(table.with(SIMULATED.subject, subjects)?.with(Y, outcome.1.sample(&eta, rng)?)?)
}

fn measure(table: &Table, is_corrected: &bool) -> Result<[f64; 6]> {
    let mut options = Options::new().group(SIMULATED.subject).penalty(Penalty::None);
    options.error.reliability.all = is_corrected.then_some(RELIABILITY);
    let fit = options.fit(table, Y)?;
    let margins =
        fit.inference.as_ref().and_then(|own| own.margins.as_ref()).context("no intervals")?;
    let variances = &fit.random.as_ref().context("no random part")?.summary;
    let errors = [0, 1].map(|j| fit.coefficients.get(j) - SLOPES[j]);
    let shares = [
        errors[0] / SLOPES[0],
        errors[1] / SLOPES[1],
        variances.covariance[0][0] - 1.0,
        variances.residual_variance - 1.0,
        f64::from(errors[0].abs() <= margins.get(0)),
        f64::from(errors[1].abs() <= margins.get(1)),
    ];
    Ok(shares.map(|share| 100.0 * share))
}

pub fn run(runner: Runner, report: &mut Report) -> Result<()> {
    let results = runner.run(Simulation {
        name: "noisy",
        replicates: 500,
        settings: &[
            Outcome("Gaussian", Family::Gaussian { sd: 1.0 }),
            Outcome("binary", Family::Binomial),
        ],
        methods: &[("ignoring error", false), ("corrected", true)],
        measures: MEASURES,
        draw,
        measure,
    })?;
    report.section("Noisy covariates", SETTINGS);
    report.account_for(&results);
    for measure in MEASURES {
        report.text(&format!("The {measure}, in percent:\n\n{}", results.means(measure, 1)));
    }
    Ok(())
}

const SETTINGS: &str = "\
There are 200 subjects with five visits. A baseline covariate, read once, has a slope of 0.6. One
that changes, read at each visit, has a slope of 0.8, half its variance between subjects, and a
correlation of 0.3 with the first. Both have a variance of 1 and a stated reliability of 0.6. The
random intercept has a variance of 1, and so has the Gaussian noise; a binary outcome has no residual
variance to estimate. Fits have no penalty, and intervals are nominally 95%.";
