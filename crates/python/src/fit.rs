//! Fits and paths, with their summaries as arrays.

use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;
use pythonize::pythonize;
use undilute::summary::{GridCell, Named, PointSummary, RandomSummary};
use undilute::{Cells, Fit, Options, Performance, Summary};

use crate::model::Model;
use crate::table::{Data, Layout};
use crate::{Record, dict, options, sentences, value_error, work};

type Vector<'py> = Bound<'py, PyArray1<f64>>;

/// Fits, and returns the fields of a `Path`.
#[pyfunction]
pub fn path<'py>(data: Data<'py>, response: &str, options: &Bound<'py, PyAny>) -> Record<'py> {
    let (fit, _, layout) = run(&data, response, options, None)?;
    Arrays { py: options.py(), summary: fit.summary(), layout }.path()
}

/// Fits, and returns the fields of a `Path`, the attributes of a fitted estimator, and its model.
#[pyfunction]
pub fn fit<'py>(
    data: Data<'py>,
    response: &str,
    options: &Bound<'py, PyAny>,
    validate: bool,
    folds: Option<usize>,
) -> PyResult<impl IntoPyObject<'py>> {
    let (fit, performance, layout) = run(&data, response, options, validate.then_some(folds))?;
    let mut arrays = Arrays { py: options.py(), summary: fit.summary(), layout };
    let path = arrays.path()?;
    // As JSON, the path would outweigh all the rest.
    arrays.summary.path.clear();
    let attributes = arrays.attributes()?;
    attributes.set_item("table_", table(options.py(), &fit)?)?;
    attributes.set_item("performance_", pythonize(options.py(), &performance)?)?;
    Ok((path, attributes, Model(fit.model)))
}

/// `validation` holds the number of folds, if the fit is to be validated.
fn run(
    data: &Data,
    response: &str,
    options: &Bound<PyAny>,
    validation: Option<Option<usize>>,
) -> PyResult<(Fit, Option<Performance>, Layout)> {
    let (py, table, options) = (options.py(), data.table()?, options::read(options)?);
    let (fit, performance) = work::run(py, |monitor| {
        let options = Options { monitor, ..options };
        validation.map(|folds| options.check_validation(folds)).transpose()?;
        let fit = undilute::fit(&table, response, &options)?;
        let performance = validation.map(|folds| fit.validate(&table, &options, folds));
        Ok((fit, performance.transpose()?))
    })?;
    let layout = data.layout(&table, &fit.names);
    Ok((fit, performance, layout))
}

/// The table of coefficients, by column.
fn table<'py>(py: Python<'py>, fit: &Fit) -> Record<'py> {
    let columns = pyo3::types::PyDict::new(py);
    for (name, cells) in fit.table().columns() {
        match cells {
            Cells::Text(cells) => columns.set_item(name, cells),
            Cells::Numbers(cells) => columns.set_item(name, PyArray1::from_vec(py, cells)),
            Cells::Flags(cells) => columns.set_item(name, PyArray1::from_vec(py, cells)),
        }?;
    }
    Ok(columns)
}

/// A summary, and where its predictors go in an array.
struct Arrays<'a, 'py> {
    py: Python<'py>,
    summary: Summary<'a>,
    layout: Layout,
}

