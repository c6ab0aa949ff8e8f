//! Screening by distance correlation when some responses are missing.

use std::fmt;

use anyhow::{Context, Result};
use undilute::mesim::metrics::minimum_model_size;
use undilute::mesim::{
    Covariates, Family, Matrix, Missingness, Stream, add_interaction, coefficients, heteroscedastic,
};
use undilute::screening::{Column, Imputation, Ranking, Screen, default_keep};
use undilute::{Impute, ScreenOptions, screen};
use undilute_cli::plot::{Axis, Figure};

use super::{Study, sample_data};
use crate::reproduce::report::table;
use crate::reproduce::results::{Goal, Results};
use crate::reproduce::runner::Simulation;
use crate::reproduce::sample::Sample;
use crate::reproduce::{Report, Runner};

pub const STUDY: Study = Study {
    name: "screening",
    title: "Screening with a missing response",
    question: "Does screening keep the true covariates when a third of the responses are missing?",
    run,
};

const ROWS: usize = 200;
const COLUMNS: usize = 2000;
const TRUE_COLUMNS: [usize; 4] = [0, 1, 11, 21];
const SIZE: &str = "minimum model size";
const KEPT: &str = "share that keep all four";
const COMPLETE: &str = "complete rows";
const COMBINED: &str = "combined";

/// `None` sees every response.
const METHODS: [(&str, Option<Imputation>); 5] = [
    ("full data", None),
    ("δY", Some(Imputation::Zero)),
    ("centred", Some(Imputation::Mean)),
    (COMPLETE, Some(Imputation::Drop)),
    (COMBINED, Some(Imputation::Combined)),
];

#[derive(Debug, Clone, Copy)]
enum Response {
    Linear,
    Shifted,
    Interaction,
    Heteroscedastic,
    Binary,
    Weak,
    Quadratic,
    Count,
}

/// What decides who responds.
#[derive(Clone, Copy)]
enum Gaps {
    AtRandom,
    NotAtRandom,
    ByChance,
    ByOtherColumns,
    ByResponse,
}

struct Setting {
    response: Response,
    gaps: Gaps,
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let gaps = match self.gaps {
            Gaps::AtRandom => "MAR",
            Gaps::NotAtRandom => "MNAR",
            Gaps::ByChance => "by chance",
            Gaps::ByOtherColumns => "by other columns",
            Gaps::ByResponse => "by y alone",
        };
        write!(f, "{}, {gaps}", format!("{:?}", self.response).to_lowercase())
    }
}

fn cross(responses: &[Response], gaps: &[Gaps]) -> Vec<Setting> {
    responses
        .iter()
        .flat_map(|&response| gaps.iter().map(move |&gaps| Setting { response, gaps }))
        .collect()
}

struct Data {
    truth: Vec<f64>,
    x: Matrix,
    full: Vec<f64>,
    with_gaps: Vec<f64>,
}

fn draw(setting: &Setting, rng: &mut Stream) -> Result<Data> {
    let x = Covariates::Ar1 { correlation: 0.5 }.sample(ROWS, COLUMNS, rng)?;
    let weighted = |weights: [f64; 4]| coefficients(COLUMNS, TRUE_COLUMNS.into_iter().zip(weights));
    let eta = |intercept, weights| x.linear_predictor(intercept, &weighted(weights)?);
    let ([first, second, _, last], normal) = (TRUE_COLUMNS, Family::Gaussian { sd: 1.0 });
    let y = match setting.response {
        Response::Linear => normal.sample(&eta(0.0, [1.0; 4])?, rng),
        Response::Shifted => normal.sample(&eta(100.0, [1.0; 4])?, rng),
        Response::Interaction => {
            let main_effects = eta(0.0, [0.0, 0.0, 1.0, 1.0])?;
            normal.sample(&add_interaction(&main_effects, &x, (first, second), 2.0)?, rng)
        }
        Response::Heteroscedastic => {
            heteroscedastic(&eta(0.0, [1.0, 1.0, 1.0, 0.0])?, x.column(last), rng)
        }
        Response::Binary => Family::Binomial.sample(&eta(0.0, [2.0; 4])?, rng),
        Response::Weak => Family::Gaussian { sd: 3.0 }.sample(&eta(0.0, [1.0; 4])?, rng),
        Response::Quadratic => {
            let main_effects = eta(0.0, [1.0, 1.0, 1.0, 0.0])?;
            normal.sample(&add_interaction(&main_effects, &x, (last, last), 1.0)?, rng)
        }
        Response::Count => Family::Poisson.sample(&eta(0.0, [0.4; 4])?, rng),
    }?;
    let two_columns = vec![(first, 0.5), (40, 1.0)];
    let (on_response, on_covariates) = match (setting.gaps, setting.response) {
        (Gaps::AtRandom, _) => (0.0, two_columns),
        (Gaps::NotAtRandom, Response::Binary) => (2.0, two_columns),
        (Gaps::NotAtRandom, _) => (0.5, two_columns),
        (Gaps::ByChance, _) => (0.0, Vec::new()),
        (Gaps::ByOtherColumns, _) => (0.0, (40..50).map(|column| (column, 0.4)).collect()),
        (Gaps::ByResponse, _) => (1.0, Vec::new()),
    };
    let missingness = Missingness { rate: 0.35, on_response, on_covariates };
    let with_gaps = missingness.blank(&y, &x, rng)?;
    Ok(Data { truth: weighted([1.0; 4])?, x, full: y, with_gaps })
}

