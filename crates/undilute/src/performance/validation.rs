//! Cross-validation of a whole procedure, its selection and tuning included.

use std::collections::BTreeSet;

use super::outcomes::{self, Case};
use super::{Performance, measures};
use crate::error::{Error, Result};
use crate::fit::fit;
use crate::frame::{draw_folds, one_row_for_each_subject};
use crate::note::Note;
use crate::output::{Fit, Model, NewRows};
use crate::spec::{Monitor, Options};
use crate::table::{Coding, Column, Labels, Lookup, Spellings, Table, UsedRows};

impl Fit {
    /// How well the procedure that made this fit, from this table and these options, predicts new
    /// rows. All of it is repeated without each of the `folds`, by default 10, so it costs that many
    /// fits. Clusters, subjects and the classes of a fold column are held out whole.
    ///
    /// ```
    /// use undilute::{Options, Table};
    ///
    /// let x = Vec::from_iter((0..60).map(|row| f64::from(row).sin()));
    /// let y = Vec::from_iter(x.iter().zip(0..).map(|(x, row)| 3.0 * x + f64::from(7 * row).cos()));
    /// let (table, options) = (Table::new([("x", x.into()), ("y", y.into())])?, Options::new());
    /// let performance = options.fit(&table, "y")?.validate(&table, &options, Some(5))?;
    /// assert!(performance.r_squared.unwrap() > 0.8);
    /// # Ok::<(), undilute::Error>(())
    /// ```
    pub fn validate(
        &self,
        table: &Table,
        options: &Options,
        folds: Option<usize>,
    ) -> Result<Performance> {
        options.check_validation(folds)?;
        let (model, response) = (&self.model, self.model.response());
        let options = &options.resolved(response)?.0;
        if let Some(by) = &options.error.replicates_by {
            let (wide, mut options) =
                one_row_for_each_subject(table, response, by, options, &mut Vec::new())?;
            options.error.replicates_by = None;
            return self.validate(&wide, &options, folds);
        }
        let weights = options.weights.iter().chain(&options.frequency).map(String::as_str);
        let cases = outcomes::read(model, table, &Vec::from_iter(weights))?;
        let procedure = Procedure::new(self, table, options)?;
        let folds = procedure.draw(&cases, folds)?;

        let (mut eta, mut fold_of) = (vec![f64::NAN; table.rows()], vec![None; table.rows()]);
        for (fold, rows) in folds.iter().enumerate() {
            rows.iter().for_each(|&row| fold_of[row] = Some(fold));
        }
        for (fold, rows) in folds.iter().enumerate() {
            let (monitor, total) = (options.monitor.clone(), folds.len());
            let monitor = Monitor::new(move |_| monitor.report(fold, total));
            let training = UsedRows::such_that(table.rows(), |row| fold_of[row] != Some(fold));
            let predicted = procedure.predict(&training, rows, &cases, monitor).map_err(|error| {
                if error == Error::Cancelled { error } else { Error::Fold(Box::new(error)) }
            });
            predicted?.into_iter().for_each(|(row, value)| eta[row] = value);
        }
        let fold_of = Vec::from_iter(fold_of.into_iter().map(Option::unwrap_or_default));
        let performance = measures::measure(model.family(), &cases, &eta, &fold_of)?;
        Ok(Performance { folds: Some(folds.len()), ..performance })
    }
}

impl Options {
    /// Refuses what [`Fit::validate`] would refuse whatever the data, before the fit is paid for.
    pub fn check_validation(&self, folds: Option<usize>) -> Result<()> {
        if let Some(folds @ ..2) = folds {
            let (option, rule) = ("the number of folds to validate with", "at least 2");
            return Err(Error::Option { option, rule, value: folds.to_string() });
        }
        let Self { frequency, cluster, group, .. } = self.resolved("")?.0;
        if frequency.is_some() && cluster.or(group).is_none() {
            return Err(Error::Unsupported {
                method: "validation",
                feature: "frequencies".to_owned(),
                instead: "give each observation a row of its own, so that it can be held out alone",
            });
        }
        Ok(())
    }
}

/// What is repeated in each fold.
struct Procedure<'a> {
    model: &'a Model,
    table: Table<'a>,
    options: &'a Options,
    /// Each row's cluster, subject or given fold, if rows are not held out one by one.
    units: Option<Labels>,
}

impl<'a> Procedure<'a> {
    fn new(fit: &'a Fit, table: &'a Table, options: &'a Options) -> Result<Self> {
        let (model, lookup) = (&fit.model, Lookup::new(table.names()));
        let (formula, cluster) = (options.parsed_formula()?, options.cluster.as_ref());
        let keys = match (&options.fold_column, cluster) {
            (Some(folds), _) => vec![folds.as_str()],
            (None, Some(cluster)) => {
                options.design_strata.iter().chain([cluster]).map(String::as_str).collect()
            }
            (None, None) => Vec::from_iter(model.group()),
        };
        let mut columns = Vec::from_iter(table.columns().iter().map(Column::view));
        // A stratum of two clusters would be left with one, so the folds' fits take them as unstratified.
        if let Some((cluster, strata)) = cluster.zip(options.design_strata.as_ref())
            && !model.outcome().strata.contains(strata)
            && formula.as_ref().is_none_or(|own| !own.columns().contains(&strata.as_str()))
        {
            columns[lookup.find(cluster)?] = crossed(table, &[strata, cluster])?.into();
            columns[lookup.find(strata)?] = vec![0.0; table.rows()].into();
        }
        // With some rows missing, a counter would no longer look like one.
        let is_set_aside = |name: &String| {
            let names_it = |note: &Note| matches!(note, Note::RowIdentifiers { columns } if columns.contains(name));
            fit.notes.iter().any(names_it)
        };
        let kept = table.names().iter().zip(columns).filter(|own| !is_set_aside(own.0));
        Ok(Self {
            model,
            table: like(table, kept)?,
            options,
            units: (!keys.is_empty()).then(|| crossed(table, &keys)).transpose()?,
        })
    }

