//! Copying a C-ordered matrix into the column order that the library borrows.

use numpy::{PyArray2, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::{value_error, work};

/// A tile of this many rows and columns stays in the first-level cache while it is turned.
const TILE: usize = 32;

/// A Fortran-ordered copy of a C-ordered matrix.
#[pyfunction]
pub fn column_major<'py>(
    matrix: PyReadonlyArray2<'py, f64>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    if !matrix.is_c_contiguous() || matrix.is_empty() {
        return Err(value_error("the matrix must be C-ordered and not empty"));
    }
    let (rows, columns) = (matrix.shape()[0], matrix.shape()[1]);
    // NumPy asks for huge pages, which spares most of the page faults of a first write.
    let copy = PyArray2::zeros(matrix.py(), [rows, columns], true);
    let mut writable = copy.readwrite();
    let (source, target) = (matrix.as_slice()?, writable.as_slice_mut()?);
    work::run(matrix.py(), |_| {
        transpose(source, target, rows, columns);
        Ok(())
    })?;
    Ok(copy)
}

fn transpose(source: &[f64], target: &mut [f64], rows: usize, columns: usize) {
    target.par_chunks_mut(TILE * rows).enumerate().for_each(|(index, slab)| {
        for (band, lines) in source.chunks(TILE * columns).enumerate() {
            for (k, column) in slab.chunks_exact_mut(rows).enumerate() {
                let values = lines[index * TILE + k..].iter().step_by(columns);
                column[band * TILE..].iter_mut().zip(values).for_each(|(to, from)| *to = *from);
            }
        }
    });
}
