//! The tables: their rows, who is timed on them, and the ratios that they report.

use std::path::Path;

use anyhow::Result;
use undilute::Family::{self, Binomial, Cox, Gaussian, Poisson};
use undilute::Penalty;
use undilute::mesim::Covariates;

use super::case::{Case, Group, Ratio, Source, shape};
use super::data::Dataset;
use super::entrants::*;
use super::problem::Task;
use super::simulate::{Layout, Simulation, VISITS};
use crate::designs::blanks::Scattered;

/// The variance of the error in noisy covariates, whose true variance is 1.
pub const ERROR_VARIANCE: f64 = 0.2;

const GENOTYPES: Covariates = Covariates::Genotypes { min_frequency: 0.05, max_frequency: 0.5 };
const KKT: &str = "the largest KKT violation, relative to λ";

const DEFAULTS: &[Entrant] = &[GLMNET, ADELIE, SKLEARN, SKLEARN_LARS];
const PATH_RATIOS: &[Ratio] = &[
    gain("gain on default", DEFAULTS),
    gain("gain on tight", &[GLMNET_TIGHT, ADELIE_TIGHT, SKLEARN_TIGHT, SKLEARN_LARS]),
];
pub const CV_RATIOS: &[Ratio] = &[
    gain("gain on serial", &[CV_GLMNET]),
    gain("gain on faster", &[CV_GLMNET, CV_GLMNET_PARALLEL]),
];