    /// The rows of each fold. Those without an outcome are in none, so every fit may learn from them.
    fn draw(&self, cases: &[Case], count: Option<usize>) -> Result<Vec<Vec<usize>>> {
        let mut cases = cases.to_vec();
        cases.dedup_by_key(|case| case.row);
        let events = self.model.event().map(|_| Vec::from_iter(cases.iter().map(|case| case.y)));
        let units = self.units.as_ref().map(|units| {
            let codes = || cases.iter().map(|case| units.codes()[case.row]);
            let present = Vec::from_iter(BTreeSet::from_iter(codes()));
            Vec::from_iter(codes().map(|code| present.partition_point(|other| *other < code)))
        });
        let mut folds =
            draw_folds(cases.len(), events.as_deref(), units.as_deref(), count, self.options.seed)?;
        folds.iter_mut().flatten().for_each(|at| *at = cases[*at].row);
        Ok(folds)
    }

    /// Fits the training rows, and gives the linear predictor of those held out, less any with a
    /// label that the fit never saw.
    fn predict(
        &self,
        training: &UsedRows,
        held_out: &[usize],
        cases: &[Case],
        monitor: Monitor,
    ) -> Result<Vec<(usize, f64)>> {
        let options = Options { monitor, ..self.options.clone() };
        let model =
            self.on_rows(training, |table| fit(table, self.model.response(), &options))?.model;
        let (lookup, mut rows) = (Lookup::new(self.table.names()), held_out.to_vec());
        let is_factor = |name: &&String| {
            model.group() != Some(name.as_str()) && !model.outcome().strata.contains(name)
        };
        for name in model.columns().1.iter().filter(is_factor) {
            let column = &self.table.columns()[lookup.find(name)?];
            let fitted = cases.iter().filter(|case| held_out.binary_search(&case.row).is_err());
            let seen = BTreeSet::from_iter(fitted.filter_map(|case| column.label(case.row)));
            let seen = Vec::from_iter(seen);
            let levels = Spellings::new(&seen, self.table.coding().is_exact(name)).of_rows(column);
            rows.retain(|&row| levels[row] != Some(None));
        }
        let known = UsedRows::such_that(self.table.rows(), |row| rows.binary_search(&row).is_ok());
        let eta = self.on_rows(&known, |table| model.linear_predictor(table, NewRows::Noisy))?;
        Ok(rows.into_iter().zip(eta).collect())
    }

    /// Calls `work` on a copy of some rows, in which sparse columns stay sparse.
    fn on_rows<T>(&self, rows: &UsedRows, work: impl FnOnce(&Table) -> Result<T>) -> Result<T> {
        let columns = self.table.columns();
        let sparse = Vec::from_iter(columns.iter().map(|column| match column {
            Column::Sparse { rows: at, values, .. } => Some(rows.select_sparse(at, values)),
            _ => None,
        }));
        let select = |at: usize| match (&columns[at], &sparse[at]) {
            (_, Some(optim::Column::Sparse { rows: at, values })) => {
                Ok(Column::Sparse { length: rows.len(), rows: at, values })
            }
            (Column::Text(labels), _) => {
                let codes = rows.indices.iter().map(|&row| labels.codes()[row]).collect();
                Labels::ordered(labels.levels().to_vec(), codes).map(Column::Text)
            }
            _ => Ok(Column::Numeric(rows.select(self.table.numbers(at)?))),
        };
        let selected: Vec<_> = (0..columns.len()).map(select).collect::<Result<_>>()?;
        work(&like(&self.table, self.table.names().iter().zip(selected))?)
    }
}

/// A table of some of another's columns, whose numbers have passed their checks already.
fn like<'n, 'a>(
    table: &Table,
    columns: impl Iterator<Item = (&'n String, Column<'a>)>,
) -> Result<Table<'a>> {
    let part = Table::new(columns)?;
    let mut text = table.coding().text.clone();
    text.retain(|name| part.names().contains(name));
    part.coded(Coding { text, unchecked: true, ..Coding::default() })
}

/// One label for each combination of some columns' labels.
fn crossed(table: &Table, names: &[&str]) -> Result<Labels> {
    let lookup = Lookup::new(table.names());
    let tidy = |name: &&str| Ok(table.tidy(lookup.find(name)?, &mut Vec::new()));
    let columns: Vec<_> = names.iter().map(tidy).collect::<Result<_>>()?;
    let key = |row: usize| {
        let labels: Option<Vec<_>> = columns.iter().map(|column| column.label(row)).collect();
        labels.map(|labels| format!("{labels:?}"))
    };
    let keys = Vec::from_iter((0..table.rows()).map(key));
    Ok(Labels::new(keys.iter().map(Option::as_deref)))
}
