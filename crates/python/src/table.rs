//! Python's arrays as a table that borrows them.

use std::collections::HashMap;

use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use undilute::{Column, Labels, Table};

use crate::value_error;

/// One or more columns.
#[derive(FromPyObject)]
enum Block<'py> {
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
        table.map_err(value_error)
    }

    /// The names of X's columns in this data's table.
    pub fn names_of_x<'t>(&self, table: &'t Table) -> &'t [String] {
        &table.names()[..table.names().len().saturating_sub(self.roles.len())]
    }
}
