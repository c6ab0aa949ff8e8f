//! Fits against the stored output of R's survival and glmnet.

use optim::{Design, Level, Path, PenaltyWeights, Rows, Sample};
use survival::{Cox, FollowUp, RiskSets, Ties};

use crate::definition::assert_close;

const COLUMNS: [usize; 4] = [0, 1, 2, 3];

fn column(name: &str) -> Vec<f64> {
    let mut lines = include_str!("../data/cohort.csv").lines();
    let position = lines.next().unwrap().split(',').position(|own| own == name).unwrap();
    lines.map(|line| line.split(',').nth(position).unwrap().parse().unwrap()).collect()
}

fn stored(case: &str, quantity: &str) -> Vec<f64> {
    let mut lines = include_str!("../data/cox.csv").lines();
    let values = lines.find_map(|line| line.strip_prefix(&format!("{case},{quantity},"))).unwrap();
    values.split(',').map(|value| value.parse().unwrap()).collect()
}

/// The model with whatever the case's name says that it has.
fn with_case(case: &str, check: impl FnOnce(&Sample, FollowUp, &Cox)) {
    let optional = |word: &str, name: &str| case.contains(word).then(|| column(name));
    let (exit, event, entry) = (column("exit"), column("event"), optional("entry", "entry"));
    let strata =
        optional("strata", "site").map(|sites| Vec::from_iter(sites.iter().map(|&s| s as usize)));
    let (counts, offset) = (optional("counts", "count"), optional("offset", "shift"));
    let weights = optional("weights", "weight").or(counts.clone());
    let (entry, strata, frequencies) = (entry.as_deref(), strata.as_deref(), counts.as_deref());
    let follow_up = FollowUp { exit: &exit, event: &event, entry, strata, frequencies };
    let ties = if case.contains("efron") { Ties::Efron } else { Ties::Breslow };
    let x = ["age", "dose", "male", "noise"].map(column).concat();
    let design = Design::from_column_major(&x, exit.len()).unwrap();
    let rows = Rows { response: &event, weights: weights.as_deref(), offset: offset.as_deref() };
    let (sample, sets) =
        (Sample::new(&design, rows, true).unwrap(), RiskSets::new(follow_up, ties).unwrap());
    check(&sample, follow_up, &Cox::new(&sample, &sets).unwrap());
}

#[test]
fn fits_match_coxph() {
    let cases =
        ["plain", "strata", "entry", "weights", "strata entry weights offset", "counts entry"];
    for case in
        ["efron", "breslow"].iter().flat_map(|ties| cases.map(|case| format!("{ties} {case}")))
    {
        with_case(&case, |sample, follow_up, cox| {
            let matches = |quantity: &str, found: &[f64]| {
                let ratios = found.iter().zip(stored(&case, quantity)).map(|(a, b)| a / b);
                for ratio in ratios {
                    assert!((ratio - 1.0).abs() < 1e-7, "{case}: {quantity} is off by {ratio}");
                }
            };
            let fit = cox.fit(&COLUMNS, None).unwrap();
            let (beta, likelihood) = (fit.coefficients(), fit.likelihood());
            let sets = likelihood.risk_sets();
            matches("coefficients", &COLUMNS.map(|column| beta.get(column)));
            matches("log_likelihood", &[likelihood.log_likelihood()]);
            matches(
                "concordance",
                &[sets.concordance(sample.weights(), likelihood.eta()).unwrap()],
            );

            let (covariance, influences) = (fit.covariance(), fit.influences());
            let entries = || (0..16).map(|entry| (entry / 4, entry % 4));
            matches("covariance", &Vec::from_iter(entries().map(|entry| covariance[entry])));
            let count = |row: usize| follow_up.frequencies.map_or(1.0, |counts| counts[row]);
            let robust = |(j, k): (usize, usize)| {
                (0..sets.rows())
                    .map(|row| influences[j][row] * influences[k][row] / count(row))
                    .sum()
            };
            matches("robust", &Vec::from_iter(entries().map(robust)));

            let test = fit.proportionality(follow_up).unwrap();
            matches(
                "zph",
                &[&[0][..], &[1], &[2], &[3], &COLUMNS].map(|set| test.statistic(set).unwrap()),
            );

            let eta = beta.intercept + 65.0 * beta.get(0) + beta.get(1) + beta.get(2);
            let times = sets.strata()[usize::from(case.contains("strata"))].1.clone();
            let hazard = |by: f64| {
                let last = times.clone().rfind(|&time| sets.times()[time] <= by).unwrap();
                likelihood.cumulative_hazards()[last] * eta.exp()
            };
            matches("hazard", &[4.0, 12.0].map(hazard));
        });
    }
}

#[test]
fn paths_match_glmnet() {
    for case in ["glmnet plain", "glmnet weights offset", "glmnet strata entry"] {
        with_case(case, |sample, _, cox| {
            let (mut objective, weights) = (cox.objective(), PenaltyWeights::equal(sample));
            let mut path = Path::new(&mut objective, &prox::Lasso, &weights, 1e-9).unwrap();
            let at = |lambda| {
                let point = path.advance(Level::lambda(lambda)).unwrap();
                COLUMNS.map(|column| sample.unscale(&point.columns, &point.beta).get(column))
            };
            let found = Vec::from_iter(stored(case, "lambda").into_iter().flat_map(at));
            assert_close(&found, &stored(case, "path"), 1e-7);
        });
    }
}
