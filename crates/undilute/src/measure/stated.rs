//! Error that the caller states: variances, reliabilities or a covariance matrix.

use optim::{ErrorCovariance, InputError, RowScale, Sample};

use super::observed_variance;
use crate::error::{Error, Result};
use crate::frame::{Frame, words};
use crate::spec::{MeasurementError, StatedCovariance};
use crate::table::Column;
use crate::terms::Variable;

/// The covariance, and the columns that took the error stated for all though they look exact.
pub(super) fn covariance(
    frame: &Frame,
    sample: &Sample,
    error: &MeasurementError,
) -> Result<(ErrorCovariance, Vec<usize>)> {
    let features = &frame.features;
    let observed = |feature: usize| observed_variance(frame, sample, feature);
    let from_reliability = |feature: usize, share: f64| (1.0 - share) * observed(feature);

    let mut stated = vec![None; features.names.len()];
    let mut state = |name: &str, variance: &dyn Fn(usize) -> f64| {
        let Some(feature) = numeric_feature(frame, name)? else { return Ok(()) };
        match stated[feature].replace(variance(feature)) {
            Some(_) => Err(Error::column(name, "has its measurement error stated twice")),
            None => Ok(()),
        }
    };
    error.variance.named.iter().try_for_each(|(name, variance)| state(name, &|_| *variance))?;
    error
        .reliability
        .named
        .iter()
        .try_for_each(|(name, share)| state(name, &|j| from_reliability(j, *share)))?;
    let has_role = |name: &str| {
        frame.variables.lookup.get(name).is_some_and(|j| frame.variables.reserved.contains(&j))
    };
    for name in error.error_free.iter().filter(|name| !is_text(frame, name) && !has_role(name)) {
        state(name, &|_| 0.0)?;
    }
    for name in
        error.sd.iter().map(|pair| &pair.0).chain(
            error.misclassified.iter().map(|pair| &pair.0).filter(|name| !is_text(frame, name)),
        )
    {
        state(name, &|_| 0.0)?;
    }
    let mut covariance = ErrorCovariance::scalar(features.names.len(), 0.0)?;
    if let Some(matrix) = &error.covariance {
        for (name, variance) in matrix.names.iter().zip(diagonal(matrix)?) {
            state(name, &|_| variance)?;
        }
        covariance = cross_terms(frame, matrix)?.unwrap_or(covariance);
    }

    let mut unnamed = Vec::new();
    for (feature, stated) in stated.into_iter().enumerate() {
        let general = || {
            let variance = error
                .variance
                .all
                .or(error.reliability.all.map(|share| from_reliability(feature, share)));
            let plain = matches!(features.variables[feature], Variable::Column(_));
            variance.filter(|_| {
                plain
                    && feature < frame.predictors
                    && has_three_values(frame.values(sample.design(), feature))
            })
        };
        let variance = stated.or_else(general).unwrap_or(0.0);
        unnamed.extend((stated.is_none() && variance > 0.0).then_some(feature));
        if variance > 0.0 && variance >= observed(feature) * (1.0 - 1e-12) {
            let column = features.names[feature].clone();
            return Err(Error::ErrorExceedsVariance {
                column,
                error: variance,
                variance: observed(feature),
            });
        }
        covariance.set_variance(feature, variance, RowScale::ONE);
    }
    for (name, sd) in &error.sd {
        let Some(feature) = numeric_feature(frame, name)? else { continue };
        let scale = covariance.add_row_scale(row_variances(frame, feature, sd)?);
        covariance.set_variance(feature, 1.0, scale);
        let (error, variance) =
            (covariance.mean_variance(feature, sample.weights()), observed(feature));
        if error >= variance {
            return Err(Error::ErrorExceedsVariance { column: name.clone(), error, variance });
        }
    }
    Ok((covariance, perhaps_exact(frame, sample, unnamed)))
}

/// The squares of a column of standard errors. Where the predictor is blank, their mean stands in.
fn row_variances(frame: &Frame, feature: usize, sd: &str) -> Result<Vec<f64>> {
    let values =
        frame.rows.select(frame.variables.table.numbers(frame.variables.lookup.find(sd)?)?);
    let is_read =
        |row: usize| frame.observed.as_ref().is_none_or(|own| !own.columns[feature][row].is_nan());
    let read = || (0..values.len()).filter(|&row| is_read(row));
    if let Some(row) = read().find(|&row| !(values[row].is_finite() && values[row] >= 0.0)) {
        let rule = "a standard error: finite, and zero or more";
        return Err(Error::value(sd, frame.rows.indices[row], values[row], rule));
    }
    let mean = read().map(|row| values[row].powi(2)).sum::<f64>() / read().count() as f64;
    Ok((0..values.len()).map(|row| if is_read(row) { values[row].powi(2) } else { mean }).collect())
}

