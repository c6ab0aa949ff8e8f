//! Linear mixed models against lme4's stored output and against dense matrices.

use std::f64::consts::TAU;

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;
use mesim::{Longitudinal, Stream};
use optim::VarianceMethod::{self, Ml, Reml};
use optim::{
    CrossProducts, Design, Level, Mixed, MixedError, MixedFit, MixedModel, MixedSummary, Path,
};
use optim::{PenaltyWeights, Point, RandomEffects, Rows, Sample, Stop};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use prox::{ElasticNet, Lasso, Mcp, Penalty, Scad};

#[derive(Clone, Default)]
struct Data {
    group: Vec<usize>,
    y: Vec<f64>,
    x: Vec<Vec<f64>>,
    slopes: Vec<Vec<f64>>,
    weights: Option<Vec<f64>>,
    offset: Option<Vec<f64>>,
    /// Whether paths work from sums.
    condensed: bool,
}

impl Data {
    /// A stored data set, with random slopes on its first covariates.
    fn stored(name: &str, slopes: usize) -> Self {
        let path = format!("{}/tests/data/{name}.csv", env!("CARGO_MANIFEST_DIR"));
        let rows =
            Vec::from_iter(std::fs::read_to_string(path).unwrap().lines().skip(1).map(numbers));
        let column = |j: usize| Vec::from_iter(rows.iter().map(|row| row[j]));
        let x = Vec::from_iter((2..rows[0].len()).map(column));
        let group = rows.iter().map(|row| row[0] as usize).collect();
        Self { group, y: column(1), slopes: x[..slopes].to_vec(), x, ..Self::default() }
    }

    /// Groups of uneven sizes in no order, whose true variances are often zero.
    fn random(seed: u64, slopes: usize) -> Self {
        let mut stream = Stream::new(seed, 0);
        let mut normals = |count: usize| Vec::from_iter((0..count).map(|_| stream.normal()));
        let group = Vec::from_iter(normals(60).iter().map(|z| (4.0 * z.abs()) as usize));
        let x = Vec::from_iter((0..6).map(|_| normals(60)));
        let mut y = Vec::from_iter(normals(60).iter().zip(&x[0]).map(|(noise, x)| noise + x));
        for z in [&vec![1.0; 60]].into_iter().chain(&x[..slopes]) {
            let (sd, effects) = (normals(1)[0].max(0.0).powi(3), normals(60));
            (0..60).for_each(|i| y[i] += sd * effects[group[i]] * z[i]);
        }
        Self { group, y, slopes: x[..slopes].to_vec(), x, ..Self::default() }
    }

    /// Subjects of one to four visits at shared times, in no order. The last covariate is constant
    /// within each.
    fn panel(subjects: usize, slopes: usize) -> Self {
        let design = Longitudinal { slope_sd: 0.5, ..Longitudinal::new(subjects, 4) };
        let panel = design.sample(&[1.0, 0.0, -0.5], &mut Stream::new(3, 0)).unwrap();
        let mut rows = Vec::from_iter((0..4 * subjects).filter(|row| row % 4 <= row / 4 % 7));
        rows.sort_by_key(|row| row * 7919 % 10_007);
        let pick = |all: &[f64]| Vec::from_iter(rows.iter().map(|&row| all[row]));
        let group = Vec::from_iter(rows.iter().map(|&row| panel.subject[row]));
        let mut x = Vec::from_iter(panel.x.columns().map(pick));
        x.push(group.iter().map(|&group| (group as f64).sin()).collect());
        Self {
            group,
            y: pick(&panel.y),
            x,
            slopes: vec![pick(&panel.time); slopes],
            ..Self::default()
        }
    }

    fn with_model<T>(
        &self,
        work: impl FnOnce(&Sample, &MixedModel) -> Result<T, MixedError>,
    ) -> Result<T, MixedError> {
        let values = self.x.concat();
        let design = Design::from_column_major(&values, self.y.len())?.with_sketch();
        let (weights, offset) = (self.weights.as_deref(), self.offset.as_deref());
        let sample = Sample::new(&design, Rows { response: &self.y, weights, offset }, true)?;
        let slopes = Vec::from_iter(self.slopes.iter().map(Vec::as_slice));
        let model = MixedModel::new(&sample, &RandomEffects::new(&self.group, &slopes)?)?;
        if self.condensed {
            return work(&sample, &model.with_products(&CrossProducts::new(&sample)));
        }
        work(&sample, &model)
    }

