//! Copying a C-ordered matrix into the column order that the library borrows.

use numpy::{PyArray2, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::{value_error, work};

/// A tile stays in cache while it is turned, and each of its columns is a page of the copy.
const TILE_ROWS: usize = 512;
const TILE_COLUMNS: usize = 32;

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
    target.par_chunks_mut(TILE_COLUMNS * rows).enumerate().for_each(|(index, slab)| {
        for (band, lines) in source.chunks(TILE_ROWS * columns).enumerate() {
            for (k, column) in slab.chunks_exact_mut(rows).enumerate() {
                let values = lines[index * TILE_COLUMNS + k..].iter().step_by(columns);
                column[band * TILE_ROWS..]
                    .iter_mut()
                    .zip(values)
                    .for_each(|(to, from)| *to = *from);
            }
        }
    });
}
