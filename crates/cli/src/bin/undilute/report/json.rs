//! Results as JSON. Coefficients are objects from name to value, with zeros left out.

use serde_json::{Value, json};
use undilute::screening::Ranking;
use undilute::{
    Adaptive, Coefficients, Correction, Deming, Fit, Inference, PathPoint, RandomPart, Screened,
};

fn merge(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more);
    }
}

fn by_name<V: Into<Value>>(
    names: &[String],
    values: impl IntoIterator<Item = (usize, V)>,
) -> Value {
    values.into_iter().map(|(column, value)| (names[column].clone(), value)).collect()
}

fn terms(fit: &Fit, coefficients: &Coefficients) -> Value {
    by_name(&fit.names, coefficients.terms.iter().copied())
}

fn names(names: &[String], columns: &[usize]) -> Value {
    columns.iter().map(|&column| names[column].clone()).collect()
}

/// An infinite radius becomes null, as JSON has no infinity.
pub fn fit(fit: &Fit, seconds: Value) -> Value {
    let mut object = json!({
        "family": fit.model.family().to_string(),
        "event": fit.model.event(),
        "penalty": fit.penalty,
        "tune": fit.tune,
        "refit": fit.refitted,
        "rows_used": fit.rows_used,
        "rows_dropped": fit.dropped.rows,
        "intercept": fit.coefficients.intercept,
        "coefficients": terms(fit, &fit.coefficients),
        "lambda": fit.level().map(|level| level.lambda),
        "radius": fit.level().map(|level| level.radius),
        // A point that does not converge is never reported: it ends the path or is an error.
        "converged": true,
        "path_ended": fit.stopped.map(|stop| stop.to_string()),
        "notes": fit.notes,
    });
    fit.correction.iter().for_each(|part| merge(&mut object, correction(fit, part)));
    fit.inference.iter().for_each(|part| merge(&mut object, inference(fit, part)));
    fit.adaptive.iter().for_each(|part| merge(&mut object, adaptive(fit, part)));
    fit.random.iter().for_each(|part| merge(&mut object, random(part)));
    object["path"] = fit.path.iter().map(|each| point(fit, each)).collect();
    object["seconds"] = seconds;
    object
}

fn point(fit: &Fit, point: &PathPoint) -> Value {
    let mut object = json!({
        "lambda": point.level.lambda,
        "radius": point.level.radius,
        "intercept": point.coefficients.intercept,
        "coefficients": terms(fit, &point.coefficients),
        "kkt": point.kkt,
    });
    if fit.tune.cross_validates() {
        object["cv_mean"] = point.cv.map(|cv| cv.value).into();
        object["cv_se"] = point.cv.map(|cv| cv.standard_error).into();
    }
    if let Some(criterion) = point.criterion {
        object["criterion"] = criterion.into();
    }
    object
}

fn correction(fit: &Fit, correction: &Correction) -> Value {
    json!({
        "naive_intercept": correction.naive.as_ref().map(|naive| naive.intercept),
        "naive_coefficients": correction.naive.as_ref().map(|naive| terms(fit, naive)),
        "reliability": by_name(&fit.names, correction.reliability.iter().copied()),
        "correlated_errors": Value::from_iter(correction.correlated.iter().map(|set| names(&fit.names, set))),
        "ridge": correction.ridge,
        "runners_up": by_name(&fit.names, correction.runners_up.iter().copied()),
        "unseparated": names(&fit.names, &correction.unseparated),
    })
}

fn inference(fit: &Fit, inference: &Inference) -> Value {
    let errors = &inference.standard_errors;
    let intervals = fit.margins().map(|margins| {
        let interval = |&(column, value): &(usize, f64)| {
            (column, json!([value - margins.get(column), value + margins.get(column)]))
        };
        by_name(&fit.names, fit.coefficients.terms.iter().map(interval))
    });
    let mut object = json!({
        "standard_errors": terms(fit, errors),
        "intercept_standard_error": errors.intercept,
        "intervals": intervals,
    });
    if let Some(value) = inference.log_likelihood {
        object["log_likelihood"] = value.into();
    }
    if let Some(dilution) = &inference.dilution {
        object["attenuation"] = json!({ "columns": names(&fit.names, &dilution.columns), "matrix": dilution.attenuation });
    }
    object
}

fn adaptive(fit: &Fit, adaptive: &Adaptive) -> Value {
    let cells = adaptive.cv_grid.iter().flat_map(|curve| {
        curve.errors.iter().map(|(lambda, cv)| {
            json!({ "initial": curve.initial, "gamma": curve.gamma, "lambda": lambda, "cv_mean": cv.value, "cv_se": cv.standard_error })
        })
    });
    let factors =
        adaptive.penalty_factors.iter().copied().enumerate().filter(|factor| factor.1.is_finite());
    json!({
        "gamma": adaptive.gamma,
        "initial": adaptive.initial,
        "penalty_factors": by_name(&fit.names, factors),
        "cv_grid": Value::from_iter(cells),
    })
}

fn random(random: &RandomPart) -> Value {
    let summary = &random.summary;
    json!({
        "variance_components": { "residual": summary.residual_variance, "random": summary.covariance },
        "random_effects": by_name(&random.subjects, summary.effects.iter().cloned().enumerate()),
        "log_likelihood": summary.log_likelihood,
    })
}

pub fn sensitivity(guesses: &[f64], fits: &[undilute::Result<Fit>], seconds: Value) -> Value {
    let entry = |(guess, result): (&f64, &undilute::Result<Fit>)| {
        let mut object = json!({ "assumed_reliability": guess });
        let failed =
            |error: &undilute::Error| json!({ "converged": false, "error": error.to_string() });
        merge(&mut object, result.as_ref().map_or_else(failed, |result| fit(result, Value::Null)));
        object
    };
    json!({ "sensitivity": Value::from_iter(guesses.iter().zip(fits).map(entry)), "seconds": seconds })
}

pub fn screening(screened: &Screened, seconds: Value) -> Value {
    let (result, kept) =
        (&screened.screening, |ranking: &Ranking| names(&screened.names, ranking.kept()));
    let mut object = json!({ "rows_used": result.rows_used, "missing": result.missing, "kept": kept(&result.ranking) });
    if let Some(explanation) = &result.explanation {
        object["kept_for_missingness"] = explanation.missingness.as_ref().map_or(json!([]), kept);
        object["kept_on_complete_rows"] = kept(&explanation.complete_rows);
    }
    object["scores"] =
        by_name(&screened.names, result.ranking.scores().iter().copied().enumerate());
    object["seconds"] = seconds;
    object
}

pub fn deming(line: &Deming, seconds: Value) -> Value {
    let [intercept, slope] = [line.intercept, line.slope].map(|estimate| {
        [-1.0, 1.0]
            .map(|side| estimate.value + side * line.interval_multiplier * estimate.standard_error)
    });
    json!({
        "rows_used": line.points.len(),
        "intercept": line.intercept.value,
        "slope": line.slope.value,
        "standard_errors": { "intercept": line.intercept.standard_error, "slope": line.slope.standard_error },
        "intervals": { "intercept": intercept, "slope": slope },
        "seconds": seconds,
    })
}
