//! The adaptive lasso.

use serde_json::json;
use undilute::mesim::{Covariates, Family, Matrix, Stream};
use undilute::{Fit, Initial};

use crate::support::{SMALL, Scenario, average, fit, numbered};

#[test]
fn it_finds_the_true_model_where_the_lasso_is_inconsistent() {
    let entry = |at: usize| match (at / 4, at % 4) {
        (j, k) if j == k => 1.0,
        (3, _) | (_, 3) => 0.23,
        _ => -0.39,
    };
    let covariates = Covariates::Covariance(
        Matrix::from_column_major(4, 4, (0..16).map(entry).collect()).unwrap(),
    );
    let [adaptive, lasso] = average(400, |seed| {
        let rng = &mut Stream::new(3, seed);
        let x = covariates.sample(300, 4, rng).unwrap();
        let y = Family::Gaussian { sd: 3.0 }
            .sample(&x.linear_predictor(0.0, &[5.6, 5.6, 5.6, 0.0]).unwrap(), rng)
            .unwrap();
        [json!({ "penalty": "adaptive", "gamma": [2], "tune": "none" }), json!({ "tune": "none" })]
            .map(|settings| {
                let path = fit(&numbered(x.columns(), &y), settings).path;
                f64::from(
                    path.iter()
                        .any(|point| point.coefficients.terms.iter().map(|term| term.0).eq(0..3)),
                )
            })
    });
    println!("adaptive {adaptive}, lasso {lasso}");
    assert!(adaptive >= 0.95 && (0.4..0.6).contains(&lasso), "{adaptive} {lasso}");
}

#[test]
fn the_exponent_changes_the_path() {
    let table = SMALL.draw(0).table();
    let share_of_weaker = |gamma: f64| {
        let path = fit(
            &table,
            json!({ "penalty": "adaptive", "gamma": [gamma], "solver": "lars", "tune": "none" }),
        )
        .path;
        path[1].level.lambda / path[0].level.lambda
    };
    assert!(share_of_weaker(3.0) < 0.8 * share_of_weaker(0.5));
}

#[test]
fn the_search_returns_its_whole_grid_and_stays_within_the_best_curve() {
    for family in ["gaussian", "binomial"] {
        let settings = json!({ "penalty": "adaptive", "gamma": [0.5, 2], "initial": ["ols", "ridge", "lasso"], "folds": 4 });
        let fit = fit(&Scenario { family, ..SMALL }.draw(0).table(), settings);
        let adaptive = fit.adaptive.as_ref().unwrap();
        let cells = adaptive
            .cv_grid
            .iter()
            .flat_map(|curve| curve.errors.iter().map(move |cell| (curve, cell.1)));
        assert_eq!(cells.clone().count(), 600);
        let (curve, least) = cells.min_by(|a, b| a.1.value.total_cmp(&b.1.value)).unwrap();
        let within = curve
            .errors
            .iter()
            .find(|cell| cell.1.value <= least.value + least.standard_error)
            .unwrap();
        assert_eq!(
            (adaptive.initial, adaptive.gamma, fit.level().unwrap().lambda),
            (curve.initial, curve.gamma, within.0)
        );
    }
}

#[test]
fn the_initial_fit_is_ridge_where_least_squares_is_ill_determined() {
    let initial = |table| fit(&table, json!({ "penalty": "adaptive" })).adaptive.unwrap().initial;
    let draw = SMALL.draw(0);
    assert_eq!(initial(draw.table()), Initial::Ols);
    assert_eq!(
        initial(draw.table().with("twin", draw.w.column(0).to_vec()).unwrap()),
        Initial::Ridge
    );
    assert_eq!(
        initial(Scenario { rows: 30, columns: 30, ..SMALL }.draw(0).table()),
        Initial::Ridge
    );
}

#[test]
fn cross_validation_is_not_optimistic_on_pure_noise() {
    let least =
        |fit: Fit| fit.path.iter().map(|point| point.cv.unwrap().value).fold(f64::MAX, f64::min);
    let [ratio] = average(12, |seed| {
        let table = Scenario { rows: 60, columns: 300, effects: &[], ..SMALL }.draw(seed).table();
        let null = least(fit(&table, json!({ "lambda": [100], "tune": "cv-min" })));
        [least(fit(&table, json!({ "penalty": "adaptive", "gamma": [2] }))) / null]
    });
    println!("least error over the null model's: {ratio}");
    assert!(ratio > 0.93, "{ratio}");
}
