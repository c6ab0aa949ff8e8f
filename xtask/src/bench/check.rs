//! The optimality of anyone's path, recomputed from its coefficients without any solver's code.

use rayon::prelude::*;
use undilute::glm_loss::Loss;
use undilute::prox::Penalty;
use undilute::{Coefficients, Ties};

use super::cox::PartialLikelihood;
use super::data::{Dataset, mean_and_sd};

/// The points of a path that share one pass over the data.
const BATCH: usize = 8;

/// Judges solutions of `mean loss + Σ penalty(standardised coefficient)`, or with groups of k
/// columns, of `mean loss + λ√k·Σ sd(the group's part of the linear predictor)`.
pub struct Checker<'a> {
    data: &'a Dataset,
    loss: &'a dyn Loss,
    penalty: &'a dyn Penalty,
    /// Each column's mean and standard deviation.
    moments: Vec<(f64, f64)>,
    /// It takes the place of the loss if the data have times.
    cox: Option<PartialLikelihood<'a>>,
    /// For each group, the rows of the Cholesky factor of its covariance. Empty for single columns.
    groups: Vec<Vec<Vec<f64>>>,
}

impl<'a> Checker<'a> {
    pub fn new(data: &'a Dataset, loss: &'a dyn Loss, penalty: &'a dyn Penalty) -> Self {
        let moments = (0..data.x.cols()).map(|column| data.x.moments(column)).collect();
        Self { data, loss, penalty, moments, cox: None, groups: Vec::new() }
    }

    pub fn with_ties(self, ties: Ties) -> Self {
        let Dataset { times, y, .. } = self.data;
        Self { cox: (!times.is_empty()).then(|| PartialLikelihood::new(times, y, ties)), ..self }
    }

    /// Puts each `size` neighbouring columns in a group.
    pub fn with_groups_of(self, size: usize) -> Self {
        let firsts = (0..self.moments.len()).step_by(size).filter(|_| size > 1);
        Self { groups: firsts.map(|first| self.cholesky(first, size)).collect(), ..self }
    }

    fn cholesky(&self, first: usize, size: usize) -> Vec<Vec<f64>> {
        let centred = |j: usize| self.data.x.predict(-self.moments[j].0, &[(j, 1.0)]);
        let (columns, mut factor) =
            (Vec::from_iter((first..first + size).map(centred)), Vec::new());
        for (j, own) in columns.iter().enumerate() {
            let covariances =
                Vec::from_iter(columns.iter().map(|other| dot(own, other) / own.len() as f64));
            let mut row = solve_lower(&factor, &covariances);
            row.push((covariances[j] - dot(&row, &row)).sqrt());
            factor.push(row);
        }
        factor
    }

    /// The smallest λ at which the lasso is empty, for any canonical link.
    pub fn lambda_max(&self) -> f64 {
        let (y, mean) = (&self.data.y, mean_and_sd(&self.data.y).0);
        let slopes = match &self.cox {
            Some(cox) => cox.slopes(&vec![0.0; y.len()]),
            None => y.iter().map(|y| mean - y).collect(),
        };
        let gradient = |column| {
            let mut sum = 0.0;
            self.data.x.for_each_in(column, |row, value| sum += value * slopes[row]);
            sum / y.len() as f64
        };
        let gradients = Vec::from_iter((0..self.moments.len()).map(gradient));
        if let Some(size) = self.groups.first().map(Vec::len) {
            let entry = |(factor, gradient): (&Vec<_>, _)| {
                norm(&solve_lower(factor, gradient)) / (size as f64).sqrt()
            };
            return self.groups.iter().zip(gradients.chunks(size)).map(entry).fold(0.0, f64::max);
        }
        let varying = gradients.iter().zip(&self.moments).filter(|(_, moments)| moments.1 > 0.0);
        varying.map(|(gradient, (_, sd))| gradient.abs() / sd).fold(0.0, f64::max)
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
        let mut betas = vec![vec![0.0; x.cols()]; path.len()];
        let mut intercept_gradients = [0.0_f64; BATCH];
        let mut worst = 0.0;
        for (k, point) in path.iter().enumerate() {
            for (row, slope) in
                self.slopes(&x.predict(point.intercept, &point.terms)).into_iter().enumerate()
            {
                slopes[row][k] = slope / y.len() as f64;
                intercept_gradients[k] += slopes[row][k];
            }
            point.terms.iter().for_each(|&(column, beta)| betas[k][column] = beta);
            worst = worse(worst, intercept_gradients[k].abs() / lambdas[k]);
        }
        let mut gradients = vec![Vec::new(); path.len()];
        for (column, &(mean, _)) in self.moments.iter().enumerate() {
            let mut sums = [0.0; BATCH];
            x.for_each_in(column, |row, value| {
                sums.iter_mut().zip(slopes[row]).for_each(|(sum, slope)| *sum += value * slope);
            });
            for (k, gradient) in gradients.iter_mut().enumerate() {
                gradient.push(sums[k] - mean * intercept_gradients[k]);
            }
        }
        let at_point = |k: usize| self.point_violation(&gradients[k], &betas[k], lambdas[k]);
        (0..path.len()).map(at_point).fold(worst, worse)
    }

