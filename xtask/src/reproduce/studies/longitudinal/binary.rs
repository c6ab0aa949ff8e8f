//! Selection for a binary outcome, with and without a model of the subjects.

use std::fmt;

use anyhow::Result;
use undilute::mesim::{Covariates, Family, Longitudinal, Panel, Stream, coefficients};
use undilute::{Options, Penalty};

use super::{ANGLE, SIMULATED, with_subjects};
use crate::reproduce::runner::Simulation;
use crate::reproduce::studies::{Y, score_fit, simulated_table};
use crate::reproduce::{Report, Runner};

const FALSE_PICKS: &str = "number of false picks";
const TRUE_PICKS: &str = "number of true picks";

/// The penalty of a mixed model, if subjects are modelled.
const METHODS: [(&str, Option<Penalty>); 3] = [
    ("ignoring subjects", None),
    ("default", Some(Penalty::Lasso)),
    ("adaptive", Some(Penalty::Adaptive)),
];

/// The standard deviation of the random intercept.
struct Spread(f64);

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "SD {}", self.0)
    }
}

fn draw(spread: &Spread, rng: &mut Stream) -> Result<(Panel, Vec<f64>)> {
    let truth = coefficients(200, [(0, 1.5), (1, 0.75), (4, 1.0), (9, -0.75), (14, 0.5)])?;
    let covariates = Covariates::Ar1 { correlation: 0.5 };
    let model = Longitudinal { covariates, intercept_sd: spread.0, ..Longitudinal::new(100, 6) };
    Ok((model.sample_family(Family::Binomial, &truth, rng)?, truth))
}

fn measure((panel, truth): &(Panel, Vec<f64>), penalty: &Option<Penalty>) -> Result<[f64; 3]> {
    let table = simulated_table(&panel.x, panel.y.clone())?;
    let fit = match *penalty {
        Some(penalty) => Options::new()
            .group(SIMULATED.subject)
            .penalty(penalty)
            .fit(&with_subjects(table, panel)?, Y)?,
        None => Options::new().fit(&table, Y)?,
    };
    let score = score_fit(&fit, truth)?;
    Ok([score.angle, score.false_positives as f64, score.true_positives as f64])
}

pub fn run(runner: Runner, report: &mut Report) -> Result<()> {
    let results = runner.run(Simulation {
        name: "binary",
        replicates: 50,
        settings: &[Spread(1.0), Spread(2.0)],
        methods: &METHODS,
        measures: [ANGLE, FALSE_PICKS, TRUE_PICKS],
        draw,
        measure,
    })?;
    report.section("A binary outcome", SETTINGS);
    report.account_for(&results);
    for measure in &results.measures {
        report.text(&format!("The mean {measure}:\n\n{}", results.means(measure, 2)));
    }
    Ok(())
}

const SETTINGS: &str = "\
There are 100 subjects, six visits and 200 columns with ρ = 0.5. The five effects, on the log odds,
are half of those above, and the random intercept has a standard deviation of 1 or 2. *Ignoring
subjects* is the cross-validated lasso on the same rows. The others are logistic mixed models,
chosen by the extended BIC and refitted.";
