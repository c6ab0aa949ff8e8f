//! The reader, on files as people save them.

mod binary;
mod declared;
mod exports;
mod fuzz;
mod text;
mod values;
mod workbook;

use std::io::Write;

use flate2::write::GzEncoder;
use undilute::Column;
use undilute_io::{Loaded, ReadError, ReadOptions, read_from};

/// The table that every spelling of the same three people must give.
const PEOPLE: &str = "age: 31 45 58 | dose: 1.5 NaN -0.25 | city: 'Zürich' 'Bern' 'Bern'";
const PEOPLE_CSV: &str = "age,dose,city\n31,1.5,Zürich\n45,,Bern\n58,-0.25,Bern\n";
const WORKBOOK: &[u8] = include_bytes!("../fixtures/people.xlsx");

/// The options that the command's arguments of the same names give.
fn options(arguments: &str) -> ReadOptions {
    let (mut options, mut words) = (ReadOptions::default(), arguments.split_whitespace());
    while let Some(name) = words.next() {
        let mut value = || words.next().unwrap();
        match name {
            "--na" => options.na.push(value().parse().unwrap()),
            "--not-na" => options.not_na.push(value().parse().unwrap()),
            "--text" => options.text.push(value().into()),
            "--codes" => options.codes.push(value().into()),
            "--sheet" => options.sheet = Some(value().into()),
            "--encoding" => options.encoding = Some(value().into()),
            "--separator" => options.separator = Some(value().parse().unwrap()),
            "--quote" => options.quote = Some(value().parse().unwrap()),
            "--decimal" => options.decimal = Some(value().parse().unwrap()),
            "--header-line" => options.header_line = Some(value().parse().unwrap()),
            "--data-line" => options.data_line = Some(value().parse().unwrap()),
            "--transpose" => options.transpose = true,
            "--no-header" => options.no_header = true,
            "--keep-blank-rows" => options.keep_blank_rows = true,
            _ => panic!("unknown option {name}"),
        }
    }
    options
}

/// One line for the table and one for each note, or the error.
fn describe(outcome: Result<Loaded, ReadError>) -> String {
    let Loaded { table, notes, .. } = match outcome {
        Ok(loaded) => loaded,
        Err(error) => return format!("error: {error}"),
    };
    let cell = |column: &Column, row: usize| match column {
        Column::Numeric(numbers) => numbers[row].to_string(),
        Column::Sparse { .. } => unreachable!("files are read densely"),
        Column::Text(labels) => labels.get(row).map_or("_".into(), |label| format!("'{label}'")),
    };
    let columns = table.names().iter().zip(table.columns()).map(|(name, column)| {
        format!(
            "{name}: {}",
            Vec::from_iter((0..table.rows()).map(|row| cell(column, row))).join(" ")
        )
    });
    Vec::from_iter([Vec::from_iter(columns).join(" | ")].into_iter().chain(notes)).join("\n")
}

/// Reads `file` and expects the given table, or an error that begins as given. Further lines of
/// `expected` are the beginnings of the notes.
#[track_caller]
fn check_with(file: impl AsRef<[u8]>, options: &ReadOptions, expected: &str) {
    let found = describe(read_from(file.as_ref(), options));
    let agrees = found.lines().count() == expected.lines().count()
        && found.lines().zip(expected.lines()).enumerate().all(|(at, (found, expected))| {
            let is_table = at == 0 && !expected.starts_with("error: ");
            if is_table { found == expected } else { found.starts_with(expected) }
        });
    let start = String::from_utf8_lossy(&file.as_ref()[..file.as_ref().len().min(200)]);
    assert!(agrees, "file: {start:?}\nfound: {found:.500}\nexpected: {expected:.500}");
}

/// Checks rows of file, arguments and expectation.
#[track_caller]
fn check<F: AsRef<[u8]>>(cases: impl IntoIterator<Item = (F, &'static str, impl AsRef<str>)>) {
    for (file, arguments, expected) in cases {
        check_with(file, &options(arguments), expected.as_ref());
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn npy(dtype: &str, fortran_order: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran_order { "True" } else { "False" };
    let header = format!("{{'descr': {dtype}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}
