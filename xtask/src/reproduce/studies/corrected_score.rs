//! Sparse logistic regression on noisy covariates: the corrected-score lasso and its rivals.

use std::fmt;

use anyhow::Result;
use undilute::mesim::{Covariates, ErrorVariance, Family, Stream, coefficients};
use undilute::{Fit, MeasurementError, Options, Start, Table, Tune};
use undilute_cli::plot::{Figure, coefficient_paths, model_sizes};

use super::{Study, Y, corrected_score_claims, known_error, score_fit, simulated_table};
use crate::reproduce::results::{Goal, Results};
use crate::reproduce::runner::Simulation;
use crate::reproduce::{Report, Runner};

pub const STUDY: Study = Study {
    name: "corrected-score",
    title: "The corrected-score lasso",
    question: "Which method best recovers a sparse logistic model from noisy covariates?",
    run,
};

pub const TRUE_POSITIVES: &str = "true positives";
pub const FALSE_POSITIVES: &str = "false positives";
pub const ERROR: &str = "absolute error";

pub const LASSO_MIN: &str = "lasso (CV min)";
pub const LASSO_1SE: &str = "lasso (CV 1-SE)";
pub const WS_LASSO: &str = "WsLasso";
/// The paper's recipe comes first.
pub const CS_LASSOS: [&str; 2] = ["CsLasso (elbow)", "CsLasso (CV)"];

enum Method {
    /// Takes the noisy covariates for exact.
    Naive(Tune),
    Corrected(Option<Tune>, Start),
    /// Sees the true covariates.
    Clean(Tune),
}

const METHODS: [(&str, Method); 8] = [
    (LASSO_MIN, Method::Naive(Tune::CvMin)),
    (LASSO_1SE, Method::Naive(Tune::Cv1se)),
    (WS_LASSO, Method::Naive(Tune::Pivot)),
    (CS_LASSOS[0], Method::Corrected(Some(Tune::Elbow), Start::Lasso)),
    (CS_LASSOS[1], Method::Corrected(Some(Tune::CvMin), Start::Zero)),
    ("default", Method::Corrected(None, Start::Zero)),
    ("clean lasso", Method::Clean(Tune::CvMin)),
    ("clean WsLasso", Method::Clean(Tune::Pivot)),
];

enum Design {
    /// Five leading coefficients of 1, and one error variance.
    Small { columns: usize, correlation: f64, variance: f64 },
    /// Five scattered coefficients of ±1, and an error variance for each column.
    Large { name: char, rows: usize, correlation: f64 },
}

impl fmt::Display for Design {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Small { columns, correlation, variance } => {
                write!(f, "p={columns} ρ={correlation} σu²={variance}")
            }
            Self::Large { name, rows, correlation } => {
                write!(f, "{name}: n={rows} ρ={correlation}")
            }
        }
    }
}

struct Data {
    truth: Vec<f64>,
    clean: Table<'static>,
    noisy: Table<'static>,
    error: MeasurementError,
}

fn draw(design: &Design, rng: &mut Stream) -> Result<Data> {
    let (rows, correlation, intercept, truth, variances) = match *design {
        Design::Small { columns, correlation, variance } => {
            let truth = coefficients(columns, (0..5).map(|column| (column, 1.0)))?;
            (200, correlation, 0.0, truth, vec![variance; columns])
        }
        Design::Large { rows, correlation, .. } => {
            let truth =
                coefficients(500, [(10, 1.0), (30, -1.0), (50, 1.0), (70, -1.0), (90, 1.0)])?;
            let variances = truth.iter().map(|_| 0.1 + 0.6 * rng.uniform()).collect();
            (rows, correlation, -0.5, truth, variances)
        }
    };
    let x = Covariates::Ar1 { correlation }.sample(rows, truth.len(), rng)?;
    let y = Family::Binomial.sample(&x.linear_predictor(intercept, &truth)?, rng)?;
    let w = ErrorVariance::PerColumn(variances.clone()).add_to(&x, rng)?;
    let (clean, noisy) = (simulated_table(&x, y.clone())?, simulated_table(&w, y)?);
    Ok(Data { error: known_error(&noisy, &variances), truth, clean, noisy })
}

fn fit(data: &Data, method: &Method) -> Result<Fit> {
    let tuned = |tune| Options { tune, ..Options::default() };
    let (table, options) = match *method {
        Method::Naive(tune) => (&data.noisy, tuned(Some(tune))),
        Method::Clean(tune) => (&data.clean, tuned(Some(tune))),
        Method::Corrected(tune, start) => {
            (&data.noisy, Options { error: data.error.clone(), start, ..tuned(tune) })
        }
    };
    Ok(undilute::fit(table, Y, &options)?)
}

