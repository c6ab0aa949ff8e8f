//! Small and awkward tables, on which a default must still work.

use latent::{Error, Model, calibrate, fit};
use mesim::Stream;
use optim::{Level, Path, PenaltyWeights};

use crate::assert_near;
use crate::designs::{Family, Study, autoregressive, blank};

/// Two predictors, with blanks in the first.
fn small(family: Family, rows: usize, seed: u64) -> Study {
    let rng = &mut Stream::new(21, seed);
    let mut study = Study::new(family, autoregressive(rows, 2, rng), &[0.8, -0.6, 0.2], rng);
    blank(&mut study.columns[0], |row| if row == 0 { 1.0 } else { 0.2 }, rng);
    study
}

fn with_predictor(mut study: Study, values: Vec<f64>) -> Study {
    study.exact.push(values.clone());
    study.columns.push(values);
    study
}

/// The training deviances along a whole lasso path, and the first column to enter it.
fn trace(study: &Study) -> (Vec<f64>, usize) {
    let result = study.with(|covariates, model| {
        let calibrated = calibrate(covariates, study.rows(), model)?;
        let sample = calibrated.sample()?;
        calibrated.predictor(&[])?;
        let (mut objective, weights) =
            (calibrated.objective(&sample), PenaltyWeights::equal(&sample));
        let mut path = Path::new(&mut objective, &prox::Lasso, &weights, 1e-4).unwrap();
        let points = Vec::from_iter((0..40).map(|level| {
            let point =
                path.advance(Level::lambda(path.lambda_max() * 0.85_f64.powi(level))).unwrap();
            sample.unscale(&point.columns, &point.beta)
        }));
        Ok((calibrated.deviances(sample.weights(), &points)?, points[1].terms[0].0))
    });
    result.unwrap()
}

#[test]
fn paths_reach_their_end() {
    let spoilers: [fn(Study) -> Study; 6] = [
        |s| s,
        |s| with_predictor(s.clone(), s.columns[0].clone()),
        |s| with_predictor(s.clone(), s.exact[0].clone()),
        |s| with_predictor(s.clone(), s.columns[0].iter().map(|x| 0.0 * x + 3.0).collect()),
        |s| with_predictor(s.clone(), s.columns[0].iter().map(|x| 1e12 * x.abs() + 1e15).collect()),
        |mut s| {
            let value = |x: &f64| match s.family {
                Family::Logistic => f64::from(*x > 0.0),
                Family::Gaussian => 1.0 + 2.0 * x,
                _ => (1e3 * x.exp()).ceil(),
            };
            s.response = s.exact[0].iter().map(value).collect();
            s
        },
    ];
    for (kind, spoil) in spoilers.iter().enumerate() {
        for family in &Family::ALL[..4] {
            for rows in [9, 30, 100] {
                let (deviances, _) = trace(&spoil(small(*family, rows, kind as u64)));
                let least = deviances.iter().copied().fold(f64::INFINITY, f64::min);
                assert!(deviances.iter().all(|deviance| deviance.is_finite()));
                assert!(
                    least > -1e-9 && least < deviances[0],
                    "{kind}, {family:?}, {rows}: {deviances:?}"
                );
            }
        }
    }
}

#[test]
fn a_column_of_noise_that_is_seldom_read_does_not_stand_in_for_the_others() {
    for seed in 0..10 {
        let rng = &mut Stream::new(22, seed);
        let noise = (0..400).map(|row| if row < 3 { rng.normal() } else { f64::NAN }).collect();
        assert_ne!(trace(&with_predictor(small(Family::Gaussian, 400, seed), noise)).1, 2);
    }
}

#[test]
fn an_exact_fit_is_found() {
    let mut study = small(Family::Gaussian, 40, 0);
    study.response = study.exact[0].iter().zip(&study.exact[1]).map(|(a, b)| 2.0 * a - b).collect();
    let fit = study.fit().unwrap();
    for ((found, sd), truth) in
        fit.coefficients.iter().zip(fit.standard_errors()).zip([2.0, -1.0, 0.0])
    {
        assert_near(*found, truth, 1e-6);
        assert!(sd < 1e-4);
    }
}

#[test]
fn an_outlier_that_is_fitted_perfectly_is_not_taken_for_separation() {
    let mut study = small(Family::Logistic, 200, 0);
    (study.columns[1][0], study.response[0]) = (9999.0, 0.0);
    let with_it = study.fit().unwrap();
    study.weights = Some((0..200).map(|row| f64::from(row > 0)).collect());
    assert_near(with_it.coefficients[1], study.fit().unwrap().coefficients[1], 0.1);
}

#[test]
fn a_predictor_that_others_determine_wherever_it_is_read_is_named() {
    let study = small(Family::Logistic, 200, 0);
    let sum = study.exact[0].iter().zip(&study.exact[1]).map(|(a, b)| a + 2.0 * b).collect();
    for copy in [study.exact[0].clone(), study.columns[0].clone(), sum] {
        assert_eq!(with_predictor(study.clone(), copy).fit(), Err(Error::Collinear { column: 2 }));
    }
}

#[test]
fn of_too_many_unchosen_columns_the_informative_one_is_kept() {
    let mut study = small(Family::Gaussian, 60, 0);
    study.columns.extend(autoregressive(60, 300, &mut Stream::new(23, 0)));
    study.columns.push(study.exact[0].clone());
    let found = study.with(|covariates, all| {
        let model = Model::new(all.loss, all.predictors).with_unchosen(all.auxiliary);
        fit(covariates, study.rows(), &model)
    });
    assert_near(
        found.unwrap().coefficients[0],
        study.perfect().fit().unwrap().coefficients[0],
        0.02,
    );
}
