//! Missing values, and words among numbers.

use undilute_io::Needed;

use crate::{check, check_with, options};

/// A file of one column, `x`.
fn column(cells: &str) -> String {
    format!("x\n{}\n", cells.replace(' ', "\n"))
}

/// Checks files of one column, each given as its cells.
#[track_caller]
fn check_columns<const N: usize>(cases: [(&str, &'static str, &str); N]) {
    check(cases.map(|(cells, arguments, expected)| (column(cells), arguments, expected)));
}

#[test]
fn missing_values_have_many_spellings() {
    check_columns([
        ("1 NA na NaN n/a . #N/A null", "", "x: 1 NaN NaN NaN NaN NaN NaN NaN"),
        ("a NA a None", "", "x: 'a' _ 'a' 'None'"),
        ("1 -9999.0 2", "--na -9999", "x: 1 NaN 2"),
        ("Refused refused refused 2", "--na x=REFUSED", "x: NaN NaN NaN 2"),
        ("a ? a", "--na ?", "x: 'a' _ 'a'"),
        ("1 inf", "--na inf", "x: 1 NaN"),
        ("1 2", "--na y=1", "error: --na names the column 'y'"),
    ]);
    check([("x,y\n1,1\n2,2\n", "--na y=1", "x: 1 2 | y: NaN 2")]);
}

#[test]
fn a_word_among_numbers_is_an_error() {
    check_columns([
        ("1 2 high 4", "", "error: line 4: 'high' in column 'x' is not a number; give --na"),
        ("<0.1 <0.1 <0.1 0.4", "", "error: line 2: '<0.1'"),
        ("none none none 1 2", "", "error: line 2: 'none'"),
        ("12% 15% 17%", "", "error: line 2: '12%'"),
        ("1 2 -Inf", "", "error: line 4: column 'x' holds -inf"),
        ("1 1e999", "", "error: line 3: column 'x' holds inf"),
        ("1 2 X 2", "--text x", "x: '1' '2' 'X' '2'"),
        ("a b 007 a", "", "x: 'a' 'b' '007' 'a'"),
        ("yes Yes yes", "", "x: 'yes' 'Yes' 'yes'"),
        ("TRUE FALSE TRUE", "", "x: 'TRUE' 'FALSE' 'TRUE'"),
    ]);
}

#[test]
fn thousands_are_not_guessed() {
    let file = "x;y\n1,234;1\n12,500;2\n";
    check([
        (file, "", "error: line 2: '1,234' in column 'x' is not a number; give --decimal"),
        (file, "--decimal point", "x: 1234 12500 | y: 1 2"),
        (file, "--decimal comma", "x: 1.234 12.5 | y: 1 2"),
        ("x;y\n1.234,5;0,5\n", "", "error: line 2: '1.234,5'"),
        ("x;y\n1.234,5;0,5\n", "--decimal comma", "x: 1234.5 | y: 0.5"),
        ("x;y\n1.25;0,5\n", "--decimal comma", "error: line 2: '1.25'"),
    ]);
}

#[test]
fn a_spelling_of_missing_may_be_a_label() {
    check_columns([
        ("EU NA N/A", "--not-na x=NA", "x: 'EU' 'NA' _"),
        ("K Na NA", "--not-na x=Na", "x: 'K' 'Na' _"),
        ("EU NA", "--not-na x=na", "x: 'EU' 'NA'"),
        ("Nan null . Bo", "--not-na Nan --not-na null --not-na .", "x: 'Nan' 'null' '.' 'Bo'"),
        ("NA NA", "--not-na NA", "x: 'NA' 'NA'"),
        ("1 NA 2", "--not-na x=NA", "error: line 3: 'NA' in column 'x' is not a number"),
        ("1 NA 2", "--not-na x=NA --text x", "x: '1' 'NA' '2'"),
        ("1 NA -9999", "--not-na x=-9999", "x: 1 NaN -9999"),
    ]);
    let (file, turned) = ("x,a,b,\n1,NA,NA,\nNA,EU,EU,\n", "x,1,NA\na,NA,EU\nb,NA,EU\n");
    check([
        (file, "--not-na a=NA", "x: 1 NaN | a: 'NA' 'EU' | b: _ 'EU'"),
        (file, "--not-na NA", "x: 1 NaN | a: 'NA' 'EU' | b: 'NA' 'EU'"),
        (turned, "--not-na a=NA --transpose", "x: 1 NaN | a: 'NA' 'EU' | b: _ 'EU'"),
    ]);
}

#[test]
fn columns_that_are_not_needed_stop_nothing() {
    let file = "x,id,a,b,b\n1,p,1,1,0\n2,q,oops,2,0\n3,r,3,-9999,0\n4,s,inf,-9999,0\n";
    let expected = "x: 1 2 3 4 | id: 'p' 'q' 'r' 's' | a: 1 NaN 3 inf | b: 1 2 -9999 -9999";
    let names = |names: &str| names.split(' ').map(String::from).collect();
    let mut options = options("");
    for needed in [Needed::Only(names("x absent")), Needed::AllBut(names("id a b"))] {
        options.needed = needed;
        check_with(file, &options, expected);
    }
    options.needed = Needed::Only(names("a"));
    check_with(file, &options, "error: line 3: 'oops' in column 'a'");
}

#[test]
fn known_labels_stay_text() {
    let mut options = options("");
    options.labels = ["id", "site", "absent"].map(String::from).into();
    check_with("id,site\np,01\nq,2\n", &options, "id: 'p' 'q' | site: '01' '2'");
}