fn measure(data: &Data, method: &Method) -> Result<[f64; 3]> {
    let score = score_fit(&fit(data, method)?, &data.truth)?;
    Ok([score.true_positives as f64, score.false_positives as f64, score.l1_error])
}

fn run(runner: Runner, report: &mut Report) -> Result<()> {
    let small = [(500, 0.0), (500, 0.5), (1000, 0.0), (1000, 0.5)].map(|(columns, correlation)| {
        [0.2, 0.5].map(|variance| Design::Small { columns, correlation, variance })
    });
    let large = [('B', 600, 0.5), ('C', 2000, 0.7)]
        .map(|(name, rows, correlation)| Design::Large { name, rows, correlation });
    let simulate = |name, replicates, settings| {
        let measures = [TRUE_POSITIVES, FALSE_POSITIVES, ERROR];
        runner.run(Simulation {
            name,
            replicates,
            settings,
            methods: &METHODS,
            measures,
            draw,
            measure,
        })
    };
    report.section("Settings", SETTINGS);
    report.section("Designs with n = 200", SMALL_DESIGNS);
    let small_results = simulate("small", 100, small.as_flattened())?;
    summarise(&small_results, report)?;
    corrected_score_claims::judge(&small_results, report);

    let (design, (name, method)) = (&small[0][0], &METHODS[3]);
    let example = fit(&draw(design, &mut runner.stream(0))?, method)?;
    let figure = Figure::new([model_sizes(&example), coefficient_paths(&example)]);
    report.section("The elbow", ELBOW);
    report.figure("elbow", &format!("{name}, on the first data set of {design}."), &figure)?;

    report.section("Designs B and C", LARGE_DESIGNS);
    let large_results = simulate("large", 20, &large)?;
    summarise(&large_results, report)?;

    let goals = [Goal::Least(ERROR), Goal::Most(TRUE_POSITIVES), Goal::Least(FALSE_POSITIVES)];
    report.section("Which method when", ADVICE);
    for results in [small_results, large_results] {
        report.text(&results.leaders(&on_noisy_covariates(), &goals));
    }
    Ok(())
}

fn on_noisy_covariates() -> Vec<&'static str> {
    let methods = METHODS.iter().filter(|method| !matches!(method.1, Method::Clean(_)));
    methods.map(|method| method.0).collect()
}

fn summarise(results: &Results, report: &mut Report) -> Result<()> {
    report.account_for(results);
    let panels = [
        ("True covariates found, of 5", TRUE_POSITIVES),
        ("Other covariates selected", FALSE_POSITIVES),
        ("Distance from the true coefficients", ERROR),
    ];
    let panels =
        panels.map(|(title, measure)| results.dot_plot(title, &on_noisy_covariates(), measure));
    let caption = "Means, with two standard errors either side.";
    report.figure(results.name, caption, &Figure::new(panels).columns(3))?;
    for measure in &results.measures {
        report.text(&format!("The mean {measure}:\n\n{}", results.means(measure, 2)));
    }
    Ok(())
}

const SETTINGS: &str = "\
The response is logistic in five covariates. Covariates are standard normal with AR(1) correlation
ρ, and are observed with independent normal error of known variance σu². The absolute error is
‖β̂ − β‖₁, so an empty model scores 5. The coefficients, the grids and the tuning constants are
our choice.

| method | what it is |
| --- | --- |
| lasso | The logistic lasso, ignoring the error, by ten-fold cross-validation: its minimum, or \
the 1-SE rule. |
| WsLasso | The weighted-score lasso, ignoring the error, at its pivotal λ. |
| CsLasso (elbow) | The corrected-score lasso as its paper describes it: each radius starts from \
the lasso, and the elbow is taken. The grid and the automatic elbow are ours. |
| CsLasso (CV) | The same loss, followed up from a radius of zero, and tuned by \
cross-validation. |
| default | What `undilute fit` does once the error is stated: it selects by posterior \
probability, which has [a study of its own](../posterior/README.md). |
| clean | The lasso (CV minimum) and WsLasso on the true covariates, which no real analysis has. \
|";

const SMALL_DESIGNS: &str = "The first five coefficients are 1, and the true intercept is 0.";

const ELBOW: &str = "\
The elbow is the point farthest above the curve's chord. Columns 0 to 4 are the true ones.";

const LARGE_DESIGNS: &str = "\
These are ours. They have p = 500, coefficients 1, −1, 1, −1, 1 on five columns that are 20 apart,
and an intercept of −0.5. Each column's error variance is drawn from U(0.1, 0.7).";

const ADVICE: &str = "\
Choose by what a mistake costs. If the coefficients will be read as effects, go by the absolute
error. If a later experiment will weed out false leads, go by the true positives; if each lead is
costly, by the false positives. The corrected methods need the error variance. To predict from
rows as noisy as the training rows, no correction is needed.";