fn measure(data: &Data, imputation: &Option<Imputation>) -> Result<[f64; 2]> {
    let y = if imputation.is_some() { &data.with_gaps } else { &data.full };
    let screen = Screen { imputation: imputation.unwrap_or_default(), ..Screen::default() };
    let found =
        screen.run(&Vec::from_iter(data.x.columns().map(Column::Numbers)), Column::Numbers(y))?;
    let size = minimum_model_size(found.ranking.order(), &data.truth)?;
    Ok([size as f64, (size <= default_keep(ROWS)).into()])
}

fn run(runner: Runner, report: &mut Report) -> Result<()> {
    use Response::*;
    let simulate = |name, settings: &[Setting], methods: &[_]| {
        runner.run(Simulation {
            name,
            replicates: 200,
            settings,
            methods,
            measures: [SIZE, KEPT],
            draw,
            measure,
        })
    };
    let responses = [Linear, Shifted, Interaction, Heteroscedastic, Binary];
    let results =
        simulate("responses", &cross(&responses, &[Gaps::AtRandom, Gaps::NotAtRandom]), &METHODS)?;
    let gaps = [Gaps::ByChance, Gaps::ByOtherColumns, Gaps::ByResponse];
    let further = simulate("further", &cross(&[Weak, Quadratic, Count], &gaps), &METHODS[3..])?;
    report.section("Settings", SETTINGS);
    report.account_for(&results);
    let keep = default_keep(ROWS);
    report.section(
        "Results",
        &format!("The share of runs with all four in the top ⌊n / ln n⌋ = {keep}:"),
    );
    report.text(&results.means(KEPT, 2));
    let shares =
        Figure::new([results.dot_plot("Keeping every true covariate", &results.methods, KEPT)]);
    report.figure("kept", "Shares, with two standard errors either side.", &shares)?;
    report.text(
        "The minimum model size is the rank of the last true covariate. \
         Its 5, 25, 50, 75 and 95% quantiles:",
    );
    report.text(&results.table(SIZE, |it| it.quantiles_text(&[0.05, 0.25, 0.5, 0.75, 0.95], 0)));
    let axis = Axis::log(SIZE).including([TRUE_COLUMNS.len() as f64, COLUMNS as f64]);
    let boxes =
        (0..results.settings.len()).map(|setting| results.box_plots(setting, SIZE, axis.clone()));
    report.figure("sizes", "The minimum model size; 4 is perfect.", &Figure::new(boxes))?;

    report.section("Further settings", FURTHER);
    report.account_for(&further);
    report.text(&further.means(KEPT, 2));
    report.section(
        "The default against complete rows",
        "The gain in that share, from the same data sets:",
    );
    report.text(&gains(&[&results, &further]));

    income(report)?;
    report.section("Which method when", ADVICE);
    report.text(&results.leaders(&results.methods[1..], &[Goal::Most(KEPT)]));
    Ok(())
}

