//! Reduced versions of the README's studies, and what must not change a fit.

use latent::{Column, Covariates, Model, Rows};
use mesim::Stream;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::assert_near;
use crate::designs::{Family, Measured, Scattered, Shape, Study, autoregressive, blank, score};

#[test]
fn blanks_that_depend_on_the_response_cost_little_and_intervals_cover() {
    let cases = Scattered::ALL.into_iter().cycle().zip(Family::ALL);
    for (design, family) in cases {
        let make = |rng: &mut Stream| design.study(family, 1000, rng);
        let joint = score(1, 12, 9, make);
        let complete = score(1, 12, 9, |rng| make(rng).complete_rows());
        assert!(
            joint.failures == 0 && joint.coverage > 0.87 && joint.least_coverage > 0.6,
            "{family:?}: {joint:?}"
        );
        assert!(joint.error < 0.7 * complete.error, "{family:?}: {joint:?} and {complete:?}");
    }
}

#[test]
fn every_kind_of_measurement_is_corrected() {
    use Measured::{Blank, Externally, OwnError, Replicated, Stated, Validated};
    let cases = [
        (Shape::Normal, &[Validated, Externally, Stated, Replicated, OwnError][..]),
        (Shape::Binary(0.5), &[Validated, Externally, Stated]),
        (Shape::LogNormal(0.5), &[Blank, Validated]),
    ];
    for (shape, ways) in cases {
        for how in ways {
            let found = score(2, 12, 1, |rng| how.study(shape, Family::Gaussian, 1500, rng));
            assert!(found.failures == 0 && found.bias.abs() < 0.1, "{shape:?}, {how:?}: {found:?}");
        }
    }
}

#[test]
fn complete_exact_data_give_the_ordinary_fit() {
    for family in Family::ALL {
        let study = Scattered::Normal.study(family, 300, &mut Stream::new(3, 0)).perfect();
        let fit = study.fit().unwrap();
        let x = |j: usize, row: usize| study.columns.get(j).map_or(1.0, |column| column[row]);
        let eta = |row: usize| (0..9).map(|j| x(j, row) * fit.coefficients[j]).sum();
        let terms =
            Vec::from_iter((0..300).map(|row| family.loss().at(study.response[row], eta(row))));
        let scale = fit.dispersion.map_or(1.0, |dispersion| dispersion * 300.0 / 291.0);
        for (j, covariances) in fit.covariance.iter().enumerate() {
            assert_near((0..300).map(|row| terms[row].slope * x(j, row)).sum(), 0.0, 0.02);
            let information =
                |k| (0..300).map(|i| terms[i].curvature * x(j, i) * x(k, i)).sum::<f64>();
            assert_near((0..9).map(|k| information(k) * covariances[k]).sum(), scale, 1e-3);
        }
    }
}

#[test]
fn large_counts_with_an_offset_and_no_intercept_are_fitted() {
    let rng = &mut Stream::new(4, 0);
    let mut x = autoregressive(600, 2, rng);
    x[0].iter_mut().for_each(|value| *value += 3.0);
    let offset = Vec::from_iter((0..600).map(|_| 8.0 + rng.uniform()));
    let eta = Vec::from_iter((0..600).map(|row| offset[row] + 0.8 * x[0][row] - 0.5 * x[1][row]));
    let response = mesim::Family::Poisson.sample(&eta, rng).unwrap();
    blank(&mut x[0], |_| 0.3, rng);
    let covariates = Covariates::new(600, x.iter().map(|x| Column::Values(x)).collect()).unwrap();
    let rows = Rows { response: &response, weights: None, offset: Some(&offset) };
    let model = Model::new(&glm_loss::Poisson, &[0, 1]).with_intercept(false);
    let fit = latent::fit(&covariates, rows, &model).unwrap();
    for ((found, sd), truth) in fit.coefficients.iter().zip(fit.standard_errors()).zip([0.8, -0.5])
    {
        assert!(sd < 1e-3);
        assert_near(*found, truth, 4.0 * sd);
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let study = Scattered::TwoBinary.study(Family::Logistic, 900, &mut Stream::new(5, 0));
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    assert_eq!(pool(1).install(|| study.fit().unwrap()), pool(3).install(|| study.fit().unwrap()));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 8, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn units_change_only_the_units(seed in 0..1000_u64, power in -6..6, shift in -100.0..100.0) {
        let study = Scattered::TwoBinary.study(Family::Gaussian, 300, &mut Stream::new(seed, 0));
        let (mut moved, unit): (Study, f64) = (study.clone(), 10_f64.powi(power));
        moved.columns[1..3].iter_mut().flatten().for_each(|x| *x = (*x + shift) * unit);
        moved.response.iter_mut().for_each(|y| *y /= unit);
        let (fit, moved) = (study.fit().unwrap(), moved.fit().unwrap());
        for j in [1, 2] {
            assert_near(moved.coefficients[j] * unit * unit, fit.coefficients[j], 1e-3);
            assert_near(moved.standard_errors()[j] * unit * unit, fit.standard_errors()[j], 1e-3);
        }
    }
}
