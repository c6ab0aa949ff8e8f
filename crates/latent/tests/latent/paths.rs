//! Calibration, penalised paths and held-out deviances.

use latent::{Calibrated, Coefficients, calibrate};
use mesim::Stream;
use optim::{Glm, Level, Objective, Path, PenaltyWeights, Point, Sample};

use crate::assert_near;
use crate::designs::{Family, Flaw, Measured, Scattered, Shape, Study, blank, noisy};

pub fn calibrated<T>(study: &Study, run: impl FnOnce(&Calibrated, &Sample) -> T) -> T {
    let result = study.with(|covariates, model| {
        let calibrated = calibrate(covariates, study.rows(), model)?;
        Ok(run(&calibrated, &calibrated.sample()?))
    });
    result.unwrap()
}

/// The lasso at this share of the largest λ.
pub fn lasso(objective: &mut dyn Objective, sample: &Sample, share: f64) -> Point {
    let weights = PenaltyWeights::equal(sample);
    let mut path = Path::new(objective, &prox::Lasso, &weights, 1e-6).unwrap();
    path.advance(Level::lambda(share * path.lambda_max())).unwrap()
}

pub fn solve(study: &Study, share: f64) -> Coefficients {
    calibrated(study, |calibrated, sample| {
        let point = lasso(&mut calibrated.objective(sample), sample, share);
        sample.unscale(&point.columns, &point.beta)
    })
}

/// Columns that share three factors, with a tenth blank and the first noisy.
pub fn wide(family: Family) -> Study {
    let rng = &mut Stream::new(8, 0);
    let factors = [(); 3].map(|()| noisy(&[0.0; 200], 1.0, rng));
    let x = Vec::from_iter((0..400).map(|j| noisy(&factors[j % 3], 1.0, rng)));
    let truth = mesim::coefficients(401, [(0, 0.6), (100, -0.6)]).unwrap();
    let mut study = Study::new(family, x, &truth, rng);
    (study.columns[0], study.flaws[0]) = (noisy(&study.exact[0], 0.3, rng), Flaw::Variance(0.3));
    study.columns.iter_mut().for_each(|column| blank(column, |_| 0.1, rng));
    study
}

pub fn tall(family: Family) -> Study {
    Scattered::TwoNoisy.study(family, 1000, &mut Stream::new(9, 0))
}

#[test]
fn the_end_of_a_path_is_near_the_joint_fit() {
    let misclassified =
        Measured::Stated.study(Shape::Binary(0.5), Family::Logistic, 1000, &mut Stream::new(9, 1));
    for study in Family::ALL.map(tall).into_iter().chain([misclassified]) {
        let (fit, end) = (study.fit().unwrap(), solve(&study, 1e-4));
        for (j, sd) in fit.standard_errors().into_iter().take(study.exact.len()).enumerate() {
            assert_near(end.get(j), fit.coefficients[j], 0.5 * sd);
        }
    }
}

#[test]
fn points_are_stationary_for_the_likelihood_summed_on_a_grid() {
    for study in [tall(Family::Logistic), wide(Family::Logistic), wide(Family::Gaussian)] {
        calibrated(&study, |calibrated, sample| {
            let point = lasso(&mut calibrated.objective(sample), sample, 0.5);
            let best = sample.unscale(&point.columns, &point.beta);
            let [dispersion, scale] = point.nuisance[..].try_into().unwrap_or([1.0, 1.0]);
            let value = |column: usize, by: f64| {
                let mut terms = best.terms.clone();
                terms.retain(|term| term.0 != column);
                terms.push((column, best.get(column) + by));
                let row = |(row, variance): (usize, f64)| {
                    let mean = terms.iter().map(|&(j, beta)| beta * sample.design().get(row, j));
                    let mean =
                        best.intercept + mean.sum::<f64>() - by * sample.moments(column).mean;
                    let height = |z: f64| {
                        let loss =
                            study.family.loss().at(study.response[row], mean + z * variance.sqrt());
                        (-loss.value / dispersion - 0.5 * z * z).exp()
                    };
                    -(-24..=24).map(|step| height(f64::from(step) / 3.0)).sum::<f64>().ln()
                };
                let rows = calibrated.row_variances(&terms).into_iter().enumerate();
                scale * rows.map(row).sum::<f64>() / study.response.len() as f64
            };
            let active = best.terms.iter().map(|term| term.0);
            for column in active.chain(0..8) {
                let slope = (value(column, 1e-5) - value(column, -1e-5)) / 2e-5;
                let pull = -slope * sample.inverse_scale(column) / point.level.lambda;
                match best.get(column) {
                    0.0 => assert!(pull.abs() < 1.005),
                    beta => assert_near(pull, beta.signum(), 0.005),
                }
            }
        });
    }
}

