//! Likelihoods without a maximum, and those whose maximum is hard to reach.

use mesim::{Stream, Survival};
use proptest::prelude::*;
use survival::NoEstimate;

use crate::definition::{Study, assert_close, config, studies, with_cox};

/// Rows that fail in their order, but for those that are censored.
fn in_order(rows: usize, is_event: impl Fn(usize) -> bool) -> Study {
    let event = (0..rows).map(|row| f64::from(is_event(row))).collect();
    let exit = (1..=rows).map(|time| time as f64).collect();
    Study::from(mesim::Cohort { entry: vec![0.0; rows], exit, event })
}

fn column(rows: usize, value: impl Fn(usize) -> f64) -> Vec<f64> {
    (0..rows).map(value).collect()
}

fn wave(rows: usize, frequency: f64) -> Vec<f64> {
    column(rows, |row| (frequency * row as f64).sin())
}

proptest! {
    #![proptest_config(config())]

    /// With whole numbers from 0 to 2 in two columns, the edges of the cone are among few directions.
    #[test]
    fn the_verdict_is_that_of_trying_every_direction((study, values) in studies(14)) {
        let digit = |place: f64| Vec::from_iter(values.iter().map(|x| (x * place).floor().rem_euclid(3.0)));
        let columns = [digit(10.0), digit(1000.0)];
        let is_monotone = |(a, b): (i32, i32)| {
            let height = |row: usize| f64::from(a) * columns[0][row] + f64::from(b) * columns[1][row];
            let pairs = study.events().flat_map(|i| study.at_risk(i).into_iter().map(move |j| (i, j)));
            let gaps = Vec::from_iter(pairs.map(|(i, j)| height(i) - height(j)));
            gaps.iter().all(|&gap| gap >= 0.0) && gaps.iter().any(|&gap| gap > 0.0)
        };
        let expected = (-2..=2).flat_map(|a| (-2..=2).map(move |b| (a, b))).any(is_monotone);
        with_cox(&study, &columns, |_, cox| {
            assert_eq!(cox.monotone_columns(&[0, 1]).is_some(), expected);
            match cox.fit(&[0, 1], None) {
                Ok(_) => assert!(!expected),
                Err(NoEstimate::Monotone(_)) => assert!(expected && cox.firth(&[0, 1]).is_ok()),
                Err(why) => assert!(matches!(why, NoEstimate::Collinear(_)), "{why}"),
            }
        });
    }
}

#[test]
fn the_columns_at_fault_are_named() {
    let (rows, study) = (2000, in_order(2000, |row| row % 3 != 1));
    let verdict = |last: Vec<f64>| {
        let columns = [wave(rows, 1.0), wave(rows, 2.3), last];
        with_cox(&study, &columns, |_, cox| cox.fit(&[0, 1, 2], None).map(drop))
    };
    let alone = Err(NoEstimate::Monotone(vec![2]));
    assert_eq!(verdict(column(rows, |row| f64::from(row == 0))), alone);
    assert_eq!(verdict(column(rows, |row| f64::from(row == 1))), alone);
    assert_eq!(verdict(column(rows, |row| row as f64)), alone);
    let hidden = column(rows, |row| f64::from(row < 300) + 5.0 * (row as f64).sin());
    assert_eq!(verdict(hidden), Err(NoEstimate::Monotone(vec![0, 2])));
    assert_eq!(verdict(wave(rows, 1.0)), Err(NoEstimate::Collinear(2)));
    // One row out of order is enough for a maximum.
    assert_eq!(verdict(column(rows, |row| f64::from(row == 2))), Ok(()));
    assert_eq!(verdict(column(rows, |row| if row == 0 { 4.5 } else { row as f64 })), Ok(()));
}

#[test]
fn the_infimum_is_the_fit_without_the_rows_that_drop_away() {
    let mut study = in_order(60, |row| row % 3 != 1);
    let columns = [wave(60, 1.0), column(60, |row| f64::from(row % 6 == 1))];
    let (limit, near) = with_cox(&study, &columns, |_, cox| cox.infimum(&[0, 1], None).unwrap());
    study.weights = columns[1].iter().map(|spared| 1.0 - spared).collect();
    with_cox(&study, &columns, |_, cox| {
        let fit = cox.fit(&[0], None).unwrap();
        let expected = [-fit.likelihood().log_likelihood(), fit.coefficients().get(0)];
        assert_close(&[60.0 * limit, near.get(0)], &expected, 1e-4);
    });
}

#[test]
fn firths_estimate_maximises_the_penalised_likelihood() {
    let study = in_order(30, |row| row % 3 != 1);
    let columns = [wave(30, 1.0), column(30, |row| f64::from(row < 5))];
    let firth = with_cox(&study, &columns, |_, cox| cox.firth(&[0, 1]).unwrap());
    let at = |[a, b]: [f64; 2]| {
        study.log_likelihood(&column(30, |i| a * columns[0][i] + b * columns[1][i]))
    };
    let slope = |f: &dyn Fn([f64; 2]) -> f64, beta: [f64; 2], k: usize| {
        let moved = |step: f64| f(std::array::from_fn(|j| beta[j] + step * f64::from(j == k)));
        (moved(1e-3) - moved(-1e-3)) / 2e-3
    };
    let penalised = |beta: [f64; 2]| {
        let score = |j: usize, beta| at(beta).1.iter().zip(&columns[j]).map(|(s, x)| s * x).sum();
        let entry = |j: usize, k: usize| slope(&|beta| score(j, beta), beta, k);
        at(beta).0 + 0.5 * (entry(0, 0) * entry(1, 1) - entry(0, 1).powi(2)).ln()
    };
    assert_close(
        &[0, 1].map(|k| slope(&penalised, [firth.get(0), firth.get(1)], k)),
        &[0.0; 2],
        1e-5,
    );
}

#[test]
fn a_far_row_that_fails_first_changes_nothing() {
    let mut x = wave(200, 1.0);
    let mut study = Study::from(Survival::new(0.7).sample(&x, &mut Stream::new(18, 0)).unwrap());
    let slope = |study: &Study, x: &[f64]| {
        with_cox(study, &[x.to_vec()], |_, cox| {
            [cox.fit(&[0], None).unwrap().coefficients().get(0)]
        })
    };
    study.weights[0] = 0.0;
    let without = slope(&study, &x);
    (study.weights[0], study.exit[0], study.event[0]) = (1.0, 1e-9, 1.0);
    for far in [1e2, 1e4, 1e6] {
        x[0] = far;
        assert_close(&slope(&study, &x), &without, 1e-6);
    }
}
