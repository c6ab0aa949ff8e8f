//! Python's arrays as a table that borrows them.

use std::collections::HashMap;

use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use undilute::{Coding, Column, ColumnValue, Labels, Table};

use crate::{options, value_error};

/// One or more columns.
#[derive(FromPyObject)]
pub enum Block<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    Matrix(PyReadonlyArray2<'py, f64>),
    /// The number of rows, then the starts, rows and values of a CSC matrix.
    Sparse(
        usize,
        PyReadonlyArray1<'py, usize>,
        PyReadonlyArray1<'py, u32>,
        PyReadonlyArray1<'py, f64>,
    ),
    /// The labels in order, and each row's position among them, which is negative for a blank.
    Labels(Vec<String>, PyReadonlyArray1<'py, isize>),
}

impl Block<'_> {
    fn columns(&self) -> PyResult<Vec<Column<'_>>> {
        Ok(match self {
            Self::Numbers(values) => vec![values.as_slice()?.into()],
            Self::Matrix(matrix) if matrix.is_fortran_contiguous() => {
                matrix.as_slice()?.chunks(matrix.shape()[0].max(1)).map(Column::from).collect()
            }
            Self::Matrix(_) => return Err(value_error("the matrix must be Fortran-ordered")),
            Self::Sparse(length, starts, rows, values) => {
                let (rows, values) = (rows.as_slice()?, values.as_slice()?);
                let column = |ends: &[usize]| {
                    let (rows, values) =
                        rows.get(ends[0]..ends[1]).zip(values.get(ends[0]..ends[1]))?;
                    Some(Column::Sparse { length: *length, rows, values })
                };
                let columns: Option<_> = starts.as_slice()?.windows(2).map(column).collect();
                columns.ok_or_else(|| value_error("the sparse matrix has a malformed indptr"))?
            }
            Self::Labels(levels, codes) => {
                let codes = codes.as_slice()?.iter().map(|&code| code.try_into().ok()).collect();
                vec![Column::Text(Labels::ordered(levels.clone(), codes).map_err(value_error)?)]
            }
        })
    }
}

/// The columns of X, followed by those with a role of their own, such as the response.
#[derive(FromPyObject)]
pub struct Data<'py> {
    /// The names of X's columns, unless they are numbered.
    names: Option<Vec<String>>,
    blocks: Vec<Block<'py>>,
    /// Columns of X, by position, that are read as labels whatever `blocks` holds for them.
    labelled: HashMap<usize, Block<'py>>,
    roles: Vec<(String, Block<'py>)>,
    #[pyo3(from_py_with = options::read)]
    coding: Coding,
}

impl Data<'_> {
    pub fn table(&self) -> PyResult<Table<'_>> {
        let blocks: Vec<_> = self.blocks.iter().map(Block::columns).collect::<PyResult<_>>()?;
        let mut columns = Vec::from_iter(blocks.into_iter().flatten());
        for (&position, labels) in &self.labelled {
            columns.splice(position..=position, labels.columns()?);
        }
        let mut table = match &self.names {
            Some(names) => Table::new(names.iter().zip(columns)),
            None => Table::numbered(columns),
        };
        for (name, block) in &self.roles {
            for column in block.columns()? {
                table = table.and_then(|table| table.with(name, column));
            }
        }
        table.and_then(|table| table.coded(self.coding.clone())).map_err(value_error)
    }

    /// Where the `predictors` of a result on this data's table go in an array.
    pub fn layout(&self, table: &Table, predictors: &[String]) -> Layout {
        let names = &table.names()[..table.names().len().saturating_sub(self.roles.len())];
        // Predictors keep the table's order, so one pass finds them all.
        let mut unmatched = 0..names.len();
        let columns_of_x: Option<Vec<usize>> =
            predictors.iter().map(|name| unmatched.find(|&j| names[j] == *name)).collect();
        let width = if columns_of_x.is_some() { names.len() } else { predictors.len() };
        Layout { columns_of_x, width }
    }
}

/// The place of each predictor in an array. A column of X that was left out keeps its place.
pub struct Layout {
    /// Each predictor's column of X, unless text or replicates make some that have none.
    columns_of_x: Option<Vec<usize>>,
    /// The length of an array.
    pub width: usize,
}

impl Layout {
    pub fn follows_x(&self) -> bool {
        self.columns_of_x.is_some()
    }

    pub fn position(&self, predictor: usize) -> usize {
        self.columns_of_x.as_ref().map_or(predictor, |columns| columns[predictor])
    }

    /// Each predictor's value in its place, and `rest` in the others.
    pub fn spread<T: Clone>(&self, entries: impl Iterator<Item = (usize, T)>, rest: T) -> Vec<T> {
        let mut values = vec![rest; self.width];
        entries.for_each(|(predictor, value)| values[self.position(predictor)] = value);
        values
    }
}

/// Whether each row of one column is blank, or holds one of the `codes` for "missing".
#[pyfunction]
pub fn missing_rows<'py>(
    py: Python<'py>,
    column: Block<'py>,
    codes: Vec<String>,
) -> PyResult<Bound<'py, PyArray1<bool>>> {
    let na = codes.into_iter().map(|value| ColumnValue { column: None, value }).collect();
    let table = Table::numbered(column.columns()?)
        .and_then(|table| table.coded(Coding { na, ..Coding::default() }))
        .map_err(value_error)?;
    let rows =
        |column: &Column| Vec::from_iter((0..column.rows()).map(|row| column.label(row).is_none()));
    Ok(PyArray1::from_iter(py, table.columns().iter().flat_map(rows)))
}
