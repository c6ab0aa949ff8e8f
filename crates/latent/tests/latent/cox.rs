//! Cox's model, against the partial likelihood and against a likelihood written out on a grid.

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;
use glm_loss::JointLoss;
use latent::{Coefficients, Error};
use mesim::Stream;
use optim::Joint;
use survival::{FollowUp, PartialLikelihood, RiskSets, Ties};

use crate::assert_near;
use crate::brute_force::{STEP, grid, normal};
use crate::cohorts::Cohort;
use crate::designs::{Family, Flaw, Measured, Shape, Study, autoregressive, blank, noisy, score};
use crate::paths::{calibrated, lasso, solve, tall, wide};

/// An exact predictor and a noisy one with blanks, with heavy ties, strata, entry and an offset.
struct Awkward {
    study: Study,
    exit: Vec<f64>,
    entry: Vec<f64>,
    strata: Vec<usize>,
    ties: Ties,
}

const ROWS: usize = 90;
const ERROR: f64 = 0.4;

fn awkward(ties: Ties, weighted: bool) -> Awkward {
    let rng = &mut Stream::new(21, 0);
    let mut study =
        Study::new(Family::Poisson, autoregressive(ROWS, 2, rng), &[0.4, 0.7, 0.0], rng);
    (study.columns[1], study.flaws[1]) =
        (noisy(&study.exact[1], ERROR, rng), Flaw::Variance(ERROR));
    blank(&mut study.columns[1], |_| 0.15, rng);
    let [exit, event] = Cohort { intervals: Some(6), ..Cohort::new(0.7) }.times(&study, rng);
    let entry =
        Vec::from_iter((0..ROWS).map(|row| if row % 4 == 0 { 0.45 * exit[row] } else { 0.0 }));
    let strata = Vec::from_iter((0..ROWS).map(|row| row % 2));
    let follow_up = FollowUp {
        exit: &exit,
        event: &event,
        entry: Some(&entry),
        strata: Some(&strata),
        frequencies: None,
    };
    study.risk_sets = Some(RiskSets::new(follow_up, ties).unwrap());
    study.response = event;
    study.offset = Some(noisy(&[0.0; ROWS], 0.05, rng));
    study.weights = weighted.then(|| (0..ROWS).map(|row| 0.5 + (row % 3) as f64 * 0.5).collect());
    Awkward { study, exit, entry, strata, ties }
}

