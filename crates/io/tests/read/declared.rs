//! Stata, SAS transport and Parquet, as haven and pyarrow write them; and formats that are not read.

use undilute::Column;
use undilute_io::read_from;

use crate::{PEOPLE, check, gzip, options};

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("tests/fixtures/{name}")).unwrap()
}

fn levels(name: &str, arguments: &str, column: usize) -> Vec<String> {
    match &read_from(&fixture(name)[..], &options(arguments)).unwrap().table.columns()[column] {
        Column::Text(labels) => labels.levels().to_vec(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn stata_and_sas_give_the_table_that_text_does() {
    check([
        (fixture("people.dta"), "", PEOPLE),
        (gzip(&fixture("people.dta")), "", PEOPLE),
        (fixture("people.xpt"), "", PEOPLE),
        (fixture("visits.xpt"), "", "systolic_pressure: 120 0 NaN 0"),
        (fixture("people.dta"), "--transpose", "error: --transpose is given, but"),
        (fixture("people.dta"), "--codes x", "error: --codes names the column 'x'"),
    ]);
}

#[test]
fn value_labels_make_categories_in_the_order_of_their_codes() {
    let rest = "job: 'other (1)' 'nurse' _ 'other (3)' | site: '007' 'NA' _ '12'";
    let smoker = "smoker: 'current' 'never' 'refused' 'former'";
    for name in ["survey-12.dta", "survey-15.dta"] {
        let note = "read column 'age' as numbers, as only some have labels (99 = unknown); give --na 'age=99'";
        let blanked = format!("smoker: 'current' 'never' _ 'former' | age: 31 NaN NaN 58 | {rest}");
        check([
            (fixture(name), "", format!("{smoker} | age: 31 99 NaN 58 | {rest}\n{note}")),
            (fixture(name), "--na smoker=9 --na age=99", blanked.clone()),
            (fixture(name), "--na refused --na Unknown", blanked),
            (
                fixture(name),
                "--codes smoker --text age",
                format!("smoker: 3 1 9 2 | age: '31' 'unknown' _ '58' | {rest}"),
            ),
        ]);
        assert_eq!(levels(name, "", 0), ["never", "former", "current", "refused"]);
    }
}

#[test]
fn a_transport_file_may_hold_several_data_sets() {
    // The library's header is three cards, and its members follow one another.
    let mut file = fixture("people.xpt");
    let mut second = file[240..].to_vec();
    let name = second.windows(6).position(|bytes| bytes == b"people").unwrap();
    second[name..name + 6].copy_from_slice(b"others");
    file.extend(second);
    check([
        (&file, "", format!("{PEOPLE}\nread the data set 'people'; --sheet")),
        (&file, "--sheet OTHERS", PEOPLE.into()),
        (
            &file,
            "--sheet x",
            "error: there is no data set named 'x'; the file has 'people', 'others'".into(),
        ),
    ]);
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_is_read_with_its_types_and_its_categories_in_order() {
    let people = |codec| fixture(&format!("people-{codec}.parquet"));
    check(["none", "snappy", "gzip", "zstd", "lz4"].map(|codec| (people(codec), "", PEOPLE)));
    let types = "dose: 'high' 'low' 'mid' | site: 'b' 'NA' '007' | ok: 1 NaN 0 | \
        id: '9223372036854775809' '9223372036854775810' '1' | cost: -1.25 NaN 300 | half: 0.5 -2 NaN | \
        day: 2 NaN NaN | time: 2.5 NaN NaN | bp.high: 120 NaN NaN\n\
        set aside the column 'drugs'\nset aside pandas' index\nread dates and times in days";
    check([
        (fixture("types.parquet"), "--text id", types),
        (people("brotli"), "", "error: cannot read the Parquet file: it is compressed with brotli"),
    ]);
    assert_eq!(levels("types.parquet", "", 0), ["low", "mid", "high"]);
    assert_eq!(levels("types.parquet", "", 1), ["007", "NA", "b"]);
}

#[test]
fn a_file_that_is_cut_short_is_an_error() {
    let parquet = cfg!(feature = "parquet").then_some("people-snappy.parquet");
    for name in ["people.dta", "survey-15.dta", "people.xpt"].into_iter().chain(parquet) {
        let file = fixture(name);
        // A transport file does not say how many rows it has.
        for length in (30..file.len()).filter(|length| length % 80 != 0) {
            assert!(read_from(&file[..length], &options("")).is_err(), "{name} at {length}");
        }
    }
}

#[test]
fn a_format_that_is_not_read_is_named() {
    let at = |offset: usize, magic: &[u8]| [&vec![0; offset], magic].concat();
    let zip = |name: &str| {
        [b"PK\x03\x04", &[0; 22][..], &[name.len() as u8, 0, 0, 0], name.as_bytes()].concat()
    };
    check([
        (
            fixture("people.sav"),
            "",
            "error: the file is an SPSS data file (.sav), which is not read; save it as Stata",
        ),
        (fixture("people.rds"), "", "error: the file is an R object (.rds)"),
        (at(12, b"\xc2\xea\x81\x60"), "", "error: the file is a SAS data set (.sas7bdat)"),
        (at(0, b"ARROW1\0\0"), "", "error: the file is a Feather or Arrow file"),
        (zip("x.npy"), "", "error: the file is a NumPy archive"),
        (zip("study.CSV"), "", "error: the file is a zip archive"),
        (at(0, b"PAR1,FEA1\n1,2\n"), "", "PAR1: 1 | FEA1: 2"),
    ]);
}
