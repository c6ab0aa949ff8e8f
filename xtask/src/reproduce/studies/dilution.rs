//! Regression dilution: how error flattens a slope, and two ways to restore it.

use anyhow::{Context, Result};
use undilute::mesim::{Covariates, ErrorVariance, Family, Stream};
use undilute::{DemingErrors, Fit, MeasurementError, Options, Penalty, Table};
use undilute_cli::plot::{Axis, Figure, Ink, Layer, Panel, quantile};

use super::{Study, Y, simulated_table};
use crate::reproduce::report::table;
use crate::reproduce::results::{Goal, Results};
use crate::reproduce::runner::Simulation;
use crate::reproduce::{Report, Runner};

pub const STUDY: Study = Study {
    name: "dilution",
    title: "Regression dilution",
    question: "How far does error flatten a slope, and do the corrections restore it?",
    run,
};

const ROWS: usize = 10_000;
const CORRELATION: f64 = 0.6;
const QUARTILES: [f64; 3] = [0.25, 0.5, 0.75];
const SLOPE: &str = "slope";
const ERROR: &str = "absolute error";
const NOISY: &str = "coefficient of the noisy covariate";
const EXACT: &str = "coefficient of the exact covariate";

/// Covariate `0` has error and a slope of 1. Any other is exact and has no effect.
struct Data {
    table: Table<'static>,
    error_variance: f64,
}

type Estimator<const SLOPES: usize> = fn(&Data) -> Result<[f64; SLOPES]>;

fn draw<const COLUMNS: usize>(error_sd: &f64, rng: &mut Stream) -> Result<Data> {
    let x = Covariates::Ar1 { correlation: CORRELATION }.sample(ROWS, COLUMNS, rng)?;
    let y = Family::Gaussian { sd: 1.0 }.sample(x.column(0), rng)?;
    let mut variances = vec![0.0; COLUMNS];
    variances[0] = error_sd * error_sd;
    let error_variance = variances[0];
    let w = ErrorVariance::PerColumn(variances).add_to(&x, rng)?;
    Ok(Data { table: simulated_table(&w, y)?, error_variance })
}

fn fit(data: &Data, corrected: bool) -> Result<Fit> {
    let mut error = MeasurementError::default();
    error.variance.named.extend(corrected.then(|| ("0".to_owned(), data.error_variance)));
    Ok(undilute::fit(
        &data.table,
        Y,
        &Options { penalty: Penalty::None, error, ..Options::default() },
    )?)
}

fn slopes<const SLOPES: usize>(data: &Data, corrected: bool) -> Result<[f64; SLOPES]> {
    let fit = fit(data, corrected)?;
    Ok(std::array::from_fn(|column| fit.coefficients.get(column)))
}

fn deming(data: &Data) -> Result<[f64; 1]> {
    // Without error the ratio is infinite, and a huge one gives the same line.
    let ratio = DemingErrors::Ratio(data.error_variance.max(1e-12).recip());
    Ok([undilute::deming(&data.table, "0", Y, &ratio)?.slope.value])
}

/// Λβ, which for β = (1, 0) is the first column of Λ.
fn attenuated_truth(data: &Data) -> Result<[f64; 2]> {
    let dilution = fit(data, true)?.inference.and_then(|inference| inference.dilution);
    let rows = dilution.context("the fit has no attenuation matrix")?.attenuation;
    Ok([rows[0][0], rows[1][0]])
}

fn run(runner: Runner, report: &mut Report) -> Result<()> {
    let results = one_covariate(runner, report)?;
    two_covariates(runner, report)?;
    report.section("Which method when", ADVICE);
    report.text(&results.leaders(&results.methods, &[Goal::Least(ERROR)]));
    Ok(())
}

fn one_covariate(runner: Runner, report: &mut Report) -> Result<Results> {
    let sds = Vec::from_iter((0..=10).map(|step| f64::from(step) / 2.0));
    let methods: [(_, Estimator<1>); 3] = [
        ("least squares", |data| slopes(data, false)),
        ("moment correction", |data| slopes(data, true)),
        ("Deming", deming),
    ];
    let results = runner.run(Simulation {
        name: "one-covariate",
        replicates: 200,
        settings: &sds,
        methods: &methods,
        measures: [SLOPE, ERROR],
        draw: draw::<1>,
        measure: |data, estimate| estimate(data).map(|[slope]| [slope, (slope - 1.0).abs()]),
    })?;
    report.section("One covariate", ONE_COVARIATE);
    report.account_for(&results);
    let reliability = |sd: f64| 1.0 / (1.0 + sd * sd);
    let figure =
        Figure::new([panel(&results, &sds, "Estimated over true slope", SLOPE, reliability)]);
    report.figure("slope", CAPTION, &figure)?;
    report.text("The quartiles of the slope:");
    report.text(&quartile_table(&results, &sds, SLOPE, reliability));
    Ok(results)
}

