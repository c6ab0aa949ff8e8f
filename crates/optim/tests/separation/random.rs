//! Random small problems with heavy tails, rare labels and far rows, against the exact check.

use glm_loss::{Gamma, Gaussian, Logistic, Loss, LossGradient, Poisson, Terms, WeightedScore};
use optim::{Design, Equations, Glm, Level, NoRoot, Path, PenaltyWeights, Rows, Sample, Stop};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use prox::{Lasso, Mcp};

use crate::exact::{has_full_rank, separated_rows};
use crate::{mean_loss, relative_score};

/// The logistic loss as a user might write it: it overflows, rounds to zero and does not end at zero.
struct Textbook;

impl Loss for Textbook {
    fn name(&self) -> &str {
        "textbook"
    }

    fn at(&self, y: f64, eta: f64) -> Terms {
        let p = self.mean(eta);
        let value = 1.0 + eta.max(0.0) + (-eta.abs()).exp().ln_1p() - y * eta;
        Terms { value, slope: p - y, curvature: p * (1.0 - p) }
    }

    fn mean(&self, eta: f64) -> f64 {
        1.0 / (1.0 + (-eta).exp())
    }
}

const LOSSES: [&dyn Loss; 6] = [&Logistic, &WeightedScore, &Textbook, &Poisson, &Gamma, &Gaussian];

#[derive(Debug)]
struct Case {
    family: usize,
    columns: Vec<Vec<i32>>,
    y: Vec<f64>,
    weights: Vec<f64>,
    offset: Vec<f64>,
    intercept: bool,
}

fn column(rows: usize) -> impl Strategy<Value = Vec<i32>> {
    let of = |value: BoxedStrategy<i32>| prop::collection::vec(value, rows);
    prop_oneof![
        of((-3..4).boxed()),
        of((0.0..12.0_f64).prop_map(|log| log.exp() as i32).boxed()),
        of(prop_oneof![5 => Just(0), 1 => Just(1)].boxed()),
        of(prop_oneof![8 => -9..10, 1 => -1_000_000..1_000_000].boxed()),
    ]
}

fn case() -> impl Strategy<Value = Case> {
    (0..LOSSES.len(), 5..16_usize).prop_flat_map(|(family, rows)| {
        let response = match LOSSES[family].name() {
            "poisson" => {
                prop_oneof![6 => Just(0), 3 => 1..9, 1 => 1..100_000].prop_map(f64::from).boxed()
            }
            "gamma" => (-25.0..-15.0_f64).prop_map(f64::exp).boxed(),
            "gaussian" => (-1e4..1e4).boxed(),
            _ => (0..2).prop_map(f64::from).boxed(),
        };
        let each = |value: BoxedStrategy<f64>| prop::collection::vec(value, rows);
        let weights = each(prop_oneof![1 => Just(0.0), 9 => 0.2..5.0].boxed());
        let offset = prop_oneof![3 => Just(0.0), 1 => -60.0..60.0]
            .prop_flat_map(move |level| prop::collection::vec(level - 1.0..level + 1.0, rows));
        let columns = prop::collection::vec(column(rows), 1..4);
        (columns, each(response), weights, offset, prop::bool::weighted(0.85)).prop_map(
            move |(columns, y, weights, offset, intercept)| {
                // Without an intercept to absorb it, a large offset leaves no digits to compare.
                let offset = if intercept { offset } else { vec![0.0; rows] };
                Case { family, columns, y, weights, offset, intercept }
            },
        )
    })
}

impl Case {
    fn counted(&self) -> Vec<usize> {
        (0..self.y.len()).filter(|&i| self.weights[i] > 0.0).collect()
    }

    fn matrix(&self, rows: &[usize], covariates: &[usize]) -> Vec<Vec<i128>> {
        let row = |&i: &usize| {
            let values = covariates.iter().map(|&j| i128::from(self.columns[j][i]));
            values.chain(self.intercept.then_some(1)).collect()
        };
        rows.iter().map(row).collect()
    }

    fn has_full_rank(&self, rows: &[usize], covariates: &[usize]) -> bool {
        has_full_rank(
            &self.matrix(rows, covariates),
            covariates.len() + usize::from(self.intercept),
        )
    }

    fn separated_rows(&self, covariates: &[usize]) -> Vec<usize> {
        let side = |&i: &usize| match LOSSES[self.family].name() {
            "poisson" => -i128::from(self.y[i] == 0.0),
            "gamma" | "gaussian" => 0,
            _ => 2 * self.y[i] as i128 - 1,
        };
        let rows = self.counted();
        let sides = Vec::from_iter(rows.iter().map(side));
        let separated = separated_rows(&self.matrix(&rows, covariates), &sides);
        rows.into_iter().zip(separated).filter(|row| row.1).map(|row| row.0).collect()
    }

    fn separates(&self, covariates: &[usize]) -> bool {
        !self.separated_rows(covariates).is_empty()
    }

