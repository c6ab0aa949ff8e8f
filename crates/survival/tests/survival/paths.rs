//! Penalised paths, certified from the definition of the likelihood.

use mesim::{Covariates, Stream, Survival};
use optim::{Column, Design, Level, Path, PenaltyWeights, Rows, Sample, Stop};
use prox::{ElasticNet, Lasso, Mcp, Penalty};
use survival::Cox;

use crate::definition::Study;

/// Follows a path down to a hundredth of λmax, checks each point, and says how it ended.
fn certify(study: &Study, design: &Design, penalty: &dyn Penalty) -> (usize, Option<Stop>) {
    let rows = Rows { response: &study.event, weights: Some(&study.weights), offset: None };
    let (sample, sets) = (Sample::new(design, rows, true).unwrap(), study.risk_sets());
    let cox = Cox::new(&sample, &sets).unwrap();
    let (mut objective, weights) = (cox.objective(), PenaltyWeights::equal(&sample));
    let mut path = Path::new(&mut objective, penalty, &weights, 1e-6).unwrap();
    let (total, mut eta) = (study.weights.iter().sum::<f64>(), vec![0.0; design.rows()]);
    for points in 0..21 {
        let lambda = path.lambda_max() * 0.1_f64.powf(0.1 * points as f64);
        let point = match path.advance(Level::lambda(lambda)) {
            Ok(point) => point,
            Err(stop) => return (points, Some(stop)),
        };
        assert!(!point.columns.contains(&design.covariates()), "the intercept moved");
        sample.predict(&point.columns, &point.beta, &mut eta);
        let (score, threshold) = (study.log_likelihood(&eta).1, lambda * penalty.l1_share());
        for column in 0..design.covariates() {
            let pull =
                sample.column(column).iter().zip(&score).map(|(x, s)| x * s).sum::<f64>() / total;
            let violation = match point.columns.iter().position(|&own| own == column) {
                Some(k) => {
                    let slope = threshold + penalty.remainder(point.beta[k].abs(), lambda).slope;
                    (pull - slope * point.beta[k].signum()).abs()
                }
                None => pull.abs() - threshold,
            };
            assert!(violation <= 1.01e-6 * lambda, "column {column} at {points}: {violation}");
        }
    }
    (21, None)
}

#[test]
fn every_point_meets_its_conditions() {
    let delayed = Survival { latest_entry: 0.5, shape: 1.5, ..Survival::new(0.7) };
    let tied = Survival { distinct_times: Some(6), ..Survival::new(0.5) };
    for (replicate, (rows, columns)) in [(80, 300), (300, 20)].into_iter().enumerate() {
        for survival in [delayed, tied] {
            let rng = &mut Stream::new(18, replicate as u64);
            let x = Covariates::Ar1 { correlation: 0.6 }.sample(rows, columns, rng).unwrap();
            let eta = Vec::from_iter(x.column(0).iter().zip(x.column(9)).map(|(a, b)| a - b));
            let mut study = Study::from(survival.sample(&eta, rng).unwrap());
            study.weights = (0..rows).map(|row| (row % 7) as f64).collect();
            study.strata = (0..rows).map(|row| row % 2).collect();

            let dense = Design::from_column_major(x.as_slice(), rows).unwrap().with_sketch();
            let upper_tail = |column: usize| {
                let kept =
                    (0..).zip(x.column(column).iter().copied()).filter(|entry| entry.1 > 0.8);
                let (rows, values): (Vec<u32>, Vec<f64>) = kept.unzip();
                Column::Sparse { rows: rows.into(), values: values.into() }
            };
            let sparse = Design::new(rows, (0..columns).map(upper_tail).collect()).unwrap();
            for design in [&dense, &sparse] {
                assert_eq!(certify(&study, design, &Lasso), (21, None));
                assert_eq!(certify(&study, design, &ElasticNet::new(0.3).unwrap()), (21, None));
                // With many columns, those that MCP leaves free come to order the events.
                match certify(&study, design, &Mcp::default()) {
                    (points, Some(Stop::Separated | Stop::Saturated)) => {
                        assert!(columns > rows && points > 1)
                    }
                    ended => assert_eq!(ended, (21, None)),
                }
            }
        }
    }
}
