//! Every family against quadrature and finite differences.

use glm_loss::{
    ConditionalScore, Evaluation, Gamma, Gaussian, Logistic, Loss, Poisson, Score, Terms,
    WeightedScore,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const CASES: [(&dyn Loss, f64); 8] = [
    (&Gaussian, -1.3),
    (&Logistic, 0.0),
    (&Logistic, 1.0),
    (&WeightedScore, 0.0),
    (&WeightedScore, 1.0),
    (&Poisson, 0.0),
    (&Poisson, 4.0),
    (&Gamma, 0.7),
];

/// E f(Z) by the trapezoid rule, which converges geometrically on a Gaussian integrand.
fn expectation(f: impl Fn(f64) -> f64) -> f64 {
    let weight = |z: f64| 0.1 * (-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt();
    (-120..=120).map(|step| f64::from(step) * 0.1).map(|z| weight(z) * f(z)).sum()
}

fn terms(loss: &dyn Loss, y: f64, eta: f64, q: f64) -> Terms {
    loss.corrected(y, eta, q).unwrap_or(loss.at(y, eta))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn corrected_losses_are_unbiased(eta in -3.0..3.0, q in 0.0..3.0_f64) {
        for (loss, y) in CASES.into_iter().filter(|(loss, _)| loss.has_correction()) {
            let mean = expectation(|z| terms(loss, y, eta + q.sqrt() * z, q).value);
            prop_assert!((mean - loss.at(y, eta).value).abs() < 1e-11, "{}", loss.name());
        }
    }

    #[test]
    fn derivatives_match_finite_differences(eta in -4.0..4.0, q in 0.1..2.0) {
        let h = 1e-5;
        for (loss, y) in CASES {
            let [below, here, above] = [-h, 0.0, h].map(|step| terms(loss, y, eta + step, q));
            prop_assert!(((above.value - below.value) / (2.0 * h) - here.slope).abs() < 1e-7);
            prop_assert!(((above.slope - below.slope) / (2.0 * h) - here.curvature).abs() < 1e-7);
            if loss.has_correction() {
                let rise = terms(loss, y, eta, q + h).value - terms(loss, y, eta, q - h).value;
                prop_assert!((rise / (2.0 * h) + 0.5 * here.curvature).abs() < 1e-7);
            }
        }
    }

    #[test]
    fn slices_match_scalars(eta in prop::collection::vec(-50.0..50.0, 0..40), q in 0.0..2.0) {
        let mut rows = Evaluation::default();
        for (loss, y) in CASES {
            for noise in [None, Some(vec![q; eta.len()])] {
                loss.evaluate(&vec![y; eta.len()], &eta, noise.as_deref(), &mut rows);
                for (i, &eta) in eta.iter().enumerate() {
                    let row = terms(loss, y, eta, if noise.is_some() { q } else { 0.0 });
                    prop_assert_eq!(
                        [rows.value[i], rows.slope[i], rows.curvature[i]],
                        [row.value, row.slope, row.curvature]
                    );
                }
            }
        }
    }

    #[test]
    fn no_prediction_beats_the_least_loss(eta in -6.0..6.0) {
        for (loss, y) in CASES {
            prop_assert!(loss.at(y, eta).value >= loss.least(y) - 1e-12);
        }
    }

    #[test]
    fn the_conditional_score_is_unbiased(x in -2.0..2.0, beta in -1.5..1.5, variance in 0.0..1.0_f64) {
        let score = |y: f64, z: f64| {
            let w = x + variance.sqrt() * z;
            let row = ConditionalScore.factors(&[y], &[w * beta], &[variance * beta * beta]);
            row.covariate[0] * w + row.shift[0] * variance * beta
        };
        let p = Logistic.mean(x * beta);
        prop_assert!(expectation(|z| p * score(1.0, z) + (1.0 - p) * score(0.0, z)).abs() < 1e-10);
    }
}

#[test]
fn the_logistic_loss_is_exact_in_both_tails() {
    assert!((Logistic.at(1.0, 40.0).slope / -(-40.0_f64).exp() - 1.0).abs() < 1e-14);
    assert_eq!(Logistic.at(0.0, 1e4).value, 1e4);
}
