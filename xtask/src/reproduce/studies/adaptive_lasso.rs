//! The adaptive lasso: on the swiss data, and where the lasso cannot select consistently.

use std::fmt;

use anyhow::{Context, Result};
use undilute::mesim::{Covariates, Family, Matrix, Stream};
use undilute::{AdaptiveCurve, Coefficients, Fit, Options, Penalty, Solver, Table, Tune};
use undilute_cli::plot::{Axis, Cell, Figure, Ink, Layer, Panel, coefficient_paths, model_sizes};

use super::{Study, Y, sample_data, score_fit, simulated_table};
use crate::reproduce::report::table;
use crate::reproduce::results::Goal;
use crate::reproduce::runner::Simulation;
use crate::reproduce::{Report, Runner};

pub const STUDY: Study = Study {
    name: "adaptive-lasso",
    title: "The adaptive lasso",
    question: "Does weighting the penalty find the true model where the lasso cannot?",
    run,
};

const TRUTH: [f64; 4] = [5.6, 5.6, 5.6, 0.0];
const ON_PATH: &str = "share of paths with the true model";
const CHOSEN: &str = "share of true models chosen";
const ERROR: &str = "absolute error";
const GAMMA_STEP: f64 = 0.5;

struct Size {
    rows: usize,
    noise_sd: f64,
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "n={} σ={}", self.rows, self.noise_sd)
    }
}

fn draw(size: &Size, rng: &mut Stream) -> Result<Table<'static>> {
    let (a, b) = (-0.39, 0.23);
    let covariance = [[1.0, a, a, b], [a, 1.0, a, b], [a, a, 1.0, b], [b, b, b, 1.0]];
    let covariates = Covariates::Covariance(Matrix::from_column_major(4, 4, covariance.concat())?);
    let x = covariates.sample(size.rows, TRUTH.len(), rng)?;
    let y =
        Family::Gaussian { sd: size.noise_sd }.sample(&x.linear_predictor(0.0, &TRUTH)?, rng)?;
    simulated_table(&x, y)
}

/// The adaptive lasso with these exponents, or the plain lasso if there are none.
fn options(gamma: &[f64], tune: Tune) -> Options {
    let penalty = if gamma.is_empty() { Penalty::Lasso } else { Penalty::Adaptive };
    Options { penalty, gamma: gamma.to_vec(), tune: Some(tune), ..Options::default() }
}

fn measure(table: &Table, gamma: &&[f64]) -> Result<[f64; 3]> {
    let fit =
        undilute::fit(table, Y, &Options { solver: Solver::Lars, ..options(gamma, Tune::Bic) })?;
    // Between two knots, the model has the columns that are in it at either.
    let is_true_between = |a: &Coefficients, b: &Coefficients| {
        (0..TRUTH.len()).all(|j| (a.get(j) != 0.0 || b.get(j) != 0.0) == (TRUTH[j] != 0.0))
    };
    let on_path =
        fit.path.windows(2).any(|at| is_true_between(&at[0].coefficients, &at[1].coefficients));
    let score = score_fit(&fit, &TRUTH)?;
    let is_chosen = score.false_positives + score.false_negatives == 0;
    Ok([on_path.into(), is_chosen.into(), score.l1_error])
}

fn run(runner: Runner, report: &mut Report) -> Result<()> {
    swiss(report)?;
    let sizes = [(60, 9.0), (120, 5.0), (300, 3.0)].map(|(rows, noise_sd)| Size { rows, noise_sd });
    let results = runner.run(Simulation {
        name: "consistency",
        replicates: 1000,
        settings: &sizes,
        methods: &[("lasso", &[][..]), ("γ = 0.5", &[0.5]), ("γ = 1", &[1.0]), ("γ = 2", &[2.0])],
        measures: [ON_PATH, CHOSEN, ERROR],
        draw,
        measure,
    })?;
    report.section("Selection consistency", CONSISTENCY);
    report.account_for(&results);
    let panels = [("Somewhere on the path", ON_PATH), ("Chosen by BIC", CHOSEN)]
        .map(|(title, measure)| results.dot_plot(title, &results.methods, measure));
    report.figure(
        "consistency",
        "Shares, with two standard errors either side.",
        &Figure::new(panels),
    )?;
    for measure in &results.measures {
        report.text(&format!("The {measure}:\n\n{}", results.means(measure, 2)));
    }
    report.section("Which method when", ADVICE);
    report.text(&results.leaders(&results.methods, &[Goal::Most(CHOSEN), Goal::Least(ERROR)]));
    Ok(())
}