#[test]
fn wide_paths_reach_saturation() {
    for family in Family::ALL {
        let size = solve(&wide(family), 0.02).terms.len();
        assert!((50..=200).contains(&size), "{family:?} ends with {size} columns");
    }
}

#[test]
fn without_flaws_the_path_and_the_deviance_are_the_usual_ones() {
    for family in Family::ALL {
        let study = tall(family).perfect();
        calibrated(&study, |calibrated, sample| {
            let loss = family.loss();
            let ours = lasso(&mut calibrated.objective(sample), sample, 0.1);
            let usual = lasso(&mut Glm::new(sample, loss, None).unwrap(), sample, 0.1);
            let least = study.response.iter().map(|&y| loss.least(y)).sum::<f64>() / 1000.0;
            let points = [ours, usual.clone()].map(|p| sample.unscale(&p.columns, &p.beta));
            (0..8).for_each(|j| assert_near(points[0].get(j), points[1].get(j), 1e-5));
            let deviance = calibrated.deviances(sample.weights(), &points).unwrap()[1];
            assert_near(deviance, 2.0 * (usual.loss - least), 1e-9);
        });
    }
}

#[test]
fn held_out_rows_do_not_reach_the_training_rows_and_prefer_a_good_model() {
    for mut study in [tall(Family::Gamma), tall(Family::Logistic), wide(Family::Gaussian)] {
        let held_out = Vec::from_iter((0..study.response.len()).map(|row| f64::from(row % 4 == 0)));
        study.weights = Some(held_out.iter().map(|out| 1.0 - out).collect());
        let points = [1.0, 0.2].map(|share| solve(&study, share));
        let deviances = calibrated(&study, |fold, _| fold.deviances(&held_out, &points).unwrap());
        assert!(deviances[1] < 0.95 * deviances[0], "{deviances:?}");

        study.columns.iter_mut().for_each(|x| x.iter_mut().step_by(4).for_each(|x| *x *= 3.0));
        study.response.iter_mut().step_by(4).for_each(|y| *y = 1.0);
        let after = solve(&study, 0.2);
        (0..study.exact.len()).for_each(|j| assert_near(after.get(j), points[1].get(j), 1e-4));
    }
}

#[test]
fn factors_fill_the_blanks_of_wide_data_and_state_their_error() {
    let study = wide(Family::Gaussian);
    calibrated(&study, |calibrated, _| {
        assert!(calibrated.uses_factors());
        let (mut squares, mut stated, mut count) = (0.0, 0.0, 0.0);
        for j in 1..400 {
            let variances = calibrated.row_variances(&[(j, 1.0)]);
            for row in (0..200).filter(|&row| study.columns[j][row].is_nan()) {
                squares += (calibrated.design().get(row, j) - study.exact[j][row]).powi(2);
                (stated, count) = (stated + variances[row], count + 1.0);
            }
        }
        // A column's mean would leave a variance of 2, and the true factors one of 1.
        assert_near(squares / count, 1.0, 0.12);
        assert_near(stated / squares, 1.0, 0.1);
        let predictor = calibrated.predictor(&[3, 6]).unwrap();
        let (mean, variance) = predictor.linear(&[1.0, 0.0], &[f64::NAN, 2.0]).unwrap();
        assert_near(mean, 1.0, 0.35);
        assert_near(variance, 1.5, 0.35);
    });
}