impl Awkward {
    fn weight(&self, row: usize) -> f64 {
        self.study.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// Each step of the hazard: its weight, and each row's share at risk.
    fn steps(&self) -> Vec<(f64, Vec<f64>)> {
        let (mut steps, events) = (Vec::new(), &self.study.response);
        for row in (0..ROWS).filter(|&row| events[row] == 1.0) {
            let (time, stratum) = (self.exit[row], self.strata[row]);
            let is_tied =
                |i: usize| events[i] == 1.0 && (self.exit[i], self.strata[i]) == (time, stratum);
            let tied = Vec::from_iter((0..ROWS).filter(|&i| is_tied(i)));
            let gone = tied.partition_point(|&i| i < row) as f64 / tied.len() as f64;
            let share = |i: usize| {
                f64::from(self.strata[i] == stratum && self.entry[i] < time && time <= self.exit[i])
                    - gone * f64::from(is_tied(i) && self.ties == Ties::Efron)
            };
            let weight = tied.iter().map(|&i| self.weight(i)).sum::<f64>() / tied.len() as f64;
            steps.push((weight, (0..ROWS).map(share).collect()));
        }
        steps
    }

    /// The log-likelihood at the best steps, and each row's posterior mean of exp(η). Each row has
    /// some values of η, with the density of each and of the row's readings.
    fn profile(&self, nodes: &[Vec<(f64, f64)>]) -> (f64, Vec<f64>) {
        let (steps, mut risks, mut total) = (self.steps(), vec![1.0; ROWS], 0.0);
        for _ in 0..60 {
            let at_risk = |shares: &[f64]| {
                (0..ROWS).map(|i| self.weight(i) * shares[i] * risks[i]).sum::<f64>()
            };
            let heights =
                Vec::from_iter(steps.iter().map(|(weight, shares)| weight / at_risk(shares)));
            total = steps
                .iter()
                .zip(&heights)
                .map(|(step, h)| step.0 * (1.0 + (h / step.0).ln()))
                .sum();
            for (row, risk) in risks.iter_mut().enumerate() {
                let hazard: f64 = steps.iter().zip(&heights).map(|(step, h)| step.1[row] * h).sum();
                let (mut mass, mut moment) = (0.0, 0.0);
                for &(eta, density) in &nodes[row] {
                    let term =
                        density * (self.study.response[row] * eta - hazard * eta.exp()).exp();
                    (mass, moment) = (mass + term, moment + term * eta.exp());
                }
                *risk = moment / mass;
                total += self.weight(row) * mass.ln();
            }
        }
        (total, risks)
    }

    /// At two coefficients, and the second predictor's intercept, slope and variance.
    fn joint(&self, p: &[f64]) -> (f64, Vec<f64>) {
        let nodes = |row: usize| {
            let [z, reading] = [0, 1].map(|j| self.study.columns[j][row]);
            let node = |x: f64| {
                let of_reading = if reading.is_nan() { 1.0 } else { normal(reading, x, ERROR) };
                let eta = self.study.offset.as_ref().unwrap()[row] + p[0] * z + p[1] * x;
                (eta, STEP * of_reading * normal(x, p[2] + p[3] * z, p[4]))
            };
            grid().map(node).collect()
        };
        self.profile(&Vec::from_iter((0..ROWS).map(nodes)))
    }
}

/// The gradient of `value`, and the inverse of its negated Hessian.
fn derivatives(at: &[f64], value: impl Fn(&[f64]) -> f64) -> (Mat<f64>, Mat<f64>) {
    const H: f64 = 2e-3;
    let moved = |moves: &[(usize, f64)]| {
        let mut moved = at.to_vec();
        moves.iter().for_each(|&(j, by)| moved[j] += by);
        value(&moved)
    };
    let (size, top) = (at.len(), moved(&[]));
    let sides = Vec::from_iter((0..size).map(|j| [H, -H].map(|by| moved(&[(j, by)]))));
    let mut information = Mat::zeros(size, size);
    for (j, k) in (0..size).flat_map(|j| (0..=j).map(move |k| (j, k))) {
        let alone: f64 = sides[j].iter().chain(&sides[k]).sum();
        let both = moved(&[(j, H), (k, H)]) + moved(&[(j, -H), (k, -H)]);
        information[(j, k)] = (alone - both - 2.0 * top) / (2.0 * H * H);
        information[(k, j)] = information[(j, k)];
    }
    (
        Mat::from_fn(size, 1, |j, _| (sides[j][0] - sides[j][1]) / (2.0 * H)),
        information.partial_piv_lu().inverse(),
    )
}

#[test]
fn the_likelihood_its_maximum_and_its_information_are_those_of_the_definition() {
    for (ties, weighted) in [(Ties::Efron, false), (Ties::Breslow, false), (Ties::Efron, true)] {
        let cohort = awkward(ties, weighted);
        let fit = cohort.study.fit().unwrap();
        let own = &fit.covariate_model[0];
        let of_model = [own.coefficients.intercept, own.coefficients.get(0), own.variance.unwrap()];
        let at = [&fit.coefficients[..], &of_model].concat();
        let (top, risks) = cohort.joint(&at);
        assert_near(fit.log_likelihood, top, 1e-3);
        for (row, risk) in risks.iter().enumerate() {
            assert_near(fit.log_risks[row], risk.ln(), 1e-3);
        }
        let (gradient, inverse) = derivatives(&at, |p| cohort.joint(p).0);
        let step = &inverse * gradient;
        for (j, sd) in fit.standard_errors().into_iter().enumerate() {
            // A Newton step on the definition moves it only by what the light prior had.
            assert_near(step[(j, 0)] / sd, 0.0, 0.02);
            assert!(weighted || (sd / inverse[(j, j)].sqrt() - 1.0).abs() < 0.01);
        }
    }
}

#[test]
fn without_flaws_it_is_the_partial_likelihood() {
    for ties in [Ties::Efron, Ties::Breslow] {
        let study = awkward(ties, false).study.perfect();
        let (fit, sets) = (study.fit().unwrap(), study.risk_sets.as_ref().unwrap());
        let partial = PartialLikelihood::new(sets, &[1.0; ROWS]).unwrap();
        let value = |beta: &[f64]| {
            let (mut partial, x, offset) =
                (partial.clone(), &study.exact, study.offset.as_ref().unwrap());
            partial.move_to(&Vec::from_iter(
                (0..ROWS).map(|i| offset[i] + beta[0] * x[0][i] + beta[1] * x[1][i]),
            ));
            partial.log_likelihood()
        };
        assert_near(fit.log_likelihood, value(&fit.coefficients), 1e-6);
        let (gradient, inverse) = derivatives(&fit.coefficients, value);
        for (j, sd) in fit.standard_errors().into_iter().enumerate() {
            assert_near(gradient[(j, 0)] * sd, 0.0, 1e-3);
            assert_near(sd / inverse[(j, j)].sqrt(), 1.0, 1e-3);
        }

        calibrated(&study, |calibrated, sample| {
            let ours = lasso(&mut calibrated.objective(sample), sample, 0.1);
            let usual = lasso(&mut Joint::new(sample, partial.clone()), sample, 0.1);
            assert_near(ours.loss, usual.loss, 1e-6);
            let points = [&ours, &usual].map(|p| sample.unscale(&p.columns, &p.beta));
            (0..2).for_each(|j| assert_near(points[0].get(j), points[1].get(j), 1e-5));
            assert_near(
                calibrated.deviances(&[3.0; ROWS], &points).unwrap()[1],
                2.0 * usual.loss,
                1e-9,
            );
        });
    }
}

#[test]
fn points_of_a_path_are_stationary_for_the_likelihood_on_a_grid() {
    let cohort = awkward(Ties::Efron, true);
    calibrated(&cohort.study, |calibrated, sample| {
        let point = lasso(&mut calibrated.objective(sample), sample, 0.2);
        let best = sample.unscale(&point.columns, &point.beta);
        let profile = |beta: &[f64]| {
            let variances = calibrated.row_variances(&[(0, beta[0]), (1, beta[1])]);
            let nodes = |row: usize| {
                let mean = (0..2).map(|j| beta[j] * sample.design().get(row, j)).sum::<f64>()
                    + sample.offset().unwrap()[row];
                grid()
                    .map(|z| (mean + z * variances[row].sqrt(), STEP * normal(z, 0.0, 1.0)))
                    .collect()
            };
            cohort.profile(&Vec::from_iter((0..ROWS).map(nodes)))
        };
        let at = [best.get(0), best.get(1)];
        let (gradient, _) = derivatives(&at, |beta| profile(beta).0 / ROWS as f64);
        for j in 0..2 {
            let pull = gradient[(j, 0)] * sample.inverse_scale(j) / point.level.lambda;
            assert_near(pull, at[j].signum(), 0.01);
        }
        let (value, points) = (profile(&at).0, [Coefficients::default(), best]);
        let deviances = calibrated.deviances(sample.weights(), &points).unwrap();
        assert_near(
            deviances[0] - deviances[1],
            2.0 * (value - profile(&[0.0; 2]).0) / ROWS as f64,
            1e-3,
        );
    });
}

#[test]
fn paths_end_near_the_joint_fit_or_at_saturation() {
    let (cohort, rng) = (Cohort::new(0.6), &mut Stream::new(22, 0));
    let misclassified = cohort.measured(Measured::Stated, Shape::Binary(0.5), 1000, rng);
    // A path holds the covariates' model fixed, and takes two states as normal.
    let studies =
        [cohort.diluted(1000, rng), cohort.follow(tall(Family::Gamma), rng), misclassified];
    for study in studies {
        let (fit, end) = (study.fit().unwrap(), solve(&study, 1e-4));
        for (j, sd) in fit.standard_errors().into_iter().enumerate() {
            assert_near(end.get(j), fit.coefficients[j], 0.75 * sd);
        }
    }
    let study = cohort.follow(wide(Family::Gaussian), rng);
    let first = solve(&study, 0.6);
    assert!(first.get(0) > 0.0 && first.get(100) < 0.0);
    assert!((50..=200).contains(&solve(&study, 0.05).terms.len()));
}

#[test]
fn a_strong_effect_is_recovered_from_a_poor_reading() {
    let cohort = Cohort::new(0.65);
    let found = score(23, 40, 1, |rng| cohort.diluted(1000, rng));
    assert!(found.bias.abs() < 0.05 && found.coverage > 0.85 && found.failures == 0, "{found:?}");
}

#[test]
fn models_without_an_estimate_are_refused() {
    let Awkward { study, strata, .. } = awkward(Ties::Efron, false);
    let with_first = |values: Vec<f64>| Study {
        columns: vec![values, study.columns[1].clone()],
        ..study.clone()
    };
    assert_eq!(with_first(study.response.clone()).fit(), Err(Error::Unbounded { column: 0 }));
    let by_stratum = strata.iter().map(|&stratum| stratum as f64).collect();
    assert_eq!(with_first(by_stratum).fit(), Err(Error::Collinear { column: 0 }));

    let censored = Some(study.response.iter().map(|event| 1.0 - event).collect());
    assert!(matches!(Study { weights: censored, ..study.clone() }.fit(), Err(Error::FollowUp(_))));
    let mut other = study;
    other.response[5] = 1.0 - other.response[5];
    assert_eq!(other.fit(), Err(Error::OtherEvent { row: 5 }));
}
