//! Mixtures of normals for a skewed predictor.

use std::f64::consts::TAU;

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;
use latent::{Coefficients, Regression};
use mesim::Stream;

use crate::assert_near;
use crate::designs::{Family, Measured, Shape, Study, score};

#[test]
fn a_log_normal_predictor_is_corrected_under_a_log_link() {
    for how in [Measured::Stated, Measured::Validated] {
        let found =
            score(4, 4, 1, |rng| how.study(Shape::LogNormal(0.5), Family::Poisson, 1500, rng));
        assert!(found.failures == 0 && found.bias.abs() < 0.07, "{how:?}: {found:?}");
    }
}

#[test]
fn a_huge_count_beside_a_blank_does_not_lead_to_a_false_maximum() {
    let rng = &mut Stream::new(2027, 67);
    let study = Measured::Blank.study(Shape::LogNormal(1.0), Family::Poisson, 2000, rng);
    assert_near(study.fit().unwrap().coefficients[0], 0.7, 0.2);
}

#[test]
fn a_normal_predictor_gets_no_mixture() {
    for how in [Measured::Stated, Measured::Validated, Measured::Replicated, Measured::OwnError] {
        let study = how.study(Shape::Normal, Family::Logistic, 1000, &mut Stream::new(4, 0));
        assert_eq!(study.fit().unwrap().mixture, []);
    }
}

/// A Gaussian study's log-likelihood. After the three coefficients and the dispersion, each
/// component has a line for its log-odds, a line for its mean, and the logarithm of its variance.
fn ln_likelihood(study: &Study, p: &[f64]) -> f64 {
    let normal = |error: f64, variance: f64| {
        (-0.5 * error * error / variance).exp() / (TAU * variance).sqrt()
    };
    let row = |row: usize| {
        let (reading, z, y) = (study.columns[0][row], study.columns[1][row], study.response[row]);
        let (mut density, mut total) = (0.0, 0.0);
        for c in p[4..].chunks(5) {
            let (odds, mean, variance) = ((c[0] + c[1] * z).exp(), c[2] + c[3] * z, c[4].exp());
            let trust = variance / (variance + 0.5);
            let eta = p[0] * (mean + trust * (reading - mean)) + p[1] * z + p[2];
            density += odds
                * normal(reading - mean, variance + 0.5)
                * normal(y - eta, p[3] + p[0] * p[0] * 0.5 * trust);
            total += odds;
        }
        f64::ln(density / total)
    };
    (0..study.response.len()).map(row).sum()
}

#[test]
fn a_mixture_has_the_likelihood_and_information_of_its_definition() {
    const H: f64 = 1e-3;
    let rng = &mut Stream::new(4, 1);
    let study = Measured::Stated.study(Shape::LogNormal(0.8), Family::Gaussian, 500, rng);
    let fit = study.fit().unwrap();
    assert!(!fit.mixture.is_empty());
    let line = |line: &Coefficients| [line.intercept, line.get(1)];
    let mut at = [&fit.coefficients[..], &[fit.dispersion.unwrap()]].concat();
    let mut add = |odds: [f64; 2], own: &Regression| {
        at.extend(odds.into_iter().chain(line(&own.coefficients)).chain(own.variance.map(f64::ln)));
    };
    add([0.0; 2], &fit.covariate_model[0]);
    fit.mixture.iter().for_each(|other| add(line(&other.log_odds), &other.regression));
    assert_near(fit.log_likelihood, ln_likelihood(&study, &at), 1e-6);

    // The first component's log-odds are not parameters.
    let free = Vec::from_iter((0..4).chain(6..at.len()));
    let moved = |moves: [(usize, f64); 2]| {
        let mut moved = at.clone();
        moves.into_iter().for_each(|(j, by)| moved[free[j]] += by);
        ln_likelihood(&study, &moved)
    };
    let slope = |j: usize, k: usize, by: f64| {
        (moved([(j, H), (k, by)]) - moved([(j, -H), (k, by)])) / (2.0 * H)
    };
    let information =
        Mat::from_fn(free.len(), free.len(), |j, k| (slope(j, k, -H) - slope(j, k, H)) / (2.0 * H));
    let inverse = information.partial_piv_lu().inverse();
    for (j, sd) in fit.standard_errors().into_iter().enumerate() {
        let newton_step: f64 = (0..free.len()).map(|k| inverse[(j, k)] * slope(k, k, 0.0)).sum();
        assert_near(newton_step / sd, 0.0, 0.1);
        assert_near(sd / inverse[(j, j)].sqrt(), 1.0, 0.03);
    }
}
