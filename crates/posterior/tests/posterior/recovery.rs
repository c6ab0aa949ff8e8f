//! Known effects, in every family.

use glm_loss::{Gamma, Gaussian, Logistic, Loss, Poisson, Terms};
use mesim::{Family, Matrix};
use optim::{Design, Rows, Sample};
use posterior::{Estimate, Options};
use proptest::prelude::*;

use crate::{Data, INTERCEPT, chosen};

/// A robust loss, as a user might write it.
struct PseudoHuber;

impl Loss for PseudoHuber {
    fn name(&self) -> &str {
        "pseudo-Huber"
    }

    fn at(&self, y: f64, eta: f64) -> Terms {
        let root = (eta - y).hypot(1.0);
        Terms { value: root - 1.0, slope: (eta - y) / root, curvature: root.powi(-3) }
    }

    fn mean(&self, eta: f64) -> f64 {
        eta
    }

    fn has_dispersion(&self) -> bool {
        true
    }
}

fn width(estimate: Estimate) -> f64 {
    estimate.upper - estimate.lower
}

#[test]
fn every_family_recovers_effects_that_the_readings_dilute() {
    let normal = Family::Gaussian { sd: 1.0 };
    let cases: [(Family, &dyn Loss); 5] = [
        (Family::Binomial, &Logistic),
        (normal, &Gaussian),
        (Family::Poisson, &Poisson),
        (Family::Gamma { shape: 2.0 }, &Gamma),
        (normal, &PseudoHuber),
    ];
    for (family, loss) in cases {
        let data = Data::new((1500, 10), 0.5, 0.5, &[(2, 1.0), (7, -0.7)], family);
        let selection = data.select(loss, &Options::default()).unwrap();
        assert_eq!(chosen(&selection), [2, 7], "{}", loss.name());
        let estimates =
            selection.effects.iter().map(|effect| effect.estimate).chain(selection.intercept);
        for (estimate, truth) in estimates.zip([1.0, -0.7, INTERCEPT]) {
            let is_near = (estimate.median - truth).abs() < width(estimate);
            assert!(is_near && width(estimate) < 0.5, "{}: {estimate:?}", loss.name());
        }
        // The best prediction from readings keeps their dilution.
        assert!((selection.prediction.get(2) - 0.62).abs() < 0.12, "{}", loss.name());
        assert!(selection.monte_carlo.settled);
    }
}

#[test]
fn wide_data_give_the_same_result_on_any_number_of_threads() {
    let data = Data::new((300, 700), 0.5, 0.3, &[(5, 1.5), (600, -1.5)], Family::Binomial);
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| data.select(&Logistic, &Options::default()).unwrap())
    };
    let selection = on(1);
    assert_eq!(chosen(&selection), [5, 600]);
    assert_eq!(selection, on(3));
}

#[test]
fn an_effect_among_duplicates_is_a_set() {
    let mut data = Data::new((200, 6), 0.0, 0.0, &[(0, 1.0)], Family::Gaussian { sd: 1.0 });
    let values = [data.readings.as_slice(), data.readings.column(0)].concat();
    data.readings = Matrix::from_column_major(200, 7, values).unwrap();
    let selection = data
        .with_sample(|sample| posterior::select(sample, &Gaussian, None, &Options::default()))
        .unwrap();
    let mut columns = selection.sets[0].columns.clone();
    columns.sort_unstable();
    assert_eq!((selection.sets.len(), columns), (1, vec![0, 6]));
}