    fn fit(&self, method: VarianceMethod) -> Result<MixedFit, MixedError> {
        self.with_model(|_, model| model.fit(&Vec::from_iter(0..self.x.len()), method, None))
    }

    /// Thirty levels down to a hundredth of the largest, and why the path ended early if it did.
    fn path(
        &self,
        penalty: &dyn Penalty,
        method: VarianceMethod,
    ) -> (Vec<(Point, MixedSummary)>, Option<Stop>) {
        let follow = |sample: &Sample, model: &MixedModel| {
            let weights = PenaltyWeights::equal(sample);
            let mut objective = Mixed::new(model, &weights, method)?;
            let mut path = Path::new(&mut objective, penalty, &weights, 1e-7).unwrap();
            let mut points = Vec::new();
            for step in 0..30 {
                let lambda = path.lambda_max() * 0.01_f64.powf(f64::from(step) / 29.0);
                match path.advance(Level::lambda(lambda)) {
                    Ok(point) => points.push((point.clone(), model.summary(&point)?)),
                    Err(stop) => return Ok((points, Some(stop))),
                }
            }
            Ok((points, None))
        };
        self.with_model(follow).unwrap()
    }

    fn z(&self, row: usize, effect: usize) -> f64 {
        if effect == 0 { 1.0 } else { self.slopes[effect - 1][row] }
    }

    /// The n × n covariance of the response.
    fn covariance(&self, summary: &MixedSummary) -> Mat<f64> {
        let size = summary.covariance.len();
        Mat::from_fn(self.y.len(), self.y.len(), |i, k| {
            let term = |at: usize| {
                self.z(i, at / size)
                    * summary.covariance[at / size][at % size]
                    * self.z(k, at % size)
            };
            f64::from(self.group[i] == self.group[k]) * (0..size * size).map(term).sum::<f64>()
                + f64::from(i == k) * summary.residual_variance
        })
    }

    /// Checks a point's optimality, likelihood and predicted effects with the n × n covariance.
    fn check_densely(
        &self,
        sample: &Sample,
        penalty: &dyn Penalty,
        method: VarianceMethod,
        (point, summary): &(Point, MixedSummary),
    ) {
        let (n, size) = (self.y.len(), 1 + self.slopes.len());
        let covariance = Mat::from_fn(size, size, |e, f| summary.covariance[e][f]);
        let z = Mat::from_fn(n, size, |i, e| self.z(i, e));
        let blocks = |m: Mat<f64>| {
            Mat::from_fn(n, n, |i, k| f64::from(self.group[i] == self.group[k]) * m[(i, k)])
        };
        let noise = summary.residual_variance;
        let factor = self.covariance(summary).llt(faer::Side::Lower).unwrap();
        let mut precision = factor.inverse();
        let mut eta = vec![0.0; n];
        sample.predict(&point.columns, &point.beta, &mut eta);
        let residual = Mat::from_fn(n, 1, |i, _| self.y[i] - eta[i]);
        let weighted = &precision * &residual;

        let lambda = point.level.lambda;
        for j in 0..=self.x.len() {
            let column = sample.column(j);
            let slope =
                -(0..n).map(|i| column[i] * weighted[(i, 0)]).sum::<f64>() * noise / n as f64;
            let beta = point.columns.iter().position(|&c| c == j).map(|at| point.beta[at]);
            let threshold = lambda * penalty.l1_share();
            let violation = match beta {
                _ if j == self.x.len() => slope.abs(),
                Some(beta) => (slope * beta.signum()
                    + threshold
                    + penalty.remainder(beta.abs(), lambda).slope)
                    .abs(),
                None => slope.abs() - threshold,
            };
            assert!(violation <= 1e-6 * lambda, "column {j} is off by {violation}");
        }

        let mut deviance = (residual.transpose() * &weighted)[(0, 0)]
            + (0..n).map(|i| (TAU * factor.L()[(i, i)].powi(2)).ln()).sum::<f64>();
        if method == Reml {
            let sums = &precision * Mat::<f64>::ones(n, 1);
            deviance += (sums.sum() / TAU).ln();
            precision -= &sums * sums.transpose() / sums.sum();
        }
        assert_close("the deviance", &[-2.0 * summary.log_likelihood], &[deviance], 1e-9);

        // The deviance's gradient is zero in σ². In the covariance it is positive semidefinite,
        // and zero wherever the covariance is not.
        let excess = &precision - &weighted * weighted.transpose();
        assert!((excess.diagonal().column_vector().sum() * noise).abs() < 1e-3);
        let gradient = z.transpose() * blocks(excess) * &z;
        assert!(gradient.self_adjoint_eigenvalues(faer::Side::Lower).unwrap()[0] * noise > -1e-4);
        assert!((&gradient * &covariance).norm_max() < 1e-4);

        for (group, effects) in summary.effects.iter().enumerate() {
            let own =
                Mat::from_fn(n, 1, |i, _| f64::from(self.group[i] == group) * weighted[(i, 0)]);
            let expected = &covariance * z.transpose() * own;
            assert_close("the effects", effects, expected.col_as_slice(0), 1e-7);
        }
    }
}

