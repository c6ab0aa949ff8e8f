//! The value and derivatives of the marginal likelihood.

use glm_loss::{Gamma, JointLoss, Logistic, Loss, Poisson};
use glmm::{Marginal, Model};
use optim::{Rows, Sample};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{LOSSES, Visits, assert_close};

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn slopes_are_those_of_the_value(
        family in 0..4_usize, slope: bool, overdispersed: bool, nodes in 1..6_usize, seed in 0..1000_u64,
    ) {
        let (loss, visits) = (LOSSES[family], Visits::draw(LOSSES[family], 11, 3, seed));
        let model = Model::new(loss, visits.rows(), &visits.effects(slope)).unwrap().with_nodes(nodes);
        let model = if overdispersed { model.with_overdispersion() } else { model };
        let [eta, _, direction] = Vec::from_iter(visits.x.chunks(visits.y.len()))[..] else { panic!() };
        let mut marginal = Marginal::new(&model);
        let mut value_at = |step: f64| {
            marginal.move_to(&Vec::from_iter(eta.iter().zip(direction).map(|(a, b)| a + step * b)))
        };
        let expected = (value_at(1e-4) - value_at(-1e-4)) / 2e-4;
        value_at(0.0);
        let found = marginal.slopes().iter().zip(direction).map(|(a, b)| a * b).sum();
        assert_close(found, expected, if overdispersed { 1e-5 } else { 1e-7 }, "the slope");
    }
}

#[test]
fn estimates_maximise_the_integral() {
    for loss in LOSSES.into_iter().take(3) {
        let visits = Visits::draw(loss, 40, 2, 3);
        let (design, rows) = (visits.design(), visits.y.len() as f64);
        let model = Model::new(loss, visits.rows(), &visits.effects(false)).unwrap();
        let sample = Sample::new(&design, visits.rows(), true).unwrap();
        let fit = model.fit(&sample, &[0], None).unwrap();
        let value = |[intercept, slope, variance, dispersion]: [f64; 4]| {
            let eta = Vec::from_iter(visits.x.iter().map(|x| intercept + slope * x));
            // ∫ exp(−(e^−η + η − 1)/φ) dη, which is the gamma density's constant.
            let term =
                |k: i32| ((1.0 - Gamma.at(1.0, f64::from(k) * 0.01).value) / dispersion).exp();
            let constant = (0.01 * (-2000..6000).map(term).sum::<f64>()).ln();
            visits.brute_force(loss, &eta, variance, dispersion)
                + if loss.has_dispersion() { rows * constant } else { 0.0 }
        };
        let (beta, own) = (&fit.coefficients, &fit.summary);
        let best = [beta.intercept, beta.get(0), own.covariance[0][0], own.residual_variance];
        assert_close(own.log_likelihood, -value(best), 1e-5, loss.name());
        for k in 0..3 + usize::from(loss.has_dispersion()) {
            let moved =
                |step: f64| value(std::array::from_fn(|i| best[i] + step * f64::from(i == k)));
            assert_close((moved(1e-4) - moved(-1e-4)) / 2e-4, 0.0, 1e-3, "a derivative");
        }
    }
}

#[test]
fn a_weight_of_zero_leaves_a_row_out() {
    let visits = Visits::draw(&Poisson, 30, 2, 4);
    let (rows, design) = (visits.y.len(), visits.design());
    let weights = Vec::from_iter((0..rows).map(|row| f64::from(row < rows - 20)));
    let fit = |y: &[f64]| {
        let rows = Rows { response: y, weights: Some(&weights), offset: None };
        let model = Model::new(&Poisson, rows, &visits.effects(true)).unwrap();
        model.fit(&Sample::new(&design, rows, true).unwrap(), &[0, 1], None).unwrap()
    };
    let mut spoiled = visits.y.clone();
    spoiled[rows - 20..].fill(1e6);
    assert_eq!(fit(&visits.y), fit(&spoiled));
}

#[test]
fn results_do_not_depend_on_the_threads() {
    let visits = Visits::draw(&Logistic, 2000, 2, 5);
    let design = visits.design();
    let sample = Sample::new(&design, visits.rows(), true).unwrap();
    let model = Model::new(&Logistic, visits.rows(), &visits.effects(false)).unwrap();
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| model.fit_with_covariance(&sample, &[0, 1]).unwrap())
    });
    assert_eq!(one, three);
}

#[test]
fn the_stretch_undoes_the_flattening_by_noise() {
    // The second column's effect, of variance 0.25, is left out as noise.
    let visits = Visits::draw(&Logistic, 200, 2, 6);
    let design = visits.design();
    let sample = Sample::new(&design, visits.rows(), true).unwrap();
    let model = Model::new(&Logistic, visits.rows(), &visits.effects(false)).unwrap();
    let fit = model.fit(&sample, &[0], None).unwrap();
    let effect =
        Vec::from_iter(visits.x[..visits.y.len()].iter().map(|x| x * fit.coefficients.get(0)));
    let eta = Vec::from_iter(effect.iter().map(|effect| effect + fit.coefficients.intercept));
    let marginal = Marginal::at(&model, &eta, &fit.nuisance).unwrap();
    let stretch = |noise: f64| marginal.stretch(&effect, &vec![noise; eta.len()]);
    assert_close(stretch(0.0), 1.0, 1e-3, "without noise");
    // The logistic distribution is near a normal one of variance 2.9.
    assert_close(stretch(0.25), (1.0_f64 - 0.25 / 2.9).powf(-0.5), 0.015, "with noise");
}

#[test]
fn quadrature_over_a_slope_maximises_the_double_integral() {
    const STEP: f64 = 0.25;
    let visits = Visits::draw(&Logistic, 150, 2, 5);
    let design = visits.design();
    let model = Model::new(&Logistic, visits.rows(), &visits.effects(true)).unwrap().with_nodes(15);
    let fit = model.fit(&Sample::new(&design, visits.rows(), true).unwrap(), &[0], None).unwrap();
    // The last three are a Cholesky root of the effects' covariance.
    let value = |[intercept, slope, a, b, c]: [f64; 5]| {
        let (mut masses, axis) = ([0.0; 150], (-28..=28).map(|step| f64::from(step) * STEP));
        for (s, t) in axis.clone().flat_map(|s| axis.clone().map(move |t| (s, t))) {
            let mut depths = [0.5 * (s * s + t * t); 150];
            for (row, &subject) in visits.subject.iter().enumerate() {
                let random = a * s + (b * s + c * t) * visits.time[row];
                depths[subject] +=
                    Logistic.at(visits.y[row], intercept + slope * visits.x[row] + random).value;
            }
            masses.iter_mut().zip(depths).for_each(|(mass, depth)| *mass += (-depth).exp());
        }
        masses.iter().map(|mass| (mass * STEP * STEP / std::f64::consts::TAU).ln()).sum::<f64>()
    };
    let (beta, own) = (&fit.coefficients, &fit.summary.covariance);
    let (a, b) = (own[0][0].sqrt(), own[1][0] / own[0][0].sqrt());
    let best = [beta.intercept, beta.get(0), a, b, (own[1][1] - b * b).max(0.0).sqrt()];
    assert_close(fit.summary.log_likelihood, value(best), 1e-4, "the log-likelihood");
    for k in 0..5 {
        let moved = |step: f64| value(std::array::from_fn(|i| best[i] + step * f64::from(i == k)));
        assert_close((moved(1e-4) - moved(-1e-4)) / 2e-4, 0.0, 1e-2, "a derivative");
    }
}