/// Ages and dates, and any whole numbers among measurements that are not.
fn perhaps_exact(frame: &Frame, sample: &Sample, mut columns: Vec<usize>) -> Vec<usize> {
    let is_whole = |j: usize| frame.values(sample.design(), j).all(|value| value.fract() == 0.0);
    let some_are_not = !columns.iter().all(|&column| is_whole(column));
    columns.retain(|&column| {
        let name = &frame.features.names[column];
        let is_calendar = |word: &String| ["age", "year", "date"].contains(&word.as_str());
        some_are_not && is_whole(column)
            || name.contains(['e', 'E']) && words(name).iter().any(is_calendar)
    });
    columns
}

fn is_text(frame: &Frame, name: &str) -> bool {
    let columns = frame.variables.table.columns();
    matches!(frame.variables.find(name), Ok(Variable::Column(j)) if matches!(columns[j], Column::Text(_)))
}

/// The design's column for a name, or `None` if that column is not in the fit.
fn numeric_feature(frame: &Frame, name: &str) -> Result<Option<usize>> {
    match frame.variables.find(name)? {
        Variable::Group(_) => Err(Error::column(
            name,
            "has replicates, so its error is estimated and cannot be stated",
        )),
        Variable::Column(column) if frame.variables.reserved.contains(&column) => {
            Err(Error::column(
                name,
                "is the response or has another role, and only predictors are corrected for error",
            ))
        }
        _ if is_text(frame, name) => {
            Err(Error::column(name, "is text, so it cannot have additive error"))
        }
        variable => Ok(frame.features.of(variable).next()),
    }
}

fn has_three_values(mut values: impl Iterator<Item = f64>) -> bool {
    let first = values.next();
    let second = values.find(|&value| Some(value) != first);
    values.any(|value| Some(value) != first && Some(value) != second)
}

fn diagonal(matrix: &StatedCovariance) -> Result<Vec<f64>> {
    let (size, rows) = (matrix.names.len(), &matrix.rows);
    if rows.iter().any(|row| row.len() != size) || (rows.len() != 1 && rows.len() != size) {
        return Err(Error::CovarianceShape { rows: rows.len(), columns: size });
    }
    for (k, name) in matrix.names.iter().enumerate() {
        let own = k.min(rows.len() - 1);
        let bad = |&i: &usize| !rows[i][k].is_finite() || (i == own && rows[i][k] < 0.0);
        if let Some(i) = (0..rows.len()).find(bad) {
            return Err(Error::value(
                name,
                i,
                rows[i][k],
                "a finite error covariance, and not a negative variance",
            ));
        }
    }
    Ok((0..size).map(|k| rows[k.min(rows.len() - 1)][k]).collect())
}

/// The matrix on the columns that are in the fit, unless it is diagonal.
fn cross_terms(frame: &Frame, matrix: &StatedCovariance) -> Result<Option<ErrorCovariance>> {
    let rows = &matrix.rows;
    let linked =
        |&i: &usize| (0..rows.len()).any(|k| k != i && (rows[i][k] != 0.0 || rows[k][i] != 0.0));
    let (mut kept, mut noisy) = (Vec::new(), Vec::new());
    for i in (0..rows.len()).filter(linked) {
        if let Some(feature) = numeric_feature(frame, &matrix.names[i])? {
            kept.push(i);
            noisy.push(feature);
        }
    }
    let block = Vec::from_iter(kept.iter().map(|&i| kept.iter().map(|&k| rows[i][k]).collect()));
    let names = &frame.features.names;
    let named = |error| match error {
        InputError::Asymmetric { first, second, upper, lower } => Error::Asymmetric {
            first: names[first].clone(),
            second: names[second].clone(),
            upper,
            lower,
        },
        other => other.into(),
    };
    (noisy.len() > 1)
        .then(|| ErrorCovariance::dense(names.len(), &noisy, &block).map_err(named))
        .transpose()
}
