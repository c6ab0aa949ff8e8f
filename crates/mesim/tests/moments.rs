//! Large samples have the moments that each generator promises.

use mesim::*;

const ROWS: usize = 100_000;

fn rng() -> Stream {
    Stream::new(1, 0)
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn covariance(a: &[f64], b: &[f64]) -> f64 {
    mean(&a.iter().zip(b).map(|(a, b)| a * b).collect::<Vec<_>>()) - mean(a) * mean(b)
}

fn variance(values: &[f64]) -> f64 {
    covariance(values, values)
}

fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

/// Allows four or more standard errors at the sizes used here.
#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() < 0.025 * expected.abs().max(1.0), "{found} ≠ {expected}");
}

#[track_caller]
fn assert_correlations(design: Covariates, off_diagonal: impl Fn(usize, usize) -> f64) {
    let x = design.sample(ROWS, 4, &mut rng()).unwrap();
    for (j, column) in x.columns().enumerate() {
        assert_near(mean(column), 0.0);
        assert_near(variance(column), 1.0);
        (0..j).for_each(|k| assert_near(covariance(column, x.column(k)), off_diagonal(j, k)));
    }
}

#[test]
fn normal_covariates_have_the_stated_correlations() {
    assert_correlations(Covariates::Independent, |_, _| 0.0);
    assert_correlations(Covariates::Ar1 { correlation: -0.7 }, |j, k| (-0.7f64).powi((j - k) as _));
    assert_correlations(Covariates::Equicorrelated { correlation: 0.4 }, |_, _| 0.4);
    let blocks = Covariates::Block { size: 3, correlation: 0.6 };
    assert_correlations(blocks, |j, _| if j < 3 { 0.6 } else { 0.0 });
}

#[test]
fn a_given_covariance_matrix_is_reproduced() {
    let zou = |j: usize, k: usize| match (j == k, j.max(k)) {
        (true, _) => 1.0,
        (false, 3) => 0.23,
        _ => -0.39,
    };
    let entries = (0..16).map(|entry| zou(entry / 4, entry % 4)).collect();
    let design = Covariates::Covariance(Matrix::from_column_major(4, 4, entries).unwrap());
    assert_correlations(design, zou);
}

#[test]
fn latent_factors_explain_their_share() {
    let sample = |factors| {
        Covariates::LatentFactor { factors, explained: 0.6 }.sample(ROWS, 2, &mut rng()).unwrap()
    };
    let one_factor = sample(1);
    assert_near(covariance(one_factor.column(0), one_factor.column(1)).abs(), 0.6);
    sample(5).columns().for_each(|column| assert_near(variance(column), 1.0));
}

#[test]
fn genotypes_are_in_hardy_weinberg_equilibrium() {
    let design = Covariates::Genotypes { min_frequency: 0.3, max_frequency: 0.3 };
    let x = design.sample(ROWS, 1, &mut rng()).unwrap();
    for (count, share) in [(0.0, 0.49), (1.0, 0.42), (2.0, 0.09)] {
        let found = x.as_slice().iter().filter(|&&value| value == count).count();
        assert_near(found as f64 / ROWS as f64, share);
    }
}

#[test]
fn a_sparse_matrix_has_its_density() {
    let stored = |rows, density| {
        SparseMatrix::sample(rows, 100, density, &mut rng()).unwrap().values().len() as f64
    };
    assert_near(stored(ROWS, 0.01), ROWS as f64);
    assert_eq!((stored(7, 0.0), stored(7, 1.0)), (0.0, 700.0));
}

#[test]
fn each_family_has_its_mean_and_variance() {
    let eta = vec![2f64.ln(); ROWS];
    for (family, expected_mean, expected_variance) in [
        (Family::Gaussian { sd: 0.5 }, eta[0], 0.25),
        (Family::Binomial, 2.0 / 3.0, 2.0 / 9.0),
        (Family::Poisson, 2.0, 2.0),
        (Family::Gamma { shape: 5.0 }, 2.0, 0.8),
    ] {
        let y = family.sample(&eta, &mut rng()).unwrap();
        assert_near(mean(&y), expected_mean);
        assert_near(variance(&y), expected_variance);
    }
    let y = heteroscedastic(&vec![3.0; ROWS], &eta, &mut rng()).unwrap();
    assert_near(mean(&y), 3.0);
    assert_near(variance(&y), 4.0);
}

#[test]
fn readings_have_independent_errors_of_the_stated_variance() {
    let rng = &mut rng();
    let x = Covariates::Independent.sample(ROWS, 2, rng).unwrap();
    let plan = Replicates { readings: 2, share: 1.0 };
    let w = ErrorVariance::PerColumn(vec![0.0, 0.5]).replicate(&x, plan, rng).unwrap();
    let errors = [0, 1].map(|reading| difference(w[reading].column(1), x.column(1)));
    assert_eq!(w[1].column(0), x.column(0));
    assert_near(variance(&errors[0]), 0.5);
    assert_near(covariance(&errors[0], &errors[1]), 0.0);
    assert_near(covariance(&errors[0], x.column(1)), 0.0);
}

#[test]
fn a_panel_has_its_variance_components() {
    let design = Longitudinal {
        covariates: Covariates::Ar1 { correlation: 0.6 },
        between_share: 0.3,
        intercept_sd: 2.0,
        slope_sd: 0.5,
        effect_correlation: -0.4,
        ..Longitudinal::new(ROWS, 2)
    };
    let panel = design.sample(&[1.0, 0.0], &mut rng()).unwrap();
    let by_visit = |values: &[f64]| -> [Vec<f64>; 2] {
        [0, 1].map(|visit| values[visit..].iter().step_by(2).copied().collect())
    };
    assert_near(covariance(panel.x.column(0), panel.x.column(1)), 0.6);
    let [first, second] = by_visit(panel.x.column(0));
    assert_near(covariance(&first, &second), 0.3);

    let [first, second] = by_visit(&difference(&panel.y, panel.x.column(0)));
    assert_near(variance(&first), 4.0 + 1.0);
    assert_near(covariance(&first, &second), 4.0 - 0.4);
    assert_near(variance(&second), 4.0 - 0.8 + 0.25 + 1.0);
    assert_near(variance(&difference(&first, &panel.intercepts)), 1.0);
}
