//! Reference levels and origins change nothing but the labels.

use optim::{Coefficients, Glm, Stop};
use proptest::prelude::*;

use super::*;

/// The linear predictor on every row of the design.
fn predictions(design: &Design, beta: &Coefficients) -> Vec<f64> {
    let slopes = |row| beta.terms.iter().map(|&(j, beta)| beta * design.get(row, j)).sum::<f64>();
    (0..design.rows()).map(|row| beta.intercept + slopes(row)).collect()
}

fn assert_close(ours: &[f64], theirs: &[f64]) {
    assert_eq!(ours.len(), theirs.len());
    ours.iter().zip(theirs).for_each(|(a, b)| assert!((a - b).abs() < 1e-5, "{a} against {b}"));
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn no_prediction_depends_on_the_coding(
        seed: u64,
        kind in 0..3_usize,
        coding in 1..4_usize,
        concave: bool,
        absent in prop::option::of(0..4_usize),
    ) {
        let (family, loss) = family(if concave { 0 } else { kind });
        let penalty: &dyn Penalty = if concave { &Mcp::new(20.0).unwrap() } else { &Lasso };
        let study = Study::new(seed, 250, family);
        let held_out = Vec::from_iter((0..250).filter(|&row| Some(study.region[row]) == absent));
        let [first, second] = [0, coding].map(|coding| {
            let (design, groups) = study.design(coding, !concave);
            let sample = study.sample(&design).without(&held_out).unwrap();
            let weights = PenaltyWeights::equal(&sample).with_groups(&sample, &groups).unwrap();
            assert_eq!(weights.rank(0).max(weights.rank(1)), 3 - usize::from(absent.is_some()));
            let points = walk(&mut Glm::new(&sample, loss, None).unwrap(), penalty, &weights, 0.01);
            let summary = |point: &Point| {
                let sizes = weights.sizes(&point.columns, &point.beta);
                let of = |group: &ColumnGroup| group.columns.iter().map(|&j| sizes[j]).fold(0.0, f64::max);
                let mut numbers = predictions(&design, &point.coefficients(&sample));
                numbers.extend(groups.iter().map(of).chain([point.level.lambda]));
                numbers
            };
            Vec::from_iter(points.iter().flat_map(summary))
        });
        assert_close(&first, &second);
    }

    #[test]
    fn an_interaction_brings_its_main_effects(seed: u64, concave: bool) {
        let study = Study::new(seed, 150, family(0).0);
        let (design, groups) = study.design(2, true);
        let sample = study.sample(&design);
        let weights = PenaltyWeights::equal(&sample).with_groups(&sample, &groups).unwrap();
        let penalty: &dyn Penalty = if concave { &Mcp::default() } else { &Lasso };
        let mut objective = Glm::new(&sample, &glm_loss::Gaussian, None).unwrap();
        let points = walk(&mut objective, penalty, &weights, 1e-3);
        let is_in = |point: &Point, group: &ColumnGroup| group.columns.iter().any(|j| point.columns.contains(j));
        prop_assert!(is_in(&points[11], &groups[4]));
        for point in &points {
            for group in groups.iter().filter(|group| is_in(point, group)) {
                prop_assert!(group.brings.iter().all(|column| point.columns.contains(column)));
            }
        }
    }
}

#[test]
fn a_start_in_the_columns_leads_to_the_same_point() {
    let study = Study::new(4, 200, family(1).0);
    let (design, groups) = study.design(1, true);
    let sample = study.sample(&design);
    let weights = PenaltyWeights::equal(&sample).with_groups(&sample, &groups).unwrap();
    let mut objective = Glm::new(&sample, family(1).1, None).unwrap();
    let points = walk(&mut objective, &Lasso, &weights, 0.02);
    let mut path = Path::new(&mut objective, &Lasso, &weights, TOLERANCE).unwrap();
    let again = path.advance_from(points[5].level, &points[11].columns, &points[11].beta).unwrap();
    let [ours, theirs] =
        [&again, &points[5]].map(|p| predictions(&design, &p.coefficients(&sample)));
    assert_close(&ours, &theirs);
}

proptest! {
    #![proptest_config(seeded(60))]

    /// Few rows leave cells empty and copies of terms collinear, and may separate the outcomes.
    #[test]
    fn no_path_with_interactions_stalls(seed: u64, rows in 15..120_usize, kind in 0..3_usize, choice in 0..5_usize) {
        let (study, penalty) = (Study::new(seed, rows, family(kind).0), penalty(choice));
        let (design, groups) = study.design(seed as usize % 4, true);
        let sample = study.sample(&design);
        let weights = PenaltyWeights::equal(&sample).with_groups(&sample, &groups).unwrap();
        let mut objective = Glm::new(&sample, family(kind).1, None).unwrap();
        let walked = Path::new(&mut objective, &*penalty, &weights, 1e-5).and_then(|mut path| {
            let top = path.lambda_max();
            (0..=40).try_for_each(|k| path.advance(Level::lambda(top * 0.8_f64.powi(k))).map(drop))
        });
        let may_separate = kind > 0 && !penalty.is_convex();
        let separated = matches!(walked, Err(Stop::Separated | Stop::Saturated));
        prop_assert!(walked.is_ok() || (may_separate && separated), "{walked:?}");
    }
}