#[test]
fn a_forced_column_has_the_least_squares_interval_at_the_effective_size() {
    let mut data = Data::new((400, 2), 0.0, 0.0, &[(1, 3.0)], Family::Gaussian { sd: 1.0 });
    data.offset = Some(data.truth.column(1).iter().map(|x| 3.0 * x).collect());
    data.weights = Some([vec![1000.0; 100], vec![0.0; 300]].concat());
    let options = Options { prior_factors: Some(&[0.0, f64::INFINITY]), ..Options::default() };
    let selection = data.select(&Gaussian, &options).unwrap();

    let centred = |values: Vec<f64>| {
        let mean = values.iter().sum::<f64>() / 100.0;
        Vec::from_iter(values.iter().map(|value| value - mean))
    };
    let x = centred(data.truth.column(0)[..100].to_vec());
    let y = centred((0..100).map(|i| data.response[i] - 3.0 * data.truth.column(1)[i]).collect());
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let slope = dot(&x, &y) / dot(&x, &x);
    let error = ((dot(&y, &y) / dot(&x, &x) - slope * slope) / 98.0).sqrt();
    let estimate = selection.effects[0].estimate;
    assert_eq!(selection.probabilities, [1.0, 0.0]);
    assert!((estimate.median - slope).abs() < 0.1 * error);
    assert!((width(estimate) / (2.0 * 1.984 * error) - 1.0).abs() < 0.07);
}

#[test]
fn a_perfect_fit_without_an_intercept_is_found() {
    let data = Data::new((50, 5), 0.3, 0.0, &[], Family::Binomial);
    let values = Vec::from_iter(data.truth.as_slice().iter().map(|x| x + 1.0));
    let response = Vec::from_iter(values[50..100].iter().map(|x| 2.0 * x));
    let design = Design::from_column_major(&values, 50).unwrap();
    let sample =
        Sample::new(&design, Rows { response: &response, ..Rows::default() }, false).unwrap();
    let selection = posterior::select(&sample, &Gaussian, None, &Options::default()).unwrap();
    assert_eq!((chosen(&selection), selection.intercept), (vec![1], None));
    assert!((selection.effects[0].estimate.median - 2.0).abs() < 1e-4);
}

#[test]
fn a_prior_factor_acts_like_a_penalty() {
    let probabilities = |columns: usize, factor: f64, count: usize| {
        let data = Data::new((400, columns), 0.0, 0.1, &[(0, 1.5)], Family::Binomial);
        let factors = [vec![factor; count], vec![1.0; columns - count]].concat();
        let options = Options { prior_factors: Some(&factors), ..Options::default() };
        data.select(&Logistic, &options).unwrap().probabilities
    };
    for columns in [1, 300] {
        assert_eq!(probabilities(columns, 2.0, 1)[0], 1.0);
        assert_eq!(probabilities(columns, 1000.0, 1)[0], 0.0);
        assert_eq!(probabilities(columns, f64::MAX, 1)[0], 0.0);
    }
    // Favouring thirty idle columns brings in none of the rest.
    let [usual, favoured] = [1.0, 0.1].map(|factor| probabilities(200, factor, 31));
    let total = |values: &[f64]| values.iter().sum::<f64>();
    assert!(total(&favoured[1..31]) > 10.0 * total(&usual[1..31]));
    assert!(favoured[31..].iter().all(|&probability| probability < 0.5));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn small_problems_give_a_coherent_answer(
        rows in 4_usize..40,
        columns in 1_usize..30,
        size in 0.0..4.0,
        variance in 0.0..0.1,
        family in 0_usize..3,
    ) {
        let families: [(Family, &dyn Loss); 3] =
            [(Family::Binomial, &Logistic), (Family::Poisson, &Poisson), (Family::Gaussian { sd: 0.1 }, &Gaussian)];
        let data = Data::new((rows, columns), 0.8, variance, &[(0, size)], families[family].0);
        let result = data.select(families[family].1, &Options { tolerance: Some(0.5), ..Options::default() });
        prop_assume!(!matches!(result, Err(posterior::Error::ConstantResponse { .. } | posterior::Error::AllError { .. })));
        let selection = result.unwrap();
        for estimate in selection.effects.iter().map(|effect| effect.estimate) {
            prop_assert!(estimate.lower <= estimate.median && estimate.median <= estimate.upper);
        }
        for set in &selection.sets {
            let total: f64 = set.columns.iter().map(|&j| selection.probabilities[j]).sum();
            prop_assert!(set.probability >= 0.95 && set.probability <= total + 1e-9);
        }
        prop_assert!(selection.prediction.intercept.is_finite() && selection.coefficients().intercept.is_finite());
    }
}