pub fn all() -> Vec<Group> {
    vec![
        path_group(
            "paths",
            "Lasso paths",
            five_shapes(Task::Path).into_iter().chain(square()).collect(),
        ),
        Group {
            ratios: CV_RATIOS,
            limit: 60.0,
            ..path_group("cv", "Ten-fold cross-validation", five_shapes(Task::CrossValidation))
        },
        Group {
            name: "cv-default",
            title: "Ten-fold cross-validation, each on its own default grid",
            quality: "for Undilute, the number of columns chosen",
            ratios: const { &[gain("gain", &[CV_GLMNET_PARALLEL])] },
            limit: 20.0,
            cases: both_families(
                Task::DefaultLasso,
                [(200, 1_000), (1_000, 10_000), (1_200, 1_200), (20_000, 200)]
                    .map(|(rows, cols)| (Simulation::new(rows, cols), ""))
                    .into(),
            ),
        },
        Group {
            ratios: const {
                &[
                    gain("gain on default", &[GLMNET, ADELIE, SKLEARN, SKGLM]),
                    gain(
                        "gain on tight",
                        &[GLMNET_TIGHT, ADELIE_TIGHT, SKLEARN_TIGHT, SKGLM_TIGHT],
                    ),
                ]
            },
            quality: "the largest KKT violation, relative to λ; for SCAD and MCP, the mean objective",
            limit: 12.0,
            ..path_group("variants", "Other families, penalties and storage", variants())
        },
        path_group("inputs", "Lasso paths on other kinds of input", inputs()),
        Group {
            ratios: const { &[gain("gain", &[GLMNET])] },
            quality: "the largest KKT violation, which for Undilute is its own certificate",
            ..path_group(
                "corrected",
                "The 39-radius corrected path, beside an uncorrected logistic path",
                noisy(Task::CorrectedPath, &[(200, 1_000), (1_000, 10_000)]),
            )
        },
        Group {
            name: "default-fit",
            title: "The default fit under measurement error, beside the default cv.glmnet",
            quality: "",
            ratios: CV_RATIOS,
            limit: 30.0,
            cases: noisy(Task::DefaultFit, &[(200, 500), (600, 500), (2_000, 500)]),
        },
        Group {
            name: "default-wide",
            title: "The default fit under measurement error, on very many columns",
            quality: "",
            ratios: &[],
            limit: 30.0,
            cases: noisy(Task::DefaultFit, &[(1_000, 100_000)]),
        },
        Group {
            name: "blanks-fit",
            title: "An unpenalised fit with blanks, beside ten imputations",
            quality: "the second coefficient, which is 0.8 in truth",
            ratios: const { &[gain("gain", &[MICE])] },
            limit: 30.0,
            cases: incomplete(),
        },
        Group {
            name: "blanks-lasso",
            title: "The cross-validated lasso, with and without blanks",
            quality: "the number of columns chosen",
            ratios: const { &[Ratio { title: "cost", over: &[WITH_BLANKS], under: UNDILUTE }] },
            limit: 30.0,
            cases: both_families(Task::DefaultLasso, vec![(Simulation::new(500, 10_000), "")]),
        },
        Group {
            name: "lars",
            title: "Every knot of the lasso",
            quality: "the number of knots",
            ratios: const { &[gain("gain", &[SKLEARN_KNOTS, LARS_KNOTS])] },
            limit: 25.0,
            cases: gaussian(Task::Knots, &[(200, 1_000), (1_000, 10_000)]),
        },
        Group {
            name: "adaptive",
            title: "The adaptive lasso's ten-fold search over three γ and 100 λ",
            quality: "the least cross-validated squared error",
            ratios: const { &[gain("gain", &[GLMNET_SEARCH])] },
            limit: 20.0,
            cases: gaussian(Task::AdaptiveSearch, &[(500, 50), (2_000, 200), (200, 1_000)]),
        },
        Group {
            name: "dcor",
            title: "Screening by distance correlation",
            quality: "the mean score",
            ratios: const { &[gain("gain", &[DCOR])] },
            limit: 20.0,
            cases: screening(),
        },
        Group {
            name: "mixed-path",
            title: "Random-intercept lasso paths",
            quality: "the non-zeros at the last point",
            ratios: const { &[Ratio { title: "cost", over: &[UNDILUTE], under: IGNORING_SUBJECTS }] },
            limit: 20.0,
            cases: [
                panels(
                    Task::MixedPath,
                    false,
                    &[(50, 50), (50, 300), (50, 1_000), (1_000, 20), (10_000, 20), (100_000, 20)],
                ),
                panels(
                    Task::MixedPath,
                    true,
                    &[(50, 50), (1_000, 20), (5_000, 200), (100_000, 20)],
                ),
            ]
            .into_iter()
            .flatten()
            .collect(),
        },
        Group {
            name: "mixed-fit",
            title: "Unpenalised random-intercept models",
            quality: "the log-likelihood",
            ratios: const { &[gain("gain", &[LME4])] },
            limit: 20.0,
            cases: panels(
                Task::MixedFit,
                false,
                &[(50, 10), (1_000, 10), (10_000, 10), (100_000, 10)],
            ),
        },
        Group {
            ratios: const {
                &[
                    Ratio { title: "cost of F order", over: &[PYTHON_FORTRAN], under: UNDILUTE },
                    Ratio { title: "gain of C order on default", over: DEFAULTS, under: PYTHON_C },
                ]
            },
            ..path_group(
                "python",
                "Lasso paths from Python",
                gaussian(Task::Path, &[(50, 20), (200, 1_000), (1_000, 10_000)]),
            )
        },
        Group {
            ratios: const { &[Ratio { title: "cost", over: &[R_BINDING], under: UNDILUTE }] },
            ..path_group(
                "r",
                "Lasso paths from R",
                gaussian(Task::Path, &[(50, 20), (200, 1_000), (1_000, 10_000), (50_000, 500)]),
            )
        },
    ]
}

/// The group for a user's own file.
pub fn file(path: &Path, response: &str) -> Result<Group> {
    let (data, family) = Dataset::read(path, response)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let label = format!("{name}, {}, {}", shape(data.y.len(), data.x.cols()), model(&family));
    let case = Case::new(label, Source::Given(data), family, Task::Path);
    Ok(path_group("file", "A lasso path on a given file", vec![case]))
}

/// The time of the fastest of some peers, over Undilute's.
pub const fn gain(title: &'static str, over: &'static [Entrant]) -> Ratio {
    Ratio { title, over, under: UNDILUTE }
}

pub fn path_group(name: &'static str, title: &'static str, cases: Vec<Case>) -> Group {
    Group { name, title, quality: KKT, ratios: PATH_RATIOS, limit: 6.0, cases }
}

fn model(family: &Family) -> &'static str {
    match family {
        Binomial => "logistic",
        Poisson => "Poisson",
        Cox => "Cox",
        _ => "Gaussian",
    }
}

pub fn case(task: Task, simulation: Simulation, family: Family, remark: &str) -> Case {
    let parts = [&shape(simulation.rows, simulation.cols), model(&family), remark];
    let label = parts.join(", ").trim_end_matches(", ").to_owned();
    Case::new(label, Source::Simulated(simulation), family, task)
}

