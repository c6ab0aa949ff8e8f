//! The fit against a likelihood that is written out from its definition and summed on a grid.

use std::f64::consts::TAU;

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;
use glm_loss::{Logistic, Loss};
use latent::{Column, Covariates, ErrorCovariance, Fit, Model, Rows};
use mesim::Stream;

use crate::assert_near;
use crate::designs::{Family, Flaw, Shape, Study, autoregressive, blank, noisy};

const ROWS: usize = 150;
pub const STEP: f64 = 0.2;

pub fn normal(value: f64, mean: f64, variance: f64) -> f64 {
    (-0.5 * (value - mean).powi(2) / variance).exp() / (TAU * variance).sqrt()
}

pub fn grid() -> impl Iterator<Item = f64> {
    (-35..=35).map(|step| f64::from(step) * STEP)
}

/// A complete column, a misclassified one and a replicated one, with blanks in the last two and in
/// the response.
fn study(family: Family, weighted: bool) -> Study {
    let rng = &mut Stream::new(6, 0);
    let mut x = autoregressive(ROWS, 3, rng);
    Shape::Binary(0.0).apply(&mut x[1]);
    let mut study = Study::new(family, x, &[0.4, 0.6, -0.5, 0.1], rng);
    study.columns[1].iter_mut().filter(|_| rng.uniform() < 0.07).for_each(|x| *x = 1.0 - *x);
    let [mut first, mut second] = [(); 2].map(|()| noisy(&study.exact[2], 0.3, rng));
    for values in [&mut first, &mut second, &mut study.columns[1], &mut study.response] {
        blank(values, |_| 0.2, rng);
    }
    study.columns[2] = first;
    study.flaws = vec![Flaw::None, Flaw::Rates(0.9, 0.95), Flaw::Replicate(second)];
    study.weights = weighted.then(|| (0..ROWS).map(|row| 0.5 + (row % 3) as f64 * 0.5).collect());
    study
}

fn parameters(fit: &Fit) -> Vec<f64> {
    let [state, value] = &fit.covariate_model[..] else { panic!("two columns are imperfect") };
    let of_state = [state.coefficients.intercept, state.coefficients.get(0)];
    let of_value =
        [value.coefficients.intercept, value.coefficients.get(0), value.coefficients.get(1)];
    let variances = [value.variance, value.error_variance, fit.dispersion].into_iter().flatten();
    [&fit.coefficients[..], &of_state, &of_value, &Vec::from_iter(variances)].concat()
}

/// `ln Γ`, by Stirling's series after a shift.
fn ln_gamma(x: f64) -> f64 {
    let z = x + 20.0;
    (z - 0.5) * z.ln() - z + 0.5 * TAU.ln() + 1.0 / (12.0 * z)
        - 1.0 / (360.0 * z.powi(3))
        - (0..20).map(|k| (x + f64::from(k)).ln()).sum::<f64>()
}

/// Each row's weighted log-likelihood.
fn ln_likelihoods(study: &Study, p: &[f64]) -> Vec<f64> {
    let Flaw::Replicate(second) = &study.flaws[2] else { panic!("the last column is replicated") };
    let shape = p[p.len() - 1].recip();
    let of_gamma = shape * shape.ln() - ln_gamma(shape);
    let of_response = |y: f64, eta: f64| match study.family {
        _ if y.is_nan() => 1.0,
        Family::Gaussian => normal(y, eta, p[11]),
        Family::Gamma => (of_gamma + shape * (y.ln() - eta - y * (-eta).exp())).exp(),
        family => (family.loss().least(y) - family.loss().at(y, eta).value).exp(),
    };
    let row = |row: usize| {
        let [z, recorded, first] = [0, 1, 2].map(|j| study.columns[j][row]);
        let (positive, mut total) = (Logistic.mean(p[4] + p[5] * z), 0.0);
        for (state, chance, right) in [(0.0, 1.0 - positive, 0.95), (1.0, positive, 0.9)] {
            let of_record = if recorded == state { right } else { 1.0 - right };
            let chance = chance * if recorded.is_nan() { 1.0 } else { of_record };
            for x in grid() {
                let readings = [first, second[row]].into_iter().filter(|w| !w.is_nan());
                total += STEP
                    * chance
                    * normal(x, p[6] + p[7] * z + p[8] * state, p[9])
                    * readings.map(|w| normal(w, x, p[10])).product::<f64>()
                    * of_response(study.response[row], p[0] * z + p[1] * state + p[2] * x + p[3]);
            }
        }
        study.weights.as_ref().map_or(1.0, |weights| weights[row]) * f64::ln(total)
    };
    (0..ROWS).map(row).collect()
}

