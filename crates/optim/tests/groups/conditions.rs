//! The optimality conditions, recomputed from bases that are made from the rows.

use glm_loss::{Gaussian, Logistic};
use mesim::Covariates;
use optim::{CrossProducts, ErrorCovariance, Glm, InputError};
use optim::{Mixed, MixedModel, RandomEffects, VarianceMethod};
use proptest::prelude::*;

use super::*;

/// A combination of columns: its values times the roots of the weights, and its coefficients.
type Axis = (Vec<f64>, Vec<f64>);

fn weighted(sample: &Sample, values: &[f64]) -> Vec<f64> {
    values.iter().zip(sample.weights()).map(|(value, weight)| value * weight.sqrt()).collect()
}

/// Orthonormal axes for what a group's columns add to those that it brings.
fn axes(sample: &Sample, group: &ColumnGroup) -> Vec<Axis> {
    let (mut all, mut own) = (Vec::<Axis>::new(), Vec::new());
    for &column in group.brings.iter().chain(&group.columns) {
        let mut values = weighted(sample, &sample.column(column));
        let mut beta =
            Vec::from_iter((0..sample.design().covariates()).map(|j| f64::from(j == column)));
        for axis in &all {
            let loading = dot(&axis.0, &values);
            values.iter_mut().zip(&axis.0).for_each(|(x, a)| *x -= loading * a);
            beta.iter_mut().zip(&axis.1).for_each(|(x, a)| *x -= loading * a);
        }
        let length = dot(&values, &values).sqrt();
        if length > 1e-6 {
            values.iter_mut().chain(&mut beta).for_each(|x| *x /= length);
            own.extend(group.columns.contains(&column).then(|| (values.clone(), beta.clone())));
            all.push((values, beta));
        }
    }
    own
}

fn predicted(sample: &Sample, point: &Point, columns: &[usize]) -> Vec<f64> {
    let terms = point.columns.iter().zip(&point.beta).filter(|term| columns.contains(term.0));
    let (columns, beta): (Vec<usize>, Vec<f64>) = terms.unzip();
    let mut eta = vec![0.0; sample.weights().len()];
    for (column, beta) in columns.into_iter().zip(beta) {
        eta.iter_mut().zip(sample.column(column)).for_each(|(eta, z)| *eta += beta * z);
    }
    weighted(sample, &eta)
}

fn gradient(objective: &dyn Objective) -> Vec<f64> {
    let mut gradient = vec![0.0; objective.dimension()];
    objective.gradient(&Vec::from_iter(0..gradient.len()), &mut gradient);
    gradient
}

/// Checks every group's condition, given the gradient at the point. Returns the ball's norm.
fn check(
    sample: &Sample,
    groups: &[ColumnGroup],
    gradient: &[f64],
    penalty: &dyn Penalty,
    point: &Point,
) -> f64 {
    let allowed = 2.0 * TOLERANCE * (point.level.lambda + point.multiplier) + 1e-12;
    assert!(gradient[gradient.len() - 1].abs() <= allowed);
    let mut norm = 0.0;
    for group in groups {
        let (axes, eta) = (axes(sample, group), predicted(sample, point, &group.columns));
        let (weight, size) = ((axes.len() as f64).sqrt(), dot(&eta, &eta).sqrt());
        let lambda = point.level.lambda * weight;
        let pull = penalty.l1_share() * lambda
            + penalty.remainder(size, lambda).slope
            + point.multiplier * weight;
        let slope = |axis: &Axis| {
            dot(&axis.1, gradient) + if size > 0.0 { pull * dot(&axis.0, &eta) / size } else { 0.0 }
        };
        let length = axes.iter().map(|axis| slope(axis).powi(2)).sum::<f64>().sqrt();
        let violation = if size > 0.0 { length } else { length - pull };
        assert!(violation <= allowed * weight, "{violation:e} at {:?}", point.level);
        norm += weight * size;
    }
    norm
}

