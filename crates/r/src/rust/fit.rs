//! Fits, as the lists that R's methods read.

use extendr_api::prelude::*;
use serde::Deserialize;
use undilute::formula::Formula;
use undilute::summary::RandomSummary;
use undilute::{Cells, Fit, Options, PathPoint, Performance};

use crate::convert::{field, numbers, positions, read, record, strings, text};
use crate::{Outcome, guarded, table, work};

/// A request to repeat the whole fit without each fold, and score it there.
#[derive(Deserialize)]
struct Validation {
    folds: Option<usize>,
}

/// Fits a response, or the formula among the options.
#[extendr]
fn fit_model(data: List, response: Robj, options: Robj, validation: Robj, control: List) -> List {
    guarded(|| {
        let (table, options): (_, Options) = (table::borrow(&data)?, read(&options)?);
        let response = response.as_str().unwrap_or_default();
        let validation: Option<Validation> = read(&validation)?;
        let wants_intercept = wants_intercept(&options);
        let (fit, performance) = work::run(&control, |monitor| {
            let options = Options { monitor, ..options };
            let fit = undilute::fit(&table, response, &options)?;
            let performance = validation.map(|own| fit.validate(&table, &options, own.folds));
            Ok((fit, performance.transpose()?))
        })?;
        let width = table.names().len() - field(&data, "columns")?.len();
        Results::new(&fit, &table.names()[..width])
            .list(wants_intercept && fit.survival.is_none(), performance)
    })
}

/// A fit does not say, since an intercept of zero looks like none.
fn wants_intercept(options: &Options) -> bool {
    let terms = options.formula.as_ref().and_then(|own| Formula::parse(own).ok()?.expand(&[]).ok());
    options.intercept && terms.is_none_or(|terms| terms.intercept)
}

/// Whether the library can read a formula as it stands.
#[extendr]
fn is_formula(text: &str) -> bool {
    Formula::parse(text).is_ok()
}

/// A fit, and where its predictors go among R's coefficients.
struct Results<'a> {
    fit: &'a Fit,
    /// Each predictor's column of the matrix, if all have one. A column that was left out keeps its
    /// place, and R needs no names but those that it has.
    in_matrix: Option<Vec<usize>>,
    width: usize,
}

impl<'a> Results<'a> {
    fn new(fit: &'a Fit, matrix_names: &[String]) -> Self {
        // Predictors keep the table's order, so one pass finds them all.
        let mut unmatched = matrix_names.iter().enumerate();
        let found = fit.names.iter().map(|name| Some(unmatched.find(|own| own.1 == name)?.0));
        let is_plain = !matrix_names.is_empty() && fit.transforms.is_empty();
        let in_matrix = found.collect::<Option<_>>().filter(|_| is_plain);
        let width = if in_matrix.is_some() { matrix_names.len() } else { fit.names.len() };
        Self { fit, in_matrix, width }
    }

    fn place(&self, predictor: usize) -> usize {
        self.in_matrix.as_ref().map_or(predictor, |columns| columns[predictor])
    }

    fn list(&self, has_intercept: bool, performance: Option<Performance>) -> Outcome {
        let (fit, mut summary) = (self.fit, self.fit.summary());
        // These may be long, so they are passed as vectors, and not by their keys in the JSON.
        summary.path.clear();
        let random = summary.random.take().map(|own| random_part(&own)).transpose()?;
        let names = || strings((0..self.width).map(|column| fit.r_name(column)));
        let mut sds = vec![0.0; self.width];
        fit.sds.iter().enumerate().for_each(|(j, &sd)| sds[self.place(j)] = sd);
        Ok(list!(
            names = self.in_matrix.is_none().then(names).unwrap_or_default(),
            has_intercept = has_intercept,
            table = self.table()?,
            covariance = self.covariance(),
            parameters = fit.parameters(),
            sds = sds,
            path = self.path(),
            random = random.unwrap_or_default(),
            performance = record(performance)?,
            rule = summary.rule,
            summary = record(&summary)?,
            model = fit.model.to_json()?
        )
        .into())
    }