#[test]
fn the_likelihood_its_maximum_and_its_information_are_those_of_the_definition() {
    const H: f64 = 1e-3;
    for (family, weighted) in Family::ALL.into_iter().zip([false, true, true, false, false]) {
        let study = study(family, weighted);
        let fit = study.fit().unwrap();
        let at = parameters(&fit);
        let rows = |moves: &[(usize, f64)]| {
            let mut moved = at.clone();
            moves.iter().for_each(|&(j, by)| moved[j] += by);
            ln_likelihoods(&study, &moved)
        };
        let total = |moves: &[(usize, f64)]| rows(moves).iter().sum::<f64>();
        let (size, top) = (at.len(), total(&[]));
        assert_near(fit.log_likelihood, top, 1e-3);
        let unanswered = Study { response: vec![f64::NAN; ROWS], ..study.clone() };
        let of_covariates: f64 = ln_likelihoods(&unanswered, &at).iter().sum();
        assert_near(fit.response_log_likelihood, top - of_covariates, 1e-3);

        let sides = Vec::from_iter((0..size).map(|j| [H, -H].map(|by| rows(&[(j, by)]))));
        let scores = Mat::from_fn(ROWS, size, |i, j| (sides[j][0][i] - sides[j][1][i]) / (2.0 * H));
        let bend = |j: usize| sides[j].iter().flatten().sum::<f64>() - 2.0 * top;
        let mut information = Mat::zeros(size, size);
        for (j, k) in (0..size).flat_map(|j| (0..=j).map(move |k| (j, k))) {
            let both = total(&[(j, H), (k, H)]) + total(&[(j, -H), (k, -H)]) - 2.0 * top;
            information[(j, k)] = (bend(j) + bend(k) - both) / (2.0 * H * H);
            information[(k, j)] = information[(j, k)];
        }
        let inverse = information.partial_piv_lu().inverse();
        let influence = &scores * &inverse;
        let answers = study.response.iter().filter(|y| !y.is_nan()).count() as f64;
        let inflation = fit.dispersion.map_or(1.0, |_| answers / (answers - 4.0));
        for (j, sd) in fit.standard_errors().into_iter().enumerate() {
            // A Newton step on the definition moves it only by what the light prior had.
            assert_near(influence.col(j).sum() / sd, 0.0, 0.03);
            let variance =
                if weighted { influence.col(j).squared_norm_l2() } else { inverse[(j, j)] };
            assert_near(sd / (inflation * variance).sqrt(), 1.0, 0.02);
        }
    }
}

#[test]
fn correlated_errors_and_categories_have_the_likelihood_of_the_definition() {
    let rng = &mut Stream::new(7, 0);
    let x = autoregressive(ROWS, 3, rng);
    let y = Family::Logistic.sample(&x, &[0.5, -0.5, 0.4, 0.0], rng);
    let shared = noisy(&[0.0; ROWS], 0.1, rng);
    let read = |x: &Vec<f64>| Vec::from_iter(x.iter().zip(&shared).map(|(x, e)| x + e));
    let [mut a, b] = [0, 1].map(|j| noisy(&read(&x[j]), 0.2, rng));
    blank(&mut a, |_| 0.2, rng);
    let mut level = Vec::from_iter(x[2].iter().map(|&x| f64::from(x > -0.8) + f64::from(x > 0.6)));
    blank(&mut level, |_| 0.3, rng);
    let indicator = |k: f64| {
        Vec::from_iter(level.iter().map(|&l| if l.is_nan() { l } else { f64::from(l == k) }))
    };
    let columns = [a, b, indicator(1.0), indicator(2.0)];
    let error = ErrorCovariance::dense(4, &[0, 1], &[vec![0.3, 0.1], vec![0.1, 0.3]]).unwrap();
    let covariates = Covariates::new(ROWS, columns.iter().map(|x| Column::Values(x)).collect());
    let covariates = covariates.unwrap().with_category(2..4).unwrap().with_error(&error).unwrap();
    let rows = Rows { response: &y, ..Rows::default() };
    let fit = latent::fit(&covariates, rows, &Model::new(&Logistic, &[0, 1, 2, 3])).unwrap();

    let model = &fit.covariate_model;
    assert_eq!(Vec::from_iter(model.iter().map(|r| r.column)), [2, 3, 1, 0]);
    let odds = [1.0, model[0].coefficients.intercept.exp(), model[1].coefficients.intercept.exp()];
    let density = |row: usize, state: usize, x: [f64; 4]| {
        let of_truth = model[2..].iter().map(|r| {
            let mean = r.coefficients.terms.iter().map(|&(j, slope)| slope * x[j]).sum::<f64>();
            normal(x[r.column], r.coefficients.intercept + mean, r.variance.unwrap())
        });
        let errors = [0, 1].map(|j| columns[j][row] - x[j]);
        let of_first = normal(errors[0], errors[1] / 3.0, 0.3 - 0.1 / 3.0);
        let eta = x.iter().zip(&fit.coefficients).map(|(x, beta)| x * beta).sum::<f64>();
        odds[state] / odds.iter().sum::<f64>()
            * of_truth.product::<f64>()
            * normal(errors[1], 0.0, 0.3)
            * if errors[0].is_nan() { 1.0 } else { of_first }
            * (-Logistic.at(y[row], eta + fit.coefficients[4]).value).exp()
    };
    let row = |row: usize| {
        let mut total = 0.0;
        for state in (0..3).filter(|&state| level[row].is_nan() || level[row] == state as f64) {
            for (a, b) in grid().flat_map(|a| grid().map(move |b| (a, b))) {
                total += density(row, state, [a, b, f64::from(state == 1), f64::from(state == 2)]);
            }
        }
        f64::ln(total * STEP * STEP)
    };
    assert_near(fit.log_likelihood, (0..ROWS).map(row).sum(), 1e-4);
}