impl<'py> Arrays<'_, 'py> {
    fn path(&self) -> Record<'py> {
        let summary = &self.summary;
        dict!(self.py, {
            "lambdas": self.along_path(|point| point.lambda),
            "radii": self.along_path(|point| point.radius),
            "intercepts": self.along_path(|point| point.intercept),
            "kkt": self.along_path(|point| point.kkt),
            "cv_mean": self.curve(|point| point.cv_mean.flatten()),
            "cv_se": self.curve(|point| point.cv_se.flatten()),
            "criterion": self.curve(|point| point.criterion),
            "chosen": summary.chosen,
            "ended": &summary.path_ended,
            "notes": sentences(summary.notes),
            "sds": PyArray1::from_vec(self.py, self.layout.spread(summary.sds.iter().copied().enumerate(), 0.0)),
            "_compressed": self.compressed_rows(),
            "_width": self.layout.width,
            "_names": (!self.layout.follows_x()).then_some(summary.names),
        })
    }

    fn attributes(&self) -> Record<'py> {
        let summary = &self.summary;
        let (correction, inference) = (summary.correction.as_ref(), summary.inference.as_ref());
        let naive = correction.and_then(|correction| correction.naive_coefficients.as_ref());
        let (adaptive, posterior) = (summary.adaptive.as_ref(), summary.posterior.as_ref());
        let intervals = posterior.map(|p| &p.intervals).or_else(|| inference?.intervals.as_ref());
        let attributes = dict!(self.py, {
            "_summary": serde_json::to_string(summary).map_err(value_error)?,
            "coef_": self.dense(&summary.coefficients, 0.0),
            "intercept_": summary.intercept,
            "lambda_": summary.lambda,
            "radius_": summary.radius,
            "tune_": summary.tune.to_string(),
            "refitted_": summary.refit,
            "rows_used_": summary.rows_used,
            "log_likelihood_": summary.log_likelihood,
            "naive_coef_": naive.map(|naive| self.dense(naive, 0.0)),
            "naive_intercept_": correction.and_then(|c| c.naive_intercept),
            "reliability_": correction.map(|c| self.dense(&c.reliability, 1.0)),
            "standard_errors_": inference.map(|i| self.dense(&i.standard_errors, 0.0)),
            "intercept_standard_error_": inference.map(|i| i.intercept_standard_error),
            "p_values_": inference.and_then(|i| Some(self.dense(i.p_values.as_ref()?, f64::NAN))),
            "margins_": inference.and_then(|i| Some(self.margins(i.intervals.as_ref()?))),
            "intercept_margin_": inference.and_then(|i| i.intercept_interval).map(margin),
            "intervals_": intervals.map(|intervals| self.intervals(intervals)).transpose()?,
            "intercept_interval_": summary.interval(None).map(<(f64, f64)>::from),
            "inclusion_": posterior.map(|p| self.dense(&p.inclusion, 0.0)),
            "credible_sets_": posterior.map(|p| pythonize(self.py, &p.credible_sets)).transpose()?,
            "expected_false_picks_": posterior.map(|p| p.expected_false_picks),
            "blanks_": summary.blanks.iter().cloned().into_py_dict(self.py)?,
            "gamma_": adaptive.map(|a| a.gamma),
            "initial_": adaptive.map(|a| a.initial.to_string()),
            "penalty_factors_": adaptive.map(|a| self.dense(&a.penalty_factors, f64::INFINITY)),
            "cv_grid_": adaptive.map(|a| self.cv_curves(&a.cv_grid)).transpose()?,
        })?;
        if let Some(survival) = summary.survival {
            attributes.set_item("events_", survival.events)?;
            attributes.set_item("concordance_", survival.concordance)?;
        }
        if let Some(random) = &summary.random {
            attributes.update(self.random_attributes(random)?.as_mapping())?;
        }
        Ok(attributes)
    }

    fn random_attributes(&self, random: &RandomSummary) -> Record<'py> {
        let (subjects, effects): (Vec<_>, Vec<_>) =
            random.random_effects.iter().map(|(subject, own)| (subject, own.to_vec())).unzip();
        dict!(self.py, {
            "residual_variance_": Some(random.variance_components.residual).filter(|own| !own.is_nan()),
            "random_covariance_": PyArray2::from_vec2(self.py, random.variance_components.random)?,
            "subjects_": subjects,
            "random_effects_": PyArray2::from_vec2(self.py, &effects)?,
        })
    }

    /// An array that follows `coef_names_`, with `rest` for the predictors that have no value.
    fn dense(&self, named: &Named<f64>, rest: f64) -> Vector<'py> {
        PyArray1::from_vec(self.py, self.layout.spread(named.entries().iter().copied(), rest))
    }

    fn margins(&self, intervals: &Named<[f64; 2]>) -> Vector<'py> {
        let margins = intervals.entries().iter().map(|&(at, ends)| (at, margin(ends)));
        PyArray1::from_vec(self.py, self.layout.spread(margins, 0.0))
    }

    /// A row for each predictor, which is NaN if it has no interval.
    fn intervals(&self, intervals: &Named<[f64; 2]>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let rows = self.layout.spread(intervals.entries().iter().copied(), [f64::NAN; 2]);
        PyArray1::from_slice(self.py, rows.as_flattened()).reshape([rows.len(), 2])
    }

    fn along_path(&self, value: impl Fn(&PointSummary) -> f64) -> Vector<'py> {
        PyArray1::from_iter(self.py, self.summary.path.iter().map(value))
    }

    /// NaN at the points that lack the value, or `None` if they all do.
    fn curve(&self, value: impl Fn(&PointSummary) -> Option<f64>) -> Option<Vector<'py>> {
        let exists = self.summary.path.iter().any(|point| value(point).is_some());
        exists.then(|| self.along_path(|point| value(point).unwrap_or(f64::NAN)))
    }

    /// The values, columns and row starts of a CSR matrix with a row for each point.
    fn compressed_rows(&self) -> impl IntoPyObject<'py> {
        let rows = || self.summary.path.iter().map(|point| point.coefficients.entries());
        let total = rows().map(<[_]>::len).sum();
        let (mut values, mut columns) = (Vec::with_capacity(total), Vec::with_capacity(total));
        let mut starts = vec![0];
        for terms in rows() {
            values.extend(terms.iter().map(|term| term.1));
            columns.extend(terms.iter().map(|term| self.layout.position(term.0) as isize));
            starts.push(values.len() as isize);
        }
        let [columns, starts] = [columns, starts].map(|each| PyArray1::from_vec(self.py, each));
        (PyArray1::from_vec(self.py, values), columns, starts)
    }

    /// A dictionary for each initial fit and exponent.
    fn cv_curves(&self, grid: &[GridCell]) -> PyResult<Vec<Bound<'py, pyo3::types::PyDict>>> {
        let curve = |cells: &[GridCell]| {
            let each =
                |of: fn(&GridCell) -> f64| PyArray1::from_iter(self.py, cells.iter().map(of));
            dict!(self.py, {
                "initial": cells[0].initial.to_string(),
                "gamma": cells[0].gamma,
                "lambdas": each(|cell| cell.lambda),
                "cv_mean": each(|cell| cell.cv_mean),
                "cv_se": each(|cell| cell.cv_se),
            })
        };
        grid.chunk_by(|a, b| (a.initial, a.gamma) == (b.initial, b.gamma)).map(curve).collect()
    }
}

fn margin([low, high]: [f64; 2]) -> f64 {
    (high - low) / 2.0
}
