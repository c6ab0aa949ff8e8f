//! Imperfect predictors times exact ones.

use glm_loss::{Gaussian, Logistic, Loss};
use latent::{Error, Model, Product};
use mesim::Stream;

use crate::assert_near;
use crate::brute_force::{STEP, grid, normal};
use crate::cohorts::Cohort;
use crate::designs::{Family, Flaw, Shape, Study, autoregressive, blank, noisy};
use crate::paths::{calibrated, solve, wide};

const TRUTH: [f64; 8] = [0.3, -0.3, 0.5, 0.6, 0.4, 0.2, -0.5, -0.2];

/// Sex, age, a misclassified status and a noisy exposure; then the exposure by sex and by age,
/// and the status by sex.
fn study(family: Family, rows: usize) -> Study {
    let rng = &mut Stream::new(31, 0);
    let mut x = autoregressive(rows, 4, rng);
    [0, 2].into_iter().for_each(|j| Shape::Binary(0.0).apply(&mut x[j]));
    x[3].iter_mut().for_each(|x| *x += 1.0);
    let product =
        |(column, of, by): (usize, usize, usize)| Product { column, of, times: x[by].clone() };
    let products = Vec::from([(4, 3, 0), (5, 3, 1), (6, 2, 0)].map(product));
    for Product { of, times, .. } in &products {
        x.push(x[*of].iter().zip(times).map(|(x, times)| x * times).collect());
    }
    let mut study = Study { products, ..Study::new(family, x, &TRUTH, rng) };
    study.columns[2].iter_mut().filter(|_| rng.uniform() < 0.05).for_each(|x| *x = 1.0 - *x);
    study.columns[3] = noisy(&study.exact[3], 0.3, rng);
    [2, 3].into_iter().for_each(|j| blank(&mut study.columns[j], |_| 0.15, rng));
    (study.flaws[2], study.flaws[3]) = (Flaw::Rates(0.95, 0.95), Flaw::Variance(0.3));
    study
}

#[test]
fn the_fit_maximises_the_likelihood_of_the_definition() {
    let study = study(Family::Logistic, 400);
    let fit = study.fit().unwrap();
    let [status, exposure] = &fit.covariate_model[..] else { panic!("products have no model") };
    let total = |beta: &[f64]| {
        let row = |row: usize| {
            let [sex, age, recorded, reading] = [0, 1, 2, 3].map(|j| study.columns[j][row]);
            let mut total = 0.0;
            for (state, x) in
                [0.0, 1.0].into_iter().flat_map(|state| grid().map(move |x| (state, x)))
            {
                let values = [sex, age, state, x, x * sex, x * age, state * sex, 1.0];
                let [log_odds, mean] = [status, exposure].map(|own| {
                    let terms = own.coefficients.terms.iter().map(|&(j, slope)| slope * values[j]);
                    own.coefficients.intercept + terms.sum::<f64>()
                });
                let eta = values.iter().zip(beta).map(|(x, beta)| x * beta).sum();
                let loss = Logistic.at(state, log_odds).value
                    + Logistic.at(study.response[row], eta).value;
                let of_record = if recorded == state { 0.95 } else { 0.05 };
                total += (-loss).exp()
                    * normal(x, mean, exposure.variance.unwrap())
                    * if recorded.is_nan() { 1.0 } else { of_record }
                    * if reading.is_nan() { 1.0 } else { normal(reading, x, 0.3) };
            }
            f64::ln(total * STEP)
        };
        (0..study.response.len()).map(row).sum::<f64>()
    };
    assert_near(fit.log_likelihood, total(&fit.coefficients), 5e-3);
    for (j, sd) in fit.standard_errors().into_iter().enumerate() {
        let [up, down] = [1e-3, -1e-3].map(|by| {
            let mut beta = fit.coefficients.clone();
            beta[j] += by * sd;
            total(&beta)
        });
        assert_near((up - down) / 2e-3, 0.0, 0.02);
    }
}

#[test]
fn fits_find_the_truth_and_paths_end_near_them() {
    let cox = Cohort::new(0.6).follow(study(Family::Logistic, 3000), &mut Stream::new(31, 1));
    for study in [study(Family::Gaussian, 3000), study(Family::Logistic, 3000), cox] {
        let (fit, end) = (study.fit().unwrap(), solve(&study, 1e-4));
        for (j, sd) in fit.standard_errors().into_iter().take(7).enumerate() {
            assert_near(fit.coefficients[j], TRUTH[j], 3.0 * sd);
            assert_near(end.get(j), fit.coefficients[j], 0.6 * sd);
        }
    }
}

#[test]
fn what_is_unknown_of_a_product_is_a_multiple_of_what_is_unknown_of_its_column() {
    let mut wide = wide(Family::Gaussian);
    let times = noisy(&[0.5; 200], 1.0, &mut Stream::new(32, 0));
    wide.products = vec![Product { column: 7, of: 0, times }];
    // Read so seldom that it is given no regression.
    let mut scarce = study(Family::Gaussian, 300);
    scarce.flaws[3] = Flaw::None;
    scarce.columns[3][12..].fill(f64::NAN);
    for study in [wide, scarce, study(Family::Logistic, 300)] {
        calibrated(&study, |calibrated, sample| {
            for Product { column, of, times } in &study.products {
                let own = calibrated.row_variances(&[(*of, 1.0)]);
                let both = calibrated.row_variances(&[(*of, 0.5), (*column, -2.0)]);
                assert!(own.iter().any(|variance| *variance > 0.0));
                for (row, times) in times.iter().enumerate() {
                    let design = sample.design();
                    assert_near(design.get(row, *column), times * design.get(row, *of), 1e-9);
                    assert_near(both[row], (0.5 - 2.0 * times).powi(2) * own[row], 1e-9);
                }
            }
            let (mut objective, columns) =
                (calibrated.objective(sample), [study.products[0].of, study.products[0].column]);
            let mut value =
                |beta: [f64; 2]| optim::Objective::move_to(&mut objective, &columns, &beta);
            let slopes = [
                value([0.301, -0.2]) - value([0.299, -0.2]),
                value([0.3, -0.199]) - value([0.3, -0.201]),
            ];
            let (_, mut gradient) = (value([0.3, -0.2]), [0.0; 2]);
            optim::Objective::gradient(&objective, &columns, &mut gradient);
            (0..2).for_each(|k| assert_near(gradient[k], slopes[k] / 2e-3, 1e-4));
        });
    }
}

#[test]
fn predictors_leave_the_products_out() {
    let study = study(Family::Gaussian, 2000);
    let of_path = calibrated(&study, |calibrated, _| calibrated.predictor(&[0, 1, 2, 3, 5, 6]));
    for predictor in [study.fit().unwrap().predictor(), of_path.unwrap()] {
        let (mean, variance) = predictor.linear(&[0.0, 0.0, 0.0, 1.0], &[f64::NAN; 4]).unwrap();
        assert_near(mean, 1.0, 0.1);
        assert_near(variance, 1.0, 0.1);
    }
}

#[test]
fn a_product_needs_its_column_and_finite_multipliers() {
    let mut study = study(Family::Gaussian, 200);
    let alone =
        study.with(|all, _| latent::fit(all, study.rows(), &Model::new(&Gaussian, &[0, 4])));
    assert_eq!(alone, Err(Error::ProductAlone { column: 4, of: 3 }));
    study.products[1].of = 4;
    assert_eq!(study.fit(), Err(Error::TwoRoles { column: 4 }));
    study.products[0].times[3] = f64::NAN;
    assert!(matches!(study.fit(), Err(Error::Input(_))));
}
