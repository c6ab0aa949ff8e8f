//! The error of products, against each row's covariance written out in full.

use glm_loss::{Gaussian, Loss, LossGradient, Poisson};
use mesim::Stream;
use optim::{
    CrossTerms, Design, Equations, ErrorCovariance, Glm, Objective, Product, Rows, Sample,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const ROWS: usize = 80;
/// Two noisy columns, an exact one, two products of the first and one of the second.
const COLUMNS: usize = 6;
const SOURCES: [usize; COLUMNS] = [0, 1, 2, 0, 0, 1];

struct Study {
    values: Vec<f64>,
    counts: Vec<f64>,
    error: ErrorCovariance,
    /// Each row's Σ.
    matrices: Vec<[[f64; COLUMNS]; COLUMNS]>,
}

fn study(seed: u64) -> Study {
    let rng = &mut Stream::new(seed, 0);
    let mut draw = || Vec::from_iter((0..ROWS).map(|_| rng.normal()));
    let sources = [draw(), draw(), draw()];
    let (ones, sex) = (vec![1.0; ROWS], Vec::from_iter((0..ROWS).map(|row| (row % 2) as f64)));
    let times = [&ones, &ones, &ones, &sex, &sources[2], &sex];
    let shares = Vec::from_iter((0..ROWS).map(|row| 1.0 / (1 + row % 3) as f64));

    let mut error = ErrorCovariance::diagonal(&[0.0, 0.05, 0.0, 9.0, 0.0, 0.0]).unwrap();
    let scale = error.add_row_scale(shares.clone());
    error.set_variance(0, 0.1, scale);
    error.add_block(&[0, 1], CrossTerms::Dense(vec![vec![0.1, 0.03], vec![0.03, 0.05]]), scale);
    let product =
        |column: usize| Product { column, of: SOURCES[column], times: times[column].clone() };
    error.set_products((3..COLUMNS).map(product).collect());

    let matrix = |row: usize| {
        let share = shares[row];
        let own = [[0.1 * share, 0.03 * share, 0.0], [0.03 * share, 0.05, 0.0], [0.0; 3]];
        let entry =
            |j: usize, k: usize| times[j][row] * times[k][row] * own[SOURCES[j]][SOURCES[k]];
        std::array::from_fn(|j| std::array::from_fn(|k| entry(j, k)))
    };
    let value = |at: usize| sources[SOURCES[at / ROWS]][at % ROWS] * times[at / ROWS][at % ROWS];
    Study {
        values: (0..ROWS * COLUMNS).map(value).collect(),
        counts: draw().iter().map(|z| (z + 2.0).abs().round()).collect(),
        error,
        matrices: (0..ROWS).map(matrix).collect(),
    }
}

impl Study {
    fn variance(&self, row: usize, terms: &[(usize, f64)]) -> f64 {
        let pairs = terms.iter().flat_map(|a| terms.iter().map(move |b| (a, b)));
        pairs.map(|(a, b)| a.1 * b.1 * self.matrices[row][a.0][b.0]).sum()
    }

    /// The mean corrected loss at standardised coefficients.
    fn loss(&self, loss: &dyn Loss, sample: &Sample, columns: &[usize], beta: &[f64]) -> f64 {
        let (mut eta, terms) = (vec![0.0; ROWS], sample.unscale(columns, beta).terms);
        sample.predict(columns, beta, &mut eta);
        let row = |i: usize| loss.corrected(self.counts[i], eta[i], self.variance(i, &terms));
        (0..ROWS).map(|i| row(i).unwrap().value).sum::<f64>() / ROWS as f64
    }

    fn gradient(&self, loss: &dyn Loss, sample: &Sample, beta: &[f64]) -> Vec<f64> {
        let all = Vec::from_iter(0..=COLUMNS);
        let moved = |j: usize, by: f64| {
            let mut beta = beta.to_vec();
            beta[j] += by;
            self.loss(loss, sample, &all, &beta)
        };
        all.iter().map(|&j| (moved(j, 1e-5) - moved(j, -1e-5)) / 2e-5).collect()
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn variances_gradients_and_roots_are_those_of_the_full_matrices(
        seed in 0..1000_u64,
        beta in prop::collection::vec(prop_oneof![Just(0.0), -0.5..0.5], COLUMNS + 1),
    ) {
        let (study, all) = (study(seed), Vec::from_iter(0..=COLUMNS));
        let design = Design::from_column_major(&study.values, ROWS).unwrap();
        let rows = Rows { response: &study.counts, ..Rows::default() };
        let sample = Sample::new(&design, rows, true).unwrap();
        let terms = sample.unscale(&all, &beta).terms;
        for (row, found) in study.error.row_variances(&terms, ROWS).into_iter().enumerate() {
            prop_assert!((found - study.variance(row, &terms)).abs() < 1e-12);
        }
        for j in 0..COLUMNS {
            let mean = study.matrices.iter().map(|own| own[j][j]).sum::<f64>() / ROWS as f64;
            prop_assert!((study.error.mean_variance(j, sample.weights()) - mean).abs() < 1e-12);
            prop_assert_eq!(study.error.is_correlated(j), j != 2);
        }

        for loss in [&Gaussian as &dyn Loss, &Poisson] {
            let mut objective = Glm::new(&sample, loss, Some(&study.error)).unwrap();
            let (value, mut gradient) = (objective.move_to(&all, &beta), [0.0; COLUMNS + 1]);
            prop_assert!((value - study.loss(loss, &sample, &all, &beta)).abs() < 1e-10);
            objective.gradient(&all, &mut gradient);
            for (found, expected) in gradient.iter().zip(study.gradient(loss, &sample, &beta)) {
                prop_assert!((found - expected).abs() < 1e-6);
            }

            let (equations, score) = (Equations::new(&sample, &all[..COLUMNS]), LossGradient(loss));
            let root = equations.solve(&score, Some(&study.error), None).unwrap();
            // A step along a column of the inverse Jacobian moves that equation alone.
            let step = root.inverse_jacobian().col(3).iter().zip(root.beta());
            let moved = Vec::from_iter(step.map(|(step, beta)| beta + 1e-5 * step));
            for (j, slope) in study.gradient(loss, &sample, &moved).into_iter().enumerate() {
                prop_assert!((slope / 1e-5 - f64::from(j == 3)).abs() < 1e-3);
            }
        }
    }
}
