//! Frequencies, and each row's influence.

use mesim::Stream;
use survival::{FollowUp, RiskSets, Ties};

use crate::assert_near;
use crate::cohorts::Cohort;
use crate::designs::{Family, Flaw, Measured, Shape, Study};
use crate::paths::solve;

const ROWS: usize = 300;

/// These rows of a study with replicates. With `times`, it is one of survival.
fn select(
    study: &Study,
    times: Option<&[Vec<f64>; 2]>,
    rows: &[usize],
    frequencies: Option<Vec<f64>>,
) -> Study {
    let pick = |all: &Vec<f64>| Vec::from_iter(rows.iter().map(|&row| all[row]));
    let Flaw::Replicate(second) = &study.flaws[0] else { panic!("the first column is replicated") };
    let risk_sets = times.map(|[exit, event]| {
        let (exit, event, frequencies) = (&pick(exit), &pick(event), frequencies.as_deref());
        RiskSets::new(FollowUp { exit, event, frequencies, ..FollowUp::default() }, Ties::Efron)
            .unwrap()
    });
    Study {
        response: pick(times.map_or(&study.response, |times| &times[1])),
        weights: study.weights.as_ref().map(pick),
        columns: study.columns.iter().map(pick).collect(),
        flaws: vec![Flaw::Replicate(pick(second))],
        risk_sets,
        frequencies,
        ..study.clone()
    }
}

/// A linear, a logistic and a tied survival study.
fn studies() -> impl Iterator<Item = (Study, Option<[Vec<f64>; 2]>)> {
    [(Family::Gaussian, false), (Family::Logistic, false), (Family::Logistic, true)]
        .into_iter()
        .map(|(family, cox)| {
            let rng = &mut Stream::new(41, 0);
            let study = Measured::Replicated.study(Shape::Normal, family, ROWS, rng);
            let times =
                cox.then(|| Cohort { intervals: Some(20), ..Cohort::new(0.6) }.times(&study, rng));
            (study, times)
        })
}

fn weights() -> Vec<f64> {
    (0..ROWS).map(|row| 0.5 + (row % 4) as f64).collect()
}

#[test]
fn frequencies_give_what_the_repeated_rows_give() {
    let (all, counts) = (Vec::from_iter(0..ROWS), (0..ROWS).map(|row| row % 3 + row % 2));
    let repeated =
        Vec::from_iter(counts.clone().zip(0..).flat_map(|(count, row)| vec![row; count]));
    for (mut study, times) in studies() {
        for weights in [None, Some(weights())] {
            study.weights = weights;
            let frequencies = counts.clone().map(|count| count as f64).collect();
            let short = select(&study, times.as_ref(), &all, Some(frequencies));
            let long = select(&study, times.as_ref(), &repeated, None);
            let [found, expected] = [&short, &long].map(|study| study.fit().unwrap());
            assert_eq!(found.robust, study.weights.is_some());
            assert_near(found.log_likelihood, expected.log_likelihood, 1e-6);
            for j in 0..2 {
                assert_near(found.coefficients[j], expected.coefficients[j], 1e-6);
                assert_near(found.covariance[j][0] / expected.covariance[j][0], 1.0, 1e-4);
                assert_near(solve(&short, 0.1).get(j), solve(&long, 0.1).get(j), 1e-4);
            }
        }
    }
}

#[test]
fn influences_are_what_more_weight_does_to_the_estimate() {
    const MORE: f64 = 0.2;
    for (mut study, times) in studies() {
        study.weights = Some(weights());
        let study = select(&study, times.as_ref(), &Vec::from_iter(0..ROWS), None);
        let fit = study.fit().unwrap();
        for cluster in [0..30, 100..130, 200..230] {
            let [up, down] = [1.0 + MORE, 1.0 - MORE].map(|factor| {
                let mut weights = weights();
                weights[cluster.clone()].iter_mut().for_each(|weight| *weight *= factor);
                Study { weights: Some(weights), ..study.clone() }.fit().unwrap().coefficients
            });
            for (j, sd) in fit.standard_errors().into_iter().enumerate() {
                let total: f64 = fit.influences[j][cluster.clone()].iter().sum();
                assert_near(total, (up[j] - down[j]) / (2.0 * MORE), 0.01 * sd);
            }
        }
    }
}
