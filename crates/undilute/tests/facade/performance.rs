//! Held-out performance against its definitions, and the table of coefficients.

use proptest::prelude::*;
use undilute::mesim::Stream;
use undilute::{
    Cells, Column, Family, Labels, NewRows, Options, Penalty, Performance, Result, Steps, Table,
    Tune,
};

use crate::support::seeded;

fn normal(rows: usize, seed: u64) -> Vec<f64> {
    let mut rng = Stream::new(seed, 0);
    (0..rows).map(|_| rng.normal()).collect()
}

fn each(rows: usize, value: impl Fn(usize) -> f64) -> Column<'static> {
    Vec::from_iter((0..rows).map(value)).into()
}

fn numbers(table: &Table, name: &str) -> Vec<f64> {
    table.column(name).unwrap().numbers().unwrap().to_vec()
}

/// A rounded `x`, so that predictions tie, with a response of each kind and weights.
fn study(rows: usize, seed: u64) -> Table<'static> {
    let (x, noise) = (normal(rows, seed), normal(rows, seed + 1));
    let y = |row: usize| x[row] + noise[row];
    let arm = Labels::new((0..rows).map(|row| Some(["a", "b", "c"][row % 3])));
    let columns = [
        ("x", each(rows, |row| (4.0 * x[row]).round() / 4.0)),
        ("arm", arm.into()),
        ("y", each(rows, y)),
        ("sick", each(rows, |row| f64::from(y(row) > 0.3))),
        ("time", each(rows, |row| (4.0 * (-0.5 * y(row)).exp()).ceil())),
        ("died", each(rows, |row| f64::from(row % 4 > 0))),
        ("w", each(rows, |row| 0.5 + (row % 5) as f64)),
    ];
    Table::new(columns).unwrap()
}

fn unpenalised() -> Options {
    Options::new().penalty(Penalty::None)
}

#[track_caller]
fn assert_near(found: Option<f64>, expected: f64) {
    assert!(
        found.is_some_and(|found| (found - expected).abs() < 1e-7),
        "{found:?} is not {expected}"
    );
}

/// The weighted share of the comparable pairs in which the first has the greater `eta`.
fn share_of_pairs(eta: &[f64], w: &[f64], is_comparable: impl Fn(usize, usize) -> bool) -> f64 {
    let (mut agree, mut all) = (0.0, 0.0);
    for (i, j) in (0..eta.len()).flat_map(|i| (0..eta.len()).map(move |j| (i, j))) {
        if is_comparable(i, j) {
            agree += w[i] * w[j] * (f64::from(eta[i] > eta[j]) + 0.5 * f64::from(eta[i] == eta[j]));
            all += w[i] * w[j];
        }
    }
    agree / all
}

fn weighted_mean(w: &[f64], value: impl Fn(usize) -> f64) -> f64 {
    (0..w.len()).map(|row| w[row] * value(row)).sum::<f64>() / w.iter().sum::<f64>()
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn a_classifier_is_scored_by_the_definitions(seed in 0..1000u64) {
        let model = unpenalised().fit_formula(&study(100, 5000), "sick ~ x")?.model;
        let new = study(80, seed);
        let found = model.performance(&new, NewRows::Noisy, Some("w"))?;
        let (eta, y, w) = (model.linear_predictor(&new, NewRows::Noisy)?, numbers(&new, "sick"), numbers(&new, "w"));
        let chance = |eta: f64| 1.0 / (1.0 + (-eta).exp());
        assert_near(found.auc, share_of_pairs(&eta, &w, |i, j| y[i] > y[j]));
        assert_near(found.brier, weighted_mean(&w, |i| (y[i] - chance(eta[i])).powi(2)));
        assert_near(found.deviance, weighted_mean(&w, |i| -2.0 * (1.0 - y[i] - chance(eta[i])).abs().ln()));
        let shift = found.calibration_intercept.unwrap();
        assert_near(Some(weighted_mean(&w, |i| y[i] - chance(eta[i] + shift))), 0.0);
        let refit = unpenalised().weights("w").fit_formula(&new, "sick ~ x")?;
        assert_near(found.calibration_slope, refit.coefficient("x") / model.coefficients(NewRows::Noisy).1[0].1);
    }
}

#[test]
fn a_regression_is_scored_on_the_scale_that_was_fitted() -> Result<()> {
    let model = unpenalised().fit_formula(&study(100, 1), "log(time) ~ x + arm")?.model;
    let new = study(60, 7);
    let found = model.performance(&new, NewRows::Noisy, Some("w"))?;
    let (eta, w) = (model.linear_predictor(&new, NewRows::Noisy)?, numbers(&new, "w"));
    let y = Vec::from_iter(numbers(&new, "time").into_iter().map(f64::ln));
    let (error, centre) =
        (weighted_mean(&w, |i| (y[i] - eta[i]).powi(2)), weighted_mean(&w, |i| y[i]));
    assert_near(found.rmse, error.sqrt());
    assert_near(found.r_squared, 1.0 - error / weighted_mean(&w, |i| (y[i] - centre).powi(2)));
    assert_near(found.calibration_intercept, weighted_mean(&w, |i| y[i] - eta[i]));
    assert_eq!((found.auc, found.deviance), (None, None));
    Ok(())
}

