//! Deming regression with scatter about the line.

use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use statrs::distribution::{ContinuousCDF, Normal};
use undilute::{Deming, DemingErrors, Result, Table, deming};

const INTERCEPT: f64 = 1.0;
const SLOPE: f64 = 0.7;

/// x, y, and the standard deviations of their errors.
type Point = [f64; 4];

/// The true x has mean 2 and variance 1, and is exponential if `skewed`.
fn simulate(seed: u64, count: usize, scatter: f64, skewed: bool) -> Vec<Point> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let normal = |share| Normal::standard().inverse_cdf(share);
    let point = |[x, off, x_error, y_error, x_sd, y_sd]: [f64; 6]| {
        let x = if skewed { 1.0 - x.ln() } else { 2.0 + normal(x) };
        let y = INTERCEPT + SLOPE * x + scatter * normal(off);
        let (x_sd, y_sd) = (0.2 + 0.7 * x_sd, 0.1 + 0.4 * y_sd);
        [x + x_sd * normal(x_error), y + y_sd * normal(y_error), x_sd, y_sd]
    };
    (0..count).map(|_| point(rng.random())).collect()
}

fn fit_with(points: &[Point], errors: &DemingErrors) -> Result<Deming> {
    let column = |k: usize| Vec::from_iter(points.iter().map(|point| point[k])).into();
    let table = Table::new(["x", "y", "x_sd", "y_sd"].into_iter().zip((0..4).map(column)))?;
    deming(&table, "x", "y", errors)
}

fn fit(points: &[Point]) -> Result<Deming> {
    fit_with(points, &DemingErrors::Deviations { x: "x_sd".into(), y: "y_sd".into() })
}

/// Each point is bivariate normal, which is not the form that the library computes.
fn log_likelihood(points: &[Point], [a, b, scatter, mean, sd]: [f64; 5]) -> f64 {
    let one = |&[x, y, x_sd, y_sd]: &Point| {
        let (xx, xy) = (sd * sd + x_sd * x_sd, b * sd * sd);
        let yy = b * xy + scatter * scatter + y_sd * y_sd;
        let (x, y, determinant) = (x - mean, y - a - b * mean, xx * yy - xy * xy);
        -0.5 * (determinant.ln() + (yy * x * x - 2.0 * xy * x * y + xx * y * y) / determinant)
    };
    points.iter().map(one).sum()
}

/// The greatest log-likelihood over the parameters from `first_free` on, by compass search.
fn climb(points: &[Point], mut at: [f64; 5], first_free: usize) -> f64 {
    let (mut best, mut step) = (log_likelihood(points, at), 0.5);
    while step > 1e-7 {
        let before = best;
        for (k, sign) in (first_free..5).flat_map(|k| [(k, 1.0), (k, -1.0)]) {
            let mut next = at;
            next[k] += sign * step;
            let value = log_likelihood(points, next);
            if value > best {
                (at, best) = (next, value);
            }
        }
        step /= if best > before { 1.0 } else { 2.0 };
    }
    best
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_fit_is_the_maximum(
        seed: u64,
        count in 25..120_usize,
        scatter in prop_oneof![Just(0.0), 0.0..2.0],
    ) {
        let points = simulate(seed, count, scatter, false);
        let line = fit(&points).unwrap();
        let fitted = [line.intercept.value, line.slope.value, line.scatter.unwrap(), 2.0, 1.0];
        let free = climb(&points, [INTERCEPT, SLOPE, 0.5, 2.0, 1.0], 0);
        prop_assert!((climb(&points, fitted, 3) - free).abs() < 1e-7);
    }
}

#[test]
fn estimates_are_unbiased_and_intervals_cover() {
    const RUNS: u64 = 1000;
    let designs = [(200, 0.8, false), (200, 0.0, false), (200, 0.8, true), (40, 0.4, false)];
    for (count, scatter, skewed) in designs {
        let run = |seed| fit(&simulate(seed, count, scatter, skewed)).unwrap();
        let lines = Vec::from_iter((0..RUNS).map(run));
        let mean = |of: &dyn Fn(&Deming) -> f64| lines.iter().map(of).sum::<f64>() / RUNS as f64;
        let bias = mean(&|line| line.slope.value / SLOPE - 1.0);
        let found = mean(&|line| line.scatter.unwrap());
        let coverage = [0, 1].map(|k| {
            mean(&|line| {
                let (own, truth) = [(line.intercept, INTERCEPT), (line.slope, SLOPE)][k];
                f64::from((own.value - truth).abs() < line.interval_multiplier * own.standard_error)
            })
        });
        println!("{count} points, scatter {scatter}: {bias:.4} {found:.3} {coverage:?}");
        // Maximum likelihood's bias falls as 1/n, and at the boundary the scatter's as its 4th root.
        let count = count as f64;
        assert!(bias.abs() < 3.0 / count);
        let allowed = if scatter > 0.0 { 3.0 / count } else { 0.3 / count.powf(0.25) };
        assert!((found - scatter).abs() < allowed);
        assert!(coverage.iter().all(|share| (0.93..=0.97).contains(share)));
    }
}

#[test]
fn many_points_find_the_line_that_a_fit_without_scatter_misses() {
    let points = simulate(1, 50_000, 0.8, true);
    let line = fit(&points).unwrap();
    assert!((line.slope.value - SLOPE).abs() < 0.015);
    assert!((line.scatter.unwrap() - 0.8).abs() < 0.01);
    let errors = DemingErrors::DeviationsWithoutScatter { x: "x_sd".into(), y: "y_sd".into() };
    let on_the_line = fit_with(&points, &errors).unwrap();
    assert!(on_the_line.slope.value > 1.5 * SLOPE && on_the_line.scatter.is_none());
}

#[test]
fn a_few_useless_points_change_nothing() {
    let mut points = simulate(2, 100, 0.5, false);
    let slope = fit(&points).unwrap().slope.value;
    points.extend([[3141.0, -2718.0, 9123.0, 8456.0], [-8021.0, 5772.0, 7789.0, 9654.0]]);
    assert!((fit(&points).unwrap().slope.value - slope).abs() < 1e-5);
}

#[test]
fn points_on_a_line_have_no_scatter() {
    let line = fit(&[1.0, 2.0, 4.0, 7.0].map(|x| [x, 3.0 * x, 0.0, 0.1])).unwrap();
    assert!((line.slope.value - 3.0).abs() < 1e-7 && line.scatter == Some(0.0));
}

#[test]
fn refusals_name_the_cause() {
    let mut points = simulate(3, 30, 0.5, false);
    for (k, name) in [(2, "'x_sd'"), (3, "'y_sd'")] {
        let mut points = points.clone();
        points[4][k] = -0.25;
        let message = fit(&points).unwrap_err().to_string();
        assert!([name, "row 5", "-0.25"].iter().all(|part| message.contains(part)), "{message}");
    }
    points.iter_mut().for_each(|point| point[2] = 10.0);
    assert!(fit(&points).unwrap_err().to_string().contains("'x' varies too little"));
}
