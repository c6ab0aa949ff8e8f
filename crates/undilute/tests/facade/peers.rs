//! Agreement with stored output of glmnet, glm, skglm, lars, deming and mcr.

use serde_json::{Value, json};
use undilute::glm_loss::Gaussian;
use undilute::optim::{Design, Glm, Lars, PenaltyWeights, Rows, Sample};
use undilute::{Deming, DemingErrors, Table, deming};

use crate::support::{assert_close, dense, fit, numbered, options, read, stored, stored_table};

fn fit_stored(data: &Table, mut settings: Value) -> undilute::Fit {
    settings["predictors"] = json!({ "only": Vec::from_iter((1..=8).map(|j| format!("x{j}"))) });
    settings["tolerance"] = 1e-8.into();
    let response = settings["family"].as_str().unwrap().to_owned();
    undilute::fit(data, &response, &options(settings)).unwrap()
}

#[test]
fn paths_and_cross_validation_match_glmnet_and_skglm() {
    let (glmnet, skglm) = (stored("glmnet"), stored("skglm"));
    let data = stored_table(&glmnet["data"]);
    for case in glmnet["paths"].as_array().unwrap().iter().chain(skglm.as_array().unwrap()) {
        println!("{}", case["options"]);
        let mut settings = case["options"].clone();
        if case.get("cv_mean").is_some() {
            (settings["tune"], settings["fold_column"]) = ("cv-1se".into(), "fold".into());
        }
        let fit = fit_stored(&data, settings);
        let ours = Vec::from_iter(fit.path.iter().flat_map(|point| dense(&point.coefficients, 8)));
        assert_close(&ours, &read::<Vec<Vec<f64>>>(&case["path"]).concat(), 1e-6);
        if case.get("cv_mean").is_some() {
            let curve = fit.path.iter().map(|point| point.cv.unwrap());
            let (means, errors): (Vec<f64>, Vec<f64>) =
                curve.map(|cv| (cv.value, cv.standard_error)).unzip();
            assert_close(&means, &read::<Vec<f64>>(&case["cv_mean"]), 1e-6);
            assert_close(&errors, &read::<Vec<f64>>(&case["cv_se"]), 1e-6);
            assert_eq!(fit.level().unwrap().lambda, read::<f64>(&case["lambda_1se"]));
        }
    }
}

#[test]
fn unpenalised_fits_match_glm() {
    let glmnet = stored("glmnet");
    for case in glmnet["unpenalised"].as_array().unwrap() {
        let settings = json!({ "family": case["family"], "penalty": "none", "offset": "offset" });
        let fit = fit_stored(&stored_table(&glmnet["data"]), settings);
        let (estimates, errors): (Vec<f64>, Vec<f64>) =
            read::<Vec<(f64, f64)>>(&case["table"]).into_iter().unzip();
        let inference = fit.inference.unwrap();
        assert_close(&dense(&fit.coefficients, 8), &estimates, 1e-6);
        assert_close(&dense(&inference.standard_errors, 8), &errors, 1e-6);
        assert_close(&[inference.log_likelihood.unwrap()], &[read(&case["log_likelihood"])], 1e-9);
    }
}

#[test]
fn knots_match_lars_on_the_diabetes_data() {
    let lars = stored("lars");
    let (x, y): (Vec<Vec<f64>>, Vec<f64>) = (read(&lars["x"]), read(&lars["y"]));
    let fit = fit(
        &numbered(x.iter().map(Vec::as_slice), &y),
        json!({ "solver": "lars", "tune": "none" }),
    );
    let lambdas = Vec::from_iter(fit.path.iter().map(|point| point.level.lambda));
    assert_close(&lambdas, &[read(&lars["lambda"]), vec![0.0]].concat(), 1e-8);
    let knots = Vec::from_iter(
        fit.path.iter().flat_map(|point| dense(&point.coefficients, 10).split_off(1)),
    );
    assert_close(&knots, &read::<Vec<Vec<f64>>>(&lars["knots"]).concat(), 1e-8);

    let x = x.concat();
    let design = Design::from_column_major(&x, y.len()).unwrap();
    let sample = Sample::new(&design, Rows { response: &y, ..Rows::default() }, true).unwrap();
    let mut objective = Glm::new(&sample, &Gaussian, None).unwrap();
    let knots = Lars::LeastAngle.trace(&mut objective, &PenaltyWeights::equal(&sample), 0.0);
    let knots = knots
        .points()
        .iter()
        .flat_map(|point| dense(&sample.unscale(&point.columns, &point.beta), 10).split_off(1));
    assert_close(
        &Vec::from_iter(knots),
        &read::<Vec<Vec<f64>>>(&lars["least_angle"]).concat(),
        1e-8,
    );
}

#[test]
fn deming_lines_match_mcr_and_deming() {
    let stored = stored("deming");
    let check = |errors: DemingErrors, expected: &Value, tolerance: f64| {
        let Deming { intercept, slope, interval_multiplier, .. } =
            deming(&stored_table(&stored["data"]), "aas", "aes", &errors).unwrap();
        let row = |estimate: undilute::Estimate| {
            let reach = interval_multiplier * estimate.standard_error;
            [
                estimate.value,
                estimate.standard_error,
                estimate.value - reach,
                estimate.value + reach,
            ]
        };
        assert_close(
            &[row(intercept), row(slope)].concat(),
            &read::<Vec<Vec<f64>>>(expected).concat(),
            tolerance,
        );
    };
    for case in stored["by_ratio"].as_array().unwrap() {
        check(DemingErrors::Ratio(read(&case["ratio"])), &case["table"], 1e-9);
    }
    // The deming package stops its own search at about 1e-4.
    check(
        DemingErrors::DeviationsWithoutScatter { x: "se.aas".into(), y: "se.aes".into() },
        &stored["weighted"],
        1e-4,
    );
}