/// Groups of one to seven correlated columns, of which one repeats another, and a response.
fn runs(
    seed: u64,
    rows: usize,
    family: Family,
    count: usize,
) -> (Vec<f64>, Vec<ColumnGroup>, Vec<f64>) {
    let stream = &mut Stream::new(seed, 0);
    let mut next = 0..;
    let group =
        |k: usize| ColumnGroup { columns: next.by_ref().take(1 + k % 7).collect(), brings: vec![] };
    let groups = Vec::from_iter((0..count).map(group));
    let x = Covariates::Ar1 { correlation: 0.8 }.sample(rows, next.start, stream).unwrap();
    let eta =
        (0..rows).map(|i| 0.6 * x.column(0)[i] - 0.5 * x.column(4)[i] + 0.4 * x.column(11)[i]);
    let y = family.sample(&Vec::from_iter(eta), stream).unwrap();
    let mut x = x.into_vec();
    x.copy_within(3 * rows..4 * rows, 5 * rows);
    (x, groups, y)
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn every_point_is_stationary(seed: u64, kind in 0..3_usize, choice in 0..5_usize, wide: bool) {
        // On wide data a concave penalty soon lets binary outcomes separate.
        let kind = if wide && choice > 2 { 0 } else { kind };
        let (rows, count, ratio) = if wide { (40, 60, 0.02) } else { (300, 9, 1e-4) };
        let ((family, loss), penalty) = (family(kind), penalty(choice));
        let (x, groups, y) = runs(seed, rows, family, count);
        let design = Design::from_column_major(&x, rows).unwrap().with_sketch();
        let weights = Vec::from_iter((0..rows).map(|row| (row % 11) as f64));
        let rows = Rows { response: &y, weights: Some(&weights), offset: None };
        let sample = Sample::new(&design, rows, true).unwrap();
        let weights = PenaltyWeights::equal(&sample).with_groups(&sample, &groups).unwrap();
        prop_assert_eq!(weights.rank(4), 2);
        let mut objective = Glm::new(&sample, loss, None).unwrap();
        let points = match kind == 0 && !wide {
            true => walk(&mut CrossProducts::new(&sample).objective(&sample), &*penalty, &weights, ratio),
            false => walk(&mut objective, &*penalty, &weights, ratio),
        };
        prop_assert!(points[11].columns.len() > 5);
        for point in points {
            objective.move_to(&point.columns, &point.beta);
            check(&sample, &groups, &gradient(&objective), &*penalty, &point);
        }
    }

    #[test]
    fn a_corrected_loss_is_stationary_in_the_ball(seed: u64, binary: bool) {
        let (family, loss) = family(usize::from(binary));
        let loss = if binary { &glm_loss::WeightedScore } else { loss };
        let (x, groups, y) = runs(seed, 120, family, 30);
        let design = Design::from_column_major(&x, 120).unwrap().with_sketch();
        let sample = Sample::new(&design, Rows { response: &y, ..Rows::default() }, true).unwrap();
        let weights = PenaltyWeights::equal(&sample).with_groups(&sample, &groups).unwrap();
        let error = ErrorCovariance::scalar(design.covariates(), 0.05).unwrap();
        let [mut walked, mut fresh] = [0; 2].map(|_| Glm::new(&sample, loss, Some(&error)).unwrap());
        let mut path = Path::new(&mut walked, &Lasso, &weights, TOLERANCE).unwrap();
        for radius in [0.1, 0.5, 1.0, 1.5, 2.0] {
            let point = path.advance(Level::radius(radius)).unwrap();
            fresh.move_to(&point.columns, &point.beta);
            let norm = check(&sample, &groups, &gradient(&fresh), &Lasso, &point);
            prop_assert!(point.multiplier > 0.0 && (norm - radius).abs() < 1e-9);
            prop_assert!((weights.norm(&point.columns, &point.beta) - radius).abs() < 1e-9);
        }
    }
}

#[test]
fn a_mixed_model_is_stationary() {
    let (x, groups, mut y) = runs(1, 200, family(0).0, 12);
    let subjects = Vec::from_iter((0..200).map(|row| row / 5));
    y.iter_mut().zip(&subjects).for_each(|(y, &subject)| *y += (subject as f64).sin());
    let design = Design::from_column_major(&x, 200).unwrap();
    let sample = Sample::new(&design, Rows { response: &y, ..Rows::default() }, true).unwrap();
    let weights = PenaltyWeights::equal(&sample).with_groups(&sample, &groups).unwrap();
    let model = MixedModel::new(&sample, &RandomEffects::new(&subjects, &[]).unwrap()).unwrap();
    let mut objective = Mixed::new(&model, &weights, VarianceMethod::Ml).unwrap();
    let last = walk(&mut objective, &Lasso, &weights, 0.1).pop().unwrap();
    assert!(check(&sample, &groups, &gradient(&objective), &Lasso, &last) > 0.5);
}

