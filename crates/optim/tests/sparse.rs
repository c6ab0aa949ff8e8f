//! Sparse columns among dense ones give what their filled-in copies give.

use faer::Mat;
use glm_loss::{Gaussian, Logistic, LossGradient, Poisson};
use mesim::{Family, Stream};
use optim::{Column, CrossProducts, Design, Equations, ErrorCovariance, Glm, Level, NoRoot};
use optim::{Path, PenaltyWeights, Rows, Sample};

/// Indicators of all but the first label, then some numbers.
struct Data {
    labels: Vec<usize>,
    /// The design as it is stored, and filled in.
    designs: [Design<'static>; 2],
    y: Vec<f64>,
}

impl Data {
    fn new(rows: usize, levels: usize, numbers: usize, family: Family) -> Self {
        let stream = &mut Stream::new(7, 0);
        let labels = Vec::from_iter((0..rows).map(|_| (levels as f64 * stream.uniform()) as usize));
        let indicator = |level| {
            let rows = Vec::from_iter((0..rows as u32).filter(|&i| labels[i as usize] == level));
            Column::Sparse { values: vec![1.0; rows.len()].into(), rows: rows.into() }
        };
        let mut columns = Vec::from_iter((1..levels).map(indicator));
        columns.extend(
            (0..numbers).map(|_| Column::Dense((0..rows).map(|_| 2.0 + stream.normal()).collect())),
        );
        let eta = (0..rows)
            .map(|i| 0.6 * (labels[i] as f64).sin() + 0.4 * columns[levels - 1].get(i) - 0.8);
        let y = family.sample(&Vec::from_iter(eta), stream).unwrap();
        let fill = |column: &Column| Column::Dense((0..rows).map(|row| column.get(row)).collect());
        let filled = columns.iter().map(fill).collect();
        let designs = [columns, filled].map(|all| Design::new(rows, all).unwrap().with_sketch());
        Self { labels, designs, y }
    }