fn swiss(report: &mut Report) -> Result<()> {
    let data = sample_data("swiss.csv")?;
    let fit = |gamma: &[f64]| undilute::fit(&data, "Fertility", &options(gamma, Tune::Cv1se));
    let lasso = fit(&[])?;
    let adaptive = fit(&Vec::from_iter((1..=6).map(|step| GAMMA_STEP * f64::from(step))))?;
    let weights = adaptive.adaptive.as_ref().context("the adaptive fit has no weights")?;
    let name = format!("adaptive lasso, γ = {}", weights.gamma);
    let fits = [("lasso", &lasso), (&name, &adaptive)];

    report.section("The swiss data", SWISS);
    let rows = lasso.names.iter().map(|column| {
        let cells = fits.map(|(_, fit)| format!("{:.3}", fit.coefficient(column)));
        [column.clone()].into_iter().chain(cells).collect()
    });
    report.text(&table(["covariate", fits[0].0, fits[1].0], rows));
    let paths = fits.map(|(name, fit)| coefficient_paths(fit).titled(&format!("Paths: {name}")));
    let sizes = fits.map(|(name, fit)| model_sizes(fit).titled(&format!("Size: {name}")));
    let caption = "The coefficients, and the number that are not zero, against λ.";
    report.figure("swiss-paths", caption, &Figure::new([paths, sizes].concat()))?;
    let surface = error_surface(&weights.cv_grid, weights.gamma, &adaptive);
    report.figure("swiss-surface", "Each γ has its own grid of λ.", &Figure::new([surface]))
}

fn error_surface(curves: &[AdaptiveCurve], gamma: f64, fit: &Fit) -> Panel {
    let cells = curves.iter().flat_map(|curve| {
        curve.errors.windows(2).map(|pair| Cell {
            x: pair[0].0..pair[1].0,
            y: curve.gamma - GAMMA_STEP / 2.0..curve.gamma + GAMMA_STEP / 2.0,
            value: pair[0].1.value,
        })
    });
    let chosen = Layer::points(fit.level().map(|level| (level.lambda, gamma)));
    Panel::new("Cross-validated mean squared error", Axis::log("λ").reversed(), Axis::linear("γ"))
        .with(Layer::heat_map(cells))
        .with(chosen.ink(Ink::Series(4)).legend("chosen"))
}

const SWISS: &str = "\
Fertility in 47 Swiss provinces is fitted on five covariates. The weights come from least squares.
Ten-fold cross-validation refits them in each fold, takes the γ with the least error, and then λ
by the 1-SE rule. The grid of γ is our choice.";

const CONSISTENCY: &str = "\
This is Zou's case: y = 5.6(x₁ + x₂ + x₃) + σε. The three true covariates have correlations of
−0.39 with each other, and of 0.23 with a fourth that has no effect. That breaks the
irrepresentable condition, which the lasso needs to select consistently. Paths are exact, by LARS.
The exponents, the choice of a model by BIC and the number of replicates are ours. The absolute
error is ‖β̂ − β‖₁ of the chosen model.";

const ADVICE: &str = "\
The adaptive lasso is for when the set of covariates is the result, and there are enough rows for
a sound initial fit. A larger γ trusts that fit more. Pass several values of `--gamma` to let
cross-validation choose.";
