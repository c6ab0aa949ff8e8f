//! NumPy arrays, read a slab at a time so that only the table is ever held whole.

use std::io::Read;

use npyz::half::f16;
use npyz::{DType, Deserialize, NpyHeader, Order, TypeRead};
use rayon::prelude::*;

use super::raw::{RawColumn, RawTable, check_size};
use super::source::Source;
use super::{ReadError, ReadOptions};

const SLAB_BYTES: usize = 4 << 20;
/// However long the rows, enough of them at a time to fill a few cache lines of each column,
/// as long as that is no more than an eighth of the array.
const MIN_SLAB_ROWS: usize = 24;

pub fn read(source: Source, options: &ReadOptions) -> Result<RawTable, ReadError> {
    check_header(&source.head)?;
    let mut bytes = source.into_reader();
    let header = NpyHeader::from_reader(&mut bytes).map_err(invalid)?;
    let mut array = Array::new(&header, bytes, options)?;
    let columns = array
        .read_as(|x: f64| x)
        .or_else(|| array.read_as::<f32>(f64::from))
        .or_else(|| array.read_as::<f16>(f64::from))
        .or_else(|| array.read_as(|x: i64| x as f64))
        .or_else(|| array.read_as::<i32>(f64::from))
        .or_else(|| array.read_as::<i16>(f64::from))
        .or_else(|| array.read_as::<i8>(f64::from))
        .or_else(|| array.read_as(|x: u64| x as f64))
        .or_else(|| array.read_as::<u32>(f64::from))
        .or_else(|| array.read_as::<u16>(f64::from))
        .or_else(|| array.read_as::<u8>(f64::from))
        .or_else(|| array.read_as::<bool>(f64::from))
        .ok_or_else(not_numbers)??;
    Ok(RawTable::binary(columns, Vec::new()))
}

fn invalid(reason: impl ToString) -> ReadError {
    ReadError::Array { reason: reason.to_string() }
}

fn not_numbers() -> ReadError {
    invalid("its elements are not floats, integers or booleans")
}

/// Stops what `npyz` cannot be given: its parser takes exponential time on nested brackets, and
/// it multiplies out the shape unchecked.
fn check_header(head: &[u8]) -> Result<(), ReadError> {
    let start = if head.get(6) == Some(&1) { 10 } else { 12 };
    let length = head.get(8..start).unwrap_or_default();
    let length = length.iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
    let header = head.get(start..).and_then(|rest| rest.get(..length));
    let header = String::from_utf8_lossy(header.ok_or_else(|| invalid("its header is cut short"))?);
    if header.matches(['{', '(', '[']).count() > 2 {
        return Err(not_numbers());
    }
    let shape = header.split(['(', ')']).nth(1).unwrap_or_default();
    let sizes = shape.split(',').filter_map(|size| size.trim().parse::<u64>().ok());
    check_size(sizes.fold(1, |cells, size| size.max(1).saturating_mul(cells)), 1)
}

struct Array<R> {
    bytes: R,
    dtype: DType,
    rows: usize,
    columns: usize,
    /// Whether the file stores one of the table's columns after another, or one row after another.
    by_column: bool,
}

impl<R: Read> Array<R> {
    fn new(header: &NpyHeader, bytes: R, options: &ReadOptions) -> Result<Self, ReadError> {
        let (rows, columns) = match *header.shape() {
            [rows, columns] if options.transpose => (columns, rows),
            [rows, columns] => (rows, columns),
            ref shape => {
                return Err(invalid(format!("it has {} dimension(s), not 2", shape.len())));
            }
        };
        check_size(rows, columns)?;
        if rows == 0 || columns == 0 {
            return Err(ReadError::Empty);
        }
        let by_column = (header.order() == Order::Fortran) != options.transpose;
        let (rows, columns) = (rows as usize, columns as usize);
        Ok(Self { bytes, dtype: header.dtype(), rows, columns, by_column })
    }

    /// The columns, or `None` if the elements are not of type `T`.
    fn read_as<T: Deserialize<TypeReader: Sync>>(
        &mut self,
        widen: impl Fn(T) -> f64 + Sync,
    ) -> Option<Result<Vec<RawColumn>, ReadError>> {
        let element = T::reader(&self.dtype).ok()?;
        // Only a boolean that is neither 0 nor 1 can fail, and it is then missing.
        Some(self.read(size_of::<T>(), |bytes| element.read_one(bytes).map_or(f64::NAN, &widen)))
    }

    fn read(
        &mut self,
        size: usize,
        decode: impl Fn(&[u8]) -> f64 + Sync,
    ) -> Result<Vec<RawColumn>, ReadError> {
        let (rows, width) = (self.rows, self.columns);
        // A run is a row or a column, whichever is contiguous in the file.
        let (runs, run_bytes) =
            if self.by_column { (width, rows * size) } else { (rows, width * size) };
        let slab_runs = (SLAB_BYTES / run_bytes).max(if self.by_column {
            1
        } else {
            MIN_SLAB_ROWS.min(rows.div_ceil(8))
        });
        let named = |at: usize| RawColumn::new(at.to_string());
        let (mut columns, mut slab) = (Vec::new(), Vec::new());
        for first in (0..runs).step_by(slab_runs) {
            let count = slab_runs.min(runs - first);
            self.fill(&mut slab, count * run_bytes)?;
            // Columns are made only once their data has arrived: the header may overstate it.
            let reached = if self.by_column { first..first + count } else { 0..width };
            columns.extend((columns.len()..reached.end).map(named));
            let (offset, stride) =
                if self.by_column { (run_bytes, size) } else { (size, run_bytes) };
            let length = if self.by_column { rows } else { count };
            columns[reached].par_iter_mut().enumerate().try_for_each(|(at, column)| {
                column.reserve(rows)?;
                let cell = |row| decode(&slab[at * offset + row * stride..][..size]);
                column.numbers.extend((0..length).map(cell));
                Ok::<_, ReadError>(())
            })?;
        }
        Ok(columns)
    }

    fn fill(&mut self, slab: &mut Vec<u8>, length: usize) -> Result<(), ReadError> {
        slab.clear();
        if self.bytes.by_ref().take(length as u64).read_to_end(slab)? < length {
            let Self { rows, columns, .. } = self;
            return Err(invalid(format!("the file ends before its {rows} × {columns} values do")));
        }
        Ok(())
    }
}
