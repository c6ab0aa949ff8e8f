//! Prints the README's tables of accuracy.
//!
//! `cargo run -p undilute-latent --example accuracy -- [blanks|families|validation|skew|cox|strata] [RUNS] [SEED]`

mod cohorts;
mod designs;

use cohorts::Cohort;
use designs::{Family, Measured, Scattered, Score, Shape, score};
use mesim::Stream;
use survival::Ties;

const ROWS: usize = 2000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let runs = arguments.get(1).map_or(Ok(500), |runs| runs.parse())?;
    let seed = arguments.get(2).map_or(Ok(2027), |seed| seed.parse())?;
    match arguments.first().map_or("blanks", String::as_str) {
        "blanks" => blanks(runs, seed, &Family::ALL[..1]),
        "families" => blanks(runs, seed, &Family::ALL[1..]),
        "validation" => validation(runs, seed),
        "skew" => skew(runs, seed),
        "cox" => cox(runs, seed),
        "strata" => strata(runs, seed),
        other => return Err(format!("there is no table called {other}").into()),
    }
    Ok(())
}

fn blanks(runs: u64, seed: u64, families: &[Family]) {
    println!(
        "| response | covariates | no blanks | complete rows | joint | coverage | worst | failed |"
    );
    for &family in families {
        for design in Scattered::ALL {
            let make = |rng: &mut Stream| design.study(family, ROWS, rng);
            let Score { error, coverage, least_coverage, failures, .. } =
                score(seed, runs, 9, make);
            let perfect = score(seed, runs, 9, |rng| make(rng).perfect()).error;
            let complete = score(seed, runs, 9, |rng| make(rng).complete_rows()).error;
            println!(
                "| {family:?} | {design:?} | {perfect:.3} | {complete:.3} | {error:.3} | \
                 {coverage:.3} | {least_coverage:.3} | {failures} |"
            );
        }
    }
}

fn measured(runs: u64, seed: u64, cases: &[(Family, Shape, Measured)]) {
    println!(
        "| response | covariate | measured | bias | error | of validated rows' | coverage | failed |"
    );
    for &(family, shape, how) in cases {
        let make = |rng: &mut Stream| how.study(shape, family, ROWS, rng);
        let Score { error, bias, coverage, failures, .. } = score(seed, runs, 1, make);
        let alone = || score(seed, runs, 1, |rng| make(rng).complete_rows()).error;
        let ratio = (how == Measured::Validated).then(|| format!("{:.2}", error / alone()));
        println!(
            "| {family:?} | {shape:?} | {how:?} | {:+.1}% | {error:.3} | {} | {coverage:.3} | {failures} |",
            100.0 * bias,
            ratio.unwrap_or_default(),
        );
    }
}

fn validation(runs: u64, seed: u64) {
    let (normal, binary) = (Shape::Normal, Shape::Binary(0.5));
    let mut cases = Vec::new();
    for family in [Family::Logistic, Family::Gaussian, Family::Poisson] {
        cases.extend([normal, binary].map(|shape| (family, shape, Measured::Validated)));
    }
    for how in [Measured::Externally, Measured::Stated] {
        cases.extend([normal, binary].map(|shape| (Family::Logistic, shape, how)));
    }
    cases.extend(
        [Measured::Replicated, Measured::OwnError].map(|how| (Family::Logistic, normal, how)),
    );
    measured(runs, seed, &cases);
}

fn cox(runs: u64, seed: u64) {
    println!("| failing | times | measured | bias | error | coverage | failed |");
    let print = |cohort: Cohort, how: &str, make: &dyn Fn(&mut Stream) -> designs::Study| {
        let Score { error, bias, coverage, failures, .. } = score(seed, runs, 1, make);
        let times =
            cohort.intervals.map_or("untied".into(), |count| format!("{count}, {:?}", cohort.ties));
        let (failing, bias) = (100.0 * cohort.failing, 100.0 * bias);
        println!(
            "| {failing:.0}% | {times} | {how} | {bias:+.1}% | {error:.3} | {coverage:.3} | {failures} |"
        );
    };
    let (few, most) = (Cohort::new(0.2), Cohort::new(0.65));
    let tied = Cohort { intervals: Some(5), ..most };
    for cohort in [few, most, tied, Cohort { ties: Ties::Breslow, ..tied }] {
        print(cohort, "reliability 0.5", &|rng| cohort.diluted(ROWS, rng));
    }
    let (normal, binary) = (Shape::Normal, Shape::Binary(0.5));
    let ways = [Measured::Blank, Measured::Replicated, Measured::Validated, Measured::Externally];
    let others = [(binary, Measured::Stated), (binary, Measured::Validated)];
    for (shape, how) in ways.map(|how| (normal, how)).into_iter().chain(others) {
        print(most, &format!("{shape:?}, {how:?}"), &|rng| most.measured(how, shape, ROWS, rng));
    }
}

fn strata(runs: u64, seed: u64) {
    println!("| rows in a stratum | failing | measured | bias | coverage | failed |");
    for (size, failing) in [2, 5, 20, 100].into_iter().flat_map(|size| [(size, 0.2), (size, 0.65)])
    {
        let cohort = Cohort { stratum: Some(size), ..Cohort::new(failing) };
        let diluted = score(seed, runs, 1, |rng| cohort.diluted(ROWS, rng));
        let blank =
            score(seed, runs, 1, |rng| cohort.measured(Measured::Blank, Shape::Normal, ROWS, rng));
        for (how, Score { bias, coverage, failures, .. }) in
            [("reliability 0.5", diluted), ("30% blank", blank)]
        {
            let [failing, bias] = [failing, bias].map(|share| 100.0 * share);
            println!(
                "| {size} | {failing:.0}% | {how} | {bias:+.1}% | {coverage:.3} | {failures} |"
            );
        }
    }
}

fn skew(runs: u64, seed: u64) {
    let mut cases = Vec::new();
    for family in [Family::Logistic, Family::Gaussian, Family::Poisson] {
        for shape in [Shape::LogNormal(0.5), Shape::LogNormal(1.0)] {
            let ways = [Measured::Blank, Measured::Validated, Measured::Stated];
            cases.extend(ways.map(|how| (family, shape, how)));
        }
    }
    measured(runs, seed, &cases);
}