    /// The library's table of coefficients, and the `column` of each row.
    fn table(&self) -> Outcome {
        let table = self.fit.table();
        let (mut keys, mut columns): (Vec<_>, Vec<_>) =
            table.columns().into_iter().map(|(key, cells)| (key, vector(cells))).unzip();
        let places = table.rows.iter().map(|row| row.column.map(|j| self.place(j) as i32 + 1));
        keys.push("column");
        columns.push(places.collect_robj());
        Ok(List::from_names_and_values(keys, columns)?.into())
    }

    /// Its `values` have any intercept last, and the degrees of `freedom` have it first.
    fn covariance(&self) -> Robj {
        let Some(inference) = &self.fit.inference else { return ().into() };
        let columns = || inference.standard_errors.terms.iter().map(|term| term.0);
        let has_intercept = inference.covariance.len() > columns().len();
        let freedom = inference.freedom.as_ref().map_or(vec![f64::INFINITY], |own| {
            let intercept = has_intercept.then_some(own.intercept);
            intercept.into_iter().chain(columns().map(|j| own.get(j))).collect()
        });
        list!(
            columns = positions(columns().map(|j| self.place(j))),
            values = inference.covariance.concat(),
            freedom = freedom
        )
        .into()
    }

    /// A value for each point, and then the coefficients that are not zero, as triples.
    fn path(&self) -> List {
        let points = &self.fit.path;
        let along = |of: fn(&PathPoint) -> Option<f64>| {
            numbers(points.iter().map(|point| of(point).unwrap_or(f64::NAN)))
        };
        let terms = || points.iter().flat_map(|point| &point.coefficients.terms);
        let sizes = points.iter().map(|point| point.coefficients.terms.len());
        list!(
            lambda = along(|point| Some(point.level.lambda)),
            radius = along(|point| Some(point.level.radius)),
            intercept = along(|point| Some(point.coefficients.intercept)),
            kkt = along(|point| Some(point.kkt)),
            cv_mean = along(|point| Some(point.cv?.value)),
            cv_se = along(|point| Some(point.cv?.standard_error)),
            criterion = along(|point| point.criterion),
            chosen = positions(self.fit.chosen),
            point = positions(sizes.enumerate().flat_map(|(k, n)| std::iter::repeat_n(k, n))),
            column = positions(terms().map(|term| self.place(term.0))),
            value = numbers(terms().map(|term| term.1))
        )
    }
}

fn vector(cells: Cells) -> Robj {
    match cells {
        Cells::Text(all) => {
            all.into_iter().map(|own| Rstr::from(own.map(text))).collect::<Strings>().into()
        }
        Cells::Numbers(all) => numbers(all),
        Cells::Flags(all) => all.into(),
    }
}

/// The variances, and a row of effects for each group.
fn random_part(random: &RandomSummary) -> Outcome {
    let slopes = random.random_slopes.iter().map(String::as_str);
    let terms = strings(std::iter::once("(Intercept)").chain(slopes));
    let matrix = |rows: Vec<&[f64]>, names: Robj| -> Outcome {
        let mut matrix = RMatrix::new_matrix(rows.len(), terms.len(), |i, j| rows[i][j]);
        matrix.set_attrib("dimnames", list!(names, terms.clone()))?;
        Ok(matrix.into())
    };
    let (components, effects) = (&random.variance_components, &random.random_effects);
    Ok(list!(
        group = random.group,
        reml = random.reml,
        covariance = matrix(components.random.iter().map(Vec::as_slice).collect(), terms.clone())?,
        residual = record(components.residual)?,
        effects = matrix(
            effects.iter().map(|own| *own.1).collect(),
            strings(effects.iter().map(|own| own.0))
        )?
    )
    .into())
}

extendr_module! {
    mod fit;
    fn fit_model;
    fn is_formula;
}
