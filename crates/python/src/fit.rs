//! Fits and paths, with their results as arrays.

use numpy::{PyArray1, PyArray2};
use pyo3::prelude::*;
use undilute::{AdaptiveCurve, Coefficients, Fit, Options, PathPoint, RandomPart};

use crate::model::Model;
use crate::table::Data;
use crate::{Record, dict, options, work};

type Vector<'py> = Bound<'py, PyArray1<f64>>;

/// Fits, and returns the fields of a `Path`.
#[pyfunction]
pub fn path<'py>(data: Data<'py>, response: &str, options: &Bound<'py, PyAny>) -> Record<'py> {
    Fitted::new(&data, response, options)?.path()
}

/// Fits, and returns the fields of a `Path` and the attributes of a fitted estimator.
#[pyfunction]
pub fn fit<'py>(
    data: Data<'py>,
    response: &str,
    options: &Bound<'py, PyAny>,
) -> PyResult<impl IntoPyObject<'py>> {
    let fitted = Fitted::new(&data, response, options)?;
    Ok((fitted.path()?, fitted.attributes()?))
}

/// A fit, and where its predictors go in an array.
struct Fitted<'py> {
    py: Python<'py>,
    fit: Fit,
    /// Each predictor's column of X, if they all have one. Arrays then line up with X.
    columns_of_x: Option<Vec<usize>>,
    /// The length of an array of coefficients.
    width: usize,
}

impl<'py> Fitted<'py> {
    fn new(data: &Data, response: &str, options: &Bound<'py, PyAny>) -> PyResult<Self> {
        let (py, table, options) = (options.py(), data.table()?, options::read(options)?);
        let fit = work::run(py, |monitor| {
            undilute::fit(&table, response, &Options { monitor, ..options })
        })?;
        // Predictors keep the table's order, so one pass finds them all.
        let names = data.names_of_x(&table);
        let mut unmatched = 0..names.len();
        let columns_of_x: Option<Vec<usize>> =
            fit.names.iter().map(|name| unmatched.find(|&j| names[j] == *name)).collect();
        let width = if columns_of_x.is_some() { names.len() } else { fit.names.len() };
        Ok(Self { py, fit, columns_of_x, width })
    }

    fn position(&self, predictor: usize) -> usize {
        self.columns_of_x.as_ref().map_or(predictor, |columns| columns[predictor])
    }

