//! The default fit under measurement error: its accuracy, and whether it is as sure as it says.

use std::fmt;

use anyhow::{Context, Error, Result};
use undilute::mesim::Stream;
use undilute::{Family, Options};
use undilute_cli::plot::{Axis, Figure, Ink, Layer, Panel};

use super::{Study, Y, known_error, score_fit, simulated_table};
use crate::designs::selection::{self, Data, Setting};
use crate::reproduce::report::table;
use crate::reproduce::results::Results;
use crate::reproduce::runner::Simulation;
use crate::reproduce::sample::Sample;
use crate::reproduce::{Report, Runner};

pub const STUDY: Study = Study {
    name: "posterior",
    title: "Selection by posterior probability",
    question: "Is the default fit under measurement error as sure as it says it is?",
    run,
};

const REPLICATES: usize = 25;
const METHOD: &str = "default";
/// Each design's name, and how its true covariates are correlated.
const DESIGNS: [(&str, &str); 12] = [
    ("A1", "none"),
    ("A2", "none"),
    ("A3", "AR(1), 0.5"),
    ("A4", "AR(1), 0.5"),
    ("B", "AR(1), 0.5"),
    ("D", "AR(1), 0.5"),
    ("E", "AR(1), 0.7"),
    ("F", "five factors"),
    ("G", "AR(1), 0.9"),
    ("D:gaussian", "AR(1), 0.5"),
    ("D:poisson", "AR(1), 0.5"),
    ("noise", "AR(1), 0.5"),
];
/// The design whose columns are hardest to tell apart.
const HARDEST: &str = "G";

const ERROR: &str = "ℓ1 error";
const TRUE_PICKS: &str = "true picks";
const FALSE_PICKS: &str = "false picks";
const EXPECTED_FALSE: &str = "expected false picks";
const EMPTY: &str = "share of models empty";
const SETS: &str = "sets";
const TRUE_SETS: &str = "sets with an effect";
const SET_COLUMNS: &str = "columns in sets";
const INTERVALS: &str = "intervals";
const COVERING: &str = "intervals that cover";
const TOTALS: [&str; 10] = [
    ERROR,
    TRUE_PICKS,
    FALSE_PICKS,
    EXPECTED_FALSE,
    EMPTY,
    SETS,
    TRUE_SETS,
    SET_COLUMNS,
    INTERVALS,
    COVERING,
];

/// Each bin's least probability, and the names of its three measures.
macro_rules! bins {
    ($($least:literal),*) => {
        [$(($least, [
            concat!("columns from ", $least),
            concat!("expected effects from ", $least),
            concat!("effects from ", $least),
        ])),*]
    };
}
const BINS: [(f64, [&str; 3]); 6] = bins![0.01, 0.1, 0.3, 0.5, 0.7, 0.9];
const MEASURES: usize = TOTALS.len() + 3 * BINS.len();

struct Design(Setting);

impl fmt::Display for Design {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.name)
    }
}

fn draw(design: &Design, rng: &mut Stream) -> Result<(Data, Family)> {
    let data = design.0.draw(rng.uniform().to_bits(), 0).map_err(Error::from_boxed)?;
    let family = match design.0.family {
        mesim::Family::Binomial => Family::Binomial,
        mesim::Family::Poisson => Family::Poisson,
        _ => Family::Gaussian,
    };
    Ok((data, family))
}

fn measure((data, family): &(Data, Family), _: &()) -> Result<[f64; MEASURES]> {
    let table = simulated_table(&data.readings, data.response.clone())?;
    let options = Options::new().family(family.clone()).error(known_error(&table, &data.variances));
    let fit = undilute::fit(&table, Y, &options)?;
    let posterior = fit.posterior.as_ref().context("the fit has no posterior")?;
    let (truth, sets, score) =
        (&data.truth, &posterior.credible_sets, score_fit(&fit, &data.truth)?);
    let has_effect = |&column: &usize| truth[column] != 0.0;
    let covers = |&&(j, [low, high]): &&(usize, [f64; 2])| (low..=high).contains(&truth[j]);
    let totals = [
        score.l1_error,
        score.true_positives as f64,
        score.false_positives as f64,
        posterior.expected_false_picks,
        f64::from(posterior.intervals.is_empty()),
        sets.len() as f64,
        sets.iter().filter(|set| set.columns.iter().any(has_effect)).count() as f64,
        sets.iter().map(|set| set.columns.len() as f64).sum(),
        posterior.intervals.len() as f64,
        posterior.intervals.iter().filter(covers).count() as f64,
    ];
    let mut bins = [[0.0; 3]; BINS.len()];
    for (column, probability) in &posterior.inclusion {
        if let Some(bin) = BINS.iter().rposition(|bin| bin.0 <= *probability) {
            let [columns, expected, effects] = &mut bins[bin];
            *columns += 1.0;
            *expected += probability;
            *effects += f64::from(has_effect(column));
        }
    }
    Ok([&totals[..], bins.as_flattened()].concat()[..].try_into()?)
}