#[test]
fn a_cox_model_is_scored_within_its_strata() -> Result<()> {
    let formula = "Surv(time, died) ~ x + strata(arm)";
    let (fit, new) = (unpenalised().fit_formula(&study(100, 1), formula)?, study(90, 3));
    let found = fit.model.performance(&new, NewRows::Noisy, Some("w"))?;
    let [time, died, w] = ["time", "died", "w"].map(|name| numbers(&new, name));
    let outlives = |i: usize, j: usize| time[j] > time[i] || time[j] == time[i] && died[j] == 0.0;
    let eta = fit.model.linear_predictor(&new, NewRows::Noisy)?;
    let is_comparable = |i: usize, j: usize| i % 3 == j % 3 && died[i] == 1.0 && outlives(i, j);
    assert_near(found.concordance, share_of_pairs(&eta, &w, is_comparable));
    let refit = unpenalised().weights("w").fit_formula(&new, formula)?;
    assert_near(found.calibration_slope, refit.coefficient("x") / fit.coefficient("x"));
    Ok(())
}

#[test]
fn trials_score_as_their_rows_would() -> Result<()> {
    let (dose, yes, all) = ([1.0, 2.0, 3.0], [1.0, 2.0, 4.0], [5.0, 4.0, 5.0]);
    let table = Table::new([
        ("dose", dose[..].into()),
        ("yes", yes[..].into()),
        ("no", each(3, |i| all[i] - yes[i])),
    ])?;
    let long = Table::new([
        ("dose", each(6, |i| dose[i / 2])),
        ("yes", each(6, |i| (i % 2) as f64)),
        ("n", each(6, |i| if i % 2 == 1 { yes[i / 2] } else { all[i / 2] - yes[i / 2] })),
    ])?;
    let counted = unpenalised().fit_formula(&table, "cbind(yes, no) ~ dose")?.model;
    let repeated = unpenalised().frequency("n").fit_formula(&long, "yes ~ dose")?.model;
    let found = counted.performance(&table, NewRows::Noisy, None)?;
    let expected = repeated.performance(&long, NewRows::Noisy, Some("n"))?;
    assert_eq!((found.rows, found.measures().count()), (3, 5));
    found.measures().zip(expected.measures()).for_each(|(a, b)| assert_near(Some(a.1), b.1));
    Ok(())
}

#[test]
fn rows_without_an_outcome_are_counted_and_other_labels_refused() -> Result<()> {
    let model = unpenalised().fit_formula(&study(100, 1), "sick ~ x")?.model;
    let score = |sick: Column| -> Result<Performance> {
        let x = vec![0.0, 1.0, f64::NAN, 2.0];
        model.performance(&Table::new([("x", x.into()), ("sick", sick)])?, NewRows::Noisy, None)
    };
    let found = score(vec![1.0, 1.0, 0.0, f64::NAN].into())?;
    assert_eq!((found.rows, found.rows_left_out, found.auc), (2, 2, None));
    let words = Labels::new(["yes", "no", "no", "yes"].into_iter().map(Some));
    assert!(score(words.into()).unwrap_err().to_string().contains("never holds the event '1'"));
    Ok(())
}

#[test]
fn leaving_out_each_row_gives_the_closed_form() -> Result<()> {
    let (table, options) = (study(30, 1), unpenalised().formula("y ~ x"));
    let fit = options.fit(&table, "")?;
    let (x, y) = (numbers(&table, "x"), numbers(&table, "y"));
    let (eta, w) = (fit.model.linear_predictor(&table, NewRows::Noisy)?, [1.0; 30]);
    let centre = weighted_mean(&w, |i| x[i]);
    let variance = weighted_mean(&w, |i| (x[i] - centre).powi(2));
    let leverage = |i: usize| (1.0 + (x[i] - centre).powi(2) / variance) / 30.0;
    let press = weighted_mean(&w, |i| ((y[i] - eta[i]) / (1.0 - leverage(i))).powi(2));
    let found = fit.validate(&table, &options, Some(30))?;
    assert_near(found.rmse, press.sqrt());
    assert_eq!(found.folds, Some(30));
    Ok(())
}

#[test]
fn selection_among_noise_earns_nothing() -> Result<()> {
    // The rows are sorted by outcome, so their counter would predict it.
    let table = Table::numbered((0..300).map(|seed| normal(60, seed).into()))?
        .with("y", each(60, |row| f64::from(row >= 30)))?
        .with("number", each(60, |row| row as f64))?;
    let options = Options::new().screen(10).lambda([0.02]);
    let fit = options.fit(&table, "y")?;
    assert!(fit.model.performance(&table, NewRows::Noisy, None)?.auc > Some(0.9));
    let held_out = fit.validate(&table, &options, None)?;
    assert!((0.25..0.7).contains(&held_out.auc.unwrap()), "{held_out:?}");

    let options = Options::new().lambda([9.0]);
    let empty = options.fit(&table, "y")?.validate(&table, &options, Some(7))?;
    assert_eq!((empty.auc, empty.calibration_slope), (Some(0.5), None));
    Ok(())
}