fn numbers(line: &str) -> Vec<f64> {
    line.split(',').map(|field| field.parse().unwrap()).collect()
}

fn listed(coefficients: &optim::Coefficients) -> Vec<f64> {
    [coefficients.intercept].into_iter().chain(coefficients.terms.iter().map(|t| t.1)).collect()
}

#[track_caller]
fn assert_close(what: &str, found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (found, expected) in found.iter().zip(expected) {
        let close = (found - expected).abs() <= tolerance * (1.0 + expected.abs());
        assert!(close, "{what}: {found} should be {expected}");
    }
}

#[test]
fn fits_match_lme4() {
    for line in include_str!("data/lme4.csv").lines() {
        let [name, slopes, method, quantity, values] = Vec::from_iter(line.splitn(5, ','))[..]
        else {
            panic!("{line} lacks a field")
        };
        let data = Data::stored(name, slopes.parse().unwrap());
        let fit = data.fit(if method == "ML" { Ml } else { Reml }).unwrap();
        let (found, tolerance) = match quantity {
            "log_likelihood" => (vec![fit.summary.log_likelihood], 1e-10),
            "residual_variance" => (vec![fit.summary.residual_variance], 1e-6),
            "coefficients" => (listed(&fit.coefficients), 1e-6),
            "standard_errors" => (listed(&fit.standard_errors), 1e-6),
            "degrees_of_freedom" => (listed(&fit.degrees_of_freedom), 1e-4),
            "covariance" => (fit.summary.covariance.concat(), 1e-5),
            "effects" => (fit.summary.effects.concat(), 1e-5),
            _ => (vec![f64::from(fit.summary.singular)], 0.0),
        };
        assert_close(line, &found, &numbers(values), tolerance);
    }
}

#[test]
fn a_variance_on_the_boundary_is_exactly_zero() {
    assert_eq!(Data::stored("boundary", 0).fit(Ml).unwrap().summary.covariance, [[0.0]]);
}

#[test]
fn a_start_on_the_boundary_is_left() {
    let data = Data::stored("unbalanced", 2);
    let warm = data.with_model(|_, model| model.fit(&[0, 1], Ml, Some(&[0.0; 11]))).unwrap();
    assert_close("the variances", &warm.nuisance, &data.fit(Ml).unwrap().nuisance, 1e-7);
}

#[test]
fn units_of_a_slope_change_only_how_it_is_reported() {
    let mut data = Data::stored("sleepstudy", 1);
    let days = data.fit(Reml).unwrap().summary;
    data.slopes[0].iter_mut().for_each(|day| *day = 1.8e9 + 86_400.0 * *day);
    let seconds = data.fit(Reml).unwrap().summary;
    assert_close("the likelihood", &[seconds.log_likelihood], &[days.log_likelihood], 1e-12);
    let per_day = seconds.covariance[1][1] * 86_400.0_f64.powi(2);
    assert_close("the slope's variance", &[per_day], &[days.covariance[1][1]], 1e-8);
    for (b, expected) in seconds.effects.iter().zip(&days.effects) {
        assert_close("the effects", &[b[0] + 1.8e9 * b[1], 86_400.0 * b[1]], expected, 1e-7);
    }
}

#[test]
fn a_fold_with_an_offset_equals_its_own_rows() {
    let mut fold = Data::stored("sleepstudy", 1);
    let head = |values: &Vec<f64>| values[..150].to_vec();
    let x = vec![head(&fold.x[0])];
    let own = Data {
        group: fold.group[..150].to_vec(),
        y: head(&fold.y),
        slopes: x.clone(),
        x,
        ..Data::default()
    };
    fold.weights = Some((0..180).map(|row| if row < 150 { 3.0 } else { 0.0 }).collect());
    fold.offset = Some((0..180).map(f64::from).collect());
    fold.y.iter_mut().zip(0..).for_each(|(y, row)| *y += f64::from(row));

    let summaries =
        |data: &Data| [data.fit(Reml).unwrap().summary, data.path(&Lasso, Ml).0.remove(9).1];
    for (found, mut expected) in summaries(&fold).into_iter().zip(summaries(&own)) {
        expected.effects.resize(18, vec![0.0; 2]);
        assert_close("the effects", &found.effects.concat(), &expected.effects.concat(), 1e-5);
        assert_close("the likelihood", &[found.log_likelihood], &[expected.log_likelihood], 1e-8);
    }
}

