//! R's vectors as a table that borrows them.

use extendr_api::Rany;
use extendr_api::prelude::*;
use undilute::{Column, Labels, Table};

use crate::Outcome;
use crate::convert::{field, read};

/// The table of what `native_table` in R returns: any matrix, and then the other columns.
pub fn borrow(data: &List) -> Outcome<Table<'_>> {
    let mut columns = matrix_columns(field(data, "matrix")?)?;
    // These are named here, since R takes longer to make strings than a wide fit can spare.
    let mut names = match field(data, "matrix_names")?.as_string_vector() {
        Some(names) => names,
        None => (1..=columns.len()).map(|j| format!("V{j}")).collect(),
    };
    let others = field(data, "columns")?;
    names.extend(others.names().into_iter().flatten().map(str::to_owned));
    for other in elements(others)? {
        columns.push(column(other)?);
    }
    Ok(Table::new(names.into_iter().zip(columns))?.coded(read(field(data, "coding")?)?)?)
}

fn elements(list: &Robj) -> Outcome<&[Robj]> {
    match list.as_any() {
        Rany::List(list) => Ok(list.as_slice()),
        _ => Err("the columns must be a list".into()),
    }
}

/// Numbers or a factor. R's `NA` is a NaN, and so a blank to the library.
fn column(values: &Robj) -> Outcome<Column<'_>> {
    if let Some(numbers) = values.as_real_slice() {
        return Ok(numbers.into());
    }
    let (levels, codes) =
        values.levels().zip(values.as_integer_slice()).ok_or("a factor is malformed")?;
    let position = |&code: &i32| u32::try_from(code).ok()?.checked_sub(1);
    let (levels, codes) = (levels.map(str::to_owned), codes.iter().map(position));
    Ok(Labels::ordered(levels.collect(), codes.collect())?.into())
}

/// No matrix, a dense one, or the slots `Dim`, `p`, `i` and `x` of a `dgCMatrix`.
fn matrix_columns(matrix: &Robj) -> Outcome<Vec<Column<'_>>> {
    if matrix.is_null() {
        Ok(Vec::new())
    } else if let Some(values) = matrix.as_real_slice() {
        Ok(values.chunks(matrix.nrows().max(1)).map(Column::from).collect())
    } else {
        Ok(sparse_columns(elements(matrix)?).ok_or("the sparse matrix is malformed")?)
    }
}

fn sparse_columns(slots: &[Robj]) -> Option<Vec<Column<'_>>> {
    let [shape, starts, rows, values] = slots else { return None };
    let length = usize::try_from(*shape.as_integer_slice()?.first()?).ok()?;
    // A negative index becomes too large, which the table refuses.
    let rows: &[u32] = bytemuck::cast_slice(rows.as_integer_slice()?);
    let values = values.as_real_slice()?;
    let column = |&[start, end]: &[i32; 2]| {
        let span = usize::try_from(start).ok()?..usize::try_from(end).ok()?;
        Some(Column::Sparse { length, rows: rows.get(span.clone())?, values: values.get(span)? })
    };
    starts.as_integer_slice()?.array_windows().map(column).collect()
}