pub fn both_families(task: Task, designs: Vec<(Simulation, &str)>) -> Vec<Case> {
    let pair = |(design, remark): (Simulation, &str)| {
        [Gaussian, Binomial].map(|family| case(task, design.clone(), family, remark))
    };
    designs.into_iter().flat_map(pair).collect()
}

fn gaussian(task: Task, shapes: &[(usize, usize)]) -> Vec<Case> {
    shapes
        .iter()
        .map(|&(rows, cols)| case(task, Simulation::new(rows, cols), Gaussian, ""))
        .collect()
}

fn five_shapes(task: Task) -> Vec<Case> {
    let designs = vec![
        (Simulation::new(200, 1_000), ""),
        (Simulation::new(1_000, 10_000), ""),
        (Simulation::new(200, 100_000), ""),
        (Simulation::new(50_000, 500), ""),
        (
            Simulation::new(500, 5_000).with(Covariates::Ar1 { correlation: 0.95 }),
            "correlation 0.95",
        ),
    ];
    both_families(task, designs)
}

/// Paths that end with many hundreds of columns.
fn square() -> Vec<Case> {
    both_families(Task::Path, vec![(Simulation::new(1_200, 1_200), "")])
}

fn variants() -> Vec<Case> {
    let dense = || Simulation::new(500, 5_000);
    let sparse = Simulation {
        layout: Layout::Sparse { density: 0.001 },
        ..Simulation::new(10_000, 100_000)
    };
    let penalised = |penalty, name| Case { penalty, ..case(Task::Path, dense(), Gaussian, name) };
    vec![
        case(Task::Path, dense(), Poisson, ""),
        penalised(Penalty::ElasticNet, "elastic net"),
        case(Task::Path, sparse, Gaussian, "0.1% filled"),
        penalised(Penalty::Scad, "SCAD"),
        penalised(Penalty::Mcp, "MCP"),
    ]
}

fn inputs() -> Vec<Case> {
    let wide = || Simulation::new(500, 5_000);
    let designs = vec![
        (wide().with(Covariates::LatentFactor { factors: 10, explained: 0.7 }), "latent factors"),
        (wide().with(GENOTYPES), "genotypes"),
        (Simulation::new(50, 20), ""),
    ];
    let mut cases = both_families(Task::Path, designs);
    // The latent response has a standard deviation of 3.6, so 5% of it lies above 6.
    let rare = Simulation { intercept: -6.0, ..Simulation::new(1_000, 5_000) };
    cases.push(case(Task::Path, rare, Binomial, "5% events"));
    cases
}

fn noisy(task: Task, shapes: &[(usize, usize)]) -> Vec<Case> {
    let design = |&(rows, cols)| Simulation {
        effects: 5,
        error_variance: ERROR_VARIANCE,
        ..Simulation::new(rows, cols)
    };
    shapes.iter().map(|shape| case(task, design(shape), Binomial, "")).collect()
}

fn incomplete() -> Vec<Case> {
    const ROWS: usize = 2_000;
    let kinds = [
        (Scattered::Normal, "normal"),
        (Scattered::TwoBinary, "two binary"),
        (Scattered::AndLogNormal, "two binary, one log-normal"),
    ];
    Vec::from(kinds.map(|(kind, remark)| Case {
        source: Source::Incomplete(kind, ROWS),
        penalty: Penalty::None,
        ..case(Task::IncompleteFit, Simulation::new(ROWS, 8), Binomial, remark)
    }))
}

fn screening() -> Vec<Case> {
    let pair = |(rows, cols)| {
        let design = Simulation::new(rows, cols);
        [(design.clone(), "continuous"), (design.with(GENOTYPES), "genotypes")]
            .map(|(design, remark)| case(Task::Screening, design, Gaussian, remark))
    };
    [(200, 5_000), (2_000, 500), (20_000, 50)].into_iter().flat_map(pair).collect()
}

fn panels(task: Task, uneven: bool, subjects_and_cols: &[(usize, usize)]) -> Vec<Case> {
    let panel = |&(subjects, cols): &(usize, usize)| {
        let rows = subjects * VISITS;
        let design = Simulation {
            layout: Layout::Longitudinal { uneven },
            effects: 5,
            ..Simulation::new(rows, cols)
        };
        let sizes = if uneven { format!("1 to {}", 2 * VISITS - 1) } else { VISITS.to_string() };
        case(task, design, Gaussian, &format!("{sizes} rows a subject"))
    };
    subjects_and_cols.iter().map(panel).collect()
}
