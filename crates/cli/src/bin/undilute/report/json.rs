//! Results as JSON. Coefficients are objects from name to value, with zeros left out.

use serde::Serialize;
use serde_json::{Value, json};
use undilute::screening::Ranking;
use undilute::{Deming, Fit, Performance, Screened, Summary};

/// A result's own keys, and then `seconds`.
#[derive(Serialize)]
pub struct Timed<T> {
    #[serde(flatten)]
    pub result: T,
    pub seconds: Value,
}

/// The keys of a fit, with or without the points of its path.
pub fn fit<'a>(
    fit: &'a Fit,
    performance: Option<&'a Performance>,
    with_path: bool,
) -> impl Serialize {
    #[derive(Serialize)]
    struct Validated<'a> {
        #[serde(flatten)]
        summary: Summary<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        performance: Option<&'a Performance>,
    }
    let mut summary = fit.summary();
    if !with_path {
        (summary.path, summary.chosen) = (Vec::new(), None);
    }
    Validated { summary, performance }
}

pub fn sensitivity(
    guesses: &[f64],
    fits: &[undilute::Result<Fit>],
    with_path: bool,
) -> impl Serialize {
    #[derive(Serialize)]
    struct Entry<T> {
        assumed_reliability: f64,
        #[serde(flatten)]
        fit: Option<T>,
        #[serde(flatten)]
        failure: Option<Value>,
    }
    let entries = guesses.iter().zip(fits).map(|(&assumed_reliability, result)| Entry {
        assumed_reliability,
        fit: result.as_ref().ok().map(|own| fit(own, None, with_path)),
        failure: (result.as_ref().err())
            .map(|error| json!({ "converged": false, "error": error.to_string() })),
    });
    std::collections::BTreeMap::from([("sensitivity", Vec::from_iter(entries))])
}

fn names(names: &[String], columns: &[usize]) -> Value {
    columns.iter().map(|&column| names[column].clone()).collect()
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
        screened.names.iter().cloned().zip(result.ranking.scores().iter().copied()).collect();
    object["notes"] = json!(screened.notes);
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
        "scatter": line.scatter,
        "standard_errors": { "intercept": line.intercept.standard_error, "slope": line.slope.standard_error },
        "intervals": { "intercept": intercept, "slope": slope },
        "notes": line.notes,
        "seconds": seconds,
    })
}