    /// The derivative of the summed loss in each row's linear predictor.
    fn slopes(&self, eta: &[f64]) -> Vec<f64> {
        match &self.cox {
            Some(cox) => cox.slopes(eta),
            None => {
                self.data.y.iter().zip(eta).map(|(&y, &eta)| self.loss.at(y, eta).slope).collect()
            }
        }
    }

    /// The gradient and the coefficients are in the columns' own units.
    fn point_violation(&self, gradient: &[f64], beta: &[f64], lambda: f64) -> f64 {
        let Some(size) = self.groups.first().map(Vec::len) else {
            let varying = self.moments.iter().enumerate().filter(|(_, moments)| moments.1 > 0.0);
            let excesses =
                varying.map(|(j, (_, sd))| self.excess(gradient[j] / sd, beta[j] * sd, lambda));
            return excesses.fold(0.0, worse) / lambda;
        };
        let threshold = lambda * (size as f64).sqrt();
        let groups = self.groups.iter().zip(gradient.chunks(size).zip(beta.chunks(size)));
        let excesses = groups.map(|(factor, (gradient, beta))| {
            // Both go to the group's orthonormal basis.
            let gradient = solve_lower(factor, gradient);
            let beta =
                Vec::from_iter((0..size).map(|j| (j..size).map(|i| factor[i][j] * beta[i]).sum()));
            match norm(&beta) {
                0.0 => norm(&gradient) - threshold,
                length => norm(&Vec::from_iter(
                    (0..size).map(|j| gradient[j] + threshold * beta[j] / length),
                )),
            }
        });
        excesses.fold(0.0, worse) / threshold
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

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn norm(values: &[f64]) -> f64 {
    dot(values, values).sqrt()
}

/// Forward substitution, for as many unknowns as the triangle has rows.
fn solve_lower(triangle: &[Vec<f64>], right: &[f64]) -> Vec<f64> {
    let mut solution = Vec::new();
    for (j, row) in triangle.iter().enumerate() {
        solution.push((right[j] - dot(row, &solution)) / row[j]);
    }
    solution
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
        Dataset::new(x, vec![12.5, 11.5, 8.5, 7.5])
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
    fn a_group_shrinks_its_least_squares_fit_as_a_whole() {
        // The second column is the sum of the first two orthogonal ones, so the fit is 0.5 of each.
        let columns = [[5.0, 5.0, 1.0, 1.0], [6.0, 4.0, 2.0, 0.0]];
        let x = Design::Dense(Matrix::from_column_major(4, 2, columns.concat()).unwrap());
        let data = Dataset { x, ..orthogonal() };
        let checker = Checker::new(&data, &Gaussian, &Lasso).with_groups_of(2);
        let first = (4.25_f64 / 2.0).sqrt();
        assert!((checker.lambda_max() - first).abs() < 1e-12);
        let halved = [Coefficients { intercept: 8.5, terms: vec![(0, 0.25), (1, 0.25)] }];
        assert!(checker.violation(&[first / 2.0], &halved) < 1e-12);
        assert!((checker.violation(&[first / 4.0], &halved) - 1.0).abs() < 1e-12);
    }

    #[test]
    fn the_null_model_is_optimal_at_lambda_max_and_nan_is_not() {
        let data = orthogonal();
        let checker = Checker::new(&data, &Gaussian, &Lasso);
        let null = |intercept| [Coefficients { intercept, terms: Vec::new() }];
        assert_eq!(checker.lambda_max(), 2.0);
        assert_eq!(checker.violation(&[2.0], &null(10.0)), 0.0);
        assert_eq!(checker.mean_objective(&[2.0], &null(10.0)), 2.125);
        assert!(checker.violation(&[2.0], &null(f64::NAN)).is_nan());
    }
}
