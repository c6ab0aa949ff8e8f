//! Data that are extreme but have an estimate.

use glm_loss::{
    ConditionalScore, Gamma, Logistic, Loss, LossGradient, Poisson, Score, WeightedScore,
};
use optim::{
    Design, Equations, ErrorCovariance, Glm, Level, NoRoot, Path, PenaltyWeights, Rows, Sample,
    Stop,
};
use prox::Lasso;

/// Fits by R's `glm`, from `benches/reference/extremes.R`.
const GLM: &str = include_str!("../data/extremes.txt");

#[test]
fn both_solvers_match_glm() {
    for case in Vec::from_iter(GLM.lines()).chunks(5) {
        let numbers = |line: &str| Vec::from_iter(line.split(' ').map(|x| x.parse().unwrap()));
        let [x, y, offset, expected]: [Vec<f64>; 4] = [1, 2, 3, 4].map(|k| numbers(case[k]));
        let losses: [&dyn Loss; 3] = [&Logistic, &Poisson, &Gamma];
        let loss = losses.into_iter().find(|loss| case[0].starts_with(loss.name())).unwrap();
        let design = Design::from_column_major(&x, y.len()).unwrap();
        let rows = Rows { response: &y, weights: None, offset: Some(&offset) };
        let sample = Sample::new(&design, rows, true).unwrap();

        let (equations, score) = (Equations::new(&sample, &[0]), LossGradient(loss));
        let root = equations.solve(&score, None, None).expect(case[0]);
        let variance = root.inverse_jacobian()[(0, 0)] / y.len() as f64;
        let error = variance.sqrt() * sample.inverse_scale(0);
        // R's standard error for a gamma response uses the expected information.
        assert!(loss.has_dispersion() || (error / expected[2] - 1.0).abs() < 1e-4, "{}", case[0]);

        let mut objective = Glm::new(&sample, loss, None).unwrap();
        let weights = PenaltyWeights::equal(&sample);
        let mut path = Path::new(&mut objective, &Lasso, &weights, 1e-6).expect(case[0]);
        let point = path.advance(Level::lambda(0.0)).expect(case[0]);
        let along_path = sample.unscale(&point.columns, &point.beta);
        for (fit, tolerance) in [(root.coefficients(), 1e-6), (along_path, 1e-4)] {
            let errors = [fit.intercept / expected[0] - 1.0, fit.get(0) / expected[1] - 1.0];
            assert!(errors.iter().all(|error| error.abs() < tolerance), "{}: {errors:?}", case[0]);
        }
    }
}

#[test]
fn a_row_that_is_fitted_perfectly_changes_no_root_however_far_out() {
    let y = [0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0, 1.0];
    let error = ErrorCovariance::scalar(2, 0.05).unwrap();
    let scores: [(&dyn Score, _, _); 3] = [
        (&LossGradient(&Logistic), None, 1e9),
        (&ConditionalScore, Some(&error), 1e5),
        (&LossGradient(&WeightedScore), Some(&error), 1e5),
    ];
    for (score, error, farthest) in scores {
        let slope = |far: f64, weight: f64| {
            let first = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, far];
            let second = [2.0, -1.0, 3.0, 0.0, 1.0, -2.0, 1.0, 0.0, 2.0, 1.0, far];
            let (x, weights) = ([first, second].concat(), [&[1.0; 10][..], &[weight]].concat());
            let design = Design::from_column_major(&x, 11).unwrap();
            let rows = Rows { response: &y, weights: Some(&weights), offset: None };
            let sample = Sample::new(&design, rows, true).unwrap();
            let equations = Equations::new(&sample, &[0, 1]);
            equations.solve(score, error, None).map(|root| root.coefficients().get(0))
        };
        for far in [1e2, 1e3, 1e4, farthest] {
            let found = slope(far, 1.0).unwrap_or_else(|why| panic!("{why} at {far}"));
            assert!((found / slope(0.0, 0.0).unwrap() - 1.0).abs() < 1e-6, "at {far}");
        }
    }
}

#[test]
fn an_exact_column_separates_under_a_correction_too() {
    let x = [[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [0.0, 0.0, 0.0, 0.0, 0.0, 1.0]].concat();
    let design = Design::from_column_major(&x, 6).unwrap();
    let rows = Rows { response: &[0.0, 1.0, 0.0, 1.0, 0.0, 1.0], ..Rows::default() };
    let sample = Sample::new(&design, rows, true).unwrap();
    let error = ErrorCovariance::diagonal(&[0.1, 0.0]).unwrap();
    let equations = Equations::new(&sample, &[0, 1]);
    assert_eq!(
        equations.solve(&ConditionalScore, Some(&error), None).err(),
        Some(NoRoot::Unstable)
    );

    let weights = PenaltyWeights::new(&sample, &[1.0, 0.0], true).unwrap();
    let mut objective = Glm::new(&sample, &WeightedScore, Some(&error)).unwrap();
    assert_eq!(Path::new(&mut objective, &Lasso, &weights, 1e-4).err(), Some(Stop::Separated));
}

#[test]
fn a_ridge_prevents_separation() {
    let design = Design::from_column_major(&[1.0, 2.0, 3.0, 4.0], 4).unwrap();
    let rows = Rows { response: &[0.0, 0.0, 1.0, 1.0], ..Rows::default() };
    let sample = Sample::new(&design, rows, true).unwrap();
    let equations = Equations::new(&sample, &[0]).with_ridge(|_| 1e-20);
    assert_eq!(equations.separating_columns(&Logistic), None);
    let root = equations.solve(&LossGradient(&Logistic), None, None).unwrap();
    let slope = |i: usize| Logistic.at(rows.response[i], root.eta()[i]).slope * sample.column(0)[i];
    assert!(((0..4).map(slope).sum::<f64>() / (4e-20 * root.beta()[0]) + 1.0).abs() < 1e-6);
}
