//! The optimality of anyone's path, recomputed from its coefficients without any solver's code.

use rayon::prelude::*;
use undilute::Coefficients;
use undilute::glm_loss::Loss;
use undilute::prox::Penalty;

use super::data::{Dataset, mean_and_sd};

/// The points of a path that share one pass over the data.
const BATCH: usize = 8;

/// The smallest λ at which the lasso is empty, for any canonical link.
pub fn lambda_max(data: &Dataset) -> f64 {
    let (mean, rows) = (mean_and_sd(&data.y).0, data.y.len() as f64);
    let entry = |column| {
        let (sd, mut sum) = (data.x.moments(column).1, 0.0);
        data.x.for_each_in(column, |row, value| sum += value * (data.y[row] - mean));
        if sd > 0.0 { sum.abs() / (rows * sd) } else { 0.0 }
    };
    (0..data.x.cols()).map(entry).fold(0.0, f64::max)
}

/// Judges solutions of `mean loss + Σ penalty(standardised coefficient)`.
pub struct Checker<'a> {
    data: &'a Dataset,
    loss: &'a dyn Loss,
    penalty: &'a dyn Penalty,
    /// Each column's mean and standard deviation.
    moments: Vec<(f64, f64)>,
}

impl<'a> Checker<'a> {
    pub fn new(data: &'a Dataset, loss: &'a dyn Loss, penalty: &'a dyn Penalty) -> Self {
        let moments = (0..data.x.cols()).map(|column| data.x.moments(column)).collect();
        Self { data, loss, penalty, moments }
    }

    /// The largest violation of the KKT conditions relative to λ, over the intercept, all columns
    /// and all points.
    pub fn violation(&self, lambdas: &[f64], path: &[Coefficients]) -> f64 {
        let batches = lambdas.par_chunks(BATCH).zip(path.par_chunks(BATCH));
        batches.map(|(lambdas, path)| self.batch_violation(lambdas, path)).reduce(|| 0.0, worse)
    }

    /// The objective, averaged over the path.
    pub fn mean_objective(&self, lambdas: &[f64], path: &[Coefficients]) -> f64 {
        let objective = |(&lambda, point): (&f64, &Coefficients)| {
            let eta = self.data.x.predict(point.intercept, &point.terms);
            let losses = self.data.y.iter().zip(eta).map(|(&y, eta)| self.loss.at(y, eta).value);
            let penalties = (point.terms.iter())
                .map(|&(column, beta)| self.penalty.value(beta * self.moments[column].1, lambda));
            losses.sum::<f64>() / self.data.y.len() as f64 + penalties.sum::<f64>()
        };
        lambdas.iter().zip(path).map(objective).sum::<f64>() / path.len() as f64
    }

    fn batch_violation(&self, lambdas: &[f64], path: &[Coefficients]) -> f64 {
        let Dataset { x, y, .. } = self.data;
        let mut slopes = vec![[0.0; BATCH]; y.len()];
        let mut betas = vec![[0.0; BATCH]; x.cols()];
        let mut intercept_gradients = [0.0_f64; BATCH];
        let mut worst = 0.0;
        for (k, point) in path.iter().enumerate() {
            for (row, eta) in x.predict(point.intercept, &point.terms).into_iter().enumerate() {
                slopes[row][k] = self.loss.at(y[row], eta).slope / y.len() as f64;
                intercept_gradients[k] += slopes[row][k];
            }
            point.terms.iter().for_each(|&(column, beta)| betas[column][k] = beta);
            worst = worse(worst, intercept_gradients[k].abs() / lambdas[k]);
        }
        for (column, &(mean, sd)) in self.moments.iter().enumerate().filter(|(_, m)| m.1 > 0.0) {
            let mut sums = [0.0; BATCH];
            x.for_each_in(column, |row, value| {
                sums.iter_mut().zip(slopes[row]).for_each(|(sum, slope)| *sum += value * slope);
            });
            for (k, &lambda) in lambdas.iter().enumerate() {
                let gradient = (sums[k] - mean * intercept_gradients[k]) / sd;
                worst = worse(worst, self.excess(gradient, betas[column][k] * sd, lambda) / lambda);
            }
        }
        worst
    }

    /// The distance from minus the loss's gradient to the penalty's subdifferential.
    fn excess(&self, gradient: f64, beta: f64, lambda: f64) -> f64 {
        let threshold = self.penalty.l1_share() * lambda;
        if beta == 0.0 {
            return (gradient.abs() - threshold).max(0.0);
        }
        let slope = threshold + self.penalty.remainder(beta.abs(), lambda).slope;
        (gradient + beta.signum() * slope).abs()
    }
}

/// Unlike `f64::max`, this lets no NaN pass for a good answer.
fn worse(a: f64, b: f64) -> f64 {
    if a.is_nan() || a > b { a } else { b }
}

#[cfg(test)]
mod tests {
    use undilute::glm_loss::Gaussian;
    use undilute::mesim::Matrix;
    use undilute::prox::{Lasso, Mcp};

    use super::super::data::Design;
    use super::*;

    /// Two orthogonal columns, the first with mean 3 and sd 2, and a constant one. The
    /// standardised least-squares coefficients are 2 and 0.5, and the response's mean is 10.
    fn orthogonal() -> Dataset {
        let columns = [[5.0, 5.0, 1.0, 1.0], [1.0, -1.0, 1.0, -1.0], [7.0; 4]];
        let x = Design::Dense(Matrix::from_column_major(4, 3, columns.concat()).unwrap());
        Dataset { x, y: vec![12.5, 11.5, 8.5, 7.5], subjects: Vec::new() }
    }

    #[test]
    fn violations_match_the_closed_form() {
        let (data, mcp) = (orthogonal(), Mcp::new(3.0).unwrap());
        let cases: [(&str, &dyn Penalty, f64, f64, f64, f64); 6] = [
            ("the solution", &Lasso, 1.0, 8.5, 0.5, 0.0),
            ("too little shrinkage", &Lasso, 1.0, 7.0, 1.0, 1.0),
            ("a column wrongly left out", &Lasso, 0.4, 7.6, 0.8, 0.25),
            ("a wrong intercept", &Lasso, 1.0, 8.75, 0.5, 0.25),
            ("the wrong sign", &Lasso, 1.0, 11.5, -0.5, 4.0),
            ("MCP's solution", &mcp, 1.0, 7.75, 0.75, 0.0),
        ];
        for (name, penalty, lambda, intercept, beta, expected) in cases {
            let path = [Coefficients { intercept, terms: vec![(0, beta)] }];
            let found = Checker::new(&data, &Gaussian, penalty).violation(&[lambda], &path);
            assert!((found - expected).abs() < 1e-12, "{name}: {found}");
        }
    }

    #[test]
    fn the_null_model_is_optimal_at_lambda_max_and_nan_is_not() {
        let data = orthogonal();
        let checker = Checker::new(&data, &Gaussian, &Lasso);
        let null = |intercept| [Coefficients { intercept, terms: Vec::new() }];
        assert_eq!(lambda_max(&data), 2.0);
        assert_eq!(checker.violation(&[2.0], &null(10.0)), 0.0);
        assert_eq!(checker.mean_objective(&[2.0], &null(10.0)), 2.125);
        assert!(checker.violation(&[2.0], &null(f64::NAN)).is_nan());
    }
}
