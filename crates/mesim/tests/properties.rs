//! What holds exactly, for any seed.

use mesim::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn normals(rows: usize, cols: usize, seed: u64) -> Matrix {
    Covariates::Independent.sample(rows, cols, &mut Stream::new(seed, 1)).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn missingness_is_logistic_at_its_rate(seed: u64, rate in 0.01..0.99, centre in -1e3..1e3) {
        let x = normals(30, 2, seed);
        let y = x.linear_predictor(centre, &[1.0, 0.0])?;
        let model = Missingness { rate, on_response: 0.7, on_covariates: vec![(1, -0.5)] };
        let chances = model.probabilities(&y, &x)?;
        prop_assert!((chances.iter().sum::<f64>() / 30.0 - rate).abs() < 1e-10);
        let intercept = |row: usize| {
            (chances[row] / (1.0 - chances[row])).ln() - 0.7 * y[row] + 0.5 * x.column(1)[row]
        };
        prop_assert!((1..30).all(|row| (intercept(row) - intercept(0)).abs() < 1e-8));
    }

    #[test]
    fn a_sparse_matrix_acts_like_a_dense_one(seed: u64, rows in 1..20usize, density in 0.0..1.0) {
        let sparse = SparseMatrix::sample(rows, 3, density, &mut Stream::new(seed, 0))?;
        let mut dense = vec![0.0; rows * 3];
        for column in 0..3 {
            let (indices, values) = sparse.column(column);
            prop_assert!(indices.is_sorted_by(|a, b| a < b));
            for (&row, &value) in indices.iter().zip(values) {
                dense[column * rows + row as usize] = value;
            }
        }
        let (dense, beta) = (Matrix::from_column_major(rows, 3, dense)?, [1.0, 0.0, -2.0]);
        prop_assert_eq!(sparse.linear_predictor(1.0, &beta), dense.linear_predictor(1.0, &beta));
    }

    #[test]
    fn only_the_reported_entries_become_outliers(seed: u64, share in 0.0..1.0) {
        let clean = normals(7, 5, seed);
        let mut x = clean.clone();
        let entries = Outliers { share, shift: 9.0 }.inject(&mut x, &mut Stream::new(seed, 0))?;
        for (row, column) in (0..35).map(|entry| (entry % 7, entry / 7)) {
            let moved = (x.column(column)[row] - clean.column(column)[row]).abs();
            prop_assert_eq!(moved.round(), 9.0 * f64::from(entries.contains(&(row, column))));
        }
    }

    #[test]
    fn the_angle_is_the_arccosine_at_any_scale(seed: u64, exponent in -200..200) {
        let x = normals(5, 2, seed);
        let dot = |j, k| x.column(j).iter().zip(x.column(k)).map(|(a, b)| a * b).sum::<f64>();
        let expected = (dot(0, 1) / (dot(0, 0) * dot(1, 1)).sqrt()).acos().to_degrees();
        let scaled = x.linear_predictor(0.0, &[10f64.powi(exponent), 0.0])?;
        prop_assert!((metrics::score(&scaled, x.column(1))?.angle - expected).abs() < 1e-9);
    }
}

#[test]
fn an_empty_model_misses_everything_at_a_right_angle() {
    let score = metrics::score(&[0.0; 3], &[3.0, 0.0, -4.0]).unwrap();
    assert_eq!((score.true_positives, score.false_positives, score.false_negatives), (0, 0, 2));
    assert_eq!((score.l1_error, score.l2_error, score.angle), (7.0, 5.0, 90.0));
}

#[test]
fn rates_of_zero_and_one_are_exact() {
    let x = normals(4, 1, 0);
    for rate in [0.0, 1.0] {
        let model = Missingness { rate, on_response: 1.0, on_covariates: vec![] };
        assert_eq!(model.probabilities(x.column(0), &x).unwrap(), [rate; 4]);
    }
}

#[test]
fn bad_parameters_are_named() {
    #[track_caller]
    fn assert_refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let sample = |design: Covariates| design.sample(3, 2, &mut Stream::new(0, 0));
    let given = |entries: [f64; 4]| {
        sample(Covariates::Covariance(Matrix::from_column_major(2, 2, entries.to_vec())?))
    };
    let (x, rng) = (normals(3, 2, 0), &mut Stream::new(0, 0));

    assert_refused(sample(Covariates::Ar1 { correlation: f64::NAN }), "correlation must be");
    assert_refused(sample(Covariates::Block { size: 0, correlation: 0.5 }), "block size");
    assert_refused(given([1.0, 0.1, 0.2, 1.0]), "not symmetric");
    assert_refused(given([1.0, 2.0, 2.0, 1.0]), "not positive definite");
    assert_refused(Covariates::Independent.sample(0, 2, rng), "number of rows");
    assert_refused(Covariates::Independent.sample(usize::MAX, 1, rng), "too large");
    assert_refused(SparseMatrix::sample(3, 2, 1.5, rng), "density");
    assert_refused(x.linear_predictor(0.0, &[1.0]), "length 1");
    assert_refused(coefficients(2, [(2, 1.0)]), "no column 2");
    assert_refused(Family::Poisson.sample(&[1e3], rng), "Poisson mean overflows");
    assert_refused(Family::Gamma { shape: 1.0 }.sample(&[1e3], rng), "response overflows");
    assert_refused(ErrorVariance::Scalar(-1.0).add_to(&x, rng), "error variance");
    assert_refused(Longitudinal::new(5, 0).sample(&[1.0], rng), "visits");
    assert_refused(metrics::minimum_model_size(&[0], &[0.0, 1.0]), "not in the ranking");
}