#[test]
fn a_path_from_sums_is_stationary_in_the_rows() {
    for (slopes, method) in [(0, Ml), (0, Reml), (1, Ml), (1, Reml)] {
        let data = Data { condensed: true, ..Data::panel(70, slopes) };
        let (points, stop) = data.path(&Lasso, method);
        assert_eq!(stop, None);
        let check = |sample: &Sample, _: &MixedModel| {
            points.iter().step_by(9).for_each(|at| data.check_densely(sample, &Lasso, method, at));
            Ok(())
        };
        data.with_model(check).unwrap();
    }
}

#[test]
fn sums_and_rows_agree_on_a_fold_of_thousands_of_subjects() {
    let mut data = Data::panel(5000, 1);
    data.weights = Some(data.group.iter().map(|group| f64::from(group % 5 > 0)).collect());
    data.offset = Some(data.x[1].clone());
    let [rows, sums] = [false, true].map(|condensed| {
        let data = Data { condensed, ..data.clone() };
        let (point, summary) = data.path(&Lasso, Reml).0.remove(20);
        let refitted = data.with_model(|_, model| model.fitted_log_likelihood(&[0, 3], None));
        [point.beta, point.nuisance, summary.effects.concat(), vec![refitted.unwrap()]].concat()
    });
    assert_close("the fit", &sums, &rows, 1e-6);
}

#[test]
fn squared_statistics_are_those_of_generalised_least_squares() {
    for condensed in [false, true] {
        let mut data = Data { condensed, ..Data::panel(70, 1) };
        data.x.push(data.x[0].iter().map(|x| 1.0 - 2.0 * x).collect());
        let fit = data.with_model(|_, model| model.fit(&[0, 2], Ml, None)).unwrap();
        let precision = data.covariance(&fit.summary).llt(faer::Side::Lower).unwrap().inverse();
        let y = Mat::from_fn(data.y.len(), 1, |i, _| data.y[i]);
        let of_first = |set: &[usize]| {
            let entry = |i: usize, j: usize| set.get(j).map_or(1.0, |&column| data.x[column][i]);
            let x = Mat::from_fn(data.y.len(), set.len() + 1, entry);
            let variance = (x.transpose() * &precision * &x).partial_piv_lu().inverse();
            (&variance * x.transpose() * &precision * &y)[(0, 0)].powi(2) / variance[(0, 0)]
        };
        let expected = [&[0, 2][..], &[1, 0, 2], &[2, 0], &[3, 0, 2]].map(of_first);
        let found = data.with_model(|_, model| model.squared_statistics(&[0, 2], None)).unwrap();
        assert_close("the statistics", &found, &[&expected[..], &[0.0]].concat(), 1e-7);
    }
}

#[test]
fn a_wide_path_ends_before_the_variance_collapses() {
    let beta = Vec::from_iter((0..400).map(|j| f64::from(j < 5)));
    let panel = Longitudinal::new(30, 6).sample(&beta, &mut Stream::new(1, 0)).unwrap();
    let x = panel.x.columns().map(<[f64]>::to_vec).collect();
    let data = Data { group: panel.subject, y: panel.y, x, ..Data::default() };
    let (points, stop) = data.path(&Lasso, Ml);
    let last = points.last().unwrap();
    assert_eq!(stop, Some(Stop::Collapsed));
    assert!(last.0.columns.len() > 40 && last.1.residual_variance > 0.25);
    let check = |sample: &Sample, _: &MixedModel| {
        data.check_densely(sample, &Lasso, Ml, last);
        Ok(())
    };
    data.with_model(check).unwrap();
}