fn run(runner: Runner, report: &mut Report) -> Result<()> {
    let designs = DESIGNS.iter().map(|design| selection::named(design.0).map(Design));
    let designs = designs.collect::<Result<Vec<_>, _>>().map_err(Error::from_boxed)?;
    let measures = [&TOTALS[..], BINS.map(|bin| bin.1).as_flattened()].concat();
    let results = runner.run(Simulation {
        name: "posterior",
        replicates: REPLICATES,
        settings: &designs,
        methods: &[(METHOD, ())],
        measures: measures[..].try_into()?,
        draw,
        measure,
    })?;
    report.section("Settings", SETTINGS);
    report.text(&describe(&designs, runner)?);
    report.account_for(&results);

    let all = Vec::from_iter(0..DESIGNS.len());
    let hardest = Vec::from_iter(all.iter().copied().filter(|&at| DESIGNS[at].0 == HARDEST));
    let panels = [
        calibration(&results, &all, "All designs"),
        calibration(&results, &hardest, &format!("Design {HARDEST} alone")),
    ];
    report.section("Calibration", CALIBRATION);
    let caption = "Stated probability against the share that is true, with two standard errors.";
    report.figure("calibration", caption, &Figure::new(panels))?;

    let picks = [ERROR, TRUE_PICKS, FALSE_PICKS, EXPECTED_FALSE, EMPTY];
    report.section("Accuracy", ACCURACY);
    report.text(&results.by_setting(&picks.map(|name| (name.to_owned(), name)), |at, name| {
        results.sample(at, METHOD, name).mean_text(2)
    }));

    let [sure, _, truly] = BINS[BINS.len() - 1].1;
    let shares = [
        ("sets that hold an effect", [TRUE_SETS, SETS]),
        ("columns in a set", [SET_COLUMNS, SETS]),
        ("intervals that cover", [COVERING, INTERVALS]),
        ("picks over 0.9 that are true", [truly, sure]),
    ];
    report.section("Coverage", COVERAGE);
    report.text(&results.by_setting(&shares.map(|it| (it.0.to_owned(), it.1)), |at, &pair| {
        ratio(&results, &[at], pair).mean_text(2)
    }));
    Ok(())
}

/// A table of the designs, read from the first data set of each.
fn describe(designs: &[Design], runner: Runner) -> Result<String> {
    let range = |values: &[f64]| {
        let ends = [f64::min, f64::max].map(|end| values.iter().copied().reduce(end));
        let mut ends = Vec::from_iter(ends.iter().flatten().map(|end| format!("{end:.2}")));
        ends.dedup();
        ends.join(" to ")
    };
    let row = |(design, (name, correlation)): (&Design, (&str, &str))| -> Result<_> {
        let (Data { readings, variances, truth, .. }, _) = draw(design, &mut runner.stream(0))?;
        let sizes = Vec::from_iter(truth.iter().map(|it| it.abs()).filter(|&size| size > 0.0));
        let (shape, count) = (format!("{} × {}", readings.rows(), readings.cols()), sizes.len());
        let (effects, errors) = (range(&sizes), range(&variances));
        Ok(vec![name.into(), shape, correlation.into(), count.to_string(), effects, errors])
    };
    let rows = designs.iter().zip(DESIGNS).map(row).collect::<Result<Vec<_>>>()?;
    Ok(table(["setting", "n × p", "correlation", "effects", "their sizes", "error variance"], rows))
}

/// One measure's total over another's, in some settings together.
fn ratio(results: &Results, settings: &[usize], measures: [&str; 2]) -> Sample {
    let [part, whole] = measures.map(|measure| {
        let each = settings.iter().map(|&setting| results.sample(setting, METHOD, measure));
        each.reduce(|sum, next| sum.plus(&next)).unwrap_or(Sample(Vec::new()))
    });
    part.over(&whole)
}

fn calibration(results: &Results, settings: &[usize], title: &str) -> Panel {
    let dots = Vec::from_iter(BINS.iter().filter_map(|&(_, [columns, expected, effects])| {
        let [stated, found] = [expected, effects].map(|it| ratio(results, settings, [it, columns]));
        Some((stated.mean()?, found.mean()?, 2.0 * found.standard_error().unwrap_or(0.0)))
    }));
    let bar =
        |&(x, y, reach): &(f64, f64, f64)| [y - reach, y + reach].map(|y| (x, y.clamp(0.0, 1.0)));
    Panel::new(title, Axis::linear("stated probability"), Axis::linear("share with an effect"))
        .with(Layer::dashes([(0.0, 0.0), (1.0, 1.0)]).legend("perfect calibration"))
        .with(Layer::bars(dots.iter().map(bar)).ink(Ink::Series(0)))
        .with(Layer::points(dots.iter().map(|dot| (dot.0, dot.1))).ink(Ink::Series(0)))
}

const SETTINGS: &str = "\
Each data set is fitted as `undilute fit` does once the error variances are stated. The true
covariates are standard normal, and the errors normal and independent. The response is logistic,
unless the setting names another family. The effects are on the first five columns in A1 to A4,
20 columns apart in B, and otherwise at random places with random signs.
[The designs](../../../crates/posterior/examples/study/designs.rs) have the rest.";

const CALIBRATION: &str = "\
Columns are binned by their inclusion probability, from 0.01 up. Of those given 0.7, about 70%
should have an effect. A point above the line is too modest, and one below it is too sure.";

const ACCURACY: &str = "\
A pick is a column of the reported model. The ℓ1 error is ‖β̂ − β‖₁. The expected false picks are
what the fit itself reports, to be read against the false picks that it made.";

const COVERAGE: &str = "\
Credible sets and intervals claim 95%. The intervals are those of all picks, so that of a false
pick covers only if it holds zero. Each share is pooled over the replicates.";