fn gains(simulations: &[&Results]) -> String {
    let mut gains = Vec::new();
    for results in simulations {
        let gain = |setting| results.advantage(setting, COMBINED, COMPLETE, Goal::Most(KEPT));
        gains.extend(
            results
                .settings
                .iter()
                .enumerate()
                .map(|(setting, name)| (name.clone(), gain(setting))),
        );
    }
    // The settings share their random numbers, so the mean is taken within each replicate.
    let total =
        gains[1..].iter().fold(Sample(gains[0].1.0.clone()), |total, (_, gain)| total.plus(gain));
    let mean = Sample(total.0.iter().map(|sum| sum.map(|sum| sum / gains.len() as f64)).collect());
    gains.push(("mean of all".into(), mean));
    table(["setting", "gain"], gains.into_iter().map(|(name, gain)| vec![name, gain.mean_text(3)]))
}

fn income(report: &mut Report) -> Result<()> {
    let data = sample_data("nhanes.csv")?;
    let screen_with = |impute| {
        let options = ScreenOptions { impute, keep: Some(10), explain: true, ..Default::default() };
        screen(&data, "income_to_poverty", &options)
    };
    let (combined, uncentred) =
        (screen_with(Impute::Combined)?, screen_with(Impute::Zero)?.screening);
    let explanation = combined.screening.explanation.as_ref().context("no explanation")?;
    let missingness = explanation.missingness.as_ref().context("no income is missing")?;
    let rankings =
        [&combined.screening.ranking, &uncentred.ranking, &explanation.complete_rows, missingness];

    report.section(
        "Income in NHANES",
        &format!(
            "Family income is missing for {} of the {} adults in the NHANES sample. The table \
             ranks {} columns, and shows those in the top ten of any ranking. A column that ranks \
             high only for non-response may say more about who answers than about income.",
            combined.screening.missing,
            data.rows(),
            combined.names.len()
        ),
    );
    let is_kept = |column: &&usize| rankings.iter().any(|ranking| ranking.kept().contains(column));
    let rows = rankings[0].order().iter().filter(is_kept).map(|&column| {
        let rank =
            |ranking: &Ranking| 1 + ranking.order().iter().take_while(|&&j| j != column).count();
        let ranks = rankings.map(|ranking| rank(ranking).to_string());
        [combined.names[column].clone()].into_iter().chain(ranks).collect()
    });
    report.text(&table(["column", COMBINED, "δY", COMPLETE, "non-response"], rows));
    Ok(())
}

const SETTINGS: &str = "\
There are n = 200 rows of p = 2,000 standard normal covariates with AR(1) correlation 0.5, and ε
is standard normal. All the models below are our choice.

| response | model |
| --- | --- |
| linear | y = x₁ + x₂ + x₁₂ + x₂₂ + ε |
| shifted | the same plus 100, like an IQ score |
| interaction | y = 2x₁x₂ + x₁₂ + x₂₂ + ε |
| heteroscedastic | y = x₁ + x₂ + x₁₂ + exp(x₂₂)·ε |
| binary | logit P(y = 1) = 2(x₁ + x₂ + x₁₂ + x₂₂) |

On average 35% of the responses are missing. Missing at random (MAR), the log-odds of that are
a + 0.5x₁ + x₄₁. Missing not at random (MNAR), they have 0.5y added, or 2y for the binary
response.

With δ = 1 where y is observed and else 0, columns are ranked by their distance correlation with y
before any went missing (*full data*), with *δY* on all rows, with δ(Y − Ȳ) on all rows
(*centred*), or with y on the *complete rows*. The default, *combined*, adds to that last score for
the columns that best explain δ.";

const FURTHER: &str = "\
The default's form was chosen on the settings above. These had no part in that.

| response | model |
| --- | --- |
| weak | y = x₁ + x₂ + x₁₂ + x₂₂ + 3ε |
| quadratic | y = x₁ + x₂ + x₁₂ + x₂₂² + ε |
| count | Poisson, with log mean 0.4(x₁ + x₂ + x₁₂ + x₂₂) |

Again 35% of the responses are missing: *by chance*; *by other columns*, with log-odds
a + 0.4(x₄₁ + … + x₅₀); or *by y alone*, with log-odds a + y.";

const ADVICE: &str = "\
δY depends on where the response's zero lies, and merges \"missing\" with one class of a binary
response. The centred form does neither. Complete rows describe the respondents alone, who may hide
a column's effect. The default gains where the true columns also help to decide who responds. Where
non-response matters, `undilute screen --explain` shows the rankings side by side.";