#[test]
fn bad_input_is_named() {
    use MixedError::*;
    let error = |method, spoil: fn(&mut Data)| {
        let mut data = Data::stored("sleepstudy", 0);
        spoil(&mut data);
        data.fit(method).unwrap_err()
    };
    assert_eq!(error(Ml, |d| d.x.push(d.x[0].clone())), Collinear { column: 1 });
    assert_eq!(error(Ml, |d| d.x[0].fill(3.0)), Collinear { column: 0 });
    assert_eq!(error(Ml, |d| d.group.fill(4)), TooFewGroups);
    assert_eq!(error(Ml, |d| d.group = (0..180).collect()), GroupsTooSmall { effects: 1 });
    assert_eq!(error(Ml, |d| d.group[2] = 180), GroupIndex { row: 2, group: 180, rows: 180 });
    assert_eq!(error(Ml, |d| d.y.fill(0.1)), PerfectFit);
    assert_eq!(error(Ml, |d| d.y = d.x[0].clone()), PerfectFit);
    assert_eq!(error(Reml, |d| d.y = d.group.iter().map(|&g| g as f64).collect()), PerfectFit);
    assert_eq!(error(Ml, |d| d.slopes.push(vec![0.1; 180])), RedundantSlope { slope: 0 });
    let by_group = |d: &mut Data| d.slopes.push(d.group.iter().map(|&g| g as f64).collect());
    assert_eq!(error(Ml, by_group), RedundantSlope { slope: 0 });
    let rising = |d: &mut Data| d.weights = Some((0..180).map(f64::from).collect());
    assert_eq!(error(Ml, rising), UnequalWeights { row: 2 });
    let one_arm_each = |d: &mut Data| {
        d.group.iter_mut().for_each(|group| *group %= 2);
        d.x.push(d.group.iter().map(|&g| g as f64).collect());
    };
    assert_eq!(error(Reml, one_arm_each), GroupsConfounded);
    assert!(matches!(error(Ml, |d| d.slopes.push(vec![f64::NAN; 180])), Input(_)));
    assert!(matches!(error(Ml, |d| d.group.truncate(100)), Input(_)));
    assert!(matches!(error(Ml, |d| d.y[0] = 1e200), Input(_)));

    let data = Data::stored("sleepstudy", 0);
    let fit = |columns, start| data.with_model(|_, model| model.fit(columns, Ml, start));
    assert_eq!(fit(&[1], None), Err(NoSuchColumn { column: 1, covariates: 1 }));
    assert!(matches!(fit(&[0], Some(&[1.0])), Err(Input(_))));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn path_points_are_stationary(
        seed: u64,
        slopes in 0..3_usize,
        kind in 0..4_usize,
        restricted: bool,
        condensed: bool,
    ) {
        let (net, scad, mcp) = (ElasticNet::new(0.5)?, Scad::new(3.7)?, Mcp::new(3.0)?);
        let penalty = [&Lasso as &dyn Penalty, &net, &scad, &mcp][kind];
        let (data, method) = (Data { condensed, ..Data::random(seed, slopes) }, if restricted { Reml } else { Ml });
        let (points, stop) = data.path(penalty, method);
        prop_assert_eq!(stop, None);
        data.with_model(|sample, _| {
            for point in points.iter().step_by(7) {
                data.check_densely(sample, penalty, method, point);
            }
            Ok(())
        })?;
    }

    #[test]
    fn columns_that_span_a_few_groups_can_all_enter_at_once(seed: u64) {
        let mut stream = Stream::new(seed, 0);
        let mut by_group = || {
            let values = Vec::from_iter((0..8).map(|_| stream.normal()));
            Vec::from_iter((0..24).map(|row| values[row / 3]))
        };
        let x = Vec::from_iter((0..40).map(|_| by_group()));
        let y = by_group().iter().map(|level| level + stream.normal()).collect();
        let data = Data { group: (0..24).map(|row| row / 3).collect(), y, x, ..Data::default() };
        data.with_model(|sample, model| {
            let weights = PenaltyWeights::equal(sample);
            let mut objective = Mixed::new(model, &weights, Ml)?;
            let mut path = Path::new(&mut objective, &Lasso, &weights, 1e-7).unwrap();
            let point = path.advance_from(Level::lambda(1e-3), &[], &[]);
            let Ok(point) = point.map_err(|stop| assert_eq!(stop, Stop::Collapsed)) else { return Ok(()) };
            data.check_densely(sample, &Lasso, Ml, &(point.clone(), model.summary(&point)?));
            Ok(())
        })?;
    }

    #[test]
    fn a_refit_improves_on_its_point(seed: u64, slopes in 0..3_usize) {
        let data = Data::random(seed, slopes);
        let (point, summary) = data.path(&Lasso, Ml).0.remove(8);
        let set = Vec::from_iter(point.columns.iter().copied().filter(|&j| j < data.x.len()));
        let refit = data.with_model(|_, model| model.fit(&set, Ml, Some(&point.nuisance)))?;
        prop_assert!(refit.summary.log_likelihood > summary.log_likelihood);
    }
}
