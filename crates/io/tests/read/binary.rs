//! NumPy arrays and Excel workbooks.

use crate::{PEOPLE, WORKBOOK, check, gzip, npy};

fn bytes<T, const N: usize>(
    values: impl IntoIterator<Item = T>,
    encode: fn(T) -> [u8; N],
) -> Vec<u8> {
    values.into_iter().flat_map(encode).collect()
}

#[test]
fn arrays_of_any_numeric_type_are_read() {
    let types = [
        ("'<f8'", bytes([0.0, 1.0], f64::to_le_bytes)),
        ("'>f8'", bytes([0.0, 1.0], f64::to_be_bytes)),
        ("'<f4'", bytes([0.0, 1.0], f32::to_le_bytes)),
        ("'<f2'", bytes([0, 0x3c00], u16::to_le_bytes)),
        ("'<i8'", bytes(0..2, i64::to_le_bytes)),
        ("'>i2'", bytes(0..2, i16::to_be_bytes)),
        ("'<u4'", bytes(0..2, u32::to_le_bytes)),
        ("'|u1'", vec![0, 1]),
        ("'|b1'", vec![0, 1]),
    ];
    check(types.map(|(dtype, data)| (npy(dtype, false, "(2, 1)", &data), "", "0: 0 1")));
}

#[test]
fn arrays_follow_their_order_and_the_options() {
    let array = |fortran_order| npy("'|i1'", fortran_order, "(2, 3)", &[1, 2, 3, 4, 5, 255]);
    check([
        (array(false), "", "0: 1 4 | 1: 2 5 | 2: 3 -1"),
        (array(true), "", "0: 1 2 | 1: 3 4 | 2: 5 -1"),
        (array(false), "--transpose", "0: 1 2 3 | 1: 4 5 -1"),
        (array(true), "--transpose", "0: 1 3 5 | 1: 2 4 -1"),
        (gzip(&array(false)), "--na -1 --text 0", "0: '1' '4' | 1: 2 5 | 2: 3 NaN"),
    ]);
}

#[test]
fn an_array_of_several_slabs_keeps_its_order() {
    let data = bytes((0..700_000).map(f64::from), f64::to_le_bytes);
    for (fortran_order, row_step, column_step) in [(false, 700, 1), (true, 1, 1000)] {
        let columns = (0..700).map(|column| {
            let cells = (0..1000).map(|row| (row * row_step + column * column_step).to_string());
            format!("{column}: {}", Vec::from_iter(cells).join(" "))
        });
        let file = npy("'<f8'", fortran_order, "(1000, 700)", &data);
        check([(file, "", Vec::from_iter(columns).join(" | "))]);
    }
}

#[test]
fn unusable_arrays_are_refused() {
    let infinite = bytes([1.0, f64::INFINITY], f64::to_le_bytes);
    let floats = |shape| npy("'<f8'", false, shape, &infinite);
    let refused = |reason| format!("error: cannot read the .npy array: {reason}");
    check([
        (floats("(2, 1)"), "", "error: row 2: column '0' holds inf".into()),
        (floats("(0, 5)"), "", "error: the file is empty".into()),
        (floats("(9999999999, 9999999999)"), "", "error: the file has more than 4000000000".into()),
        (floats("(1, 20000000)"), "", "error: the file has more than 10000000 columns".into()),
        (floats("(2000, 500000)"), "", refused("the file ends before its 2000 × 500000")),
        (floats("(2,)"), "", refused("it has 1 dimension(s), not 2")),
        (floats("(2, 1)")[..20].to_vec(), "", refused("its header is cut short")),
        (npy("'<c16'", false, "(1, 1)", &infinite), "", refused("its elements are not")),
        (npy("[('a', '<f8')]", false, "(2, 1)", &infinite), "", refused("its elements are not")),
    ]);
}

#[test]
fn workbooks_are_read_like_text() {
    let people = format!("{PEOPLE}\nskipped the title above line 3\nread the sheet 'people'");
    check([
        (WORKBOOK, "", people.as_str()),
        (WORKBOOK, "--decimal comma", &people),
        (WORKBOOK, "--sheet flags", "x: 1 NaN 3 | ok: 'TRUE' 'FALSE' 'TRUE'"),
        (WORKBOOK, "--sheet broken", "error: line 4: '#DIV/0!' in column 'y'"),
        (WORKBOOK, "--sheet empty", "error: the file is empty"),
        (WORKBOOK, "--sheet vast", "error: the file has more than 100000000 cells in a sheet"),
        (WORKBOOK, "--sheet other", "error: there is no sheet named 'other'; the workbook has"),
        (&WORKBOOK[..500], "", "error: cannot read the file as an .xlsx workbook"),
    ]);
}
