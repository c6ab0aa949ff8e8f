//! Penalised points, certified from the definition of the likelihood.

use glm_loss::Logistic;
use glmm::{Marginal, Model, Penalised};
use optim::{Level, Path, PenaltyWeights, Sample};
use prox::{Lasso, Mcp, Penalty};

use crate::{LOSSES, Visits, assert_close};

#[test]
fn points_meet_the_conditions_of_the_integral() {
    for loss in LOSSES {
        let visits = Visits::draw(loss, 30, 6, 7);
        let (design, rows) = (visits.design(), visits.y.len());
        let sample = Sample::new(&design, visits.rows(), true).unwrap();
        let model = Model::new(loss, visits.rows(), &visits.effects(false)).unwrap();
        let (mut objective, weights) =
            (Penalised::new(&model, &sample).unwrap(), PenaltyWeights::equal(&sample));
        let mut path = Path::new(&mut objective, &Lasso, &weights, 1e-6).unwrap();
        for lambda in [0.7, 0.1].map(|share| share * path.lambda_max()) {
            let (point, mut eta) = (path.advance(Level::lambda(lambda)).unwrap(), vec![0.0; rows]);
            sample.predict(&point.columns, &point.beta, &mut eta);
            let summary = Marginal::at(&model, &eta, &point.nuisance).unwrap().summary();
            let (variance, dispersion) = (summary.covariance[0][0], summary.residual_variance);
            let mean = |eta: &[f64], variance: f64| {
                visits.brute_force(loss, eta, variance, dispersion) / rows as f64
            };
            let by_variance = mean(&eta, 1.001 * variance) - mean(&eta, 0.999 * variance);
            assert_close(by_variance / 0.002, 0.0, 1e-6, "the variance's slope");
            for column in 0..=6 {
                let values = sample.column(column);
                let moved = |step: f64| {
                    mean(
                        &Vec::from_iter(eta.iter().zip(&values).map(|(a, b)| a + step * b)),
                        variance,
                    )
                };
                let slope = dispersion * (moved(1e-4) - moved(-1e-4)) / 2e-4 / lambda;
                match point.columns.iter().position(|&own| own == column) {
                    _ if column == 6 => assert_close(slope, 0.0, 1e-4, "the intercept's slope"),
                    Some(k) => assert_close(slope, -point.beta[k].signum(), 1e-4, loss.name()),
                    None => assert!(slope.abs() <= 1.0 + 1e-4),
                }
            }
        }
    }
}

#[test]
fn a_path_with_slopes_ends_at_the_unpenalised_fit() {
    let penalties: [&dyn Penalty; 2] = [&Lasso, &Mcp::default()];
    for (loss, penalty) in LOSSES.into_iter().flat_map(|loss| penalties.map(|own| (loss, own))) {
        let visits = Visits::draw(loss, 60, 4, 8);
        let design = visits.design();
        let sample = Sample::new(&design, visits.rows(), true).unwrap();
        let model = Model::new(loss, visits.rows(), &visits.effects(true)).unwrap();
        let (mut objective, weights) =
            (Penalised::new(&model, &sample).unwrap(), PenaltyWeights::equal(&sample));
        let mut path = Path::new(&mut objective, penalty, &weights, 1e-6).unwrap();
        let point = path.advance(Level::lambda(0.0)).unwrap();
        let fit = model.fit(&sample, &[0, 1, 2, 3], None).unwrap().coefficients;
        for (column, beta) in sample.unscale(&point.columns, &point.beta).terms {
            assert_close(beta, fit.get(column), 1e-4 * fit.get(0), loss.name());
        }
    }
}

#[test]
fn statistics_are_near_the_changes_in_deviance() {
    let visits = Visits::draw(&Logistic, 150, 4, 9);
    let design = visits.design();
    let sample = Sample::new(&design, visits.rows(), true).unwrap();
    let model = Model::new(&Logistic, visits.rows(), &visits.effects(false)).unwrap();
    let deviance = |set: &[usize]| -2.0 * model.fitted_log_likelihood(&sample, set, None).unwrap();
    let squares = model.squared_statistics(&sample, &[0], None).unwrap();
    for (square, other) in squares.into_iter().zip([&[][..], &[0, 1], &[0, 2], &[0, 3]]) {
        let change = (deviance(other) - deviance(&[0])).abs();
        assert_close(square, change, 0.15 * change + 0.01, "a statistic");
    }
}