    fn spread(&self, entries: impl IntoIterator<Item = (usize, f64)>, rest: f64) -> Vector<'py> {
        let mut values = vec![rest; self.width];
        entries.into_iter().for_each(|(predictor, value)| values[self.position(predictor)] = value);
        PyArray1::from_vec(self.py, values)
    }

    fn dense(&self, coefficients: &Coefficients) -> Vector<'py> {
        self.spread(coefficients.terms.iter().copied(), 0.0)
    }

    fn along_path(&self, value: impl Fn(&PathPoint) -> f64) -> Vector<'py> {
        PyArray1::from_iter(self.py, self.fit.path.iter().map(value))
    }

    /// NaN at the points that lack the value, or `None` if they all do.
    fn curve(&self, value: impl Fn(&PathPoint) -> Option<f64>) -> Option<Vector<'py>> {
        let exists = self.fit.path.iter().any(|point| value(point).is_some());
        exists.then(|| self.along_path(|point| value(point).unwrap_or(f64::NAN)))
    }

    /// The values, columns and row starts of a CSR matrix with a row for each point.
    fn compressed_rows(&self) -> impl IntoPyObject<'py> {
        let total = self.fit.path.iter().map(|point| point.coefficients.terms.len()).sum();
        let (mut values, mut columns) = (Vec::with_capacity(total), Vec::with_capacity(total));
        let mut starts = vec![0];
        for PathPoint { coefficients, .. } in &self.fit.path {
            values.extend(coefficients.terms.iter().map(|term| term.1));
            columns.extend(coefficients.terms.iter().map(|term| self.position(term.0) as isize));
            starts.push(values.len() as isize);
        }
        let [columns, starts] = [columns, starts].map(|each| PyArray1::from_vec(self.py, each));
        (PyArray1::from_vec(self.py, values), columns, starts)
    }

    fn path(&self) -> Record<'py> {
        let fit = &self.fit;
        dict!(self.py, {
            "lambdas": self.along_path(|point| point.level.lambda),
            "radii": self.along_path(|point| point.level.radius),
            "intercepts": self.along_path(|point| point.coefficients.intercept),
            "kkt": self.along_path(|point| point.kkt),
            "cv_mean": self.curve(|point| point.cv.map(|cv| cv.value)),
            "cv_se": self.curve(|point| point.cv.map(|cv| cv.standard_error)),
            "criterion": self.curve(|point| point.criterion),
            "chosen": fit.chosen,
            "ended": fit.stopped.map(|stop| stop.to_string()),
            "notes": &fit.notes,
            "_compressed": self.compressed_rows(),
            "_width": self.width,
            "_names": self.columns_of_x.is_none().then_some(&fit.names),
        })
    }

    fn attributes(&self) -> Record<'py> {
        let fit = &self.fit;
        let (correction, inference) = (fit.correction.as_ref(), fit.inference.as_ref());
        let naive = correction.and_then(|correction| correction.naive.as_ref());
        let errors = inference.map(|inference| &inference.standard_errors);
        let adaptive = fit.adaptive.as_ref();
        let cv_grid = adaptive.map(|adaptive| {
            adaptive.cv_grid.iter().map(|curve| self.cv_curve(curve)).collect::<PyResult<Vec<_>>>()
        });
        let attributes = dict!(self.py, {
            "_model": Model(fit.model.clone()),
            "coef_": self.dense(&fit.coefficients),
            "intercept_": fit.coefficients.intercept,
            "lambda_": fit.level().map(|level| level.lambda),
            "radius_": fit.level().map(|level| level.radius),
            "tune_": fit.tune.to_string(),
            "refitted_": fit.refitted,
            "rows_used_": fit.rows_used,
            "naive_coef_": naive.map(|naive| self.dense(naive)),
            "naive_intercept_": naive.map(|naive| naive.intercept),
            "reliability_": correction.map(|c| self.spread(c.reliability.iter().copied(), 1.0)),
            "standard_errors_": errors.map(|errors| self.dense(errors)),
            "intercept_standard_error_": errors.map(|errors| errors.intercept),
            "margins_": fit.margins().map(|margins| self.dense(margins)),
            "intercept_margin_": fit.margins().map(|margins| margins.intercept),
            "log_likelihood_": inference.and_then(|inference| inference.log_likelihood),
            "gamma_": adaptive.map(|adaptive| adaptive.gamma),
            "initial_": adaptive.map(|adaptive| adaptive.initial.to_string()),
            "penalty_factors_": adaptive.map(|adaptive| {
                self.spread(adaptive.penalty_factors.iter().copied().enumerate(), f64::INFINITY)
            }),
            "cv_grid_": cv_grid.transpose()?,
        })?;
        if let Some(random) = &fit.random {
            attributes.update(self.random_attributes(random)?.as_mapping())?;
        }
        Ok(attributes)
    }

    fn random_attributes(&self, random: &RandomPart) -> Record<'py> {
        let (py, summary) = (self.py, &random.summary);
        dict!(py, {
            "residual_variance_": summary.residual_variance,
            "random_covariance_": PyArray2::from_vec2(py, &summary.covariance)?,
            "subjects_": &random.subjects[..],
            "random_effects_": PyArray2::from_vec2(py, &summary.effects)?,
            "log_likelihood_": summary.log_likelihood,
        })
    }

    fn cv_curve(&self, curve: &AdaptiveCurve) -> Record<'py> {
        let (py, errors) = (self.py, || curve.errors.iter());
        dict!(py, {
            "initial": curve.initial.to_string(),
            "gamma": curve.gamma,
            "lambdas": PyArray1::from_iter(py, errors().map(|entry| entry.0)),
            "cv_mean": PyArray1::from_iter(py, errors().map(|entry| entry.1.value)),
            "cv_se": PyArray1::from_iter(py, errors().map(|entry| entry.1.standard_error)),
        })
    }
}
