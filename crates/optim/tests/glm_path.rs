//! The one-call path against the optimality conditions, in the data's own units.

use faer::Mat;
use glm_loss::{Gaussian, Logistic, Loss, Poisson};
use optim::{Design, GlmPath, PathError};
use prox::Lasso;

#[test]
fn every_point_is_optimal_in_either_layout() {
    let (n, p) = (40, 6);
    let by_rows =
        Mat::from_fn(p, n, |j, i| 5.0 + ((i * i + 3 * i * j + j) as f64).sin() * (1 + j) as f64);
    let x = by_rows.transpose().to_owned();
    let y = Vec::from_iter((0..n).map(|i| f64::from(x[(i, 0)] + (i as f64).cos() > 5.0)));
    for loss in [&Gaussian as &dyn Loss, &Logistic, &Poisson] {
        let fit = |x| GlmPath::fit(&Design::from_matrix(x).unwrap(), &y, loss, &Lasso).unwrap();
        let path = fit(x.as_ref());
        assert_eq!(path, fit(by_rows.transpose()));
        assert_eq!((path.lambdas.len(), path.stopped), (100, None));
        assert!(path.coefficients[0].terms.is_empty() && !path.coefficients[1].terms.is_empty());
        for (lambda, beta) in path.lambdas.iter().zip(&path.coefficients) {
            let eta = |i| beta.intercept + (0..p).map(|j| x[(i, j)] * beta.get(j)).sum::<f64>();
            let mean = |term: &dyn Fn(usize) -> f64| (0..n).map(term).sum::<f64>() / n as f64;
            assert!(mean(&|i| loss.at(y[i], eta(i)).slope).abs() < 2e-6 * lambda);
            for j in 0..p {
                let centre = mean(&|i| x[(i, j)]);
                let sd = mean(&|i| (x[(i, j)] - centre).powi(2)).sqrt();
                let score =
                    -mean(&|i| loss.at(y[i], eta(i)).slope * (x[(i, j)] - centre)) / (sd * lambda);
                let nearest =
                    if beta.get(j) == 0.0 { score.clamp(-1.0, 1.0) } else { beta.get(j).signum() };
                assert!((score - nearest).abs() < 2e-6);
            }
        }
    }
}

#[test]
fn a_response_that_cannot_be_fitted_is_an_error() {
    let design = Design::from_column_major(&[1.0, 2.0, 4.0], 3).unwrap();
    let fit = |y: &[f64]| GlmPath::fit(&design, y, &Logistic, &Lasso);
    assert!(matches!(fit(&[1.0, 1.0, 1.0]), Err(PathError::NoNullModel(_))));
    assert!(matches!(fit(&[0.0, 1.0, 2.0]), Err(PathError::Input(_))));
    assert!(matches!(fit(&[0.0, 1.0]), Err(PathError::Input(_))));
    let flat = GlmPath::fit(&design, &[2.0; 3], &Gaussian, &Lasso).unwrap();
    assert!(
        flat.coefficients
            .iter()
            .all(|beta| (beta.intercept - 2.0).abs() + beta.get(0).abs() < 1e-9)
    );
}