    /// Checks that `numbers` is the same for both designs, without every seventh row.
    fn compare(&self, tolerance: f64, numbers: impl Fn(&Sample, &[usize]) -> Vec<f64>) {
        let weights = Vec::from_iter((0..self.y.len()).map(|row| (row % 7) as f64));
        let [sparse, dense] = self.designs.each_ref().map(|design| {
            let rows = Rows { response: &self.y, weights: Some(&weights), offset: None };
            numbers(
                &Sample::new(design, rows, true).unwrap(),
                &Vec::from_iter(0..design.covariates()),
            )
        });
        assert_eq!(sparse.len(), dense.len());
        for (a, b) in sparse.iter().zip(dense) {
            assert!((a - b).abs() <= tolerance * (1.0 + b.abs()), "{a} against {b}");
        }
    }
}

fn entries(matrix: &Mat<f64>) -> impl Iterator<Item = f64> {
    matrix.col_iter().flat_map(|column| column.iter().copied())
}

#[test]
fn paths_agree_through_the_sketch_and_cross_products() {
    Data::new(400, 20, 70, Family::Gaussian { sd: 1.0 }).compare(1e-7, |sample, all| {
        let (weights, mut numbers) = (PenaltyWeights::equal(sample), Vec::new());
        let mut gram = CrossProducts::new(sample).objective(sample);
        for objective in [
            &mut Glm::new(sample, &Gaussian, None).unwrap() as &mut dyn optim::Objective,
            &mut gram,
        ] {
            let mut path = Path::new(objective, &prox::Lasso, &weights, 1e-9).unwrap();
            for share in [0.5, 0.1, 0.01] {
                let point = path.advance(Level::lambda(share * path.lambda_max())).unwrap();
                numbers.extend(all.iter().map(|&j| point.coefficients(sample).get(j)));
            }
        }
        numbers
    });
}

#[test]
fn roots_and_sandwiches_agree_and_follow_their_definitions() {
    let data = Data::new(600, 9, 2, Family::Poisson);
    let variances = Vec::from_iter((0..10).map(|j| if j == 8 || j == 0 { 0.005 } else { 0.0 }));
    let error = ErrorCovariance::diagonal(&variances).unwrap();
    let clusters = Vec::from_iter((0..600).map(|row| row * 7 % 40));
    let multipliers = Vec::from_iter((0..40).map(|cluster| 1.0 + f64::from(cluster)));
    for error in [None, Some(&error)] {
        data.compare(1e-7, |sample, all| {
            let (equations, score) = (Equations::new(sample, all), LossGradient(&Poisson));
            let root = equations.solve(&score, error, None).unwrap();
            let summed = |terms: &Vec<f64>| {
                let mut sums = vec![0.0; 40];
                clusters.iter().zip(terms).for_each(|(&c, x)| sums[c] += multipliers[c].sqrt() * x);
                sums
            };
            let by_row = root.contributions();
            let robust = root.robust_covariance(Some(&clusters), Some(&multipliers));
            let defined = root.sandwich(&Vec::from_iter(by_row.iter().map(summed)));
            assert!((&robust - defined).norm_max() < 1e-12);
            assert!(
                (root.robust_covariance(None, None) - root.sandwich(&by_row)).norm_max() < 1e-12
            );

            let (unscaled, errors) =
                (root.unscale_covariance(&robust), root.standard_errors(&robust));
            assert!((unscaled[(10, 10)].sqrt() - errors.intercept).abs() < 1e-12);
            assert!((unscaled[(3, 3)].sqrt() - errors.get(3)).abs() < 1e-12);
            // The linear predictor at the means is the standardised intercept.
            let means =
                Mat::from_fn(11, 1, |j, _| if j < 10 { sample.moments(j).mean } else { 1.0 });
            assert!(
                ((means.transpose() * &unscaled * &means)[(0, 0)] - robust[(10, 10)]).abs() < 1e-12
            );

            let tests = equations.score_tests(&score, error, 3, &root.beta()[3..]);
            root.beta().iter().copied().chain(entries(&unscaled)).chain(tests).collect()
        });
    }
}

/// The columns are too many to fill in, and each label's estimate has a closed form.
#[test]
fn a_large_factor_that_separates_gets_its_limit_and_firths_estimate() {
    for separated in [0, 5] {
        let mut data = Data::new(20_000, 120, 1, Family::Binomial);
        let of_level = |level| Vec::from_iter((0..20_000).filter(|&row| data.labels[row] == level));
        of_level(separated).into_iter().for_each(|row| data.y[row] = 0.0);
        let counts = Vec::from_iter((0..120).map(of_level).map(|rows| {
            let events = rows.iter().map(|&row| data.y[row]).sum::<f64>();
            (events, rows.len() as f64 - events)
        }));
        let rows = Rows { response: &data.y, ..Rows::default() };
        let sample = Sample::new(&data.designs[0], rows, true).unwrap();
        let equations = Equations::new(&sample, &Vec::from_iter(0..119));
        assert_eq!(
            equations.solve(&LossGradient(&Logistic), None, None).err(),
            Some(NoRoot::Unstable)
        );
        let culprits = equations.separating_columns(&Logistic).unwrap();
        assert_eq!(culprits, if separated == 0 { Vec::from_iter(0..119) } else { vec![4] });

        let entropy = |&(a, b): &(f64, f64)| a * (1.0 + b / a).ln() + b * (1.0 + a / b).ln();
        let limit = counts.iter().filter(|count| count.0 > 0.0).map(entropy).sum::<f64>() / 2e4;
        assert!((equations.infimum(&Logistic, None).unwrap() - limit).abs() < 1e-10);
        let firth = equations.firth(&Logistic).unwrap();
        for (level, (events, others)) in counts.into_iter().enumerate() {
            let logit = firth.intercept + level.checked_sub(1).map_or(0.0, |j| firth.get(j));
            assert!((logit - ((events + 0.5) / (others + 0.5)).ln()).abs() < 1e-5);
        }
    }
}
