//! The reader, on files as people save them.

mod binary;
mod fuzz;
mod text;
mod values;

use std::io::Write;

use clap::Parser;
use flate2::write::GzEncoder;
use undilute::Column;
use undilute_cli::read::{Loaded, ReadError, ReadOptions, read_from};

/// The table that every spelling of the same three people must give.
const PEOPLE: &str = "age: 31 45 58 | dose: 1.5 NaN -0.25 | city: 'Zürich' 'Bern' 'Bern'";
const PEOPLE_CSV: &str = "age,dose,city\n31,1.5,Zürich\n45,,Bern\n58,-0.25,Bern\n";
const WORKBOOK: &[u8] = include_bytes!("../fixtures/people.xlsx");

fn options(arguments: &str) -> ReadOptions {
    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        read: ReadOptions,
    }
    Command::parse_from(["test"].into_iter().chain(arguments.split_whitespace())).read
}

/// One line for the table and one for each note, or the error.
fn describe(outcome: Result<Loaded, ReadError>) -> String {
    let Loaded { table, notes } = match outcome {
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