fn two_covariates(runner: Runner, report: &mut Report) -> Result<()> {
    let sds = Vec::from_iter((0..=8).map(|step| f64::from(step) / 4.0));
    let methods: [(_, Estimator<2>); 3] = [
        ("least squares", |data| slopes(data, false)),
        ("moment correction", |data| slopes(data, true)),
        ("Λβ with the fit's own Λ", attenuated_truth),
    ];
    let results = runner.run(Simulation {
        name: "two-covariates",
        replicates: 200,
        settings: &sds,
        methods: &methods,
        measures: [NOISY, EXACT],
        draw: draw::<2>,
        measure: |data, estimate| estimate(data),
    })?;
    report.section("Two covariates", TWO_COVARIATES);
    report.account_for(&results);
    let own_variance = 1.0 - CORRELATION * CORRELATION;
    let kept = |sd: f64| own_variance / (own_variance + sd * sd);
    let leaked = |sd: f64| CORRELATION * (1.0 - kept(sd));
    let figure = Figure::new([
        panel(&results, &sds, "The noisy covariate, whose effect is 1", NOISY, kept),
        panel(&results, &sds, "The exact covariate, which has no effect", EXACT, leaked),
    ]);
    report.figure("attenuation", CAPTION, &figure)?;
    report.text(&format!("The quartiles of the {NOISY}:"));
    report.text(&quartile_table(&results, &sds, NOISY, kept));
    report.text(&format!("The quartiles of the {EXACT}:"));
    report.text(&quartile_table(&results, &sds, EXACT, leaked));
    Ok(())
}

/// Each method's quartiles against σu, with the value to which least squares should tend.
fn panel(
    results: &Results,
    sds: &[f64],
    title: &str,
    measure: &str,
    theory: impl Fn(f64) -> f64,
) -> Panel {
    let mut panel = Panel::new(title, Axis::linear("σu / σx"), Axis::linear("coefficient"));
    for (index, method) in results.methods.iter().enumerate() {
        let quartiles = Vec::from_iter(sds.iter().enumerate().filter_map(|(setting, &sd)| {
            let values = results.sample(setting, method, measure).values();
            let [low, median, high] = QUARTILES.map(|share| quantile(&values, share));
            Some((sd, low?, median?, high?))
        }));
        let band = quartiles
            .iter()
            .map(|&(sd, low, _, high)| (sd, low.midpoint(high), (high - low) / 2.0));
        let medians = Layer::points(quartiles.iter().map(|&(sd, _, median, _)| (sd, median)));
        let layers = [Layer::band(band), medians.legend(method)];
        panel = panel.with_all(layers.map(|layer| layer.ink(Ink::Series(index))));
    }
    let largest = sds.iter().copied().fold(0.0, f64::max);
    let curve = (0..=100).map(|step| largest * f64::from(step) / 100.0).map(|sd| (sd, theory(sd)));
    panel.with(Layer::dashes(curve).legend("theory"))
}

fn quartile_table(
    results: &Results,
    sds: &[f64],
    measure: &str,
    theory: impl Fn(f64) -> f64,
) -> String {
    let rows = sds.iter().enumerate().map(|(setting, &sd)| {
        let samples = results.methods.iter().map(|method| results.sample(setting, method, measure));
        let cells = samples.map(|sample| sample.quantiles_text(&QUARTILES, 3));
        [sd.to_string(), format!("{:.3}", theory(sd))].into_iter().chain(cells).collect()
    });
    table(["σu / σx", "theory"].into_iter().chain(results.methods.iter().copied()), rows)
}

const CAPTION: &str =
    "Medians, with bands between the quartiles. Where methods agree, their markers overlap.";

const ONE_COVARIATE: &str = "\
We draw 10,000 rows of y = x + ε, with x and ε standard normal, and observe x with normal error.
Each setting is a value of σu / σx. These choices are ours. In theory least squares tends to the
reliability σx² / (σx² + σu²) times the slope. The moment correction is given σu², and Deming
regression the true ratio of the two error variances. A corrected slope is a ratio with heavy
tails, so the tables give quartiles.";

const TWO_COVARIATES: &str = "\
A second covariate is measured exactly, has a correlation of ρ = 0.6 with the first, and has no
effect. In theory least squares tends to Λβ, where Λ = (Σx + Σu)⁻¹Σx. Here that leaves the first
covariate k = (1 − ρ²) / (1 − ρ² + σu²) of its effect, and gives the second a false effect of
ρ(1 − k).";

const ADVICE: &str = "\
Least squares is right for predicting from readings as noisy as these. For the slope itself, the
moment correction needs the error variance of x and takes any number of covariates. Deming
regression takes one, and needs the ratio of y's error variance to x's, where y's includes all
scatter about the true line. The settings below are σu / σx, with one covariate.";