/// The reference is proximal gradient descent on a design that holds every copy.
#[test]
fn interactions_solve_the_latent_overlapping_problem() {
    let study = Study::new(5, 200, family(0).0);
    let (design, groups) = study.design(1, true);
    let sample = study.sample(&design);
    let weights = PenaltyWeights::equal(&sample).with_groups(&sample, &groups).unwrap();
    let with_copies = |group: &ColumnGroup| {
        let held =
            groups.iter().filter(|term| *term == group || group.brings.contains(&term.columns[0]));
        Vec::from_iter(held.flat_map(|term| axes(&sample, term)).map(|axis| axis.0))
    };
    let latent = Vec::from_iter(groups.iter().map(with_copies));
    let mut theta = Vec::from_iter(latent.iter().map(|axes| vec![0.0; axes.len()]));
    let mut fitted = vec![0.0; 200];
    let y = weighted(&sample, &study.y);
    for point in walk(&mut Glm::new(&sample, &Gaussian, None).unwrap(), &Lasso, &weights, 0.05) {
        for k in (0..latent.len()).cycle().take(1000 * latent.len()) {
            // A group holds at most three orthonormal sets.
            let (step, axes) = (1.0 / 3.0, &latent[k]);
            let moved =
                |(axis, old): (&Vec<f64>, &f64)| old + step * (dot(axis, &y) - dot(axis, &fitted));
            let moved = Vec::from_iter(axes.iter().zip(&theta[k]).map(moved));
            let cut = step * point.level.lambda * (axes.len() as f64 / dot(&moved, &moved)).sqrt();
            for ((old, moved), axis) in theta[k].iter_mut().zip(moved).zip(axes) {
                let new = moved * (1.0 - cut).max(0.0);
                fitted.iter_mut().zip(axis).for_each(|(fitted, x)| *fitted += (new - *old) * x);
                *old = new;
            }
        }
        let ours = predicted(&sample, &point, &Vec::from_iter(0..design.covariates()));
        assert!(ours.iter().zip(&fitted).all(|(a, b)| (a - b).abs() < 1e-7), "{:?}", point.level);
    }
}

#[test]
fn penalty_factors_scale_free_and_exclude_groups() {
    let study = Study::new(2, 300, Family::Binomial);
    let (design, groups) = study.design(0, true);
    let sample = study.sample(&design);
    let path_with = |factor: &dyn Fn(usize) -> f64| {
        let factors = Vec::from_iter((0..design.covariates()).map(factor));
        let weights = PenaltyWeights::new(&sample, &factors, true).unwrap();
        let weights = weights.with_groups(&sample, &groups).unwrap();
        walk(&mut Glm::new(&sample, &Logistic, None).unwrap(), &Lasso, &weights, 0.1)
    };
    let (plain, doubled) = (path_with(&|_| 1.0), path_with(&|_| 2.0));
    assert!((plain[0].level.lambda / doubled[0].level.lambda - 2.0).abs() < 1e-12);
    assert!((plain[11].loss - doubled[11].loss).abs() < 1e-8);

    let of_diet_by_age = |factor| move |j| if j == 7 || j == 8 { factor } else { 1.0 };
    let forced = path_with(&of_diet_by_age(0.0))[0].coefficients(&sample);
    let large = forced.terms.iter().filter(|term| term.1.abs() > 1e-7).map(|term| term.0);
    assert_eq!(Vec::from_iter(large), [3, 4, 5, 7, 8]);
    assert!(plain[11].columns.contains(&7));
    assert!(!path_with(&of_diet_by_age(f64::INFINITY))[11].columns.contains(&7));
}

#[test]
fn faulty_groups_are_refused() {
    let study = Study::new(2, 30, Family::Binomial);
    let (design, _) = study.design(0, false);
    let sample = study.sample(&design);
    for (columns, brings, column) in
        [([0, 7], vec![], 7), ([1, 1], vec![], 1), ([2, 3], vec![3], 3)]
    {
        let group = ColumnGroup { columns: columns.into(), brings };
        let error = PenaltyWeights::equal(&sample).with_groups(&sample, &[group]).unwrap_err();
        assert!(matches!(error, InputError::Group { column: named, .. } if named == column));
    }
}

/// Tall enough for the gradient to come with the loss, and for the sketch to need exact passes.
#[test]
fn a_tall_path_is_stationary() {
    let (x, groups, y) = runs(3, 9000, Family::Binomial, 20);
    let design = Design::from_column_major(&x, 9000).unwrap().with_sketch();
    let [weights, offset] =
        [5, 3].map(|period| Vec::from_iter((0..9000).map(|i| 0.1 * f64::from(i % period))));
    let rows = Rows { response: &y, weights: Some(&weights), offset: Some(&offset) };
    let sample = Sample::new(&design, rows, true).unwrap();
    let singles =
        (0..design.covariates()).map(|j| ColumnGroup { columns: vec![j], brings: vec![] });
    for groups in [groups, singles.collect()] {
        let weights = PenaltyWeights::equal(&sample).with_groups(&sample, &groups).unwrap();
        for point in walk(&mut Glm::new(&sample, &Logistic, None).unwrap(), &Lasso, &weights, 0.02)
        {
            let mut slopes = vec![0.0; 9000];
            sample.predict(&point.columns, &point.beta, &mut slopes);
            for ((eta, y), weight) in slopes.iter_mut().zip(&y).zip(sample.weights()) {
                *eta = weight * (1.0 / (1.0 + (-*eta).exp()) - y);
            }
            let gradient = (0..=design.covariates()).map(|j| dot(&sample.column(j), &slopes));
            check(&sample, &groups, &Vec::from_iter(gradient), &Lasso, &point);
        }
    }
}