    fn with_sample(&self, test: impl FnOnce(&Sample, &dyn Loss, &[usize])) {
        let all = Vec::from_iter(0..self.columns.len());
        if self.has_full_rank(&self.counted(), &all) {
            let x = Vec::from_iter(self.columns.concat().into_iter().map(f64::from));
            let design = Design::from_column_major(&x, self.y.len()).unwrap();
            let (weights, offset) = (Some(&self.weights[..]), Some(&self.offset[..]));
            let rows = Rows { response: &self.y, weights, offset };
            test(&Sample::new(&design, rows, self.intercept).unwrap(), LOSSES[self.family], &all);
        }
    }

    /// The limit of the separated rows, plus the minimum over the others.
    fn infimum(&self, sample: &Sample, loss: &dyn Loss, all: &[usize]) -> f64 {
        let separated = self.separated_rows(all);
        let share: f64 = separated.iter().map(|&i| sample.weights()[i]).sum();
        let limit = share * f64::from(loss.name() == "textbook");
        let rest = Vec::from_iter(self.counted().into_iter().filter(|i| !separated.contains(i)));
        if rest.is_empty() {
            return limit;
        }
        let mut independent = Vec::new();
        for &j in all {
            independent.push(j);
            if !self.has_full_rank(&rest, &independent) {
                independent.pop();
            }
        }
        let sample = sample.without(&separated).unwrap();
        let (equations, score) = (Equations::new(&sample, &independent), LossGradient(loss));
        let root = equations.solve(&score, None, None).unwrap();
        let score = relative_score(&sample, loss, &independent, root.eta());
        assert!(score < 1e-6, "the score is {score}");
        limit + (1.0 - share) * mean_loss(&sample, loss, root.eta())
    }
}

fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance * (1.0 + expected.abs()),
        "{found}, not {expected}"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn equations_have_a_root_unless_rows_separate(case in case()) {
        case.with_sample(|sample, loss, all| {
            let equations = Equations::new(sample, all);
            let failure = equations.solve(&LossGradient(loss), None, None).err();
            assert_eq!(failure, case.separates(all).then_some(NoRoot::Unstable));
            assert_near(equations.infimum(loss, None).unwrap(), case.infimum(sample, loss, all), 1e-7);
        });
    }

    #[test]
    fn the_named_columns_separate_and_none_is_spare(case in case()) {
        case.with_sample(|sample, loss, all| {
            let named = Equations::new(sample, all).separating_columns(loss);
            assert_eq!(named.is_some(), case.separates(all));
            let Some(named) = named else { return };
            assert!(case.separates(&named));
            assert!(named.len() <= 1 || all.iter().all(|&j| !case.separates(&[j])));
            assert!((0..named.len()).all(|k| !case.separates(&[&named[..k], &named[k + 1..]].concat())));
        });
    }

    #[test]
    fn firths_estimate_always_exists(case in case()) {
        case.with_sample(|sample, loss, all| {
            let fit = Equations::new(sample, all).firth(loss).unwrap();
            assert!(fit.intercept.is_finite() && fit.terms.iter().all(|term| term.1.is_finite()));
        });
    }

    #[test]
    fn unpenalised_paths_stop_exactly_at_separation(case in case(), forced: bool) {
        case.with_sample(|sample, loss, all| {
            let factors = vec![f64::from(!forced); all.len()];
            let weights = PenaltyWeights::new(sample, &factors, true).unwrap();
            let mut objective = Glm::new(sample, loss, None).unwrap();
            let point = Path::new(&mut objective, &Lasso, &weights, 1e-6)
                .and_then(|mut path| path.advance(Level::lambda(0.0)));
            assert_eq!(point.as_ref().err(), case.separates(all).then_some(&Stop::Separated));
            if let Ok(point) = point {
                assert_near(point.loss, case.infimum(sample, loss, all), 1e-3);
            }
        });
    }

    #[test]
    fn concave_paths_certify_no_separating_set(case in case()) {
        case.with_sample(|sample, loss, all| {
            let (weights, penalty) = (PenaltyWeights::equal(sample), Mcp::default());
            let mut objective = Glm::new(sample, loss, None).unwrap();
            let walked = Path::new(&mut objective, &penalty, &weights, 1e-4).and_then(|mut path| {
                (0..20).try_for_each(|step| {
                    let lambda = path.lambda_max() * 0.7_f64.powi(step);
                    let point = path.advance(Level::lambda(lambda))?;
                    let flat = point.columns.iter().zip(&point.beta).filter(|&(j, beta)| {
                        all.contains(j) && weights.l1_weight(*j) * beta.abs() >= 3.0 * lambda
                    });
                    assert!(!case.separates(&Vec::from_iter(flat.map(|term| *term.0))));
                    Ok(())
                })
            });
            match walked {
                Err(Stop::Separated) => assert!(case.separates(all)),
                other => assert!(matches!(other, Ok(()) | Err(Stop::Saturated)), "{other:?}"),
            }
        });
    }
}