#[test]
fn clusters_are_held_out_whole() -> Result<()> {
    // Twenty columns can recognise each of 20 clusters, and say nothing of a new one.
    let of_cluster = |seed| {
        let values = normal(20, seed);
        each(100, |row| values[row / 5])
    };
    let table = Table::numbered((0..20).map(of_cluster))?.with("y", of_cluster(99))?;
    let r_squared = |table: &Table, options: Options| -> Result<f64> {
        let options = options.lambda([0.01]);
        Ok(options.fit(table, "y")?.validate(table, &options, None)?.r_squared.unwrap())
    };
    assert!(r_squared(&table, Options::new())? > 0.8);
    let table = table
        .with("psu", each(100, |row| (row / 5 % 2) as f64))?
        .with("area", each(100, |row| (row / 10) as f64))?;
    assert!(r_squared(&table, Options::new().cluster("psu").design_strata("area"))? < 0.2);
    Ok(())
}

#[test]
fn a_label_that_a_fold_never_saw_costs_only_its_rows() -> Result<()> {
    let site =
        Labels::new((0..40).map(|row| Some(if row == 7 { "rare" } else { ["p", "q"][row % 2] })));
    let (table, options) =
        (study(40, 1).with("site", site)?, unpenalised().formula("y ~ x + site"));
    let found = options.fit(&table, "")?.validate(&table, &options, None)?;
    assert_eq!((found.rows, found.rows_left_out), (39, 1));
    Ok(())
}

#[test]
fn sparse_columns_validate_as_dense_ones_do() -> Result<()> {
    let (rows, values) = (Vec::from_iter((0..40).step_by(3)), normal(14, 3));
    let sparse = Column::Sparse { length: 40, rows: &rows, values: &values };
    let rmse = |x: Column| -> Result<Option<f64>> {
        let table = Table::new([("x", x), ("y", normal(40, 1).into())])?;
        Ok(unpenalised().fit(&table, "y")?.validate(&table, &unpenalised(), Some(4))?.rmse)
    };
    assert_near(rmse(sparse.clone())?, rmse(sparse.numbers().unwrap().to_vec().into())?.unwrap());
    Ok(())
}

#[test]
fn what_cannot_be_validated_is_refused_by_name() {
    let refusal =
        |options: Options, folds| options.check_validation(folds).unwrap_err().to_string();
    assert!(refusal(Options::new(), Some(1)).contains("at least 2"));
    assert!(refusal(Options::new().frequency("n"), None).contains("frequencies"));
}

#[test]
fn the_table_has_reference_levels_counts_and_ratios_for_a_step() -> Result<()> {
    let table = study(120, 1);
    let per = Steps { named: vec![("x".into(), -2.0)], ..Steps::default() };
    let fit = unpenalised()
        .per(per)
        .reference([("arm", "b")])
        .fit_formula(&table, "sick ~ x + arm + ns(w, 2)")?;
    let rows = fit.table().rows;
    let names = Vec::from_iter(rows.iter().map(|row| row.name.as_str()));
    assert_eq!(names, ["(intercept)", "x", "arm=b", "arm=a", "arm=c", "ns(w, 2)1", "ns(w, 2)2"]);

    let (x, reference, spline) = (&rows[1], &rows[2], &rows[5]);
    assert_near(x.effect, (-2.0 * fit.coefficient("x")).exp());
    assert_near(x.effect_interval.map(|ends| ends[0]), (-2.0 * x.interval.unwrap()[1]).exp());
    let events = numbers(&table, "sick").iter().skip(1).step_by(3).sum::<f64>();
    assert_eq!((reference.reference, reference.estimate), (true, None));
    assert_eq!((reference.rows, reference.events), (Some(40.0), Some(events)));
    assert_eq!(reference.joint_p_value, Some(fit.inference.unwrap().joint_tests[0].p_value));
    assert!(spline.effect.is_none() && spline.estimate.is_some() && spline.joint_p_value.is_some());
    Ok(())
}

#[test]
fn the_table_has_only_the_columns_that_are_valid() -> Result<()> {
    let table = study(120, 1);
    let keys = |options: Options, formula: &str| -> Result<String> {
        let columns: Vec<(_, Cells)> = options.fit_formula(&table, formula)?.table().columns();
        Ok(Vec::from_iter(columns.iter().map(|column| column.0)).join(" "))
    };
    assert_eq!(keys(Options::new(), "y ~ x + w")?, "name term estimate");
    assert_eq!(keys(unpenalised(), "y ~ x")?, "name term estimate standard_error low high p_value");
    assert_eq!(
        keys(Options::new().tune(Tune::Posterior).family(Family::Binomial), "sick ~ x + w")?,
        "name term estimate low high probability step ratio ratio_low ratio_high"
    );
    for formula in ["y ~ x - 1", "Surv(time, died) ~ x"] {
        assert_eq!(unpenalised().fit_formula(&table, formula)?.table().rows.len(), 1);
    }
    Ok(())
}
