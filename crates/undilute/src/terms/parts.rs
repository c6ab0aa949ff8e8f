//! The columns of a formula's term: the products of a basis for each of its parts.

use formula::NaturalSpline;
use optim::Column;
use serde::{Deserialize, Serialize};

use super::{Kind, Term, read_numbers};
use crate::error::{Error, Result};
use crate::table::{Lookup, Table, UsedRows};

/// Indicators are sparse past this many levels and values; below, dense kernels are quicker.
const DENSE_LEVELS: usize = 30;
const DENSE_VALUES: usize = 1_000_000;

/// A function of one predictor.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Part {
    pub label: String,
    /// A number or a factor.
    pub source: Term,
    pub basis: Basis,
    /// A number's least and greatest values in training, after its transform.
    pub range: Option<[f64; 2]>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Basis {
    /// The source's own columns.
    Plain,
    /// An indicator for every level, the first included.
    EveryLevel,
    Power(i32),
    Spline(NaturalSpline),
}

impl Part {
    pub fn width(&self) -> usize {
        match &self.basis {
            Basis::Plain | Basis::Power(_) => self.source.width(),
            Basis::EveryLevel => self.source.width() + 1,
            Basis::Spline(spline) => spline.df(),
        }
    }

    /// The name of each column, with `joiner` before a level.
    pub fn names(&self, joiner: &str) -> Vec<String> {
        let label = &self.label;
        match (&self.source.kind, self.width()) {
            (Kind::Text { levels, .. }, width) => {
                let own = &levels[levels.len().saturating_sub(width)..];
                own.iter().map(|level| format!("{label}{joiner}{level}")).collect()
            }
            (_, 1) => vec![label.clone()],
            (_, width) => (1..=width).map(|k| format!("{label}{k}")).collect(),
        }
    }

    /// Its columns on some rows, with NaN for a blank.
    pub fn columns(
        &self,
        table: &Table,
        lookup: &Lookup,
        rows: &UsedRows,
    ) -> Result<Vec<Column<'static>>> {
        let Kind::Number { transform, .. } = self.source.kind else {
            let (levels, of_row) = self.source.levels_in(table, lookup, rows)?;
            return Ok(indicators(
                &of_row,
                levels.len().saturating_sub(self.width())..levels.len(),
            ));
        };
        let values = rows.select(read_numbers(table, &self.source.locate(lookup)?, transform)?);
        let columns = match &self.basis {
            Basis::Plain | Basis::EveryLevel => vec![values.to_vec()],
            Basis::Power(power) => vec![values.iter().map(|value| value.powi(*power)).collect()],
            Basis::Spline(spline) => {
                let mut columns = vec![vec![f64::NAN; values.len()]; spline.df()];
                for (row, &value) in values.iter().enumerate().filter(|own| !own.1.is_nan()) {
                    columns.iter_mut().zip(spline.basis(value)).for_each(|(own, x)| own[row] = x);
                }
                columns
            }
        };
        let overflows =
            |&at: &usize| !values[at].is_nan() && columns.iter().any(|own| !own[at].is_finite());
        if let Some(at) = (0..values.len()).find(overflows) {
            let problem = format!(
                "holds {:e} in row {}, where {} is not finite",
                values[at],
                rows.indices[at] + 1,
                self.label
            );
            return Err(Error::column(&self.source.name, problem));
        }
        Ok(columns.into_iter().map(|values| Column::Dense(values.into())).collect())
    }
}

/// An indicator for each of some levels, which is NaN where a row has none.
pub(super) fn indicators(
    of_row: &[Option<usize>],
    levels: std::ops::Range<usize>,
) -> Vec<Column<'static>> {
    let value = |own: Option<usize>, level| own.map_or(f64::NAN, |own| f64::from(own == level));
    if levels.len() <= DENSE_LEVELS || levels.len() * of_row.len() <= DENSE_VALUES {
        let dense = |level| Column::Dense(of_row.iter().map(|&own| value(own, level)).collect());
        return levels.map(dense).collect();
    }
    let mut rows_of = vec![Vec::new(); levels.end];
    for (row, own) in (0_u32..).zip(of_row) {
        let touched = own.map_or(levels.clone(), |own| own..own + 1);
        rows_of[touched].iter_mut().for_each(|rows| rows.push(row));
    }
    let sparse = |(level, rows): (usize, Vec<u32>)| Column::Sparse {
        values: rows.iter().map(|&row| value(of_row[row as usize], level)).collect(),
        rows: rows.into(),
    };
    rows_of.into_iter().enumerate().skip(levels.start).map(sparse).collect()
}

/// Every way to take one item from each list, with the first list's changing fastest, as in R.
pub(super) fn cross<T>(lists: Vec<Vec<T>>, join: impl Fn(&T, &T) -> T) -> Vec<T> {
    let both = |left: Vec<T>, right: Vec<T>| {
        right
            .iter()
            .flat_map(|b| left.iter().map(move |a| (a, b)))
            .map(|(a, b)| join(a, b))
            .collect()
    };
    lists.into_iter().reduce(both).unwrap_or_default()
}

/// Two columns multiplied row by row.
pub(super) fn multiply(first: &Column, second: &Column) -> Column<'static> {
    match (first, second) {
        (Column::Dense(a), Column::Dense(b)) => {
            Column::Dense(a.iter().zip(b.iter()).map(|(a, b)| a * b).collect())
        }
        (Column::Sparse { rows, values }, other) | (other, Column::Sparse { rows, values }) => {
            let products =
                rows.iter().zip(values.iter()).map(|(&row, x)| (row, x * other.get(row as usize)));
            let (rows, values): (Vec<u32>, Vec<f64>) = products.filter(|own| own.1 != 0.0).unzip();
            Column::Sparse { rows: rows.into(), values: values.into() }
        }
    }
}
